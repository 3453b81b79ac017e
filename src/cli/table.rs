//! Rows as a table for a terminal.

use unicode_width::UnicodeWidthStr;

use crate::data::{Type, Value};

/// Text with its control characters written out, so that data cannot command the terminal.
pub fn printable(text: &str) -> String {
    let is_unsafe = |letter: char| {
        letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().fold(String::new(), |mut shown, letter| {
        if is_unsafe(letter) {
            shown.extend(letter.escape_default())
        } else {
            shown.push(letter)
        }
        shown
    })
}

/// The widths and alignment of columns, chosen from the first rows.
pub struct Layout {
    columns: Vec<(usize, bool)>,
    /// The names, the types, and a rule under them.
    pub heading: [String; 3],
}

impl Layout {
    pub fn new(fields: &[(String, Type)], rows: &[Vec<Value>]) -> Self {
        /// One long value should not push all other rows apart.
        const WIDEST: usize = 60;
        let column = |(index, (name, of)): (usize, &(String, Type))| {
            let values = || rows.iter().map(|row| &row[index]);
            let width = values()
                .map(cell)
                .chain([printable(name), of.to_string()])
                .map(|text| text.width())
                .max()
                .unwrap_or(0);
            let is_numeric = values()
                .all(|value| matches!(value, Value::Null | Value::Float(_)) || value.as_number().is_some());
            (width.min(WIDEST), is_numeric && !rows.is_empty())
        };
        let mut layout =
            Self { columns: fields.iter().enumerate().map(column).collect(), heading: Default::default() };
        layout.heading = [
            layout.line(fields.iter().map(|(name, _)| printable(name))),
            layout.line(fields.iter().map(|(_, of)| printable(&of.to_string()))),
            layout.line(layout.columns.iter().map(|(width, _)| "─".repeat(*width))),
        ];
        layout
    }

    pub fn row(&self, row: &[Value]) -> String {
        self.line(row.iter().map(cell))
    }

    fn line(&self, cells: impl Iterator<Item = String>) -> String {
        let padded = cells.zip(&self.columns).map(|(text, &(width, to_right))| {
            let padding = " ".repeat(width.saturating_sub(text.width()));
            if to_right { padding + &text } else { text + &padding }
        });
        padded.collect::<Vec<_>>().join("  ").trim_end().into()
    }
}

fn cell(value: &Value) -> String {
    printable(&value.to_string())
}
