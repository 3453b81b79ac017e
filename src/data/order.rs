//! The one order of values.

use std::cmp::Ordering;

use super::Value;
use super::value::by_name;

impl Value {
    /// The order among unlike values, which meet only in an `auto` from JSON.
    fn rank(&self) -> u8 {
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
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Number(left), Self::Number(right)) => left.cmp(right),
            (Self::Float(left), Self::Float(right)) => left.total_cmp(right),
            (Self::Time(left), Self::Time(right)) => left.cmp(right),
            (Self::Text(left, _), Self::Text(right, _)) if left == right => Ordering::Equal,
            (Self::Text(left, _), Self::Text(right, _)) => match (self.as_number(), other.as_number()) {
                (Some(first), Some(second)) => first.cmp(&second).then_with(|| left.cmp(right)),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
                (None, None) => left.cmp(right),
            },
            (Self::List(left), Self::List(right)) => left.cmp(right),
            (Self::Record(left), Self::Record(right)) => by_name(left).cmp(&by_name(right)),
            (Self::Regex(left), Self::Regex(right)) => left.as_str().cmp(right.as_str()),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
