//! A value that waits to be compared with later ones. The usual values need no allocation, and compare as integers.

use std::cmp::Ordering;

use crate::data::order::ParsedValue;
use crate::data::{Column, Number, Numbers, TextKind, Value};
use crate::functions::aggregates::state::heap_bytes_of;

const MAX_SHORT_LENGTH: usize = 32;

pub(super) enum Ranked {
    Number {
        mantissa: i64,
        scale: u8,
    },
    /// An `auto` that stands for a number or, with `is_time`, for the seconds of a time. Zeros follow its text.
    Auto {
        mantissa: i64,
        scale: u8,
        is_time: bool,
        kind: TextKind,
        length: u8,
        text: [u8; MAX_SHORT_LENGTH],
    },
    Other(ParsedValue),
}

impl Ranked {
    #[inline]
    pub fn new(column: &Column, row: usize) -> Self {
        Self::short(column, row).unwrap_or_else(|| Self::Other(column.value(row).sort_key()))
    }

    #[inline]
    fn short(column: &Column, row: usize) -> Option<Self> {
        match column {
            Column::Number(numbers) if numbers.mantissas[row] != Numbers::NULL => {
                Some(Self::Number { mantissa: numbers.mantissas[row], scale: numbers.scale })
            }
            Column::Text(texts) if texts.kind.is_auto() => {
                let (numbers, is_time) = match texts.numbers() {
                    Some(numbers) => (numbers, false),
                    None if let Column::Time(seconds, _) = texts.times()? => (seconds, true),
                    None => return None,
                };
                let bytes = texts.bytes(row)?;
                let mut text = [0; MAX_SHORT_LENGTH];
                text.get_mut(..bytes.len())?.copy_from_slice(bytes);
                let (mantissa, scale) = (numbers.mantissas[row], numbers.scale);
                Some(Self::Auto {
                    mantissa,
                    scale,
                    is_time,
                    kind: texts.kind,
                    length: bytes.len() as u8,
                    text,
                })
            }
            _ => None,
        }
    }

    pub fn value(&self) -> Value {
        match self {
            Self::Number { mantissa, scale } => Value::Number(Number::from_scaled(*mantissa, *scale)),
            Self::Auto { kind, length, text, .. } => {
                Value::Text(String::from_utf8_lossy(&text[..usize::from(*length)]).as_ref().into(), *kind)
            }
            Self::Other(parsed) => parsed.value.clone(),
        }
    }

    /// The order of the values.
    #[inline]
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number { mantissa, scale }, Self::Number { mantissa: other, scale: other_scale })
                if scale == other_scale =>
            {
                mantissa.cmp(other)
            }
            (
                Self::Auto { mantissa, scale, is_time, text, .. },
                Self::Auto {
                    mantissa: other,
                    scale: other_scale,
                    is_time: other_is_time,
                    text: other_text,
                    ..
                },
            ) if (scale, is_time) == (other_scale, other_is_time) => {
                mantissa.cmp(other).then_with(|| text.cmp(other_text))
            }
            (Self::Other(parsed), Self::Other(other)) => parsed.cmp(other),
            _ => self.value().cmp(&other.value()),
        }
    }

    /// See [`Value::form_order`].
    pub fn form_order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Auto { kind, .. }, Self::Auto { kind: other, .. }) => kind.cmp(other),
            _ => self.value().form_order(&other.value()),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        if let Self::Other(parsed) = self { heap_bytes_of(&parsed.value) } else { 0 }
    }
}
