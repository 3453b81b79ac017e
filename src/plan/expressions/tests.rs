//! Compares the fast loops with the general path. Each random expression is evaluated on a batch of fast
//! columns, and again on each row by itself, with plain values that no fast loop accepts.

use std::cell::RefCell;
use std::sync::Arc;

use super::operators::{binary, branches, index, list, slice};
use crate::data::samples::{SIMPLE_TYPES, Sampler, plain_column};
use crate::data::{Batch, Column, Faults, Texts, Type, Value};
use crate::error::Span;
use crate::expr::{Allowance, Expr, FailedAggregates, Lambda, Operation, evaluate_all, share_repeated_parts};
use crate::functions::function;
use crate::syntax::tree::Operator::*;

const ROWS: usize = 40;

#[rustfmt::skip]
const FUNCTIONS: [&str; 44] = [
    "abs", "floor", "ceil", "round", "fixed", "sqrt", "pow", "ln", "least", "greatest", "text", "number", "float",
    "bool", "time", "date", "datetime", "year", "month", "day", "hour", "minute", "weekday", "epoch", "sort",
    "reverse", "zip", "flatten", "pairs", "len", "add_days", "add_months", "add_seconds", "days_between",
    "from_epoch", "week", "gcd", "shift_left", "atan2", "json", "index_of", "intersection", "union", "difference",
];

/// Builds ever larger expressions from fields, constants and the expressions that it has built before.
struct Generator {
    sampler: Sampler,
    parts: Vec<Expr>,
}

impl Generator {
    fn operand(&mut self) -> Expr {
        self.sampler.choose(&self.parts)
    }

    /// Mostly an operand of this type, since most operations need two of one type.
    fn operand_like(&mut self, other: &Expr) -> Expr {
        let similar: Vec<_> = self.parts.iter().filter(|part| part.ty == other.ty).cloned().collect();
        match self.sampler.random.u8(..5) {
            0 => Expr::constant(self.sampler.value(&other.ty), other.ty.clone(), Span::default()),
            1 => Expr::integer(self.sampler.random.i64(-1..4), Span::default()),
            2 => self.operand(),
            _ if similar.is_empty() => self.operand(),
            _ => self.sampler.choose(&similar),
        }
    }

    /// Returns `None` if the types do not fit.
    fn operation(&mut self) -> Option<Expr> {
        let span = Span::default();
        let first = self.operand();
        let second = self.operand_like(&first);
        let new = |operation, operands, ty| Some(Expr::new(operation, operands, ty, span));
        match self.sampler.random.u8(..16) {
            0..3 => binary(
                self.sampler.choose(&[Add, Subtract, Multiply, Divide, FloorDivide, Modulo]),
                first,
                second,
                span,
            )
            .ok(),
            3..5 => binary(
                self.sampler.choose(&[Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual]),
                second,
                first,
                span,
            )
            .ok(),
            5 => binary(self.sampler.choose(&[And, Or, Coalesce]), first, second, span).ok(),
            6 => binary(
                In,
                first,
                list(vec![second; self.sampler.choose(&[2, 9])], span).fold_constants(),
                span,
            )
            .ok(),
            7 => branches(vec![self.operand(), first, second], span).ok(),
            8 => Some(list(vec![first, second], span)),
            9 => match self.sampler.random.u8(..3) {
                0 => index(first, Expr::constant(Value::text("a"), Type::Text, span), span).ok(),
                1 => index(first, second, span).ok(),
                _ => slice(vec![first, Expr::integer(1, span), second], span).ok(),
            },
            10 => {
                let ty = Type::Record(vec![("a".into(), first.ty.clone()), ("b".into(), second.ty.clone())]);
                new(Operation::Record(vec!["a".into(), "b".into()]), vec![first, second], ty)
            }
            11 if self.sampler.random.bool() => Some(first.convert_to(&Type::Auto)),
            11 => new(Operation::Try, vec![first.clone()], first.ty),
            12 => self.lambda(first),
            _ => {
                let function = function(self.sampler.choose(&FUNCTIONS))?;
                let mut operands = vec![first, second];
                operands.truncate(self.sampler.random.usize(1..=2));
                let signature = function
                    .check(&operands.iter().map(|operand| operand.ty.clone()).collect::<Vec<_>>())
                    .ok()?;
                let operands = operands
                    .into_iter()
                    .zip(&signature.parameters)
                    .map(|(operand, ty)| operand.convert_to(ty));
                new(Operation::Call(function), operands.collect(), signature.result)
            }
        }
    }

    fn lambda(&mut self, list: Expr) -> Option<Expr> {
        let span = Span::default();
        let Type::List(item) = list.ty.clone() else { return None };
        let name: Arc<str> = "x".into();
        let item = Expr::new(Operation::Variable { level: 0, name: name.clone() }, Vec::new(), *item, span);
        let other = self.operand_like(&item);
        // Inside this lambda, the variable of another lambda would need another level.
        if other.any(&mut |part| matches!(part.operation, Operation::Lambda(..))) {
            return None;
        }
        let body = binary(self.sampler.choose(&[Subtract, Less, Coalesce]), item, other, span).ok()?;
        let (lambda, ty) = match self.sampler.random.u8(..3) {
            0 if body.ty == Type::Bool => (Lambda::Filter, list.ty.clone()),
            1 => (Lambda::SortBy, list.ty.clone()),
            _ => (Lambda::Map, Type::list_of(body.ty.clone())),
        };
        Some(Expr::new(Operation::Lambda(lambda, vec![name]), vec![list, body], ty, span))
    }
}

