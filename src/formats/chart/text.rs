//! Draws a chart with characters, for a terminal.

use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::{Bar, Chart, Marks, Point, bounds, fit_label};
use crate::wording::{escape_controls, pad, truncate_width};

/// The end of a bar, for each number of eighths of a character.
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const MAX_BAR_WIDTH: usize = 60;
const USUAL_HEIGHT: usize = 16;
const MAX_USUAL_WIDTH: usize = 160;
const MAX_LEGEND_WIDTH: usize = 40;
/// The terminal's codes for cyan, magenta, yellow, green, blue and red.
const COLOURS: [u8; 6] = [36, 35, 33, 32, 34, 31];
/// Without enough colours, each series has a character of its own.
const SYMBOLS: &[u8; super::MAX_SERIES] = b"*o+x#@%&=~abcdefghij";
/// A Braille character has 4 rows of 2 dots. These are their bits.
const DOTS: [[u8; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];

/// Where a chart is shown.
#[derive(Clone, Copy)]
pub struct Screen {
    pub width: usize,
    pub has_colours: bool,
}

impl Default for Screen {
    fn default() -> Self {
        Self { width: 80, has_colours: false }
    }
}

impl Screen {
    fn paint(self, text: &str, series: usize) -> String {
        if self.has_colours && !text.is_empty() {
            format!("\x1b[{}m{text}\x1b[0m", COLOURS[series % COLOURS.len()])
        } else {
            text.into()
        }
    }
}

impl Chart {
    pub fn to_text(&self, screen: Screen) -> String {
        // The last column stays empty, because some terminals start a new line when it is filled.
        let width = self.width.unwrap_or(screen.width.saturating_sub(1).min(MAX_USUAL_WIDTH));
        let screen = Screen { width, ..screen };
        let mut lines = vec![fit(&self.heading(), width)];
        match &self.marks {
            Marks::Bars(bars) => lines.extend(self.draw_bars(bars, screen)),
            Marks::Lines { points, has_time_axis } => {
                lines.extend(self.draw_lines(points, *has_time_axis, screen))
            }
            Marks::Histogram { labels, counts, .. } => {
                lines.extend(self.draw_bars(&bars_of_bins(labels, counts), screen))
            }
        }
        lines.extend(self.note.clone());
        lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    fn draw_bars(&self, bars: &[Bar], screen: Screen) -> Vec<String> {
        /// The width of the spaces and the axis in a line.
        const MARGIN: usize = 4;
        let label_of = |bar: &Bar| fit_label(bar.label.as_deref().unwrap_or_default(), screen.width / 3);
        let series_of = |bar: &Bar| match self.has_legend() {
            true => format!("  {}", fit_label(&self.series[bar.series], screen.width / 5)),
            false => String::new(),
        };
        let widest =
            |text: &dyn Fn(&Bar) -> String| bars.iter().map(|bar| text(bar).width()).max().unwrap_or(0);
        let (label_width, series_width) = (widest(&label_of), widest(&series_of));
        let number_width = widest(&|bar| bar.text.clone());
        let room = screen.width.saturating_sub(label_width + series_width + number_width + MARGIN);
        let room = if self.width.is_some() { room.max(1) } else { room.clamp(1, MAX_BAR_WIDTH) };

        let (low, high) = bounds(bars.iter().map(|bar| bar.amount).chain([0.0])).unwrap_or_default();
        let axis = Axis::of_numbers((low, if low == high { 1.0 } else { high }), 0);
        let zero = (axis.fraction(0.0) * room as f64).round() as usize;
        let draw = |bar: &Bar| {
            let length = (axis.fraction(bar.amount) - axis.fraction(0.0)) * room as f64;
            let negative = ((-length).round() as usize).min(zero);
            // Even the smallest amount above zero can be seen.
            let eighths =
                ((length * 8.0).round() as usize).min(8 * (room - zero)).max(usize::from(bar.amount > 0.0));
            format!(
                "{}{}  {} {}{}│{}",
                pad(&label_of(bar), label_width, false),
                pad(&series_of(bar), series_width, false),
                pad(&bar.text, number_width, true),
                " ".repeat(zero - negative),
                screen.paint(&"█".repeat(negative), bar.series),
                screen.paint(&("█".repeat(eighths / 8) + EIGHTHS[eighths % 8]), bar.series),
            )
        };
        bars.iter().map(draw).collect()
    }

    fn draw_lines(&self, points: &[Vec<Point>], has_time_axis: bool, screen: Screen) -> Vec<String> {
        let all_points = || points.iter().flatten().flatten();
        let (Some(x_bounds), Some(y_bounds)) =
            (bounds(all_points().map(|(x, _)| *x)), bounds(all_points().map(|(_, y)| *y)))
        else {
            return vec!["every value is null".into()];
        };
        let height = self.height.unwrap_or(USUAL_HEIGHT);
        let y_axis = Axis::of_numbers(y_bounds, (height / 3).max(5));
        let margin = y_axis.ticks.iter().map(|(_, label)| label.len()).max().unwrap_or(0);
        let width = screen.width.saturating_sub(margin + 2).max(2);
        let x_axis = if has_time_axis {
            Axis::of_times(x_bounds, width / 10)
        } else {
            Axis::of_numbers(x_bounds, width / 10)
        };

        let mut canvas = Canvas { width, height, cells: vec![(0, 0); width * height] };
        for (series, points) in points.iter().enumerate() {
            let mut last = None;
            for point in points {
                let dot = point.map(|(x, y)| canvas.dot_at(x_axis.fraction(x), y_axis.fraction(y)));
                if let Some(dot) = dot {
                    canvas.draw_line(last.unwrap_or(dot), dot, series);
                }
                last = dot;
            }
        }

        let uses_symbols = self.has_legend() && (!screen.has_colours || self.series.len() > COLOURS.len());
        let draw_cell = |&(dots, series): &(u8, usize)| match dots {
            0 => " ".into(),
            _ if uses_symbols => screen.paint(&char::from(SYMBOLS[series]).to_string(), series),
            _ => screen.paint(&char::from_u32(0x2800 + u32::from(dots)).unwrap_or(' ').to_string(), series),
        };
        let mut lines = Vec::new();
        for (row, cells) in canvas.cells.chunks(width).enumerate() {
            let tick =
                y_axis.ticks.iter().find(|(y, _)| canvas.dot_at(0.0, y_axis.fraction(*y)).1 / 4 == row);
            let (label, edge) = tick.map_or(("", '│'), |(_, label)| (label, '┤'));
            lines.push(format!("{label:>margin$} {edge}{}", cells.iter().map(draw_cell).collect::<String>()));
        }
        let columns =
            x_axis.ticks.iter().map(|(x, label)| (canvas.dot_at(x_axis.fraction(*x), 0.0).0 / 2, label));
        lines.extend(draw_x_axis(columns, margin + 2, width));
        if self.has_legend() {
            for (series, name) in self.series.iter().enumerate() {
                let name = fit_label(name, MAX_LEGEND_WIDTH);
                lines.push(format!("{:margin$}  {} {name}", "", draw_cell(&(0x36, series))));
            }
        }
        lines
    }
}

/// The line of the axis, and the line of its labels. A tick is left out if its label has no room.
fn draw_x_axis<'a>(
    ticks: impl Iterator<Item = (usize, &'a String)>,
    indent: usize,
    width: usize,
) -> [String; 2] {
    let mut line = vec!['─'; width];
    let mut labels = String::new();
    for (column, label) in ticks {
        let centred = (indent + column).saturating_sub(label.len() / 2);
        let start = centred.min((indent + width).saturating_sub(label.len()));
        if labels.is_empty() || start > labels.len() {
            labels = format!("{labels:start$}{label}");
            line[column] = '┬';
        }
    }
    [format!("{:>indent$}{}", '└', String::from_iter(line)), labels]
}

fn bars_of_bins(labels: &[String], counts: &[Vec<u64>]) -> Vec<Bar> {
    let mut bars = Vec::new();
    for (bin, label) in labels.iter().enumerate() {
        for (series, counts) in counts.iter().enumerate() {
            let label = if series == 0 { Some(label.clone()) } else { None };
            bars.push(Bar { label, series, amount: counts[bin] as f64, text: counts[bin].to_string() });
        }
    }
    bars
}

/// Users' text, made safe for a terminal and cut to a width.
fn fit(text: &str, width: usize) -> String {
    truncate_width(&escape_controls(text), width)
}

/// A grid of characters, each of which has eight dots.
struct Canvas {
    width: usize,
    height: usize,
    /// For each character, its dots and the last series that drew in it.
    cells: Vec<(u8, usize)>,
}

impl Canvas {
    /// The column and the row of a dot, given its place on both axes as fractions.
    fn dot_at(&self, x: f64, y: f64) -> (usize, usize) {
        let scale = |fraction: f64, dots: usize| (fraction * (dots - 1) as f64).round() as usize;
        (scale(x, 2 * self.width), scale(1.0 - y, 4 * self.height))
    }

    fn draw_line(&mut self, from: (usize, usize), to: (usize, usize), series: usize) {
        let steps = from.0.abs_diff(to.0).max(from.1.abs_diff(to.1)).max(1);
        for step in 0..=steps {
            let between = |from: usize, to: usize| (from * (steps - step) + to * step + steps / 2) / steps;
            let (column, row) = (between(from.0, to.0), between(from.1, to.1));
            let cell = &mut self.cells[row / 4 * self.width + column / 2];
            *cell = (cell.0 | DOTS[row % 4][column % 2], series);
        }
    }
}
