//! Standard input and other pipes. They give each byte once, yet the header is read before the
//! run, so their first bytes are saved for whoever reads next.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use super::{Input, MAX_REPLAYED_BYTES};
use crate::data::lock;

pub const STANDARD_INPUT: &str = "-";

static PIPES: Mutex<BTreeMap<PathBuf, Arc<Mutex<Pipe>>>> = Mutex::new(BTreeMap::new());

struct Pipe {
    /// `None` once it has ended. A named pipe must be closed then, or its next writer would not wait.
    live: Option<Box<dyn Read + Send>>,
    /// How many bytes `live` has given.
    taken: u64,
    /// Whether a run has taken rows from it. A check that has only looked at the header has not.
    is_used: bool,
    saved: SpooledTempFile,
    saved_bytes: u64,
}

/// Why a pipe is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To learn its format and fields. All that is read is saved for the run.
    Check,
    /// For its rows. With `saves_all`, whatever is read can be read again.
    Run { saves_all: bool },
}

pub struct PipeReader {
    pipe: Arc<Mutex<Pipe>>,
    position: u64,
    saves_all: bool,
}

/// Reads a pipe from its start.
pub fn open(path: &Path, purpose: Purpose) -> io::Result<PipeReader> {
    let mut pipes = lock(&PIPES);
    if !pipes.contains_key(path) {
        let live: Box<dyn Read + Send> = if path == Path::new(STANDARD_INPUT) {
            Box::new(io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let saved = SpooledTempFile::new(MAX_REPLAYED_BYTES);
        let pipe = Pipe { live: Some(live), taken: 0, is_used: false, saved, saved_bytes: 0 };
        pipes.insert(path.into(), Arc::new(Mutex::new(pipe)));
    }
    let pipe = pipes[path].clone();
    drop(pipes);
    lock(&pipe).is_used |= purpose != Purpose::Check;
    Ok(PipeReader { pipe, position: 0, saves_all: purpose != Purpose::Run { saves_all: false } })
}

/// Within one script a named pipe gives the same rows to every `load`. A REPL lives longer than that.
impl Input {
    /// Makes the next `load` of each named pipe that has given rows wait for new ones.
    pub fn forget_named_pipes() {
        forget(|pipe| pipe.is_used);
    }

    /// Closes the named pipes that a run has left half read, so that their writers stop, and the
    /// next `load` does not start in the middle of a line.
    pub fn close_named_pipes() {
        forget(|pipe| pipe.is_used && pipe.live.is_some());
    }
}

fn forget(is_done: impl Fn(&Pipe) -> bool) {
    lock(&PIPES).retain(|path, pipe| path == Path::new(STANDARD_INPUT) || !is_done(&lock(pipe)));
}

impl Read for PipeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let pipe = &mut *lock(&self.pipe);
        let count = if self.position < pipe.saved_bytes {
            pipe.saved.seek(SeekFrom::Start(self.position))?;
            pipe.saved.read(buffer)?
        } else if self.position < pipe.taken {
            return Err(io::Error::other(format!(
                "past {} MiB it can be read only once, and the script reads it again; save it in a file first",
                MAX_REPLAYED_BYTES >> 20
            )));
        } else if let Some(live) = &mut pipe.live
            && !buffer.is_empty()
        {
            let count = live.read(buffer)?;
            if count == 0 {
                pipe.live = None;
            }
            pipe.taken += count as u64;
            if pipe.saved_bytes == self.position
                && (self.saves_all || pipe.taken <= MAX_REPLAYED_BYTES as u64)
            {
                pipe.saved.seek(SeekFrom::End(0))?;
                pipe.saved.write_all(&buffer[..count])?;
                pipe.saved_bytes = pipe.taken;
            }
            count
        } else {
            0
        };
        self.position += count as u64;
        Ok(count)
    }
}
