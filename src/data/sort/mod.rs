//! Sorts rows by several keys without comparing values.
//!
//! `codes` turns each key into *sort codes*: integers or bytes that have the same order as the key.
//! `sorting` sorts the rows by those codes, and `search` finds their places among sorted keys.

mod codes;
mod search;
mod sorting;

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use self::codes::sort_codes;
pub use self::codes::{float_code, float_of_signed_code, sample_rows, signed_float_code};
pub use self::search::search;
use self::sorting::sort_by_codes;
use crate::data::{Batch, Column, Value};

/// A column to sort by.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub column: usize,
    pub descending: bool,
}

impl Key {
    pub fn ascending(columns: impl IntoIterator<Item = usize>) -> Vec<Self> {
        columns.into_iter().map(|column| Self { column, descending: false }).collect()
    }
}

/// The columns that these keys name, in the order of the keys.
pub fn key_columns(batch: &Batch, keys: &[Key]) -> Vec<Column> {
    keys.iter().map(|key| batch.columns[key.column].clone()).collect()
}

pub struct Sorted {
    /// The rows in order. The sort is stable: rows with equal keys stay in the order they had.
    pub rows: Vec<u32>,
    /// For each of `rows`, how many of its first keys are equal to those of the row before it.
    pub equal_key_counts: Vec<u32>,
}

pub fn sort(batch: &Batch, keys: &[Key]) -> Sorted {
    sort_rows(batch, keys, true)
}

/// The same order as [`sort`], without first looking for texts that repeat often. After a combiner a key
/// occurs only once in each run, so that search would seldom save time.
pub fn sort_combined(batch: &Batch, keys: &[Key]) -> Sorted {
    sort_rows(batch, keys, keys.len() > 1)
}

fn sort_rows(batch: &Batch, keys: &[Key], keys_may_repeat: bool) -> Sorted {
    let codes = keys
        .iter()
        .map(|key| sort_codes(&batch.columns[key.column], batch.row_count, key.descending, keys_may_repeat));
    sort_by_codes(codes.collect(), batch.row_count)
}

/// Compares two keys in the order that [`sort`] gives. It stops at the end of the shorter key.
pub fn compare(first: &[Value], second: &[Value], keys: &[Key]) -> Ordering {
    for ((first, second), key) in first.iter().zip(second).zip(keys) {
        // Null is last in both directions.
        let order = if key.descending && !first.is_null() && !second.is_null() {
            second.cmp(first)
        } else {
            first.cmp(second)
        };
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::data::Column;

    /// Values of one of nine kinds, with nulls and many ties.
    pub fn random_column(random: &mut fastrand::Rng, kind: usize, rows: usize) -> Column {
        let kind = kind % 9;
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
                3 => Value::integer([i64::MAX, i64::MIN + 1, random.i64(-3..3)][random.usize(..3)]),
                4 => Value::float(f64::from(random.i8(-4..4)) / 3.0).unwrap(),
                5 | 6 => {
                    let clock =
                        ["", " 01:00", "T01:00:00.5", "T02:00+01:00", "T00:30-23:00"][random.usize(..5)];
                    let time = format!("19{}-01-0{}{clock}", random.u8(69..71), random.u8(1..3));
                    let others = ["7", "1970-01", "x", &time];
                    Value::auto(others[if kind == 5 { 3 } else { random.usize(..4) }])
                }
                _ => Value::list([Value::Bool(random.bool())]),
            };
            if random.u8(..8) == 0 { Value::Null } else { value }
        }))
    }

    #[test]
    fn agrees_with_comparing_values() {
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..300 {
            let rows = if round % 30 == 0 { 6000 } else { random.usize(0..60) };
            let batch = Batch::new(
                [round, round / 9].map(|kind| random_column(&mut random, kind, rows)).into(),
                rows,
            );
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
                assert_eq!(sorted.equal_key_counts[place] as usize, shared, "round {round}");
            }
        }
    }

    #[test]
    fn search_agrees_with_comparing_values() {
        let mut random = fastrand::Rng::with_seed(5);
        for round in 0..300 {
            let rows = if round % 100 == 0 { 20_000 } else { random.usize(1..200) };
            let batch = Batch::new(
                [round, round / 9].map(|kind| random_column(&mut random, kind, rows)).into(),
                rows,
            );
            let keys = [0, 1].map(|column| Key { column, descending: random.bool() });
            let sample = batch.gather(&sample_rows(rows, random.usize(1..20)));
            let splitters = sample.gather(&sort(&sample, &keys).rows);
            let splitter_keys: Vec<_> = splitters.each_row().collect();
            let position = |row: Vec<Value>| {
                splitter_keys.partition_point(|splitter| compare(splitter, &row, &keys).is_lt()) as u32
            };
            assert_eq!(search(&splitters, &batch, &keys), batch.each_row().map(position).collect::<Vec<_>>());
        }
    }
}
