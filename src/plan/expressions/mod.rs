//! Binds expressions: finds what each name means, checks the types, and adds the conversions that are needed.

mod aggregates;
mod calls;
mod early_conversion;
mod operators;
mod own_functions;
mod ranking;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use aggregates::{AggregateCollector, Mode, is_window_function};
pub use calls::{FORMS, function_call, is_built_in};
pub use operators::{binary, common_type, condition, list};

use self::own_functions::field_of_other_rows;
use super::binder::{BindResult, Binder};
use super::names::{Definition, Entry, Names, Scope, VisibleFields};
use super::own_stages::add_help;
use super::rows::{NamedExpr, PartialPlan};
use super::stages::EACH;
use super::{Role, Subplan};
use crate::data::{TextKind, Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::build::{join_key, null};
use crate::expr::{Expr, Members, Operation};
use crate::functions::{self, CONCAT};
use crate::syntax::name_as_written;
use crate::syntax::tree::{self, ExprKind, Name, Operator};

/// Binds the expressions of one stage.
pub struct ExprBinder<'a, 'planner> {
    binder: &'a mut Binder<'planner>,
    pub rows: &'a PartialPlan,
    /// The id of this binder. An expression sees the rows' fields only if its [`Scope`] has this id.
    stage: usize,
    /// What the expression that is being bound can see.
    scope: Scope,
    /// The aggregates so far, if the stage may have any.
    pub group: Option<AggregateCollector>,
    /// This is set while the arguments of an aggregate are bound. It is the number of lambda parameters
    /// around the aggregate, which its arguments cannot read.
    variables_outside_aggregate: Option<usize>,
    /// The number of lambda parameters in scope.
    variables: usize,
    /// For each of those parameters, the list whose items it stands for.
    lists: Vec<Expr>,
    /// Whether the expression that is being bound is in a branch or a `try`, where a failure may not count.
    is_in_branch: bool,
    /// Whether it is in a `try`.
    is_in_try: bool,
    /// The fields that the stage has made so far. Its own expressions cannot read them.
    pub made_fields: Vec<String>,
}

impl<'planner> Binder<'planner> {
    pub fn expr_binder<'a>(&'a mut self, rows: &'a PartialPlan) -> ExprBinder<'a, 'planner> {
        let stage = self.planner.next_number();
        ExprBinder {
            scope: Scope { names: self.names.clone(), fields: VisibleFields::OfStage(stage) },
            stage,
            binder: self,
            rows,
            group: None,
            variables_outside_aggregate: None,
            variables: 0,
            lists: Vec::new(),
            is_in_branch: false,
            is_in_try: false,
            made_fields: Vec::new(),
        }
    }

    pub fn value(&mut self, rows: &PartialPlan, expr: &tree::Expr) -> BindResult<Expr> {
        self.expr_binder(rows).bind(expr)
    }

    /// Binds a value that belongs to no row, such as a bound of `range`.
    pub fn value_without_row(&mut self, expr: &tree::Expr) -> BindResult<Expr> {
        let outer = std::mem::take(&mut self.needs_row_numbers);
        let value = self.value(&PartialPlan::one_empty_row(expr.span), expr)?;
        if std::mem::replace(&mut self.needs_row_numbers, outer) {
            return Err(Error::new("`random` needs a row")
                .at(expr.span)
                .with_help("call it in a stage, as in `range(0, 10) | set x = random()`")
                .into());
        }
        Ok(value)
    }

    /// Binds a value that must be known before the run, such as a path. `what` names it in messages.
    pub fn constant(&mut self, expr: &tree::Expr, what: &str) -> BindResult<Expr> {
        let bound = self.value_without_row(expr)?;
        if bound.any(&mut |part| matches!(part.operation, Operation::RuntimeValue(_))) {
            let message = format!("{what} must be known before the run, so it cannot come from a pipeline");
            return Err(Error::new(message)
                .at(expr.span)
                .with_help("write the value itself, or use a `param`")
                .into());
        }
        Ok(Expr::constant(bound.value()?, bound.ty, expr.span))
    }

    pub fn constant_value(&mut self, expr: &tree::Expr, what: &str) -> BindResult<Value> {
        Ok(self.constant(expr, what)?.value()?)
    }

    pub fn constant_count(&mut self, expr: &tree::Expr, what: &str) -> BindResult<usize> {
        let count = self.constant_value(expr, what)?.as_count();
        Ok(count
            .ok_or_else(|| Error::new(format!("{what} must be a whole number, 0 or more")).at(expr.span))?)
    }

    /// The position of the field that a name means.
    pub fn field(&mut self, rows: &PartialPlan, name: &Name) -> Result<usize> {
        if let Some(index) = rows.find_exact(&name.text) {
            return Ok(index);
        }
        // The field may be a JSON key that is not in the sample.
        self.require_all_fields(rows);
        rows.find_loose(&name.text).ok_or_else(|| {
            let error = rows.unknown_field(name, std::iter::empty());
            match self.names.meaning(name).map(|entry| &entry.definition) {
                Some(Definition::Argument { .. }) => error.with_help(format!(
                    "only the name of a field can stand here, so pass one for `{}`, with no quotes",
                    name.text
                )),
                _ => error,
            }
        })
    }
}

