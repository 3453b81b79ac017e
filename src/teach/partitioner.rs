//! Which reducer Hadoop would send a pair to.
//!
//! The engine labels rows with their parts wherever the script says, often after the reduce. Where that
//! label follows from the pair alone, it is a partitioner, and the job is drawn with a reducer per part.

use super::wording::{brief, plain, quoted, written};
use crate::data::{Batch, Column, Faults, Type, Value};
use crate::expr::{Expr, Operation};
use crate::formats::{Layout, Part, route};
use crate::functions::hadoop_hash;
use crate::jobs::{Flow, Reducer, Shuffle};
use crate::plan::{Field, Role, Step};

pub struct Partitioner<'a> {
    pub layout: &'a Layout,
    /// Over the columns of a pair.
    labels: Vec<Expr>,
    /// The label as the script computes it, and whether it is over the columns of a pair.
    formula: Option<(Expr, bool)>,
}

impl<'a> Partitioner<'a> {
    /// For the shuffle that `inputs` run into, whose rows `reader` takes to the output.
    pub fn new(layout: &'a Layout, inputs: &[Flow], shuffle: &Shuffle, reader: &Flow) -> Option<Self> {
        let mut labels: Vec<_> = reader
            .output()
            .iter()
            .enumerate()
            .filter(|(_, field)| field.role == Role::Part)
            .map(|(index, field)| field.read(index, reader.span))
            .collect();
        for (position, step) in reader.steps.iter().enumerate().rev() {
            let before =
                position.checked_sub(1).map_or(&reader.fields, |before| &reader.steps[before].fields);
            substitute(&mut labels, &step.step, before.len())?;
        }
        let may_read = |column: usize| match &shuffle.reducer {
            Reducer::Identity => true,
            Reducer::Limit(limit) => shuffle.keys[..limit.group_keys].iter().any(|key| key.column == column),
            Reducer::Aggregate(aggregates) => column < aggregates.keys,
        };
        if let Reducer::Aggregate(aggregates) = &shuffle.reducer {
            substitute(&mut labels, &aggregates.results.step, 0)?;
        }
        let formula = match labels.first()? {
            label if matches!(label.operation, Operation::Part { .. }) => Some((label.clone(), true)),
            _ => earlier_formula(&inputs[0]),
        };
        labels.iter().flat_map(Expr::fields).all(may_read).then_some(Self { layout, labels, formula })
    }

    pub fn rule(&self, source: &str) -> String {
        match (&self.formula, self.layout) {
            (_, Layout::Folders(names)) => format!("by each {}", brief(&names.join(", "))),
            (Some((formula @ Expr { operation: Operation::Part { checked: true, .. }, .. }, _)), _) => {
                written(source, formula.span)
            }
            (Some((Expr { operation: Operation::Part { parts, .. }, operands, .. }, _)), _)
                if operands[0].ty == Type::Auto =>
            {
                format!("hash({0}) % {parts}, or {0} % {parts} for a whole number", plain(&operands[0]))
            }
            (Some((formula, _)), _) => plain(formula),
            (None, _) => "by the part that `partition` gave each row".into(),
        }
    }

    /// `None` for a pair whose label cannot be computed. A later stage has dropped its row, or the run had failed.
    pub fn part(&self, pair: &[Value]) -> Option<Part> {
        let label = |label| evaluated(label, pair).map(Column::Constant);
        let labels: Vec<_> = self.labels.iter().map(label).collect::<Option<_>>()?;
        route(self.layout, &Batch::new(Vec::new(), 1), &labels).ok()?.pop().map(|(part, _)| part)
    }

    /// As in `hash("a") % 4 = 128 % 4 = 0`.
    pub fn arithmetic(&self, pair: &[Value]) -> Option<String> {
        let (formula, true) = self.formula.as_ref()? else { return None };
        let Operation::Part { parts, checked: false } = formula.operation else { return None };
        let part = evaluated(formula, pair)
            .filter(|part| Some(part) == evaluated(&self.labels[0], pair).as_ref())?;
        let operand = &formula.operands[0];
        let value = evaluated(operand, pair).filter(|value| !value.is_null())?;
        if !matches!(value, Value::Float(_))
            && value.as_number().and_then(|number| number.to_integer()).is_none()
        {
            let text = value.to_string();
            let (quoted, hash) = (quoted(&text), hadoop_hash(&text));
            return Some(format!("hash({quoted}) % {parts} = {hash} % {parts} = {part}"));
        }
        let mut filled = formula.clone();
        filled.rewrite(&mut |part| {
            if let Some(column) = part.as_field() {
                part.operation = Operation::Constant(pair[column].clone());
            }
        });
        let steps = if operand.as_field().is_some() { String::new() } else { plain(&filled) + " = " };
        Some(format!("{steps}{value} % {parts} = {part}"))
    }
}

/// Makes expressions over a step's output into ones over its input, which has `width` columns.
fn substitute(labels: &mut [Expr], step: &Step, width: usize) -> Option<()> {
    let Step::Project(values) = step else {
        return labels.iter().flat_map(Expr::fields).all(|column| column < width).then_some(());
    };
    let mut size = 0;
    for label in labels {
        label.rewrite(&mut |part| {
            size += 1;
            if let Some(column) = part.as_field() {
                *part = values[column].clone();
            }
        });
    }
    // A chain of stages such as `set x = x + x` would double the size each time.
    (size < 1000).then_some(())
}

/// Where `partition` stands before the shuffle, its formula reads fields that a pair has under the same names.
fn earlier_formula(flow: &Flow) -> Option<(Expr, bool)> {
    let projections = flow.steps.iter().filter_map(|step| match &step.step {
        Step::Project(values) => Some(values),
        _ => None,
    });
    let mut formula =
        projections.flatten().find(|value| matches!(value.operation, Operation::Part { .. }))?.clone();
    let mut is_complete = true;
    formula.rewrite(&mut |part| {
        if let Operation::Field { index, name, origin } = &mut part.operation {
            let column = flow.output().iter().position(|field: &Field| field.used && field.name == **name);
            is_complete &= column.is_some();
            (*index, *origin) = (column.unwrap_or_default(), None);
        }
    });
    Some((formula, is_complete))
}

/// An expression's value on one row, unless it fails.
pub fn evaluated(expr: &Expr, row: &[Value]) -> Option<Value> {
    let (batch, mut faults) =
        (Batch::new(row.iter().cloned().map(Column::Constant).collect(), 1), Faults::new());
    let column = expr.evaluate(&batch, &mut faults);
    faults.is_empty().then(|| column.value(0))
}
