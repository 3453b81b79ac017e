//! Encodes values and batches as bytes. The bytes serve as hash keys, and hold rows that wait in memory,
//! spill to disk or go to another machine.
//!
//! The bytes are not kept after a script ends, so the format has no version.

use std::sync::Arc;

use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::copy::{copy_slices, total_length};
use super::narrow::{read_array, write_array};
use super::value::by_name;
use super::{
    Batch, Column, Lists, Number, Numbers, Records, Slice, TextBuilder, TextKind, Texts, Time, TimeKind,
    Value,
};

const KINDS: [TextKind; 3] = [TextKind::Plain, TextKind::Auto, TextKind::Quoted];

/// Tags start above 0xF4, which no UTF-8 text contains, so an encoded key never equals a bare text key.
pub(super) mod tag {
    pub const NULL: u8 = 0xF5;
    pub const BOOL: u8 = 0xF6;
    pub const NUMBER: u8 = 0xF7;
    pub const FLOAT: u8 = 0xF8;
    pub const TIME: u8 = 0xF9;
    pub const TEXT: u8 = 0xFA;
    pub const LIST: u8 = 0xFB;
    pub const RECORD: u8 = 0xFC;
    pub const REGEX: u8 = 0xFD;
    pub const CONSTANT: u8 = 0xFE;
    pub const VALUES: u8 = 0xFF;
}

/// Appends bytes that are equal exactly when the values are, whatever form the column has.
#[inline]
pub fn write_key(output: &mut Vec<u8>, column: &Column, row: usize) {
    match column {
        Column::Text(texts) if let Some(text) = texts.bytes(row) => write_text_key(output, text),
        Column::Number(numbers) if let Some(number) = numbers.get(row) => {
            write_number_key(output, tag::NUMBER, number)
        }
        Column::List(lists) if !column.is_null(row) => write_list_key(output, lists, row),
        Column::Constant(value) => write(output, value, true),
        Column::Values(values) => write(output, &values[row], true),
        _ => write(output, &column.value(row), true),
    }
}

fn write_list_key(output: &mut Vec<u8>, lists: &Lists, row: usize) {
    output.push(tag::LIST);
    write_length(output, lists.slices[row].length as usize);
    for item in lists.slices[row].range() {
        write_key(output, &lists.items, item);
    }
}

#[inline]
fn write_text_key(output: &mut Vec<u8>, text: &[u8]) {
    // No length is needed: whatever follows starts with a tag.
    output.push(tag::TEXT);
    output.extend_from_slice(text);
}

/// A number with a fraction gets its scale, plus this, before the length of its mantissa.
pub(super) const FIRST_SCALE_BYTE: u8 = 16;

/// Writes the length of the mantissa, and then its bytes, with the sign in the lowest bit.
fn write_number_key(output: &mut Vec<u8>, tag: u8, number: Number) {
    output.push(tag);
    if number.scale() > 0 {
        output.push(FIRST_SCALE_BYTE + number.scale() as u8);
    }
    let bits = ((number.mantissa() << 1) ^ (number.mantissa() >> 127)) as u128;
    let length = (bits | 1).ilog2() / 8 + 1;
    output.push(length as u8);
    output.extend_from_slice(&bits.to_le_bytes()[..length as usize]);
}

