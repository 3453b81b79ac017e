//! One value. Hot paths work on whole columns instead; this is the general form behind them.

use std::fmt;
use std::sync::Arc;

use super::{Number, Pattern, TextKind, Time, write_json, write_value};

/// The fields of a record, in order.
pub type Record = Arc<[(Arc<str>, Value)]>;

/// Cloning a value is cheap. `Ord` is the order of `sort`, with null last.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    /// Always finite, and never negative zero: see [`Value::float`].
    Float(f64),
    Time(Time),
    Text(Arc<str>, TextKind),
    List(Arc<[Value]>),
    Record(Record),
    Regex(Pattern),
}

impl Value {
    pub fn text(text: &str) -> Self {
        Self::Text(text.into(), TextKind::Plain)
    }

    pub fn auto(text: &str) -> Self {
        Self::Text(text.into(), TextKind::Auto)
    }

    pub fn integer(whole: i64) -> Self {
        Self::Number(whole.into())
    }

    /// A float, unless it is infinite or not a number. Adding zero turns -0.0 into 0.0, which would
    /// otherwise be equal keys that print differently.
    pub fn float(float: f64) -> Option<Self> {
        float.is_finite().then_some(Self::Float(float + 0.0))
    }

    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(items.into_iter().collect())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    /// The number that this is, or that it reads as if it is an `auto`.
    pub fn as_number(&self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text, kind) if kind.is_auto() => Number::parse(text).ok(),
            _ => None,
        }
    }

    /// This as a float, or the float nearest to its number.
    #[inline]
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(float) => Some(*float),
            _ => self.as_number().map(Number::to_float),
        }
    }

    /// This as a whole number of 64 bits, if it is one.
    pub fn as_whole(&self) -> Option<i64> {
        self.as_number()?.to_integer()?.try_into().ok()
    }

    /// Compact JSON, which unlike the printed text tells `1` from `"1"`, and shows null.
    pub fn to_json(&self) -> String {
        let mut bytes = Vec::new();
        write_json(&mut bytes, self);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Roughly the memory that this takes, for the engine's budget.
    pub fn bytes(&self) -> usize {
        const ALLOCATION: usize = 32;
        size_of::<Self>()
            + match self {
                Self::Text(text, _) => ALLOCATION + text.len(),
                Self::List(items) => ALLOCATION + items.iter().map(Self::bytes).sum::<usize>(),
                Self::Record(fields) => {
                    ALLOCATION
                        + fields.iter().map(|(name, value)| 16 + name.len() + value.bytes()).sum::<usize>()
                }
                _ => 0,
            }
    }
}

/// A record's fields by name, since the order in which a JSON object lists them means nothing.
pub(super) fn by_name(record: &Record) -> Vec<&(Arc<str>, Value)> {
    let mut fields: Vec<_> = record.iter().collect();
    fields.sort_by(|left, right| left.0.cmp(&right.0));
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
