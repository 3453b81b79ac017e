//! Finds the header among the first rows, which may begin with a title or other notes.
//!
//! The first row is the header unless something shows it to be a note. Where the rows could be read in
//! both ways, the other candidate is reported, so that the script can choose.

use std::ops::Range;

use super::kinds::{CellKind, year};
use super::rows::CsvRow;

/// Two years that are further apart may be a year of birth and a year of death.
const MAX_YEARS_APART: u16 = 10;
/// A row with only one year is a header only if the year is recent. The number 2000 is more often an amount.
const RECENT_YEARS: Range<u16> = 2001..2050;
/// If the numbers below a year are of this size, the year may be just another number of the column.
const SIZE_OF_A_YEAR: Range<f64> = 200.0..20_000.0;

/// The first rows of a file.
pub struct FirstRows<'a> {
    pub rows: &'a [CsvRow<'a>],
    /// The number of cells in a row of the table.
    width: usize,
}

impl<'a> FirstRows<'a> {
    pub fn new(rows: &'a [CsvRow<'a>]) -> Self {
        // The table's width is the one whose rows hold the most cells in all. The lines of one cell at the top
        // are left out, because there may be many such notes.
        let lines = rows.iter().take_while(|row| row.cells.len() == 1).count();
        let table = if lines + 1 < rows.len() { &rows[lines..] } else { rows };
        let widths = || table.iter().map(|row| row.cells.len());
        let cells = |width: &usize| widths().filter(|other| other == width).sum::<usize>();
        Self { rows, width: widths().max_by_key(cells).unwrap_or(0) }
    }

    /// The index of the header. All rows above it are surely notes.
    pub fn header(&self) -> usize {
        let mut header = 0;
        for next in 1..=self.first_full_row(0).min(self.rows.len().saturating_sub(1)) {
            if self.are_notes(header..next) {
                header = next;
            }
        }
        header
    }

    /// A later row that could just as well be the header.
    pub fn other_candidate(&self, header: usize) -> Option<usize> {
        let full = self.first_full_row(header);
        if full > header && full < self.rows.len() {
            let has_one_cell = |row: &CsvRow| row.filled().count() == 1;
            let may_be_title = self.rows[header..full].iter().all(has_one_cell) && !self.is_like_data(full);
            if may_be_title || self.has_names_above_values(full) {
                return Some(full);
            }
        }
        // Notes may be as wide as a narrow table. Then only a blank row separates them from it.
        let next = (header + 1..self.rows.len()).find(|&row| self.follows_blank_gap(row))?;
        let is_no_name = |column: usize| {
            self.rows[header].cell(column).contains(' ') || self.kind(header, column).is_value()
        };
        let is_title = next == header + 1
            && (self.width == 1 || self.is_text_with_commas(header))
            && self.rows[header].filled().any(is_no_name);
        let fits_below =
            |row: usize| self.value_columns(next).all(|(column, kind)| self.kind(row, column) == kind);
        let is_candidate = if self.has_names_above_values(next) {
            !(header + 1..next).any(fits_below)
        } else {
            is_title && !self.is_like_data(next)
        };
        if is_candidate && self.rows[next].used_width() >= self.rows[header].used_width() {
            Some(next)
        } else {
            None
        }
    }

    /// Whether a row looks like data and not like a header. It does if its cells are empty or of the same kind
    /// as the values below them.
    pub fn is_like_data(&self, row: usize) -> bool {
        let cells = &self.rows[row];
        let is_quoted = |row: usize, column: usize| {
            let cell = self.rows.get(row).and_then(|row| row.cells.get(column));
            cell.is_some_and(|cell| cell.starts_with('"') && !cell.contains(','))
        };
        // R and `store` put a name in quotes where the numbers below it have none.
        let is_name = |column: usize| is_quoted(row, column) && !is_quoted(row + 1, column);
        let mut values =
            cells.filled().filter(|&column| self.kind(row, column).is_value() && !is_name(column));
        if self.value_columns(row).any(|(column, _)| self.kind(row, column) == CellKind::Words)
            || self.has_codes_above_numbers(row)
        {
            return false;
        }
        if values.clone().next().is_none() {
            // The first column does not count, because pandas gives its row numbers no name.
            let is_missing =
                |column: usize| column < cells.cells.len() && self.kind(row, column) == CellKind::Missing;
            let mut columns =
                self.value_columns(row).map(|(column, _)| column).filter(|&column| column > 0).peekable();
            return columns.peek().is_some() && columns.all(is_missing);
        }
        let is_number = |column: usize| self.kind(row, column) == CellKind::Number;
        let has_numeric_names = self.has_numeric_names(row);
        let has_only_numbers = cells.filled().all(is_number);
        values.any(|column| {
            let below = CellKind::of_column(&self.rows[row + 1..], column);
            if is_number(column) {
                !has_numeric_names
                    && (matches!(below, CellKind::Number | CellKind::Missing) || has_only_numbers)
            } else {
                self.kind(row, column) == below
            }
        })
    }

    /// Whether there are several columns of numbers, and a row has a code such as `v1` above each of them.
    fn has_codes_above_numbers(&self, row: usize) -> bool {
        let columns: Vec<_> = self.value_columns(row).filter(|(_, kind)| *kind == CellKind::Number).collect();
        let is_code = |column: usize| matches!(self.kind(row, column), CellKind::Pattern(pattern) if pattern.starts_with(char::is_alphabetic));
        columns.len() > 1 && columns.iter().all(|&(column, _)| is_code(column))
    }

    /// Whether a row has a name above each column of values. A name is of another kind than the values below it.
    fn has_names_above_values(&self, row: usize) -> bool {
        let is_named = |column: usize| self.kind(row, column) != CellKind::Missing;
        let has_numeric_names = self.has_numeric_names(row);
        let is_alike = |(column, kind)| {
            self.kind(row, column) == kind && !(has_numeric_names && kind == CellKind::Number)
        };
        self.value_columns(row).any(|(column, _)| is_named(column))
            && self
                .value_columns(row)
                .all(|(column, _)| is_named(column) || column == 0 && !self.rows[row].has(0))
            && !self.value_columns(row).any(is_alike)
    }

    /// Whether the numbers in a row are the names of columns. They are if they are years in order, or if they
    /// are 0, 1, 2… after an empty first cell.
    fn has_numeric_names(&self, row: usize) -> bool {
        let cells = &self.rows[row];
        let below = &self.rows[row + 1..];
        let columns: Vec<_> =
            cells.filled().filter(|&column| self.kind(row, column) == CellKind::Number).collect();
        let starts_empty = !cells.has(0);
        let counts_from = |first: usize| {
            (first..).zip(&columns).all(|(count, &column)| cells.cell(column).parse() == Ok(count))
        };
        if starts_empty && (counts_from(0) || columns.len() > 2 && counts_from(1)) {
            return true;
        }
        let years: Option<Vec<_>> = columns.iter().map(|&column| year(cells.cell(column))).collect();
        let Some(years) = years else { return false };
        let numbers_below = || {
            let cells = below.iter().flat_map(|row| columns.iter().map(|&column| row.cell(column)));
            cells.filter(|cell| !cell.is_empty())
        };
        let is_in_order =
            years.is_sorted_by(|left, right| left < right) || years.is_sorted_by(|left, right| left > right);
        let is_above_years =
            numbers_below().next().is_some() && numbers_below().all(|cell| year(cell).is_some());
        // One or two numbers are often in the range of years by chance.
        match years[..] {
            _ if starts_empty => is_in_order,
            [only] => {
                let is_of_other_size = |cell: &str| {
                    cell.parse().is_ok_and(|number: f64| !SIZE_OF_A_YEAR.contains(&number.abs()))
                };
                RECENT_YEARS.contains(&only) && numbers_below().all(is_of_other_size)
            }
            [first, second] => (1..=MAX_YEARS_APART).contains(&first.abs_diff(second)) && !is_above_years,
            _ => is_in_order && !is_above_years,
        }
    }

    /// Whether these rows are surely notes, and the table starts after them.
    fn are_notes(&self, notes: Range<usize>) -> bool {
        let next = notes.end;
        if notes.clone().any(|note| self.has_all_columns(note) && !self.is_comment(note)) {
            return false;
        }
        let is_one_text = |note: usize| {
            self.rows[note].filled().count() == 1 || self.is_text_with_commas(note) || self.is_comment(note)
        };
        let is_short = |note: usize| {
            let row = &self.rows[note];
            row.used_width() < self.width && (row.used_width() <= 2 || row.cells.len() < self.width)
        };
        if self.follows_blank_gap(next) {
            return notes.into_iter().all(|note| is_one_text(note) || is_short(note));
        }
        let may_be_header = notes.len() == 1 && self.is_one_name(notes.start) && !self.has_years(next);
        notes.clone().all(is_one_text) && self.has_names_above_values(next) && !may_be_header
            || notes.into_iter().all(|note| self.is_comment(note)) && !self.is_like_data(next)
    }

    /// Whether a row such as `name,,` could name the first column and leave the others without a name.
    fn is_one_name(&self, row: usize) -> bool {
        let row = &self.rows[row];
        let text = row.cell(0);
        row.cells.len() == self.width
            && row.used_width() == 1
            && (!text.contains(' ') || text.starts_with(char::is_lowercase))
    }

    fn has_years(&self, row: usize) -> bool {
        self.has_numeric_names(row)
            && (0..self.width).any(|column| year(self.rows[row].cell(column)).is_some())
    }

    /// Whether a row is no wider than the table, and has a cell above every column in use but the first.
    fn has_all_columns(&self, index: usize) -> bool {
        let row = &self.rows[index];
        let below = || self.rows[index + 1..].iter().filter(|below| below.cells.len() == self.width);
        let is_unnamed = |column: usize| !row.has(column) && below().any(|below| below.has(column));
        row.used_width() <= self.width && !(1..self.width).any(is_unnamed)
    }

    /// The first row from `start` on that shows no sign of being a note.
    fn first_full_row(&self, start: usize) -> usize {
        let is_full = |&row: &usize| {
            self.has_all_columns(row) && !self.is_comment(row) && !self.is_text_with_commas(row)
        };
        (start..self.rows.len()).find(is_full).unwrap_or(self.rows.len())
    }

    /// Whether a row is a comment such as `# Source: census`. A name such as `#tag` or `# id` is not.
    fn is_comment(&self, row: usize) -> bool {
        let first = self.rows[row].cell(0);
        let cells = self.rows[row].cells.len();
        first.starts_with('#')
            && (first.contains(':')
                || first.matches(' ').count() > 2
                || first.contains(' ') && cells == 1 && self.width > 1)
    }

    /// Whether the cells may be one text such as `Sales, 2024`: a space follows a separator here, but not below.
    fn is_text_with_commas(&self, row: usize) -> bool {
        let mut below = self.rows[row + 1..].iter().filter(|row| row.cells.len() == self.width).rev().take(2);
        self.rows[row].has_space_after_separator() && below.any(|row| !row.has_space_after_separator())
    }

    /// Whether a blank row separates this row from those above. It does not if the file has a blank row
    /// between all its rows.
    fn follows_blank_gap(&self, row: usize) -> bool {
        self.rows[row].follows_blank && self.rows.get(row + 1).is_some_and(|next| !next.follows_blank)
    }

    fn kind(&self, row: usize, column: usize) -> CellKind {
        CellKind::of(self.rows[row].cell(column))
    }

    /// The columns that hold values below a row.
    fn value_columns(&self, row: usize) -> impl Iterator<Item = (usize, CellKind)> {
        let kinds =
            (0..self.width).map(move |column| (column, CellKind::of_column(&self.rows[row + 1..], column)));
        kinds.filter(|(_, kind)| kind.is_value())
    }
}
