//! `scan`: aggregates over the rows so far. Each row depends on the one before, so one thread at a time
//! does that part, with a state for each key.

use std::collections::VecDeque;

use super::aggregating::accumulator;
use super::blocks::Blocks;
use super::keys::KeyTable;
use super::{Run, Tasks, weighed};
use crate::data::{Batch, Column, Fault, Faults, Value};
use crate::error::Result;
use crate::expr::{Deferred, Expr, convert_value};
use crate::functions::Accumulator;
use crate::jobs::Aggregates;
use crate::plan::{Call, Method};

/// One call's state for each group.
enum Running<'a> {
    Aggregate(Box<dyn Accumulator>),
    /// The latest values, the oldest first.
    Lag(usize, Vec<VecDeque<Value>>),
    Fold(&'a Expr, Vec<Option<Value>>),
}

impl<'a> Running<'a> {
    fn new(call: &'a Call) -> Option<Self> {
        match &call.method {
            Method::Aggregate(_) => accumulator(call).map(Self::Aggregate),
            Method::Lag(distance) => Some(Self::Lag(*distance, Vec::new())),
            Method::Fold(step) => Some(Self::Fold(step, Vec::new())),
        }
    }

    fn grow(&mut self, groups: usize) {
        match self {
            Self::Aggregate(accumulator) => accumulator.grow(groups),
            Self::Lag(_, latest) => latest.resize(groups, VecDeque::new()),
            Self::Fold(_, states) => states.resize(groups, None),
        }
    }

    /// Takes one row, and gives the result up to and with it.
    fn step(
        &mut self,
        call: &Call,
        group: u32,
        arguments: &[Column],
        row: usize,
        faults: &mut Faults,
    ) -> Value {
        match self {
            Self::Aggregate(accumulator) => {
                accumulator.add(
                    &[group],
                    &arguments.iter().map(|column| Column::Constant(column.value(row))).collect::<Vec<_>>(),
                );
                accumulator.result(group, faults)
            }
            Self::Lag(distance, latest) => {
                let latest = &mut latest[group as usize];
                latest.push_back(arguments[0].value(row));
                if latest.len() > *distance { latest.pop_front().unwrap_or_default() } else { Value::Null }
            }
            Self::Fold(step, states) => {
                let (state, item) = (&mut states[group as usize], arguments[0].value(row));
                let next = match state.clone().or_else(|| Some(arguments.get(1)?.value(row))) {
                    so_far if item.is_null() => return so_far.unwrap_or_default(),
                    Some(so_far) => step.value_with(&[so_far, item]),
                    None => convert_value(&item, &call.arguments[0].ty, &call.ty),
                };
                next.map(|next| state.insert(next).clone())
                    .map_err(|error| faults.push(Fault::new(row, error)))
                    .unwrap_or_default()
            }
        }
    }
}

impl<'a> Run<'a> {
    pub(super) fn scan(
        &'a self,
        job: usize,
        width: usize,
        aggregates: &Aggregates,
        tasks: Tasks,
    ) -> Result<Blocks> {
        let (shelf, mut blocks, mut table) = (self.shelf(job), Blocks::new(), KeyTable::default());
        let mut calls = aggregates.calls.clone();
        for call in &mut calls {
            if let Method::Fold(step) = &mut call.method {
                step.fill_slots(&self.slots());
            }
        }
        let mut running: Vec<_> =
            calls.iter().filter_map(|call| Some((call, call.arguments.len(), Running::new(call)?))).collect();
        self.in_order((job, "scan"), tasks, weighed, |batch: Batch| {
            self.check_cancelled()?;
            let (own, rest) = batch.columns.split_at(width);
            let (keys, mut arguments) = rest.split_at(aggregates.keys);
            let (groups, _) = table.intern(keys, batch.rows);
            let (mut scanned, mut failed) = (Batch::new(own.to_vec(), batch.rows), Deferred::new());
            for (call, count, running) in &mut running {
                running.grow(table.groups());
                let (column, mut faults) = (scanned.columns.len(), Faults::new());
                scanned.columns.push(Column::from_values(groups.iter().enumerate().map(|(row, &group)| {
                    let value = running.step(call, group, &arguments[..*count], row, &mut faults);
                    failed.extend(faults.drain(..).map(|fault| ((column, row), fault)));
                    value
                })));
                arguments = &arguments[*count..];
            }
            self.push_results(&aggregates.results, 0, 0, &scanned, &failed, &mut |batch| {
                shelf.put(&batch).map(|block| blocks.push(block))
            })
        })?;
        Ok(blocks)
    }
}
