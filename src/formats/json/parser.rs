//! Turns the JSON records of a chunk into columns.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::record_ends::Variant;
use crate::data::json::{Expected, FieldReaders, Keys, MAX_VALUES, Scanned, Scanner};
use crate::data::{Column, Slice, Type};
use crate::error::{Error, Result, Stop};
use crate::formats::limits::MAX_FIELDS;
use crate::formats::read::{Request, WantedParts};
use crate::formats::records::{CHUNK_BYTES, Parser, RecordReceiver, THIS_RECORD, TextChunk, find_lines};
use crate::memory::Memory;

/// What a value in a list or a record takes at most, besides its text.
const BYTES_PER_VALUE: usize = 64;

/// What stands before the first record of a file.
#[derive(Serialize, Deserialize)]
pub struct JsonHeader {
    /// Whether the records are the items of an array.
    pub is_array: bool,
}

pub struct JsonParser {
    variant: Variant,
    field_count: usize,
    /// The positions of the fields that the script reads.
    wanted_fields: Vec<usize>,
    readers: FieldReaders,
    array_is_closed: bool,
}

impl JsonParser {
    pub fn new(variant: Variant, fields: &[(String, Type)], request: &Request) -> Self {
        let wanted_fields: Vec<_> = (0..fields.len()).filter(|&field| request.wanted[field]).collect();
        let parts = |field: usize| request.parts.get(field).cloned().unwrap_or(WantedParts::All);
        let readers =
            FieldReaders::new(wanted_fields.iter().map(|&field| (fields[field].0.as_str(), parts(field))));
        Self { variant, field_count: fields.len(), wanted_fields, readers, array_is_closed: false }
    }

    /// A parser that reads no field, and remembers the keys.
    pub fn for_keys(variant: Variant, request: &Request) -> Self {
        let mut parser = Self::new(variant, &[], request);
        // One key more than an input may have shows that it has too many.
        parser.readers.keys = Keys::new(MAX_FIELDS + 1);
        parser
    }

    /// The keys of the records so far, in the order in which they were found.
    pub fn into_keys(self) -> Vec<Arc<str>> {
        self.readers.keys.names
    }

    /// Waits for the memory that the values of a chunk's records may take, and says how many one record may have.
    fn make_room_for_values(&self, chunk: &TextChunk, memory: &Memory) -> usize {
        if self.wanted_fields.is_empty() || chunk.length <= CHUNK_BYTES {
            return MAX_VALUES;
        }
        // A value takes at least two bytes of text.
        memory.wait_for_room(chunk.length / 2 * BYTES_PER_VALUE);
        let text_bytes = chunk.length + self.extra_bytes(chunk.text.as_bytes());
        let room = memory.max_value_bytes().max(memory.small_value_bytes()).saturating_sub(text_bytes);
        (room / BYTES_PER_VALUE).min(MAX_VALUES)
    }

    /// Reads one record into the row with this index.
    #[inline(always)]
    fn parse_record(&mut self, scanner: &mut Scanner, row: usize) -> Scanned<()> {
        if scanner.peek() == b'{' {
            self.readers.read(scanner, row, 0)?;
        } else {
            self.readers.read_as_field("value", scanner, row)?;
        }
        scanner.skip_space();
        if scanner.position == scanner.end { Ok(()) } else { Err(Expected::Nothing) }
    }

    /// Makes a batch of the rows at `starts`. Any values of a bad record after them are dropped.
    fn emit_rows(
        &mut self,
        chunk: &TextChunk,
        starts: &mut Vec<u32>,
        receiver: &mut RecordReceiver,
    ) -> Result<(), Stop> {
        let mut columns = vec![Column::NULL; self.field_count];
        for (&field, column) in self.wanted_fields.iter().zip(self.readers.finish(&chunk.text, starts.len()))
        {
            columns[field] = column;
        }
        receiver.push_rows(chunk, starts, columns)?;
        starts.clear();
        Ok(())
    }
}

