//! Lifts the aggregates out of a stage's expressions, leaving columns that hold their results.

use super::Values;
use super::calls::{fitted, misused};
use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::{Expr, Lambda, Operation};
use crate::functions::{self, Aggregate};
use crate::plan::names::Scope;
use crate::plan::rows::Output;
use crate::plan::{Call, Method};
use crate::syntax::name_as_written;
use crate::syntax::tree::{self, ExprKind, Name};

/// The aggregates of one stage.
pub struct Group {
    pub mode: Mode,
    pub keys: Vec<Output>,
    pub calls: Vec<Call>,
    /// For `set … per`: what each group hands to its rows.
    pub results: Vec<Expr>,
    /// The call that `values` stands for, once it is used.
    values: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Reduce,
    /// `set … per`: a `reduce` whose rows are joined back on.
    Set,
    Scan,
}

impl Group {
    pub fn new(mode: Mode, keys: Vec<Output>) -> Self {
        Self { mode, keys, calls: Vec::new(), results: Vec::new(), values: None }
    }

    /// Adds a call, and reads its result. `width` is the number of incoming columns.
    pub fn add(&mut self, call: Call, width: usize) -> Expr {
        self.calls.push(call);
        self.read(self.calls.len() - 1, width)
    }

    fn read(&self, call: usize, width: usize) -> Expr {
        self.calls[call].read(call + if self.mode == Mode::Scan { width } else { self.keys.len() })
    }

    /// A group's result as the stage's expression sees it, in a place that may be optional.
    fn expose(&mut self, result: Expr, is_optional: bool, width: usize) -> Expr {
        if self.mode != Mode::Set {
            return result;
        }
        if is_optional {
            let (value, failure) = result.attempted();
            return self.expose(value, false, width).unless(self.expose(failure, false, width));
        }
        let column = Expr::column(
            width + self.keys.len() + self.results.len(),
            &result.to_string(),
            result.ty.clone(),
            result.span,
        );
        self.results.push(result);
        column
    }
}

impl Call {
    pub fn checked(aggregate: &'static Aggregate, arguments: Vec<Expr>, span: Span) -> Result<Self> {
        let (arguments, ty) = fitted(aggregate.check, arguments)?;
        Ok(Self { method: Method::Aggregate(aggregate), arguments, ty, span })
    }

    /// A call of the built-in aggregate of this name.
    pub fn named(name: &str, arguments: Vec<Expr>, span: Span) -> Result<Self> {
        Self::checked(functions::aggregate(name).ok_or_else(|| misused(name))?, arguments, span)
    }
}

impl Values<'_, '_> {
    /// Whether expressions here are computed once per group, and so cannot see a row.
    pub(super) fn is_per_group(&self) -> bool {
        self.aggregated.is_none() && self.group.as_ref().is_some_and(|group| group.mode == Mode::Reduce)
    }

    pub(super) fn group_key(&self, name: &str) -> Option<usize> {
        self.group.as_ref().filter(|_| self.is_per_group())?.keys.iter().position(|key| key.name == name)
    }

    fn read_key(&self, position: usize, span: Span) -> Option<Expr> {
        let key = self.group.as_ref()?.keys.get(position)?;
        Some(Expr::column(position, &key.name, key.value.ty.clone(), span))
    }

    fn means_values(&self, name: &Name) -> bool {
        name.text == "values"
            && self.rows.exactly("values").is_none()
            && self.aggregated.is_none()
            && self.group.is_some()
    }

    /// The names that a group adds: its keys, and `values`.
    pub(super) fn group_name(&mut self, name: &Name) -> Result<Option<Expr>> {
        if let Some(position) = self.group_key(&name.text) {
            return Ok(self.read_key(position, name.span));
        }
        if self.means_values(name)
            && let Ok(value) = self.binder.field(self.rows, &Name { text: "value".into(), span: name.span })
            && let Some(group) = &mut self.group
        {
            let width = self.rows.fields().len();
            if group.values.is_none() {
                group.add(Call::named("collect", vec![self.rows.read(value, name.span)], name.span)?, width);
            }
            let call = *group.values.get_or_insert(group.calls.len() - 1);
            return Ok(Some(group.expose(group.read(call, width), false, width)));
        }
        Ok(None)
    }

