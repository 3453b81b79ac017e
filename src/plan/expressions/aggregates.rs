//! Moves the aggregates out of a stage's expressions. In `sum(x) / count()`, each aggregate becomes a
//! [`Call`], and the expression that is left divides the two columns that hold their results.

use super::ExprBinder;
use super::calls::{check_arguments, wrong_arguments};
use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::build::null;
use crate::expr::{Expr, Lambda, Operation};
use crate::functions::{self, Aggregate, AggregateProperty, FOLDED, MIN, VALUES};
use crate::plan::binder::BindResult;
use crate::plan::rows::NamedExpr;
use crate::plan::{Call, CallKind};
use crate::syntax::name_as_written;
use crate::syntax::tree::{self, ExprKind, Name};

/// The aggregates of one stage.
pub struct AggregateCollector {
    pub mode: Mode,
    pub keys: Vec<NamedExpr>,
    pub calls: Vec<Call>,
    /// For `set … per`: the values that are computed for each group, and then joined to its rows.
    pub results: Vec<Expr>,
    /// The position of the call that `values` stands for, once the script has used that name.
    values: Option<usize>,
    /// In a scan: how many rows the aggregates that are being bound cover, if not all rows so far.
    frame: Option<usize>,
}

/// The functions that read the rows around a row, and so work only in `scan`. Each is listed with what it
/// does, and with an example.
const WINDOW_FUNCTIONS: [(&str, &str, &str); 5] = [
    ("lag", "reads an earlier row", "scan before = lag(x)"),
    ("lead", "reads a later row", "scan after = lead(x)"),
    ("fill", "reads an earlier row", "scan x = fill(x)"),
    ("rank", "compares a row with the other rows", "sort by x desc | scan place = rank()"),
    ("dense_rank", "compares a row with the other rows", "sort by x desc | scan place = dense_rank()"),
];

pub fn is_window_function(name: &str) -> bool {
    WINDOW_FUNCTIONS.iter().any(|(other, ..)| *other == name)
}

impl AggregateCollector {
    /// Explains why the keys of a `scan` cannot be bound, if one of them was meant as an item.
    pub fn item_among_keys(keys: &[tree::Item]) -> Option<Error> {
        keys.iter().find_map(|key| match &key.value.kind {
            ExprKind::Call { name, .. } if is_window_function(&name.text) => Some(
                Error::new(format!("`{}` comes after `per`, so it would be a key", name.text))
                    .at(key.value.span)
                    .with_help("put it before `per`; if it needs other keys, give it a `scan` of its own"),
            ),
            _ => None,
        })
    }
}

/// The kind of stage that the aggregates are in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Reduce,
    /// `set … per`, which is a `reduce` whose results are joined to the input rows.
    Set,
    Scan,
}

impl AggregateCollector {
    pub fn new(mode: Mode, keys: Vec<NamedExpr>) -> Self {
        Self { mode, keys, calls: Vec::new(), results: Vec::new(), values: None, frame: None }
    }

    /// Gives the later aggregates this frame.
    pub fn set_frame(&mut self, frame: Option<usize>) {
        if std::mem::replace(&mut self.frame, frame) != frame {
            self.values = None;
        }
    }

    /// Adds a call, and returns the expression that reads its result. `width` is the number of input columns.
    pub fn add(&mut self, mut call: Call, width: usize) -> Expr {
        if let (CallKind::Aggregate(aggregate), Some(rows)) = (&call.kind, self.frame) {
            call.kind = CallKind::Moving(aggregate, rows);
        }
        self.calls.push(call);
        self.read(self.calls.len() - 1, width)
    }

    fn read(&self, call: usize, width: usize) -> Expr {
        let first_call = if self.mode == Mode::Scan { width } else { self.keys.len() };
        self.calls[call].column_expr(first_call + call)
    }

    /// The expression by which the stage reads a result of the group. In `set … per` that is a column of the
    /// join. In a branch, a failure of the result is a column too, and is raised only if the branch is taken.
    fn read_in_stage(&mut self, result: Expr, is_in_branch: bool, width: usize) -> Expr {
        if self.mode != Mode::Set {
            return result;
        }
        if is_in_branch {
            let (value, failure) = result.catch_failure();
            return self.read_in_stage(value, false, width).unless(self.read_in_stage(failure, false, width));
        }
        let index = width + self.keys.len() + self.results.len();
        let column = Expr::column(index, &result.to_string(), result.ty.clone(), result.span);
        self.results.push(result);
        column
    }
}

