//! `sort … | take 10` need not sort all rows: each map task can keep its first ten.

use std::sync::Arc;

use super::Notes;
use crate::plan::{Action, Limit, Node, Sort};

pub fn apply(node: &mut Node, notes: &mut Notes) {
    if let Action::Take(rows) = node.action
        && let Action::Sort(Sort { limit: limit @ None, .. }) = &mut Arc::make_mut(&mut node.inputs[0]).action
    {
        *limit = Some(Limit { rows, group_keys: 0, combines: false });
        notes.change("limit sort", node.span, format!("the sort keeps only its first {rows} rows"));
    }
}
