//! Rewrites a `fold` as aggregates, so that it can have a combiner. This works only for steps that are known
//! to be associative, because no number of examples can prove that a step is.
//!
//! A step combines the *state*, which is its first parameter, with an *item term*: an expression that reads
//! only the item. In `(total, x) => total + x * x` the item term is `x * x`, so the fold is `sum(x * x)`.

use super::lists_to_aggregates::{Rewritten, Splitter, substitute};
use crate::data::{Number, Type, Value};
use crate::expr::build::{choice, is_equal, member, not, null};
use crate::expr::{Expr, Lambda, Operation};
use crate::functions::{
    CONCAT, CONCATENATION, COUNT, COUNT_IF, FLATTEN, Function, FunctionProperty, JOIN, MIN_BY, PRODUCT, SUM,
    compare_fold,
};
use crate::plan::{Action, Node, Step, function_call};
use crate::syntax::tree::Operator;

// The levels of the step's two parameters.
const STATE: usize = 0;
const ITEM: usize = 1;

/// `item` is the value that each row gives to the fold.
pub(super) fn split(splitter: &mut Splitter, fold: &Expr, item: &Expr) -> Rewritten {
    let body = &fold.operands[1];
    let start = fold.operands.get(2);
    let item_count = splitter.call(&COUNT, vec![item.clone()])?;
    let mut steps = StepSplitter { splitter, item, item_count: item_count.clone() };
    let record = without_conversion(body);
    let result = match (&record.operation, &fold.ty) {
        // If the state is a record, each of its members is a fold of its own.
        (Operation::Record(names), Type::Record(members)) => {
            let mut values = Vec::new();
            for (name, ty) in members {
                let position = names.iter().position(|other| **other == **name);
                let step = position.map(|position| &record.operands[position]);
                let step = step.filter(|step| step.ty == *ty).ok_or_else(|| not_associative(body))?;
                let start = start.map(|start| member(start.clone(), name, ty));
                values.push(steps.split_step(step, Some(name), start)?);
            }
            let names = members.iter().map(|(name, _)| name.as_str().into()).collect();
            Expr::new(Operation::Record(names), values, fold.ty.clone(), fold.span)
        }
        _ => steps.split_step(body, None, start.cloned())?,
    };
    let has_no_items = is_equal(item_count, Expr::integer(0, fold.span));
    Ok(choice(has_no_items, start.cloned().unwrap_or(null(&fold.ty, fold.span)), result))
}

struct StepSplitter<'a, 'plan> {
    splitter: &'a mut Splitter<'plan>,
    item: &'a Expr,
    /// How many items are not null. A fold skips the others.
    item_count: Expr,
}

impl StepSplitter<'_, '_> {
    /// Rewrites a step that combines the state, or its member `name`, with an item term.
    fn split_step(&mut self, step: &Expr, name: Option<&str>, start: Option<Expr>) -> Rewritten {
        let is_state = |part: &Expr| is_parameter(part, STATE, name) && part.ty == step.ty;
        // Without a start the first item is the state, so both must enter the step in the same way.
        let is_item_term = |part: &Expr| match start {
            Some(_) => {
                !part.any(&mut |inner| matches!(inner.operation, Operation::Variable { level: STATE, .. }))
            }
            None => is_parameter(part, ITEM, name),
        };
        let item_term = match (&step.operation, &step.operands[..]) {
            (Operation::If, [test, then, otherwise]) => {
                let tests: (Test, Test) = (&is_state, &is_item_term);
                return self.split_comparison(step, test, [then, otherwise], tests, start.as_ref());
            }
            (Operation::Call(function), [state, separator @ .., last])
                if function.has(FunctionProperty::Concatenates) && is_state(without_conversion(state)) =>
            {
                let is_joined = start.is_none()
                    && name.is_none()
                    && is_item_term(last)
                    && separator.iter().all(|separator| separator.as_constant().is_some());
                return if is_joined || start.is_some() && step.operands[1..].iter().all(is_item_term) {
                    self.split_concat(step, start)
                } else {
                    Err(not_associative(step))
                };
            }
            (_, [state, item_term]) if is_state(state) && is_item_term(item_term) => item_term,
            (_, [item_term, state])
                if is_state(state) && is_item_term(item_term) && !matches!(step.ty, Type::List(_)) =>
            {
                item_term
            }
            _ => return Err(not_associative(step)),
        };
        let value = self.per_row(item_term);
        let total = match (&step.operation, &step.ty) {
            (Operation::Arithmetic(Operator::Add), Type::Number) => {
                self.splitter.call(&SUM, vec![value.clone()])?
            }
            (Operation::Arithmetic(Operator::Add), Type::List(_)) => {
                call(&FLATTEN, vec![self.non_null_values(value.clone())?])?
            }
            (Operation::Arithmetic(Operator::Multiply), Type::Number) => {
                let is_safe_start = |start: &Expr| {
                    start.as_constant().and_then(Value::as_whole).is_some_and(|start| start != 0)
                };
                if !is_integer(&value, &integer_columns(self.splitter.input))
                    || !start.as_ref().is_none_or(is_safe_start)
                {
                    return Err("`*` is associative only on whole numbers, as fractions are rounded at 38 digits; `floor(x)` is known to be whole".into());
                }
                self.splitter.call(&PRODUCT, vec![value.clone()])?
            }
            (Operation::Arithmetic(Operator::Add | Operator::Multiply), Type::Float) => {
                return Err("floats are rounded at each step, so the grouping changes the result; `sum` adds them exactly".into());
            }
            (Operation::Call(function), _) if let Some(aggregate) = function.as_aggregate() => {
                self.splitter.call(aggregate, vec![value.clone()])?
            }
            (Operation::And | Operation::Or, _)
                if !item_term.can_fail() && (start.is_some() || name.is_none()) =>
            {
                let true_count = self.splitter.call(&COUNT_IF, vec![value.clone()])?;
                if matches!(step.operation, Operation::And) {
                    is_equal(true_count, self.item_count.clone())
                } else {
                    not(is_equal(true_count, Expr::integer(0, step.span)))
                }
            }
            _ => return Err(not_associative(step)),
        };
        let result = match start {
            Some(start) => Expr { operands: vec![start, total], ..step.clone() },
            None => total,
        };
        if !matches!(step.operation, Operation::Arithmetic(_))
            || matches!(item_term.operation, Operation::Variable { .. })
            || item_term.as_constant().is_some_and(|item_term| !item_term.is_null())
        {
            return Ok(result);
        }
        // In the fold, one null term makes the result null. An aggregate would skip it, so the terms are
        // counted.
        let has_no_null = is_equal(self.splitter.call(&COUNT, vec![value])?, self.item_count.clone());
        Ok(choice(has_no_null, result, null(&step.ty, step.span)))
    }

