//! Puts the cells of a sheet together into lines of CSV, one line for each row.

use std::iter::repeat_n;
use std::ops::ControlFlow;

use calamine::DataRef;

use super::book::{Cell, Cells};
use super::package::{Package, too_tightly_packed};
use super::survey::{Table, TableColumn};
use super::values::{ValueWriter, is_blank};
use crate::error::{Error, Place, Result};
use crate::formats::csv::sheet::{NO_VALUE, NULL_ROW, SEPARATOR};
use crate::formats::workbook::{MAX_COLUMNS, MAX_ROWS};

/// One step ends after so many bytes or cells. Then the readers of the text have their turn.
const STEP_BYTES: usize = 16 << 10;
const STEP_CELLS: usize = 4096;
/// Some programs write more rows than Excel can open.
const MAX_READ_ROWS: u32 = 64 * MAX_ROWS;

/// The options of `load` that decide which text a sheet becomes.
#[derive(Clone, Copy)]
pub struct LineOptions {
    pub skipped_rows: u64,
    /// The number of columns that the script names.
    pub min_width: usize,
    pub trims: Option<bool>,
}

impl LineOptions {
    pub fn trims(self, is_own_output: bool) -> bool {
        self.trims.unwrap_or(!is_own_output)
    }
}

pub struct LineWriter {
    table: Table,
    skipped_rows: u64,
    values: ValueWriter,
    /// Whether the value 0 of a formula only stands in for a value that was never calculated.
    has_false_zeros: bool,
    /// How many more bytes may be written.
    bytes_left: u64,
    /// The file and the sheet, for errors.
    place: Place,
    /// The number of lines that are complete.
    lines: u32,
    /// The sheet's column of the last cell in the current line, if that has a cell.
    last_column: Option<u32>,
    /// The separators in the current line so far.
    separators: usize,
    /// The cells of the current row that are to the left of the table.
    outside: Vec<u8>,
}

impl LineWriter {
    pub fn new(table: Table, options: LineOptions, package: &Package, place: Place) -> Self {
        let is_own_output = table.own_rows.is_some();
        Self {
            table,
            skipped_rows: options.skipped_rows,
            values: ValueWriter { is_own_output, trims: options.trims(is_own_output) },
            has_false_zeros: package.needs_calculation,
            bytes_left: package.max_unpacked_bytes(),
            place,
            lines: 0,
            last_column: None,
            separators: 0,
            outside: Vec::new(),
        }
    }

    /// Adds the text of some more cells, and says whether any follow.
    pub fn write_more(&mut self, cells: &mut Cells, output: &mut Vec<u8>) -> Result<bool> {
        let start = output.len();
        let mut count = 0;
        let outcome = cells.visit(|cell| {
            count += 1;
            match self.write_cell(cell, output) {
                Ok(()) if count < STEP_CELLS && output.len() - start < STEP_BYTES => {
                    ControlFlow::Continue(())
                }
                outcome => ControlFlow::Break(outcome),
            }
        });
        let has_more = outcome.map_err(|error| self.in_current_row(error))?.transpose()?.is_some();
        if !has_more {
            self.end_lines_before(self.table.own_rows.unwrap_or(0).min(MAX_ROWS), output)?;
        }
        // A shared string may be used many times, and a short row is filled up with separators.
        let bytes_left = self.bytes_left.checked_sub((output.len() - start) as u64);
        self.bytes_left = bytes_left.ok_or_else(|| too_tightly_packed(&self.place.file))?;
        Ok(has_more)
    }

    fn write_cell(&mut self, cell: Cell, output: &mut Vec<u8>) -> Result<()> {
        let Cell { row, column, value, has_formula } = cell;
        let has_no_value =
            has_formula && (value == DataRef::Empty || self.has_false_zeros && value == DataRef::Float(0.0));
        let is_blank = !has_no_value && !self.values.is_own_output && is_blank(&value, self.values.trims);
        if is_blank || u64::from(row) < self.skipped_rows {
            return Ok(());
        }
        let is_in_order = row > self.lines || row == self.lines && Some(column) > self.last_column;
        if !is_in_order || row >= MAX_READ_ROWS || column >= MAX_COLUMNS {
            let error = Error::new("the cells of the sheet are not in order, or are outside its limits");
            return Err(
                self.in_current_row(error.with_help("if a spreadsheet program can open it, save it again"))
            );
        }
        if row > self.lines {
            self.end_lines_before(row, output)?;
        }
        self.last_column = Some(column);

        // A title may start to the left of the table.
        let position =
            column.checked_sub(self.table.first_column).or((row < self.table.first_wide_row).then_some(0));
        let output = match position {
            Some(position) => {
                self.fill_to(position as usize, output);
                output
            }
            None => {
                self.outside.push(SEPARATOR);
                &mut self.outside
            }
        };
        match position.and_then(|position| self.table.columns.get(position as usize)) {
            _ if has_no_value => output.extend_from_slice(NO_VALUE.as_bytes()),
            Some(column) => self.values.write(output, &value, column),
            None => self.values.write(output, &value, &TableColumn::default()),
        }
        Ok(())
    }

    /// Writes separators, so that the next cell is at this position in its line.
    fn fill_to(&mut self, position: usize, output: &mut Vec<u8>) {
        output.extend(repeat_n(SEPARATOR, position.saturating_sub(self.separators)));
        self.separators = self.separators.max(position);
    }

    /// Ends the current line, and adds a line for each row without cells before `row`.
    fn end_lines_before(&mut self, row: u32, output: &mut Vec<u8>) -> Result<()> {
        while self.lines < row || self.last_column.is_some() {
            let has_cells = self.last_column.take().is_some();
            if has_cells || self.values.is_own_output {
                if !has_cells {
                    output.push(NULL_ROW);
                }
                self.fill_to(self.table.columns.len() - 1, output);
                // These come last, where they are reported as cells in a column without a name.
                output.append(&mut self.outside);
                if output.len() as u64 > self.bytes_left {
                    return Err(too_tightly_packed(&self.place.file));
                }
            }
            output.push(b'\n');
            self.lines += 1;
            self.separators = 0;
        }
        Ok(())
    }

    fn in_current_row(&self, error: Error) -> Error {
        error.in_data(Place { line: u64::from(self.lines) + 1, ..self.place.clone() })
    }
}
