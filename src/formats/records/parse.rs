//! Reads a segment of text one chunk at a time. The format's parser turns each chunk into rows and errors, and
//! the receiver adds where in the file they stand.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use super::chunk::{CHUNK_BYTES, PADDING_BYTES, TextChunk, fill};
use super::cutter::MAX_SEQUENTIAL_SEGMENT_BYTES;
use super::decode::{BOM, not_text_error};
use super::long_record::{THIS_RECORD, read_long_record, release, with_long_record_help};
use super::record_ends::{QuotedRanges, count_line_breaks};
use super::text_file::TextFile;
use crate::data::{BATCH_ROWS, Batch, Column, Slice};
use crate::error::{Error, Result, Stop};
use crate::formats::read::{ExtraColumn, ReadEvent, RowReceiver, Segment};

/// However little memory there is, a batch may have all the cells that a chunk can spell out.
const MIN_BATCH_CELLS: usize = CHUNK_BYTES;
const MAX_BATCH_CELLS: usize = 1 << 20;

/// Turns records into rows.
pub trait Parser {
    /// Parses a range of the chunk, which holds complete records.
    fn parse(
        &mut self,
        chunk: &TextChunk,
        range: Range<usize>,
        receiver: &mut RecordReceiver,
    ) -> Result<(), Stop>;

    /// The memory that parsing a long record takes besides its text. Its line breaks take a bit for each byte.
    fn extra_bytes(&self, record: &[u8]) -> usize {
        record.len() / 8
    }

    /// This is called after the last record of a file.
    fn finish(&mut self, _receiver: &mut RecordReceiver) -> Result<()> {
        Ok(())
    }
}

/// Parses one segment. The caller keeps `buffer` for the next segment, so that it is allocated only once.
pub fn parse_segment(
    text_file: &TextFile,
    segment: Segment,
    buffer: &mut Vec<u8>,
    parser: &mut dyn Parser,
    row_receiver: RowReceiver,
) -> Result<(), Stop> {
    let range = segment.range.unwrap_or(text_file.head.offset..text_file.file.info.bytes());
    let expected_bytes = range.end.saturating_sub(range.start);
    // The callback is borrowed again, so that it has the same short lifetime as the file.
    let row_receiver = RowReceiver { receive: &mut *row_receiver.receive, ..row_receiver };
    let receiver = &mut RecordReceiver {
        row_receiver,
        text_file,
        offset: range.start,
        line: segment.first_line,
        counted: 0,
    };
    match segment.text {
        // So much text is one record, and that is not copied.
        Some(record) if record.len() as u64 > 2 * MAX_SEQUENTIAL_SEGMENT_BYTES => {
            *buffer = record;
            parse_long_record(buffer, parser, receiver)?
        }
        Some(bytes) => parse_all(&mut &bytes[..], expected_bytes, buffer, parser, receiver)?,
        None if text_file.is_seekable() => {
            parse_all(&mut text_file.file.open()?.range(range), expected_bytes, buffer, parser, receiver)?
        }
        None => {
            receiver.line = Some(text_file.head.first_line);
            parse_all(&mut text_file.records()?.reader, expected_bytes, buffer, parser, receiver)?
        }
    }
    release(buffer, text_file.file.owner);
    if segment.is_last {
        parser.finish(receiver)?;
    }
    Ok(())
}

fn parse_all(
    reader: &mut dyn Read,
    expected_bytes: u64,
    buffer: &mut Vec<u8>,
    parser: &mut dyn Parser,
    receiver: &mut RecordReceiver,
) -> Result<(), Stop> {
    let text_file = receiver.text_file;
    // Asking for one more byte than is expected shows the end of a small file without a second read.
    let mut wanted = expected_bytes.saturating_add(1).min(CHUNK_BYTES as u64) as usize;
    // The start of a record whose end has not been read yet.
    let mut unfinished = Vec::new();
    loop {
        buffer.reserve_exact((wanted + PADDING_BYTES).saturating_sub(buffer.len()));
        buffer.resize(wanted, 0);
        buffer[..unfinished.len()].copy_from_slice(&unfinished);
        let (count, outcome) = fill(reader, &mut buffer[unfinished.len()..]);
        let bytes = &buffer[..unfinished.len() + count];
        let has_ended = bytes.len() < wanted;
        let mut quoted_ranges = text_file.record_ends.quoted_ranges(bytes);
        let length = if has_ended && outcome.is_ok() {
            bytes.len()
        } else {
            text_file.record_ends.last_end(bytes, &quoted_ranges, bytes.len()).unwrap_or(0)
        };
        unfinished.clear();
        unfinished.extend_from_slice(&bytes[length..]);
        if length > 0 {
            // A quote that is still open then belongs to the unfinished record, and not to this chunk.
            if !unfinished.is_empty() {
                quoted_ranges.last_is_open = false;
            }
            buffer.truncate(length);
            parse_buffer(buffer, quoted_ranges, parser, receiver)?;
        }
        if has_ended {
            return outcome.map_err(|error| text_file.file.read_error(error).into());
        }
        if unfinished.len() == CHUNK_BYTES {
            let add_place = |error| receiver.error_after_chunk(error);
            let length =
                read_long_record(text_file.file, reader, buffer, &*text_file.record_ends, add_place)?;
            unfinished = buffer.split_off(length);
            parse_long_record(buffer, parser, receiver)?;
        }
        wanted = CHUNK_BYTES;
    }
}

