//! Arithmetic, comparison and conversion of single values.

use std::cmp::Ordering;

use mrflow::data::{Number, Value};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};

use super::{Outcome, Stop};
use crate::script::Kind;

pub fn is_true(value: &Value) -> bool {
    *value == Value::Bool(true)
}

pub fn number(value: &Value) -> Outcome<Number> {
    match value {
        Value::Number(number) => Ok(*number),
        Value::Float(float) => Ok(Number::parse(&format!("{float:e}"))?),
        _ => Ok(Number::parse(&value.to_string())?),
    }
}

pub fn float(value: &Value) -> Outcome<f64> {
    match value {
        Value::Float(float) => Ok(*float),
        _ => Ok(number(value)?.to_string().parse().unwrap()),
    }
}

pub fn finite(float: f64) -> Outcome<Value> {
    Value::float(float).ok_or(Stop::Failed("no such float"))
}

pub fn exact(value: &Value) -> Outcome<BigRational> {
    match value {
        Value::Float(float) => Ok(BigRational::from_float(*float).unwrap()),
        _ => number(value)
            .map(|number| BigRational::new(number.mantissa().into(), BigInt::from(10).pow(number.scale()))),
    }
}

pub fn nearest_float(exact: BigRational) -> Outcome<Value> {
    finite(exact.to_f64().unwrap())
}

pub fn convert(value: &Value, kind: Kind) -> Outcome<Value> {
    match kind {
        _ if value.is_null() => Ok(Value::Null),
        Kind::Number => number(value).map(Value::Number),
        Kind::Float => finite(float(value)?),
        Kind::Text => Ok(Value::text(&value.to_string())),
        _ => Ok(value.clone()),
    }
}

/// Two values of one type: a float makes the other a float, and a number makes an `auto` a number.
fn alike(left: &Value, right: &Value) -> Outcome<(Value, Value)> {
    let kind = match (left, right) {
        (Value::Float(_), _) | (_, Value::Float(_)) => Kind::Float,
        (Value::Number(_), _) | (_, Value::Number(_)) => Kind::Number,
        _ => Kind::Other,
    };
    Ok((convert(left, kind)?, convert(right, kind)?))
}

pub fn binary(operator: &str, left: &Value, right: &Value) -> Outcome<Value> {
    let has_null = left.is_null() || right.is_null();
    let holds = match operator {
        "==" | "!=" => alike(left, right).map(|(left, right)| (left == right) == (operator == "=="))?,
        "in" => right.as_list().unwrap().contains(left),
        "<" => !has_null && order(left, right)?.is_lt(),
        "<=" => !has_null && order(left, right)?.is_le(),
        ">" => !has_null && order(left, right)?.is_gt(),
        ">=" => !has_null && order(left, right)?.is_ge(),
        _ if has_null => return Ok(Value::Null),
        _ => return arithmetic(operator, left, right),
    };
    Ok(Value::Bool(holds))
}

fn order(left: &Value, right: &Value) -> Outcome<Ordering> {
    match alike(left, right)? {
        (Value::Text(first, first_kind), Value::Text(second, second_kind))
            if first_kind.is_auto() || second_kind.is_auto() =>
        {
            Ok(match (Number::parse(&first), Number::parse(&second), instant(&first), instant(&second)) {
                (Ok(first), Ok(second), ..) => first.cmp(&second),
                (Ok(_), ..) => Ordering::Less,
                (_, Ok(_), ..) => Ordering::Greater,
                (.., first_instant, second_instant) => first_instant
                    .unwrap_or(first.to_string())
                    .cmp(&second_instant.unwrap_or(second.to_string())),
            })
        }
        (left, right) => Ok(left.cmp(&right)),
    }
}

/// An ISO date or time as it is written in UTC, which is in order as text.
fn instant(text: &str) -> Option<String> {
    let with_offset = text.parse::<jiff::Timestamp>().map(|time| jiff::tz::Offset::UTC.to_datetime(time));
    Some(with_offset.or_else(|_| text.parse::<jiff::civil::DateTime>()).ok()?.to_string())
}

/// Whether the check on ranking may object to these values: they hold an `auto`, and not only numbers.
pub fn may_be_refused(values: &[Value]) -> bool {
    let texts = || values.iter().filter_map(Value::as_text);
    values.iter().any(|value| matches!(value, Value::Text(_, kind) if kind.is_auto()))
        && texts().count() > 1
        && texts().any(|text| Number::parse(text).is_err())
}

fn arithmetic(operator: &str, left: &Value, right: &Value) -> Outcome<Value> {
    if let (Some(left), Some(right)) = (left.as_list(), right.as_list()) {
        return Ok(Value::list([left, right].concat()));
    }
    if matches!(left, Value::Float(_)) || matches!(right, Value::Float(_)) {
        let (left, right) = (float(left)?, float(right)?);
        return finite(match operator {
            "+" => left + right,
            "-" => left - right,
            "*" => left * right,
            "/" => left / right,
            _ => unreachable!("{operator} on floats"),
        });
    }
    let (first, second) = (number(left)?, number(right)?);
    Ok(Value::Number(match operator {
        "+" => first.plus(second)?,
        "-" => first.minus(second)?,
        "*" => first.times(second)?,
        "//" => first.floor_divide(second)?,
        "%" => first.modulo(second)?,
        "/" if exact(right)?.is_zero() => return Err(Stop::Failed("division by zero")),
        "/" => return nearest_float(exact(left)? / exact(right)?),
        _ => unreachable!("{operator} on numbers"),
    }))
}

/// Hadoop's `Text.hashCode`, without the sign.
pub fn hash(text: &str) -> i64 {
    let code = text.bytes().fold(1_i32, |code, byte| code.wrapping_mul(31).wrapping_add((byte as i8).into()));
    (code & i32::MAX).into()
}
