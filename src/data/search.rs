//! Finds separators 64 bytes at a time.
//!
//! Lines, words and cells are short, so a search that stops at each match spends its time starting
//! up and on mispredicted branches. These functions mark all matches as bits, then list the bits.

use wide::u8x16;

/// One bit per byte, lowest first, set where the byte is one of `wanted`.
#[inline]
pub fn mark<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> Vec<u64> {
    let wanted = wanted.map(u8x16::splat);
    let mark_block = |block: &[u8; 64]| {
        let mut bits = 0;
        for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
            let lane = u8x16::from_array(*lane);
            let hits = wanted.iter().fold(u8x16::splat(0), |hits, byte| hits | lane.simd_eq(*byte));
            bits |= u64::from(hits.to_bitmask() as u16) << (16 * index);
        }
        bits
    };
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut marks = Vec::with_capacity(blocks.len() + 1);
    marks.extend(blocks.iter().map(mark_block));
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    // Always one more word, so that callers can mark the position just past the end.
    marks.push(mark_block(&last) & ((1 << rest.len()) - 1));
    marks
}

/// The positions of the set bits, plus `base`.
pub fn positions(marks: &[u64], base: usize) -> Vec<u32> {
    const STRIDE: usize = 6;
    let total: usize = marks.iter().map(|bits| bits.count_ones() as usize).sum();
    let mut positions = vec![0; total + STRIDE];
    let mut filled = 0;
    for (word, mut bits) in marks.iter().copied().enumerate() {
        let first = (base + 64 * word) as u32;
        let end = filled + bits.count_ones() as usize;
        // Writing a few too many, to be overwritten later, costs less than a branch on each bit.
        while filled < end {
            for position in &mut positions[filled..filled + STRIDE] {
                *position = first.wrapping_add(bits.trailing_zeros());
                bits &= bits.wrapping_sub(1);
            }
            filled += STRIDE;
        }
        filled = end;
    }
    positions.truncate(total);
    positions
}
