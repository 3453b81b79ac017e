//! A sheet of a workbook is turned into CSV, so that the rules for titles, headers and totals apply to it.
//!
//! That CSV is never seen by a user. It has one line for each row of the sheet, so lines are row numbers. A cell
//! that the sheet holds as text is in quotes, and has its line breaks escaped. No other cell is in quotes.

mod shared_text;

use std::borrow::Cow;

pub use self::shared_text::{SheetSource, TextCache};
use super::dialect::SPACES;
use super::file::CsvFile;
use super::options::CsvOptions;
use super::rows::CsvRow;
use crate::data::{Column, Number, TextKind, Value};
use crate::error::{Error, Result};
use crate::formats::read::OpenFile;
use crate::wording::quote;

pub const SEPARATOR: u8 = b',';
const ESCAPE: u8 = b'\\';
/// The first cell of a row of nulls, which would otherwise be a blank line.
pub const NULL_ROW: u8 = b'#';
/// The cell of a formula whose value is not in the file.
pub const NO_VALUE: &str = "#FORMULA!";

impl CsvOptions {
    /// Makes these the options for the sheets that `open` turns into text.
    pub fn for_sheets(
        mut self,
        open: impl Fn(OpenFile) -> Result<SheetSource> + Send + Sync + 'static,
    ) -> Self {
        self.separator = Some(SEPARATOR);
        self.escape = Some(ESCAPE);
        if let Some(comment) = &mut self.text.comment {
            let mut start = Vec::new();
            write_text(&mut start, comment);
            start.pop();
            *comment = String::from_utf8_lossy(&start).into();
        }
        self.text.converter = Some(Box::new(move |file, start| shared_text::read(file, start, &open)));
        self
    }
}

/// Whether the file is a workbook that mrflow stored. Its first row is the header, and all others are data.
pub fn is_own_sheet(file: OpenFile) -> bool {
    file.sheet().is_some_and(|sheet| sheet.is_own_output)
}

/// Removes the spaces that are also removed around a cell of CSV.
pub fn trim(text: &str) -> &str {
    text.trim_matches(SPACES)
}

/// Writes a cell that the sheet holds as text.
pub fn write_text(output: &mut Vec<u8>, text: &str) {
    let is_special = |byte: &u8| matches!(*byte, b'"' | ESCAPE | b'\n' | b'\r' | 0);
    output.push(b'"');
    let mut rest = text.as_bytes();
    while let Some(found) = rest.iter().position(is_special) {
        output.extend_from_slice(&rest[..found]);
        let letter = match rest[found] {
            b'\n' => b'n',
            b'\r' => b'r',
            0 => b'0',
            mark => mark,
        };
        output.extend([ESCAPE, letter]);
        rest = &rest[found + 1..];
    }
    output.extend_from_slice(rest);
    output.push(b'"');
}

pub(super) fn is_text(raw: &str) -> bool {
    raw.starts_with('"')
}

/// Undoes [`write_text`].
pub(super) fn cell_text(raw: &str) -> Cow<'_, str> {
    let Some(mut rest) = raw.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return if raw.as_bytes() == [NULL_ROW] { "" } else { raw }.into();
    };
    if !rest.contains(char::from(ESCAPE)) {
        return rest.into();
    }
    let mut text = String::with_capacity(rest.len());
    while let Some((before, after)) = rest.split_once(char::from(ESCAPE)) {
        text.push_str(before);
        let mut chars = after.chars();
        text.extend(chars.next().map(|letter| match letter {
            'n' => '\n',
            'r' => '\r',
            '0' => '\0',
            mark => mark,
        }));
        rest = chars.as_str();
    }
    (text + rest).into()
}

/// The cells of a row that are not empty, for a message.
pub(super) fn row_text(row: &CsvRow) -> String {
    row.filled().map(|column| cell_text(&row.cells[column])).collect::<Vec<_>>().join(" | ")
}

impl CsvFile<'_> {
    /// Marks the values that the sheet holds as text, so that the text `123` is not stored as a number.
    pub(super) fn with_kinds_of_sheet<'t>(
        self,
        values: Column,
        raw_cells: impl Iterator<Item = &'t str>,
    ) -> Column {
        let Column::Text(texts) = &values else { return values };
        let rewrites_numbers = self.options.rewrites_numbers();
        let kind_of = |(raw, text): (&str, Option<&str>)| {
            let text = text?;
            let stays_text = is_text(raw) && !(rewrites_numbers && Number::parse(text).is_ok());
            Some(if stays_text { TextKind::Quoted } else { TextKind::Auto })
        };
        let kinds: Vec<_> = raw_cells.zip(texts.iter()).map(kind_of).collect();
        if !kinds.contains(&Some(TextKind::Quoted)) {
            return values;
        }
        if !kinds.contains(&Some(TextKind::Auto)) {
            return texts.with_kind(TextKind::Quoted);
        }
        let value = |(text, kind): (Option<&str>, Option<TextKind>)| {
            text.zip(kind).map_or(Value::Null, |(text, kind)| Value::Text(text.into(), kind))
        };
        Column::from_values(texts.iter().zip(kinds).map(value))
    }

    /// The error for a row that has a cell outside the table, or a formula without a value.
    pub(super) fn sheet_row_error<'t>(self, raw_cells: impl Iterator<Item = &'t str>) -> Option<Error> {
        raw_cells.enumerate().find_map(|(column, raw)| match self.layout.names.get(column) {
            None if !raw.is_empty() => Some(
                Error::new(format!("{} is in a column that has no name", quote(&cell_text(raw)))).with_help(
                    "give the column a name in the header; the option `footer` skips notes below the table, \
                     and `try load` drops such rows",
                ),
            ),
            Some(name) if raw == NO_VALUE && !self.options.null.iter().any(|null| null == NO_VALUE) => Some(
                Error::new(format!("the formula in the column {} was saved without its value", quote(name)))
                    .with_help(format!(
                        "mrflow does not calculate formulas: calculate and save the workbook in a spreadsheet \
                         program, or add `with null = \"{NO_VALUE}\"` to read such cells as null"
                    )),
            ),
            _ => None,
        })
    }
}
