//! The types that columns have in a file, as both `load` and `store` see them. They are those of Parquet, whose
//! types are the most detailed of all the formats.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::auto_style::AutoStyle;
use crate::data::Type;

/// What the plan knows about where the values of a stored field come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Hint {
    #[default]
    None,
    /// They come unchanged from JSON, where each value shows whether it is a number.
    Json,
    /// They come unchanged from columns of this type.
    Stored(StoredType),
    /// They are calculated from decimals, so they are integers only by chance.
    Decimal,
}

/// How a field is stored: a tree of lists and records, with a column at each leaf.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StoredType {
    /// An `auto` with no values, which fits any column.
    Unknown,
    /// One column. It has a style if it loads as `auto`.
    Leaf(ColumnType, Option<AutoStyle>),
    List(Box<StoredType>),
    /// A list of records that each have a key and a value.
    Map(Box<StoredType>),
    Record(Vec<(String, StoredType)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// A time of day. It loads as text.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeUnit {
    Millis,
    Micros,
    Nanos,
}

impl TimeUnit {
    pub fn nanoseconds(self) -> i64 {
        match self {
            Self::Millis => 1_000_000,
            Self::Micros => 1000,
            Self::Nanos => 1,
        }
    }

    /// How many units these nanoseconds are, if that is a whole number that fits in 64 bits.
    #[inline]
    pub fn count(self, nanoseconds: i128) -> Option<i64> {
        let unit = self.nanoseconds();
        // A division of 64 bits is several times as fast.
        let units = match i64::try_from(nanoseconds) {
            Ok(small) => small / unit,
            Err(_) => (nanoseconds / i128::from(unit)).try_into().ok()?,
        };
        if i128::from(units) * i128::from(unit) == nanoseconds { Some(units) } else { None }
    }
}

impl fmt::Display for TimeUnit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&format!("{self:?}").to_uppercase())
    }
}

impl ColumnType {
    pub const INT64: Self = Self::Integer { bits: 64, is_signed: true };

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
}

impl StoredType {
    /// The type that a script sees.
    pub fn to_type(&self) -> Type {
        match self {
            Self::Unknown | Self::Leaf(_, Some(_)) => Type::Auto,
            Self::Leaf(column, None) => column.to_type(),
            Self::List(item) | Self::Map(item) => Type::list_of(item.to_type()),
            Self::Record(fields) => {
                Type::Record(fields.iter().map(|(name, field)| (name.clone(), field.to_type())).collect())
            }
        }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer { bits, is_signed } => {
                write!(formatter, "{}INT{bits}", if *is_signed { "" } else { "U" })
            }
            Self::Decimal { precision, scale } => write!(formatter, "DECIMAL({precision},{scale})"),
            Self::Timestamp { unit, is_utc: true } => write!(formatter, "TIMESTAMP({unit}) in UTC"),
            Self::Timestamp { unit, is_utc: false } => write!(formatter, "TIMESTAMP({unit}) with no zone"),
            Self::Clock { unit, .. } => write!(formatter, "TIME({unit})"),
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
