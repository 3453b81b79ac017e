//! The states of a job's aggregates, and the rows that are computed from their results.

use super::steps::handle_faults;
use super::{Context, Push};
use crate::data::{Batch, Column, Faults, write_json};
use crate::error::Stop;
use crate::expr::FailedAggregates;
use crate::functions::Accumulator;
use crate::jobs::{Aggregates, RowStep};
use crate::plan::Call;

/// The states of all groups, for each call of an aggregate.
pub(super) struct States(Vec<CallStates>);

struct CallStates {
    accumulator: Box<dyn Accumulator>,
    argument_count: usize,
}

impl States {
    pub fn new(aggregates: &Aggregates) -> Self {
        let states = |call: &Call| {
            Some(CallStates { accumulator: call.new_accumulator()?, argument_count: call.arguments.len() })
        };
        Self(aggregates.calls.iter().filter_map(states).collect())
    }

    /// Adds empty states, until there are this many.
    pub fn grow(&mut self, group_count: usize) {
        for call in &mut self.0 {
            call.accumulator.grow(group_count);
        }
    }

    /// Adds each row to its group. The columns are the arguments of all calls, one call after another.
    pub fn add(&mut self, group_of_row: &[u32], mut columns: &[Column]) {
        for call in &mut self.0 {
            let (arguments, later) = columns.split_at(call.argument_count);
            call.accumulator.add(group_of_row, arguments);
            columns = later;
        }
    }

    /// Merges states that [`States::take_as_columns`] gave into their groups.
    pub fn merge(&mut self, group_of_row: &[u32], saved: &[Column]) {
        for (call, saved) in self.0.iter_mut().zip(saved) {
            call.accumulator.merge(group_of_row, saved);
        }
    }

    /// Takes the states out, as a column for each call.
    pub fn take_as_columns(&mut self) -> impl Iterator<Item = Column> {
        self.0.iter_mut().map(|call| call.accumulator.save())
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|call| call.accumulator.bytes()).sum()
    }

    /// Appends a column of results for each call, and gives the results that failed.
    pub fn finish(self, batch: &mut Batch) -> FailedAggregates {
        let mut failed = FailedAggregates::new();
        for call in self.0 {
            let mut faults = Faults::new();
            let column = batch.columns.len();
            batch.columns.push(call.accumulator.finish(&mut faults));
            failed.extend(faults.into_iter().map(|fault| ((column, fault.row), fault)));
        }
        failed
    }
}

/// The first `keys` columns of a row, for a message.
pub(super) fn key_text(batch: &Batch, keys: usize, row: usize) -> String {
    const MAX_CHARS: usize = 120;
    let mut text = Vec::new();
    for column in &batch.columns[..keys] {
        if !text.is_empty() {
            text.extend_from_slice(b", ");
        }
        write_json(&mut text, &column.value(row));
    }
    String::from_utf8_lossy(&text).chars().take(MAX_CHARS).collect()
}

/// Computes a job's output from the results of its aggregates. An error names the first `keys` columns.
pub(super) fn push_results(
    context: &Context,
    results: &RowStep,
    keys: usize,
    task_number: usize,
    batch: &Batch,
    failed: &FailedAggregates,
    push: Push,
) -> Result<(), Stop> {
    let mut faults = Faults::new();
    let columns = context.statistics.with_ranking_counts(|ranking_counts| {
        let values = results.step.expressions().iter();
        values.map(|value| value.evaluate_results(batch, failed, ranking_counts, &mut faults)).collect()
    });
    if keys > 0 {
        for fault in &mut faults {
            let key = key_text(batch, keys, fault.row);
            fault.error = fault.error.clone().within(format_args!("for the key {key}"));
        }
    }
    handle_faults(context, results, task_number, Batch::new(columns, batch.row_count), None, faults, push)
}
