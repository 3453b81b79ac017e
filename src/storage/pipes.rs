//! Standard input and named pipes.
//!
//! A pipe gives each byte only once, but its header is read before the run, and a script may load it twice.
//! So its start is saved, and the next reader gets those bytes again. The rest is saved only if that was asked for,
//! because a pipe may have no end.
//!
//! A read from a pipe that has paused fails with [`io::ErrorKind::Interrupted`]. The reader may then do other
//! work, and tries again.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use super::file::TemporaryFile;
use super::tree::{FileTree, SequentialReader};
use crate::threads::lock;

/// The path that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

/// This much is always saved after the header, because the reader of CSV may look at the first rows again.
/// If the rows are very long, its search for the header reads just over 8 MiB.
const SAVED_START_BYTES: u64 = 9 << 20;
/// Further bytes are saved in a temporary file.
const MAX_BYTES_IN_MEMORY: usize = 2 << 20;

/// The pipes that one file system has opened. Within one script, a named pipe gives the same rows to
/// every `load`. The REPL runs many scripts, so it calls the methods below between them.
#[derive(Default)]
pub struct Pipes {
    open: Mutex<BTreeMap<PathBuf, Arc<Mutex<Pipe>>>>,
    /// The real paths of the pipes of which every byte is saved.
    read_again: Mutex<BTreeSet<PathBuf>>,
    cancelled: OnceLock<Arc<AtomicBool>>,
    reason_for_waiting: Mutex<Option<&'static str>>,
}

#[derive(Default)]
pub(super) struct Pipe {
    /// This is `None` after the end. A named pipe must be closed then, or its next writer would not wait.
    stream: Option<SequentialReader>,
    /// How many bytes have been read from `stream`.
    read_bytes: u64,
    /// Whether a later statement will read the rows, as after a `let` in the REPL.
    is_reserved: bool,
    saved_in_memory: Vec<u8>,
    /// The saved bytes that come after `saved_in_memory`.
    saved_in_file: Option<TemporaryFile>,
    saved_bytes: u64,
    /// The end of the last read that had to be saved.
    needed_bytes: u64,
    save_failure: Option<io::Error>,
}

impl Pipes {
    /// Opens a pipe, unless it is open already.
    pub(super) fn open(&self, tree: &dyn FileTree, path: &Path) -> io::Result<Arc<Mutex<Pipe>>> {
        let mut pipes = lock(&self.open);
        if !pipes.contains_key(path) {
            let real_path = Self::identity(tree, path);
            if !pipes.contains_key(&real_path) {
                let pipe = Pipe { stream: Some(tree.open_stream(path)?), ..Pipe::default() };
                pipes.insert(real_path.clone(), Arc::new(Mutex::new(pipe)));
            }
            let pipe = pipes[&real_path].clone();
            pipes.insert(path.into(), pipe);
        }
        let pipe = pipes[path].clone();
        drop(pipes);
        lock(&pipe).is_reserved = false;
        Ok(pipe)
    }

    /// `p` and `./p` are one pipe, so it is known by its real path. Standard input has none, but it has two names.
    pub fn identity(tree: &dyn FileTree, path: &Path) -> PathBuf {
        if path == Path::new(STANDARD_INPUT) || path == Path::new("/dev/stdin") {
            return STANDARD_INPUT.into();
        }
        tree.real_path(path).unwrap_or_else(|_| path.into())
    }

    /// Makes the later readers of a pipe save all that they read.
    pub fn will_read_again(&self, tree: &dyn FileTree, path: &Path) {
        lock(&self.read_again).insert(Self::identity(tree, path));
    }

    pub(super) fn is_read_again(&self, tree: &dyn FileTree, path: &Path) -> bool {
        lock(&self.read_again).contains(&Self::identity(tree, path))
    }

    /// Does work that holds back all rows until a pipe has given more. `reason` tells the user why, and how to
    /// avoid it.
    pub fn while_waiting<T>(&self, reason: &'static str, work: impl FnOnce() -> T) -> T {
        *lock(&self.reason_for_waiting) = Some(reason);
        let result = work();
        *lock(&self.reason_for_waiting) = None;
        result
    }

