//! The operators `+ - * / // %`. Numbers that fit in 64 bits take a fast loop, and others an exact path.

use std::sync::Arc;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::ToPrimitive;

use super::columns::row_by_row;
use super::{Expr, MAX_LIST_LENGTH, convert};
use crate::data::{Column, Faults, Number, NumberError, Numbers, Time, Type, Value, floor_division};
use crate::error::{Error, Result};
use crate::syntax::tree::Operator;

pub(super) fn apply(
    operator: Operator,
    expr: &Expr,
    columns: &[Column],
    rows: usize,
    faults: &mut Faults,
) -> Column {
    let left = &columns[0];
    let right = &columns[1];
    if let Some(column) = align_scales(left, right, rows, operator != Operator::Multiply)
        .and_then(|(left, right)| on_mantissas(operator, &left, &right))
        .or_else(|| super::floats::calculate(operator, left, right, rows))
    {
        return column;
    }
    if expr.operands[0].ty == Type::Auto {
        return row_by_row(rows, faults, |row| subtract_autos(left.value(row), right.value(row)));
    }
    row_by_row(rows, faults, |row| on_values(operator, &left.value(row), &right.value(row)))
}

fn mantissas(column: &Column, rows: usize) -> Option<Arc<Numbers>> {
    match column {
        Column::Number(numbers) => Some(numbers.clone()),
        Column::Text(texts) if texts.kind.is_auto() => texts.numbers().cloned(),
        Column::Constant(value) => Numbers::repeat(value.as_number()?, rows).map(Arc::new),
        _ => None,
    }
}

/// Both operands as 64-bit mantissas. With `same_scale`, they are brought to the same scale.
pub(super) fn align_scales(
    left: &Column,
    right: &Column,
    rows: usize,
    same_scale: bool,
) -> Option<(Arc<Numbers>, Arc<Numbers>)> {
    let left = mantissas(left, rows)?;
    let right = mantissas(right, rows)?;
    let scale = left.scale.max(right.scale);
    let widen = |numbers: Arc<Numbers>| {
        if same_scale && numbers.scale < scale {
            Some(Arc::new(Numbers { mantissas: numbers.mantissas_at(scale)?, scale }))
        } else {
            Some(numbers)
        }
    };
    Some((widen(left)?, widen(right)?))
}

/// Returns `None` on overflow and on division by zero. The general path handles those.
fn on_mantissas(operator: Operator, left: &Numbers, right: &Numbers) -> Option<Column> {
    fn each<T: Copy>(
        left: &Numbers,
        right: &Numbers,
        null: T,
        compute: impl Fn(i64, i64) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut results = Vec::with_capacity(left.mantissas.len());
        for (&left, &right) in left.mantissas.iter().zip(&right.mantissas) {
            let has_null = left == Numbers::NULL || right == Numbers::NULL;
            results.push(if has_null { null } else { compute(left, right)? });
        }
        Some(results)
    }
    fn exact(
        left: &Numbers,
        right: &Numbers,
        scale: u8,
        compute: impl Fn(i64, i64) -> Option<i64>,
    ) -> Option<Column> {
        let mantissas = each(left, right, Numbers::NULL, |left, right| {
            compute(left, right).filter(|&result| result != Numbers::NULL)
        })?;
        if scale <= Numbers::MAX_SCALE { Some(Numbers { mantissas, scale }.into()) } else { None }
    }
    let divide = |left, right| if right == 0 { None } else { Some(floor_division(left, right)) };
    let quotient = |left, right| divide(left, right).map(|(quotient, _)| quotient);
    let remainder = |left, right| divide(left, right).map(|(_, remainder)| remainder);
    match operator {
        Operator::Add => exact(left, right, left.scale, i64::checked_add),
        Operator::Subtract => exact(left, right, left.scale, i64::checked_sub),
        Operator::Multiply => exact(left, right, left.scale + right.scale, i64::checked_mul),
        Operator::FloorDivide => exact(left, right, 0, quotient),
        Operator::Modulo => exact(left, right, left.scale, remainder),
        _ => each(left, right, f64::NAN, small_quotient).map(|floats| Column::Float(Arc::new(floats))),
    }
}

