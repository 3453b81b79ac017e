//! The aggregates `min_by` and `max_by`, and the general path of `min` and `max`, which takes any type.

use std::cmp::Ordering;

use super::state::{State, heap_bytes_of};
use crate::data::order::{ParsedValue, Rank};
use crate::data::{Column, Value};
use crate::error::Result;
use crate::functions::StateParts;

/// The smallest or the largest value so far.
#[derive(Clone)]
pub(super) struct Best {
    /// How a better value compares with a worse one.
    wanted: Ordering,
    /// It is null until there is a value.
    best: ParsedValue,
}

impl Best {
    pub fn new(wanted: Ordering) -> Self {
        Self { wanted, best: Value::Null.sort_key() }
    }

    /// A row's value, or `None` if it is a text that is worse than the best. So most rows are never copied.
    #[inline]
    fn candidate(&self, column: &Column, row: usize) -> Option<Value> {
        if let (Column::Text(texts), Some(best)) = (column, self.best.rank())
            && best.sort_order(&Rank::new(texts.get(row)?, texts.kind)) == self.wanted
        {
            return None;
        }
        Some(column.value(row))
    }

    /// Keeps the value if it is better than the best so far, and returns whether it was.
    fn take_if_better(&mut self, value: &Value) -> bool {
        let key = value.clone().sort_key();
        let is_better = !value.is_null() && (self.best.value.is_null() || key.cmp(&self.best) == self.wanted);
        if is_better {
            self.best = key;
        }
        is_better
    }
}

impl State for Best {
    fn add(&mut self, arguments: &[Column], row: usize) {
        if let Some(value) = self.candidate(&arguments[0], row) {
            self.merge(&value);
        }
    }

    fn merge(&mut self, value: &Value) {
        if !self.take_if_better(value)
            && *value == self.best.value
            && value.form_order(&self.best.value).is_lt()
        {
            self.best = value.clone().sort_key();
        }
    }

    fn save(self) -> Value {
        self.best.value
    }

    fn result(&self) -> Result<Value> {
        Ok(self.best.value.clone())
    }

    fn heap_bytes(&self) -> usize {
        heap_bytes_of(&self.best.value)
    }
}

/// `min_by` and `max_by`. Only a better row replaces the chosen one, so the earliest wins a tie.
#[derive(Clone)]
pub(super) struct MinMaxBy {
    by: Best,
    value: Value,
}

impl MinMaxBy {
    pub fn new(wanted: Ordering) -> Self {
        Self { by: Best::new(wanted), value: Value::Null }
    }
}

impl State for MinMaxBy {
    fn add(&mut self, arguments: &[Column], row: usize) {
        if self.by.candidate(&arguments[1], row).is_some_and(|by| self.by.take_if_better(&by)) {
            self.value = arguments[0].value(row);
        }
    }

    fn merge(&mut self, saved: &Value) {
        if let Some([by, value]) = saved.as_list()
            && self.by.take_if_better(by)
        {
            self.value = value.clone();
        }
    }

    fn save(self) -> Value {
        Value::list([self.by.save(), self.value])
    }

    fn result(&self) -> Result<Value> {
        Ok(self.value.clone())
    }

    fn heap_bytes(&self) -> usize {
        self.by.heap_bytes() + heap_bytes_of(&self.value)
    }

    fn parts(&self) -> StateParts {
        let name = if self.by.wanted.is_lt() { "min" } else { "max" };
        vec![("value", self.value.clone()), (name, self.by.best.value.clone())]
    }
}
