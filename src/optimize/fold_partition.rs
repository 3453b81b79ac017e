//! A `partition` just before an aggregate moves into it, to be computed once per key, not per row.
//!
//! The binder has made the label one more key of the aggregate, so neither way needs a second shuffle.

use super::Notes;
use crate::expr::{Expr, Operation};
use crate::plan::{Action, Node, Role, Step};

pub fn apply(node: &mut Node, notes: &mut Notes) {
    let (Action::Aggregate(aggregation), [input]) = (&mut node.action, &node.inputs[..]) else { return };
    let (Action::Step(Step::Project(values)), false) = (&input.action, input.tolerant || node.tolerant)
    else {
        return;
    };
    while let Some(column) = aggregation
        .keys
        .last()
        .and_then(Expr::as_field)
        .filter(|&column| input.fields[column].role == Role::Part)
    {
        let position = aggregation.keys.len() - 1;
        let key_of = |source: usize| {
            aggregation.keys[..position].iter().position(|key| {
                key.as_field().is_some_and(|column| values[column].as_field() == Some(source))
            })
        };
        let mut label = values[column].clone();
        if !label.fields().into_iter().all(|source| key_of(source).is_some()) {
            return;
        }
        label.rewrite(&mut |part| {
            if let Operation::Field { index, origin, .. } = &mut part.operation {
                (*index, *origin) = (key_of(*index).unwrap_or_default(), None);
            }
        });
        notes.change(
            "fold partition",
            node.span,
            format!("the part, {label}, is computed once for each key"),
        );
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
