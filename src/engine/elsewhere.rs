//! Where a run hands its work to other machines, and the parts of the engine that they are given to do it.

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use super::blocks::{Block, Blocks, Memory, rows_in, tasks_of};
pub(crate) use super::dropped::Tallies;
pub(crate) use super::flows::{RANGE_SPLIT, is_input, numbered, range, wanted_bytes};
pub(crate) use super::join::{TableBuilder, by_key, by_position, widened};
pub(crate) use super::repeat::fingerprint_of;
pub(crate) use super::shuffle::{Cut, KeyedBlock, Piece, SortedRun, cut, group_keys};
use super::{Counters, Engine, Phase, Run, Tasks, lock};
use crate::error::Result;
use crate::formats::Places;
use crate::jobs::{Flow, Source, Work};

pub(crate) trait Cluster: Sync {
    /// Makes the rows of these flows, or at least the first `rows` of them. The tasks only fetch them.
    fn open<'a>(&'a self, run: &'a Run<'a>, flows: &'a [Flow], job: usize, rows: usize) -> Result<Tasks<'a>>;

    /// Makes the rows of these flows, and leaves them on the cluster.
    fn keep<'a>(&'a self, run: &'a Run<'a>, flows: &'a [Flow], job: usize) -> Result<Blocks>;
}

/// Where a cluster keeps a block.
pub(crate) struct Address {
    /// The output of one stage, which is kept for as long as a block holds this number.
    pub dataset: Arc<usize>,
    pub task: usize,
    pub index: usize,
    /// Tells this block from another that a second attempt might make in its place.
    pub mark: u64,
    /// Of its rows, if the statement has an `until stable`.
    pub fingerprint: u128,
}

/// Whether the flow's rows are made one after another, so that more machines would not help.
pub(crate) fn is_sequential(flow: &Flow) -> bool {
    matches!(&flow.source, Source::Job(job) if matches!(job.work, Work::Take(_) | Work::Scan { .. } | Work::Stream(_)))
}

impl Memory {
    /// A task has one thread. Its blocks are larger, since the cluster spends time on each.
    pub fn of_task(limit: usize) -> Self {
        Self::new(limit, 1, 128 << 10)
    }
}

impl Engine {
    pub(crate) fn for_task(memory: usize) -> Result<Self> {
        Ok(Self { memory: Arc::new(Memory::of_task(memory)), ..Self::new(1, 1, memory)? })
    }
}

impl<'a> Run<'a> {
    pub(crate) fn on(self, cluster: Option<&'a dyn Cluster>) -> Self {
        Self { cluster, ..self }
    }

    /// Rows that are made here and wanted here need not travel.
    pub(super) fn cluster_for(&self, flows: &[Flow]) -> Option<&'a dyn Cluster> {
        self.cluster.filter(|_| !flows.iter().all(is_sequential))
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.engine.memory
    }

    pub(crate) fn places(&self) -> &Arc<Places> {
        &self.engine.places
    }

    pub(crate) fn add_counters(&self, jobs: &BTreeMap<usize, Counters>) {
        for (job, counters) in jobs {
            counters.iter().for_each(|(counter, amount)| self.count(*job, counter, amount as usize));
        }
    }

    pub(crate) fn add_phase(&self, phase: Phase) {
        lock(&self.report).record(phase);
    }
}
