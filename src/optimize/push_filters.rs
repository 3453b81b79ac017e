//! Moves each test of a `where` towards the `load`s, so that the stages in between get fewer rows.

use std::sync::Arc;

use super::Optimizer;
use super::pushdown::{self, Outcome};
use crate::data::{Type, Value};
use crate::expr::build::all_of;
use crate::expr::{Expr, Operation};
use crate::plan::{Action, Node, Step};
use crate::syntax::tree::Operator;

pub(super) fn apply(node: &mut Node, optimizer: &mut Optimizer) {
    let Action::Step(Step::Filter(condition)) = &mut node.action else { return };
    if node.has_try {
        return;
    }
    let tests = condition.conjuncts();
    let mut staying = Vec::new();
    // A ranking check must see all the rows that pass the tests before it, so no later test may move.
    let mut is_after_check = false;
    for &test in &tests {
        is_after_check |= test.has_ranking_check();
        if is_after_check || test.fields().is_empty() || is_null_test(test) {
            staying.push(test.clone());
            continue;
        }
        let span = if tests.len() == 1 { node.span } else { test.span };
        match pushdown::push(&mut node.inputs[0], test, span, optimizer) {
            Outcome::NotMoved => staying.push(test.clone()),
            Outcome::Copied => {
                optimizer.note_change(node.span, format!("rows that cannot pass {test} are dropped earlier"));
                staying.push(test.clone());
            }
            Outcome::Moved => optimizer.note_change(node.span, format!("{test} is tested earlier")),
        }
    }
    if staying.len() == tests.len() {
        return;
    }
    match all_of(staying) {
        Some(rest) => *condition = rest,
        None if node.scalars.is_empty() => *node = Arc::unwrap_or_clone(node.inputs.remove(0)),
        None => *condition = Expr::constant(Value::Bool(true), Type::Bool, node.span),
    }
}

/// Nearly all rows pass `x != null`, so moving it gains little. Every `top` has such a test.
fn is_null_test(test: &Expr) -> bool {
    test.operation == Operation::Compare(Operator::NotEqual)
        && test.operands[1].as_constant().is_some_and(Value::is_null)
}
