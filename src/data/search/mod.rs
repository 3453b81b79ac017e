//! Finds separators 64 bytes at a time.
//!
//! Lines, words and cells are short. A search that stops at each match would spend most of its time on
//! starting again and on mispredicted branches. So these functions first mark all matches as bits, and then
//! list the positions of the bits.
//!
//! `multiversion` compiles the busiest loops twice: for any processor, and for processors with newer bit
//! instructions. The program chooses between them when it runs.

mod needle;
mod white_space;

use std::ops::Range;

use multiversion::multiversion;
#[cfg(target_arch = "x86_64")]
use wide::bytemuck::cast;
use wide::u8x16;

pub use self::needle::{Haystack, Needle};
pub use self::white_space::{FULL_WIDTH_SPACE, is_white_space, mark_white_space, mark_white_space_in_window};
pub(crate) use super::pattern::Matcher;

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
pub fn mark<const N: usize>(bytes: &[u8], wanted: [u8; N]) -> Vec<u64> {
    let [marks] = mark_each(bytes, [wanted]);
    marks
}

/// Does several searches like [`mark`] in one pass over the bytes.
pub fn mark_each<const N: usize, const SEARCHES: usize>(
    bytes: &[u8],
    wanted: [[u8; N]; SEARCHES],
) -> [Vec<u64>; SEARCHES] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the instructions that this function uses.
        return unsafe { mark_with_avx2(bytes, wanted) };
    }
    mark_blocks(bytes, wanted, mark_window)
}

/// `wide` compares 32 bytes at once only if the whole program is built for newer processors.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn mark_with_avx2<const N: usize, const SEARCHES: usize>(
    bytes: &[u8],
    wanted: [[u8; N]; SEARCHES],
) -> [Vec<u64>; SEARCHES] {
    use std::arch::x86_64::*;
    mark_blocks(bytes, wanted, |block, wanted| {
        let mut bits = 0;
        for (index, lane) in block.as_chunks::<32>().0.iter().enumerate() {
            let mut hits = _mm256_setzero_si256();
            for byte in wanted {
                let equal = _mm256_cmpeq_epi8(cast(*lane), _mm256_set1_epi8(byte as i8));
                hits = _mm256_or_si256(hits, equal);
            }
            bits |= u64::from(_mm256_movemask_epi8(hits) as u32) << (32 * index);
        }
        bits
    })
}

/// Like [`mark`], for a set of ASCII characters. For each of them, `set[byte % 16]` has the bit `byte / 16`.
pub fn mark_ascii_set(bytes: &[u8], set: [u8; 16]) -> Vec<u64> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the instructions that this function uses.
        return unsafe { mark_ascii_set_with_avx2(bytes, set) };
    }
    mark_ascii_set_portably(bytes, set)
}

fn mark_ascii_set_portably(bytes: &[u8], set: [u8; 16]) -> Vec<u64> {
    let [marks] = mark_blocks(bytes, [set], |block, set| {
        let mut bits = 0;
        for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
            let lane = u8x16::from_array(*lane);
            let entries = u8x16::from_array(set).shuffle(lane & u8x16::splat(15));
            let high_halves = u8x16::from_array(lane.to_array().map(|byte| byte / 16));
            let hits = entries & u8x16::from_array(BIT_OF_HIGH_HALF).shuffle(high_halves);
            bits |= u64::from(!hits.simd_eq(u8x16::splat(0)).to_bitmask() as u16) << (16 * index);
        }
        bits
    });
    marks
}

/// A byte that is not ASCII has no bit.
const BIT_OF_HIGH_HALF: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];

