//! Binds calls of the script's functions, of built-in functions, and of the list methods that take a lambda.

use super::ExprBinder;
use super::aggregates::{is_window_function, list_aggregate};
use super::operators::{binary, common_type, condition};
use crate::data::{Type, Value};
use crate::error::{Error, Misuse, Result, Span};
use crate::expr::build::null;
use crate::expr::{Expr, Lambda, Operation};
use crate::formats::ORIGINS_PER_LOAD;
use crate::functions::{self, Function, FunctionProperty, Signature};
use crate::plan::Role;
use crate::plan::binder::BindResult;
use crate::plan::expansion::Called;
use crate::plan::names::Definition;
use crate::plan::quoted_regex::refuse_quoted_regex;
use crate::plan::rows::{ORIGIN, ROW_NUMBER};
use crate::plan::sources::range_bounds;
use crate::syntax::Help;
use crate::syntax::help_for_mapreduce_name;
use crate::syntax::tree::{self, ExprKind, Name};
use crate::wording::closest_name;

/// The names that are called like functions but are part of the language, with their help.
pub static FORMS: [Help; 12] = [
    Help::new("Lists", "map", "xs.map(x => …)")
        .summary("The list with each item replaced.")
        .example("[1, 2].map(x => x * 10)", "[10,20]"),
    Help::new("Lists", "filter", "xs.filter(x => …)")
        .summary("The items that pass a test.")
        .example("[1, 2, 3].filter(x => x > 1)", "[2,3]"),
    Help::new("Lists", "sort_by", "xs.sort_by(x => …)")
        .summary("The items in the order of a value computed from each; ties keep their order.")
        .example("[1, 3, 2].sort_by(x => -x)", "[3,2,1]"),
    Help::new("Lists", "range", "range(start, end)")
        .summary(
            "The whole numbers from `start` up to but not including `end`. It gives a list, or rows if it starts a pipeline.",
        )
        .example("range(1, 4).sum()", "6"),
    Help::new("Aggregates", "fold", "fold(x[, start], (so_far, x) => …)")
        .summary(
            "Combines the values in row order, beginning with `start`, or with the first value if there is no `start`. Skips nulls.",
        )
        .example("[1, 2, 3].fold((a, b) => a * 10 + b)", "123"),
    Help::new("Aggregates", "lag", "lag(x[, n])")
        .summary("In `scan` only: the value in the previous row, or `n` rows earlier; null if there is no such row.")
        .example("([5, 8] | scan before = lag(value) | sum before)", "5"),
    Help::new("Aggregates", "lead", "lead(x[, n])")
        .summary("In `scan` only: the value in the next row, or `n` rows later; null if there is no such row.")
        .example("([5, 8] | scan after = lead(value) | sum after)", "8"),
    Help::new("Aggregates", "fill", "fill(x)")
        .summary("In `scan` only: the value in this row or, if that is null, the last value before it that is not null.")
        .example("([5, null, 1] | scan value = fill(value) | sum value)", "11"),
    Help::new("Aggregates", "rank", "rank([x, …])")
        .summary("In `scan` only: 1 plus the number of rows that come earlier in the order of x, or of the last `sort`. Equal rows share a rank: 1, 1, 3.")
        .example("([7, 5, 5] | scan place = rank(value) | max place)", "3"),
    Help::new("Aggregates", "dense_rank", "dense_rank([x, …])")
        .summary("In `scan` only: like `rank`, but no number is skipped after equal rows: 1, 1, 2.")
        .example("([7, 5, 5] | scan place = dense_rank(value) | max place)", "2"),
    Help::new("Conversions", "each", "each(/regex/, field, …)")
        .summary("Repeats the expression around it for each of these fields.")
        .example("([{a: 1, b: 2}] | set each(/./) * 10 | map a + b)", "30"),
    Help::new("Conversions", "try", "try(x)")
        .summary("The value, or null where computing it fails.")
        .example("try(number(\"N/A\")) ?? 0", "0"),
];

/// How many times the type of a fold's state may get wider, as from `auto` to `number` to `float`.
const MAX_WIDENINGS: usize = 6;