impl Call {
    /// A call whose argument types have been checked.
    pub fn new(aggregate: &'static Aggregate, arguments: Vec<Expr>, span: Span) -> Result<Self> {
        let (arguments, ty) = check_arguments(|types| aggregate.check(types), arguments)?;
        Ok(Self { kind: CallKind::Aggregate(aggregate), arguments, ty, span })
    }
}

impl ExprBinder<'_, '_> {
    /// Whether expressions here are computed once per group, and so cannot see a row.
    pub fn is_per_group(&self) -> bool {
        self.variables_outside_aggregate.is_none()
            && self.group.as_ref().is_some_and(|group| group.mode == Mode::Reduce)
    }

    /// Reads the first key of the group that passes a test, if the expression being bound can see the keys.
    pub fn find_group_key(&self, span: Span, test: impl Fn(&NamedExpr) -> bool) -> Option<Expr> {
        if !self.is_per_group() {
            return None;
        }
        let (position, key) = self.group.as_ref()?.keys.iter().enumerate().find(|(_, key)| test(key))?;
        Some(Expr::column(position, &key.name, key.value.ty.clone(), span))
    }

    fn means_values(&self, name: &Name) -> bool {
        name.text == "values"
            && self.rows.find_exact("values").is_none()
            && self.variables_outside_aggregate.is_none()
            && self.group.is_some()
    }

    /// Binds a name that a group adds: one of its keys, or `values`. Gives `None` for any other name.
    pub fn group_name(&mut self, name: &Name) -> Result<Option<Expr>> {
        if let Some(key) = self.find_group_key(name.span, |key| key.name == name.text) {
            return Ok(Some(key));
        }
        if self.means_values(name)
            && let Ok(value) = self.binder.field(self.rows, &Name::new("value", name.span))
            && let Some(group) = &mut self.group
        {
            let width = self.rows.fields().len();
            if group.values.is_none() {
                group.add(
                    Call::new(&VALUES, vec![self.rows.column_expr(value, name.span)], name.span)?,
                    width,
                );
            }
            let call = *group.values.get_or_insert(group.calls.len() - 1);
            return Ok(Some(group.read_in_stage(group.read(call, width), false, width)));
        }
        Ok(None)
    }

    /// Returns a field as it is, except outside the aggregates of a `reduce`. There it must be a key of the
    /// group.
    pub fn field_or_group_key(&self, field: Expr, name: &Name) -> Result<Expr> {
        if !self.is_per_group() {
            return Ok(field);
        }
        self.find_group_key(name.span, |key| key.value.as_field() == field.as_field()).ok_or_else(|| {
            let help = if name.text == "value" && self.rows.find_exact("values").is_none() {
                "for the list of all of them, write `values`, as in `values.sum()`; `value` goes inside an aggregate, as in `sum(value)`".into()
            } else {
                format!(
                    "put it inside an aggregate, such as `sum({0})`, `first({0})` or `collect({0})`, or group `by {0}`",
                    name_as_written(&name.text)
                )
            };
            Error::new(format!("a group has many values of `{}`", name.text)).at(name.span).with_help(help)
        })
    }

