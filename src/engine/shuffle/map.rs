//! The map side of a shuffle. Each thread collects rows, combines them if it may, and sorts them into runs.

use std::sync::Mutex;

use super::combiner::Combiner;
use super::runs::SortedRun;
use crate::data::{Batch, BatchBuilder, lock};
use crate::engine::order::{self, Sorted};
use crate::engine::parallel::{ThreadSink, run_in_parallel};
use crate::engine::{BlockWriter, Context, Counter, Event, StageOutput, Tasks};
use crate::error::{Result, Stop};
use crate::jobs::{Reducer, Shuffle};
use crate::plan::Limit;

/// Sorting more rows at once is slower for each row, because they no longer fit in the processor's cache.
const MAX_RUN_ROWS: usize = 1 << 19;

/// Sorting takes about this much memory for each row, however small the row is.
const SORT_BYTES_PER_ROW: usize = 32;

pub fn run_map_tasks(context: &Context, job: usize, shuffle: &Shuffle, tasks: Tasks) -> Result<StageOutput> {
    let writer = BlockWriter::new(context, job);
    let runs = Mutex::new(Vec::new());
    run_in_parallel(context, job, "map", tasks, || MapOutputBuffer {
        context,
        job,
        shuffle,
        writer: &writer,
        runs: &runs,
        rows: BatchBuilder::default(),
        combiner: match &shuffle.reducer {
            Reducer::Aggregate(aggregates) if shuffle.combines => Some(Combiner::new(aggregates)),
            _ => None,
        },
        received_rows: 0,
        task: 0,
    })?;
    // Reduce tasks sort stably, so the rows of a key stay in row order if the runs are in task order.
    let mut runs = std::mem::take(&mut *lock(&runs));
    runs.sort_by_key(|(task, _)| *task);
    Ok(StageOutput { runs: runs.into_iter().map(|(_, run)| run).collect(), ..StageOutput::default() })
}

/// The rows of one thread that are not in a run yet.
struct MapOutputBuffer<'a> {
    context: &'a Context<'a>,
    job: usize,
    shuffle: &'a Shuffle,
    writer: &'a BlockWriter<'a>,
    /// The runs of all threads, each with the number of its task.
    runs: &'a Mutex<Vec<(usize, SortedRun)>>,
    /// It stays empty if there is a combiner.
    rows: BatchBuilder,
    combiner: Option<Combiner<'a>>,
    /// How many rows came in since the last run.
    received_rows: usize,
    task: usize,
}

impl MapOutputBuffer<'_> {
    fn is_full(&mut self) -> bool {
        let max_bytes = 2 * self.context.memory().per_thread;
        let is_too_large =
            |row_count: usize, bytes: usize| bytes + SORT_BYTES_PER_ROW * row_count > max_bytes;
        match &mut self.combiner {
            Some(combiner) => {
                combiner.measure_and_decide_to_stop()
                    || is_too_large(combiner.group_count(), combiner.bytes())
            }
            None => self.rows.rows() > MAX_RUN_ROWS || is_too_large(self.rows.rows(), self.rows.bytes()),
        }
    }

    /// Sorts the rows into a run, and empties the buffer.
    fn flush(&mut self) -> Result<()> {
        let received_rows = std::mem::take(&mut self.received_rows);
        if received_rows == 0 {
            return Ok(());
        }
        let Self { context, job, shuffle, task, .. } = *self;
        let batch = match &mut self.combiner {
            Some(combiner) => combiner.take(),
            None => self.rows.finish(),
        };
        let sort = if self.combiner.is_some() { order::sort_combined } else { order::sort };
        let sorted = sort(&batch, &shuffle.keys);
        let rows = match &shuffle.reducer {
            Reducer::Limit(limit) if shuffle.combines => first_rows_of_groups(&sorted, limit),
            _ => sorted.rows,
        };
        let mut run = SortedRun::default();
        run.append(&batch, &rows, &shuffle.keys, self.writer, context.memory().block_size)?;

        context.count(job, Counter::MapOutput, received_rows);
        context.count(job, Counter::ShuffleBytes, run.bytes());
        if shuffle.combines {
            context.count(job, Counter::CombineInput, received_rows);
            context.count(job, Counter::CombineOutput, rows.len());
        }
        context.notify(Event::MapOutput { job, task, batch: &batch, rows: &rows });
        lock(self.runs).push((task, run));
        Ok(())
    }
}

fn first_rows_of_groups(sorted: &Sorted, limit: &Limit) -> Vec<u32> {
    let mut kept = Vec::new();
    let mut rows_in_group = 0;
    for (&row, &equal_keys) in sorted.rows.iter().zip(&sorted.equal_key_counts) {
        rows_in_group = if (equal_keys as usize) < limit.group_key_count { 1 } else { rows_in_group + 1 };
        if rows_in_group <= limit.rows {
            kept.push(row);
        }
    }
    kept
}

impl ThreadSink for MapOutputBuffer<'_> {
    fn push(&mut self, task: usize, batch: Batch) -> Result<(), Stop> {
        self.task = task;
        self.received_rows += batch.row_count;
        match &mut self.combiner {
            Some(combiner) => combiner.add(&batch),
            None => self.rows.extend(&batch.columns, 0..batch.row_count),
        }
        if self.is_full() {
            self.flush()?;
        }
        Ok(())
    }

    fn end_task(&mut self, _: usize, succeeded: bool) -> Result<(), Stop> {
        // Where the order of rows does not matter, one combiner serves all tasks of a thread.
        let commutes = self.combiner.as_ref().is_some_and(|combiner| combiner.aggregates.commutes);
        if succeeded && !commutes {
            self.flush()?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<(), Stop> {
        Ok(self.flush()?)
    }
}
