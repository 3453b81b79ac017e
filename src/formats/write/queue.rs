//! Lets several threads write to the files of an output at the same time.
//!
//! Only the place of the bytes in their file must be chosen in row order. The copying can follow later.

use std::collections::VecDeque;
use std::io;
use std::sync::Mutex;

use crate::storage::PendingWrite;
use crate::threads::lock;

/// If no thread is free to take more writes than this, the one that adds them does them.
const MAX_WAITING_WRITES: usize = 16;

#[derive(Default)]
pub struct WriteQueue(Mutex<VecDeque<PendingWrite>>);

impl WriteQueue {
    pub fn add(&self, write: PendingWrite) -> io::Result<()> {
        let mut writes = lock(&self.0);
        writes.push_back(write);
        let oldest = if writes.len() > MAX_WAITING_WRITES { writes.pop_front() } else { None };
        drop(writes);
        oldest.map_or(Ok(()), PendingWrite::run)
    }

    /// Does the writes that are waiting. Any thread may call this.
    pub fn write_all(&self) -> io::Result<()> {
        std::iter::from_fn(|| lock(&self.0).pop_front()).try_for_each(PendingWrite::run)
    }
}
