//! The options of `load` for CSV and TSV.

use serde::{Deserialize, Serialize};

use crate::data::Value;
use crate::error::{Error, Result};
use crate::formats::location::FormatOption;
use crate::formats::read::{check_missing_option, first_repeated};
use crate::formats::records::TextOptions;
use crate::wording::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Variant {
    Csv,
    Tsv,
}

#[rustfmt::skip]
pub const LOAD_OPTIONS: &[&str] = &[
    "encoding", "skip", "comment", "footer", "separator", "header", "columns", "null", "missing", "trim",
    "quote", "escape", "all_rows", "decimal", "thousands",
];

/// An option is `None` if the script does not give it. Then the file decides.
#[derive(Default)]
pub struct CsvOptions {
    pub text: TextOptions,
    pub separator: Option<u8>,
    pub header: Option<bool>,
    pub columns: Option<Vec<String>>,
    /// The texts that mean null.
    pub null: Vec<String>,
    /// Whether the cells that a row lacks, and the columns that a file lacks, are null.
    pub fills_missing: bool,
    pub trim: Option<bool>,
    pub quote: Option<bool>,
    pub escape: Option<u8>,
    /// Whether rows that look like totals, notes or units are data.
    pub all_rows: bool,
    /// Whether the script says that the decimal mark is a comma.
    pub decimal_comma: bool,
    /// Whether the script says that the decimal mark is a point.
    pub decimal_point: bool,
    /// The mark that groups thousands. It is empty if the script says that there is none.
    pub thousands: Option<String>,
    /// The fields that the script declares as text. Their cells are never rewritten as numbers.
    pub text_fields: Vec<String>,
}

impl CsvOptions {
    pub fn set(&mut self, option: &FormatOption) -> Result<()> {
        let value = &option.value;
        match option.name.as_str() {
            "separator" => {
                let is_valid = |text: &str| text.len() == 1 && !text.contains(['"', '\n', '\r']);
                let help = "for any other separator, load the file `as text` and split it with `fields a, b on \
                     \"::\"`";
                let text = option.checked_text(is_valid, "one ASCII character, such as \";\"");
                self.separator = text.map_err(|error| error.with_help(help))?.bytes().next();
            }
            "header" => self.header = Some(option.checked_flag()?),
            // The binder reads the types, and passes on only the names of the text fields.
            "types" => self.text_fields = value.as_list().and_then(texts).unwrap_or_default(),
            "trim" => self.trim = Some(option.checked_flag()?),
            "all_rows" => self.all_rows = option.checked_flag()?,
            "missing" => {
                check_missing_option(option)?;
                self.fills_missing = true;
            }
            "quote" if let Value::Bool(flag) = value => self.quote = Some(*flag),
            "quote" => {
                let mark =
                    option.checked_text(|text| matches!(text, "\"" | ""), r#""\"", or "" for no quotes"#)?;
                self.quote = Some(!mark.is_empty());
            }
            "escape" => {
                let is_valid = |text: &str| matches!(text.as_bytes(), [byte] if byte.is_ascii_punctuation());
                let mark = option.checked_text(is_valid, r#"one mark, such as "\\""#)?;
                // A quote before a quote is understood in any case.
                self.escape = mark.bytes().find(|&byte| byte != b'"');
            }
            "columns" => {
                let names = value.as_list().and_then(texts).unwrap_or_default();
                if names.is_empty() {
                    return Err(option.wrong_value("a list of names, such as [\"id\", \"city\"]"));
                }
                if let Some(name) = first_repeated(&names) {
                    return Err(Error::new(format!("`columns` has {} twice", quote(name))));
                }
                self.columns = Some(names);
            }
            "null" => {
                let marks = texts(value.as_list().unwrap_or(std::slice::from_ref(value)));
                self.null = marks.ok_or_else(|| {
                    option.wrong_value("a text in quotes, such as \"NA\", or a list of texts")
                })?;
            }
            "decimal" => {
                let mark = option.checked_text(|text| matches!(text, "," | "."), "\",\" or \".\"")?;
                self.decimal_comma = mark == ",";
                self.decimal_point = mark == ".";
            }
            "thousands" => {
                let is_valid =
                    |text: &str| text.chars().count() <= 1 && !text.contains(char::is_alphanumeric);
                self.thousands = Some(option.checked_text(is_valid, "one character, such as \",\"")?.into());
            }
            _ => self.text.set(option)?,
        }
        Ok(())
    }

    /// This is called after the last option.
    pub fn finish(&mut self) -> Result<()> {
        // If the point groups thousands, the decimal mark is a comma, unless the script says otherwise.
        if !self.decimal_point && self.thousands.as_deref() == Some(".") {
            self.decimal_comma = true;
        }
        if self.thousands.as_deref() == Some(self.decimal_mark()) {
            return Err(Error::new("`decimal` and `thousands` cannot be the same character"));
        }
        if self.escape.is_some() && (self.escape == self.separator || self.quote == Some(false)) {
            return Err(Error::new("`escape` needs quotes, and cannot be the separator"));
        }
        Ok(())
    }

    /// Whether the text stands for a [sheet](super::sheet) of a workbook.
    pub fn is_sheet(&self) -> bool {
        self.text.converter.is_some()
    }

    /// Whether cells such as `1.234,5` are rewritten as plain numbers.
    pub fn rewrites_numbers(&self) -> bool {
        self.decimal_comma || self.thousands.as_ref().is_some_and(|mark| !mark.is_empty())
    }

    pub fn decimal_mark(&self) -> &'static str {
        if self.decimal_comma { "," } else { "." }
    }

    pub fn expects_header(&self) -> bool {
        self.header.unwrap_or(self.columns.is_none())
    }
}

fn texts(values: &[Value]) -> Option<Vec<String>> {
    values.iter().map(|value| value.as_text().map(String::from)).collect()
}
