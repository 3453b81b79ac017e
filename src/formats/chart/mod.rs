//! The pictures that `plot` draws.
//!
//! A [`Plot`] is the checked stage. It makes a [`Chart`] of the rows that the plan has reduced (`from_rows`).
//! A chart is plain data, which can be drawn as text (`text`) or as SVG (`svg`) without any input or output.

mod axis;
mod from_rows;
mod plot;
mod svg;
mod text;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::wording::{escape_controls, truncate_width};

pub use plot::{OPTIONS as PLOT_OPTIONS, Plot};
pub use text::Screen;

/// More series than this cannot be told apart.
pub const MAX_SERIES: usize = 20;
/// Of more bars, only the first are drawn.
pub const MAX_BARS: usize = 100;
/// The x axis of a line plot is cut into this many columns, which is more than a picture has pixels.
pub const LINE_COLUMNS: usize = 2000;
/// A histogram has about this many bins at most, unless the script gives their number.
pub const USUAL_BINS: usize = 25;
/// Stands for null where a person reads values, because null would otherwise look like empty text.
pub const NULL_MARK: &str = "∅";

#[derive(Clone, Debug)]
pub struct Chart {
    pub title: Option<String>,
    pub x_name: String,
    pub y_name: String,
    /// The name of each series. One series alone needs no legend.
    pub series: Vec<String>,
    pub marks: Marks,
    /// Says what is left out, if anything is.
    pub note: Option<String>,
    /// In characters for text, and in pixels for SVG.
    pub width: Option<usize>,
    pub height: Option<usize>,
    /// The number of rows that the chart stands for.
    pub row_count: usize,
}

#[derive(Clone, Debug)]
pub enum Marks {
    Bars(Vec<Bar>),
    /// The points of each series, from left to right. On a time axis, x is the seconds since 1970.
    Lines {
        points: Vec<Vec<Point>>,
        has_time_axis: bool,
    },
    /// Bin `i` is from `edges[i]` up to `edges[i + 1]`. Each series has a count for each bin.
    Histogram {
        edges: Vec<f64>,
        labels: Vec<String>,
        counts: Vec<Vec<u64>>,
    },
}

#[derive(Clone, Debug)]
pub struct Bar {
    /// The bars of one label follow each other, and only the first has the label.
    pub label: Option<String>,
    pub series: usize,
    pub amount: f64,
    /// The amount as the script would print it.
    pub text: String,
}

/// An x and a y. `None` is a gap in the line.
pub type Point = Option<(f64, f64)>;

impl Chart {
    fn heading(&self) -> String {
        self.title.clone().unwrap_or_else(|| format!("{} by {}", self.y_name, self.x_name))
    }

    fn has_legend(&self) -> bool {
        self.series.len() > 1
    }
}

/// Makes the label of a bar or a series fit into `width` characters. Long labels often differ only at their ends,
/// as paths do, so it is the middle that is left out.
fn fit_label(label: &str, width: usize) -> String {
    let label = escape_controls(label);
    if label.width() <= width {
        return label;
    }
    let mut end_width = 0;
    let end = label.grapheme_indices(true).rev().take_while(|(_, grapheme)| {
        end_width += grapheme.width();
        end_width < width / 2
    });
    let end = end.last().map_or("", |(position, _)| &label[position..]);
    truncate_width(&label, width - end.width()) + end
}

/// The lowest and the highest of some numbers.
fn bounds(numbers: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
    numbers.map(|number| (number, number)).reduce(|(low, high), (next, _)| (low.min(next), high.max(next)))
}
