//! Reads a segment of text one chunk at a time. The format's parser turns each chunk into rows and errors, and
//! the sink adds where in the file they stand.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use super::chunk::{CHUNK_BYTES, Chunk, MAX_CHUNK_BYTES, PADDING_BYTES, fill};
use super::decode::{BOM, not_text_error};
use super::framing::count_line_breaks;
use super::text_file::TextFile;
use crate::data::{Batch, Column};
use crate::error::{Error, Result, Stop};
use crate::formats::read::{ExtraColumn, ReadEvent, RowSink, Segment};

/// Turns records into rows.
pub trait Parser {
    /// Parses a range of the chunk, which holds complete records.
    fn parse(&mut self, chunk: &Chunk, range: Range<usize>, sink: &mut RecordSink) -> Result<(), Stop>;

    /// Is called after the last record of a file.
    fn finish(&mut self, _sink: &mut RecordSink) -> Result<()> {
        Ok(())
    }
}

/// Parses one segment. The caller keeps `buffer` for the next segment, so that it is allocated only once.
pub fn parse_segment(
    text: &TextFile,
    segment: &Segment,
    buffer: &mut Vec<u8>,
    parser: &mut dyn Parser,
    rows: RowSink,
) -> Result<(), Stop> {
    let range = segment.range.clone().unwrap_or(text.layout.start..text.file.data.bytes());
    let mut first_line = segment.first_line;
    let mut reader: Box<dyn Read> = match &segment.text {
        Some(bytes) => Box::new(&bytes[..]),
        None if text.is_seekable() => Box::new(text.file.open()?.range(range.clone())),
        None => {
            first_line = Some(text.layout.first_line);
            text.records()?.reader
        }
    };
    let rows = RowSink { receive: &mut *rows.receive, ..rows };
    let mut sink = RecordSink { rows, text, offset: range.start, line: first_line, counted: 0 };
    parse_all(&mut reader, range.end.saturating_sub(range.start), buffer, parser, &mut sink)?;
    if segment.is_last {
        parser.finish(&mut sink)?;
    }
    Ok(())
}

fn parse_all(
    reader: &mut dyn Read,
    expected_bytes: u64,
    buffer: &mut Vec<u8>,
    parser: &mut dyn Parser,
    sink: &mut RecordSink,
) -> Result<(), Stop> {
    let text = sink.text;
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
        let mut spans = text.framing.spans(bytes);
        let length = if has_ended && outcome.is_ok() {
            bytes.len()
        } else {
            text.framing.last_end(bytes, &spans, bytes.len()).unwrap_or(0)
        };
        unfinished.clear();
        unfinished.extend_from_slice(&bytes[length..]);
        if length > 0 {
            spans.last_is_open &= unfinished.is_empty();
            buffer.truncate(length);
            let chunk = Chunk::new(std::mem::take(buffer), spans, text.layout.encoding);
            parse_chunk(&chunk, parser, sink)?;
            sink.end_chunk(&chunk);
            // If a stage has kept the rows, the next chunk needs memory of its own.
            *buffer = Arc::into_inner(chunk.text).map(String::into_bytes).unwrap_or_default();
        }
        if has_ended {
            return outcome.map_err(|error| text.file.read_error(error).into());
        }
        if unfinished.len() >= MAX_CHUNK_BYTES {
            return Err(sink.error_after_chunk(text.framing.too_long_error()).into());
        }
        wanted = (2 * unfinished.len()).clamp(CHUNK_BYTES, MAX_CHUNK_BYTES);
    }
}

/// Parses a chunk. A record with bytes that are not text is a bad record, and the parser does not see it.
fn parse_chunk(chunk: &Chunk, parser: &mut dyn Parser, sink: &mut RecordSink) -> Result<(), Stop> {
    let TextFile { framing, layout, .. } = sink.text;
    let bytes = &chunk.text.as_bytes()[..chunk.length];
    let mut done = 0;
    for &position in &chunk.invalid {
        let position = position as usize;
        if position < done {
            continue;
        }
        let start = framing.last_end(bytes, &chunk.spans, position + 1).unwrap_or(0).max(done);
        parser.parse(chunk, done..start, sink)?;
        done = framing.end_after(bytes, &chunk.spans, position).unwrap_or(bytes.len());
        let error = not_text_error(layout.encoding);
        if chunk.spans.last_is_open && done == bytes.len() {
            return Err(sink.error_at(chunk, position, error).into());
        }
        sink.bad_record(chunk, position, error)?;
    }
    parser.parse(chunk, done..chunk.length, sink)
}

