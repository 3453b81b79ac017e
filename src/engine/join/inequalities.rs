//! Finds the right rows that meet the inequalities of a left row.
//!
//! The rows of each key are sorted by their first bound. So those that meet the first inequality are the first few,
//! and a binary search finds where they end. Among them, a tree of minima finds each that also meets the second
//! inequality, in logarithmic time. Further inequalities are tested on the rows that are found.

use std::hint::select_unpredictable;

use super::bounds::{Bounds, NO_CODE};
use super::build::rows_of_groups;
use super::min_tree::MinTree;
use crate::data::keys::ABSENT;
use crate::data::{Batch, Column};
use crate::jobs::JoinLayout;
use crate::plan::Inequality;
use crate::threads::Threads;

pub struct InequalityIndex {
    bounds: Vec<Bounds>,
    /// The group `k` has the *places* `starts[k]..starts[k + 1]`.
    starts: Vec<u32>,
    /// For each place, its row and the code of its first bound.
    rows: Vec<u32>,
    first_codes: Vec<i64>,
    second_codes: Option<SecondCodes>,
}

struct SecondCodes {
    tree: MinTree,
    /// For each place, the lowest code of its group up to there. It tells when no match is left.
    lowest_so_far: Vec<i64>,
}

/// The matches of a batch of left rows.
pub struct Search<'a> {
    index: &'a InequalityIndex,
    /// For each left row, the first place that meets its first inequality, and the place after the last.
    starts: Vec<u32>,
    ends: Vec<u32>,
    /// For each inequality, the limit of each left row.
    limits: Vec<Vec<i64>>,
}

impl InequalityIndex {
    /// `groups` has the group of each right row's key.
    pub fn new(
        layout: JoinLayout,
        mut columns: Batch,
        mut groups: Vec<u32>,
        group_count: usize,
        threads: &dyn Threads,
    ) -> Self {
        // A batch without rows may have no columns either.
        columns.columns.resize(layout.tests().count(), Column::NULL);
        let tests: Vec<_> = layout.tests().zip(columns.columns).collect();
        let bounds = threads.map(tests, |(test, column)| Bounds::new(test, column, groups.len()));
        for (row, group) in (0..).zip(&mut groups) {
            if bounds.iter().any(|bounds| bounds.code(row) == NO_CODE) {
                *group = ABSENT;
            }
        }
        let (starts, rows) = rows_of_groups(&groups, group_count);

        // The last place is the nearest match. Among equal bounds, a search for the earliest wants the first row.
        let wants_first_row = layout.is_asof
            && layout.tests().take(1).all(|test| !Inequality::wants_small_right(test.operator));
        let flip = if wants_first_row { u32::MAX } else { 0 };
        let mut entries: Vec<_> =
            rows.into_iter().map(|row| (groups[row as usize], bounds[0].code(row), row ^ flip)).collect();
        sort_in_parallel(&mut entries, threads);
        let (first_codes, rows): (Vec<_>, Vec<_>) =
            entries.into_iter().map(|(_, code, row)| (code, row ^ flip)).unzip();

        let second_codes = bounds.get(1).map(|second| {
            let codes: Vec<_> = rows.iter().map(|&row| second.code(row)).collect();
            let mut lowest_so_far = codes.clone();
            for group in starts.windows(2) {
                for place in group[0] as usize + 1..group[1] as usize {
                    lowest_so_far[place] = lowest_so_far[place].min(lowest_so_far[place - 1]);
                }
            }
            SecondCodes { tree: MinTree::new(codes), lowest_so_far }
        });
        Self { bounds, starts, rows, first_codes, second_codes }
    }

