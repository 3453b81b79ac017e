//! Cuts a large file of text into segments, each of which ends where a record ends.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::chunk::{CHUNK_BYTES, fill};
use super::decode::DecodedText;
use super::long_record::{read_long_record, skip_long_record};
use super::record_ends::{LineCounter, RecordEnds, count_line_breaks};
use super::text_file::TextFile;
use crate::error::{Error, Result};
use crate::formats::read::{ExtraColumn, OpenFile, Request, Segment, SegmentCutter};
use crate::storage;

/// The most that is decoded for one segment of a file that cannot seek. The other threads wait during that time.
pub const MAX_SEQUENTIAL_SEGMENT_BYTES: u64 = 1 << 20;
/// How far before the end of a segment to look for a position that is surely outside quotes.
const LOOK_BACK_BYTES: u64 = 16 << 10;
/// How far past the wanted end of a segment to look, at first, for the end of a record.
const LOOK_AHEAD_BYTES: u64 = 1024;
/// The size of a pipe's buffer on Linux.
const MIN_PIPE_READ_BYTES: usize = 64 << 10;

pub fn text_cutter(text: &TextFile, request: &Request) -> Result<Box<dyn SegmentCutter>> {
    let record_ends = text.record_ends.clone();
    let offset = text.head.offset;
    let line = text.head.first_line;
    if !text.is_seekable() {
        return Ok(Box::new(SequentialCutter {
            text: text.records()?,
            record_ends,
            offset,
            line,
            covered_bytes: 0,
            pending: Vec::new(),
            follows_pipe: false,
            next_read_bytes: MIN_PIPE_READ_BYTES,
            failure: None,
        }));
    }
    let wants_lines = request.wanted[text.file.input().column_of(ExtraColumn::LineNumber)];
    Ok(Box::new(SeekingCutter {
        disk_file: text.file.open()?,
        file_length: text.file.info.bytes(),
        record_ends,
        offset,
        line: if wants_lines { Some(line) } else { None },
        covered_bytes: 0,
        buffer: Vec::new(),
    }))
}

/// Cuts a file that can be read at any position. A segment is only a range of offsets.
struct SeekingCutter {
    disk_file: storage::File,
    file_length: u64,
    record_ends: Arc<dyn RecordEnds>,
    /// The offset at which the next segment starts.
    offset: u64,
    /// The line at `offset`, if the script uses line numbers.
    line: Option<u64>,
    /// The bytes on disk that the earlier segments covered. This is for the progress bar.
    covered_bytes: u64,
    buffer: Vec<u8>,
}

impl SegmentCutter for SeekingCutter {
    fn next_segment(&mut self, file: OpenFile, size: u64) -> Result<Segment> {
        let start = self.offset;
        let first_line = self.line;
        self.advance(size).map_err(|error| file.read_error(error))?;
        let bytes_on_disk = self.offset.saturating_sub(self.covered_bytes);
        self.covered_bytes = self.offset;
        Ok(Segment {
            range: Some(start..self.offset),
            first_line,
            is_last: self.offset >= self.file_length,
            ..Segment::entire_file(file.index, bytes_on_disk)
        })
    }
}

impl SeekingCutter {
    /// Moves to the first end of a record that is at least `size` bytes away.
    fn advance(&mut self, size: u64) -> io::Result<()> {
        let target = self.offset.saturating_add(size);
        if target >= self.file_length {
            // A record may still end exactly at the target, so its last byte is not skipped.
            self.offset = (target - 1).min(self.file_length);
        } else if self.line.is_none() {
            self.jump_near(target)?;
        }
        self.find_record_end(target)
    }

    /// Moves as near to the target as is possible without reading the bytes before it. This skips line breaks,
    /// so it is not done if lines are counted.
    fn jump_near(&mut self, target: u64) -> io::Result<()> {
        if self.record_ends.is_one_record_per_line() {
            self.offset = target - 1;
        }
        let start = target.saturating_sub(LOOK_BACK_BYTES).max(self.offset);
        let count = self.read_at(start, target - start)?;
        if let Some(position) = self.record_ends.safe_start(&self.buffer[..count]) {
            self.offset = start + position as u64;
        }
        Ok(())
    }

