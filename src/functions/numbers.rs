//! Functions on numbers and floats.

use std::cmp::Ordering;
use std::fmt::Write;

use super::FunctionProperty::*;
use super::adapter::{Arguments, KernelCall, ResultType, integer_within};
use super::signature::describe;
use super::{Function, GivenTypes, Help, Signature};
use crate::data::Type::{self, Float};
use crate::data::{Column, Number, NumberError, Value};
use crate::error::{Error, Result};

const TOPIC: &str = "Numbers";

const MAX_PLACES: i64 = Number::DIGITS as i64;

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "abs", "abs(x)")
        .summary("The number without its sign.")
        .example("abs(-2.5)", "2.5")
        .types(|given| given.accept(&[given.numeric(0)], given.numeric(0)))
        .kernel(|call| call.each(abs)),
    Help::new(TOPIC, "floor", "floor(x)")
        .summary("The nearest whole number that is no greater.")
        .example("floor(-2.5)", "-3")
        .types(|given| given.accept(&[given.numeric(0)], Type::Number))
        .kernel(|call| call.try_each(|value| to_integer(value, f64::floor, floor)))
        .properties(&[CanFail, GivesInteger]),
    Help::new(TOPIC, "ceil", "ceil(x)")
        .summary("The nearest whole number that is no less.")
        .example("ceil(2.1)", "3")
        .types(|given| given.accept(&[given.numeric(0)], Type::Number))
        .kernel(|call| call.try_each(|value| to_integer(value, f64::ceil, ceil)))
        .properties(&[CanFail, GivesInteger]),
    Help::new(TOPIC, "round", "round(x[, places])")
        .summary(
            "An exact number, rounded half away from zero. A float is taken as it prints. Places below zero \
             round to tens, hundreds and so on.",
        )
        .example("round(25.45, 1)", "25.5")
        .types(|given| given.accept_from(1, &[given.numeric(0), Type::Number], Type::Number))
        .kernel(round)
        .properties(&[CanFail, RoundsToPlaces]),
    Help::new(TOPIC, "fixed", "fixed(x, places)")
        .summary("Text with exactly so many digits after the point, rounded as `round` does.")
        .example("fixed(2.5, 2)", "2.50")
        .types(|given| given.accept(&[given.numeric(0), Type::Number], Type::Text))
        .kernel(|call| call.write_each(fixed))
        .properties(&[CanFail]),
    Help::new(TOPIC, "sqrt", "sqrt(x)")
        .summary("The square root, as a float.")
        .example("sqrt(9)", "3.0")
        .types(|given| accept_floats(given, 1))
        .kernel(|call| call.try_each(|x: f64| finite("sqrt", &[x], x.sqrt())))
        .properties(&[CanFail]),
    Help::new(TOPIC, "pow", "pow(x, power)")
        .summary("x to a power, as a float. A result past about 1.8e308 is an error.")
        .example("pow(2, 10)", "1024.0")
        .types(|given| accept_floats(given, 2))
        .kernel(|call| call.try_each(|(x, power): (f64, f64)| finite("pow", &[x, power], x.powf(power))))
        .properties(&[CanFail]),
    Help::new(TOPIC, "ln", "ln(x)")
        .summary("The natural logarithm, as a float.")
        .example("ln(1)", "0.0")
        .types(|given| accept_floats(given, 1))
        .kernel(|call| call.try_each(|x: f64| finite("ln", &[x], x.ln())))
        .properties(&[CanFail]),
    Help::new(TOPIC, "log10", "log10(x)")
        .summary("The logarithm to base 10, as a float.")
        .example("log10(1000)", "3.0")
        .types(|given| accept_floats(given, 1))
        .kernel(|call| call.try_each(|x: f64| finite("log10", &[x], x.log10())))
        .properties(&[CanFail]),
    Help::new(TOPIC, "exp", "exp(x)")
        .summary("e to the power x, as a float.")
        .example("exp(0)", "1.0")
        .types(|given| accept_floats(given, 1))
        .kernel(|call| call.try_each(|x: f64| finite("exp", &[x], x.exp())))
        .properties(&[CanFail]),
    Help::new(TOPIC, "least", "least(x, y, …)")
        .summary("The smallest of the values. Like `min`, it skips null.")
        .example("least(3, null, 2)", "2")
        .types(accept_same_type)
        .kernel(|call| least_or_greatest(call, Ordering::Less))
        .properties(&[RanksArguments, PicksSmallest]),
    Help::new(TOPIC, "greatest", "greatest(x, y, …)")
        .summary("The largest of the values. Like `max`, it skips null.")
        .example("greatest(3, 10, 2)", "10")
        .types(accept_same_type)
        .kernel(|call| least_or_greatest(call, Ordering::Greater))
        .properties(&[RanksArguments, PicksLargest]),
    Help::new(TOPIC, "random", "random([seed])")
        .summary(
            "A float from 0 up to 1 that depends only on the seed, the row and the round of `repeat`, so \
             every run gives the same.",
        )
        .example("random(7) < 1", "true")
        .types(|given| given.accept_from(0, &[Type::Number], Float))
        .kernel(random)
        .properties(&[DependsOnRow]),
];

