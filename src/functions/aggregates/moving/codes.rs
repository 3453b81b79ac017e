//! A column as *codes*: integers with the same order as its values.

use std::borrow::Cow;
use std::sync::Arc;

use crate::data::search::first_bytes;
use crate::data::sort::{float_of_signed_code, signed_float_code};
use crate::data::{Column, Number, Numbers, Slice, TextKind, Texts, Value};

/// The code of a null.
pub const NO_CODE: i64 = Numbers::NULL;

/// The text of an `auto` has at most this many bytes, so that it fits in one integer.
const MAX_SPELLING: usize = 15;

/// What codes stand for. Only codes of the same form can be compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Float,
    /// The mantissas of numbers with this scale.
    Number(u8),
    /// The same, for `auto`s that are written as numbers.
    Auto(u8, TextKind),
}

pub struct Codes<'a> {
    pub codes: Cow<'a, [i64]>,
    /// For the form `Auto`, the texts.
    texts: Option<&'a Texts>,
}

/// A code with the bytes of its text, if it has one. These decide between `7` and `7.0`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct SpelledCode {
    pub code: i64,
    spelling: u128,
}

impl SpelledCode {
    pub const NULL: Self = Self::unspelled(NO_CODE);

    pub const fn unspelled(code: i64) -> Self {
        Self { code, spelling: 0 }
    }

    /// Zeros follow the text. No number is written with that byte.
    fn length(self) -> usize {
        size_of::<u128>() - self.spelling.trailing_zeros() as usize / 8
    }
}

impl Form {
    pub fn of(column: &Column) -> Option<Self> {
        match column {
            Column::Float(_) => Some(Self::Float),
            Column::Number(numbers) => Some(Self::Number(numbers.scale)),
            Column::Text(texts) if texts.kind.is_auto() => {
                Some(Self::Auto(texts.numbers()?.scale, texts.kind))
            }
            _ => None,
        }
    }

    /// The form with enough digits after the point for both.
    pub fn widest(self, other: Self) -> Self {
        match (self, other) {
            (Self::Number(scale), Self::Number(other)) => Self::Number(scale.max(other)),
            (Self::Auto(scale, kind), Self::Auto(other, _)) => Self::Auto(scale.max(other), kind),
            _ => self,
        }
    }

    /// Returns `None` if some row has no code of this form.
    pub fn encode(self, column: &Column, rows: usize) -> Option<Codes<'_>> {
        let is_short = |slice: &Slice| slice.length as usize <= MAX_SPELLING;
        let (codes, texts) = match (self, column) {
            (_, Column::Constant(Value::Null)) => (vec![NO_CODE; rows].into(), None),
            (Self::Float, Column::Float(floats)) => {
                (floats.iter().copied().map(signed_float_code).collect(), None)
            }
            (Self::Number(scale), Column::Number(numbers)) => (rescale(numbers, scale)?, None),
            (Self::Auto(scale, kind), Column::Text(texts))
                if texts.kind == kind && texts.slices.iter().all(is_short) =>
            {
                (rescale(texts.numbers()?, scale)?, Some(&**texts))
            }
            _ => return None,
        };
        Some(Codes { codes, texts })
    }

    pub fn decode(self, codes: impl Iterator<Item = SpelledCode>) -> Column {
        match self {
            Self::Float => {
                Column::Float(Arc::new(codes.map(|item| float_of_signed_code(item.code)).collect()))
            }
            Self::Number(scale) => Numbers { mantissas: codes.map(|item| item.code).collect(), scale }.into(),
            Self::Auto(_, kind) => {
                let mut buffer = Vec::new();
                let slice_of = |item: SpelledCode| {
                    // It is faster to write all bytes and to take the zeros back.
                    let start = buffer.len();
                    buffer.extend_from_slice(&item.spelling.to_be_bytes());
                    buffer.truncate(start + item.length());
                    if item.code == NO_CODE { Slice::NULL } else { Slice::new(start, buffer.len()) }
                };
                let slices = codes.map(slice_of).collect();
                let buffer = String::from_utf8(buffer).expect("the bytes are those of whole texts");
                Texts::new(Arc::new(buffer), slices, kind).into()
            }
        }
    }

    /// The float or number that a code stands for.
    pub fn value(self, code: i64) -> Value {
        match self {
            _ if code == NO_CODE => Value::Null,
            Self::Float => Value::Float(float_of_signed_code(code)),
            Self::Number(scale) | Self::Auto(scale, _) => Value::Number(Number::from_scaled(code, scale)),
        }
    }
}

impl Codes<'_> {
    #[inline]
    pub fn spelled(&self, row: usize) -> SpelledCode {
        let spelling = self.texts.filter(|texts| !texts.slices[row].is_null()).map_or(0, |texts| {
            let slice = texts.slices[row];
            first_bytes(texts.buffer.as_bytes(), slice.start as usize, slice.length as usize).swap_bytes()
        });
        SpelledCode { code: self.codes[row], spelling }
    }
}

fn rescale(numbers: &Numbers, scale: u8) -> Option<Cow<'_, [i64]>> {
    let factor = Numbers::unit(scale.checked_sub(numbers.scale)?);
    if factor == 1 {
        return Some(numbers.mantissas[..].into());
    }
    let scaled =
        |&mantissa: &i64| if mantissa == NO_CODE { Some(NO_CODE) } else { mantissa.checked_mul(factor) };
    numbers.mantissas.iter().map(scaled).collect()
}
