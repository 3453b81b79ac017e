//! Work on the list of a group's values, such as `values.sum()` or a `fold`, becomes aggregates
//! that have small states. The list is then read by nothing, and is pruned.

use super::{Decision, Notes, counterexample, split_folds};
use crate::data::Type;
use crate::error::{Result, Span};
use crate::expr::build::{choice, is_equal, null};
use crate::expr::{Expr, Lambda, Operation, OrderCheck};
use crate::functions::Aggregate;
use crate::plan::{Action, Aggregation, Call, Method, Node};

pub fn apply(node: &mut Node, notes: &mut Notes) {
    let Action::Aggregate(Aggregation { keys, calls, results, .. }) = &mut node.action else { return };
    let mut splitter =
        Splitter { calls, first_call: keys.len(), input: &node.inputs[0], stage: node.span, notes };
    let context = if node.tolerant { Context::Try } else { Context::Certain };
    results.iter_mut().for_each(|result| splitter.visit(result, context));
}

/// Where an expression stands, which decides what may change about its failures.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Context {
    /// It is evaluated for every group. Work that can fail may move to the map side, which does it for every row.
    Certain,
    /// Some groups may not evaluate it, so moving such work could add an error.
    Branch,
    /// A failure becomes null or drops the row, so even removing an error would change the result.
    Try,
}

pub(super) struct Splitter<'a> {
    calls: &'a mut Vec<Call>,
    first_call: usize,
    pub input: &'a Node,
    pub stage: Span,
    notes: &'a mut Notes,
}

