//! Writes the value of a cell as the text of an `auto`.

use std::io::Write;

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType};
use jiff::SignedDuration;

use super::survey::TableColumn;
use crate::data::{Time, TimeKind, Value, write_scaled};
use crate::formats::column_types::plain;
use crate::formats::csv::sheet::{trim, write_text};
use crate::formats::workbook::SHOWN_DIGITS;
use crate::formats::workbook::serial::{self, Precision};

/// A float holds every whole number below this one.
const MAX_EXACT_INTEGER: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

/// Whether a cell shows nothing.
pub fn is_blank(value: &DataRef, trims: bool) -> bool {
    let text = match value {
        DataRef::Empty => "",
        DataRef::String(text) => text,
        DataRef::SharedString(text) => text,
        _ => return false,
    };
    if trims { trim(text) } else { text }.is_empty()
}

pub struct ValueWriter {
    /// What mrflow stored is read exactly. Other values are read as Excel shows them.
    pub is_own_output: bool,
    pub trims: bool,
}

impl ValueWriter {
    pub fn write(&self, output: &mut Vec<u8>, value: &DataRef, column: &TableColumn) {
        match value {
            // Only `store` writes a cell without a value, for empty text.
            DataRef::Empty => write_text(output, ""),
            DataRef::String(text) => self.write_text(output, text),
            DataRef::SharedString(text) => self.write_text(output, text),
            DataRef::Error(error) => write_text(output, &error.to_string()),
            DataRef::Bool(flag) => column.style.write(output, &Value::Bool(*flag)),
            DataRef::Int(integer) => write_scaled(output, *integer, 0),
            DataRef::Float(float) => self.write_number(output, *float, column),
            DataRef::DateTime(time) => self.write_serial(output, time, column),
            DataRef::DateTimeIso(text) => match plain::time(text) {
                Some(time) => write_time(output, time, column),
                None => write_text(output, text),
            },
            DataRef::DurationIso(text) => match text.parse::<SignedDuration>() {
                Ok(duration) => write_clock(output, duration.as_nanos()),
                Err(_) => write_text(output, text),
            },
        }
    }

    fn write_text(&self, output: &mut Vec<u8>, text: &str) {
        write_text(output, if self.trims { trim(text) } else { text });
    }

    fn write_number(&self, output: &mut Vec<u8>, float: f64, column: &TableColumn) {
        if !float.is_finite() {
            return write_text(output, "#NUM!");
        }
        if float.abs() >= MAX_EXACT_INTEGER {
            // Its last digits are not known. The sign keeps it from looking like a code such as `12E3`.
            let float = if self.is_own_output { float } else { round_as_shown(float) };
            return output.extend(format!("{float:e}").replace('e', "e+").bytes());
        }
        let is_whole = float as i64 as f64 == float;
        if is_whole && column.style.places == 0 {
            return write_scaled(output, float as i64, 0);
        }
        let start = output.len();
        column.style.write(output, &Value::Float(float + 0.0));
        if !self.is_own_output && output.len() - start > SHOWN_DIGITS + 1 {
            output.truncate(start);
            column.style.write(output, &Value::Float(round_as_shown(float)));
        }
    }

    fn write_serial(&self, output: &mut Vec<u8>, time: &ExcelDateTime, column: &TableColumn) {
        let days = time.as_f64();
        let precision = if self.is_own_output { Precision::Microseconds } else { Precision::Milliseconds };
        // calamine tells from which year a serial counts only through this comparison.
        let counts_from_1904 = *time == ExcelDateTime::new(days, ExcelDateTimeType::DateTime, true);
        match serial::to_time(days, counts_from_1904, precision) {
            Some(_) if time.is_duration() || (0.0..1.0).contains(&days) => {
                write_clock(output, precision.nanoseconds(days));
            }
            Some(time) if days.is_finite() => write_time(output, time, column),
            // It is only a number in a cell that has the format of a date.
            _ => self.write_number(output, days, column),
        }
    }
}

/// Rounds away the digits that Excel does not show, such as the last one of `0.1 + 0.2`.
fn round_as_shown(float: f64) -> f64 {
    let mut buffer = [0; 32];
    let mut rest = &mut buffer[..];
    let _ = write!(rest, "{float:.*e}", SHOWN_DIGITS - 1);
    let unused = rest.len();
    let text = str::from_utf8(&buffer[..buffer.len() - unused]).unwrap_or_default();
    text.parse().ok().filter(|rounded: &f64| rounded.is_finite()).unwrap_or(float)
}

fn write_time(output: &mut Vec<u8>, time: Time, column: &TableColumn) {
    let kind = match column.time_kind {
        _ if time.kind() == TimeKind::Instant => TimeKind::Instant,
        TimeKind::Date if !time.is_midnight() => TimeKind::DateTime,
        kind => kind,
    };
    column.style.write(output, &Value::Time(time.with_kind(kind)));
}

/// Writes a time of day or a duration, such as `09:30:00` or `36:15:00.5`.
fn write_clock(output: &mut Vec<u8>, nanoseconds: i128) {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let milliseconds = (nanoseconds.unsigned_abs() + 500_000) / 1_000_000;
    let minutes = milliseconds / 60_000;
    let rest = (milliseconds % 60_000) as i64;
    let zero = if rest < 10_000 { "0" } else { "" };
    // Writing to a `Vec` cannot fail.
    let _ = write!(output, "{sign}{:02}:{:02}:{zero}", minutes / 60, minutes % 60);
    write_scaled(output, rest, 3);
}
