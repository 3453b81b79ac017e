//! Reads the Arrow arrays that have no children. Their values are copied into Parquet's plain encoding, which is
//! nearly the same, and are then converted as the values of a Parquet file are.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, GenericByteArray};
use arrow_buffer::{ArrowNativeType, i256};
use arrow_schema::{DataType, TimeUnit};
use num_bigint::BigInt;
use parquet::basic::Type as Physical;

use super::read::unexpected;
use super::rows::{Room, Rows};
use crate::data::{Column, Number, Slice, Time, Value};
use crate::error::{Error, Result};
use crate::formats::column_types::ColumnType;
use crate::formats::parquet::{PlainValues, convert};

/// At least one of the rows is not null.
pub fn read_leaf(array: &dyn Array, column: ColumnType, rows: &Rows, room: &mut Room) -> Result<Column> {
    match (column, array.as_primitive_opt::<Decimal256Type>()) {
        (ColumnType::Null, _) => return Ok(Column::NULL),
        (ColumnType::Unsupported, _) => return Err(Error::new("mrflow has no type for its values")),
        (ColumnType::Decimal { scale, .. }, Some(decimals)) => {
            let values = rows.map(|row| row.map_or(Ok(Value::Null), |row| exact(decimals.value(row), scale)));
            return Ok(Column::from_values(values.into_iter().collect::<Result<Vec<_>>>()?));
        }
        _ => {}
    }
    let values = plain_values(array, column, rows, room)?;
    let present_count = values.count as u32;
    let has_nulls = values.count < rows.count();
    let converted = convert(values, column, None, has_nulls);
    if let Some((_, error)) = converted.failures.into_iter().next() {
        return Err(error);
    }
    if !has_nulls {
        return Ok(converted.column);
    }
    let mut seen = 0;
    let position = |row: Option<usize>| {
        seen += u32::from(row.is_some());
        if row.is_some() { seen - 1 } else { present_count }
    };
    Ok(converted.column.gather(&rows.map(position)))
}

/// A decimal of 256 bits may have more digits than a number. It is then refused, and not rounded.
fn exact(mantissa: i256, scale: u32) -> Result<Value> {
    let mantissa = BigInt::from_signed_bytes_le(&mantissa.to_le_bytes());
    let number = Number::from_big(mantissa.clone(), scale)?;
    if BigInt::from(number.mantissa()) * BigInt::from(10).pow(scale - number.scale()) != mantissa {
        return Err(Error::new(format!("a decimal has more than {} digits", Number::DIGITS)));
    }
    Ok(Value::Number(number))
}

fn values<T: ArrowPrimitiveType>(array: &dyn Array) -> &[T::Native] {
    array.as_primitive::<T>().values()
}

fn fixed<const WIDTH: usize>(physical: Physical, values: Vec<[u8; WIDTH]>) -> PlainValues {
    let count = values.len();
    PlainValues { physical, width: Some(WIDTH), bytes: values.into_flattened(), slices: Vec::new(), count }
}

/// Integers of any width, each multiplied by `factor`. One that overflows is no valid time either.
fn integers<T: ArrowPrimitiveType<Native: Into<i64>>>(
    array: &dyn Array,
    rows: &Rows,
    factor: i64,
) -> PlainValues {
    let integers = match factor {
        1 => rows.present(values::<T>(array), |integer| integer.into().to_le_bytes()),
        _ => rows.present(values::<T>(array), |integer| integer.into().saturating_mul(factor).to_le_bytes()),
    };
    fixed(Physical::INT64, integers)
}

