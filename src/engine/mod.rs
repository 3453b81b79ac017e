//! Runs jobs on a pool of threads.
//!
//! Rows never wait in a queue. A *task* pushes the batches of one split through a flow's steps and on
//! into whatever consumes them, all on one thread. [`Run::open`] runs the jobs that a flow depends on,
//! and gives its tasks; `schedule` hands tasks to the threads.

mod aggregating;
mod blocks;
mod censuses;
mod counters;
mod directed;
mod dropped;
pub(crate) mod elsewhere;
mod flows;
mod join;
mod keys;
mod observer;
mod order;
mod repeat;
mod scan;
mod schedule;
mod shuffle;
mod steps;
mod stream;

use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use counters::{Counter, Counters, Phase, Report, TaskRecord};
pub use directed::{Cue, DealtSplit, Director};
pub use dropped::Dropped;
pub use flows::weighed;
pub use observer::{Event, Observer, Point};
pub use order::compare;

use self::blocks::{Blocks, Memory};
use crate::data::{Batch, lock};
use crate::error::{Error, Result};
use crate::formats::Places;

/// Expressions and plans are walked by recursion, to the depth that their limits allow.
/// Only the pages that are touched take memory.
pub const STACK_BYTES: usize = 256 << 20;

pub const THREADS_HELP: &str =
    "each thread reserves 256 MiB of addresses; ask for fewer with `--threads`, or raise `ulimit -v`";

/// Takes a task's rows, in order.
pub type Push<'a> = &'a mut dyn FnMut(Batch) -> Result<()>;
/// Makes the rows of one split, given its place among the splits.
pub type Task<'a> = Box<dyn FnOnce(usize, Push) -> Result<()> + Send + 'a>;
/// In row order.
pub type Tasks<'a> = Box<dyn Iterator<Item = Result<Task<'a>>> + Send + 'a>;

/// What lasts from one statement to the next.
pub struct Engine {
    pool: rayon::ThreadPool,
    memory: Arc<Memory>,
    split_size: u64,
    places: Arc<Places>,
    /// The rows of the `let`s that have run, by their identities.
    kept: Mutex<Vec<(usize, Blocks)>>,
}

/// The running of one statement.
pub struct Run<'a> {
    engine: &'a Engine,
    pub(crate) host: &'a crate::formats::Host,
    pub(crate) slots: Mutex<std::collections::BTreeMap<usize, Result<crate::data::Value>>>,
    observer: Option<&'a dyn Observer>,
    cluster: Option<&'a dyn elsewhere::Cluster>,
    pub(crate) started: Instant,
    report: Mutex<Report>,
    tallies: dropped::Tallies,
    /// The rows that `repeat` and `set … per` hold for the flows inside them, innermost last.
    held: Mutex<Vec<(usize, Blocks)>>,
}

impl Engine {
    pub fn new(threads: usize, split_size: u64, memory: usize) -> Result<Self> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|error| {
            Error::new(format!("cannot start {threads} threads: {error}")).with_help(THREADS_HELP)
        })?;
        let memory = Arc::new(Memory::new(memory, pool.current_num_threads(), Memory::BLOCK_BYTES));
        Ok(Self {
            pool,
            memory,
            split_size: split_size.max(1),
            places: Arc::default(),
            kept: Mutex::default(),
        })
    }

    pub fn retain_lets(&self, live: &[usize]) {
        lock(&self.kept).retain(|(number, _)| live.contains(number));
    }

    /// Setting `cancelled` stops the run within a batch or so.
    pub fn start<'a>(
        &'a self,
        host: &'a crate::formats::Host,
        observer: Option<&'a dyn Observer>,
    ) -> Run<'a> {
        Run {
            engine: self,
            host,
            slots: Mutex::default(),
            observer,
            cluster: None,
            started: Instant::now(),
            report: Mutex::default(),
            tallies: Default::default(),
            held: Mutex::default(),
        }
    }
}

impl Run<'_> {
    pub(crate) fn slots(&self) -> crate::expr::SlotValues {
        lock(&self.slots).clone()
    }

    pub(crate) fn set_slot(&self, number: usize, value: Result<crate::data::Value>) {
        lock(&self.slots).insert(number, value);
    }

    pub fn is_cancelled(&self) -> bool {
        self.host.is_cancelled()
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    /// Gives an error the file and line of the loaded row that caused it.
    fn placed(&self, error: Error, origin: Option<i64>) -> Error {
        match origin.and_then(|origin| self.engine.places.locate(origin)) {
            Some(place) => error.in_data(place),
            None => error,
        }
    }

    /// What happened, whether the run succeeded or not.
    pub fn finish(self) -> Report {
        std::mem::take(&mut *lock(&self.report)).with_dropped(self.dropped())
    }
}
