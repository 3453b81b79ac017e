//! Reads one leaf, which is one stored column, and turns its numbers and bytes into values.

use std::fmt::Display;
use std::sync::Arc;

use jiff::{SignedDuration, civil};
use num_bigint::BigInt;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;

use crate::data::{Column, ColumnBuilder, Number, Numbers, TextBuilder, TextKind, Time, TimeKind, Value};
use crate::error::{Error, Result};
use crate::formats::column_types::{AutoStyle, ColumnType};
use crate::formats::json;
use crate::formats::parquet::types::JULIAN_DAY_OF_1970;

pub fn damaged(cause: impl Display) -> Error {
    Error::new(cause.to_string())
        .with_help("it is cut short, damaged, or not Parquet of a kind that mrflow reads")
}

/// A row whose value cannot be used, and the reason.
pub struct BadRow {
    pub row: usize,
    pub error: Error,
}

/// The value of a stored integer.
fn integer_value(column: ColumnType, integer: i128) -> Result<Value> {
    let time = |nanoseconds, kind| Time::new(nanoseconds, kind).map(Value::Time);
    match column {
        ColumnType::Decimal { scale, .. } => Ok(Value::Number(Number::new(integer, scale)?)),
        ColumnType::Integer { .. } => Ok(Value::Number(Number::new(integer, 0)?)),
        ColumnType::Date => time(integer * Time::NANOSECONDS_PER_DAY, TimeKind::Date),
        ColumnType::Timestamp { unit, is_utc } => time(
            integer * i128::from(unit.nanoseconds()),
            if is_utc { TimeKind::Instant } else { TimeKind::DateTime },
        ),
        ColumnType::Clock { unit, .. } => {
            let since = SignedDuration::from_nanos((integer as i64).saturating_mul(unit.nanoseconds()));
            let clock = civil::Time::midnight().checked_add(since).map(|clock| clock.to_string());
            Ok(Value::text(&clock.unwrap_or("24:00:00".into())))
        }
        _ => bytes_value(column, &[]),
    }
}

/// The value of a stored string of bytes that is not text.
fn bytes_value(column: ColumnType, bytes: &[u8]) -> Result<Value> {
    match (column, bytes) {
        (ColumnType::Null, _) => Ok(Value::Null),
        (ColumnType::Decimal { .. }, [first, rest @ ..]) if bytes.len() <= 16 => integer_value(
            column,
            rest.iter().fold((*first as i8).into(), |high: i128, &low| high << 8 | i128::from(low)),
        ),
        (ColumnType::Decimal { scale, .. }, _) => {
            Ok(Value::Number(Number::from_big(BigInt::from_signed_bytes_be(bytes), scale)?))
        }
        (ColumnType::Json, _) => {
            json::parse_value(text(bytes)?).ok_or_else(|| Error::new("a value is not JSON"))
        }
        (ColumnType::Uuid, _) if bytes.len() == 16 => {
            let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            Ok(Value::text(&[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")))
        }
        (ColumnType::HalfFloat, &[low, high]) => {
            Ok(Value::float(float(half::f16::from_le_bytes([low, high]).to_f64())?).unwrap_or_default())
        }
        _ => Err(Error::new("mrflow has no type for its values")),
    }
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::new("a value is binary data, not UTF-8 text"))
}

/// NaN is kept, because in a column of floats it stands for null, as it does in the tools that write it.
fn float(float: f64) -> Result<f64> {
    if float.is_infinite() { Err(Error::new("a float is infinite")) } else { Ok(float + 0.0) }
}

/// The entries that a leaf has in some rows. A leaf that is in no list has one entry for each row.
pub struct Entries {
    /// A value is null if the definition level of its entry is below `max_definition`.
    pub values: Column,
    count: usize,
    /// `schema.rs` explains these two levels. A list of them is empty if the schema allows only the level 0.
    definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    max_definition: i16,
    /// The index of the next entry to use when lists and records are rebuilt.
    pub next: usize,
    /// The first row whose value cannot be used.
    pub bad_row: Option<BadRow>,
}

pub struct LeafReader<'a> {
    pub reader: ColumnReader,
    pub column: ColumnType,
    pub style: Option<&'a AutoStyle>,
    /// The definition level of a value that is present.
    pub max_definition: i16,
}

impl LeafReader<'_> {
    /// Reads exactly `rows` rows.
    pub fn read(&mut self, rows: usize) -> Result<Entries> {
        let Self { ref mut reader, column, style, max_definition } = *self;
        let mut entries = Entries {
            values: Column::NULL,
            count: 0,
            definitions: Vec::new(),
            repetitions: Vec::new(),
            max_definition,
            next: 0,
            bad_row: None,
        };
        let is_unsigned = matches!(column, ColumnType::Integer { is_signed: false, .. });
        let kind = style.map_or(TextKind::Plain, AutoStyle::text_kind);
        entries.values = match reader {
            ColumnReader::BoolColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.convert(&stored, |&flag| Ok(Value::Bool(flag)))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                let widen = |integer: i32| if is_unsigned { (integer as u32).into() } else { integer.into() };
                let stored: Vec<i64> = entries.fetch(reader, rows)?.into_iter().map(widen).collect();
                entries.integers(&stored, column)
            }
            ColumnReader::Int64ColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.integers(&stored, column)
            }
            ColumnReader::Int96ColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.convert(&stored, |time| {
                    let [low, high, day] = [0, 1, 2].map(|word| i128::from(time.data()[word]));
                    let days = day - i128::from(JULIAN_DAY_OF_1970);
                    Time::new(days * Time::NANOSECONDS_PER_DAY + (high << 32 | low), TimeKind::Instant)
                        .map(Value::Time)
                })
            }
            ColumnReader::FloatColumnReader(reader) => {
                // A 32-bit float is converted through its text, so that 0.1 does not become 0.10000000149.
                let stored = entries.fetch(reader, rows)?;
                entries.floats(&stored, |single| single.to_string().parse().unwrap_or(f64::NAN))
            }
            ColumnReader::DoubleColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.floats(&stored, |&double| double)
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.bytes(&stored, column, kind, |bytes| bytes.data())
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.bytes(&stored, column, kind, |bytes| bytes.data())
            }
        };
        if let Some(style) = style {
            entries.values = style.restore_all(&entries.values, entries.count);
        }
        Ok(entries)
    }
}

