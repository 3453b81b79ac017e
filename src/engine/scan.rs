//! `scan`: aggregates over the rows so far, with a state for each key.
//!
//! Each row depends on the one before it, so the tasks take turns with the states. They do all other work in
//! parallel: making their rows before their turn, and computing and keeping the results after it.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

use super::aggregation::push_results;
use super::tasks::task_for_each;
use super::{Context, Push, StageOutput, Task, Tasks, sinks};
use crate::data::keys::KeyTable;
use crate::data::{Batch, Column, ColumnBuilder, Fault, Faults, Value, prefetch_all};
use crate::error::{Result, Stop};
use crate::expr::{Expr, FailedAggregates, convert_value};
use crate::functions::Accumulator;
use crate::jobs::Aggregates;
use crate::plan::{Call, CallKind};
use crate::threads::lock;

/// Even a few rows keep alive the whole buffer that they were read into.
const MIN_BATCH_BYTES: usize = 64 << 10;

/// The rows have `width` columns of their own, then the keys, then the arguments of each call.
pub(super) fn scan(
    context: &Context,
    job: usize,
    tasks: Tasks,
    width: usize,
    aggregates: &Aggregates,
) -> Result<StageOutput> {
    let calls = aggregates.calls.iter().filter_map(|call| Some((call, CallStates::new(call)?))).collect();
    let states = Mutex::new(States {
        width,
        key_count: aggregates.key_count,
        table: KeyTable::within(context.memory().per_thread),
        calls,
    });
    let scan = &Scan { context, aggregates, states, turn: Mutex::new(Some(0)), turn_changed: Condvar::new() };
    let tasks = task_for_each(tasks, |task, number, push| scan.run_task(task, number, push));
    sinks::keep(context, job, "scan", tasks)
}

struct Scan<'a> {
    context: &'a Context<'a>,
    aggregates: &'a Aggregates,
    states: Mutex<States<'a>>,
    /// The number of the task that may use the states. It is `None` after a task has failed.
    turn: Mutex<Option<usize>>,
    turn_changed: Condvar,
}

impl Scan<'_> {
    fn run_task(&self, task: Result<Task>, number: usize, push: Push) -> Result<(), Stop> {
        let mut turn = Turn { scan: self, number, succeeded: false };
        let mut push_scanned = |scanned: Vec<(Batch, FailedAggregates)>| {
            scanned.into_iter().try_for_each(|(batch, failed)| {
                push_results(self.context, &self.aggregates.results, 0, number, &batch, &failed, push)
            })
        };
        let mut waiting = Vec::new();
        let mut waiting_bytes = 0;
        let mut receive = |batch: Batch| {
            waiting_bytes += batch.bytes().max(MIN_BATCH_BYTES);
            waiting.push(batch);
            if waiting_bytes <= self.context.memory().per_thread / 2 {
                return Ok(());
            }
            waiting_bytes = 0;
            push_scanned(turn.scan_batches(std::mem::take(&mut waiting))?)
        };
        let outcome = task.map_err(Stop::Failed).and_then(|task| task(number, &mut receive));
        // The rows from before a failure are scanned too, because one of them may fail first.
        let scanned = turn.scan_batches(waiting);
        turn.succeeded = outcome.is_ok() && scanned.is_ok();
        drop(turn);
        scanned.and_then(push_scanned).and(outcome)
    }
}

/// One task's turn with the states. Dropping it lets the later tasks go on, however the task ends.
struct Turn<'a, 'b> {
    scan: &'a Scan<'b>,
    number: usize,
    succeeded: bool,
}

impl Turn<'_, '_> {
    /// Waits for the turn, and adds the batches to the states.
    fn scan_batches(&self, batches: Vec<Batch>) -> Result<Vec<(Batch, FailedAggregates)>, Stop> {
        let Scan { context, states, turn, turn_changed, .. } = self.scan;
        let is_earlier = |turn: &mut Option<usize>| turn.is_some_and(|turn| turn < self.number);
        if turn_changed.wait_while(lock(turn), is_earlier).unwrap_or_else(PoisonError::into_inner).is_none() {
            return Err(Stop::Enough);
        }
        let mut states = lock(states);
        let mut scanned = Vec::new();
        for batch in batches {
            context.check_cancelled()?;
            scanned.push(states.add(&batch));
        }
        Ok(scanned)
    }
}

impl Drop for Turn<'_, '_> {
    fn drop(&mut self) {
        *lock(&self.scan.turn) = if self.succeeded { Some(self.number + 1) } else { None };
        self.scan.turn_changed.notify_all();
    }
}

