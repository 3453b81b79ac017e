//! Cuts text into rows of cells in the plainest way, for the few rows that are looked at closely.

use std::borrow::Cow;
use std::ops::Range;

use super::cells::{Dialect, SPACES, between_quotes};
use crate::formats::read::MAX_FIELDS;
use crate::formats::read::options::Options;

/// A row that is neither blank nor a comment.
pub struct Row<'a> {
    /// With its line break.
    pub range: Range<usize>,
    /// How many records come before it, blank ones too.
    pub position: usize,
    /// As they stand in the file, quotes and all.
    pub cells: Vec<Cow<'a, str>>,
    pub follows_blank: bool,
}

impl Row<'_> {
    /// Without its quotes and spaces. A cell that the row lacks is empty.
    pub fn cell(&self, column: usize) -> &str {
        let raw = self.cells.get(column).map_or("", |cell| cell);
        let is_bare = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
        if is_bare(raw.as_bytes().first()) && is_bare(raw.as_bytes().last()) {
            return raw;
        }
        between_quotes(raw).unwrap_or(raw).trim_matches(|char| SPACES.contains(&char) || char == '\t')
    }

    pub fn has(&self, column: usize) -> bool {
        !self.cell(column).is_empty()
    }

    /// The columns whose cells are not empty.
    pub fn filled(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.cells.len()).filter(|&column| self.has(column))
    }

    /// The number of cells up to the last that is not empty.
    pub fn reach(&self) -> usize {
        self.filled().next_back().map_or(0, |last| last + 1)
    }

    /// As it stands in the file, without the byte order mark that a second file may have brought along.
    pub fn line(&self, dialect: Dialect) -> String {
        self.cells.join(&char::from(dialect.separator).to_string()).trim_start_matches('\u{feff}').to_owned()
    }

    /// Whether a space follows a separator, as it does where a sentence was cut at its commas.
    pub fn has_space_after_separator(&self) -> bool {
        self.filled().any(|column| column > 0 && self.cells[column].starts_with(' '))
    }
}

/// The rows of `bytes`, which begin at the start of a record. Unless they are `whole`, the last record may
/// be cut short, and is left out.
pub fn rows<'a>(
    bytes: &'a [u8],
    whole: bool,
    dialect: Dialect,
    options: &'a Options,
) -> impl Iterator<Item = Row<'a>> {
    let framing = dialect.framing(options);
    let spans = framing.spans(bytes);
    let (mut start, mut records, mut follows_blank) = (0, 0, false);
    std::iter::from_fn(move || {
        while start < bytes.len() {
            let range = start..framing.end_after(bytes, &spans, start).or(whole.then_some(bytes.len()))?;
            (start, records) = (range.end, records + 1);
            let line = without_line_break(&bytes[range.clone()]);
            if options.is_comment(line) {
                continue;
            }
            if dialect.is_blank(line) {
                follows_blank = true;
                continue;
            }
            let cells = cut(line, range.start, spans.within(&range), dialect.separator);
            let follows_blank = std::mem::take(&mut follows_blank);
            return Some(Row { range, position: records - 1, cells, follows_blank });
        }
        None
    })
}

fn without_line_break(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// Cuts the line that begins at `start` at each separator that is not within a `quoted` span.
fn cut<'a>(line: &'a [u8], start: usize, quoted: &[Range<u32>], separator: u8) -> Vec<Cow<'a, str>> {
    let (mut quoted, mut position) = (quoted.iter().peekable(), start as u32);
    let is_cut = |&byte: &u8| {
        quoted.next_if(|span| span.end <= position);
        let is_inside = quoted.peek().is_some_and(|span| span.start <= position);
        position += 1;
        byte == separator && !is_inside
    };
    line.split(is_cut).take(MAX_FIELDS + 1).map(String::from_utf8_lossy).collect()
}
