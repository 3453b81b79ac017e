//! Translates the types of Arrow into the types that columns have in files.

use arrow_schema::{DataType, Field, TimeUnit as ArrowUnit};

use crate::formats::column_types::{ColumnType, StoredType, TimeUnit};
use crate::formats::limits::MAX_NESTING;
use crate::formats::read::first_repeated;

// An extension type is a new meaning for one of Arrow's types.
pub const JSON_EXTENSION: &str = "arrow.json";
pub const UUID_EXTENSION: &str = "arrow.uuid";
const BOOL_EXTENSION: &str = "arrow.bool8";

const UNSUPPORTED: StoredType = StoredType::Leaf(ColumnType::Unsupported, None);

pub fn with_extension(field: Field, extension: &str) -> Field {
    field.with_metadata([("ARROW:extension:name".to_owned(), extension.to_owned())])
}

pub fn stored_type(field: &Field) -> StoredType {
    type_at_depth(field.data_type(), field.extension_type_name(), 0)
}

fn type_at_depth(data_type: &DataType, extension: Option<&str>, depth: usize) -> StoredType {
    use DataType::*;
    let child = |field: &Field| type_at_depth(field.data_type(), field.extension_type_name(), depth + 1);
    match data_type {
        _ if depth > MAX_NESTING => UNSUPPORTED,
        Dictionary(_, values) => type_at_depth(values, extension, depth + 1),
        RunEndEncoded(_, values) => child(values),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            StoredType::List(child(item).into())
        }
        Map(entries, _) => match entries.data_type() {
            // Programs give different names to the two fields of an entry.
            Struct(fields) if let [key, value] = &fields[..] => {
                let entry = vec![("key".into(), child(key)), ("value".into(), child(value))];
                StoredType::Map(StoredType::Record(entry).into())
            }
            _ => UNSUPPORTED,
        },
        Struct(fields) => {
            let names: Vec<_> = fields.iter().map(|field| field.name()).collect();
            if first_repeated(&names).is_some() {
                return UNSUPPORTED;
            }
            StoredType::Record(fields.iter().map(|field| (field.name().clone(), child(field))).collect())
        }
        _ => StoredType::Leaf(column_type(data_type, extension), None),
    }
}

fn column_type(data_type: &DataType, extension: Option<&str>) -> ColumnType {
    use DataType::*;
    match (data_type, extension) {
        (Utf8 | LargeUtf8 | Utf8View, Some(JSON_EXTENSION)) => ColumnType::Json,
        (Utf8 | LargeUtf8 | Utf8View, _) => ColumnType::String,
        (FixedSizeBinary(16), Some(UUID_EXTENSION)) => ColumnType::Uuid,
        (Int8, Some(BOOL_EXTENSION)) | (Boolean, _) => ColumnType::Bool,
        (Null, _) => ColumnType::Null,
        // Its numbers or bytes mean something else. A period of pandas, for example, is a count since 1970.
        (_, Some(_)) => ColumnType::Unsupported,
        _ if data_type.is_integer() => ColumnType::Integer {
            bits: 8 * data_type.primitive_width().unwrap_or(8) as i8,
            is_signed: data_type.is_signed_integer(),
        },
        (Float16, _) => ColumnType::HalfFloat,
        (Float32, _) => ColumnType::Float,
        (Float64, _) => ColumnType::Double,
        (
            &Decimal32(precision, scale @ 0..)
            | &Decimal64(precision, scale @ 0..)
            | &Decimal128(precision, scale @ 0..)
            | &Decimal256(precision, scale @ 0..),
            _,
        ) => ColumnType::Decimal { precision: precision.into(), scale: scale.unsigned_abs().into() },
        (Date32 | Date64, _) => ColumnType::Date,
        (Timestamp(unit, zone), _) => {
            ColumnType::Timestamp { unit: stored_unit(*unit), is_utc: zone.is_some() }
        }
        (Time32(unit) | Time64(unit), _) => ColumnType::Clock { unit: stored_unit(*unit), is_utc: false },
        // In a script, the difference of two times is a number of seconds.
        (Duration(ArrowUnit::Second), _) => ColumnType::INT64,
        (Duration(unit), _) => {
            ColumnType::Decimal { precision: 19, scale: 9 - stored_unit(*unit).nanoseconds().ilog10() }
        }
        (Binary | LargeBinary | BinaryView | FixedSizeBinary(_), _) => ColumnType::Binary,
        _ => ColumnType::Unsupported,
    }
}

/// Files have no unit of whole seconds, so such values are multiplied by 1000.
fn stored_unit(unit: ArrowUnit) -> TimeUnit {
    match unit {
        ArrowUnit::Second | ArrowUnit::Millisecond => TimeUnit::Millis,
        ArrowUnit::Microsecond => TimeUnit::Micros,
        ArrowUnit::Nanosecond => TimeUnit::Nanos,
    }
}
