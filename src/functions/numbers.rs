//! Functions on numbers and floats.

use std::cmp::Ordering;
use std::fmt::Write;
use std::sync::Arc;

use super::FunctionProperty::*;
use super::adapter::{Arguments, each, integer_within, once_if_constant, try_each, write_each};
use super::signature::{accept, accept_from, describe, numeric, wrong_count, wrong_type};
use super::{Function, Help, Signature};
use crate::data::Type::{self, Float};
use crate::data::{Column, Faults, Number, NumberError, Value};
use crate::error::{Error, Result};

const fn help(signature: &'static str, summary: &'static str, example: (&'static str, &'static str)) -> Help {
    Help { topic: "Numbers", signature, summary, example }
}

const MAX_PLACES: i64 = Number::DIGITS as i64;

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        name: "abs",
        help: help("abs(x)", "The number without its sign.", ("abs(-2.5)", "2.5")),
        check: |given| accept("abs", given, &[numeric(given)], numeric(given)),
        properties: &[],
        kernel: |arguments, rows, _| {
            each(arguments, rows, |value: Value| match value {
                Value::Float(float) => Value::Float(float.abs()),
                Value::Number(number) if number.mantissa() < 0 => Value::Number(number.negate()),
                other => other,
            })
        },
    },
    Function {
        name: "floor",
        help: help("floor(x)", "The nearest whole number that is no greater.", ("floor(-2.5)", "-3")),
        check: |given| accept("floor", given, &[numeric(given)], Type::Number),
        properties: &[CanFail, GivesInteger],
        kernel: |arguments, rows, faults| {
            try_each(arguments, rows, faults, |value| to_integer(value, f64::floor, floor))
        },
    },
    Function {
        name: "ceil",
        help: help("ceil(x)", "The nearest whole number that is no less.", ("ceil(2.1)", "3")),
        check: |given| accept("ceil", given, &[numeric(given)], Type::Number),
        properties: &[CanFail, GivesInteger],
        kernel: |arguments, rows, faults| {
            let ceil = |number: Number| floor(number.negate()).map(Number::negate);
            try_each(arguments, rows, faults, |value| to_integer(value, f64::ceil, ceil))
        },
    },
    Function {
        name: "round",
        help: help(
            "round(x[, places])",
            "An exact number, rounded half away from zero. A float is taken as it prints. Places below zero round to tens, hundreds and so on.",
            ("round(25.45, 1)", "25.5"),
        ),
        check: |given| accept_from("round", given, 1, &[numeric(given), Type::Number], Type::Number),
        properties: &[CanFail, RoundsToPlaces],
        kernel: |arguments, rows, faults| {
            let places = arguments.get(1).cloned().unwrap_or(Column::Constant(Value::integer(0)));
            let mut digits = String::new();
            try_each(&[arguments[0].clone(), places], rows, faults, |(value, places): (Value, Number)| {
                let places = integer_within(places, -MAX_PLACES..=MAX_PLACES, "the number of places")?;
                Ok(as_printed(&value, &mut digits)?.round(places as i32)?)
            })
        },
    },
    Function {
        name: "fixed",
        help: help(
            "fixed(x, places)",
            "Text with exactly so many digits after the point, rounded as `round` does.",
            ("fixed(2.5, 2)", "2.50"),
        ),
        check: |given| accept("fixed", given, &[numeric(given), Type::Number], Type::Text),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| write_each(arguments, rows, faults, fixed),
    },
    Function {
        name: "sqrt",
        help: help("sqrt(x)", "The square root, as a float.", ("sqrt(9)", "3.0")),
        check: |given| accept_floats("sqrt", given, 1),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| {
            try_each(arguments, rows, faults, |x: f64| finite("sqrt", &[x], x.sqrt()))
        },
    },
    Function {
        name: "pow",
        help: help(
            "pow(x, power)",
            "x to a power, as a float. A result past about 1.8e308 is an error.",
            ("pow(2, 10)", "1024.0"),
        ),
        check: |given| accept_floats("pow", given, 2),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| {
            try_each(arguments, rows, faults, |(x, power): (f64, f64)| {
                finite("pow", &[x, power], x.powf(power))
            })
        },
    },
    Function {
        name: "ln",
        help: help("ln(x)", "The natural logarithm, as a float.", ("ln(1)", "0.0")),
        check: |given| accept_floats("ln", given, 1),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| {
            try_each(arguments, rows, faults, |x: f64| finite("ln", &[x], x.ln()))
        },
    },
    Function {
        name: "log10",
        help: help("log10(x)", "The logarithm to base 10, as a float.", ("log10(1000)", "3.0")),
        check: |given| accept_floats("log10", given, 1),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| {
            try_each(arguments, rows, faults, |x: f64| finite("log10", &[x], x.log10()))
        },
    },
    Function {
        name: "exp",
        help: help("exp(x)", "e to the power x, as a float.", ("exp(0)", "1.0")),
        check: |given| accept_floats("exp", given, 1),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| {
            try_each(arguments, rows, faults, |x: f64| finite("exp", &[x], x.exp()))
        },
    },
    Function {
        name: "least",
        help: help(
            "least(x, y, …)",
            "The smallest of the values. Like `min`, it skips null.",
            ("least(3, null, 2)", "2"),
        ),
        check: |given| accept_same_type("least", given),
        properties: &[RanksArguments, PicksSmallest],
        kernel: |arguments, rows, faults| least_or_greatest(arguments, rows, faults, Ordering::Less),
    },
    Function {
        name: "greatest",
        help: help(
            "greatest(x, y, …)",
            "The largest of the values. Like `max`, it skips null.",
            ("greatest(3, 10, 2)", "10"),
        ),
        check: |given| accept_same_type("greatest", given),
        properties: &[RanksArguments, PicksLargest],
        kernel: |arguments, rows, faults| least_or_greatest(arguments, rows, faults, Ordering::Greater),
    },
    Function {
        name: "random",
        help: help(
            "random([seed])",
            "A float from 0 up to 1 that depends only on the seed, the row and the round of `repeat`, so every run gives the same.",
            ("random(7) < 1", "true"),
        ),
        check: |given| accept_from("random", given, 0, &[Type::Number], Float),
        properties: &[DependsOnRow],
        // The arguments are the seed, the number that identifies the row, and the round of each enclosing
        // `repeat`.
        kernel: |arguments, rows, _| {
            let numbers = |row| arguments.chunks(1).map(move |argument| Number::read(argument, row));
            Column::Float(Arc::new((0..rows).map(|row| random(numbers(row)).unwrap_or(f64::NAN)).collect()))
        },
    },
];