/// The values of the rows that are not null.
fn plain_values(array: &dyn Array, column: ColumnType, rows: &Rows, room: &mut Room) -> Result<PlainValues> {
    use DataType::*;
    use TimeUnit::*;
    Ok(match array.data_type() {
        Boolean => {
            let flags = array.as_boolean().values();
            fixed(Physical::BOOLEAN, rows.map_present(|row| [u8::from(flags.value(row))]))
        }
        Int8 if column == ColumnType::Bool => {
            fixed(Physical::BOOLEAN, rows.present(values::<Int8Type>(array), i8::to_le_bytes))
        }
        Int8 => integers::<Int8Type>(array, rows, 1),
        Int16 => integers::<Int16Type>(array, rows, 1),
        Int32 => integers::<Int32Type>(array, rows, 1),
        Int64 => integers::<Int64Type>(array, rows, 1),
        UInt8 => integers::<UInt8Type>(array, rows, 1),
        UInt16 => integers::<UInt16Type>(array, rows, 1),
        UInt32 => integers::<UInt32Type>(array, rows, 1),
        UInt64 => fixed(Physical::INT64, rows.present(values::<UInt64Type>(array), u64::to_le_bytes)),
        Float16 => {
            let floats = rows.present(values::<Float16Type>(array), half::f16::to_le_bytes);
            fixed(Physical::FIXED_LEN_BYTE_ARRAY, floats)
        }
        Float32 => fixed(Physical::FLOAT, rows.present(values::<Float32Type>(array), f32::to_le_bytes)),
        Float64 => fixed(Physical::DOUBLE, rows.present(values::<Float64Type>(array), f64::to_le_bytes)),
        Decimal32(..) => integers::<Decimal32Type>(array, rows, 1),
        Decimal64(..) => integers::<Decimal64Type>(array, rows, 1),
        Decimal128(..) => decimals(values::<Decimal128Type>(array), column, rows),
        Date32 => fixed(Physical::INT32, rows.present(values::<Date32Type>(array), i32::to_le_bytes)),
        Date64 => {
            let day = |milliseconds: i64| milliseconds.div_euclid(1000 * Time::SECONDS_PER_DAY).to_le_bytes();
            fixed(Physical::INT64, rows.present(values::<Date64Type>(array), day))
        }
        Timestamp(Second, _) => integers::<TimestampSecondType>(array, rows, 1000),
        Timestamp(Millisecond, _) => integers::<TimestampMillisecondType>(array, rows, 1),
        Timestamp(Microsecond, _) => integers::<TimestampMicrosecondType>(array, rows, 1),
        Timestamp(Nanosecond, _) => integers::<TimestampNanosecondType>(array, rows, 1),
        Time32(Second) => integers::<Time32SecondType>(array, rows, 1000),
        Time32(Millisecond) => integers::<Time32MillisecondType>(array, rows, 1),
        Time64(Microsecond) => integers::<Time64MicrosecondType>(array, rows, 1),
        Time64(Nanosecond) => integers::<Time64NanosecondType>(array, rows, 1),
        Duration(Second) => integers::<DurationSecondType>(array, rows, 1),
        Duration(Millisecond) => integers::<DurationMillisecondType>(array, rows, 1),
        Duration(Microsecond) => integers::<DurationMicrosecondType>(array, rows, 1),
        Duration(Nanosecond) => integers::<DurationNanosecondType>(array, rows, 1),
        Utf8 => strings(array.as_string::<i32>(), rows, room)?,
        LargeUtf8 => strings(array.as_string::<i64>(), rows, room)?,
        Utf8View => {
            let texts = array.as_string_view();
            byte_arrays(rows.map_present(|row| texts.value(row).as_bytes()), room)?
        }
        Binary => byte_arrays(rows.map_present(|row| array.as_binary::<i32>().value(row)), room)?,
        LargeBinary => byte_arrays(rows.map_present(|row| array.as_binary::<i64>().value(row)), room)?,
        BinaryView => byte_arrays(rows.map_present(|row| array.as_binary_view().value(row)), room)?,
        FixedSizeBinary(_) => {
            byte_arrays(rows.map_present(|row| array.as_fixed_size_binary().value(row)), room)?
        }
        _ => return Err(unexpected(array)),
    })
}

/// Parquet keeps decimals of up to 18 digits in 64 bits, which is faster to convert.
fn decimals(mantissas: &[i128], column: ColumnType, rows: &Rows) -> PlainValues {
    let narrow = |mantissa: i128| mantissa as i64;
    // Some programs do not keep their values within the precision.
    let are_narrow = || !rows.present(mantissas, |wide| wide == i128::from(narrow(wide))).contains(&false);
    if matches!(column, ColumnType::Decimal { precision: ..=18, .. }) && are_narrow() {
        fixed(Physical::INT64, rows.present(mantissas, |mantissa| narrow(mantissa).to_le_bytes()))
    } else {
        fixed(Physical::FIXED_LEN_BYTE_ARRAY, rows.present(mantissas, i128::to_be_bytes))
    }
}

/// The strings of adjacent rows are copied in one step, with nothing between them.
fn strings<T: ByteArrayType>(
    array: &GenericByteArray<T>,
    rows: &Rows,
    room: &mut Room,
) -> Result<PlainValues> {
    let one_by_one = || rows.map_present(|row| AsRef::<[u8]>::as_ref(array.value(row)));
    let Rows::Range(range) = rows else { return byte_arrays(one_by_one(), room) };
    let offsets = &array.value_offsets()[range.start..=range.end];
    let first = offsets[0].as_usize();
    let bytes = &array.value_data()[first..offsets[range.len()].as_usize()];
    // Not every program checks its strings, and two halves of a character would be UTF-8 together.
    let is_in_character =
        |offset: &T::Offset| matches!(bytes.get(offset.as_usize() - first), Some(0x80..0xC0));
    if offsets.iter().any(is_in_character) {
        return byte_arrays(one_by_one(), room);
    }
    room.take(bytes.len())?;
    let slice = |ends: &[T::Offset]| Slice::new(ends[0].as_usize() - first, ends[1].as_usize() - first);
    Ok(variable(bytes.to_vec(), offsets.windows(2).map(slice).collect()))
}

fn byte_arrays(arrays: Vec<&[u8]>, room: &mut Room) -> Result<PlainValues> {
    let length = arrays.iter().map(|array| array.len() + 1).sum();
    room.take(length)?;
    let mut bytes = Vec::with_capacity(length);
    let add = |array: &&[u8]| {
        let start = bytes.len();
        bytes.extend_from_slice(array);
        bytes.push(0);
        Slice::new(start, start + array.len())
    };
    let slices = arrays.iter().map(add).collect();
    Ok(variable(bytes, slices))
}

fn variable(bytes: Vec<u8>, slices: Vec<Slice>) -> PlainValues {
    PlainValues { physical: Physical::BYTE_ARRAY, width: None, bytes, count: slices.len(), slices }
}
