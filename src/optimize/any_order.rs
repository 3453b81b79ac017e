//! Finds the jobs whose rows may come in any order, because no later stage can tell.
//!
//! In `join … | sum amount by city`, the sums are the same for any order of the joined rows. Such a join may
//! swap its sides, and such a shuffle need not sort.

use std::sync::Arc;

use super::Optimizer;
use crate::plan::{Action, Aggregation, Join, Node};
use crate::syntax::tree::JoinKind;

pub(super) fn apply(root: &mut Node, optimizer: &mut Optimizer) {
    mark(root, true, optimizer);
}

/// `is_observed` says whether the nodes above this one can tell the order of its rows.
fn mark(node: &mut Node, is_observed: bool, optimizer: &mut Optimizer) {
    if !is_observed && matches!(node.action, Action::Aggregate(_) | Action::Join(_) | Action::Sort(_)) {
        node.is_order_observed = false;
        optimizer.note_change(node.span, "no later stage depends on the order of the rows".into());
    }
    for position in 0..node.inputs.len() {
        // The first rows that `try` drops are shown as examples.
        let is_input_observed = node.has_try || observes_input(node, position, is_observed, optimizer);
        mark(Arc::make_mut(&mut node.inputs[position]), is_input_observed, optimizer);
    }
}

fn observes_input(node: &Node, position: usize, is_observed: bool, optimizer: &Optimizer) -> bool {
    match &node.action {
        Action::Aggregate(aggregation) => depends_on_order(aggregation, optimizer),
        Action::Join(Join { kind: JoinKind::Semi | JoinKind::Anti, .. }) if position == 1 => false,
        // The order of the right rows decides a tie.
        Action::Join(Join { is_asof: true, .. }) if position == 1 => true,
        Action::Sort(sort) => is_observed || sort.limit.is_some(),
        Action::HoldRows(_) => is_observed || position == 0,
        Action::Step(_) | Action::Join(_) | Action::Union => is_observed,
        _ => true,
    }
}

/// A key is output as the first row of its group has it, and so is a value that `min` or `unique` picks.
pub(super) fn depends_on_order(aggregation: &Aggregation, optimizer: &Optimizer) -> bool {
    let may_differ = |ty| optimizer.equal_values_may_differ(ty);
    aggregation.keys.iter().any(|key| may_differ(&key.ty))
        || aggregation.calls.iter().any(|call| !call.commutes() || may_differ(&call.ty))
}
