//! Turns the numbers and bytes that a leaf stores into a column.

use std::sync::Arc;

use jiff::{SignedDuration, civil};
use multiversion::multiversion;
use num_bigint::BigInt;
use parquet::basic::Type as Physical;

use super::plain::PlainValues;
use crate::data::search::window;
use crate::data::{Column, ColumnBuilder, Number, Numbers, Slice, TextKind, Texts, Time, TimeKind, Value};
use crate::error::{Error, Result};
use crate::formats::column_types::{AutoStyle, ColumnType, widen_float};
use crate::formats::json;
use crate::formats::parquet::types::JULIAN_DAY_OF_1970;
use crate::formats::records::PADDING_BYTES;

pub struct Converted {
    pub column: Column,
    /// The indexes of the values that cannot be used, with the reasons. These values are null in the column.
    pub failures: Vec<(u32, Error)>,
}

/// Converts values. With `adds_null`, the column gets a null as one more row, from which nulls can be gathered.
pub fn convert(
    values: PlainValues,
    column: ColumnType,
    style: Option<&AutoStyle>,
    adds_null: bool,
) -> Converted {
    let kind = style.map_or(TextKind::Plain, AutoStyle::text_kind);
    let mut converted = match convert_all(&values, column, kind, adds_null) {
        Some(column) => Converted { column, failures: Vec::new() },
        None => convert_each(&values, column, kind, adds_null),
    };
    if let Some(style) = style {
        converted.column = style.restore_all(&converted.column, values.count + usize::from(adds_null));
    }
    converted
}

/// The fast way. It returns `None` if the type or one of the values needs [`convert_each`].
fn convert_all(values: &PlainValues, column: ColumnType, kind: TextKind, adds_null: bool) -> Option<Column> {
    let numbers = |scale: u32| {
        let mut numbers = to_numbers(values, column, scale)?;
        numbers.mantissas.extend(adds_null.then_some(Numbers::NULL));
        Some(numbers)
    };
    match column {
        ColumnType::Integer { .. } => numbers(0).map(Column::from),
        ColumnType::Decimal { scale, .. } => numbers(scale).map(Column::from),
        ColumnType::Date if values.physical == Physical::INT32 => {
            let mut seconds =
                decode(values, |days| i64::from(i32::from_le_bytes(days)) * Time::SECONDS_PER_DAY);
            seconds.extend(adds_null.then_some(Numbers::NULL));
            Column::times(Numbers { mantissas: seconds, scale: 0 }, TimeKind::Date)
        }
        ColumnType::Timestamp { unit, is_utc } => {
            Column::times(numbers(9 - unit.nanoseconds().ilog10())?, timestamp_kind(is_utc))
        }
        ColumnType::Int96 => {
            let nanoseconds =
                (0..values.count).map(|index| small_mantissa(int96_nanoseconds(values.get(index))));
            let mut mantissas: Vec<_> = nanoseconds.collect::<Option<_>>()?;
            mantissas.extend(adds_null.then_some(Numbers::NULL));
            Column::times(Numbers { mantissas, scale: 9 }, TimeKind::Instant)
        }
        ColumnType::Float | ColumnType::Double => {
            let mut floats = match column {
                ColumnType::Float => decode(values, |bytes| widen_float(f32::from_le_bytes(bytes)) + 0.0),
                _ => decode(values, |bytes| f64::from_le_bytes(bytes) + 0.0),
            };
            let has_infinity = floats.iter().fold(false, |found, float| found | float.is_infinite());
            floats.extend(adds_null.then_some(f64::NAN));
            if has_infinity { None } else { Some(Column::Float(Arc::new(floats))) }
        }
        ColumnType::Bool if adds_null => {
            let flags = values.bytes.iter().map(|&byte| Some(byte != 0));
            Some(Column::bools(flags.chain([None]).collect()))
        }
        ColumnType::Bool => Some(Column::Bool(Arc::new(decode(values, |[byte]| byte != 0)))),
        ColumnType::String | ColumnType::Binary if values.physical == Physical::BYTE_ARRAY => {
            let buffer =
                [simdutf8::basic::from_utf8(&values.bytes).ok()?, &"\0".repeat(PADDING_BYTES)].concat();
            let slices = values.slices.iter().copied().chain(adds_null.then_some(Slice::NULL));
            Some(Texts::new(Arc::new(buffer), slices.collect(), kind).into())
        }
        _ => None,
    }
}

