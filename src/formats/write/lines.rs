//! Lines without quotes: Hadoop's text output, and TSV.
//!
//! Rows are written first and checked afterwards, by counting line breaks and tabs in bulk.

use memchr::{memchr, memchr_iter};

use super::cells::{Frame, Spelling, copy_text, write_rows};
use super::style::Style;
use crate::data::{Batch, Column, Texts, Type, Value, write_value};
use crate::error::{Error, Result, quote};
use crate::formats::Format;
use crate::formats::read::formula::needs_guard;

const OTHER_FORMATS: &str = "store as csv, jsonl, json or parquet, which can hold it";

struct Bare<'a> {
    null: &'a str,
}

impl Spelling for Bare<'_> {
    fn null(&self, output: &mut Vec<u8>) {
        output.extend_from_slice(self.null.as_bytes());
    }

    #[inline(always)]
    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize) {
        copy_text(output, texts, row);
    }

    fn value(&self, output: &mut Vec<u8>, value: &Value) {
        write_value(output, value);
    }
}

/// The same, with the formula guard.
struct Guarded<'a>(Bare<'a>);

impl Spelling for Guarded<'_> {
    fn null(&self, output: &mut Vec<u8>) {
        self.0.null(output);
    }

    #[inline(always)]
    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize) {
        guard(output, texts.get(row).unwrap_or_default());
        self.0.text(output, texts, row);
    }

    fn value(&self, output: &mut Vec<u8>, value: &Value) {
        guard(output, value.as_text().unwrap_or_default());
        self.0.value(output, value);
    }
}

#[inline(always)]
fn guard(output: &mut Vec<u8>, text: &str) {
    if needs_guard(text, Format::Tsv) {
        output.push(b'\'');
    }
}

/// Appends rows as headerless tab-separated lines, as `store` writes parts and a pipe gets them.
/// A value with a line break is an error, and the lines before it stay in `output`.
pub fn write_lines(output: &mut Vec<u8>, rows: &Batch) -> Result<()> {
    write_checked(output, rows, "\t", "", &[])
}

pub fn write_text(
    output: &mut Vec<u8>,
    rows: &Batch,
    style: &Style,
    fields: &[(String, Type)],
) -> Result<()> {
    write_checked(output, rows, &style.separator, style.null(), fields)
}

fn write_checked(
    output: &mut Vec<u8>,
    rows: &Batch,
    separator: &str,
    null: &str,
    fields: &[(String, Type)],
) -> Result<()> {
    let (start, frame) = (output.len(), Frame::line(separator, rows.columns.len()));
    write_rows(output, rows, &frame, &Bare { null });
    if has_only_line_ends(&output[start..], rows) {
        return Ok(());
    }
    for row in 0..rows.rows {
        if let Some(error) = find_fault(rows, row, fields, line_break) {
            output.truncate(start);
            write_rows(output, &rows.slice(0..row), &frame, &Bare { null });
            return Err(error);
        }
    }
    Ok(())
}

/// As text, but it also refuses what `load` would read back as something else.
pub fn write_tsv(output: &mut Vec<u8>, rows: &Batch, style: &Style, fields: &[(String, Type)]) -> Result<()> {
    let (start, null) = (output.len(), style.null());
    let frame = Frame::line("\t", rows.columns.len());
    if style.escape_formulas {
        write_rows(output, rows, &frame, &Guarded(Bare { null }));
    } else {
        write_rows(output, rows, &frame, &Bare { null });
    }
    let written = &output[start..];
    // With `null = ""` the script says that it does not tell empty text from null.
    let reads_as_null = |text: &str| style.null.as_deref() != Some("") && (text.is_empty() || text == null);
    let is_blank = |column: &Column, row| match column.text(row) {
        Some(text) => text.trim_ascii().is_empty(),
        None => column.is_null(row) && null.is_empty(),
    };
    let is_blank_row = |row| rows.columns.iter().all(|column| is_blank(column, row));
    let is_clean = has_only_line_ends(written, rows)
        && memchr_iter(b'\t', written).count() == rows.rows * (rows.columns.len() - 1)
        && !rows
            .columns
            .iter()
            .any(|column| (0..rows.rows).filter_map(|row| column.text(row)).any(reads_as_null))
        && !(0..rows.rows).any(is_blank_row);
    if is_clean {
        return Ok(());
    }
    let fault =
        |text: &str| {
            if text.contains('\t') {
                Some(
                    Error::new(format!("{} has a tab, which tsv cannot hold", quote(text)))
                        .with_help(OTHER_FORMATS),
                )
            } else if reads_as_null(text) {
                Some(Error::new(format!("tsv cannot tell {} from null", quote(text))).with_help(format!(
                    "{OTHER_FORMATS}; if empty text may become null, add `with null = \"\"`"
                )))
            } else {
                line_break(text)
            }
        };
    let blank_row = || {
        Error::new("a row of nothing but blanks and nulls would be skipped when the tsv is loaded")
            .with_help(format!("{OTHER_FORMATS}, or mark nulls, as in `with null = \"NA\"`"))
    };
    let fault_in = |row| find_fault(rows, row, fields, fault).or_else(|| is_blank_row(row).then(blank_row));
    (0..rows.rows).find_map(fault_in).map_or(Ok(()), Err)
}

/// A header has no quotes to protect what `load` tidies away.
pub fn check_tsv_names(fields: &[(String, Type)]) -> Result<()> {
    match fields.iter().find(|(name, _)| name.trim() != name || name.starts_with('\u{feff}')) {
        Some((name, _)) => Err(Error::new(format!("tsv cannot hold the edges of the name {}", quote(name)))
            .with_help("rename the field, or store as jsonl, json or parquet")),
        None => Ok(()),
    }
}

fn has_only_line_ends(written: &[u8], rows: &Batch) -> bool {
    memchr_iter(b'\n', written).count() == rows.rows && memchr(b'\r', written).is_none()
}

fn line_break(text: &str) -> Option<Error> {
    text.contains(['\n', '\r']).then(|| {
        Error::new(format!("{} has a line break, so it cannot be written on one line", quote(text)))
            .with_help(OTHER_FORMATS)
    })
}

/// The fault of the first cell in a row that has one.
fn find_fault(
    rows: &Batch,
    row: usize,
    fields: &[(String, Type)],
    fault: impl Fn(&str) -> Option<Error>,
) -> Option<Error> {
    rows.columns.iter().enumerate().filter(|(_, column)| !column.is_null(row)).find_map(|(index, column)| {
        let error = fault(&column.value(row).to_string())?;
        Some(match fields.get(index) {
            Some((name, _)) => error.within(format_args!("field `{name}`")),
            None => error,
        })
    })
}
