//! Decides about a row that could be misread, by comparing it with the other rows of its file.
//!
//! Each question is answered once for a file, and only if a row raises it.

use std::sync::OnceLock;

use super::Table;
use super::cells::{between_quotes, has_ambiguous_point, has_decimal_comma, is_well_quoted};
use super::preview::Excerpt;
use super::rows::{Row, rows};
use super::totals::{Extra, Extras, Judge, Review};
use crate::data::Number;
use crate::error::{Error, quote};
use crate::formats::read::Input;
use crate::formats::read::shape::Shape;
use crate::formats::read::source::Source;

/// The answers for one file.
#[derive(Debug, Default)]
pub struct Findings {
    is_own_output: OnceLock<bool>,
    review: OnceLock<Review>,
    ending: OnceLock<Extras>,
    may_be_quoted: OnceLock<bool>,
    /// For each column, whether its points may group thousands.
    points: OnceLock<Vec<bool>>,
}

#[derive(Clone, Copy)]
pub struct Doubts<'a> {
    pub input: &'a Input,
    pub file: usize,
    pub shape: &'a Shape,
    pub table: &'a Table,
}

impl<'a> Doubts<'a> {
    fn source(self) -> &'a Source {
        &self.input.sources[self.file]
    }

    fn findings(self) -> &'a Findings {
        &self.source().learned.findings
    }

    fn preview(self) -> Excerpt {
        Excerpt::preview(self.source(), self.shape, &self.input.options)
    }

    fn rows(self, excerpt: &'a Excerpt) -> impl Iterator<Item = Row<'a>> {
        rows(&excerpt.bytes, excerpt.is_last, self.table.dialect, &self.input.options)
    }

    pub fn is_own_output(self) -> bool {
        *self.findings().is_own_output.get_or_init(|| self.input.is_own_output(self.file))
    }

    /// The error for the row at `offset`, if it holds units.
    pub fn units(self, offset: u64) -> Option<Error> {
        let (_, error) = self.table.units.as_ref().filter(|(units, _)| units.contains(&offset))?;
        (!self.input.options.all_rows && !self.is_own_output()).then(|| error.clone())
    }

    /// The error for the row at `offset`, if it is a total or a note. See [`Judge::may_be_extra`].
    pub fn extra_row(self, row: &Row, text: &str, offset: u64, may_end_table: bool) -> Option<Error> {
        let options = &self.input.options;
        let judge = Judge { table: self.table, options };
        let is_trusted = options.all_rows || self.findings().is_own_output.get() == Some(&true);
        if is_trusted || !judge.may_be_extra(row, may_end_table) {
            return None;
        }
        let review = self.findings().review.get_or_init(|| judge.review(&self.preview()));
        let extra = if offset < review.end {
            *review.extras.by_offset.get(&offset)?
        } else {
            judge.late_extra(row, review)?
        };
        if self.is_own_output() {
            return None;
        }
        let is_subtotal =
            offset >= review.end && review.extras.by_offset.values().any(|extra| *extra == Extra::Total);
        let ending = if offset < review.end || is_subtotal {
            &review.extras
        } else {
            self.findings().ending.get_or_init(|| {
                let ending = Excerpt::ending(self.source(), self.shape, options);
                ending.map(|ending| judge.late_extras(&ending, review)).unwrap_or_default()
            })
        };
        let footer = ending.footer.filter(|(start, _)| *start <= offset).map(|(_, records)| records);
        let has_others =
            ending.by_offset.keys().any(|&other| ending.footer.is_some_and(|(start, _)| other < start));
        Some(self.extra_error(extra, row, text, footer.filter(|_| !has_others)))
    }

    fn extra_error(self, extra: Extra, row: &Row, text: &str, footer: Option<usize>) -> Error {
        let what = match extra {
            Extra::Total => "a total of other rows",
            Extra::Note => "a note",
            Extra::Header => "the header again",
        };
        let cure = match footer.map(|records| records + self.input.options.footer) {
            Some(records) if self.input.sources.len() == 1 => {
                format!("leave out the end of the file: `with footer = {records}`")
            }
            // A file that has no such rows would lose data.
            _ => "leave out such rows with `try load`, or drop them with `where`; the option `footer` leaves out \
                  a number of rows at the end of every file"
                .into(),
        };
        let is_short = row.cells.len() < self.table.names.len() && !self.input.options.fills_missing;
        let missing = if is_short { ", missing = null" } else { "" };
        Error::new(format!("this row seems to be {what}, not data: {}", quote(text)))
            .with_help(format!("{cure}; if it is data, add `with all_rows = true{missing}`"))
    }

    /// False once it is known that no row needs to be looked at for this.
    pub fn may_have_quoted_cells(self) -> bool {
        !self.table.dialect.quotes
            && self.input.options.quote.is_none()
            && self.findings().may_be_quoted.get() != Some(&false)
    }

    /// The same for points.
    pub fn may_have_ambiguous_points(self) -> bool {
        self.table.may_group_with_points
            && self.findings().points.get().is_none_or(|columns| columns.contains(&true))
    }

    /// The error for a TSV cell that is in quotes as pandas and Excel write them, unless other cells show that
    /// quotes are ordinary characters in this file.
    pub fn quoted_cell(self, raw: &str) -> Option<Error> {
        let needs_quotes = between_quotes(raw).is_some_and(|inside| inside.contains(['"', ',']));
        if !self.may_have_quoted_cells() || !needs_quotes || !is_well_quoted(raw) {
            return None;
        }
        let may_be_quoted = self.findings().may_be_quoted.get_or_init(|| {
            let (preview, dialect) = (self.preview(), super::Dialect { quotes: true, ..self.table.dialect });
            let fits = |row: Row| row.cells.iter().all(|cell| !cell.contains('"') || is_well_quoted(cell));
            rows(&preview.bytes, preview.is_last, dialect, &self.input.options).all(fits)
                && !self.is_own_output()
        });
        may_be_quoted.then(|| {
            Error::new(format!("the quotes may or may not be part of the cell {}", quote(raw))).with_help(
                "if they only enclose it, as in files from pandas and Excel, add `with quote = \"\\\"\"`; \
                 if they are part of it, add `with quote = \"\"`",
            )
        })
    }

    /// The error for a cell such as `1.100` in a file where that may be 1100.
    pub fn ambiguous_point(self, column: usize, raw: &str) -> Option<Error> {
        let text = &self.table.dialect.text(raw);
        if !self.may_have_ambiguous_points() || self.table.is_text[column] || !has_ambiguous_point(text) {
            return None;
        }
        if self.input.options.decimal_comma {
            return Some(Error::new(format!("{} has a point, though the decimal mark is a comma", quote(text))).with_help(
                "add `thousands = \".\"` if the point groups thousands, or `thousands = \"\"` to keep it",
            ));
        }
        self.findings().points.get_or_init(|| self.grouped_columns())[column].then(|| {
            Error::new(format!("the point in {} could group thousands, or be a decimal point", quote(text))).with_help(
                "add `with thousands = \".\"` if it groups thousands, or `with decimal = \".\"` if it is a decimal point",
            )
        })
    }

    /// A number such as `12.5` shows that points are decimal points: in its column, and in the whole file
    /// unless that has decimal commas too.
    fn grouped_columns(self) -> Vec<bool> {
        let width = self.table.names.len();
        let (mut has_point, mut has_whole, mut has_comma) = (vec![false; width], vec![false; width], false);
        let preview = self.preview();
        for row in self.rows(&preview) {
            for column in row.filled().take_while(|&column| column < width) {
                let cell = row.cell(column);
                has_comma |= has_decimal_comma(cell);
                if Number::parse(cell).is_ok() {
                    has_point[column] |= cell.contains('.') && !has_ambiguous_point(cell);
                    has_whole[column] |= !cell.contains('.');
                }
            }
        }
        let (has_any_point, has_semicolons) =
            (has_point.contains(&true), self.table.dialect.separator == b';');
        let may_group = |column: usize| match has_comma {
            true => !has_point[column],
            false => !has_any_point && (has_semicolons || has_whole[column]),
        };
        (0..width).map(|column| may_group(column) && !self.is_own_output()).collect()
    }
}
