//! Turns the values of a result into Python's own values.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDate, PyDateTime, PyDict, PyList, PyTzInfo};

use crate::data::{Column, Time, TimeKind, Value};
use crate::formats::{ColumnType, StoredType};

pub struct ValueMaker<'py> {
    python: Python<'py>,
    decimal: Bound<'py, PyAny>,
    parse_json: Bound<'py, PyAny>,
}

impl<'py> ValueMaker<'py> {
    pub fn new(python: Python<'py>) -> PyResult<Self> {
        let decimal = python.import("decimal")?.getattr("Decimal")?;
        Ok(Self { python, decimal, parse_json: python.import("json")?.getattr("loads")? })
    }

    pub fn cell(&self, column: &Column, row: usize, stored: &StoredType) -> PyResult<Bound<'py, PyAny>> {
        match (column.text(row), stored) {
            (Some(text), StoredType::Leaf(ColumnType::String, _)) => text.into_bound_py_any(self.python),
            _ => self.value(&column.value(row), stored),
        }
    }

    /// All values of a column get the same type, so in a column of decimals even 2 is a `Decimal`.
    fn value(&self, value: &Value, stored: &StoredType) -> PyResult<Bound<'py, PyAny>> {
        let python = self.python;
        match (value, stored) {
            (Value::Null, _) => Ok(python.None().into_bound(python)),
            (_, StoredType::Leaf(ColumnType::Json, _)) => self.parse_json.call1((value.to_json(),)),
            (Value::Number(number), StoredType::Leaf(ColumnType::Decimal { scale: 1.., .. }, _)) => {
                self.decimal.call1((number.to_string(),))
            }
            (Value::Number(number), _) => match i64::try_from(number.mantissa()) {
                Ok(small) => small.into_bound_py_any(python),
                Err(_) => number.mantissa().into_bound_py_any(python),
            },
            (Value::Bool(flag), _) => flag.into_bound_py_any(python),
            (Value::Float(float), _) => float.into_bound_py_any(python),
            (Value::Time(time), _) => self.time(*time),
            (Value::List(items), StoredType::List(item) | StoredType::Map(item)) => {
                let items = items.iter().map(|value| self.value(value, item));
                Ok(PyList::new(python, items.collect::<PyResult<Vec<_>>>()?)?.into_any())
            }
            (Value::Record(members), StoredType::Record(fields)) => {
                let dict = PyDict::new(python);
                for ((name, value), (_, stored)) in members.iter().zip(fields) {
                    dict.set_item(&**name, self.value(value, stored)?)?;
                }
                Ok(dict.into_any())
            }
            _ => value.to_string().into_bound_py_any(python),
        }
    }

    fn time(&self, time: Time) -> PyResult<Bound<'py, PyAny>> {
        let (year, month, day) = time.date();
        if year < 1 || !time.fraction().is_multiple_of(1000) {
            return Err(PyValueError::new_err(format!(
                "Python's datetime cannot hold {}; convert the field with `text(…)` in the script, or pass the \
                 result to pandas, Polars or pyarrow",
                Value::Time(time)
            )));
        }
        let (hour, minute, second) = time.time_of_day();
        let [month, day, hour, minute, second] = [month, day, hour, minute, second].map(|part| part as u8);
        let zone = match time.kind() {
            TimeKind::Date => return Ok(PyDate::new(self.python, year, month, day)?.into_any()),
            TimeKind::DateTime => None,
            TimeKind::Instant => Some(PyTzInfo::utc(self.python)?),
        };
        let microsecond = time.fraction() / 1000;
        let datetime = PyDateTime::new(
            self.python,
            year,
            month,
            day,
            hour,
            minute,
            second,
            microsecond,
            zone.as_deref(),
        );
        Ok(datetime?.into_any())
    }
}
