//! The reduce side of a shuffle. It sorts the chunks of one range, and makes the job's rows from them.

use super::ranges::RangeChunk;
use super::runs::key_of;
use crate::data::{BATCH_ROWS, Batch, BatchBuilder, Value};
use crate::engine::aggregation::{States, key_text, push_results};
use crate::engine::order::{self, Sorted};
use crate::engine::{Context, Counter, Event, Push};
use crate::error::{Error, Result, Stop};
use crate::jobs::{Aggregates, Reducer, Shuffle};

/// The values of a group may always take this much, so that a small `--memory` makes no script fail.
const LOWEST_GROUP_LIMIT_BYTES: usize = 256 << 20;

pub(super) fn run_reduce_task(
    context: &Context,
    job: usize,
    shuffle: &Shuffle,
    task_number: usize,
    chunks: Vec<RangeChunk>,
    push: Push,
) -> Result<(), Stop> {
    let input = ReducerInput { context, job, shuffle, chunks: chunks.into_iter(), last_group: None };
    let mut push = |batch: Batch| {
        context.count(job, Counter::ReduceOutput, batch.row_count);
        push(batch)
    };
    match &shuffle.reducer {
        Reducer::Identity => pass_all_rows(input, &mut push),
        Reducer::Limit(limit) => pass_first_rows(input, limit.rows, &mut push),
        Reducer::Aggregate(aggregates) => aggregate(input, aggregates, task_number, &mut push),
    }
}

/// Reads and sorts the chunks of a range, one after another.
struct ReducerInput<'a> {
    context: &'a Context<'a>,
    job: usize,
    shuffle: &'a Shuffle,
    chunks: std::vec::IntoIter<RangeChunk>,
    /// The group that the chunk before ended with. It may go on in the next chunk.
    last_group: Option<Vec<Value>>,
}

struct SortedChunk {
    batch: Batch,
    /// The rows of the batch in key order.
    rows: Vec<u32>,
    /// For each of `rows`, whether it is the first of its group.
    starts_group: Vec<bool>,
}

impl ReducerInput<'_> {
    fn next(&mut self) -> Result<Option<SortedChunk>> {
        let Self { context, job, shuffle, .. } = *self;
        context.check_cancelled()?;
        let Some(chunk) = self.chunks.next() else { return Ok(None) };
        let batch = chunk.read(&shuffle.keys)?;
        let sort = if shuffle.combines { order::sort_combined } else { order::sort };
        let Sorted { rows, equal_key_counts } = sort(&batch, &shuffle.keys);

        let group_keys = &shuffle.keys[..shuffle.group_key_count()];
        let mut starts_group: Vec<_> =
            equal_key_counts.iter().map(|&shared| (shared as usize) < group_keys.len()).collect();
        if let (Some(&first), Some(&last)) = (rows.first(), rows.last()) {
            starts_group[0] = self.last_group != Some(key_of(&batch, group_keys, first as usize));
            self.last_group = Some(key_of(&batch, group_keys, last as usize));
        }
        context.count(job, Counter::ReduceInput, batch.row_count);
        context.count(job, Counter::ReduceGroups, starts_group.iter().filter(|&&starts| starts).count());
        context.notify(Event::ReduceInput { job, batch: &batch, rows: &rows, starts_group: &starts_group });
        Ok(Some(SortedChunk { batch, rows, starts_group }))
    }
}

fn pass_all_rows(mut input: ReducerInput, push: Push) -> Result<(), Stop> {
    while let Some(SortedChunk { batch, rows, .. }) = input.next()? {
        push_rows(&batch, &rows, push)?;
    }
    Ok(())
}

/// Passes on the first `limit` rows of each group.
fn pass_first_rows(mut input: ReducerInput, limit: usize, push: Push) -> Result<(), Stop> {
    let mut rows_in_group = 0;
    while let Some(SortedChunk { batch, rows, starts_group }) = input.next()? {
        let mut kept = Vec::new();
        for (&row, starts_group) in rows.iter().zip(starts_group) {
            rows_in_group = if starts_group { 1 } else { rows_in_group + 1 };
            if rows_in_group <= limit {
                kept.push(row);
            }
        }
        push_rows(&batch, &kept, push)?;
    }
    Ok(())
}

fn push_rows(batch: &Batch, rows: &[u32], push: Push) -> Result<(), Stop> {
    rows.chunks(BATCH_ROWS).try_for_each(|rows| push(batch.gather(rows)))
}

fn aggregate(
    mut input: ReducerInput,
    aggregates: &Aggregates,
    task_number: usize,
    push: Push,
) -> Result<(), Stop> {
    let max_bytes = LOWEST_GROUP_LIMIT_BYTES.max(input.context.memory().limit / 2);
    let mut keys = BatchBuilder::default();
    let mut states = States::new(aggregates);
    while let Some(SortedChunk { batch, rows, starts_group }) = input.next()? {
        // Each row gets the number of its group. The first row of a group gives the key.
        let mut groups = vec![0; batch.row_count];
        let mut first_rows = Vec::new();
        for (&row, starts_group) in rows.iter().zip(starts_group) {
            if starts_group {
                first_rows.push(row as usize);
            }
            groups[row as usize] = (keys.rows() + first_rows.len() - 1) as u32;
        }
        let (key_columns, values) = batch.columns.split_at(aggregates.key_count);
        keys.extend(key_columns, first_rows.into_iter());
        states.grow(keys.rows());
        if input.shuffle.combines {
            states.merge(&groups, values);
        } else {
            states.add(&groups, values);
        }
        if let Some(&row) = rows.first()
            && states.bytes() > max_bytes
        {
            return Err(group_too_large(aggregates, &batch, row as usize, max_bytes).into());
        }
    }
    let mut batch = keys.finish();
    if aggregates.key_count == 0 {
        batch.row_count = 1;
        states.grow(1);
    }
    if batch.row_count == 0 {
        return Ok(());
    }
    let failed = states.finish(&mut batch);
    push_results(input.context, &aggregates.results, aggregates.key_count, task_number, &batch, &failed, push)
}

fn group_too_large(aggregates: &Aggregates, batch: &Batch, row: usize, max_bytes: usize) -> Error {
    let group = match aggregates.key_count {
        0 => "all rows".into(),
        keys => format!("the key {}", key_text(batch, keys, row)),
    };
    Error::new(format!(
        "the values of {group} take more than {} MiB, so their list does not fit in memory",
        max_bytes >> 20
    ))
    .at(aggregates.results.span)
    .with_help(
        "allow more with `--memory`, or use aggregates that keep no list, such as `count`, `sum` or `top`",
    )
}
