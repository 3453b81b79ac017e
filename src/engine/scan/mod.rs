//! `scan`: aggregates over the rows so far, with a state for each key.
//!
//! Each row depends on the one before it, so the tasks take turns with the states. They do all other work in
//! parallel: making their rows before their turn, and computing and passing on the results after it.

mod lag;
mod lead;
mod lengths;
mod moving;
mod overflow;
mod rank;
mod states;

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

pub(super) use self::lead::reverse;
use self::overflow::Overflow;
use self::states::{Scanned, States};
use super::aggregation::push_results;
use super::fitting::{self, COPIES_TO_ENCODE, push_copyable};
use super::tasks::task_for_each;
use super::{Context, Push, Task, Tasks};
use crate::data::keys::KeyTable;
use crate::data::{Batch, BatchBuilder, Column, Type};
use crate::error::{Kind, Result, Stop};
use crate::expr::FailedAggregates;
use crate::jobs::Aggregates;
use crate::memory::{Purpose, Reservation};
use crate::plan::{Call, CallKind};
use crate::threads::lock;

/// The input rows have `width` columns of their own, then the keys, then the arguments of each call.
#[derive(Clone, Serialize, Deserialize)]
pub struct Scan {
    job: usize,
    width: usize,
    aggregates: Aggregates,
    /// For each call, whether it makes a list of which only the length is read.
    is_length_only: Vec<bool>,
}

impl Scan {
    pub fn new(job: usize, width: usize, aggregates: Aggregates) -> Self {
        Self { job, width, is_length_only: vec![false; aggregates.calls.len()], aggregates }
    }

    fn input_width(&self) -> usize {
        let arguments: usize = self.aggregates.calls.iter().map(|call| call.arguments.len()).sum();
        self.width + self.aggregates.key_count + arguments
    }

    fn keys_of<'a>(&self, batch: &'a Batch) -> &'a [Column] {
        &batch.columns[self.width..][..self.aggregates.key_count]
    }

    /// Each call with its arguments.
    fn arguments_of<'a>(&'a self, batch: &'a Batch) -> impl Iterator<Item = (&'a Call, &'a [Column])> {
        let mut rest = &batch.columns[self.width + self.aggregates.key_count..];
        self.aggregates.calls.iter().map(move |call| {
            let arguments;
            (arguments, rest) = rest.split_at(call.arguments.len());
            (call, arguments)
        })
    }

    /// Whether some call gives each row a list of the values so far.
    fn makes_lists(&self) -> bool {
        self.aggregates
            .calls
            .iter()
            .zip(&self.is_length_only)
            .any(|(call, is_length_only)| lists_values(call) && !is_length_only || lists_frame(call))
    }
}

fn lists_values(call: &Call) -> bool {
    matches!((&call.ty, &call.kind), (Type::List(_), CallKind::Aggregate(aggregate)) if aggregate.keeps_values())
}

/// Whether a call gives each row a list of the values in its frame.
fn lists_frame(call: &Call) -> bool {
    matches!((&call.ty, &call.kind), (Type::List(_), CallKind::Moving(aggregate, _)) if aggregate.keeps_values())
}

/// The same tasks, with the running aggregates added to their rows.
pub(super) fn scan<'a, 'input: 'a>(context: &'a Context<'a>, scan: Scan, tasks: Tasks<'input>) -> Tasks<'a> {
    let states = States::new(&scan, KeyTable::within(context.memory().per_thread));
    let progress = Progress::InMemory(Box::new(states), context.memory().reserve(Purpose::Tables, 0));
    // One more task, which has no rows of its own, gives the rows that had to wait on disk.
    let last_task = if scan.aggregates.key_count > 0 { Some(None) } else { None };
    let shared = Arc::new(SharedScan {
        context,
        scan,
        progress: Mutex::new(progress),
        turn: Mutex::new(Some(0)),
        turn_changed: Condvar::new(),
    });
    task_for_each(tasks.map(Some).chain(last_task).enumerate(), move |(position, task), number, push| {
        Turn { shared: &shared, position, task_number: number, succeeded: false }.run_task(task, push)
    })
}

/// What the tasks of a scan share.
struct SharedScan<'a> {
    context: &'a Context<'a>,
    scan: Scan,
    progress: Mutex<Progress<'a>>,
    /// The position of the task that may use the states. It is `None` after a task has stopped.
    turn: Mutex<Option<usize>>,
    turn_changed: Condvar,
}

enum Progress<'a> {
    InMemory(Box<States>, Reservation),
    OnDisk(Box<Overflow<'a>>),
    Ended,
}

/// One task's turn with the states. Dropping it lets the later tasks go on, however the task ends.
struct Turn<'a, 'b> {
    shared: &'a SharedScan<'b>,
    /// The position among the tasks of the scan. A stage may have other tasks too.
    position: usize,
    task_number: usize,
    succeeded: bool,
}

