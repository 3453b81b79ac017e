//! Cuts an input into splits, and reads one.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::blocks::{self, BLOCK_BYTES, MAX_WINDOW, Parser, fill};
use super::fields::check_missing_column;
use super::framing::{Framing, count_line_breaks};
use super::json::JsonParser;
use super::output::{Destination, Output, Receiver, wants_lines};
use super::shape::Shape;
use super::source::{Decoded, Source};
use super::table::TableParser;
use super::text::TextParser;
use super::{Input, Piece, Request, storage};
use crate::error::{Error, Result, Stop};
use crate::formats::{Format, Host};

/// The most that is decoded for one split while the other threads wait their turn.
const STREAMED_BYTES: u64 = 1 << 20;
/// Opening a file takes about as long as reading this much.
const OPENING_BYTES: u64 = 4096;

/// Some whole records of one file. It is plain data, so another process can read it too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Segment {
    pub file: usize,
    /// Offsets in the text, or row groups of Parquet. `None` is the whole file.
    pub range: Option<Range<u64>>,
    /// Known only where it was needed or came free.
    pub first_line: Option<u64>,
    pub is_last: bool,
    /// Its share of the stored file's size.
    pub stored_bytes: u64,
    /// The text itself, where it came from a stream.
    pub text: Option<Vec<u8>>,
}

/// A share of the input for one thread.
pub struct Split {
    /// For `trace`: the first file's index, and the byte range within it.
    pub file: usize,
    pub range: Range<u64>,
    pub segments: Vec<Segment>,
    input: Arc<Input>,
    request: Arc<Request>,
}

impl Split {
    /// Makes a split again from its segments, for an input that was opened in the same way.
    pub fn new(input: Arc<Input>, request: Arc<Request>, segments: Vec<Segment>) -> Self {
        let (file, range) = segments.first().map_or((0, 0..0), |first| {
            let range = first.range.clone().filter(|_| input.format != Format::Parquet);
            (first.file, range.unwrap_or(0..first.stored_bytes))
        });
        Self { file, range, segments, input, request }
    }

    /// Reads the split. An error from `receive` ends the reading and is returned as it is.
    pub fn read(self, _host: &Host, receive: &mut dyn FnMut(Piece) -> Result<(), Stop>) -> Result<(), Stop> {
        Ok(self.read_segments(&mut |piece| Ok(receive(piece)?))?)
    }

    fn read_segments(self, receive: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let (input, request) = (&*self.input, &*self.request);
        let mut is_refused = false;
        let mut receive = |piece| receive(piece).inspect_err(|_| is_refused = true);
        let mut buffer = Vec::new();
        let mut json = None;
        let outcome = self.segments.iter().try_for_each(|segment| {
            let mut read =
                |parser: &mut dyn Parser| segment.read(input, request, &mut buffer, parser, &mut receive);
            match input.format {
                Format::Text => read(&mut TextParser { options: &input.options, wanted: request.wanted[0] })?,
                Format::Csv | Format::Tsv => {
                    if let Some(mut parser) = table_parser(input, request, segment.file)? {
                        read(&mut parser)?;
                    }
                }
                Format::JsonLines | Format::Json => {
                    read(json.get_or_insert_with(|| JsonParser::new(input, &request.wanted)))?;
                }
                Format::Parquet => {
                    if let Some(footer) = &input.sources[segment.file].footer {
                        let mut destination =
                            Destination { input, request, file: segment.file, receive: &mut receive };
                        footer.read_groups(segment.range.clone(), &mut destination)?;
                    }
                }
            }
            receive(Piece::Progress(segment.stored_bytes))
        });
        outcome.map_err(|error| if is_refused { error } else { error.at(input.location.span) })
    }
}

/// `None` for a file with no rows.
fn table_parser<'a>(input: &'a Input, request: &Request, file: usize) -> Result<Option<TableParser<'a>>> {
    let source = &input.sources[file];
    let shape = source.shape(input.format, &input.options)?;
    let mut columns = vec![None; input.own_fields().len()];
    for field in (0..columns.len()).filter(|&field| request.wanted[field]) {
        columns[field] = source.column(field);
        if columns[field].is_none() {
            check_missing_column(input, source, field)?;
        }
    }
    Ok(TableParser::new(input, file, shape, columns))
}

impl Segment {
    pub(super) fn whole(file: usize, source: &Source) -> Self {
        Self {
            file,
            range: None,
            first_line: None,
            is_last: true,
            stored_bytes: source.entry.bytes,
            text: None,
        }
    }

