//! The states of `rank` and `dense_rank`. The rows of each group come in sorted order, so a row either ties with the
//! row before it or starts a new rank.

use super::lag::Lag;
use crate::data::operand::{Scaled, each_pair};
use crate::data::order::Rank;
use crate::data::{Column, Type};
use crate::functions::integers_of;

pub(super) struct Ranks {
    is_dense: bool,
    types: Vec<Type>,
    /// For each argument, its value in the last row of each group.
    previous: Vec<Lag>,
    /// For each group, the number of its rows, and the rank of the last.
    row_counts: Vec<i64>,
    ranks: Vec<i64>,
}

impl Ranks {
    pub fn new(is_dense: bool, types: Vec<Type>) -> Self {
        let previous = types.iter().map(|_| Lag::new(1)).collect();
        Self { is_dense, types, previous, row_counts: Vec::new(), ranks: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        2 * size_of_val(&self.ranks[..]) + self.previous.iter().map(Lag::bytes).sum::<usize>()
    }

    pub fn grow(&mut self, groups: usize) {
        self.row_counts.resize(groups, 0);
        self.ranks.resize(groups, 0);
        for previous in &mut self.previous {
            previous.grow(groups);
        }
    }

    pub fn add(&mut self, groups: &[u32], arguments: &[Column]) -> Column {
        let mut are_ties = vec![true; groups.len()];
        for (position, (previous, column)) in self.previous.iter_mut().zip(arguments).enumerate() {
            // A sort puts `7.0` just after `7`, unless a later key comes between them.
            let is_by_meaning = position + 1 == arguments.len() && self.types[position] == Type::Auto;
            let flags = are_equal(column, &previous.add(groups, column), groups.len(), is_by_meaning);
            for (is_tie, is_equal) in are_ties.iter_mut().zip(flags) {
                *is_tie &= is_equal;
            }
        }
        let rank_of = |(&group, is_tie): (&u32, bool)| {
            let (count, rank) = (&mut self.row_counts[group as usize], &mut self.ranks[group as usize]);
            *count += 1;
            if !is_tie || *count == 1 {
                *rank = if self.is_dense { *rank + 1 } else { *count };
            }
            *rank
        };
        Column::integers(groups.iter().zip(are_ties).map(rank_of).collect())
    }

    pub fn save(self) -> Vec<Column> {
        let counts = [self.row_counts, self.ranks].map(Column::integers);
        counts.into_iter().chain(self.previous.iter().map(Lag::save)).collect()
    }

    /// Gives empty groups the states that [`Ranks::save`] gave.
    pub fn restore(&mut self, groups: &[u32], saved: &[Column]) {
        for (states, saved) in [&mut self.row_counts, &mut self.ranks].into_iter().zip(saved) {
            for (&group, integer) in groups.iter().zip(integers_of(saved, groups.len())) {
                states[group as usize] = integer;
            }
        }
        for (previous, saved) in self.previous.iter_mut().zip(&saved[2..]) {
            previous.restore(groups, saved);
        }
    }
}

/// For each row, whether the columns are equal. With `is_by_meaning`, two spellings of a number or a time are.
fn are_equal(first: &Column, second: &Column, rows: usize, is_by_meaning: bool) -> Vec<bool> {
    if (is_by_meaning || matches!(first, Column::Number(_)))
        && let Some((first, second)) =
            Scaled::numbers(first).and_then(|first| first.align(Scaled::numbers(second)?))
        && let Some(flags) =
            each_pair(&first.mantissas, &second.mantissas, rows, |first, second| (first == second, false))
    {
        return flags;
    }
    let is_equal = |row| match (first.text(row), second.text(row)) {
        (Some(first), Some(second)) => {
            first == second || is_by_meaning && Rank::of_auto(first) == Rank::of_auto(second)
        }
        _ => first.value(row) == second.value(row),
    };
    (0..rows).map(is_equal).collect()
}