impl Splitter<'_> {
    fn visit(&mut self, expr: &mut Expr, context: Context) {
        let outcome = expr
            .operands
            .first()
            .and_then(|list| self.item_of(list))
            .and_then(|(item, list)| Some((self.split(expr, item, list, context)?, list)));
        match outcome {
            Some((Ok(better), _)) => {
                self.notes.change("split lists", self.stage, format!("{expr} needs no list: it is {better}"));
                *expr = better;
            }
            Some((Err(reason), list)) => {
                let (subject, counterexample) = (self.calls[list].to_string(), counterexample::search(expr));
                self.notes.decisions.push(Decision {
                    stage: self.stage,
                    subject,
                    state: None,
                    reason,
                    counterexample,
                });
            }
            None => {
                let context_of = |position: usize| match expr.operation {
                    Operation::Try | Operation::Failure => Context::Try,
                    Operation::If
                    | Operation::And
                    | Operation::Or
                    | Operation::Coalesce
                    | Operation::Lambda(..)
                        if position > 0 =>
                    {
                        context.max(Context::Branch)
                    }
                    _ => context,
                };
                let contexts: Vec<_> = (0..expr.operands.len()).map(context_of).collect();
                let is_lambda = matches!(expr.operation, Operation::Lambda(..));
                // A lambda's body is left alone: its parameters mean nothing to a map task.
                for (position, operand) in
                    expr.operands.iter_mut().enumerate().filter(|(position, _)| !is_lambda || *position != 1)
                {
                    self.visit(operand, contexts[position]);
                }
            }
        }
    }

    /// If this is the list of some value in each row of the group: that value, and the call that collects.
    fn item_of(&self, list: &Expr) -> Option<(Expr, usize)> {
        match &list.operation {
            Operation::Field { index, .. } => {
                let position = index.checked_sub(self.first_call)?;
                let call = &self.calls[position];
                matches!(call.method, Method::Aggregate(aggregate) if aggregate.name == "collect")
                    .then(|| (call.arguments[0].clone(), position))
            }
            Operation::Convert if let Type::List(ty) = &list.ty => {
                self.item_of(&list.operands[0]).map(|(item, call)| (item.converted(ty), call))
            }
            Operation::CheckOrder(OrderCheck::Column(_)) => {
                let (item, call) = self.item_of(&list.operands[0])?;
                Some((Expr { ty: item.ty.clone(), operands: vec![item], ..list.clone() }, call))
            }
            Operation::Lambda(Lambda::Map, _) if is_closed(&list.operands[1]) => self
                .item_of(&list.operands[0])
                .map(|(item, call)| (applied(&list.operands[1], &[&item]), call)),
            _ => None,
        }
    }

    /// `None` if the expression is of no kind that this rule knows, or else a better one or why there is none.
    fn split(
        &mut self,
        expr: &Expr,
        item: Expr,
        list: usize,
        context: Context,
    ) -> Option<Result<Expr, String>> {
        let (known, collected) = (self.calls.len(), self.calls[list].arguments[0].clone());
        let better = match &expr.operation {
            // A count of the rows would skip the work on the items, and hide that it fails.
            Operation::Call(function) if function.name == "len" && may_fail_beyond(&item, &collected) => {
                let is_null = is_equal(item.clone(), null(&item.ty, item.span));
                self.named("count", vec![is_null])
            }
            Operation::Call(function) if function.name == "len" => self.named("count", Vec::new()),
            Operation::Summarize(aggregate) if aggregate.state.is_some() && expr.operands.len() == 1 => {
                self.call(aggregate, vec![item])
            }
            Operation::Lambda(Lambda::Fold, _) if !is_closed(&expr.operands[1]) => {
                Err("its step holds a lambda, or reads the group's key or another result".into())
            }
            Operation::Lambda(Lambda::Fold, _) if context == Context::Try && expr.operands[1].can_fail() => {
                Err("under `try` it is null if any step fails, and a combiner takes other steps".into())
            }
            // A combiner evaluates some items more often than others, which would change the census.
            Operation::Lambda(Lambda::Fold, _) if item.unchecked().checks_a_column() => Err(
                "each of its items comes from a comparison of `auto`s; compute the items in an earlier stage"
                    .into(),
            ),
            Operation::Lambda(Lambda::Fold, _) => split_folds::split(self, expr, &item),
            _ => return None,
        };
        let mut moved = self.calls[known..].iter().flat_map(|call| &call.arguments);
        if context != Context::Certain && moved.any(|argument| may_fail_beyond(argument, &collected)) {
            self.calls.truncate(known);
            return Some(Err(format!(
                "{expr} stands in a branch or under `try`, and working it out for every row could add an error; convert the values before the `reduce`"
            )));
        }
        // With no rows there is no list, and so no result. Only an aggregate without keys can have no rows.
        Some(better.and_then(|better| match self.first_call {
            0 => Ok(choice(
                is_equal(self.named("count", Vec::new())?, Expr::integer(0, expr.span)),
                null(&expr.ty, expr.span),
                better,
            )),
            _ => Ok(better),
        }))
    }

    /// Adds a call, and reads its result.
    pub fn call(&mut self, aggregate: &'static Aggregate, arguments: Vec<Expr>) -> Result<Expr, String> {
        self.add(Call::checked(aggregate, arguments, self.stage))
    }

    pub fn named(&mut self, name: &str, arguments: Vec<Expr>) -> Result<Expr, String> {
        self.add(Call::named(name, arguments, self.stage))
    }

    fn add(&mut self, call: Result<Call>) -> Result<Expr, String> {
        let call = call.map_err(|error| error.message.clone())?;
        let result = call.read(self.first_call + self.calls.len());
        self.calls.push(call);
        Ok(result)
    }
}

/// Whether anything in an expression can fail, apart from the value that was collected anyway.
fn may_fail_beyond(expr: &Expr, collected: &Expr) -> bool {
    // A check prints as its operand does, so the printed forms alone would not tell the two apart.
    let checks = |expr: &Expr| matches!(expr.operation, Operation::CheckOrder(_));
    let depth = |expr: &Expr| {
        std::iter::successors(Some(expr), |expr| expr.operands.first())
            .take_while(|expr| checks(expr))
            .count()
    };
    if expr.to_string() == collected.to_string() && depth(expr) == depth(collected) {
        return false;
    }
    checks(expr)
        || expr.fails_itself()
        || expr.operands.iter().any(|operand| may_fail_beyond(operand, collected))
}

/// Whether a lambda's body reads only its parameters. It must hold no other lambda either, since the
/// parameters of one in the value that is put into it would be miscounted.
fn is_closed(body: &Expr) -> bool {
    !body.any(&mut |part| matches!(part.operation, Operation::Field { .. } | Operation::Lambda(..)))
}

/// A part of a lambda's body, with values in place of the parameters.
pub(super) fn applied(body: &Expr, values: &[&Expr]) -> Expr {
    let mut body = body.clone();
    body.rewrite(&mut |part| {
        if let Operation::Variable { level, .. } = part.operation {
            *part = values[level].clone();
        }
    });
    body
}
