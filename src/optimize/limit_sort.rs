//! In `sort … | take 10`, not all rows need to be sorted: each map task can keep only its first ten.

use std::sync::Arc;

use super::Optimizer;
use crate::plan::{Action, Limit, Node, Sort};

pub(super) fn apply(node: &mut Node, optimizer: &mut Optimizer) {
    if let Action::Take(rows) = node.action
        && let Action::Sort(Sort { limit: limit @ None, .. }) = &mut Arc::make_mut(&mut node.inputs[0]).action
    {
        *limit = Some(Limit { rows, group_key_count: 0, combines: false });
        optimizer.note_change(node.span, format!("the sort keeps only its first {rows} rows"));
    }
}
