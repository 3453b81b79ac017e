//! mrflow counts the bytes of a text. JavaScript counts its UTF-16 units.

use serde::Serialize;

use crate::error::Span;

/// A span in UTF-16 units.
#[derive(Clone, Copy, Serialize)]
pub struct PageSpan {
    pub from: usize,
    pub to: usize,
}

impl PageSpan {
    pub fn new(text: &str, span: Span) -> Self {
        let units_before = |offset| units(&text[..text.floor_char_boundary(offset)]);
        Self { from: units_before(span.start), to: units_before(span.end) }
    }
}

pub fn units(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// The byte at which the character with this UTF-16 unit starts, or the end of the text.
pub fn byte_offset(text: &str, unit: usize) -> usize {
    let mut units = 0;
    let is_past = |(_, char): &(usize, char)| {
        units += char.len_utf16();
        units > unit
    };
    text.char_indices().find(is_past).map_or(text.len(), |(offset, _)| offset)
}
