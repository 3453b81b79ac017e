//! The hash table of a join: the right side in memory, with its rows listed by key.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::data::{BATCH_ROWS, Batch, BatchBuilder, Column};
use crate::engine::Push;
use crate::engine::keys::{ABSENT, KeyTable};
use crate::error::Stop;
use crate::jobs::JoinLayout;
use crate::syntax::tree::JoinKind;

/// The batches of both sides have the side's own columns, then its keys, then `extra_columns` more.
pub struct JoinTableBuilder {
    layout: JoinLayout,
    extra_columns: usize,
    keys: KeyTable,
    rows: BatchBuilder,
    /// The number of each row's key, or [`ABSENT`] for a row that can match nothing.
    groups: Vec<u32>,
}

pub struct JoinTable {
    layout: JoinLayout,
    extra_columns: usize,
    keys: KeyTable,
    /// The rows of the right side without their keys, and then one row of nulls.
    rows: Batch,
    /// The rows of key `k` are `by_key[starts[k]..starts[k + 1]]`. Both are empty if each key `k` has
    /// only the row `k`.
    starts: Vec<u32>,
    by_key: Vec<u32>,
    /// For a full join, whether each row has matched.
    matched: Vec<AtomicBool>,
}

/// The columns of a side without its keys, and its keys.
fn separate_keys(batch: &Batch, width: usize, keys: usize) -> (Vec<Column>, &[Column]) {
    let (own, others) = batch.columns.split_at(width);
    let (keys, extra) = others.split_at(keys);
    ([own, extra].concat(), keys)
}

impl JoinTableBuilder {
    /// With room for `capacity` rows, the table need not grow step by step.
    pub fn new(layout: JoinLayout, extra_columns: usize, capacity: usize) -> Self {
        Self {
            layout,
            extra_columns,
            keys: KeyTable::with_capacity(capacity),
            rows: BatchBuilder::default(),
            groups: Vec::with_capacity(capacity),
        }
    }

    pub fn add(&mut self, batch: &Batch) {
        let (columns, keys) = separate_keys(batch, self.layout.right_width, self.layout.key_count);
        let mut groups = self.keys.find_or_add(keys, batch.row_count).group_of_row;
        if !self.layout.nulls_match {
            for key in keys {
                for row in (0..batch.row_count).filter(|&row| key.is_null(row)) {
                    groups[row] = ABSENT;
                }
            }
        }
        self.groups.extend(groups);
        self.rows.extend(&columns, 0..batch.row_count);
    }

    /// Includes what [`Self::finish`] will add.
    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.rows.bytes() + 3 * size_of::<u32>() * self.groups.len()
    }

    pub fn finish(mut self) -> JoinTable {
        let Self { layout, extra_columns, .. } = self;
        self.rows.extend(&vec![Column::NULL; layout.right_width + extra_columns], 0..1);
        let has_one_row_per_key = self.groups.iter().copied().eq(0..self.keys.group_count() as u32);
        let (starts, by_key) = if has_one_row_per_key { Default::default() } else { self.sort_rows_by_key() };
        let mut matched = Vec::new();
        if layout.kind == JoinKind::Full {
            matched.resize_with(self.groups.len(), AtomicBool::default);
        }
        JoinTable {
            layout,
            extra_columns,
            keys: self.keys,
            rows: self.rows.finish(),
            starts,
            by_key,
            matched,
        }
    }

    /// A counting sort, which gives `starts` and `by_key`.
    fn sort_rows_by_key(&self) -> (Vec<u32>, Vec<u32>) {
        let rows = self.groups.iter().enumerate().filter(|(_, group)| **group != ABSENT);
        let mut starts = vec![0; self.keys.group_count() + 1];
        for (_, &group) in rows.clone() {
            starts[group as usize] += 1;
        }
        for group in 1..starts.len() {
            starts[group] += starts[group - 1];
        }
        // Each entry now holds the end of its key's rows. Filling from the back moves it to their start.
        let mut by_key = vec![0; starts[starts.len() - 1] as usize];
        for (row, &group) in rows.rev() {
            starts[group as usize] -= 1;
            by_key[starts[group as usize] as usize] = row as u32;
        }
        (starts, by_key)
    }
}

impl JoinTable {
    fn rows_of<'a>(&'a self, group: &'a u32) -> &'a [u32] {
        if *group == ABSENT {
            return &[];
        }
        if self.starts.is_empty() {
            return std::slice::from_ref(group);
        }
        let group = *group as usize;
        &self.by_key[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    /// Pushes the joined rows of a left batch: its columns without the keys, then those of the right side.
    pub fn probe(&self, batch: &Batch, push: Push) -> Result<(), Stop> {
        let (columns, keys) = separate_keys(batch, self.layout.left_width, self.layout.key_count);
        let groups = self.keys.find(keys, batch.row_count);
        let left = Batch::new(columns, batch.row_count);
        let row_of_nulls = [self.rows.row_count as u32 - 1];
        let mut left_rows = Vec::new();
        let mut right_rows = Vec::new();
        for (left_row, group) in (0..).zip(&groups) {
            let matches = match (self.layout.kind, self.rows_of(group)) {
                (JoinKind::Left | JoinKind::Full | JoinKind::Anti, []) | (JoinKind::Semi, [_, ..]) => {
                    &row_of_nulls
                }
                (JoinKind::Semi | JoinKind::Anti, _) => &[][..],
                (_, matches) => matches,
            };
            for &right_row in matches {
                left_rows.push(left_row);
                right_rows.push(right_row);
                if left_rows.len() == BATCH_ROWS {
                    push(self.join_rows(&left, &left_rows, &right_rows))?;
                    left_rows.clear();
                    right_rows.clear();
                }
            }
        }
        if left_rows.is_empty() { Ok(()) } else { push(self.join_rows(&left, &left_rows, &right_rows)) }
    }

    fn join_rows(&self, left: &Batch, left_rows: &[u32], right_rows: &[u32]) -> Batch {
        for matched in right_rows.iter().filter_map(|&row| self.matched.get(row as usize)) {
            matched.store(true, Ordering::Relaxed);
        }
        let mut joined = left.gather(left_rows);
        joined.columns.extend(self.rows.gather(right_rows).columns);
        joined
    }

    /// Pushes the right rows of a full join that no probe has matched, with nulls for the left side.
    pub fn push_unmatched(&self, push: Push) -> Result<(), Stop> {
        let is_unmatched = |&row: &u32| !self.matched[row as usize].load(Ordering::Relaxed);
        let rows: Vec<_> = (0..self.matched.len() as u32).filter(is_unmatched).collect();
        for rows in rows.chunks(BATCH_ROWS) {
            let mut columns = vec![Column::NULL; self.layout.left_width + self.extra_columns];
            columns.extend(self.rows.gather(rows).columns);
            push(Batch::new(columns, rows.len()))?;
        }
        Ok(())
    }
}
