//! Looks at the first rows of a sheet, to find where its table lies and how its columns show dates.
//!
//! The size that a sheet states for itself is not used. It is often wrong, and it counts cells that are only coloured.

use std::ops::ControlFlow;

use calamine::DataRef;

use super::book::Cell;
use super::lines::LineOptions;
use super::values::is_blank;
use crate::data::TimeKind;
use crate::formats::column_types::AutoStyle;
use crate::formats::workbook::MAX_COLUMNS;

/// These are more than the rules for the header look at.
const SURVEYED_ROWS: usize = 100;
const SURVEYED_CELLS: usize = 1 << 18;

/// Where the table of a sheet lies.
pub struct Table {
    /// The columns before this one hold only titles.
    pub first_column: u32,
    /// The rows before this one have one cell at most.
    pub first_wide_row: u32,
    pub columns: Vec<TableColumn>,
    /// The number of rows with the header, if mrflow stored the sheet. Its last rows may have no cells.
    pub own_rows: Option<u32>,
}

#[derive(Clone)]
pub struct TableColumn {
    /// How a time at midnight is read. Other times are never read as dates.
    pub time_kind: TimeKind,
    pub style: AutoStyle,
}

impl Default for TableColumn {
    fn default() -> Self {
        Self { time_kind: TimeKind::Date, style: AutoStyle::default() }
    }
}

/// The cells of one row that are not blank.
struct RowExtent {
    row: u32,
    first_column: u32,
    last_column: u32,
}

/// How many cells of a column show each kind of time.
#[derive(Clone, Copy, Default)]
struct TimeCounts {
    dates: usize,
    datetimes: usize,
    instants: usize,
}

pub struct Survey {
    options: LineOptions,
    is_own_output: bool,
    rows: Vec<RowExtent>,
    cells: usize,
    /// There is one entry for each column of the sheet, up to the last that has a time.
    times: Vec<TimeCounts>,
}

impl Survey {
    pub fn new(options: LineOptions, is_own_output: bool) -> Self {
        Self { options, is_own_output, rows: Vec::new(), cells: 0, times: Vec::new() }
    }

    /// Takes the next cell with its number format, and stops when it has seen enough.
    pub fn add(&mut self, cell: &Cell, format: &str) -> ControlFlow<()> {
        let &Cell { row, column, .. } = cell;
        self.cells += usize::from(!self.rows.is_empty());
        let is_new_row = self.rows.last().is_none_or(|last| last.row != row);
        if is_new_row && (self.rows.len() == SURVEYED_ROWS || self.cells > SURVEYED_CELLS)
            || column >= MAX_COLUMNS
        {
            return ControlFlow::Break(());
        }
        let is_blank = !self.is_own_output && is_blank(&cell.value, self.options.trims(false));
        if is_blank || u64::from(row) < self.options.skipped_rows {
            return ControlFlow::Continue(());
        }
        match self.rows.last_mut() {
            Some(last) if !is_new_row => last.last_column = last.last_column.max(column),
            _ => self.rows.push(RowExtent { row, first_column: column, last_column: column }),
        }
        match &cell.value {
            // `store` gives the header the format of its column, whose first values may come much later.
            _ if self.is_own_output && row == 0 && shows_hours(format) => {
                self.count_time(column, format, true, SURVEYED_ROWS)
            }
            DataRef::DateTime(time) if time.is_datetime() => {
                self.count_time(column, format, shows_hours(format) || time.as_f64().fract() != 0.0, 1);
            }
            DataRef::DateTimeIso(text) => self.count_time(column, format, text.contains('T'), 1),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn count_time(&mut self, column: u32, format: &str, has_time_of_day: bool, weight: usize) {
        let column = column as usize;
        self.times.resize(self.times.len().max(column + 1), TimeCounts::default());
        let counts = &mut self.times[column];
        match has_time_of_day {
            true if format.contains("UTC") => counts.instants += weight,
            true => counts.datetimes += weight,
            false => counts.dates += weight,
        }
    }

    pub fn finish(self) -> Table {
        let titles = self.rows.iter().position(|row| row.last_column > row.first_column).unwrap_or(0);
        let table_rows = &self.rows[titles..];
        let first_column = table_rows.iter().map(|row| row.first_column).min().unwrap_or(0);
        let last_column = self.rows.iter().map(|row| row.last_column).fold(first_column, u32::max);
        let width = ((last_column - first_column + 1) as usize).max(self.options.min_width);
        let column = |index: usize| {
            let counts = self.times.get(first_column as usize + index).copied().unwrap_or_default();
            let time_kind = if counts.instants > counts.dates + counts.datetimes {
                TimeKind::Instant
            } else if counts.datetimes >= counts.dates.max(1) {
                TimeKind::DateTime
            } else {
                TimeKind::Date
            };
            TableColumn { time_kind, ..TableColumn::default() }
        };
        Table {
            first_column,
            first_wide_row: table_rows.first().map_or(0, |first| first.row),
            columns: (0..width).map(column).collect(),
            own_rows: None,
        }
    }
}

/// Whether a number format has an `h`, outside the texts in quotes and the names of colours and languages.
fn shows_hours(format: &str) -> bool {
    let mut codes = format.split('"').step_by(2).flat_map(|part| part.split(['[', ']']).step_by(2));
    codes.any(|code| code.contains(['h', 'H']))
}
