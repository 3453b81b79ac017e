//! Cuts a whole block of rows at once, given one bit for each byte that is a separator.
//!
//! Words have no pattern in their lengths, so a loop that asks "does the word end here?" stalls on
//! a wrong guess at nearly every word. Arithmetic on the bits has nothing to guess.

use multiversion::multiversion;

use super::Block;
use crate::data::search::positions;
use crate::data::{Lists, Slice, TextKind};

/// The runs of unmarked bytes in each row: its pieces, without the empty ones.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub(super) fn runs(block: &Block, marks: Vec<u64>) -> Lists {
    // One bit where each row that has any text opens, and one just past its end.
    let (mut starts, mut ends) = (vec![0u64; marks.len()], vec![0u64; marks.len()]);
    for row in block.rows.iter().filter(|row| row.length > 0) {
        let (open, close) = (row.range().start - block.base, row.range().end - block.base);
        starts[open / 64] |= 1 << (open % 64);
        ends[close / 64] |= 1 << (close % 64);
    }

    // The same two lists of bits then come to mark where pieces start and end.
    let mut pieces_before = Vec::with_capacity(marks.len());
    let (mut borrow, mut carry, mut count) = (false, 0, 0);
    for ((opens, closes), separators) in starts.iter_mut().zip(&mut ends).zip(marks) {
        // 0b1000 - 0b0010 is 0b0110: subtracting fills in the bits between an open and its close.
        let in_row;
        (in_row, borrow) = closes.borrowing_sub(*opens, borrow);
        let in_piece = in_row & !separators;
        let after_piece = in_piece << 1 | carry;
        carry = in_piece >> 63;
        // Rows may touch, and a piece never runs on into the next row.
        let continues = in_piece & after_piece & !*opens;
        (*opens, *closes) = (in_piece & !continues, after_piece & !continues);
        pieces_before.push(count);
        count += opens.count_ones();
    }

    let (mut slices, mut first) = (vec![Slice::NULL; block.rows.len()], 0);
    for (list, row) in slices.iter_mut().zip(block.rows).filter(|(_, row)| !row.is_null()) {
        let end = row.range().end - block.base;
        let next = pieces_before[end / 64] + (starts[end / 64] & ((1 << (end % 64)) - 1)).count_ones();
        *list = Slice { length: next - first, start: std::mem::replace(&mut first, next) };
    }
    let (starts, ends) = (positions(&starts, block.base), positions(&ends, block.base));
    let pieces = starts.iter().zip(&ends).map(|(&start, end)| Slice { start, length: end - start }).collect();
    Lists { slices, items: block.texts.resliced(pieces, TextKind::Plain) }
}

/// The pieces around each marked byte in each row, empty ones too.
pub(super) fn cells(block: &Block, marks: &[u64]) -> Lists {
    let separators = positions(marks, block.base);
    let mut pieces = vec![Slice::default(); separators.len() + block.rows.len()];
    let (mut next, mut count) = (0, 0);
    let list = |row: &Slice| {
        if row.is_null() {
            return Slice::NULL;
        }
        let (first, mut start, end) = (count, row.start, row.start + row.length);
        while separators.get(next).is_some_and(|&separator| separator < start) {
            next += 1;
        }
        // Rows of cells mostly have the same number of them, so this branch is easy to predict.
        while let Some(&separator) = separators.get(next).filter(|&&separator| separator < end) {
            pieces[count] = Slice { start, length: separator - start };
            (start, next, count) = (separator + 1, next + 1, count + 1);
        }
        pieces[count] = Slice { start, length: end - start };
        count += 1;
        Slice::new(first, count)
    };
    let slices = block.rows.iter().map(list).collect();
    pieces.truncate(count);
    Lists { slices, items: block.texts.resliced(pieces, TextKind::Plain) }
}