struct States<'a> {
    width: usize,
    key_count: usize,
    table: KeyTable,
    calls: Vec<(&'a Call, CallStates<'a>)>,
}

impl States<'_> {
    /// Gives the rows' own columns, and then the result of each call. Also gives the results that failed.
    fn add(&mut self, batch: &Batch) -> (Batch, FailedAggregates) {
        let (own_columns, others) = batch.columns.split_at(self.width);
        let (keys, mut arguments) = others.split_at(self.key_count);
        let groups = self.table.find_or_add(keys, batch.row_count).group_of_row;
        let mut scanned = Batch::new(own_columns.to_vec(), batch.row_count);
        let mut failed = FailedAggregates::new();
        for (call, states) in &mut self.calls {
            let (own_arguments, later) = arguments.split_at(call.arguments.len());
            let column = scanned.columns.len();
            let mut faults = Faults::new();
            states.grow(self.table.group_count());
            scanned.columns.push(states.add(call, &groups, own_arguments, &mut faults));
            failed.extend(faults.into_iter().map(|fault| ((column, fault.row), fault)));
            arguments = later;
        }
        (scanned, failed)
    }
}

/// The state of one call, for each group.
enum CallStates<'a> {
    Aggregate(Box<dyn Accumulator>),
    Lag(Box<Lag>),
    Fold { step: &'a Expr, states: Vec<Option<Value>> },
}

impl<'a> CallStates<'a> {
    fn new(call: &'a Call) -> Option<Self> {
        match &call.kind {
            CallKind::Aggregate(_) => call.new_accumulator().map(Self::Aggregate),
            CallKind::Lag(distance) => {
                Some(Self::Lag(Box::new(Lag { distance: *distance, ..Lag::default() })))
            }
            CallKind::Fold(step) => Some(Self::Fold { step, states: Vec::new() }),
        }
    }

    fn grow(&mut self, groups: usize) {
        match self {
            Self::Aggregate(accumulator) => accumulator.grow(groups),
            Self::Lag(lag) => lag.grow(groups),
            Self::Fold { states, .. } => states.resize(groups, None),
        }
    }

    /// Adds each row to its group, and gives for each row its group's result so far.
    fn add(&mut self, call: &Call, groups: &[u32], arguments: &[Column], faults: &mut Faults) -> Column {
        match self {
            Self::Aggregate(accumulator) => accumulator.add_running(groups, arguments, faults),
            Self::Lag(lag) => lag.add(groups, &arguments[0]),
            Self::Fold { step, states } => {
                Column::from_values(groups.iter().enumerate().map(|(row, &group)| {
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
                }))
            }
        }
    }
}

/// A position past the end of the values, which reads as null.
const NO_VALUE: u32 = u32::MAX;

#[derive(Default)]
struct Lag {
    distance: usize,
    values: ColumnBuilder,
    /// For each group, the position of its last value.
    last: Vec<u32>,
    /// For each group, the positions before that, the oldest first. The usual distance of 1 needs none.
    earlier: Vec<VecDeque<u32>>,
    /// How many positions all groups hold.
    held: usize,
}

impl Lag {
    fn grow(&mut self, groups: usize) {
        self.last.resize(groups, NO_VALUE);
        if self.distance > 1 {
            self.earlier.resize(groups, VecDeque::new());
        }
    }

    fn add(&mut self, groups: &[u32], column: &Column) -> Column {
        if self.distance == 0 {
            return column.clone();
        }
        if self.values.is_mostly_unused(self.held) {
            let positions = self.last.iter_mut().chain(self.earlier.iter_mut().flatten());
            self.values.keep_only(positions.filter(|position| **position != NO_VALUE));
        }
        prefetch_all(&self.last, groups);
        let lagged_position = |(&group, position): (&u32, u32)| {
            let previous = std::mem::replace(&mut self.last[group as usize], position);
            match self.earlier.get_mut(group as usize) {
                Some(earlier) if previous != NO_VALUE => {
                    earlier.push_back(previous);
                    let oldest = if earlier.len() >= self.distance { earlier.pop_front() } else { None };
                    oldest.unwrap_or(NO_VALUE)
                }
                _ => previous,
            }
        };
        let lagged: Vec<_> = groups.iter().zip(self.values.rows() as u32..).map(lagged_position).collect();
        self.held += lagged.iter().filter(|&&position| position == NO_VALUE).count();
        self.values.extend(column, 0..groups.len());
        self.values.copy(&lagged)
    }
}
