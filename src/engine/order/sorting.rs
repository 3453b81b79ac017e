//! Sorts rows by their digits.
//!
//! The first digits of each row and its position go into one integer, and the integers are sorted.
//! Rows that tie are then sorted by their next digits.

use std::ops::Range;

use super::Sorted;
use super::digits::{Digits, bits_of};
use crate::data::search::first_bytes;
use crate::data::{Texts, prefetch};

/// The digits of one key, or of several whose words fit into one.
struct Level<'a> {
    digits: Digits<'a>,
    /// For each bit of the words, lowest first, the key that it belongs to. Bytes have one entry.
    keys: Vec<u32>,
}

/// Rows that tie so far. `depth` is the bytes of `level` that are used up.
struct Tie {
    places: Range<usize>,
    level: usize,
    depth: usize,
}

/// Takes the digits of each key.
pub(super) fn sort_digits(digits: Vec<Vec<Digits>>, rows: usize) -> Sorted {
    let mut sorted =
        Sorted { rows: (0..rows as u32).collect(), shared_keys: vec![digits.len() as u32; rows] };
    if let Some(first) = sorted.shared_keys.first_mut() {
        *first = 0;
    }
    // Each row's number is in the low bits, which also keeps equal rows in order.
    let row_bits = bits_of(rows as u64);
    let levels = levels(digits, 64 - row_bits);
    let mut ties = Vec::new();
    if rows > 1 && !levels.is_empty() {
        ties.push(Tie { places: 0..rows, level: 0, depth: 0 });
    }
    let (mut narrow, mut spare, mut wide) = (Vec::new(), Vec::new(), Vec::new());
    while let Some(Tie { places, level, mut depth }) = ties.pop() {
        fetch_ahead(&ties, &levels, &sorted.rows);
        let Level { digits, keys } = &levels[level];
        let (rows, shared_keys) = (&mut sorted.rows[places.clone()], &mut sorted.shared_keys[places.clone()]);
        let mut tie = |equal: Range<usize>, level: usize, depth: usize| {
            if equal.len() > 1 && level < levels.len() {
                ties.push(Tie { places: places.start + equal.start..places.start + equal.end, level, depth });
            }
        };
        match digits {
            Digits::Words { words, bits } => {
                narrow.clear();
                narrow.extend(rows.iter().map(|&row| words[row as usize] << row_bits | u64::from(row)));
                sort_bits(&mut narrow, row_bits..row_bits + bits, &mut spare);
                rows.iter_mut()
                    .zip(&narrow)
                    .for_each(|(row, packed)| *row = (packed & ((1 << row_bits) - 1)) as u32);
                // The highest bit in which neighbours differ belongs to the first key that they do not share.
                for (shared, pair) in shared_keys[1..].iter_mut().zip(narrow.windows(2)) {
                    *shared = keys
                        .get((bits_of((pair[0] ^ pair[1]) >> row_bits) as usize).wrapping_sub(1))
                        .copied()
                        .unwrap_or(*shared);
                }
                if level + 1 < levels.len() {
                    each_run(&narrow, |packed| packed >> row_bits, |equal| tie(equal, level + 1, 0));
                }
            }
            Digits::Bytes { texts, descending } => {
                // After the bytes come four bits that say how many are real, so that "a" sorts before "a\0".
                let taken = (128 - 4 - row_bits as usize) / 8;
                depth += if rows.len() > 64 { common_bytes(texts, rows, depth) } else { 0 };
                let flip = if *descending { u128::MAX << row_bits } else { 0 };
                wide.clear();
                wide.extend(rows.iter().map(|&row| {
                    let slice = texts.slices[row as usize];
                    let real = (slice.length as usize).saturating_sub(depth).min(taken);
                    let bytes = first_bytes(texts.buffer.as_bytes(), slice.start as usize + depth, real);
                    (bytes.swap_bytes() | u128::from((real as u64) << row_bits | u64::from(row))) ^ flip
                }));
                wide.sort_unstable();
                rows.iter_mut()
                    .zip(&wide)
                    .for_each(|(row, &packed)| *row = (packed as u64 & ((1 << row_bits) - 1)) as u32);
                each_run(
                    &wide,
                    |packed| packed & u128::MAX << row_bits,
                    |equal| {
                        if equal.start > 0 {
                            shared_keys[equal.start] = keys[0];
                        }
                        // A text that filled all the bytes taken may have more.
                        let goes_on = ((wide[equal.start] ^ flip) as u64 >> row_bits) as usize % 16 == taken;
                        if goes_on { tie(equal, level, depth + taken) } else { tie(equal, level + 1, 0) }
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
    // A text's place must be in the cache before its bytes can be asked for, so that is fetched first.
    for (distance, knows_place) in [(12, false), (6, true)] {
        if let Some(tie) = ties.len().checked_sub(distance).map(|index| &ties[index])
            && let Digits::Bytes { texts, .. } = levels[tie.level].digits
        {
            for row in rows[tie.places.clone()].iter().take(4).map(|&row| row as usize) {
                if knows_place {
                    prefetch(texts.buffer.as_bytes(), texts.slices[row].start as usize + tie.depth)
                } else {
                    prefetch(&texts.slices, row)
                }
            }
        }
    }
}

/// Regroups digits so that each level's words have as near to `room` bits as can be, and no more.
fn levels(digits: Vec<Vec<Digits>>, room: u32) -> Vec<Level> {
    let mut levels: Vec<Level> = Vec::new();
    for (key, digits) in
        (0..).zip(digits).flat_map(|(key, all)| all.into_iter().map(move |digits| (key, digits)))
    {
        match (levels.last_mut(), digits) {
            (
                Some(Level { digits: Digits::Words { words: high, bits: so_far }, keys }),
                Digits::Words { words, bits },
            ) if *so_far + bits <= room => {
                high.iter_mut().zip(words).for_each(|(high, low)| *high = *high << bits | low);
                keys.splice(0..0, vec![key; bits as usize]);
                *so_far += bits;
            }
            (_, Digits::Words { words, bits }) if bits > room => {
                for (shift, bits) in [(32, bits - 32), (0, 32)] {
                    let words = words.iter().map(|word| word >> shift & u64::from(u32::MAX)).collect();
                    levels.push(Level {
                        digits: Digits::Words { words, bits },
                        keys: vec![key; bits as usize],
                    });
                }
            }
            (_, digits @ Digits::Words { bits, .. }) => {
                levels.push(Level { digits, keys: vec![key; bits as usize] })
            }
            (_, digits) => levels.push(Level { digits, keys: vec![key] }),
        }
    }
    levels
}

/// Calls `found` with each range of neighbours that have the same key.
#[inline]
fn each_run<T: Copy + PartialEq>(items: &[T], key: impl Fn(T) -> T, mut found: impl FnMut(Range<usize>)) {
    items.chunk_by(|&first, &second| key(first) == key(second)).fold(0, |start, equal| {
        found(start..start + equal.len());
        start + equal.len()
    });
}

/// How many bytes after `depth` all these rows have in common, as the rows of one key range do.
fn common_bytes(texts: &Texts, rows: &[u32], depth: usize) -> usize {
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

/// A radix sort of numbers that are in order by the bits below these.
fn sort_bits(numbers: &mut Vec<u64>, bits: Range<u32>, spare: &mut Vec<u64>) {
    const WIDEST: u32 = 11;
    if numbers.len() < 1 << WIDEST {
        return numbers.sort_unstable();
    }
    let width = (bits.len() as u32).div_ceil((bits.len() as u32).div_ceil(WIDEST));
    spare.resize(numbers.len(), 0);
    for shift in bits.step_by(width as usize) {
        let digit = |number: u64| (number >> shift) as usize & ((1 << width) - 1) & ((1 << WIDEST) - 1);
        let mut starts = [0u32; 1 << WIDEST];
        numbers.iter().for_each(|&number| starts[digit(number)] += 1);
        // Each digit's count becomes the place where its numbers start.
        starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &number in numbers.iter() {
            spare[starts[digit(number)] as usize] = number;
            starts[digit(number)] += 1;
        }
        std::mem::swap(numbers, spare);
    }
}
