//! The reduce side of a shuffle. It sorts or aggregates the chunks of one range, and makes the job's rows from them.

use super::ranges::RangeChunk;
use super::runs::key_of;
use crate::data::keys::KeyTable;
use crate::data::sort::{self, Sorted};
use crate::data::{BATCH_ROWS, Batch, Fault};
use crate::engine::aggregation::{Groups, key_text, push_results};
use crate::engine::{Context, Counter, Event, Push};
use crate::error::{Error, Stop};
use crate::expr::FailedAggregates;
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
    let task = ReduceTask { context, job, shuffle, number: task_number };
    let mut push = |batch: Batch| {
        context.count(job, Counter::ReduceOutput, batch.row_count);
        push(batch)
    };
    match &shuffle.reducer {
        Reducer::Identity => task.sort(chunks, usize::MAX, &mut push),
        Reducer::Limit(limit) => task.sort(chunks, limit.rows, &mut push),
        Reducer::Aggregate(aggregates) => task.aggregate(chunks, aggregates, &mut push),
    }
}

#[derive(Clone, Copy)]
struct ReduceTask<'a> {
    context: &'a Context<'a>,
    job: usize,
    shuffle: &'a Shuffle,
    number: usize,
}

impl ReduceTask<'_> {
    /// Passes on the first `limit` rows of each group, in key order.
    fn sort(self, chunks: Vec<RangeChunk>, limit: usize, push: Push) -> Result<(), Stop> {
        let Self { context, job, shuffle, .. } = self;
        let group_keys = &shuffle.keys[..shuffle.group_key_count()];
        // The group that the chunk before ended with. It may go on in the next chunk.
        let mut last_group = None;
        let mut rows_in_group = 0;
        for chunk in chunks {
            context.check_cancelled()?;
            let batch = chunk.read(&shuffle.keys)?;
            if batch.row_count == 0 {
                continue;
            }
            context.notify(Event::ReduceInput { job, shuffle, batch: &batch });
            let Sorted { mut rows, mut equal_key_counts } = sort::sort(&batch, &shuffle.keys);
            let group_of = |row: u32| Some(key_of(&batch, group_keys, row as usize));
            let continues_group = last_group == group_of(rows[0]);
            last_group = group_of(rows[rows.len() - 1]);
            equal_key_counts[0] = group_keys.len() as u32;
            if !continues_group {
                rows_in_group = 0;
            }
            let starts_group = |equal_keys: &u32| (*equal_keys as usize) < group_keys.len();
            let later_groups = equal_key_counts.iter().filter(|equal_keys| starts_group(equal_keys)).count();
            context.count(job, Counter::ReduceInput, batch.row_count);
            context.count(job, Counter::ReduceGroups, usize::from(!continues_group) + later_groups);

            if limit < usize::MAX {
                let mut starts = equal_key_counts.iter().map(starts_group);
                rows.retain(|_| {
                    rows_in_group = if starts.next() == Some(true) { 1 } else { rows_in_group + 1 };
                    rows_in_group <= limit
                });
            }
            for rows in rows.chunks(BATCH_ROWS) {
                push(batch.gather(rows))?;
            }
        }
        Ok(())
    }

    /// Finds the groups with a hash table. Then only one row for each key is left to be sorted.
    fn aggregate(self, chunks: Vec<RangeChunk>, aggregates: &Aggregates, push: Push) -> Result<(), Stop> {
        let Self { context, job, shuffle, number } = self;
        let max_bytes = LOWEST_GROUP_LIMIT_BYTES.max(context.memory().limit / 2);
        let bytes: usize = chunks.iter().flat_map(|chunk| &chunk.blocks).map(|block| block.block.bytes).sum();
        // The limit follows the size of the input, so that a few rows do not get a large array of keys.
        let mut groups = Groups::new(
            aggregates,
            KeyTable::within(bytes.saturating_mul(16).min(context.memory().per_thread)),
        );
        let mut received_rows = 0;
        for chunk in chunks {
            context.check_cancelled()?;
            for block in &chunk.blocks {
                let (batch, rows) = chunk.read_block(block, &shuffle.keys)?;
                let batch = batch.slice(rows);
                context.notify(Event::ReduceInput { job, shuffle, batch: &batch });
                received_rows += batch.row_count;
                let group_of_row = groups.find_or_add(&batch);
                if shuffle.combines {
                    groups.merge_states(&group_of_row, &batch);
                } else {
                    groups.add_arguments(&group_of_row, &batch);
                }
                if batch.row_count > 0 && groups.state_bytes() > max_bytes {
                    return Err(group_too_large(aggregates, &batch, max_bytes).into());
                }
            }
        }
        context.count(job, Counter::ReduceInput, received_rows);
        context.count(job, Counter::ReduceGroups, groups.count());
        if aggregates.key_count == 0 {
            // The one group exists even if no row came in.
            groups.find_or_add(&Batch::new(Vec::new(), 1));
        }
        if groups.count() == 0 {
            return Ok(());
        }

        let (batch, failed) = groups.finish();
        let rows = if shuffle.is_order_observed {
            sort::sort_combined(&batch, &shuffle.keys).rows
        } else {
            (0..batch.row_count as u32).collect()
        };
        for rows in rows.chunks(BATCH_ROWS) {
            let results = batch.gather(rows);
            let failed = gather_failures(&failed, batch.columns.len(), rows);
            push_results(
                context,
                &aggregates.results,
                aggregates.key_count,
                number,
                &results,
                &failed,
                push,
            )?;
        }
        Ok(())
    }
}

/// The failures of these rows, at the positions that [`Batch::gather`] gives them.
fn gather_failures(failed: &FailedAggregates, width: usize, rows: &[u32]) -> FailedAggregates {
    let mut gathered = FailedAggregates::new();
    if failed.is_empty() {
        return gathered;
    }
    for (position, &row) in rows.iter().enumerate() {
        for column in 0..width {
            if let Some(fault) = failed.get(&(column, row as usize)) {
                gathered.insert((column, position), Fault { row: position, ..fault.clone() });
            }
        }
    }
    gathered
}

fn group_too_large(aggregates: &Aggregates, batch: &Batch, max_bytes: usize) -> Error {
    let group = match aggregates.key_count {
        0 => "all rows".into(),
        keys => format!("the key {}", key_text(batch, keys, 0)),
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
