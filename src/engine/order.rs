//! Sorts rows by several keys without comparing values.
//!
//! Each key becomes digits that order as it does. The first digits of each row and its position go into
//! one 64-bit integer, and the integers are sorted. Rows that tie are then sorted by their next digits.

use std::cmp::Ordering;
use std::ops::Range;

use super::keys::KeyTable;
use crate::data::{Batch, Column, Number, Numbers, Texts, Value};
use crate::jobs::Key;

pub struct Sorted {
    /// The rows in order. Those with equal keys keep theirs.
    pub rows: Vec<u32>,
    /// For each place in that order, how many keys its row shares with the one before.
    pub shared_keys: Vec<u32>,
}

enum Digits<'a> {
    /// A number for each row, below `1 << bits`.
    Words {
        words: Vec<u64>,
        bits: u32,
    },
    Bytes {
        texts: &'a Texts,
        descending: bool,
    },
}

/// Rows that tie so far. `depth` is the bits or bytes of `level` that are used up.
struct Tie {
    places: Range<usize>,
    level: usize,
    depth: usize,
}

pub fn sort(batch: &Batch, keys: &[Key]) -> Sorted {
    let mut levels = Vec::new();
    for (position, key) in (0..).zip(keys) {
        levels.extend(
            digits(&batch.columns[key.column], batch.rows, key.descending, true)
                .into_iter()
                .map(|digits| (position, digits)),
        );
    }
    sort_levels(&levels, batch.rows, keys.len() as u32)
}

/// The same order for two lists of key values, as far as the shorter goes.
pub fn compare(first: &[Value], second: &[Value], keys: &[Key]) -> Ordering {
    let order = |((first, second), key): ((&Value, &Value), &Key)| {
        if key.descending && !first.is_null() && !second.is_null() {
            second.cmp(first)
        } else {
            first.cmp(second)
        }
    };
    first.iter().zip(second).zip(keys).map(order).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Takes digits, each with the position of the key that they belong to.
fn sort_levels(levels: &[(u32, Digits)], rows: usize, keys: u32) -> Sorted {
    let mut sorted = Sorted { rows: (0..rows as u32).collect(), shared_keys: vec![keys; rows] };
    sorted.shared_keys.iter_mut().take(1).for_each(|shared| *shared = 0);
    let mut ties = Vec::from_iter((rows > 1 && !levels.is_empty()).then_some(Tie {
        places: 0..rows,
        level: 0,
        depth: 0,
    }));
    let (mut packed, mut before) = (Vec::new(), Vec::new());
    while let Some(Tie { places, level, depth }) = ties.pop() {
        let (key, digits) = &levels[level];
        let rows = &mut sorted.rows[places.clone()];
        let position_bits = usize::BITS - (rows.len() - 1).leading_zeros();
        let taken = digits.pack(rows, depth, position_bits, &mut packed);
        packed.sort_unstable();
        before.clear();
        before.extend_from_slice(rows);
        rows.iter_mut()
            .zip(&packed)
            .for_each(|(row, packed)| *row = before[(packed & ((1 << position_bits) - 1)) as usize]);

        let mut start = places.start;
        for equal in packed.chunk_by(|first, second| (first ^ second) >> position_bits == 0) {
            if start > places.start {
                sorted.shared_keys[start] = *key;
            }
            if equal.len() > 1 {
                let goes_on = digits.goes_on(equal[0] >> position_bits, depth, taken);
                let (level, depth) = if goes_on { (level, depth + taken) } else { (level + 1, 0) };
                ties.extend((level < levels.len()).then_some(Tie {
                    places: start..start + equal.len(),
                    level,
                    depth,
                }));
            }
            start += equal.len();
        }
    }
    sorted
}

impl Digits<'_> {
    /// Packs each row's next digits above its position, and says how many bits or bytes those are.
    #[inline]
    fn pack(&self, rows: &[u32], depth: usize, position_bits: u32, packed: &mut Vec<u64>) -> usize {
        packed.clear();
        let room = 64 - position_bits;
        match self {
            Self::Words { words, bits } => {
                let left = bits - depth as u32;
                let (taken, mask) = (left.min(room), u64::MAX >> (64 - left));
                packed.extend(rows.iter().zip(0..).map(|(&row, position)| {
                    (words[row as usize] & mask) >> (left - taken) << position_bits | position
                }));
                taken as usize
            }
            Self::Bytes { texts, descending } => {
                // After the bytes come three bits that say how many are real, so that "a" sorts before "a\0".
                let taken = ((room - 3) / 8).min(7) as usize;
                let flip = if *descending { (1 << (8 * taken + 3)) - 1 } else { 0 };
                packed.extend(rows.iter().zip(0..).map(|(&row, position)| {
                    let slice = texts.slices[row as usize];
                    let real = (slice.length as usize).saturating_sub(depth).min(taken);
                    let bytes = first_eight(texts.buffer.as_bytes(), slice.start as usize + depth)
                        & !(u64::MAX >> (8 * real));
                    ((bytes >> (64 - 8 * taken) << 3 | real as u64) ^ flip) << position_bits | position
                }));
                taken
            }
        }
    }

    /// Whether rows that tie on these digits may have more of them.
    #[inline]
    fn goes_on(&self, digits: u64, depth: usize, taken: usize) -> bool {
        match self {
            Self::Words { bits, .. } => depth + taken < *bits as usize,
            Self::Bytes { descending, .. } => {
                (if *descending { !digits } else { digits }) & 7 == taken as u64
            }
        }
    }
}