    /// Passes a field that is read from a row; in a group's result, it must be a key.
    pub(super) fn outside_aggregates(&self, field: Expr, name: &Name) -> Result<Expr> {
        let Some(group) = self.group.as_ref().filter(|_| self.is_per_group()) else { return Ok(field) };
        let position = group.keys.iter().position(|key| key.value.as_field() == field.as_field());
        position.and_then(|position| self.read_key(position, name.span)).ok_or_else(|| {
            Error::new(format!("a group has many values of `{}`", name.text)).at(name.span).with_help(format!(
                "put it inside an aggregate, such as `sum({0})`, `first({0})` or `collect({0})`, or group `by {0}`",
                name_as_written(&name.text)
            ))
        })
    }

    /// A call over the rows of a group, or `None` if it is one over the items of a list.
    pub(super) fn aggregate(
        &mut self,
        name: &Name,
        arguments: &[&tree::Expr],
        scope: &Scope,
        span: Span,
    ) -> Result<Option<Expr>> {
        let mode = self.group.as_ref().filter(|_| self.aggregated.is_none()).map(|group| group.mode);
        let first = arguments.first().map(|first| &first.kind);
        if name.text == "lag" && mode != Some(Mode::Scan) {
            return Err(Error::new("`lag` looks back along rows, which only `scan` does")
                .with_help("write `scan before = lag(x)`"));
        }
        if matches!(first, Some(ExprKind::Name(name)) if self.means_values(name)) {
            return Ok(None);
        }
        let Some(mode) = mode else {
            let subject = arguments.first().map(|first| self.bind(first, scope)).transpose()?;
            return if subject.is_some_and(|subject| matches!(subject.ty, Type::List(_))) {
                Ok(None)
            } else {
                Err(self.misplaced(name))
            };
        };
        let mut call = match (&*name.text, arguments) {
            ("lag", [value, distance @ ..]) if distance.len() <= 1 => {
                let distance = distance.first().map(|distance| self.bind(distance, scope)).transpose()?;
                let distance =
                    distance.map_or(Some(1), |distance| distance.as_constant()?.as_whole()?.try_into().ok());
                let value = self.per_row(|values| values.bind(value, scope))?;
                Call {
                    method: Method::Lag(distance.ok_or_else(|| misused("lag"))?),
                    ty: value.ty.clone(),
                    arguments: vec![value],
                    span,
                }
            }
            ("fold", [value, rest @ ..]) => return self.fold(mode, value, rest, scope, span).map(Some),
            _ => Call::named(
                &name.text,
                self.per_row(|values| values.bind_all(arguments.iter().copied(), scope))?,
                span,
            )?,
        };
        let failures = self.postpone(&mut call.arguments, &call.method)?;
        self.check_call(&mut call);
        let width = self.rows.fields().len();
        Ok(self.group.as_mut().map(|group| {
            let result = failures.into_iter().fold(group.add(call, width), Expr::unless);
            group.expose(result, self.is_optional, width)
        }))
    }

    /// An aggregate's arguments are worked out for every row, even if its branch is never taken. In such a
    /// place this makes them null where they fail, and gives the failures that its result is to raise.
    fn postpone(&mut self, arguments: &mut [Expr], method: &Method) -> Result<Vec<Expr>> {
        let (width, mut failures) = (self.rows.fields().len(), Vec::new());
        let Some(group) = self.group.as_mut().filter(|_| self.is_optional) else { return Ok(failures) };
        for argument in arguments.iter_mut().filter(|argument| argument.can_fail()) {
            let (value, failure) = argument.clone().attempted();
            let mut earliest = Call::named("min", vec![failure], value.span)?;
            if let Method::Lag(_) = method {
                earliest.method = method.clone();
            }
            failures.push(group.add(earliest, width));
            *argument = value;
        }
        Ok(failures)
    }

