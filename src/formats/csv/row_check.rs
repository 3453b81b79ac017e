//! Decides what happens to a row. Nearly every row passes a few quick tests, and only the others are checked
//! fully.

use std::ops::Range;

use memchr::{memchr_iter, memmem};

use super::file::CsvFile;
use super::labels::{LABEL_STARTS, MIN_SENTENCE_BYTES, TOTAL_ENDING, is_like_number, is_padding, total_word};
use super::layout::CsvLayout;
use super::rows::CsvRow;
use super::sheet;
use crate::data::search::{find_in_any_case, window};
use crate::error::Error;
use crate::formats::limits::MAX_FIELDS;
use crate::formats::records::TextChunk;

/// One row of a chunk.
#[derive(Clone, Copy)]
pub struct ChunkRow<'a> {
    /// The text of the chunk.
    pub text: &'a str,
    pub start: usize,
    /// The position just past each of its cells.
    pub cell_ends: &'a [u32],
}

impl<'a> ChunkRow<'a> {
    #[inline(always)]
    fn cell(self, column: usize) -> Range<usize> {
        let start = if column == 0 { self.start } else { self.cell_ends[column - 1] as usize + 1 };
        start..self.cell_ends[column] as usize
    }

    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.start..self.cell_ends[self.cell_ends.len() - 1] as usize
    }

    fn to_row(self) -> CsvRow<'a> {
        let cells = (0..self.cell_ends.len().min(MAX_FIELDS + 1))
            .map(|column| self.text[self.cell(column)].into())
            .collect();
        CsvRow { range: self.range(), position: 0, cells, follows_blank: false }
    }
}

/// What the parser knows of a row besides its cells.
#[derive(Clone, Copy)]
pub struct RowContext {
    pub offset: u64,
    /// Whether it holds one of the [suspect positions](CsvFile::suspect_positions).
    pub is_suspect: bool,
    /// False if the row before it is known to be data.
    pub may_follow_table: bool,
}

pub enum RowOutcome {
    Data,
    /// The row seems not to be data, which is an error unless the script drops it.
    Suspect(Error),
    /// The row is faulty, and `try load` may drop it.
    Bad(Error),
    /// The whole file can be read in two ways.
    Ambiguous(Error),
}

