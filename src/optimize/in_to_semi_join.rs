//! Turns `where id in (PIPELINE)` into a semi join, and `not in` into an anti join.
//!
//! A list must fit in memory. A join need not, and it can pass its keys on to the `load` of its other side.

use std::sync::Arc;

use super::Optimizer;
use super::pushdown::{starts_with_load, starts_with_try_load};
use crate::expr::build::{all_of, join_key};
use crate::expr::{Expr, Operation};
use crate::functions::AggregateProperty::ListsEveryRow;
use crate::plan::{Action, Join, Node, Step};
use crate::syntax::tree::JoinKind;

pub(super) fn apply(node: &mut Node, optimizer: &mut Optimizer) {
    let Action::Step(Step::Filter(condition)) = &node.action else { return };
    // A row such as `Total,120` is an error unless the steps after the `load` drop it, and a join is no step.
    // Before the last stage, the fallback takes care of that error.
    let may_add_error =
        optimizer.is_in_last_stage && starts_with_load(node, |_, load| load.input.format.has_header());
    if node.must_see_all_rows() || may_add_error || starts_with_try_load(node) {
        return;
    }
    let tests = condition.conjuncts();
    for (position, test) in tests.iter().enumerate() {
        let Some((join, number)) = as_join(test, optimizer) else { continue };
        let reads = condition.runtime_values().into_iter().filter(|&other| other == number).count();
        if reads > 1 {
            continue;
        }
        let Some(list) = optimizer.take_subplan_used_once(number) else { continue };
        optimizer.note_change(node.span, format!("{test} is a join"));
        let filter = |input: Arc<Node>, tests: &[&Expr]| match all_of(tests.iter().copied().cloned()) {
            Some(test) => Arc::new(Node::filter(input, test, node.span)),
            None => input,
        };
        // The tests stay in their order, because an earlier one may keep a later one from failing.
        let inputs = vec![filter(node.inputs[0].clone(), &tests[..position]), list.root.inputs[0].clone()];
        let mut joined = Node::new(Action::Join(join), inputs, node.fields.clone(), node.span);
        joined.scalars = list.root.scalars.clone();
        let mut top = Arc::unwrap_or_clone(filter(Arc::new(joined), &tests[position + 1..]));
        top.scalars.extend(node.scalars.iter().filter(|&&other| other != number));
        *node = top;
        // The tests after this one may have an `in` too. Those before it are in the node's input.
        return apply(node, optimizer);
    }
}

/// The join that keeps the same rows as the test, and the number of the scalar that is the test's list.
fn as_join(test: &Expr, optimizer: &Optimizer) -> Option<(Join, usize)> {
    let (kind, test) = match test.operation {
        Operation::Not => (JoinKind::Anti, &test.operands[0]),
        _ => (JoinKind::Semi, test),
    };
    let (Operation::In(_), [wanted, list]) = (&test.operation, &test.operands[..]) else { return None };
    let Operation::RuntimeValue(list) = &list.operation else { return None };
    let root = &optimizer.subplans.by_number.get(&list.number)?.root;
    let Action::Aggregate(aggregation) = &root.action else { return None };
    let ([], [call], [result]) = (&aggregation.keys[..], &aggregation.calls[..], &aggregation.results[..])
    else {
        return None;
    };
    if !call.has(ListsEveryRow) || result.as_field().is_none() {
        return None;
    }
    let mut item = call.arguments[0].clone();
    if wanted.operation == Operation::JoinKey {
        item = join_key(item);
    }
    Some((Join::new(kind, vec![wanted.clone()], vec![item], true), list.number))
}
