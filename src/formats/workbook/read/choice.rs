//! Chooses the sheet to read.

use calamine::{Sheet, SheetVisible};

use super::book::Book;
use crate::error::{Error, Result};
use crate::formats::location::FormatOption;
use crate::wording::{closest_name, pluralize, quote};

/// A message lists at most this many sheets.
const MAX_LISTED_SHEETS: usize = 40;

#[derive(Default)]
pub enum SheetChoice {
    /// The only sheet that is not empty. Hidden sheets count only if all others are empty.
    #[default]
    Only,
    Named(String),
    /// The position among the sheets that are not hidden, from 0.
    At(usize),
}

impl SheetChoice {
    pub fn of_option(option: &FormatOption) -> Result<Self> {
        if let Some(name) = option.value.as_text() {
            return Ok(Self::Named(name.into()));
        }
        let expected = "the name of a sheet in quotes, or its position from 1";
        let position = option.checked_count(expected)?.checked_sub(1);
        position.map(Self::At).ok_or_else(|| option.wrong_value(expected))
    }

    /// The name of the chosen sheet.
    pub fn find(&self, book: &mut Book) -> Result<String> {
        let sheets = book.worksheets();
        if sheets.is_empty() {
            return Err(Error::new(format!("{} has no sheet with cells", book.file_name)));
        }
        let missing = |wanted: String, guess: String| {
            Error::new(format!("{} has no sheet {wanted}", book.file_name))
                .with_help(format!("{guess}its sheets are {}", list(sheets.iter())))
        };
        let sheet = match self {
            Self::Only => return only_sheet(book, &sheets),
            Self::At(position) => {
                let found = sheets.iter().filter(|sheet| !is_hidden(sheet)).nth(*position);
                found.ok_or_else(|| missing(format!("at position {}", position + 1), String::new()))?
            }
            Self::Named(name) => find_named(&sheets, name).ok_or_else(|| {
                let similar = closest_name(name, sheets.iter().map(|sheet| &*sheet.name));
                let guess = similar.map(|name| format!("did you mean {}? ", quote(name)));
                missing(quote(name), guess.unwrap_or_default())
            })?,
        };
        Ok(sheet.name.clone())
    }
}

/// Excel ignores case in the names of sheets, and people do not see a space at the end of one.
fn find_named<'a>(sheets: &'a [Sheet], name: &str) -> Option<&'a Sheet> {
    let is_alike = |sheet: &&Sheet| sheet.name.trim().to_lowercase() == name.trim().to_lowercase();
    sheets.iter().find(|sheet| sheet.name == name).or_else(|| sheets.iter().find(is_alike))
}

fn only_sheet(book: &mut Book, sheets: &[Sheet]) -> Result<String> {
    if let [only] = sheets {
        return Ok(only.name.clone());
    }
    for are_hidden in [false, true] {
        let mut filled = Vec::new();
        for sheet in sheets.iter().filter(|sheet| is_hidden(sheet) == are_hidden) {
            if !book.is_empty(&sheet.name)? {
                filled.push(sheet);
            }
        }
        match filled[..] {
            [] => {}
            [only] => return Ok(only.name.clone()),
            [first, ..] => {
                let count = pluralize(filled.len(), "sheet");
                let message =
                    format!("{} has {count} with data: {}", book.file_name, list(filled.into_iter()));
                return Err(Error::new(message)
                    .with_help(format!("choose one: `with sheet = {}`", quote(&first.name))));
            }
        }
    }
    Ok(sheets[0].name.clone())
}

fn is_hidden(sheet: &Sheet) -> bool {
    sheet.visible != SheetVisible::Visible
}

fn list<'a>(sheets: impl ExactSizeIterator<Item = &'a Sheet>) -> String {
    let more = if sheets.len() > MAX_LISTED_SHEETS { ", …" } else { "" };
    let describe = |sheet: &Sheet| quote(&sheet.name) + if is_hidden(sheet) { " (hidden)" } else { "" };
    sheets.take(MAX_LISTED_SHEETS).map(describe).collect::<Vec<_>>().join(", ") + more
}
