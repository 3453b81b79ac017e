//! `:plot`: a bar for each row.

use console::style;
use unicode_width::UnicodeWidthStr;

use crate::cli::glance::Glance;
use crate::cli::wording::shortened;
use crate::data::Value;
use crate::error::{Error, Result, printable};

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

/// The last field of numbers gives the bars, and the fields before it their labels.
pub fn draw(glance: &Glance, width: usize) -> Result<String> {
    let values = |field: usize| glance.rows.iter().map(move |row| &row[field]);
    let is_numeric = |&field: &usize| {
        values(field).all(|value| value.is_null() || value.as_float().is_some())
            && values(field).any(|value| !value.is_null())
    };
    let field = (0..glance.fields.len()).rfind(is_numeric).ok_or_else(|| {
        Error::new(if glance.rows.is_empty() {
            "there are no rows to plot"
        } else {
            "no field holds only numbers"
        })
        .with_help("`:plot` wants a key and a number, as `count by city` gives")
    })?;
    let label = |row: &Vec<Value>| {
        let keys = if field == 0 { &row[1..] } else { &row[..field] };
        shortened(&printable(&keys.iter().map(Value::to_string).collect::<Vec<_>>().join(" ")), width / 3)
    };
    let labels: Vec<_> = glance.rows.iter().map(label).collect();
    let figures: Vec<_> = values(field).map(Value::to_string).collect();
    let [label_width, figure_width] =
        [&labels, &figures].map(|texts| texts.iter().map(|text| text.width()).max().unwrap_or(0));
    let room = width.saturating_sub(label_width + figure_width + 6).clamp(1, 60) as f64;

    // Halved, so that the distance between the two cannot overflow.
    let heights = || values(field).map(|value| value.as_float().unwrap_or(0.0) / 2.0);
    let (lowest, highest) = (heights().fold(0.0, f64::min), heights().fold(0.0, f64::max));
    let cells = |height: f64| height.abs() / (highest - lowest).max(f64::MIN_POSITIVE) * room;
    let axis = cells(lowest).round() as usize;
    let mut chart = format!("{}\n", style(printable(&glance.fields[field].0)).bold());
    for ((label, figure), height) in labels.iter().zip(&figures).zip(heights()) {
        let left = "█".repeat(cells(height.min(0.0)).round() as usize);
        let eighths = (cells(height.max(0.0)) * 8.0).round() as usize;
        let right = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        let (padding, left) = (" ".repeat(label_width - label.width()), format!("{left:>axis$}"));
        let (left, right) = (style(left).magenta(), style(right).cyan());
        chart += &format!("{label}{padding}  {figure:>figure_width$} {left}{}{right}\n", style("│").dim());
    }
    Ok(format!("{chart}{}\n", style(glance.extent()).dim()))
}
