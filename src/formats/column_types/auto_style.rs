//! How an `auto` that is stored in a typed Parquet column becomes text again.
//!
//! Other programs see numbers, dates and bools. mrflow loads the column as `auto`, so that a script works
//! on the Parquet file as it did on the CSV file that it was made from.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::data::{Column, TextBuilder, TextKind, TimeKind, Value};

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
        let mut texts = TextBuilder::with_capacity(TextKind::Auto, rows, 8 * rows);
        for row in 0..rows {
            match stored.value(row) {
                Value::Null => texts.push(None),
                value => texts.push_with(|buffer| self.write(buffer, &value)),
            }
        }
        texts.finish()
    }

    fn write(&self, output: &mut String, value: &Value) {
        let start = output.len();
        // Writing to a `String` cannot fail.
        let _ = match (value, self.true_word.as_deref()) {
            (Value::Bool(true), Some(word)) => return output.push_str(word),
            (Value::Bool(false), Some("TRUE")) => return output.push_str("FALSE"),
            (Value::Bool(false), Some("True")) => return output.push_str("False"),
            // An exponent with a sign cannot be mistaken for a part of a code such as `12E3`.
            (Value::Float(float), _) if float.abs() >= 1e38 => {
                return output.push_str(&format!("{float:e}").replace('e', "e+"));
            }
            (Value::Float(float), _) if *float != 0.0 && float.abs() < 1e-20 => {
                return output.push_str(&format!("{float:e}"));
            }
            (Value::Float(float), _) => write!(output, "{float}"),
            (Value::Number(number), _) => write!(output, "{number}"),
            (Value::Time(time), _) if time.kind() != TimeKind::Date => {
                let civil = time.to_civil();
                write!(output, "{}{}{}", civil.date(), if self.space { ' ' } else { 'T' }, civil.time())
            }
            _ => return output.push_str(&value.to_string()),
        };
        let places = output[start..].rfind('.').map_or(0, |point| output.len() - start - point - 1);
        if places == 0 && self.places > 0 {
            output.push('.');
        }
        output.extend((places..self.places.into()).map(|_| '0'));
        if matches!(value, Value::Time(time) if time.kind() == TimeKind::Instant) {
            output.push('Z');
        }
    }
}
