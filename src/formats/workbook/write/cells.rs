//! Turns values into the cells of a sheet. A value that Excel cannot hold exactly becomes text.

use std::borrow::Cow;

use super::columns::CellType;
use crate::data::{Column, Number, TextKind, Time, TimeKind, Value, write_value};
use crate::formats::column_types::{PlainNumber, plain};
use crate::formats::workbook::{SHOWN_DIGITS, serial};

pub enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    Number(f64),
    Bool(bool),
    /// A [`serial`].
    Time(f64, TimeKind),
}

impl<'a> Cell<'a> {
    pub fn at(column: &'a Column, row: usize, cell_type: CellType) -> Self {
        match column {
            Column::Text(texts) => {
                texts.get(row).map_or(Self::Empty, |text| Self::of_text(text, texts.kind, cell_type))
            }
            Column::Values(values) if let Value::Text(text, kind) = &values[row] => {
                Self::of_text(text, *kind, cell_type)
            }
            Column::Constant(Value::Text(text, kind)) => Self::of_text(text, *kind, cell_type),
            _ => Self::of_value(&column.value(row), cell_type),
        }
    }

    fn of_text(text: &'a str, kind: TextKind, cell_type: CellType) -> Self {
        let typed = match cell_type {
            _ if kind != TextKind::Auto => None,
            CellType::Text => None,
            CellType::Time(_) => plain::time(text).and_then(Self::of_time),
            _ if let Some(number) = PlainNumber::read(text) => number.to_float().map(Self::Number),
            _ if let Some(time) = plain::time(text) => Self::of_time(time),
            _ => plain::bool(text).map(Self::Bool),
        };
        typed.unwrap_or(Self::Text(text.into()))
    }

    fn of_value(value: &Value, cell_type: CellType) -> Self {
        let holds_numbers = matches!(cell_type, CellType::General | CellType::Fixed(_));
        let typed = match *value {
            Value::Null => Some(Self::Empty),
            Value::Bool(flag) => Some(Self::Bool(flag)),
            Value::Float(float) if holds_numbers => Some(Self::Number(float)),
            Value::Number(number) if holds_numbers => exact_float(number).map(Self::Number),
            Value::Time(time) if cell_type != CellType::Text => Self::of_time(time),
            _ => None,
        };
        typed.unwrap_or_else(|| {
            let mut text = Vec::new();
            write_value(&mut text, value);
            Self::Text(String::from_utf8(text).expect("values are printed as UTF-8").into())
        })
    }

    fn of_time(time: Time) -> Option<Self> {
        serial::of_time(time).map(|serial| Self::Time(serial, time.kind()))
    }
}

/// The float that prints as this number, if there is one.
fn exact_float(number: Number) -> Option<f64> {
    if number.mantissa().unsigned_abs() < 10u128.pow(SHOWN_DIGITS as u32) {
        return Some(number.to_float());
    }
    PlainNumber::read(&number.to_string())?.to_float()
}