    /// The value of an item term in each row. It is null in a row that the fold skips.
    fn per_row(&self, part: &Expr) -> Expr {
        let value = substitute(part, &[self.item, self.item]);
        if matches!(without_conversion(part).operation, Operation::Variable { .. }) {
            value
        } else {
            choice(self.is_skipped(), null(&part.ty, part.span), value)
        }
    }

    fn is_skipped(&self) -> Expr {
        is_equal(self.item.clone(), null(&self.item.ty, self.item.span))
    }

    /// The list of `value` in each row of the group, without the nulls.
    fn non_null_values(&mut self, value: Expr) -> Rewritten {
        let variable = Operation::Variable { level: 0, name: "piece".into() };
        let piece = Expr::new(variable, Vec::new(), value.ty.clone(), value.span);
        let is_not_null = not(is_equal(piece, null(&value.ty, value.span)));
        let list = self.splitter.call(&CONCATENATION, vec![value])?;
        let filter = Operation::Lambda(Lambda::Filter, vec!["piece".into()]);
        Ok(Expr::new(filter, vec![list.clone(), is_not_null], list.ty, list.span))
    }

    /// Rewrites the step `concat(so_far, …)`.
    fn split_concat(&mut self, step: &Expr, start: Option<Expr>) -> Rewritten {
        let rest = &step.operands[1..];
        let empty_text = Expr::constant(Value::text(""), Type::Text, step.span);
        let Some(start) = start else {
            let separator =
                call(&CONCAT, rest[..rest.len() - 1].iter().cloned().chain([empty_text]).collect())?;
            return call(&JOIN, vec![self.non_null_values(self.item.clone())?, separator.fold_constants()]);
        };
        let pieces = self.non_null_values(self.per_row(&call(&CONCAT, rest.to_vec())?))?;
        call(&CONCAT, vec![start, call(&JOIN, vec![pieces, empty_text])?])
    }

