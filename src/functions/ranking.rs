//! How `<`, `>`, `min` and `max` rank `auto`s. Numbers and other text must not meet, so that `N/A` is
//! never a maximum.

use std::cmp::Ordering;

use crate::data::{Fault, Number, Value};
use crate::error::{Error, Result, quote};

/// The order for `<` where either side is an `auto`: as numbers if both are, as text if neither is.
pub fn order_loosely(left: &Value, right: &Value) -> Result<Ordering> {
    match (left, right) {
        (Value::List(_), Value::List(_)) | (Value::Record(_), Value::Record(_)) => Ok(left.cmp(right)),
        _ => order_texts(&left.to_string(), &right.to_string()),
    }
}

pub fn order_texts(left: &str, right: &str) -> Result<Ordering> {
    match (Number::parse(left), Number::parse(right)) {
        (Ok(left), Ok(right)) => Ok(left.cmp(&right)),
        (Err(_), Err(_)) => Ok(left.cmp(right)),
        (Ok(_), Err(_)) => Err(mixed(right)),
        (Err(_), Ok(_)) => Err(mixed(left)),
    }
}

/// The error for ranking a number against other text.
pub fn mixed(text: &str) -> Error {
    let text = quote(text);
    Error::new(format!("{text} is not a number, but it is compared with numbers")).with_help(format!(
        "to compare all values as text, use `text(x)`; to leave out those that are no numbers, use \
         `try(number(x))`, or load a CSV or TSV file `with null = {text}`"
    ))
}

/// Notices numbers and other text among many values. Its fault is the same in whatever order they are seen.
#[derive(Clone, Debug, Default)]
pub(super) struct Mix {
    has_number: bool,
    /// Of the values that are not numbers, the one to report.
    other: Option<Box<Other>>,
}

/// Ordered so that the least has the earliest origin or, among those without one, the least text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Other {
    origin: i64,
    text: String,
}

const NO_ORIGIN: i64 = i64::MAX;

impl Mix {
    pub fn see(&mut self, value: &Value, origin: Option<i64>) {
        match value {
            Value::Null => {}
            Value::Number(_) | Value::Float(_) => self.see_number(),
            Value::Text(..) if value.as_number().is_some() => self.see_number(),
            Value::Text(text, _) => self.see_other(text, origin),
            // Printing is slow, so first see whether the origin alone rules the value out.
            _ if self.other.as_ref().is_some_and(|other| other.origin < origin.unwrap_or(NO_ORIGIN)) => {}
            _ => self.see_other(&value.to_string(), origin),
        }
    }

    pub fn see_number(&mut self) {
        self.has_number = true;
    }

    pub fn see_other(&mut self, text: &str, origin: Option<i64>) {
        let origin = origin.unwrap_or(NO_ORIGIN);
        if self.other.as_ref().is_none_or(|other| (origin, text) < (other.origin, &other.text)) {
            self.other = Some(Box::new(Other { origin, text: text.into() }));
        }
    }

    pub fn has_other(&self) -> bool {
        self.other.is_some()
    }

    pub fn heap(&self) -> usize {
        self.other.as_ref().map_or(0, |other| 64 + other.text.len())
    }

    pub fn merge(&mut self, later: &Mix) {
        self.has_number |= later.has_number;
        if let Some(other) = &later.other {
            self.see_other(&other.text, Some(other.origin));
        }
    }

    pub fn save(&self) -> Value {
        let has_number = Value::Bool(self.has_number);
        match &self.other {
            None => has_number,
            Some(other) => Value::list([has_number, Value::whole(other.origin), Value::text(&other.text)]),
        }
    }

    pub fn restore(saved: &Value) -> Mix {
        let Some([has_number, origin, Value::Text(text, _)]) = saved.as_list() else {
            return Self { has_number: matches!(saved, Value::Bool(true)), other: None };
        };
        let mut mix = Self::restore(has_number);
        mix.see_other(text, origin.as_whole());
        mix
    }

    /// The fault to report for `row`, if both numbers and other values were seen.
    pub fn fault(&self, row: usize) -> Option<Fault> {
        let other = self.other.as_ref().filter(|_| self.has_number)?;
        let error = mixed(&other.text);
        Some(Fault { row, error, origin: Some(other.origin).filter(|&origin| origin != NO_ORIGIN) })
    }
}
