//! Binds expressions: finds what each name means, checks types and puts in the conversions.

mod aggregates;
mod calls;
mod operators;
mod ranking;

use std::sync::Arc;

pub(super) use aggregates::{Group, Mode};
pub use calls::{FORMS, built_in};
pub(super) use operators::{condition, united};

use super::binder::Binder;
use super::names::{Bound, Definition, Entry, Scope};
use super::rows::{Output, Rows};
use super::weight::size;
use super::{Role, Scalar};
use crate::data::{TextKind, Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::build::join_key;
use crate::expr::{Expr, Members, Operation, Slot};
use crate::syntax::tree::{self, ExprKind, Name, Operator};

/// Binds the expressions of one stage.
pub(super) struct Values<'a, 'planner> {
    binder: &'a mut Binder<'planner>,
    pub rows: &'a Rows,
    stage: usize,
    /// Collects the aggregates, in a stage that may have them.
    pub group: Option<Group>,
    /// Inside an aggregate's arguments, the number of lambda parameters that are out of their reach.
    aggregated: Option<usize>,
    /// The number of lambda parameters in scope.
    variables: usize,
    /// For each of those parameters, the list whose items it stands for.
    lists: Vec<Expr>,
    /// Whether the expression being bound is in a branch or a `try`, where a failure may not count.
    is_optional: bool,
    /// Whether it is in a `try`.
    is_in_try: bool,
}

impl<'planner> Binder<'planner> {
    pub(super) fn on<'a>(&'a mut self, rows: &'a Rows, group: Option<Group>) -> Values<'a, 'planner> {
        Values {
            stage: self.fresh(),
            binder: self,
            rows,
            group,
            aggregated: None,
            variables: 0,
            lists: Vec::new(),
            is_optional: false,
            is_in_try: false,
        }
    }

    pub(super) fn value(&mut self, rows: &Rows, expr: &tree::Expr) -> Result<Expr> {
        self.on(rows, None).value(expr)
    }

    /// A value that belongs to no row.
    pub(super) fn lone_value(&mut self, expr: &tree::Expr) -> Result<Expr> {
        let outer = std::mem::take(&mut self.needs_row_numbers);
        let value = self.value(&Rows::unit(expr.span), expr)?;
        if std::mem::replace(&mut self.needs_row_numbers, outer) {
            return Err(Error::new("`random` needs a row")
                .at(expr.span)
                .with_help("call it in a stage, as in `range(0, 10) | set x = random()`"));
        }
        Ok(value)
    }

    /// A constant, for something that shapes the plan.
    pub(super) fn constant(&mut self, expr: &tree::Expr, what: &str) -> Result<Expr> {
        let bound = self.lone_value(expr)?;
        if bound.any(&mut |part| matches!(part.operation, Operation::Slot(_))) {
            return Err(Error::new(format!(
                "{what} must be known before the run, so it cannot come from a pipeline"
            ))
            .at(expr.span)
            .with_help("write it out, or make it a `param`"));
        }
        Ok(Expr::constant(bound.value()?, bound.ty, expr.span))
    }

    pub(super) fn known(&mut self, expr: &tree::Expr, what: &str) -> Result<Value> {
        self.constant(expr, what)?.value()
    }

    pub(super) fn count(&mut self, expr: &tree::Expr, what: &str) -> Result<usize> {
        let count = self.known(expr, what)?.as_whole().and_then(|count| usize::try_from(count).ok());
        count.ok_or_else(|| Error::new(format!("{what} must be a whole number, not below 0")).at(expr.span))
    }

    /// The column that a stage names directly, as `drop` does.
    pub(super) fn field(&mut self, rows: &Rows, name: &Name) -> Result<usize> {
        rows.exactly(&name.text).map_or_else(
            || {
                self.needs_all_keys |= rows.sampled;
                rows.loosely(&name.text).ok_or_else(|| rows.unknown(name, std::iter::empty()))
            },
            Ok,
        )
    }
}

impl Values<'_, '_> {
    pub fn value(&mut self, expr: &tree::Expr) -> Result<Expr> {
        self.bind(expr, &self.scope())
    }