impl ExprBinder<'_, '_> {
    pub fn call(
        &mut self,
        name: &Name,
        arguments: &[&tree::Expr],
        is_method: bool,
        span: Span,
    ) -> BindResult<Expr> {
        let names = self.scope.names.clone();
        let name = match names.called(name, |passed| self.has_field(passed)) {
            Called::Script(callee) => return self.call_own(callee, name, arguments, span),
            Called::BuiltIn(name) => name,
        };
        let function = functions::function(&name.text);
        let aggregate = functions::aggregate(&name.text);
        let is_range = name.text == "range";
        if !is_range && is_built_in(&name.text) {
            self.check_written_arguments(function, arguments)?;
        }
        let may_be_over_rows =
            !is_method && (aggregate.is_some() || name.text == "fold" || is_window_function(&name.text));
        if may_be_over_rows && let Some(result) = self.aggregate(name, arguments, span)? {
            return Ok(result);
        }
        let bound = if let Some(lambda) = Lambda::ALL.into_iter().find(|lambda| lambda.name() == name.text) {
            let (list, others) = arguments.split_first().ok_or_else(|| wrong_arguments(&name.text))?;
            let list = self.bind(list)?;
            self.with_lambda(lambda, list, others, span)?
        } else if let Some(aggregate) = aggregate {
            list_aggregate(aggregate, self.bind_all(arguments.iter().copied())?, span)?
        } else if is_range {
            let bounds = range_bounds(self.bind_all(arguments.iter().copied())?, span)?;
            Expr::new(Operation::Range, bounds.into(), Type::list_of(Type::Number), span)
        } else if let Some(function) = function {
            let arguments = self.bind_all(arguments.iter().copied())?;
            if function.has(FunctionProperty::DependsOnRow) {
                self.random(function, arguments, span)?
            } else if function.has(FunctionProperty::ReadsClock) {
                let mut call = function_call(function, arguments, span)?;
                let now = Value::Time(self.binder.planner.clock.read()?);
                call.operands.insert(0, Expr::constant(now, Type::Time, span));
                call
            } else if arguments.is_empty() {
                let call = function_call(function, arguments, span)?;
                Expr::constant(call.value()?, call.ty, span)
            } else {
                function_call(function, arguments, span)?
            }
        } else {
            return Err(self.unknown_function(name).into());
        };
        let bound = self.convert_values_early(bound);
        Ok(self.check_order(bound))
    }

    /// Binds `{value:spec}` in `f"…"`. A script's own function with the name `format` does not change it.
    pub fn formatted(&mut self, value: &tree::Expr, spec: &tree::Expr, span: Span) -> BindResult<Expr> {
        let arguments = self.bind_all([value, spec])?;
        let text = arguments[1].as_constant().and_then(Value::as_text).unwrap_or_default();
        let is_for_times =
            functions::is_time_format(text, &arguments[0].ty).map_err(|error| error.at(spec.span))?;
        let function = functions::function(if is_for_times { "format_time" } else { "format" });
        Ok(function_call(function.expect("both functions are built in"), arguments, span)?)
    }

    /// `random` computes its value from a seed, the row, and the round of each `repeat` around it.
    fn random(&mut self, function: &'static Function, mut arguments: Vec<Expr>, span: Span) -> Result<Expr> {
        if arguments.is_empty() {
            // Each call needs its own seed, or `x = random(), y = random()` would make x equal to y.
            arguments.push(Expr::integer(-i64::from(self.scope.names.call_number(span)), span));
        }
        let mut call = function_call(function, arguments, span)?;
        call.operands.push(self.row_identity(span)?);
        for round in &self.scope.names.rounds {
            call.operands.push(Expr::new(
                Operation::RuntimeValue(round.clone()),
                Vec::new(),
                Type::Number,
                span,
            ));
        }
        Ok(call)
    }