    /// Binds an aggregate over the rows of a group. Gives `None` if the call is over the items of a list.
    pub fn aggregate(
        &mut self,
        name: &Name,
        arguments: &[&tree::Expr],
        span: Span,
    ) -> BindResult<Option<Expr>> {
        let is_in_aggregate = self.variables_outside_aggregate.is_some();
        let mode = if is_in_aggregate { None } else { self.group.as_ref().map(|group| group.mode) };
        let first = arguments.first().map(|first| &first.kind);
        if mode != Some(Mode::Scan)
            && let Some((name, does, example)) =
                WINDOW_FUNCTIONS.iter().find(|(other, ..)| *other == name.text)
        {
            let error = match &self.group {
                Some(group) if group.mode == Mode::Scan => {
                    Error::new(format!("`{name}` is inside an aggregate or a window function"))
                        .with_help(format!("compute it in a `scan` before this one, as in `{example}`"))
                }
                _ => Error::new(format!("`{name}` {does}, so it works only in `scan`"))
                    .with_help(format!("write `{example}`")),
            };
            return Err(error.into());
        }
        if matches!(first, Some(ExprKind::Name(name)) if self.means_values(name))
            && !is_window_function(&name.text)
        {
            return Ok(None);
        }
        let Some(mode) = mode else {
            // There is no group here, so the call is correct only on a list.
            if let Some(first) = arguments.first()
                && matches!(self.bind(first)?.ty, Type::List(_))
            {
                return Ok(None);
            }
            return Err(self.misplaced_aggregate(name).into());
        };
        let mut call = match (&*name.text, arguments) {
            ("lag" | "lead", [value, distance @ ..]) if distance.len() <= 1 => {
                let distance = match distance.first() {
                    Some(distance) => self.bind(distance)?.as_constant().and_then(Value::as_count),
                    None => Some(1),
                };
                let value = self.per_row(|binder| binder.bind(value))?;
                let distance = distance.ok_or_else(|| wrong_arguments(&name.text))?;
                let kind =
                    if name.text == "lag" { CallKind::Lag(distance) } else { CallKind::Lead(distance) };
                Call { kind, ty: value.ty.clone(), arguments: vec![value], span }
            }
            ("fill", [value]) => {
                let value = self.per_row(|binder| binder.bind(value))?;
                Call { kind: CallKind::Fill, ty: value.ty.clone(), arguments: vec![value], span }
            }
            ("rank" | "dense_rank", keys) => {
                let arguments =
                    self.per_row(|binder| keys.iter().map(|key| binder.key(key)).collect::<BindResult<_>>())?;
                let kind = CallKind::Rank { is_dense: name.text == "dense_rank" };
                Call { kind, ty: Type::Number, arguments, span }
            }
            ("fold", [value, rest @ ..]) => return self.fold(mode, value, rest, span).map(Some),
            _ => {
                let arguments = self.per_row(|binder| binder.bind_all(arguments.iter().copied()))?;
                let aggregate =
                    functions::aggregate(&name.text).ok_or_else(|| wrong_arguments(&name.text))?;
                Call::new(aggregate, arguments, span)?
            }
        };
        let failures = self.defer_failures(&mut call.arguments, &call.kind)?;
        self.check_call(&mut call);
        let width = self.rows.fields().len();
        Ok(self.group.as_mut().map(|group| {
            let result = failures.into_iter().fold(group.add(call, width), Expr::unless);
            group.read_in_stage(result, self.is_in_branch, width)
        }))
    }

    /// An aggregate's arguments are evaluated for every row, even if the aggregate is in a branch that is
    /// never taken. So in a branch this makes each argument null where it fails, and adds a call that finds
    /// the earliest failure. It returns these failures, to be raised where the aggregate's result is read.
    fn defer_failures(&mut self, arguments: &mut [Expr], method: &CallKind) -> Result<Vec<Expr>> {
        let width = self.rows.fields().len();
        let mut failures = Vec::new();
        // The rank of a row depends on all rows, as the result of a `sort` does.
        if !self.is_in_branch || matches!(method, CallKind::Rank { .. }) {
            return Ok(failures);
        }
        let Some(group) = &mut self.group else { return Ok(failures) };
        for argument in arguments.iter_mut().filter(|argument| argument.can_fail()) {
            let (value, failure) = argument.clone().catch_failure();
            let mut earliest = Call::new(&MIN, vec![failure], value.span)?;
            if let CallKind::Lag(_) | CallKind::Lead(_) = method {
                earliest.kind = method.clone();
            }
            failures.push(group.add(earliest, width));
            *argument = value;
        }
        Ok(failures)
    }

    /// Runs `bind` for the arguments of an aggregate, which are evaluated for each row.
    fn per_row<T>(&mut self, bind: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables_outside_aggregate.replace(self.variables);
        let bound = bind(self);
        self.variables_outside_aggregate = outer;
        bound
    }

