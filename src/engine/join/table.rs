//! The table of a join: the right side in memory, with its rows listed by key.

use std::sync::atomic::{AtomicBool, Ordering};

use super::columns::TableColumn;
use super::index::KeyIndex;
use super::inequalities::{InequalityIndex, Search};
use crate::data::keys::ABSENT;
use crate::data::{Batch, Column, Texts, prefetch_all, rows_where};
use crate::engine::Push;
use crate::engine::fitting::{gathered_row_bytes, rows_per_batch};
use crate::error::Stop;
use crate::jobs::JoinLayout;
use crate::memory::{Memory, Reservation};
use crate::syntax::tree::JoinKind;

pub struct JoinTable {
    pub layout: JoinLayout,
    extra_columns: usize,
    index: KeyIndex,
    /// The right side without its keys. In a left or full join, a row of nulls follows the `row_count` rows.
    columns: Vec<TableColumn>,
    row_count: usize,
    rows_by_key: RowsByKey,
    /// For a full join, whether each row has matched.
    matched: Vec<AtomicBool>,
    keeps_unmatched_left_rows: bool,
    /// It is `None` for the small table of one task.
    pub reservation: Option<Reservation>,
}

/// The rows that have the key of each group.
pub enum RowsByKey {
    /// The group `k` has only the row `k`.
    InOrder,
    /// The group `k` has only the row at position `k`.
    One(Vec<u32>),
    /// The group `k` has `rows[starts[k]..starts[k + 1]]`.
    Many { starts: Vec<u32>, rows: Vec<u32> },
    /// The bounds of a left row decide which rows of its group match.
    ByBounds(Box<InequalityIndex>),
}

/// The columns of a side without its keys and bounds, then its keys, and then its bounds.
pub fn separate_keys(batch: &Batch, width: usize, layout: JoinLayout) -> (Vec<Column>, &[Column], &[Column]) {
    let (own, others) = batch.columns.split_at(width);
    let (compared, extra) = others.split_at(layout.key_and_bound_count());
    let (keys, bounds) = compared.split_at(layout.key_count);
    ([own, extra].concat(), keys, bounds)
}

impl JoinTable {
    pub fn new(
        layout: JoinLayout,
        extra_columns: usize,
        index: KeyIndex,
        mut columns: Vec<TableColumn>,
        row_count: usize,
        rows_by_key: RowsByKey,
    ) -> Self {
        if row_count == 1 && matches!(layout.kind, JoinKind::Inner | JoinKind::Cross) {
            for column in &mut columns {
                *column = TableColumn::Plain(Column::Constant(column.gather(&[0]).value(0)));
            }
        }
        let mut matched = Vec::new();
        if layout.kind == JoinKind::Full {
            matched.resize_with(row_count, AtomicBool::default);
        }
        let keeps_unmatched_left_rows = matches!(layout.kind, JoinKind::Left | JoinKind::Full);
        Self {
            layout,
            extra_columns,
            index,
            columns,
            row_count,
            rows_by_key,
            matched,
            keeps_unmatched_left_rows,
            reservation: None,
        }
    }

    /// For a table that has only a part of the right side, so that a left row may have its match in another.
    pub fn without_unmatched_left_rows(self) -> Self {
        Self { keeps_unmatched_left_rows: false, ..self }
    }

    /// The rows of a left batch that have a match, and those that have none.
    pub fn divide_by_match(&self, batch: &Batch) -> [Batch; 2] {
        let (_, keys, bounds) = separate_keys(batch, self.layout.left_width, self.layout);
        let mut groups = self.index.find(keys, batch.row_count);
        if let RowsByKey::ByBounds(index) = &self.rows_by_key {
            groups = index.search(&groups, bounds).nearest_matches();
        }
        [true, false].map(|has_match| select(batch.clone(), &groups, has_match))
    }

    /// For each row of left bounds, whether each of its inequalities holds for some right row.
    pub fn may_match(&self, bounds: &Batch) -> Vec<bool> {
        match &self.rows_by_key {
            RowsByKey::ByBounds(index) => index.may_match(bounds),
            _ => vec![true; bounds.row_count],
        }
    }