#[inline]
fn first_eight(buffer: &[u8], start: usize) -> u64 {
    let rest = buffer.get(start..).unwrap_or_default();
    rest.first_chunk().map_or_else(
        || (0..8).fold(0, |word, index| word << 8 | u64::from(rest.get(index).copied().unwrap_or(0))),
        |bytes| u64::from_be_bytes(*bytes),
    )
}

/// A column's digits, in the order of `Value`, but with null last in both directions.
fn digits(column: &Column, rows: usize, descending: bool, may_repeat: bool) -> Vec<Digits<'_>> {
    let from_mantissas = |numbers: &Numbers| {
        words(
            numbers
                .mantissas
                .iter()
                .map(|&mantissa| (mantissa != Numbers::NULL).then_some(mantissa as u64 ^ 1 << 63)),
            descending,
        )
    };
    match column {
        Column::Constant(_) => Vec::new(),
        Column::Number(numbers) => from_mantissas(numbers),
        Column::Bool(flags) => words(flags.iter().map(|&flag| Some(flag.into())), descending),
        Column::Float(floats) => {
            // Flipping the bits of a negative float, and the sign of another, makes them order as integers.
            let ordered = |float: &f64| {
                (!float.is_nan()).then(|| float.to_bits() ^ ((float.to_bits() as i64 >> 63) as u64 | 1 << 63))
            };
            words(floats.iter().map(ordered), descending)
        }
        Column::Text(_) if may_repeat && repeats_often(column, rows) => {
            let (groups, firsts) = KeyTable::default().intern(std::slice::from_ref(column), rows);
            let distinct =
                Batch::new(vec![column.clone()], rows).copy(firsts.iter().map(|&row| row as usize));
            let levels: Vec<_> = digits(&distinct.columns[0], distinct.rows, descending, false)
                .into_iter()
                .map(|digits| (0, digits))
                .collect();
            let mut ranks = vec![0; distinct.rows];
            sort_levels(&levels, distinct.rows, 1)
                .rows
                .into_iter()
                .zip(0u32..)
                .for_each(|(group, rank)| ranks[group as usize] = rank);
            let bits = usize::BITS - distinct.rows.leading_zeros();
            vec![Digits::Words {
                words: groups.iter().map(|&group| ranks[group as usize].into()).collect(),
                bits,
            }]
        }
        Column::Text(texts) => {
            let has_nulls = texts.slices.iter().any(|slice| slice.is_null());
            let mut levels = if has_nulls {
                words(texts.slices.iter().map(|slice| Some(slice.is_null().into())), false)
            } else {
                Vec::new()
            };
            if texts.kind.is_auto() {
                levels.extend(
                    texts
                        .numbers()
                        .map_or_else(|| numbers_first(texts, descending), |numbers| from_mantissas(numbers)),
                );
            }
            levels.push(Digits::Bytes { texts, descending });
            levels
        }
        Column::List(_) | Column::Values(_) => words(
            ranks((0..rows).map(|row| Some(column.value(row)).filter(|value| !value.is_null()))).into_iter(),
            descending,
        ),
    }
}

