//! Sorts rows by several keys without comparing values.
//!
//! Each key becomes digits that order as it does. The first digits of each row and its position go into
//! one integer, and the integers are sorted. Rows that tie are then sorted by their next digits.

use std::cmp::Ordering;
use std::ops::Range;

use super::keys::KeyTable;
use crate::data::search::first_bytes;
use crate::data::{Batch, Column, Number, Numbers, Texts, Value, prefetch};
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

pub fn sort(batch: &Batch, keys: &[Key]) -> Sorted {
    sort_as(batch, keys, true)
}

/// For rows of which few have all their keys in common, as after a combiner.
pub fn sort_combined(batch: &Batch, keys: &[Key]) -> Sorted {
    sort_as(batch, keys, keys.len() > 1)
}

fn sort_as(batch: &Batch, keys: &[Key], may_repeat: bool) -> Sorted {
    let digits =
        keys.iter().map(|key| digits(&batch.columns[key.column], batch.rows, key.descending, may_repeat));
    sort_digits(digits.collect(), batch.rows)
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

/// Takes the digits of each key.
fn sort_digits(digits: Vec<Vec<Digits>>, rows: usize) -> Sorted {
    let mut sorted =
        Sorted { rows: (0..rows as u32).collect(), shared_keys: vec![digits.len() as u32; rows] };
    sorted.shared_keys.iter_mut().take(1).for_each(|shared| *shared = 0);
    let levels = levels(digits, 64 - bits_of(rows as u64));
    let mut ties = Vec::from_iter((rows > 1 && !levels.is_empty()).then_some(Tie {
        places: 0..rows,
        level: 0,
        depth: 0,
    }));
    let (mut narrow, mut spare, mut wide) = (Vec::new(), Vec::new(), Vec::new());
    // Each row's number is in the low bits, which also keeps equal rows in order.
    let row_bits = bits_of(rows as u64);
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

fn bits_of(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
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
        starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &number in numbers.iter() {
            spare[starts[digit(number)] as usize] = number;
            starts[digit(number)] += 1;
        }
        std::mem::swap(numbers, spare);
    }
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
            let sorted = sort_digits(
                vec![digits(&distinct.columns[0], distinct.rows, descending, false)],
                distinct.rows,
            );
            let mut ranks = vec![0; distinct.rows];
            sorted.rows.into_iter().zip(0u32..).for_each(|(group, rank)| ranks[group as usize] = rank);
            let words = groups.iter().map(|&group| ranks[group as usize].into()).collect();
            vec![Digits::Words { words, bits: bits_of(distinct.rows as u64) }]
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
    let bits = bits_of(words.iter().fold(0, |all, word| all | word));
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
