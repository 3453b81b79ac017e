//! The operators `== != < <= > >=` and `~`.

use std::cmp::Ordering;
use std::sync::Arc;

use super::Expr;
use crate::data::operand::{Operand, Scaled, each_pair};
use crate::data::order::{ParsedText, Rank};
use crate::data::search::first_bytes;
use crate::data::{Column, Numbers, Slice, TextKind, Type, Value};
use crate::functions::tokens::rows_matching;
use crate::syntax::tree::Operator;

pub(super) fn apply(operator: Operator, expr: &Expr, columns: &[Column], rows: usize) -> Column {
    let left = &columns[0];
    let right = &columns[1];
    let has_auto = expr.operands.iter().any(|operand| operand.ty == Type::Auto);
    let flags = match operator {
        Operator::Equal => equal(left, right, rows),
        Operator::NotEqual => equal(left, right, rows).into_iter().map(|flag| !flag).collect(),
        Operator::Less => less_than(left, right, false, rows, has_auto),
        Operator::LessOrEqual => less_than(left, right, true, rows, has_auto),
        Operator::Greater => less_than(right, left, false, rows, has_auto),
        _ => less_than(right, left, true, rows, has_auto),
    };
    Column::Bool(Arc::new(flags))
}

pub(super) fn equal(left: &Column, right: &Column, rows: usize) -> Vec<bool> {
    match (left, right) {
        (column, Column::Constant(Value::Null)) | (Column::Constant(Value::Null), column) => {
            column.nulls(rows)
        }
        (Column::Text(texts), Column::Constant(Value::Text(text, _)))
        | (Column::Constant(Value::Text(text, _)), Column::Text(texts)) => texts.equal_to(text),
        (Column::Bool(flags), Column::Constant(Value::Bool(wanted))) => {
            flags.iter().map(|flag| flag == wanted).collect()
        }
        (Column::NullableBool(flags), Column::Constant(Value::Bool(wanted))) => {
            flags.iter().map(|&flag| flag == Some(*wanted)).collect()
        }
        _ if let Some(flags) = equal_quantities(left, right, rows) => flags,
        _ => (0..rows).map(|row| are_equal(left, row, right, row)).collect(),
    }
}

/// The fast loops of `==` for numbers, floats and times. `auto`s are equal only if their texts are.
fn equal_quantities(left: &Column, right: &Column, rows: usize) -> Option<Vec<bool>> {
    if let Some(left) = Operand::floats(left) {
        let are_equal = |left: f64, right: f64| ((left == right) | left.is_nan() & right.is_nan(), false);
        return each_pair(&left, &Operand::floats(right)?, rows, are_equal);
    }
    let is_text = |column: &Column| matches!(column, Column::Text(_) | Column::Constant(Value::Text(..)));
    if is_text(left) || is_text(right) {
        return None;
    }
    let (left, right) = aligned(left, right)?;
    each_pair(&left.mantissas, &right.mantissas, rows, |left, right| (left == right, false))
}

#[inline]
pub(super) fn are_equal(left: &Column, left_row: usize, right: &Column, right_row: usize) -> bool {
    match (left, right) {
        (Column::Text(left), Column::Text(right)) => left.bytes(left_row) == right.bytes(right_row),
        (Column::Text(left), Column::Constant(Value::Text(right, _))) => {
            left.bytes(left_row) == Some(right.as_bytes())
        }
        (Column::Number(left), Column::Number(right)) => left.get(left_row) == right.get(right_row),
        _ => left.value(left_row) == right.value(right_row),
    }
}

/// Two operands at one scale, if both are numbers or both are times.
fn aligned<'a>(left: &'a Column, right: &'a Column) -> Option<(Scaled<'a>, Scaled<'a>)> {
    match Scaled::numbers(left) {
        Some(left) => left.align(Scaled::numbers(right)?),
        None => Scaled::times(left)?.align(Scaled::times(right)?),
    }
}

