//! Works out which reducer Hadoop would send a pair to.
//!
//! The engine gives each row a *label*, a hidden column that names its part. It does so where the script says
//! `partition`, which is often after the reduce. If the label can be computed from the pair alone, it is a
//! partitioner, and the job is drawn with a reducer for each part.

use super::display::{expr_text, in_quotes, script_text, shorten};
use crate::data::{Batch, Column, Faults, Type, Value};
use crate::error::Span;
use crate::expr::{Expr, Operation, RuntimeValues};
use crate::formats::{Layout, Part, route};
use crate::functions::hadoop_hash;
use crate::jobs::{Flow, Join, JoinLayout, Outline, Reducer, RowStep, Shuffle, Source, Work};
use crate::plan::{Field, Role, Step};
use crate::syntax::tree::JoinKind;

pub struct Partitioner<'a> {
    pub layout: &'a Layout,
    /// The expressions that compute the labels from the columns of a pair.
    labels: Vec<Expr>,
    formula: Option<Formula>,
}

/// The label as the script computes it.
struct Formula {
    expr: Expr,
    /// Whether it reads the columns of a pair, so that it can be evaluated on one.
    reads_pair: bool,
}

impl<'a> Partitioner<'a> {
    /// The partitioner of the job at this position, if it has one. `output` is the layout of the statement's rows.
    pub fn of_job(outline: &Outline<'a>, index: usize, output: &'a Layout) -> Option<Self> {
        let numbered = &outline.jobs[index];
        let (job, reader) = numbered.job_and_reader?;
        let (layout, mut labels) = match labels_after(outline, index, output) {
            Some(found) => found,
            // The labels came through this shuffle, and go on to a later one.
            None => (later_layout(outline, index, output), labels_in(&reader.fields, reader.span)),
        };
        let may_read = |column: usize| match &job.work {
            Work::Shuffle(Shuffle { reducer: Reducer::Identity, .. }) => true,
            Work::Shuffle(shuffle) => shuffle.group_keys().iter().any(|key| key.column == column),
            Work::Join(join) => column >= join.layout.left_width,
            _ => false,
        };
        match &job.work {
            Work::Shuffle(Shuffle { reducer: Reducer::Aggregate(aggregates), .. }) => {
                if !substitute(&mut labels, &aggregates.results.step, aggregates.key_count) {
                    return None;
                }
            }
            Work::Shuffle(_) => {}
            Work::Join(join) if join.is_reduce_side => read_join_keys(&mut labels, join, &job.inputs[0])?,
            _ => return None,
        }
        let inputs = &job.inputs;
        let first = labels.first()?;
        if !labels.iter().flat_map(Expr::fields).all(may_read) {
            return None;
        }
        let formula = match first.operation {
            Operation::Part { .. } => Some(Formula { expr: first.clone(), reads_pair: true }),
            _ => earlier_formula(&inputs[0]),
        };
        Some(Self { layout, labels, formula })
    }

    /// Fills in the runtime values, as they were when the statement ran.
    pub fn with_runtime_values(mut self, runtime_values: &RuntimeValues) -> Self {
        for label in self.labels.iter_mut().chain(self.formula.iter_mut().map(|formula| &mut formula.expr)) {
            label.fill_runtime_values(runtime_values);
        }
        self
    }

    /// Describes how a pair's part is chosen.
    pub fn rule(&self, source: &str) -> String {
        if let Layout::Folders(names) = self.layout {
            return format!("by each {}", shorten(&names.join(", ")));
        }
        let Some(Formula { expr, .. }) = &self.formula else {
            return "by the part that `partition` gave each row".into();
        };
        match expr.operation {
            Operation::Part { value_is_part: true, .. } => script_text(source, expr.span),
            Operation::Part { parts, .. } if expr.operands[0].ty == Type::Auto => {
                let key = expr_text(&expr.operands[0]);
                format!("hash({key}) % {parts}, or {key} % {parts} for a whole number")
            }
            _ => expr_text(expr),
        }
    }