    fn per_row<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.aggregated.replace(self.variables);
        let bound = bind(self);
        self.aggregated = outer;
        bound
    }

    /// In a `reduce`, a fold runs over the list of all values, until the optimizer finds a better way.
    fn fold(
        &mut self,
        mode: Mode,
        value: &tree::Expr,
        rest: &[&tree::Expr],
        scope: &Scope,
        span: Span,
    ) -> Result<Expr> {
        let mut collect =
            Call::named("collect", vec![self.per_row(|values| values.bind(value, scope))?], span)?;
        let failures = self.postpone(&mut collect.arguments, &collect.method)?;
        let guarded = |result| failures.into_iter().fold(result, Expr::unless);
        let (value, width) = (collect.arguments[0].clone(), self.rows.fields().len());
        let list = match &mut self.group {
            Some(group) if mode != Mode::Scan => group.add(collect, width),
            _ => Expr::constant(Value::Null, Type::list_of(value.ty.clone()), span),
        };
        if mode == Mode::Reduce {
            let fold = self.with_lambda(Lambda::Fold, list, rest, scope, span)?;
            return Ok(guarded(self.check_order(fold)));
        }
        let mut fold = self.per_row(|values| values.with_lambda(Lambda::Fold, list, rest, scope, span))?;
        if let Some(part) = fold.operands[1..].iter().find(|part| !part.fields().is_empty()) {
            return Err(Error::new("a fold's start and steps cannot read a row's fields")
                .at(part.span)
                .with_help(
                    "fold over a record that holds them, as in `fold({x: x, y: y}, 0, (so_far, row) => …)`",
                ));
        }
        let checks = self.per_row(|values| values.take_item_checks(&mut fold));
        let value = checks.iter().fold(value, |value, check| check.apply(value));
        let Some(group) = &mut self.group else { return Ok(fold) };
        if mode == Mode::Set {
            if let Some(collect) = group.calls.last_mut() {
                collect.arguments[0] = value;
            }
            return Ok(group.expose(guarded(fold), self.is_optional, width));
        }
        let arguments = std::iter::once(value).chain(fold.operands.drain(2..)).collect();
        let call = Call { method: Method::Fold(fold.operands.remove(1)), arguments, ty: fold.ty, span };
        Ok(guarded(group.add(call, width)))
    }

    fn misplaced(&self, name: &Name) -> Error {
        let name = &name.text;
        if self.aggregated.is_some() {
            return Error::new(format!("`{name}` is inside another aggregate"))
                .with_help(format!("aggregate in two stages; for the items of a list, write `xs.{name}()`"));
        }
        let pairwise = if matches!(&**name, "min" | "max") {
            "; for two values, `least(a, b)` or `greatest(a, b)`"
        } else {
            ""
        };
        Error::new(format!("`{name}` is an aggregate, and this stage sees one row at a time")).with_help(format!(
            "use `reduce` for a row per group, or `set x = {name}(…) per k` to keep the rows; for a list, `xs.{name}()`{pairwise}"
        ))
    }
}

/// An aggregate over the items of the list that is its first argument.
pub(super) fn summary(aggregate: &'static Aggregate, mut operands: Vec<Expr>, span: Span) -> Result<Expr> {
    let name = aggregate.name;
    let Some(item) = operands.first().and_then(|list| list.ty.item()) else {
        return Err(Error::new(format!("`.{name}()` needs a list before it"))
            .with_help(format!("over the rows of a group, write `{name}(x)`")));
    };
    if aggregate.name.ends_with("_by") {
        return Err(Error::new(format!("`{name}` is for the rows of a group"))
            .with_help("for a list, write `xs.sort_by(x => …)[0]`, or `[-1]` for the largest"));
    }
    let list = std::mem::replace(&mut operands[0], Expr::constant(Value::Null, Type::Null, span));
    operands[0] = Expr::column(0, "item", item, span);
    let (mut operands, ty) = fitted(aggregate.check, operands)?;
    operands[0] = list.converted(&Type::list_of(operands[0].ty.clone()));
    Ok(Expr::new(Operation::Summarize(aggregate), operands, ty, span))
}
