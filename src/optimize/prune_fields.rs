//! Fields that nothing reads are not decoded, computed or shuffled.

use std::sync::Arc;

use hashbrown::HashMap;

use super::Notes;
use crate::expr::build::null;
use crate::expr::{Expr, Operation};
use crate::plan::{Action, Aggregation, Node, Role, Step};

pub fn apply(root: &mut Node, notes: &mut Notes) {
    Pruner { notes, held: HashMap::new() }.prune(root, vec![true; root.fields.len()]);
}

struct Pruner<'a> {
    notes: &'a mut Notes,
    /// For each `Hold` above, the columns that its readers need.
    held: HashMap<usize, Vec<bool>>,
}

impl Pruner<'_> {
    fn prune(&mut self, node: &mut Node, used: Vec<bool>) {
        node.fields.iter_mut().zip(&used).for_each(|(field, &used)| field.used = used);
        self.note(node);
        let needs = self.needs(node, &used);
        // In reverse, since a `Hold` learns from its second input what it needs of its first.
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
            needs.iter_mut().flatten().zip(used).for_each(|(needed, &used)| *needed = used);
        }
        match &mut node.action {
            Action::Step(Step::Project(values)) => {
                blank(values, used, node.tolerant);
                mark(&*values, &mut needs[0]);
            }
            Action::Step(Step::Filter(value) | Step::Explode(value)) => mark([&*value], &mut needs[0]),
            Action::Step(Step::Fields { text, .. } | Step::Parse { text, .. }) => {
                mark([&*text], &mut needs[0]);
                if let Some(origin) = text.origin() {
                    needs[0][origin] = true;
                }
            }
            Action::Aggregate(aggregation) => {
                let first_call = aggregation.keys.len();
                aggregate(aggregation, first_call, used, node.tolerant, &mut needs[0]);
            }
            Action::Scan(aggregation) => {
                let read = aggregate(aggregation, needs[0].len(), used, node.tolerant, &mut needs[0]);
                needs[0].iter_mut().zip(read).for_each(|(needed, read)| *needed |= read);
            }
            Action::Sort(sort) => mark(sort.keys.iter().map(|key| &key.value), &mut needs[0]),
            Action::Join(join) => {
                mark(&join.left_keys, &mut needs[0]);
                mark(&join.right_keys, &mut needs[1]);
            }
            Action::Union => needs.fill(used.to_vec()),
            Action::Hold(number) => {
                self.held.insert(*number, vec![false; needs[0].len()]);
                needs[1] = used.to_vec();
            }
            Action::Held(number) => {
                if let Some(held) = self.held.get_mut(number) {
                    held.iter_mut().zip(used).for_each(|(needed, &used)| *needed |= used);
                }
            }
            Action::Repeat(_) | Action::Stream(_) => needs.iter_mut().for_each(|needed| needed.fill(true)),
            Action::Load(_)
            | Action::Range(..)
            | Action::Items(_)
            | Action::Shared(_)
            | Action::Take(_)
            | Action::Number => {}
        }
        needs
    }

    /// Only where a field is born: further up it is no news.
    fn note(&mut self, node: &Node) {
        let is_born = |index: usize| match &node.action {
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
        let unused: Vec<_> = node
            .fields
            .iter()
            .enumerate()
            .filter(|(index, field)| !field.used && is_born(*index))
            .map(|(_, field)| field.name.as_str())
            .collect();
        if !unused.is_empty() {
            self.notes.change("prune fields", node.span, format!("nothing reads {}", unused.join(", ")));
        }
    }
}

fn mark<'a>(values: impl IntoIterator<Item = &'a Expr>, needed: &mut [bool]) {
    for value in values {
        value.mark_needed(needed);
    }
}

/// Under `try`, a value that can fail decides which rows stay, so it is needed even if unread.
fn blank(values: &mut [Expr], used: &[bool], tolerant: bool) {
    for (value, &is_used) in values.iter_mut().zip(used) {
        let is_needed = is_used || tolerant && value.can_fail();
        if !is_needed {
            *value = null(&value.ty, value.span);
        }
    }
}

/// Drops the calls that no result reads; the results know them as the columns from `first_call` on.
/// Marks what the keys and calls need, and returns which columns the results read.
fn aggregate(
    aggregation: &mut Aggregation,
    first_call: usize,
    used: &[bool],
    tolerant: bool,
    needed: &mut [bool],
) -> Vec<bool> {
    let mut read = vec![tolerant; first_call + aggregation.calls.len()];
    if !tolerant {
        blank(&mut aggregation.results, used, false);
        mark(&aggregation.results, &mut read);
    }
    let mut is_read = read[first_call..].iter();
    aggregation.calls.retain(|_| is_read.next() == Some(&true));
    for result in &mut aggregation.results {
        result.rewrite(&mut |part| match &mut part.operation {
            Operation::Field { index, .. } if *index > first_call => {
                *index -= read[first_call..*index].iter().filter(|&&read| !read).count()
            }
            _ => {}
        });
    }
    mark(&aggregation.keys, needed);
    mark(aggregation.calls.iter().flat_map(|call| &call.arguments), needed);
    read
}
