//! Puts the check on the order of `auto`s wherever a script ranks them.

use std::sync::Arc;

use super::{Mode, Values};
use crate::data::Type;
use crate::error::Span;
use crate::expr::{Expr, Lambda, Operation, OrderCheck, Ranking};
use crate::functions::ranking::{Purpose, Spelling};
use crate::plan::binder::Binder;
use crate::plan::weight::size;
use crate::plan::{Call, Method};
use crate::syntax::tree::Operator;

impl Binder<'_> {
    fn column_check(&mut self, span: Span, purpose: Purpose) -> OrderCheck {
        OrderCheck::Column(Ranking { span, number: self.fresh(), purpose })
    }

    /// A sort key or the argument of `max`, checked over all rows if it comes from an `auto`.
    pub(in crate::plan) fn ranked(&mut self, mut value: Expr, purpose: Purpose) -> Expr {
        if matches!(value.operation, Operation::List | Operation::Record(_)) {
            // Each part of a key such as `[score, name]` is a column of its own.
            let parts = std::mem::take(&mut value.operands).into_iter();
            let rank = |part: Expr| {
                if matches!(part.operation, Operation::Convert) {
                    part
                } else {
                    self.ranked(part, purpose.clone())
                }
            };
            value.operands = parts.map(rank).collect();
            value
        } else if value.ty == Type::Auto {
            checked(self.column_check(value.span, purpose), vec![value])
        } else if is_auto_made_text(&value) {
            checked(self.column_check(value.span, Purpose::AsText), vec![value])
        } else {
            value
        }
    }
}

/// Whether this is an `auto` that became text without the script asking for it, as in `price ?? "0"`.
fn is_auto_made_text(value: &Expr) -> bool {
    value.ty == Type::Text
        && match &value.operation {
            Operation::Convert => value.operands[0].ty == Type::Auto,
            Operation::Coalesce | Operation::If => value.operands.iter().any(is_auto_made_text),
            Operation::Call(function) => {
                matches!(function.name, "trim" | "replace") && is_auto_made_text(&value.operands[0])
            }
            _ => false,
        }
}

/// The text of a constant that is neither a number, a time nor an amount.
fn constant_word(value: &Expr) -> Option<String> {
    let text = value.as_constant()?.as_text()?;
    if matches!(Spelling::of(text), Spelling::Word | Spelling::Marker) { Some(text.into()) } else { None }
}

fn checked(check: OrderCheck, operands: Vec<Expr>) -> Expr {
    let (ty, span) = (operands[0].ty.clone(), operands[0].span);
    Expr::new(Operation::CheckOrder(check), operands, ty, span)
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
        let check = OrderCheck::Column(self.ranking.clone());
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
        let (ty, span) = (part.ty.clone(), part.span);
        checked(check, vec![item, Expr::new(Operation::Try, vec![part], ty, span)])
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
            Operation::Compare(_) => self.check_comparison(&mut expr.operands, span),
            Operation::Call(function) if matches!(function.name, "least" | "greatest") => {
                self.check_comparison(&mut expr.operands, span);
            }
            Operation::Call(function) if function.name == "sort" => {
                self.check_list(&mut expr.operands[0], Purpose::AscendingSort)
            }
            Operation::Summarize(aggregate) if aggregate.ranks => {
                self.check_list(&mut expr.operands[0], Purpose::Comparison)
            }
            Operation::Lambda(Lambda::SortBy, _) => {
                expr.operands[1] = self.binder.ranked(expr.operands[1].clone(), Purpose::AscendingSort)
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
            call.arguments.push(self.binder.ranked(argument, Purpose::Comparison));
        }
    }

    fn check_comparison(&mut self, operands: &mut [Expr], span: Span) {
        /// A row's check evaluates the operands again, so nesting large ones would double the work each time.
        const MAX_COPIED_SIZE: usize = 200;

        if operands.iter().all(|operand| operand.ty != Type::Auto) {
            for operand in operands.iter_mut().filter(|operand| is_auto_made_text(operand)) {
                *operand = self.binder.ranked(operand.clone(), Purpose::AsText);
            }
            return;
        }
        let word = operands.iter().find_map(constant_word);
        let is_text = |operand: &&Expr| operand.as_constant().is_some_and(|value| value.as_text().is_some());
        if let (None, Some(constant)) = (&word, operands.iter().find(is_text).cloned()) {
            for operand in operands.iter_mut().filter(|operand| operand.as_constant().is_none()) {
                *operand = checked(OrderCheck::Constant, vec![operand.clone(), constant.clone()]);
            }
        } else if word.is_none()
            && self.catches_failures()
            && operands.iter().map(size).sum::<usize>() <= MAX_COPIED_SIZE
        {
            operands[0] = checked(OrderCheck::Row, operands.to_vec());
        } else {
            let check =
                self.binder.column_check(span, word.map_or(Purpose::Comparison, Purpose::AgainstWord));
            // A value that is the same in every row would count once for each of them.
            let varies = |operand: &&mut Expr| {
                !matches!(operand.operation, Operation::Slot(_) | Operation::Constant(_))
            };
            for operand in operands.iter_mut().filter(varies) {
                *operand = checked(check.clone(), vec![operand.clone()]);
            }
        }
    }

    fn check_list(&mut self, list: &mut Expr, purpose: Purpose) {
        if list.ty != Type::list_of(Type::Auto) {
            return;
        }
        if self.catches_failures() && purpose == Purpose::Comparison {
            *list = checked(OrderCheck::Row, vec![list.clone()]);
        } else {
            let check = self.binder.column_check(list.span, purpose);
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
        let Operation::Lambda(_, parameters) = &fold.operation else { return Vec::new() };
        // The step's two parameters follow those of the lambdas around the fold.
        let state = self.variables - self.aggregated.unwrap_or(0);
        let item = state + 1;
        let (name, start_word) = (parameters[1].clone(), fold.operands.get(2).and_then(constant_word));
        let reads = |part: &Expr, wanted: usize| {
            part.any(
                &mut |inner| matches!(inner.operation, Operation::Variable { level, .. } if level == wanted),
            )
        };
        let mut checks = Vec::new();
        fold.operands[1].rewrite(&mut |part| {
            let Operation::CheckOrder(OrderCheck::Column(mut ranking)) = part.operation.clone() else {
                return;
            };
            let reads_other_things = part.any(&mut |inner| match inner.operation {
                Operation::Variable { level, .. } => level != state && level != item,
                Operation::Field { .. } | Operation::Lambda(..) => true,
                _ => false,
            });
            if reads_other_things || part.operands.len() > 1 || matches!(part.ty, Type::List(_)) {
                return;
            }
            *part = part.operands.remove(0);
            if !reads(part, state) {
                // The first item is ranked against the start.
                if let Some(word) = &start_word {
                    ranking.purpose = Purpose::AgainstWord(word.clone());
                }
                checks.push(ItemCheck { ranking, part: part.clone(), level: item, name: name.clone() });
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
            let (ty, span) = (list.ty.clone(), list.span);
            // `map` has no parameter for a state, so its item is one level before the fold's.
            let variable = Operation::Variable { level: check.level - 1, name: check.name.clone() };
            let item = Expr::new(variable, Vec::new(), ty.item().unwrap_or(Type::Auto), span);
            let map = Operation::Lambda(Lambda::Map, vec![check.name.clone()]);
            *list = Expr::new(map, vec![list.clone(), check.apply(item)], ty, span);
        }
    }
}