    /// Rewrites the step `if a > b then a else b`, with any of the four comparisons and the names in any
    /// order.
    fn split_comparison(
        &mut self,
        step: &Expr,
        test: &Expr,
        branches: [&Expr; 2],
        (is_state, is_item_term): (Test, Test),
        start: Option<&Expr>,
    ) -> Rewritten {
        use Operator::{Greater, GreaterOrEqual, Less, LessOrEqual};
        let (Operation::Compare(operator @ (Less | LessOrEqual | Greater | GreaterOrEqual)), [left, right]) =
            (&test.operation, &test.operands[..])
        else {
            return Err(not_associative(step));
        };
        // Finds which of two expressions is the item term, if the other is the state.
        let item_position = |[first, second]: [&Expr; 2]| {
            if is_item_term(first) && is_state(second) {
                Some(0)
            } else if is_state(first) && is_item_term(second) {
                Some(1)
            } else {
                None
            }
        };
        let (Some(side), Some(branch)) = (item_position([left, right]), item_position(branches)) else {
            return Err(not_associative(step));
        };
        let item_term = branches[branch];
        if [left, right][side] != item_term {
            return Err(not_associative(step));
        }
        let wins_if_true = branch == 0;
        let larger_wins = (matches!(operator, Greater | GreaterOrEqual) == (side == 0)) == wins_if_true;
        let later_wins_ties = matches!(operator, LessOrEqual | GreaterOrEqual) == wins_if_true;

        // A comparison with null is false, so the `else` branch decides what a null does.
        let value = self.per_row(item_term);
        let tests = vec![not(self.is_skipped()), is_equal(value.clone(), null(&value.ty, step.span))];
        let is_null = Expr::new(Operation::And, tests, Type::Bool, step.span);
        let restarts =
            if wins_if_true { Expr::constant(Value::Bool(false), Type::Bool, step.span) } else { is_null };
        let kept =
            self.splitter.call(compare_fold(larger_wins, later_wins_ties), vec![value.clone(), restarts])?;
        let best = member(kept.clone(), "best", &step.ty);
        if let Some(start) = start {
            // The start comes before all items, so one more step compares it with the best item.
            let pair = |item_position| {
                if item_position == 0 { [best.clone(), start.clone()] } else { [start.clone(), best.clone()] }
            };
            let [then, otherwise] = pair(branch);
            let last_step = choice(Expr { operands: pair(side).into(), ..test.clone() }, then, otherwise);
            return Ok(choice(member(kept, "restarted", &Type::Bool), best, last_step));
        }
        if !wins_if_true || matches!(item_term.operation, Operation::Variable { .. }) {
            return Ok(best);
        }
        // Here a null in the first item stays the state to the end. With equal ranks, `min_by` finds that
        // item.
        let rank = choice(self.is_skipped(), null(&Type::Number, step.span), Expr::integer(0, step.span));
        let first = self.splitter.call(&MIN_BY, vec![value, rank])?;
        Ok(choice(is_equal(first, null(&step.ty, step.span)), null(&step.ty, step.span), best))
    }
}

type Test<'a> = &'a dyn Fn(&Expr) -> bool;

/// The reason why a step gets no combiner.
fn not_associative(step: &Expr) -> String {
    // The step is shown as it was written, without the conversions that the binder added.
    let mut step = step.clone();
    step.rewrite(&mut |part| match part.operation {
        Operation::Convert => *part = part.operands.remove(0),
        Operation::Constant(Value::Float(float)) if let Ok(number) = Number::from_float(float) => {
            part.operation = Operation::Constant(Value::Number(number));
        }
        _ => {}
    });
    format!("the step {step} is not one that is known to be associative")
}

fn without_conversion(expr: &Expr) -> &Expr {
    if matches!(expr.operation, Operation::Convert) { &expr.operands[0] } else { expr }
}

/// Whether this is the step's parameter at the level `wanted` or, if a name is given, that member of it.
fn is_parameter(expr: &Expr, wanted: usize, name: Option<&str>) -> bool {
    let expr = if wanted == STATE { expr } else { without_conversion(expr) };
    match (&expr.operation, name) {
        (Operation::Variable { level, .. }, None) => *level == wanted,
        (Operation::Index, Some(name)) => {
            is_parameter(&expr.operands[0], wanted, None)
                && expr.operands[1].as_constant() == Some(&Value::text(name))
        }
        _ => false,
    }
}

/// For each column of a node, whether the plan shows that it holds only integers.
fn integer_columns(node: &Node) -> Vec<bool> {
    match &node.action {
        Action::Range(..) => vec![true],
        Action::Items(list) => vec![is_integer(list, &[])],
        Action::Step(Step::Filter(_)) => integer_columns(&node.inputs[0]),
        Action::Step(Step::Project(values)) => {
            let columns = integer_columns(&node.inputs[0]);
            values.iter().map(|value| is_integer(value, &columns)).collect()
        }
        _ => vec![false; node.fields.len()],
    }
}

/// Whether a number is an integer in every row. `columns` says which columns are.
fn is_integer(value: &Expr, columns: &[bool]) -> bool {
    match &value.operation {
        Operation::Constant(constant) => is_integer_value(constant),
        Operation::Arithmetic(Operator::FloorDivide) => true,
        Operation::Arithmetic(_) => {
            value.operands.iter().all(|operand| operand.ty == Type::Number && is_integer(operand, columns))
        }
        Operation::If => value.operands.chunks(2).all(|arm| is_integer(&arm[arm.len() - 1], columns)),
        Operation::Call(function) => function.gives_integer(value.operands.len()),
        Operation::Field { index, .. } => columns[*index],
        _ => false,
    }
}

fn is_integer_value(value: &Value) -> bool {
    value.is_null()
        || value.as_whole().is_some()
        || value.as_list().is_some_and(|items| items.iter().all(is_integer_value))
}

fn call(function: &'static Function, arguments: Vec<Expr>) -> Rewritten {
    let span = arguments[0].span;
    function_call(function, arguments, span).map_err(|error| error.message.clone())
}
