//! `mode`. It counts the values as `tally` does, and picks the most frequent. Of several, it picks the smallest.

use super::distinct::{Distinct, Gives};
use super::state::{grow_to, integers_of};
use crate::data::{Batch, Column, ColumnBuilder, Faults, Type, Value, pick, rows_with};
use crate::functions::{Accumulator, Spillable, StateParts};

/// Stands for the winner of a group that has no value. Its value is null.
const NO_PAIR: u32 = u32::MAX;

pub(super) struct Mode {
    tally: Distinct,
    /// In a scan, each group's winning pair so far. It is `None` where it must be looked for again.
    winners: Vec<Option<u32>>,
    /// While spilled values come back, each group's highest count so far, with its value.
    sorted_winners: Vec<(i64, Value)>,
    /// The group, the value and the count of the last of those values, which may come again in the next batch.
    last_sorted: Option<(u32, Column, i64)>,
}

impl Mode {
    pub fn start(types: &[Type]) -> Box<dyn Accumulator> {
        Box::new(Self {
            tally: Distinct::for_types(types, Gives::Tally { as_autos: types != [Type::Number] }),
            winners: Vec::new(),
            sorted_winners: Vec::new(),
            last_sorted: None,
        })
    }

    /// The winning pair of each group.
    fn all_winners(&self) -> Vec<u32> {
        let owners = self.tally.owners();
        let counts = &self.tally.row_counts;
        let mut highest = vec![0; self.tally.group_count()];
        for (&group, &count) in owners.iter().zip(counts) {
            highest[group as usize] = highest[group as usize].max(count);
        }
        let is_tied = |&pair: &u32| counts[pair as usize] == highest[owners[pair as usize] as usize];
        let tied: Vec<_> = (0..owners.len() as u32).filter(is_tied).collect();
        let (_, order) = self.tally.sort_values(&tied);
        let mut winners = vec![NO_PAIR; highest.len()];
        for pair in pick(&tied, &order).into_iter().rev() {
            winners[owners[pair as usize] as usize] = pair;
        }
        winners
    }

    fn winner(&self, group: u32) -> u32 {
        if let Some(&Some(winner)) = self.winners.get(group as usize) {
            return winner;
        }
        self.tally.pairs_of(group).into_iter().fold(NO_PAIR, |best, pair| self.better(best, pair))
    }

    fn better(&self, best: u32, next: u32) -> u32 {
        if best == NO_PAIR || best == next {
            return next;
        }
        let count = |pair: u32| self.tally.row_counts[pair as usize];
        let order = count(best).cmp(&count(next)).then_with(|| {
            let values = self.tally.values_of(&[best, next]);
            values.value(1).cmp(&values.value(0))
        });
        if order.is_lt() { next } else { best }
    }

    fn forget_winners(&mut self, groups: &[u32]) {
        if !self.winners.is_empty() {
            grow_to(&mut self.winners, self.tally.group_count(), None);
            groups.iter().for_each(|&group| self.winners[group as usize] = None);
        }
    }

    /// Adds the rows, and gives the winner after each. Only the pair of a row can take the place of the winner.
    fn add_and_follow(&mut self, groups: &[u32], values: &Column) -> Column {
        grow_to(&mut self.winners, self.tally.group_count(), None);
        for &group in groups {
            self.winners[group as usize] = Some(self.winner(group));
        }
        let is_null = values.nulls(groups.len());
        let rows = rows_with(&is_null, false);
        // The counts are raised below, row by row.
        let mut pairs =
            self.tally.insert(&pick(groups, &rows), &values.gather(&rows), std::iter::repeat(0)).into_iter();
        let mut winner_of_row = Vec::with_capacity(groups.len());
        for (&group, is_null) in groups.iter().zip(is_null) {
            if !is_null && let Some(pair) = pairs.next() {
                self.tally.row_counts[pair as usize] += 1;
                self.winners[group as usize] = Some(self.better(self.winner(group), pair));
            }
            winner_of_row.push(self.winner(group));
        }
        self.tally.values_of(&winner_of_row)
    }
}