    /// Reads forward to the first end of a record that is at or after the target.
    fn find_record_end(&mut self, target: u64) -> io::Result<()> {
        let mut min_bytes = LOOK_AHEAD_BYTES;
        while self.offset < target.min(self.file_length) {
            let distance = target - self.offset;
            let usual_bytes = (distance + LOOK_AHEAD_BYTES).min(CHUNK_BYTES as u64);
            let wanted = usual_bytes.max(min_bytes).min(self.file_length - self.offset);
            let count = self.read_at(self.offset, wanted)?;
            let bytes = &self.buffer[..count];
            let quoted_ranges = self.record_ends.quoted_ranges(bytes);
            let end_after_target =
                self.record_ends.end_after(bytes, &quoted_ranges, (distance - 1).min(wanted) as usize);
            match end_after_target.or_else(|| self.record_ends.last_end(bytes, &quoted_ranges, count)) {
                Some(end) => {
                    self.line = self.line.map(|line| line + count_line_breaks(&bytes[..end]));
                    self.offset += end as u64;
                    min_bytes = LOOK_AHEAD_BYTES;
                }
                None if self.offset + wanted == self.file_length => self.offset = self.file_length,
                None if count < CHUNK_BYTES => min_bytes = (2 * wanted).min(CHUNK_BYTES as u64),
                None => self.pass_long_record()?,
            }
        }
        Ok(())
    }

    fn pass_long_record(&mut self) -> io::Result<()> {
        let mut reader = self.disk_file.range(self.offset..self.file_length);
        let mut line_breaks = LineCounter::default();
        let has_end = skip_long_record(&mut reader, &mut *self.record_ends.end_finder(), |piece| {
            self.offset += piece.len() as u64;
            if self.line.is_some() {
                line_breaks.add(piece);
            }
        })?;
        self.line = self.line.map(|line| line + line_breaks.count);
        // A record that is too long is reported by the task that reads it.
        if !has_end {
            self.offset = self.file_length;
        }
        Ok(())
    }

    /// Reads `count` bytes into the start of the buffer, and returns their number.
    fn read_at(&mut self, start: u64, count: u64) -> io::Result<usize> {
        let count = count as usize;
        self.buffer.resize(self.buffer.len().max(count), 0);
        self.disk_file.range(start..self.file_length).read_exact(&mut self.buffer[..count])?;
        Ok(count)
    }
}

/// Cuts a file that can be read only from its start, such as a gzip file. A segment carries its text.
struct SequentialCutter {
    text: DecodedText,
    record_ends: Arc<dyn RecordEnds>,
    /// The offset at which the next segment starts.
    offset: u64,
    /// The line at `offset`.
    line: u64,
    /// The bytes on disk that the earlier segments covered. This is for the progress bar.
    covered_bytes: u64,
    /// The text that is decoded but not yet in a segment.
    pending: Vec<u8>,
    follows_pipe: bool,
    /// How much to ask of a pipe next. It follows the speed of the pipe, because a large buffer takes time to clear.
    next_read_bytes: usize,
    /// An error is returned only after the records that were read before it.
    failure: Option<Error>,
}

/// What follows the records of a segment.
enum Following {
    MoreRecords,
    EndOfFile,
    Failure(Error),
}

impl SegmentCutter for SequentialCutter {
    fn next_segment(&mut self, file: OpenFile, size: u64) -> Result<Segment> {
        if let Some(error) = self.failure.take() {
            return Err(error);
        }
        let size = size.min(MAX_SEQUENTIAL_SEGMENT_BYTES) as usize;
        let (length, outcome) = if self.follows_pipe {
            self.read_arrived_records(file, size)?
        } else {
            self.read_records(file, size)?
        };
        let rest = self.pending.split_off(length);
        let records = std::mem::replace(&mut self.pending, rest);
        let is_last = matches!(outcome, Following::EndOfFile);
        if let Following::Failure(error) = outcome {
            self.failure = Some(error);
        }

        let start = self.offset;
        let first_line = self.line;
        self.offset += records.len() as u64;
        self.line += count_line_breaks(&records);
        let done =
            if is_last { file.info.bytes() } else { self.text.disk_bytes_read.load(Ordering::Relaxed) };
        let bytes_on_disk = done.saturating_sub(self.covered_bytes);
        self.covered_bytes = done;
        Ok(Segment {
            range: Some(start..self.offset),
            first_line: Some(first_line),
            is_last,
            text: Some(records),
            ..Segment::entire_file(file.index, bytes_on_disk)
        })
    }

