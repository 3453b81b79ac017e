//! CSV, quoted so that even a lenient reader gets back the values that went in.

use super::cells::{Frame, Spelling, copy_text, write_rows};
use super::style::Style;
use crate::data::{Batch, Texts, Type, Value, write_value};
use crate::error::{Error, Result};
use crate::formats::Format;
use crate::formats::read::formula::needs_guard;
use crate::formats::read::is_numeric_name;

struct Csv<'a> {
    style: &'a Style,
    /// The bytes that call for quotes wherever they stand. Every common separator is among them,
    /// because readers guess which one a file uses.
    special: [bool; 256],
}

pub fn write(output: &mut Vec<u8>, rows: &Batch, style: &Style) -> Result<()> {
    check_empty_text(rows, style)?;
    let csv = Csv::new(style);
    let frame = Frame::line(&style.separator, rows.columns.len());
    let start = output.len();
    write_rows(output, rows, &frame, &csv);

    // Readers skip a row of nothing but separators, so its first cell gets quotes.
    let is_blank = |row: &usize| rows.columns.iter().all(|column| column.is_null(*row));
    let blanks: Vec<_> = (0..rows.rows).filter(is_blank).collect();
    if !blanks.is_empty() && style.null().is_empty() {
        output.truncate(start);
        let blank_row = format!("\"\"{}\n", style.separator.repeat(rows.columns.len() - 1));
        let mut next = 0;
        for blank in blanks {
            write_rows(output, &rows.slice(next..blank), &frame, &csv);
            output.extend_from_slice(blank_row.as_bytes());
            next = blank + 1;
        }
        write_rows(output, &rows.slice(next..rows.rows), &frame, &csv);
    }
    Ok(())
}

/// A name such as `5` gets quotes, by which `load` tells it from the numbers below.
pub fn write_header(output: &mut Vec<u8>, fields: &[(String, Type)], style: &Style) {
    let csv = Csv::new(style);
    for ((name, _), after) in fields.iter().zip(Frame::line(&style.separator, fields.len()).after) {
        csv.spell(output, name, csv.needs_quotes(name) || is_numeric_name(name));
        output.extend(after);
    }
}

/// Empty text with nothing after it would be spelled just as a row of nulls is.
fn check_empty_text(rows: &Batch, style: &Style) -> Result<()> {
    let [first, others @ ..] = &rows.columns[..] else { return Ok(()) };
    // With `null = ""` the script says that it does not tell empty text from null.
    let is_safe = style.null.as_ref().is_some_and(|null| null.is_empty() || !others.is_empty());
    let is_lost = |row| first.text(row) == Some("") && others.iter().all(|column| column.is_null(row));
    if is_safe || !(0..rows.rows).any(is_lost) {
        return Ok(());
    }
    Err(Error::new("csv cannot tell a row of empty text and nothing else from a row of nulls").with_help(
        "store as jsonl, json or parquet, which can hold it; if this empty text may become null, \
         add `with null = \"\"`",
    ))
}

impl<'a> Csv<'a> {
    fn new(style: &'a Style) -> Self {
        let mut special = [false; 256];
        for byte in style.separator.bytes().chain(*b",;|\t\"\r\n\0") {
            special[usize::from(byte)] = true;
        }
        Self { style, special }
    }

    #[inline]
    fn needs_quotes(&self, text: &str) -> bool {
        text.bytes().fold(false, |found, byte| found | self.special[usize::from(byte)])
            || is_misleading(text)
            || self.style.null.as_deref() == Some(text)
    }

    #[inline]
    fn needs_apostrophe(&self, text: &str) -> bool {
        self.style.escape_formulas && needs_guard(text, Format::Csv)
    }

    fn cell(&self, output: &mut Vec<u8>, text: &str) {
        self.spell(output, text, self.needs_quotes(text));
    }

    fn spell(&self, output: &mut Vec<u8>, text: &str, quoted: bool) {
        output.extend(quoted.then_some(b'"'));
        output.extend(self.needs_apostrophe(text).then_some(b'\''));
        for run in text.split_inclusive('"') {
            output.extend_from_slice(run.as_bytes());
            output.extend(run.ends_with('"').then_some(b'"'));
        }
        output.extend(quoted.then_some(b'"'));
    }
}

/// Whether text could pass for null, padding, a byte order mark or a `sep=` line.
#[inline]
fn is_misleading(text: &str) -> bool {
    match text.as_bytes() {
        [] | [0xef, 0xbb, 0xbf, ..] => true,
        _ if text.starts_with(char::is_whitespace) || text.ends_with(char::is_whitespace) => true,
        [word @ .., b'='] | [word @ .., b'=', _] => word.eq_ignore_ascii_case(b"sep"),
        _ => false,
    }
}

impl Spelling for Csv<'_> {
    fn null(&self, output: &mut Vec<u8>) {
        output.extend_from_slice(self.style.null().as_bytes());
    }

    #[inline]
    fn text(&self, output: &mut Vec<u8>, texts: &Texts, row: usize) {
        let text = texts.get(row).unwrap_or_default();
        if self.needs_quotes(text) || self.needs_apostrophe(text) {
            self.cell(output, text);
        } else {
            copy_text(output, texts, row);
        }
    }

    fn value(&self, output: &mut Vec<u8>, value: &Value) {
        match value {
            Value::Bool(_) | Value::Number(_) | Value::Float(_) => write_value(output, value),
            Value::Text(text, _) => self.cell(output, text),
            _ => self.cell(output, &value.to_string()),
        }
    }
}
