//! The one shuffle, behind every aggregate, sort and large join.
//!
//! Map tasks leave sorted *runs* of rows (`map`). The keys are cut into ranges of about equal size
//! (`ranges`). A reduce task takes its range from every run, and sorts and reduces it (`reduce`). The
//! ranges in turn are the order of the whole result, so no last merge is needed.

mod combiner;
mod map;
mod ranges;
mod reduce;

use std::sync::{Arc, Mutex};

pub(crate) use self::ranges::{Cut, Piece, cut};
use super::blocks::{Block, Shelf};
use super::{Counter, Push, Run, Task, Tasks, lock};
use crate::data::{Batch, Value};
use crate::error::Result;
use crate::jobs::{Job, Key, Reducer, Shuffle};

/// How many runs are merged into one, where there are too many to read side by side.
const FAN_IN: usize = 32;

/// Rows in key order.
#[derive(Default)]
pub(crate) struct SortedRun {
    pub blocks: Vec<KeyedBlock>,
}

pub(crate) struct KeyedBlock {
    pub block: Arc<Block>,
    pub first_key: Vec<Value>,
    pub last_key: Vec<Value>,
}

impl SortedRun {
    /// Appends these rows of a batch, which are in key order.
    fn append(
        &mut self,
        batch: &Batch,
        rows: &[u32],
        keys: &[Key],
        shelf: &Shelf,
        block_bytes: usize,
    ) -> Result<()> {
        let bytes = batch.bytes().max(1);
        let block_rows = (block_bytes * batch.rows / bytes).clamp(1, 1 << 16);
        // Runs have much the same keys. Were their blocks to end at the same ones too, no range could be
        // cut in between, so each run's first block has another size.
        let first_rows = 1 + (bytes.wrapping_mul(0x9E37_79B9) >> 8) % block_rows;
        let (first, others) = rows.split_at(if rows.len() > block_rows { first_rows } else { 0 });
        for rows in first.chunks(block_rows).chain(others.chunks(block_rows)) {
            self.push(batch.gather(rows), keys, shelf)?;
        }
        Ok(())
    }

    /// Appends one block, which has rows.
    pub fn push(&mut self, block: Batch, keys: &[Key], shelf: &Shelf) -> Result<()> {
        let (first_key, last_key) = (key_of(&block, keys, 0), key_of(&block, keys, block.rows - 1));
        self.blocks.push(KeyedBlock { block: shelf.put(&block)?, first_key, last_key });
        Ok(())
    }
}

/// How many of the first keys make a group, whose rows must all reach the same reducer.
pub(crate) fn group_keys(shuffle: &Shuffle) -> Option<usize> {
    match &shuffle.reducer {
        Reducer::Identity => None,
        Reducer::Limit(limit) => Some(limit.group_keys),
        Reducer::Aggregate(aggregates) => Some(aggregates.keys),
    }
}

fn key_of(batch: &Batch, keys: &[Key], row: usize) -> Vec<Value> {
    keys.iter().map(|key| batch.columns[key.column].value(row)).collect()
}

impl<'a> Run<'a> {
    /// Runs the map tasks, and gives the reduce tasks.
    pub(super) fn shuffle(&'a self, job: &'a Job, shuffle: &'a Shuffle, tasks: Tasks) -> Result<Tasks<'a>> {
        self.reduce_tasks(job, shuffle, self.map(job, shuffle, tasks)?)
    }

    pub(crate) fn reduce_tasks(
        &'a self,
        job: &'a Job,
        shuffle: &'a Shuffle,
        runs: Vec<SortedRun>,
    ) -> Result<Tasks<'a>> {
        let mut ranges = self.ranges(job, &shuffle.keys, group_keys(shuffle), runs)?;
        if ranges.is_empty() && shuffle.keys.is_empty() {
            // An aggregate without keys gives its one row even where no row came in.
            ranges.push(Vec::new());
        }
        Ok(Box::new(ranges.into_iter().map(move |pieces| {
            Ok(Box::new(move |task, push: Push| {
                self.reduce(job, shuffle, task, pieces, &mut |batch| {
                    self.count(job.number, Counter::ReduceOutput, batch.rows);
                    push(batch)
                })
            }) as Task)
        })))
    }

    /// Runs the map tasks.
    pub(crate) fn map(&'a self, job: &'a Job, shuffle: &Shuffle, tasks: Tasks) -> Result<Vec<SortedRun>> {
        let (shelf, left) = (self.shelf(job.number), Mutex::new(Vec::new()));
        self.drive(job.number, "map", tasks, || map::Mapper::new(self, job, shuffle, &shelf, &left))?;
        let mut left = std::mem::take(&mut *lock(&left));
        // In the order of their tasks, which is all that a stable sort needs to know of row order.
        left.sort_by_key(|(task, _)| *task);
        Ok(left.into_iter().map(|(_, run)| run).collect())
    }

    /// The pieces of each range. Rows that are equal in their first `group_keys` keys stay in one range.
    pub(super) fn ranges(
        &'a self,
        job: &Job,
        keys: &[Key],
        group_keys: Option<usize>,
        mut runs: Vec<SortedRun>,
    ) -> Result<Vec<Vec<Piece>>> {
        let (memory, threads) = (&self.engine.memory, self.engine.pool.current_num_threads());
        while runs.len() > FAN_IN && ranges::overlap(&runs) > memory.work / 2 {
            runs = self.merge_runs(job.number, keys, runs)?;
        }
        let total: usize = runs.iter().flat_map(|run| &run.blocks).map(|keyed| keyed.block.bytes).sum();
        // Small enough to be sorted in the cache and to keep all threads busy to the end, but large
        // enough to be worth a search in every run.
        let largest = (1 << 20).max(runs.len() << 15);
        let piece_bytes = (total / (8 * threads)).clamp(256 << 10, largest).min(memory.work / 2);
        Ok(ranges::cut(runs, keys, group_keys, piece_bytes))
    }

    /// Merges each [`FAN_IN`] neighbouring runs into one.
    fn merge_runs(&'a self, job: usize, keys: &[Key], runs: Vec<SortedRun>) -> Result<Vec<SortedRun>> {
        use rayon::prelude::*;
        let (shelf, memory) = (self.shelf(job), &self.engine.memory);
        let merge = |runs: Vec<SortedRun>| {
            let mut merged = SortedRun::default();
            for piece in ranges::cut(runs, keys, None, memory.work / 2).into_iter().flatten() {
                self.check_cancelled()?;
                let batch = piece.read(keys)?;
                merged.append(&batch, &super::order::sort(&batch, keys).rows, keys, &shelf, memory.block)?;
            }
            Ok(merged)
        };
        self.engine.pool.install(|| runs.into_par_iter().chunks(FAN_IN).map(merge).collect())
    }
}