impl ExprBinder<'_, '_> {
    pub fn names(&self) -> &Names {
        &self.scope.names
    }

    /// As `bind`, for a key to sort or group by.
    pub fn key(&mut self, expr: &tree::Expr) -> BindResult<Expr> {
        let key = self.bind(expr)?;
        self.rows.check_key(self.scope.names.as_written(expr).0, &key)?;
        Ok(key)
    }

    /// Binds an expression, and replaces it by its value if that is a constant.
    pub fn bind(&mut self, expr: &tree::Expr) -> BindResult<Expr> {
        self.binder.budget.enter(expr.span)?;
        let bound = self.bind_kind(expr).map_err(|failure| failure.at(expr.span))?;
        self.binder.budget.leave();
        self.binder.budget.count_expr(&bound)?;
        Ok(bound.fold_constants())
    }

    /// Binds an expression that was written in another scope, such as the body of a function.
    fn bind_in(&mut self, scope: Scope, expr: &tree::Expr) -> BindResult<Expr> {
        let outer = std::mem::replace(&mut self.scope, scope);
        let bound = self.bind(expr);
        self.scope = outer;
        bound
    }

    fn sees_fields(&self) -> bool {
        [VisibleFields::OfStage(self.stage), VisibleFields::WhereUsed].contains(&self.scope.fields)
    }

    /// The number of lambda parameters that the expression being bound can read.
    fn visible_variables(&self) -> usize {
        self.variables - self.variables_outside_aggregate.unwrap_or(0)
    }

