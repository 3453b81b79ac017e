//! Puts the check on the order of `auto`s wherever a script ranks them.

use std::sync::Arc;

use super::{Mode, Values};
use crate::data::Type;
use crate::error::Span;
use crate::expr::{Expr, Lambda, Operation, OrderCheck, Ranking};
use crate::functions::ranking::Spelling;
use crate::plan::binder::Binder;
use crate::plan::{Call, Method};
use crate::syntax::tree::Operator;

impl Binder<'_> {
    fn new_ranking(&mut self, span: Span, allows_words: bool) -> Ranking {
        Ranking { span, number: self.fresh(), allows_words }
    }

    /// A sort key or the argument of `max`, checked over all rows if it is an `auto`.
    pub(in crate::plan) fn ranked(&mut self, value: Expr, allows_words: bool) -> Expr {
        if value.of != Type::Auto {
            return value;
        }
        let ranking = self.new_ranking(value.span, allows_words);
        checked(OrderCheck::Column(ranking), vec![value])
    }
}

fn checked(check: OrderCheck, operands: Vec<Expr>) -> Expr {
    let (of, span) = (operands[0].of.clone(), operands[0].span);
    Expr::new(Operation::CheckOrder(check), operands, of, span)
}

/// The check of one part of a fold's items. The part reads the item as the variable at `level`.
pub(super) struct ItemCheck {
    ranking: Ranking,
    part: Expr,
    level: usize,
    /// What the script calls the item.
    name: Arc<str>,
}

impl ItemCheck {
    /// The item, after this check has seen its part.
    pub fn apply(&self, item: Expr) -> Expr {
        let check = OrderCheck::Column(self.ranking);
        if matches!(self.part.operation, Operation::Variable { .. }) {
            return checked(check, vec![item]);
        }
        let mut part = self.part.clone();
        part.rewrite(&mut |inner| {
            if matches!(inner.operation, Operation::Variable { level, .. } if level == self.level) {
                *inner = item.unchecked().clone();
            }
        });
        // The fold itself reports a part that fails, if it gets to it.
        let (of, span) = (part.of.clone(), part.span);
        checked(check, vec![item, Expr::new(Operation::Try, vec![part], of, span)])
    }
}

impl Values<'_, '_> {
    /// Whether a row that fails here is dropped or becomes null.
    fn catches_failures(&self) -> bool {
        self.is_in_try || self.binder.tolerant
    }

    /// Adds the check to an expression that was just bound, if it ranks `auto`s.
    pub(super) fn check_order(&mut self, mut expr: Expr) -> Expr {
        let span = expr.span;
        match &expr.operation {
            Operation::Compare(Operator::Equal | Operator::NotEqual) => {}
            Operation::Compare(_) => self.check_operands(&mut expr.operands, span),
            Operation::Call(function) if matches!(function.name, "least" | "greatest") => {
                self.check_operands(&mut expr.operands, span);
            }
            Operation::Call(function) if function.name == "sort" => {
                self.check_list(&mut expr.operands[0], true)
            }
            Operation::Summarize(aggregate) if aggregate.ranks => {
                self.check_list(&mut expr.operands[0], false)
            }
            Operation::Lambda(Lambda::SortBy, _) => {
                expr.operands[1] = self.binder.ranked(expr.operands[1].clone(), true)
            }
            Operation::Lambda(Lambda::Fold, _) => {
                for check in self.take_item_checks(&mut expr) {
                    self.check_items(&mut expr.operands[0], &check);
                }
            }
            _ => {}
        }
        expr
    }

    /// `min`, `max`, `min_by` and `max_by` rank their last argument, in all groups together.
    pub(super) fn check_call(&mut self, call: &mut Call) {
        if matches!(call.method, Method::Aggregate(aggregate) if aggregate.ranks)
            && let Some(argument) = call.arguments.pop()
        {
            call.arguments.push(self.binder.ranked(argument, false));
        }
    }