    /// Takes the group and the bounds of each left row.
    pub fn search(&self, groups: &[u32], left_bounds: &[Column]) -> Search<'_> {
        /// Each step of a binary search waits for memory, so several searches take their steps together.
        const SEARCHES: usize = 32;
        let limits = self.limits(left_bounds, groups.len());
        let places = |&group: &u32| match group {
            ABSENT => (0, 0),
            _ => (self.starts[group as usize], self.starts[group as usize + 1] - self.starts[group as usize]),
        };
        let (starts, mut lengths): (Vec<_>, Vec<_>) = groups.iter().map(places).unzip();
        let mut ends = starts.clone();
        for ((ends, lengths), limits) in
            ends.chunks_mut(SEARCHES).zip(lengths.chunks_mut(SEARCHES)).zip(limits[0].chunks(SEARCHES))
        {
            let longest = lengths.iter().copied().max().unwrap_or(0);
            for _ in 0..u32::BITS - longest.leading_zeros() {
                for ((end, length), &limit) in ends.iter_mut().zip(&mut *lengths).zip(limits) {
                    let middle = (*end + *length / 2) as usize;
                    let holds = self.first_codes.get(middle).is_some_and(|&code| code <= limit);
                    *end += select_unpredictable(holds, length.div_ceil(2), 0);
                    *length /= 2;
                }
            }
        }
        Search { index: self, starts, ends, limits }
    }

    /// For each row of left bounds, whether each of its inequalities holds for some right row.
    pub fn may_match(&self, left_bounds: &Batch) -> Vec<bool> {
        let mut flags = vec![true; left_bounds.row_count];
        for (bounds, limits) in
            self.bounds.iter().zip(self.limits(&left_bounds.columns, left_bounds.row_count))
        {
            let lowest = self.rows.iter().map(|&row| bounds.code(row)).min();
            for (flag, limit) in flags.iter_mut().zip(limits) {
                *flag &= lowest.is_some_and(|lowest| lowest <= limit);
            }
        }
        flags
    }

    fn limits(&self, left_bounds: &[Column], rows: usize) -> Vec<Vec<i64>> {
        self.bounds.iter().zip(left_bounds).map(|(bounds, left)| bounds.limits(left, rows)).collect()
    }
}

impl Search<'_> {
    /// The right rows that match a left row, from the nearest to the farthest by the first bound.
    #[inline]
    pub fn matches(&self, left_row: usize) -> impl Iterator<Item = u32> {
        let InequalityIndex { bounds, rows, second_codes, .. } = self.index;
        let start = self.starts[left_row] as usize;
        let mut end = self.ends[left_row] as usize;
        let next_row = move || {
            end = match second_codes {
                _ if end == start => return None,
                None => end - 1,
                Some(codes) if codes.lowest_so_far[end - 1] > self.limits[1][left_row] => return None,
                Some(codes) => codes.tree.last_at_most(end, self.limits[1][left_row])?,
            };
            Some(rows[end])
        };
        std::iter::from_fn(next_row).filter(move |&row| {
            bounds
                .iter()
                .zip(&self.limits)
                .skip(2)
                .all(|(bounds, limits)| bounds.code(row) <= limits[left_row])
        })
    }

    /// For each left row, its nearest match or [`ABSENT`].
    pub fn nearest_matches(&self) -> Vec<u32> {
        (0..self.ends.len()).map(|left_row| self.matches(left_row).next().unwrap_or(ABSENT)).collect()
    }
}

/// Divides the items at their median until each thread has a part, and then sorts the parts.
fn sort_in_parallel<T: Ord + Send>(items: &mut [T], threads: &dyn Threads) {
    const MIN_ITEMS_TO_DIVIDE: usize = 1 << 15;
    if items.is_sorted() {
        return;
    }
    let mut parts = vec![items];
    while parts.len() < threads.count() && parts[0].len() >= MIN_ITEMS_TO_DIVIDE {
        let halves = threads.map(parts, |part| {
            let (lower, _, higher) = part.select_nth_unstable(part.len() / 2);
            [lower, higher]
        });
        parts = halves.into_iter().flatten().collect();
    }
    threads.map(parts, <[T]>::sort_unstable);
}