fn parse_long_record(
    record: &mut Vec<u8>,
    parser: &mut dyn Parser,
    receiver: &mut RecordReceiver,
) -> Result<(), Stop> {
    let TextFile { file, record_ends, .. } = receiver.text_file;
    let needed = record.len() + parser.extra_bytes(record);
    if let Err(error) = file.owner.host.memory.make_room(needed, || THIS_RECORD.into()) {
        return Err(receiver.error_after_chunk(with_long_record_help(error, &**record_ends)).into());
    }
    let quoted_ranges = record_ends.quoted_ranges(record);
    parse_buffer(record, quoted_ranges, parser, receiver)
}

/// Parses the complete records in the buffer as one chunk.
fn parse_buffer(
    buffer: &mut Vec<u8>,
    quoted_ranges: QuotedRanges,
    parser: &mut dyn Parser,
    receiver: &mut RecordReceiver,
) -> Result<(), Stop> {
    let chunk = TextChunk::new(std::mem::take(buffer), quoted_ranges, receiver.text_file.head.encoding);
    parse_chunk(&chunk, parser, receiver)?;
    receiver.end_chunk(&chunk);
    // The memory is used again for the next chunk, unless some batch still points into it.
    if let Some(unshared) = Arc::into_inner(chunk.text) {
        *buffer = unshared.into_bytes();
    }
    Ok(())
}

/// Parses a chunk. A record with bytes that are not text is a bad record, and the parser does not see it.
fn parse_chunk(
    chunk: &TextChunk,
    parser: &mut dyn Parser,
    receiver: &mut RecordReceiver,
) -> Result<(), Stop> {
    let TextFile { record_ends, head, .. } = receiver.text_file;
    let bytes = &chunk.text.as_bytes()[..chunk.length];
    let mut done = 0;
    for &position in &chunk.invalid {
        let position = position as usize;
        if position < done {
            continue;
        }
        let start = record_ends.last_end(bytes, &chunk.quoted_ranges, position + 1).unwrap_or(0).max(done);
        parser.parse(chunk, done..start, receiver)?;
        done = record_ends.end_after(bytes, &chunk.quoted_ranges, position).unwrap_or(bytes.len());
        let error = not_text_error(head.encoding);
        if chunk.quoted_ranges.last_is_open && done == bytes.len() {
            return Err(receiver.error_at(chunk, position, error).into());
        }
        receiver.bad_record(chunk, position, error)?;
    }
    parser.parse(chunk, done..chunk.length, receiver)
}

/// Follows the chunks of one segment. The calls must come in the order of their positions.
pub struct RecordReceiver<'a> {
    row_receiver: RowReceiver<'a>,
    pub text_file: &'a TextFile<'a>,
    /// The offset of the current chunk in the file.
    pub offset: u64,
    /// The line at the position `counted`. Lines are counted only once something needs them.
    line: Option<u64>,
    /// The position in the current chunk up to which lines have been counted.
    counted: usize,
}

