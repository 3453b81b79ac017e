//! The types of Parquet's columns, as both `load` and `store` see them.

use std::fmt;

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::Type as Schema;

use super::AutoStyle;
use crate::data::Type;

/// How a field is stored: a tree of lists and records, with a column at each leaf.
#[derive(Clone, Debug, PartialEq)]
pub enum StoredType {
    /// An `auto` with no values, which fits any column.
    Unknown,
    /// It has a style if it loads as `auto`.
    Leaf(ColumnType, Option<AutoStyle>),
    List(Box<StoredType>),
    /// A list of records that each have a key and a value.
    Map(Box<StoredType>),
    Record(Vec<(String, StoredType)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Null,
    Bool,
    Integer {
        bits: i8,
        is_signed: bool,
    },
    Decimal {
        precision: u32,
        scale: u32,
    },
    HalfFloat,
    Float,
    Double,
    Date,
    Timestamp {
        unit: TimeUnit,
        is_utc: bool,
    },
    /// The timestamp of older programs, which Spark still writes.
    Int96,
    /// A time of day. It is given as text.
    Clock {
        unit: TimeUnit,
        is_utc: bool,
    },
    String,
    /// Bytes that do not say that they are text.
    Binary,
    Json,
    Uuid,
    Unsupported,
}

/// The nanoseconds in a unit.
pub fn nanoseconds_in(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::MILLIS => 1_000_000,
        TimeUnit::MICROS => 1000,
        TimeUnit::NANOS => 1,
    }
}

impl ColumnType {
    pub const INT64: Self = Self::Integer { bits: 64, is_signed: true };

    /// The day on which an `INT96` starts 1970.
    pub const JULIAN_DAY_OF_1970: i64 = 2_440_588;

    pub fn of(schema: &Schema) -> Self {
        use ConvertedType as Old;
        let info = schema.get_basic_info();
        let integer = |bits, is_signed| Self::Integer { bits, is_signed };
        // The library fills in the older annotation wherever there is one for the newer.
        match (info.logical_type_ref(), info.converted_type(), schema.get_physical_type()) {
            (Some(LogicalType::Unknown), ..) => Self::Null,
            (Some(LogicalType::Timestamp(time)), ..) => {
                Self::Timestamp { unit: time.unit, is_utc: time.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Time(time)), ..) => {
                Self::Clock { unit: time.unit, is_utc: time.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Float16), ..) => Self::HalfFloat,
            (.., Physical::FLOAT) => Self::Float,
            (.., Physical::DOUBLE) => Self::Double,
            (_, Old::DECIMAL, _) => Self::Decimal {
                precision: schema.get_precision().unsigned_abs(),
                scale: schema.get_scale().unsigned_abs(),
            },
            (_, Old::DATE, _) => Self::Date,
            (_, Old::TIMESTAMP_MILLIS, _) => Self::Timestamp { unit: TimeUnit::MILLIS, is_utc: true },
            (_, Old::TIMESTAMP_MICROS, _) => Self::Timestamp { unit: TimeUnit::MICROS, is_utc: true },
            (_, Old::TIME_MILLIS, _) => Self::Clock { unit: TimeUnit::MILLIS, is_utc: true },
            (_, Old::TIME_MICROS, _) => Self::Clock { unit: TimeUnit::MICROS, is_utc: true },
            (_, Old::INT_8, _) => integer(8, true),
            (_, Old::INT_16, _) => integer(16, true),
            (_, Old::UINT_8, _) => integer(8, false),
            (_, Old::UINT_16, _) => integer(16, false),
            (_, Old::UINT_32, _) => integer(32, false),
            (_, Old::UINT_64, _) => integer(64, false),
            (_, Old::JSON, _) => Self::Json,
            (_, Old::UTF8 | Old::ENUM, _) => Self::String,
            (_, Old::INTERVAL | Old::BSON, _) => Self::Unsupported,
            (.., Physical::BOOLEAN) => Self::Bool,
            (.., Physical::INT32) => integer(32, true),
            (.., Physical::INT64) => integer(64, true),
            (.., Physical::INT96) => Self::Int96,
            _ => Self::Binary,
        }
    }

