//! Finds where rows belong among a few sorted keys, without sorting the rows.
//!
//! It is a binary search on sort codes. Only a row whose code equals that of a key needs its next code.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::codes::{Codes, repeats_often, sort_codes};
use super::sorting::{Level, common_bytes, levels};
use super::{Key, key_columns};
use crate::data::keys::KeyTable;
use crate::data::search::first_bytes;
use crate::data::{Batch, BatchBuilder, Column, pick};

/// The codes of this many rows stay in the processor's cache.
const ROWS_PER_SEARCH: usize = 1 << 14;

/// A code holds this many bytes of a text. Its last byte says how many of them the text has.
const BYTES_PER_CODE: usize = 7;

/// For each row, how many of the `splitters` come before its key. The splitters are in order. They have a
/// column for each of the first `keys`, and the other keys are ignored.
pub fn search(splitters: &Batch, batch: &Batch, keys: &[Key]) -> Vec<u32> {
    let keys = &keys[..splitters.columns.len()];
    let key_columns = key_columns(batch, keys);
    let has_text = key_columns.iter().any(|column| matches!(column, Column::Text(_)));
    if !has_text || !repeats_often(&key_columns, batch.row_count) {
        return search_each_row(splitters, &Batch::new(key_columns, batch.row_count), keys);
    }
    let found = KeyTable::default().find_or_add(&key_columns, batch.row_count);
    let distinct = Batch::new(key_columns, batch.row_count).gather(&found.rows_with_new_keys);
    pick(&search_each_row(splitters, &distinct, keys), &found.group_of_row)
}

/// Both batches have one column for each of `keys`.
fn search_each_row(splitters: &Batch, batch: &Batch, keys: &[Key]) -> Vec<u32> {
    let mut positions = Vec::with_capacity(batch.row_count);
    for start in (0..batch.row_count).step_by(ROWS_PER_SEARCH) {
        // Codes can be compared only within one column, so the splitters and the rows are put together.
        let mut both = BatchBuilder::default();
        both.extend(&splitters.columns, 0..splitters.row_count);
        both.extend(&batch.columns, start..batch.row_count.min(start + ROWS_PER_SEARCH));
        let both = both.finish();
        let codes_of = |(column, key): (_, &Key)| sort_codes(column, both.row_count, key.descending, false);
        let levels = levels(both.columns.iter().zip(keys).map(codes_of).collect(), u64::BITS);
        positions.extend_from_slice(&search_by_codes(&levels, splitters.row_count, both.row_count));
    }
    positions
}

/// Rows that equal these splitters in all codes so far. The next code is in `level`, after `depth` bytes.
struct Tie {
    splitters: Range<usize>,
    /// The rows of the splitters, and then the other rows.
    rows: Vec<u32>,
    level: usize,
    depth: usize,
}

/// The first `splitter_count` rows are the splitters. Gives the position of each row after them.
fn search_by_codes(levels: &[Level], splitter_count: usize, row_count: usize) -> Vec<u32> {
    let mut positions = vec![0; row_count];
    let all_rows = (0..row_count as u32).collect();
    let mut ties = vec![Tie { splitters: 0..splitter_count, rows: all_rows, level: 0, depth: 0 }];
    while let Some(mut tie) = ties.pop() {
        let Some(level) = levels.get(tie.level) else { continue };
        let codes = next_codes(&level.codes, &tie.rows, &mut tie.depth);
        let (splitter_codes, row_codes) = codes.split_at(tie.splitters.len());
        let mut equal_rows = vec![Vec::new(); splitter_codes.len()];
        let found = row_codes.iter().zip(count_lower(splitter_codes, row_codes));
        for (&row, (&code, position)) in tie.rows[splitter_codes.len()..].iter().zip(found) {
            positions[row as usize] = (tie.splitters.start + position) as u32;
            if splitter_codes.get(position) == Some(&code) {
                equal_rows[position].push(row);
            }
        }
        for (position, rows) in equal_rows.into_iter().enumerate().filter(|(_, rows)| !rows.is_empty()) {
            let code = splitter_codes[position];
            let end = splitter_codes.partition_point(|&splitter| splitter <= code);
            let splitters = tie.splitters.start + position..tie.splitters.start + end;
            let rows = (splitters.start as u32..splitters.end as u32).chain(rows).collect();
            ties.push(if may_have_more_bytes(&level.codes, code) {
                Tie { splitters, rows, level: tie.level, depth: tie.depth + BYTES_PER_CODE }
            } else {
                Tie { splitters, rows, level: tie.level + 1, depth: 0 }
            });
        }
    }
    positions.split_off(splitter_count)
}

/// For each code, how many of the sorted ones are lower. Each step of a binary search must wait for the step before
/// it, so several searches take their steps together.
fn count_lower(sorted: &[u64], codes: &[u64]) -> Vec<usize> {
    const SEARCHES: usize = 8;
    let mut padded = sorted.to_vec();
    padded.resize((sorted.len() + 1).next_power_of_two(), u64::MAX);
    let mask = padded.len() - 1;
    let padded = &padded[..=mask];
    let mut counts = Vec::with_capacity(codes.len() + SEARCHES);
    for codes in codes.chunks(SEARCHES) {
        let codes: [u64; SEARCHES] = std::array::from_fn(|index| codes.get(index).copied().unwrap_or(0));
        let mut lower = [0; SEARCHES];
        let mut step = padded.len() / 2;
        while step > 0 {
            for (lower, code) in lower.iter_mut().zip(codes) {
                // The mask changes nothing, and saves a bounds check.
                *lower =
                    select_unpredictable(padded[(*lower + step - 1) & mask] < code, *lower + step, *lower);
            }
            step /= 2;
        }
        counts.extend(lower);
    }
    counts.truncate(codes.len());
    counts
}

/// The code of each row. For text, `depth` first moves past the bytes that all these rows have in common.
fn next_codes(codes: &Codes, rows: &[u32], depth: &mut usize) -> Vec<u64> {
    match codes {
        Codes::Integers { integers, .. } => rows.iter().map(|&row| integers[row as usize]).collect(),
        Codes::Bytes { texts, descending } => {
            *depth += common_bytes(texts, rows, *depth);
            let flip = if *descending { u64::MAX } else { 0 };
            let code = |&row: &u32| {
                let slice = texts.slices[row as usize];
                let length = (slice.length as usize).saturating_sub(*depth).min(BYTES_PER_CODE);
                let bytes =
                    first_bytes(texts.buffer.as_bytes(), (slice.start as usize).wrapping_add(*depth), length);
                ((bytes as u64).swap_bytes() | length as u64) ^ flip
            };
            rows.iter().map(code).collect()
        }
    }
}

fn may_have_more_bytes(codes: &Codes, code: u64) -> bool {
    let Codes::Bytes { descending, .. } = codes else { return false };
    let length = if *descending { !code } else { code } as u8;
    usize::from(length) == BYTES_PER_CODE
}
