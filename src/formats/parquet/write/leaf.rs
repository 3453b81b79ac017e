//! Turns the values of one leaf into what its Parquet column stores. No value is rounded or cut to fit.

use std::borrow::Cow;
use std::ops::Range;

use jiff::civil;
use parquet::basic::Type as Physical;

use super::runs::pack;
use super::schema::{HELP_ANOTHER_FOLDER, Leaf};
use crate::data::{
    Batch, Column, Number, Numbers, Slice, TextKind, Texts, Time, TimeKind, Type, Value, iso, write_json,
    write_value,
};
use crate::error::{Error, Result};
use crate::formats::column_types::{ColumnType, PlainNumber, leaf_entries, plain, widen_float};
use crate::formats::parquet::types::JULIAN_DAY_OF_1970;
use crate::formats::write::copy_text;
use crate::formats::write::spool::RowsSize;
use crate::syntax::name_as_written;
use crate::wording::quote;

/// The entries of one leaf in one row group. Its values are either integers or byte strings.
#[derive(Default)]
pub struct LeafValues {
    pub definitions: Vec<u16>,
    /// It is empty if the leaf is in no list or record.
    pub repetitions: Vec<u16>,
    /// A bool is 0 or 1 here, and a float is its bits.
    pub integers: Vec<i64>,
    /// Byte strings end to end, and where each ends.
    pub bytes: Vec<u8>,
    pub ends: Vec<usize>,
}

impl LeafValues {
    /// The number of entries that are not null.
    pub fn count(&self) -> usize {
        self.integers.len() + self.ends.len()
    }

    #[inline]
    pub fn string_range(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[index]
    }

    /// One value as the statistics hold it.
    pub fn value_bytes(&self, index: usize, physical: Physical) -> Cow<'_, [u8]> {
        if physical == Physical::BYTE_ARRAY {
            return self.bytes[self.string_range(index)].into();
        }
        let mut bytes = Vec::new();
        self.write_plain(&mut bytes, index..index + 1, physical);
        bytes.into()
    }

    /// Appends some values in Parquet's plain encoding.
    pub fn write_plain(&self, output: &mut Vec<u8>, values: Range<usize>, physical: Physical) {
        match physical {
            Physical::BOOLEAN => {
                pack(output, &self.integers[values].iter().map(|&flag| flag as u16).collect::<Vec<_>>(), 1)
            }
            Physical::INT32 | Physical::FLOAT => {
                output
                    .extend(self.integers[values].iter().flat_map(|&integer| (integer as i32).to_le_bytes()));
            }
            Physical::INT64 | Physical::DOUBLE => {
                output.extend(self.integers[values].iter().flat_map(|integer| integer.to_le_bytes()));
            }
            Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY | Physical::INT96 => {
                for string in values.map(|index| &self.bytes[self.string_range(index)]) {
                    if physical == Physical::BYTE_ARRAY {
                        output.extend((string.len() as u32).to_le_bytes());
                    }
                    output.extend_from_slice(string);
                }
            }
        }
    }

    /// Makes room for the rest of a group, as if its rows were like those so far. A buffer that doubles whenever it
    /// is full takes up to three times its size.
    pub fn reserve_for_rest(&mut self, rows_done: usize, group: RowsSize) {
        fn reserve<T>(items: &mut Vec<T>, rows_done: usize, group: RowsSize) {
            // One long row at the start must not make room for thousands.
            let expected =
                (items.len().saturating_mul(group.rows) / rows_done).min(group.bytes / size_of::<T>());
            if expected > items.capacity() {
                items.reserve((expected + expected / 16).saturating_sub(items.len()));
            }
        }
        reserve(&mut self.definitions, rows_done, group);
        reserve(&mut self.repetitions, rows_done, group);
        reserve(&mut self.integers, rows_done, group);
        reserve(&mut self.bytes, rows_done, group);
        reserve(&mut self.ends, rows_done, group);
    }

    /// Adds the leaf's entries in some rows of a group. It fails at the first value that does not fit.
    pub fn add_batch(&mut self, batch: &Batch, leaf: &Leaf) -> Result<()> {
        let column = &batch.columns[leaf.field];
        let rows = batch.row_count;
        if leaf.path.is_empty() {
            let count_before = self.count();
            self.add_column(column, rows, leaf)?;
            if self.count() - count_before == rows {
                self.definitions.resize(self.definitions.len() + rows, 1);
            } else {
                self.definitions.extend((0..rows).map(|row| u16::from(!column.is_null(row))));
            }
            return Ok(());
        }
        let entries = leaf_entries(column, rows, &leaf.path);
        self.definitions.extend(entries.levels.iter().map(|levels| levels.definition));
        self.repetitions.extend(entries.levels.iter().map(|levels| levels.repetition));
        self.add_column(&entries.values, entries.value_count, leaf)?;
        entries.cell_with_null_key.map_or(Ok(()), |cell| Err(does_not_fit_error(&cell, leaf)))
    }

    /// Adds the values that are not null.
    pub fn add_column(&mut self, column: &Column, rows: usize, leaf: &Leaf) -> Result<()> {
        if self.add_all(column, leaf).is_some() {
            return Ok(());
        }
        for row in 0..rows {
            let added = match column {
                Column::Text(texts) => {
                    texts.get(row).map_or(Some(()), |text| self.add_text(text, texts.kind, leaf))
                }
                Column::Time(..) if leaf.column.to_type().time_kind().is_some() => {
                    column.time(row).map_or(Some(()), |time| self.add_time(time, leaf.column))
                }
                _ => self.add(&column.value(row), leaf),
            };
            added.ok_or_else(|| does_not_fit_error(&column.value(row), leaf))?;
        }
        Ok(())
    }
}

