//! The operators `== != < <= > >=`, `in` and `~`.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex};

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::{Expr, join_key};
use crate::data::codec::write_key;
use crate::data::operand::{Operand, Scaled, each_pair};
use crate::data::order::Rank;
use crate::data::{Column, Numbers, Slice, TextKind, Type, Value, lock};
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

fn equal(left: &Column, right: &Column, rows: usize) -> Vec<bool> {
    match (left, right) {
        (column, Column::Constant(Value::Null)) | (Column::Constant(Value::Null), column) => {
            column.nulls(rows)
        }
        (Column::Text(texts), Column::Constant(Value::Text(text, _)))
        | (Column::Constant(Value::Text(text, _)), Column::Text(texts)) => texts.equal_to(text),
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
fn are_equal(left: &Column, left_row: usize, right: &Column, right_row: usize) -> bool {
    match (left, right) {
        (Column::Text(left), Column::Text(right)) => left.bytes(left_row) == right.bytes(right_row),
        (Column::Text(left), Column::Constant(Value::Text(right, _))) => {
            left.bytes(left_row) == Some(right.as_bytes())
        }
        (Column::Number(left), Column::Number(right)) => left.get(left_row) == right.get(right_row),
        (Column::Bool(left), Column::Constant(Value::Bool(right))) => left[left_row] == *right,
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
    (0..rows).map(|row| !left.is_null(row) && !right.is_null(row) && holds(order(row))).collect()
}

type KeySet = HashSet<Vec<u8>, foldhash::fast::RandomState>;
type ListAndSet = (Arc<[Value]>, Arc<KeySet>);

/// Caches the items of a constant list as a set, so that `word in stop_words` does not search the list.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Members {
    #[serde(skip)]
    latest: Mutex<Option<ListAndSet>>,
    /// Whether the items are matched as the keys of a join are, so that `1.0` matches `1`.
    pub(super) are_join_keys: bool,
}

impl Members {
    pub fn of_join_keys() -> Self {
        Self { are_join_keys: true, ..Self::default() }
    }

    pub(super) fn contains(&self, values: &Column, lists: &Column, rows: usize) -> Column {
        /// Up to this many items, a fast loop for each item costs less than one hash for each row.
        const FEW: usize = 8;
        let has_fast_loop =
            matches!(values, Column::Text(_) | Column::Number(_) | Column::Float(_) | Column::Time(..));
        let flags = match lists {
            Column::Constant(Value::List(items))
                if items.len() <= FEW && has_fast_loop && !self.are_join_keys =>
            {
                let mut flags = vec![false; rows];
                for item in items.iter() {
                    for (flag, is_equal) in
                        flags.iter_mut().zip(equal(values, &Column::Constant(item.clone()), rows))
                    {
                        *flag |= is_equal;
                    }
                }
                flags
            }
            Column::Constant(Value::List(items)) => {
                let set = self.set_of(items);
                let mut key = Vec::new();
                let test = |row| {
                    key.clear();
                    write_key(&mut key, values, row);
                    set.contains(&key)
                };
                (0..rows).map(test).collect()
            }
            Column::List(lists) => {
                let test = |(row, list): (usize, &Slice)| {
                    list.range().any(|item| are_equal(&lists.items, item, values, row))
                };
                lists.slices.iter().enumerate().map(test).collect()
            }
            _ => (0..rows)
                .map(|row| lists.value(row).as_list().is_some_and(|items| items.contains(&values.value(row))))
                .collect(),
        };
        Column::Bool(Arc::new(flags))
    }

    fn set_of(&self, items: &Arc<[Value]>) -> Arc<KeySet> {
        let mut latest = lock(&self.latest);
        latest.take_if(|(list, _)| !Arc::ptr_eq(list, items));
        let key = |item: &Value| {
            let mut key = Vec::new();
            let item = Column::Constant(item.clone());
            write_key(&mut key, &if self.are_join_keys { join_key::apply(&item, 1) } else { item }, 0);
            key
        };
        let (_, set) =
            latest.get_or_insert_with(|| (items.clone(), Arc::new(items.iter().map(key).collect())));
        set.clone()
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
