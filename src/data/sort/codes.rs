//! Turns a column into codes: integers or bytes whose plain order is the order of its values.

use super::sorting::sort_by_codes;
use crate::data::keys::{KeyTable, Lookup, gather_all};
use crate::data::order::{ParsedText, Rank};
use crate::data::{Batch, Column, Numbers, Texts};

/// One code for each row. A key may need several, the most significant first. It needs none if all
/// its rows are equal.
pub(super) enum Codes<'a> {
    /// A number for each row, below `1 << bits`.
    Integers {
        integers: Vec<u64>,
        bits: u32,
    },
    Bytes {
        texts: &'a Texts,
        descending: bool,
    },
}

/// How many bits a number needs.
pub(super) fn bits_of(number: u64) -> u32 {
    u64::BITS - number.leading_zeros()
}

/// Floats order as integers if all bits of a negative one are flipped, and the sign bit of any other.
#[inline]
pub fn float_code(float: f64) -> u64 {
    let flipped_bits = (float.to_bits() as i64 >> 63) as u64 | 1 << 63;
    float.to_bits() ^ flipped_bits
}

/// Like [`float_code`], but signed. NaN, which stands for null, gives [`Numbers::NULL`].
#[inline]
pub fn signed_float_code(float: f64) -> i64 {
    // Adding zero turns a negative zero into zero.
    if float.is_nan() { Numbers::NULL } else { flip_if_negative((float + 0.0).to_bits() as i64) }
}

/// The float that has this [`signed_float_code`].
#[inline]
pub fn float_of_signed_code(code: i64) -> f64 {
    if code == Numbers::NULL { f64::NAN } else { f64::from_bits(flip_if_negative(code) as u64) }
}

/// A float has a sign and a size. The sizes of negative floats are in the wrong order, so their bits are flipped.
#[inline]
fn flip_if_negative(bits: i64) -> i64 {
    bits ^ (bits >> 63 & i64::MAX)
}

/// A column's codes, in the order of `Value`, but with null last in both directions.
pub(super) fn sort_codes(column: &Column, rows: usize, descending: bool, may_repeat: bool) -> Vec<Codes<'_>> {
    // Flipping the sign bit makes signed integers order as unsigned ones.
    let from_mantissas = |numbers: &Numbers| {
        let ordered =
            |&mantissa: &i64| if mantissa == Numbers::NULL { None } else { Some(mantissa as u64 ^ 1 << 63) };
        integer_codes(numbers.mantissas.iter().map(ordered), descending)
    };
    match column {
        Column::Constant(_) => Vec::new(),
        Column::Number(numbers) | Column::Time(numbers, _) => from_mantissas(numbers),
        Column::NullableBool(flags) => {
            integer_codes(flags.iter().map(|flag| flag.map(u64::from)), descending)
        }
        Column::Bool(flags) => integer_codes(flags.iter().map(|&flag| Some(flag.into())), descending),
        Column::Float(floats) => {
            let ordered = |&float: &f64| if float.is_nan() { None } else { Some(float_code(float)) };
            integer_codes(floats.iter().map(ordered), descending)
        }
        Column::Text(_) if may_repeat && repeats_often(std::slice::from_ref(column), rows) => {
            ranks_of_repeated_texts(column, rows, descending)
        }
        Column::Text(texts) => {
            // Nulls are told apart first. Then `auto`s go by the number or time that they stand for, and last by bytes.
            let mut codes = Vec::new();
            if texts.slices.iter().any(|slice| slice.is_null()) {
                codes = integer_codes(texts.slices.iter().map(|slice| Some(slice.is_null().into())), false);
            }
            if texts.kind.is_auto() {
                codes.extend(match texts.numbers() {
                    Some(numbers) => from_mantissas(numbers),
                    None if let Some(Column::Time(seconds, _)) = texts.times() => from_mantissas(seconds),
                    None => ranks_of_autos(texts, descending),
                });
            }
            codes.push(Codes::Bytes { texts, descending });
            codes
        }
        Column::List(_) | Column::Record(_) | Column::Values(_) => {
            let values = (0..rows).map(|row| column.value(row));
            let keys = values.map(|value| if value.is_null() { None } else { Some(value.sort_key()) });
            integer_codes(ranks(keys).into_iter(), descending)
        }
    }
}

/// Sorts only the distinct texts, and gives each row the rank of its text.
fn ranks_of_repeated_texts<'a>(column: &Column, rows: usize, descending: bool) -> Vec<Codes<'a>> {
    let Lookup { group_of_row: groups, rows_with_new_keys: first_rows } =
        KeyTable::default().find_or_add(std::slice::from_ref(column), rows);
    let distinct = Batch::new(vec![column.clone()], rows).copy(first_rows.iter().map(|&row| row as usize));
    let sorted = sort_by_codes(
        vec![sort_codes(&distinct.columns[0], distinct.row_count, descending, false)],
        distinct.row_count,
    );
    let mut ranks = vec![0; distinct.row_count];
    for (group, rank) in sorted.rows.into_iter().zip(0u32..) {
        ranks[group as usize] = rank;
    }
    let integers = groups.iter().map(|&group| ranks[group as usize].into()).collect();
    vec![Codes::Integers { integers, bits: bits_of(distinct.row_count as u64) }]
}

