//! What a run did: Hadoop's counters for each job, and when each task ran.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Dropped, Run, lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    MapInput,
    MapOutput,
    CombineInput,
    CombineOutput,
    ReduceGroups,
    ReduceInput,
    ReduceOutput,
    Spilled,
    ShuffleBytes,
}

impl Counter {
    pub const ALL: [Self; 9] = {
        use Counter::*;
        [
            MapInput,
            MapOutput,
            CombineInput,
            CombineOutput,
            ReduceGroups,
            ReduceInput,
            ReduceOutput,
            Spilled,
            ShuffleBytes,
        ]
    };

    /// As Hadoop prints it.
    pub fn name(self) -> &'static str {
        match self {
            Self::MapInput => "Map input records",
            Self::MapOutput => "Map output records",
            Self::CombineInput => "Combine input records",
            Self::CombineOutput => "Combine output records",
            Self::ReduceGroups => "Reduce input groups",
            Self::ReduceInput => "Reduce input records",
            Self::ReduceOutput => "Reduce output records",
            Self::Spilled => "Spilled Records",
            Self::ShuffleBytes => "Reduce shuffle bytes",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters([u64; Counter::ALL.len()]);

impl Counters {
    pub fn get(&self, counter: Counter) -> u64 {
        self.0[counter as usize]
    }

    pub fn add(&mut self, counter: Counter, amount: u64) {
        self.0[counter as usize] += amount;
    }

    pub fn iter(&self) -> impl Iterator<Item = (Counter, u64)> + use<> {
        Counter::ALL.into_iter().zip(self.0)
    }
}

impl std::iter::Sum for Counters {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut total = Self::default();
        all.flat_map(|counters| counters.iter()).for_each(|(counter, amount)| total.add(counter, amount));
        total
    }
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// By job number.
    pub jobs: BTreeMap<usize, Counters>,
    /// In the order they ran, while they hold fewer than [`Report::MAX_TASKS`] tasks.
    pub phases: Vec<Phase>,
    pub dropped: Vec<Dropped>,
    recorded_tasks: usize,
}

/// Tasks that ran side by side. The reduce tasks of one job are the map tasks of the next.
#[derive(Clone, Debug)]
pub struct Phase {
    /// The job that took their rows.
    pub job: usize,
    pub name: &'static str,
    pub tasks: Vec<TaskRecord>,
}

#[derive(Clone, Copy, Debug)]
pub struct TaskRecord {
    pub number: usize,
    pub thread: usize,
    /// Since the statement started.
    pub start: Duration,
    pub end: Duration,
    /// The rows that it gave.
    pub rows: u64,
}

impl Report {
    pub const MAX_TASKS: usize = 5000;

    pub fn counters(&self) -> Counters {
        self.jobs.values().copied().sum()
    }

    pub(super) fn record(&mut self, mut phase: Phase) {
        if self.recorded_tasks < Self::MAX_TASKS {
            phase.tasks.sort_by_key(|task| task.number);
            phase.tasks.truncate(Self::MAX_TASKS);
            self.recorded_tasks += phase.tasks.len().max(1);
            self.phases.push(phase);
        }
    }

    pub(super) fn with_dropped(self, dropped: Vec<Dropped>) -> Self {
        Self { dropped, ..self }
    }
}

impl Run<'_> {
    pub fn count(&self, job: usize, counter: Counter, amount: usize) {
        lock(&self.report).jobs.entry(job).or_default().add(counter, amount as u64);
    }
}