    /// The part of a pair, or `None` if its label fails. Then a later stage has dropped the row, or the run
    /// has failed.
    pub fn part(&self, pair: &[Value]) -> Option<Part> {
        let label = |label| evaluate_on_row(label, pair).map(Column::Constant);
        let labels: Vec<_> = self.labels.iter().map(label).collect::<Option<_>>()?;
        route(self.layout, &Batch::new(Vec::new(), 1), &labels).ok()?.pop().map(|(part, _)| part)
    }

    /// Shows how a pair's part is calculated, as in `hash("a") % 4 = 128 % 4 = 0`.
    pub fn arithmetic(&self, pair: &[Value]) -> Option<String> {
        let Some(Formula { expr: formula, reads_pair: true }) = &self.formula else { return None };
        let Operation::Part { parts, value_is_part: false } = formula.operation else { return None };
        let part = evaluate_on_row(formula, pair)?;
        let operand = &formula.operands[0];
        let value = evaluate_on_row(operand, pair)?;
        // A stage after the formula may have changed the label, or a field that the formula reads.
        if value.is_null() || evaluate_on_row(&self.labels[0], pair)? != part {
            return None;
        }
        let is_integer = value.as_number().is_some_and(|number| number.to_integer().is_some());
        if !is_integer && !matches!(value, Value::Float(_)) {
            let text = value.to_string();
            let hash = hadoop_hash(&text);
            return Some(format!("hash({}) % {parts} = {hash} % {parts} = {part}", in_quotes(&text)));
        }
        let mut filled = formula.clone();
        filled.rewrite(&mut |part| {
            if let Some(column) = part.as_field() {
                part.operation = Operation::Constant(pair[column].clone());
            }
        });
        let steps = if operand.as_field().is_some() { String::new() } else { expr_text(&filled) + " = " };
        Some(format!("{steps}{value} % {parts} = {part}"))
    }
}

fn labels_in(fields: &[Field], span: Span) -> Vec<Expr> {
    let labels = fields.iter().enumerate().filter(|(_, field)| field.role == Role::PartLabel);
    labels.map(|(index, field)| field.column_expr(index, span)).collect()
}

/// The steps between a job's reducer and the next job, each with the number of columns before it.
fn steps_after<'a>(outline: &Outline<'a>, index: usize) -> Vec<(&'a RowStep, usize)> {
    let mut steps = Vec::new();
    for flow in outline.flows_after(index) {
        if let Source::Job(job) = &flow.source
            && let Work::Scan { width, aggregates } = &job.work
        {
            steps.push((&aggregates.results, *width));
        }
        let widths =
            [&flow.fields].into_iter().chain(flow.steps.iter().map(|step| &step.fields)).map(Vec::len);
        steps.extend(flow.steps.iter().zip(widths));
    }
    steps
}

/// Finds the labels whose use ends in the steps after a job, and makes them read the rows of its reducer.
fn labels_after<'a>(
    outline: &Outline<'a>,
    index: usize,
    output: &'a Layout,
) -> Option<(&'a Layout, Vec<Expr>)> {
    let mut steps = steps_after(outline, index);
    let (layout, mut labels) = match end_of_partition(&steps) {
        Some((position, layout, labels)) => {
            steps.truncate(position);
            (layout, labels.to_vec())
        }
        None => {
            let last = outline.flows_after(index).pop()?;
            // A scan has no partitioner of its own, so labels that go into one belong to the job before it.
            let feeds_scan =
                || matches!(outline.jobs[outline.job_of(last) - 1].work(), Some(Work::Scan { .. }));
            if index != outline.last && !feeds_scan() {
                return None;
            }
            (later_layout(outline, index, output), labels_in(last.output(), last.span))
        }
    };
    let follows_from_rows =
        steps.iter().rev().all(|(step, width)| substitute(&mut labels, &step.step, *width));
    Some((layout, if follows_from_rows { labels } else { Vec::new() }))
}

