//! Decides about a row that could be misread, by comparing it with the other rows of its file.
//!
//! Each question about a file is answered only once, and only if some row needs the answer.

use std::sync::{Mutex, OnceLock};

use super::dialect::{Dialect, between_quotes, has_ambiguous_point, has_decimal_comma, is_well_quoted};
use super::early_rows::ConfirmedLayout;
use super::layout::CsvLayout;
use super::options::CsvOptions;
use super::rows::{CsvRow, Excerpt};
use super::sheet::{self, TextCache, is_own_sheet};
use super::totals::{NonData, NonDataRows, PreviewAnalysis, RowClassifier};
use crate::data::Number;
use crate::error::{Error, Result};
use crate::formats::records::TextFile;
use crate::wording::quote;

/// What is kept about one file during a run.
#[derive(Default)]
pub struct CsvFileState {
    analysis: OnceLock<PreviewAnalysis>,
    /// The rows at the end of the file that are not data.
    ending: OnceLock<NonDataRows>,
    /// Whether the quotes in a TSV file may enclose cells.
    may_be_quoted: OnceLock<bool>,
    /// For each column, whether its points may group thousands.
    grouping_points: OnceLock<Vec<bool>>,
    pub confirmed: OnceLock<Result<ConfirmedLayout>>,
    pub sheet_text: Mutex<TextCache>,
}

/// One CSV or TSV file that has rows.
#[derive(Clone, Copy)]
pub struct CsvFile<'a> {
    pub text: &'a TextFile<'a>,
    pub options: &'a CsvOptions,
    pub layout: &'a CsvLayout,
    pub state: &'a CsvFileState,
}

