//! The map side of a shuffle: collects a thread's rows, combines them if it may, and leaves sorted runs.

use std::sync::Mutex;

use super::SortedRun;
use super::combiner::Combiner;
use crate::data::{Batch, BatchBuilder};
use crate::engine::blocks::Shelf;
use crate::engine::order::{self, Sorted};
use crate::engine::schedule::Consumer;
use crate::engine::{Counter, Event, Point, Run, lock};
use crate::error::Result;
use crate::jobs::{Job, Reducer, Shuffle};
use crate::plan::Limit;

/// Sorting more rows at once is slower for each, as they no longer fit in the cache.
const MAX_RUN_ROWS: usize = 1 << 19;

pub(super) struct Mapper<'a> {
    run: &'a Run<'a>,
    job: &'a Job,
    shuffle: &'a Shuffle,
    shelf: &'a Shelf<'a>,
    /// Where the runs of all threads go, each with its task.
    runs: &'a Mutex<Vec<(usize, SortedRun)>>,
    /// The rows since the last run, unless the combiner has them.
    rows: BatchBuilder,
    combiner: Option<Combiner<'a>>,
    /// How many rows came in since the last run.
    taken: usize,
    task: usize,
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
            Reducer::Aggregate(aggregates) if shuffle.combines => Some(Combiner::new(aggregates)),
            _ => None,
        };
        Self { run, job, shuffle, shelf, runs, rows: BatchBuilder::default(), combiner, taken: 0, task: 0 }
    }

    fn is_full(&mut self) -> bool {
        // Sorting takes about this much for each row, however small the row is.
        const SORTING: usize = 32;
        let (rows, bytes, is_large) = match &mut self.combiner {
            Some(combiner) => (combiner.groups(), combiner.bytes(), combiner.has_stopped_paying()),
            None => (self.rows.rows(), self.rows.bytes(), self.rows.rows() > MAX_RUN_ROWS),
        };
        is_large || bytes + SORTING * rows > 2 * self.run.engine.memory.work
    }

    /// Sorts what has been collected into a run.
    fn flush(&mut self) -> Result<()> {
        let taken = std::mem::take(&mut self.taken);
        if taken == 0 {
            return Ok(());
        }
        let batch = self.combiner.as_mut().map_or_else(|| self.rows.finish(), Combiner::take);
        let sort = if self.combiner.is_some() { order::sort_combined } else { order::sort };
        let sorted = sort(&batch, &self.shuffle.keys);
        let rows = match &self.shuffle.reducer {
            Reducer::Limit(limit) if self.shuffle.combines => leaders(&sorted, limit),
            _ => sorted.rows,
        };
        let mut run = SortedRun::default();
        run.append(&batch, &rows, &self.shuffle.keys, self.shelf, self.run.engine.memory.block)?;

        let count = |counter, amount| self.run.count(self.job.number, counter, amount);
        count(Counter::MapOutput, taken);
        count(Counter::ShuffleBytes, run.blocks.iter().map(|keyed| keyed.block.bytes).sum());
        if self.shuffle.combines {
            count(Counter::CombineInput, taken);
            count(Counter::CombineOutput, rows.len());
        }
        if self.run.observer.is_some() {
            self.run.notify(Event::Rows {
                point: Point::Shuffled(self.job),
                task: self.task,
                batch: &batch.gather(&rows),
            });
        }
        lock(self.runs).push((self.task, run));
        Ok(())
    }
}

/// The first rows of each group.
fn leaders(sorted: &Sorted, limit: &Limit) -> Vec<u32> {
    let (mut kept, mut start) = (Vec::new(), 0);
    for group in sorted.shared_keys.chunk_by(|_, &shared| shared as usize >= limit.group_keys) {
        kept.extend(&sorted.rows[start..start + group.len().min(limit.rows)]);
        start += group.len();
    }
    kept
}

impl Consumer for Mapper<'_> {
    fn push(&mut self, task: usize, batch: Batch) -> Result<()> {
        self.task = task;
        self.taken += batch.rows;
        match &mut self.combiner {
            Some(combiner) => combiner.add(&batch),
            None => self.rows.extend(&batch.columns, 0..batch.rows),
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
