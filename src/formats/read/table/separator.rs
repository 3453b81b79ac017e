//! Reads the first rows of a file with each likely separator, and chooses the one that fits.

use super::cells::{Dialect, is_well_quoted};
use super::notes::Opening;
use super::rows::{Row, rows};
use crate::error::{Error, Result, quote};
use crate::formats::Format;
use crate::formats::read::footer;
use crate::formats::read::options::Options;
use crate::formats::read::shape::Top;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// Enough for a page of notes, the header and some data.
pub const SAMPLE_ROWS: usize = 40;

/// The first rows, as one dialect cuts them.
pub struct Sample<'a> {
    pub dialect: Dialect,
    pub rows: Vec<Row<'a>>,
    /// The index of the table's first row. Those above it are notes.
    pub first: usize,
}

/// The dialect that the format and the options suggest, and whether its separator is certain.
pub fn usual_dialect(top: &mut Top, format: Format, options: &Options) -> Result<(Dialect, bool)> {
    let announced = if format == Format::Csv { announced_separator(top)? } else { None };
    let given = options.separator.or(announced);
    let usual = match format {
        Format::Csv if options.decimal_comma || options.thousands.as_deref() == Some(",") => b';',
        Format::Csv => b',',
        _ => b'\t',
    };
    let dialect = Dialect {
        format,
        separator: given.unwrap_or(usual),
        quotes: options.quote.unwrap_or(format == Format::Csv || options.escape.is_some()),
        escape: options.escape,
        trims: options.trim.unwrap_or(true),
    };
    Ok((dialect, given.is_some()))
}

/// Reads the line `sep=;` with which a file tells Excel its separator.
fn announced_separator(top: &mut Top) -> Result<Option<u8>> {
    let line = top.rest().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let line = line.strip_prefix(b"\"").and_then(|line| line.strip_suffix(b"\"")).unwrap_or(line);
    match *line {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, ref rest @ ..]
            if (separator.is_ascii_punctuation() && separator != b'"' || separator == b'\t')
                && rest.iter().all(|&byte| byte == separator) =>
        {
            top.skip_line()?;
            Ok(Some(separator))
        }
        _ => Ok(None),
    }
}

impl<'a> Sample<'a> {
    pub fn new(top: &'a Top, dialect: Dialect, options: &'a Options) -> Self {
        let mut bytes = top.rest();
        if top.ended {
            bytes = &bytes[..footer::start(bytes, &dialect.framing(options), options.footer)];
        }
        let (mut kept, mut follows_blank) = (Vec::new(), false);
        for mut row in rows(bytes, top.ended, dialect, options) {
            row.follows_blank |= follows_blank;
            // Above the header even `"",""` is blank; in the data it is a row of nulls.
            let is_empty = options.expects_header() && row.reach() == 0;
            follows_blank = is_empty && row.cells.get(1).is_some_and(|cell| !cell.is_empty());
            if !is_empty {
                kept.push(row);
            }
            if kept.len() == SAMPLE_ROWS {
                break;
            }
        }
        let has_notes = options.expects_header() && options.skip.is_none();
        let first = if has_notes { Opening::new(&kept).header() } else { 0 };
        Self { dialect, rows: kept, first }
    }

    /// This sample, or that of another dialect if it fits better.
    pub fn best(self, top: &'a Top, is_certain: bool, options: &'a Options) -> Result<Self> {
        let dialect = self.dialect;
        let first = &self.rows[self.first];
        let is_all_quoted = first.filled().all(|column| is_well_quoted(&first.cells[column]));
        if dialect.format == Format::Tsv && options.quote.is_none() && is_all_quoted && first.reach() > 0 {
            // A lone cell without a header may be a quotation.
            let quoted = Self::new(top, Dialect { quotes: true, ..dialect }, options);
            if !quoted.rows.is_empty() && (options.expects_header() || first.cells.len() > 1) {
                return Ok(quoted);
            }
        }
        if is_certain || dialect.format == Format::Tsv && (self.width() > 1 || !options.expects_header()) {
            return Ok(self);
        }
        let bytes = &top.rest()[..self.rows[self.rows.len() - 1].range.end];
        let others =
            SEPARATORS.into_iter().filter(|&other| other != dialect.separator && bytes.contains(&other));
        let quotes = options.quote.unwrap_or(true);
        let others =
            others.map(|separator| Self::new(top, Dialect { separator, quotes, ..dialect }, options));
        let others = others.filter(|other| other.width() > 1).collect();
        if dialect.format == Format::Tsv { self.refuse_other(others) } else { self.choose(others) }
    }

    fn refuse_other(self, others: Vec<Self>) -> Result<Self> {
        match others.iter().find(|other| other.first == 0 && other.misfits() == 0) {
            Some(other) => Err(Error::new(format!("the header has no tab, but it has {}", other.shown()))
                .with_help(
                    "load the file `as csv`; if it has just one column, add `with separator = \"\\t\"`",
                )),
            None => Ok(self),
        }
    }

    /// The separator that cuts the header and the rows into the same number of cells.
    fn choose(self, mut others: Vec<Self>) -> Result<Self> {
        if self.width() > 1 || others.is_empty() {
            others.insert(0, self);
        }
        let rank = |sample: &Self| (sample.misfits(), sample.first);
        others.sort_by_cached_key(rank);
        match &others[..] {
            [best, next, ..] if rank(best) == rank(next) && best.misfits() == 0 => Err(Error::new(format!(
                "both {} and {} could separate the cells",
                best.shown(),
                next.shown()
            ))
            .with_help(format!(
                "say which: add `with separator = {}` or `with separator = {}`",
                next.shown(),
                best.shown()
            ))),
            _ => Ok(others.swap_remove(0)),
        }
    }

    fn shown(&self) -> String {
        quote(&char::from(self.dialect.separator).to_string())
    }

    fn width(&self) -> usize {
        self.rows.get(self.first).map_or(0, |row| row.cells.len())
    }

    /// How many rows are of another width than the header, or have quotes that make no sense.
    fn misfits(&self) -> usize {
        let fits = |row: &&Row| {
            (row.reach()..=row.cells.len()).contains(&self.width()) && !self.has_stray_quote(row)
        };
        self.rows[self.first..].iter().filter(|row| !fits(row)).count()
    }

    pub fn has_stray_quote(&self, row: &Row) -> bool {
        let is_stray = |cell: &str| match self.dialect.escape {
            Some(_) => !cell.trim_end_matches(' ').ends_with('"'),
            None => !is_well_quoted(cell),
        };
        self.dialect.quotes
            && row.cells.iter().any(|cell| cell.trim_start_matches(' ').starts_with('"') && is_stray(cell))
    }
}
