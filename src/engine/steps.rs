//! The operator for work on single rows. Each step turns a batch into the input of the next step.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::explode::explode;
use super::fields::{Selection, parse_fields, split_fields};
use super::fitting::{Attempt, attempt};
use super::long_line::LongLine;
use super::rejects::{failure_column, keep_failed_rows};
use super::user_counters::check_amounts;
use super::{Context, Counter, Event, Push};
use crate::data::{Batch, Column, Faults, Size, rows_where};
use crate::error::Stop;
use crate::expr::{Allowance, FailedAggregates, RankingCounts, evaluate_all, share_repeated_parts, to_flags};
use crate::jobs::{Flow, RowStep};
use crate::memory::Memory;
use crate::plan::{Field, Step};
use crate::threads::with_stack;

/// The steps of one flow.
#[derive(Clone, Serialize, Deserialize)]
pub struct Steps {
    /// The number of the flow.
    pub flow: usize,
    /// The columns before the first step.
    pub fields: Vec<Field>,
    steps: Vec<RowStep>,
    /// The job that counts the incoming rows as its map input, if one does.
    input_counter_job: Option<usize>,
}

impl Steps {
    /// `steps` are those of the flow, with their runtime values filled in.
    pub fn new(flow: &Flow, mut steps: Vec<RowStep>, input_counter_job: Option<usize>) -> Self {
        for step in &mut steps {
            share_repeated_parts(step.step.expressions_mut());
        }
        Self { flow: flow.number, fields: flow.fields.clone(), steps, input_counter_job }
    }

    /// Pushes a batch through all steps, and on to `push`.
    pub fn push(&self, context: &Context, task_number: usize, batch: Batch, push: Push) -> Result<(), Stop> {
        context.check_cancelled()?;
        context.notify(Event::Batch);
        if let Some(job) = self.input_counter_job {
            context.count(job, Counter::MapInput, batch.row_count);
        }
        run_steps(context, &self.steps, task_number, self.prune(batch), 0, push)
    }

    /// How many rows the steps make of a batch, but it stops counting after `enough`. `None` if a step fails first.
    pub fn count_output(&self, context: &Context, batch: Batch, enough: usize) -> Option<usize> {
        let mut rows = 0;
        let outcome = self.push(context, 0, batch, &mut |output| {
            rows += output.row_count;
            if rows >= enough { Err(Stop::Enough) } else { Ok(()) }
        });
        outcome.or_else(Stop::into_result).ok().map(|()| rows)
    }

    pub(super) fn has_try(&self) -> bool {
        self.steps.iter().any(|step| step.has_try)
    }

    /// The batch as the first step sees it.
    pub fn prune(&self, batch: Batch) -> Batch {
        prune_columns(batch, &self.fields)
    }

    /// Whether the steps leave nothing of one row, without failing on it. This counts and reports nothing.
    pub fn drops(&self, row: &Batch) -> bool {
        drops(&self.steps, row)
    }
}

/// Applies the first step, and passes its output to the later steps by recursion. The earlier steps have added
/// `held` bytes to the batch.
fn run_steps(
    context: &Context,
    steps: &[RowStep],
    task_number: usize,
    batch: Batch,
    held: usize,
    push: Push,
) -> Result<(), Stop> {
    if batch.row_count == 0 {
        return Ok(());
    }
    let Some((step, later_steps)) = steps.split_first() else { return push(batch) };
    let mut next =
        |batch, held| with_stack(|| run_steps(context, later_steps, task_number, batch, held, push));
    if let Some(line) = LongLine::of(step, &batch) {
        return line.split(context, &prune_columns(batch, &step.fields), &mut |batch| next(batch, 0));
    }
    let applied = attempt(context, step, &batch, held, |allowance, ranking_counts| {
        let mut faults = Faults::new();
        let mut changed = batch.clone();
        let selection = apply(step, &mut changed, allowance, ranking_counts, &mut faults);
        if step.has_try && !faults.is_empty() && step.has_ranking_check() {
            recount_without_failed_rows(step, &batch, &faults, allowance, ranking_counts);
        }
        (changed, selection, faults)
    });
    match applied? {
        Attempt::Done((changed, selection, faults), used) => {
            if step.is_counter() {
                let amounts = &changed.columns[batch.columns.len()..];
                context.statistics.add_amounts(step.number, amounts, batch.row_count, &faults);
            }
            drop(batch);
            let held = match step.step {
                Step::Filter(_) | Step::Count { .. } | Step::EndPartition { .. } => held,
                Step::Explode(_) => 0,
                _ => used,
            };
            handle_faults(context, step, task_number, changed, selection, faults, &mut |batch| {
                next(batch, held)
            })
        }
        Attempt::TooLarge(count) => {
            batch.cut(count).try_for_each(|(_, rows)| run_steps(context, steps, task_number, rows, 0, push))
        }
    }
}

/// The rows that `try` drops are not ranked, so their cells must not count in the ranking check.
fn recount_without_failed_rows(
    step: &RowStep,
    batch: &Batch,
    faults: &Faults,
    allowance: &Allowance,
    ranking_counts: &RefCell<RankingCounts>,
) {
    let mut stays = vec![true; batch.row_count];
    for fault in faults {
        stays[fault.row] = false;
    }
    ranking_counts.borrow_mut().clear();
    apply(step, &mut batch.gather(&rows_where(&stays)), allowance, ranking_counts, &mut Faults::new());
}