    fn unknown_function(&self, name: &Name) -> Error {
        if let Some(error) = self.scope.names.missing_from_library(name) {
            return error.with_misuse(Misuse::UnknownFunction);
        }
        let mut known: Vec<&str> = functions::functions().map(|function| function.name).collect();
        known.extend(functions::aggregates().map(|aggregate| aggregate.name));
        known.extend(FORMS.iter().map(|form| form.name));
        known.extend(self.scope.names.defined(true));
        // Many short names differ in only one letter, so for those the first letter must be right.
        let lower = name.text.to_lowercase();
        known.retain(|other| {
            lower.chars().count() > 4 || other.to_lowercase().chars().next() == lower.chars().next()
        });
        let help = match closest_name(&name.text, known) {
            _ if self.binder.names.find_function(&name.text).is_some() => {
                "a function can call only the functions that are defined above it, and not itself; for a loop, use `repeat` or `fold`"
                    .into()
            }
            _ if name.text.eq_ignore_ascii_case("emit") => {
                "`emit` is a stage: write `| emit (key, 1)`".into()
            }
            _ if name.text == "print" => {
                "write only the value or the pipeline; mrflow prints its result".into()
            }
            _ if let Some(help) = help_for_mapreduce_name(&name.text) => help.into(),
            _ if let Some(help) = functions::help_for_other_name(&name.text) => help,
            Some(near) if near != name.text => format!("did you mean `{near}`?"),
            _ => format!("define it before this statement with `fn {}(x) = …`", name.text),
        };
        Error::new(format!("there is no function `{}`", name.text))
            .with_misuse(Misuse::UnknownFunction)
            .at(name.span)
            .with_help(help)
    }

    /// Refuses a field's name in quotes, as in `max("price")`, and a regex in quotes.
    fn check_written_arguments(&self, function: Option<&Function>, arguments: &[&tree::Expr]) -> Result<()> {
        // A constant is normal as the first argument of `concat("name", x)` and of `random(7)`.
        let takes_constant = function.is_some_and(|function| {
            function.has(FunctionProperty::TakesLabel) || function.has(FunctionProperty::DependsOnRow)
        });
        if self.sees_fields()
            && !takes_constant
            && let Some(first) = arguments.first()
        {
            self.rows.refuse_quoted_name(self.scope.names.as_written(first).0)?;
        }
        let ways = [FunctionProperty::Splits, FunctionProperty::Replaces, FunctionProperty::Searches];
        if let (Some(function), Some(second)) =
            (function, arguments.get(1).map(|second| self.scope.names.as_written(second).0))
            && let ExprKind::Literal(Value::Text(text, _)) = &second.kind
            && let Some(used_as) = ways.into_iter().find(|&way| function.has(way))
        {
            refuse_quoted_regex(text, used_as, second.span)?;
        }
        Ok(())
    }

    /// A number that no other row has, and that is the same in every run.
    fn row_identity(&mut self, span: Span) -> Result<Expr> {
        if self.is_per_group() {
            return Err(Error::new("`random` needs a row, and a `reduce` has only groups")
                .with_help("add it in the next stage, with `set`"));
        }
        let wanted = if self.rows.is_row_per_record { ORIGIN } else { ROW_NUMBER };
        let column =
            self.rows.fields().iter().rposition(|field| field.role == Role::Hidden && field.name == wanted);
        self.binder.needs_row_numbers |= column.is_none();
        let Some(column) = column else { return Ok(null(&Type::Number, span)) };
        let identity = self.rows.column_expr(column, span);
        binary(tree::Operator::Modulo, identity, Expr::integer(ORIGINS_PER_LOAD, span), span)
    }