/// The methods that return an `Option` return `None`, and add nothing, if a value does not fit the column.
impl LeafValues {
    /// The fast way. It also returns `None` if the values must be added one by one.
    fn add_all(&mut self, values: &Column, leaf: &Leaf) -> Option<()> {
        let column = leaf.column;
        match (values, column) {
            (Column::Text(texts), ColumnType::String | ColumnType::Binary) => {
                self.ends.extend((0..texts.slices.len()).filter(|&row| !texts.slices[row].is_null()).map(
                    |row| {
                        copy_text(&mut self.bytes, texts, row);
                        self.bytes.len()
                    },
                ));
            }
            (Column::Text(texts), ColumnType::Double) => {
                self.add_doubles(&plain_numbers(texts, leaf)?.to_floats())
            }
            (Column::Text(texts), _) if is_exact(column) => {
                self.add_numbers(plain_numbers(texts, leaf)?, column)?
            }
            (Column::Text(texts), ColumnType::Date | ColumnType::Timestamp { .. })
                if texts.kind == TextKind::Auto =>
            {
                self.add_all(&iso::read_alike(texts)?, leaf)?
            }
            (Column::Time(seconds, TimeKind::Date), ColumnType::Date) => {
                let day = Time::SECONDS_PER_DAY * Numbers::unit(seconds.scale);
                extend_where(&mut self.integers, &seconds.mantissas, |midnight| {
                    (midnight / day, midnight != Numbers::NULL)
                })
            }
            (Column::Time(seconds, kind), ColumnType::Timestamp { unit, is_utc })
                if is_utc == (*kind == TimeKind::Instant) =>
            {
                let scale = (9 - unit.nanoseconds().ilog10()) as u8;
                let units = if seconds.scale <= scale { seconds.mantissas_at(scale)? } else { return None };
                extend_where(&mut self.integers, &units, |units| (units, units != Numbers::NULL))
            }
            (Column::Number(numbers), _) => self.add_numbers(numbers, column)?,
            (Column::Float(floats), ColumnType::Double) => self.add_doubles(floats),
            (Column::Bool(flags), ColumnType::Bool) => {
                self.integers.extend(flags.iter().map(|&flag| i64::from(flag)))
            }
            _ => return None,
        }
        Some(())
    }

    fn add_doubles(&mut self, floats: &[f64]) {
        extend_where(&mut self.integers, floats, |float| ((float + 0.0).to_bits() as i64, !float.is_nan()));
    }

    fn add_numbers(&mut self, numbers: &Numbers, column: ColumnType) -> Option<()> {
        let (scale, range) = exact_range(column)?;
        let factor = 10i128.checked_pow(scale.checked_sub(numbers.scale.into())?)?;
        let (lowest, highest) = numbers.range().unwrap_or(0..=0).into_inner();
        for end in [lowest, highest] {
            factor.checked_mul(end.into()).filter(|mantissa| range.contains(mantissa))?;
        }
        if is_wide_decimal(column) {
            numbers.mantissas.iter().filter(|&&mantissa| mantissa != Numbers::NULL).for_each(|&mantissa| {
                self.add_bytes(|bytes| bytes.extend((i128::from(mantissa) * factor).to_be_bytes()))
            });
        } else {
            extend_where(&mut self.integers, &numbers.mantissas, |mantissa| {
                (mantissa.wrapping_mul(factor as i64), mantissa != Numbers::NULL)
            });
        }
        Some(())
    }