/// Accepts numbers or floats, and converts them to floats. The error asks for "a number", which users know.
fn accept_floats(given: GivenTypes, count: usize) -> Result<Signature> {
    let wanted: Vec<_> = (0..count).map(|index| given.numeric(index)).collect();
    given.accept(&wanted, Float).map(|_| Signature { parameters: vec![Float; count], result: Float })
}

fn accept_same_type(given: GivenTypes) -> Result<Signature> {
    if given.types.len() < 2 {
        return Err(given.wrong_count("2 or more arguments"));
    }
    let mut common = Type::Null;
    for next in given.types {
        let mismatch = || given.wrong_type(&format!("values of one type, here {}", describe(&common)), next);
        common = common.common(next).ok_or_else(mismatch)?;
    }
    // Text that is compared with an `auto` is ranked as an `auto`, as it is by `<`.
    if common == Type::Text && given.types.contains(&Type::Auto) {
        common = Type::Auto;
    }
    Ok(Signature { parameters: vec![common.clone(); given.types.len()], result: common })
}

fn abs(value: Value) -> Value {
    match value {
        Value::Float(float) => Value::Float(float.abs()),
        Value::Number(number) if number.mantissa() < 0 => Value::Number(number.negate()),
        other => other,
    }
}

fn round(call: KernelCall) -> Column {
    let mut arguments = call.arguments.to_vec();
    arguments.resize(2, Column::Constant(Value::integer(0)));
    let mut digits = String::new();
    KernelCall { arguments: &arguments, ..call }.try_each(|(value, places): (Value, Number)| {
        let places = integer_within(places, -MAX_PLACES..=MAX_PLACES, "the number of places")?;
        Ok(as_printed(&value, &mut digits)?.round(places as i32)?)
    })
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

fn ceil(number: Number) -> Result<Number, NumberError> {
    floor(number.negate()).map(Number::negate)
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
fn least_or_greatest(call: KernelCall, wanted: Ordering) -> Column {
    let better = |best: Value, next: Value| match next.cmp(&best) {
        Ordering::Equal if next.form_order(&best).is_lt() => next,
        order if order == wanted => next,
        _ => best,
    };
    Column::from_values((0..call.rows).map(|row| {
        let values = call.arguments.chunks(1).filter_map(|argument| Value::read(argument, row));
        values.reduce(better).unwrap_or_default()
    }))
}

/// The arguments are the seed, the number that identifies the row, and the round of each enclosing `repeat`.
fn random(call: KernelCall) -> Column {
    let numbers = |row| call.arguments.chunks(1).map(move |argument| Number::read(argument, row));
    f64::column((0..call.rows).map(|row| hash_to_float(numbers(row))))
}

/// Hashes the numbers to a float from 0 up to 1. Returns `None` if one of them is null.
fn hash_to_float(mut numbers: impl Iterator<Item = Option<Number>>) -> Option<f64> {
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
