//! Rows as a table for a terminal.

use unicode_width::UnicodeWidthStr;

use super::wording::shortened;
use crate::data::{Type, Value};
use crate::error::printable;

/// Lines of two texts each, with the second ones under each other.
pub fn aligned(rows: impl Iterator<Item = [String; 2]>) -> String {
    columns(rows.map(Vec::from), |_| false)
}

/// Lines of texts in columns, of which those that `is_numeric` picks keep to the right.
pub fn columns(rows: impl Iterator<Item = Vec<String>>, is_numeric: impl Fn(usize) -> bool) -> String {
    let rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(|text| printable(text)).collect()).collect();
    let width =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|text: &String| text.width()).max();
    let columns = (0..).map_while(|column| Some((width(column)?, is_numeric(column)))).collect();
    let layout = Layout { columns, cuts: false, heading: Default::default() };
    rows.into_iter().map(|row| layout.line(row.into_iter()) + "\n").collect()
}

/// The widths and alignment of columns, chosen from the first rows.
pub struct Layout {
    columns: Vec<(usize, bool)>,
    /// Whether a value that is wider than its column is cut short.
    cuts: bool,
    /// The names, the types, and a rule under them.
    pub heading: [String; 3],
}

const GAP: &str = "  ";

impl Layout {
    /// Shows every value whole.
    pub fn new(fields: &[(String, Type)], rows: &[Vec<Value>]) -> Self {
        /// One long value should not push all other rows apart.
        const WIDEST: usize = 60;
        let columns = measure(fields, rows).map(|(width, to_right)| (width.min(WIDEST), to_right));
        Self::with_heading(columns.collect(), false, fields)
    }

    /// Narrows the widest columns, and leaves out the last ones, until the lines are no longer than `room`.
    pub fn fitted(fields: &[(String, Type)], rows: &[Vec<Value>], room: usize) -> Self {
        const NARROWEST: usize = 20;
        let mut columns: Vec<_> = measure(fields, rows).collect();
        let mut used = 0;
        let fits = |(width, _): &&(usize, bool)| {
            used += NARROWEST.min(*width) + GAP.len();
            used - GAP.len() <= room
        };
        columns.truncate(columns.iter().take_while(fits).count().max(1));
        let length =
            |limit: usize| columns.iter().map(|(width, _)| limit.min(*width) + GAP.len()).sum::<usize>();
        let limit = (1..=room.min(1000)).rfind(|&limit| length(limit).saturating_sub(GAP.len()) <= room);
        columns.iter_mut().for_each(|(width, _)| *width = limit.unwrap_or(1).min(*width));
        Self::with_heading(columns, true, fields)
    }

    fn with_heading(columns: Vec<(usize, bool)>, cuts: bool, fields: &[(String, Type)]) -> Self {
        let mut layout = Self { columns, cuts, heading: Default::default() };
        layout.heading = [
            layout.line(fields.iter().map(|(name, _)| printable(name))),
            layout.line(fields.iter().map(|(_, ty)| printable(&ty.to_string()))),
            layout.line(layout.columns.iter().map(|(width, _)| "─".repeat(*width))),
        ];
        layout
    }

    /// How many of the fields are shown.
    pub fn columns(&self) -> usize {
        self.columns.len()
    }

    pub fn row(&self, row: &[Value]) -> String {
        self.line(row.iter().map(cell))
    }

    fn line(&self, cells: impl Iterator<Item = String>) -> String {
        let padded = cells.zip(&self.columns).map(|(text, &(width, to_right))| {
            let text = if self.cuts { shortened(&text, width) } else { text };
            let padding = " ".repeat(width.saturating_sub(text.width()));
            if to_right { padding + &text } else { text + &padding }
        });
        padded.collect::<Vec<_>>().join(GAP).trim_end().into()
    }
}

/// For each field: the width of its widest text, and whether it holds only numbers.
fn measure(fields: &[(String, Type)], rows: &[Vec<Value>]) -> impl Iterator<Item = (usize, bool)> {
    fields.iter().enumerate().map(move |(index, (name, ty))| {
        let values = || rows.iter().map(|row| &row[index]);
        let texts = values().map(cell).chain([printable(name), ty.to_string()]);
        let is_numeric = values()
            .all(|value| matches!(value, Value::Null | Value::Float(_)) || value.as_number().is_some());
        (texts.map(|text| text.width()).max().unwrap_or(0), is_numeric && !rows.is_empty())
    })
}

fn cell(value: &Value) -> String {
    printable(&value.to_string())
}
