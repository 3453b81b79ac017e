//! Draws a chart as an SVG picture, which needs no other file and has no script.

use unicode_width::UnicodeWidthStr;

use super::axis::Axis;
use super::{Bar, Chart, Marks, Point, bounds, fit_label};
use crate::wording::{escape_controls, truncate_width};

const USUAL_WIDTH: usize = 800;
const USUAL_HEIGHT: usize = 450;
/// These stay distinct for most people who are colour-blind. Later series repeat them, lighter or with dashes.
const COLOURS: [&str; 10] = [
    "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8c564b", "#6a3d9a", "#999933",
    "#444444",
];
/// A generous width for one character, because the font is not known.
const CHARACTER_WIDTH: f64 = 7.5;
const LINE_HEIGHT: f64 = 20.0;
const MARGIN: f64 = 16.0;
const MAX_LEGEND_CHARACTERS: usize = 24;

/// A picture that is being drawn, from the top down.
struct Svg {
    width: f64,
    elements: Vec<String>,
}

/// The rectangle that the axes enclose.
#[derive(Clone, Copy)]
struct Frame {
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

impl Frame {
    fn x(self, fraction: f64) -> f64 {
        self.left + fraction * (self.right - self.left)
    }

    fn y(self, fraction: f64) -> f64 {
        self.bottom - fraction * (self.bottom - self.top)
    }
}

impl Chart {
    pub fn to_svg(&self) -> String {
        let width = self.width.unwrap_or(USUAL_WIDTH) as f64;
        let mut svg = Svg { width, elements: Vec::new() };
        let top = svg.draw_heading(self);
        let note_height = if self.note.is_some() { LINE_HEIGHT } else { 0.0 };
        let below_frame = 2.0 * LINE_HEIGHT + note_height + MARGIN / 2.0;
        let usual_height = match &self.marks {
            Marks::Bars(bars) => top + bars.len().max(2) as f64 * 1.2 * LINE_HEIGHT + below_frame,
            _ => USUAL_HEIGHT as f64,
        };
        // A long legend makes the picture taller, and does not leave the marks without room.
        let height =
            self.height.map_or(usual_height, |height| height as f64).max(top + 40.0 + below_frame).round();
        let frame = Frame { left: MARGIN, right: width - 2.0 * MARGIN, top, bottom: height - below_frame };
        match &self.marks {
            Marks::Bars(bars) if bars.is_empty() => {}
            Marks::Bars(bars) => svg.draw_bars(self, bars, frame),
            Marks::Lines { points, has_time_axis } => svg.draw_lines(self, points, *has_time_axis, frame),
            Marks::Histogram { edges, labels, counts } => {
                svg.draw_histogram(self, edges, labels, counts, frame)
            }
        }
        if let Some(note) = &self.note {
            svg.text(MARGIN, height - MARGIN / 2.0, r##"fill="#666""##, note);
        }
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} \
             {height}\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#222\" role=\"img\">\n<title>{}</title>\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}\n</svg>\n",
            escape(&self.heading()),
            svg.elements.join("\n")
        )
    }
}

