//! A dialect says how the cells of one file are separated and quoted. It turns the text of a cell into its value.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::formula::has_guard;
use super::options::{CsvOptions, Variant};
use super::record_ends::QuotedCells;
use super::sheet;
use crate::data::Number;
use crate::formats::records::{Lines, RecordEnds};

/// The ordinary space, and the no-break spaces.
pub const SPACES: [char; 4] = [' ', '\u{a0}', '\u{2007}', '\u{202f}'];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dialect {
    pub variant: Variant,
    pub separator: u8,
    /// False where a quote is an ordinary character, as is usual in TSV.
    pub quotes: bool,
    /// What may stand before a quote within quotes, besides another quote.
    pub escape: Option<u8>,
    /// Whether spaces around a cell without quotes are removed.
    pub trims: bool,
    /// Whether the text stands for a [`sheet`] of a workbook.
    pub is_sheet: bool,
}

impl Dialect {
    pub fn record_ends(self, options: &CsvOptions) -> Arc<dyn RecordEnds> {
        if !self.quotes {
            return Arc::new(Lines);
        }
        Arc::new(QuotedCells {
            separator: self.separator,
            escape: self.escape,
            comment: options.text.comment.clone(),
        })
    }

    #[inline]
    pub fn is_blank(self, row: &[u8]) -> bool {
        row.iter().all(|&byte| byte == self.separator || byte == b' ' || byte == b'\t')
    }

    /// The cell without its quotes, the spaces around it and its formula guard.
    pub fn text(self, raw: &str) -> Cow<'_, str> {
        if self.is_sheet {
            return sheet::cell_text(raw);
        }
        let text = match between_quotes(raw) {
            Some(inside) if self.quotes => self.unescape(inside),
            _ if self.trims => raw.trim_matches(SPACES).into(),
            _ => raw.into(),
        };
        match text {
            text if !has_guard(&text, self.variant) => text,
            Cow::Borrowed(text) => text[1..].into(),
            Cow::Owned(text) => text[1..].to_owned().into(),
        }
    }

    fn unescape(self, inside: &str) -> Cow<'_, str> {
        let escape = self.escape.map_or('"', char::from);
        if !inside.contains(['"', escape]) {
            return inside.into();
        }
        let mut text = String::with_capacity(inside.len());
        let mut rest = inside;
        while let Some(found) = rest.find(['"', escape]) {
            let mark = char::from(rest.as_bytes()[found]);
            let after = &rest[found + 1..];
            text.push_str(&rest[..found]);
            // An escape before any other character is an ordinary character, as in `C:\temp`.
            let is_pair = after.starts_with(['"', mark]);
            text.push(if is_pair { char::from(after.as_bytes()[0]) } else { mark });
            rest = &after[usize::from(is_pair)..];
        }
        (text + rest).into()
    }

    /// The cell's value; `None` is null. A cell that `is_text` is not rewritten as a number.
    pub fn value<'a>(self, raw: &'a str, options: &CsvOptions, is_text: bool) -> Option<Cow<'a, str>> {
        let text = self.text(raw);
        let is_empty = text.is_empty() && !(self.is_sheet && sheet::is_text(raw));
        if is_empty || options.null.iter().any(|null| null == &text || null == text.trim()) {
            return None;
        }
        let thousands = options.thousands.as_deref().unwrap_or_default();
        // A number in a sheet has no marks but a decimal point, whatever the options say about its texts.
        if !is_text
            && options.rewrites_numbers()
            && (!self.is_sheet || sheet::is_text(raw))
            && let Some(number) = plain_number(&text, options.decimal_mark(), thousands)
        {
            return Some(number.into());
        }
        Some(text)
    }
}

/// What stands between the quotes of a cell, if it has them.
pub fn between_quotes(raw: &str) -> Option<&str> {
    raw.trim_matches(' ').strip_prefix('"')?.strip_suffix('"')
}

/// Whether a cell is in quotes, with every quote inside it written twice.
pub fn is_well_quoted(raw: &str) -> bool {
    between_quotes(raw).is_some_and(|inside| inside.split("\"\"").all(|part| !part.contains('"')))
}

/// Rewrites a number such as `1.234,5` as `1234.5`. `None` if it is no number, or needs no change.
pub fn plain_number(text: &str, decimal: &str, thousands: &str) -> Option<String> {
    let text = text.trim_ascii();
    if !text.ends_with(|last: char| last.is_ascii_digit()) {
        return None;
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (integer_part, fraction) =
        unsigned.split_once(decimal).map_or((unsigned, None), |(left, right)| (left, Some(right)));
    // Spreadsheets write a space that cannot break where people type an ordinary one.
    let is_mark =
        |char: char| thousands.contains(char) || thousands.contains(SPACES) && SPACES.contains(&char);
    let groups: Vec<_> = integer_part.split(is_mark).collect();
    let is_grouped = match groups[..] {
        // India groups in twos before the last three digits.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && (middle.iter().all(|group| group.len() == 3)
                    || first.len() < 3 && middle.iter().all(|group| group.len() == 2))
        }
        _ => fraction.is_some() && decimal != ".",
    };
    if !is_grouped || !groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit())) {
        return None;
    }
    let mut number = text[..text.len() - unsigned.len()].to_owned() + &groups.concat();
    if let Some(fraction) = fraction {
        number.push('.');
        number.push_str(fraction);
    }
    if Number::parse(&number).is_ok() { Some(number) } else { None }
}

/// Whether the text is like `1.100`, which is a number whether its point groups thousands or not.
pub fn has_ambiguous_point(text: &str) -> bool {
    text.contains('.') && Number::parse(text).is_ok() && plain_number(text, ",", ".").is_some()
}

/// Whether the text is like `2,40` or `1.250,5`. In `1,250` the comma may group thousands, so that is not.
pub fn has_decimal_comma(text: &str) -> bool {
    text.contains(',') && plain_number(text, ",", ".").is_some() && plain_number(text, ".", ",").is_none()
}
