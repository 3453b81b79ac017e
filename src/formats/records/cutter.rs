//! Cuts a large file of text into segments, each of which ends where a record ends.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::chunk::{CHUNK_BYTES, MAX_CHUNK_BYTES, fill};
use super::decode::DecodedText;
use super::framing::{Framing, count_line_breaks};
use super::text_file::TextFile;
use crate::error::{Error, Result};
use crate::formats::read::{ExtraColumn, FileCutter, OpenFile, Request, Segment};
use crate::storage;

/// The most that is decoded for one segment of a stream. The other threads wait during that time.
const MAX_STREAM_SEGMENT_BYTES: u64 = 1 << 20;
/// How far before the end of a segment to look for a position that is surely outside quotes.
const LOOK_BACK_BYTES: u64 = 16 << 10;
/// How far past the wanted end of a segment to look, at first, for the end of a record.
const LOOK_AHEAD_BYTES: u64 = 1024;

pub fn text_cutter(text: &TextFile, request: &Request) -> Result<Box<dyn FileCutter>> {
    let framing = text.framing.clone();
    let offset = text.layout.start;
    let line = text.layout.first_line;
    if !text.is_seekable() {
        return Ok(Box::new(StreamCutter {
            text: text.records()?,
            framing,
            offset,
            line,
            stored_bytes_done: 0,
            pending: Vec::new(),
            failure: None,
        }));
    }
    let wants_lines = request.wanted[text.file.input().column_of(ExtraColumn::LineNumber)];
    Ok(Box::new(SeekingCutter {
        stored: text.file.open()?,
        framing,
        offset,
        line: if wants_lines { Some(line) } else { None },
        stored_bytes_done: 0,
        buffer: Vec::new(),
    }))
}

/// Cuts a file that can be read at any position. A segment is only a range of offsets.
struct SeekingCutter {
    stored: storage::File,
    framing: Arc<dyn Framing>,
    /// The offset at which the next segment starts.
    offset: u64,
    /// The line at `offset`, if the script uses line numbers.
    line: Option<u64>,
    /// How much of the stored file the earlier segments stand for.
    stored_bytes_done: u64,
    buffer: Vec<u8>,
}

impl FileCutter for SeekingCutter {
    fn next_segment(&mut self, file: OpenFile, size: u64) -> Result<Segment> {
        let start = self.offset;
        let first_line = self.line;
        self.advance(size, file.data.bytes()).map_err(|error| file.read_error(error))?;
        let stored_bytes = self.offset.saturating_sub(self.stored_bytes_done);
        self.stored_bytes_done = self.offset;
        Ok(Segment {
            range: Some(start..self.offset),
            first_line,
            is_last: self.offset >= file.data.bytes(),
            ..Segment::entire_file(file.index, stored_bytes)
        })
    }
}

impl SeekingCutter {
    /// Moves to the first end of a record that is at least `size` bytes away. `length` is that of the file.
    fn advance(&mut self, size: u64, length: u64) -> io::Result<()> {
        let target = self.offset.saturating_add(size);
        // Unless lines are counted, jump as near to the target as the framing allows.
        let may_jump = self.line.is_none();
        if target >= length || may_jump && self.framing.is_one_record_per_line() {
            self.offset = (target - 1).min(length);
        }
        if target < length && may_jump {
            let start = target.saturating_sub(LOOK_BACK_BYTES).max(self.offset);
            let count = self.read_at(start, target - start, length)?;
            if let Some(position) = self.framing.safe_start(&self.buffer[..count]) {
                self.offset = start + position as u64;
            }
        }
        let mut min_bytes = LOOK_AHEAD_BYTES;
        while self.offset < target.min(length) {
            let distance = target - self.offset;
            let wanted = (distance + LOOK_AHEAD_BYTES)
                .min(CHUNK_BYTES as u64)
                .max(min_bytes)
                .min(length - self.offset);
            let count = self.read_at(self.offset, wanted, length)?;
            let bytes = &self.buffer[..count];
            let spans = self.framing.spans(bytes);
            let end_after_target = self.framing.end_after(bytes, &spans, (distance - 1).min(wanted) as usize);
            match end_after_target.or_else(|| self.framing.last_end(bytes, &spans, count)) {
                Some(end) => {
                    self.line = self.line.map(|line| line + count_line_breaks(&bytes[..end]));
                    self.offset += end as u64;
                    min_bytes = LOOK_AHEAD_BYTES;
                }
                // A record that is too long is reported by the task that reads it.
                None if self.offset + wanted == length || count >= MAX_CHUNK_BYTES => self.offset = length,
                None => min_bytes = (2 * wanted).min(MAX_CHUNK_BYTES as u64),
            }
        }
        Ok(())
    }