/// Decodes values of a fixed width. It leaves room for a null after them.
#[inline(always)]
fn decode<const WIDTH: usize, T>(values: &PlainValues, decode_one: impl Fn([u8; WIDTH]) -> T) -> Vec<T> {
    let (stored, _) = values.bytes.as_chunks::<WIDTH>();
    let mut decoded = Vec::with_capacity(stored.len() + 1);
    decoded.extend(stored.iter().map(|&bytes| decode_one(bytes)));
    decoded
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn to_numbers(values: &PlainValues, column: ColumnType, scale: u32) -> Option<Numbers> {
    let mantissas = match values.physical {
        Physical::INT32 if is_unsigned(column) => decode(values, |bytes| u32::from_le_bytes(bytes).into()),
        Physical::INT32 => decode(values, |bytes| i32::from_le_bytes(bytes).into()),
        Physical::INT64 => {
            let integers = decode(values, i64::from_le_bytes);
            let lowest = if is_unsigned(column) { 0 } else { Numbers::NULL + 1 };
            if integers.iter().fold(false, |found, &integer| found | (integer < lowest)) {
                return None;
            }
            integers
        }
        _ => return wide_decimals(values, scale),
    };
    if scale > Numbers::MAX_SCALE.into() { None } else { Some(Numbers { mantissas, scale: scale as u8 }) }
}

/// Decimals that are stored as bytes often have a far larger scale than they need, as in `DECIMAL(38,18)`.
/// They fit in 64 bits only without the zeros that all of them end with.
fn wide_decimals(values: &PlainValues, scale: u32) -> Option<Numbers> {
    let wide: Vec<_> = (0..values.count).map(|index| big_endian(values.get(index))).collect::<Option<_>>()?;
    let mut zeros = scale.min(Numbers::MAX_SCALE.into());
    let mut divisor = 10i64.pow(zeros);
    let divide = |mantissa: i128, divisor: i64| match small_mantissa(mantissa) {
        Some(small) => (i128::from(small / divisor), small % divisor == 0),
        None => (mantissa / i128::from(divisor), mantissa % i128::from(divisor) == 0),
    };
    for &mantissa in &wide {
        while zeros > 0 && matches!(divide(mantissa, divisor), (_, false)) {
            zeros -= 1;
            divisor /= 10;
        }
    }
    let mantissas = wide.iter().map(|&mantissa| small_mantissa(divide(mantissa, divisor).0));
    let scale = u8::try_from(scale - zeros).ok().filter(|&scale| scale <= Numbers::MAX_SCALE)?;
    Some(Numbers { mantissas: mantissas.collect::<Option<_>>()?, scale })
}

fn small_mantissa(mantissa: i128) -> Option<i64> {
    i64::try_from(mantissa).ok().filter(|&small| small != Numbers::NULL)
}

/// The signed integer in 1 to 16 bytes, with the highest byte first.
#[inline]
fn big_endian(bytes: &[u8]) -> Option<i128> {
    match bytes {
        _ if let Ok(all) = bytes.try_into() => Some(i128::from_be_bytes(all)),
        [first, rest @ ..] if bytes.len() < 16 => {
            Some(rest.iter().fold((*first as i8).into(), |high: i128, &low| high << 8 | i128::from(low)))
        }
        _ => None,
    }
}

/// An `INT96` has the nanoseconds since midnight, and then the day.
fn int96_nanoseconds(bytes: &[u8]) -> i128 {
    let days = i64::from(u32::from_le_bytes(window(bytes, 8))) - JULIAN_DAY_OF_1970;
    i128::from(days) * Time::NANOSECONDS_PER_DAY + i128::from(u64::from_le_bytes(window(bytes, 0)))
}

fn is_unsigned(column: ColumnType) -> bool {
    matches!(column, ColumnType::Integer { is_signed: false, .. })
}

fn timestamp_kind(is_utc: bool) -> TimeKind {
    if is_utc { TimeKind::Instant } else { TimeKind::DateTime }
}

/// The slow way, which works for every value.
fn convert_each(values: &PlainValues, column: ColumnType, kind: TextKind, adds_null: bool) -> Converted {
    let mut builder = ColumnBuilder::default();
    let mut failures = Vec::new();
    for index in 0..values.count {
        builder.push(stored_value(values.get(index), values.physical, column, kind).unwrap_or_else(
            |error| {
                failures.push((index as u32, error));
                Value::Null
            },
        ));
    }
    if adds_null {
        builder.push(Value::Null);
    }
    Converted { column: builder.finish(), failures }
}

/// The value that these bytes stand for in the plain encoding.
pub fn stored_value(bytes: &[u8], physical: Physical, column: ColumnType, kind: TextKind) -> Result<Value> {
    match physical {
        Physical::BOOLEAN => Ok(Value::Bool(bytes != [0])),
        Physical::INT32 if is_unsigned(column) => {
            integer_value(column, u32::from_le_bytes(window(bytes, 0)).into())
        }
        Physical::INT32 => integer_value(column, i32::from_le_bytes(window(bytes, 0)).into()),
        Physical::INT64 if is_unsigned(column) => {
            integer_value(column, u64::from_le_bytes(window(bytes, 0)).into())
        }
        Physical::INT64 => integer_value(column, i64::from_le_bytes(window(bytes, 0)).into()),
        Physical::INT96 => Time::new(int96_nanoseconds(bytes), TimeKind::Instant).map(Value::Time),
        Physical::FLOAT => float_value(widen_float(f32::from_le_bytes(window(bytes, 0)))),
        Physical::DOUBLE => float_value(f64::from_le_bytes(window(bytes, 0))),
        _ if matches!(column, ColumnType::String | ColumnType::Binary) => {
            Ok(Value::Text(text(bytes)?.into(), kind))
        }
        _ => bytes_value(column, bytes),
    }
}

/// The value of a stored integer.
fn integer_value(column: ColumnType, integer: i128) -> Result<Value> {
    let time = |nanoseconds, kind| Time::new(nanoseconds, kind).map(Value::Time);
    match column {
        ColumnType::Decimal { scale, .. } => Ok(Value::Number(Number::new(integer, scale)?)),
        ColumnType::Integer { .. } => Ok(Value::Number(Number::new(integer, 0)?)),
        ColumnType::Date => time(integer * Time::NANOSECONDS_PER_DAY, TimeKind::Date),
        ColumnType::Timestamp { unit, is_utc } => {
            time(integer * i128::from(unit.nanoseconds()), timestamp_kind(is_utc))
        }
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
        (ColumnType::Decimal { .. }, _) if let Some(mantissa) = big_endian(bytes) => {
            integer_value(column, mantissa)
        }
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
        (ColumnType::HalfFloat, &[low, high]) => float_value(half::f16::from_le_bytes([low, high]).to_f64()),
        _ => Err(Error::new("mrflow has no type for its values")),
    }
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::new("a value is binary data, not UTF-8 text"))
}

/// NaN stands for null, as it does in the tools that write it.
fn float_value(float: f64) -> Result<Value> {
    if float.is_infinite() {
        Err(Error::new("a float is infinite"))
    } else {
        Ok(Value::float(float).unwrap_or_default())
    }
}
