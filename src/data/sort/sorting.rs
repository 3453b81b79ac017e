//! Sorts rows by their codes.
//!
//! The first codes of each row and its position go into one integer, and the integers are sorted.
//! Rows that tie are then sorted by their next codes.

use std::ops::Range;

use super::Sorted;
use super::codes::{Codes, bits_of};
use crate::data::search::first_bytes;
use crate::data::{Texts, prefetch};

/// What one pass sorts by: a code of one key, or the codes of several keys if they fit into one integer.
pub(super) struct Level<'a> {
    pub codes: Codes<'a>,
    /// For each bit of the integers, lowest first, the key that it belongs to. Bytes have one entry.
    keys: Vec<u32>,
}

/// Rows that are equal in all codes so far. The next code is in `level`, after its first `depth` bytes.
struct Tie {
    positions: Range<usize>,
    level: usize,
    depth: usize,
}

/// `codes` has the codes of each key.
pub(super) fn sort_by_codes(codes: Vec<Vec<Codes>>, rows: usize) -> Sorted {
    let mut sorted =
        Sorted { rows: (0..rows as u32).collect(), equal_key_counts: vec![codes.len() as u32; rows] };
    if let Some(first) = sorted.equal_key_counts.first_mut() {
        *first = 0;
    }
    // Each row's number is in the low bits, which also keeps equal rows in order.
    let row_bits = bits_of(rows as u64);
    let row_mask = (1 << row_bits) - 1;
    let levels = levels(codes, 64 - row_bits);
    let mut ties = Vec::new();
    if rows > 1 && !levels.is_empty() {
        ties.push(Tie { positions: 0..rows, level: 0, depth: 0 });
    }
    // These buffers serve all ties.
    let mut packed_integers = Vec::new();
    let mut packed_bytes = Vec::new();
    let mut spare = Vec::new();
    while let Some(Tie { positions, level, mut depth }) = ties.pop() {
        fetch_ahead(&ties, &levels, &sorted.rows);
        let Level { codes, keys } = &levels[level];
        let rows = &mut sorted.rows[positions.clone()];
        let equal_key_counts = &mut sorted.equal_key_counts[positions.clone()];
        let mut add_tie = |equal: Range<usize>, level: usize, depth: usize| {
            if equal.len() > 1 && level < levels.len() {
                ties.push(Tie {
                    positions: positions.start + equal.start..positions.start + equal.end,
                    level,
                    depth,
                });
            }
        };
        match codes {
            Codes::Integers { integers, bits } => {
                packed_integers.clear();
                packed_integers
                    .extend(rows.iter().map(|&row| integers[row as usize] << row_bits | u64::from(row)));
                radix_sort(&mut packed_integers, row_bits..row_bits + bits, &mut spare);
                for (row, packed) in rows.iter_mut().zip(&packed_integers) {
                    *row = (packed & row_mask) as u32;
                }
                // The highest bit in which neighbours differ belongs to the first key that they do not share.
                for (shared, pair) in equal_key_counts[1..].iter_mut().zip(packed_integers.windows(2)) {
                    let highest_bit = (bits_of((pair[0] ^ pair[1]) >> row_bits) as usize).wrapping_sub(1);
                    *shared = keys.get(highest_bit).copied().unwrap_or(*shared);
                }
                if level + 1 < levels.len() {
                    for_each_equal_range(
                        &packed_integers,
                        |packed| packed >> row_bits,
                        |equal| add_tie(equal, level + 1, 0),
                    );
                }
            }
            Codes::Bytes { texts, descending } => {
                // After the bytes come four bits that say how many of them are text, so that "a" sorts before "a\0".
                let bytes_per_pass = (128 - 4 - row_bits as usize) / 8;
                if rows.len() > 64 {
                    depth += common_bytes(texts, rows, depth);
                }
                let flip = if *descending { u128::MAX << row_bits } else { 0 };
                packed_bytes.clear();
                packed_bytes.extend(rows.iter().map(|&row| {
                    let slice = texts.slices[row as usize];
                    let length = (slice.length as usize).saturating_sub(depth).min(bytes_per_pass);
                    let bytes = first_bytes(
                        texts.buffer.as_bytes(),
                        (slice.start as usize).wrapping_add(depth),
                        length,
                    );
                    (bytes.swap_bytes() | u128::from((length as u64) << row_bits | u64::from(row))) ^ flip
                }));
                packed_bytes.sort_unstable();
                for (row, &packed) in rows.iter_mut().zip(&packed_bytes) {
                    *row = (packed as u64 & row_mask) as u32;
                }
                for_each_equal_range(
                    &packed_bytes,
                    |packed| packed & u128::MAX << row_bits,
                    |equal| {
                        if equal.start > 0 {
                            equal_key_counts[equal.start] = keys[0];
                        }
                        // A text that filled all the bytes taken may have more.
                        let may_have_more = ((packed_bytes[equal.start] ^ flip) as u64 >> row_bits) as usize
                            % 16
                            == bytes_per_pass;
                        if may_have_more {
                            add_tie(equal, level, depth + bytes_per_pass)
                        } else {
                            add_tie(equal, level + 1, 0)
                        }
                    },
                );
            }
        }
    }
    sorted
}

