//! Finds the aggregates that a `fold` is made of. Only steps that are known to be associative count:
//! no number of examples can show that one is.

use super::split_lists::{Splitter, applied};
use crate::data::{Number, Type, Value};
use crate::expr::build::{choice, is_equal, member, negated, null};
use crate::expr::{Expr, Lambda, Operation};
use crate::functions::{CONCATENATION, PRODUCT, keeper};
use crate::plan::{Action, Node, Step, built_in};
use crate::syntax::tree::Operator;

type Outcome = Result<Expr, String>;

/// `item` is the value that each row gives the fold.
pub(super) fn split(splitter: &mut Splitter, fold: &Expr, item: &Expr) -> Outcome {
    let (body, start) = (&fold.operands[1], fold.operands.get(2));
    let items = splitter.named("count", vec![item.clone()])?;
    let mut parts = Parts { splitter, item, items: items.clone() };
    let peeled = unconverted(body);
    let result = match (&peeled.operation, &fold.ty) {
        (Operation::Record(names), Type::Record(fields)) => {
            let mut field = |(name, ty): &(String, Type)| {
                let step = names
                    .iter()
                    .position(|other| **other == **name)
                    .map(|position| &peeled.operands[position]);
                let start = start.map(|start| member(start.clone(), name, ty));
                parts.step(
                    step.filter(|step| step.ty == *ty).ok_or_else(|| unknown(body))?,
                    Some(name),
                    start,
                )
            };
            let values = fields.iter().map(&mut field).collect::<Result<_, _>>()?;
            Expr::new(
                Operation::Record(fields.iter().map(|(name, _)| name.as_str().into()).collect()),
                values,
                fold.ty.clone(),
                fold.span,
            )
        }
        _ => parts.step(body, None, start.cloned())?,
    };
    Ok(choice(
        is_equal(items, Expr::integer(0, fold.span)),
        start.cloned().unwrap_or(null(&fold.ty, fold.span)),
        result,
    ))
}

struct Parts<'a, 'plan> {
    splitter: &'a mut Splitter<'plan>,
    item: &'a Expr,
    /// How many items are not null. A fold skips the others.
    items: Expr,
}

impl Parts<'_, '_> {
    /// The result of a step that combines the state, or its field `name`, with something from the item.
    fn step(&mut self, step: &Expr, name: Option<&str>, start: Option<Expr>) -> Outcome {
        let is_state = |part: &Expr| is_parameter(part, 0, name) && part.ty == step.ty;
        // Without a start the first item is the state, so both must enter the step in the same way.
        let is_news = |part: &Expr| match start {
            Some(_) => {
                !part.any(&mut |inner| matches!(inner.operation, Operation::Variable { level: 0, .. }))
            }
            None => is_parameter(part, 1, name),
        };
        let news = match (&step.operation, &step.operands[..]) {
            (Operation::If, [test, then, otherwise]) => {
                return self.comparison(step, test, [then, otherwise], (&is_state, &is_news), start.as_ref());
            }
            (Operation::Call(function), [state, glue @ .., last])
                if function.name == "concat" && is_state(unconverted(state)) =>
            {
                let is_joined = start.is_none()
                    && name.is_none()
                    && is_news(last)
                    && glue.iter().all(|glue| glue.as_constant().is_some());
                return if is_joined || start.is_some() && step.operands[1..].iter().all(is_news) {
                    self.text(step, start)
                } else {
                    Err(unknown(step))
                };
            }
            (_, [state, news]) if is_state(state) && is_news(news) => news,
            (_, [news, state]) if is_state(state) && is_news(news) && !matches!(step.ty, Type::List(_)) => {
                news
            }
            _ => return Err(unknown(step)),
        };
        let value = self.per_row(news);
        let total = match (&step.operation, &step.ty) {
            (Operation::Arithmetic(Operator::Add), Type::Number) => {
                self.splitter.named("sum", vec![value.clone()])?
            }
            (Operation::Arithmetic(Operator::Add), Type::List(_)) => {
                call("flatten", vec![self.pieces(value.clone())?])?
            }
            (Operation::Arithmetic(Operator::Multiply), Type::Number) => {
                let is_safe_start = |start: &Expr| {
                    start.as_constant().and_then(Value::as_whole).is_some_and(|start| start != 0)
                };
                if !is_whole(&value, self.splitter.input) || !start.as_ref().is_none_or(is_safe_start) {
                    return Err("`*` is associative only on whole numbers, as fractions are rounded at 38 digits; `floor(x)` is known to be whole".into());
                }
                self.splitter.call(&PRODUCT, vec![value.clone()])?
            }
            (Operation::Arithmetic(Operator::Add | Operator::Multiply), Type::Float) => {
                return Err("floats are rounded at each step, so the grouping changes the result; `sum` adds them exactly".into());
            }
            (Operation::Call(function), _) if matches!(function.name, "least" | "greatest") => self
                .splitter
                .named(if function.name == "least" { "min" } else { "max" }, vec![value.clone()])?,
            (Operation::And | Operation::Or, _)
                if !news.can_fail() && (start.is_some() || name.is_none()) =>
            {
                let (trues, is_and) = (
                    self.splitter.named("count_if", vec![value.clone()])?,
                    matches!(step.operation, Operation::And),
                );
                if is_and {
                    is_equal(trues, self.items.clone())
                } else {
                    negated(is_equal(trues, Expr::integer(0, step.span)))
                }
            }
            _ => return Err(unknown(step)),
        };
        let result =
            start.map_or(total.clone(), |start| Expr { operands: vec![start, total], ..step.clone() });
        if !matches!(step.operation, Operation::Arithmetic(_))
            || matches!(news.operation, Operation::Variable { .. })
            || news.as_constant().is_some_and(|news| !news.is_null())
        {
            return Ok(result);
        }
        // One null makes all later arithmetic null, where an aggregate would skip it.
        Ok(choice(
            is_equal(self.splitter.named("count", vec![value])?, self.items.clone()),
            result,
            null(&step.ty, step.span),
        ))
    }

