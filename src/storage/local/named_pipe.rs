//! Reads a named pipe in such a way that the wait for its writer can be cancelled.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::fcntl::OFlag;

use super::live_pipe::is_readable_within;
use crate::error::Error;

pub struct NamedPipe {
    file: File,
    cancelled: Arc<AtomicBool>,
    has_had_writer: bool,
}

impl NamedPipe {
    pub fn is_at(path: &Path) -> bool {
        path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
    }

    /// Unlike `File::open`, this does not wait for a writer. The first read does.
    pub fn open(path: &Path, cancelled: Arc<AtomicBool>) -> io::Result<Self> {
        check_cancelled(&cancelled)?;
        let file = File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)?;
        Ok(Self { file, cancelled, has_had_writer: false })
    }
}

impl Read for NamedPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check_cancelled(&self.cancelled)?;
        // Only Linux promises that a pipe is not ready before its first writer has come.
        self.has_had_writer |= becomes_readable(&self.file) && cfg!(target_os = "linux");
        match self.file.read(buffer) {
            // A pipe without a writer looks like one that has ended.
            Ok(0) if !self.has_had_writer => Err(ErrorKind::Interrupted.into()),
            outcome => {
                self.has_had_writer = true;
                outcome.map_err(|error| match error.kind() {
                    ErrorKind::WouldBlock => ErrorKind::Interrupted.into(),
                    _ => error,
                })
            }
        }
    }
}

fn check_cancelled(cancelled: &AtomicBool) -> io::Result<()> {
    if cancelled.load(Ordering::Relaxed) { Err(io::Error::other(Error::cancelled())) } else { Ok(()) }
}

/// Waits a moment for a pipe to have bytes or to end, and says whether it did.
pub fn becomes_readable(pipe: impl AsFd) -> bool {
    const MILLISECONDS: u8 = 20;
    is_readable_within(pipe, MILLISECONDS)
}