/// Follows the chunks of one segment. The calls must come in the order of their positions.
pub struct RecordSink<'a> {
    rows: RowSink<'a>,
    pub text: &'a TextFile<'a>,
    /// The offset of the current chunk in the file.
    pub offset: u64,
    /// The line at the position `counted`. Lines are counted only once something needs them.
    line: Option<u64>,
    /// The position in the current chunk up to which lines have been counted.
    counted: usize,
}

impl RecordSink<'_> {
    /// Passes on some rows. `starts` are their positions in the chunk.
    pub fn rows(&mut self, chunk: &Chunk, starts: &[u32], columns: Vec<Column>) -> Result<(), Stop> {
        if starts.is_empty() {
            return Ok(());
        }
        let batch = self.batch(chunk, starts, columns)?;
        (self.rows.receive)(ReadEvent::Rows(batch))
    }

    /// Passes on the row at `start`, with an error that says why it does not seem to be data.
    pub fn suspect_row(
        &mut self,
        chunk: &Chunk,
        start: usize,
        columns: Vec<Column>,
        error: Error,
    ) -> Result<(), Stop> {
        let batch = self.batch(chunk, &[start as u32], columns)?;
        let error = self.error_at(chunk, start, error).at(self.text.file.input().location.span);
        (self.rows.receive)(ReadEvent::SuspectRow(batch, error))
    }

    pub fn bad_record(&mut self, chunk: &Chunk, position: usize, error: Error) -> Result<(), Stop> {
        let error = self.error_at(chunk, position, error).at(self.text.file.input().location.span);
        (self.rows.receive)(ReadEvent::BadRecord(error))
    }

    /// Adds to an error the file and the line of a position in the chunk.
    pub fn error_at(&mut self, chunk: &Chunk, position: usize, error: Error) -> Error {
        self.add_place(chunk.text.as_bytes(), position, error)
    }

    /// Adds to an error the file and the line that follow the last chunk.
    pub fn error_after_chunk(&mut self, error: Error) -> Error {
        self.add_place(&[], 0, error)
    }

    fn end_chunk(&mut self, chunk: &Chunk) {
        if let Some(line) = &mut self.line {
            *line += count_line_breaks(&chunk.text.as_bytes()[self.counted..chunk.length]);
        }
        self.offset += chunk.length as u64;
        self.counted = 0;
    }

    fn batch(&mut self, chunk: &Chunk, starts: &[u32], columns: Vec<Column>) -> Result<Batch> {
        let mut lines = Vec::new();
        if self.text.origins_are_lines() || self.rows.wants(ExtraColumn::LineNumber) {
            for &start in starts {
                lines.push(self.line_at(chunk.text.as_bytes(), start as usize)? as i64);
            }
        }
        let starts_plus =
            |amount: i64| starts.iter().map(|&start| amount + i64::from(start)).collect::<Vec<_>>();
        let first_origin = self.rows.first_origin();
        Ok(self.rows.batch(columns, starts.len(), |extra| match extra {
            ExtraColumn::Offset => {
                let mut offsets = starts_plus(self.offset as i64);
                // As in Hadoop, the first line starts at 0 even after a byte order mark.
                if self.text.layout.has_bom && offsets[0] == BOM.len() as i64 {
                    offsets[0] = 0;
                }
                offsets
            }
            ExtraColumn::LineNumber => lines.clone(),
            _ if self.text.origins_are_lines() => lines.iter().map(|line| first_origin + line).collect(),
            _ => starts_plus(first_origin + self.offset as i64),
        }))
    }

    fn add_place(&mut self, bytes: &[u8], position: usize, error: Error) -> Error {
        match self.line_at(bytes, position) {
            Ok(line) => error.in_data(self.text.file.place(line)),
            Err(read_error) => read_error,
        }
    }

    fn line_at(&mut self, bytes: &[u8], position: usize) -> Result<u64> {
        let known_line = match self.line {
            Some(line) => line,
            None => self.text.line_at(self.offset)?,
        };
        let line = known_line + count_line_breaks(&bytes[self.counted..position]);
        self.line = Some(line);
        self.counted = position;
        Ok(line)
    }
}
