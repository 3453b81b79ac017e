//! The aggregates `count` and `count_if`.

use super::state::grow_to;
use crate::data::{Column, Faults, Numbers, Value, prefetch_all};
use crate::functions::Accumulator;

/// By default, it counts the values that are not null or, given no argument, the rows.
#[derive(Default)]
pub(super) struct Counts {
    pub counts: Vec<i64>,
    only_true: bool,
}

impl Counts {
    pub fn of_true_values() -> Self {
        Self { only_true: true, ..Self::default() }
    }

    #[inline]
    fn increase(&mut self, groups: &[u32], amounts: impl Iterator<Item = impl Into<i64>>) {
        let counts = &mut self.counts[..];
        prefetch_all(counts, groups);
        for (&group, amount) in groups.iter().zip(amounts) {
            counts[group as usize] += amount.into();
        }
    }
}

impl Accumulator for Counts {
    fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.counts, group_count, 0);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        let rows = 0..groups.len();
        match arguments.first() {
            None => self.increase(groups, rows.map(|_| 1)),
            Some(Column::Bool(flags)) if self.only_true => self.increase(groups, flags.iter().copied()),
            Some(column) if self.only_true => {
                self.increase(groups, rows.map(|row| matches!(column.value(row), Value::Bool(true))))
            }
            Some(Column::Number(numbers)) => {
                self.increase(groups, numbers.mantissas.iter().map(|&number| number != Numbers::NULL))
            }
            Some(column) => self.increase(groups, rows.map(|row| !column.is_null(row))),
        }
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        match saved {
            // A column of numbers holds `mantissa / 10^scale`, so with a scale of 0 the mantissas are the counts.
            Column::Number(counts) if counts.scale == 0 => {
                self.increase(groups, counts.mantissas.iter().copied())
            }
            _ => self.increase(groups, (0..groups.len()).map(|row| saved.value(row).as_whole().unwrap_or(0))),
        }
    }

    fn save(&mut self) -> Column {
        Column::integers(std::mem::take(&mut self.counts))
    }

    fn finish(&self, _: &mut Faults) -> Column {
        Column::integers(self.counts.clone())
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        Value::integer(self.counts[group as usize])
    }

    fn bytes(&self) -> usize {
        self.counts.capacity() * size_of::<i64>()
    }
}
