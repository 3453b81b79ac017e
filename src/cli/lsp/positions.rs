//! mrflow counts bytes. The protocol counts lines, and UTF-16 units within a line.

use lsp_types::{Position, Range};

use crate::error::Span;

pub struct Lines<'a> {
    text: &'a str,
    /// The first byte of each line.
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    /// A line ends with `\n`, `\r\n` or `\r`.
    pub fn new(text: &'a str) -> Self {
        let breaks = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes());
        let ends = breaks.filter(|&end| !text[end..].starts_with("\r\n")).map(|end| end + 1);
        Self { text, starts: [0].into_iter().chain(ends).collect() }
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.starts.get(position.line as usize) else { return self.text.len() };
        let mut units = 0;
        let is_past = |(_, char): &(usize, char)| {
            units += char.len_utf16();
            units > position.character as usize || matches!(char, '\r' | '\n')
        };
        self.text[start..].char_indices().find(is_past).map_or(self.text.len(), |(offset, _)| start + offset)
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.starts.partition_point(|&start| start <= offset) - 1;
        let before = self.text[self.starts[line]..offset].trim_end_matches('\r');
        Position::new(line as u32, before.encode_utf16().count() as u32)
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }
}
