//! Turns the JSON records of a chunk into columns.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::record_ends::Variant;
use super::scanner::{Expected, MAX_VALUES, Scanned, Scanner};
use crate::data::{Column, Slice, TextBuilder, TextKind, Texts, Type, Value};
use crate::error::{Error, Result, Stop};
use crate::formats::limits::{MAX_FIELDS, MAX_NESTING};
use crate::formats::records::{Parser, RecordReceiver, TextChunk, batch_rows, find_lines};
use crate::wording::quote;

/// What stands before the first record of a file.
#[derive(Serialize, Deserialize)]
pub struct JsonHeader {
    /// Whether the records are the items of an array.
    pub is_array: bool,
}

pub struct JsonParser {
    variant: Variant,
    field_count: usize,
    /// For each key, its index in `columns` if it is wanted.
    column_of_key: HashMap<Arc<str>, Option<usize>>,
    /// There is one builder for each wanted field.
    columns: Vec<FieldBuilder>,
    /// The keys of the last object. Most objects repeat them, so they need not be looked up.
    guesses: Vec<KeyGuess>,
    /// If this is set, the keys that are not yet known are added to it, in the order in which they are found.
    pub new_keys: Option<Vec<Arc<str>>>,
    array_is_closed: bool,
}

/// The key that is expected at one position of an object.
struct KeyGuess {
    /// The bytes from the end of the value before to the start of this value: `, "key": `.
    bytes: Vec<u8>,
    /// The first sixteen of those bytes, as a number.
    word: u128,
    /// The bits of `word` that the bytes fill.
    mask: u128,
    column: Option<usize>,
}

/// One field of the rows so far. Rows past the end of `slices` are null.
#[derive(Default)]
struct FieldBuilder {
    field: usize,
    /// The strings and numbers that need no change, as ranges of the chunk.
    slices: Vec<Slice>,
    has_strings: bool,
    has_numbers: bool,
    /// All other values, with their rows.
    others: Vec<(usize, Value)>,
}

impl JsonParser {
    pub fn new(variant: Variant, fields: &[(String, Type)], wanted: &[bool]) -> Self {
        let mut column_of_key = HashMap::new();
        let mut columns = Vec::new();
        for (field, (name, _)) in fields.iter().enumerate() {
            let mut column = None;
            if wanted[field] {
                column = Some(columns.len());
                columns.push(FieldBuilder { field, ..FieldBuilder::default() });
            }
            column_of_key.insert(name.as_str().into(), column);
        }
        Self {
            variant,
            field_count: fields.len(),
            column_of_key,
            columns,
            guesses: Vec::new(),
            new_keys: None,
            array_is_closed: false,
        }
    }

    /// The index in `columns` for a key, if its field is wanted.
    fn find_column(&mut self, key: Arc<str>) -> Option<usize> {
        let column = self.column_of_key.get(&key).copied();
        if let (None, Some(keys)) = (column, &mut self.new_keys)
            && keys.len() <= MAX_FIELDS
        {
            self.column_of_key.insert(key.clone(), None);
            keys.push(key);
        }
        column.flatten()
    }

    /// Reads one record into the row with this index.
    #[inline(always)]
    fn parse_record(&mut self, scanner: &mut Scanner, row: usize) -> Scanned<()> {
        if scanner.peek() != b'{' {
            let column = self.find_column("value".into());
            self.parse_field(scanner, column, row, 0)?;
        } else {
            let mut index = 0;
            loop {
                let column = match self.guesses.get(index) {
                    Some(guess) if guess.is_next(scanner) => {
                        scanner.position += guess.bytes.len();
                        guess.column
                    }
                    _ => {
                        let start = scanner.position;
                        if !(if index == 0 { scanner.enter(b'}') } else { scanner.has_more(b'}')? }) {
                            break;
                        }
                        self.read_unexpected_key(scanner, start, index)?
                    }
                };
                self.parse_field(scanner, column, row, 1)?;
                index += 1;
            }
        }
        scanner.skip_space();
        if scanner.position == scanner.end { Ok(()) } else { Err(Expected::Nothing) }
    }