fn write(output: &mut Vec<u8>, value: &Value, as_key: bool) {
    match value {
        Value::Null => output.push(tag::NULL),
        Value::Bool(flag) => output.extend_from_slice(&[tag::BOOL, u8::from(*flag)]),
        Value::Number(number) if as_key => write_number_key(output, tag::NUMBER, *number),
        Value::Number(number) => {
            output.extend_from_slice(&[tag::NUMBER, number.scale() as u8]);
            write_signed(output, number.mantissa());
        }
        Value::Float(float) => {
            output.push(tag::FLOAT);
            output.extend_from_slice(&float.to_le_bytes());
        }
        // As a key, a time is a number of seconds, like in a column. That is short for most times.
        Value::Time(time) if as_key && let Ok(seconds) = Number::new(time.as_nanoseconds(), 9) => {
            write_number_key(output, tag::TIME, seconds)
        }
        Value::Time(time) => {
            output.extend_from_slice(&[tag::TIME, time.kind() as u8]);
            write_signed(output, time.as_nanoseconds());
        }
        Value::Text(text, _) if as_key => write_text_key(output, text.as_bytes()),
        Value::Text(text, kind) => {
            output.extend_from_slice(&[tag::TEXT, *kind as u8]);
            write_text(output, text);
        }
        Value::List(items) => {
            output.push(tag::LIST);
            write_length(output, items.len());
            for item in items.iter() {
                write(output, item, as_key);
            }
        }
        Value::Record(record) => {
            output.push(tag::RECORD);
            write_length(output, record.len());
            for (name, value) in if as_key { by_name(record) } else { record.iter().collect() } {
                if as_key {
                    write_text_key(output, name.as_bytes());
                } else {
                    write_text(output, name);
                }
                write(output, value, as_key);
            }
        }
        Value::Regex(regex) => {
            output.push(tag::REGEX);
            write_text(output, regex.as_str());
        }
    }
}

/// Writes seven bits in each byte, with the sign in the lowest bit, so that small numbers are short.
#[inline]
pub fn write_signed(output: &mut Vec<u8>, number: i128) {
    let mut rest = ((number << 1) ^ (number >> 127)) as u128;
    while rest >= 0x80 {
        output.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    output.push(rest as u8);
}

fn write_length(output: &mut Vec<u8>, length: usize) {
    write_signed(output, length as i128);
}

fn write_text(output: &mut Vec<u8>, text: &str) {
    write_length(output, text.len());
    output.extend_from_slice(text.as_bytes());
}

/// Appends a batch. Texts are written end to end, so their lengths are enough to find them again.
pub fn write_batch(output: &mut Vec<u8>, batch: &Batch) {
    write_length(output, batch.row_count);
    write_length(output, batch.columns.len());
    for column in &batch.columns {
        write_column(output, column, batch.row_count);
    }
}

fn write_column(output: &mut Vec<u8>, column: &Column, rows: usize) {
    match column {
        Column::Constant(value) => {
            output.push(tag::CONSTANT);
            write(output, value, false);
        }
        Column::Text(texts) if let total @ ..=TextBuilder::MAX_BUFFER = total_length(&texts.slices) => {
            output.extend_from_slice(&[tag::TEXT, texts.kind as u8]);
            write_length(output, total);
            copy_slices(output, texts.buffer.as_bytes(), &texts.slices);
            write_lengths(output, &texts.slices);
        }
        Column::Number(numbers) => {
            output.push(tag::NUMBER);
            write_numbers(output, numbers);
        }
        Column::Time(seconds, kind) => {
            output.extend_from_slice(&[tag::TIME, *kind as u8]);
            write_numbers(output, seconds);
        }
        Column::Float(floats) => {
            output.push(tag::FLOAT);
            write_array(output, floats, |float| float.to_bits());
        }
        Column::Bool(flags) => {
            output.push(tag::BOOL);
            output.extend(flags.iter().map(|&flag| u8::from(flag)));
        }
        Column::NullableBool(flags) => {
            output.push(tag::BOOL);
            output.extend(flags.iter().map(|flag| flag.map_or(tag::NULL, u8::from)));
        }
        Column::List(lists) if total_length(&lists.slices) <= TextBuilder::MAX_BUFFER => {
            output.push(tag::LIST);
            write_lengths(output, &lists.slices);
            let positions = lists.item_positions(0..rows);
            write_column(output, &lists.items.gather(&positions), positions.len());
        }
        Column::Record(records) => {
            output.push(tag::RECORD);
            write_records(output, records);
        }
        _ => {
            output.push(tag::VALUES);
            for row in 0..rows {
                write(output, &column.value(row), false);
            }
        }
    }
}

/// A length is written as one more than it is, so that 0 can stand for null.
fn write_lengths(output: &mut Vec<u8>, slices: &[Slice]) {
    write_array(output, slices, |slice| u64::from(slice.length) + u64::from(!slice.is_null()));
}

/// Each number is written as its distance from a base just below the lowest, so that 0 can stand for null.
fn write_numbers(output: &mut Vec<u8>, numbers: &Numbers) {
    let base = numbers.range().map_or(0, |range| range.start() - 1);
    output.push(numbers.scale);
    write_signed(output, base.into());
    let code =
        |&mantissa: &i64| if mantissa == Numbers::NULL { 0 } else { mantissa.wrapping_sub(base) as u64 };
    write_array(output, &numbers.mantissas, code);
}

fn write_records(output: &mut Vec<u8>, records: &Records) {
    write_length(output, records.names.len());
    for (name, field) in records.names.iter().zip(&records.fields) {
        write_text(output, name);
        write_column(output, field, records.layout_of_row.len());
    }
    // The rows may be a few of a large column, so only the layouts that they use are written.
    let mut used = records.layout_of_row.clone();
    // Neighbours mostly share a layout, so this leaves little to sort.
    used.dedup();
    used.retain(|&layout| layout != Records::NULL);
    used.sort_unstable();
    used.dedup();
    write_length(output, used.len());
    for &layout in &used {
        let fields = &records.layouts[layout as usize];
        write_length(output, fields.len());
        write_array(output, fields, |&field| field.into());
    }
    // As with lengths, 0 stands for null.
    let code = |layout: &u32| used.binary_search(layout).map_or(0, |index| index as u64 + 1);
    write_array(output, &records.layout_of_row, code);
}

/// Reads what [`write_batch`] wrote. Returns `None` if the bytes are damaged.
pub fn read_batch(bytes: &[u8]) -> Option<Batch> {
    let mut reader = Reader(bytes);
    let rows = reader.length()?;
    let columns = (0..reader.length()?).map(|_| reader.column(rows)).collect::<Option<_>>()?;
    Some(Batch::new(columns, rows))
}

#[warn(missing_docs)]
impl Value {
    /// Whether nothing can tell the two apart. Unlike `==`, this looks at the kind of a text, the kind of
    /// a time and the order of a record's fields.
    pub fn is_identical(&self, other: &Self) -> bool {
        self.encode() == other.encode()
    }

    fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        write(&mut bytes, self, false);
        bytes
    }
}

