//! What one cell of a CSV or TSV file means.

use std::borrow::Cow;

use super::framing::Framing;
use super::options::Options;
use crate::data::{Number, NumberError};
use crate::error::{Error, quote};

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub separator: u8,
    /// False for TSV, where a quote is an ordinary character.
    pub quotes: bool,
    /// Whether spaces around a cell are there only for the eye.
    pub padded: bool,
}

impl Dialect {
    pub fn framing(self, options: &Options) -> Framing {
        match self.quotes {
            true => Framing::Quoted { separator: self.separator, comment: options.comment.clone() },
            false => Framing::Lines,
        }
    }

    #[inline]
    pub fn is_blank(self, row: &[u8]) -> bool {
        row.iter().all(|&byte| byte == self.separator || byte == b' ' || byte == b'\t')
    }

    /// The cell without its quotes or padding.
    pub fn text(self, raw: &str) -> Cow<'_, str> {
        let bare = if self.padded { raw.trim_matches(' ') } else { raw };
        if !self.quotes {
            return bare.into();
        }
        match unquoted(raw).unwrap_or(bare.into()) {
            Cow::Borrowed(text) => without_guard(text).into(),
            Cow::Owned(text) => without_guard(&text).to_owned().into(),
        }
    }

    /// The cell's value; `None` is null.
    pub fn value<'a>(self, raw: &'a str, options: &Options) -> Option<Cow<'a, str>> {
        let text = self.text(raw);
        if text.is_empty() || options.null.iter().any(|null| null == &text || null == text.trim()) {
            return None;
        }
        let thousands = options.thousands.as_deref().unwrap_or_default();
        if (options.decimal_comma || !thousands.is_empty())
            && let Some(number) = plain_number(&text, options.decimal(), thousands)
        {
            return Some(number.into());
        }
        Some(text)
    }
}

/// What stands between the quotes of a cell, if it has them.
pub fn unquoted(raw: &str) -> Option<Cow<'_, str>> {
    let inside = raw.trim_matches(' ').strip_prefix('"')?.strip_suffix('"')?;
    Some(if inside.contains('"') { inside.replace("\"\"", "\"").into() } else { inside.into() })
}

/// Removes the apostrophe that `store` puts before what a spreadsheet would run as a formula.
fn without_guard(text: &str) -> &str {
    match text.strip_prefix('\'') {
        Some(rest)
            if rest.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
                && Number::parse(rest) == Err(NumberError::Malformed) =>
        {
            rest
        }
        _ => text,
    }
}

/// Rewrites a number such as `1.234,5` as `1234.5`. `None` if it is no number, or needs no change.
fn plain_number(text: &str, decimal: &str, thousands: &str) -> Option<String> {
    let text = text.trim_ascii();
    if !text.ends_with(|last: char| last.is_ascii_digit()) {
        return None;
    }
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (whole, fraction) =
        unsigned.split_once(decimal).map_or((unsigned, None), |(left, right)| (left, Some(right)));
    // Spreadsheets write a space that cannot break where people type an ordinary one.
    const SPACES: [char; 3] = [' ', '\u{a0}', '\u{202f}'];
    let is_mark =
        |letter: char| thousands.contains(letter) || thousands.contains(SPACES) && SPACES.contains(&letter);
    let groups: Vec<_> = whole.split(is_mark).collect();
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
    number.extend(fraction.into_iter().flat_map(|fraction| [".", fraction]));
    Number::parse(&number).is_ok().then_some(number)
}

/// With a decimal comma, `1.234` is unlikely to be the small number that it would read as.
pub fn doubtful_point(text: &str) -> Option<Error> {
    let is_doubtful =
        text.contains('.') && Number::parse(text).is_ok() && plain_number(text, ",", ".").is_some();
    is_doubtful.then(|| {
        Error::new(format!("{} has a point, though the decimal mark is a comma", quote(text))).with_help(
            "add `thousands = \".\"` if the point groups thousands, or `thousands = \"\"` to keep it",
        )
    })
}