    /// Reads `count` bytes into the start of the buffer, and returns their number.
    fn read_at(&mut self, start: u64, count: u64, length: u64) -> io::Result<usize> {
        let count = count as usize;
        self.buffer.resize(self.buffer.len().max(count), 0);
        self.stored.range(start..length).read_exact(&mut self.buffer[..count])?;
        Ok(count)
    }
}

/// Cuts a file that can be read only from its start, such as a gzip file. A segment carries its text.
struct StreamCutter {
    text: DecodedText,
    framing: Arc<dyn Framing>,
    /// The offset at which the next segment starts.
    offset: u64,
    /// The line at `offset`.
    line: u64,
    /// How much of the stored file the earlier segments stand for.
    stored_bytes_done: u64,
    /// The text that is decoded but not yet in a segment.
    pending: Vec<u8>,
    /// An error is returned only after the records that were read before it.
    failure: Option<Error>,
}

impl FileCutter for StreamCutter {
    fn next_segment(&mut self, file: OpenFile, size: u64) -> Result<Segment> {
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        let (length, outcome) = self.read_records(size.min(MAX_STREAM_SEGMENT_BYTES) as usize);
        let rest = self.pending.split_off(length);
        let records = std::mem::replace(&mut self.pending, rest);
        let is_last = matches!(outcome, Ok(true));
        self.failure = outcome.err().map(|error| file.read_error(error));

        let start = self.offset;
        let first_line = self.line;
        self.offset += records.len() as u64;
        self.line += count_line_breaks(&records);
        let done =
            if is_last { file.data.bytes() } else { self.text.stored_bytes_read.load(Ordering::Relaxed) };
        let stored_bytes = done.saturating_sub(self.stored_bytes_done);
        self.stored_bytes_done = done;
        Ok(Segment {
            range: Some(start..self.offset),
            first_line: Some(first_line),
            is_last,
            text: Some(records),
            ..Segment::entire_file(file.index, stored_bytes)
        })
    }

    fn is_seekable(&self) -> bool {
        false
    }
}

impl StreamCutter {
    /// Reads until `pending` starts with about `size` bytes of complete records. It returns their length, and
    /// whether they are the last.
    fn read_records(&mut self, size: usize) -> (usize, io::Result<bool>) {
        const EXTRA_BYTES: usize = 256;
        let Self { text, framing, pending, .. } = self;
        // After a long record much may be pending. It is taken at once, so that it is not scanned many times.
        let size = size.max(pending.len().saturating_sub(EXTRA_BYTES));
        let mut wanted = size + EXTRA_BYTES;
        loop {
            let known = pending.len();
            pending.resize(wanted.max(known), 0);
            let (count, outcome) = fill(&mut text.reader, &mut pending[known..]);
            let has_ended = known + count < pending.len();
            pending.truncate(known + count);
            let spans = framing.spans(pending);
            let last_end = || framing.last_end(pending, &spans, pending.len());
            if let Err(error) = outcome {
                return (last_end().unwrap_or(0), Err(error));
            }
            match framing.end_after(pending, &spans, size - 1) {
                Some(end) if end < pending.len() || !has_ended => return (end, Ok(false)),
                _ if has_ended => return (pending.len(), Ok(true)),
                _ => {}
            }
            match last_end() {
                Some(end) => return (end, Ok(false)),
                None if pending.len() >= MAX_CHUNK_BYTES => return (pending.len(), Ok(true)),
                None => wanted = (2 * pending.len()).min(MAX_CHUNK_BYTES),
            }
        }
    }
}
