//! What this machine gives the core: threads, a clock and child processes.

#[cfg(windows)]
mod job_object;
mod process_group;
mod program;
mod program_output;
mod stream;
#[cfg(unix)]
mod terminal;
mod thread_pool;

use std::sync::atomic::{AtomicUsize, Ordering};

pub use process_group::{ProcessGroup, kill_group_of};
pub use thread_pool::{ThreadPool, on_large_stack};

use crate::data::Batch;
use crate::engine::{Context, Executor, StageOutput, StreamSink, Tasks};
use crate::error::{Error, Result};
use crate::platform::{HELP_USE_COMMAND, IN_BROWSER};

/// Runs every stage in this process.
pub struct LocalExecutor;

impl Executor for LocalExecutor {
    fn stream(&self, context: &Context, job: usize, sink: &StreamSink, tasks: Tasks) -> Result<StageOutput> {
        if IN_BROWSER {
            return Err(Error::new("`stream` starts a program, which a browser cannot do")
                .with_help(HELP_USE_COMMAND));
        }
        let Some((steps, wanted)) = &sink.take else {
            return stream::run(context, job, &sink.stream, tasks, sink.reads_all_input, None);
        };
        // The steps run again in the next stage, so they count nothing here.
        let trial = context.for_trial();
        let rows_so_far = AtomicUsize::new(0);
        let has_enough = |lines: &Batch| match steps.count_output(&trial, lines.clone(), *wanted) {
            Some(rows) => rows_so_far.fetch_add(rows, Ordering::Relaxed) + rows >= *wanted,
            None => true,
        };
        stream::run(context, job, &sink.stream, tasks, sink.reads_all_input, Some(&has_enough))
    }
}
