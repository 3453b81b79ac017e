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
    /// Whether its rows are still to be used, as after a `let` in the REPL.
    is_reserved: bool,
    saved: SpooledTempFile,
    saved_bytes: u64,
}

pub struct PipeReader {
    pipe: Arc<Mutex<Pipe>>,
    position: u64,
    saves_all: bool,
}

/// Reads a pipe from its start. With `saves_all`, whatever is read can be read again.
pub fn open(path: &Path, saves_all: bool) -> io::Result<PipeReader> {
    let mut pipes = lock(&PIPES);
    if !pipes.contains_key(path) {
        let live: Box<dyn Read + Send> = if path == Path::new(STANDARD_INPUT) {
            Box::new(io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let saved = SpooledTempFile::new(MAX_REPLAYED_BYTES);
        let pipe = Pipe { live: Some(live), taken: 0, is_reserved: false, saved, saved_bytes: 0 };
        pipes.insert(path.into(), Arc::new(Mutex::new(pipe)));
    }
    let pipe = pipes[path].clone();
    drop(pipes);
    lock(&pipe).is_reserved = false;
    Ok(PipeReader { pipe, position: 0, saves_all })
}

/// Within one script a named pipe gives the same rows to every `load`. A REPL lives longer than that.
impl Input {
    /// Makes the next `load` of each named pipe wait for new rows.
    pub fn forget_named_pipes() {
        forget(|_| true);
    }

    /// Closes the named pipes that are half read, so that their writers stop, and the next `load`
    /// does not start in the middle of a line.
    pub fn close_named_pipes() {
        forget(|pipe| pipe.live.is_some());
    }

    /// Keeps this input's pipes until they are read again. A `let` has taken their headers, but no rows.
    pub fn reserve_pipes(&self) {
        let pipes = lock(&PIPES);
        for pipe in self.sources.iter().filter_map(|source| pipes.get(&source.entry.path)) {
            lock(pipe).is_reserved = true;
        }
    }
}

fn forget(is_done: impl Fn(&Pipe) -> bool) {
    lock(&PIPES).retain(|path, pipe| {
        let pipe = lock(pipe);
        path == Path::new(STANDARD_INPUT) || pipe.is_reserved || !is_done(&pipe)
    });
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
