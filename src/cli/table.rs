//! Lays out rows as a table for a terminal.

use unicode_width::UnicodeWidthStr;

use crate::data::{Type, Value};
use crate::formats::chart::NULL_MARK;
use crate::wording::{COLUMN_GAP, escape_controls, pad, truncate_width};

/// The widths and the alignment of a table's columns. They are chosen from its first rows.
#[derive(Default)]
pub struct TableLayout {
    columns: Vec<ColumnLayout>,
    /// Whether a value that is wider than its column is cut short.
    truncates: bool,
}

struct ColumnLayout {
    name: String,
    type_name: String,
    width: usize,
    is_numeric: bool,
}

impl TableLayout {
    /// A layout that shows every value in full.
    pub fn new(fields: &[(String, Type)], rows: &[Vec<Value>]) -> Self {
        // One long value should not push the cells of all other rows apart.
        const MAX_WIDTH: usize = 60;
        Self { columns: limit_widths(measure(fields, rows), MAX_WIDTH), truncates: false }
    }

    /// A layout whose lines are no wider than `line_width`. It narrows wide columns and drops the last ones.
    pub fn within_width(fields: &[(String, Type)], rows: &[Vec<Value>], line_width: usize) -> Self {
        // It is better to drop a column than to narrow the others to less than this.
        const NARROW_WIDTH: usize = 20;
        const MAX_WIDTH: usize = 1000;
        let mut columns = measure(fields, rows);
        let fits = |columns: &[ColumnLayout], limit: usize| {
            let with_gaps: usize =
                columns.iter().map(|column| column.width.min(limit) + COLUMN_GAP.len()).sum();
            with_gaps.saturating_sub(COLUMN_GAP.len()) <= line_width
        };
        let count = (1..=columns.len()).take_while(|&count| fits(&columns[..count], NARROW_WIDTH)).count();
        columns.truncate(count.max(1));
        let limit = (1..=line_width.min(MAX_WIDTH)).rfind(|&limit| fits(&columns, limit));
        Self { columns: limit_widths(columns, limit.unwrap_or(1)), truncates: true }
    }

    /// How many of the fields are shown.
    pub fn column_count(&self) -> usize {
        self.columns.len()
    }

    /// A line of names, a line of types, and a line under them.
    pub fn heading(&self) -> [String; 3] {
        [
            self.line(self.columns.iter().map(|column| column.name.clone())),
            self.line(self.columns.iter().map(|column| escape_controls(&column.type_name))),
            self.line(self.columns.iter().map(|column| "─".repeat(column.width))),
        ]
    }

    pub fn row(&self, row: &[Value]) -> String {
        self.line(row.iter().map(cell_text))
    }

    fn line(&self, cells: impl Iterator<Item = String>) -> String {
        let padded = cells.zip(&self.columns).map(|(text, column)| {
            let text = if self.truncates { truncate_width(&text, column.width) } else { text };
            pad(&text, column.width, column.is_numeric)
        });
        padded.collect::<Vec<_>>().join(COLUMN_GAP).trim_end().into()
    }
}

/// Makes each column as wide as its widest text.
fn measure(fields: &[(String, Type)], rows: &[Vec<Value>]) -> Vec<ColumnLayout> {
    let mut columns = Vec::new();
    for (index, (name, ty)) in fields.iter().enumerate() {
        let name = escape_controls(name);
        let type_name = ty.to_string();
        let mut width = name.width().max(type_name.width());
        let mut is_numeric = !rows.is_empty();
        for value in rows.iter().map(|row| &row[index]) {
            width = width.max(cell_text(value).width());
            is_numeric &= matches!(value, Value::Null | Value::Float(_)) || value.as_number().is_some();
        }
        columns.push(ColumnLayout { name, type_name, width, is_numeric });
    }
    columns
}

fn limit_widths(columns: Vec<ColumnLayout>, limit: usize) -> Vec<ColumnLayout> {
    columns.into_iter().map(|column| ColumnLayout { width: column.width.min(limit), ..column }).collect()
}

pub fn cell_text(value: &Value) -> String {
    if value.is_null() { NULL_MARK.into() } else { escape_controls(&value.to_string()) }
}
