//! Moves a `partition` into the aggregate after it, so that the label is computed once per key and not per
//! row.
//!
//! The binder has made the label the last key of the aggregate. This rule removes that key, and computes the
//! label from the other keys, among the results.

use hashbrown::HashMap;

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
        && input.fields[column].role == Role::PartLabel
    {
        let position = aggregation.keys.len() - 1;
        // For each column from before the `partition`, the first key that is a copy of it.
        let mut key_of_column = HashMap::new();
        for (index, key) in aggregation.keys[..position].iter().enumerate() {
            if let Some(source) = key.as_field().and_then(|column| values[column].as_field()) {
                key_of_column.entry(source).or_insert(index);
            }
        }
        let mut label = values[column].clone();
        if !label.fields().iter().all(|source| key_of_column.contains_key(source)) {
            return;
        }
        label.rewrite(&mut |expr| {
            if let Operation::Field { index, origin, .. } = &mut expr.operation {
                *index = key_of_column[&*index];
                *origin = None;
            }
        });
        optimizer.note_change(node.span, format!("the part, {label}, is computed once for each key"));
        aggregation.keys.pop();
        for result in &mut aggregation.results {
            result.rewrite(&mut |expr| match &mut expr.operation {
                Operation::Field { index, .. } if *index == position => *expr = label.clone(),
                Operation::Field { index, .. } if *index > position => *index -= 1,
                _ => {}
            });
        }
    }
}
