//! Translates between mrflow's column types and the schemas of the `parquet` crate.

use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit as LibraryUnit, Type as Physical};
use parquet::errors::ParquetError;
use parquet::schema::types::Type as Schema;

use crate::formats::column_types::{ColumnType, TimeUnit};

/// An `INT96` counts Julian days, and this is the first day of 1970.
pub const JULIAN_DAY_OF_1970: i64 = 2_440_588;

/// The type of a leaf of a schema.
pub fn column_type(schema: &Schema) -> ColumnType {
    use ConvertedType as Old;
    let info = schema.get_basic_info();
    let integer = |bits, is_signed| ColumnType::Integer { bits, is_signed };
    // The library fills in the older annotation wherever there is one for the newer.
    match (info.logical_type_ref(), info.converted_type(), schema.get_physical_type()) {
        (Some(LogicalType::Unknown), ..) => ColumnType::Null,
        (Some(LogicalType::Timestamp(time)), ..) => {
            ColumnType::Timestamp { unit: from_library_unit(time.unit), is_utc: time.is_adjusted_to_u_t_c }
        }
        (Some(LogicalType::Time(time)), ..) => {
            ColumnType::Clock { unit: from_library_unit(time.unit), is_utc: time.is_adjusted_to_u_t_c }
        }
        (Some(LogicalType::Uuid), ..) => ColumnType::Uuid,
        (Some(LogicalType::Float16), ..) => ColumnType::HalfFloat,
        (.., Physical::FLOAT) => ColumnType::Float,
        (.., Physical::DOUBLE) => ColumnType::Double,
        (_, Old::DECIMAL, _) => ColumnType::Decimal {
            precision: schema.get_precision().unsigned_abs(),
            scale: schema.get_scale().unsigned_abs(),
        },
        (_, Old::DATE, _) => ColumnType::Date,
        (_, Old::TIMESTAMP_MILLIS, _) => ColumnType::Timestamp { unit: TimeUnit::Millis, is_utc: true },
        (_, Old::TIMESTAMP_MICROS, _) => ColumnType::Timestamp { unit: TimeUnit::Micros, is_utc: true },
        (_, Old::TIME_MILLIS, _) => ColumnType::Clock { unit: TimeUnit::Millis, is_utc: true },
        (_, Old::TIME_MICROS, _) => ColumnType::Clock { unit: TimeUnit::Micros, is_utc: true },
        (_, Old::INT_8, _) => integer(8, true),
        (_, Old::INT_16, _) => integer(16, true),
        (_, Old::UINT_8, _) => integer(8, false),
        (_, Old::UINT_16, _) => integer(16, false),
        (_, Old::UINT_32, _) => integer(32, false),
        (_, Old::UINT_64, _) => integer(64, false),
        (_, Old::JSON, _) => ColumnType::Json,
        (_, Old::UTF8 | Old::ENUM, _) => ColumnType::String,
        (_, Old::INTERVAL | Old::BSON, _) => ColumnType::Unsupported,
        (.., Physical::BOOLEAN) => ColumnType::Bool,
        (.., Physical::INT32) => integer(32, true),
        (.., Physical::INT64) => integer(64, true),
        (.., Physical::INT96) => ColumnType::Int96,
        _ => ColumnType::Binary,
    }
}

pub fn is_writable(column: ColumnType) -> bool {
    !matches!(
        column,
        ColumnType::HalfFloat | ColumnType::Unsupported | ColumnType::Decimal { precision: 39.., .. }
    )
}

/// The column's entry in a schema.
pub fn to_schema(column: ColumnType, name: &str, repetition: Repetition) -> Result<Schema, ParquetError> {
    let plain = |physical| Schema::primitive_type_builder(name, physical).with_repetition(repetition);
    let logical = |physical, logical| plain(physical).with_logical_type(Some(logical));
    match column {
        ColumnType::Null => logical(Physical::INT32, LogicalType::Unknown),
        ColumnType::Bool => plain(Physical::BOOLEAN),
        ColumnType::Integer { bits: 32, is_signed: true } => plain(Physical::INT32),
        ColumnType::Integer { bits: 64, is_signed: true } => plain(Physical::INT64),
        ColumnType::Integer { bits, is_signed } => {
            let physical = if bits == 64 { Physical::INT64 } else { Physical::INT32 };
            logical(physical, LogicalType::integer(bits, is_signed))
        }
        ColumnType::Decimal { precision, scale } => {
            let precision = precision as i32;
            let scale = scale as i32;
            let decimal = LogicalType::decimal(scale, precision);
            let builder = match precision {
                ..=9 => logical(Physical::INT32, decimal),
                10..=18 => logical(Physical::INT64, decimal),
                _ => logical(Physical::FIXED_LEN_BYTE_ARRAY, decimal).with_length(16),
            };
            builder.with_precision(precision).with_scale(scale)
        }
        ColumnType::Float => plain(Physical::FLOAT),
        ColumnType::Double => plain(Physical::DOUBLE),
        ColumnType::Date => logical(Physical::INT32, LogicalType::Date),
        ColumnType::Timestamp { unit, is_utc } => {
            logical(Physical::INT64, LogicalType::timestamp(is_utc, to_library_unit(unit)))
        }
        ColumnType::Int96 => plain(Physical::INT96),
        ColumnType::Clock { unit, is_utc } => {
            let physical = if unit == TimeUnit::Millis { Physical::INT32 } else { Physical::INT64 };
            logical(physical, LogicalType::time(is_utc, to_library_unit(unit)))
        }
        ColumnType::String => logical(Physical::BYTE_ARRAY, LogicalType::String),
        ColumnType::Binary => plain(Physical::BYTE_ARRAY),
        ColumnType::Json => logical(Physical::BYTE_ARRAY, LogicalType::Json),
        ColumnType::Uuid => logical(Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::Uuid).with_length(16),
        ColumnType::HalfFloat | ColumnType::Unsupported => {
            return Err(ParquetError::General(format!("mrflow cannot write {column}")));
        }
    }
    .build()
}

fn from_library_unit(unit: LibraryUnit) -> TimeUnit {
    match unit {
        LibraryUnit::MILLIS => TimeUnit::Millis,
        LibraryUnit::MICROS => TimeUnit::Micros,
        LibraryUnit::NANOS => TimeUnit::Nanos,
    }
}

fn to_library_unit(unit: TimeUnit) -> LibraryUnit {
    match unit {
        TimeUnit::Millis => LibraryUnit::MILLIS,
        TimeUnit::Micros => LibraryUnit::MICROS,
        TimeUnit::Nanos => LibraryUnit::NANOS,
    }
}
