//! Decides which shuffles have a combiner. An aggregate node gets one if every one of its calls has a small
//! state.

use super::{Decision, Optimizer};
use crate::error::Span;
use crate::plan::{Action, Call, Node, Sort};

pub(super) fn apply(node: &mut Node, optimizer: &mut Optimizer) {
    let stage = node.span;
    let decisions = &mut optimizer.notes.decisions;
    let mut note_combiner = |subject: String, state: String, reason: &str| {
        let state = Some(state);
        let reason = reason.into();
        decisions.push(Decision { stage, subject, call: None, state, reason, counterexample: None });
    };
    match &mut node.action {
        Action::Aggregate(aggregation) => {
            if aggregation.calls.is_empty() {
                let reason = "a duplicate can be dropped wherever it is found";
                note_combiner("distinct".into(), "the key alone".into(), reason);
            }
            let blocker = aggregation.calls.iter().find(|call| combiner_state(call).is_none());
            for call in &aggregation.calls {
                // `split lists` may have given a more exact reason already.
                let is_about_call = |other: &Call| other.is_same_as(call);
                let is_decided = decisions.iter().any(|decision| {
                    decision.stage == stage && decision.call.as_ref().is_some_and(is_about_call)
                });
                if !is_decided {
                    decisions.push(decide(call, blocker, stage));
                }
            }
            if blocker.is_some() {
                return;
            }
            aggregation.combines = true;
        }
        Action::Sort(Sort { limit: Some(limit), .. }) => {
            limit.combines = true;
            let reason = "a row that is not among the first in its map task cannot be among the first of all";
            note_combiner(
                format!("the first {}", limit.rows),
                format!("its first {} rows", limit.rows),
                reason,
            );
        }
        _ => return,
    }
    optimizer.note_change(stage, "map tasks combine their rows before the shuffle".into());
}

/// `blocker` is the first call in the same shuffle that cannot have a combiner.
fn decide(call: &Call, blocker: Option<&Call>, stage: Span) -> Decision {
    let because = |reason: &str| Decision::about(call, stage, reason.into());
    match (combiner_state(call), blocker) {
        (None, _) => because("it needs every value, so a combiner would send as much as it got"),
        (Some(_), Some(blocker)) => {
            because(&format!("it shares its shuffle with {blocker}, which needs every row"))
        }
        (Some(state), None) => Decision {
            state: Some(state.into()),
            ..because("two such states merge into the state of all their rows")
        },
    }
}

/// Describes the small state that a combiner would keep for each key. An aggregate whose state is as large
/// as its rows has no such description, and so it gets no combiner.
fn combiner_state(call: &Call) -> Option<&'static str> {
    call.aggregate()?.state
}