impl Entries {
    /// The definition level of the next entry.
    pub fn definition(&self) -> Option<i16> {
        if self.next >= self.count {
            return None;
        }
        Some(self.definitions.get(self.next).copied().unwrap_or(self.max_definition))
    }

    fn fetch<T: DataType>(&mut self, reader: &mut ColumnReaderImpl<T>, rows: usize) -> Result<Vec<T::T>> {
        let mut stored = Vec::with_capacity(rows);
        let read =
            reader.read_records(rows, Some(&mut self.definitions), Some(&mut self.repetitions), &mut stored);
        let (records, _, count) = read.map_err(damaged)?;
        self.count = count;
        if records == rows { Ok(stored) } else { Err(damaged("a column ends early")) }
    }

    /// Calls `add` with each entry's stored value, if it has one. If that fails, it is called
    /// again with `None`.
    #[inline]
    fn for_each_entry<T>(&mut self, stored: &[T], mut add: impl FnMut(Option<&T>) -> Result<()>) {
        let mut stored = stored.iter();
        for entry in 0..self.count {
            let is_present = self.definitions.get(entry).is_none_or(|&level| level == self.max_definition);
            if let Err(error) = add(if is_present { stored.next() } else { None }) {
                if self.bad_row.is_none() {
                    // An entry that continues a list does not start a row.
                    let continuing =
                        self.repetitions.iter().take(entry + 1).filter(|&&level| level > 0).count();
                    self.bad_row = Some(BadRow { row: entry.saturating_sub(continuing), error });
                }
                let _ = add(None);
            }
        }
    }

    fn convert<T>(&mut self, stored: &[T], convert: impl Fn(&T) -> Result<Value>) -> Column {
        let mut builder = ColumnBuilder::default();
        self.for_each_entry(stored, |value| {
            value.map_or(Ok(Value::Null), &convert).map(|value| builder.push(value))
        });
        builder.finish()
    }

    fn integers(&mut self, stored: &[i64], column: ColumnType) -> Column {
        let scale = match column {
            ColumnType::Integer { is_signed: false, .. } if stored.iter().any(|&integer| integer < 0) => {
                return self.convert(stored, |&integer| integer_value(column, (integer as u64).into()));
            }
            ColumnType::Integer { .. } if !stored.contains(&Numbers::NULL) => 0,
            ColumnType::Decimal { scale, .. }
                if scale <= Numbers::MAX_SCALE.into() && !stored.contains(&Numbers::NULL) =>
            {
                scale
            }
            _ => return self.convert(stored, |&integer| integer_value(column, integer.into())),
        };
        let mut mantissas = Vec::with_capacity(self.count);
        self.for_each_entry(stored, |integer| {
            mantissas.push(integer.copied().unwrap_or(Numbers::NULL));
            Ok(())
        });
        Numbers { mantissas, scale: scale as u8 }.into()
    }

    fn floats<T>(&mut self, stored: &[T], widen: impl Fn(&T) -> f64) -> Column {
        let mut floats = Vec::with_capacity(self.count);
        self.for_each_entry(stored, |value| {
            float(value.map_or(f64::NAN, &widen)).map(|float| floats.push(float))
        });
        Column::Float(Arc::new(floats))
    }

    fn bytes<T>(
        &mut self,
        stored: &[T],
        column: ColumnType,
        kind: TextKind,
        bytes: impl Fn(&T) -> &[u8],
    ) -> Column {
        if !matches!(column, ColumnType::String | ColumnType::Binary) {
            return self.convert(stored, |value| bytes_value(column, bytes(value)));
        }
        let mut builder =
            TextBuilder::with_capacity(kind, self.count, stored.iter().map(|value| bytes(value).len()).sum());
        self.for_each_entry(stored, |value| {
            value.map(|value| text(bytes(value))).transpose().map(|text| builder.push(text))
        });
        builder.finish()
    }
}
