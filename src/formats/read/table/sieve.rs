//! Picks out the rows of a block that may be more than plain data.
//!
//! Every row passes through here, so the tests look only at the edges of cells. They take one column at a time
//! and do not branch, which is several times faster than looking at one row at a time.

use std::ops::Range;

use super::Table;
use super::labels::{LABEL_STARTS, is_like_number, is_padding};

/// The rows of a block, which all have the same number of cells.
struct Grid<'a> {
    starts: &'a [u32],
    cuts: &'a [u32],
    width: usize,
}

impl Grid<'_> {
    /// Sets the flag of each row whose cell in this column passes the test.
    #[inline(always)]
    fn flag(&self, flags: &mut [bool], column: usize, test: impl Fn(Range<usize>) -> bool) {
        for ((flag, &start), cuts) in
            flags.iter_mut().zip(self.starts).zip(self.cuts.chunks_exact(self.width))
        {
            let start = if column == 0 { start } else { cuts[column - 1] + 1 };
            *flag |= test(start as usize..cuts[column] as usize);
        }
    }
}

/// For each row, false if it has all its cells, starts with text, and would not pass `needs_closer_look`.
pub fn sieve(table: &Table, bytes: &[u8], starts: &[u32], ends: &[u32], cuts: &[u32]) -> Vec<bool> {
    let (width, separator) = (table.widest, table.dialect.separator);
    let is_grid = cuts.len() == ends.len() * width
        && cuts.chunks_exact(width).zip(ends).all(|(cuts, end)| cuts.last() == Some(end));
    if !is_grid || ends.is_empty() || table.label_columns[0] != 0 {
        return vec![true; ends.len()];
    }
    let (grid, mut flags) = (Grid { starts, cuts, width }, vec![false; ends.len()]);
    let may_be_empty = |start: usize| {
        let first = bytes[start + usize::from(bytes[start] == b'"')];
        (first == separator) | is_padding(first)
    };
    let labels = &*LABEL_STARTS;
    let may_be_label = |cell| labels.has_unusual_edges(bytes, cell);

    // Both ways are right for any block. The first is faster where the rows start with a number.
    if is_like_number(&bytes[starts[0] as usize..cuts[0] as usize]) {
        grid.flag(&mut flags, 0, |cell| !is_like_number(&bytes[cell]));
    } else {
        let may_be_alone = |cell: &Range<usize>| width > 1 && may_be_empty(cell.end + 1);
        grid.flag(&mut flags, 0, |cell| may_be_alone(&cell) | may_be_empty(cell.start) | may_be_label(cell));
    }
    for &column in &table.label_columns[1..] {
        grid.flag(&mut flags, column, may_be_label);
    }
    for &column in &table.item_columns {
        grid.flag(&mut flags, column, |cell| may_be_empty(cell.start));
    }
    flags
}
