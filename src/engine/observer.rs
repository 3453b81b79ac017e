//! How `trace`, `:peek` and the progress bar watch a run. Without an observer it costs one test per batch.

use super::{Director, Run};
use crate::data::Batch;
use crate::jobs::{Flow, Job, RowStep};

/// Is called from all threads.
pub trait Observer: Sync {
    fn notice(&self, event: &Event);

    fn director(&self) -> Option<&dyn Director> {
        None
    }
}

pub enum Event<'a> {
    /// Files of so many bytes are about to be read.
    Opened {
        bytes: u64,
    },
    Read {
        bytes: u64,
    },
    /// A job's map or reduce tasks start.
    Phase {
        job: usize,
        name: &'static str,
    },
    Rows {
        point: Point<'a>,
        task: usize,
        batch: &'a Batch,
    },
}

/// A place that rows pass.
#[derive(Clone, Copy)]
pub enum Point<'a> {
    Source(&'a Flow),
    After(&'a RowStep),
    /// A sorted run on its way into the shuffle: rows, or keys and the combiner's states.
    Shuffled(&'a Job),
}

impl Run<'_> {
    pub(crate) fn notify(&self, event: Event) {
        if let Some(observer) = self.observer {
            observer.notice(&event);
        }
    }
}
