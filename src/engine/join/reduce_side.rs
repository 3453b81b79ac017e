//! The reduce-side join. One shuffle brings the rows of equal keys together, where they are joined.
//! A second shuffle puts the results back into the order of the left side.
//!
//! In the first shuffle a row has the columns of the left side, those of the right side, the keys, the bounds,
//! its position, and whether it is from the right. In the second it has both sides and the position. A join with
//! bounds may find a row's matches in any order, so there the position of the right row follows.

use super::build::TableBuilder;
use super::large_range::join_large_range;
use super::sorted_pieces::join_sorted_pieces;
use super::table::JoinTable;
use crate::data::keys::KeyTable;
use crate::data::{Batch, Column, Value, rows_where, sort};
use crate::engine::tasks::task_for_each;
use crate::engine::{Context, Counter, Push, RangeChunk, Tasks};
use crate::error::{Result, Stop};
use crate::jobs::{JoinLayout, Key, Reducer, Shuffle};
use crate::memory::Memory;
use crate::threads::CallingThread;

/// A row's position is the number of its task, followed by this many bits that count the task's rows.
const ROW_BITS: u32 = 36;

impl JoinLayout {
    /// The number of columns of both sides.
    fn width(self) -> usize {
        self.left_width + self.right_width
    }

    pub(in crate::engine) fn shuffle_by_key(self) -> Shuffle {
        sort_by_columns(self.width()..self.width() + self.key_count)
    }

    pub(in crate::engine) fn shuffle_by_position(self) -> Shuffle {
        sort_by_columns(self.width()..self.width() + 1 + usize::from(self.has_bounds()))
    }

    /// The number of the map task that gave a joined row its position.
    pub fn task_of_joined_row(self, joined: &Batch, row: usize) -> usize {
        (joined.columns[self.width()].value(row).as_whole().unwrap_or(0) >> ROW_BITS) as usize
    }
}

fn sort_by_columns(columns: impl IntoIterator<Item = usize>) -> Shuffle {
    Shuffle::new(Key::ascending(columns), Reducer::Identity, false)
}

/// Gives the rows of one side the form of the first shuffle, with nulls for the other side.
pub fn tag_side(layout: JoinLayout, is_right: bool, tasks: Tasks) -> Tasks {
    let other_side = if is_right { 0..layout.left_width } else { layout.left_width..layout.width() };
    task_for_each(tasks, move |task, number, push| {
        let mut position = (number as i64) << ROW_BITS;
        task?(number, &mut |mut batch| {
            batch.columns.splice(other_side.start..other_side.start, vec![Column::NULL; other_side.len()]);
            batch.columns.push(Column::integers((position..).take(batch.row_count).collect()));
            batch.columns.push(Column::Constant(Value::Bool(is_right)));
            position += batch.row_count as i64;
            push(batch)
        })
    })
}

/// Joins the rows of one range of keys. Each result ends with the position that it will be sorted by.
pub fn join_range(
    context: &Context,
    job: usize,
    layout: JoinLayout,
    chunks: &[RangeChunk],
    push: Push,
) -> Result<(), Stop> {
    let mut push = |batch: Batch| {
        context.check_cancelled()?;
        context.count(job, Counter::ReduceOutput, batch.row_count);
        push(batch)
    };
    let [chunk] = chunks else {
        context.count(job, Counter::ReduceGroups, count_keys_of_large_range(context, layout, chunks)?);
        let join = if layout.has_bounds() { join_sorted_pieces } else { join_large_range };
        return join(context, job, layout, chunks, &mut push);
    };
    let right = read_side(context, job, layout, chunk, true)?;
    let left = read_side(context, job, layout, chunk, false)?;
    let mut keys = KeyTable::default();
    for (side, width) in [(&right, layout.right_width), (&left, layout.left_width)] {
        keys.find_or_add(&side.columns[width..][..layout.key_count], side.row_count);
    }
    context.count(job, Counter::ReduceGroups, keys.group_count());
    drop(keys);
    let table = table_of(layout, vec![right])?;
    join_with_positions(&table, context.memory(), &left, &mut push)?;
    push_unmatched_right(&table, context.memory(), &mut push)
}

/// Such a range has few keys, so they fit in memory.
fn count_keys_of_large_range(context: &Context, layout: JoinLayout, chunks: &[RangeChunk]) -> Result<usize> {
    let mut keys = KeyTable::default();
    for chunk in chunks {
        context.check_cancelled()?;
        let batch = chunk.read(&layout.shuffle_by_key().keys)?;
        if batch.row_count > 0 {
            keys.find_or_add(&batch.columns[layout.width()..][..layout.key_count], batch.row_count);
        }
    }
    Ok(keys.group_count())
}

/// The table of some right rows. The position goes through the table as one extra column of each side.
pub(super) fn table_of(layout: JoinLayout, right: Vec<Batch>) -> Result<JoinTable> {
    let builder = TableBuilder {
        layout,
        extra_columns: 1,
        threads: &CallingThread,
        row_count: right.iter().map(|batch| batch.row_count).sum(),
        batch_count: right.len(),
        batches_per_thread: 1,
        read: &|position| Ok(right[position].clone()),
    };
    builder.build()
}

/// Joins left rows. Each result ends with the position of its left row.
pub(super) fn join_with_positions(
    table: &JoinTable,
    memory: &Memory,
    left: &Batch,
    push: Push,
) -> Result<(), Stop> {
    let layout = table.layout;
    table.probe(left, memory, &mut |mut joined| {
        let left_position = joined.columns.remove(layout.left_width);
        if !layout.has_bounds() {
            joined.columns.pop();
        }
        joined.columns.insert(layout.width(), left_position);
        push(joined)
    })
}

/// These rows keep their own positions. In a full join the tasks of the right side come last, so these rows do too.
pub(super) fn push_unmatched_right(table: &JoinTable, memory: &Memory, push: Push) -> Result<(), Stop> {
    table.push_unmatched(memory, &mut |mut unmatched| {
        unmatched.columns.remove(table.layout.left_width);
        if table.layout.has_bounds() {
            unmatched.columns.push(Column::NULL);
        }
        push(unmatched)
    })
}

/// The rows of one side in a chunk: their own columns, their keys, their bounds and their positions.
pub(super) fn read_side(
    context: &Context,
    job: usize,
    layout: JoinLayout,
    chunk: &RangeChunk,
    is_right: bool,
) -> Result<Batch> {
    context.check_cancelled()?;
    let mut batch = chunk.read(&layout.shuffle_by_key().keys)?;
    // A chunk without rows may have no columns either.
    batch.columns.resize(layout.width() + layout.key_and_bound_count() + 2, Column::NULL);
    let sides = batch.columns.pop().unwrap_or(Column::NULL);
    let is_wanted: Vec<_> =
        (0..batch.row_count).map(|row| sides.value(row) == Value::Bool(is_right)).collect();
    let rows = rows_where(&is_wanted);
    batch.columns.drain(if is_right { 0..layout.left_width } else { layout.left_width..layout.width() });
    context.count(job, Counter::ReduceInput, rows.len());
    Ok(batch.gather(&rows))
}

/// The reduce task of the second shuffle.
pub fn restore_order(layout: JoinLayout, chunks: &[RangeChunk], push: Push) -> Result<(), Stop> {
    let keys = layout.shuffle_by_position().keys;
    for chunk in chunks {
        let batch = chunk.read(&keys)?;
        push(batch.gather(&sort::sort(&batch, &keys).rows))?;
    }
    Ok(())
}
