//! The operators `+ - * / // %`. A fast loop computes a whole column. If a row overflows or fails there,
//! the general path computes the column again, one value at a time.

use std::sync::Arc;

use super::columns::{Items, row_by_row};
use super::{Expr, MAX_LIST_LENGTH, convert};
use crate::data::operand::{Operand, Scaled, each_pair};
use crate::data::{
    Column, ColumnBuilder, Faults, Lists, Number, NumberError, Numbers, Slice, TimeKind, Type, Value,
    floor_division,
};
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
    if let Some(column) = on_columns(operator, &expr.ty, left, right, rows) {
        return column;
    }
    if expr.operands[0].ty == Type::Auto {
        return row_by_row(rows, faults, |row| subtract_autos(left.value(row), right.value(row)));
    }
    row_by_row(rows, faults, |row| on_values(operator, &left.value(row), &right.value(row)))
}

/// Returns `None` if there is no fast loop for these columns, or if it fails. `ty` is that of the result.
fn on_columns(operator: Operator, ty: &Type, left: &Column, right: &Column, rows: usize) -> Option<Column> {
    if let Some(kind) = ty.time_kind() {
        let (times, seconds) = if Scaled::times(left).is_some() { (left, right) } else { (right, left) };
        let sums = exact_results(operator, Scaled::times(times)?, Scaled::numbers(seconds)?, rows)?;
        return if kind == TimeKind::Date { None } else { Column::times(sums, kind) };
    }
    if let Some(left) = Operand::floats(left) {
        let floats = float_results(operator, &left, &Operand::floats(right)?, rows)?;
        return Some(Column::Float(Arc::new(floats)));
    }
    if let Type::List(_) = ty {
        return concatenate(left, right, rows);
    }
    let (left, right) = match (Scaled::numbers(left), Scaled::numbers(right)) {
        (Some(left), Some(right)) => (left, right),
        _ if operator == Operator::Subtract => (Scaled::times(left)?, Scaled::times(right)?),
        _ => return None,
    };
    if operator == Operator::Divide {
        let (left, right) = left.align(right)?;
        let quotients = unless_null(&left, &right, rows, f64::NAN, small_quotient)?;
        return Some(Column::Float(Arc::new(quotients)));
    }
    exact_results(operator, left, right, rows).map(Column::from)
}

/// Like [`each_pair`], but a row that has a null gives `null`, and does not fail.
fn unless_null<R: Copy + Default>(
    left: &Scaled,
    right: &Scaled,
    rows: usize,
    null: R,
    compute: impl Fn(i64, i64) -> (R, bool),
) -> Option<Vec<R>> {
    each_pair(&left.mantissas, &right.mantissas, rows, |left, right| {
        let has_null = (left == Numbers::NULL) | (right == Numbers::NULL);
        let (result, fails) = compute(left, right);
        (if has_null { null } else { result }, fails & !has_null)
    })
}

fn exact_results(operator: Operator, left: Scaled, right: Scaled, rows: usize) -> Option<Numbers> {
    fn results(
        left: &Scaled,
        right: &Scaled,
        rows: usize,
        compute: impl Fn(i64, i64) -> (i64, bool),
    ) -> Option<Vec<i64>> {
        unless_null(left, right, rows, Numbers::NULL, |left, right| {
            let (result, fails) = compute(left, right);
            (result, fails | (result == Numbers::NULL))
        })
    }
    // A sum has overflowed if its sign differs from that of both operands. SIMD instructions can test that.
    let add = |left: i64, right: i64| {
        let sum = left.wrapping_add(right);
        (sum, (sum ^ left) & (sum ^ right) < 0)
    };
    let quotient = |left, right| divide(left, right).map_or((0, true), |(quotient, _)| (quotient, false));
    let remainder = |left, right| divide(left, right).map_or((0, true), |(_, remainder)| (remainder, false));
    let (left, right) = if operator == Operator::Multiply { (left, right) } else { left.align(right)? };
    let (mantissas, scale) = match operator {
        Operator::Add => (results(&left, &right, rows, add), left.scale),
        Operator::Subtract => {
            (results(&left, &right, rows, |left, right| add(left, right.wrapping_neg())), left.scale)
        }
        Operator::Multiply => (results(&left, &right, rows, i64::overflowing_mul), left.scale + right.scale),
        Operator::FloorDivide => (results(&left, &right, rows, quotient), 0),
        _ => (results(&left, &right, rows, remainder), left.scale),
    };
    if scale <= Numbers::MAX_SCALE { Some(Numbers { mantissas: mantissas?, scale }) } else { None }
}

