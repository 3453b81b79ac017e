//! Work on the list of a group's values, such as `values.sum()` or a `fold`, becomes aggregates
//! that have small states. The list is then read by nothing, and is pruned.

use super::{Decision, Notes, counterexample, split_folds};
use crate::data::Type;
use crate::error::{Result, Span};
use crate::expr::build::{choice, is_equal, null};
use crate::expr::{Expr, Lambda, Operation};
use crate::functions::Aggregate;
use crate::plan::{Action, Aggregation, Call, Method, Node};

pub fn apply(node: &mut Node, notes: &mut Notes) {
    let Action::Aggregate(Aggregation { keys, calls, results, .. }) = &mut node.action else { return };
    let mut splitter =
        Splitter { calls, first_call: keys.len(), input: &node.inputs[0], stage: node.span, notes };
    results.iter_mut().for_each(|result| splitter.visit(result, !node.tolerant));
}

pub(super) struct Splitter<'a> {
    calls: &'a mut Vec<Call>,
    first_call: usize,
    pub input: &'a Node,
    pub stage: Span,
    notes: &'a mut Notes,
}

impl Splitter<'_> {
    /// `is_certain` says that the expression is evaluated for every group. Only then may work that can
    /// fail move to the map side, which does it for every row.
    fn visit(&mut self, expr: &mut Expr, is_certain: bool) {
        let outcome = expr
            .operands
            .first()
            .and_then(|list| self.item_of(list))
            .and_then(|(item, list)| Some((self.split(expr, item, list, is_certain)?, list)));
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
                let certain_operands = match expr.operation {
                    Operation::Try | Operation::Failure => 0,
                    Operation::If
                    | Operation::And
                    | Operation::Or
                    | Operation::Coalesce
                    | Operation::Lambda(..) => 1,
                    _ => usize::MAX,
                };
                let is_lambda = matches!(expr.operation, Operation::Lambda(..));
                // A lambda's body is left alone: its parameters mean nothing to a map task.
                for (position, operand) in
                    expr.operands.iter_mut().enumerate().filter(|(position, _)| !is_lambda || *position != 1)
                {
                    self.visit(operand, is_certain && position < certain_operands);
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
            Operation::Convert if let Type::List(of) = &list.of => {
                self.item_of(&list.operands[0]).map(|(item, call)| (item.converted(of), call))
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
        is_certain: bool,
    ) -> Option<Result<Expr, String>> {
        let known = self.calls.len();
        let better = match &expr.operation {
            Operation::Call(function) if function.name == "len" => self.named("count", Vec::new()),
            Operation::Summarize(aggregate) if aggregate.state.is_some() && expr.operands.len() == 1 => {
                self.call(aggregate, vec![item])
            }
            Operation::Lambda(Lambda::Fold, _) if is_closed(&expr.operands[1]) => {
                split_folds::split(self, expr, &item)
            }
            Operation::Lambda(Lambda::Fold, _) => {
                Err("its step holds a lambda, or reads the group's key or another result".into())
            }
            _ => return None,
        };
        let collected = self.calls[list].arguments[0].to_string();
        let mut moved = self.calls[known..].iter().flat_map(|call| &call.arguments);
        if !is_certain
            && moved.any(|argument| argument.to_string() != collected && fails_beyond(argument, &collected))
        {
            self.calls.truncate(known);
            return Some(Err(format!(
                "{expr} stands in a branch or under `try`, and working it out for every row could add an error; convert the values before the `reduce`"
            )));
        }
        // With no rows there is no list, and so no result. Only an aggregate without keys can have no rows.
        Some(better.and_then(|better| match self.first_call {
            0 => Ok(choice(
                is_equal(self.named("count", Vec::new())?, Expr::whole(0, expr.span)),
                null(&expr.of, expr.span),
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
fn fails_beyond(expr: &Expr, collected: &str) -> bool {
    let mut rest = expr.clone();
    rest.rewrite(&mut |part| {
        if part.can_fail() && part.to_string() == collected {
            *part = null(&part.of, part.span);
        }
    });
    rest.can_fail()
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
