//! A join's right side in memory, with its rows listed by key.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::data::{BATCH_ROWS, Batch, BatchBuilder, Column};
use crate::engine::Push;
use crate::engine::keys::{ABSENT, KeyTable};
use crate::error::Result;
use crate::jobs::Join;
use crate::syntax::tree::JoinKind;

/// Collects the right side. Its batches have the side's own columns, then its keys, then any others.
pub struct TableBuilder<'a> {
    join: &'a Join,
    keys: KeyTable,
    rows: BatchBuilder,
    /// Each row's key, or [`ABSENT`] for a row that can match nothing.
    groups: Vec<u32>,
}

pub struct Table<'a> {
    join: &'a Join,
    keys: KeyTable,
    /// The right side's rows without their keys, and then one of nulls.
    rows: Batch,
    /// The rows of key `k` are `by_key[starts[k]..starts[k + 1]]`. Both are empty if `k` is the row itself.
    starts: Vec<u32>,
    by_key: Vec<u32>,
    /// For a full join, whether each row has matched.
    matched: Vec<AtomicBool>,
}

/// The columns of a side without its keys, and its keys.
fn parted<'b>(batch: &'b Batch, width: usize, join: &Join) -> (Vec<Column>, &'b [Column]) {
    let (own, rest) = batch.columns.split_at(width);
    let (keys, others) = rest.split_at(join.keys);
    ([own, others].concat(), keys)
}

impl<'a> TableBuilder<'a> {
    pub fn new(join: &'a Join) -> Self {
        Self { join, keys: KeyTable::default(), rows: BatchBuilder::default(), groups: Vec::new() }
    }

    /// Makes room for so many rows, so that the table need not grow step by step.
    pub fn expecting(self, rows: usize) -> Self {
        Self { keys: KeyTable::with_capacity(rows), groups: Vec::with_capacity(rows), ..self }
    }

    pub fn add(&mut self, batch: &Batch) {
        let (columns, keys) = parted(batch, self.join.right_width, self.join);
        let (mut groups, _) = self.keys.intern(keys, batch.rows);
        for key in keys.iter().filter(|_| !self.join.nulls_match) {
            (0..batch.rows).filter(|&row| key.is_null(row)).for_each(|row| groups[row] = ABSENT);
        }
        self.groups.extend(groups);
        self.rows.extend(&columns, 0..batch.rows);
    }

    pub fn bytes(&self) -> usize {
        self.keys.bytes() + self.rows.bytes() + 3 * size_of::<u32>() * self.groups.len()
    }

    /// `others` is the number of columns that follow the keys.
    pub fn finish(mut self, others: usize) -> Table<'a> {
        self.rows.extend(&vec![Column::NULL; self.join.right_width + others], 0..1);
        let (mut starts, mut by_key) = (Vec::new(), Vec::new());
        if !self.groups.iter().copied().eq(0..self.keys.groups() as u32) {
            // A counting sort. Filling from the back leaves each key's end at its start.
            let rows = || self.groups.iter().enumerate().filter(|(_, group)| **group != ABSENT);
            starts = vec![0; self.keys.groups() + 1];
            rows().for_each(|(_, &group)| starts[group as usize] += 1);
            (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
            by_key = vec![0; starts[starts.len() - 1] as usize];
            for (row, &group) in rows().rev() {
                starts[group as usize] -= 1;
                by_key[starts[group as usize] as usize] = row as u32;
            }
        }
        let matched = self
            .groups
            .iter()
            .filter(|_| self.join.kind == JoinKind::Full)
            .map(|_| AtomicBool::new(false))
            .collect();
        Table { join: self.join, keys: self.keys, rows: self.rows.finish(), starts, by_key, matched }
    }
}

impl Table<'_> {
    fn rows_of<'s>(&'s self, group: &'s u32) -> &'s [u32] {
        match *group as usize {
            _ if *group == ABSENT => &[],
            _ if self.starts.is_empty() => std::slice::from_ref(group),
            group => &self.by_key[self.starts[group] as usize..self.starts[group + 1] as usize],
        }
    }

    /// Pushes the joined rows of a left batch: its columns but for the keys, then the right side's.
    pub fn probe(&self, batch: &Batch, push: Push) -> Result<()> {
        let (columns, keys) = parted(batch, self.join.left_width, self.join);
        let (groups, left) = (self.keys.find(keys, batch.rows), Batch::new(columns, batch.rows));
        let nulls = [self.rows.rows as u32 - 1];
        let (mut left_rows, mut right_rows) = (Vec::new(), Vec::new());
        let mut flush = |left_rows: &mut Vec<u32>, right_rows: &mut Vec<u32>| {
            let mut joined = left.gather(left_rows);
            joined.columns.extend(self.rows.gather(right_rows).columns);
            right_rows
                .iter()
                .filter_map(|&row| self.matched.get(row as usize))
                .for_each(|matched| matched.store(true, Ordering::Relaxed));
            left_rows.clear();
            right_rows.clear();
            if joined.rows > 0 { push(joined) } else { Ok(()) }
        };
        for (row, group) in (0..).zip(&groups) {
            let partners = match (self.join.kind, self.rows_of(group)) {
                (JoinKind::Left | JoinKind::Full | JoinKind::Anti, []) | (JoinKind::Semi, [_, ..]) => &nulls,
                (JoinKind::Semi | JoinKind::Anti, _) => &[][..],
                (_, partners) => partners,
            };
            for &partner in partners {
                left_rows.push(row);
                right_rows.push(partner);
                if left_rows.len() == BATCH_ROWS {
                    flush(&mut left_rows, &mut right_rows)?;
                }
            }
        }
        flush(&mut left_rows, &mut right_rows)
    }

    /// After all probes of a full join: the right rows that matched nothing, after so many null columns.
    pub fn push_unmatched(&self, left_columns: usize, push: Push) -> Result<()> {
        let rows: Vec<_> = (0..)
            .zip(&self.matched)
            .filter(|(_, matched)| !matched.load(Ordering::Relaxed))
            .map(|(row, _)| row)
            .collect();
        rows.chunks(BATCH_ROWS).try_for_each(|rows| {
            push(Batch::new(
                [vec![Column::NULL; left_columns], self.rows.gather(rows).columns].concat(),
                rows.len(),
            ))
        })
    }
}
