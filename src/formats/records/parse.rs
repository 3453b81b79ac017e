//! Reads a segment of text one chunk at a time, and gives each chunk to the format's parser.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use super::chunk::{CHUNK_BYTES, Chunk, MAX_CHUNK_BYTES, PADDING_BYTES, fill};
use super::decode::not_text_error;
use super::sink::RecordSink;
use super::text_file::TextFile;
use crate::error::{Result, Stop};
use crate::formats::read::request::Segment;
use crate::formats::read::sink::RowSink;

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
    let mut sink = RecordSink::new(rows, text, range.start, first_line);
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