    pub(super) fn read(
        &self,
        input: &Input,
        request: &Request,
        buffer: &mut Vec<u8>,
        parser: &mut dyn Parser,
        receive: Receiver,
    ) -> Result<()> {
        let source = &input.sources[self.file];
        let shape = source.shape(input.format, &input.options)?;
        let range = self.range.clone().unwrap_or(shape.start..source.entry.bytes);
        let mut first_line = self.first_line;
        let mut reader: Box<dyn Read> = match &self.text {
            Some(text) => Box::new(&text[..]),
            None if source.is_seekable(&input.options, shape) => {
                Box::new(source.open()?.range(range.clone()))
            }
            None => {
                first_line = Some(shape.first_line);
                source.records(&input.options, shape)?.reader
            }
        };
        let destination = Destination { input, request, file: self.file, receive };
        let mut output = Output::new(destination, shape, range.start, first_line);
        blocks::read(&mut reader, range.end.saturating_sub(range.start), buffer, parser, &mut output)?;
        if self.is_last { parser.finish(&mut output) } else { Ok(()) }
    }
}

/// How far before the end of a split to look for a place that is surely outside quotes.
const LOOK_BACK_BYTES: u64 = 16 << 10;

/// Walks through the files of an input.
#[derive(Default)]
pub struct Cutter {
    file: usize,
    /// How far the current file is cut, if it is too large to go whole.
    cursor: Option<Cursor>,
    /// The same for Parquet: its next row group.
    group: usize,
    /// Comes after the rows that were read before it.
    failure: Option<Error>,
}

struct Cursor {
    bytes: Bytes,
    offset: u64,
    line: Option<u64>,
    /// How much of the stored file earlier segments stand for.
    stored: u64,
    /// For a stream, what is decoded but not yet handed out.
    buffer: Vec<u8>,
}

enum Bytes {
    Plain(storage::File),
    Stream(Decoded),
}

impl Cutter {
    /// The segments of the next split.
    pub fn next(&mut self, input: &Input, request: &Request) -> Option<Result<Vec<Segment>>> {
        if let Some(error) = self.failure.take() {
            self.file = input.sources.len();
            return Some(Err(error));
        }
        let (mut segments, mut size) = (Vec::new(), 0);
        while let Some(source) = input.sources.get(self.file) {
            if request.files[self.file] {
                let bytes = source.estimated_bytes();
                let is_small = bytes <= request.split_size && !source.is_pipe();
                let fits = is_small && request.pack_files && size + bytes <= request.split_size;
                if !segments.is_empty() && !fits {
                    break;
                }
                if !is_small {
                    return Some(
                        self.cut(input, request)
                            .map(|segment| vec![segment])
                            .inspect_err(|_| self.file = usize::MAX),
                    );
                }
                size += bytes + OPENING_BYTES.min(request.split_size / 64);
                segments.push(Segment::whole(self.file, source));
            }
            self.file += 1;
        }
        (!segments.is_empty()).then_some(Ok(segments))
    }

    fn cut(&mut self, input: &Input, request: &Request) -> Result<Segment> {
        let source = &input.sources[self.file];
        if let Some(footer) = &source.footer {
            let segment = footer.segment(self.file, source, self.group, request.split_size.max(1));
            self.group =
                segment.range.as_ref().filter(|_| !segment.is_last).map_or(0, |groups| groups.end as usize);
            self.file += usize::from(segment.is_last);
            return Ok(segment);
        }
        let shape = source.shape(input.format, &input.options)?;
        let mut cursor = match self.cursor.take() {
            Some(cursor) => cursor,
            None => Cursor::new(input, request, source, shape)?,
        };
        let (start, first_line, size) = (cursor.offset, cursor.line, request.split_size.max(1));
        let (text, is_last, stored);
        match &mut cursor.bytes {
            Bytes::Plain(file) => {
                let file = file.clone();
                cursor
                    .pass_plain(&file, source.entry.bytes, &shape.framing, size)
                    .map_err(|error| source.unreadable(error))?;
                (text, is_last, stored) = (None, cursor.offset >= source.entry.bytes, cursor.offset);
            }
            Bytes::Stream(decoded) => {
                let size = size.min(STREAMED_BYTES) as usize;
                let (records, outcome) =
                    take_records(&mut decoded.reader, &mut cursor.buffer, &shape.framing, size);
                is_last = matches!(outcome, Ok(true));
                self.failure = outcome.err().map(|error| source.unreadable(error));
                cursor.offset += records.len() as u64;
                cursor.line = cursor.line.map(|line| line + count_line_breaks(&records));
                stored = if is_last { source.entry.bytes } else { decoded.stored.load(Ordering::Relaxed) };
                text = Some(records);
            }
        }
        let (range, stored_bytes) = (Some(start..cursor.offset), stored.saturating_sub(cursor.stored));
        let segment = Segment { file: self.file, range, first_line, is_last, stored_bytes, text };
        if is_last {
            self.file += 1;
        } else {
            self.cursor = Some(Cursor { stored, ..cursor });
        }
        Ok(segment)
    }
}

