//! Builds the table of a join on all threads.
//!
//! The right side is taken some batches at a time. First the threads read one batch each. Then they take one
//! column each, and append those batches' rows to it.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering};

use super::columns::TableColumnBuilder;
use super::index::KeyIndex;
use super::inequalities::InequalityIndex;
use super::table::{JoinTable, RowsByKey, separate_keys};
use crate::data::keys::{ABSENT, NOT_WHOLE, ParallelKeyTableBuilder, whole_keys};
use crate::data::{Batch, BatchBuilder, Column};
use crate::error::Result;
use crate::jobs::JoinLayout;
use crate::syntax::tree::JoinKind;
use crate::threads::Threads;

const ROWS_PER_TASK: usize = 1 << 16;

/// The batches of both sides have the side's own columns, then its keys and bounds, then `extra_columns` more.
pub struct TableBuilder<'a> {
    pub layout: JoinLayout,
    pub extra_columns: usize,
    pub threads: &'a dyn Threads,
    pub row_count: usize,
    pub batch_count: usize,
    /// How many batches each thread reads before they are appended.
    pub batches_per_thread: usize,
    /// Gives the batch at a position. It may be asked twice for one.
    pub read: &'a (dyn Fn(usize) -> Result<Batch> + Sync),
}

/// One batch of the right side.
struct Part {
    columns: Vec<Column>,
    keys: Vec<Column>,
    bounds: Vec<Column>,
    rows: usize,
}

/// The keys of the rows so far.
enum Keys {
    None,
    Integers(Vec<i64>),
    General(Box<ParallelKeyTableBuilder>),
}

