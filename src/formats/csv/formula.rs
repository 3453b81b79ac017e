//! The formula guard: an apostrophe that keeps a spreadsheet from running a cell.
//!
//! `store` adds it and `load` removes it. Both ask here, so that every text comes back as it was.

use super::options::Variant;
use crate::data::{Number, NumberError};

/// Whether `store` must put an apostrophe before the text. That includes text whose own first apostrophe
/// `load` would remove.
#[inline]
pub fn needs_guard(text: &str, variant: Variant) -> bool {
    text.bytes().next().is_some_and(may_start_guarded) && (is_formula(text) || has_guard(text, variant))
}

/// Whether a text that starts with this byte can need the guard.
#[inline]
pub fn may_start_guarded(first: u8) -> bool {
    matches!(first, b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r' | b'\'')
}

/// Whether the first character of a cell is an apostrophe that `store` put there.
pub fn has_guard(cell: &str, variant: Variant) -> bool {
    let Some(rest) = cell.strip_prefix('\'') else { return false };
    let bare = rest.trim_start_matches('\'');
    if is_formula(bare) {
        return true;
    }
    // Version 0.1 guarded every CSV cell that starts so and is not a number.
    variant == Variant::Csv
        && bare.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && Number::parse(rest) == Err(NumberError::Malformed)
        && !starts_with_quotation(cell)
}

/// Whether the first apostrophe opens a quotation, as in `'-'` or `'@ann' said so`.
fn starts_with_quotation(cell: &str) -> bool {
    match cell[1..].split_once('\'') {
        Some(("", _)) | None => false,
        Some((quoted, after)) => {
            cell.ends_with('\'') || !quoted.contains(' ') && !after.starts_with(char::is_alphanumeric)
        }
    }
}

fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(['\t', '\r']);
    // No formula ends with an apostrophe that closes nothing.
    if text.ends_with('\'') && text.matches('\'').count() == 1 {
        return false;
    }
    match text.as_bytes().first() {
        Some(b'=') => text.contains(|char: char| char.is_alphanumeric() || char == '"'),
        Some(b'@') => calls_function(text) || links_outside(text),
        Some(b'+' | b'-') => calls_function(text) || links_outside(text) || is_arithmetic(text),
        _ => false,
    }
}

/// Whether the text has a call such as `SUM(`. With a space before the bracket, only a name in capitals counts,
/// because `- tea (green)` is ordinary text.
fn calls_function(text: &str) -> bool {
    text.match_indices('(').any(|(bracket, _)| {
        let before = &text[..bracket];
        let name = before.trim_end().trim_end_matches(|char: char| char.is_ascii_digit());
        if before.ends_with(char::is_whitespace) {
            name.chars().rev().take_while(|char| char.is_uppercase()).take(2).count() == 2
        } else {
            name.ends_with(char::is_alphabetic)
        }
    })
}

/// Whether the text refers to another sheet, as in `Sheet1!A1`, or to a program, as in `cmd|'/c calc'!A0`.
fn links_outside(text: &str) -> bool {
    let starts_reference = |char: char| char.is_ascii_alphanumeric() || matches!(char, '$' | '\'');
    text.split('!').skip(1).any(|after| after.starts_with(starts_reference))
        || text.split_once('|').is_some_and(|(_, after)| after.contains('!'))
        || text.contains("'#")
}

/// Whether the text is a calculation such as `-2+3` or `+A1`. A single amount and a telephone number are not.
fn is_arithmetic(text: &str) -> bool {
    let is_telephone = text.starts_with('+')
        && text[1..].chars().all(|char| char.is_ascii_digit() || " -().".contains(char))
        && text.bytes().filter(u8::is_ascii_digit).count() >= 7;
    if is_telephone || Number::parse(text) != Err(NumberError::Malformed) {
        return false;
    }
    let is_operator = |char: char| "+-*/^&=<>".contains(char);
    let operands = text.split(is_operator).map(|operand| operand.trim_matches([' ', '(', ')', '%']));
    let mut count = 0;
    let mut has_cell = false;
    for operand in operands.filter(|operand| !operand.is_empty()) {
        let is_cell = operand.split(':').all(is_cell_name);
        if !is_cell && !operand.starts_with('"') && Number::parse(operand).is_err() {
            return false;
        }
        count += 1;
        has_cell |= is_cell;
    }
    count > 1 || has_cell
}

/// Whether the text names a cell, such as `B12` or `$B$12`.
fn is_cell_name(text: &str) -> bool {
    let column = text.trim_end_matches(|char: char| char.is_ascii_digit());
    let letters = column.trim_matches('$');
    column.len() < text.len()
        && (1..=3).contains(&letters.len())
        && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
}