    /// What a part of the step is for each row: null where the fold skips the row.
    fn per_row(&self, part: &Expr) -> Expr {
        let value = applied(part, &[self.item, self.item]);
        if matches!(unconverted(part).operation, Operation::Variable { .. }) {
            value
        } else {
            choice(self.is_skipped(), null(&part.ty, part.span), value)
        }
    }

    fn is_skipped(&self) -> Expr {
        is_equal(self.item.clone(), null(&self.item.ty, self.item.span))
    }

    /// The list of a value in each row, without the nulls.
    fn pieces(&mut self, value: Expr) -> Outcome {
        let piece = Expr::new(
            Operation::Variable { level: 0, name: "piece".into() },
            Vec::new(),
            value.ty.clone(),
            value.span,
        );
        let is_there = negated(is_equal(piece, null(&value.ty, value.span)));
        let list = self.splitter.call(&CONCATENATION, vec![value])?;
        let (ty, span) = (list.ty.clone(), list.span);
        Ok(Expr::new(Operation::Lambda(Lambda::Filter, vec!["piece".into()]), vec![list, is_there], ty, span))
    }

    /// `concat(so_far, …)`.
    fn text(&mut self, step: &Expr, start: Option<Expr>) -> Outcome {
        let (rest, nothing) = (&step.operands[1..], Expr::constant(Value::text(""), Type::Text, step.span));
        let Some(start) = start else {
            let glue = call("concat", rest[..rest.len() - 1].iter().cloned().chain([nothing]).collect())?;
            return call("join", vec![self.pieces(self.item.clone())?, glue.folded()]);
        };
        let pieces = self.pieces(self.per_row(&call("concat", rest.to_vec())?))?;
        call("concat", vec![start, call("join", vec![pieces, nothing])?])
    }

