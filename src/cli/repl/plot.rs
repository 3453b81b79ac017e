//! `:plot`: draws a bar for each row.

use console::style;
use unicode_width::UnicodeWidthStr;

use crate::cli::preview::describe_row_count;
use crate::data::Value;
use crate::error::{Error, Result};
use crate::session::Preview;
use crate::wording::{escape_controls, pad, truncate_width};

/// The end of a bar, for each number of eighths of a character.
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const MAX_BAR_WIDTH: usize = 60;
/// The width of the spaces and the axis in a line, with a little to spare.
const MARGIN: usize = 6;

/// The last numeric field gives the bars, and the fields before it give their labels.
pub fn draw(preview: &Preview, screen_width: usize) -> Result<String> {
    let values = |field: usize| preview.rows.iter().map(move |row| &row[field]);
    let is_numeric = |&field: &usize| {
        values(field).all(|value| value.is_null() || value.as_float().is_some())
            && values(field).any(|value| !value.is_null())
    };
    let Some(field) = (0..preview.fields.len()).rfind(is_numeric) else {
        let message =
            if preview.rows.is_empty() { "there are no rows to plot" } else { "no field holds only numbers" };
        let help = "`:plot` wants a key and a number, as `count by city` gives";
        return Err(Error::new(message).with_help(help));
    };
    let label = |row: &Vec<Value>| {
        let keys = if field == 0 { &row[1..] } else { &row[..field] };
        let text = keys.iter().map(Value::to_string).collect::<Vec<_>>().join(" ");
        truncate_width(&escape_controls(&text), screen_width / 3)
    };
    let labels: Vec<_> = preview.rows.iter().map(label).collect();
    let numbers: Vec<_> = values(field).map(Value::to_string).collect();
    let max_width = |texts: &[String]| texts.iter().map(|text| text.width()).max().unwrap_or(0);
    let label_width = max_width(&labels);
    let number_width = max_width(&numbers);
    let chart_width =
        screen_width.saturating_sub(label_width + number_width + MARGIN).clamp(1, MAX_BAR_WIDTH);

    // The amounts are halved, so that `highest - lowest` cannot overflow.
    let amounts = || values(field).map(|value| value.as_float().unwrap_or(0.0) / 2.0);
    let lowest = amounts().fold(0.0, f64::min);
    let highest = amounts().fold(0.0, f64::max);
    let bar_width =
        |amount: f64| amount.abs() / (highest - lowest).max(f64::MIN_POSITIVE) * chart_width as f64;
    let axis = bar_width(lowest).round() as usize;

    let (field_name, _) = &preview.fields[field];
    let mut chart = format!("{}\n", style(escape_controls(field_name)).bold());
    for ((label, number), amount) in labels.iter().zip(&numbers).zip(amounts()) {
        let negative = "█".repeat(bar_width(amount.min(0.0)).round() as usize);
        let eighths = (bar_width(amount.max(0.0)) * 8.0).round() as usize;
        let positive = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let left = style(format!("{negative:>axis$}")).magenta();
        let bar = format!("{left}{}{}", style("│").dim(), style(positive).cyan());
        chart += &format!("{}  {number:>number_width$} {bar}\n", pad(label, label_width, false));
    }
    Ok(format!("{chart}{}\n", style(describe_row_count(preview)).dim()))
}
