//! What the coordinator tells a task to do, and what the task reports.
//!
//! Flows are named by their places in the [`Catalog`](super::catalog::Catalog), and jobs by their numbers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::data::{Batch, Column, Value, codec};
use crate::engine::Counters;
use crate::engine::elsewhere::{Cut, Tallies, by_key, by_position, group_keys};
use crate::error::{Error, Result};
use crate::formats::Segment;
use crate::jobs::{Job, Shuffle, Work};

/// What all tasks of a stage share.
#[derive(Serialize, Deserialize)]
pub struct Stage {
    pub statement: super::catalog::Statement,
    /// The value of each pipeline that is used as one.
    pub scalars: Vec<Result<Values>>,
    /// For each broadcast join, its job and the slots of its right side's blocks.
    pub tables: Vec<(usize, Range<usize>)>,
    pub job: usize,
    pub sink: Sink,
    pub memory: usize,
    /// An output of up to so many bytes goes straight to the coordinator.
    pub small_bytes: usize,
}

/// What becomes of a task's rows.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Sink {
    /// They stay in their order. The task stops once it has so many.
    Keep(usize),
    Map(Pass),
}

/// One of a job's shuffles. A large join has two.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Pass {
    First,
    Second,
}

/// One task: where its rows come from, and what they go through.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    pub number: usize,
    pub start: Start,
    pub hops: Vec<Hop>,
    /// One for each of its own blocks. Their slots follow those of the stage's tables.
    pub marks: Vec<u64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Start {
    Splits {
        flow: usize,
        splits: Vec<Vec<Segment>>,
    },
    Numbers(Range<i64>),
    Items {
        flow: usize,
    },
    Blocks,
    /// Its blocks, of which the first row has this number, among so many.
    Numbered {
        first: usize,
        total: usize,
    },
    /// The rows of its blocks that lie between two cuts. Each block has its run and its place there.
    Reduce {
        job: usize,
        pass: Pass,
        after: Option<Bound>,
        through: Option<Bound>,
        places: Vec<(usize, usize)>,
    },
    /// The input could not be cut any further. That is reported in its turn, after any earlier error.
    Failure(Error),
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Hop {
    Steps { flow: usize, job: usize, is_input: bool },
    Probe { job: usize },
    Widen { job: usize, is_right: bool },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Bound {
    key: Values,
    block: (usize, usize),
}

/// What a task did. Only the attempt that Spark accepts is ever read, so nothing counts twice.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    /// The blocks of each sorted run or, of rows that are kept, all blocks as one run.
    pub runs: Vec<Vec<BlockSummary>>,
    /// It comes after the rows.
    pub failure: Option<Error>,
    pub counters: BTreeMap<usize, Counters>,
    pub tallies: Tallies,
    pub rows: usize,
    /// When it started, by its machine's clock, and how long it took.
    pub time: Option<(SystemTime, Duration)>,
}

#[derive(Serialize, Deserialize)]
pub struct BlockSummary {
    pub rows: usize,
    pub bytes: usize,
    pub mark: u64,
    pub fingerprint: u128,
    pub first_key: Values,
    pub last_key: Values,
}

/// Values that travel as a row does.
#[derive(Clone, Default)]
pub struct Values(pub Vec<Value>);

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        codec::write_batch(
            &mut bytes,
            &Batch::new(self.0.iter().cloned().map(Column::Constant).collect(), 1),
        );
        serializer.serialize_bytes(&bytes)
    }
}

impl<'a> Deserialize<'a> for Values {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let batch = codec::read_batch(Deserialize::deserialize(deserializer)?);
        batch.map(|batch| Self(batch.row(0))).ok_or_else(|| serde::de::Error::custom("damaged values"))
    }
}

impl Bound {
    pub fn of(cut: &Cut) -> Self {
        Self { key: Values(cut.key.clone()), block: cut.block }
    }

    pub fn into_cut(self) -> Cut {
        Cut { key: self.key.0, block: self.block }
    }
}

impl Pass {
    /// Calls `work` with this shuffle of the job, and with how many of its keys make a group.
    pub fn with_shuffle<T>(
        self,
        job: &Job,
        work: impl FnOnce(&Shuffle, Option<usize>) -> Result<T>,
    ) -> Result<T> {
        match (&job.work, self) {
            (Work::Shuffle(shuffle), _) => work(shuffle, group_keys(shuffle)),
            (Work::Join(join), Self::First) => work(&by_key(join), Some(join.keys)),
            (Work::Join(join), Self::Second) => work(&by_position(join), None),
            _ => Err(super::frames::damaged()),
        }
    }
}
