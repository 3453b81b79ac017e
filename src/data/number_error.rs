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
    let bare = text.trim_matches(|char: char| !char.is_ascii_digit());
    if let Some(dash) = text.chars().find(|char| ['−', '–', '—'].contains(char))
        && is_number(text.replace(dash, "-").replace(|char: char| char != '-' && !char.is_ascii_digit(), ""))
    {
        format!("`{dash}` is not the plain minus sign; rewrite it first: `replace(x, \"{dash}\", \"-\")`")
    } else if text.ends_with('-') && is_number(bare.replace(',', "")) {
        "if a `-` at the end means a negative amount, move it first: \
         `if ends_with(x, \"-\") then concat(\"-\", replace(x, \"-\", \"\")) else text(x)`"
            .into()
    } else if text.contains(|char| matches!(char, '０'..='９')) {
        "its digits are full-width; `replace` each with the plain one, or export the file with plain digits"
            .into()
    } else if text.contains(',') && is_number(text.replace(['.', ','], "")) {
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
    } else if is_number(bare.replace(',', "")) && !text.starts_with('#') {
        // A spreadsheet's errors, such as `#DIV/0!`, start with `#`, and are missing values.
        match unit(text, bare) {
            Some(unit) => format!(
                "remove the currency sign or unit first, as in `set x = number(replace(x, {}, \"\"))`",
                quote(&unit)
            ),
            None => "remove the currency sign or unit first, with `replace`".into(),
        }
    } else {
        format!(
            "if it marks a missing value, write `try(number(x))`, or load a CSV or TSV file `with null = {}`; \
             if its row is no data (a header, units or a total), drop it with `where`, or put `try` before the stage",
            quote(text)
        )
    }
}

/// What stands beside the `digits` of a text, if taking out just that leaves the same amount.
fn unit(text: &str, digits: &str) -> Option<String> {
    let unit = text.replacen(digits, "", 1).trim_matches(['-', ' ']).to_owned();
    // The point in `$.50` is part of the amount.
    let is_safe = !unit.ends_with('.') || text.ends_with('.');
    (is_safe && Number::parse(&text.replace(&unit, "").replace(',', "")).is_ok()).then_some(unit)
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

#[cfg(test)]
mod tests {
    use super::mend;

    #[test]
    fn no_cure_changes_an_amount() {
        for (text, cure) in [
            ("−5.25", r#"replace(x, "−", "-")"#),
            ("−$1,000", r#"replace(x, "−", "-")"#),
            ("5.25-", "means a negative amount"),
            ("#DIV/0!", "a missing value"),
            ("１２５０．５０", "full-width"),
            ("-$1,250.50", r#"replace(x, "$", "")"#),
            ("5 kg", r#"replace(x, "kg", "")"#),
            ("$.50", "first, with `replace`"),
            ("$5 USD", "first, with `replace`"),
        ] {
            assert!(mend(text).contains(cure), "{text}: {}", mend(text));
        }
    }
}
