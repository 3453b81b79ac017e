//! Builds small expressions that are not written in the script. The binder and the optimizer use them.

use super::{Expr, Operation};
use crate::data::{Type, Value};
use crate::error::Span;
use crate::syntax::tree::Operator;

pub fn null(ty: &Type, span: Span) -> Expr {
    Expr::constant(Value::Null, ty.clone(), span)
}

pub fn is_equal(left: Expr, right: Expr) -> Expr {
    let span = left.span;
    Expr::new(Operation::Compare(Operator::Equal), vec![left, right], Type::Bool, span)
}

pub fn choice(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    let ty = otherwise.ty.clone();
    let span = otherwise.span;
    Expr::new(Operation::If, vec![condition, then, otherwise], ty, span)
}

pub fn member(record: Expr, name: &str, ty: &Type) -> Expr {
    let span = record.span;
    let name = Expr::constant(Value::text(name), Type::Text, span);
    Expr::new(Operation::Index, vec![record, name], ty.clone(), span).fold_constants()
}

pub fn not(test: Expr) -> Expr {
    let span = test.span;
    Expr::new(Operation::Not, vec![test], Type::Bool, span)
}

/// Joins the tests with `and`. Returns `None` if there are none.
pub fn all_of(tests: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    tests.into_iter().reduce(|first, second| {
        let span = first.span.to(second.span);
        Expr::new(Operation::And, vec![first, second], Type::Bool, span)
    })
}

pub fn join_key(value: Expr) -> Expr {
    let ty = value.ty.clone();
    let span = value.span;
    Expr::new(Operation::JoinKey, vec![value], ty, span)
}
