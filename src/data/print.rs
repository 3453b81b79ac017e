//! How values are written, as text and as JSON.

use std::io::Write;

use super::template::write_pair_at;
use super::{TextKind, Time, TimeKind, Value};

/// Writes a value as `store` and `text(x)` do: null as nothing, lists and records as JSON.
pub fn write_value(output: &mut Vec<u8>, value: &Value) {
    // Writing to a `Vec` cannot fail.
    let _ = match value {
        Value::Null => Ok(()),
        Value::Bool(flag) => write!(output, "{flag}"),
        Value::Number(number) if let Some((mantissa, scale)) = number.to_scaled() => {
            return write_scaled(output, mantissa, scale);
        }
        Value::Number(number) => write!(output, "{number}"),
        Value::Float(float) => return write_float(output, *float),
        Value::Time(time) => return write_time(output, *time),
        Value::Text(text, _) => output.write_all(text.as_bytes()),
        Value::Regex(regex) => output.write_all(regex.as_str().as_bytes()),
        Value::List(_) | Value::Record(_) => return write_json(output, value),
    };
}

/// Writes the shortest text that reads back as the same float, such as `2.0` or `1e21`.
pub fn write_float(output: &mut Vec<u8>, float: f64) {
    // `serde_json` is several times as fast. It differs in when it writes an exponent, and in how it breaks a tie.
    if (1e-4..1e16).contains(&float.abs()) && !may_be_tie(float) {
        let _ = serde_json::to_writer(output, &float);
    } else {
        let _ = write!(output, "{float:?}");
    }
}

/// Whether a float may be exactly halfway between two shortest texts. Its exact value then has 16 to 18 digits.
fn may_be_tie(float: f64) -> bool {
    let significand = float.to_bits() & ((1 << 52) - 1) | 1 << 52;
    let exponent = (float.to_bits() >> 52 & 0x7ff) as u32;
    // An odd number divided by 2^n has n decimals, and its digits are those of the number times 5^n.
    let decimals = 1075u32.saturating_sub(exponent + significand.trailing_zeros());
    let odd = u128::from(significand >> significand.trailing_zeros());
    (1..=25).contains(&decimals) && (10u128.pow(15)..10u128.pow(18)).contains(&(odd * 5u128.pow(decimals)))
}

/// Writes a time in ISO form, with a fraction of a second only as far as it is needed.
pub fn write_time(output: &mut Vec<u8>, time: Time) {
    let (year, month, day) = time.date();
    let Ok(year) = u32::try_from(year) else { return output.extend_from_slice(time.to_string().as_bytes()) };
    let mut text = *b"0000-00-00T00:00:00";
    let (hour, minute, second) = time.time_of_day();
    for (position, number) in
        [(0, year / 100), (2, year % 100), (5, month), (8, day), (11, hour), (14, minute), (17, second)]
    {
        write_pair_at(&mut text, position, number);
    }
    if time.kind() == TimeKind::Date {
        return output.extend_from_slice(&text[..10]);
    }
    output.extend_from_slice(&text);
    if time.fraction() > 0 {
        // The fraction is written as `0.25`, and its zero is then removed.
        let start = output.len();
        write_scaled(output, time.fraction().into(), 9);
        output.remove(start);
    }
    if time.kind() == TimeKind::Instant {
        output.push(b'Z');
    }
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
        Value::Time(time) => {
            output.push(b'"');
            write_time(output, *time);
            output.push(b'"');
        }
        Value::Regex(regex) => write_json_string(output, regex.as_str()),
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
    /// What follows one or more digits.
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if count > 0 { Some(&text[count..]) } else { None }
    }
    let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let after_integer = unsigned.strip_prefix(b"0").or_else(|| after_digits(unsigned));
    let after_fraction = match after_integer {
        Some([b'.', fraction @ ..]) => after_digits(fraction),
        other => other,
    };
    let rest = match after_fraction {
        Some([b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..]) => {
            after_digits(exponent)
        }
        other => other,
    };
    rest.is_some_and(<[u8]>::is_empty)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::samples::Sampler;
    use crate::data::{Number, Type};

    #[test]
    fn floats_print_as_rust_prints_them() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..300_000 {
            // Floats with few bits are the ones that can be ties.
            let significand = (random.i64(..) >> random.u32(10..64)) as f64;
            let float = significand * 2f64.powi(random.i32(-70..10)) / [1.0, 1.0, 100.0][random.usize(..3)];
            assert_eq!(Value::Float(float).to_string(), format!("{float:?}"));
            assert_eq!(Number::from_float(float), Number::parse(&format!("{float:e}")));
        }
    }

    #[test]
    fn json_numbers_are_those_that_serde_reads() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..100_000 {
            let text: String = (0..random.usize(..7))
                .filter_map(|_| random.choice("0019.-+eE".chars().collect::<Vec<_>>()))
                .collect();
            assert_eq!(
                is_json_number(&text),
                serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok(),
                "{text}"
            );
        }
    }

    #[test]
    fn times_and_numbers_print_as_they_display() {
        for seed in 0..20_000 {
            let mut sampler = Sampler::new(seed);
            let ty = sampler.choose(&[Type::Date, Type::DateTime, Type::Time, Type::Number]);
            match sampler.value(&ty) {
                value @ Value::Time(time) => assert_eq!(value.to_string(), time.to_string()),
                value @ Value::Number(number) => assert_eq!(value.to_string(), number.to_string()),
                _ => {}
            }
        }
    }
}
