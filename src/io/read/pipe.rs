//! Standard input and other pipes. They give each byte once, yet the header is read before the
//! run, so their first bytes are saved for whoever reads next.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tempfile::SpooledTempFile;

use super::{MAX_REPLAYED_BYTES, storage};
use crate::data::lock;

pub const STANDARD_INPUT: &str = "-";

static PIPES: Mutex<BTreeMap<PathBuf, Arc<Mutex<Pipe>>>> = Mutex::new(BTreeMap::new());

struct Pipe {
    live: Box<dyn Read + Send>,
    /// How many bytes `live` has given.
    taken: u64,
    ended: bool,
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
        let live = if path == Path::new(STANDARD_INPUT) {
            Box::new(io::stdin())
        } else {
            storage::stream(&storage::Entry::pipe(path.into()))?
        };
        let saved = SpooledTempFile::new(MAX_REPLAYED_BYTES);
        let pipe = Pipe { live, taken: 0, ended: false, saved, saved_bytes: 0 };
        pipes.insert(path.into(), Arc::new(Mutex::new(pipe)));
    }
    Ok(PipeReader { pipe: pipes[path].clone(), position: 0, saves_all })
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
        } else if pipe.ended || buffer.is_empty() {
            0
        } else {
            let count = pipe.live.read(buffer)?;
            pipe.ended = count == 0;
            pipe.taken += count as u64;
            if pipe.saved_bytes == self.position
                && (self.saves_all || pipe.taken <= MAX_REPLAYED_BYTES as u64)
            {
                pipe.saved.seek(SeekFrom::End(0))?;
                pipe.saved.write_all(&buffer[..count])?;
                pipe.saved_bytes = pipe.taken;
            }
            count
        };
        self.position += count as u64;
        Ok(count)
    }
}