    /// Reads a key that was not guessed, and makes it the guess for its position in the next object.
    #[inline(never)]
    fn read_unexpected_key(
        &mut self,
        scanner: &mut Scanner,
        start: usize,
        index: usize,
    ) -> Scanned<Option<usize>> {
        let column = self.find_column(scanner.read_key(Scanner::read_string)?);
        scanner.skip_space();
        let bytes = &scanner.text.as_bytes()[start..scanner.position];
        if index == self.guesses.len() {
            self.guesses.push(KeyGuess { bytes: Vec::new(), word: 0, mask: 0, column });
        }
        self.guesses[index].set(bytes, column);
        Ok(column)
    }

    /// Reads the next value into its column, or skips it if the script does not use that field.
    #[inline(always)]
    fn parse_field(
        &mut self,
        scanner: &mut Scanner,
        column: Option<usize>,
        row: usize,
        depth: usize,
    ) -> Scanned<()> {
        let Some(builder) = column.map(|column| &mut self.columns[column]) else {
            return scanner.skip_value(depth);
        };
        let first = scanner.skip_space();
        let start = scanner.position;
        match first {
            b'"' if scanner.skip_string()? => {
                builder.set_other(row, Value::Text(scanner.unescaped_text(start)?.into(), TextKind::Quoted))
            }
            b'"' => {
                builder.has_strings = true;
                builder.set(row, Slice::new(start + 1, scanner.position - 1));
            }
            b'-' if scanner.is_before_word() => builder.set_other(row, scanner.read_value(depth)?),
            b'-' | b'0'..=b'9' => {
                scanner.skip_number()?;
                builder.has_numbers = true;
                builder.set(row, Slice::new(start, scanner.position));
            }
            _ => builder.set_other(row, scanner.read_value(depth)?),
        }
        Ok(())
    }

    /// Makes a batch of the rows at `starts`. Any values of a bad record after them are dropped.
    fn emit_rows(
        &mut self,
        chunk: &TextChunk,
        starts: &mut Vec<u32>,
        receiver: &mut RecordReceiver,
    ) -> Result<(), Stop> {
        let mut columns = vec![Column::NULL; self.field_count];
        for builder in &mut self.columns {
            let field = builder.field;
            let slices = Vec::with_capacity(builder.slices.len());
            let filled =
                std::mem::replace(builder, FieldBuilder { field, slices, ..FieldBuilder::default() });
            columns[field] = filled.finish(chunk, starts.len());
        }
        receiver.push_rows(chunk, starts, columns)?;
        starts.clear();
        Ok(())
    }