/// One instruction looks up 32 bytes in a table of 16 entries.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn mark_ascii_set_with_avx2(bytes: &[u8], set: [u8; 16]) -> Vec<u64> {
    use std::arch::x86_64::*;
    let look_up = |table: [u8; 16], indexes| {
        _mm256_shuffle_epi8(cast([table, table]), _mm256_and_si256(indexes, _mm256_set1_epi8(15)))
    };
    let [marks] = mark_blocks(bytes, [set], |block, set| {
        let mut bits = 0;
        for (index, lane) in block.as_chunks::<32>().0.iter().enumerate() {
            let lane = cast(*lane);
            let hits =
                _mm256_and_si256(look_up(set, lane), look_up(BIT_OF_HIGH_HALF, _mm256_srli_epi16(lane, 4)));
            let misses = _mm256_movemask_epi8(_mm256_cmpeq_epi8(hits, _mm256_setzero_si256()));
            bits |= u64::from(!misses as u32) << (32 * index);
        }
        bits
    });
    marks
}

#[inline(always)]
fn mark_blocks<const N: usize, const SEARCHES: usize>(
    bytes: &[u8],
    wanted: [[u8; N]; SEARCHES],
    mut mark_block: impl FnMut(&[u8; 64], [u8; N]) -> u64,
) -> [Vec<u64>; SEARCHES] {
    let (blocks, rest) = bytes.as_chunks::<64>();
    let mut all_marks = wanted.map(|_| vec![0; blocks.len() + 1]);
    let mut outputs = all_marks.each_mut().map(|marks| &mut marks[..=blocks.len()]);
    for (index, &block) in blocks.iter().enumerate() {
        for (marks, wanted) in outputs.iter_mut().zip(wanted) {
            marks[index] = mark_block(&block, wanted);
        }
    }
    for (marks, wanted) in outputs.iter_mut().zip(wanted) {
        marks[blocks.len()] = mark_block(&window(rest, 0), wanted) & ((1 << rest.len()) - 1);
    }
    all_marks
}

