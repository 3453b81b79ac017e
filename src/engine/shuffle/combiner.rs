//! The combiner: one thread's hash table of keys and their states. It also decides how large to grow.

use crate::data::{Batch, BatchBuilder};
use crate::engine::aggregation::States;
use crate::engine::keys::KeyTable;
use crate::jobs::Aggregates;

/// About so many keys, with their states, stay in the processor's cache.
const CACHED_GROUPS: usize = 1 << 17;

/// A table that found almost no duplicate keys is not used for so many runs.
const RUNS_WITHOUT_TABLE: usize = 7;

pub(super) struct Combiner<'a> {
    pub aggregates: &'a Aggregates,
    table: KeyTable,
    keys: BatchBuilder,
    states: States,
    /// The rows that have come in.
    rows: usize,
    last_doubling: Doubling,
    /// For so many more runs, each row is a group of its own.
    runs_without_table: usize,
}

/// How things stood when the number of groups last doubled.
#[derive(Clone, Copy)]
struct Doubling {
    rows: usize,
    groups: usize,
    /// The share of rows that brought a new key, since the doubling before.
    miss_rate: f64,
}

const START: Doubling = Doubling { rows: 0, groups: 0, miss_rate: 1.0 };

impl<'a> Combiner<'a> {
    pub fn new(aggregates: &'a Aggregates) -> Self {
        Self {
            aggregates,
            table: KeyTable::default(),
            keys: BatchBuilder::default(),
            states: States::new(aggregates),
            rows: 0,
            last_doubling: START,
            runs_without_table: 0,
        }
    }

    pub fn add(&mut self, batch: &Batch) {
        let (keys, arguments) = batch.columns.split_at(self.aggregates.keys);
        let (groups, rows_with_new_keys) = if self.runs_without_table == 0 {
            self.table.intern(keys, batch.rows)
        } else {
            ((self.groups() as u32..).take(batch.rows).collect(), (0..batch.rows as u32).collect())
        };
        self.keys.extend(keys, rows_with_new_keys.iter().map(|&row| row as usize));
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

    /// A table that is larger than the cache is slow. So it may keep growing only if its last doubling
    /// clearly lowered the miss rate, as with words, or raised the hit rate, as with a million ids.
    pub fn should_stop_growing(&mut self) -> bool {
        let before = self.last_doubling;
        if self.groups() < (2 * before.groups).max(CACHED_GROUPS / 2) {
            return false;
        }
        let miss_rate = (self.groups() - before.groups) as f64 / (self.rows - before.rows) as f64;
        self.last_doubling = Doubling { rows: self.rows, groups: self.groups(), miss_rate };
        let misses_fell = miss_rate <= 0.85 * before.miss_rate;
        let hits_rose = 1.0 - miss_rate > 1.7 * (1.0 - before.miss_rate);
        self.groups() >= CACHED_GROUPS && !misses_fell && !hits_rose
    }

    /// The keys, then the states of each call. The table is empty afterwards.
    pub fn take(&mut self) -> Batch {
        let mut batch = self.keys.finish();
        batch.columns.extend(self.states.save());
        self.table.clear();
        // More than 19 of 20 rows had a new key, and there were enough rows to be sure of that.
        let found_few_duplicates = batch.rows >= 1 << 15 && batch.rows * 20 > self.rows * 19;
        if self.runs_without_table > 0 {
            self.runs_without_table -= 1;
        } else if found_few_duplicates {
            self.runs_without_table = RUNS_WITHOUT_TABLE;
        }
        self.rows = 0;
        self.last_doubling = START;
        batch
    }
}