    fn right_row_bytes(&self) -> usize {
        self.columns.iter().map(TableColumn::gathered_row_bytes).sum()
    }

    /// Pushes the joined rows of a left batch: its columns without the keys, then those of the right side.
    pub fn probe(&self, batch: &Batch, memory: &Memory, push: Push) -> Result<(), Stop> {
        let right_bytes = self.right_row_bytes();
        if batch.row_count > 1 && batch.row_count.saturating_mul(right_bytes) > memory.batch_size {
            let count = batch.row_count.saturating_mul(right_bytes).div_ceil(memory.batch_size);
            return batch.cut(count).try_for_each(|(_, rows)| self.probe(&rows, memory, push));
        }
        let (columns, keys, bounds) = separate_keys(batch, self.layout.left_width, self.layout);
        let mut groups = self.index.find(keys, batch.row_count);
        let left = Batch::new(columns, batch.row_count);
        let max_rows = rows_per_batch(memory, gathered_row_bytes(&left.columns) + right_bytes);
        if let RowsByKey::ByBounds(index) = &self.rows_by_key {
            let search = index.search(&groups, bounds);
            if !self.layout.needs_one_match() {
                return self.join_ranges(&left, &search, max_rows, push);
            }
            groups = search.nearest_matches();
        }
        if let JoinKind::Semi | JoinKind::Anti = self.layout.kind {
            let mut kept = select(left, &groups, self.layout.kind == JoinKind::Semi);
            kept.columns.extend(vec![Column::NULL; self.extra_columns]);
            return push_unless_empty(kept, push);
        }
        match &self.rows_by_key {
            RowsByKey::InOrder | RowsByKey::ByBounds(_) => {}
            RowsByKey::One(rows) => {
                prefetch_all(rows, &groups);
                for group in &mut groups {
                    *group = rows.get(*group as usize).copied().unwrap_or(ABSENT);
                }
            }
            RowsByKey::Many { starts, rows } => {
                return self.join_many(&left, &groups, starts, rows, max_rows, push);
            }
        }
        push_unless_empty(self.join_one(left, groups), push)
    }

    /// The row that a left row without a match is joined to, if the join keeps such rows.
    fn row_of_nulls(&self) -> Option<u32> {
        if self.keeps_unmatched_left_rows { Some(self.row_count as u32) } else { None }
    }

    /// Joins each left row to its one right row, which may be [`ABSENT`].
    fn join_one(&self, mut left: Batch, mut right_rows: Vec<u32>) -> Batch {
        if let Some(nulls) = self.row_of_nulls() {
            for row in &mut right_rows {
                *row = nulls.min(*row);
            }
        } else if right_rows.contains(&ABSENT) {
            let matched = rows_with(&right_rows, true);
            right_rows = matched.iter().map(|&row| right_rows[row as usize]).collect();
            left = left.gather(&matched);
        }
        self.with_right_rows(left, &right_rows)
    }

    fn join_many(
        &self,
        left: &Batch,
        groups: &[u32],
        starts: &[u32],
        rows: &[u32],
        max_rows: usize,
        push: Push,
    ) -> Result<(), Stop> {
        let mut pairs = Pairs::new(self, left, max_rows);
        prefetch_all(starts, groups);
        for (left_row, &group) in (0..).zip(groups) {
            let matches = match group {
                ABSENT => &[],
                _ => &rows[starts[group as usize] as usize..starts[group as usize + 1] as usize],
            };
            pairs.add(left_row, matches, push)?;
        }
        pairs.flush(push)
    }

    fn join_ranges(&self, left: &Batch, search: &Search, max_rows: usize, push: Push) -> Result<(), Stop> {
        let mut pairs = Pairs::new(self, left, max_rows);
        let mut matches = Vec::new();
        for left_row in 0..left.row_count {
            matches.clear();
            matches.extend(search.matches(left_row));
            matches.sort_unstable();
            pairs.add(left_row as u32, &matches, push)?;
        }
        pairs.flush(push)
    }