impl Parser for JsonParser {
    fn parse(
        &mut self,
        chunk: &TextChunk,
        range: Range<usize>,
        receiver: &mut RecordReceiver,
    ) -> Result<(), Stop> {
        let is_lines = self.variant == Variant::Lines;
        let records = if is_lines {
            find_lines(chunk, range, receiver.text_file.options)
        } else {
            let quoted_ranges = chunk.quoted_ranges.within(&range);
            quoted_ranges
                .iter()
                .map(|quoted| Slice::new(quoted.start as usize, quoted.end as usize))
                .collect()
        };
        let memory = &receiver.text_file.file.owner.host.memory;
        let max_values = self.make_room_for_values(chunk, memory);
        let batch_rows = receiver.batch_rows(records.len(), self.wanted_fields.len());
        let mut starts = Vec::with_capacity(batch_rows);
        for record in records {
            let Range { start, end } = record.range();
            let mut scanner = Scanner { text: &chunk.text, position: start, end, values_left: max_values };
            let first = scanner.skip_space();
            if scanner.position == end {
                continue;
            }
            if first == b']' && !is_lines {
                self.emit_rows(chunk, &mut starts, receiver)?;
                self.array_is_closed =
                    is_array(receiver)? && chunk.text[start + 1..end].trim_ascii().is_empty();
                if self.array_is_closed {
                    return Ok(());
                }
                let error = Error::new("the JSON array ends here, but the file continues")
                    .with_help("if each line is a JSON value, load the file `as jsonl`");
                return Err(receiver.error_at(chunk, start, error).into());
            }
            let known_keys = self.readers.keys.names.len();
            if let Err(expected) = self.parse_record(&mut scanner, starts.len()) {
                if expected == Expected::FewerValues && max_values < MAX_VALUES {
                    // The rest of the record is taken to be like its start.
                    let values = max_values.saturating_mul(end - start) / (scanner.position - start).max(1);
                    let error = memory.too_large(THIS_RECORD, chunk.length + values * BYTES_PER_VALUE);
                    return Err(receiver.error_at(chunk, start, error).into());
                }
                // The keys of a bad record do not become fields.
                self.readers.keys.truncate(known_keys);
                self.emit_rows(chunk, &mut starts, receiver)?;
                let error = syntax_error(expected, &scanner, is_lines);
                let mut position = scanner.position.clamp(start, end - 1);
                // The LF of a CRLF belongs to the same line as its CR.
                if chunk.text.as_bytes()[start..=position].ends_with(b"\r\n") {
                    position -= 1;
                }
                // Without lines, it is not known where the next record starts.
                if !is_lines {
                    return Err(receiver.error_at(chunk, position, error).into());
                }
                receiver.bad_record(chunk, position, error)?;
                continue;
            }
            starts.push(record.start);
            if starts.len() == batch_rows {
                self.emit_rows(chunk, &mut starts, receiver)?;
            }
        }
        self.emit_rows(chunk, &mut starts, receiver)
    }

    /// A string with escapes is copied.
    fn extra_bytes(&self, record: &[u8]) -> usize {
        let is_copied = !self.wanted_fields.is_empty() && memchr::memchr(b'\\', record).is_some();
        record.len() / 8 + if is_copied { record.len() } else { 0 }
    }

    fn finish(&mut self, receiver: &mut RecordReceiver) -> Result<()> {
        if is_array(receiver)? && !std::mem::take(&mut self.array_is_closed) {
            let error = Error::new("the file ends before the `]` of its JSON array");
            return Err(receiver.error_after_chunk(error.with_help("the file may be incomplete")));
        }
        Ok(())
    }
}

fn is_array(receiver: &RecordReceiver) -> Result<bool> {
    Ok(receiver.text_file.head.header.get::<JsonHeader>()?.is_array)
}

fn syntax_error(expected: Expected, scanner: &Scanner, is_lines: bool) -> Error {
    let error = scanner.error(expected);
    if matches!(expected, Expected::FewerValues | Expected::LessNesting) {
        return error;
    }
    if !is_lines {
        return error.with_help("if each line is a JSON value, `try load … as jsonl` drops the bad ones");
    }
    match ["//", "#"].into_iter().find(|mark| scanner.rest().starts_with(mark)) {
        Some(mark) => error.with_help(format!("skip comment lines with `with comment = \"{mark}\"`")),
        None => error.with_help(
            "if a value can have several lines, load the file `as json`; `try load` drops bad lines",
        ),
    }
}
