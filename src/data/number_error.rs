//! Why a text or a calculation gives no number, and what to do about it.

use super::Number;
use crate::error::{Error, quote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberError {
    Malformed,
    TooLarge,
    DividedByZero,
}

impl NumberError {
    /// The error for a piece of text that could not be read as a number.
    pub fn about(self, text: &str) -> Error {
        match self {
            Self::Malformed => Error::new(format!("{} is not a number", quote(text))).with_help(mend(text)),
            _ => Error::from(self).within(quote(text)),
        }
    }
}

/// Names the likely cause, from the ways that spreadsheets and people write numbers.
fn mend(text: &str) -> String {
    let text = text.trim();
    let is_number = |text: String| Number::parse(&text).is_ok();
    let bare = text.trim_matches(|letter: char| !letter.is_ascii_digit());
    if text.contains(',') && is_number(text.replace(['.', ','], "")) {
        "if the comma is a decimal comma, add `with decimal = \",\"` to the `load` (and `thousands = \".\"` for 1.234,5); \
         if it groups thousands, add `with thousands = \",\"`"
            .into()
    } else if let Some(mark) = ['.', ' ', '\'', '\u{a0}', '\u{202f}', '’']
        .into_iter()
        .find(|&mark| text.contains(mark) && is_number(text.replace(mark, "")))
    {
        format!("if the mark groups thousands, add `with thousands = \"{mark}\"` to the `load`")
    } else if text.starts_with('(') && text.ends_with(')') && is_number(bare.replace(',', "")) {
        "if brackets mean a negative amount, rewrite them first: `replace(replace(x, \"(\", \"-\"), \")\", \"\")`".into()
    } else if is_number(bare.replace(',', "")) {
        let extra = quote(text.replacen(bare, "", 1).trim_matches(['-', ' ']));
        format!("remove the currency sign or unit first, as in `set x = number(replace(x, {extra}, \"\"))`")
    } else {
        format!(
            "if it marks a missing value, write `try(number(x))`, or load a CSV or TSV file `with null = {}`; \
             if its row is no data (a header, units or a total), drop it with `where`, or put `try` before the stage",
            quote(text)
        )
    }
}

impl From<NumberError> for Error {
    fn from(error: NumberError) -> Self {
        match error {
            NumberError::Malformed => Error::new("not a number"),
            NumberError::TooLarge => Error::new("a number cannot have more than 38 digits before its point")
                .with_help("use `float(x)` where a rounded result will do"),
            NumberError::DividedByZero => Error::new("division by zero")
                .with_help("test the divisor with `if`, or write `try(a / b)` to get null"),
        }
    }
}
