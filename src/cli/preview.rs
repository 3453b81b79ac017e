//! Draws the first rows of a result so that they fit the terminal.

use console::{Style, Term};
use indicatif::HumanCount;
use unicode_width::UnicodeWidthStr;

use super::table::{TableLayout, cell_text};
use crate::session::Preview;
use crate::wording::{escape_controls, pad, pluralize, truncate_width};

/// How rows are laid out.
#[derive(Clone, Copy, PartialEq)]
pub enum View {
    /// A table if all fields fit, and otherwise the vertical view.
    Auto,
    Table,
    /// A line for each field.
    Vertical,
}

impl View {
    pub const ALL: [Self; 3] = [Self::Auto, Self::Table, Self::Vertical];

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Table => "table",
            Self::Vertical => "vertical",
        }
    }
}

/// Draws the rows, with a note under them. `style` knows whether the terminal has colours.
pub fn draw(preview: &Preview, view: View, terminal: &Term, style: &Style, indent: &str) -> String {
    const MAX_NOTE_WIDTH: usize = 400;
    let screen_width = terminal.size_checked().map_or(usize::MAX, |(_, width)| usize::from(width));
    // The last column stays empty, because some terminals start a new line when it is filled.
    let margin = indent.len() + 1;
    let layout =
        TableLayout::within_width(&preview.fields, &preview.rows, screen_width.saturating_sub(margin));

    let hidden_fields = &preview.fields[layout.column_count()..];
    if !preview.rows.is_empty() && (view == View::Vertical || view == View::Auto && !hidden_fields.is_empty())
    {
        let lines = draw_vertically(preview, view, screen_width.saturating_sub(margin), style);
        return lines.iter().map(|line| format!("{indent}{line}\n")).collect();
    }
    let mut note = describe_row_count(preview, preview.rows.len());
    if !hidden_fields.is_empty() {
        let names: Vec<_> = hidden_fields.iter().map(|(name, _)| escape_controls(name)).collect();
        note += &format!("; no room for {}: {}", format_count(names.len(), "field"), names.join(", "));
    }

    let dim = |line: String| style.clone().dim().apply_to(line).to_string();
    let [names, types, underline] = layout.heading();
    let mut lines = vec![style.clone().bold().apply_to(names).to_string(), dim(types), dim(underline)];
    lines.extend(preview.rows.iter().map(|row| layout.row(row)));
    lines.push(dim(truncate_width(&note, screen_width.min(MAX_NOTE_WIDTH).saturating_sub(margin))));
    lines.iter().map(|line| format!("{indent}{line}\n")).collect()
}

fn draw_vertically(preview: &Preview, view: View, width: usize, style: &Style) -> Vec<String> {
    /// Unless the user has chosen this view, it shows only the rows that fit in about so many lines.
    const USUAL_LINES: usize = 60;
    let max_rows = if view == View::Auto { USUAL_LINES / (preview.fields.len() + 1) } else { usize::MAX };
    let rows = &preview.rows[..preview.rows.len().min(max_rows.max(1))];
    let names: Vec<_> =
        preview.fields.iter().map(|(name, _)| truncate_width(&escape_controls(name), width / 2)).collect();
    let name_width = names.iter().map(|name| name.width()).max().unwrap_or(0);
    let dim = |line: &str| style.clone().dim().apply_to(truncate_width(line, width)).to_string();
    let mut lines = Vec::new();
    for (number, row) in (1..).zip(rows) {
        lines.push(dim(&format!("── row {number} ──")));
        for (name, value) in names.iter().zip(row) {
            let name = style.clone().bold().apply_to(pad(name, name_width, false));
            let value = truncate_width(&cell_text(value), width.saturating_sub(name_width + 2));
            lines.push(format!("{name}  {value}").trim_end().into());
        }
    }
    let hint = if view == View::Auto { "; `:set view table` shows a table" } else { "" };
    lines.push(dim(&(describe_row_count(preview, rows.len()) + hint)));
    lines
}

/// Says how many rows there are, as far as that is known.
fn describe_row_count(preview: &Preview, shown: usize) -> String {
    if preview.was_stopped {
        format!("the first {}; more rows follow", format_count(shown, "row"))
    } else if shown < preview.row_count {
        format!("the first {shown} of {}", format_count(preview.row_count, "row"))
    } else {
        format_count(shown, "row")
    }
}

/// Writes a count that may be large, as in "2,000 rows".
pub fn format_count(count: usize, noun: &str) -> String {
    pluralize(HumanCount(count as u64), noun)
}
