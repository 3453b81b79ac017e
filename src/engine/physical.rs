//! The physical plan: stages, each with its inputs, its operators and its sink.
//!
//! A stage is all the work between two points where rows must wait, such as two shuffles. It holds
//! copies of all that it needs, so another process can run a part of it.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::join::JoinTable;
use super::{Blocks, Buckets, LoadInput, ReduceTaskKind, RightSide, Scan, Steps};
use crate::data::{Batch, Value};
use crate::error::{Error, Result, Stop};
use crate::formats::{Encoded, Encoder, OutputWriter, Target};
use crate::jobs::{JoinLayout, Shuffle};
use crate::plan::Stream;

pub struct PhysicalStage<'a> {
    /// The job under which the counters and the tasks of this stage are reported.
    pub job: usize,
    /// The rows of these nodes go into the sink, one node after another.
    pub nodes: Vec<PhysicalNode>,
    pub sink: Sink<'a>,
}

#[derive(Clone)]
pub enum PhysicalNode {
    Input(StageInput),
    /// An operator, and the nodes whose rows go through it.
    Operator(Operator, Vec<PhysicalNode>),
}

/// Where the rows of a stage come from. Each executor cuts an input into tasks of the size that suits it.
#[derive(Clone)]
pub enum StageInput {
    Load(LoadInput),
    /// A row for each of these numbers.
    Range(Range<i64>),
    /// A row for each item of a list.
    Items(Value),
    /// Rows that an earlier stage has kept.
    Blocks(Blocks),
    /// The same, with two more columns: each row's number, counted from `first`, and `total`.
    NumberedBlocks {
        blocks: Blocks,
        first: usize,
        total: usize,
    },
    /// The reduce side of a shuffle.
    Shuffled {
        job: usize,
        reduce: ReduceTaskKind,
        buckets: Buckets,
    },
    /// The right rows of a full join that matched no left row.
    Unmatched(Arc<JoinTable>),
    /// The error that ended an earlier stage. It follows the rows that this stage made before it.
    Failure(Error),
}

/// Work that a task does on each batch.
#[derive(Clone, Serialize, Deserialize)]
pub enum Operator {
    Steps(Steps),
    /// The map side of a broadcast join: it looks each row up in the right side.
    Probe {
        layout: JoinLayout,
        /// Rows travel to other processes as blocks, not as a part of the plan.
        #[serde(skip)]
        right: RightSide,
    },
    /// The map side of a reduce-side join: it marks each row with its side and its position.
    TagSide {
        layout: JoinLayout,
        is_right: bool,
    },
    /// Reverses the order of the rows in each batch, and appends copies of these columns.
    Reverse {
        copied_columns: Vec<usize>,
    },
    /// Adds running aggregates to each row. Its tasks share the states, so they must be in one process.
    Scan(Box<Scan>),
}

/// What becomes of the rows of a stage.
pub enum Sink<'a> {
    /// The map side of a shuffle. It gives runs, in buckets.
    Shuffle(Shuffle),
    /// Keeps all rows as blocks. `until stable` will ask for the fingerprints of the blocks.
    Keep { with_fingerprints: bool },
    /// Keeps the first rows. If it stops early, the tasks do not make the other rows.
    Take { rows: usize, stops_early: bool },
    /// Keeps the rows of a scan, where the executor cannot run it as an operator.
    Scan(Box<Scan>),
    /// Keeps the lines that other programs make of the rows.
    Stream(StreamSink),
    /// Writes the first `width` columns. The others say which part a row goes to.
    Store { target: &'a Target, writer: &'a mut OutputWriter, width: usize },
    /// Encodes the first `width` columns on all threads, and hands them to the caller in order, with their number.
    Encode {
        encoder: &'a Encoder,
        width: usize,
        receive: &'a mut (dyn FnMut(Encoded, usize) -> Result<(), Stop> + Send),
    },
    /// Hands the rows to the caller, in order.
    Deliver(&'a mut (dyn FnMut(Batch) -> Result<(), Stop> + Send)),
}

pub struct StreamSink {
    pub stream: Stream,
    /// If a `take` follows: the steps before it, and its number of rows.
    pub take: Option<(Steps, usize)>,
    /// Whether the tasks go on to their end even if the program needs no more rows.
    pub reads_all_input: bool,
}

/// What a stage leaves for the later ones.
#[derive(Default)]
pub struct StageOutput {
    /// The output of a shuffle's map tasks.
    pub buckets: Buckets,
    pub blocks: Blocks,
    /// The number of rows that were stored.
    pub stored_rows: usize,
    /// Whether the sink had enough rows before the tasks ended.
    pub stopped_early: bool,
    /// The error that ended the stage, if the blocks or the buckets hold all rows from before it.
    pub failure: Option<Error>,
}

impl StageOutput {
    /// For a caller that has no use for the rows before a failure.
    pub fn into_result(self) -> Result<Self> {
        match self.failure {
            Some(error) => Err(error),
            None => Ok(self),
        }
    }
}