    /// The type that a script sees, unless the column loads as `auto`.
    pub fn to_type(self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Bool => Type::Bool,
            Self::Integer { .. } | Self::Decimal { .. } => Type::Number,
            Self::HalfFloat | Self::Float | Self::Double => Type::Float,
            Self::Date => Type::Date,
            Self::Timestamp { is_utc: false, .. } => Type::DateTime,
            Self::Timestamp { .. } | Self::Int96 => Type::Time,
            Self::Clock { .. } | Self::String | Self::Binary | Self::Uuid => Type::Text,
            Self::Json | Self::Unsupported => Type::Auto,
        }
    }

    pub fn is_writable(self) -> bool {
        !matches!(self, Self::HalfFloat | Self::Unsupported | Self::Decimal { precision: 39.., .. })
    }

    /// The column's entry in a schema.
    pub fn to_schema(self, name: &str, repetition: Repetition) -> Result<Schema, ParquetError> {
        let plain = |physical| Schema::primitive_type_builder(name, physical).with_repetition(repetition);
        let logical = |physical, logical| plain(physical).with_logical_type(Some(logical));
        match self {
            Self::Null => logical(Physical::INT32, LogicalType::Unknown),
            Self::Bool => plain(Physical::BOOLEAN),
            Self::Integer { bits: 32, is_signed: true } => plain(Physical::INT32),
            Self::Integer { bits: 64, is_signed: true } => plain(Physical::INT64),
            Self::Integer { bits, is_signed } => {
                let physical = if bits == 64 { Physical::INT64 } else { Physical::INT32 };
                logical(physical, LogicalType::integer(bits, is_signed))
            }
            Self::Decimal { precision, scale } => {
                let (precision, scale) = (precision as i32, scale as i32);
                let decimal = LogicalType::decimal(scale, precision);
                let builder = match precision {
                    ..=9 => logical(Physical::INT32, decimal),
                    10..=18 => logical(Physical::INT64, decimal),
                    _ => logical(Physical::FIXED_LEN_BYTE_ARRAY, decimal).with_length(16),
                };
                builder.with_precision(precision).with_scale(scale)
            }
            Self::Float => plain(Physical::FLOAT),
            Self::Double => plain(Physical::DOUBLE),
            Self::Date => logical(Physical::INT32, LogicalType::Date),
            Self::Timestamp { unit, is_utc } => {
                logical(Physical::INT64, LogicalType::timestamp(is_utc, unit))
            }
            Self::Int96 => plain(Physical::INT96),
            Self::Clock { unit, is_utc } => {
                let physical = if unit == TimeUnit::MILLIS { Physical::INT32 } else { Physical::INT64 };
                logical(physical, LogicalType::time(is_utc, unit))
            }
            Self::String => logical(Physical::BYTE_ARRAY, LogicalType::String),
            Self::Binary => plain(Physical::BYTE_ARRAY),
            Self::Json => logical(Physical::BYTE_ARRAY, LogicalType::Json),
            Self::Uuid => logical(Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::Uuid).with_length(16),
            Self::HalfFloat | Self::Unsupported => {
                return Err(ParquetError::General(format!("mrflow cannot write {self}")));
            }
        }
        .build()
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer { bits, is_signed } => {
                write!(formatter, "{}INT{bits}", if *is_signed { "" } else { "U" })
            }
            Self::Decimal { precision, scale } => write!(formatter, "DECIMAL({precision},{scale})"),
            Self::Timestamp { unit, is_utc: true } => write!(formatter, "TIMESTAMP({unit:?}) in UTC"),
            Self::Timestamp { unit, is_utc: false } => write!(formatter, "TIMESTAMP({unit:?}) with no zone"),
            Self::Clock { unit, .. } => write!(formatter, "TIME({unit:?})"),
            Self::Bool => formatter.write_str("BOOLEAN"),
            Self::HalfFloat => formatter.write_str("FLOAT16"),
            Self::Unsupported => formatter.write_str("INTERVAL or BSON"),
            _ => formatter.write_str(&format!("{self:?}").to_uppercase()),
        }
    }
}

impl fmt::Display for StoredType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => formatter.write_str("null"),
            Self::Leaf(column, _) => write!(formatter, "{column}"),
            Self::List(item) | Self::Map(item) => write!(formatter, "[{item}]"),
            Self::Record(fields) => {
                let fields: Vec<_> = fields.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
                write!(formatter, "{{{}}}", fields.join(", "))
            }
        }
    }
}
