//! The map side of a shuffle: collects a thread's rows, combines them if it may, and leaves sorted runs.

use std::sync::Mutex;

use super::SortedRun;
use crate::data::{Batch, BatchBuilder};
use crate::engine::aggregating::States;
use crate::engine::blocks::Shelf;
use crate::engine::keys::KeyTable;
use crate::engine::order::{self, Sorted};
use crate::engine::schedule::Consumer;
use crate::engine::{Counter, Event, Point, Run, lock};
use crate::error::Result;
use crate::jobs::{Aggregates, Job, Reducer, Shuffle};
use crate::plan::Limit;

/// A table with more keys than this no longer fits in the cache, and would grow for little gain.
const CACHED_GROUPS: usize = 1 << 19;

pub(super) struct Mapper<'a> {
    run: &'a Run<'a>,
    job: &'a Job,
    shuffle: &'a Shuffle,
    shelf: &'a Shelf<'a>,
    /// Where the runs of all threads go, each with its task.
    runs: &'a Mutex<Vec<(usize, SortedRun)>>,
    /// The rows since the last run or, with a combiner, their keys.
    rows: BatchBuilder,
    combiner: Option<Combiner<'a>>,
    /// How many rows came in since the last run, and how many have gone out in all.
    taken: usize,
    given: usize,
    task: usize,
}

struct Combiner<'a> {
    aggregates: &'a Aggregates,
    table: KeyTable,
    states: States,
    /// For so many more runs, each row is a group of its own, since the table found few duplicates.
    resting: usize,
}

impl<'a> Mapper<'a> {
    pub fn new(
        run: &'a Run<'a>,
        job: &'a Job,
        shuffle: &'a Shuffle,
        shelf: &'a Shelf<'a>,
        runs: &'a Mutex<Vec<(usize, SortedRun)>>,
    ) -> Self {
        let combiner = match &shuffle.reducer {
            Reducer::Aggregate(aggregates) if shuffle.combines => Some(Combiner {
                aggregates,
                table: KeyTable::default(),
                states: States::new(aggregates),
                resting: 0,
            }),
            _ => None,
        };
        Self {
            run,
            job,
            shuffle,
            shelf,
            runs,
            rows: BatchBuilder::default(),
            combiner,
            taken: 0,
            given: 0,
            task: 0,
        }
    }

    fn is_full(&self) -> bool {
        // Sorting takes about this much for each row, however small the row is.
        const SORTING: usize = 16;
        let combined =
            self.combiner.as_ref().map_or(0, |combiner| combiner.table.bytes() + combiner.states.bytes());
        // Keys that keep coming back in run after run are worth a larger table.
        self.rows.rows() > CACHED_GROUPS.max(self.given / 16)
            || self.rows.bytes() + combined + SORTING * self.rows.rows() > 2 * self.run.engine.memory.work
    }

    /// Sorts what has been collected into a run.
    fn flush(&mut self) -> Result<()> {
        let (taken, mut batch) = (std::mem::take(&mut self.taken), self.rows.finish());
        if taken == 0 {
            return Ok(());
        }
        if let Some(combiner) = &mut self.combiner {
            batch.columns.extend(combiner.states.save());
            combiner.table = KeyTable::default();
            let is_useless = batch.rows >= CACHED_GROUPS / 8 && batch.rows * 10 > taken * 9;
            combiner.resting = combiner.resting.checked_sub(1).unwrap_or(if is_useless { 7 } else { 0 });
        }
        let sorted = order::sort(&batch, &self.shuffle.keys);
        let rows = match &self.shuffle.reducer {
            Reducer::Limit(limit, _) if self.shuffle.combines => leaders(&sorted, limit),
            _ => sorted.rows,
        };
        let mut run = SortedRun::default();
        run.append(&batch, &rows, &self.shuffle.keys, self.shelf, self.run.engine.memory.block)?;
        self.given += rows.len();

        let count = |counter, amount| self.run.count(self.job.number, counter, amount);
        count(Counter::MapOutput, taken);
        count(Counter::ShuffleBytes, run.blocks.iter().map(|keyed| keyed.block.bytes).sum());
        if self.shuffle.combines {
            count(Counter::CombineInput, taken);
            count(Counter::CombineOutput, rows.len());
        }
        if self.run.observer.is_some() {
            self.run.tell(Event::Rows {
                point: Point::Shuffled(self.job),
                task: self.task,
                batch: &batch.gather(&rows),
            });
        }
        lock(self.runs).push((self.task, run));
        Ok(())
    }
}

/// The first rows of each group. Its last goes along where it may show that numbers and text are mixed.
fn leaders(sorted: &Sorted, limit: &Limit) -> Vec<u32> {
    let (mut kept, mut start) = (Vec::new(), 0);
    for group in sorted.shared_keys.chunk_by(|_, &shared| shared as usize >= limit.group_keys) {
        let rows = &sorted.rows[start..start + group.len()];
        let (first, others) = rows.split_at(limit.rows.max(1).min(rows.len()));
        kept.extend(first.iter().chain(others.last().filter(|_| limit.refuses_mix)));
        start += group.len();
    }
    kept
}

impl Consumer for Mapper<'_> {
    fn push(&mut self, task: usize, batch: Batch) -> Result<()> {
        self.task = task;
        self.taken += batch.rows;
        if let Some(Combiner { aggregates, table, states, resting }) = &mut self.combiner {
            let (keys, arguments) = batch.columns.split_at(aggregates.keys);
            let (groups, new_rows) = match resting {
                0 => table.intern(keys, batch.rows),
                _ => {
                    ((self.rows.rows() as u32..).take(batch.rows).collect(), (0..batch.rows as u32).collect())
                }
            };
            self.rows.extend(keys, new_rows.iter().map(|&row| row as usize));
            states.grow(self.rows.rows());
            states.add(&groups, arguments);
        } else {
            self.rows.extend(&batch.columns, 0..batch.rows);
        }
        if self.is_full() { self.flush() } else { Ok(()) }
    }

    /// Where the order of rows means nothing, one table serves all of a thread's tasks.
    fn end_task(&mut self, _: usize, succeeded: bool) -> Result<()> {
        let commutes = self.combiner.as_ref().is_some_and(|combiner| combiner.aggregates.commutes);
        if commutes && self.run.director().is_none() || !succeeded { Ok(()) } else { self.flush() }
    }

    fn finish(mut self) -> Result<()> {
        self.flush()
    }
}
