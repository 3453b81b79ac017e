//! Where the records of CSV end: at a line break that is not inside a quoted cell.

use memchr::{memchr, memchr_iter, memrchr2};

use crate::data::search::{mark, positions};
use crate::formats::records::{QuotedRanges, RecordEnds};

/// Finds the ends of records in a file whose cells may be in quotes.
pub struct QuotedCells {
    pub separator: u8,
    pub escape: Option<u8>,
    pub comment: Option<String>,
}

impl RecordEnds for QuotedCells {
    fn quoted_ranges(&self, bytes: &[u8]) -> QuotedRanges {
        if memchr(b'"', bytes).is_some() { self.quoted_cells(bytes) } else { QuotedRanges::default() }
    }

    fn too_long_help(&self) -> &'static str {
        "look on this line for a quote that is never closed"
    }

    /// The quote in `x",` either closes a quoted cell, or is an ordinary character in a cell without quotes.
    /// In both cases a new cell starts after the separator.
    fn safe_start(&self, bytes: &[u8]) -> Option<usize> {
        if self.comment.is_some() {
            return None;
        }
        let ends_cell = |&quote: &usize| match bytes.get(quote.wrapping_sub(1)..quote + 3) {
            Some(&[before, _, after, _]) => {
                !b"\" \r\n".contains(&before)
                    && before != self.separator
                    && Some(before) != self.escape
                    && (after == self.separator || after == b'\n')
            }
            _ => false,
        };
        memchr_iter(b'"', bytes).rfind(ends_cell).map(|quote| quote + 2)
    }

    fn is_blank(&self, byte: u8) -> bool {
        byte.is_ascii_whitespace() || byte == self.separator
    }
}

impl QuotedCells {
    /// A quote opens a cell only at the start of the cell, so the quote in `5" pipe` is an ordinary character.
    fn quoted_cells(&self, bytes: &[u8]) -> QuotedRanges {
        let Self { separator, escape, ref comment } = *self;
        let quotes = positions(&mark(bytes, [b'"']), 0);
        let mut quoted_ranges =
            QuotedRanges { ranges: Vec::with_capacity(quotes.len() / 2), ..QuotedRanges::default() };
        quoted_ranges.has_escapes = escape.is_some_and(|escape| memchr(escape, bytes).is_some());
        // Two escapes stand for one, so only an odd number of them escapes a quote.
        let is_escaped = |quote: u32| {
            escape.is_some_and(|escape| {
                bytes[..quote as usize].iter().rev().take_while(|&&byte| byte == escape).count() % 2 == 1
            })
        };
        // These two are needed only to know whether a quote is in a comment.
        let mut line_start = 0;
        let mut searched = 0;
        let mut quotes = quotes.into_iter();
        while let Some(open) = quotes.next() {
            let before = &bytes[..open as usize];
            let previous = before.iter().rev().find(|&&byte| byte != b' ' || byte == separator);
            if previous.is_some_and(|&byte| byte != separator && byte != b'\n' && byte != b'\r') {
                continue;
            }
            if let Some(comment) = comment {
                if let Some(line_break) = memrchr2(b'\n', b'\r', &before[searched..]) {
                    line_start = searched + line_break + 1;
                }
                searched = before.len();
                if bytes[line_start..].starts_with(comment.as_bytes()) {
                    continue;
                }
            }
            let end = loop {
                match quotes.next() {
                    Some(quote) if is_escaped(quote) => {}
                    Some(quote) if bytes.get(quote as usize + 1) == Some(&b'"') => {
                        quoted_ranges.has_escapes = true;
                        quotes.next();
                    }
                    Some(quote) => break quote + 1,
                    None => {
                        quoted_ranges.last_is_open = true;
                        break bytes.len() as u32;
                    }
                }
            };
            quoted_ranges.ranges.push(open..end);
            searched = end as usize;
        }
        quoted_ranges
    }
}