    /// The reason that was given to [`Self::while_waiting`], if that work is still running.
    pub fn reason_for_waiting(&self) -> Option<&'static str> {
        *lock(&self.reason_for_waiting)
    }

    /// Makes a wait for a named pipe end with an error while this flag is set.
    pub fn cancel_waits_with(&self, flag: Arc<AtomicBool>) {
        self.cancelled.get_or_init(|| flag);
    }

    pub fn cancel_flag(&self) -> Option<Arc<AtomicBool>> {
        self.cancelled.get().cloned()
    }

    /// Makes the next `load` of each named pipe wait for new rows.
    pub fn forget_named(&self) {
        self.forget_where(|_| true);
    }

    /// Closes the named pipes that were not read to their end. Their writers then stop, and the next
    /// `load` does not start in the middle of a line.
    pub fn close_half_read(&self) {
        self.forget_where(|pipe| pipe.stream.is_some());
    }

    /// Keeps a pipe until it is read again. This is for a `let`, which has read the header but no rows.
    pub fn reserve(&self, path: &Path) {
        if let Some(pipe) = lock(&self.open).get(path) {
            lock(pipe).is_reserved = true;
        }
    }

    fn forget_where(&self, condition: impl Fn(&Pipe) -> bool) {
        lock(&self.open).retain(|path, pipe| {
            let pipe = lock(pipe);
            path == Path::new(STANDARD_INPUT) || pipe.is_reserved || !condition(&pipe)
        });
    }
}

impl fmt::Debug for Pipes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Pipes")
    }
}

impl Pipe {
    /// Reads at a position that an earlier read has reached. With `saves_all`, the bytes are saved wherever they
    /// are in the pipe.
    pub fn read_at(
        &mut self,
        tree: &dyn FileTree,
        buffer: &mut [u8],
        position: u64,
        saves_all: bool,
    ) -> io::Result<usize> {
        if position < self.saved_bytes {
            return self.read_saved(buffer, position);
        }
        if position < self.read_bytes {
            if let Some(cause) = &self.save_failure {
                return Err(io::Error::other(format!(
                    "the script reads it again, but it could not be saved in the temporary folder: {cause}"
                )));
            }
            return Err(io::Error::other(
                "it was read before, and no copy was kept; save it in a file first",
            ));
        }
        let count = match &mut self.stream {
            Some(stream) if !buffer.is_empty() => stream.read(buffer)?,
            _ => return Ok(0),
        };
        if count == 0 {
            self.stream = None;
        }
        self.read_bytes += count as u64;
        if saves_all {
            self.needed_bytes = self.read_bytes;
        }
        if self.saved_bytes == position && position < self.needed_bytes + SAVED_START_BYTES {
            let outcome = self.save(tree, &buffer[..count]);
            // Most scripts read a pipe only once, and they should work even without a temporary folder.
            if saves_all {
                outcome?;
            } else {
                self.save_failure = outcome.err();
            }
        }
        Ok(count)
    }

    fn save(&mut self, tree: &dyn FileTree, bytes: &[u8]) -> io::Result<()> {
        if self.saved_in_file.is_none() && self.saved_in_memory.len() + bytes.len() > MAX_BYTES_IN_MEMORY {
            self.saved_in_file = Some(TemporaryFile::new(tree)?);
        }
        match &self.saved_in_file {
            Some(file) => _ = file.append(bytes)?,
            None => self.saved_in_memory.extend_from_slice(bytes),
        }
        self.saved_bytes += bytes.len() as u64;
        Ok(())
    }

    fn read_saved(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        let in_memory = self.saved_in_memory.len() as u64;
        match &self.saved_in_file {
            Some(file) if position >= in_memory => {
                file.range(position - in_memory..self.saved_bytes - in_memory).read(buffer)
            }
            _ => (&self.saved_in_memory[position as usize..]).read(buffer),
        }
    }
}