    /// `if a > b then a else b`, with any of the four comparisons and the names in any order.
    fn comparison(
        &mut self,
        step: &Expr,
        test: &Expr,
        branches: [&Expr; 2],
        (is_state, is_news): (Test, Test),
        start: Option<&Expr>,
    ) -> Outcome {
        use Operator::{Greater, GreaterOrEqual, Less, LessOrEqual};
        let (Operation::Compare(operator @ (Less | LessOrEqual | Greater | GreaterOrEqual)), [left, right]) =
            (&test.operation, &test.operands[..])
        else {
            return Err(unknown(step));
        };
        // Which of the two comes from the item, if the other is the state.
        let news_of = |[first, second]: [&Expr; 2]| {
            if is_news(first) && is_state(second) {
                Some(0)
            } else if is_state(first) && is_news(second) {
                Some(1)
            } else {
                None
            }
        };
        let (Some(side), Some(branch)) = (news_of([left, right]), news_of(branches)) else {
            return Err(unknown(step));
        };
        let news = branches[branch];
        if !is_same([left, right][side], news) {
            return Err(unknown(step));
        }
        let wins_if_true = branch == 0;
        let larger_wins = (matches!(operator, Greater | GreaterOrEqual) == (side == 0)) == wins_if_true;
        let later_wins_ties = matches!(operator, LessOrEqual | GreaterOrEqual) == wins_if_true;

        // A comparison with null is false, so the `else` branch decides what a null does.
        let value = self.per_row(news);
        let is_null = Expr::new(
            Operation::And,
            vec![negated(self.is_skipped()), is_equal(value.clone(), null(&value.ty, step.span))],
            Type::Bool,
            step.span,
        );
        let restarts =
            if wins_if_true { Expr::constant(Value::Bool(false), Type::Bool, step.span) } else { is_null };
        let kept = self.splitter.call(keeper(larger_wins, later_wins_ties), vec![value.clone(), restarts])?;
        let best = member(kept.clone(), "best", &step.ty);
        if let Some(start) = start {
            let pair = |news_position| {
                if news_position == 0 { [best.clone(), start.clone()] } else { [start.clone(), best.clone()] }
            };
            let [then, otherwise] = pair(branch);
            let last_step = choice(Expr { operands: pair(side).into(), ..test.clone() }, then, otherwise);
            return Ok(choice(member(kept, "restarted", &Type::Bool), best, last_step));
        }
        if !wins_if_true || matches!(news.operation, Operation::Variable { .. }) {
            return Ok(best);
        }
        // Here a null in the first item stays the state to the end. With equal ranks, `min_by` finds that item.
        let rank = choice(self.is_skipped(), null(&Type::Number, step.span), Expr::integer(0, step.span));
        let first = self.splitter.named("min_by", vec![value, rank])?;
        Ok(choice(is_equal(first, null(&step.ty, step.span)), null(&step.ty, step.span), best))
    }
}

type Test<'a> = &'a dyn Fn(&Expr) -> bool;

fn unknown(step: &Expr) -> String {
    // As it was written, without the conversions that the binder put in.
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

fn unconverted(expr: &Expr) -> &Expr {
    if matches!(expr.operation, Operation::Convert) { &expr.operands[0] } else { expr }
}

/// Whether this is the lambda's parameter at `level`, or with a name, that field of it.
fn is_parameter(expr: &Expr, wanted: usize, name: Option<&str>) -> bool {
    let expr = if wanted == 0 { expr } else { unconverted(expr) };
    match (&expr.operation, name) {
        (Operation::Variable { level, .. }, None) => *level == wanted,
        (Operation::Index, Some(name)) => {
            is_parameter(&expr.operands[0], wanted, None)
                && expr.operands[1].as_constant() == Some(&Value::text(name))
        }
        _ => false,
    }
}

/// Goes by how they print, so a literal that is printed cut short, or a slot, is never taken to match.
fn is_same(first: &Expr, second: &Expr) -> bool {
    let is_simple = |expr: &Expr| {
        !expr.any(&mut |part| matches!(part.operation, Operation::Slot(_)) || part.to_string().contains('…'))
    };
    first.ty == second.ty && is_simple(first) && first.to_string() == second.to_string()
}

/// Whether a number is whole in every row of `input`, as far as the plan shows.
fn is_whole(value: &Expr, input: &Node) -> bool {
    match &value.operation {
        Operation::Constant(constant) => is_whole_value(constant),
        Operation::Arithmetic(Operator::FloorDivide) => true,
        Operation::Arithmetic(_) => {
            value.operands.iter().all(|operand| operand.ty == Type::Number && is_whole(operand, input))
        }
        Operation::If => value.operands.chunks(2).all(|arm| is_whole(&arm[arm.len() - 1], input)),
        Operation::Call(function) => {
            matches!(function.name, "floor" | "ceil" | "len")
                || function.name == "round" && value.operands.len() == 1
        }
        Operation::Field { index, .. } => match &input.action {
            Action::Range(..) => true,
            Action::Items(list) => is_whole(list, input),
            Action::Step(Step::Project(values)) => is_whole(&values[*index], &input.inputs[0]),
            Action::Step(Step::Filter(_)) => is_whole(value, &input.inputs[0]),
            _ => false,
        },
        _ => false,
    }
}

fn is_whole_value(value: &Value) -> bool {
    value.is_null()
        || value.as_whole().is_some()
        || value.as_list().is_some_and(|items| items.iter().all(is_whole_value))
}

fn call(name: &str, arguments: Vec<Expr>) -> Outcome {
    let span = arguments[0].span;
    built_in(name, arguments, span).map_err(|error| error.message.clone())
}
