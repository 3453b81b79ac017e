//! The accumulators of one job, side by side.

use super::{Push, Run};
use crate::data::{Batch, Column, Faults, write_json};
use crate::error::Result;
use crate::expr::Deferred;
use crate::functions::Accumulator;
use crate::jobs::{Aggregates, RowStep};
use crate::plan::{Call, Method, Step};

/// For each call, the states of all groups and the number of columns that it takes.
pub(super) struct States(Vec<(Box<dyn Accumulator>, usize)>);

impl States {
    pub fn new(aggregates: &Aggregates) -> Self {
        Self(
            aggregates
                .calls
                .iter()
                .filter_map(|call| Some((accumulator(call)?, call.arguments.len())))
                .collect(),
        )
    }

    pub fn grow(&mut self, groups: usize) {
        self.0.iter_mut().for_each(|(accumulator, _)| accumulator.grow(groups));
    }

    /// Takes the columns of all calls.
    pub fn add(&mut self, groups: &[u32], mut columns: &[Column]) {
        for (accumulator, width) in &mut self.0 {
            accumulator.add(groups, &columns[..*width]);
            columns = &columns[*width..];
        }
    }

    /// Takes what [`States::save`] gave.
    pub fn merge(&mut self, groups: &[u32], saved: &[Column]) {
        self.0.iter_mut().zip(saved).for_each(|((accumulator, _), saved)| accumulator.merge(groups, saved));
    }

    pub fn save(&mut self) -> impl Iterator<Item = Column> {
        self.0.iter_mut().map(|(accumulator, _)| accumulator.save())
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|(accumulator, _)| accumulator.bytes()).sum()
    }

    /// Appends a column of results for each call, and gives those that failed.
    pub fn finish(self, batch: &mut Batch) -> Deferred {
        let mut failed = Deferred::new();
        for (accumulator, _) in self.0 {
            let (mut faults, column) = (Faults::new(), batch.columns.len());
            batch.columns.push(accumulator.finish(&mut faults));
            failed.extend(faults.into_iter().map(|fault| ((column, fault.row), fault)));
        }
        failed
    }
}

pub(super) fn accumulator(call: &Call) -> Option<Box<dyn Accumulator>> {
    let Method::Aggregate(aggregate) = call.method else { return None };
    Some((aggregate.start)(&call.arguments.iter().map(|argument| argument.ty.clone()).collect::<Vec<_>>()))
}

/// A row's first columns, for a message.
pub(super) fn key_text(batch: &Batch, keys: usize, row: usize) -> String {
    const MAX_LENGTH: usize = 120;
    let mut text = Vec::new();
    for column in &batch.columns[..keys] {
        if !text.is_empty() {
            text.extend_from_slice(b", ");
        }
        write_json(&mut text, &column.value(row));
    }
    String::from_utf8_lossy(&text).chars().take(MAX_LENGTH).collect()
}

impl Run<'_> {
    /// Computes a job's output from its aggregates' results. An error names the first `keys` columns.
    pub(super) fn push_results(
        &self,
        results: &RowStep,
        keys: usize,
        task: usize,
        batch: &Batch,
        failed: &Deferred,
        push: Push,
    ) -> Result<()> {
        let results = &results.with_slots(&self.slots());
        let Step::Project(values) = &results.step else { unreachable!("results are a projection") };
        let mut faults = Faults::new();
        let columns = self.taking_census(|censuses| {
            values.iter().map(|value| value.evaluate_results(batch, failed, censuses, &mut faults)).collect()
        });
        for fault in faults.iter_mut().filter(|_| keys > 0) {
            fault.error =
                fault.error.clone().within(format_args!("for the key {}", key_text(batch, keys, fault.row)));
        }
        self.settle(results, task, Batch::new(columns, batch.rows), None, faults, push)
    }
}
