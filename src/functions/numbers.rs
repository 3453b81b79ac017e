//! Functions on numbers and floats.
//!
//! The last digit of the system's own `pow`, `ln` and `exp` differs between machines. Those of `pxfm` are correctly rounded.

use std::cmp::Ordering;
use std::fmt::Write;
use std::sync::Arc;

use super::FunctionProperty::*;
use super::adapter::{Arguments, KernelCall, ResultType, integer_within};
use super::signature::describe;
use super::{Function, GivenTypes, Help, Signature};
use crate::data::Type::{self, Float};
use crate::data::operand::{Operand, Scaled, each_pair};
use crate::data::order::{ParsedText, Rank};
use crate::data::{Column, Number, NumberError, Numbers, TextBuilder, TextKind, Texts, Value};
use crate::error::{Error, Result};

const TOPIC: &str = "Numbers";

const MAX_PLACES: i64 = Number::DIGITS as i64;

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "abs", "abs(x)")
        .summary("The absolute value: the number without its sign.")
        .example("abs(-2.5)", "2.5")
        .types(|given| given.accept(&[given.numeric(0)], given.numeric(0)))
        .kernel(abs)
        .properties(&[DropsSign]),
    Help::new(TOPIC, "floor", "floor(x)")
        .summary("The largest whole number that is not greater than x.")
        .example("floor(-2.5)", "-3")
        .types(|given| given.accept(&[given.numeric(0)], Type::Number))
        .kernel(|call| floor_or_ceil(call, 1))
        .properties(&[CanFail, GivesInteger]),
    Help::new(TOPIC, "ceil", "ceil(x)")
        .summary("The smallest whole number that is not less than x.")
        .example("ceil(2.1)", "3")
        .types(|given| given.accept(&[given.numeric(0)], Type::Number))
        .kernel(|call| floor_or_ceil(call, -1))
        .properties(&[CanFail, GivesInteger]),
    Help::new(TOPIC, "round", "round(x[, places])")
        .summary(
            "Rounds to an exact number. A half is rounded away from zero. A float is rounded from its \
             printed digits. Negative `places` round to tens, hundreds and so on.",
        )
        .example("round(25.45, 1)", "25.5")
        .types(|given| given.accept_from(1, &[given.numeric(0), Type::Number], Type::Number))
        .kernel(round)
        .properties(&[CanFail, RoundsToPlaces]),
    Help::new(TOPIC, "fixed", "fixed(x, places)")
        .summary("The number as text, with exactly `places` digits after the point. It rounds like `round`.")
        .example("fixed(2.5, 2)", "2.50")
        .types(|given| given.accept(&[given.numeric(0), Type::Number], Type::Text))
        .kernel(|call| fixed_column(&call).unwrap_or_else(|| call.write_each(fixed)))
        .properties(&[CanFail]),
    Help::new(TOPIC, "sqrt", "sqrt(x)")
        .summary("The square root, as a float.")
        .example("sqrt(9)", "3.0")
        .types(|given| accept_floats(given, 1))
        .kernel(|call| on_floats(call, "sqrt", |x, _| x.sqrt()))
        .properties(&[CanFail]),
    Help::new(TOPIC, "pow", "pow(x, power)")
        .summary("x to a power, as a float. A result above about 1.8e308 is an error. See also `exact_pow`.")
        .example("pow(2, 10)", "1024.0")
        .types(|given| accept_floats(given, 2))
        .kernel(|call| on_floats(call, "pow", pxfm::f_pow))
        .properties(&[CanFail]),
    Help::new(TOPIC, "ln", "ln(x)")
        .summary("The natural logarithm, as a float.")
        .example("ln(1)", "0.0")
        .types(|given| accept_floats(given, 1))
        .kernel(|call| on_floats(call, "ln", |x, _| pxfm::f_log(x)))
        .properties(&[CanFail]),
    Help::new(TOPIC, "log2", "log2(x)")
        .summary("The logarithm to base 2, as a float.")
        .example("log2(1024)", "10.0")
        .types(|given| accept_floats(given, 1))
        .kernel(|call| on_floats(call, "log2", |x, _| libm::log2(x)))
        .properties(&[CanFail]),
    Help::new(TOPIC, "log10", "log10(x)")
        .summary("The logarithm to base 10, as a float.")
        .example("log10(1000)", "3.0")
        .types(|given| accept_floats(given, 1))
        .kernel(|call| on_floats(call, "log10", |x, _| pxfm::f_log10(x)))
        .properties(&[CanFail]),
    Help::new(TOPIC, "exp", "exp(x)")
        .summary("e to the power x, as a float.")
        .example("exp(0)", "1.0")
        .types(|given| accept_floats(given, 1))
        .kernel(|call| on_floats(call, "exp", |x, _| pxfm::f_exp(x)))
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
            "A float that is at least 0 and less than 1. It depends only on the seed, the row and the round \
             of `repeat`, so every run gives the same result.",
        )
        .example("random(7) < 1", "true")
        .types(|given| given.accept_from(0, &[Type::Number], Float))
        .kernel(random)
        .properties(&[DependsOnRow]),
];

