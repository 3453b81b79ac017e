//! The tasks for rows that need no file: ranges, lists, and the blocks of an earlier stage.

use std::ops::Range;

use super::tasks::{Tasks, task_for_each};
use super::{Blocks, group_blocks, rows_in};
use crate::data::{BATCH_ROWS, Batch, Column, Value};

/// The rows of a `range` that make one task.
pub const RANGE_TASK_ROWS: usize = 64 * BATCH_ROWS;

/// The bytes of blocks that make one task.
const BLOCK_TASK_BYTES: usize = 1 << 20;

pub(super) fn range<'a>(numbers: Range<i64>) -> Tasks<'a> {
    task_for_each(chunks(numbers, RANGE_TASK_ROWS), |numbers, _, push| {
        for rows in chunks(numbers, BATCH_ROWS) {
            let count = (rows.end - rows.start) as usize;
            push(Batch::new(vec![Column::integers(rows.collect())], count))?;
        }
        Ok(())
    })
}

fn chunks(numbers: Range<i64>, size: usize) -> impl Iterator<Item = Range<i64>> {
    let end = numbers.end;
    numbers.step_by(size).map(move |start| start..end.min(start.saturating_add(size as i64)))
}

pub(super) fn items<'a>(list: Value) -> Tasks<'a> {
    let count = list.as_list().unwrap_or_default().len();
    task_for_each((0..count).step_by(BATCH_ROWS), move |start, _, push| {
        let items = &list.as_list().unwrap_or_default()[start..count.min(start + BATCH_ROWS)];
        push(Batch::new(vec![Column::from_values(items.to_vec())], items.len()))
    })
}

pub(super) fn blocks<'a>(blocks: &Blocks) -> Tasks<'a> {
    task_for_each(group_blocks(blocks, BLOCK_TASK_BYTES), |group, _, push| {
        group.into_iter().try_for_each(|block| push(block.read()?))
    })
}

/// Appends two columns to the rows: each row's number, counted from `first`, and `total`.
pub(super) fn numbered_blocks<'a>(blocks: &Blocks, mut first: usize, total: usize) -> Tasks<'a> {
    let groups = group_blocks(blocks, BLOCK_TASK_BYTES).into_iter().map(move |group| {
        let start = first;
        first += rows_in(&group);
        (start, group)
    });
    task_for_each(groups, move |(mut next, group), _, push| {
        for block in group {
            let mut batch = block.read()?;
            batch.columns.push(Column::integers((next as i64..).take(batch.row_count).collect()));
            batch.columns.push(Column::Constant(Value::integer(total as i64)));
            next += batch.row_count;
            push(batch)?;
        }
        Ok(())
    })
}