impl CsvFile<'_> {
    /// Positions within the rows that need a closer look: units, the word `total`, the header again, a cell such
    /// as `1.100` where that may be 1100, quotes in TSV, and a formula without a value. `ends` are the ends of
    /// the rows, and `offset` is that of the chunk.
    pub fn suspect_positions(
        &self,
        chunk: &TextChunk,
        range: &Range<usize>,
        ends: &[u32],
        offset: u64,
    ) -> Vec<u32> {
        let bytes = chunk.text.as_bytes();
        let find = |byte| memchr_iter(byte, &bytes[range.clone()]).map(|found| range.start + found);
        let mut suspects = Vec::new();
        if let Some(units) = &self.layout.unit_rows
            && let Some(start) = units.offsets.start.checked_sub(offset)
            && range.contains(&(start as usize))
        {
            suspects.push(start as usize);
        }
        suspects.extend(
            find_in_any_case(&bytes[range.clone()], TOTAL_ENDING).iter().map(|found| range.start + found),
        );
        if let Some(header) = &self.layout.header_line {
            push_rows_ending_with(header.as_bytes(), bytes, ends, &mut suspects);
        }
        if self.may_have_ambiguous_points() {
            let digits =
                |point: usize| bytes[point + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            suspects.extend(find(b'.').filter(|&point| digits(point) == 3));
        }
        if self.may_have_quoted_cells() {
            let starts_cell = |&quote: &usize| {
                quote == range.start
                    || bytes[quote - 1] <= b' '
                    || bytes[quote - 1] == self.layout.dialect.separator
            };
            suspects.extend(find(b'"').filter(starts_cell));
        }
        if self.layout.dialect.is_sheet {
            suspects.extend(
                memmem::find_iter(&bytes[range.clone()], sheet::NO_VALUE).map(|found| range.start + found),
            );
        }
        suspects.sort_unstable();
        suspects.into_iter().map(|position| position as u32).collect()
    }

    /// A quick test that is true for few rows of data. It is true for every total or note that follows a row of
    /// data, unless that row holds a suspect position.
    pub fn needs_closer_look(&self, row: ChunkRow) -> bool {
        let bytes = row.text.as_bytes();
        let CsvLayout { dialect, label_columns, item_columns, .. } = self.layout;
        let is_filler = |byte: &u8| *byte == dialect.separator || is_padding(*byte);
        let is_empty = |range: Range<usize>| bytes[range].iter().all(is_filler);
        let may_be_label = |&column: &usize| LABEL_STARTS.may_be_label(bytes, row.cell(column));
        let first = row.cell(label_columns[0]);
        if item_columns.iter().any(|&column| is_empty(row.cell(column))) {
            return true;
        }
        if is_like_number(&bytes[first.clone()]) {
            return label_columns[1..].iter().any(may_be_label);
        }
        label_columns.iter().any(may_be_label)
            || is_empty(first.end..row.range().end) && self.is_long_or_unusual(&bytes[first])
            || label_columns.iter().all(|&column| is_empty(row.cell(column)))
    }

    /// A quick test for a cell that is alone in its row. Notes are long, have several words, start with a mark,
    /// or stand among numbers.
    fn is_long_or_unusual(&self, cell: &[u8]) -> bool {
        let is_numeric = self.layout.kinds[self.layout.label_columns[0]].is_numeric();
        let is_unusual = |first: &u8| {
            !first.is_ascii_digit() && (is_numeric || b"*#".contains(first) || !first.is_ascii())
        };
        self.layout.names.len() > 1
            && (cell.len() >= MIN_SENTENCE_BYTES
                || cell.contains(&b' ')
                || cell.iter().find(|&&byte| byte > b'"').is_some_and(is_unusual))
    }

    /// Whether a row has the word `total` in a label, or repeats the header. The row must have all its cells.
    fn has_total_or_is_header(&self, row: ChunkRow) -> bool {
        let has_total = |&column: &usize| total_word(&row.text[row.cell(column)]).is_some();
        let is_repeated = |header: &String| row.text[row.range()].ends_with(header);
        self.layout.label_columns.iter().any(has_total)
            || self.layout.header_line.as_ref().is_some_and(is_repeated)
    }

    pub fn check_row(&self, row: ChunkRow, context: RowContext) -> RowOutcome {
        let CsvLayout { dialect, names, max_cells, .. } = self.layout;
        let cells = row.cell_ends.len();
        let text = &row.text[row.range()];
        if let Some(error) = self.units_error(context.offset) {
            return RowOutcome::Suspect(error);
        }
        let has_wrong_width = !(names.len()..=*max_cells).contains(&cells);
        let is_bad = has_wrong_width && !(cells < *max_cells && self.options.fills_missing);
        let may_end_table = context.may_follow_table || is_bad;
        if (may_end_table
            || has_wrong_width
            || self.needs_closer_look(row)
            || context.is_suspect && self.has_total_or_is_header(row))
            && let Some(error) = self.non_data_error(&row.to_row(), text, context.offset, may_end_table)
        {
            return RowOutcome::Suspect(error);
        }
        let raw = |column: usize| &row.text[row.cell(column)];
        if dialect.is_sheet {
            return self.sheet_row_error((0..cells).map(raw)).map_or(RowOutcome::Data, RowOutcome::Bad);
        }
        if is_bad {
            return RowOutcome::Bad(self.layout.wrong_width_error(text, cells));
        }
        if let Some(column) =
            (names.len()..cells).find(|&column| !dialect.text(raw(column)).trim().is_empty())
        {
            return RowOutcome::Bad(self.layout.unnamed_column_error(column, &dialect.text(raw(column))));
        }
        if !context.is_suspect {
            return RowOutcome::Data;
        }
        let cell_error = |column| {
            self.quoted_cell_error(raw(column)).or_else(|| self.ambiguous_point_error(column, raw(column)))
        };
        match (0..cells.min(names.len())).find_map(cell_error) {
            None => RowOutcome::Data,
            // Where the script has named the decimal mark, it is the cell that is wrong.
            Some(error) if self.options.decimal_comma && dialect.quotes => RowOutcome::Bad(error),
            Some(error) => RowOutcome::Ambiguous(error),
        }
    }
}

/// Adds a position in each row that ends with the text.
fn push_rows_ending_with(text: &[u8], bytes: &[u8], ends: &[u32], positions: &mut Vec<usize>) {
    // The last eight bytes are compared first, as one number.
    let length = text.len().min(8);
    let mask = u64::MAX.unbounded_shr(64 - 8 * length as u32);
    let ending =
        |bytes: &[u8], end: usize| u64::from_le_bytes(window(bytes, end.saturating_sub(length))) & mask;
    let wanted = ending(text, text.len());
    for end in ends.iter().map(|&end| end as usize) {
        if ending(bytes, end) == wanted && bytes[..end].ends_with(text) {
            positions.push(end.saturating_sub(1));
        }
    }
}
