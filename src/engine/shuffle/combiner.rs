//! A thread's table of keys and their aggregates' states, and how large it pays to let it grow.

use crate::data::{Batch, BatchBuilder};
use crate::engine::aggregating::States;
use crate::engine::keys::KeyTable;
use crate::jobs::Aggregates;

/// About so many keys, and their states, stay in the processor's cache.
const CACHED_GROUPS: usize = 1 << 17;

pub(super) struct Combiner<'a> {
    pub aggregates: &'a Aggregates,
    table: KeyTable,
    keys: BatchBuilder,
    states: States,
    /// The rows that have come in, and the rows and keys there were when the table was half as large.
    rows: usize,
    at_half: (usize, usize),
    /// The share of rows that brought a new key while it grew to that size.
    missed_before: f64,
    /// For so many more runs, each row is a group of its own, since the table found few duplicates.
    resting: usize,
}

impl<'a> Combiner<'a> {
    pub fn new(aggregates: &'a Aggregates) -> Self {
        let (table, keys, states) = (KeyTable::default(), BatchBuilder::default(), States::new(aggregates));
        Self { aggregates, table, keys, states, rows: 0, at_half: (0, 0), missed_before: 1.0, resting: 0 }
    }

    pub fn add(&mut self, batch: &Batch) {
        let (keys, arguments) = batch.columns.split_at(self.aggregates.keys);
        let (groups, new_rows) = match self.resting {
            0 => self.table.intern(keys, batch.rows),
            _ => ((self.keys.rows() as u32..).take(batch.rows).collect(), (0..batch.rows as u32).collect()),
        };
        self.keys.extend(keys, new_rows.iter().map(|&row| row as usize));
        self.states.grow(self.keys.rows());
        self.states.add(&groups, arguments);
        self.rows += batch.rows;
    }

    pub fn groups(&self) -> usize {
        self.keys.rows()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes() + self.keys.bytes() + self.states.bytes()
    }

    /// A table that has outgrown the cache is slow. So each time it doubles, it must show that doubling
    /// helps: by missing clearly less often, as with words, or finding far more, as with a million ids.
    pub fn has_stopped_paying(&mut self) -> bool {
        if self.groups() < (2 * self.at_half.1).max(CACHED_GROUPS / 2) {
            return false;
        }
        let missed = (self.groups() - self.at_half.1) as f64 / (self.rows - self.at_half.0) as f64;
        let before = std::mem::replace(&mut self.missed_before, missed);
        self.at_half = (self.rows, self.groups());
        self.groups() >= CACHED_GROUPS && missed > 0.85 * before && 1.0 - missed <= 1.7 * (1.0 - before)
    }

    /// The keys, then each call's states. Leaves the table empty.
    pub fn take(&mut self) -> Batch {
        let mut batch = self.keys.finish();
        batch.columns.extend(self.states.save());
        self.table.clear();
        let found_few = batch.rows >= 1 << 15 && batch.rows * 20 > self.rows * 19;
        self.resting = self.resting.checked_sub(1).unwrap_or(if found_few { 7 } else { 0 });
        (self.rows, self.at_half, self.missed_before) = (0, (0, 0), 1.0);
        batch
    }
}
