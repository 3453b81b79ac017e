//! The threads of this machine.

use std::time::Duration;

use crate::error::Error;
use crate::platform::{IN_BROWSER, steady_clock};
use crate::threads::Threads;

/// A task that needs more gets it from [`with_stack`](crate::threads::with_stack).
const TASK_STACK_BYTES: usize = 8 << 20;

/// One thread walks expressions and plans by recursion, to the depth that their limits allow.
/// Only the pages of a stack that are touched take memory.
const LARGE_STACK_BYTES: usize = if cfg!(debug_assertions) { 256 << 20 } else { 64 << 20 };

const HELP: &str =
    "use fewer threads with `--threads`, or increase the system's limit (`ulimit -u` or `ulimit -v`)";

pub struct ThreadPool {
    /// `None` for one thread: then the calling thread does the work.
    pool: Option<rayon::ThreadPool>,
    started: Duration,
}

impl ThreadPool {
    /// A count of 0 means one thread for each core. It starts at most `max_count` threads.
    pub fn new(count: usize, max_count: usize) -> Result<Self, Error> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let count = if count == 0 { cores() } else { count }.min(max_count);
        let mut pool = None;
        if count != 1 && !IN_BROWSER {
            let built =
                rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(TASK_STACK_BYTES).build();
            let failure =
                |error| Error::new(format!("cannot start {count} threads: {error}")).with_help(HELP);
            pool = Some(built.map_err(failure)?);
        }
        Ok(Self { pool, started: steady_clock() })
    }
}

impl Threads for ThreadPool {
    fn count(&self) -> usize {
        self.pool.as_ref().map_or(1, rayon::ThreadPool::current_num_threads)
    }

    fn run_on_each(&self, work: &(dyn Fn(usize) + Sync)) {
        match &self.pool {
            Some(pool) if pool.current_thread_index().is_none() => {
                pool.broadcast(|thread| work(thread.index()));
            }
            _ => work(0),
        }
    }

    fn now(&self) -> Duration {
        steady_clock().saturating_sub(self.started)
    }
}

/// Runs code that walks trees by recursion, whatever stack the caller has.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    if IN_BROWSER {
        return work();
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(LARGE_STACK_BYTES).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|error| Error::new(format!("cannot start a thread: {error}")).with_help(HELP))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
