//! Decides which shuffles have a combiner, and derives one for the reducers that work on a list of all values.
//!
//! There are three layers, and each is a proof. The book's chapter "How combiners are derived" explains them.
//!
//! 1. `chains`: list methods on `values` become work on each row, and an aggregate.
//! 2. `associative`: a fold whose step is associative is its own combiner.
//! 3. `algebras`: a fold whose steps can be done several at a time gets a summary as its state.
//!
//! The proofs assume that nothing fails, that no number is rounded, and often that nothing is null. *Guards* check
//! that while the job runs. If one fails, the scheduler runs the job again as it is written.

mod algebras;
mod associative;
mod build;
mod cases;
mod chains;
mod classes;
mod counterexample;
mod flat_fold;
mod fold;
mod inputs;
mod invariants;
mod keys;
mod laws;
mod modes;
mod parts;
mod prover;
mod reducer;
mod selection;
mod summary;
mod verdict;
mod window;
mod written;

use std::sync::Arc;

use self::reducer::Rewritten;
use super::{Decision, Optimizer, Verdict};
use crate::error::{Error, Span};
use crate::plan::{Action, Aggregation, Node, Role, Sort};

/// Replaces lists by aggregates where no guard is needed. This is done early, because other rules gain from it.
pub(super) fn split_lists(node: &mut Node, optimizer: &mut Optimizer) {
    let Action::Aggregate(aggregation) = &mut node.action else { return };
    // Without keys there may be no rows, and so no list. Under `try`, a value that fails drops its row.
    if aggregation.keys.is_empty() || node.has_try || aggregation.written_combiner.is_some() {
        return;
    }
    let Rewritten { reducer, verdicts, needs_no_list } =
        reducer::rewrite(aggregation, optimizer.has_typed_cells, true);
    if !needs_no_list || reducer.needs_guard() {
        return;
    }
    let reducer = reducer.inline(aggregation);
    for ((subject, _), call) in
        verdicts.iter().zip(&reducer.calls).filter(|((subject, _), call)| *subject != call.as_written())
    {
        optimizer.note_change(node.span, format!("{subject} needs no list: it is {}", call.as_written()));
    }
    (aggregation.calls, aggregation.results) = (reducer.calls, reducer.results);
}

pub(super) fn derive(node: &mut Node, optimizer: &mut Optimizer) {
    let stage = node.span;
    let mut decisions = Vec::new();
    let mut note_combiner = |subject: String, state: String, reason: &str| {
        decisions.push((subject, verdict::derived(state, None, reason.into(), None)));
    };
    let combines = match &mut node.action {
        Action::Aggregate(aggregation) => {
            if aggregation.calls.is_empty() {
                note_combiner(
                    "distinct".into(),
                    "the key alone".into(),
                    "a duplicate can be dropped wherever it is found",
                );
            }
            decisions.extend(derive_for_aggregate(aggregation, optimizer));
            // The script has `for` and `if`, and not the list methods that stand for them.
            if node.fields.last().is_some_and(|field| field.role == Role::ReducerRows) {
                for decision in decisions.iter_mut().filter(|(_, verdict)| verdict.rewrite.is_some()) {
                    *decision = (
                        String::new(),
                        verdict::refused("this reducer reads the list of all values of a key"),
                    );
                }
            }
            aggregation.combines
        }
        Action::Sort(Sort { limit: Some(limit), .. }) => {
            let reason =
                "a row that is not among the first in its map task cannot be among the first of all rows";
            note_combiner(
                format!("the first {}", limit.rows),
                format!("its first {} rows", limit.rows),
                reason,
            );
            limit.combines = true;
            true
        }
        _ => return,
    };
    let columns: Arc<[_]> = node.fields.iter().map(|field| field.name.clone()).collect();
    let decide = |(subject, verdict)| Decision { stage, columns: columns.clone(), subject, verdict };
    optimizer.notes.decisions.extend(decisions.into_iter().map(decide));
    if combines {
        optimizer.note_change(stage, "map tasks combine their rows before the shuffle".into());
    }
}

/// An aggregate gets a combiner if every one of its calls has a small state.
fn derive_for_aggregate(aggregation: &mut Aggregation, optimizer: &mut Optimizer) -> Vec<(String, Verdict)> {
    if let Some(combiner) = &aggregation.written_combiner
        && let Some(unproved) = written::unproved_part(aggregation, combiner, optimizer.has_typed_cells)
    {
        let reason = format!("mrflow cannot prove that your `combine` leaves {unproved} unchanged");
        optimizer.notes.warnings.push(unused_combiner(combiner.span, &reason));
        return vec![(String::new(), verdict::refused(reason))];
    }
    let Rewritten { reducer, mut verdicts, needs_no_list } =
        reducer::rewrite(aggregation, optimizer.has_typed_cells, false);
    let calls = if needs_no_list { &reducer.calls } else { &aggregation.calls };
    aggregation.combines =
        calls.iter().all(|call| call.aggregate().is_none_or(|aggregate| aggregate.state.is_some()));
    if needs_no_list {
        aggregation.derived = Some(Box::new(reducer));
    }
    if !aggregation.value_order.is_empty() {
        aggregation.combines = false;
        let reason =
            "the reducer needs the values of each key in sorted order, and a mapper has only some of them";
        return vec![(String::new(), verdict::refused(reason))];
    }
    if let Some((blocker, _)) = verdicts.iter().find(|(_, verdict)| verdict.state.is_none()).cloned() {
        for (_, verdict) in verdicts.iter_mut().filter(|(_, verdict)| verdict.state.is_some()) {
            *verdict =
                verdict::refused(format!("it shares its shuffle with {blocker}, which has no combiner"));
        }
    } else if aggregation.written_combiner.is_some() {
        let reason =
            "it computes for some values what the reducer computes for all, and such results merge".into();
        let order = verdicts.iter().filter_map(|(_, verdict)| verdict.order).max();
        return vec![("your `combine`".into(), verdict::derived("one value".into(), None, reason, order))];
    }
    verdicts
}

fn unused_combiner(span: Span, reason: &str) -> Error {
    Error::new(format!("the job runs without a combiner, because {reason}"))
        .at(span)
        .with_help("`mrflow trace` applies it 0, 1 and 2 times, and shows the rows that differ")
}