/// Accepts numbers or floats, and converts them to floats. The error asks for "a number", which users know.
pub(super) fn accept_floats(given: GivenTypes, count: usize) -> Result<Signature> {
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

fn abs(call: KernelCall) -> Column {
    match &call.arguments[0] {
        Column::Float(floats) => Column::Float(Arc::new(floats.iter().map(|float| float.abs()).collect())),
        Column::Number(numbers) => map_mantissas(numbers, numbers.scale, i64::abs),
        _ => call.each(|value| match value {
            Value::Float(float) => Value::Float(float.abs()),
            Value::Number(number) if number.mantissa() < 0 => Value::Number(number.negate()),
            other => other,
        }),
    }
}

/// Changes each mantissa that is not null. The results have the given scale.
fn map_mantissas(numbers: &Numbers, scale: u8, change: impl Fn(i64) -> i64) -> Column {
    let change = |&mantissa: &i64| if mantissa == Numbers::NULL { mantissa } else { change(mantissa) };
    Numbers { mantissas: numbers.mantissas.iter().map(change).collect(), scale }.into()
}

/// Makes a mantissa of each float. Returns `None` if `convert` says of a float that it cannot do that.
fn floats_to_numbers(floats: &[f64], scale: u8, convert: impl Fn(f64) -> (i64, bool)) -> Option<Column> {
    let unless_null = |float: f64, _| if float.is_nan() { (Numbers::NULL, false) } else { convert(float) };
    let mantissas =
        each_pair(&Operand::Column(floats.into()), &Operand::Constant(0.0), floats.len(), unless_null)?;
    Some(Numbers { mantissas, scale }.into())
}

fn round(call: KernelCall) -> Column {
    let mut arguments = call.arguments.to_vec();
    arguments.resize(2, Column::Constant(Value::integer(0)));
    if let Column::Constant(places) = &arguments[1]
        && let Some(places @ 0..=18) = places.as_whole()
        && let Some(column) = round_column(&arguments[0], places as u8)
    {
        return column;
    }
    KernelCall { arguments: &arguments, ..call }.try_each(|(value, places): (Value, Number)| {
        let places = integer_within(places, -MAX_PLACES..=MAX_PLACES, "the number of places")?;
        Ok(round_value(&value, places as i32)?)
    })
}

fn round_column(column: &Column, places: u8) -> Option<Column> {
    match column {
        Column::Number(numbers) if numbers.scale <= places => Some(column.clone()),
        Column::Number(numbers) => {
            let unit = Numbers::unit(numbers.scale - places);
            Some(map_mantissas(numbers, places, |mantissa| mantissa / unit + 2 * (mantissa % unit) / unit))
        }
        Column::Float(floats) => floats_to_numbers(floats, places, |float| {
            let exactly = || {
                Number::from_float(float)
                    .ok()?
                    .round(places.into())
                    .ok()?
                    .mantissa_at(places.into())?
                    .try_into()
                    .ok()
            };
            round_float(float, places)
                .or_else(exactly)
                .map_or((0, true), |mantissa| (mantissa, mantissa == Numbers::NULL))
        }),
        _ => None,
    }
}

fn round_value(value: &Value, places: i32) -> Result<Number, NumberError> {
    if let (Value::Float(float), 0..=18) = (value, places)
        && let Some(mantissa) = round_float(*float, places as u8)
    {
        return Ok(Number::from_scaled(mantissa, places as u8));
    }
    as_printed(value)?.round(places)
}

/// The mantissa of a rounded float. Returns `None` if the float is so near to a half that its printed digits
/// must decide.
#[inline]
fn round_float(float: f64, places: u8) -> Option<i64> {
    let scaled = float * Numbers::unit(places) as f64;
    let nearest = scaled.round();
    // Printing and scaling each change the value by less than one part in 10^15.
    let is_clear = 0.5 - (scaled - nearest).abs() > scaled.abs() * 2e-15;
    if is_clear { Some(nearest as i64) } else { None }
}

/// The kernel of a function of one or two floats. If there is only one, `function` must ignore its second.
pub(super) fn on_floats(call: KernelCall, name: &str, function: impl Fn(f64, f64) -> f64) -> Column {
    let last = call.arguments.len() - 1;
    let unless_null = |first: f64, second: f64| {
        let has_null = first.is_nan() | second.is_nan();
        let result = function(first, second) + 0.0;
        (if has_null { f64::NAN } else { result }, !has_null & !result.is_finite())
    };
    if let Some(first) = Operand::floats(&call.arguments[0])
        && let Some(second) = Operand::floats(&call.arguments[last])
        && let Some(results) = each_pair(&first, &second, call.rows, unless_null)
    {
        return Column::Float(Arc::new(results));
    }
    let arguments = [call.arguments[0].clone(), call.arguments[last].clone()];
    KernelCall { arguments: &arguments, ..call }.try_each(|(first, second): (f64, f64)| {
        finite(name, &[first, second][..=last], function(first, second))
    })
}

fn finite(name: &str, arguments: &[f64], result: f64) -> Result<f64> {
    if result.is_finite() {
        return Ok(result);
    }
    let problem = if result.is_nan() || arguments[0] == 0.0 {
        "is not defined"
    } else {
        "is too large for a float (the maximum is about 1.8e308)"
    };
    let arguments: Vec<_> = arguments.iter().map(|argument| format!("{argument:?}")).collect();
    Err(Error::new(format!("{name}({}) {problem}", arguments.join(", ")))
        .with_help(format!("test the value with `if`, or write `try({name}(…))` to get null")))
}

/// Returns a number unchanged, and for a float the number that it prints as.
fn as_printed(value: &Value) -> Result<Number, NumberError> {
    match value {
        Value::Float(float) => Number::from_float(*float),
        _ => value.as_number().ok_or(NumberError::Malformed),
    }
}

/// `sign` is 1 for `floor` and -1 for `ceil`, because `ceil(x)` is `-floor(-x)`.
fn floor_or_ceil(call: KernelCall, sign: i64) -> Column {
    const MAX_EXACT: f64 = (1u64 << 53) as f64;
    let of_float =
        |float: f64| (sign.wrapping_mul((sign as f64 * float).floor() as i64), float.abs() > MAX_EXACT);
    match &call.arguments[0] {
        Column::Number(numbers) => {
            let unit = Numbers::unit(numbers.scale);
            map_mantissas(numbers, 0, |mantissa| sign * (sign * mantissa).div_euclid(unit))
        }
        Column::Float(floats) if let Some(column) = floats_to_numbers(floats, 0, of_float) => column,
        _ => call.try_each(|value: Value| {
            if let Value::Float(float) = value
                && let (integer, false) = of_float(float)
            {
                return Ok(Number::from(integer));
            }
            let with_sign = |number: Number| if sign < 0 { number.negate() } else { number };
            Ok(with_sign(with_sign(as_printed(&value)?).floor_divide(1.into())?))
        }),
    }
}

/// The fast loop of `fixed`, for a constant number of places.
fn fixed_column(call: &KernelCall) -> Option<Column> {
    let Column::Constant(places) = &call.arguments[1] else { return None };
    let places @ 0..=18 = places.as_whole()? else { return None };
    let Column::Number(mut rounded) = round_column(&call.arguments[0], places as u8)? else { return None };
    let rounded = Arc::make_mut(&mut rounded);
    rounded.raise_scale(places as u8)?;
    let unit = Numbers::unit(rounded.scale) as u64;
    let mut digits = itoa::Buffer::new();
    let mut texts = TextBuilder::with_capacity(TextKind::Plain, call.rows, 12 * call.rows);
    for &mantissa in &rounded.mantissas {
        if mantissa == Numbers::NULL {
            texts.push(None);
            continue;
        }
        texts.push_with(|text| {
            if mantissa < 0 {
                text.push('-');
            }
            text.push_str(digits.format(mantissa.unsigned_abs() / unit));
            if places > 0 {
                text.push('.');
                // Adding the unit gives the fraction its leading zeros, after a 1 that is left out.
                text.push_str(&digits.format(unit + mantissa.unsigned_abs() % unit)[1..]);
            }
        });
    }
    Some(texts.finish())
}

fn fixed((value, places): (Value, Number), output: &mut String) -> Result<()> {
    let places = integer_within(places, 0..=MAX_PLACES, "the number of places")? as u32;
    let rounded = round_value(&value, places as i32);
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
    let (first, others) = call.arguments.split_first().unwrap_or((&Column::NULL, &[]));
    if let Some(best) =
        others.iter().try_fold(first.clone(), |best, next| better_of_two(&best, next, call.rows, wanted))
    {
        return best;
    }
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

/// The fast loops of `least` and `greatest`. Returns `None` if there is none for these columns.
fn better_of_two(best: &Column, next: &Column, rows: usize, wanted: Ordering) -> Option<Column> {
    let choose = |(best, next): (Scaled, Scaled)| {
        let better = |best: i64, next: i64| {
            let takes_next =
                (next != Numbers::NULL) & ((best == Numbers::NULL) | (next.cmp(&best) == wanted));
            (if takes_next { next } else { best }, false)
        };
        Some(Numbers {
            mantissas: each_pair(&best.mantissas, &next.mantissas, rows, better)?,
            scale: best.scale,
        })
    };
    match (best, next) {
        (Column::Number(_), Column::Number(_) | Column::Constant(Value::Number(_)))
        | (Column::Constant(Value::Number(_)), Column::Number(_)) => {
            choose(Scaled::numbers(best)?.align(Scaled::numbers(next)?)?).map(Column::from)
        }
        (Column::Time(_, kind), Column::Time(_, other_kind)) if kind == other_kind => {
            Column::times(choose(Scaled::times(best)?.align(Scaled::times(next)?)?)?, *kind)
        }
        (Column::Text(best), Column::Text(next)) if best.kind == next.kind => {
            let rank = |texts: &Texts, row: usize, text| match texts.numbers() {
                Some(numbers)
                    if texts.kind.is_auto()
                        && let Some(number) = numbers.get(row) =>
                {
                    Rank { parsed: ParsedText::Number(number), text }
                }
                _ => Rank::new(text, texts.kind),
            };
            let mut texts = TextBuilder::with_capacity(best.kind, rows, 8 * rows);
            for row in 0..rows {
                texts.push(match (best.get(row), next.get(row)) {
                    (Some(old), Some(new))
                        if rank(next, row, new).sort_order(&rank(best, row, old)) == wanted =>
                    {
                        Some(new)
                    }
                    (old, new) => old.or(new),
                });
            }
            Some(texts.finish())
        }
        _ => {
            // `min` and `max` skip NaN, which stands for null.
            let better =
                |best: f64, next| (if wanted.is_lt() { best.min(next) } else { best.max(next) }, false);
            Some(Column::Float(Arc::new(each_pair(
                &Operand::floats(best)?,
                &Operand::floats(next)?,
                rows,
                better,
            )?)))
        }
    }
}

/// The arguments are the seed, the number that identifies the row, and the round of each enclosing `repeat`.
fn random(call: KernelCall) -> Column {
    let numbers = |row| call.arguments.chunks(1).map(move |argument| Number::read(argument, row));
    f64::column((0..call.rows).map(|row| hash_to_float(numbers(row))))
}

/// The step of the SplitMix64 generator, which spreads each bit of its input over all 64.
#[inline]
pub(super) fn scramble(state: u64, input: u64) -> u64 {
    let bits = (state ^ input).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// Hashes the numbers to a float from 0 up to 1. Returns `None` if one of them is null.
fn hash_to_float(mut numbers: impl Iterator<Item = Option<Number>>) -> Option<f64> {
    let words =
        |number: Number| [number.scale().into(), (number.mantissa() >> 64) as u64, number.mantissa() as u64];
    let bits = numbers.try_fold(0, |state, number| Some(words(number?).into_iter().fold(state, scramble)))?;
    Some((bits >> 11) as f64 / (1u64 << 53) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_is_rounded_as_it_prints() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..100_000 {
            // One in ten of these ends in a 5, and some of those are halves.
            let digits = random.i64(..) >> random.u32(..64);
            let float = Value::Float(format!("{digits}e-{}", random.u8(..20)).parse().unwrap());
            let places = random.i32(0..=18);
            assert_eq!(round_value(&float, places), as_printed(&float).unwrap().round(places), "{float}");
        }
    }
}
