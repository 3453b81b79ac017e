//! Reads the first rows of a file with each likely separator, and chooses the one that fits.

use super::dialect::{Dialect, is_well_quoted};
use super::first_rows::FirstRows;
use super::options::{CsvOptions, Variant};
use super::rows::{CsvRow, rows};
use super::sheet::is_own_sheet;
use crate::error::{Error, Result};
use crate::formats::records::{HeadReader, footer_start};
use crate::wording::quote;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Enough for a page of notes, the header and some data.
pub const SAMPLE_ROWS: usize = 40;
/// Very wide or very long rows end the sample early. These limits are fixed, because `--memory` must not change how
/// a file is read.
const MAX_SAMPLE_CELLS: usize = 1 << 17;
const MAX_SAMPLE_BYTES: usize = 4 << 20;
/// Even the widest rows need this many to show whether the first is a header.
const MIN_SAMPLE_ROWS: usize = 4;

/// The first rows, as one dialect cuts them.
pub struct Sample<'a> {
    pub dialect: Dialect,
    pub rows: Vec<CsvRow<'a>>,
    /// The index of the table's first row. Those above it are notes.
    pub first: usize,
}

/// The dialect that the variant and the options suggest, and whether its separator is certain.
pub fn usual_dialect(
    head: &mut HeadReader,
    variant: Variant,
    options: &CsvOptions,
) -> Result<(Dialect, bool)> {
    let announced =
        if variant == Variant::Csv && !options.is_sheet() { announced_separator(head)? } else { None };
    let given = options.separator.or(announced);
    let usual = match variant {
        Variant::Csv if options.decimal_comma || options.thousands.as_deref() == Some(",") => b';',
        Variant::Csv => b',',
        _ => b'\t',
    };
    let dialect = Dialect {
        variant,
        separator: given.unwrap_or(usual),
        quotes: options.quote.unwrap_or(variant == Variant::Csv || options.escape.is_some()),
        escape: options.escape,
        trims: options.trim.unwrap_or(true),
        is_sheet: options.is_sheet(),
    };
    Ok((dialect, given.is_some()))
}

/// Reads the line `sep=;` with which a file tells Excel its separator.
fn announced_separator(head: &mut HeadReader) -> Result<Option<u8>> {
    let line = head.rest().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    match *line {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ref rest @ ..]
            if (separator.is_ascii_punctuation() && separator != b'"' || separator == b'\t')
                && rest.iter().all(|&byte| byte == separator) =>
        {
            head.skip_line()?;
            Ok(Some(separator))
        }
        _ => Ok(None),
    }
}

fn are_enough(rows: &[CsvRow]) -> bool {
    let cells: usize = rows.iter().map(|row| row.cells.len()).sum();
    rows.len() == SAMPLE_ROWS || rows.len() >= MIN_SAMPLE_ROWS && cells >= MAX_SAMPLE_CELLS
}

impl<'a> Sample<'a> {
    pub fn new(head: &'a HeadReader, dialect: Dialect, options: &'a CsvOptions) -> Self {
        let mut bytes = head.rest();
        if head.has_ended {
            bytes = &bytes[..footer_start(bytes, &*dialect.record_ends(options), options.text.footer)];
        }
        let mut kept = Vec::new();
        let mut follows_blank = false;
        for mut row in rows(bytes, head.has_ended, dialect, options) {
            row.follows_blank |= follows_blank;
            // Above the header even `"",""` is blank; in the data it is a row of nulls.
            let is_empty = options.expects_header() && row.used_width() == 0;
            follows_blank = is_empty && row.cells.get(1).is_some_and(|cell| !cell.is_empty());
            if !is_empty {
                kept.push(row);
            }
            if are_enough(&kept) {
                break;
            }
        }
        let has_notes = options.expects_header() && options.text.skip.is_none() && !is_own_sheet(head.file);
        let first = if has_notes { FirstRows::new(&kept).header() } else { 0 };
        Self { dialect, rows: kept, first }
    }

