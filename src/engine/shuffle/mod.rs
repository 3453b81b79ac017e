//! The shuffle. The same one serves every aggregate, sort and large join.
//!
//! Map tasks leave sorted *runs* of rows (`map`). The keys are cut into ranges of about equal size
//! (`ranges`). A reduce task reads its range from every run, and sorts and reduces it (`reduce`). The
//! ranges, one after another, are the whole result in key order, so no last merge is needed.

mod combiner;
mod map;
mod ranges;
mod reduce;
mod runs;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use self::map::run_map_tasks;
pub use self::ranges::{BlockId, Boundary, RangeChunk, cut_into_ranges};
pub use self::runs::{KeyedBlock, SortedRun};
use super::tasks::task_for_each;
use super::{BlockWriter, Context, Tasks, join, order};
use crate::error::Result;
use crate::jobs::{JoinLayout, Key, Reducer, Shuffle};

/// How many runs are merged into one, where there are too many to read at the same time.
const MERGE_FAN_IN: usize = 32;

/// What the reduce tasks of a shuffle do.
#[derive(Clone, Serialize, Deserialize)]
pub enum ReduceTaskKind {
    /// They run the reducer of an aggregate, a sort or a `top`.
    WithReducer(Shuffle),
    /// They join the left and right rows of each key.
    Join(JoinLayout),
    /// They put joined rows back into the order of the left side.
    RestoreOrder(JoinLayout),
}

impl ReduceTaskKind {
    /// What the map tasks do before it.
    pub fn shuffle(&self) -> Shuffle {
        match self {
            Self::WithReducer(shuffle) => shuffle.clone(),
            Self::Join(layout) => layout.shuffle_by_key(),
            Self::RestoreOrder(layout) => layout.shuffle_by_position(),
        }
    }

    /// How many of the first keys make a group, whose rows must all reach the same reduce task.
    /// `None` if the rows may be divided anywhere.
    pub fn group_keys(&self) -> Option<usize> {
        match self {
            Self::WithReducer(Shuffle { reducer: Reducer::Identity, .. }) | Self::RestoreOrder(_) => None,
            Self::WithReducer(Shuffle { reducer: Reducer::Limit(limit), .. }) => Some(limit.group_key_count),
            Self::WithReducer(Shuffle { reducer: Reducer::Aggregate(aggregates), .. }) => {
                Some(aggregates.key_count)
            }
            Self::Join(layout) => Some(layout.key_count),
        }
    }
}

/// A task for each range of keys.
pub(super) fn reduce_tasks<'a>(
    context: &'a Context<'a>,
    job: usize,
    reduce: ReduceTaskKind,
    mut runs: Vec<SortedRun>,
) -> Result<Tasks<'a>> {
    let memory = context.memory();
    let keys = reduce.shuffle().keys;
    while runs.len() > MERGE_FAN_IN && ranges::max_overlap(&runs) > memory.per_thread / 2 {
        runs = merge_runs(context, job, &keys, runs)?;
    }
    let chunk_bytes = chunk_bytes(context, &runs);
    let ranges = cut_into_ranges(runs, &keys, reduce.group_keys(), chunk_bytes);
    let reduce = Arc::new(reduce);
    Ok(task_for_each(ranges, move |chunks, task, push| match &*reduce {
        ReduceTaskKind::WithReducer(shuffle) => {
            reduce::run_reduce_task(context, job, shuffle, task, chunks, push)
        }
        ReduceTaskKind::Join(layout) => join::join_range(context, job, *layout, &chunks, push),
        ReduceTaskKind::RestoreOrder(layout) => join::restore_order(*layout, &chunks, push),
    }))
}

/// A reduce task reads its range in *chunks* of about this size. A chunk is small enough to be sorted in the
/// processor's cache, and to keep all threads busy to the end. But each chunk costs a search in every run,
/// so with many runs it may be larger.
fn chunk_bytes(context: &Context, runs: &[SortedRun]) -> usize {
    const MIN_BYTES: usize = 256 << 10;
    const CACHE_BYTES: usize = 1 << 20;
    const BYTES_PER_RUN: usize = 32 << 10;
    const CHUNKS_PER_THREAD: usize = 8;
    let total_bytes: usize = runs.iter().map(SortedRun::bytes).sum();
    let even_bytes = total_bytes / (CHUNKS_PER_THREAD * context.engine.host.threads.count());
    let max_bytes = CACHE_BYTES.max(runs.len() * BYTES_PER_RUN);
    even_bytes.clamp(MIN_BYTES, max_bytes).min(context.memory().per_thread / 2)
}

/// Merges each [`MERGE_FAN_IN`] consecutive runs into one.
fn merge_runs(context: &Context, job: usize, keys: &[Key], runs: Vec<SortedRun>) -> Result<Vec<SortedRun>> {
    let writer = BlockWriter::new(context, job);
    let memory = context.memory();
    let mut groups = Vec::new();
    let mut runs = runs.into_iter();
    while runs.len() > 0 {
        groups.push(runs.by_ref().take(MERGE_FAN_IN).collect());
    }
    let merge = |runs| {
        let mut merged = SortedRun::default();
        for chunk in cut_into_ranges(runs, keys, None, memory.per_thread / 2).into_iter().flatten() {
            context.check_cancelled()?;
            let batch = chunk.read(keys)?;
            merged.append(&batch, &order::sort(&batch, keys).rows, keys, &writer, memory.block_size)?;
        }
        Ok(merged)
    };
    context.engine.host.threads.map(groups, merge).into_iter().collect()
}
