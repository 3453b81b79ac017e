//! Reads keys as integers. Most keys are ids, and an integer is much faster to look up than a text.
//!
//! A text counts only if it is written in the usual way, as `7` is and `007` is not. So two keys of one type
//! are equal exactly if their integers are.

use std::borrow::Cow;

use crate::data::{Column, Numbers, Texts, Value};

/// Stands for a key that is null, or is no integer.
pub const NOT_WHOLE: i64 = Numbers::NULL;

const MAX_DIGITS: usize = 18;

/// For each number of digits, the smallest integer that has so many.
const SMALLEST: [u64; MAX_DIGITS + 1] = {
    let mut smallest = [0; MAX_DIGITS + 1];
    let mut digits = 2;
    while digits <= MAX_DIGITS {
        smallest[digits] = 10u64.pow(digits as u32 - 1);
        digits += 1;
    }
    smallest
};

/// The integer of each row, or [`NOT_WHOLE`].
pub fn whole_keys(keys: &Column, rows: usize) -> Cow<'_, [i64]> {
    match keys {
        Column::Number(numbers) if numbers.scale == 0 => Cow::Borrowed(&numbers.mantissas),
        Column::Text(texts) => Cow::Owned(of_texts(texts)),
        _ => (0..rows).map(|row| of_value(&keys.value(row)).unwrap_or(NOT_WHOLE)).collect(),
    }
}

fn of_texts(texts: &Texts) -> Vec<i64> {
    match texts.numbers() {
        Some(numbers) if numbers.scale == 0 => {
            let pairs = numbers.mantissas.iter().zip(&texts.slices);
            pairs.map(|(&integer, slice)| if_usual(integer, slice.length as usize)).collect()
        }
        _ => texts.iter().map(|text| text.and_then(of_text).unwrap_or(NOT_WHOLE)).collect(),
    }
}

/// Any other way to write an integer, such as `007`, `+7` or `7.`, is longer than the usual one.
#[inline]
fn if_usual(integer: i64, text_length: usize) -> i64 {
    let digits = text_length.wrapping_sub(usize::from(integer < 0));
    match SMALLEST.get(digits) {
        Some(&smallest) if integer.unsigned_abs() >= smallest => integer,
        _ => NOT_WHOLE,
    }
}

fn of_text(text: &str) -> Option<i64> {
    Some(if_usual(text.parse().ok()?, text.len()))
}

fn of_value(value: &Value) -> Option<i64> {
    match value {
        Value::Text(text, _) => of_text(text),
        Value::Number(_) => value.as_whole(),
        _ => None,
    }
}
