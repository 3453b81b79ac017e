//! How `<`, `>`, `min` and `max` rank `auto`s. Numbers and other text must not meet, so that `N/A` is
//! never a maximum.

use std::cmp::Ordering;

use crate::data::{Fault, Number, NumberError, Value};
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
        (Err(_), Err(_)) => [left, right]
            .into_iter()
            .find(|text| misranks(text))
            .map_or(Ok(left.cmp(right)), |text| Err(mixed(text))),
        (Ok(_), Err(_)) => Err(mixed(right)),
        (Err(_), Ok(_)) => Err(mixed(left)),
    }
}

/// Whether text that is no number stands for an amount or a date, and would rank wrongly as text: `89,00`
/// above `1250,50`, or `30/01/2024` above `01/12/2024`.
pub fn misranks(text: &str) -> bool {
    is_amount(text) || is_local_date(text)
}

fn is_amount(text: &str) -> bool {
    const MARKS: &str = ",$€£¥₹%−";
    text.chars().all(|letter| {
        letter.is_ascii_digit() || MARKS.contains(letter) || " .'+-()\u{a0}\u{202f}".contains(letter)
    }) && text.contains(|letter| MARKS.contains(letter))
        && text.contains(|letter: char| letter.is_ascii_digit())
}

fn is_local_date(text: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit()).then_some(part.len());
    let mut parts = text.split(' ').next().unwrap_or_default().split(['/', '.', '-']).map(digits);
    matches!([(); 4].map(|()| parts.next()), [Some(Some(1 | 2)), Some(Some(1 | 2)), Some(Some(4)), None])
}

/// The error for ranking a number against other text, or for ranking text that [`misranks`].
pub fn mixed(text: &str) -> Error {
    if misranks(text) {
        let cure = match is_amount(text) {
            true => NumberError::Malformed.about(text).help.clone().unwrap_or_default(),
            false => "say how to read it, as in `time(x, \"%d/%m/%Y\")`".into(),
        };
        return Error::new(format!("{} would be ranked as text, not by what it stands for", quote(text)))
            .with_help(format!("{cure}; if text order is meant, use `text(x)`"));
    }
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
        // Such a text is a number to the reader, and no number to the comparison: a mix by itself.
        self.has_number |= misranks(text);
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
