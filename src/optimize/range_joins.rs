//! Moves the inequalities of a `where` into the join before it, which then does not pair all rows.
//!
//! In `cross join ranges | where ip >= first and ip <= last`, the join would make every pair, and the `where` would
//! drop nearly all. This rule comes after the order of the joins is chosen, which may remove a cross join.

use std::sync::Arc;

use super::Optimizer;
use super::pushdown::{on_right_side, reads_only, substitute};
use crate::expr::build::all_of;
use crate::expr::{Expr, Operation, OrderCheck};
use crate::plan::{Action, Inequality, Join, MAX_INEQUALITIES, Node, Step};
use crate::syntax::tree::JoinKind;

pub(super) fn apply(node: &mut Node, optimizer: &mut Optimizer) {
    let is_filter = matches!(node.action, Action::Step(Step::Filter(_)));
    if is_filter && let Some(before) = join_below(node).map(|join| join.inequalities.len()) {
        let mut changed = node.clone();
        move_inequalities(&mut changed);
        // One inequality usually holds for a large share of a key's pairs, so an index would not pay.
        if let Some(join) = join_below(&changed)
            && join.inequalities.len() > before
            && (join.left_keys.is_empty() || join.inequalities.len() > 1)
        {
            let tests: Vec<_> = join.inequalities[before..].iter().map(ToString::to_string).collect();
            let change =
                format!("the join finds the rows with {}, and makes no other pairs", tests.join(" and "));
            optimizer.note_change(node.span, change);
            *node = changed;
        }
    }
    // The steps down to the join have been looked at together.
    let mut node = node;
    while is_filter && matches!(node.action, Action::Step(Step::Filter(_) | Step::Project(_))) {
        node = Arc::make_mut(&mut node.inputs[0]);
    }
    for input in &mut node.inputs {
        apply(Arc::make_mut(input), optimizer);
    }
}

fn join_below(node: &Node) -> Option<&Join> {
    if let Action::Join(join) = &node.before_simple_steps(|_| true).action { Some(join) } else { None }
}

/// Goes through the filters between this node and the join, from the earliest to the last.
fn move_inequalities(node: &mut Node) {
    let Action::Step(step) = &mut node.action else { return };
    let input = Arc::make_mut(&mut node.inputs[0]);
    move_inequalities(input);
    let (Step::Filter(condition), false) = (step, node.has_try) else { return };
    let mut staying: Vec<Expr> = Vec::new();
    for test in condition.conjuncts() {
        // A ranking check must see all the rows that pass the tests before it.
        if staying.iter().any(Expr::has_ranking_check) || !add_to_join(input, test) {
            staying.push(test.clone());
        }
    }
    match all_of(staying) {
        Some(rest) => *condition = rest,
        None => {
            let scalars = std::mem::take(&mut node.scalars);
            *node = Arc::unwrap_or_clone(node.inputs.remove(0));
            node.scalars.extend(scalars);
        }
    }
}

/// Makes a test on the rows of `node` an inequality of the join. Returns whether that was possible.
fn add_to_join(node: &mut Node, test: &Expr) -> bool {
    let is_join = matches!(node.action, Action::Join(_));
    if node.counts_rows() || !is_join && node.must_see_all_rows() {
        return false;
    }
    let input = Arc::make_mut(&mut node.inputs[0]);
    match &mut node.action {
        Action::Step(Step::Project(values)) => {
            substitute(test, values).is_some_and(|test| add_to_join(input, &test))
        }
        Action::Join(join) => {
            let is_inner = matches!(join.kind, JoinKind::Inner | JoinKind::Cross) && !join.is_asof;
            let fits = is_inner && join.inequalities.len() < MAX_INEQUALITIES;
            let Some(inequality) = as_inequality(test, input.fields.len()).filter(|_| fits) else {
                return false;
            };
            join.kind = JoinKind::Inner;
            join.needs_guard |= test.can_fail() || test.has_ranking_check();
            join.inequalities.push(inequality);
            true
        }
        _ => add_to_join(input, test),
    }
}

/// The right side's columns start at `width`.
fn as_inequality(test: &Expr, width: usize) -> Option<Inequality> {
    let mut test = test.clone();
    // The checks will see each row once, and not once for each pair. So they must not depend on how many there are.
    test.rewrite(&mut |part| {
        if let Operation::CheckOrder(OrderCheck::Column(ranking)) = &mut part.operation {
            ranking.is_strict = true;
        }
    });
    let (&Operation::Compare(operator), [first, second]) = (&test.operation, &test.operands[..]) else {
        return None;
    };
    let orders = [(first, operator, second), (second, Inequality::mirrored(operator)?, first)];
    let is_of_side = |value: &Expr, columns| {
        !value.fields().is_empty() && value.needs_only_fields() && reads_only(value, &columns)
    };
    let (left, operator, right) = orders
        .into_iter()
        .find(|(left, _, right)| is_of_side(left, 0..width) && is_of_side(right, width..usize::MAX))?;
    Some(Inequality { left: left.clone(), operator, right: on_right_side(right, width) })
}