#[inline]
fn divide(left: i64, right: i64) -> Option<(i64, i64)> {
    if right == 0 || left == Numbers::NULL { None } else { Some(floor_division(left, right)) }
}

/// The quotient, and whether it is wrong. Below 2^53 both sides are exact as floats, so it is rounded only once.
#[inline]
fn small_quotient(left: i64, right: i64) -> (f64, bool) {
    let are_exact = (left.unsigned_abs() | right.unsigned_abs()) < 1 << 53;
    (left as f64 / right as f64 + 0.0, (right == 0) | !are_exact)
}

/// NaN stands for null here. Like null, it makes the result of any arithmetic NaN.
fn float_results(
    operator: Operator,
    left: &Operand<f64>,
    right: &Operand<f64>,
    rows: usize,
) -> Option<Vec<f64>> {
    // Adding zero turns -0.0 into 0.0, as `Value::float` does.
    let checked = |result: f64, fails: bool| (result + 0.0, result.is_infinite() | fails);
    match operator {
        Operator::Add => each_pair(left, right, rows, |left, right| checked(left + right, false)),
        Operator::Subtract => each_pair(left, right, rows, |left, right| checked(left - right, false)),
        Operator::Multiply => each_pair(left, right, rows, |left, right| checked(left * right, false)),
        Operator::Divide => each_pair(left, right, rows, |left, right| checked(left / right, right == 0.0)),
        _ => None,
    }
}

/// Joins the two lists of each row.
fn concatenate(left: &Column, right: &Column, rows: usize) -> Option<Column> {
    if !matches!(left, Column::List(_)) && !matches!(right, Column::List(_)) {
        return None;
    }
    let left = left.to_lists(rows);
    let right = right.to_lists(rows);
    if left.item_count() + right.item_count() > MAX_LIST_LENGTH {
        return None;
    }
    let [left, right] = [left, right].map(|lists| Items::of(&Column::List(lists), rows));
    let mut items = ColumnBuilder::default();
    items.extend(&left.values, 0..left.owners.len());
    items.extend(&right.values, 0..right.owners.len());
    let first_of_right = left.owners.len() as u32;
    let mut order = Vec::with_capacity(items.rows());
    let join = |(left, right): (&Slice, &Slice)| {
        if left.is_null() || right.is_null() {
            return Slice::NULL;
        }
        let start = order.len();
        order.extend(left.range().map(|item| item as u32));
        order.extend(right.range().map(|item| first_of_right + item as u32));
        Slice::new(start, order.len())
    };
    let slices = left.slices.iter().zip(&right.slices).map(join).collect();
    Some(Lists { slices, items: items.finish().gather(&order) }.into())
}

fn on_values(operator: Operator, left: &Value, right: &Value) -> Result<Value> {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => on_numbers(operator, *left, *right),
        (Value::Float(left), Value::Float(right)) => on_floats(operator, *left, *right),
        (Value::Time(left), Value::Time(right)) => {
            Ok(Value::Number(Number::new(left.as_nanoseconds() - right.as_nanoseconds(), 9)?))
        }
        (Value::Time(time), Value::Number(seconds)) | (Value::Number(seconds), Value::Time(time)) => {
            let seconds = if operator == Operator::Add { *seconds } else { seconds.negate() };
            time.add_number_of_seconds(seconds).map(Value::Time)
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
        _ => return finite(left.divide(right)?),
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
            .with_help("divide the numbers by a constant, or use their logarithms")
    })
}

/// Subtracts two `auto`s, which may be numbers or times. Subtracting one time from another gives seconds.
fn subtract_autos(left: Value, right: Value) -> Result<Value> {
    if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
        return on_numbers(Operator::Subtract, left, right);
    }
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
