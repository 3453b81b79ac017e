//! The states of `lag` and `fill`: the last values of each group.

use std::collections::VecDeque;

use crate::data::{Column, ColumnBuilder, Lists, Slice, prefetch_all};

/// A position past the end of the values, which reads as null.
const NO_VALUE: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Lag {
    distance: usize,
    values: ColumnBuilder,
    /// For each group, the position of its last value.
    last: Vec<u32>,
    /// For each group, the positions before that, the oldest first. The usual distance of 1 needs none.
    earlier: Vec<VecDeque<u32>>,
    /// How many positions all groups hold.
    held: usize,
}

impl Lag {
    pub fn new(distance: usize) -> Self {
        Self { distance, ..Self::default() }
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes() + size_of_val(&self.last[..]) + size_of_val(&self.earlier[..]) + 8 * self.held
    }

    /// For each group, the list of the values that later rows will get.
    pub fn save(&self) -> Column {
        let mut positions = Vec::new();
        let mut slices = Vec::new();
        for (group, &last) in self.last.iter().enumerate() {
            let start = positions.len();
            positions.extend(self.earlier.get(group).into_iter().flatten());
            if last != NO_VALUE {
                positions.push(last);
            }
            slices.push(Slice::new(start, positions.len()));
        }
        Lists { slices, items: self.values.copy(&positions) }.into()
    }

    /// Gives empty groups the lists that [`Lag::save`] gave.
    pub fn restore(&mut self, groups: &[u32], saved: &Column) {
        let (owners, values) = saved_values(groups, saved);
        self.add(&owners, &values);
    }

    pub fn grow(&mut self, groups: usize) {
        self.last.resize(groups, NO_VALUE);
        if self.distance > 1 {
            self.earlier.resize(groups, VecDeque::new());
        }
    }

    pub fn add(&mut self, groups: &[u32], column: &Column) -> Column {
        if self.distance == 0 {
            return column.clone();
        }
        let lagged = self.remember(groups, column);
        self.values.copy(&lagged)
    }

    /// Adds rows, and gives the positions of the values that they would get. The distance must not be 0.
    pub fn remember(&mut self, groups: &[u32], column: &Column) -> Vec<u32> {
        self.free_old_values();
        prefetch_all(&self.last, groups);
        let lagged_position = |(&group, position): (&u32, u32)| {
            let previous = std::mem::replace(&mut self.last[group as usize], position);
            match self.earlier.get_mut(group as usize) {
                Some(earlier) if previous != NO_VALUE => {
                    earlier.push_back(previous);
                    let oldest = if earlier.len() >= self.distance { earlier.pop_front() } else { None };
                    oldest.unwrap_or(NO_VALUE)
                }
                _ => previous,
            }
        };
        let lagged: Vec<_> = groups.iter().zip(self.values.rows() as u32..).map(lagged_position).collect();
        self.held += lagged.iter().filter(|&&position| position == NO_VALUE).count();
        self.values.extend(column, 0..groups.len());
        lagged
    }

    /// Gives each row the last value of its group that is not null. The distance must be 1.
    pub fn fill(&mut self, groups: &[u32], column: &Column) -> Column {
        self.free_old_values();
        prefetch_all(&self.last, groups);
        let last_position = |((&group, is_null), position): ((&u32, bool), u32)| {
            let last = &mut self.last[group as usize];
            self.held += usize::from(!is_null & (*last == NO_VALUE));
            *last = if is_null { *last } else { position };
            *last
        };
        let rows = groups.iter().zip(column.nulls(groups.len())).zip(self.values.rows() as u32..);
        let filled: Vec<_> = rows.map(last_position).collect();
        self.values.extend(column, 0..groups.len());
        self.values.copy(&filled)
    }

    fn free_old_values(&mut self) {
        // Freeing visits each group, so the groups without a value count too.
        if self.values.is_mostly_unused(self.held.max(self.last.len())) {
            let positions = self.last.iter_mut().chain(self.earlier.iter_mut().flatten());
            self.values.keep_only(positions.filter(|position| **position != NO_VALUE));
        }
    }
}

/// The values in the lists that [`Lag::save`] gave, and the group of each.
pub(super) fn saved_values(groups: &[u32], saved: &Column) -> (Vec<u32>, Column) {
    let lists = saved.to_lists(groups.len());
    let lengths = groups.iter().zip(&lists.slices);
    let owners =
        lengths.flat_map(|(&group, list)| std::iter::repeat_n(group, list.length as usize)).collect();
    (owners, lists.items.gather(&lists.item_positions(0..groups.len())))
}