    fn add(&mut self, value: &Value, leaf: &Leaf) -> Option<()> {
        match (leaf.column, value) {
            (_, Value::Null) => {}
            (ColumnType::Json, _) => self.add_bytes(|bytes| write_json(bytes, value)),
            (_, Value::Text(text, kind)) => self.add_text(text, *kind, leaf)?,
            (ColumnType::String, Value::Regex(_)) => self.add_bytes(|bytes| write_value(bytes, value)),
            // A column of `auto` keeps any number or time as its text.
            (ColumnType::String, Value::Number(_) | Value::Float(_) | Value::Time(_))
                if leaf.style.is_some() =>
            {
                self.add_bytes(|bytes| write_value(bytes, value));
            }
            (ColumnType::Bool, Value::Bool(flag)) => self.integers.push((*flag).into()),
            (ColumnType::Float | ColumnType::Double, Value::Float(float)) => {
                self.add_float(*float, leaf.column)?
            }
            (_, Value::Number(_) | Value::Float(_))
                if !is_exact(leaf.column) || matches!(value, Value::Float(_)) =>
            {
                self.add_plain_number(&PlainNumber::read(&value.to_string())?, leaf.column)?;
            }
            (column, Value::Number(number)) => self.add_number(*number, column)?,
            (column, Value::Time(time)) => self.add_time(*time, column)?,
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn add_text(&mut self, text: &str, kind: TextKind, leaf: &Leaf) -> Option<()> {
        match leaf.column {
            ColumnType::String | ColumnType::Binary => {
                self.add_bytes(|bytes| bytes.extend_from_slice(text.as_bytes()))
            }
            ColumnType::Json => self.add_bytes(|bytes| write_json(bytes, &Value::Text(text.into(), kind))),
            ColumnType::Uuid => {
                let is_grouped = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && !text.starts_with('+');
                if !is_grouped {
                    return None;
                }
                let uuid = u128::from_str_radix(&text.replace('-', ""), 16).ok()?;
                self.add_bytes(|bytes| bytes.extend(uuid.to_be_bytes()));
            }
            ColumnType::Clock { unit, .. } => {
                let since_midnight = match text {
                    "24:00:00" => Time::NANOSECONDS_PER_DAY,
                    _ => text.parse::<civil::Time>().ok()?.duration_since(civil::Time::midnight()).as_nanos(),
                };
                self.integers.push(unit.count(since_midnight)?);
            }
            // Only an `auto` may become a bool, a time or a number. Other text stays text.
            _ if kind != TextKind::Auto => return None,
            ColumnType::Bool => self.integers.push(plain::bool(text)?.into()),
            ColumnType::Date | ColumnType::Timestamp { .. } | ColumnType::Int96 => {
                self.add_time(plain::time(text)?, leaf.column)?;
            }
            column => {
                let number =
                    PlainNumber::read(text).filter(|number| leaf.is_json || !number.looks_like_code())?;
                match text.parse() {
                    Ok(integer) if column == ColumnType::INT64 => self.integers.push(integer),
                    _ => self.add_plain_number(&number, column)?,
                }
            }
        }
        Some(())
    }

    fn add_plain_number(&mut self, number: &PlainNumber, column: ColumnType) -> Option<()> {
        if is_exact(column) {
            self.add_number(number.to_number()?, column)
        } else {
            self.add_float(number.to_float()?, column)
        }
    }

    fn add_float(&mut self, float: f64, column: ColumnType) -> Option<()> {
        match column {
            ColumnType::Double => self.add_doubles(&[float]),
            ColumnType::Float => {
                // The number fits if `load` gives it back. Rounding twice may miss the 32-bit float that does so.
                let nearest = float as f32;
                let candidates = [nearest, nearest.next_down(), nearest.next_up()];
                let single = candidates.into_iter().find(|&single| widen_float(single) == float)?;
                self.integers.push(single.to_bits().cast_signed().into());
            }
            _ => return None,
        }
        Some(())
    }

    fn add_number(&mut self, number: Number, column: ColumnType) -> Option<()> {
        let (scale, range) = exact_range(column)?;
        let mantissa = number.mantissa_at(scale).filter(|mantissa| range.contains(mantissa))?;
        if is_wide_decimal(column) {
            self.add_bytes(|bytes| bytes.extend(mantissa.to_be_bytes()));
        } else {
            // An unsigned number is stored as the signed one with the same bits.
            self.integers.push(mantissa as i64);
        }
        Some(())
    }

    #[inline]
    fn add_time(&mut self, time: Time, column: ColumnType) -> Option<()> {
        match column {
            ColumnType::Date if time.kind() == TimeKind::Date => self.integers.push(time.as_days()),
            ColumnType::Timestamp { unit, is_utc } if is_utc == (time.kind() == TimeKind::Instant) => {
                self.integers.push(unit.count(time.as_nanoseconds())?);
            }
            ColumnType::Int96 => {
                let day = u32::try_from(time.as_days() + JULIAN_DAY_OF_1970).ok()?;
                let since_midnight = time.as_nanoseconds().rem_euclid(Time::NANOSECONDS_PER_DAY) as u64;
                self.add_bytes(|bytes| {
                    bytes.extend(since_midnight.to_le_bytes().into_iter().chain(day.to_le_bytes()))
                });
            }
            _ => return None,
        }
        Some(())
    }

    #[inline]
    fn add_bytes(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.ends.push(self.bytes.len());
    }
}

/// Appends an integer for each item that is present. It has no branch on that, which could not be predicted.
#[inline]
fn extend_where<T: Copy>(
    output: &mut Vec<i64>,
    items: &[T],
    integer_and_is_present: impl Fn(T) -> (i64, bool),
) {
    let mut count = output.len();
    output.resize(count + items.len(), 0);
    let slots = &mut output[..];
    for &item in items {
        let (integer, is_present) = integer_and_is_present(item);
        slots[count] = integer;
        count += usize::from(is_present);
    }
    output.truncate(count);
}

fn is_exact(column: ColumnType) -> bool {
    matches!(column, ColumnType::Integer { .. } | ColumnType::Decimal { .. })
}

/// Whether the column is stored as bytes, because its digits do not fit in 64 bits.
fn is_wide_decimal(column: ColumnType) -> bool {
    matches!(column, ColumnType::Decimal { precision: 19.., .. })
}

/// The scale of a column of exact numbers, and the mantissas that it can hold.
fn exact_range(column: ColumnType) -> Option<(u32, Range<i128>)> {
    match column {
        ColumnType::Integer { bits, is_signed: true } => Some((0, -(1 << (bits - 1))..1 << (bits - 1))),
        ColumnType::Integer { bits, is_signed: false } => Some((0, 0..1 << bits)),
        ColumnType::Decimal { precision, scale } => {
            Some((scale, 1 - 10i128.pow(precision)..10i128.pow(precision)))
        }
        _ => None,
    }
}

/// The `auto`s as numbers, if it is quick to see that none is a code such as `007`, or has too many digits.
fn plain_numbers<'a>(texts: &'a Texts, leaf: &Leaf) -> Option<&'a Numbers> {
    let is_short = |&slice: &Slice| slice.is_null() || plain::short_number(texts, slice).is_some();
    if texts.kind != TextKind::Auto || !leaf.is_chosen && !texts.slices.iter().all(is_short) {
        return None;
    }
    texts.numbers().map(|numbers| &**numbers)
}

