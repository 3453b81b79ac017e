//! Where the records of JSON end.

use crate::formats::records::{QuotedRanges, RecordEnds};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// JSON Lines: each line is a record.
    Lines,
    /// The records are the items of one array, or values that follow each other.
    Document,
}

/// A record is a JSON value, however many lines it takes. No record ends inside a value, so each
/// value is treated as one quoted range.
pub struct JsonValues;

impl RecordEnds for JsonValues {
    /// Commas may stand between the values, as in an array whose `[` is already read. The array's `]` and all
    /// that follows it make one last quoted range.
    fn quoted_ranges(&self, bytes: &[u8]) -> QuotedRanges {
        let is_gap = |byte: &u8| byte.is_ascii_whitespace() || *byte == b',';
        let mut quoted_ranges = QuotedRanges::default();
        let mut position = 0;
        while let Some(gap) = bytes[position..].iter().position(|byte| !is_gap(byte)) {
            let start = position + gap;
            let rest = &bytes[start..];
            let length = match rest[0] {
                b']' => None,
                b'{' | b'[' | b'"' => enclosed_length(rest),
                _ => rest.iter().position(|byte| is_gap(byte) || *byte == b']'),
            };
            position = start + length.unwrap_or(rest.len());
            quoted_ranges.ranges.push(start as u32..position as u32);
        }
        quoted_ranges
    }

    fn too_long_help(&self) -> &'static str {
        "make the file one array of smaller values, or JSON Lines"
    }

    fn last_end(&self, _bytes: &[u8], quoted_ranges: &QuotedRanges, before: usize) -> Option<usize> {
        quoted_ranges
            .within(&(0..before))
            .iter()
            .rev()
            .map(|quoted| quoted.end as usize)
            .find(|&end| end < before)
    }

    fn end_after(&self, bytes: &[u8], quoted_ranges: &QuotedRanges, position: usize) -> Option<usize> {
        let end = quoted_ranges.ending_after(position).first()?.end as usize;
        // A value that reaches the end of the bytes may continue after them.
        if end < bytes.len() { Some(end) } else { None }
    }
}

/// The length of the string, array or object that the bytes begin with.
fn enclosed_length(bytes: &[u8]) -> Option<usize> {
    let mut position = 0;
    let mut depth = 0usize;
    loop {
        match bytes.get(position)? {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b'"' => loop {
                position += 1;
                match bytes.get(position)? {
                    b'"' => break,
                    b'\\' => position += 1,
                    _ => {}
                }
            },
            _ => {}
        }
        position += 1;
        if depth == 0 {
            return Some(position);
        }
    }
}