    /// Binds `map`, `filter`, `sort_by` or `fold` on a list. `arguments` are those after the list.
    pub fn with_lambda(
        &mut self,
        lambda: Lambda,
        list: Expr,
        arguments: &[&tree::Expr],
        span: Span,
    ) -> BindResult<Expr> {
        let item = list.ty.item().ok_or_else(|| {
            Error::new(format!("`{}` needs a list, not {}", lambda.name(), list.ty))
                .with_help("make a list from text with `split(x, \" \")`")
        })?;
        let list = list.convert_to(&Type::list_of(item.clone()));
        let (start, written) = match (lambda, arguments) {
            (_, [written]) => (None, written),
            (Lambda::Fold, [start, written]) => (Some(self.bind(start)?), written),
            _ => return Err(wrong_arguments(lambda.name()).into()),
        };
        let parameter_count = if lambda == Lambda::Fold { 2 } else { 1 };
        let named = self.lambda_for_named_function(written, parameter_count);
        let (parameters, body) = match &named.as_ref().unwrap_or(written).kind {
            ExprKind::Lambda { parameters, body } if parameters.len() == parameter_count => {
                (parameters, body)
            }
            _ => return Err(wrong_arguments(lambda.name()).at(written.span).into()),
        };
        self.lists.truncate(self.variables);
        self.lists.extend(parameters.iter().map(|_| list.clone()));
        let mut body = if lambda == Lambda::Fold {
            let first_state = start.as_ref().map_or(&item, |start| &start.ty);
            self.fold_body(parameters, first_state, &item, body)?
        } else {
            self.lambda_body(parameters, &[&item], body)?
        };
        if lambda == Lambda::Filter {
            body = condition(body)?;
        }
        let ty = match lambda {
            Lambda::Map => Type::list_of(body.ty.clone()),
            Lambda::Filter | Lambda::SortBy => list.ty.clone(),
            Lambda::Fold => body.ty.clone(),
        };
        let operands = [list, body].into_iter().chain(start.map(|start| start.convert_to(&ty))).collect();
        let names = parameters.iter().map(|parameter| parameter.text.as_str().into()).collect();
        Ok(Expr::new(Operation::Lambda(lambda, names), operands, ty, span))
    }

    /// Binds the body of a lambda whose parameters have these types.
    fn lambda_body(&mut self, parameters: &[Name], types: &[&Type], body: &tree::Expr) -> BindResult<Expr> {
        let mut scope = self.scope.clone();
        for (parameter, &ty) in parameters.iter().zip(types) {
            let variable = Definition::Variable { level: self.variables, ty: ty.clone(), stage: self.stage };
            scope.names = scope.names.with(parameter, variable);
            self.variables += 1;
        }
        let body = self.bind_in(scope, body);
        self.variables -= types.len();
        body
    }

    /// Binds the body of a fold. Its result is the next state, so the type of the state is made wider until the
    /// body gives that same type.
    fn fold_body(
        &mut self,
        parameters: &[Name],
        first: &Type,
        item: &Type,
        body: &tree::Expr,
    ) -> BindResult<Expr> {
        let mut state = first.clone();
        for _ in 0..MAX_WIDENINGS {
            let bound = self.lambda_body(parameters, &[&state, item], body)?;
            let wider = common_type(&state, &bound.ty, "a fold's start and its steps")?;
            if wider == state {
                return Ok(bound.convert_to(&state));
            }
            state = wider;
        }
        Err(Error::new("each step of this fold gives a value of a new type")
            .with_help("to add an item to a list, write `so_far + [x]`")
            .into())
    }
}

/// Whether the language has a function, an aggregate or a form with this name.
pub fn is_built_in(name: &str) -> bool {
    functions::function(name).is_some()
        || functions::aggregate(name).is_some()
        || FORMS.iter().any(|form| form.name == name)
}

/// A call of a built-in function, with its arguments checked and converted.
pub fn function_call(function: &'static Function, arguments: Vec<Expr>, span: Span) -> Result<Expr> {
    let (arguments, ty) = check_arguments(|types| function.check(types), arguments)?;
    let types: Vec<_> = arguments.iter().map(|argument| argument.ty.clone()).collect();
    let values: Vec<_> = arguments.iter().map(Expr::as_constant).collect();
    let ty = function.check_constants(&types, &values, ty)?;
    Ok(Expr::new(Operation::Call(function), arguments, ty, span))
}

/// Checks the types of a call. Returns its arguments, converted where needed, and the type of its result.
pub fn check_arguments(
    check: impl Fn(&[Type]) -> Result<Signature>,
    arguments: Vec<Expr>,
) -> Result<(Vec<Expr>, Type)> {
    let signature = check(&arguments.iter().map(|argument| argument.ty.clone()).collect::<Vec<_>>())?;
    let convert = |(argument, ty): (Expr, &Type)| argument.convert_to(ty);
    Ok((arguments.into_iter().zip(&signature.parameters).map(convert).collect(), signature.result))
}

pub fn wrong_arguments(name: &str) -> Error {
    let error = Error::new(format!("`{name}` cannot take these arguments"));
    match FORMS.iter().find(|form| form.name == name) {
        Some(help) => error.with_help(format!("it is written `{}`, as in `{}`", help.usage, help.example)),
        None => error,
    }
}
