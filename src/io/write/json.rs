//! JSON Lines, and the items of a JSON array: an object per row.

use super::cells::{Frame, Spelling, copy_text, write_rows};
use crate::data::{Batch, TextKind, Texts, Type, Value, write_json, write_json_string};

struct Json;

pub fn write_lines(output: &mut Vec<u8>, rows: &Batch, fields: &[(String, Type)]) {
    write_rows(output, rows, &frame(fields, "", "\n"), &Json);
}

/// Writes each row on a line of its own, with commas between rows but none after the last.
pub fn write_items(output: &mut Vec<u8>, rows: &Batch, fields: &[(String, Type)]) {
    write_rows(output, rows, &frame(fields, "\n", ","), &Json);
    output.pop_if(|last| *last == b',');
}

fn frame(fields: &[(String, Type)], before: &str, after: &str) -> Frame {
    let mut start = format!("{before}{{").into_bytes();
    let mut gaps = Vec::new();
    for (index, (name, _)) in fields.iter().enumerate() {
        let gap = gaps.last_mut().unwrap_or(&mut start);
        gap.extend((index > 0).then_some(b','));
        write_json_string(gap, name);
        gap.push(b':');
        gaps.push(Vec::new());
    }
    gaps.last_mut().unwrap_or(&mut start).extend(format!("}}{after}").bytes());
    Frame { start, after: gaps }
}

impl Spelling for Json {
    fn null(&self, output: &mut Vec<u8>) {
        output.extend_from_slice(b"null");
    }

    #[inline]
    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize) {
        let text = texts.get(row).unwrap_or_default();
        if texts.kind == TextKind::Auto && is_number(text.as_bytes()) {
            copy_text(output, texts, row);
        } else if text.bytes().fold(false, |found, byte| found | matches!(byte, ..b' ' | b'"' | b'\\')) {
            write_json_string(output, text);
        } else {
            output.push(b'"');
            copy_text(output, texts, row);
            output.push(b'"');
        }
    }

    fn value(&self, output: &mut Vec<u8>, value: &Value) {
        write_json(output, value);
    }
}

/// Whether JSON's grammar has this as a number, so that it needs no quotes to keep its text.
fn is_number(text: &[u8]) -> bool {
    matches!(text, [b'-' | b'0'..=b'9', .., b'0'..=b'9'] | [b'0'..=b'9'])
        && serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
}
