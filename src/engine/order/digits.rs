//! Turns a column into digits: integers or bytes whose plain order is the order of its values.

use super::sorting::sort_digits;
use crate::data::order::{Rank, Reading};
use crate::data::{Batch, Column, Numbers, Texts};
use crate::engine::keys::KeyTable;

/// A key may need several of these, the most significant first. One whose rows are all equal needs none.
pub(super) enum Digits<'a> {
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

pub(super) fn bits_of(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}

/// A column's digits, in the order of `Value`, but with null last in both directions.
pub(super) fn digits(column: &Column, rows: usize, descending: bool, may_repeat: bool) -> Vec<Digits<'_>> {
    // Flipping the sign bit makes signed integers order as unsigned ones.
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
                        .map_or_else(|| ranks_of_autos(texts, descending), |numbers| from_mantissas(numbers)),
                );
            }
            levels.push(Digits::Bytes { texts, descending });
            levels
        }
        Column::List(_) | Column::Values(_) => words(
            ranks((0..rows).map(|row| Some(column.value(row).sort_key()).filter(|key| !key.value.is_null())))
                .into_iter(),
            descending,
        ),
    }
}

/// Digits for numbers, where `None` is last. Counting from the least leaves fewer bits to sort.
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
    if bits > 0 { vec![Digits::Words { words, bits }] } else { Vec::new() }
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

/// Digits that put autos in the order of their ranks. The bytes of the text then settle what is left.
fn ranks_of_autos<'a>(texts: &Texts, descending: bool) -> Vec<Digits<'a>> {
    let all = || texts.iter().map(|text| text.map(Rank::of_auto));
    let time = |rank: Option<Rank>| match rank.map(|rank| rank.reading) {
        Some(Reading::Time(seconds, nanoseconds)) => {
            Some(Some((seconds as u64 ^ 1 << 63, u64::from(nanoseconds))))
        }
        Some(_) => None,
        None => Some(None),
    };
    // Two usual columns need no comparing: one of only times, and one whose other text is in order as it is.
    if let Some(times) = all().map(time).collect::<Option<Vec<_>>>() {
        let mut digits = words(times.iter().map(|time| time.map(|(seconds, _)| seconds)), descending);
        digits.extend(words(times.iter().map(|time| time.map(|(_, nanoseconds)| nanoseconds)), descending));
        return digits;
    }
    let mut has_times = false;
    let numbers = ranks(all().map(|rank| match rank?.reading {
        Reading::Number(number) => Some(number),
        other => {
            has_times |= other != Reading::Text;
            None
        }
    }));
    if has_times {
        return words(ranks(all()).into_iter(), descending);
    }
    let last = numbers.iter().flatten().max().map_or(0, |rank| rank + 1);
    words(numbers.iter().map(|rank| Some(rank.unwrap_or(last))), descending)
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
