//! Finds where all the rows and cells of a chunk end, without looking at one row at a time.

use std::ops::Range;

use crate::data::search::{clear_bits, count_bits, mark_each, positions};
use crate::formats::records::{LineBreaks, TextChunk};

pub struct Cells {
    /// The start of each row.
    pub starts: Vec<u32>,
    /// The end of each row, before its line break.
    pub ends: Vec<u32>,
    /// The position just past each cell.
    pub cell_ends: Vec<u32>,
    /// Whether every row has the expected number of cells.
    pub is_grid: bool,
}

impl Cells {
    /// Finds the cells in a range of the chunk, where most rows have `width` cells.
    pub fn find(chunk: &TextChunk, range: &Range<usize>, separator: u8, width: usize) -> Self {
        let bytes = chunk.text.as_bytes();
        let [feeds, mut cell_marks] = mark_each(&bytes[range.clone()], [[b'\n'], [separator]]);
        let mut line_breaks = LineBreaks::new(bytes, range.clone(), feeds);
        for quoted in chunk.quoted_ranges.within(range) {
            let inside = quoted.start as usize - range.start..quoted.end as usize - range.start;
            clear_bits(&mut line_breaks.marks, inside.clone());
            clear_bits(&mut cell_marks, inside);
        }
        if chunk.quoted_ranges.last_is_open && range.end == chunk.length && !range.is_empty() {
            line_breaks.marks[range.len() / 64] |= 1 << (range.len() % 64);
        }
        // The end of a row also ends its last cell.
        for (cell_marks, line_breaks) in cell_marks.iter_mut().zip(&line_breaks.marks) {
            *cell_marks |= line_breaks;
        }
        let cell_ends = positions(&cell_marks, range.start);

        // In a grid, the ends of the rows are among the ends of the cells at even steps.
        let mut ends: Vec<_> = cell_ends.chunks_exact(width).map(|row| row[width - 1]).collect();
        let is_grid = cell_ends.len() == count_bits(&line_breaks.marks) * width
            && ends.iter().all(|&end| bytes[end as usize] != separator);
        if !is_grid {
            ends = positions(&line_breaks.marks, range.start);
        }
        Self { starts: line_breaks.line_starts(&ends), ends, cell_ends, is_grid }
    }
}