impl RecordReceiver<'_> {
    /// The most cells that a batch should have. Short or sparse rows make far more cells than they have bytes.
    pub fn max_cells(&self) -> usize {
        (self.text_file.file.owner.host.memory.batch_size / size_of::<Slice>())
            .clamp(MIN_BATCH_CELLS, MAX_BATCH_CELLS)
    }

    /// The size of batch that shares out a chunk's rows evenly, so that the last batch is not a small remainder.
    pub fn batch_rows(&self, rows: usize, columns: usize) -> usize {
        let max_rows = (self.max_cells() / columns.max(1)).clamp(1, BATCH_ROWS);
        let batches = rows.div_ceil(max_rows).max(1);
        rows.div_ceil(batches).max(1)
    }

    /// Passes on some rows. `starts` are their positions in the chunk.
    pub fn push_rows(&mut self, chunk: &TextChunk, starts: &[u32], columns: Vec<Column>) -> Result<(), Stop> {
        if starts.is_empty() {
            return Ok(());
        }
        let batch = self.batch(chunk, starts, columns)?;
        (self.row_receiver.receive)(ReadEvent::Rows(batch))
    }

    /// Passes on the row at `start`, with an error that says why it does not seem to be data.
    pub fn suspect_row(
        &mut self,
        chunk: &TextChunk,
        start: usize,
        columns: Vec<Column>,
        error: Error,
    ) -> Result<(), Stop> {
        let batch = self.batch(chunk, &[start as u32], columns)?;
        let error = self.about_record(chunk, start, error);
        (self.row_receiver.receive)(ReadEvent::SuspectRow(batch, error))
    }

    pub fn bad_record(&mut self, chunk: &TextChunk, position: usize, error: Error) -> Result<(), Stop> {
        let error = self.about_record(chunk, position, error);
        (self.row_receiver.receive)(ReadEvent::BadRecord(error))
    }

    /// Adds to an error the place and the text of the record at a position in the chunk.
    fn about_record(&mut self, chunk: &TextChunk, position: usize, error: Error) -> Error {
        let (ends, bytes) = (&self.text_file.record_ends, &chunk.text.as_bytes()[..chunk.length]);
        // The error may be at the record's own line break.
        let inside = position + usize::from(bytes.get(position).is_some_and(|&byte| byte != b'\n'));
        let start = ends.last_end(bytes, &chunk.quoted_ranges, inside).unwrap_or(0);
        let end = ends.end_after(bytes, &chunk.quoted_ranges, position).unwrap_or(bytes.len());
        let error = error.with_record(chunk.text.get(start..end).unwrap_or_default());
        self.error_at(chunk, position, error).at(self.text_file.file.input().location.span)
    }

    /// Adds to an error the file and the line of a position in the chunk.
    pub fn error_at(&mut self, chunk: &TextChunk, position: usize, error: Error) -> Error {
        self.add_place(chunk.text.as_bytes(), position, error)
    }

    /// Adds to an error the file and the line that follow the last chunk.
    pub fn error_after_chunk(&mut self, error: Error) -> Error {
        self.add_place(&[], 0, error)
    }

    fn end_chunk(&mut self, chunk: &TextChunk) {
        if let Some(line) = &mut self.line {
            *line += count_line_breaks(&chunk.text.as_bytes()[self.counted..chunk.length]);
        }
        self.offset += chunk.length as u64;
        self.counted = 0;
    }

    fn batch(&mut self, chunk: &TextChunk, starts: &[u32], columns: Vec<Column>) -> Result<Batch> {
        let mut lines = Vec::new();
        if self.text_file.origins_are_lines() || self.row_receiver.wants(ExtraColumn::LineNumber) {
            lines = self.lines_at(chunk.text.as_bytes(), starts)?;
        }
        let starts_plus =
            |amount: i64| starts.iter().map(|&start| amount + i64::from(start)).collect::<Vec<_>>();
        let first_origin = self.row_receiver.first_origin();
        Ok(self.row_receiver.batch(columns, starts.len(), |extra| match extra {
            ExtraColumn::Offset => {
                let mut offsets = starts_plus(self.offset as i64);
                // As in Hadoop, the first line starts at 0 even after a byte order mark.
                if self.text_file.head.has_bom && offsets[0] == BOM.len() as i64 {
                    offsets[0] = 0;
                }
                offsets
            }
            ExtraColumn::LineNumber => lines.clone(),
            _ if self.text_file.origins_are_lines() => lines.iter().map(|line| first_origin + line).collect(),
            _ => starts_plus(first_origin + self.offset as i64),
        }))
    }

    /// The line of each of these positions.
    fn lines_at(&mut self, bytes: &[u8], starts: &[u32]) -> Result<Vec<i64>> {
        let [first, later @ ..] = starts else { return Ok(Vec::new()) };
        let first_line = self.line_at(bytes, *first as usize)?;
        // Usually each row is on the line after the row before, and one count shows that.
        let last = starts[later.len()] as usize;
        if later.iter().all(|&start| bytes[start as usize - 1] == b'\n')
            && count_line_breaks(&bytes[*first as usize..last]) == later.len() as u64
        {
            self.line = Some(first_line + later.len() as u64);
            self.counted = last;
            return Ok((first_line as i64..).take(starts.len()).collect());
        }
        starts.iter().map(|&start| Ok(self.line_at(bytes, start as usize)? as i64)).collect()
    }

    fn add_place(&mut self, bytes: &[u8], position: usize, error: Error) -> Error {
        match self.line_at(bytes, position) {
            Ok(line) => error.in_data(self.text_file.file.place(line)),
            Err(read_error) => read_error,
        }
    }

    fn line_at(&mut self, bytes: &[u8], position: usize) -> Result<u64> {
        let known_line = match self.line {
            Some(line) => line,
            None => self.text_file.line_at(self.offset)?,
        };
        let line = known_line + count_line_breaks(&bytes[self.counted..position]);
        self.line = Some(line);
        self.counted = position;
        Ok(line)
    }
}
