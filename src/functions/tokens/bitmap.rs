//! Splits many adjacent rows into tokens at once, given a bitmap with one bit for each separator byte.
//!
//! The lengths of words have no pattern, so a loop that tests each byte has a mispredicted branch at nearly
//! every word. Arithmetic on the bitmap needs no branches.

use multiversion::multiversion;

use super::AdjacentRows;
use crate::data::search::positions;
use crate::data::{Lists, Slice, TextKind};

/// The tokens of each row, without empty ones. For the row `to be`, with the lowest bit on the left:
///
/// ```text
///                t o   b e
/// separators     0 0 1 0 0 0
/// in a token     1 1 0 1 1 0
/// token starts   1 0 0 1 0 0
/// token ends     0 0 1 0 0 1
/// ```
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub(super) fn non_empty_tokens(adjacent: &AdjacentRows, separator_bits: Vec<u64>) -> Lists {
    // For each row that is not empty, set a bit at its first byte and a bit just after its last byte.
    let mut start_bits = vec![0u64; separator_bits.len()];
    let mut end_bits = vec![0u64; separator_bits.len()];
    for row in adjacent.rows.iter().filter(|row| row.length > 0) {
        let start = row.range().start - adjacent.base;
        let end = row.range().end - adjacent.base;
        start_bits[start / 64] |= 1 << (start % 64);
        end_bits[end / 64] |= 1 << (end % 64);
    }

    // Overwrite the two bitmaps, so that they say where tokens start and end, and no longer where rows do.
    let mut tokens_before = Vec::with_capacity(separator_bits.len());
    let mut borrow = false;
    let mut carry = 0;
    let mut count = 0;
    for ((starts, ends), separators) in start_bits.iter_mut().zip(&mut end_bits).zip(separator_bits) {
        let row_starts = *starts;
        // 0b1000 - 0b0010 is 0b0110: subtracting fills in the bits between the start of a row and its end.
        let in_row;
        (in_row, borrow) = ends.borrowing_sub(row_starts, borrow);
        let in_token = in_row & !separators;
        let previous_is_in_token = in_token << 1 | carry;
        carry = in_token >> 63;
        // Two rows may have no gap between them, but a token never continues into the next row.
        let continues = in_token & previous_is_in_token & !row_starts;
        *starts = in_token & !continues;
        *ends = previous_is_in_token & !continues;
        tokens_before.push(count);
        count += starts.count_ones();
    }

    let mut slices = vec![Slice::NULL; adjacent.rows.len()];
    let mut first = 0;
    for (list, row) in slices.iter_mut().zip(adjacent.rows).filter(|(_, row)| !row.is_null()) {
        let end = row.range().end - adjacent.base;
        let starts_before_end = start_bits[end / 64] & ((1 << (end % 64)) - 1);
        let tokens_before_end = tokens_before[end / 64] + starts_before_end.count_ones();
        *list = Slice { start: first, length: tokens_before_end - first };
        first = tokens_before_end;
    }
    Lists {
        slices,
        items: adjacent.texts.with_slices(tokens(start_bits, &end_bits, adjacent.base), TextKind::Plain),
    }
}

/// The tokens that start and end at these bits.
#[inline(always)]
fn tokens(mut start_bits: Vec<u64>, end_bits: &[u64], base: usize) -> Vec<Slice> {
    let token = |start: u32, end: u32| Slice { start, length: end - start };
    if start_bits.iter().zip(end_bits).fold(0, |both, (starts, ends)| both | starts & ends) != 0 {
        return positions(&start_bits, base)
            .into_iter()
            .zip(positions(end_bits, base))
            .map(|(start, end)| token(start, end))
            .collect();
    }
    // No token starts where another ends, so one list holds the starts and the ends in turn.
    for (starts, ends) in start_bits.iter_mut().zip(end_bits) {
        *starts |= ends;
    }
    positions(&start_bits, base).as_chunks().0.iter().map(|&[start, end]| token(start, end)).collect()
}

/// The tokens before and after each separator in each row, including empty ones.
pub(super) fn all_tokens(adjacent: &AdjacentRows, separator_bits: &[u64]) -> Lists {
    let separators = positions(separator_bits, adjacent.base);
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
