//! The general path of `min` and `max`, which compares values of any type.

use std::cmp::Ordering;

use super::min_max::Ties;
use super::state::{grow_to, heap_bytes_of};
use crate::data::order::{ParsedValue, Rank};
use crate::data::{Column, Value};

/// The smallest or the largest value of each group so far. It is null until there is a value.
#[derive(Default)]
pub(super) struct BestValues {
    values: Vec<ParsedValue>,
    heap_bytes: usize,
}

impl BestValues {
    pub fn from_column(column: &Column, group_count: usize) -> Self {
        let values: Vec<_> = (0..group_count).map(|group| column.value(group).sort_key()).collect();
        Self { heap_bytes: values.iter().map(|best| heap_bytes_of(&best.value)).sum(), values }
    }

    pub fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.values, group_count, Value::Null.sort_key());
    }

    /// Gives the rows that became the best of their group.
    pub fn add(&mut self, groups: &[u32], column: &Column, wanted: Ordering, ties: Ties) -> Vec<u32> {
        let mut winners = Vec::new();
        for (row, &group) in groups.iter().enumerate() {
            let best = &mut self.values[group as usize];
            if column.is_null(row) || is_text_that_loses(column, row, best, wanted) {
                continue;
            }
            let candidate = column.value(row).sort_key();
            let wins = match candidate.cmp(best) {
                _ if best.value.is_null() => true,
                Ordering::Equal => {
                    ties == Ties::KeepLowestForm && candidate.value.form_order(&best.value).is_lt()
                }
                order => order == wanted,
            };
            if wins {
                self.heap_bytes =
                    self.heap_bytes + heap_bytes_of(&candidate.value) - heap_bytes_of(&best.value);
                *best = candidate;
                winners.push(row as u32);
            }
        }
        winners
    }

    pub fn value(&self, group: usize) -> Value {
        self.values[group].value.clone()
    }

    pub fn bytes(&self) -> usize {
        self.values.capacity() * size_of::<ParsedValue>() + self.heap_bytes
    }
}

/// Most rows lose, and this finds that out without copying their text.
#[inline]
fn is_text_that_loses(column: &Column, row: usize, best: &ParsedValue, wanted: Ordering) -> bool {
    let (Column::Text(texts), Value::Text(_, best_kind), Some(best_rank)) =
        (column, &best.value, best.rank())
    else {
        return false;
    };
    let Some(text) = texts.get(row) else { return true };
    match Rank::new(text, texts.kind).sort_order(&best_rank) {
        Ordering::Equal => texts.kind >= *best_kind,
        order => order != wanted,
    }
}