    /// As `value`, for a key to sort or group by.
    pub fn key(&mut self, expr: &tree::Expr) -> Result<Expr> {
        let key = self.value(expr)?;
        self.rows.check_key(expr, &key)?;
        Ok(key)
    }

    /// As `value`, where a list is due. Rows of one field are then the list of its values.
    pub fn list(&mut self, expr: &tree::Expr) -> Result<Expr> {
        self.bind_list(expr, &self.scope())
    }

    fn scope(&self) -> Scope {
        Scope { names: self.binder.names.clone(), stage: Some(self.stage) }
    }

    fn bind(&mut self, expr: &tree::Expr, scope: &Scope) -> Result<Expr> {
        self.binder.enter(1, expr.span)?;
        let bound = self.bind_kind(expr, scope).map_err(|error| error.at(expr.span))?;
        self.binder.leave();
        self.binder.settle(bound)
    }

    /// Binds a branch, or the operand of `try`.
    fn optional<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_optional, true);
        let bound = bind(self);
        self.is_optional = outer;
        bound
    }

    fn bind_all<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e tree::Expr>,
        scope: &Scope,
    ) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.bind(expr, scope)).collect()
    }

    fn bind_kind(&mut self, expr: &tree::Expr, scope: &Scope) -> Result<Expr> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Literal(value) => Ok(Expr::constant(value.clone(), type_of_literal(value), span)),
            ExprKind::Format(pieces) if pieces.is_empty() => Ok(Expr::constant(Value::text(""), Type::Text, span)),
            ExprKind::Format(pieces) => calls::built_in("concat", self.bind_all(pieces, scope)?, span),
            ExprKind::Name(name) => self.name(expr, name, scope),
            ExprKind::List(items) => Ok(operators::list(self.bind_all(items, scope)?, span)),
            ExprKind::Record(fields) => {
                let values = self.bind_all(fields.iter().map(|(_, value)| value), scope)?;
                operators::record(fields.iter().map(|(name, _)| name), values, span)
            }
            ExprKind::Negate(operand) => operators::binary(Operator::Subtract, Expr::integer(0, span), self.bind(operand, scope)?, span),
            ExprKind::Not(operand) => Ok(Expr::new(Operation::Not, vec![condition(self.bind(operand, scope)?)?], Type::Bool, span)),
            ExprKind::Binary(operator, left, right) => {
                if scope.stage == Some(self.stage) {
                    self.rows.check_operands(*operator, left, right)?;
                }
                let left = self.bind(left, scope)?;
                let right = match operator {
                    Operator::In => self.bind_list(right, scope),
                    Operator::And | Operator::Or | Operator::Coalesce => self.optional(|values| values.bind(right, scope)),
                    _ => self.bind(right, scope),
                };
                let bound = self.binary(*operator, left, right?, span)?;
                Ok(self.check_order(with_join_keys(bound)))
            }
            ExprKind::If { condition, then, otherwise } => {
                let mut operands = vec![self.bind(condition, scope)?];
                operands.extend(self.optional(|values| values.bind_all([&**then, otherwise], scope))?);
                operators::branches(operands, span)
            }
            ExprKind::Match { subject, arms } => {
                let subject = self.bind(subject, scope)?;
                self.optional(|values| values.arms(subject, arms, scope, span))
            }
            ExprKind::Index(subject, index) => operators::index(self.bind(subject, scope)?, self.bind(index, scope)?, span),
            ExprKind::Member(subject, name) => {
                operators::index(self.bind(subject, scope)?, Expr::constant(Value::text(&name.text), Type::Text, name.span), span)
            }
            ExprKind::Slice { subject, start, end } => {
                let mut operands = vec![self.bind(subject, scope)?];
                for bound in [start, end] {
                    operands.push(bound.as_ref().map_or(Ok(Expr::constant(Value::Null, Type::Null, span)), |bound| self.bind(bound, scope))?);
                }
                operators::slice(operands, span)
            }
            ExprKind::Call { name, arguments } => self.call(name, &arguments.iter().collect::<Vec<_>>(), false, scope, span),
            ExprKind::Method { subject, name, arguments } => {
                self.call(name, &std::iter::once(&**subject).chain(arguments).collect::<Vec<_>>(), true, scope, span)
            }
            ExprKind::Lambda { .. } => Err(Error::new("a lambda cannot stand here")
                .with_help("only `map`, `filter`, `sort_by` and `fold` take one; to name a function, write `fn name(x) = …`")),
            ExprKind::Try(operand) => {
                let outer = std::mem::replace(&mut self.is_in_try, true);
                let operand = self.optional(|values| values.bind(operand, scope))?;
                self.is_in_try = outer;
                Ok(Expr::new(Operation::Try, vec![operand.clone()], operand.ty, span))
            }
            ExprKind::Load(_) | ExprKind::Pipeline { .. } => self.pipeline_value(expr, scope, false),
        }
    }

    fn bind_list(&mut self, expr: &tree::Expr, scope: &Scope) -> Result<Expr> {
        let is_field = matches!(&expr.kind, ExprKind::Name(name) if self.rows.exactly(&name.text).is_some());
        let is_range = matches!(&expr.kind, ExprKind::Call { name, .. } if name.text == "range");
        if scope.names.means_rows(expr) && !is_field && !is_range {
            self.pipeline_value(expr, scope, true)
        } else {
            self.bind(expr, scope)
        }
    }

    fn name(&mut self, expr: &tree::Expr, name: &Name, scope: &Scope) -> Result<Expr> {
        let sees_fields = scope.stage == Some(self.stage);
        let Some(entry) = scope.names.find(&name.text, false) else {
            if sees_fields {
                return self.field(name, scope);
            }
            let error = Rows::unit(name.span).unknown(name, scope.names.listed(false));
            return Err(match self.rows.exactly(&name.text) {
                Some(_) => error.with_help("a function or an inner pipeline cannot see this row's fields; pass the field as an argument, or use `join`"),
                None => error,
            });
        };
        match &entry.definition {
            Definition::Argument(argument, scope) => self.bind(argument, scope),
            Definition::Variable { level, ty, stage } => match level.checked_sub(self.aggregated.unwrap_or(0)) {
                Some(level) if *stage == self.stage => {
                    Ok(Expr::new(Operation::Variable { level, name: name.text.as_str().into() }, Vec::new(), ty.clone(), name.span))
                }
                _ => Err(Error::new(format!("`{}` has no value inside an aggregate or a pipeline", name.text))
                    .with_help("compute that part first, in a stage of its own; on a list, write `xs.sum()` for `sum(xs)`")),
            },
            _ if sees_fields && (self.rows.exactly(&name.text).is_some() || self.group_key(&name.text).is_some()) => {
                Err(Error::new(format!("`{}` is both a field and a `let` or `param`", name.text)).with_help("rename the `let` or `param`"))
            }
            Definition::Param(value) => Ok(Expr { span: name.span, ..value.clone() }),
            Definition::Let { is_rows: false, .. } => self.defined_value(entry, name.span),
            _ => self.pipeline_value(expr, scope, false),
        }
    }

    fn defined_value(&mut self, entry: &Entry, span: Span) -> Result<Expr> {
        let Bound::Value(mut value, scalars) = self.binder.defined(entry)? else {
            unreachable!("the `let` names a value")
        };
        self.binder.spend(size(&value), span)?;
        for scalar in scalars {
            if !self.binder.scalars.iter().any(|known| known.slot.number == scalar.slot.number) {
                self.binder.scalars.push(scalar);
            }
        }
        // It was bound outside all lambdas, and the parameters of its own now come after those around it.
        let around = self.variables - self.aggregated.unwrap_or(0);
        value.rewrite(&mut |part| {
            if let Operation::Variable { level, .. } = &mut part.operation {
                *level += around;
            }
        });
        Ok(Expr { span, ..value })
    }

    fn field(&mut self, name: &Name, scope: &Scope) -> Result<Expr> {
        if let Some(value) = self.group_name(name)? {
            return Ok(value);
        }
        let index = self
            .binder
            .field(self.rows, name)
            .map_err(|_| self.rows.unknown(name, scope.names.listed(false)))?;
        let mut field = self.rows.fields()[index].clone();
        if field.role == Role::Header {
            field.name = name.text.clone();
        }
        self.outside_aggregates(field.read(index, name.span), name)
    }

    /// A pipeline as a value: its one row, or with `as_list` all its rows.
    fn pipeline_value(&mut self, expr: &tree::Expr, scope: &Scope, as_list: bool) -> Result<Expr> {
        let (mut rows, span) = (self.binder.rows(expr, &scope.names)?, expr.span);
        self.binder.use_whole(&rows);
        let [(index, _)] = rows.node.visible().collect::<Vec<_>>()[..] else {
            return Err(Error::new(format!(
                "a pipeline used as a value must have one field, and this has: {}",
                rows.listed()
            ))
            .at(span)
            .with_help("end it with `map` and the one field, or bring all its fields in with `cross join`"));
        };
        rows.partition = None;
        let (value, mut ty) = (rows.read(index, span), rows.fields()[index].ty.clone());
        let rows = if as_list && !matches!(ty, Type::List(_)) {
            ty = Type::list_of(ty);
            self.binder.collected(rows, value)?
        } else {
            rows.project(vec![Output::new("value", value)], span, false)?
        };
        let slot = Slot::new(
            self.binder.planner.next_number(),
            if let ExprKind::Name(name) = &expr.kind { name.text.clone() } else { "(pipeline)".into() },
        );
        self.binder.scalars.push(Scalar { slot: slot.clone(), node: rows.node, span });
        Ok(Expr::new(Operation::Slot(slot), Vec::new(), ty, span))
    }

    /// `match` becomes a chain of `if`s.
    fn arms(&mut self, subject: Expr, arms: &[tree::Arm], scope: &Scope, span: Span) -> Result<Expr> {
        let mut operands = Vec::new();
        for (position, arm) in arms.iter().enumerate() {
            if arm.patterns.is_empty() && position + 1 < arms.len() {
                return Err(Error::new("no value reaches the arms after `_`")
                    .at(arms[position + 1].result.span)
                    .with_help("make `_` the last arm"));
            }
            let mut tests = Vec::new();
            for pattern in self.bind_all(&arm.patterns, scope)? {
                self.binder.spend(size(&subject), span)?;
                let operator = if pattern.ty == Type::Regex { Operator::Matches } else { Operator::Equal };
                tests.push(
                    operators::binary(operator, subject.clone(), pattern.clone(), pattern.span)
                        .map_err(|error| error.at(pattern.span))?,
                );
            }
            operands.extend(either(tests, span));
            operands.push(self.bind(&arm.result, scope)?);
        }
        if operands.len() % 2 == 0 {
            operands.push(Expr::new(Operation::NoArm, vec![subject], Type::Null, span));
        }
        operators::branches(operands, span)
    }
}

/// `id in (PIPELINE)` is a join in another form, so there too an `auto` `1.0` matches `1`.
fn with_join_keys(mut test: Expr) -> Expr {
    if let (Operation::In(members), [needle, list]) = (&mut test.operation, &mut test.operands[..])
        && matches!(list.operation, Operation::Slot(_))
        && (needle.ty == Type::Auto || list.ty == Type::list_of(Type::Auto))
    {
        *members = Arc::new(Members::of_join_keys());
        *needle = join_key(needle.clone());
    }
    test
}

/// The tests joined by `or`, in halves so that many of them make no deep tree.
fn either(mut tests: Vec<Expr>, span: Span) -> Option<Expr> {
    if tests.len() <= 1 {
        return tests.pop();
    }
    let later = tests.split_off(tests.len() / 2);
    Some(Expr::new(Operation::Or, vec![either(tests, span)?, either(later, span)?], Type::Bool, span))
}

fn type_of_literal(value: &Value) -> Type {
    match value {
        Value::Bool(_) => Type::Bool,
        Value::Number(_) => Type::Number,
        Value::Text(_, TextKind::Plain) => Type::Text,
        Value::Regex(_) => Type::Regex,
        _ => Type::Null,
    }
}