fn end_of_partition<'a>(steps: &[(&'a RowStep, usize)]) -> Option<(usize, &'a Layout, &'a [Expr])> {
    steps.iter().enumerate().find_map(|(position, (step, _))| match &step.step {
        Step::EndPartition { layout, labels } => Some((position, layout, &labels[..])),
        _ => None,
    })
}

/// The layout of labels that are still on the rows when these go into the next job.
fn later_layout<'a>(outline: &Outline<'a>, mut index: usize, output: &'a Layout) -> &'a Layout {
    while let Some(next) = outline.flows_after(index).last().map(|flow| outline.job_of(flow) - 1)
        && next > index
    {
        if let Some((_, layout, _)) = end_of_partition(&steps_after(outline, next)) {
            return layout;
        }
        index = next;
    }
    output
}

/// Makes labels that read a join's rows read the keys of a pair from its left side, if they read nothing else.
fn read_join_keys(labels: &mut [Expr], join: &Join, left: &Flow) -> Option<()> {
    let JoinLayout { kind, left_width, right_width, key_count, .. } = join.layout;
    let key_of = |column: usize| {
        let (side, width, own) = if column < left_width {
            (left, left_width, column)
        } else {
            (&join.right[0], right_width, column - left_width)
        };
        let Step::Project(values) = &side.steps.last()?.step else { return None };
        Some(left_width + values[width..][..key_count].iter().position(|key| key.fields() == [own])?)
    };
    for label in labels {
        let columns = label.fields();
        let [reads_left, reads_right] =
            [true, false].map(|is_left| columns.iter().any(|&column| (column < left_width) == is_left));
        // A row with no match has null for the key of the other side.
        let may_read_null = match kind {
            JoinKind::Left => reads_right,
            JoinKind::Full => reads_left != reads_right,
            _ => false,
        };
        if may_read_null || columns.into_iter().any(|column| key_of(column).is_none()) {
            return None;
        }
        *label = label.with_columns(|column| key_of(column).unwrap_or(column));
    }
    Some(())
}

/// Rewrites expressions that read a step's output so that they read its input, which has `width` columns.
/// Returns whether that could be done.
fn substitute(labels: &mut [Expr], step: &Step, width: usize) -> bool {
    const MAX_NODES: usize = 1000;
    let Step::Project(values) = step else {
        return labels.iter().flat_map(Expr::fields).all(|column| column < width);
    };
    let mut size = 0;
    for label in &mut *labels {
        label.rewrite(&mut |part| {
            size += 1;
            if let Some(column) = part.as_field() {
                *part = values[column].clone();
            }
        });
    }
    // The result of a scan's call is no column of the rows before it.
    if labels.iter().flat_map(Expr::fields).any(|column| column >= width) {
        return false;
    }
    // A chain of stages such as `set x = x + x` would double the size each time.
    size < MAX_NODES
}

/// Finds the formula of a `partition` before the shuffle, and makes it read the pair's fields of the same names.
fn earlier_formula(flow: &Flow) -> Option<Formula> {
    let projections = flow.steps.iter().filter_map(|step| match &step.step {
        Step::Project(values) => Some(values),
        _ => None,
    });
    // An earlier one belongs to the job before.
    let mut formula =
        projections.flatten().rfind(|value| matches!(value.operation, Operation::Part { .. }))?.clone();
    let mut reads_pair = true;
    formula.rewrite(&mut |part| {
        if let Operation::Field { index, name, origin } = &mut part.operation {
            let column = flow.output().iter().position(|field| field.used && field.name == **name);
            reads_pair &= column.is_some();
            *index = column.unwrap_or_default();
            *origin = None;
        }
    });
    Some(Formula { expr: formula, reads_pair })
}

/// An expression's value on one row, unless it fails.
pub fn evaluate_on_row(expr: &Expr, row: &[Value]) -> Option<Value> {
    let batch = Batch::new(row.iter().cloned().map(Column::Constant).collect(), 1);
    let mut faults = Faults::new();
    let column = expr.evaluate(&batch, &mut faults);
    if faults.is_empty() { Some(column.value(0)) } else { None }
}