    /// Binds a fold over the rows of a group. It becomes a fold over the list of all their values, which the
    /// optimizer may replace by aggregates. Only a scan without a frame folds row by row.
    fn fold(&mut self, mode: Mode, value: &tree::Expr, rest: &[&tree::Expr], span: Span) -> BindResult<Expr> {
        let mut collect = Call::new(&FOLDED, vec![self.per_row(|binder| binder.bind(value))?], span)?;
        let failures = self.defer_failures(&mut collect.arguments, &collect.kind)?;
        let raise_failures = |result| failures.into_iter().fold(result, Expr::unless);
        let value = collect.arguments[0].clone();
        let width = self.rows.fields().len();
        let is_row_by_row =
            mode == Mode::Scan && self.group.as_ref().is_some_and(|group| group.frame.is_none());
        let list = match &mut self.group {
            Some(group) if !is_row_by_row => group.add(collect, width),
            _ => null(&Type::list_of(value.ty.clone()), span),
        };
        if mode == Mode::Reduce {
            let fold = self.with_lambda(Lambda::Fold, list, rest, span)?;
            let fold = self.convert_values_early(fold);
            return Ok(raise_failures(self.check_order(fold)));
        }
        let mut fold = self.per_row(|binder| binder.with_lambda(Lambda::Fold, list, rest, span))?;
        if let Some(part) = fold.operands[1..].iter().find(|part| !part.fields().is_empty()) {
            let message = "the start and the step of a fold cannot read the fields of a row";
            let help =
                "fold over a record that holds them, as in `fold({x: x, y: y}, 0, (so_far, row) => …)`";
            return Err(Error::new(message).at(part.span).with_help(help).into());
        }
        let checks = self.per_row(|binder| binder.take_item_checks(&mut fold));
        let value = checks.iter().fold(value, |value, check| check.apply(value));
        let Some(group) = &mut self.group else { return Ok(fold) };
        if !is_row_by_row {
            if let Some(collect) = group.calls.last_mut() {
                collect.arguments[0] = value;
            }
            return Ok(group.read_in_stage(raise_failures(fold), self.is_in_branch, width));
        }
        let arguments = std::iter::once(value).chain(fold.operands.drain(2..)).collect();
        let call = Call { kind: CallKind::Fold(fold.operands.remove(1)), arguments, ty: fold.ty, span };
        Ok(raise_failures(group.add(call, width)))
    }

    fn misplaced_aggregate(&self, name: &Name) -> Error {
        let name = &name.text;
        if self.variables_outside_aggregate.is_some() {
            return Error::new(format!("`{name}` is inside another aggregate"))
                .with_help(format!("aggregate in two stages; for the items of a list, write `xs.{name}()`"));
        }
        let has_function = functions::aggregate(name).is_some_and(|found| found.as_function().is_some());
        let for_two =
            if has_function { "; for two values, use `least(a, b)` or `greatest(a, b)`" } else { "" };
        Error::new(format!("`{name}` is an aggregate, and this stage sees one row at a time")).with_help(format!(
            "use `reduce` for one row per group, or `set x = {name}(…) per k` to keep the rows; for a list, use `xs.{name}()`{for_two}"
        ))
    }
}

/// Binds an aggregate over the items of the list that is its first argument, as in `xs.sum()`.
pub fn list_aggregate(aggregate: &'static Aggregate, mut operands: Vec<Expr>, span: Span) -> Result<Expr> {
    let name = aggregate.name;
    let Some(item) = operands.first().and_then(|list| list.ty.item()) else {
        let mut help = format!("over the rows of a group, write `{name}(x)`");
        // A stripe often starts as the tally of one item. Other aggregates of one item are of no use.
        if let ("tally", Some(item)) = (name, operands.first()) {
            help = format!("for a list of one item, write `[{item}].tally()`; {help}");
        }
        return Err(Error::new(format!("`.{name}()` needs a list before it")).with_help(help));
    };
    if aggregate.has(AggregateProperty::NeedsRows) {
        return Err(Error::new(format!("`{name}` works only on the rows of a group"))
            .with_help("for a list, write `xs.sort_by(x => …)[0]`, or `[-1]` for the largest"));
    }
    // The types are checked as if the first argument were one item.
    let list = std::mem::replace(&mut operands[0], Expr::column(0, "item", item, span));
    let (mut operands, ty) = check_arguments(|types| aggregate.check(types), operands)?;
    operands[0] = list.convert_to(&Type::list_of(operands[0].ty.clone()));
    Ok(Expr::new(Operation::Summarize(aggregate), operands, ty, span))
}