    /// Runs `bind` for a branch, or for the operand of `try`.
    fn in_branch<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_in_branch, true);
        let bound = bind(self);
        self.is_in_branch = outer;
        bound
    }

    fn bind_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e tree::Expr>) -> BindResult<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.bind(expr)).collect()
    }

    fn bind_kind(&mut self, expr: &tree::Expr) -> BindResult<Expr> {
        let span = expr.span;
        let text = |text: &str, span| Expr::constant(Value::text(text), Type::Text, span);
        Ok(match &expr.kind {
            ExprKind::Literal(value) => Expr::constant(value.clone(), type_of_literal(value), span),
            ExprKind::Format(pieces) if pieces.is_empty() => text("", span),
            ExprKind::Format(pieces) => function_call(&CONCAT, self.bind_all(pieces)?, span)?,
            ExprKind::Formatted(value, spec) => self.formatted(value, spec, span)?,
            ExprKind::Spread(_) => return Err(misplaced_spread().into()),
            ExprKind::Name(name) => self.name(expr, name)?,
            ExprKind::List(items) => operators::list(self.bind_all(items)?, span),
            ExprKind::Record(fields) => {
                let values = self.bind_all(fields.iter().map(|(_, value)| value))?;
                operators::record(fields.iter().map(|(name, _)| name), values, span)?
            }
            ExprKind::Negate(operand) => {
                let operand = self.bind(operand)?;
                binary(Operator::Subtract, Expr::integer(0, span), operand, span)?
            }
            ExprKind::Not(operand) => {
                Expr::new(Operation::Not, vec![condition(self.bind(operand)?)?], Type::Bool, span)
            }
            ExprKind::Binary(operator, left, right) => self.bind_binary(*operator, left, right, span)?,
            ExprKind::If { condition, then, otherwise } => {
                let mut operands = vec![self.bind(condition)?];
                operands.extend(self.in_branch(|binder| binder.bind_all([&**then, otherwise]))?);
                operators::branches(operands, span)?
            }
            ExprKind::Match { subject, arms } => {
                let subject = self.bind(subject)?;
                self.in_branch(|binder| binder.match_arms(subject, arms, span))?
            }
            ExprKind::Index(subject, index) => {
                operators::index(self.bind(subject)?, self.bind(index)?, span)?
            }
            ExprKind::Member(subject, name) => {
                operators::index(self.bind(subject)?, text(&name.text, name.span), span)?
            }
            ExprKind::Slice { subject, start, end } => {
                let mut operands = vec![self.bind(subject)?];
                for bound in [start, end] {
                    operands
                        .push(bound.as_ref().map_or(Ok(null(&Type::Null, span)), |bound| self.bind(bound))?);
                }
                operators::slice(operands, span)?
            }
            ExprKind::Call { name, .. }
                if name.text == EACH && self.scope.names.find_function(EACH).is_none() =>
            {
                return Err(misplaced_each().into());
            }
            ExprKind::Call { name, arguments } => {
                self.call(name, &arguments.iter().collect::<Vec<_>>(), false, span)?
            }
            ExprKind::Method { subject, name, arguments } => {
                let arguments: Vec<_> = std::iter::once(&**subject).chain(arguments).collect();
                self.call(name, &arguments, true, span)?
            }
            ExprKind::Lambda { .. } => return Err(misplaced_lambda().into()),
            ExprKind::Let { name, value, body } => {
                let names = self.scope.names.with(name, Definition::argument(value, self.scope.clone()));
                self.bind_in(Scope { names, ..self.scope }, body)?
            }
            ExprKind::Try(operand) => {
                let outer = std::mem::replace(&mut self.is_in_try, true);
                let operand = self.in_branch(|binder| binder.bind(operand))?;
                self.is_in_try = outer;
                Expr::new(Operation::Try, vec![operand.clone()], operand.ty, span)
            }
            ExprKind::Load(_) | ExprKind::Pipeline { .. } => self.pipeline_value(expr, false)?,
        })
    }

    fn bind_binary(
        &mut self,
        operator: Operator,
        left: &tree::Expr,
        right: &tree::Expr,
        span: Span,
    ) -> BindResult<Expr> {
        if self.sees_fields() {
            if operator.is_comparison() {
                self.refuse_hidden_field(left, right)?;
            }
            let [left, right] = [left, right].map(|side| self.scope.names.as_written(side).0);
            self.rows.check_operands(operator, left, right)?;
        }
        let left = self.bind(left)?;
        let right = match operator {
            Operator::In => self.bind_list(right)?,
            // These evaluate their right side only if the left side does not decide.
            Operator::And | Operator::Or | Operator::Coalesce => {
                self.in_branch(|binder| binder.bind(right))?
            }
            _ => self
                .bind(right)
                .map_err(|failure| failure.map_error(|error| self.mention_comment(error, operator, right)))?,
        };
        let bound = self.binary(operator, left, right, span)?;
        Ok(self.check_order(with_join_keys(bound)))
    }

    /// `take 3 // first` and `take 3 -- first` are valid syntax. Only the unknown name shows that a comment was meant.
    fn mention_comment(&self, error: Error, operator: Operator, right: &tree::Expr) -> Error {
        let (opener, word) = match (operator, &right.kind) {
            (Operator::FloorDivide, _) => ("//", right),
            (Operator::Subtract, ExprKind::Negate(operand)) => ("--", &**operand),
            _ => return error,
        };
        let ExprKind::Name(name) = &word.kind else { return error };
        if self.rows.find_exact(&name.text).is_some() || self.scope.names.find(&name.text).is_some() {
            return error;
        }
        let help = error.help.clone().unwrap_or_default();
        error.with_help(format!("`{opener}` is arithmetic; to start a comment, write `#`\n{help}"))
    }

    /// As `bind`, where a list is expected. A pipeline with one field then means the list of its values.
    pub fn bind_list(&mut self, expr: &tree::Expr) -> BindResult<Expr> {
        let is_field = matches!(&expr.kind, ExprKind::Name(name)
            if self.rows.find_exact(&name.text).is_some() && !self.scope.names.is_argument(name));
        let is_range = matches!(&expr.kind, ExprKind::Call { name, .. } if name.text == "range");
        if self.scope.names.means_rows(expr) && !is_field && !is_range {
            self.pipeline_value(expr, true)
        } else {
            self.bind(expr)
        }
    }

    fn name(&mut self, expr: &tree::Expr, name: &Name) -> BindResult<Expr> {
        // A field that a regex has chosen is never a variable or a `let` that happens to have its name.
        if !name.is_spelled() && self.sees_fields() && self.rows.find_exact(&name.text).is_some() {
            return self.field(&Name::new(name.text.clone(), expr.span));
        }
        let names = self.scope.names.clone();
        let Some(entry) = names.meaning(name) else {
            if let (None, Some(error)) = (self.rows.find_exact(&name.text), names.missing_from_library(name))
            {
                return Err(error.into());
            }
            if self.sees_fields() || name.is_field {
                return self.field(name);
            }
            let error = PartialPlan::one_empty_row(name.span).unknown_field(name, names.defined(false));
            return Err(match self.rows.find_exact(&name.text) {
                Some(_) if self.scope.fields != VisibleFields::None => field_of_other_rows(name).into(),
                Some(_) => error.with_help("a function or an inner pipeline cannot see this row's fields; pass the field as an argument, or use `join`").into(),
                None => error.into(),
            });
        };
        let is_field = self.rows.find_exact(&name.text).is_some()
            || self.find_group_key(name.span, |key| key.name == name.text).is_some();
        match &entry.definition {
            Definition::Argument { value, scope, .. } => self.argument(name, value, scope),
            Definition::Input(_) => self.pipeline_value(expr, false),
            Definition::Prefix | Definition::Table if is_field && self.sees_fields() => self.field(name),
            Definition::Prefix => {
                Err(Error::new(format!("`{}` is the prefix of a library, not a value", name.text))
                    .with_help(format!("add one of the library's names, as in `{}.name`", name.text))
                    .into())
            }
            Definition::Variable { level, ty, stage } => {
                let outside = self.variables_outside_aggregate.unwrap_or(0);
                if *stage != self.stage || *level < outside {
                    return Err(unreadable_variable(name).into());
                }
                let variable =
                    Operation::Variable { level: level - outside, name: name.text.as_str().into() };
                Ok(Expr::new(variable, Vec::new(), ty.clone(), name.span))
            }
            _ if is_field && self.sees_fields() => {
                let help = match names.defined_by_use(&name.text, false) {
                    Some(_) => {
                        "the `let` or `param` is from a library; give that a prefix: `use \"…\" as name`"
                    }
                    None => "rename the `let` or `param`",
                };
                Err(Error::new(format!("`{}` is both a field and a `let` or `param`", name.text))
                    .with_help(help)
                    .into())
            }
            Definition::Param(value) => Ok(Expr { span: name.span, ..value.clone() }),
            Definition::Let { is_rows: false, .. } => self.let_value(entry, name.span),
            _ => self.pipeline_value(expr, false),
        }
    }

    fn let_value(&mut self, entry: &Entry, span: Span) -> BindResult<Expr> {
        let bound = self.binder.bind_let(entry)?;
        let mut value = bound.value.clone().expect("the `let` names a value");
        self.binder.budget.count_work(value.size(), span)?;
        for scalar in &bound.rows.node.scalars {
            if !self.binder.scalars.contains(scalar) {
                self.binder.scalars.push(*scalar);
            }
        }
        // The value was bound outside all lambdas. Here its own parameters come after those around it.
        let around = self.visible_variables();
        value.rewrite(&mut |part| {
            if let Operation::Variable { level, .. } = &mut part.operation {
                *level += around;
            }
        });
        Ok(Expr { span, ..value })
    }

    fn field(&mut self, name: &Name) -> BindResult<Expr> {
        if let Some(value) = self.group_name(name)? {
            return Ok(value);
        }
        let found = self.binder.field(self.rows, name);
        let index = found.map_err(|_| self.unknown_field(name))?;
        let mut field = self.rows.fields()[index].clone();
        if field.role == Role::VisibleFromHeader {
            field.name = name.text.clone();
        }
        Ok(self.field_or_group_key(field.column_expr(index, name.span), name)?)
    }

    fn unknown_field(&self, name: &Name) -> Error {
        let others = self.scope.names.defined(false).filter(|other| *other != name.text);
        let error = self.rows.unknown_field(name, others);
        let has_pairs = self.is_per_group() && self.rows.find_exact("value").is_some();
        match name.text.as_str() {
            made if self.made_fields.contains(&name.text) => {
                let made = name_as_written(made);
                let remedy = match &self.group {
                    Some(group) if group.mode != Mode::Set => "use it in a `set` after this stage".into(),
                    _ => format!("put `set {made} = …` before this stage"),
                };
                error.with_help(format!(
                    "`{made}` is made in this same stage, so only later stages can read it; {remedy}"
                ))
            }
            "_" if has_pairs => error.with_help("write `sum(value)` or `fold(value, (a, b) => a + b)`"),
            function if has_pairs && functions::aggregate(function).is_some() => {
                error.with_help(format!("an aggregate needs its argument in brackets: `{function}(value)`"))
            }
            _ if name.is_field && self.rows.node.span.call != 0 => add_help(
                error,
                "these are the fields after a stage in the `fn`, which may have removed this one",
            ),
            _ => error,
        }
    }

    /// Binds a pipeline as a value. That is its one row or, with `as_list`, the list of all its rows.
    fn pipeline_value(&mut self, expr: &tree::Expr, as_list: bool) -> BindResult<Expr> {
        let span = expr.span;
        self.refuse_passed_fields(expr)?;
        let mut rows = self.binder.bind_rows(expr, &self.scope.names)?;
        self.binder.require_all_fields(&rows);
        let [index] = rows.visible_columns()[..] else {
            let fields = rows.field_list();
            let message = format!("a pipeline used as a value must have one field, and this has: {fields}");
            let help = "end it with `map FIELD` to keep one field, or use `cross join` to get all its fields";
            return Err(Error::new(message).at(span).with_help(help).into());
        };
        rows.partition = None;
        let value = rows.column_expr(index, span);
        let mut ty = value.ty.clone();
        let rows = if as_list && !matches!(ty, Type::List(_)) {
            ty = Type::list_of(ty);
            self.binder.collect_into_list(rows, value)?
        } else {
            rows.project(vec![NamedExpr::new("value", value)], span, false)?
        };
        let name = if let ExprKind::Name(name) = &expr.kind { &name.text } else { "(pipeline)" };
        let round = self.scope.names.innermost_round;
        Ok(self
            .binder
            .add_scalar(Subplan { name: name.into(), root: rows.node, span, round, is_kept: false }, ty))
    }

    /// `match` becomes a chain of `if`s.
    fn match_arms(&mut self, subject: Expr, arms: &[tree::Arm], span: Span) -> BindResult<Expr> {
        let mut operands = Vec::new();
        for (position, arm) in arms.iter().enumerate() {
            if arm.patterns.is_empty() && position + 1 < arms.len() {
                return Err(Error::new("no value reaches the arms after `_`")
                    .at(arms[position + 1].result.span)
                    .with_help("make `_` the last arm")
                    .into());
            }
            let mut tests = Vec::new();
            for pattern in self.bind_all(&arm.patterns)? {
                self.binder.budget.count_work(subject.size(), span)?;
                let operator = if pattern.ty == Type::Regex { Operator::Matches } else { Operator::Equal };
                let test = binary(operator, subject.clone(), pattern.clone(), pattern.span);
                tests.push(test.map_err(|error| error.at(pattern.span))?);
            }
            operands.extend(balanced(Operation::Or, tests, span));
            operands.push(self.bind(&arm.result)?);
        }
        if operands.len() % 2 == 0 {
            operands.push(Expr::new(Operation::NoArm, vec![subject], Type::Null, span));
        }
        Ok(operators::branches(operands, span)?)
    }
}