    fn check_operands(&mut self, operands: &mut [Expr], span: Span) {
        if operands.iter().all(|operand| operand.of != Type::Auto) {
            return;
        }
        if let Some(constant) = operands.iter().find(|operand| operand.as_constant().is_some()).cloned() {
            // Any value can be ranked against a word, as in `name < "M"`.
            let spelling = constant.as_constant().and_then(|value| value.as_text()).map(Spelling::of);
            if spelling.is_some_and(|spelling| spelling.ranks_by_value() || spelling.misleads()) {
                for operand in operands.iter_mut().filter(|operand| operand.as_constant().is_none()) {
                    *operand = checked(OrderCheck::Row, vec![operand.clone(), constant.clone()]);
                }
                return;
            }
            if operands.len() == 2 {
                return;
            }
        }
        // A row's check evaluates the operands again, so nesting larger ones would double the work each time.
        if self.catches_failures() && !operands.iter().any(|operand| operand.any(&mut is_check)) {
            operands[0] = checked(OrderCheck::Row, operands.to_vec());
            return;
        }
        let check = OrderCheck::Column(self.binder.new_ranking(span, false));
        // A value that is the same in every row would count once for each of them.
        let varies =
            |operand: &&mut Expr| !matches!(operand.operation, Operation::Slot(_) | Operation::Constant(_));
        for operand in operands.iter_mut().filter(varies) {
            *operand = checked(check, vec![operand.clone()]);
        }
    }

    fn check_list(&mut self, list: &mut Expr, allows_words: bool) {
        if list.of != Type::list_of(Type::Auto) {
            return;
        }
        let check = OrderCheck::Column(self.binder.new_ranking(list.span, allows_words));
        if self.catches_failures() && !allows_words {
            *list = checked(OrderCheck::Row, vec![list.clone()]);
        } else {
            let value = self.collected_value(list).unwrap_or(list);
            *value = checked(check, vec![value.clone()]);
        }
    }

    /// If this is the list of a group's values, what each row gives to it. A check there runs in the map
    /// tasks, with a combiner or without, and knows the line of each value.
    fn collected_value(&mut self, list: &Expr) -> Option<&mut Expr> {
        let group = self.group.as_mut().filter(|group| group.mode != Mode::Scan)?;
        let call = group.calls.get_mut(list.as_field()?.checked_sub(group.keys.len())?)?;
        let collects = matches!(call.method, Method::Aggregate(aggregate) if aggregate.name == "collect");
        if collects && call.to_string() == list.to_string() { call.arguments.first_mut() } else { None }
    }

    /// Takes the checks out of a fold's step, and gives those that are about the item. In the step they would
    /// miss the first item, and count the winner so far again and again.
    pub(super) fn take_item_checks(&self, fold: &mut Expr) -> Vec<ItemCheck> {
        let state = self.variables - self.aggregated.unwrap_or(0);
        let Operation::Lambda(_, parameters) = &fold.operation else { return Vec::new() };
        let (name, mut checks) = (parameters[1].clone(), Vec::new());
        fold.operands[1].rewrite(&mut |part| {
            let Operation::CheckOrder(OrderCheck::Column(ranking)) = part.operation else { return };
            let reads_other_things = part.any(&mut |inner| match inner.operation {
                Operation::Variable { level, .. } => level != state && level != state + 1,
                Operation::Field { .. } | Operation::Lambda(..) => true,
                _ => false,
            });
            if reads_other_things || part.operands.len() > 1 || matches!(part.of, Type::List(_)) {
                return;
            }
            *part = part.operands.remove(0);
            if !part.any(
                &mut |inner| matches!(inner.operation, Operation::Variable { level, .. } if level == state),
            ) {
                checks.push(ItemCheck { ranking, part: part.clone(), level: state + 1, name: name.clone() });
            }
        });
        checks
    }

    fn check_items(&mut self, list: &mut Expr, check: &ItemCheck) {
        if let Some(value) = self.collected_value(list) {
            *value = check.apply(value.clone());
        } else if matches!(check.part.operation, Operation::Variable { .. }) {
            *list = check.apply(list.clone());
        } else {
            let (of, span) = (list.of.clone(), list.span);
            let variable = Operation::Variable { level: check.level - 1, name: check.name.clone() };
            let item = Expr::new(variable, Vec::new(), of.item().unwrap_or(Type::Auto), span);
            let map = Operation::Lambda(Lambda::Map, vec![check.name.clone()]);
            *list = Expr::new(map, vec![list.clone(), check.apply(item)], of, span);
        }
    }
}

fn is_check(expr: &Expr) -> bool {
    matches!(expr.operation, Operation::CheckOrder(_))
}
