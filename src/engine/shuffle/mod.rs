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
pub use self::ranges::{BlockId, Boundary, Chunk, split_into_ranges};
pub use self::runs::{KeyedBlock, SortedRun};
use super::tasks::task_for_each;
use super::{BlockWriter, Context, JoinLayout, Tasks, join, order};
use crate::error::Result;
use crate::jobs::{Key, Reducer, Shuffle};

/// How many runs are merged into one, where there are too many to read at the same time.
const MERGE_FAN_IN: usize = 32;

/// What the reduce tasks of a shuffle do.
#[derive(Clone, Serialize, Deserialize)]
pub enum Reduce {
    /// They run the reducer of an aggregate, a sort or a `top`.
    Rows(Shuffle),
    /// They join the left and right rows of each key.
    Join(JoinLayout),
    /// They put joined rows back into the order of the left side.
    RestoreOrder(JoinLayout),
}

impl Reduce {
    /// What the map tasks do before it.
    pub fn shuffle(&self) -> Shuffle {
        match self {
            Self::Rows(shuffle) => shuffle.clone(),
            Self::Join(layout) => layout.shuffle_by_key(),
            Self::RestoreOrder(layout) => layout.shuffle_by_position(),
        }
    }

    /// How many of the first keys make a group, whose rows must all reach the same reduce task.
    /// `None` if the rows may be divided anywhere.
    pub fn group_keys(&self) -> Option<usize> {
        match self {
            Self::Rows(Shuffle { reducer: Reducer::Identity, .. }) | Self::RestoreOrder(_) => None,
            Self::Rows(Shuffle { reducer: Reducer::Limit(limit), .. }) => Some(limit.group_keys),
            Self::Rows(Shuffle { reducer: Reducer::Aggregate(aggregates), .. }) => Some(aggregates.keys),
            Self::Join(layout) => Some(layout.keys),
        }
    }
}

/// A task for each range of keys.
pub(super) fn reduce_tasks<'a>(
    context: &'a Context<'a>,
    job: usize,
    reduce: Reduce,
    mut runs: Vec<SortedRun>,
) -> Result<Tasks<'a>> {
    let memory = context.memory();
    let keys = reduce.shuffle().keys;
    while runs.len() > MERGE_FAN_IN && ranges::max_overlap(&runs) > memory.per_thread / 2 {
        runs = merge_runs(context, job, &keys, runs)?;
    }
    // A chunk is small enough to be sorted in the processor's cache, and to keep all threads busy to the
    // end. It is large enough to be worth a search in every run.
    let total_bytes: usize = runs.iter().map(SortedRun::bytes).sum();
    let max_bytes = (1 << 20).max(runs.len() << 15);
    let threads = context.engine.host.threads.count();
    let chunk_bytes = (total_bytes / (8 * threads)).clamp(256 << 10, max_bytes).min(memory.per_thread / 2);

    let ranges = split_into_ranges(runs, &keys, reduce.group_keys(), chunk_bytes);
    let reduce = Arc::new(reduce);
    Ok(task_for_each(ranges, move |chunks, task, push| match &*reduce {
        Reduce::Rows(shuffle) => reduce::reduce(context, job, shuffle, task, chunks, push),
        Reduce::Join(layout) => join::join_range(context, job, *layout, &chunks, push),
        Reduce::RestoreOrder(layout) => join::restore_order(context, job, *layout, &chunks, push),
    }))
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
        for chunk in split_into_ranges(runs, keys, None, memory.per_thread / 2).into_iter().flatten() {
            context.check_cancelled()?;
            let batch = chunk.read(keys)?;
            merged.append(&batch, &order::sort(&batch, keys).rows, keys, &writer, memory.block_size)?;
        }
        Ok(merged)
    };
    context.engine.host.threads.map(groups, merge).into_iter().collect()
}