fn misplaced_lambda() -> Error {
    Error::new("a function with `=>` is not allowed here").with_help(
        "only `map`, `filter`, `sort_by`, `fold` and a `fn` that calls its parameter take one; to name a function, write `fn name(x) = …`",
    )
}

fn misplaced_each() -> Error {
    Error::new("`each` is not allowed here").with_help(
        "it repeats an item of `map`, `set`, `reduce`, `scan`, `pivot` or `rename`, or the test of `where`, for several fields",
    )
}

fn misplaced_spread() -> Error {
    Error::new("`...` is not allowed here")
        .with_help("it makes a field from each key of a record, in `map`, `set` and `reduce`")
}

fn unreadable_variable(name: &Name) -> Error {
    Error::new(format!("`{}` cannot be used inside an aggregate or a pipeline", name.text)).with_help(
        "compute that part first, in a separate stage; for a list, write `xs.sum()` instead of `sum(xs)`",
    )
}

/// `id in (PIPELINE)` does the same as a join, so it also lets the `auto` `1.0` match `1`.
fn with_join_keys(mut test: Expr) -> Expr {
    if let (Operation::In(members), [wanted, list]) = (&mut test.operation, &mut test.operands[..])
        && matches!(list.operation, Operation::RuntimeValue(_))
        && (wanted.ty == Type::Auto || list.ty == Type::list_of(Type::Auto))
    {
        *members = Arc::new(Members::of_join_keys());
        *wanted = join_key(wanted.clone());
    }
    test
}

/// Joins the tests with `and` or `or`. The tree is balanced, so that it is not deep even for many tests.
pub fn balanced(operation: Operation, mut tests: Vec<Expr>, span: Span) -> Option<Expr> {
    if tests.len() <= 1 {
        return tests.pop();
    }
    let later = tests.split_off(tests.len() / 2);
    let halves = vec![balanced(operation.clone(), tests, span)?, balanced(operation.clone(), later, span)?];
    Some(Expr::new(operation, halves, Type::Bool, span))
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