impl CsvFile<'_> {
    /// Every row of a file that mrflow stored is data, whatever it looks like.
    pub fn is_own_output(self) -> bool {
        self.text.file.is_own_output()
    }

    /// The error for the row at `offset`, if it holds units.
    pub fn units_error(self, offset: u64) -> Option<Error> {
        let units = self.layout.unit_rows.as_ref()?;
        if !units.offsets.contains(&offset) || self.options.all_rows || self.is_own_output() {
            return None;
        }
        Some(units.error.clone())
    }

    /// The error for the row at `offset`, if it is a total or a note. See [`RowClassifier::may_be_non_data`].
    pub fn non_data_error(self, row: &CsvRow, text: &str, offset: u64, may_end_table: bool) -> Option<Error> {
        let options = self.options;
        let classifier = RowClassifier { layout: self.layout, options };
        let is_trusted = options.all_rows
            || self.text.file.state.is_own_output.get() == Some(&true)
            || is_own_sheet(self.text.file);
        if is_trusted || !classifier.may_be_non_data(row, may_end_table) {
            return None;
        }
        let analysis =
            self.state.analysis.get_or_init(|| classifier.analyse_preview(&Excerpt::preview(self.text)));
        let kind = if offset < analysis.end {
            *analysis.non_data.by_offset.get(&offset)?
        } else {
            classifier.classify_late_row(row, analysis)?
        };
        if self.is_own_output() {
            return None;
        }
        let is_subtotal = offset >= analysis.end
            && analysis.non_data.by_offset.values().any(|kind| *kind == NonData::Total);
        let ending = if offset < analysis.end || is_subtotal {
            &analysis.non_data
        } else {
            self.state.ending.get_or_init(|| {
                let ending = Excerpt::ending(self.text);
                ending.map(|ending| classifier.classify_ending(&ending, analysis)).unwrap_or_default()
            })
        };
        // The option `footer` helps only if this row is in the footer, and no such row comes before the footer.
        let has_row_before = |offset: u64| ending.by_offset.keys().any(|&other| other < offset);
        let footer = ending.footer.filter(|footer| footer.offset <= offset && !has_row_before(footer.offset));
        Some(self.explain_non_data(kind, row, text, footer.map(|footer| footer.records)))
    }

    fn explain_non_data(self, kind: NonData, row: &CsvRow, text: &str, footer: Option<usize>) -> Error {
        let what = match kind {
            NonData::Total => "a total of other rows",
            NonData::Note => "a note",
            NonData::Header => "a repeated header",
        };
        let help = match footer.map(|records| records + self.options.text.footer) {
            Some(records) if self.text.file.input().files.len() == 1 => {
                format!("skip the end of the file: `with footer = {records}`")
            }
            // A file that has no such rows would lose data.
            _ => "skip such rows with `try load`, or drop them with `where`; the option `footer` skips a \
                 number of rows at the end of every file"
                .into(),
        };
        let is_short = row.cells.len() < self.layout.names.len() && !self.options.fills_missing;
        let missing = if is_short { ", missing = null" } else { "" };
        let text = if self.options.is_sheet() { &sheet::row_text(row) } else { text };
        Error::new(format!("this row seems to be {what}, not data: {}", quote(text)))
            .with_help(format!("{help}; if it is data, add `with all_rows = true{missing}`"))
    }

    /// Whether some TSV cell may still need [`Self::quoted_cell_error`].
    pub fn may_have_quoted_cells(self) -> bool {
        !self.layout.dialect.quotes
            && self.options.quote.is_none()
            && self.state.may_be_quoted.get() != Some(&false)
    }

    /// Whether some cell may still need [`Self::ambiguous_point_error`].
    pub fn may_have_ambiguous_points(self) -> bool {
        self.layout.may_group_with_points
            && self.state.grouping_points.get().is_none_or(|columns| columns.contains(&true))
    }

    /// The error for a TSV cell that is in quotes as pandas and Excel write them, unless other cells show that
    /// quotes are ordinary characters in this file.
    pub fn quoted_cell_error(self, raw: &str) -> Option<Error> {
        let needs_quotes = between_quotes(raw).is_some_and(|inside| inside.contains(['"', ',']));
        if !self.may_have_quoted_cells() || !needs_quotes || !is_well_quoted(raw) {
            return None;
        }
        let may_be_quoted = self.state.may_be_quoted.get_or_init(|| {
            let preview = Excerpt::preview(self.text);
            let dialect = Dialect { quotes: true, ..self.layout.dialect };
            let fits = |row: CsvRow| row.cells.iter().all(|cell| !cell.contains('"') || is_well_quoted(cell));
            preview.rows(dialect, self.options).all(fits) && !self.is_own_output()
        });
        if !may_be_quoted {
            return None;
        }
        Some(
            Error::new(format!("it is not clear whether the quotes are part of the cell {}", quote(raw)))
                .with_help(
                    "if they only surround the value, as in files from pandas and Excel, add `with quote = \
             \"\\\"\"`; if they are part of it, add `with quote = \"\"`",
                ),
        )
    }

    /// The error for a cell such as `1.100` in a file where that may be 1100.
    pub fn ambiguous_point_error(self, column: usize, raw: &str) -> Option<Error> {
        let text = &self.layout.dialect.text(raw);
        if !self.may_have_ambiguous_points() || self.layout.is_text[column] || !has_ambiguous_point(text) {
            return None;
        }
        if self.options.decimal_comma {
            let message = format!("{} has a point, but the decimal mark is a comma", quote(text));
            return Some(Error::new(message).with_help(
                "add `thousands = \".\"` if the point is a thousands separator, or `thousands = \"\"` to \
                 keep it",
            ));
        }
        if !self.state.grouping_points.get_or_init(|| self.find_grouping_points())[column] {
            return None;
        }
        let message =
            format!("the point in {} could be a thousands separator or a decimal point", quote(text));
        Some(Error::new(message).with_help(
            "add `with thousands = \".\"` if it is a thousands separator, or `with decimal = \".\"` if it \
             is a decimal point",
        ))
    }

    /// A number such as `12.5` shows that points are decimal points: in its column, and in the whole file
    /// unless that has decimal commas too.
    fn find_grouping_points(self) -> Vec<bool> {
        let width = self.layout.names.len();
        let mut has_point = vec![false; width];
        let mut has_integer = vec![false; width];
        let mut has_comma = false;
        let preview = Excerpt::preview(self.text);
        for row in preview.rows(self.layout.dialect, self.options) {
            for column in row.filled().take_while(|&column| column < width) {
                let cell = row.cell(column);
                has_comma |= has_decimal_comma(cell);
                if Number::parse(cell).is_ok() {
                    has_point[column] |= cell.contains('.') && !has_ambiguous_point(cell);
                    has_integer[column] |= !cell.contains('.');
                }
            }
        }
        let has_any_point = has_point.contains(&true);
        let has_semicolons = self.layout.dialect.separator == b';';
        let may_group = |column: usize| {
            if has_comma {
                !has_point[column]
            } else {
                !has_any_point && (has_semicolons || has_integer[column])
            }
        };
        (0..width).map(|column| may_group(column) && !self.is_own_output()).collect()
    }
}
