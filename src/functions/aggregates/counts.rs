//! The aggregates `count` and `count_if`.

use super::state::{grow_to, integers_of};
use crate::data::{Column, Faults, Value, prefetch_all};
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

    /// For each row, whether it counts. `None` means that all rows do.
    fn counted_rows(&self, arguments: &[Column], rows: usize) -> Option<Vec<bool>> {
        Some(match arguments.first()? {
            Column::Bool(flags) if self.only_true => flags.to_vec(),
            Column::NullableBool(flags) if self.only_true => {
                flags.iter().map(|&flag| flag == Some(true)).collect()
            }
            column if self.only_true => (0..rows).map(|row| column.value(row) == Value::Bool(true)).collect(),
            column => column.nulls(rows).into_iter().map(|is_null| !is_null).collect(),
        })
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
        match self.counted_rows(arguments, groups.len()) {
            Some(flags) => self.increase(groups, flags.into_iter()),
            None => self.increase(groups, groups.iter().map(|_| 1)),
        }
    }

    fn add_running(&mut self, groups: &[u32], arguments: &[Column], _: &mut Faults) -> Column {
        let flags = self.counted_rows(arguments, groups.len()).unwrap_or_else(|| vec![true; groups.len()]);
        prefetch_all(&self.counts, groups);
        let count_after = |(&group, is_counted): (&u32, bool)| {
            self.counts[group as usize] += i64::from(is_counted);
            self.counts[group as usize]
        };
        Column::integers(groups.iter().zip(flags).map(count_after).collect())
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        self.increase(groups, integers_of(saved, groups.len()).into_iter());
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
