//! `footer = N`: leaves out the last records of a file.
//!
//! Only a reader that comes from the start knows which line breaks are within quotes. So such a file is read
//! as a stream, which holds its latest records back until it knows that more follow.

use std::io::{self, Read};

use super::MAX_RECORD_BYTES;
use super::blocks::BLOCK_BYTES;
use super::framing::Framing;

/// Where the last `records` start. Blank rows at the very end are not counted.
pub fn start(bytes: &[u8], framing: &Framing, records: usize) -> usize {
    if records == 0 {
        return bytes.len();
    }
    let spans = framing.spans(bytes);
    let is_blank = |byte: &u8| {
        byte.is_ascii_whitespace()
            || matches!(framing, Framing::Quoted { separator, .. } if separator == byte)
    };
    // The end of the current record, without its line break.
    let mut end = bytes.iter().rposition(|byte| !is_blank(byte)).map_or(0, |last| last + 1);
    let mut start = 0;
    for _ in 0..records {
        let is_empty = matches!(bytes[..end].last(), Some(b'\n' | b'\r'));
        start = if is_empty { end } else { framing.last_end(bytes, &spans, end).unwrap_or(0) };
        if start == 0 {
            break;
        }
        end = start - if bytes[..start].ends_with(b"\r\n") { 2 } else { 1 };
    }
    start
}

pub struct WithoutFooter<R> {
    reader: R,
    framing: Framing,
    records: usize,
    bytes: Vec<u8>,
    /// How many of the bytes are handed on, and how many surely come before the footer.
    given: usize,
    free: usize,
    ended: bool,
}

impl<R: Read> WithoutFooter<R> {
    pub fn new(reader: R, framing: Framing, records: usize) -> Self {
        Self { reader, framing, records, bytes: Vec::new(), given: 0, free: 0, ended: false }
    }

    /// What was left out, once all else is read.
    pub fn into_footer(mut self) -> Vec<u8> {
        self.bytes.split_off(self.free)
    }
}

impl<R: Read> Read for WithoutFooter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.given == self.free && !self.ended {
            self.bytes.drain(..self.free);
            (self.given, self.free) = (0, 0);
            if self.bytes.len() > MAX_RECORD_BYTES {
                let limit = MAX_RECORD_BYTES >> 20;
                return Err(io::Error::other(format!("its footer would be longer than {limit} MiB")));
            }
            let wanted = self.bytes.len().max(BLOCK_BYTES);
            self.ended = self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.bytes)? < wanted;
            self.free = start(&self.bytes, &self.framing, self.records);
        }
        let count = (&self.bytes[self.given..self.free]).read(buffer)?;
        self.given += count;
        Ok(count)
    }
}
