//! `scan`: aggregates over the rows so far. Each row depends on the one before it, so one thread at a
//! time does that part, with a state for each key.

use std::collections::VecDeque;

use super::aggregation::push_results;
use super::keys::KeyTable;
use super::reorder::{pass_batch_unchanged, run_in_order};
use super::{BlockWriter, Blocks, Context, StageOutput, Tasks};
use crate::data::{Batch, Column, Fault, Faults, Value};
use crate::error::Result;
use crate::expr::{Expr, FailedAggregates, convert_value};
use crate::functions::Accumulator;
use crate::jobs::Aggregates;
use crate::plan::{Call, CallKind};

/// The state of one call, for each group.
enum ScanStates<'a> {
    Aggregate(Box<dyn Accumulator>),
    /// The latest values of a group come oldest first.
    Lag {
        distance: usize,
        latest: Vec<VecDeque<Value>>,
    },
    Fold {
        step: &'a Expr,
        states: Vec<Option<Value>>,
    },
}

impl<'a> ScanStates<'a> {
    fn new(call: &'a Call) -> Option<Self> {
        match &call.kind {
            CallKind::Aggregate(_) => call.new_accumulator().map(Self::Aggregate),
            CallKind::Lag(distance) => Some(Self::Lag { distance: *distance, latest: Vec::new() }),
            CallKind::Fold(step) => Some(Self::Fold { step, states: Vec::new() }),
        }
    }

    fn grow(&mut self, groups: usize) {
        match self {
            Self::Aggregate(accumulator) => accumulator.grow(groups),
            Self::Lag { latest, .. } => latest.resize(groups, VecDeque::new()),
            Self::Fold { states, .. } => states.resize(groups, None),
        }
    }

    /// Adds one row to its group, and gives the group's result so far.
    fn add_row(
        &mut self,
        call: &Call,
        group: u32,
        arguments: &[Column],
        row: usize,
        faults: &mut Faults,
    ) -> Value {
        match self {
            Self::Aggregate(accumulator) => {
                let values: Vec<_> =
                    arguments.iter().map(|column| Column::Constant(column.value(row))).collect();
                accumulator.add(&[group], &values);
                accumulator.result(group, faults)
            }
            Self::Lag { distance, latest } => {
                let latest = &mut latest[group as usize];
                latest.push_back(arguments[0].value(row));
                if latest.len() > *distance { latest.pop_front().unwrap_or_default() } else { Value::Null }
            }
            Self::Fold { step, states } => {
                let state = &mut states[group as usize];
                let item = arguments[0].value(row);
                let start = || arguments.get(1).map(|start| start.value(row));
                let next = match state.clone().or_else(start) {
                    so_far if item.is_null() => return so_far.unwrap_or_default(),
                    Some(so_far) => step.value_with(&[so_far, item]),
                    None => convert_value(&item, &call.arguments[0].ty, &call.ty),
                };
                match next {
                    Ok(next) => state.insert(next).clone(),
                    Err(error) => {
                        faults.push(Fault::new(row, error));
                        Value::Null
                    }
                }
            }
        }
    }
}

/// The rows have `width` columns of their own, then the keys, then the arguments of each call.
pub(super) fn scan(
    context: &Context,
    job: usize,
    tasks: Tasks,
    width: usize,
    aggregates: &Aggregates,
) -> Result<StageOutput> {
    let writer = BlockWriter::new(context, job);
    let mut blocks = Blocks::new();
    let mut table = KeyTable::default();
    let mut calls: Vec<_> =
        aggregates.calls.iter().filter_map(|call| Some((call, ScanStates::new(call)?))).collect();
    let output = run_in_order(context, job, "scan", tasks, pass_batch_unchanged, |batch: Batch| {
        context.check_cancelled()?;
        let (own_columns, others) = batch.columns.split_at(width);
        let (keys, mut arguments) = others.split_at(aggregates.key_count);
        let groups = table.find_or_add(keys, batch.row_count).group_of_row;
        let mut scanned = Batch::new(own_columns.to_vec(), batch.row_count);
        let mut failed = FailedAggregates::new();
        for (call, states) in &mut calls {
            states.grow(table.group_count());
            let (own_arguments, later) = arguments.split_at(call.arguments.len());
            let column = scanned.columns.len();
            let mut faults = Faults::new();
            scanned.columns.push(Column::from_values(groups.iter().enumerate().map(|(row, &group)| {
                let value = states.add_row(call, group, own_arguments, row, &mut faults);
                failed.extend(faults.drain(..).map(|fault| ((column, row), fault)));
                value
            })));
            arguments = later;
        }
        push_results(context, &aggregates.results, 0, 0, &scanned, &failed, &mut |batch| {
            blocks.push(writer.write(&batch)?);
            Ok(())
        })
    })?;
    Ok(StageOutput { blocks, ..output })
}