    /// Forgets the new keys after the first `kept`. The keys of a bad record do not become fields.
    fn forget_keys(&mut self, kept: usize) {
        for key in self.new_keys.iter_mut().flat_map(|keys| keys.drain(kept..)) {
            self.column_of_key.remove(&key);
            self.guesses.clear();
        }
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
        let batch_rows = batch_rows(records.len());
        let mut starts = Vec::with_capacity(batch_rows);
        for record in records {
            let Range { start, end } = record.range();
            let mut scanner = Scanner { text: &chunk.text, position: start, end, values_left: MAX_VALUES };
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
                let error = Error::new("the JSON array ends here, but the file goes on")
                    .with_help("if each line is a JSON value, load the file `as jsonl`");
                return Err(receiver.error_at(chunk, start, error).into());
            }
            let known_keys = self.new_keys.as_ref().map_or(0, Vec::len);
            if let Err(expected) = self.parse_record(&mut scanner, starts.len()) {
                self.forget_keys(known_keys);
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

    fn finish(&mut self, receiver: &mut RecordReceiver) -> Result<()> {
        if is_array(receiver)? && !std::mem::take(&mut self.array_is_closed) {
            let error = Error::new("the file ends before the `]` of its JSON array");
            return Err(receiver.error_after_chunk(error.with_help("it may have been cut short")));
        }
        Ok(())
    }
}

fn is_array(receiver: &RecordReceiver) -> Result<bool> {
    Ok(receiver.text_file.head.header.get::<JsonHeader>()?.is_array)
}

fn syntax_error(expected: Expected, scanner: &Scanner, is_lines: bool) -> Error {
    let expected = match expected {
        Expected::Value => "a value",
        Expected::Key => "a key in double quotes",
        Expected::Colon => "`:`",
        Expected::CommaOrEnd => "`,` or a closing bracket",
        Expected::ClosingQuote => "a closing quote",
        Expected::Escape => "a valid escape after `\\`",
        Expected::Digit => "a digit",
        Expected::Nothing => "the end of the record",
        Expected::FewerValues => {
            return Error::new(format!("a JSON record cannot hold more than {MAX_VALUES} values"))
                .with_help("make each item of its longest list a record of its own");
        }
        Expected::LessNesting => {
            return Error::new(format!("JSON cannot be nested more than {MAX_NESTING} deep"));
        }
    };
    let rest = scanner.text.get(scanner.position..scanner.end).unwrap_or_default();
    let found = if rest.is_empty() { "the end of the record".into() } else { quote(rest) };
    let error = Error::new(format!("this is not JSON: expected {expected}, but found {found}"));
    if !is_lines {
        return error.with_help("if each line is a JSON value, `try load … as jsonl` drops the bad ones");
    }
    match ["//", "#"].into_iter().find(|mark| rest.starts_with(mark)) {
        Some(mark) => error.with_help(format!("leave out lines of remarks with `with comment = \"{mark}\"`")),
        None => error.with_help(
            "if values run over several lines, load the file `as json`; `try load` drops bad lines",
        ),
    }
}

impl KeyGuess {
    fn set(&mut self, bytes: &[u8], column: Option<usize>) {
        let mut word = [0; 16];
        let length = bytes.len().min(16);
        word[..length].copy_from_slice(&bytes[..length]);
        self.word = u128::from_le_bytes(word);
        self.mask = u128::MAX >> (128 - 8 * length);
        self.column = column;
        self.bytes.clear();
        self.bytes.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn is_next(&self, scanner: &Scanner) -> bool {
        let rest = &scanner.text.as_bytes()[scanner.position..];
        rest.first_chunk().is_some_and(|word| u128::from_le_bytes(*word) & self.mask == self.word)
            && (self.bytes.len() <= 16 || rest.starts_with(&self.bytes))
    }
}

impl FieldBuilder {
    #[inline(always)]
    fn set(&mut self, row: usize, slice: Slice) {
        if self.slices.len() != row {
            // Earlier rows lacked the key, or this one has it twice.
            self.slices.resize(row, Slice::NULL);
            self.others.pop_if(|(last, _)| *last == row);
        }
        self.slices.push(slice);
    }

    fn set_other(&mut self, row: usize, value: Value) {
        self.set(row, Slice::NULL);
        if !value.is_null() {
            self.others.push((row, value));
        }
    }

    fn finish(mut self, chunk: &TextChunk, rows: usize) -> Column {
        if self.slices.is_empty() {
            return Column::NULL;
        }
        self.slices.resize(rows, Slice::NULL);
        if self.others.is_empty() && !(self.has_strings && self.has_numbers) {
            let kind = if self.has_strings { TextKind::Quoted } else { TextKind::Auto };
            return Texts::new(chunk.text.clone(), self.slices, kind).into();
        }
        let only_strings =
            !self.has_numbers && self.others.iter().all(|(_, value)| value.as_text().is_some());
        let mut others = self.others.into_iter().peekable();
        let cells = self.slices.into_iter().enumerate().map(|(row, slice)| {
            (slice, others.next_if(|(next, _)| *next == row).map(|(_, value)| value).unwrap_or_default())
        });
        if only_strings {
            let mut builder = TextBuilder::with_capacity(TextKind::Quoted, rows, 0);
            for (slice, other) in cells {
                builder.push(chunk.text.get(slice.range()).or(other.as_text()));
            }
            return builder.finish();
        }
        // A slice is a string if quotes stand around it, and otherwise a number.
        Column::from_values(cells.map(|(slice, other)| match chunk.text.get(slice.range()) {
            Some(text)
                if chunk.text.as_bytes()[slice.range().end] == b'"'
                    && chunk.text[..slice.start as usize].ends_with('"') =>
            {
                Value::Text(text.into(), TextKind::Quoted)
            }
            Some(text) => Value::auto(text),
            None => other,
        }))
    }
}