impl Svg {
    /// Draws the title and the legend, and gives the y at which the frame can start.
    fn draw_heading(&mut self, chart: &Chart) -> f64 {
        let mut y = MARGIN / 2.0;
        if let Some(title) = &chart.title {
            y += 1.2 * LINE_HEIGHT;
            let title = fit(title, (self.width - 2.0 * MARGIN) * 0.75);
            self.text(MARGIN, y - 4.0, r#"font-size="16" font-weight="bold""#, &title);
        }
        if chart.has_legend() {
            let mut x = self.width;
            for (series, name) in chart.series.iter().enumerate() {
                let name = fit_label(name, MAX_LEGEND_CHARACTERS);
                let entry_width = 2.0 * MARGIN + 6.0 + text_width(&name);
                if x + entry_width > self.width {
                    (x, y) = (MARGIN, y + LINE_HEIGHT);
                }
                self.elements.push(match chart.marks {
                    Marks::Lines { .. } => format!(
                        r#"<path d="M{x:.1} {:.1}h18" stroke-width="3" {}/>"#,
                        y - 4.0,
                        stroke(series)
                    ),
                    _ => format!(r#"<path d="M{x:.1} {:.1}h18v10h-18z" {}/>"#, y - 9.0, fill(series)),
                });
                self.text(x + 22.0, y, "", &name);
                x += entry_width;
            }
        }
        y + 1.5 * LINE_HEIGHT
    }

    fn draw_bars(&mut self, chart: &Chart, bars: &[Bar], mut frame: Frame) {
        let max_characters = (self.width / 3.0 / CHARACTER_WIDTH) as usize;
        let labels: Vec<_> =
            bars.iter().map(|bar| bar.label.as_ref().map(|label| fit_label(label, max_characters))).collect();
        let label_width = labels.iter().flatten().map(|label| text_width(label)).fold(0.0, f64::max);
        let number_width = bars.iter().map(|bar| text_width(&bar.text)).fold(0.0, f64::max);
        frame.left += label_width + 6.0;
        frame.right = (self.width - MARGIN - number_width.max(MARGIN)).max(frame.left + 40.0);
        let (low, high) = bounds(bars.iter().map(|bar| bar.amount).chain([0.0])).unwrap_or_default();
        let axis = Axis::of_numbers((low, if low == high { 1.0 } else { high }), tick_count(frame, 90.0));
        self.draw_x_axis(&axis, &chart.y_name, frame);
        self.text(MARGIN, frame.top - 10.0, "", &fit(&chart.x_name, self.width / 2.0));

        let slot = (frame.bottom - frame.top) / bars.len() as f64;
        let zero = frame.x(axis.fraction(0.0));
        for (position, (bar, label)) in bars.iter().zip(&labels).enumerate() {
            // The bars of one label touch each other.
            let gap = if label.is_some() { slot / 5.0 } else { 0.0 };
            let (top, height) = (frame.top + position as f64 * slot + gap, slot - gap);
            let end = frame.x(axis.fraction(bar.amount));
            self.rectangle((zero.min(end), top), ((end - zero).abs(), height), bar.series, &bar.text);
            let baseline = top + height / 2.0 + 4.0;
            if let Some(label) = label {
                self.text(frame.left - 6.0, baseline, r#"text-anchor="end""#, label);
            }
            self.text(zero.max(end) + 4.0, baseline, r##"fill="#555""##, &bar.text);
        }
    }

    fn draw_lines(&mut self, chart: &Chart, points: &[Vec<Point>], has_time_axis: bool, frame: Frame) {
        let all_points = || points.iter().flatten().flatten();
        let (Some(x_bounds), Some(y_bounds)) =
            (bounds(all_points().map(|(x, _)| *x)), bounds(all_points().map(|(_, y)| *y)))
        else {
            return self.text(frame.left, frame.top, "", "every value is null");
        };
        let (y_axis, frame) = self.draw_y_axis(y_bounds, &chart.y_name, frame);
        let x_axis = match has_time_axis {
            true => Axis::of_times(x_bounds, tick_count(frame, 90.0)),
            false => Axis::of_numbers(x_bounds, tick_count(frame, 80.0)),
        };
        self.draw_x_axis(&x_axis, &chart.x_name, frame);
        for (series, points) in points.iter().enumerate() {
            let mut path = String::new();
            for run in points.split(Option::is_none).filter(|run| !run.is_empty()) {
                let place = |&(x, y): &(f64, f64)| (frame.x(x_axis.fraction(x)), frame.y(y_axis.fraction(y)));
                let mut places: Vec<_> =
                    run.iter().flatten().map(place).map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
                places.dedup();
                path += &match &places[..] {
                    // A point between two gaps is drawn as a small circle.
                    [only] => format!("M{only}m-1.5 0a1.5 1.5 0 1 0 3 0a1.5 1.5 0 1 0-3 0"),
                    _ => format!("M{}", places.join("L")),
                };
            }
            self.elements.push(format!(
                r#"<path class="line" d="{path}" fill="none" stroke-width="1.5" stroke-linejoin="round" {}/>"#,
                stroke(series)
            ));
        }
    }

    fn draw_histogram(
        &mut self,
        chart: &Chart,
        edges: &[f64],
        labels: &[String],
        counts: &[Vec<u64>],
        frame: Frame,
    ) {
        // With a top of at least 10, no tick is at a fraction of a row.
        let highest = counts.iter().flatten().fold(10, |highest, count| *count.max(&highest));
        let (y_axis, frame) = self.draw_y_axis((0.0, highest as f64), &chart.y_name, frame);
        let x_axis =
            Axis::of_numbers(bounds(edges.iter().copied()).unwrap_or_default(), tick_count(frame, 60.0));
        self.draw_x_axis(&x_axis, &chart.x_name, frame);
        for (bin, label) in labels.iter().enumerate() {
            let [left, right] = [edges[bin], edges[bin + 1]].map(|edge| frame.x(x_axis.fraction(edge)));
            let width = (right - left) * 0.94 / counts.len() as f64;
            for (series, count) in
                counts.iter().map(|counts| counts[bin]).enumerate().filter(|(_, count)| *count > 0)
            {
                // Even one row in a bin can be seen.
                let top = frame.y(y_axis.fraction(count as f64)).min(frame.bottom - 1.0);
                let corner = (left + series as f64 * width, top);
                self.rectangle(corner, (width, frame.bottom - top), series, &format!("{label}: {count}"));
            }
        }
    }

    /// Gives the axis, and the frame that is left beside its labels.
    fn draw_y_axis(&mut self, bounds: (f64, f64), name: &str, mut frame: Frame) -> (Axis, Frame) {
        let axis = Axis::with_round_ends(bounds, (((frame.bottom - frame.top) / 40.0) as usize).min(10));
        frame.left += axis.ticks.iter().map(|(_, label)| text_width(label)).fold(0.0, f64::max) + 6.0;
        frame.right = frame.right.max(frame.left + 40.0);
        for (value, label) in &axis.ticks {
            let y = frame.y(axis.fraction(*value));
            self.grid_line(&format!("M{:.1} {y:.1}H{:.1}", frame.left, frame.right), *value == 0.0);
            self.text(frame.left - 6.0, y + 4.0, r#"text-anchor="end""#, label);
        }
        self.text(MARGIN, frame.top - 14.0, "", &fit(name, self.width - 2.0 * MARGIN));
        (axis, frame)
    }

    fn draw_x_axis(&mut self, axis: &Axis, name: &str, frame: Frame) {
        let mut free_from = 0.0;
        for (value, label) in &axis.ticks {
            let x = frame.x(axis.fraction(*value));
            self.grid_line(&format!("M{x:.1} {:.1}V{:.1}", frame.top, frame.bottom + 4.0), false);
            let half = text_width(label) / 2.0;
            let middle = x.min(self.width - half).max(half);
            if middle - half >= free_from {
                self.text(middle, frame.bottom + 0.9 * LINE_HEIGHT, r#"text-anchor="middle""#, label);
                free_from = middle + half;
            }
        }
        let name = fit(name, frame.right - frame.left);
        self.text(frame.x(0.5), frame.bottom + 1.9 * LINE_HEIGHT, r#"text-anchor="middle""#, &name);
    }

    fn grid_line(&mut self, path: &str, is_zero: bool) {
        self.elements
            .push(format!(r#"<path d="{path}" stroke="{}"/>"#, if is_zero { "#888" } else { "#e4e4e4" }));
    }

    /// A browser shows `tip` while the mouse is over the rectangle.
    fn rectangle(&mut self, (x, y): (f64, f64), (width, height): (f64, f64), series: usize, tip: &str) {
        self.elements.push(format!(
            r#"<rect class="bar" x="{x:.1}" y="{y:.1}" width="{width:.2}" height="{height:.1}" {}><title>{}</title></rect>"#,
            fill(series),
            escape(tip)
        ));
    }

    fn text(&mut self, x: f64, y: f64, attributes: &str, text: &str) {
        if !text.is_empty() {
            self.elements
                .push(format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{}</text>"#, escape(text)));
        }
    }
}

fn tick_count(frame: Frame, distance: f64) -> usize {
    ((frame.right - frame.left) / distance) as usize
}

fn fill(series: usize) -> String {
    let opacity = if series < COLOURS.len() { "" } else { r#" fill-opacity="0.5""# };
    format!(r#"fill="{}"{opacity}"#, COLOURS[series % COLOURS.len()])
}

fn stroke(series: usize) -> String {
    let dashes = if series < COLOURS.len() { "" } else { r#" stroke-dasharray="5 3""# };
    format!(r#"stroke="{}"{dashes}"#, COLOURS[series % COLOURS.len()])
}

fn text_width(text: &str) -> f64 {
    text.width() as f64 * CHARACTER_WIDTH
}

fn fit(text: &str, pixels: f64) -> String {
    truncate_width(&escape_controls(text), (pixels / CHARACTER_WIDTH) as usize)
}

/// XML allows neither control characters nor U+FFFE and U+FFFF.
fn escape(text: &str) -> String {
    let text = escape_controls(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