impl<'b> Turn<'_, 'b> {
    fn run_task(mut self, task: Option<Result<Task>>, push: Push) -> Result<(), Stop> {
        let SharedScan { context, scan, .. } = self.shared;
        let number = self.task_number;
        let mut pass_on = |batch: &Batch, failed: &FailedAggregates| {
            push_results(
                context,
                &scan.aggregates.results,
                0,
                number,
                &scan.with_lists_for_lengths(batch),
                failed,
                push,
            )
        };
        let mut waiting = Vec::new();
        let mut waiting_bytes = 0;
        let mut has_receiver_stopped = false;
        let mut wait = |batch: Batch| {
            waiting_bytes += fitting::waiting_bytes(&batch);
            waiting.push(batch);
            if waiting_bytes <= context.memory().per_thread / 2 {
                return Ok(());
            }
            waiting_bytes = 0;
            let scanned = self.scan_batches(std::mem::take(&mut waiting), &mut pass_on);
            let outcome = scanned.and_then(|scanned| pass_all(scanned, &mut pass_on));
            has_receiver_stopped = outcome.is_err();
            outcome
        };
        let is_last = task.is_none();
        let outcome = match task {
            Some(Ok(task)) => {
                task(number, &mut |batch| push_copyable(context.memory(), COPIES_TO_ENCODE, batch, &mut wait))
            }
            Some(Err(error)) => Err(error.into()),
            None => Ok(()),
        };
        if has_receiver_stopped {
            return outcome;
        }

        // The rows from before a failure are scanned too, because one of them may fail first.
        let scanned = self.scan_batches(waiting, &mut pass_on)?;
        let has_failed = matches!(&outcome, Err(Stop::Failed(error)) if error.kind == Kind::Failure);
        let overflow = if is_last || has_failed { self.end() } else { None };
        self.succeeded = outcome.is_ok();
        drop(self);
        pass_all(scanned, &mut pass_on)?;
        overflow.map_or(Ok(()), |overflow| overflow.finish(context, scan, &mut pass_on)).and(outcome)
    }

    /// Waits for the turn, and adds the batches to the states. It gives the results, so that they can be passed
    /// on after the turn. Results that take much memory go to `pass_on` at once.
    fn scan_batches(&self, mut batches: Vec<Batch>, pass_on: PassOn) -> Result<Vec<Scanned>, Stop> {
        let SharedScan { context, scan, progress, .. } = self.shared;
        if scan.makes_lists() && batches.len() > 1 {
            // Each batch gets its own copy of the items so far, so fewer batches are faster.
            let mut all = BatchBuilder::default();
            for batch in batches {
                all.extend(&batch.columns, 0..batch.row_count);
            }
            batches = vec![all.finish()];
        }
        self.wait()?;
        let progress = &mut *lock(progress);
        let max_bytes = context.memory().per_thread;
        let mut results = Vec::new();
        let mut result_bytes = 0;
        for batch in batches.into_iter().filter(|batch| batch.row_count > 0) {
            let (states, reservation) = match progress {
                Progress::InMemory(states, reservation) => (states, reservation),
                Progress::OnDisk(overflow) => {
                    overflow.add(scan, batch)?;
                    continue;
                }
                Progress::Ended => return Err(Stop::Enough),
            };
            states.add(context, scan, &batch, &mut |scanned| {
                result_bytes += scanned.bytes;
                results.push(scanned);
                if result_bytes <= max_bytes && !scan.makes_lists() {
                    return Ok(());
                }
                result_bytes = 0;
                pass_all(std::mem::take(&mut results), pass_on)
            })?;
            if states.group_count() <= 1 {
                states.make_room(context, scan, &batch)?;
            } else if states.bytes() > max_bytes
                // A table is copied as it grows, and again as it is saved.
                && !reservation.try_grow_to(3 * states.bytes())
                && let Progress::InMemory(states, _) = std::mem::replace(progress, Progress::Ended)
            {
                *progress = Progress::OnDisk(Box::new(Overflow::start(context, scan, *states)?));
            }
        }
        Ok(results)
    }

    fn wait(&self) -> Result<(), Stop> {
        let is_earlier = |turn: &mut Option<usize>| turn.is_some_and(|turn| turn < self.position);
        let turn = self.shared.turn_changed.wait_while(lock(&self.shared.turn), is_earlier);
        if turn.unwrap_or_else(PoisonError::into_inner).is_some() { Ok(()) } else { Err(Stop::Enough) }
    }

    /// Frees the states, and gives the rows that wait on disk.
    fn end(&self) -> Option<Box<Overflow<'b>>> {
        match std::mem::replace(&mut *lock(&self.shared.progress), Progress::Ended) {
            Progress::OnDisk(overflow) => Some(overflow),
            _ => None,
        }
    }
}

impl Drop for Turn<'_, '_> {
    fn drop(&mut self) {
        *lock(&self.shared.turn) = if self.succeeded { Some(self.position + 1) } else { None };
        self.shared.turn_changed.notify_all();
    }
}

/// Takes rows with their results, and the results that failed.
type PassOn<'a> = &'a mut dyn FnMut(&Batch, &FailedAggregates) -> Result<(), Stop>;

fn pass_all(scanned: Vec<Scanned>, pass_on: PassOn) -> Result<(), Stop> {
    scanned.into_iter().try_for_each(|scanned| pass_on(&scanned.batch, &scanned.failed))
}
