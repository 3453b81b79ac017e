//! The order of values. `<`, `min`, `max`, `top`, `sort` and the shuffle all use this same order.
//!
//! Among `auto`s, numbers come first, ordered by value. ISO dates and times are ordered by instant, and the
//! rest as text. A time is compared with other text as it would be written in UTC, so `2024-03` comes before
//! every day of March.

use std::cmp::Ordering;

use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::value::by_name;
use super::{Number, TextKind, Value, iso};

/// What the text of an `auto` means: a number, a time or just text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParsedText {
    Number(Number),
    /// Seconds and nanoseconds since the start of 1970.
    Time(i64, u32),
    Text,
}

impl ParsedText {
    /// Whether the first byte already shows that this is no number and no time.
    #[inline]
    pub fn is_surely_text(bytes: &[u8]) -> bool {
        !matches!(bytes.first(), Some(b'0'..=b'9' | b'+' | b'-' | b'.' | ..=b' '))
    }

    #[inline]
    pub fn of(text: &str) -> Self {
        if Self::is_surely_text(text.as_bytes()) {
            return Self::Text;
        }
        match iso::read(text) {
            Some(time) => Self::Time(time.seconds, time.nanoseconds),
            None => Number::parse(text).map_or(Self::Text, Self::Number),
        }
    }
}

/// The place of a text in the order. Two spellings of one value, such as `7` and `007`, have the same rank.
#[derive(Clone, Copy, Debug)]
pub struct Rank<'a> {
    pub parsed: ParsedText,
    pub text: &'a str,
}

impl<'a> Rank<'a> {
    #[inline]
    pub fn of_auto(text: &'a str) -> Self {
        Self { parsed: ParsedText::of(text), text }
    }

    /// Text of the type `text` is never read as a number or a time.
    #[inline]
    pub fn new(text: &'a str, kind: TextKind) -> Self {
        if kind.is_auto() { Self::of_auto(text) } else { Self { parsed: ParsedText::Text, text } }
    }

    /// The order for sorting. It also tells `7` from `007`, so that equal texts end up next to each other.
    #[inline]
    pub fn sort_order(&self, other: &Self) -> Ordering {
        self.cmp(other).then_with(|| self.text.cmp(other.text))
    }
}

impl Ord for Rank<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        use ParsedText::{Number, Text, Time};
        match (self.parsed, other.parsed) {
            (Number(left), Number(right)) => left.cmp(&right),
            (Number(_), _) => Ordering::Less,
            (_, Number(_)) => Ordering::Greater,
            (Time(left, left_nanoseconds), Time(right, right_nanoseconds)) => {
                (left, left_nanoseconds).cmp(&(right, right_nanoseconds))
            }
            (Text, Text) => self.text.cmp(other.text),
            (Time(seconds, nanoseconds), Text) => compare_time_with_text(seconds, nanoseconds, other.text),
            (Text, Time(seconds, nanoseconds)) => {
                compare_time_with_text(seconds, nanoseconds, self.text).reverse()
            }
        }
    }
}

fn compare_time_with_text(seconds: i64, nanoseconds: u32, text: &str) -> Ordering {
    // Words are the usual case, and they come after every digit.
    if text.bytes().next().is_some_and(|first| first > b'9') {
        return Ordering::Less;
    }
    let since_1970 = SignedDuration::new(seconds, nanoseconds as i32);
    let in_utc = DateTime::constant(1970, 1, 1, 0, 0, 0, 0).saturating_add(since_1970);
    in_utc.to_string().as_str().cmp(text).then(Ordering::Less)
}

impl PartialOrd for Rank<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Rank<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Rank<'_> {}

