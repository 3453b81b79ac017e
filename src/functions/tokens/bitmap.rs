//! Splits many adjacent rows into tokens at once, given a bitmap with one bit for each separator byte.
//!
//! The lengths of words have no pattern, so a loop that tests each byte has a mispredicted branch at nearly
//! every word. Arithmetic on the bitmap needs no branches.

use multiversion::multiversion;

use super::AdjacentRows;
use crate::data::search::positions;
use crate::data::{Lists, Slice, TextKind};

/// The tokens of each row, without empty ones. A token is a sequence of unmarked bytes.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub(super) fn unmarked_tokens(adjacent: &AdjacentRows, marks: Vec<u64>) -> Lists {
    // For each row that is not empty, set a bit at its first byte and a bit just after its last byte.
    let mut starts = vec![0u64; marks.len()];
    let mut ends = vec![0u64; marks.len()];
    for row in adjacent.rows.iter().filter(|row| row.length > 0) {
        let open = row.range().start - adjacent.base;
        let close = row.range().end - adjacent.base;
        starts[open / 64] |= 1 << (open % 64);
        ends[close / 64] |= 1 << (close % 64);
    }

    // Change the two bitmaps in place, so that they mark where tokens start and end.
    let mut tokens_before = Vec::with_capacity(marks.len());
    let mut borrow = false;
    let mut carry = 0;
    let mut count = 0;
    for ((opens, closes), separators) in starts.iter_mut().zip(&mut ends).zip(marks) {
        // 0b1000 - 0b0010 is 0b0110: subtracting fills in the bits between an open and its close.
        let in_row;
        (in_row, borrow) = closes.borrowing_sub(*opens, borrow);
        let in_token = in_row & !separators;
        let after_token = in_token << 1 | carry;
        carry = in_token >> 63;
        // Two rows may have no gap between them, but a token never continues into the next row.
        let continues = in_token & after_token & !*opens;
        (*opens, *closes) = (in_token & !continues, after_token & !continues);
        tokens_before.push(count);
        count += opens.count_ones();
    }

    let mut slices = vec![Slice::NULL; adjacent.rows.len()];
    let mut first = 0;
    for (list, row) in slices.iter_mut().zip(adjacent.rows).filter(|(_, row)| !row.is_null()) {
        let end = row.range().end - adjacent.base;
        let next = tokens_before[end / 64] + (starts[end / 64] & ((1 << (end % 64)) - 1)).count_ones();
        *list = Slice { length: next - first, start: std::mem::replace(&mut first, next) };
    }
    let starts = positions(&starts, adjacent.base);
    let ends = positions(&ends, adjacent.base);
    let tokens = starts.iter().zip(&ends).map(|(&start, end)| Slice { start, length: end - start }).collect();
    Lists { slices, items: adjacent.texts.with_slices(tokens, TextKind::Plain) }
}

/// The tokens before and after each marked byte in each row, including empty ones.
pub(super) fn tokens_between_marks(adjacent: &AdjacentRows, marks: &[u64]) -> Lists {
    let separators = positions(marks, adjacent.base);
    let mut tokens = vec![Slice::default(); separators.len() + adjacent.rows.len()];
    let mut next = 0;
    let mut count = 0;
    let list = |row: &Slice| {
        if row.is_null() {
            return Slice::NULL;
        }
        let first = count;
        let mut start = row.start;
        let end = row.start + row.length;
        while separators.get(next).is_some_and(|&separator| separator < start) {
            next += 1;
        }
        // Most rows have the same number of tokens, so this branch is easy to predict.
        while let Some(&separator) = separators.get(next).filter(|&&separator| separator < end) {
            tokens[count] = Slice { start, length: separator - start };
            start = separator + 1;
            next += 1;
            count += 1;
        }
        tokens[count] = Slice { start, length: end - start };
        count += 1;
        Slice::new(first, count)
    };
    let slices = adjacent.rows.iter().map(list).collect();
    tokens.truncate(count);
    Lists { slices, items: adjacent.texts.with_slices(tokens, TextKind::Plain) }
}