impl Cursor {
    fn new(input: &Input, request: &Request, source: &Source, shape: &Shape) -> Result<Self> {
        let is_plain = source.is_seekable(&input.options, shape);
        let bytes = match is_plain {
            true => Bytes::Plain(source.open()?),
            false => Bytes::Stream(source.records(&input.options, shape)?),
        };
        let line = (!is_plain || wants_lines(input, request)).then_some(shape.first_line);
        Ok(Self { bytes, offset: shape.start, line, stored: 0, buffer: Vec::new() })
    }

    /// Moves to the first end of a record that is at least `size` bytes on.
    fn pass_plain(
        &mut self,
        file: &storage::File,
        length: u64,
        framing: &Framing,
        size: u64,
    ) -> io::Result<()> {
        let target = self.offset.saturating_add(size);
        // A line's end can be seen from anywhere. Whether it is in quotes shows only from the start.
        if target >= length || *framing == Framing::Lines && self.line.is_none() {
            self.offset = (target - 1).min(length);
        }
        if target < length && self.line.is_none() {
            let start = target.saturating_sub(LOOK_BACK_BYTES).max(self.offset);
            self.buffer.resize(self.buffer.len().max((target - start) as usize), 0);
            let bytes = &mut self.buffer[..(target - start) as usize];
            file.range(start..length).read_exact(bytes)?;
            self.offset = framing.sure_start(bytes).map_or(self.offset, |sure| start + sure as u64);
        }
        let mut least = 1024;
        while self.offset < target.min(length) {
            let wanted =
                (target - self.offset + 1024).min(BLOCK_BYTES as u64).max(least).min(length - self.offset);
            self.buffer.resize(self.buffer.len().max(wanted as usize), 0);
            let bytes = &mut self.buffer[..wanted as usize];
            file.range(self.offset..length).read_exact(bytes)?;
            let spans = framing.spans(bytes);
            let last = (target - 1 - self.offset).min(wanted) as usize;
            match framing
                .end_after(bytes, &spans, last)
                .or_else(|| framing.last_end(bytes, &spans, bytes.len()))
            {
                Some(end) => {
                    self.line = self.line.map(|line| line + count_line_breaks(&bytes[..end]));
                    self.offset += end as u64;
                    least = 1024;
                }
                // Whoever reads a record that is too long reports it, in its turn.
                None if self.offset + wanted == length || bytes.len() >= MAX_WINDOW => self.offset = length,
                None => least = (2 * wanted).min(MAX_WINDOW as u64),
            }
        }
        Ok(())
    }
}

/// About `size` bytes of whole records, and whether they are the last. What was read past them
/// stays in `pending`.
fn take_records(
    reader: &mut dyn Read,
    pending: &mut Vec<u8>,
    framing: &Framing,
    size: usize,
) -> (Vec<u8>, io::Result<bool>) {
    const LOOKAHEAD: usize = 256;
    // Much is pending only after a long record, and is then not to be scanned again for each split.
    let size = size.max(pending.len().saturating_sub(LOOKAHEAD));
    let mut window = size + LOOKAHEAD;
    loop {
        let held = pending.len();
        pending.resize(window.max(held), 0);
        let (count, outcome) = fill(reader, &mut pending[held..]);
        let ended = held + count < pending.len();
        pending.truncate(held + count);
        let spans = framing.spans(pending);
        let last_end = || framing.last_end(pending, &spans, pending.len());
        let (end, outcome) = match (outcome, framing.end_after(pending, &spans, size - 1)) {
            (Err(error), _) => (last_end().unwrap_or(0), Err(error)),
            (_, Some(end)) if end < pending.len() || !ended => (end, Ok(false)),
            _ if ended => (pending.len(), Ok(true)),
            _ => match last_end() {
                Some(end) => (end, Ok(false)),
                None if pending.len() >= MAX_WINDOW => (pending.len(), Ok(true)),
                None => {
                    window = (2 * pending.len()).min(MAX_WINDOW);
                    continue;
                }
            },
        };
        let rest = pending.split_off(end);
        return (std::mem::replace(pending, rest), outcome);
    }
}
