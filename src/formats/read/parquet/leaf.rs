//! One stored Parquet column: what its numbers and bytes mean, and reading them into a `Column`.

use std::sync::Arc;

use jiff::{SignedDuration, civil};
use num_bigint::BigInt;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;

use crate::data::{Column, ColumnBuilder, Number, Numbers, TextBuilder, TextKind, Time, TimeKind, Value};
use crate::error::{Error, Result};
use crate::formats::read::json_scanner;
use crate::formats::write::{AutoStyle, ColumnType, nanoseconds_in};

/// The value of a stored integer.
fn whole_value(column: ColumnType, whole: i128) -> Result<Value> {
    let time = |nanoseconds, kind| Time::new(nanoseconds, kind).map(Value::Time);
    match column {
        ColumnType::Decimal { scale, .. } => Ok(Value::Number(Number::new(whole, scale)?)),
        ColumnType::Integer { .. } => Ok(Value::Number(Number::new(whole, 0)?)),
        ColumnType::Date => time(whole * Time::NANOSECONDS_PER_DAY, TimeKind::Date),
        ColumnType::Timestamp { unit, is_utc } => time(
            whole * i128::from(nanoseconds_in(unit)),
            if is_utc { TimeKind::Instant } else { TimeKind::DateTime },
        ),
        ColumnType::Clock { unit, .. } => {
            let since = SignedDuration::from_nanos((whole as i64).saturating_mul(nanoseconds_in(unit)));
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
        (ColumnType::Decimal { .. }, [first, rest @ ..]) if bytes.len() <= 16 => whole_value(
            column,
            rest.iter().fold((*first as i8).into(), |high: i128, &low| high << 8 | i128::from(low)),
        ),
        (ColumnType::Decimal { scale, .. }, _) => {
            Ok(Value::Number(Number::from_big(BigInt::from_signed_bytes_be(bytes), scale)?))
        }
        (ColumnType::Json, _) => {
            json_scanner::parse(text(bytes)?).ok_or_else(|| Error::new("a value is not JSON"))
        }
        (ColumnType::Uuid, _) if bytes.len() == 16 => {
            let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            Ok(Value::text(&[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")))
        }
        (ColumnType::HalfFloat, &[low, high]) => float(half_float(u16::from_le_bytes([low, high])))
            .map(|float| Value::float(float).unwrap_or_default()),
        _ => Err(Error::new("mrflow has no type for its values")),
    }
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::new("a value is binary data, not UTF-8 text"))
}

/// NaN stays, since in a column it stands for null, as it does in the tools that write it.
fn float(float: f64) -> Result<f64> {
    if float.is_infinite() { Err(Error::new("a float is infinite")) } else { Ok(float + 0.0) }
}

/// One sign bit, five of exponent and ten of fraction.
fn half_float(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

/// A leaf's share of some rows. A leaf that is in no list has one entry for each row.
pub struct Entries {
    /// Null where an entry is not fully defined.
    pub values: Column,
    count: usize,
    /// Empty where the schema leaves no choice.
    definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    deepest: i16,
    /// The first entry that is not yet part of a value.
    pub next: usize,
    /// The first row whose value cannot be used, and why.
    pub fault: Option<(usize, Error)>,
}

impl Entries {
    /// Reads exactly `rows` rows. `deepest` is the definition level of a value that is present.
    pub fn read(
        reader: &mut ColumnReader,
        column: ColumnType,
        style: Option<&AutoStyle>,
        deepest: i16,
        rows: usize,
    ) -> Result<Self> {
        let (definitions, repetitions) = (Vec::new(), Vec::new());
        let mut entries =
            Self { values: Column::NULL, count: 0, definitions, repetitions, deepest, next: 0, fault: None };
        let is_unsigned = matches!(column, ColumnType::Integer { is_signed: false, .. });
        let kind = style.map_or(TextKind::Plain, AutoStyle::text_kind);
        entries.values = match reader {
            ColumnReader::BoolColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.convert(&stored, |&flag| Ok(Value::Bool(flag)))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                let widen = |whole: i32| if is_unsigned { (whole as u32).into() } else { whole.into() };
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
                    let days = day - i128::from(ColumnType::JULIAN_DAY_OF_1970);
                    Time::new(days * Time::NANOSECONDS_PER_DAY + (high << 32 | low), TimeKind::Instant)
                        .map(Value::Time)
                })
            }
            ColumnReader::FloatColumnReader(reader) => {
                // Taken as it prints, so that 0.1 does not become 0.10000000149.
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

    /// The definition level of the next entry.
    pub fn definition(&self) -> Option<i16> {
        (self.next < self.count).then(|| self.definitions.get(self.next).copied().unwrap_or(self.deepest))
    }

    fn fetch<T: DataType>(&mut self, reader: &mut ColumnReaderImpl<T>, rows: usize) -> Result<Vec<T::T>> {
        let mut stored = Vec::with_capacity(rows);
        let read =
            reader.read_records(rows, Some(&mut self.definitions), Some(&mut self.repetitions), &mut stored);
        let (records, _, count) = read.map_err(super::damaged)?;
        self.count = count;
        if records == rows { Ok(stored) } else { Err(super::damaged("a column ends early")) }
    }

    /// Calls `add` with each entry's stored value, if it has one. If that fails, it is called again without.
    #[inline]
    fn each<T>(&mut self, stored: &[T], mut add: impl FnMut(Option<&T>) -> Result<()>) {
        let mut stored = stored.iter();
        for entry in 0..self.count {
            let is_present = self.definitions.get(entry).is_none_or(|&level| level == self.deepest);
            if let Err(error) = add(if is_present { stored.next() } else { None }) {
                let continued =
                    || self.repetitions.iter().take(entry + 1).filter(|&&level| level > 0).count();
                self.fault.get_or_insert_with(|| (entry.saturating_sub(continued()), error));
                let _ = add(None);
            }
        }
    }

    fn convert<T>(&mut self, stored: &[T], convert: impl Fn(&T) -> Result<Value>) -> Column {
        let mut builder = ColumnBuilder::default();
        self.each(stored, |value| value.map_or(Ok(Value::Null), &convert).map(|value| builder.push(value)));
        builder.finish()
    }

    fn integers(&mut self, stored: &[i64], column: ColumnType) -> Column {
        let scale = match column {
            ColumnType::Integer { is_signed: false, .. } if stored.iter().any(|&whole| whole < 0) => {
                return self.convert(stored, |&whole| whole_value(column, (whole as u64).into()));
            }
            ColumnType::Integer { .. } if !stored.contains(&Numbers::NULL) => 0,
            ColumnType::Decimal { scale, .. }
                if scale <= Numbers::MAX_SCALE.into() && !stored.contains(&Numbers::NULL) =>
            {
                scale
            }
            _ => return self.convert(stored, |&whole| whole_value(column, whole.into())),
        };
        let mut mantissas = Vec::with_capacity(self.count);
        self.each(stored, |whole| {
            mantissas.push(whole.copied().unwrap_or(Numbers::NULL));
            Ok(())
        });
        Numbers { mantissas, scale: scale as u8 }.into()
    }

    fn floats<T>(&mut self, stored: &[T], widen: impl Fn(&T) -> f64) -> Column {
        let mut floats = Vec::with_capacity(self.count);
        self.each(stored, |value| float(value.map_or(f64::NAN, &widen)).map(|float| floats.push(float)));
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
        self.each(stored, |value| {
            value.map(|value| text(bytes(value))).transpose().map(|text| builder.push(text))
        });
        builder.finish()
    }
}