/// Clears a range of bits, which must not be empty.
#[inline]
pub fn clear_bits(marks: &mut [u64], range: Range<usize>) {
    let last = range.end - 1;
    let mut bits = u64::MAX << (range.start % 64);
    for word in &mut marks[range.start / 64..last / 64] {
        *word &= !bits;
        bits = u64::MAX;
    }
    marks[last / 64] &= !(bits & u64::MAX >> (63 - last % 64));
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub fn count_bits(marks: &[u64]) -> usize {
    let mut total = 0;
    for bits in marks {
        total += bits.count_ones() as usize;
    }
    total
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
        let rest = bytes.get(start..).unwrap_or_default();
        let mut window = [0; WIDTH];
        window[..rest.len()].copy_from_slice(rest);
        window
    }
    let spare;
    // The `match` chooses a reference and not an array, so the usual case needs only one load.
    // With 32 bits, the end wraps around for null. That range is invalid too.
    *match bytes.get(start..start.wrapping_add(WIDTH)).and_then(<[u8]>::first_chunk) {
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
    let total = count_bits(marks);
    match 2 * total / marks.len().max(1) {
        0 => list_few_bits::<1>(marks, base, total),
        1..4 => list_few_bits::<3>(marks, base, total),
        _ => list_many_bits(marks, base, total),
    }
}

/// Writes `STRIDE` positions at a time, even if there are fewer bits. The extra ones are overwritten later.
/// This is faster than a branch on each bit.
#[inline(always)]
fn list_few_bits<const STRIDE: usize>(marks: &[u64], base: usize, total: usize) -> Vec<u32> {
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

/// For each of the eight bytes of a word and each value of that byte, the positions of its set bits in the word.
static BIT_POSITIONS: [[[u8; 8]; 256]; 8] = {
    let mut table = [[[0; 8]; 256]; 8];
    let mut entry = 0;
    while entry < 8 * 256 {
        let mut bits = (entry as u64 % 256) << (8 * (entry / 256));
        let mut index = 0;
        while bits != 0 {
            table[entry / 256][entry % 256][index] = bits.trailing_zeros() as u8;
            bits &= bits - 1;
            index += 1;
        }
        entry += 1;
    }
    table
};

/// Writes eight positions from a table for each eight bits, and keeps as many as there are set bits. This takes
/// the same time however many bits are set.
#[inline(always)]
fn list_many_bits(marks: &[u64], base: usize, total: usize) -> Vec<u32> {
    const ROOM: usize = 64 + 8;
    let mut positions = Vec::with_capacity(total + ROOM);
    let mut filled = 0;
    for (word, bits) in marks.iter().enumerate() {
        let first = (base + 64 * word) as u32;
        let room = &mut positions.spare_capacity_mut()[filled..filled + ROOM];
        for (index, table) in BIT_POSITIONS.iter().enumerate() {
            let in_word = table[usize::from((bits >> (8 * index)) as u8)];
            let found: [u32; 8] = std::array::from_fn(|bit| first.wrapping_add(in_word[bit].into()));
            let earlier = bits.unbounded_shl(64 - 8 * index as u32).count_ones() as usize;
            room[earlier..earlier + 8].write_copy_of_slice(&found);
        }
        filled += bits.count_ones() as usize;
    }
    // SAFETY: each step wrote eight positions at the end so far, and moved that end by at most eight. So all
    // positions before `filled` are written. Filling the list with zeros first would take half as long again.
    unsafe { positions.set_len(filled) };
    positions
}

/// Sets each bit at or before which an odd number of bits are set. So the first and the second bit enclose a
/// run of ones, as do the third and the fourth. `is_open` carries that from one word to the next.
#[inline(always)]
pub fn fill_pairs(bits: u64, is_open: &mut bool) -> u64 {
    let filled = [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift);
    let filled = filled ^ u64::from(*is_open).wrapping_neg();
    *is_open ^= bits.count_ones() % 2 == 1;
    filled
}

/// The positions of a word of ASCII letters, in any mix of upper and lower case. It is fast if they are few.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
pub fn find_in_any_case(bytes: &[u8], word: [u8; 4]) -> Vec<usize> {
    const BLOCK: usize = 256;
    const CASE_BIT: u8 = b'a' - b'A';
    let mut found = Vec::new();
    for start in (0..bytes.len()).step_by(BLOCK) {
        let rest = &bytes[start..];
        // This loop has no branch, so the compiler tests 32 positions at once.
        let mut least_difference = 0;
        if let Some(block) = rest.first_chunk::<{ BLOCK + 3 }>() {
            least_difference = u8::MAX;
            for position in 0..BLOCK {
                let differs = |index: usize| block[position + index] ^ word[index];
                let difference = (differs(0) | differs(1) | differs(2) | differs(3)) & !CASE_BIT;
                least_difference = least_difference.min(difference);
            }
        }
        if least_difference == 0 {
            let windows = (start..).zip(rest.windows(word.len()).take(BLOCK));
            found.extend(
                windows.filter(|(_, window)| window.eq_ignore_ascii_case(&word)).map(|(start, _)| start),
            );
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_positions_agree_with_a_loop_at_every_density() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let rarity = 1 << random.usize(..9);
            let byte = |_| if random.usize(..rarity) == 0 { b',' } else { random.u8(..) };
            let bytes: Vec<_> = (0..rarity * 7 % 600 + 60).map(byte).collect();
            let commas = (5..).zip(&bytes).filter(|(_, byte)| **byte == b',');
            let expected: Vec<u32> = commas.map(|(position, _)| position).collect();
            let mut set = [0; 16];
            set[usize::from(b',' % 16)] = 1 << (b',' / 16);
            let [portable] = mark_blocks(&bytes, [[b',']], mark_window);
            for marks in [
                mark(&bytes, [b',']),
                mark_ascii_set(&bytes, set),
                mark_ascii_set_portably(&bytes, set),
                portable,
            ] {
                assert_eq!(positions(&marks, 5), expected);
            }
        }
    }

    #[test]
    fn a_word_is_found_in_any_case_at_every_position() {
        for start in 0..600 {
            let text = ".".repeat(start) + "oTAl" + &"otaX".repeat(start % 90);
            assert_eq!(find_in_any_case(text.as_bytes(), *b"otal"), [start]);
        }
    }
}
