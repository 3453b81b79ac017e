//! JSON Lines and JSON: an object's keys are fields, and any other value is the field `value`.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use super::blocks::{Block, Parser};
use super::json_scanner::{Expected, Scanned, Scanner};
use super::output::Output;
use super::text::{batch_rows, lines};
use super::{Input, MAX_FIELDS, MAX_NESTING, MAX_VALUES};
use crate::data::{Column, Slice, TextBuilder, TextKind, Texts, Value};
use crate::error::{Error, Result, quote};
use crate::formats::Format;

pub struct JsonParser<'a> {
    input: &'a Input,
    /// For each key, its index in `columns` if it is wanted.
    slots: HashMap<Arc<str>, Option<usize>>,
    /// The wanted fields.
    columns: Vec<Cells>,
    /// The keys of the last object. Most objects repeat them, which spares looking them up.
    guesses: Vec<Guess>,
    /// If keys are being collected, those that the input's fields lack, in the order found.
    pub new_keys: Option<Vec<Arc<str>>>,
    array_is_closed: bool,
}

struct Guess {
    /// From the end of the value before to the start of this one: `, "key": `.
    bytes: Vec<u8>,
    /// The first sixteen of them as a number, and the bits that they fill.
    word: u128,
    mask: u128,
    slot: Option<usize>,
}

/// One field of the rows so far. Rows past the end of `slices` are null.
#[derive(Default)]
struct Cells {
    field: usize,
    /// Strings and numbers that are in the block as they stand.
    slices: Vec<Slice>,
    has_strings: bool,
    has_numbers: bool,
    /// All other values, with their rows.
    others: Vec<(usize, Value)>,
}

impl<'a> JsonParser<'a> {
    pub fn new(input: &'a Input, wanted: &[bool]) -> Self {
        let (mut slots, mut columns) = (HashMap::new(), Vec::new());
        for (field, (name, _)) in input.own_fields().iter().enumerate() {
            slots.insert(name.as_str().into(), wanted[field].then_some(columns.len()));
            columns.extend(wanted[field].then(|| Cells { field, ..Cells::default() }));
        }
        Self { input, slots, columns, guesses: Vec::new(), new_keys: None, array_is_closed: false }
    }

    fn slot(&mut self, key: Arc<str>) -> Option<usize> {
        let slot = self.slots.get(&key).copied();
        if let (None, Some(keys)) = (slot, &mut self.new_keys)
            && keys.len() <= MAX_FIELDS
        {
            self.slots.insert(key.clone(), None);
            keys.push(key);
        }
        slot.flatten()
    }

    #[inline(always)]
    fn record(&mut self, scanner: &mut Scanner, row: usize) -> Scanned<()> {
        if scanner.peek() != b'{' {
            let slot = self.slot("value".into());
            self.value(scanner, slot, row, 0)?;
        } else {
            let mut index = 0;
            loop {
                let slot = match self.guesses.get(index) {
                    Some(guess) if guess.is_next(scanner) => {
                        scanner.position += guess.bytes.len();
                        guess.slot
                    }
                    _ => {
                        let start = scanner.position;
                        if !(if index == 0 { scanner.enter(b'}') } else { scanner.has_more(b'}')? }) {
                            break;
                        }
                        self.unexpected_key(scanner, start, index)?
                    }
                };
                self.value(scanner, slot, row, 1)?;
                index += 1;
            }
        }
        scanner.skip_space();
        if scanner.position == scanner.end { Ok(()) } else { Err(Expected::Nothing) }
    }

    #[inline(never)]
    fn unexpected_key(
        &mut self,
        scanner: &mut Scanner,
        start: usize,
        index: usize,
    ) -> Scanned<Option<usize>> {
        let slot = self.slot(scanner.key(Scanner::owned_string)?);
        scanner.skip_space();
        let bytes = &scanner.text.as_bytes()[start..scanner.position];
        if index == self.guesses.len() {
            self.guesses.push(Guess { bytes: Vec::new(), word: 0, mask: 0, slot });
        }
        self.guesses[index].set(bytes, slot);
        Ok(slot)
    }

    #[inline(always)]
    fn value(&mut self, scanner: &mut Scanner, slot: Option<usize>, row: usize, depth: usize) -> Scanned<()> {
        let Some(cells) = slot.map(|slot| &mut self.columns[slot]) else { return scanner.pass_value(depth) };
        let first = scanner.skip_space();
        let start = scanner.position;
        match first {
            b'"' if scanner.string()? => {
                cells.set_other(row, Value::Text(scanner.unescaped(start)?.into(), TextKind::Quoted))
            }
            b'"' => {
                cells.has_strings = true;
                cells.set(row, Slice::new(start + 1, scanner.position - 1));
            }
            b'-' if scanner.is_before_word() => cells.set_other(row, scanner.value(depth)?),
            b'-' | b'0'..=b'9' => {
                scanner.number()?;
                cells.has_numbers = true;
                cells.set(row, Slice::new(start, scanner.position));
            }
            _ => cells.set_other(row, scanner.value(depth)?),
        }
        Ok(())
    }

