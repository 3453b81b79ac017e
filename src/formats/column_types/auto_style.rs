//! How an `auto` that is stored in a typed column, of Parquet or of a workbook, becomes text again.
//!
//! Other programs see numbers, dates and bools. mrflow loads the column as `auto`, so that a script works
//! on the stored file as it did on the CSV file that it was made from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::statistics::{LeafStatistics, has};
use crate::data::{
    Column, Number, Slice, TextKind, Texts, TimeKind, Value, write_float, write_scaled, write_time,
    write_value,
};
use crate::formats::records::PADDING_BYTES;

/// A style is kept as JSON in the metadata of stored files, so the names of these fields must not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct AutoStyle {
    /// The least number of digits after the point, in a number or in the seconds of a time.
    pub places: u8,
    /// Whether a space and not `T` comes before the time of day.
    pub space: bool,
    /// The word for true, if the bools were text.
    pub true_word: Option<String>,
    /// Whether the strings stay strings in JSON, even if they look like numbers.
    pub quoted: bool,
}

impl AutoStyle {
    /// The style in which numbers, times or bools with these statistics were written.
    pub fn of_values(leaf: &LeafStatistics) -> Self {
        Self {
            places: leaf.places.unwrap_or(0).min(Number::DIGITS as usize) as u8,
            space: leaf.kinds & (has::DATETIME | has::INSTANT) != 0 && !leaf.has_letter_t,
            true_word: match leaf.kinds {
                has::TITLE_BOOL => Some("True".into()),
                has::UPPER_BOOL => Some("TRUE".into()),
                kinds if kinds & has::ANY_BOOL != 0 && kinds & has::BOOL == 0 => Some("true".into()),
                _ => None,
            },
            quoted: false,
        }
    }

    pub fn text_kind(&self) -> TextKind {
        if self.quoted { TextKind::Quoted } else { TextKind::Auto }
    }

    /// The `auto`s that the stored values of a column stand for.
    pub fn restore_all(&self, stored: &Column, rows: usize) -> Column {
        let first = (0..rows).find(|&row| !stored.is_null(row)).map(|row| stored.value(row));
        match first {
            Some(Value::Number(_) | Value::Float(_) | Value::Time(_)) => {}
            Some(Value::Bool(_)) if self.true_word.is_some() => {}
            _ => return stored.clone(),
        }
        let mut bytes = Vec::with_capacity(16 * rows);
        let restore = |row| {
            let start = bytes.len();
            match stored {
                _ if stored.is_null(row) => return Slice::NULL,
                Column::Number(numbers) => {
                    write_scaled(&mut bytes, numbers.mantissas[row], numbers.scale);
                    self.add_places(&mut bytes, start);
                }
                _ => self.write(&mut bytes, &stored.value(row)),
            }
            Slice::new(start, bytes.len())
        };
        let slices = (0..rows).map(restore).collect();
        bytes.extend([0; PADDING_BYTES]);
        // Only a damaged file has a word for true that is long enough for this.
        if bytes.len() >= u32::MAX as usize {
            return stored.clone();
        }
        let buffer = String::from_utf8(bytes).expect("values are printed as UTF-8");
        Texts::new(Arc::new(buffer), slices, TextKind::Auto).into()
    }

    /// Writes the text of the `auto` that a stored value stands for.
    pub fn write(&self, output: &mut Vec<u8>, value: &Value) {
        let start = output.len();
        match (value, self.true_word.as_deref()) {
            (Value::Bool(true), Some(word)) => output.extend(word.bytes()),
            (Value::Bool(false), Some("TRUE")) => output.extend(b"FALSE"),
            (Value::Bool(false), Some("True")) => output.extend(b"False"),
            // An exponent with a sign cannot be mistaken for a part of a code such as `12E3`.
            (Value::Float(float), _) if float.abs() >= 1e38 => {
                output.extend(format!("{float:e}").replace('e', "e+").bytes())
            }
            (Value::Float(float), _) if *float != 0.0 && float.abs() < 1e-20 => {
                output.extend(format!("{float:e}").bytes())
            }
            (Value::Float(float), _) => {
                write_without_exponent(output, *float);
                self.add_places(output, start);
            }
            (Value::Number(_), _) => {
                write_value(output, value);
                self.add_places(output, start);
            }
            (Value::Time(time), _) if time.kind() != TimeKind::Date => {
                write_time(output, time.with_kind(TimeKind::DateTime));
                if self.space
                    && let Some(letter) = output[start..].iter_mut().find(|byte| **byte == b'T')
                {
                    *letter = b' ';
                }
                self.add_places(output, start);
                if time.kind() == TimeKind::Instant {
                    output.push(b'Z');
                }
            }
            _ => write_value(output, value),
        }
    }

    /// Adds zeros to the text from `start` on, until it has enough digits after the point.
    #[inline]
    fn add_places(&self, output: &mut Vec<u8>, start: usize) {
        if self.places == 0 {
            return;
        }
        let places = output[start..].iter().rev().position(|&byte| byte == b'.').unwrap_or(0);
        if places == 0 {
            output.push(b'.');
        }
        output.extend((places..self.places.into()).map(|_| b'0'));
    }
}

/// Writes the shortest decimal that reads back as the float.
fn write_without_exponent(output: &mut Vec<u8>, float: f64) {
    // Most floats came from a decimal with few digits. No other decimal of up to 15 digits gives the same float.
    let millionths = (float * 1e6 + 0.5f64.copysign(float)) as i64;
    if float.abs() < 1e9 && millionths as f64 / 1e6 == float {
        write_scaled(output, millionths, 6);
    } else if (1e-4..1e16).contains(&float.abs()) && float.fract() != 0.0 {
        write_float(output, float);
    } else {
        output.extend(float.to_string().bytes());
    }
}
