//! The kind of thing that a cell holds. A header is recognised because its kind differs from its column's.

use serde::{Deserialize, Serialize};

use super::dialect::{SPACES, plain_number};
use super::rows::CsvRow;
use crate::data::Number;

/// How many rows are enough to show the kind of a column.
const MAX_ROWS: usize = 12;

const MARKERS: [&str; 13] =
    ["-", "–", ".", "..", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "\\n"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CellKind {
    /// Empty, or a marker such as `n/a`.
    Missing,
    /// A number that is written in any way, such as `1,5`, `$89` or `12%`.
    Number,
    /// A date, a time or a code, with `9` for each number: `9-9-9`, `9:9`, `user9`.
    Pattern(String),
    Bool,
    /// The address of a web page, or an e-mail address.
    Address,
    Words,
}

impl CellKind {
    pub fn of(text: &str) -> Self {
        let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
        if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
            Self::Number
        } else if text.is_empty() || is_any(&MARKERS) {
            Self::Missing
        } else if is_any(&["true", "false"]) {
            Self::Bool
        } else if text.contains("://") || text.split_once('@').is_some_and(|(_, host)| host.contains('.')) {
            Self::Address
        } else if !text.contains(|char: char| char.is_ascii_digit()) {
            Self::Words
        } else if Amount::parse(text, false).is_some() {
            Self::Number
        } else {
            Self::Pattern(pattern(text))
        }
    }

    /// The kind of more than half of the column's first cells that are not missing, or else words.
    pub fn of_column(rows: &[CsvRow], column: usize) -> Self {
        let kind = |row: &CsvRow| match Self::of(row.cell(column)) {
            Self::Missing => None,
            // This may be a note.
            Self::Words if column == 0 && row.cells.len() > 1 && row.used_width() == 1 => None,
            kind => Some(kind),
        };
        let kinds: Vec<_> = rows.iter().take(MAX_ROWS).filter_map(kind).collect();
        let is_majority = |kind: &&Self| 2 * kinds.iter().filter(|other| other == kind).count() > kinds.len();
        match kinds.iter().find(is_majority) {
            Some(kind) => kind.clone(),
            None if kinds.is_empty() => Self::Missing,
            None => Self::Words,
        }
    }

    /// The same as `of(text).is_numeric()`, but quick for the usual numbers and dates.
    pub fn is_numeric_text(text: &str) -> bool {
        let may_be_address = || text.bytes().any(|byte| byte == b'/' || byte == b'@');
        text.starts_with(|first: char| first.is_ascii_digit()) && !may_be_address()
            || Self::of(text).is_numeric()
    }

    /// Whether a name could not be mistaken for a cell of this kind.
    pub fn is_value(&self) -> bool {
        !matches!(self, Self::Missing | Self::Words)
    }

    /// Whether the cell is a number, a date or a time.
    pub fn is_numeric(&self) -> bool {
        match self {
            Self::Pattern(pattern) => pattern.starts_with('9'),
            other => *other == Self::Number,
        }
    }
}

/// Replaces what changes from row to row. Each number becomes `9`. In a code with one number, each capital
/// becomes `A`. In a text with several numbers, such as a date, each word becomes `a`.
fn pattern(text: &str) -> String {
    let mut pattern = String::new();
    for char in text.chars() {
        let is_in_number = pattern.ends_with('9') && matches!(char, '0'..='9' | '.' | ',');
        if !is_in_number {
            pattern.push(if char.is_ascii_digit() { '9' } else { char });
        }
    }
    if pattern.matches('9').count() == 1 {
        return pattern.replace(char::is_uppercase, "A");
    }
    let mut classes: Vec<_> = pattern.replace(char::is_alphabetic, "a").chars().collect();
    classes.dedup();
    classes.into_iter().collect()
}

/// A number that is written in any way. It serves only to recognise totals, so a float is exact enough.
#[derive(Clone, Copy, Debug)]
pub struct Amount {
    pub value: f64,
    /// The value of its last digit: 0.01 for `2.50`.
    pub step: f64,
}

impl Amount {
    /// `prefers_comma` says how to read `1,250` and `1.250`.
    pub fn parse(text: &str, prefers_comma: bool) -> Option<Self> {
        // No way to write a number has these, and most other cells have some.
        let is_foreign =
            |byte: u8| matches!(byte | 0x20, b'a'..=b'd' | b'f'..=b'z') || byte == b':' || byte == b'/';
        if text.bytes().any(is_foreign) {
            return None;
        }
        let is_sign = |char: char| matches!(char, '-' | '−' | '(');
        let is_symbol = |char: char| {
            matches!(char, '$' | '€' | '£' | '¥' | '₹' | '%' | '+' | ')') || SPACES.contains(&char)
        };
        let bare = text.trim_matches(|char| is_symbol(char) || is_sign(char));
        if !bare.ends_with(|last: char| last.is_ascii_digit()) {
            return None;
        }
        let mut marks = [(".", ","), (",", "."), (",", " "), (".", " "), (".", "'")];
        if prefers_comma {
            marks.swap(0, 1);
        }
        let number = Number::parse(bare).ok();
        let is_plain = number.is_some() && !(prefers_comma && bare.contains('.'));
        let mut rewritten = None;
        if !is_plain && !bare.contains('-') {
            rewritten = marks.iter().find_map(|(decimal, thousands)| plain_number(bare, decimal, thousands));
        }
        let plain = rewritten.as_deref().unwrap_or(bare);
        let size = if rewritten.is_some() { Number::parse(plain).ok()? } else { number? }.to_float();
        let places = plain.bytes().rev().position(|byte| byte == b'.').unwrap_or(0).min(30);
        let is_negative = text.trim_matches(is_symbol).starts_with(is_sign);
        Some(Self { value: if is_negative { -size } else { size }, step: 0.1f64.powi(places as i32) })
    }
}

pub fn year(text: &str) -> Option<u16> {
    text.parse().ok().filter(|year| text.len() == 4 && (1800..=2100).contains(year))
}

/// Whether `store` must put a name in quotes, so that `load` does not take the header for data.
pub fn is_numeric_name(name: &str) -> bool {
    CellKind::of(name).is_numeric() && year(name).is_none()
}
