//! How values are written, as text and as JSON.

use std::io::Write;

use super::{TextKind, Value};

/// Writes a value as `store` and `text(x)` do: null as nothing, lists and records as JSON.
pub fn write_value(output: &mut Vec<u8>, value: &Value) {
    // Writing to a `Vec` cannot fail.
    let _ = match value {
        Value::Null => Ok(()),
        Value::Bool(flag) => write!(output, "{flag}"),
        Value::Number(number) => write!(output, "{number}"),
        Value::Float(float) => return write_float(output, *float),
        Value::Time(time) => write!(output, "{time}"),
        Value::Text(text, _) => output.write_all(text.as_bytes()),
        Value::Regex(regex) => output.write_all(regex.as_str().as_bytes()),
        Value::List(_) | Value::Record(_) => return write_json(output, value),
    };
}

/// Writes the shortest text that reads back as the same float, such as `2.0` or `1e21`.
pub fn write_float(output: &mut Vec<u8>, float: f64) {
    let _ = write!(output, "{float:?}");
}

/// Writes `mantissa / 10^scale` without trailing zeros.
#[inline]
pub fn write_scaled(output: &mut Vec<u8>, mut mantissa: i64, mut scale: u8) {
    while scale > 0 && mantissa % 10 == 0 {
        mantissa /= 10;
        scale -= 1;
    }
    let mut digits = itoa::Buffer::new();
    if scale == 0 {
        return output.extend_from_slice(digits.format(mantissa).as_bytes());
    }
    let digits = digits.format(mantissa.unsigned_abs()).as_bytes();
    let (integer, fraction) = digits.split_at(digits.len().saturating_sub(scale.into()));
    if mantissa < 0 {
        output.push(b'-');
    }
    output.extend_from_slice(if integer.is_empty() { b"0" } else { integer });
    output.push(b'.');
    output.resize(output.len() + usize::from(scale) - fraction.len(), b'0');
    output.extend_from_slice(fraction);
}

/// Writes a value as compact JSON. An `auto` is written as a number only if that keeps its text the same.
pub fn write_json(output: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Null => output.extend_from_slice(b"null"),
        Value::Bool(_) | Value::Number(_) | Value::Float(_) => write_value(output, value),
        Value::Text(text, TextKind::Auto) if is_json_number(text) => write_value(output, value),
        Value::Text(text, _) => write_json_string(output, text),
        Value::Time(_) | Value::Regex(_) => write_json_string(output, &value.to_string()),
        Value::List(items) => write_each(output, b"[]", items, write_json),
        Value::Record(fields) => write_each(output, b"{}", fields, |output, (name, value)| {
            write_json_string(output, name);
            output.push(b':');
            write_json(output, value);
        }),
    }
}

pub fn write_json_string(output: &mut Vec<u8>, text: &str) {
    let _ = serde_json::to_writer(output, text);
}

fn write_each<T>(output: &mut Vec<u8>, brackets: &[u8; 2], items: &[T], write: impl Fn(&mut Vec<u8>, &T)) {
    output.push(brackets[0]);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            output.push(b',');
        }
        write(output, item);
    }
    output.push(brackets[1]);
}

/// Whether this text is a valid JSON number, so that it can be written without quotes.
#[inline]
pub fn is_json_number(text: &str) -> bool {
    matches!(text.as_bytes(), [b'-' | b'0'..=b'9', .., b'0'..=b'9'] | [b'0'..=b'9'])
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}
