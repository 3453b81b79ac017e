//! Finds separators 64 bytes at a time.
//!
//! Lines, words and cells are short. A search that stops at each match would spend most of its time on
//! starting again and on mispredicted branches. So these functions first mark all matches as bits, and then
//! list the positions of the bits.
//!
//! `multiversion` compiles the busiest loops twice: for any processor, and for processors with newer bit
//! instructions. The program chooses between them when it runs.

use multiversion::multiversion;
use wide::u8x16;

/// One bit for each byte of a window, lowest first, set where the byte is one of `wanted`.
#[inline(always)]
pub fn mark_window<const WIDTH: usize, const N: usize>(window: &[u8; WIDTH], wanted: [u8; N]) -> u64 {
    let mut bits = 0;
    for (index, lane) in window.as_chunks::<16>().0.iter().enumerate() {
        let lane = u8x16::from_array(*lane);
        let mut hits = u8x16::splat(0);
        for byte in wanted {
            hits |= lane.simd_eq(u8x16::splat(byte));
        }
        bits |= u64::from(hits.to_bitmask() as u16) << (16 * index);
    }
    bits
}

/// Like [`mark_window`], but for any number of bytes. There is always a bit for the position after the end.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub fn mark<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> Vec<u64> {
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut marks = vec![0; blocks.len() + 1];
    for (bits, block) in marks.iter_mut().zip(blocks) {
        *bits = mark_window(block, wanted);
    }
    marks[blocks.len()] = mark_window::<64, N>(&window(rest, 0), wanted) & ((1 << rest.len()) - 1);
    marks
}

/// One bit for each byte, set where a character starts that is not ASCII.
pub fn mark_non_ascii(text: &str) -> Vec<u64> {
    let mark_lane = |start: usize| {
        let lane = u8x16::from_array(window(text.as_bytes(), start));
        u64::from(lane.max(u8x16::splat(0xC0)).simd_eq(lane).to_bitmask() as u16) << (start % 64)
    };
    (0..text.len()).step_by(64).map(|block| (0..4).map(|lane| mark_lane(block + 16 * lane)).sum()).collect()
}

/// `WIDTH` bytes from `start` on, with zeros for those past the end.
#[inline(always)]
pub fn window<const WIDTH: usize>(bytes: &[u8], start: usize) -> [u8; WIDTH] {
    #[cold]
    fn padded<const WIDTH: usize>(bytes: &[u8], start: usize) -> [u8; WIDTH] {
        std::array::from_fn(|index| bytes.get(start + index).copied().unwrap_or(0))
    }
    let spare;
    // The `match` chooses a reference and not an array, so the usual case needs only one load.
    *match bytes.get(start..start + WIDTH).and_then(<[u8]>::first_chunk) {
        Some(window) => window,
        None => {
            spare = padded(bytes, start);
            &spare
        }
    }
}

/// Up to 15 bytes from `start` on as a number, with the first in its lowest bits.
#[inline(always)]
pub fn first_bytes(bytes: &[u8], start: usize, length: usize) -> u128 {
    const MASKS: [u128; 16] = {
        let mut masks = [0; 16];
        let mut length = 0;
        while length < 16 {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    u128::from_le_bytes(window(bytes, start)) & MASKS[length % 16]
}

/// The positions of the set bits, plus `base`.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub fn positions(marks: &[u64], base: usize) -> Vec<u32> {
    let mut total = 0;
    for bits in marks {
        total += bits.count_ones() as usize;
    }
    match total / marks.len().max(1) {
        0..2 => list_bits::<3>(marks, base, total),
        2..6 => list_bits::<7>(marks, base, total),
        6..9 => list_bits::<11>(marks, base, total),
        _ => list_bits::<15>(marks, base, total),
    }
}

/// Writes `STRIDE` positions at a time, even if there are fewer bits. The extra ones are overwritten later.
/// This is faster than a branch on each bit.
#[inline(always)]
fn list_bits<const STRIDE: usize>(marks: &[u64], base: usize, total: usize) -> Vec<u32> {
    let mut positions = vec![0; total + STRIDE];
    let mut filled = 0;
    for (word, mut bits) in marks.iter().copied().enumerate() {
        let first = (base + 64 * word) as u32;
        let end = filled + bits.count_ones() as usize;
        loop {
            for position in &mut positions[filled..filled + STRIDE] {
                *position = first.wrapping_add(bits.trailing_zeros());
                bits &= bits.wrapping_sub(1);
            }
            filled += STRIDE;
            if filled >= end {
                break;
            }
        }
        filled = end;
    }
    positions.truncate(total);
    positions
}
