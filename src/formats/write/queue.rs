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
pub struct WriteQueue(Mutex<Waiting>);

#[derive(Default)]
struct Waiting {
    /// Each write with the number of its file.
    writes: VecDeque<(usize, PendingWrite)>,
    /// The files that some thread is writing to.
    busy_files: Vec<usize>,
}

impl WriteQueue {
    pub fn add(&self, file: usize, write: PendingWrite) -> io::Result<()> {
        let mut waiting = lock(&self.0);
        waiting.writes.push_back((file, write));
        let oldest =
            if waiting.writes.len() > MAX_WAITING_WRITES { waiting.writes.pop_front() } else { None };
        drop(waiting);
        oldest.map_or(Ok(()), |(_, write)| write.run())
    }

    /// Does the writes that are waiting. Any thread may call this. It leaves a file to the thread that is already
    /// writing to it, because most file systems would only make a second thread wait.
    pub fn write_all(&self) -> io::Result<()> {
        let mut waiting = lock(&self.0);
        while let Some(index) = waiting.writes.iter().position(|(file, _)| !waiting.busy_files.contains(file))
            && let Some((file, write)) = waiting.writes.remove(index)
        {
            waiting.busy_files.push(file);
            drop(waiting);
            let outcome = write.run();
            waiting = lock(&self.0);
            waiting.busy_files.retain(|&busy| busy != file);
            outcome?;
        }
        Ok(())
    }
}
