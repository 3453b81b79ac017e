//! Runs jobs.
//!
//! The [`Scheduler`] walks the jobs of a statement, and makes one [`PhysicalStage`] of the physical plan at a time.
//! An [`Executor`] cuts the input of the stage into tasks, and runs them. A task pushes its batches through
//! the operators and into the sink, all on one thread, so rows never wait in a queue.

mod aggregation;
mod blocks;
mod combiners;
mod context;
mod counters;
mod executor;
mod explode;
mod fields;
mod fitting;
mod inputs;
mod join;
mod load;
mod long_line;
mod observer;
mod parallel;
mod physical;
mod reader_filter;
mod rejects;
mod reorder;
mod scan;
mod scheduler;
mod shuffle;
mod sinks;
mod statistics;
mod steps;
mod take;
mod tasks;
mod user_counters;
mod wanted_parts;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub use blocks::{
    Block, BlockWriter, Blocks, MAX_BLOCK_ROWS, RemoteBlock, bytes_in, fingerprint, group_blocks, rows_in,
};
pub use combiners::describe_summary;
pub use context::Context;
pub use counters::{Counter, Counters, JobSkew, KeyLoad, Phase, Report, TaskRecord};
pub use executor::{Executor, make_tasks, run_tasks};
pub use inputs::RANGE_TASK_ROWS;
pub use join::RightSide;
pub use load::LoadInput;
pub use observer::{Event, Observer};
pub use physical::{Operator, PhysicalNode, PhysicalStage, Sink, StageInput, StageOutput, StreamSink};
pub use reorder::{Prepared, run_in_order};
pub use scan::Scan;
pub use scheduler::{Scheduler, Stored};
pub use shuffle::{
    BlockId, Boundary, Buckets, EndKeys, KeyedBlock, RangeChunk, ReduceTaskKind, SortedRun, cut_into_ranges,
};
pub use statistics::{Dropped, Statistics};
pub use steps::Steps;
pub use tasks::{Push, Task, Tasks, as_one_task, one_task, task_for_each, with_each_batch};
pub use user_counters::UserCounter;

use crate::formats::{Host, Places};
use crate::threads::lock;

/// What lasts from one statement to the next.
pub struct Engine {
    pub host: Host,
    /// The bytes of input for each map task.
    pub split_size: u64,
    /// Whether a reader may skip the rows that a later `where` or join drops, and the parts of values that nothing reads.
    pub readers_may_skip: bool,
    /// Finds the file and line of a row that was loaded earlier.
    pub places: Arc<Places>,
    /// The rows of the `let`s that have run, by their numbers.
    lets: Mutex<BTreeMap<usize, Blocks>>,
}

impl Engine {
    pub fn new(host: Host, split_size: u64) -> Self {
        Self {
            host,
            split_size: split_size.max(1),
            readers_may_skip: false,
            places: Arc::default(),
            lets: Mutex::default(),
        }
    }

    /// Frees the rows of the `let`s that no statement can use any more.
    pub fn retain_lets(&self, is_live: impl Fn(usize) -> bool) {
        lock(&self.lets).retain(|number, _| is_live(*number));
    }
}
