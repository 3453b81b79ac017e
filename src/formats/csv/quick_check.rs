//! Picks out the rows of a chunk that may not be plain data.
//!
//! Every row passes through here, so the tests look only at the edges of cells. They take one column at a time,
//! which is several times faster than looking at one row at a time.

use super::cells::Cells;
use super::labels::{LABEL_STARTS, is_like_number, is_padding};
use super::layout::CsvLayout;
use crate::data::search::window;
use crate::formats::records::TextChunk;

/// The rows of a chunk, which all have the same number of cells.
struct Grid<'a> {
    cells: &'a Cells,
    width: usize,
    flags: Vec<u8>,
}

impl Grid<'_> {
    /// Sets the flag of each row whose cell in this column passes the test, which is given the cell's start and
    /// end. Each test gets a function of its own, whose variables all fit in the processor's registers.
    #[inline(never)]
    fn flag(&mut self, column: usize, test: impl Fn(usize, usize) -> bool) {
        let rows = self.flags.iter_mut().zip(self.cells.cell_ends.chunks_exact(self.width));
        let set_if = |flag: &mut u8, is_unusual: bool| {
            if is_unusual {
                std::hint::cold_path();
                *flag = 1;
            }
        };
        if column == 0 {
            for ((flag, cell_ends), &start) in rows.zip(&self.cells.starts) {
                set_if(flag, test(start as usize, cell_ends[0] as usize));
            }
        } else {
            for (flag, cell_ends) in rows {
                set_if(flag, test(cell_ends[column - 1] as usize + 1, cell_ends[column] as usize));
            }
        }
    }
}

/// Gives a flag for each row. It is 0 only if the row has all its cells and is data, unless it holds a suspect
/// position or follows a row that is not data.
pub fn flag_unusual_rows(layout: &CsvLayout, chunk: &TextChunk, cells: &Cells) -> Vec<u8> {
    let rows = cells.ends.len();
    if !cells.is_grid || rows == 0 || layout.label_columns[0] != 0 {
        return vec![1; rows];
    }
    let mut grid = Grid { cells, width: layout.max_cells, flags: vec![0; rows] };
    if chunk.quoted_ranges.has_quotes {
        flag_rows::<true>(layout, chunk.text.as_bytes(), &mut grid)
    } else {
        flag_rows::<false>(layout, chunk.text.as_bytes(), &mut grid)
    }
    grid.flags
}

/// A quote counts as padding. So without `SKIPS_QUOTES` the flags are still right, but each quoted cell sets one.
fn flag_rows<const SKIPS_QUOTES: bool>(layout: &CsvLayout, bytes: &[u8], grid: &mut Grid) {
    let separator = layout.dialect.separator;
    let labels = &*LABEL_STARTS;
    // These give the first bytes and the last byte of a cell, within its quotes.
    let first =
        move |start: usize| window::<4>(bytes, start + usize::from(SKIPS_QUOTES && bytes[start] == b'"'));
    let last = move |end: usize| {
        let byte_before = |end: usize| bytes.get(end.wrapping_sub(1)).copied().unwrap_or(0);
        byte_before(end - usize::from(SKIPS_QUOTES && byte_before(end) == b'"'))
    };
    let may_be_empty = move |first: [u8; 4]| first[0] == separator || is_padding(first[0]);
    let may_be_words = move |start: usize, end: usize| {
        let [first, second] = window(bytes, start);
        !first.is_ascii_digit() || !bytes[end - 1].is_ascii_digit() || second == b' ' && end > start + 1
    };
    let has_more_cells = grid.width > 1;

    // Both ways are right for any chunk. The first is faster where the rows start with a number.
    let first_cell = &bytes[grid.cells.starts[0] as usize..grid.cells.cell_ends[0] as usize];
    if is_like_number(first_cell) && !separator.is_ascii_digit() {
        grid.flag(0, may_be_words);
    } else {
        grid.flag(0, move |start, end| {
            may_be_empty(first(start))
                || labels.may_start_with_word(first(start), end - start)
                || last(end) == b':'
                || is_padding(last(end))
                || has_more_cells && may_be_empty(first(end + 1))
        });
    }
    for &column in &layout.label_columns[1..] {
        grid.flag(column, move |start, end| {
            let first = first(start);
            labels.may_start_with_word(first, end - start) || is_padding(first[0]) & (end > start)
        });
    }
    for &column in &layout.item_columns {
        grid.flag(column, move |start, _| may_be_empty(first(start)));
    }
}
