//! Finds the columns that nothing reads, so that they are not decoded, computed or shuffled.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Optimizer;
use crate::expr::build::null;
use crate::expr::{Expr, Operation};
use crate::plan::{Action, Aggregation, Node, Role, Step};

pub(super) fn apply(root: &mut Node, optimizer: &mut Optimizer) {
    Pruner { optimizer, held: HashMap::new() }.prune(root, vec![true; root.fields.len()]);
}

struct Pruner<'a, 'plan> {
    optimizer: &'a mut Optimizer<'plan>,
    /// For each `Hold` above the current node, the columns that the readers of its rows need.
    held: HashMap<usize, Vec<bool>>,
}

impl Pruner<'_, '_> {
    /// `used` says which of the node's columns are read by the nodes above it.
    fn prune(&mut self, node: &mut Node, used: Vec<bool>) {
        for (field, &is_used) in node.fields.iter_mut().zip(&used) {
            field.used = is_used;
        }
        self.note_unused(node);
        let needs = self.needs(node, &used);
        // The last input is pruned first, because a `Hold` learns from its second input what it needs of its
        // first.
        for (position, mut needed) in needs.into_iter().enumerate().rev() {
            if let (Action::Hold(number), 0) = (&node.action, position) {
                needed = self.held.remove(number).unwrap_or(needed);
            }
            self.prune(Arc::make_mut(&mut node.inputs[position]), needed);
        }
    }

    /// For each input, the columns that the node needs in order to give those that are `used`.
    fn needs(&mut self, node: &mut Node, used: &[bool]) -> Vec<Vec<bool>> {
        let mut needs: Vec<_> = node.inputs.iter().map(|input| vec![false; input.fields.len()]).collect();
        if !matches!(node.action, Action::Step(Step::Project(_)) | Action::Aggregate(_) | Action::Scan(_)) {
            // The inputs' columns pass through, in order.
            mark_columns(used, needs.iter_mut().flatten());
        }
        match &mut node.action {
            Action::Step(Step::Project(values)) => {
                replace_unused(values, used, node.has_try);
                mark_reads(&*values, &mut needs[0]);
            }
            Action::Step(Step::Filter(value) | Step::Explode(value)) => mark_reads([&*value], &mut needs[0]),
            Action::Step(Step::Fields { text, .. } | Step::Parse { text, .. }) => {
                mark_reads([&*text], &mut needs[0]);
                if let Some(origin) = text.origin() {
                    needs[0][origin] = true;
                }
            }
            Action::Aggregate(aggregation) => {
                let first_call = aggregation.keys.len();
                prune_calls(aggregation, first_call, used, node.has_try, &mut needs[0]);
            }
            Action::Scan(aggregation) => {
                let read = prune_calls(aggregation, needs[0].len(), used, node.has_try, &mut needs[0]);
                mark_columns(&read, &mut needs[0]);
            }
            Action::Sort(sort) => mark_reads(sort.keys.iter().map(|key| &key.value), &mut needs[0]),
            Action::Join(join) => {
                mark_reads(&join.left_keys, &mut needs[0]);
                mark_reads(&join.right_keys, &mut needs[1]);
            }
            Action::Union => needs.fill(used.to_vec()),
            Action::Hold(number) => {
                self.held.insert(*number, vec![false; needs[0].len()]);
                needs[1] = used.to_vec();
            }
            Action::Held(number) => {
                if let Some(held) = self.held.get_mut(number) {
                    mark_columns(used, held);
                }
            }
            Action::Repeat(_) | Action::Stream(_) => {
                for needed in &mut needs {
                    needed.fill(true);
                }
            }
            Action::Load(_)
            | Action::Range(..)
            | Action::Items(_)
            | Action::Shared(_)
            | Action::Take(_)
            | Action::NumberRows => {}
        }
        needs
    }

    /// Reports an unused field once, at the stage that creates it.
    fn note_unused(&mut self, node: &Node) {
        let is_created_here = |index: usize| match &node.action {
            Action::Load(_) => node.fields[index].is_visible(),
            Action::Step(Step::Fields { .. } | Step::Parse { .. }) => {
                index >= node.inputs[0].fields.len() && node.fields[index].name != "_"
            }
            Action::Step(Step::Project(values)) => {
                values[index].as_field().is_none() && node.fields[index].is_visible()
            }
            Action::Aggregate(aggregation) => {
                index >= aggregation.keys.len() && node.fields[index].role != Role::Part
            }
            _ => false,
        };
        let is_reported = |&index: &usize| !node.fields[index].used && is_created_here(index);
        let columns = (0..node.fields.len()).filter(is_reported);
        let unused: Vec<_> = columns.map(|index| node.fields[index].name.as_str()).collect();
        if !unused.is_empty() {
            self.optimizer.note_change(node.span, format!("nothing reads {}", unused.join(", ")));
        }
    }
}

/// Marks as needed each column that is `used`.
fn mark_columns<'a>(used: &[bool], needed: impl IntoIterator<Item = &'a mut bool>) {
    for (is_needed, &is_used) in needed.into_iter().zip(used) {
        *is_needed |= is_used;
    }
}

/// Marks as needed the columns that these expressions read.
fn mark_reads<'a>(values: impl IntoIterator<Item = &'a Expr>, needed: &mut [bool]) {
    for value in values {
        value.mark_needed(needed);
    }
}

/// Replaces each unused value by null. Under `try`, a value that can fail decides which rows stay, so it is
/// needed even if nothing reads it.
fn replace_unused(values: &mut [Expr], used: &[bool], has_try: bool) {
    for (value, &is_used) in values.iter_mut().zip(used) {
        let is_needed = is_used || has_try && value.can_fail();
        if !is_needed {
            *value = null(&value.ty, value.span);
        }
    }
}

/// Drops the calls that no result reads. The results read the calls as the columns from `first_call` on.
/// Marks the input columns that the keys and calls need, and returns which columns the results read.
fn prune_calls(
    aggregation: &mut Aggregation,
    first_call: usize,
    used: &[bool],
    has_try: bool,
    needed: &mut [bool],
) -> Vec<bool> {
    let mut read = vec![has_try; first_call + aggregation.calls.len()];
    if !has_try {
        replace_unused(&mut aggregation.results, used, false);
        mark_reads(&aggregation.results, &mut read);
    }
    let mut is_read = read[first_call..].iter();
    aggregation.calls.retain(|_| is_read.next() == Some(&true));
    // Each call that is left moves up by the number of calls that were dropped before it.
    for result in &mut aggregation.results {
        result.rewrite(&mut |part| match &mut part.operation {
            Operation::Field { index, .. } if *index > first_call => {
                *index -= read[first_call..*index].iter().filter(|&&read| !read).count()
            }
            _ => {}
        });
    }
    mark_reads(&aggregation.keys, needed);
    mark_reads(aggregation.calls.iter().flat_map(|call| &call.arguments), needed);
    read
}