/// Accepts numbers or floats, and converts them to floats. The error asks for "a number", which users know.
fn accept_floats(name: &str, given: &[Type], count: usize) -> Result<Signature> {
    let wanted: Vec<_> = (0..count).map(|index| numeric(given.get(index..).unwrap_or_default())).collect();
    accept(name, given, &wanted, Float).map(|_| Signature { parameters: vec![Float; count], result: Float })
}

fn accept_same_type(name: &str, given: &[Type]) -> Result<Signature> {
    if given.len() < 2 {
        return Err(wrong_count(name, "2 or more arguments", given));
    }
    // Text that is compared with an `auto` is ranked as an `auto`, as it is by `<`.
    if given.contains(&Type::Auto)
        && given.iter().all(|ty| matches!(ty, Type::Auto | Type::Text | Type::Null))
    {
        return Ok(Signature { parameters: vec![Type::Auto; given.len()], result: Type::Auto });
    }
    let common = given.iter().try_fold(Type::Null, |common, next| {
        common
            .common(next)
            .ok_or_else(|| wrong_type(name, &format!("values of one type, here {}", describe(&common)), next))
    })?;
    Ok(Signature { parameters: vec![common.clone(); given.len()], result: common })
}

fn finite(name: &str, arguments: &[f64], result: f64) -> Result<f64> {
    if result.is_finite() {
        return Ok(result);
    }
    let problem = if result.is_nan() || arguments[0] == 0.0 {
        "has no value"
    } else {
        "is too large for a float, which ends near 1.8e308"
    };
    let arguments: Vec<_> = arguments.iter().map(|argument| format!("{argument:?}")).collect();
    Err(Error::new(format!("{name}({}) {problem}", arguments.join(", ")))
        .with_help(format!("test the value with `if`, or write `try({name}(…))` to get null")))
}

/// Returns a number unchanged, and for a float the number that it prints as. `digits` is scratch space.
fn as_printed(value: &Value, digits: &mut String) -> Result<Number, NumberError> {
    let Value::Float(float) = value else { return value.as_number().ok_or(NumberError::Malformed) };
    digits.clear();
    let _ = write!(digits, "{float:e}");
    Number::parse(digits)
}

fn floor(number: Number) -> Result<Number, NumberError> {
    number.floor_divide(1.into())
}

fn to_integer(
    value: Value,
    of_float: fn(f64) -> f64,
    of_number: fn(Number) -> Result<Number, NumberError>,
) -> Result<Number> {
    const MAX_EXACT: f64 = (1u64 << 53) as f64;
    Ok(match value {
        Value::Float(float) if float.abs() <= MAX_EXACT => Number::from(of_float(float) as i64),
        other => of_number(as_printed(&other, &mut String::new())?)?,
    })
}

fn fixed((value, places): (Value, Number), output: &mut String) -> Result<()> {
    let places = integer_within(places, 0..=MAX_PLACES, "the number of places")? as u32;
    let rounded = as_printed(&value, output).and_then(|number| number.round(places as i32));
    output.clear();
    let _ = match (rounded, value) {
        // A float of more than 38 digits has no fraction, so it can be written without rounding.
        (Err(_), Value::Float(float)) => write!(output, "{float}"),
        _ => write!(output, "{}", rounded?),
    };
    let written = rounded.map_or(0, Number::scale);
    if written == 0 && places > 0 {
        output.push('.');
    }
    output.extend((written..places).map(|_| '0'));
    Ok(())
}

/// Of two equal values, it keeps the same one as `min` and `max`, because they are the combiners of its
/// folds.
fn least_or_greatest(arguments: &[Column], rows: usize, faults: &mut Faults, wanted: Ordering) -> Column {
    let better = |best: Value, next: Value| match next.cmp(&best) {
        Ordering::Equal if next.form_order(&best).is_lt() => next,
        order if order == wanted => next,
        _ => best,
    };
    once_if_constant(arguments, rows, faults, |rows, _| {
        Column::from_values((0..rows).map(|row| {
            let values = arguments.chunks(1).filter_map(|argument| Value::read(argument, row));
            values.reduce(better).unwrap_or_default()
        }))
    })
}

/// Hashes the numbers to a float from 0 up to 1. Returns `None` if one of them is null.
fn random(mut numbers: impl Iterator<Item = Option<Number>>) -> Option<f64> {
    // The step of the SplitMix64 generator, which spreads each bit of its input over all 64.
    let scramble = |state: u64, input: u64| {
        let bits = (state ^ input).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    };
    let words =
        |number: Number| [number.scale().into(), (number.mantissa() >> 64) as u64, number.mantissa() as u64];
    let bits = numbers.try_fold(0, |state, number| Some(words(number?).into_iter().fold(state, scramble)))?;
    Some((bits >> 11) as f64 / (1u64 << 53) as f64)
}
