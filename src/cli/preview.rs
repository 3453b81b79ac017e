//! Draws the first rows of a result so that they fit the terminal.

use console::{Style, Term};
use indicatif::HumanCount;

use super::table::TableLayout;
use crate::session::Preview;
use crate::wording::{escape_controls, pluralize, truncate_width};

/// Draws the table, with a note under it. `style` knows whether the terminal has colours.
pub fn draw(preview: &Preview, terminal: &Term, style: &Style, indent: &str) -> String {
    const MAX_NOTE_WIDTH: usize = 400;
    let screen_width = terminal.size_checked().map_or(usize::MAX, |(_, width)| usize::from(width));
    // The last column stays empty, because some terminals start a new line when it is filled.
    let margin = indent.len() + 1;
    let layout =
        TableLayout::within_width(&preview.fields, &preview.rows, screen_width.saturating_sub(margin));

    let mut note = describe_row_count(preview);
    let hidden_fields = &preview.fields[layout.column_count()..];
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

/// Says how many rows there are, as far as that is known.
pub fn describe_row_count(preview: &Preview) -> String {
    let shown = preview.rows.len();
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
