//! Goes on with a scan whose states no longer fit in memory.
//!
//! The states and all later rows are sorted by key, so that only a few keys are needed at a time. Then the results
//! are sorted back into row order.

use super::states::{Scanned, States, saved_width};
use super::{PassOn, Scan};
use crate::data::keys::KeyTable;
use crate::data::{Batch, Column, Fault, Value, rows_with};
use crate::engine::Context;
use crate::engine::shuffle::ExternalSort;
use crate::error::{Error, Result, Stop};
use crate::expr::FailedAggregates;

/// A row of the first sort has the columns of the scan's input, its position, and the saved state of each call.
/// A row with states has no position, and comes before the other rows of its key.
pub(super) struct Overflow<'a> {
    by_key: ExternalSort<'a>,
    next_position: i64,
}

impl<'a> Overflow<'a> {
    pub fn start(context: &'a Context<'a>, scan: &Scan, states: States) -> Result<Self, Stop> {
        let key_count = scan.aggregates.key_count;
        let mut by_key = ExternalSort::new(context, scan.job, scan.width..scan.width + key_count);
        let mut saved = states.save();
        let states = saved.columns.split_off(key_count);
        let mut columns = vec![Column::NULL; scan.input_width() + 1];
        columns[scan.width..][..key_count].clone_from_slice(&saved.columns);
        columns.extend(states);
        by_key.add(Batch::new(columns, saved.row_count))?;
        Ok(Self { by_key, next_position: 0 })
    }

    pub fn add(&mut self, scan: &Scan, mut batch: Batch) -> Result<(), Stop> {
        batch.columns.push(Column::integers((self.next_position..).take(batch.row_count).collect()));
        batch.columns.extend(vec![Column::NULL; scan.aggregates.calls.iter().map(saved_width).sum()]);
        self.next_position += batch.row_count as i64;
        self.by_key.add(batch)
    }

    /// Passes on the rows with their results, in row order.
    pub fn finish(self, context: &Context, scan: &Scan, pass_on: PassOn) -> Result<(), Stop> {
        // A row of the second sort has its own columns, its results, its position and its failures.
        let width = scan.width + scan.aggregates.calls.len();
        let mut by_position = ExternalSort::new(context, scan.job, [width]);
        let mut scan_rows = |states: &mut States, batch: Batch| {
            let is_state = batch.columns[scan.input_width()].nulls(batch.row_count);
            let [saved, rows] = [true, false].map(|wanted| batch.gather(&rows_with(&is_state, wanted)));
            if saved.row_count > 0 {
                states.restore(scan, &saved, &saved.columns[scan.input_width() + 1..]);
            }
            if rows.row_count == 0 {
                return Ok(());
            }
            states.add(context, scan, &rows, &mut |Scanned { mut batch, failed, first_row, .. }| {
                let positions: Vec<_> = (first_row as u32..).take(batch.row_count).collect();
                batch.columns.push(rows.columns[scan.input_width()].gather(&positions));
                batch.columns.push(failures_to_column(failed, batch.row_count));
                by_position.add(batch)
            })?;
            Ok::<_, Stop>(states.make_room(context, scan, &rows)?)
        };

        let mut states = States::new(scan, KeyTable::default());
        self.by_key.finish(&mut |batch| {
            // Only the last key so far can come again.
            let known = states.known_rows(scan, &batch);
            scan_rows(&mut states, batch.slice(0..known))?;
            if known < batch.row_count {
                states = States::new(scan, KeyTable::default());
                scan_rows(&mut states, batch.slice(known..batch.row_count))?;
            }
            Ok(())
        })?;
        drop(states);

        by_position.finish(&mut |mut batch| {
            let failed = failures_of_column(&batch.columns[width + 1], batch.row_count)?;
            batch.columns.truncate(width);
            pass_on(&batch, &failed)
        })
    }
}

/// A failed result of one row: its column, its error and its origin.
type Failure = (usize, Error, Option<i64>);

/// Failures are rare, so they travel as JSON.
fn failures_to_column(failed: FailedAggregates, rows: usize) -> Column {
    if failed.is_empty() {
        return Column::NULL;
    }
    let mut failures: Vec<Vec<Failure>> = vec![Vec::new(); rows];
    for ((column, row), fault) in failed {
        failures[row].push((column, fault.error, fault.origin));
    }
    Column::from_values(failures.iter().map(|failures| Value::text(&serde_json::json!(failures).to_string())))
}

fn failures_of_column(column: &Column, rows: usize) -> Result<FailedAggregates> {
    let mut failed = FailedAggregates::new();
    for (row, json) in (0..rows).filter_map(|row| Some((row, column.text(row)?))) {
        let failures: Vec<Failure> =
            serde_json::from_str(json).map_err(|error| Error::internal(error.to_string()))?;
        failed.extend(
            failures.into_iter().map(|(column, error, origin)| ((column, row), Fault { row, error, origin })),
        );
    }
    Ok(failed)
}