    /// Appends the columns of these right rows.
    fn with_right_rows(&self, mut left: Batch, right_rows: &[u32]) -> Batch {
        if !self.matched.is_empty() {
            for matched in right_rows.iter().filter_map(|&row| self.matched.get(row as usize)) {
                matched.store(true, Ordering::Relaxed);
            }
        }
        left.columns.extend(self.columns.iter().map(|column| column.gather(right_rows)));
        left
    }

    /// Pushes the right rows of a full join that no probe has matched, with nulls for the left side.
    pub fn push_unmatched(&self, memory: &Memory, push: Push) -> Result<(), Stop> {
        let is_unmatched = |&row: &u32| !self.matched[row as usize].load(Ordering::Relaxed);
        let rows: Vec<_> = (0..self.matched.len() as u32).filter(is_unmatched).collect();
        for rows in rows.chunks(rows_per_batch(memory, self.right_row_bytes())) {
            let mut columns = vec![Column::NULL; self.layout.left_width + self.extra_columns];
            columns.extend(self.columns.iter().map(|column| column.gather(rows)));
            push(Batch::new(columns, rows.len()))?;
        }
        Ok(())
    }
}

/// Collects pairs of a left and a right row, and pushes them as joined rows when they fill a batch.
struct Pairs<'a> {
    table: &'a JoinTable,
    left: &'a Batch,
    left_rows: Vec<u32>,
    right_rows: Vec<u32>,
    max_rows: usize,
}

impl<'a> Pairs<'a> {
    fn new(table: &'a JoinTable, left: &'a Batch, max_rows: usize) -> Self {
        let [left_rows, right_rows] = [(); 2].map(|()| Vec::with_capacity(max_rows));
        Self { table, left, left_rows, right_rows, max_rows }
    }

    #[inline]
    fn add(&mut self, left_row: u32, matches: &[u32], push: Push) -> Result<(), Stop> {
        let nulls = self.table.row_of_nulls();
        let mut matches = if matches.is_empty() { nulls.as_slice() } else { matches };
        while !matches.is_empty() {
            let (fitting, rest) = matches.split_at(matches.len().min(self.max_rows - self.left_rows.len()));
            self.left_rows.extend(fitting.iter().map(|_| left_row));
            self.right_rows.extend(fitting.iter().copied());
            matches = rest;
            if self.left_rows.len() == self.max_rows {
                self.flush(push)?;
            }
        }
        Ok(())
    }

    fn flush(&mut self, push: Push) -> Result<(), Stop> {
        let joined = self.table.with_right_rows(repeat_rows(self.left, &self.left_rows), &self.right_rows);
        self.left_rows.clear();
        self.right_rows.clear();
        push_unless_empty(joined, push)
    }
}

/// Takes rows in ascending order, where a row with several matches comes several times. Then the texts become
/// dictionaries, so that later steps work on each of them only once.
fn repeat_rows(batch: &Batch, rows: &[u32]) -> Batch {
    let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return batch.gather(rows) };
    let distinct = first as usize..last as usize + 1;
    if 2 * distinct.len() > rows.len() {
        return batch.gather(rows);
    }
    let codes: Vec<u32> = rows.iter().map(|row| row - first).collect();
    let repeat = |column: Column| match column {
        Column::Text(texts) => Texts::from_dictionary(texts, codes.clone()).into(),
        _ => column.gather(&codes),
    };
    Batch::new(batch.slice(distinct).columns.into_iter().map(repeat).collect(), rows.len())
}

/// The positions of the rows that have a match, or of those that have none.
fn rows_with(groups: &[u32], has_match: bool) -> Vec<u32> {
    rows_where(&groups.iter().map(|&group| (group != ABSENT) == has_match).collect::<Vec<_>>())
}

fn select(left: Batch, groups: &[u32], has_match: bool) -> Batch {
    let rows = rows_with(groups, has_match);
    if rows.len() == left.row_count { left } else { left.gather(&rows) }
}

fn push_unless_empty(batch: Batch, push: Push) -> Result<(), Stop> {
    if batch.row_count == 0 { Ok(()) } else { push(batch) }
}