    /// Whether no more of the file is needed.
    pub fn is_complete(&self, head: &HeadReader) -> bool {
        head.has_ended
            || are_enough(&self.rows)
            || !self.rows.is_empty() && head.rest().len() >= MAX_SAMPLE_BYTES
    }

    /// This sample, or that of another dialect if it fits better.
    pub fn best(self, head: &'a HeadReader, is_certain: bool, options: &'a CsvOptions) -> Result<Self> {
        let dialect = self.dialect;
        let first = &self.rows[self.first];
        let is_all_quoted = first.filled().all(|column| is_well_quoted(&first.cells[column]));
        if dialect.variant == Variant::Tsv
            && options.quote.is_none()
            && is_all_quoted
            && first.used_width() > 0
        {
            // A single cell without a header may be a quotation.
            let quoted = Self::new(head, Dialect { quotes: true, ..dialect }, options);
            if !quoted.rows.is_empty() && (options.expects_header() || first.cells.len() > 1) {
                return Ok(quoted);
            }
        }
        if is_certain || dialect.variant == Variant::Tsv && (self.width() > 1 || !options.expects_header()) {
            return Ok(self);
        }
        let bytes = &head.rest()[..self.rows[self.rows.len() - 1].range.end];
        let others =
            SEPARATORS.into_iter().filter(|&other| other != dialect.separator && bytes.contains(&other));
        let quotes = options.quote.unwrap_or(true);
        let others =
            others.map(|separator| Self::new(head, Dialect { separator, quotes, ..dialect }, options));
        let others = others.filter(|other| other.width() > 1).collect();
        if dialect.variant == Variant::Tsv {
            self.refuse_other_separators(others)
        } else {
            self.choose(others)
        }
    }

    /// Fails if a TSV file has no tabs, and another separator fits it.
    fn refuse_other_separators(self, others: Vec<Self>) -> Result<Self> {
        let Some(other) = others.iter().find(|other| other.first == 0 && other.count_bad_rows() == 0) else {
            return Ok(self);
        };
        Err(Error::new(format!("the header has no tab, but it has {}", other.quoted_separator()))
            .with_help("load the file `as csv`; if it has just one column, add `with separator = \"\\t\"`"))
    }

    /// Chooses the separator that cuts the header and the rows into the same number of cells.
    fn choose(self, mut others: Vec<Self>) -> Result<Self> {
        if self.width() > 1 || others.is_empty() {
            others.insert(0, self);
        }
        let rank = |sample: &Self| (sample.count_bad_rows(), sample.first);
        others.sort_by_cached_key(rank);
        if let [best, next, ..] = &others[..]
            && rank(best) == rank(next)
            && best.count_bad_rows() == 0
        {
            let best = best.quoted_separator();
            let next = next.quoted_separator();
            return Err(Error::new(format!("both {best} and {next} could separate the cells")).with_help(
                format!("choose one: add `with separator = {next}` or `with separator = {best}`"),
            ));
        }
        Ok(others.swap_remove(0))
    }

    fn quoted_separator(&self) -> String {
        quote(&char::from(self.dialect.separator).to_string())
    }

    fn width(&self) -> usize {
        self.rows.get(self.first).map_or(0, |row| row.cells.len())
    }

    /// How many rows are of another width than the header, or have quotes that make no sense.
    fn count_bad_rows(&self) -> usize {
        let fits = |row: &&CsvRow| {
            (row.used_width()..=row.cells.len()).contains(&self.width()) && !self.has_stray_quote(row)
        };
        self.rows[self.first..].iter().filter(|row| !fits(row)).count()
    }

    pub fn has_stray_quote(&self, row: &CsvRow) -> bool {
        let is_stray = |cell: &str| match self.dialect.escape {
            Some(_) => !cell.trim_end_matches(' ').ends_with('"'),
            None => !is_well_quoted(cell),
        };
        self.dialect.quotes
            && row.cells.iter().any(|cell| cell.trim_start_matches(' ').starts_with('"') && is_stray(cell))
    }
}