#[warn(missing_docs)]
impl Value {
    /// The order for `<` where either side is an `auto`. Text on the other side is read as an `auto` too.
    pub fn compare_as_autos(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(left, _), Self::Text(right, _)) => Rank::of_auto(left).cmp(&Rank::of_auto(right)),
            _ => self.cmp(other),
        }
    }

    /// The order among values of different types. Only an `auto` column from JSON can mix types.
    fn type_order(&self) -> u8 {
        match self {
            Self::Number(_) => 0,
            Self::Float(_) => 1,
            Self::Text(..) => 2,
            Self::Bool(_) => 3,
            Self::Time(_) => 4,
            Self::List(_) => 5,
            Self::Record(_) => 6,
            Self::Regex(_) => 7,
            Self::Null => 8,
        }
    }

    /// Orders equal values by how JSON would write them (`1` and `"1"`, or fields in another order). This
    /// way, the value that `max` keeps does not depend on the order of merges.
    pub fn form_order(&self, other: &Self) -> Ordering {
        let mut order = Ordering::Equal;
        match (self, other) {
            (Self::Text(_, left), Self::Text(_, right)) => order = left.cmp(right),
            (Self::List(left), Self::List(right)) => {
                for (left, right) in left.iter().zip(right.iter()) {
                    order = order.then_with(|| left.form_order(right));
                }
            }
            (Self::Record(left), Self::Record(right)) => {
                for ((left_name, left), (right_name, right)) in left.iter().zip(right.iter()) {
                    order = order.then(left_name.cmp(right_name)).then_with(|| left.form_order(right));
                }
            }
            _ => {}
        }
        order
    }

    /// A key with the same order as this value. The text of an `auto` is parsed once, not in every
    /// comparison.
    pub fn sort_key(self) -> ParsedValue {
        let parsed = match &self {
            Self::Text(text, kind) => Rank::new(text, *kind).parsed,
            _ => ParsedText::Text,
        };
        ParsedValue { parsed, value: self }
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Number(left), Self::Number(right)) => left.cmp(right),
            (Self::Float(left), Self::Float(right)) => left.total_cmp(right),
            (Self::Time(left), Self::Time(right)) => left.cmp(right),
            (Self::Text(left, _), Self::Text(right, _)) if left == right => Ordering::Equal,
            (Self::Text(left, left_kind), Self::Text(right, right_kind)) => {
                Rank::new(left, *left_kind).sort_order(&Rank::new(right, *right_kind))
            }
            (Self::List(left), Self::List(right)) => left.cmp(right),
            (Self::Record(left), Self::Record(right)) => by_name(left).cmp(&by_name(right)),
            (Self::Regex(left), Self::Regex(right)) => left.as_str().cmp(right.as_str()),
            _ => self.type_order().cmp(&other.type_order()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A value whose text has been parsed already. See [`Value::sort_key`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParsedValue {
    parsed: ParsedText,
    pub value: Value,
}

impl ParsedValue {
    /// Returns `None` for a value that is not text.
    #[inline]
    pub fn rank(&self) -> Option<Rank<'_>> {
        Some(Rank { parsed: self.parsed, text: self.value.as_text()? })
    }
}

impl Ord for ParsedValue {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self.rank(), other.rank()) {
            (Some(left), Some(right)) => left.sort_order(&right),
            _ => self.value.cmp(&other.value),
        }
    }
}

impl PartialOrd for ParsedValue {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_is_in_order() {
        let ascending = [
            "-3",
            "007",
            "7",
            "10",
            "1e3",
            "",
            "$5",
            "2024-02",
            "2024-03",
            "2024-03-01T00:30:00+00:00",
            "2024-03-01 07:00",
            "2024-03-01T09:00:00+01:00",
            "2024-03-01 08:00:00.5",
            "2024-03-02T01:00+14:00",
            "2024-03-01 23:00",
            "2024-03-02",
            "2024-04",
            "9999-12-31",
            "9999-12-31T23:00-05:00",
            "N/A",
            "x",
        ];
        for (left_place, left) in ascending.into_iter().enumerate() {
            for (right_place, right) in ascending.into_iter().enumerate() {
                let left = Value::auto(left);
                let right = Value::auto(right);
                let expected = left_place.cmp(&right_place);
                assert_eq!(left.cmp(&right), expected, "{left} and {right}");
                assert_eq!(left.sort_key().cmp(&right.sort_key()), expected);
            }
        }
    }
}