/// A value is sent to another machine in the same form as in a batch. This is not a form to store.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.encode())
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Reader(&Vec::deserialize(deserializer)?).value().ok_or_else(|| de::Error::custom("damaged value"))
    }
}

/// The bytes that have not been read yet.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn signed(&mut self) -> Option<i128> {
        let mut bits = 0u128;
        for shift in (0..128).step_by(7) {
            let byte = self.byte()?;
            bits |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some((bits >> 1) as i128 ^ -((bits & 1) as i128));
            }
        }
        None
    }

    fn length(&mut self) -> Option<usize> {
        self.signed()?.try_into().ok()
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = self.length()?;
        simdutf8::basic::from_utf8(self.0.split_off(..length)?).ok()
    }

    fn kind(&mut self) -> Option<TextKind> {
        KINDS.get(usize::from(self.byte()?)).copied()
    }

    fn time_kind(&mut self) -> Option<TimeKind> {
        TimeKind::ALL.get(usize::from(self.byte()?)).copied()
    }

    fn array<T: Copy + Default>(&mut self, count: usize, item: impl FnMut(u64) -> T) -> Option<Vec<T>> {
        read_array(&mut self.0, count, item)
    }

    fn value(&mut self) -> Option<Value> {
        Some(match self.byte()? {
            tag::NULL => Value::Null,
            tag::BOOL => Value::Bool(self.byte()? != 0),
            tag::NUMBER => {
                let scale = self.byte()?;
                Value::Number(Number::new(self.signed()?, scale.into()).ok()?)
            }
            tag::FLOAT => Value::float(f64::from_le_bytes(*self.0.split_off(..8)?.first_chunk()?))?,
            tag::TIME => {
                let kind = self.time_kind()?;
                Value::Time(Time::new(self.signed()?, kind).ok()?)
            }
            tag::TEXT => {
                let kind = self.kind()?;
                Value::Text(self.text()?.into(), kind)
            }
            tag::LIST => Value::List((0..self.length()?).map(|_| self.value()).collect::<Option<_>>()?),
            tag::RECORD => Value::Record((0..self.length()?).map(|_| self.field()).collect::<Option<_>>()?),
            tag::REGEX => Value::Regex(Regex::new(self.text()?).ok()?.into()),
            _ => return None,
        })
    }

    fn field(&mut self) -> Option<(Arc<str>, Value)> {
        Some((self.text()?.into(), self.value()?))
    }

    fn column(&mut self, rows: usize) -> Option<Column> {
        Some(match self.byte()? {
            tag::CONSTANT => Column::Constant(self.value()?),
            tag::TEXT => {
                let kind = self.kind()?;
                let buffer = Arc::new(self.text()?.to_owned());
                let (slices, end) = self.slices(rows)?;
                if end != buffer.len() {
                    return None;
                }
                Texts::new(buffer, slices, kind).into()
            }
            tag::NUMBER => self.numbers(rows)?.into(),
            tag::TIME => {
                let kind = self.time_kind()?;
                Column::times(self.numbers(rows)?, kind)?
            }
            tag::FLOAT => Column::Float(Arc::new(self.array(rows, f64::from_bits)?)),
            tag::BOOL => {
                let flag = |&byte: &u8| if byte == tag::NULL { None } else { Some(byte != 0) };
                Column::bools(self.0.split_off(..rows)?.iter().map(flag).collect())
            }
            tag::LIST => {
                let (slices, end) = self.slices(rows)?;
                Lists { slices, items: self.column(end)? }.into()
            }
            tag::RECORD => self.records(rows)?.into(),
            tag::VALUES => Column::Values(Arc::new((0..rows).map(|_| self.value()).collect::<Option<_>>()?)),
            _ => return None,
        })
    }

    /// Slices that follow each other, and the end of the last one.
    fn slices(&mut self, rows: usize) -> Option<(Vec<Slice>, usize)> {
        let mut end = 0;
        let slices = self.array(rows, |code| {
            let start = end;
            end += code.saturating_sub(1) as u32 as usize;
            if code == 0 { Slice::NULL } else { Slice::new(start, end) }
        })?;
        if end <= TextBuilder::MAX_BUFFER { Some((slices, end)) } else { None }
    }

    fn numbers(&mut self, rows: usize) -> Option<Numbers> {
        let scale = self.byte().filter(|&scale| scale <= Numbers::MAX_SCALE)?;
        let base = self.signed()? as i64;
        let mantissa = |code| if code == 0 { Numbers::NULL } else { base.wrapping_add_unsigned(code) };
        Some(Numbers { mantissas: self.array(rows, mantissa)?, scale })
    }

    fn records(&mut self, rows: usize) -> Option<Records> {
        let mut names = Vec::new();
        let mut fields = Vec::new();
        for _ in 0..self.length()? {
            names.push(self.text()?.into());
            fields.push(self.column(rows)?);
        }
        let mut layouts = Vec::new();
        for _ in 0..self.length()? {
            let length = self.length().filter(|&length| length <= names.len())?;
            layouts.push(self.array(length, |field| field as u32)?);
        }
        let layout_of_row = self.array(rows, |code| (code as u32).wrapping_sub(1))?;
        let has_unknown_field = layouts.iter().flatten().any(|&field| field as usize >= names.len());
        let has_unknown_layout =
            layout_of_row.iter().any(|layout| layout.wrapping_add(1) as usize > layouts.len());
        if has_unknown_field || has_unknown_layout {
            return None;
        }
        Some(Records { names: names.into(), fields, layouts: layouts.into(), layout_of_row })
    }
}