impl Accumulator for Mode {
    fn grow(&mut self, group_count: usize) {
        self.tally.grow(group_count);
    }

    fn add(&mut self, groups: &[u32], arguments: &[Column]) {
        self.forget_winners(groups);
        self.tally.add(groups, arguments);
    }

    fn add_running(&mut self, groups: &[u32], arguments: &[Column], _: &mut Faults) -> Column {
        if self.tally.keeps_one_form(&arguments[0]) {
            return self.add_and_follow(groups, &arguments[0]);
        }
        // A later row may bring a lower form of a value, which the earlier rows must not show.
        let mut results = ColumnBuilder::default();
        for (row, &group) in (0..).zip(groups) {
            results.extend(&self.add_and_follow(&[group], &arguments[0].gather(&[row])), 0..1);
        }
        results.finish()
    }

    fn merge(&mut self, groups: &[u32], saved: &Column) {
        self.forget_winners(groups);
        self.tally.merge(groups, saved);
    }

    fn save(&mut self) -> Column {
        self.winners.clear();
        self.tally.save()
    }

    fn finish(&self, faults: &mut Faults) -> Column {
        if self.sorted_winners.is_empty() {
            return self.tally.values_of(&self.all_winners());
        }
        Column::from_values((0..self.tally.group_count() as u32).map(|group| self.result(group, faults)))
    }

    fn result(&self, group: u32, _: &mut Faults) -> Value {
        match self.sorted_winners.get(group as usize) {
            Some((_, value)) => value.clone(),
            None => self.tally.values_of(&[self.winner(group)]).value(0),
        }
    }

    fn bytes(&self) -> usize {
        self.tally.bytes() + size_of_val(&self.winners[..]) + size_of_val(&self.sorted_winners[..])
    }

    fn parts(&self, group: u32) -> StateParts {
        vec![("tally", self.tally.result(group, &mut Faults::new()))]
    }

    fn as_spillable(&mut self) -> Option<&mut dyn Spillable> {
        Some(self)
    }
}

/// A third column has the count of each value.
impl Spillable for Mode {
    fn value_bytes(&self) -> usize {
        self.tally.value_bytes() + size_of_val(&self.tally.row_counts[..])
    }

    fn take_values(&mut self) -> Vec<Batch> {
        let owners = self.tally.owners();
        let rows = owners.len();
        let columns = vec![
            Column::integers(owners.iter().map(|&group| group.into()).collect()),
            self.tally.values_of(&(0..rows as u32).collect::<Vec<_>>()),
            Column::integers(std::mem::take(&mut self.tally.row_counts)),
        ];
        self.tally.forget_values();
        vec![Batch::new(columns, rows)]
    }

    fn add_sorted(&mut self, sorted: &Batch) {
        let rows = sorted.row_count;
        let groups: Vec<_> =
            integers_of(&sorted.columns[0], rows).into_iter().map(|group| group as u32).collect();
        let Some(&last_group) = groups.last() else { return };
        if let Some((group, value, count)) = self.last_sorted.take() {
            self.tally.insert(&[group], &value, std::iter::once(count));
        }
        let pairs =
            self.tally.insert(&groups, &sorted.columns[1], integers_of(&sorted.columns[2], rows).into_iter());
        let last = pairs[rows - 1];
        self.last_sorted =
            Some((last_group, self.tally.values_of(&[last]), self.tally.row_counts[last as usize]));

        // The values come in ascending order, so only a higher count beats the winner of an earlier batch.
        grow_to(&mut self.sorted_winners, self.tally.group_count(), (0, Value::Null));
        let winners = self.all_winners();
        for (best, pair) in self.sorted_winners.iter_mut().zip(winners) {
            if let Some(&count) = self.tally.row_counts.get(pair as usize).filter(|&&count| count > best.0) {
                *best = (count, self.tally.values_of(&[pair]).value(0));
            }
        }
        self.tally.forget_values();
    }
}
