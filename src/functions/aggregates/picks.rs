//! The aggregates that pick the value of one row: `first`, `last`, `min_by` and `max_by`.

use std::cmp::Ordering;

use super::min_max::{MinMax, Ties};
use super::state::{grow_to, save_parts, saved_parts};
use crate::data::{Column, ColumnBuilder, Faults, Value, rows_where};
use crate::functions::{Accumulator, StateParts};

/// The position of a group that has no value. It is past the end of any column, so it reads as null.
const NO_VALUE: u32 = u32::MAX;

/// One value for each group. The values are kept in a column, so none of them needs an allocation.
#[derive(Default)]
pub(super) struct Picks {
    /// It also holds values that have been replaced, until there are too many of those.
    values: ColumnBuilder,
    position_of_group: Vec<u32>,
}

impl Picks {
    pub fn grow(&mut self, group_count: usize) {
        grow_to(&mut self.position_of_group, group_count, NO_VALUE);
    }

    /// Gives the groups of these rows the values of these rows. Of several rows of one group, the last wins.
    fn set(&mut self, groups: &[u32], source: &Column, rows: &[u32]) {
        self.free_replaced_values();
        let new_positions = self.values.rows() as u32..NO_VALUE;
        let mut last_rows = Vec::new();
        for &row in rows.iter().rev() {
            let position = &mut self.position_of_group[groups[row as usize] as usize];
            if !new_positions.contains(position) {
                *position = new_positions.start + last_rows.len() as u32;
                last_rows.push(row as usize);
            }
        }
        self.values.extend(source, last_rows.iter().copied());
    }

    /// Like [`Picks::set`], and gives for every row the value that its group has after that row.
    pub fn set_running(&mut self, groups: &[u32], source: &Column, rows: &[u32]) -> Column {
        self.free_replaced_values();
        let mut picked = rows.iter().zip(self.values.rows() as u32..).peekable();
        self.values.extend(source, rows.iter().map(|&row| row as usize));
        let mut positions = Vec::with_capacity(groups.len());
        for (row, &group) in (0..).zip(groups) {
            if let Some((_, position)) = picked.next_if(|(picked_row, _)| **picked_row == row) {
                self.position_of_group[group as usize] = position;
            }
            positions.push(self.position_of_group[group as usize]);
        }
        self.values.copy(&positions)
    }

    fn free_replaced_values(&mut self) {
        if self.values.is_mostly_unused(self.position_of_group.len()) {
            let positions = self.position_of_group.iter_mut().filter(|position| **position != NO_VALUE);
            self.values.keep_only(positions);
        }
    }

    fn has_value(&self, group: u32) -> bool {
        self.position_of_group[group as usize] != NO_VALUE
    }

    fn column(&self) -> Column {
        self.values.copy(&self.position_of_group)
    }

    fn value(&self, group: u32) -> Value {
        self.values.copy(&[self.position_of_group[group as usize]]).value(0)
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes() + self.position_of_group.capacity() * size_of::<u32>()
    }
}

/// `first` and `last`.
pub(super) struct FirstLast {
    is_last: bool,
    picks: Picks,
}

impl FirstLast {
    pub fn start(is_last: bool) -> Box<dyn Accumulator> {
        Box::new(Self { is_last, picks: Picks::default() })
    }

    /// Those of the rows that replace the value of their group.
    fn winners(&self, groups: &[u32], mut rows: Vec<u32>) -> Vec<u32> {
        if !self.is_last {
            rows.retain(|&row| !self.picks.has_value(groups[row as usize]));
            let mut seen = hashbrown::HashSet::with_capacity(rows.len());
            rows.retain(|&row| seen.insert(groups[row as usize]));
        }
        rows
    }
}

impl Accumulator for FirstLast {
    fn grow(&mut self, group_count: usize) {
        self.picks.grow(group_count);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        let winners = self.winners(groups, (0..groups.len() as u32).collect());
        self.picks.set(groups, &arguments[0], &winners);
    }

    fn add_running(&mut self, groups: &[u32], arguments: &[Column], _: &mut Faults) -> Column {
        let winners = self.winners(groups, (0..groups.len() as u32).collect());
        self.picks.set_running(groups, &arguments[0], &winners)
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        let [has_rows, values] = saved_parts(saved, groups.len());
        let has_rows: Vec<_> =
            (0..groups.len()).map(|row| has_rows.value(row) == Value::Bool(true)).collect();
        let winners = self.winners(groups, rows_where(&has_rows));
        self.picks.set(groups, &values, &winners);
    }

    /// The value may be null, so the state also says whether there was a row.
    fn save(&mut self) -> Column {
        let picks = std::mem::take(&mut self.picks);
        let count = picks.position_of_group.len();
        let has_rows: Vec<_> = (0..count as u32).map(|group| picks.has_value(group)).collect();
        save_parts([Column::Bool(has_rows.into()), picks.column()], count)
    }

    fn finish(&self, _: &mut Faults) -> Column {
        self.picks.column()
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        self.picks.value(group)
    }

    fn bytes(&self) -> usize {
        self.picks.bytes()
    }
}

/// `min_by` and `max_by`. Only a better row replaces the picked one, so the earliest wins a tie.
pub(super) struct MinMaxBy {
    by: MinMax,
    picks: Picks,
}

impl MinMaxBy {
    pub fn start(wanted: Ordering) -> Box<dyn Accumulator> {
        Box::new(Self { by: MinMax::new(wanted, Ties::KeepFirst), picks: Picks::default() })
    }
}

impl Accumulator for MinMaxBy {
    fn grow(&mut self, group_count: usize) {
        self.by.grow(group_count);
        self.picks.grow(group_count);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        let winners = self.by.add_and_list_winners(groups, &arguments[1]);
        self.picks.set(groups, &arguments[0], &winners);
    }

    fn add_running(&mut self, groups: &[u32], arguments: &[Column], _: &mut Faults) -> Column {
        let winners = self.by.add_and_list_winners(groups, &arguments[1]);
        self.picks.set_running(groups, &arguments[0], &winners)
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        self.add(groups, &saved_parts::<2>(saved, groups.len()));
    }

    fn save(&mut self) -> Column {
        let picks = std::mem::take(&mut self.picks);
        save_parts([picks.column(), self.by.save()], picks.position_of_group.len())
    }

    fn finish(&self, _: &mut Faults) -> Column {
        self.picks.column()
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        self.picks.value(group)
    }

    fn bytes(&self) -> usize {
        self.by.bytes() + self.picks.bytes()
    }

    fn parts(&self, group: u32) -> StateParts {
        let name = if self.by.wanted.is_lt() { "min" } else { "max" };
        vec![("value", self.picks.value(group)), (name, self.by.result(group, &mut Faults::new()))]
    }
}
