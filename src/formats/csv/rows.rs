//! Cuts text into rows of cells in the plainest way, for the few rows that are looked at closely.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use super::dialect::{Dialect, SPACES, between_quotes};
use super::options::CsvOptions;
use crate::formats::limits::MAX_FIELDS;
use crate::formats::records::{TextFile, WithoutFooter};

/// A row that is neither blank nor a comment.
pub struct CsvRow<'a> {
    /// The position of the row, with its line break.
    pub range: Range<usize>,
    /// How many records come before it, blank ones too.
    pub position: usize,
    /// The cells as they stand in the file, with their quotes.
    pub cells: Vec<Cow<'a, str>>,
    pub follows_blank: bool,
}

impl CsvRow<'_> {
    /// The text of a cell, without its quotes and spaces. A cell that the row lacks is empty.
    #[inline]
    pub fn cell(&self, column: usize) -> &str {
        let raw = self.cells.get(column).map_or("", |cell| cell);
        let is_bare = |byte: Option<&u8>| byte.is_some_and(|byte| (b'#'..=b'~').contains(byte));
        if is_bare(raw.as_bytes().first()) && is_bare(raw.as_bytes().last()) {
            return raw;
        }
        between_quotes(raw).unwrap_or(raw).trim_matches(|char| SPACES.contains(&char) || char == '\t')
    }

    #[inline]
    pub fn has(&self, column: usize) -> bool {
        !self.cell(column).is_empty()
    }

    /// The columns whose cells are not empty.
    pub fn filled(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.cells.len()).filter(|&column| self.has(column))
    }

    /// The number of cells up to the last that is not empty.
    pub fn used_width(&self) -> usize {
        self.filled().next_back().map_or(0, |last| last + 1)
    }

    /// The row as it stands in the file. A byte order mark is removed, because files that were joined end to
    /// end may have one in the middle.
    pub fn line(&self, dialect: Dialect) -> String {
        self.cells.join(&char::from(dialect.separator).to_string()).trim_start_matches('\u{feff}').to_owned()
    }

    /// Whether a space follows a separator, as it does where a sentence was cut at its commas.
    pub fn has_space_after_separator(&self) -> bool {
        self.filled().any(|column| column > 0 && self.cells[column].starts_with(' '))
    }
}

/// The rows of `bytes`, which begin at the start of a record. Unless they reach the end of the
/// file, the last record may be cut short, and is left out.
pub fn rows<'a>(
    bytes: &'a [u8],
    reaches_end: bool,
    dialect: Dialect,
    options: &'a CsvOptions,
) -> impl Iterator<Item = CsvRow<'a>> {
    let record_ends = dialect.record_ends(options);
    let quoted_ranges = record_ends.quoted_ranges(bytes);
    let mut start = 0;
    let mut records = 0;
    let mut follows_blank = false;
    let mut width = 0;
    std::iter::from_fn(move || {
        while start < bytes.len() {
            let range = match record_ends.end_after(bytes, &quoted_ranges, start) {
                Some(end) => start..end,
                None if reaches_end => start..bytes.len(),
                None => return None,
            };
            start = range.end;
            records += 1;
            let line = without_line_break(&bytes[range.clone()]);
            if options.text.is_comment(line) {
                continue;
            }
            if dialect.is_blank(line) {
                follows_blank = true;
                continue;
            }
            let mut cells = Vec::with_capacity(width);
            split_cells(line, range.start, quoted_ranges.within(&range), dialect.separator, &mut cells);
            width = cells.len();
            let follows_blank = std::mem::take(&mut follows_blank);
            return Some(CsvRow { range, position: records - 1, cells, follows_blank });
        }
        None
    })
}

fn without_line_break(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// Cuts the line that begins at `start` at each separator that is not within a quoted range.
fn split_cells<'a>(
    line: &'a [u8],
    start: usize,
    quoted: &[Range<u32>],
    separator: u8,
    cells: &mut Vec<Cow<'a, str>>,
) {
    let text = str::from_utf8(line).ok();
    let mut quoted = quoted.iter().peekable();
    let mut is_outside_quotes = |&found: &usize| {
        let position = (start + found) as u32;
        while quoted.next_if(|quoted| quoted.end <= position).is_some() {}
        quoted.peek().is_none_or(|quoted| quoted.start > position)
    };
    let separators = (0..line.len()).filter(|&found| line[found] == separator).filter(&mut is_outside_quotes);
    let mut cell_start = 0;
    for end in separators.chain([line.len()]).take(MAX_FIELDS + 1) {
        cells.push(match text.and_then(|text| text.get(cell_start..end)) {
            Some(cell) => cell.into(),
            None => String::from_utf8_lossy(&line[cell_start..end]),
        });
        cell_start = end + 1;
    }
}

const WHY_PREVIEW_WAITS: &str = "waiting for 1 MiB of rows, to see whether a row is a total or a note; if every \
                                 row is data, add `with all_rows = true` to the `load`";
/// This is less than is saved of standard input, so a pipe has the same preview as a file.
const MAX_PREVIEW_BYTES: u64 = 1 << 20;
/// In a large file, an error can count the rows of a footer up to this number.
const MAX_ENDING_ROWS: usize = 200;

/// Some records from the start or the end of a file. They are read a second time, to compare a suspect row
/// with them.
pub struct Excerpt {
    pub offset: u64,
    pub bytes: Vec<u8>,
    /// Whether nothing follows these records, of all that was asked for.
    pub is_last: bool,
}

impl Excerpt {
    /// The first rows up to the offset `end`, which is the end of a record. It waits for nothing after that.
    pub fn before(file: &TextFile, end: u64) -> Self {
        let length = end.saturating_sub(file.head.offset);
        let mut bytes = Vec::new();
        let is_read = file.records().is_ok_and(|text| {
            text.reader.take(length.min(MAX_PREVIEW_BYTES)).read_to_end(&mut bytes).is_ok()
        });
        Self { offset: file.head.offset, is_last: is_read && bytes.len() as u64 == length, bytes }
    }

    /// The first rows of data. If they cannot be read, the run reports why when it comes to them.
    pub fn preview(file: &TextFile) -> Self {
        let mut bytes = Vec::new();
        let is_last = file.records().is_ok_and(|text| {
            let read = || text.reader.take(MAX_PREVIEW_BYTES).read_to_end(&mut bytes);
            let outcome = file.file.while_waiting(WHY_PREVIEW_WAITS, read);
            outcome.is_ok_and(|length| (length as u64) < MAX_PREVIEW_BYTES)
        });
        Self { offset: file.head.offset, bytes, is_last }
    }

    /// The last rows. Those of a pipe can be read only once, so they are left for the run.
    pub fn ending(file: &TextFile) -> Option<Self> {
        if file.file.info.is_pipe() {
            return None;
        }
        let mut before = WithoutFooter::new(file.records().ok()?.reader, file, MAX_ENDING_ROWS);
        let length = io::copy(&mut before, &mut io::sink()).ok()?;
        Some(Self { offset: file.head.offset + length, bytes: before.into_footer(), is_last: true })
    }

    pub fn rows<'a>(&'a self, dialect: Dialect, options: &'a CsvOptions) -> impl Iterator<Item = CsvRow<'a>> {
        rows(&self.bytes, self.is_last, dialect, options)
    }
}
