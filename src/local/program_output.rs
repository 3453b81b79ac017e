//! Reads what a program of `stream` prints.

use std::io::{self, BufRead, BufReader, Read};

use crate::data::{BATCH_ROWS, TextBuilder};
use crate::error::{Error, Result};
use crate::formats::MAX_RECORD_BYTES;
use crate::memory::Memory;

/// How much of the end of a failing program's error output is shown.
const SHOWN_BYTES: usize = 2000;
/// A pipe holds this much on most systems.
const PIPE_BYTES: usize = 64 << 10;
const MAX_BATCH_BYTES: usize = 1 << 20;

/// A pipe from a program. It ends early if it is silent after the stage has stopped. It might never end
/// otherwise, because a program that has left its process group cannot be killed, and may keep it open.
pub struct ProgramPipe<'a, P> {
    pub pipe: P,
    pub must_stop: &'a (dyn Fn() -> bool + Sync),
}

#[cfg(unix)]
impl<P: Read + std::os::fd::AsFd> Read for ProgramPipe<'_, P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !crate::storage::becomes_readable(&self.pipe) {
            if (self.must_stop)() {
                return Ok(0);
            }
        }
        self.pipe.read(buffer)
    }
}

/// On Windows no program can leave its job object, so a stop always closes the pipe.
#[cfg(not(unix))]
impl<P: Read> Read for ProgramPipe<'_, P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.pipe.read(buffer)
    }
}

/// Reads a program's error output to its end, and keeps only the last bytes.
pub fn read_tail(mut pipe: ProgramPipe<std::process::ChildStderr>) -> Vec<u8> {
    let mut tail = Vec::new();
    let mut buffer = vec![0; PIPE_BYTES];
    loop {
        // Once the stage has stopped, one more read gets all that the program wrote before.
        let is_last = (pipe.must_stop)();
        let count = pipe.read(&mut buffer).unwrap_or(0);
        tail.extend_from_slice(&buffer[..count]);
        tail.drain(..tail.len().saturating_sub(SHOWN_BYTES));
        if count == 0 || is_last {
            return tail;
        }
    }
}

pub struct LineReader<'a, P> {
    pipe: BufReader<P>,
    memory: &'a Memory,
    /// Hadoop Streaming reads a line without a tab as a key with an empty value, so this gives it a tab.
    pub makes_pairs: bool,
    /// Whether a batch ends rather than wait for another line.
    pub is_eager: bool,
    line: Vec<u8>,
    line_number: u64,
}

impl<'a, P: Read> LineReader<'a, P> {
    pub fn new(pipe: P, memory: &'a Memory) -> Self {
        let pipe = BufReader::with_capacity(PIPE_BYTES, pipe);
        Self { pipe, memory, makes_pairs: false, is_eager: false, line: Vec::new(), line_number: 0 }
    }

    /// Adds the lines of one batch, and counts them in `rows`. It adds none at the end of the output.
    /// If it fails, it has added the lines before the bad one.
    pub fn read_batch(&mut self, lines: &mut TextBuilder, rows: &mut usize) -> Result<()> {
        while *rows < BATCH_ROWS && lines.bytes() < MAX_BATCH_BYTES {
            self.read_line()?;
            if self.line.is_empty() {
                break;
            }
            let line = str::from_utf8(&self.line).map_err(|_| {
                Error::new(format!("line {}: stream did not contain valid UTF-8", self.line_number))
                    .with_help("make the program write UTF-8; Python does so unless you set PYTHONUTF8 or PYTHONIOENCODING")
            })?;
            let text = line.lines().next().unwrap_or_default();
            let tab = if self.makes_pairs && !text.contains('\t') { "\t" } else { "" };
            lines.push_with(|buffer| buffer.extend([text, tab]));
            *rows += 1;
            if self.is_eager && !self.pipe.buffer().contains(&b'\n') {
                break;
            }
        }
        Ok(())
    }

    /// Reads a long line in steps, so that an endless one is refused before it takes the memory.
    fn read_line(&mut self) -> Result<()> {
        self.line.clear();
        self.line_number += 1;
        let number = self.line_number;
        loop {
            let step = self.pipe.by_ref().take(PIPE_BYTES as u64).read_until(b'\n', &mut self.line);
            let count = step.map_err(|error| Error::new(format!("line {number}: {error}")))?;
            if self.line.len() >= MAX_RECORD_BYTES {
                return Err(Error::new(format!(
                    "line {number} is longer than {} MiB",
                    MAX_RECORD_BYTES >> 20
                )));
            }
            if count < PIPE_BYTES || self.line.ends_with(b"\n") {
                return Ok(());
            }
            // The line's buffer grows by doubling, and the line is copied into a batch and then into a block.
            self.memory.make_room(4 * self.line.len(), || format!("line {number}"))?;
        }
    }
}
