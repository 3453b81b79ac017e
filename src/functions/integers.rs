//! Functions on whole numbers and their bits. A negative number counts as in two's complement, with no fixed width.

use num_bigint::BigInt;

use super::FunctionProperty::*;
use super::adapter::{KernelCall, integer_within};
use super::{Function, Help};
use crate::data::operand::{Scaled, each_pair};
use crate::data::{Column, Number, NumberError, Numbers, Type};
use crate::error::{Error, Result};

const TOPIC: &str = "Whole numbers";

/// The exact power of a fraction has so many digits that a higher one would be slow.
const MAX_POWER_OF_FRACTION: i64 = 1000;

/// Defines a function of `$count` whole numbers.
macro_rules! on_integers {
    ($name:literal $parameters:literal, $count:literal, $summary:literal, $example:literal => $printed:literal, $function:expr) => {
        Help::new(TOPIC, $name, concat!($name, $parameters))
            .summary($summary)
            .example(concat!($name, $example), $printed)
            .types(|given| given.accept(&[const { Type::Number }; $count], Type::Number))
            .kernel(|call| on_integers(call, $name, $function))
            .properties(&[CanFail, GivesInteger])
    };
}

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "exact_pow", "exact_pow(x, n)")
        .summary(
            "The number x to a whole power that is 0 or more, as an exact number. If x has a fraction, n may be \
             up to 1000.",
        )
        .example("exact_pow(2, 64)", "18446744073709551616")
        .types(|given| given.accept(&[Type::Number, Type::Number], Type::Number))
        .kernel(|call| call.try_each(exact_pow))
        .properties(&[CanFail]),
    on_integers!("gcd" "(a, b)", 2, "The greatest common divisor.", "(12, 18)" => "6", |a, b| Ok(gcd(a, b))),
    on_integers!("lcm" "(a, b)", 2, "The least common multiple.", "(12, 18)" => "36", lcm),
    on_integers!("bit_and" "(a, b)", 2,
        "The bits that both numbers have. As in Python, a negative number starts with endless ones.",
        "(12, 10)" => "8", |a, b| Ok(a & b)),
    on_integers!("bit_or" "(a, b)", 2, "The bits that at least one number has.", "(12, 10)" => "14", |a, b| Ok(a | b)),
    on_integers!("bit_xor" "(a, b)", 2, "The bits that exactly one number has.", "(12, 10)" => "6", |a, b| Ok(a ^ b)),
    on_integers!("bit_not" "(a)", 1, "Every bit changed, which is `-a - 1`.", "(12)" => "-13", |a, _| Ok(!a)),
    on_integers!("bit_count" "(a)", 1, "The number of bits that are 1, in a number that is 0 or more.",
        "(13)" => "3", |a, _| bit_count(a)),
    on_integers!("shift_left" "(a, n)", 2, "The bits moved n places to the left. No bit is lost.",
        "(3, 4)" => "48", shift_left),
    on_integers!("shift_right" "(a, n)", 2, "The bits moved n places to the right. The result is rounded down.",
        "(50, 4)" => "3", |a, n| Ok(a >> shift_places(n)?)),
];

/// The kernel of a function of one or two whole numbers. If there is only one, `function` must ignore its second.
fn on_integers(call: KernelCall, name: &str, function: impl Fn(i128, i128) -> Result<i128>) -> Column {
    let arguments = [0, call.arguments.len() - 1].map(|index| call.arguments[index].clone());
    let unless_null = |first: i64, second: i64| {
        if first == Numbers::NULL || second == Numbers::NULL {
            return (Numbers::NULL, false);
        }
        let result = function(first.into(), second.into()).ok().and_then(|result| result.try_into().ok());
        result.map_or((0, true), |result| (result, result == Numbers::NULL))
    };
    if let Some(Scaled { mantissas: first, scale: 0 }) = Scaled::numbers(&arguments[0])
        && let Some(Scaled { mantissas: second, scale: 0 }) = Scaled::numbers(&arguments[1])
        && let Some(results) = each_pair(&first, &second, call.rows, unless_null)
    {
        return Column::integers(results);
    }
    let whole = |number: Number| {
        number.to_integer().ok_or_else(|| {
            Error::new(format!("`{name}` needs a whole number, but was given {number}"))
                .with_help("make it whole first, with `round(x)` or `floor(x)`")
        })
    };
    KernelCall { arguments: &arguments, ..call }.try_each(|(first, second): (Number, Number)| {
        Ok(Number::new(function(whole(first)?, whole(second)?)?, 0)?)
    })
}

/// Stein's algorithm, which needs no division.
#[inline]
fn gcd(first: i128, second: i128) -> i128 {
    let (mut first, mut second) = (first.abs(), second.abs());
    if first == 0 || second == 0 {
        return first | second;
    }
    let shared_twos = (first | second).trailing_zeros();
    first >>= first.trailing_zeros();
    while second != 0 {
        second >>= second.trailing_zeros();
        (first, second) = (first.min(second), (first - second).abs());
    }
    first << shared_twos
}

fn lcm(first: i128, second: i128) -> Result<i128> {
    Ok((first / gcd(first, second).max(1)).abs().checked_mul(second.abs()).ok_or(NumberError::TooLarge)?)
}

#[inline]
fn bit_count(integer: i128) -> Result<i128> {
    if integer < 0 {
        return Err(Error::new(format!(
            "`bit_count` needs a number that is 0 or more, but was given {integer}"
        ))
        .with_help("for its lowest 64 bits, write `bit_count(x % exact_pow(2, 64))`"));
    }
    Ok(integer.count_ones().into())
}

/// After 127 places, only the sign of a number is left.
#[inline]
fn shift_places(places: i128) -> Result<u32> {
    if places < 0 {
        return Err(Error::new(format!("the places to shift by must be 0 or more, but are {places}"))
            .with_help("shift in the other direction instead"));
    }
    Ok(places.min(127) as u32)
}

#[inline]
fn shift_left(integer: i128, places: i128) -> Result<i128> {
    let places = shift_places(places)?;
    let shifted = integer << places;
    if shifted >> places == integer { Ok(shifted) } else { Err(NumberError::TooLarge.into()) }
}

fn exact_pow((base, power): (Number, Number)) -> Result<Number> {
    let max_power = if base.scale() == 0 { u32::MAX.into() } else { MAX_POWER_OF_FRACTION };
    let power = integer_within(power, 0..=max_power, "the power of `exact_pow`")
        .map_err(|error| error.with_help("`pow(x, power)` takes any power, and gives a float"))?
        as u32;
    Ok(match base.mantissa().checked_pow(power) {
        Some(mantissa) => Number::new(mantissa, base.scale() * power),
        None if base.scale() == 0 => Err(NumberError::TooLarge),
        None => Number::from_big(BigInt::from(base.mantissa()).pow(power), base.scale() * power),
    }?)
}
