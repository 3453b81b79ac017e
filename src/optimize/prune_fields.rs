//! Finds the columns that nothing reads, so that they are not decoded, computed or shuffled.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Optimizer;
use crate::expr::build::null;
use crate::expr::{Expr, Operation};
use crate::plan::{Action, Aggregation, Node, Role, Step};

pub(super) fn apply(root: &mut Node, optimizer: &mut Optimizer) {
    let mut wanted = optimizer.wanted_columns.take().unwrap_or_else(|| vec![true; root.fields.len()]);
    wanted.resize(root.fields.len(), false);
    Pruner { optimizer, held: HashMap::new() }.prune(root, wanted);
}

struct Pruner<'a, 'plan> {
    optimizer: &'a mut Optimizer<'plan>,
    /// For each `HoldRows` above the current node, the columns that the readers of its rows need.
    held: HashMap<usize, Vec<bool>>,
}

impl Pruner<'_, '_> {
    /// `used` says which of the node's columns are read by the nodes above it.
    fn prune(&mut self, node: &mut Node, used: Vec<bool>) {
        for (field, &is_used) in node.fields.iter_mut().zip(&used) {
            field.used = is_used;
        }
        self.note_unused(node);
        // The value of a scalar is its first column.
        self.optimizer
            .columns_read_of_subplans
            .extend(node.scalars.iter().map(|&number| (number, vec![true])));
        let needed_by_input = self.prune_expressions(node, &used);
        // The last input is pruned first, because a `HoldRows` learns from its second input what it needs of its
        // first.
        for (position, mut needed) in needed_by_input.into_iter().enumerate().rev() {
            if let (Action::HoldRows(number), 0) = (&node.action, position) {
                needed = self.held.remove(number).unwrap_or(needed);
            }
            self.prune(Arc::make_mut(&mut node.inputs[position]), needed);
        }
    }

    /// Removes what the node computes for columns that are not `used`. Gives, for each input, the columns that
    /// the node still needs.
    fn prune_expressions(&mut self, node: &mut Node, used: &[bool]) -> Vec<Vec<bool>> {
        let mut needed_by_input: Vec<_> =
            node.inputs.iter().map(|input| vec![false; input.fields.len()]).collect();
        if !matches!(node.action, Action::Step(Step::Project(_)) | Action::Aggregate(_) | Action::Scan(_)) {
            // The inputs' columns pass through, in order.
            mark_columns(used, needed_by_input.iter_mut().flatten());
        }
        match &mut node.action {
            Action::Step(Step::Project(values)) => {
                replace_unused(values, used, node.has_try);
                mark_reads(&*values, &mut needed_by_input[0]);
            }
            Action::Step(Step::Filter(value) | Step::Explode(value)) => {
                mark_reads([&*value], &mut needed_by_input[0])
            }
            Action::Step(step @ (Step::Count { .. } | Step::EndPartition { .. })) => {
                mark_reads(step.expressions(), &mut needed_by_input[0])
            }
            Action::Step(Step::Fields { text, .. } | Step::Parse { text, .. }) => {
                mark_reads([&*text], &mut needed_by_input[0]);
                if let Some(origin) = text.origin() {
                    needed_by_input[0][origin] = true;
                }
            }
            Action::Aggregate(aggregation) => {
                let first_call = aggregation.keys.len();
                prune_calls(aggregation, first_call, used, node.has_try, &mut needed_by_input[0]);
            }
            Action::Scan(aggregation) => {
                let read = prune_calls(
                    aggregation,
                    needed_by_input[0].len(),
                    used,
                    node.has_try,
                    &mut needed_by_input[0],
                );
                mark_columns(&read, &mut needed_by_input[0]);
            }
            Action::Sort(sort) => mark_reads(sort.keys.iter().map(|key| &key.value), &mut needed_by_input[0]),
            Action::Join(join) => {
                mark_reads(join.left_values(), &mut needed_by_input[0]);
                mark_reads(join.right_values(), &mut needed_by_input[1]);
            }
            Action::Union => needed_by_input.fill(used.to_vec()),
            Action::HoldRows(number) => {
                self.held.insert(*number, vec![false; needed_by_input[0].len()]);
                needed_by_input[1] = used.to_vec();
            }
            Action::ReadHeldRows(number) => {
                if let Some(held) = self.held.get_mut(number) {
                    mark_columns(used, held);
                }
            }
            Action::LetRows(number) => {
                let read = self.optimizer.columns_read_of_subplans.entry(*number);
                mark_columns(used, read.or_insert_with(|| vec![false; used.len()]));
            }
            Action::Repeat(_) | Action::Stream(_) => {
                for needed in &mut needed_by_input {
                    needed.fill(true);
                }
            }
            Action::Load(_) | Action::Range(..) | Action::Items(_) | Action::Take(_) | Action::NumberRows => {
            }
        }
        needed_by_input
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
                index >= aggregation.keys.len() && node.fields[index].role != Role::PartLabel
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
    let mut read = vec![false; first_call + aggregation.calls.len()];
    if has_try {
        // Any result may fail and so drop the row. Therefore all of them count as read.
        read.fill(true);
    } else {
        replace_unused(&mut aggregation.results, used, false);
        mark_reads(&aggregation.results, &mut read);
    }
    // The calls that nothing reads are dropped, and the others move to the left.
    let mut new_index: Vec<usize> = (0..first_call).collect();
    for (call, &is_read) in std::mem::take(&mut aggregation.calls).into_iter().zip(&read[first_call..]) {
        new_index.push(first_call + aggregation.calls.len());
        if is_read {
            aggregation.calls.push(call);
        }
    }
    for result in &mut aggregation.results {
        result.rewrite(&mut |expr| {
            if let Operation::Field { index, .. } = &mut expr.operation {
                *index = new_index[*index];
            }
        });
    }
    mark_reads(&aggregation.keys, needed);
    mark_reads(aggregation.value_order.iter().map(|key| &key.value), needed);
    mark_reads(aggregation.calls.iter().flat_map(|call| &call.arguments), needed);
    mark_reads(aggregation.written_combiner.iter().map(|combiner| &combiner.value), needed);
    read
}
