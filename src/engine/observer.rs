//! How the progress bar and `trace` watch a statement. Without an observer, an event costs one test.

use crate::data::Batch;
use crate::jobs::Shuffle;

/// It is called from all threads.
pub trait Observer: Sync {
    fn notice(&self, event: &Event);
}

pub enum Event<'a> {
    /// Files of this many bytes are about to be read.
    Opened { bytes: u64 },
    /// This many more bytes have been read.
    Read { bytes: u64 },
    /// A task starts to work on another batch. This shows progress where no file is being read.
    Batch,
    /// The tasks of a stage start.
    Phase { job: usize, name: &'static str },
    /// A map task sends these rows into the shuffle. After a combiner they hold states.
    MapOutput { job: usize, task: usize, shuffle: &'a Shuffle, batch: &'a Batch },
    /// A reduce task receives these rows. They are not sorted yet, but those of one key are in row order.
    ReduceInput { job: usize, shuffle: &'a Shuffle, batch: &'a Batch },
}
