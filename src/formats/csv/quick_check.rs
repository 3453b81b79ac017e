//! Picks out the rows of a chunk that may not be plain data.
//!
//! Every row passes through here, so the tests look only at the edges of cells. They take one column at a time
//! and do not branch, which is several times faster than looking at one row at a time.

use std::ops::Range;

use super::labels::{LABEL_STARTS, is_like_number, is_padding};
use super::layout::CsvLayout;

/// The rows of a chunk, which all have the same number of cells.
struct Grid<'a> {
    starts: &'a [u32],
    cell_ends: &'a [u32],
    width: usize,
}

impl Grid<'_> {
    /// Sets the flag of each row whose cell in this column passes the test.
    #[inline(always)]
    fn flag(&self, flags: &mut [bool], column: usize, test: impl Fn(Range<usize>) -> bool) {
        for ((flag, &start), cell_ends) in
            flags.iter_mut().zip(self.starts).zip(self.cell_ends.chunks_exact(self.width))
        {
            let start = if column == 0 { start } else { cell_ends[column - 1] + 1 };
            *flag |= test(start as usize..cell_ends[column] as usize);
        }
    }
}

/// Gives a flag for each row. It is false only if the row has all its cells, does not start with an empty one,
/// and `needs_closer_look` would be false for it.
pub fn flag_unusual_rows(
    layout: &CsvLayout,
    bytes: &[u8],
    starts: &[u32],
    ends: &[u32],
    cell_ends: &[u32],
) -> Vec<bool> {
    let width = layout.max_cells;
    let separator = layout.dialect.separator;
    let is_grid = cell_ends.len() == ends.len() * width
        && cell_ends.chunks_exact(width).zip(ends).all(|(cell_ends, end)| cell_ends.last() == Some(end));
    if !is_grid || ends.is_empty() || layout.label_columns[0] != 0 {
        return vec![true; ends.len()];
    }
    let grid = Grid { starts, cell_ends, width };
    let mut flags = vec![false; ends.len()];
    let may_be_empty = |start: usize| {
        let first = bytes[start + usize::from(bytes[start] == b'"')];
        (first == separator) | is_padding(first)
    };
    let labels = &*LABEL_STARTS;
    let may_be_label = |cell| labels.has_unusual_edges(bytes, cell);

    // Both ways are right for any chunk. The first is faster where the rows start with a number.
    if is_like_number(&bytes[starts[0] as usize..cell_ends[0] as usize]) {
        grid.flag(&mut flags, 0, |cell| !is_like_number(&bytes[cell]));
    } else {
        let may_be_alone = |cell: &Range<usize>| width > 1 && may_be_empty(cell.end + 1);
        grid.flag(&mut flags, 0, |cell| may_be_alone(&cell) | may_be_empty(cell.start) | may_be_label(cell));
    }
    for &column in &layout.label_columns[1..] {
        grid.flag(&mut flags, column, may_be_label);
    }
    for &column in &layout.item_columns {
        grid.flag(&mut flags, column, |cell| may_be_empty(cell.start));
    }
    flags
}
