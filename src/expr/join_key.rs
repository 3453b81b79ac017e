//! Makes the key `1.0` match the key `1` in a join. pandas writes ids as `1.0` if one of them is missing.

use crate::data::{Column, Slice, Value};

/// The length of a text without the `.0` after a whole number. Codes such as `007.0` and `1.10` keep theirs.
#[inline]
fn key_length(text: &[u8]) -> usize {
    let Some(integer) = text.strip_suffix(b".0") else { return text.len() };
    match integer.strip_prefix(b"-").unwrap_or(integer) {
        [b'0'] => integer.len(),
        digits @ [b'1'..=b'9', ..] if digits.iter().all(u8::is_ascii_digit) => integer.len(),
        _ => text.len(),
    }
}

pub(super) fn apply(column: &Column, rows: usize) -> Column {
    let Column::Text(texts) = column else {
        if !matches!(column, Column::Values(_) | Column::Constant(_)) {
            return column.clone();
        }
        return Column::from_values((0..rows).map(|row| match column.value(row) {
            Value::Text(text, kind) => Value::Text(text[..key_length(text.as_bytes())].into(), kind),
            other => other,
        }));
    };
    // Mostly no key changes. The column then keeps its dictionary, and the numbers that it has parsed.
    if (0..rows).all(|row| texts.bytes(row).is_none_or(|text| !text.ends_with(b".0"))) {
        return column.clone();
    }
    let key = |(row, slice): (usize, &Slice)| Slice {
        length: texts.bytes(row).map_or(0, key_length) as u32,
        ..*slice
    };
    texts.with_slices(texts.slices.iter().enumerate().map(key).collect(), texts.kind)
}