/// What one thread appends to.
enum Target<'a> {
    Keys(&'a mut Keys),
    Bounds(&'a mut BatchBuilder),
    Column(usize, &'a mut TableColumnBuilder),
}

impl TableBuilder<'_> {
    pub fn build(&self) -> Result<JoinTable> {
        let mut as_integers = self.layout.key_count == 1;
        loop {
            let mut keys = if self.layout.key_count == 0 && self.row_count > 0 {
                Keys::None
            } else if as_integers {
                Keys::Integers(Vec::with_capacity(self.row_count))
            } else {
                Keys::General(Box::new(ParallelKeyTableBuilder::with_capacity(self.row_count)))
            };
            let mut bounds = BatchBuilder::default();
            if let Some(columns) = self.collect(&mut keys, &mut bounds)? {
                return Ok(self.finish(keys, bounds.finish(), columns));
            }
            as_integers = false;
        }
    }

    /// Gives the columns of all rows. Returns `None` if the keys should be integers, and one is not.
    fn collect(&self, keys: &mut Keys, bounds: &mut BatchBuilder) -> Result<Option<Vec<TableColumnBuilder>>> {
        let mut columns = Vec::new();
        columns.resize_with(self.layout.right_width + self.extra_columns, || {
            TableColumnBuilder::new(self.row_count + 1)
        });
        let as_integers = matches!(keys, Keys::Integers(_));
        let step = self.batches_per_thread * self.threads.count();
        for first in (0..self.batch_count).step_by(step) {
            let positions = first..self.batch_count.min(first + step);
            let parts = self.threads.map(positions, |position| self.read_part(position, as_integers));
            let Some(parts) = parts.into_iter().collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };
            let targets = columns.iter_mut().enumerate().map(|(index, column)| Target::Column(index, column));
            self.threads
                .map([Target::Keys(keys), Target::Bounds(bounds)].into_iter().chain(targets), |target| {
                    self.append(target, &parts)
                });
        }
        Ok(Some(columns))
    }

    fn read_part(&self, position: usize, as_integers: bool) -> Result<Option<Part>> {
        let batch = (self.read)(position)?;
        let rows = batch.row_count;
        let (columns, keys, bounds) = separate_keys(&batch, self.layout.right_width, self.layout);
        let bounds = bounds.to_vec();
        if !as_integers {
            return Ok(Some(Part { columns, keys: keys.to_vec(), bounds, rows }));
        }
        let integers = whole_keys(&keys[0], rows);
        let matches_nothing = |row: usize| !self.layout.nulls_match && keys[0].is_null(row);
        if integers.contains(&NOT_WHOLE)
            && (0..rows).any(|row| integers[row] == NOT_WHOLE && !matches_nothing(row))
        {
            return Ok(None);
        }
        let key = match integers {
            Cow::Borrowed(_) => keys[0].clone(),
            Cow::Owned(integers) => Column::integers(integers),
        };
        Ok(Some(Part { columns, keys: vec![key], bounds, rows }))
    }

    fn append(&self, mut target: Target, parts: &[Part]) {
        for Part { columns, keys, bounds, rows } in parts {
            match &mut target {
                Target::Keys(Keys::Integers(integers)) => {
                    integers.extend_from_slice(&whole_keys(&keys[0], *rows))
                }
                Target::Keys(Keys::General(table)) => table.add(keys, *rows, self.layout.nulls_match),
                Target::Keys(Keys::None) => {}
                Target::Bounds(builder) => builder.extend(bounds, 0..*rows),
                Target::Column(index, column) => column.append(&columns[*index], *rows),
            }
        }
    }

    fn finish(&self, keys: Keys, bounds: Batch, mut columns: Vec<TableColumnBuilder>) -> JoinTable {
        let (index, groups) = match keys {
            Keys::Integers(integers) => KeyIndex::of_integers(integers, self.threads),
            Keys::General(builder) => {
                let (table, groups) = builder.finish(self.threads);
                (KeyIndex::General(table), groups)
            }
            Keys::None => (KeyIndex::NoKeys, vec![0; self.row_count]),
        };
        if matches!(self.layout.kind, JoinKind::Left | JoinKind::Full) {
            // A left row without a match is joined to this row.
            for column in &mut columns {
                column.append(&Column::NULL, 1);
            }
        }
        let columns = columns.into_iter().map(TableColumnBuilder::finish).collect();
        let rows_by_key = if self.layout.has_bounds() {
            let sorted = InequalityIndex::new(self.layout, bounds, groups, index.group_limit(), self.threads);
            RowsByKey::ByBounds(Box::new(sorted))
        } else {
            self.rows_by_key(&groups, &index)
        };
        JoinTable::new(self.layout, self.extra_columns, index, columns, self.row_count, rows_by_key)
    }

    fn rows_by_key(&self, groups: &[u32], index: &KeyIndex) -> RowsByKey {
        let group_count = index.group_limit();
        if let KeyIndex::NoKeys = index {
            return if groups.len() == 1 {
                RowsByKey::InOrder
            } else {
                sort_rows_by_key(groups, group_count)
            };
        }
        let only_filters = matches!(self.layout.kind, JoinKind::Semi | JoinKind::Anti);
        if only_filters || (0..).zip(groups).all(|(row, &group)| group == row || group == ABSENT) {
            return RowsByKey::InOrder;
        }
        // In a hash table, a row whose key is unique is its own group.
        let is_hashed = !matches!(index, KeyIndex::Dense(_));
        if is_hashed || groups.iter().filter(|&&group| group != ABSENT).count() > group_count {
            return sort_rows_by_key(groups, group_count);
        }
        let rows: Vec<AtomicU32> = (0..group_count).map(|_| AtomicU32::new(0)).collect();
        self.threads.map(groups.chunks(ROWS_PER_TASK).enumerate(), |(task, groups)| {
            for (row, &group) in ((task * ROWS_PER_TASK) as u32..).zip(groups) {
                if let Some(row_of_group) = rows.get(group as usize) {
                    row_of_group.store(row, Ordering::Relaxed);
                }
            }
        });
        RowsByKey::One(rows.into_iter().map(AtomicU32::into_inner).collect())
    }
}

fn sort_rows_by_key(groups: &[u32], group_count: usize) -> RowsByKey {
    let (starts, rows) = rows_of_groups(groups, group_count);
    RowsByKey::Many { starts, rows }
}

/// A counting sort. It gives where each group starts, and then the rows. See [`RowsByKey::Many`].
pub fn rows_of_groups(groups: &[u32], group_count: usize) -> (Vec<u32>, Vec<u32>) {
    let grouped = groups.iter().enumerate().filter(|(_, group)| **group != ABSENT);
    let mut starts = vec![0; group_count + 1];
    for (_, &group) in grouped.clone() {
        starts[group as usize] += 1;
    }
    for group in 1..starts.len() {
        starts[group] += starts[group - 1];
    }
    // Each entry now holds the end of its key's rows. Filling from the back moves it to their start.
    let mut rows = vec![0; starts[group_count] as usize];
    for (row, &group) in grouped.rev() {
        starts[group as usize] -= 1;
        rows[starts[group as usize] as usize] = row as u32;
    }
    (starts, rows)
}
