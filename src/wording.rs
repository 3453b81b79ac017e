//! How names, counts and users' data are written in messages and tables.
//!
//! A *width* is a number of terminal columns. Most Chinese characters take two.

use std::fmt::Display;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// The space between two columns of a table.
pub const COLUMN_GAP: &str = "  ";

/// The candidate that the user most likely meant by a misspelled `name`, if any is close to it.
pub fn closest_name<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    // About a third of the characters may be wrong, but never all of them.
    let max_distance = (length + 1) / 3;
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= max_distance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// Suggests the [`closest_name`], as the help of an error.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    Some(format!("did you mean `{}`?", closest_name(name, candidates)?))
}

/// Writes a count with its noun, as in "1 row" and "2 rows".
pub fn pluralize(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    let ending = if count == "1" { "" } else { "s" };
    format!("{count} {noun}{ending}")
}

/// Quotes users' data for a message. It cuts long data short, and escapes control characters.
pub fn quote(text: &str) -> String {
    const MAX_CHARS: usize = 80;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Writes control characters as escapes, so that data cannot send commands to the terminal.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::new();
    for char in text.chars() {
        // These change the direction of writing, so they could disguise the text around them.
        let changes_direction = matches!(char, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if char.is_control() || changes_direction {
            escaped.extend(char.escape_default());
        } else {
            escaped.push(char);
        }
    }
    escaped
}

/// Keeps the first `max_chars` characters of a text, and adds `…` if there are more.
pub fn truncate_chars(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// Cuts a text that is wider than `width`. The `…` at its end counts as part of that width.
pub fn truncate_width(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut start = String::new();
    let mut used = 0;
    for grapheme in text.graphemes(true) {
        used += grapheme.width();
        if used >= width {
            break;
        }
        start += grapheme;
    }
    start + "…"
}

/// Puts the lines of a script on one line.
pub fn join_lines(script: &str) -> String {
    script.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// Fills lines of at most `width` with words. It never breaks a word.
pub fn wrap<'a>(words: impl IntoIterator<Item = &'a str>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in words {
        match lines.last_mut() {
            Some(line) if line.width() + word.width() < width => line.extend([" ", word]),
            _ => lines.push(word.into()),
        }
    }
    lines
}

/// Adds spaces to a text until it has this width.
pub fn pad(text: &str, width: usize, is_right_aligned: bool) -> String {
    let spaces = " ".repeat(width.saturating_sub(text.width()));
    if is_right_aligned { spaces + text } else { format!("{text}{spaces}") }
}

/// Makes a line of each row, with the cells in columns. A column of numbers is aligned to the right.
pub fn align_columns(rows: &[Vec<String>], is_numeric: impl Fn(usize) -> bool) -> Vec<String> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (column, cell) in row.iter().enumerate() {
            // A text at the end of its row pushes no other cell aside, so it may be of any width.
            if column + 1 < row.len() || is_numeric(column) {
                widths[column] = widths[column].max(cell.width());
            }
        }
    }
    let pad_cell = |(column, cell): (usize, &String)| pad(cell, widths[column], is_numeric(column));
    let join_cells = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().enumerate().map(pad_cell).collect();
        cells.join(COLUMN_GAP).trim_end().to_owned()
    };
    rows.iter().map(join_cells).collect()
}

/// Like [`align_columns`], but it escapes control characters and gives one text.
pub fn format_table<R>(rows: impl IntoIterator<Item = R>, is_numeric: impl Fn(usize) -> bool) -> String
where
    R: AsRef<[String]>,
{
    let escape_row = |row: R| row.as_ref().iter().map(|cell| escape_controls(cell)).collect();
    let rows: Vec<_> = rows.into_iter().map(escape_row).collect();
    align_columns(&rows, is_numeric).into_iter().map(|line| line + "\n").collect()
}
