//! Reads a pipe with a time limit on a system that has no `poll`. A thread does the waiting.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use super::live_pipe::TimedRead;

const MAX_BLOCK_BYTES: usize = 64 << 10;
/// The thread reads at most this many blocks before they are needed.
const BLOCKS_AHEAD: usize = 16;

pub struct ThreadedPipe {
    blocks: Receiver<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl ThreadedPipe {
    /// The thread ends at the end of the pipe, or at its first read after this value is dropped.
    pub fn new(mut pipe: impl Read + Send + 'static) -> io::Result<Self> {
        let (sender, blocks) = mpsc::sync_channel(BLOCKS_AHEAD);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; MAX_BLOCK_BYTES];
            loop {
                let block = pipe.read(&mut buffer).map(|count| buffer[..count].to_vec());
                if block.as_ref().is_ok_and(Vec::is_empty) || sender.send(block).is_err() {
                    return;
                }
            }
        })?;
        Ok(Self { blocks, current: Cursor::default() })
    }
}

impl TimedRead for ThreadedPipe {
    fn read_within(&mut self, buffer: &mut [u8], milliseconds: u8) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64 {
            match self.blocks.recv_timeout(Duration::from_millis(milliseconds.into())) {
                Ok(block) => self.current = Cursor::new(block?),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::Interrupted.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.current.read(buffer)
    }
}
