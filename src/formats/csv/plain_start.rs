//! Lets the first rows of a pipe come out before there are enough of them to search for a header.
//!
//! This is done only if the pipe starts as a program writes a table: with plain names, and then a full row.
//! The decision depends on the lines alone, and not on when they arrive. The layout that these lines give is
//! provisional: [`early_rows`](super::early_rows) replaces it.

use super::first_rows::FirstRows;
use super::kinds::CellKind;
use super::options::{CsvOptions, Variant};
use super::rows::{CsvRow, rows};
use super::separator::usual_dialect;
use crate::error::Result;
use crate::formats::records::HeadReader;

pub const WHY_HEADER_WAITS: &str = "waiting for 40 rows, to find the header and the separator; to start at once, \
                                    add `with header = true, all_rows = true` to the `load`";

/// If a pipe has a plain start, this makes `head` end after it, and returns true.
pub fn end_after_plain_start(head: &mut HeadReader, variant: Variant, options: &CsvOptions) -> Result<bool> {
    // Finding the dialect would remove a line such as `sep=;`.
    if head.rest().iter().take(5).any(|&byte| byte == b'=') {
        return Ok(false);
    }
    let (dialect, _) = usual_dialect(head, variant, options)?;
    while head.goes_by_lines() && !head.has_ended {
        let first_rows: Vec<_> = rows(head.rest(), false, dialect, options).collect();
        match is_plain_start(&first_rows, options) {
            Some(true) => {
                head.has_ended = true;
                return Ok(true);
            }
            None if head.read_more()? => {}
            _ => break,
        }
    }
    Ok(false)
}

/// Returns `None` if the answer depends on the next row.
fn is_plain_start(rows: &[CsvRow], options: &CsvOptions) -> Option<bool> {
    let top = rows.first()?;
    let width = top.cells.len();
    let is_name = |column| {
        let name = top.cell(column);
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.chars().all(|char| char.is_ascii_alphanumeric() || "_.".contains(char))
    };
    let is_header_guessed = options.expects_header() && options.header.is_none();
    if is_header_guessed && !(0..width).all(is_name) {
        return Some(false);
    }
    let data = &rows[usize::from(options.expects_header())..];
    let first = data.first()?;
    if first.cells.len() != width || first.follows_blank {
        return Some(false);
    }
    // More rows may show that names such as `u1` are a header after all.
    if is_header_guessed && FirstRows::new(rows).is_like_data(0) {
        return Some(false);
    }
    // Choosing between two separators takes more rows.
    let has_separator = |row: &CsvRow| row.cells.iter().any(|cell| cell.contains([',', ';', '\t', '|']));
    if options.separator.is_none() && (has_separator(top) || width == 1 && has_separator(first)) {
        return Some(false);
    }
    // Without a header, the widest of the first rows decides how many columns there are.
    if options.fills_missing && !options.expects_header() && options.columns.is_none() {
        return Some(false);
    }
    if options.all_rows {
        return Some(true);
    }
    // A row of words or codes may hold units such as `m2`, and an empty cell does not show what its column holds.
    let has_value = (0..width).any(|column| CellKind::of(first.cell(column)).is_numeric());
    if !has_value || first.filled().count() < width || options.fills_missing {
        return Some(false);
    }
    // Rows that come in groups may have subtotals, and more rows are needed to recognise those.
    Some(width <= 2 || data.get(1)?.cell(0) != first.cell(0))
}