    /// Hands on the rows at `starts`, and forgets what a bad record left after them.
    fn deliver(&mut self, block: &Block, starts: &mut Vec<u32>, output: &mut Output) -> Result<()> {
        let mut columns = vec![Column::NULL; self.input.own_fields().len()];
        for cells in &mut self.columns {
            let (field, slices) = (cells.field, Vec::with_capacity(cells.slices.len()));
            let filled = std::mem::replace(cells, Cells { field, slices, ..Cells::default() });
            columns[field] = filled.finish(block, starts.len());
        }
        output.rows(block, starts, columns)?;
        starts.clear();
        Ok(())
    }

    /// The keys of a bad record are no fields.
    fn forget_keys(&mut self, kept: usize) {
        for key in self.new_keys.iter_mut().flat_map(|keys| keys.drain(kept..)) {
            self.slots.remove(&key);
            self.guesses.clear();
        }
    }
}

impl Parser for JsonParser<'_> {
    fn parse(&mut self, block: &Block, range: Range<usize>, output: &mut Output) -> Result<()> {
        let is_lines = self.input.format == Format::JsonLines;
        let records = match is_lines {
            true => lines(block, range, &self.input.options),
            false => block
                .spans
                .within(&range)
                .iter()
                .map(|span| Slice::new(span.start as usize, span.end as usize))
                .collect(),
        };
        let batch_rows = batch_rows(records.len());
        let mut starts = Vec::with_capacity(batch_rows);
        for record in records {
            let Range { start, end } = record.range();
            let mut scanner = Scanner { text: &block.text, position: start, end, room: MAX_VALUES };
            let first = scanner.skip_space();
            if scanner.position == end {
                continue;
            }
            if first == b']' && !is_lines {
                self.deliver(block, &mut starts, output)?;
                self.array_is_closed =
                    output.shape().in_array && block.text[start + 1..end].trim_ascii().is_empty();
                let error = Error::new("the JSON array ends here, but the file goes on")
                    .with_help("if each line is a JSON value, load the file `as jsonl`");
                return if self.array_is_closed { Ok(()) } else { Err(output.placed(block, start, error)) };
            }
            let known_keys = self.new_keys.as_ref().map_or(0, Vec::len);
            if let Err(expected) = self.record(&mut scanner, starts.len()) {
                self.forget_keys(known_keys);
                self.deliver(block, &mut starts, output)?;
                let (position, error) =
                    (scanner.position.clamp(start, end - 1), explain(expected, &scanner, is_lines));
                let position =
                    position - usize::from(block.text.as_bytes()[start..=position].ends_with(b"\r\n"));
                // Without lines to go by, nobody can tell where the next record starts.
                if !is_lines {
                    return Err(output.placed(block, position, error));
                }
                output.bad_record(block, position, error)?;
                continue;
            }
            starts.push(record.start);
            if starts.len() == batch_rows {
                self.deliver(block, &mut starts, output)?;
            }
        }
        self.deliver(block, &mut starts, output)
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        if output.shape().in_array && !std::mem::take(&mut self.array_is_closed) {
            let error = Error::new("the file ends before the `]` of its JSON array");
            return Err(output.placed_after(error.with_help("it may have been cut short")));
        }
        Ok(())
    }
}

fn explain(expected: Expected, scanner: &Scanner, is_lines: bool) -> Error {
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
    let remark = ["//", "#"].into_iter().find(|mark| rest.starts_with(mark));
    if let Some(mark) = remark.filter(|_| is_lines) {
        return error.with_help(format!("leave out lines of remarks with `with comment = \"{mark}\"`"));
    }
    error.with_help(match is_lines {
        true => "if values run over several lines, load the file `as json`; `try load` drops bad lines",
        false => "if each line is a JSON value, `try load … as jsonl` drops the bad ones",
    })
}

impl Guess {
    fn set(&mut self, bytes: &[u8], slot: Option<usize>) {
        let (mut word, length) = ([0; 16], bytes.len().min(16));
        word[..length].copy_from_slice(&bytes[..length]);
        (self.word, self.mask, self.slot) =
            (u128::from_le_bytes(word), u128::MAX >> (128 - 8 * length), slot);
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

impl Cells {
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

    fn finish(mut self, block: &Block, rows: usize) -> Column {
        if self.slices.is_empty() {
            return Column::NULL;
        }
        self.slices.resize(rows, Slice::NULL);
        if self.others.is_empty() && !(self.has_strings && self.has_numbers) {
            let kind = if self.has_strings { TextKind::Quoted } else { TextKind::Auto };
            return Texts::new(block.text.clone(), self.slices, kind).into();
        }
        let only_strings =
            !self.has_numbers && self.others.iter().all(|(_, value)| value.as_text().is_some());
        let mut others = self.others.into_iter().peekable();
        let cells = self.slices.into_iter().enumerate().map(|(row, slice)| {
            (slice, others.next_if(|(next, _)| *next == row).map(|(_, value)| value).unwrap_or_default())
        });
        if only_strings {
            let mut builder = TextBuilder::with_capacity(TextKind::Quoted, rows, 0);
            cells.for_each(|(slice, other)| builder.push(block.text.get(slice.range()).or(other.as_text())));
            return builder.finish();
        }
        Column::from_values(cells.map(|(slice, other)| match block.text.get(slice.range()) {
            Some(text)
                if block.text.as_bytes()[slice.range().end] == b'"'
                    && block.text[..slice.start as usize].ends_with('"') =>
            {
                Value::Text(text.into(), TextKind::Quoted)
            }
            Some(text) => Value::auto(text),
            None => other,
        }))
    }
}
