//! The operator for work on single rows. Each step turns a batch into the input of the next step.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use super::explode::explode;
use super::fields::{Selection, parse_fields, split_fields};
use super::{Context, Counter, Event, Push};
pub(super) use crate::data::rows_where;
use crate::data::{Batch, Column, Faults};
use crate::error::Stop;
use crate::expr::{RankingCounts, RuntimeValues, evaluate_all, share_repeated_parts, to_flags};
use crate::jobs::{Flow, RowStep};
use crate::plan::{Field, Step};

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
    pub fn new(flow: &Flow, runtime_values: &RuntimeValues, input_counter_job: Option<usize>) -> Self {
        let mut steps: Vec<_> =
            flow.steps.iter().map(|step| step.with_runtime_values(runtime_values)).collect();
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
        run_steps(context, &self.steps, task_number, self.prune(batch), push)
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

/// Applies the first step, and passes its output to the later steps by recursion.
fn run_steps(
    context: &Context,
    steps: &[RowStep],
    task_number: usize,
    mut batch: Batch,
    push: Push,
) -> Result<(), Stop> {
    if batch.row_count == 0 {
        return Ok(());
    }
    let Some((step, later_steps)) = steps.split_first() else { return push(batch) };
    let mut faults = Faults::new();
    let selection = context.statistics.with_ranking_counts(|ranking_counts| {
        let before = if step.has_try && step.has_ranking_check() { Some(batch.clone()) } else { None };
        let selection = apply(step, &mut batch, ranking_counts, &mut faults);
        if let Some(before) = before
            && !faults.is_empty()
        {
            recount_without_failed_rows(step, &before, &faults, ranking_counts);
        }
        selection
    });
    let mut next = |batch| run_steps(context, later_steps, task_number, batch, push);
    handle_faults(context, step, task_number, batch, selection, faults, &mut next)
}

/// The rows that `try` drops are not ranked, so their cells must not count in the ranking check.
fn recount_without_failed_rows(
    step: &RowStep,
    batch: &Batch,
    faults: &Faults,
    ranking_counts: &RefCell<RankingCounts>,
) {
    let mut stays = vec![true; batch.row_count];
    for fault in faults {
        stays[fault.row] = false;
    }
    ranking_counts.borrow_mut().clear();
    apply(step, &mut batch.gather(&rows_where(&stays)), ranking_counts, &mut Faults::new());
}

/// Pushes the rows that a step has kept. Under `try`, the rows that failed are dropped. Otherwise the
/// rows before the first fault go on first, because a later step may fail on one of them.
pub(super) fn handle_faults(
    context: &Context,
    step: &RowStep,
    task_number: usize,
    batch: Batch,
    mut selection: Selection,
    mut faults: Faults,
    push: Push,
) -> Result<(), Stop> {
    faults.sort_by_key(|fault| fault.row);
    faults.dedup_by_key(|fault| fault.row);
    if step.has_try {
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
    select_and_explode(step, batch, selection, &mut |batch| {
        if batch.row_count > 0 { push(batch) } else { Ok(()) }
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
        Some(lists) => explode(&batch, &lists, push),
        None => push(batch),
    }
}

fn drops(steps: &[RowStep], row: &Batch) -> bool {
    let Some((step, later_steps)) = steps.split_first() else { return false };
    let mut row = row.clone();
    let mut faults = Faults::new();
    let selection = apply(step, &mut row, &RefCell::default(), &mut faults);
    if !faults.is_empty() {
        return step.has_try;
    }
    let mut stop_at_survivor = |output: Batch| {
        let drops_all =
            (0..output.row_count).all(|index| drops(later_steps, &output.slice(index..index + 1)));
        if drops_all { Ok(()) } else { Err(Stop::Enough) }
    };
    select_and_explode(step, row, selection, &mut stop_at_survivor).is_ok()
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
    ranking_counts: &RefCell<RankingCounts>,
    faults: &mut Faults,
) -> Selection {
    let new_fields = step.fields.get(batch.columns.len()..).unwrap_or_default();
    let mut columns = evaluate_all(step.step.expressions(), batch, ranking_counts, faults);
    match &step.step {
        Step::Filter(_) => return Some(rows_where(&to_flags(&columns[0], batch.row_count))),
        Step::Project(_) => batch.columns = columns,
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
