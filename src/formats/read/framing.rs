//! Where records end. Splits, blocks and parsers all ask here, so they cannot disagree.
//!
//! Every function takes bytes that begin at the start of a record.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memchr2, memrchr2};

use crate::data::search::{mark, positions};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Framing {
    /// LF, CRLF or CR ends a record.
    Lines,
    /// The same, except inside a cell that starts with a quote.
    Quoted { separator: u8, escape: Option<u8>, comment: Option<String> },
    /// A record is a JSON value, however many lines it takes.
    Json,
}

/// The stretches in which no record can end: quoted cells with their quotes, or JSON values.
/// One that is still open runs to the end of the bytes.
#[derive(Debug, Default)]
pub struct Spans {
    pub ranges: Vec<Range<u32>>,
    /// Whether some quoted cell may hold a doubled quote or an escape.
    pub has_escapes: bool,
    pub last_is_open: bool,
}

impl Framing {
    pub fn spans(&self, bytes: &[u8]) -> Spans {
        match self {
            Self::Quoted { separator, escape, comment } if memchr(b'"', bytes).is_some() => {
                quoted_cells(bytes, *separator, *escape, comment.as_deref())
            }
            Self::Json => json_values(bytes),
            _ => Spans::default(),
        }
    }

    /// The start of a cell, known without knowing what came before these bytes. The quote in `x",` either
    /// closes a quoted cell or is an ordinary character in a bare one, and either way a cell follows.
    pub fn sure_start(&self, bytes: &[u8]) -> Option<usize> {
        let Self::Quoted { separator, escape, comment: None } = self else { return None };
        let is_sure = |&quote: &usize| match bytes.get(quote.wrapping_sub(1)..quote + 3) {
            Some(&[before, _, after, _]) => {
                !b"\" \r\n".contains(&before)
                    && before != *separator
                    && Some(before) != *escape
                    && (after == *separator || after == b'\n')
            }
            _ => false,
        };
        memchr_iter(b'"', bytes).rfind(is_sure).map(|quote| quote + 2)
    }

    /// The last end of a record that no byte from `before` on could change.
    pub fn last_end(&self, bytes: &[u8], spans: &Spans, before: usize) -> Option<usize> {
        let earlier = &spans.ranges[..spans.ranges.partition_point(|span| (span.start as usize) < before)];
        if *self == Self::Json {
            return earlier.iter().rev().map(|span| span.end as usize).find(|&end| end < before);
        }
        // An LF may follow a CR.
        let mut limit = before - usize::from(bytes[..before].ends_with(b"\r"));
        let mut earlier = earlier.iter().rev();
        loop {
            let span = earlier.next();
            let from = span.map_or(0, |span| span.end as usize).min(limit);
            if let Some(found) = memrchr2(b'\n', b'\r', &bytes[from..limit]) {
                return Some(from + found + 1);
            }
            limit = span?.start as usize;
        }
    }

    /// The end of the record that holds the byte at `position`, if the bytes show it.
    pub fn end_after(&self, bytes: &[u8], spans: &Spans, mut position: usize) -> Option<usize> {
        let later = &spans.ranges[spans.ranges.partition_point(|span| span.end as usize <= position)..];
        if *self == Self::Json {
            return later.first().map(|span| span.end as usize).filter(|&end| end < bytes.len());
        }
        let mut later = later.iter();
        loop {
            let span = later.next();
            let limit = span.map_or(bytes.len(), |span| span.start as usize).max(position);
            if let Some(found) = memchr2(b'\n', b'\r', bytes.get(position..limit)?) {
                let found = position + found;
                return (bytes[found..] != *b"\r").then(|| next_line(bytes, found));
            }
            position = span?.end as usize;
        }
    }
}

impl Spans {
    /// Those that start within `range`.
    pub fn within(&self, range: &Range<usize>) -> &[Range<u32>] {
        let index = |position| self.ranges.partition_point(|span| (span.start as usize) < position);
        &self.ranges[index(range.start)..index(range.end)]
    }
}

/// A quote opens a cell only at its start, so the one in `5" pipe` is an ordinary character.
fn quoted_cells(bytes: &[u8], separator: u8, escape: Option<u8>, comment: Option<&str>) -> Spans {
    let quotes = positions(&mark(bytes, [b'"']), 0);
    let mut spans = Spans { ranges: Vec::with_capacity(quotes.len() / 2), ..Spans::default() };
    spans.has_escapes = escape.is_some_and(|escape| memchr(escape, bytes).is_some());
    // Escapes pair up, so only an odd number of them takes the meaning from a quote.
    let is_escaped = |quote: u32| {
        escape.is_some_and(|escape| {
            bytes[..quote as usize].iter().rev().take_while(|&&byte| byte == escape).count() % 2 == 1
        })
    };
    let (mut line_start, mut searched) = (0, 0);
    let mut quotes = quotes.into_iter();
    while let Some(open) = quotes.next() {
        let before = &bytes[..open as usize];
        let previous = before.iter().rev().find(|&&byte| byte != b' ' || byte == separator);
        if previous.is_some_and(|&byte| byte != separator && byte != b'\n' && byte != b'\r') {
            continue;
        }
        if let Some(comment) = comment {
            line_start =
                memrchr2(b'\n', b'\r', &before[searched..]).map_or(line_start, |end| searched + end + 1);
            searched = before.len();
            if bytes[line_start..].starts_with(comment.as_bytes()) {
                continue;
            }
        }
        let end = loop {
            match quotes.next() {
                Some(quote) if is_escaped(quote) => {}
                Some(quote) if bytes.get(quote as usize + 1) == Some(&b'"') => {
                    spans.has_escapes = true;
                    quotes.next();
                }
                Some(quote) => break quote + 1,
                None => {
                    spans.last_is_open = true;
                    break bytes.len() as u32;
                }
            }
        };
        spans.ranges.push(open..end);
        searched = end as usize;
    }
    spans
}

/// Values may stand between commas, as in an array whose `[` is already read. Its `]` and all
/// that follows make one last span.
fn json_values(bytes: &[u8]) -> Spans {
    let is_gap = |byte: &u8| byte.is_ascii_whitespace() || *byte == b',';
    let mut spans = Spans::default();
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
        spans.ranges.push(start as u32..position as u32);
    }
    spans
}

/// The length of the string, array or object that the bytes begin with.
fn enclosed_length(bytes: &[u8]) -> Option<usize> {
    let (mut position, mut depth) = (0, 0usize);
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

/// Where the line after the one that ends at `end` starts.
#[inline]
pub fn next_line(bytes: &[u8], end: usize) -> usize {
    end + 1 + usize::from(bytes.get(end..end + 2) == Some(b"\r\n"))
}

/// Marks the first byte of each line break, and the end of a last line that has none.
pub fn mark_line_ends(bytes: &[u8]) -> Vec<u64> {
    let mut marks = mark(bytes, [b'\n']);
    if memchr(b'\r', bytes).is_some() {
        let mut carry = 0;
        for (feeds, returns) in marks.iter_mut().zip(mark(bytes, [b'\r'])) {
            *feeds = returns | *feeds & !(returns << 1 | carry);
            carry = returns >> 63;
        }
    }
    if !matches!(bytes.last(), None | Some(b'\n' | b'\r')) {
        marks[bytes.len() / 64] |= 1 << (bytes.len() % 64);
    }
    marks
}

pub fn count_line_breaks(bytes: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', bytes).filter(|found| bytes.get(found + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', bytes).count() + lone_returns.count()) as u64
}