/// The codes of numbers, with `None` last. Subtracting the smallest number leaves fewer bits to sort.
fn integer_codes<'a>(numbers: impl Iterator<Item = Option<u64>> + Clone, descending: bool) -> Vec<Codes<'a>> {
    let (low, high) = numbers
        .clone()
        .flatten()
        .fold((u64::MAX, 0), |(low, high), number| (low.min(number), high.max(number)));
    let none = high.saturating_sub(low).saturating_add(1);
    let integers: Vec<_> = numbers
        .map(|number| number.map_or(none, |number| if descending { high - number } else { number - low }))
        .collect();
    let bits = bits_of(integers.iter().fold(0, |all, integer| all | integer));
    if bits > 0 { vec![Codes::Integers { integers, bits }] } else { Vec::new() }
}

/// The position of each value among the sorted distinct values.
fn ranks<T: Ord>(values: impl Iterator<Item = Option<T>>) -> Vec<Option<u64>> {
    let mut ranks = Vec::new();
    let mut sorted = Vec::new();
    for (row, value) in values.enumerate() {
        ranks.push(None);
        if let Some(value) = value {
            sorted.push((value, row));
        }
    }
    sorted.sort_unstable();
    for (rank, equal) in (0..).zip(sorted.chunk_by(|first, second| first.0.cmp(&second.0).is_eq())) {
        for (_, row) in equal {
            ranks[*row] = Some(rank);
        }
    }
    ranks
}

/// Codes that order `auto`s by the number or time that they stand for. Their bytes decide the ties later.
fn ranks_of_autos<'a>(texts: &Texts, descending: bool) -> Vec<Codes<'a>> {
    let all = || texts.iter().map(|text| text.map(Rank::of_auto));
    // Words are the usual case, and only their bytes order them.
    if (0..texts.slices.len()).all(|row| ParsedText::is_surely_text(texts.bytes(row).unwrap_or_default())) {
        return Vec::new();
    }
    // The outer `None` is a cell that is no time, and the inner one is null.
    let time = |rank: Option<Rank>| match rank.map(|rank| rank.parsed) {
        Some(ParsedText::Time(seconds, nanoseconds)) => {
            Some(Some((seconds as u64 ^ 1 << 63, u64::from(nanoseconds))))
        }
        Some(_) => None,
        None => Some(None),
    };
    // A column of only times needs no comparisons, because times are integers.
    if let Some(times) = all().map(time).collect::<Option<Vec<_>>>() {
        let mut codes = integer_codes(times.iter().map(|time| time.map(|(seconds, _)| seconds)), descending);
        codes.extend(integer_codes(
            times.iter().map(|time| time.map(|(_, nanoseconds)| nanoseconds)),
            descending,
        ));
        return codes;
    }
    // Without times, only the numbers need ranks. All other text comes after them, in the order of its bytes.
    let mut has_times = false;
    let numbers = ranks(all().map(|rank| match rank?.parsed {
        ParsedText::Number(number) => Some(number),
        other => {
            has_times |= other != ParsedText::Text;
            None
        }
    }));
    if has_times {
        return integer_codes(ranks(all()).into_iter(), descending);
    }
    let last = numbers.iter().flatten().max().map_or(0, |rank| rank + 1);
    integer_codes(numbers.iter().map(|rank| Some(rank.unwrap_or(last))), descending)
}

/// Whether a typical key occurs three times or more. Then it is faster to work only on the distinct ones.
pub(super) fn repeats_often(columns: &[Column], rows: usize) -> bool {
    if rows < 4096 {
        return false;
    }
    // This is the birthday problem: in a sample of 8√n of n rows, texts that each occur d times make about 32(d - 1) pairs.
    let sample = sample_rows(rows, 8 * rows.isqrt());
    let distinct =
        KeyTable::default().find_or_add(&gather_all(columns, &sample), sample.len()).rows_with_new_keys;
    sample.len() - distinct.len() >= 64
}

/// At most `size` different rows, spread over all rows. The gaps vary, so that no pattern in the rows is followed.
pub fn sample_rows(rows: usize, size: usize) -> Vec<u32> {
    let size = size.min(rows);
    let scattered =
        |index: usize| ((index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize % (rows / size);
    (0..size)
        .map(|index| (index as u64 * rows as u64 / size as u64) as u32 + scattered(index) as u32)
        .collect()
}