/// Pushes the rows that a step has kept. Under `try`, the rows that failed are dropped. Otherwise the
/// rows before the first fault go on first, because a later step may fail on one of them.
pub(super) fn handle_faults(
    context: &Context,
    step: &RowStep,
    task_number: usize,
    mut batch: Batch,
    mut selection: Selection,
    mut faults: Faults,
    push: Push,
) -> Result<(), Stop> {
    faults.sort_by_key(|fault| fault.row);
    faults.dedup_by_key(|fault| fault.row);
    if step.has_try
        && let Some(column) = failure_column(&step.fields)
    {
        let explodes = matches!(step.step, Step::Explode(_));
        selection = keep_failed_rows(&mut batch, column, selection, std::mem::take(&mut faults), explodes);
    } else if step.has_try {
        context.statistics.count_try((step.span, step.number), task_number, batch.row_count, &faults);
    }
    if let Some(first) = faults.first() {
        let rows = selection.get_or_insert_with(|| (0..batch.row_count as u32).collect());
        if step.has_try {
            rows.retain(|&row| faults.binary_search_by_key(&(row as usize), |fault| fault.row).is_err());
        } else {
            rows.retain(|&row| (row as usize) < first.row);
        }
    }
    select_and_explode(step, batch, selection, context.memory(), &mut |batch| match batch.row_count {
        0 => Ok(()),
        rows if context.is_row_by_row => batch.cut(rows).try_for_each(|(_, row)| push(row)),
        _ => push(batch),
    })?;
    match faults.into_iter().next() {
        Some(fault) if !step.has_try => Err(fault.error.at(step.span).with_origin(fault.origin).into()),
        _ => Ok(()),
    }
}

/// Pushes the selected rows of a batch that [`apply`] has changed.
fn select_and_explode(
    step: &RowStep,
    mut batch: Batch,
    selection: Selection,
    memory: &Memory,
    push: Push,
) -> Result<(), Stop> {
    let mut lists = if matches!(step.step, Step::Explode(_)) { batch.columns.pop() } else { None };
    batch = prune_columns(batch, &step.fields);
    if let Some(rows) = selection
        && rows.len() < batch.row_count
    {
        batch = batch.gather(&rows);
        lists = lists.map(|lists| lists.gather(&rows));
    }
    match lists {
        Some(lists) => explode(&batch, &lists, memory, push),
        None => push(batch),
    }
}

fn drops(steps: &[RowStep], row: &Batch) -> bool {
    let Some((step, later_steps)) = steps.split_first() else { return false };
    if step.is_counter() {
        return false;
    }
    let mut row = row.clone();
    let mut faults = Faults::new();
    // The answer must not depend on `--memory`, so this has a fixed amount.
    let memory = Memory::for_threads(0, 1);
    let allowance = Allowance::new(memory.max_value_bytes());
    let selection = apply(step, &mut row, &allowance, &RefCell::default(), &mut faults);
    if allowance.has_stopped() {
        return false;
    }
    if !faults.is_empty() {
        return step.has_try;
    }
    let mut stop_at_survivor = |output: Batch| {
        let drops_all = (0..output.row_count)
            .all(|index| with_stack(|| drops(later_steps, &output.slice(index..index + 1))));
        if drops_all { Ok(()) } else { Err(Stop::Enough) }
    };
    select_and_explode(step, row, selection, &memory, &mut stop_at_survivor).is_ok()
}

/// Keeps only the first `fields.len()` columns, and empties those that nothing reads.
fn prune_columns(mut batch: Batch, fields: &[Field]) -> Batch {
    batch.columns.truncate(fields.len());
    for (column, field) in batch.columns.iter_mut().zip(fields) {
        if !field.used {
            *column = Column::NULL;
        }
    }
    batch
}

/// Changes the columns of the batch as the step says.
fn apply(
    step: &RowStep,
    batch: &mut Batch,
    allowance: &Allowance,
    ranking_counts: &RefCell<RankingCounts>,
    faults: &mut Faults,
) -> Selection {
    let new_fields = step.fields.get(batch.columns.len()..).unwrap_or_default();
    let mut columns = evaluate_all(
        step.step.expressions(),
        batch,
        &FailedAggregates::new(),
        allowance,
        ranking_counts,
        faults,
    );
    let rows = batch.row_count;
    let own_bytes = |limit| match step.step {
        Step::Explode(_) => columns[0].bytes_to_make_lists(rows, limit),
        Step::Fields { .. } => 8 * (Size::of(&columns, rows, limit).text_bytes + rows * new_fields.len()),
        Step::Parse { .. } => 8 * rows * new_fields.len(),
        Step::Filter(_) | Step::Project(_) | Step::Count { .. } | Step::EndPartition { .. } => 0,
    };
    if !allowance.charge(step.span, own_bytes) {
        return None;
    }
    match &step.step {
        Step::Filter(_) => return Some(rows_where(&to_flags(&columns[0], batch.row_count))),
        Step::Project(_) => batch.columns = columns,
        Step::EndPartition { .. } => {}
        // The amounts wait as the last columns, until it is sure that this batch is not cut and tried again.
        Step::Count { amounts, .. } => {
            for (amount, column) in amounts.iter().zip(&columns) {
                check_amounts(amount, column, rows, faults);
            }
            batch.columns.append(&mut columns);
        }
        // The lists wait as the last column, until `select_and_explode` makes rows of them.
        Step::Explode(_) => batch.columns.append(&mut columns),
        Step::Fields { text, separator, rest, .. } => {
            return split_fields(batch, text, &columns[0], separator, new_fields, *rest, faults);
        }
        Step::Parse { text, regex, groups } => {
            parse_fields(batch, text, &columns[0], regex, groups, new_fields, faults);
        }
    }
    None
}
