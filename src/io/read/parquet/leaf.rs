//! One stored Parquet column: what its numbers and bytes mean, and reading them into a `Column`.

use std::sync::Arc;

use jiff::{SignedDuration, civil};
use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::Type as Schema;

use crate::data::{
    Column, ColumnBuilder, Number, Numbers, TextBuilder, TextKind, Time, TimeKind, Type, Value,
};
use crate::error::{Error, Result};
use crate::io::read::json_scanner;

const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Null,
    Bool,
    /// With its scale.
    Decimal(u32),
    Unsigned,
    Float,
    /// Counted from 1970, in units of so many nanoseconds.
    Time(i64),
    /// Counted from midnight, in the same way. It is given as text.
    Clock(i64),
    Text(TextKind),
    Json,
    Uuid,
    Unsupported,
}

impl Meaning {
    pub fn of(schema: &Schema, is_auto: bool) -> Self {
        use ConvertedType as Old;
        let nanoseconds = |unit| match unit {
            TimeUnit::MILLIS => 1_000_000,
            TimeUnit::MICROS => 1000,
            TimeUnit::NANOS => 1,
        };
        let info = schema.get_basic_info();
        // The library fills in the older annotation wherever there is one for the newer.
        match (info.logical_type_ref(), info.converted_type(), schema.get_physical_type()) {
            (Some(LogicalType::Unknown), ..) => Self::Null,
            (Some(LogicalType::Timestamp(time)), ..) => Self::Time(nanoseconds(time.unit)),
            (Some(LogicalType::Time(time)), ..) => Self::Clock(nanoseconds(time.unit)),
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Float16), ..) | (.., Physical::FLOAT | Physical::DOUBLE) => Self::Float,
            (_, Old::DECIMAL, _) => Self::Decimal(schema.get_scale().unsigned_abs()),
            (_, Old::DATE, _) => Self::Time(DAY),
            (_, Old::TIMESTAMP_MILLIS, _) => Self::Time(1_000_000),
            (_, Old::TIMESTAMP_MICROS, _) => Self::Time(1000),
            (_, Old::TIME_MILLIS, _) => Self::Clock(1_000_000),
            (_, Old::TIME_MICROS, _) => Self::Clock(1000),
            (_, Old::UINT_8 | Old::UINT_16 | Old::UINT_32 | Old::UINT_64, _) => Self::Unsigned,
            (_, Old::JSON, _) => Self::Json,
            (_, Old::INTERVAL | Old::BSON, _) => Self::Unsupported,
            (.., Physical::BOOLEAN) => Self::Bool,
            (.., Physical::INT32 | Physical::INT64) => Self::Decimal(0),
            (.., Physical::INT96) => Self::Time(1),
            _ => Self::Text(if is_auto { TextKind::Auto } else { TextKind::Plain }),
        }
    }

    pub fn of_type(self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool => Type::Bool,
            Self::Decimal(_) | Self::Unsigned => Type::Number,
            Self::Float => Type::Float,
            Self::Time(_) => Type::Time,
            Self::Clock(_) | Self::Text(TextKind::Plain) | Self::Uuid => Type::Text,
            Self::Text(_) | Self::Json | Self::Unsupported => Type::Auto,
        }
    }

    fn whole(self, whole: i128) -> Result<Value> {
        match self {
            Self::Decimal(scale) => Ok(Value::Number(Number::new(whole, scale)?)),
            Self::Unsigned => Ok(Value::Number(Number::new(whole, 0)?)),
            Self::Time(unit) => Time::new(whole * i128::from(unit), TimeKind::Instant).map(Value::Time),
            Self::Clock(unit) => {
                let since = SignedDuration::from_nanos((whole as i64).saturating_mul(unit));
                let clock = civil::Time::midnight().checked_add(since).map(|clock| clock.to_string());
                Ok(Value::text(&clock.unwrap_or("24:00:00".into())))
            }
            _ => self.bytes(&[]),
        }
    }

    fn bytes(self, bytes: &[u8]) -> Result<Value> {
        match (self, bytes) {
            (Self::Null, _) => Ok(Value::Null),
            (Self::Decimal(scale), _) => {
                Ok(Value::Number(Number::from_big(BigInt::from_signed_bytes_be(bytes), scale)?))
            }
            (Self::Json, _) => {
                json_scanner::parse(text(bytes)?).ok_or_else(|| Error::new("a value is not JSON"))
            }
            (Self::Uuid, _) if bytes.len() == 16 => {
                let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                Ok(Value::text(&[&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")))
            }
            (Self::Float, &[low, high]) => float(half_float(u16::from_le_bytes([low, high])))
                .map(|float| Value::float(float).unwrap_or_default()),
            _ => Err(Error::new("mrflow has no type for its values")),
        }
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
    pub fn read(reader: &mut ColumnReader, meaning: Meaning, deepest: i16, rows: usize) -> Result<Self> {
        let (definitions, repetitions) = (Vec::new(), Vec::new());
        let mut entries =
            Self { values: Column::NULL, count: 0, definitions, repetitions, deepest, next: 0, fault: None };
        let is_unsigned = meaning == Meaning::Unsigned;
        entries.values = match reader {
            ColumnReader::BoolColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.convert(&stored, |&flag| Ok(Value::Bool(flag)))
            }
            ColumnReader::Int32ColumnReader(reader) => {
                let widen = |whole: i32| if is_unsigned { (whole as u32).into() } else { whole.into() };
                let stored: Vec<i64> = entries.fetch(reader, rows)?.into_iter().map(widen).collect();
                entries.wholes(&stored, meaning)
            }
            ColumnReader::Int64ColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.wholes(&stored, meaning)
            }
            ColumnReader::Int96ColumnReader(reader) => {
                const JULIAN_DAY_OF_1970: i128 = 2_440_588;
                let stored = entries.fetch(reader, rows)?;
                entries.convert(&stored, |time| {
                    let [low, high, day] = [0, 1, 2].map(|word| i128::from(time.data()[word]));
                    Meaning::Time(1).whole((day - JULIAN_DAY_OF_1970) * i128::from(DAY) + (high << 32 | low))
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
                entries.bytes(&stored, meaning, |bytes| bytes.data())
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                let stored = entries.fetch(reader, rows)?;
                entries.bytes(&stored, meaning, |bytes| bytes.data())
            }
        };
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

    fn wholes(&mut self, stored: &[i64], meaning: Meaning) -> Column {
        let scale = match meaning {
            Meaning::Decimal(scale)
                if scale <= Numbers::LARGEST_SCALE.into() && !stored.contains(&Numbers::NULL) =>
            {
                scale
            }
            Meaning::Unsigned if stored.iter().all(|&whole| whole >= 0) => 0,
            Meaning::Unsigned => return self.convert(stored, |&whole| meaning.whole((whole as u64).into())),
            _ => return self.convert(stored, |&whole| meaning.whole(whole.into())),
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

    fn bytes<T>(&mut self, stored: &[T], meaning: Meaning, bytes: impl Fn(&T) -> &[u8]) -> Column {
        let Meaning::Text(kind) = meaning else {
            return self.convert(stored, |value| meaning.bytes(bytes(value)));
        };
        let mut builder =
            TextBuilder::with_capacity(kind, self.count, stored.iter().map(|value| bytes(value).len()).sum());
        self.each(stored, |value| {
            value.map(|value| text(bytes(value))).transpose().map(|text| builder.push(text))
        });
        builder.finish()
    }
}