/// Digits for numbers, where `None` is last.
fn words<'a>(numbers: impl Iterator<Item = Option<u64>> + Clone, descending: bool) -> Vec<Digits<'a>> {
    let (low, high) = numbers
        .clone()
        .flatten()
        .fold((u64::MAX, 0), |(low, high), number| (low.min(number), high.max(number)));
    let none = high.saturating_sub(low).saturating_add(1);
    let words: Vec<_> = numbers
        .map(|number| number.map_or(none, |number| if descending { high - number } else { number - low }))
        .collect();
    let bits = 64 - words.iter().fold(0, |all, word| all | word).leading_zeros();
    Vec::from_iter((bits > 0).then_some(Digits::Words { words, bits }))
}

/// The place of each value among the distinct ones.
fn ranks<T: Ord>(values: impl Iterator<Item = Option<T>>) -> Vec<Option<u64>> {
    let mut ranks = Vec::new();
    let mut known: Vec<_> = values
        .inspect(|_| ranks.push(None))
        .enumerate()
        .filter_map(|(row, value)| Some((value?, row)))
        .collect();
    known.sort_unstable();
    for (rank, equal) in (0..).zip(known.chunk_by(|first, second| first.0.cmp(&second.0).is_eq())) {
        equal.iter().for_each(|(_, row)| ranks[*row] = Some(rank));
    }
    ranks
}

/// Digits that put the autos that are numbers in numeric order, before all others.
fn numbers_first<'a>(texts: &Texts, descending: bool) -> Vec<Digits<'a>> {
    let may_be_number = |text: &&str| text.bytes().next().is_some_and(|first| first <= b'9');
    let ranks = ranks(texts.iter().map(|text| Number::parse(text.filter(may_be_number)?).ok()));
    let last = ranks.iter().flatten().max().map_or(0, |rank| rank + 1);
    words(ranks.iter().map(|rank| Some(rank.unwrap_or(last))), descending)
}

/// Whether a typical text occurs three times or more. It then pays to sort only the distinct ones.
fn repeats_often(column: &Column, rows: usize) -> bool {
    if rows < 4096 {
        return false;
    }
    // Among 8√n of n rows, texts that each occur d times make about 32(d - 1) pairs.
    let size = 8 * rows.isqrt();
    let scattered =
        |index: usize| ((index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize % (rows / size);
    let sample: Vec<_> = (0..size).map(|index| (index * (rows / size) + scattered(index)) as u32).collect();
    let (_, distinct) = KeyTable::default().intern(&[column.gather(&sample)], size);
    size - distinct.len() >= 64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_comparing_values() {
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..300 {
            let rows = if round % 30 == 0 { 6000 } else { random.usize(0..60) };
            let mut column = |kind: u8| {
                let longest = random.usize(1..20);
                Column::from_values((0..rows).map(|_| {
                    let mut text = |letters: &[u8]| {
                        (0..random.usize(0..longest))
                            .map(|_| char::from(letters[random.usize(..letters.len())]))
                            .collect::<String>()
                    };
                    let value = match kind {
                        0 => Value::text(&text(b"aa\0")),
                        1 => Value::auto(&text(b"001.-x")),
                        2 => Value::auto(&format!("0{}", text(b"01"))),
                        3 => Value::whole([i64::MAX, i64::MIN + 1, random.i64(-3..3)][random.usize(..3)]),
                        4 => Value::float(f64::from(random.i8(-4..4)) / 3.0).unwrap(),
                        _ => Value::list([Value::Bool(random.bool())]),
                    };
                    if random.u8(..8) == 0 { Value::Null } else { value }
                }))
            };
            let batch = Batch::new(vec![column(round as u8 % 7), column((round / 7) as u8 % 6)], rows);
            let keys = [0, 1].map(|column| Key { column, descending: random.bool() });
            let key_of = |row: u32| batch.row(row as usize);
            let mut expected: Vec<u32> = (0..rows as u32).collect();
            expected.sort_by(|&first, &second| compare(&key_of(first), &key_of(second), &keys));
            let sorted = sort(&batch, &keys);
            assert_eq!(sorted.rows, expected, "round {round}");
            for place in 1..rows {
                let shared = key_of(expected[place - 1])
                    .iter()
                    .zip(key_of(expected[place]))
                    .take_while(|(first, second)| *first == second)
                    .count();
                assert_eq!(sorted.shared_keys[place] as usize, shared, "round {round}");
            }
        }
    }
}
