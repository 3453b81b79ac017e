//! The reduce side of a shuffle: sorts a range's pieces, and makes the job's rows of them.

use super::{Piece, key_of};
use crate::data::{BATCH_ROWS, Batch, BatchBuilder, Value};
use crate::engine::aggregating::{States, key_text};
use crate::engine::order::{self, Sorted};
use crate::engine::{Counter, Push, Run};
use crate::error::{Error, Result};
use crate::jobs::{Aggregates, Job, Key, Reducer, Shuffle};
use crate::plan::Limit;

/// A group's values may always take this much, so that a small `--memory` makes no script fail.
const ALWAYS_ALLOWED: usize = 256 << 20;

/// Reads a range's pieces in turn.
struct Reader<'a> {
    run: &'a Run<'a>,
    job: &'a Job,
    keys: &'a [Key],
    group_keys: usize,
    is_combined: bool,
    pieces: std::vec::IntoIter<Piece>,
    last_group: Option<Vec<Value>>,
}

/// A piece's rows, their order, and for each place in it whether a group starts there.
type Grouped = (Batch, Vec<u32>, Vec<bool>);

impl Reader<'_> {
    fn next(&mut self) -> Result<Option<Grouped>> {
        self.run.check_cancelled()?;
        let Some(batch) = self.pieces.next().map(|piece| piece.read(self.keys)).transpose()? else {
            return Ok(None);
        };
        let Sorted { rows, shared_keys } =
            (if self.is_combined { order::sort_combined } else { order::sort })(&batch, self.keys);
        let mut starts: Vec<_> =
            shared_keys.iter().map(|&shared| (shared as usize) < self.group_keys).collect();
        if let (Some(&first), Some(&last)) = (rows.first(), rows.last()) {
            let group_of = |row: u32| Some(key_of(&batch, &self.keys[..self.group_keys], row as usize));
            starts[0] = std::mem::replace(&mut self.last_group, group_of(last)) != group_of(first);
        }
        self.run.count(self.job.number, Counter::ReduceInput, batch.rows);
        self.run.count(
            self.job.number,
            Counter::ReduceGroups,
            starts.iter().filter(|&&starts| starts).count(),
        );
        Ok(Some((batch, rows, starts)))
    }
}

impl<'a> Run<'a> {
    pub(super) fn reduce(
        &'a self,
        job: &'a Job,
        shuffle: &'a Shuffle,
        task: usize,
        pieces: Vec<Piece>,
        push: Push,
    ) -> Result<()> {
        let group_keys =
            if let Reducer::Limit(limit) = shuffle.reducer { limit.group_keys } else { shuffle.keys.len() };
        let mut reader = Reader {
            run: self,
            job,
            keys: &shuffle.keys,
            group_keys,
            is_combined: shuffle.combines,
            pieces: pieces.into_iter(),
            last_group: None,
        };
        match &shuffle.reducer {
            Reducer::Identity => {
                while let Some((batch, rows, _)) = reader.next()? {
                    push_rows(&batch, &rows, push)?;
                }
                Ok(())
            }
            Reducer::Limit(limit) => keep_first_rows(reader, limit, push),
            Reducer::Aggregate(aggregates) => self.aggregate(reader, aggregates, task, push),
        }
    }

    fn aggregate(&self, mut reader: Reader, aggregates: &Aggregates, task: usize, push: Push) -> Result<()> {
        let (mut keys, mut states) = (BatchBuilder::default(), States::new(aggregates));
        while let Some((batch, rows, starts)) = reader.next()? {
            let (mut groups, mut firsts) = (vec![0; batch.rows], Vec::new());
            for (&row, starts) in rows.iter().zip(starts) {
                firsts.extend(starts.then_some(row as usize));
                groups[row as usize] = (keys.rows() + firsts.len() - 1) as u32;
            }
            let (key_columns, values) = batch.columns.split_at(aggregates.keys);
            keys.extend(key_columns, firsts.into_iter());
            states.grow(keys.rows());
            if reader.is_combined {
                states.merge(&groups, values)
            } else {
                states.add(&groups, values)
            }
            let allowed = ALWAYS_ALLOWED.max(self.engine.memory.limit / 2);
            if let Some(&row) = rows.first().filter(|_| states.bytes() > allowed) {
                let key = if aggregates.keys == 0 {
                    "all rows".into()
                } else {
                    format!("the key {}", key_text(&batch, aggregates.keys, row as usize))
                };
                return Err(Error::new(format!("the values of {key} take more than {} MiB, so their list does not fit in memory", allowed >> 20))
                    .at(aggregates.results.span)
                    .with_help("allow more with `--memory`, or use aggregates that keep no list, such as `count`, `sum` or `top`"));
            }
        }
        let mut batch = keys.finish();
        if aggregates.keys == 0 {
            batch.rows = 1;
            states.grow(1);
        }
        if batch.rows == 0 {
            return Ok(());
        }
        let failed = states.finish(&mut batch);
        self.push_results(&aggregates.results, aggregates.keys, task, &batch, &failed, push)
    }
}

fn keep_first_rows(mut reader: Reader, limit: &Limit, push: Push) -> Result<()> {
    // The rows of the current group so far.
    let mut seen = 0;
    while let Some((batch, rows, starts)) = reader.next()? {
        let mut kept = Vec::new();
        for (&row, starts) in rows.iter().zip(starts) {
            seen = if starts { 1 } else { seen + 1 };
            if seen <= limit.rows {
                kept.push(row);
            }
        }
        push_rows(&batch, &kept, push)?;
    }
    Ok(())
}

fn push_rows(batch: &Batch, rows: &[u32], push: Push) -> Result<()> {
    rows.chunks(BATCH_ROWS).try_for_each(|rows| push(batch.gather(rows)))
}
