//! Moves a `partition` into the aggregate after it, so that the label is computed once per key and not per
//! row.
//!
//! The binder has made the label the last key of the aggregate. This rule removes that key, and computes the
//! label from the other keys, among the results.

use super::Optimizer;
use crate::expr::{Expr, Operation};
use crate::plan::{Action, Node, Role, Step};

pub(super) fn apply(node: &mut Node, optimizer: &mut Optimizer) {
    let (Action::Aggregate(aggregation), [input]) = (&mut node.action, &node.inputs[..]) else { return };
    let Action::Step(Step::Project(values)) = &input.action else { return };
    if input.has_try || node.has_try {
        return;
    }
    while let Some(column) = aggregation.keys.last().and_then(Expr::as_field)
        && input.fields[column].role == Role::Part
    {
        let position = aggregation.keys.len() - 1;
        // Finds the key that is a copy of a column from before the `partition`.
        let key_copying = |source: usize| {
            aggregation.keys[..position].iter().position(|key| {
                key.as_field().is_some_and(|column| values[column].as_field() == Some(source))
            })
        };
        let mut label = values[column].clone();
        if !label.fields().into_iter().all(|source| key_copying(source).is_some()) {
            return;
        }
        label.rewrite(&mut |part| {
            if let Operation::Field { index, origin, .. } = &mut part.operation {
                *index = key_copying(*index).unwrap_or_default();
                *origin = None;
            }
        });
        optimizer.note_change(node.span, format!("the part, {label}, is computed once for each key"));
        aggregation.keys.pop();
        for result in &mut aggregation.results {
            result.rewrite(&mut |part| match &mut part.operation {
                Operation::Field { index, .. } if *index == position => *part = label.clone(),
                Operation::Field { index, .. } if *index > position => *index -= 1,
                _ => {}
            });
        }
    }
}
