//! The operators `== != < <= > >=`, `in` and `~`.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex};

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::arithmetic::align_scales;
use super::{Expr, join_key};
use crate::data::codec::write_key;
use crate::data::order::Rank;
use crate::data::{Column, Numbers, Type, Value, lock};
use crate::syntax::tree::Operator;

pub(super) fn apply(operator: Operator, expr: &Expr, columns: &[Column], rows: usize) -> Column {
    let left = &columns[0];
    let right = &columns[1];
    let has_auto = expr.operands.iter().any(|operand| operand.ty == Type::Auto);
    let flags = match operator {
        Operator::Equal => equal(left, right, rows, has_auto),
        Operator::NotEqual => equal(left, right, rows, has_auto).into_iter().map(|flag| !flag).collect(),
        Operator::Less => less_than(left, right, false, rows, has_auto),
        Operator::LessOrEqual => less_than(left, right, true, rows, has_auto),
        Operator::Greater => less_than(right, left, false, rows, has_auto),
        _ => less_than(right, left, true, rows, has_auto),
    };
    Column::Bool(Arc::new(flags))
}

fn equal(left: &Column, right: &Column, rows: usize, by_text: bool) -> Vec<bool> {
    match (left, right) {
        (column, Column::Constant(Value::Null)) | (Column::Constant(Value::Null), column) => {
            (0..rows).map(|row| column.is_null(row)).collect()
        }
        (Column::Text(texts), Column::Constant(Value::Text(text, _)))
        | (Column::Constant(Value::Text(text, _)), Column::Text(texts)) => texts.equal_to(text),
        (Column::Text(left), Column::Text(right)) => {
            (0..rows).map(|row| left.bytes(row) == right.bytes(row)).collect()
        }
        _ if !by_text && let Some((left, right)) = align_scales(left, right, rows, true) => {
            left.mantissas.iter().zip(&right.mantissas).map(|(left, right)| left == right).collect()
        }
        _ => (0..rows).map(|row| left.value(row) == right.value(row)).collect(),
    }
}

fn less_than(left: &Column, right: &Column, or_equal: bool, rows: usize, has_auto: bool) -> Vec<bool> {
    if let Some(flags) = super::floats::less_than(left, right, or_equal, rows) {
        return flags;
    }
    let holds = |order: Ordering| order.is_lt() || or_equal && order.is_eq();
    if let Some((left, right)) = align_scales(left, right, rows, true) {
        let pairs = left.mantissas.iter().zip(&right.mantissas);
        return pairs.map(|(left, right)| *left != Numbers::NULL && holds(left.cmp(right))).collect();
    }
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
        let flags = if let Column::Constant(Value::List(items)) = lists {
            let set = self.set_of(items);
            let mut key = Vec::new();
            let test = |row| {
                key.clear();
                write_key(&mut key, values, row);
                set.contains(&key)
            };
            (0..rows).map(test).collect()
        } else {
            (0..rows)
                .map(|row| lists.value(row).as_list().is_some_and(|items| items.contains(&values.value(row))))
                .collect()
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
        let regex = pattern.own_copy();
        (0..rows).map(|row| texts.text(row).is_some_and(|text| regex.is_match(text))).collect()
    } else {
        let is_match = |row| match (texts.text(row), patterns.value(row)) {
            (Some(text), Value::Regex(regex)) => regex.is_match(text),
            _ => false,
        };
        (0..rows).map(is_match).collect()
    };
    Column::Bool(Arc::new(flags))
}
