//! Puts the pipeline of a `let` in the one place that uses it. Then its rows need not be kept, and the other
//! rules can move filters into it.

use std::sync::Arc;

use super::Optimizer;
use crate::plan::{Action, Node};

pub(super) fn apply(node: &mut Node, optimizer: &mut Optimizer) {
    let Action::LetRows(number) = node.action else { return };
    if optimizer.subplans[number].is_kept {
        return;
    }
    let Some(subplan) = optimizer.take_subplan_used_once(number) else { return };
    optimizer.note_change(node.span, format!("the rows of `{}` are used once, and not kept", subplan.name));
    let scalars = std::mem::take(&mut node.scalars);
    *node = Arc::unwrap_or_clone(subplan.root);
    node.scalars.extend(scalars);
}
