//! Reads a pipe in large pieces while it is fast, and gives each line at once while it is slow.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;

use nix::poll::{PollFd, PollFlags, poll};

/// After this time without a byte, the caller gets the chance to notice that the run has ended.
const PAUSE_MILLISECONDS: u8 = 50;
/// A program that writes a block of this size at once is fast, so its next block is worth a short wait.
const BLOCK_BYTES: usize = 4096;
const NEXT_BLOCK_MILLISECONDS: u8 = 2;

pub struct LivePipe {
    file: File,
    /// A terminal reports the end only once, and that may be after the last bytes of a read.
    has_ended: bool,
}

impl LivePipe {
    pub fn new(file: File) -> Self {
        Self { file, has_ended: false }
    }
}

impl Read for LivePipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        let mut milliseconds = PAUSE_MILLISECONDS;
        while filled < buffer.len() && !self.has_ended {
            let outcome = if is_readable_within(&self.file, milliseconds) {
                self.file.read(&mut buffer[filled..])
            } else {
                Err(ErrorKind::Interrupted.into())
            };
            let count = match outcome {
                Ok(count) => count,
                Err(error) if filled == 0 => return Err(error),
                Err(_) => break,
            };
            filled += count;
            self.has_ended = count == 0;
            milliseconds = if count >= BLOCK_BYTES { NEXT_BLOCK_MILLISECONDS } else { 0 };
        }
        Ok(filled)
    }
}

/// Waits for a pipe to have bytes or to end, and says whether it did.
pub(super) fn is_readable_within(pipe: impl AsFd, milliseconds: u8) -> bool {
    poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], milliseconds).is_ok_and(|ready| ready > 0)
}
