//! Joins. A right side that fits in memory is *broadcast*: every map task of the left looks its rows up in
//! one table. Otherwise both sides are shuffled by key, joined range by range, and put back in order.

mod table;

use std::sync::Arc;

pub(crate) use self::table::{Table, TableBuilder};
use super::blocks::{Blocks, rows_in, tasks_of};
use super::flows::piped;
use super::shuffle::{Piece, SortedRun};
use super::steps::rows_where;
use super::{Counter, Push, Run, Task, Tasks};
use crate::data::{Batch, Column, Value};
use crate::error::Result;
use crate::jobs::{Job, Join, Key, Reducer, Shuffle};
use crate::syntax::tree::JoinKind;

/// A row's position is its task, then in so many bits its place among the task's rows.
const ROW_BITS: u32 = 36;

/// In the shuffle a row has the left side's columns, the right's, the keys, its position, and whether
/// it is from the right. Right rows come after all left ones.
pub(crate) fn widened<'a>(join: &Join, is_right: bool, tasks: Tasks<'a>) -> Tasks<'a> {
    let (at, missing) = if is_right { (0, join.left_width) } else { (join.left_width, join.right_width) };
    Box::new(tasks.map(move |task| {
        let task = task?;
        Ok(Box::new(move |number: usize, push: Push| {
            let mut position = (number as i64) << ROW_BITS;
            task(number, &mut |mut batch| {
                batch.columns.splice(at..at, vec![Column::NULL; missing]);
                batch.columns.extend([
                    Column::integers((position..).take(batch.rows).collect()),
                    Column::Constant(Value::Bool(is_right)),
                ]);
                position += batch.rows as i64;
                push(batch)
            })
        }) as Task)
    }))
}

pub(crate) fn by_key(join: &Join) -> Shuffle {
    by_columns_after_both(join, join.keys)
}

pub(crate) fn by_position(join: &Join) -> Shuffle {
    by_columns_after_both(join, 1)
}

fn by_columns_after_both(join: &Join, count: usize) -> Shuffle {
    let width = join.left_width + join.right_width;
    Shuffle { keys: Key::ascending(width..width + count), reducer: Reducer::Identity, combines: false }
}

impl<'a> Run<'a> {
    pub(super) fn join(&'a self, job: &'a Job, join: &'a Join) -> Result<Tasks<'a>> {
        let right = self.keep_flows(&join.right, job.number)?;
        let left = self.open(&job.inputs, job.number)?;
        let mut table =
            TableBuilder::new(join).expecting(rows_in(&right).min(self.engine.memory.limit / 512));
        for block in &right {
            self.check_cancelled()?;
            table.add(&block.read()?);
            if table.bytes() > self.engine.memory.limit / 4 && join.keys > 0 {
                drop(table);
                return self.shuffled_join(job, join, left, right);
            }
        }
        let table = Arc::new(table.finish(0));
        let joined = self.probing(table.clone(), left);
        if join.kind != JoinKind::Full {
            return Ok(joined);
        }
        // Only when all left rows are done is it known which right rows are left over.
        let unmatched = Box::new(move |_, push: Push| table.push_unmatched(join.left_width, push)) as Task;
        Ok(Box::new(tasks_of(self.keep(job.number, joined)?).chain([Ok(unmatched)])))
    }

    pub(crate) fn probing(&'a self, table: Arc<Table<'a>>, left: Tasks<'a>) -> Tasks<'a> {
        piped(left, move |_, batch, push| {
            table.probe(&batch, &mut |batch| self.check_cancelled().and_then(|()| push(batch)))
        })
    }

    fn shuffled_join(
        &'a self,
        job: &'a Job,
        join: &'a Join,
        left: Tasks<'a>,
        right: Blocks,
    ) -> Result<Tasks<'a>> {
        let both = widened(join, false, left).chain(widened(join, true, tasks_of(right)));
        let joined = self.joining(job, join, self.map(job, &by_key(join), Box::new(both))?)?;
        self.restoring(job, join, self.map(job, &by_position(join), joined)?)
    }

    /// The reduce tasks of the shuffle by key.
    pub(crate) fn joining(&'a self, job: &'a Job, join: &'a Join, runs: Vec<SortedRun>) -> Result<Tasks<'a>> {
        let ranges = self.ranges(job, &by_key(join).keys, Some(join.keys), runs)?;
        Ok(Box::new(ranges.into_iter().map(move |pieces| {
            Ok(Box::new(move |_, push: Push| {
                self.join_range(job.number, join, &by_key(join).keys, &pieces, push)
            }) as Task)
        })))
    }

    /// The reduce tasks of the shuffle by position.
    pub(crate) fn restoring(
        &'a self,
        job: &'a Job,
        join: &'a Join,
        runs: Vec<SortedRun>,
    ) -> Result<Tasks<'a>> {
        let pieces = self.ranges(job, &by_position(join).keys, None, runs)?.into_iter().flatten();
        Ok(Box::new(pieces.map(move |piece| {
            Ok(Box::new(move |_, push: Push| {
                let keys = by_position(join).keys;
                let batch = piece.read(&keys)?;
                self.count(job.number, Counter::ReduceOutput, batch.rows);
                push(batch.gather(&super::order::sort(&batch, &keys).rows))
            }) as Task)
        })))
    }

    /// Joins the rows of one range of keys. Each result ends with the position that it is to be sorted by.
    fn join_range(&self, job: usize, join: &Join, keys: &[Key], pieces: &[Piece], push: Push) -> Result<()> {
        let (left_width, width) = (join.left_width, join.left_width + join.right_width);
        let side = |piece: &Piece, is_right: bool| {
            self.check_cancelled()?;
            let mut batch = piece.read(keys)?;
            let Some(sides) = batch.columns.pop() else { return Ok(None) };
            let rows = rows_where(
                &(0..batch.rows).map(|row| sides.value(row) == Value::Bool(is_right)).collect::<Vec<_>>(),
            );
            batch.columns.drain(if is_right { 0..left_width } else { left_width..width });
            self.count(job, Counter::ReduceInput, rows.len());
            Ok::<_, crate::error::Error>(Some(batch.gather(&rows)))
        };
        let mut table = TableBuilder::new(join);
        for piece in pieces {
            side(piece, true)?.inspect(|batch| table.add(batch));
        }
        let table = table.finish(1);
        let mut positioned = |mut batch: Batch, by_left: bool| {
            let left_position = batch.columns.remove(left_width);
            if by_left {
                batch.columns[width] = left_position;
            }
            self.check_cancelled().and_then(|()| push(batch))
        };
        for piece in pieces {
            side(piece, false)?
                .map_or(Ok(()), |batch| table.probe(&batch, &mut |batch| positioned(batch, true)))?;
        }
        table.push_unmatched(left_width + 1, &mut |batch| positioned(batch, false))
    }
}
