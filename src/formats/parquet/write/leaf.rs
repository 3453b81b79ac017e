//! Turns the values of one leaf into what its Parquet column stores. No value is rounded or cut to fit.

use std::io;

use bytes::Bytes;
use jiff::civil;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::errors::Result;

use super::schema::{HELP_ANOTHER_FOLDER, Leaf};
use crate::data::{
    Batch, Column, Number, Numbers, TextKind, Time, TimeKind, Type, Value, write_json, write_value,
};
use crate::error::Error;
use crate::formats::column_types::{ColumnType, PlainNumber, plain, visit};
use crate::formats::parquet::types::JULIAN_DAY_OF_1970;
use crate::syntax::name_as_written;
use crate::wording::quote;

/// The values of one leaf in one row group. Only the list that suits its type is filled.
#[derive(Default)]
struct LeafValues {
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    flags: Vec<bool>,
    integers: Vec<i64>,
    floats: Vec<f64>,
    singles: Vec<f32>,
    int96_times: Vec<Int96>,
    /// Byte strings end to end, and where each ends.
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

/// The methods that return an `Option` return `None` if the value does not fit the column.
impl LeafValues {
    /// Fails with the first value that does not fit.
    fn add_column(&mut self, column: &Column, rows: usize, leaf: &Leaf) -> Result<(), Value> {
        match column {
            Column::Text(texts) if leaf.path.is_empty() => {
                for (row, text) in texts.iter().enumerate() {
                    self.definitions.push(text.is_some().into());
                    if let Some(text) = text {
                        self.add_text(text, texts.kind, leaf).ok_or_else(|| column.value(row))?;
                    }
                }
            }
            Column::Number(numbers)
                if leaf.column == ColumnType::INT64 && numbers.scale == 0 && leaf.path.is_empty() =>
            {
                self.definitions
                    .extend(numbers.mantissas.iter().map(|&integer| i16::from(integer != Numbers::NULL)));
                self.integers.extend(numbers.mantissas.iter().filter(|&&integer| integer != Numbers::NULL));
            }
            _ => {
                for row in 0..rows {
                    let cell = column.value(row);
                    let mut refused = None;
                    let has_all_keys = visit(&cell, &leaf.path, &mut |value, levels| {
                        self.definitions.push(levels.definition);
                        self.repetitions.push(levels.repetition);
                        if self.add(value, leaf).is_none() {
                            refused.get_or_insert_with(|| value.clone());
                        }
                    });
                    if refused.is_some() || !has_all_keys {
                        return Err(refused.unwrap_or(cell));
                    }
                }
            }
        }
        self.repetitions.resize(self.definitions.len(), 0);
        Ok(())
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
            (ColumnType::Bool, Value::Bool(flag)) => self.flags.push(*flag),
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
                self.add_units(since_midnight, unit.nanoseconds().into())?;
            }
            // Only an `auto` may become a bool, a time or a number. Other text stays text.
            _ if kind != TextKind::Auto => return None,
            ColumnType::Bool => self.flags.push(plain::bool(text)?),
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
            ColumnType::Double => self.floats.push(float),
            ColumnType::Float => {
                // `load` converts a 32-bit float through its text, so the number fits if that text is the same.
                let printed = format!("{float:e}");
                self.singles.push(printed.parse().ok().filter(|single| format!("{single:e}") == printed)?);
            }
            _ => return None,
        }
        Some(())
    }

    fn add_number(&mut self, number: Number, column: ColumnType) -> Option<()> {
        match column {
            ColumnType::Integer { bits, is_signed } => {
                let range = if is_signed { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1i128 << bits };
                // An unsigned number is stored as the signed one with the same bits.
                self.integers.push(number.to_integer().filter(|integer| range.contains(integer))? as i64);
            }
            ColumnType::Decimal { precision, scale } => {
                let mantissa =
                    number.mantissa_at(scale).filter(|mantissa| mantissa.abs() < 10i128.pow(precision))?;
                if precision <= 18 {
                    self.integers.push(mantissa as i64);
                } else {
                    self.add_bytes(|bytes| bytes.extend(mantissa.to_be_bytes()));
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn add_time(&mut self, time: Time, column: ColumnType) -> Option<()> {
        let nanoseconds = time.as_nanoseconds();
        match column {
            ColumnType::Date if time.kind() == TimeKind::Date => {
                self.add_units(nanoseconds, Time::NANOSECONDS_PER_DAY)
            }
            ColumnType::Timestamp { unit, is_utc } if is_utc == (time.kind() == TimeKind::Instant) => {
                self.add_units(nanoseconds, unit.nanoseconds().into())
            }
            ColumnType::Int96 => {
                let day = nanoseconds.div_euclid(Time::NANOSECONDS_PER_DAY) as i64 + JULIAN_DAY_OF_1970;
                let rest = nanoseconds.rem_euclid(Time::NANOSECONDS_PER_DAY);
                self.int96_times.push(vec![rest as u32, (rest >> 32) as u32, day.try_into().ok()?].into());
                Some(())
            }
            _ => None,
        }
    }

    /// Adds this many nanoseconds, if they are a whole number of units.
    fn add_units(&mut self, nanoseconds: i128, unit: i128) -> Option<()> {
        let units = (nanoseconds / unit).try_into().ok()?;
        if nanoseconds % unit != 0 {
            return None;
        }
        self.integers.push(units);
        Some(())
    }

    #[inline]
    fn add_bytes(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        write(&mut self.bytes);
        self.ends.push(self.bytes.len());
    }
}

fn is_exact(column: ColumnType) -> bool {
    matches!(column, ColumnType::Integer { .. } | ColumnType::Decimal { .. })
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
        format!("copy the earlier rows to a new folder `with types = {{{name}: float}}` and append to that")
    } else {
        "change such values with `set`, or leave them out with `where`".into()
    };
    let name = &leaf.name;
    let text = quote(&text);
    Error::new(format!("field `{name}`: {text} does not fit {column}, its type in the parts that are there"))
        .with_help(format!("nothing was added; {help}, or {HELP_ANOTHER_FOLDER}"))
}

pub fn write_leaf(writer: &mut ColumnWriter, leaf: &Leaf, batches: &[Batch]) -> Result<()> {
    let mut values = LeafValues::default();
    for batch in batches {
        let added = values.add_column(&batch.columns[leaf.field], batch.row_count, leaf);
        added.map_err(|value| io::Error::other(does_not_fit_error(&value, leaf)))?;
    }
    let definitions = Some(&values.definitions[..]);
    let repetitions = Some(&values.repetitions[..]);
    let bytes = Bytes::from(values.bytes);
    let starts = [&0].into_iter().chain(&values.ends);
    let strings = starts.zip(&values.ends).map(|(&start, &end)| ByteArray::from(bytes.slice(start..end)));
    match writer {
        ColumnWriter::BoolColumnWriter(writer) => writer.write_batch(&values.flags, definitions, repetitions),
        ColumnWriter::Int32ColumnWriter(writer) => {
            let narrow: Vec<_> = values.integers.iter().map(|&integer| integer as i32).collect();
            writer.write_batch(&narrow, definitions, repetitions)
        }
        ColumnWriter::Int64ColumnWriter(writer) => {
            writer.write_batch(&values.integers, definitions, repetitions)
        }
        ColumnWriter::Int96ColumnWriter(writer) => {
            writer.write_batch(&values.int96_times, definitions, repetitions)
        }
        ColumnWriter::FloatColumnWriter(writer) => {
            writer.write_batch(&values.singles, definitions, repetitions)
        }
        ColumnWriter::DoubleColumnWriter(writer) => {
            writer.write_batch(&values.floats, definitions, repetitions)
        }
        ColumnWriter::ByteArrayColumnWriter(writer) => {
            writer.write_batch(&strings.collect::<Vec<_>>(), definitions, repetitions)
        }
        ColumnWriter::FixedLenByteArrayColumnWriter(writer) => writer.write_batch(
            &strings.map(FixedLenByteArray::from).collect::<Vec<_>>(),
            definitions,
            repetitions,
        ),
    }
    .map(drop)
}