/// A chosen type holds every value. So this error comes only from `append`, which must use the existing types.
fn does_not_fit_error(value: &Value, leaf: &Leaf) -> Error {
    let name = name_as_written(&leaf.name);
    let column = leaf.column;
    let text = value.to_string();
    let wanted = column.to_type();
    // What the value would be if it were read as a number or a time. `08` is a number then.
    let number = Number::parse(&text).ok();
    let time = plain::time(&text);
    let would_fit = |value: Value| LeafValues::default().add(&value, leaf).is_some();
    let is_convertible = match wanted.time_kind() {
        Some(kind) => time
            .is_some_and(|time| time.with_kind(kind) == time && would_fit(Value::Time(time.with_kind(kind)))),
        None if wanted == Type::Text => would_fit(Value::text(&text)),
        None if wanted == Type::Bool => plain::bool(&text).is_some(),
        None => number.is_some_and(|number| would_fit(Value::Number(number))),
    };
    let help = if !leaf.path.is_empty() {
        "change the values with `set`".into()
    } else if is_convertible {
        format!("convert the field with `types = {{{name}: {wanted}}}`")
    } else if wanted == Type::Date && time.is_some() {
        format!("keep only the day with `set {name} = date({name})`")
    } else if wanted == Type::Number && number.is_some() {
        format!(
            "copy the earlier rows to a new folder `with types = {{{name}: float}}` and append to that \
             folder"
        )
    } else {
        "change such values with `set`, or drop them with `where`".into()
    };
    let name = &leaf.name;
    let text = quote(&text);
    Error::new(format!("field `{name}`: {text} does not fit {column}, its type in the existing parts"))
        .with_help(format!("nothing was added; {help}, or {HELP_ANOTHER_FOLDER}"))
}