/// Ties are many and small, so the text of later ones is fetched while earlier ones are sorted.
#[inline]
fn fetch_ahead(ties: &[Tie], levels: &[Level], rows: &[u32]) {
    // The slice of a text says where its bytes are, so the slice is fetched earlier than the bytes.
    for (distance, has_slice) in [(12, false), (6, true)] {
        if let Some(tie) = ties.len().checked_sub(distance).map(|index| &ties[index])
            && let Codes::Bytes { texts, .. } = levels[tie.level].codes
        {
            for row in rows[tie.positions.clone()].iter().take(4).map(|&row| row as usize) {
                if has_slice {
                    prefetch(
                        texts.buffer.as_bytes(),
                        (texts.slices[row].start as usize).wrapping_add(tie.depth),
                    )
                } else {
                    prefetch(&texts.slices, row)
                }
            }
        }
    }
}

/// Regroups codes so that the integers of each level have as many bits as possible, but at most `max_bits`.
pub(super) fn levels(codes: Vec<Vec<Codes>>, max_bits: u32) -> Vec<Level> {
    let mut levels: Vec<Level> = Vec::new();
    for (key, codes) in (0..).zip(codes).flat_map(|(key, all)| all.into_iter().map(move |codes| (key, codes)))
    {
        match (levels.last_mut(), codes) {
            (
                Some(Level { codes: Codes::Integers { integers: high, bits: so_far }, keys }),
                Codes::Integers { integers, bits },
            ) if *so_far + bits <= max_bits => {
                for (high, low) in high.iter_mut().zip(integers) {
                    *high = *high << bits | low;
                }
                keys.splice(0..0, vec![key; bits as usize]);
                *so_far += bits;
            }
            (_, Codes::Integers { integers, bits }) if bits > max_bits => {
                for (shift, bits) in [(32, bits - 32), (0, 32)] {
                    let integers =
                        integers.iter().map(|integer| integer >> shift & u64::from(u32::MAX)).collect();
                    levels.push(Level {
                        codes: Codes::Integers { integers, bits },
                        keys: vec![key; bits as usize],
                    });
                }
            }
            (_, codes @ Codes::Integers { bits, .. }) => {
                levels.push(Level { codes, keys: vec![key; bits as usize] })
            }
            (_, codes) => levels.push(Level { codes, keys: vec![key] }),
        }
    }
    levels
}

/// Calls `found` with each range of neighbours that have the same key.
#[inline]
fn for_each_equal_range<T: Copy + PartialEq>(
    items: &[T],
    key: impl Fn(T) -> T,
    mut found: impl FnMut(Range<usize>),
) {
    let mut start = 0;
    for equal in items.chunk_by(|&first, &second| key(first) == key(second)) {
        found(start..start + equal.len());
        start += equal.len();
    }
}

/// How many bytes after `depth` all these rows have in common, as the rows of one key range do.
pub(super) fn common_bytes(texts: &Texts, rows: &[u32], depth: usize) -> usize {
    let rest = |row: u32| texts.bytes(row as usize).and_then(|bytes| bytes.get(depth..)).unwrap_or_default();
    let mut common = rest(rows[0]);
    for &row in rows.iter().rev() {
        common =
            &common[..common.iter().zip(rest(row)).take_while(|(first, second)| first == second).count()];
        if common.is_empty() {
            break;
        }
    }
    common.len()
}

/// A radix sort by these `bits`. The numbers are in order by their lower bits already.
fn radix_sort(numbers: &mut Vec<u64>, bits: Range<u32>, spare: &mut Vec<u64>) {
    const MAX_DIGIT_BITS: u32 = 11;
    if numbers.is_sorted() {
        return;
    }
    if numbers.len() < 1 << MAX_DIGIT_BITS {
        return numbers.sort_unstable();
    }
    let width = (bits.len() as u32).div_ceil((bits.len() as u32).div_ceil(MAX_DIGIT_BITS));
    spare.resize(numbers.len(), 0);
    for shift in bits.step_by(width as usize) {
        let digit =
            |number: u64| (number >> shift) as usize & ((1 << width) - 1) & ((1 << MAX_DIGIT_BITS) - 1);
        let mut starts = [0u32; 1 << MAX_DIGIT_BITS];
        for &number in numbers.iter() {
            starts[digit(number)] += 1;
        }
        // Each digit's count becomes the place where its numbers start.
        let mut start = 0;
        for count in &mut starts {
            start += std::mem::replace(count, start);
        }
        for &number in numbers.iter() {
            spare[starts[digit(number)] as usize] = number;
            starts[digit(number)] += 1;
        }
        std::mem::swap(numbers, spare);
    }
}
