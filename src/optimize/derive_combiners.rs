//! Decides which shuffles aggregate on the map side: those whose every aggregate has a small state.

use super::{Decision, Notes};
use crate::plan::{Action, Aggregation, Call, Method, Node, Sort};

pub fn apply(node: &mut Node, notes: &mut Notes) {
    let stage = node.span;
    let granted = |subject: String, state: &str, reason: &str| Decision {
        stage,
        subject,
        state: Some(state.into()),
        reason: reason.into(),
        counterexample: None,
    };
    match &mut node.action {
        Action::Aggregate(Aggregation { calls, combines, .. }) => {
            let blocker = calls.iter().find(|call| state(call).is_none());
            *combines = blocker.is_none();
            if calls.is_empty() {
                notes.decisions.push(granted(
                    "distinct".into(),
                    "the key alone",
                    "a duplicate can be dropped wherever it is found",
                ));
            }
            for call in calls.iter() {
                let refused = |reason: String| Decision {
                    stage,
                    subject: call.to_string(),
                    state: None,
                    reason,
                    counterexample: None,
                };
                let is_explained = notes
                    .decisions
                    .iter()
                    .any(|known| known.stage == stage && known.subject == call.to_string());
                notes.decisions.extend(match (state(call), blocker) {
                    _ if is_explained => None,
                    (Some(state), None) => Some(granted(
                        call.to_string(),
                        state,
                        "two such states merge into the state of all their rows",
                    )),
                    (Some(_), Some(blocker)) => {
                        Some(refused(format!("it shares its shuffle with {blocker}, which needs every row")))
                    }
                    (None, _) => Some(refused(
                        "it needs every value, so a combiner would send as much as it got".into(),
                    )),
                });
            }
        }
        Action::Sort(Sort { limit: Some(limit), .. }) => {
            limit.combines = true;
            let reason = "a row that so many others beat in one map task is beaten in the whole";
            notes.decisions.push(granted(
                format!("the first {}", limit.rows),
                &format!("its first {} rows", limit.rows),
                reason,
            ));
        }
        _ => return,
    }
    if !matches!(&node.action, Action::Aggregate(aggregation) if !aggregation.combines) {
        notes.change("derive combiners", stage, "map tasks combine their rows before the shuffle".into());
    }
}

fn state(call: &Call) -> Option<&'static str> {
    match call.method {
        Method::Aggregate(aggregate) => aggregate.state,
        _ => None,
    }
}
