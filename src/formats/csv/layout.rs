//! What the first rows of a file show about its table, and the errors for rows that do not fit that table.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::dialect::Dialect;
use super::kinds::CellKind;
use crate::error::Error;
use crate::wording::quote;

pub const HELP_ESCAPE: &str =
    r#"if a quote inside quotes is written \", as Spark does, add `with escape = "\\"`"#;

#[derive(Debug, Serialize, Deserialize)]
pub struct CsvLayout {
    pub dialect: Dialect,
    pub names: Vec<String>,
    /// The most cells that a row may have. The cells past the names must be empty.
    pub max_cells: usize,
    pub has_header: bool,
    /// The error for a header that looks like data, but could be the fields of a script, such as `c1` or `2015`.
    /// It is reported unless mrflow stored the file.
    pub header_error: Option<Error>,
    /// Whether `""` is empty text. Programs that quote every cell write it for null.
    pub has_empty_text: bool,
    /// For each column, what most of its cells hold.
    pub kinds: Vec<CellKind>,
    /// For each column, whether the script declares it as text.
    pub is_text: Vec<bool>,
    /// The columns in which the label of a total is looked for. They start with the first column in use.
    pub label_columns: Vec<usize>,
    /// The columns that a subtotal may leave empty while it keeps the name of its group, as in `East,,30`.
    pub item_columns: Vec<usize>,
    /// The header as it is written. It is `None` if a row of data could well be equal to it.
    pub header_line: Option<String>,
    /// Whether the file may come from a country that writes 1100 as `1.100`.
    pub may_group_with_points: bool,
    pub unit_rows: Option<UnitRows>,
    /// Whether it was found from the plain start of a pipe alone, so that later rows must confirm it.
    pub is_provisional: bool,
}

/// The rows just below the header that hold units or further names.
#[derive(Debug, Serialize, Deserialize)]
pub struct UnitRows {
    pub offsets: Range<u64>,
    pub error: Error,
}

impl CsvLayout {
    fn may_need_escape(&self, row: &str) -> bool {
        self.dialect.quotes && self.dialect.escape.is_none() && row.contains("\\\"")
    }

    /// The error for a row with too few or too many cells.
    pub fn wrong_width_error(&self, row: &str, cells: usize) -> Error {
        let width = self.names.len();
        let model = if self.has_header { "the header" } else { "the first row" };
        let starts_quote = |cell: &str| cell.starts_with('"') || cell.ends_with('"');
        let help = if self.may_need_escape(row) {
            HELP_ESCAPE
        } else if !self.dialect.quotes && row.split(char::from(self.dialect.separator)).any(starts_quote) {
            r#"if a cell in quotes contains a tab or a line break, add `with quote = "\""`"#
        } else if cells < width {
            "if some rows have no cells for the last columns, add `with missing = null`"
        } else {
            "put quotes around a cell that contains the separator, such as a number with a comma"
        };
        let unit = if cells == 1 { "cell" } else { "cells" };
        Error::new(format!("this row has {cells} {unit}, but {model} has {width}: {}", quote(row))).with_help(
            format!(
                "{help}; the options `skip`, `footer` and `comment` skip notes, `separator` sets another \
             separator, and `try load` drops such rows"
            ),
        )
    }

    /// The error for a cell past the last name of the header.
    pub fn unnamed_column_error(&self, column: usize, text: &str) -> Error {
        let mut names = self.names.clone();
        names.resize(self.max_cells, String::new());
        let header = if self.has_header { "header = true, " } else { "" };
        let columns = names_as_list(&make_distinct(names));
        Error::new(format!("column {} has no name, but it contains {}", column + 1, quote(text)))
            .with_help(format!("name every column: `with {header}columns = {columns}`"))
    }

    /// The error for a quoted cell, given up to the end of its line, that does not end with its closing quote.
    pub fn stray_quote_error(&self, cell: &str, is_closed: bool) -> Error {
        let message = if is_closed {
            "a cell continues after its closing quote"
        } else {
            "a quote opens a cell here and is never closed"
        };
        if self.may_need_escape(cell) {
            return Error::new(message).with_help(HELP_ESCAPE);
        }
        Error::new(message).with_help(
            "close the quote, and write a quote inside quotes twice; if quotes are ordinary characters in \
             this file, add `with quote = \"\"`",
        )
    }
}

/// Names an unnamed column by its place, as in `c3`, and the second column of one name `name_2`.
pub fn make_distinct(names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<_> = names.iter().cloned().collect();
    let mut counts = HashMap::new();
    let mut distinct = Vec::with_capacity(names.len());
    for (index, name) in names.into_iter().enumerate() {
        let is_unnamed = name.is_empty();
        let base = if is_unnamed { format!("c{}", index + 1) } else { name };
        let count = counts.entry(base.clone()).or_insert(0);
        if !is_unnamed && *count == 0 || is_unnamed && taken.insert(base.clone()) {
            *count = 1;
            distinct.push(base);
            continue;
        }
        // A name that the header itself has keeps its meaning.
        let mut number = (*count).max(1) + 1;
        while !taken.insert(format!("{base}_{number}")) {
            number += 1;
        }
        if !is_unnamed {
            *count = number;
        }
        distinct.push(format!("{base}_{number}"));
    }
    distinct
}

/// The names as a list that can be pasted into a script, however long they are.
pub fn names_as_list(names: &[String]) -> String {
    if names.len() > 1000 { format!("[{}, …]", quote(&names[0])) } else { format!("{names:?}") }
}
