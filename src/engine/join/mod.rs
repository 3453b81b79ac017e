//! Joins. A right side that fits in memory is *broadcast*: every map task of the left looks its rows up in
//! one table. Otherwise both sides are shuffled by key, joined range by range, and put back in order.

mod table;

use std::sync::Arc;

use self::table::TableBuilder;
use super::blocks::{Blocks, tasks_of};
use super::flows::piped;
use super::shuffle::Piece;
use super::steps::rows_where;
use super::{Counter, Push, Run, Task, Tasks};
use crate::data::{Batch, Column, Value};
use crate::error::Result;
use crate::jobs::{Job, Join, Key, Reducer, Shuffle};
use crate::syntax::tree::JoinKind;

/// A row's position is its task, then in so many bits its place among the task's rows.
const ROW_BITS: u32 = 36;

impl<'a> Run<'a> {
    pub(super) fn join(&'a self, job: &'a Job, join: &'a Join) -> Result<Tasks<'a>> {
        let right = self.keep_flows(&join.right, job.number)?;
        let left = self.open(&job.inputs, job.number)?;
        let mut table = TableBuilder::new(join);
        for block in &right {
            self.go_on()?;
            table.add(&block.read()?);
            if table.bytes() > self.engine.memory.limit / 4 && join.keys > 0 {
                drop(table);
                return self.shuffled_join(job, join, left, right);
            }
        }
        let table = Arc::new(table.finish(0));
        let shared = table.clone();
        let joined = piped(left, move |_, batch, push| {
            shared.probe(&batch, &mut |batch| self.go_on().and_then(|()| push(batch)))
        });
        if join.kind != JoinKind::Full {
            return Ok(joined);
        }
        // Only when all left rows are done is it known which right rows are left over.
        let unmatched = Box::new(move |_, push: Push| table.push_unmatched(join.left_width, push)) as Task;
        Ok(Box::new(tasks_of(self.keep(job.number, joined)?).chain([Ok(unmatched)])))
    }

    /// In the shuffle a row has the left side's columns, the right's, the keys, its position, and whether
    /// it is from the right. Right rows come after all left ones.
    fn shuffled_join(
        &'a self,
        job: &'a Job,
        join: &'a Join,
        left: Tasks<'a>,
        right: Blocks,
    ) -> Result<Tasks<'a>> {
        let (left_width, width) = (join.left_width, join.left_width + join.right_width);
        let widened = |tasks: Tasks<'a>, is_right: bool| {
            tasks.map(move |task| {
                let task = task?;
                Ok(Box::new(move |number: usize, push: Push| {
                    let mut position = (number as i64) << ROW_BITS;
                    task(number, &mut |mut batch| {
                        let (at, missing) =
                            if is_right { (0, left_width) } else { (left_width, join.right_width) };
                        batch.columns.splice(at..at, vec![Column::NULL; missing]);
                        batch.columns.extend([
                            Column::wholes((position..).take(batch.rows).collect()),
                            Column::Constant(Value::Bool(is_right)),
                        ]);
                        position += batch.rows as i64;
                        push(batch)
                    })
                }) as Task)
            })
        };
        let by_key = Shuffle {
            keys: Key::ascending(width..width + join.keys),
            reducer: Reducer::Identity,
            combines: false,
        };
        let ranges = self.map_into_ranges(
            job,
            &by_key,
            Some(join.keys),
            Box::new(widened(left, false).chain(widened(tasks_of(right), true))),
        )?;
        let joined = ranges.into_iter().map(|pieces| {
            let keys = &by_key.keys;
            Ok(Box::new(move |_, push: Push| self.join_range(job.number, join, keys, &pieces, push)) as Task)
        });
        let by_position =
            Shuffle { keys: Key::ascending([width]), reducer: Reducer::Identity, combines: false };
        let pieces = self.map_into_ranges(job, &by_position, None, Box::new(joined))?.into_iter().flatten();
        Ok(Box::new(pieces.map(move |piece| {
            Ok(Box::new(move |_, push: Push| {
                let keys = Key::ascending([width]);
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
            self.go_on()?;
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
            self.go_on().and_then(|()| push(batch))
        };
        for piece in pieces {
            side(piece, false)?
                .map_or(Ok(()), |batch| table.probe(&batch, &mut |batch| positioned(batch, true)))?;
        }
        table.push_unmatched(left_width + 1, &mut |batch| positioned(batch, false))
    }
}
