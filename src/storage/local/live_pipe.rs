//! Reads a pipe in large pieces while it is fast, and gives each line at once while it is slow.

use std::io::{self, Read};

/// After this time without a byte, the caller gets the chance to notice that the run has ended.
const PAUSE_MILLISECONDS: u8 = 50;
/// A program that writes a block of this size at once is fast, so its next block is worth a short wait.
const BLOCK_BYTES: usize = 4096;
const NEXT_BLOCK_MILLISECONDS: u8 = 2;

pub trait TimedRead {
    /// Fails with `Interrupted` if the pipe neither has bytes nor ends within that time.
    fn read_within(&mut self, buffer: &mut [u8], milliseconds: u8) -> io::Result<usize>;
}

pub struct LivePipe<P> {
    pipe: P,
    /// A terminal reports the end only once, and that may be after the last bytes of a read.
    has_ended: bool,
}

impl<P> LivePipe<P> {
    pub fn new(pipe: P) -> Self {
        Self { pipe, has_ended: false }
    }
}

impl<P: TimedRead> Read for LivePipe<P> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        let mut milliseconds = PAUSE_MILLISECONDS;
        while filled < buffer.len() && !self.has_ended {
            let count = match self.pipe.read_within(&mut buffer[filled..], milliseconds) {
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

#[cfg(unix)]
impl TimedRead for std::fs::File {
    fn read_within(&mut self, buffer: &mut [u8], milliseconds: u8) -> io::Result<usize> {
        if is_readable_within(&*self, milliseconds) {
            self.read(buffer)
        } else {
            Err(io::ErrorKind::Interrupted.into())
        }
    }
}

/// Waits for a pipe to have bytes or to end, and says whether it did.
#[cfg(unix)]
pub(super) fn is_readable_within(pipe: impl std::os::fd::AsFd, milliseconds: u8) -> bool {
    use nix::poll::{PollFd, PollFlags, poll};
    poll(&mut [PollFd::new(pipe.as_fd(), PollFlags::POLLIN)], milliseconds).is_ok_and(|ready| ready > 0)
}