    fn follow_pipe(&mut self) {
        self.follows_pipe = true;
    }

    fn is_seekable(&self) -> bool {
        false
    }
}

impl SequentialCutter {
    /// As [`Self::read_records`], but it waits for no more than one record. While the pipe pauses it gives none,
    /// so that a run which has enough rows can end.
    fn read_arrived_records(&mut self, file: OpenFile, size: usize) -> Result<(usize, Following)> {
        loop {
            let Self { text, record_ends, pending, line, .. } = self;
            let quoted_ranges = record_ends.quoted_ranges(pending);
            if let Some(end) = record_ends.last_end(pending, &quoted_ranges, pending.len()) {
                return Ok((end, Following::MoreRecords));
            }
            if pending.len() >= CHUNK_BYTES {
                let add_place = |error: Error| error.in_data(file.place(*line));
                let end = read_long_record(file, &mut text.reader, pending, &**record_ends, add_place)?;
                return Ok((end, Following::MoreRecords));
            }
            let known = pending.len();
            pending.resize(known + self.next_read_bytes.min(size).max(known), 0);
            let outcome = text.reader.read(&mut pending[known..]);
            pending.truncate(known + outcome.as_ref().unwrap_or(&0));
            match outcome {
                Ok(0) => return Ok((known, Following::EndOfFile)),
                Ok(count) => self.next_read_bytes = (2 * count).max(MIN_PIPE_READ_BYTES),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {
                    return Ok((0, Following::MoreRecords));
                }
                Err(error) => return Err(file.read_error(error)),
            }
        }
    }

    /// Reads until `pending` starts with about `size` bytes of complete records. It returns their length, and
    /// what follows them. A record that is longer than that, and than a chunk, comes by itself.
    fn read_records(&mut self, file: OpenFile, size: usize) -> Result<(usize, Following)> {
        const EXTRA_BYTES: usize = 256;
        let Self { text, record_ends, pending, line, .. } = self;
        // After a long record much may be pending. It is taken at once, so that it is not scanned many times.
        let size = size.max(pending.len().saturating_sub(EXTRA_BYTES));
        let mut wanted = size + EXTRA_BYTES;
        loop {
            let known = pending.len();
            pending.resize(wanted.max(known), 0);
            let (count, outcome) = fill(&mut text.reader, &mut pending[known..]);
            let has_ended = known + count < pending.len();
            pending.truncate(known + count);
            let quoted_ranges = record_ends.quoted_ranges(pending);
            let last_end = || record_ends.last_end(pending, &quoted_ranges, pending.len());
            if let Err(error) = outcome {
                return Ok((last_end().unwrap_or(0), Following::Failure(file.read_error(error))));
            }
            match record_ends.end_after(pending, &quoted_ranges, size - 1) {
                Some(end) if end < pending.len() || !has_ended => return Ok((end, Following::MoreRecords)),
                _ if has_ended => return Ok((pending.len(), Following::EndOfFile)),
                _ => {}
            }
            match last_end() {
                Some(end) => return Ok((end, Following::MoreRecords)),
                None if pending.len() < CHUNK_BYTES => wanted = 2 * pending.len(),
                None => {
                    let add_place = |error: Error| error.in_data(file.place(*line));
                    let end = read_long_record(file, &mut text.reader, pending, &**record_ends, add_place)?;
                    return Ok((end, Following::MoreRecords));
                }
            }
        }
    }
}
