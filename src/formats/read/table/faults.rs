//! The errors for rows that do not have the form of their table.

use super::Table;
use crate::error::{Error, quote};

pub const ESCAPE: &str = r#"if a quote within quotes is written \", as Spark does, add `with escape = "\\"`"#;

impl Table {
    fn may_need_escape(&self, row: &str) -> bool {
        self.dialect.quotes && self.dialect.escape.is_none() && row.contains("\\\"")
    }

    /// For a row with too few or too many cells.
    pub(super) fn ragged(&self, row: &str, cells: usize) -> Error {
        let width = self.names.len();
        let model = if self.has_header { "the header" } else { "the first row" };
        let starts_quote = |cell: &str| cell.starts_with('"') || cell.ends_with('"');
        let cure = if self.may_need_escape(row) {
            ESCAPE
        } else if !self.dialect.quotes && row.split(char::from(self.dialect.separator)).any(starts_quote) {
            r#"if a cell in quotes holds a tab or a line break, add `with quote = "\""`"#
        } else if cells < width {
            "if rows leave out their last cells, add `with missing = null`"
        } else {
            "put quotes around a cell that holds the separator, as a number with a comma may"
        };
        let unit = if cells == 1 { "cell" } else { "cells" };
        Error::new(format!("this row has {cells} {unit}, but {model} has {width}: {}", quote(row))).with_help(format!(
            "{cure}; the options `skip`, `footer` and `comment` leave out notes, `separator` names another \
             separator, and `try load` drops such rows"
        ))
    }

    /// For a cell past the last name of the header.
    pub(super) fn unnamed(&self, column: usize, text: &str) -> Error {
        let mut names = self.names.clone();
        names.resize(self.widest, String::new());
        let header = if self.has_header { "header = true, " } else { "" };
        let columns = super::header::listed(&super::header::distinct(names));
        Error::new(format!("column {} has no name, yet it holds {}", column + 1, quote(text)))
            .with_help(format!("name every column: `with {header}columns = {columns}`"))
    }

    /// For a quoted cell, given up to the end of its line, that does not end with its closing quote.
    pub(super) fn stray_quote(&self, cell: &str, is_closed: bool) -> Error {
        let message = match is_closed {
            true => "a cell goes on after its closing quote",
            false => "a quote opens a cell here and is never closed",
        };
        Error::new(message).with_help(match self.may_need_escape(cell) {
            true => ESCAPE,
            false => {
                "close the quote, and write a quote within quotes as two; if quotes are ordinary characters in \
                 this file, add `with quote = \"\"`"
            }
        })
    }
}
