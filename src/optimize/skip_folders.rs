//! When a `where` tests a field that comes from `name=value` folders, the folders that fail it are not read.

use std::sync::Arc;

use super::Optimizer;
use crate::data::{Batch, Column, Faults, Type};
use crate::expr::{Expr, Operation, to_flags};
use crate::plan::{Action, Load, Node, Step};

pub(super) fn apply(node: &mut Node, optimizer: &mut Optimizer) {
    let Action::Step(Step::Filter(condition)) = &node.action else { return };
    if node.has_try {
        return;
    }
    let Some(load) = load_below(&mut node.inputs[0]) else { return };
    let folder_columns = load.input.own_fields().len()..load.input.fields.len();
    let is_folder_field =
        |column: &usize| folder_columns.contains(column) && node.fields[*column].ty == Type::Auto;
    let before = load.wanted_files().count();
    for test in condition.conjuncts() {
        // An order check must see all the rows, so no test from here on may skip any.
        if test.has_ranking_check() {
            break;
        }
        let columns = test.fields();
        let reads_scalar = test.any(&mut |part| matches!(part.operation, Operation::RuntimeValue(_)));
        if !columns.is_empty() && columns.iter().all(is_folder_field) && !reads_scalar {
            skip_files(load, test, node.fields.len());
        }
    }
    let after = load.wanted_files().count();
    if after < before {
        optimizer
            .note_change(node.span, format!("only {after} of {} files are read", load.is_file_wanted.len()));
    }
}

/// Evaluates the test on one row for each file, which has only the folder fields among its `width` columns.
fn skip_files(load: &mut Load, test: &Expr, width: usize) {
    let files = &load.input.files;
    let first_folder_column = load.input.own_fields().len();
    let mut columns = vec![Column::NULL; width];
    for level in 0..load.input.folder_fields {
        columns[first_folder_column + level] =
            Column::from_values(files.iter().map(|file| file.folder_values[level].clone()));
    }
    let mut faults = Faults::new();
    let results = test.evaluate(&Batch::new(columns, files.len()), &mut faults);
    let mut passes = Arc::unwrap_or_clone(to_flags(&results, files.len()));
    // A file on which the test fails is read, so that the `where` reports the error.
    for fault in faults.iter() {
        passes[fault.row] = true;
    }
    for (is_wanted, passes) in load.is_file_wanted.iter_mut().zip(passes) {
        *is_wanted &= passes;
    }
}

/// Finds the `load` below some filters. It finds none under `try`, because there reading fewer rows could
/// mean that all rows are dropped, and that is an error.
fn load_below(node: &mut Arc<Node>) -> Option<&mut Load> {
    if node.has_try {
        return None;
    }
    let node = Arc::make_mut(node);
    match &mut node.action {
        Action::Step(Step::Filter(test)) if test.has_ranking_check() => None,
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
