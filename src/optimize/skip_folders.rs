//! A `where` on a field that comes from `name=value` folders skips the other folders unread.

use std::sync::Arc;

use super::Notes;
use crate::data::{Batch, Column, Faults, Type};
use crate::expr::{Expr, Operation, truths};
use crate::plan::{Action, Load, Node, Step};

pub fn apply(node: &mut Node, notes: &mut Notes) {
    let (Action::Step(Step::Filter(test)), false) = (&node.action, node.tolerant) else { return };
    let Some(load) = load_below(&mut node.inputs[0]) else { return };
    let (input, before) = (load.input.clone(), load.files.iter().filter(|&&wanted| wanted).count());
    let folder_columns = input.own_fields().len()..input.fields.len();
    let is_decidable = |test: &&Expr| {
        !test.fields().is_empty()
            && test
                .fields()
                .iter()
                .all(|field| folder_columns.contains(field) && node.fields[*field].ty == Type::Auto)
            && !test.any(&mut |part| matches!(part.operation, Operation::Slot(_)))
    };
    // The rows of a skipped folder would be missing from the census of an earlier test.
    for test in conjuncts(test).into_iter().take_while(|test| !test.checks_a_column()).filter(is_decidable) {
        // A row for each file, with nothing but its folder fields.
        let mut columns = vec![Column::NULL; node.fields.len()];
        for (level, column) in folder_columns.clone().enumerate() {
            columns[column] =
                Column::from_values(input.files.iter().map(|file| file.folder_values[level].clone()));
        }
        let (files, mut faults) = (Batch::new(columns, input.files.len()), Faults::new());
        let mut passes = Arc::unwrap_or_clone(truths(&test.evaluate(&files, &mut faults), files.rows));
        // A file on which the test fails is read, so that the `where` reports it.
        faults.iter().for_each(|fault| passes[fault.row] = true);
        load.files.iter_mut().zip(passes).for_each(|(wanted, passes)| *wanted &= passes);
    }
    let after = load.files.iter().filter(|&&wanted| wanted).count();
    if after < before {
        notes.change(
            "skip folders",
            node.span,
            format!("only {after} of {} files are read", input.files.len()),
        );
    }
}

/// Not under `try`, where reading fewer rows could mean dropping all of them, which is an error.
fn load_below(node: &mut Arc<Node>) -> Option<&mut Load> {
    if node.tolerant {
        return None;
    }
    let node = Arc::make_mut(node);
    match &mut node.action {
        Action::Step(Step::Filter(test)) if test.checks_a_column() => None,
        Action::Load(load) => Some(load),
        Action::Step(Step::Filter(_)) => load_below(&mut node.inputs[0]),
        Action::Step(Step::Project(values)) if only_declares_types(values) => load_below(&mut node.inputs[0]),
        _ => None,
    }
}

/// Whether each field keeps its place, as it does under `with types = {…}`.
fn only_declares_types(values: &[Expr]) -> bool {
    values.iter().enumerate().all(|(index, value)| match value.operation {
        Operation::Convert => value.ty != Type::Auto && value.operands[0].as_field() == Some(index),
        _ => value.as_field() == Some(index),
    })
}

fn conjuncts(test: &Expr) -> Vec<&Expr> {
    match test.operation {
        Operation::And => test.operands.iter().flat_map(conjuncts).collect(),
        _ => vec![test],
    }
}
