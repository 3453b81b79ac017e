//! A single value of any type. The engine mostly works on columns, which are faster.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Number, Pattern, Time, write_json, write_value};
use crate::wording::quote;

/// The fields of a record, in order.
pub type Record = Arc<[(Arc<str>, Value)]>;

/// The value of one field in one row. Cloning it is cheap.
///
/// `Ord` is the order of `sort`, with null last.
#[derive(Clone, Debug, Default)]
pub enum Value {
    /// A missing value.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An exact decimal number.
    Number(Number),
    /// A float. It is always finite, and never negative zero: see [`Value::float`].
    Float(f64),
    /// A `date`, a `datetime` or a `time`.
    Time(Time),
    /// A `text`, or the text of an `auto`.
    Text(Arc<str>, TextKind),
    /// The items of a list.
    List(Arc<[Value]>),
    /// The fields of a record, each with its name.
    Record(Record),
    /// A compiled regular expression.
    Regex(Pattern),
}

/// Where a text came from. This decides whether it may act as a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TextKind {
    /// The value has the type `text`.
    Plain,
    /// The value has the type `auto`.
    Auto,
    /// The value has the type `auto`, but was read from a JSON string, so it is written to JSON as a string.
    Quoted,
}

impl TextKind {
    /// Whether a text of this kind has the type `auto`.
    pub fn is_auto(self) -> bool {
        self != Self::Plain
    }
}

/// A number from a script as a count or a position. With 32 bits a cast would wrap around, so a number that is too
/// large becomes one that is still larger than any list. A negative number becomes 0.
pub fn to_count(whole: i64) -> usize {
    whole.clamp(0, isize::MAX as i64) as usize
}

impl Value {
    /// A value of the type `text`.
    pub fn text(text: &str) -> Self {
        Self::Text(text.into(), TextKind::Plain)
    }

    /// A value of the type `auto`, like a cell that was read from a CSV file.
    pub fn auto(text: &str) -> Self {
        Self::Text(text.into(), TextKind::Auto)
    }

    /// A number that has no fraction.
    pub fn integer(integer: i64) -> Self {
        Self::Number(integer.into())
    }

    /// A float, or `None` if it is infinite or NaN. -0.0 becomes 0.0, because the two would otherwise be
    /// equal keys that print differently.
    pub fn float(float: f64) -> Option<Self> {
        if float.is_finite() { Some(Self::Float(float + 0.0)) } else { None }
    }

    /// A list of these items.
    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(items.into_iter().collect())
    }

    /// Whether the value is missing.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The text of a `text` or an `auto`. Returns `None` for any other value.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text, _) => Some(text),
            _ => None,
        }
    }

    /// The items of a list. Returns `None` for any other value.
    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    /// The value as a number, if it is one or if it is an `auto` that is written as one.
    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text, kind) if kind.is_auto() => Number::parse(text).ok(),
            _ => None,
        }
    }

    /// The value as a float. A number gives the nearest float.
    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(float) => Some(*float),
            _ => self.as_number().map(Number::to_float),
        }
    }

    /// The value as an integer, if it is a number that has no fraction and fits in 64 bits.
    pub fn as_whole(&self) -> Option<i64> {
        self.as_number()?.to_integer()?.try_into().ok()
    }

    /// The value as a number of rows or items, if it is whole and not negative. See [`to_count`].
    pub fn as_count(&self) -> Option<usize> {
        self.as_whole().filter(|&whole| whole >= 0).map(to_count)
    }

    /// The value as compact JSON. Unlike the printed text, this tells `1` from `"1"`, and shows null.
    pub fn to_json(&self) -> String {
        let mut bytes = Vec::new();
        write_json(&mut bytes, self);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The printed value in quotes, for a message.
    pub(crate) fn quoted(&self) -> String {
        quote(&self.to_string())
    }

    /// About how many bytes of memory the value takes.
    pub fn bytes(&self) -> usize {
        const ALLOCATION: usize = 32;
        let field_bytes = |(name, value): &(Arc<str>, Value)| 16 + name.len() + value.bytes();
        let on_heap = match self {
            Self::Text(text, _) => ALLOCATION + text.len(),
            Self::List(items) => ALLOCATION + items.iter().map(Self::bytes).sum::<usize>(),
            Self::Record(fields) => ALLOCATION + fields.iter().map(field_bytes).sum::<usize>(),
            _ => 0,
        };
        size_of::<Self>() + on_heap
    }
}

/// A record's fields, sorted by name. The order of the fields in a JSON object has no meaning.
pub(super) fn by_name(record: &Record) -> Vec<&(Arc<str>, Value)> {
    let mut fields: Vec<_> = record.iter().collect();
    fields.sort_by(|(left, _), (right, _)| left.cmp(right));
    fields
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(left, _), Self::Text(right, _)) => left == right,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Value {}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut bytes = Vec::new();
        write_value(&mut bytes, self);
        formatter.pad(&String::from_utf8_lossy(&bytes))
    }
}