/// Below 2^53 both sides are exact as floats, so the quotient is rounded only once.
fn small_quotient(left: i64, right: i64) -> Option<f64> {
    let are_exact = (left.unsigned_abs() | right.unsigned_abs()) < 1 << 53;
    if right != 0 && are_exact { Some(left as f64 / right as f64 + 0.0) } else { None }
}

fn on_values(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => on_numbers(operator, *left, *right),
        (Value::Float(left), Value::Float(right)) => on_floats(operator, *left, *right),
        (Value::Time(left), Value::Time(right)) => {
            Ok(Value::Number(Number::new(left.as_nanoseconds() - right.as_nanoseconds(), 9)?))
        }
        (Value::Time(time), Value::Number(seconds)) | (Value::Number(seconds), Value::Time(time)) => {
            add_seconds(*time, if operator == Operator::Add { *seconds } else { seconds.negate() })
        }
        (Value::List(left), Value::List(right)) if left.len() + right.len() > MAX_LIST_LENGTH => {
            Err(Error::new(format!("`+` would make a list of more than {MAX_LIST_LENGTH} items"))
                .with_help("keep the items as rows instead"))
        }
        (Value::List(left), Value::List(right)) => Ok(Value::list(left.iter().chain(right.iter()).cloned())),
        _ => Ok(Value::Null),
    }
}

fn on_numbers(operator: Operator, left: Number, right: Number) -> Result<Value> {
    Ok(Value::Number(match operator {
        Operator::Add => left.plus(right),
        Operator::Subtract => left.minus(right),
        Operator::Multiply => left.times(right),
        Operator::FloorDivide => left.floor_divide(right),
        Operator::Modulo => left.modulo(right),
        _ if right == Number::ZERO => Err(NumberError::DividedByZero),
        _ => {
            let widen = |number: Number, by: Number| number.mantissa() * BigInt::from(10).pow(by.scale());
            let quotient = BigRational::new(widen(left, right), widen(right, left));
            return finite(quotient.to_f64().unwrap_or(f64::NAN));
        }
    }?))
}

fn on_floats(operator: Operator, left: f64, right: f64) -> Result<Value> {
    let remainder = || match left % right {
        rest if rest != 0.0 && (rest < 0.0) != (right < 0.0) => rest + right,
        rest => rest,
    };
    finite(match operator {
        Operator::Add => left + right,
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        _ if right == 0.0 => return Err(NumberError::DividedByZero.into()),
        Operator::FloorDivide => ((left - remainder()) / right).round(),
        Operator::Modulo => remainder(),
        _ => left / right,
    })
}

fn finite(float: f64) -> Result<Value> {
    Value::float(float).ok_or_else(|| {
        Error::new("the result is too large for a float")
            .with_help("scale the numbers down, or work with their logarithms")
    })
}

fn add_seconds(time: Time, seconds: Number) -> Result<Value> {
    let nanoseconds = seconds.round(9)?.mantissa_at(9).unwrap_or(i128::MAX);
    let later = Time::new(time.as_nanoseconds().saturating_add(nanoseconds), time.kind());
    later
        .map(Value::Time)
        .map_err(|_| Error::new(format!("{seconds} seconds from {time} is outside the years -9999 to 9999")))
}

/// Subtracts two `auto`s, which may be numbers or times. Subtracting one time from another gives seconds.
fn subtract_autos(left: Value, right: Value) -> Result<Value> {
    let both = |to: &Type| {
        Ok::<_, Error>((convert::value(&left, &Type::Auto, to)?, convert::value(&right, &Type::Auto, to)?))
    };
    let is_number = left.as_number().is_some() || right.as_number().is_some();
    let times = if is_number { None } else { both(&Type::Time).ok() };
    let (left, right) = match times {
        Some(times) => times,
        None => both(&Type::Number)?,
    };
    on_values(Operator::Subtract, &left, &right)
}