/// A row's value, or its first error.
fn outcome(column: &Column, row: usize, faults: &Faults) -> Result<Value, String> {
    match faults.iter().find(|fault| fault.row == row) {
        Some(fault) => Err(fault.error.message.clone()),
        None => Ok(column.value(row)),
    }
}

/// A column of a few different values, which may be a dictionary with entries that no row uses.
fn column_with_repeats(sampler: &mut Sampler, ty: &Type) -> Column {
    let codes = (0..ROWS).map(|_| sampler.random.u32(..6)).collect();
    match Column::from_values(sampler.values(ty, 8)) {
        Column::Text(entries) => Texts::from_dictionary(entries, codes).into(),
        entries => entries.gather(&codes),
    }
}

#[test]
fn columns_give_what_single_values_give() {
    let mut errors = 0;
    let mut values = 0;
    for seed in 0..500 {
        let mut sampler = Sampler::new(seed);
        let simple = sampler.choose(&SIMPLE_TYPES);
        let types = [
            simple.clone(),
            simple.clone(),
            Type::list_of(simple),
            Type::Auto,
            Type::Bool,
            sampler.any_type(),
        ];
        let column = |ty| {
            let values = sampler.values(ty, ROWS);
            if sampler.random.u8(..3) == 0 {
                column_with_repeats(&mut sampler, ty)
            } else {
                sampler.column(&values)
            }
        };
        let batch = Batch::new(types.iter().map(column).collect(), ROWS);
        let single_row = |row: Vec<Value>| Batch::new(row.chunks(1).map(plain_column).collect(), 1);
        let single_rows: Vec<_> = batch.each_row().map(single_row).collect();
        let field = |(index, ty)| Expr::column(index, &format!("f{index}"), ty, Span::default());
        let mut generator = Generator { sampler, parts: types.into_iter().enumerate().map(field).collect() };

        for _ in 0..40 {
            let Some(expr) = generator.operation() else { continue };
            let mut shared = [expr.clone()];
            share_repeated_parts(&mut shared);
            let mut faults = Faults::new();
            let column = evaluate_all(
                &shared,
                &batch,
                &FailedAggregates::new(),
                &Allowance::new(usize::MAX),
                &RefCell::default(),
                &mut faults,
            )
            .remove(0);
            for (row, single) in single_rows.iter().enumerate() {
                let mut single_faults = Faults::new();
                let expected = outcome(&plainly(&expr, single, &mut single_faults), 0, &single_faults);
                let found = outcome(&column, row, &faults);
                let is_same = match (&found, &expected) {
                    (Ok(found), Ok(expected)) => found.is_identical(expected),
                    _ => found == expected,
                };
                assert!(
                    is_same,
                    "seed {seed}: {expr} on {:?} gives {found:?}, not {expected:?}",
                    batch.row(row)
                );
                *if found.is_ok() { &mut values } else { &mut errors } += 1;
            }
            generator.parts.push(expr);
        }
    }
    assert!(values > 150_000 && errors > 6_000, "{values} values and {errors} errors");
}

/// Evaluates one row. Where all operands are always evaluated, each is first turned into a plain value.
fn plainly(expr: &Expr, row: &Batch, faults: &mut Faults) -> Column {
    use Operation::{And, Coalesce, If, Lambda, Or, Try};
    if expr.operands.is_empty() || matches!(expr.operation, And | Or | Coalesce | If | Try | Lambda(..)) {
        return expr.evaluate(row, faults);
    }
    let mut operands = Batch::new(Vec::new(), 1);
    let mut last_step = expr.clone();
    for (index, operand) in last_step.operands.iter_mut().enumerate() {
        operands.columns.push(plain_column(&[plainly(operand, row, faults).value(0)]));
        // An error names a field that is the operand, so only a field may become one.
        let field = Expr::column(index, &operand.to_string(), operand.ty.clone(), operand.span);
        *operand = match operand.as_field() {
            Some(_) => field,
            None => Expr::new(Operation::Shared(index), vec![field], operand.ty.clone(), operand.span),
        };
    }
    last_step.evaluate(&operands, faults)
}

#[test]
fn a_part_that_fails_inside_try_still_fails_outside_it() {
    let span = Span::default();
    let field = Expr::column(0, "x", Type::Number, span);
    let quotient = binary(Divide, Expr::integer(1, span), field, span).unwrap();
    let mut exprs = [Expr::new(Operation::Try, vec![quotient.clone()], Type::Float, span), quotient];
    share_repeated_parts(&mut exprs);
    assert!(matches!(exprs[1].operation, Operation::Shared(_)));
    let mut faults = Faults::new();
    evaluate_all(
        &exprs,
        &Batch::new(vec![Column::integers(vec![2, 0])], 2),
        &FailedAggregates::new(),
        &Allowance::new(usize::MAX),
        &RefCell::default(),
        &mut faults,
    );
    assert_eq!(faults.iter().map(|fault| fault.row).collect::<Vec<_>>(), [1]);
}