/// The fast loops of `<` for numbers, floats and times, and for `auto`s that are written as numbers or times.
fn less_in_quantity(left: &Column, right: &Column, or_equal: bool, rows: usize) -> Option<Vec<bool>> {
    if let Some(left) = Operand::floats(left) {
        let is_less = |left: f64, right: f64| ((left < right) | or_equal & (left == right), false);
        return each_pair(&left, &Operand::floats(right)?, rows, is_less);
    }
    let (left, right) = aligned(left, right)?;
    // Null is the smallest mantissa, so only the left side needs a test for it.
    let is_less = |left: i64, right: i64| {
        ((left != Numbers::NULL) & ((left < right) | or_equal & (left == right)), false)
    };
    each_pair(&left.mantissas, &right.mantissas, rows, is_less)
}

fn less_than(left: &Column, right: &Column, or_equal: bool, rows: usize, has_auto: bool) -> Vec<bool> {
    // Text that is compared with an `auto` is read as an `auto` too.
    let [left, right] = &[left, right].map(|column| match column {
        Column::Constant(Value::Text(text, _)) if has_auto => {
            Column::Constant(Value::Text(text.clone(), TextKind::Auto))
        }
        _ => column.clone(),
    });
    if let Some(flags) = less_in_quantity(left, right, or_equal, rows) {
        return flags;
    }
    let holds = |order: Ordering| order.is_lt() || or_equal && order.is_eq();
    // A constant is parsed once, and not again in every row.
    let [left_constant, right_constant] = [left, right].map(|column| match column {
        Column::Constant(Value::Text(text, _)) => Some(Rank::of_auto(text)),
        _ => None,
    });
    let order = |row| match (left.text(row), right.text(row)) {
        (Some(left), Some(right)) if has_auto => {
            let left = left_constant.unwrap_or_else(|| Rank::of_auto(left));
            left.cmp(&right_constant.unwrap_or_else(|| Rank::of_auto(right)))
        }
        (Some(left), Some(right)) => left.cmp(right),
        _ => left.value(row).cmp(&right.value(row)),
    };
    let is_less = |row| !left.is_null(row) && !right.is_null(row) && holds(order(row));
    let (Some(left_starts), Some(right_starts)) =
        (text_starts(left, rows, has_auto), text_starts(right, rows, has_auto))
    else {
        return (0..rows).map(is_less).collect();
    };
    let decide = |(row, (left, right)): (usize, (u128, u128))| {
        let is_clear =
            (left != UNKNOWN_START) & (right != UNKNOWN_START) & ((left != right) | (left as u8 != 16));
        if is_clear { (left < right) | or_equal & (left == right) } else { is_less(row) }
    };
    left_starts.into_iter().zip(right_starts).enumerate().map(decide).collect()
}

/// Stands for null, and for an `auto` that may be a number or a time.
const UNKNOWN_START: u128 = u128::MAX;

/// For each row, an integer of its first 15 bytes and then its length, up to 16. These order as the texts do,
/// except that two long texts may be equal here.
fn text_starts(column: &Column, rows: usize, is_auto: bool) -> Option<Vec<u128>> {
    let start_of = |buffer: &[u8], slice: Slice| match buffer.get(slice.range()) {
        Some(text) if !is_auto || ParsedText::is_surely_text(text) => {
            first_bytes(buffer, slice.start as usize, text.len().min(15)).swap_bytes()
                | text.len().min(16) as u128
        }
        _ => UNKNOWN_START,
    };
    match column {
        Column::Text(texts) => {
            Some(texts.slices.iter().map(|&slice| start_of(texts.buffer.as_bytes(), slice)).collect())
        }
        Column::Constant(Value::Text(text, _)) => {
            Some(vec![start_of(text.as_bytes(), Slice::new(0, text.len())); rows])
        }
        _ => None,
    }
}

pub(super) fn search(texts: &Column, patterns: &Column, rows: usize) -> Column {
    let flags = if let Column::Constant(Value::Regex(pattern)) = patterns {
        rows_matching(texts, rows, pattern)
    } else {
        let is_match = |row| match (texts.text(row), patterns.value(row)) {
            (Some(text), Value::Regex(regex)) => regex.is_match(text),
            _ => false,
        };
        (0..rows).map(is_match).collect()
    };
    Column::Bool(Arc::new(flags))
}
