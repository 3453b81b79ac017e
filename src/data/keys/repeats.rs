//! A short cut for keys that come in runs, as they do after a sort, a join or an `explode`.
//!
//! Only the first row of each run needs the hash table.

use crate::data::search::first_bytes;
use crate::data::{Column, Slice};

/// This many rows show whether a batch has runs.
const SAMPLE_ROWS: usize = 64;

/// For each row, whether it starts a run. A new run may have the key of the run before it.
/// `None` if there are too many runs to gain anything.
pub(super) fn find_runs(columns: &[Column], rows: usize) -> Option<Vec<bool>> {
    if columns.is_empty() {
        return None;
    }
    let sample = run_starts(columns, rows.min(SAMPLE_ROWS))?;
    let run_count = sample.iter().filter(|&&starts_run| starts_run).count();
    if 2 * run_count <= sample.len() { run_starts(columns, rows) } else { None }
}

/// Gives each row the group of its run.
pub(super) fn repeat_for_runs(group_of_run: &[u32], starts_run: &[bool]) -> Vec<u32> {
    let mut run_count = 0;
    let group = |&starts_run: &bool| {
        run_count += usize::from(starts_run);
        group_of_run[run_count - 1]
    };
    starts_run.iter().map(group).collect()
}

fn run_starts(columns: &[Column], rows: usize) -> Option<Vec<bool>> {
    let mut starts = vec![false; rows];
    *starts.first_mut()? = true;
    for column in columns {
        match column {
            Column::Constant(_) => {}
            Column::Number(numbers) | Column::Time(numbers, _) => {
                mark_changes(&mut starts, &numbers.mantissas, |first, second| first != second)
            }
            Column::Text(texts) => {
                let buffer = texts.buffer.as_bytes();
                let differ = |first: &Slice, second: &Slice| {
                    let bytes =
                        |slice: &Slice| first_bytes(buffer, slice.start as usize, slice.length as usize);
                    match first.length {
                        _ if first == second => false,
                        1..16 => first.length != second.length || bytes(first) != bytes(second),
                        _ => buffer.get(first.range()) != buffer.get(second.range()),
                    }
                };
                mark_changes(&mut starts, &texts.slices, differ)
            }
            _ => return None,
        }
    }
    Some(starts)
}

#[inline]
fn mark_changes<T>(starts: &mut [bool], items: &[T], differ: impl Fn(&T, &T) -> bool) {
    for (starts_run, [before, item]) in starts[1..].iter_mut().zip(items.array_windows()) {
        *starts_run |= differ(before, item);
    }
}
