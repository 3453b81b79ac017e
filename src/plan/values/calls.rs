//! Calls: of the script's functions, the built-in ones, and the list methods that take a lambda.

use super::Values;
use super::operators::{binary, condition, united};
use crate::data::{Type, Value};
use crate::error::{Error, Result, Span, nearest};
use crate::expr::{Expr, Lambda, Operation, Slot};
use crate::formats::ORIGINS_PER_LOAD;
use crate::functions::{self, Help, Signature};
use crate::plan::Role;
use crate::plan::names::{Definition, Scope};
use crate::plan::quoted_regex::{Use, refuse_quoted_regex};
use crate::plan::sources::{expansion, range_bounds};
use crate::syntax::tree::{self, ExprKind, Name};

/// What looks like a function but is bound here, with its help.
pub static FORMS: [(&str, Help); 7] = [
    (
        "map",
        Help {
            topic: "Lists",
            signature: "xs.map(x => …)",
            summary: "The list with each item replaced.",
            example: ("[1, 2].map(x => x * 10)", "[10,20]"),
        },
    ),
    (
        "filter",
        Help {
            topic: "Lists",
            signature: "xs.filter(x => …)",
            summary: "The items that pass a test.",
            example: ("[1, 2, 3].filter(x => x > 1)", "[2,3]"),
        },
    ),
    (
        "sort_by",
        Help {
            topic: "Lists",
            signature: "xs.sort_by(x => …)",
            summary: "The items in the order of a value computed from each; ties keep their order.",
            example: ("[1, 3, 2].sort_by(x => -x)", "[3,2,1]"),
        },
    ),
    (
        "range",
        Help {
            topic: "Lists",
            signature: "range(start, end)",
            summary: "The whole numbers from `start` up to, but without, `end`: a list, or rows where it starts a pipeline.",
            example: ("range(1, 4).sum()", "6"),
        },
    ),
    (
        "fold",
        Help {
            topic: "Aggregates",
            signature: "fold(x[, start], (so_far, x) => …)",
            summary: "Combines the values in row order, beginning with `start` or else with the first. Skips nulls.",
            example: ("[1, 2, 3].fold((a, b) => a * 10 + b)", "123"),
        },
    ),
    (
        "lag",
        Help {
            topic: "Aggregates",
            signature: "lag(x[, n])",
            summary: "In `scan` only: the value one row back, or `n` rows back; null before there is one.",
            example: ("([5, 8] | scan before = lag(value) | sum before)", "5"),
        },
    ),
    (
        "try",
        Help {
            topic: "Conversions",
            signature: "try(x)",
            summary: "The value, or null where computing it fails.",
            example: ("try(number(\"N/A\")) ?? 0", "0"),
        },
    ),
];

/// How often a fold's or a loop's type may widen, as from `auto` to `number` to `float`.
const MAX_WIDENINGS: usize = 6;

impl Values<'_, '_> {
    pub(super) fn call(
        &mut self,
        name: &Name,
        arguments: &[&tree::Expr],
        is_method: bool,
        scope: &Scope,
        span: Span,
    ) -> Result<Expr> {
        if let Some(entry) = scope.names.find(&name.text, true) {
            let (body, scope) = expansion(entry, name, arguments.iter().copied(), scope)?;
            return self.bind(body, &scope);
        }
        self.check_written_arguments(name, arguments, scope)?;
        if (matches!(&*name.text, "fold" | "lag") || functions::aggregate(&name.text).is_some())
            && !is_method
            && let Some(result) = self.aggregate(name, arguments, scope, span)?
        {
            return Ok(result);
        }
        if let Some(lambda) = Lambda::ALL.into_iter().find(|lambda| lambda.name() == name.text) {
            let list = self.bind(arguments.first().ok_or_else(|| misused(&name.text))?, scope)?;
            return self
                .with_lambda(lambda, list, &arguments[1..], scope, span)
                .map(|bound| self.check_order(bound));
        }
        if name.text != "range"
            && functions::function(&name.text).is_none()
            && functions::aggregate(&name.text).is_none()
        {
            let error = unknown(name, scope);
            return Err(match self.binder.names.find(&name.text, true) {
                Some(_) => error.with_help(
                    "a function can call only those above it, not itself; for a loop, use `repeat` or `fold`",
                ),
                None => error,
            });
        }
        let mut arguments = self.bind_all(arguments.iter().copied(), scope)?;
        if let Some(aggregate) = functions::aggregate(&name.text) {
            return super::aggregates::summary(aggregate, arguments, span)
                .map(|bound| self.check_order(bound));
        }
        match &*name.text {
            "range" => Ok(Expr::new(
                Operation::Range,
                range_bounds(arguments, span)?.into(),
                Type::list_of(Type::Number),
                span,
            )),
            "random" => {
                if arguments.is_empty() {
                    // Each call needs its own seed, or `x = random(), y = random()` would make x equal to y.
                    arguments.push(Expr::integer(-i64::from(scope.names.site(span)), span));
                }
                let mut call = built_in("random", arguments, span)?;
                call.operands.push(self.row_identity(span)?);
                let round =
                    |slot: &Slot| Expr::new(Operation::Slot(slot.clone()), Vec::new(), Type::Number, span);
                call.operands.extend(scope.names.rounds.iter().map(round));
                Ok(call)
            }
            _ => built_in(&name.text, arguments, span).map(|bound| self.check_order(bound)),
        }
    }

    /// Refuses a field's name in quotes, as in `max("price")`, and a regex in quotes.
    fn check_written_arguments(&self, name: &Name, arguments: &[&tree::Expr], scope: &Scope) -> Result<()> {
        // `concat("name", x)` builds a label, and `random(7)` and `range(0, n)` take numbers.
        if scope.stage == Some(self.stage)
            && !matches!(&*name.text, "concat" | "random" | "range")
            && let Some(first) = arguments.first()
        {
            self.rows.refuse_quoted_name(first)?;
        }
        if let (Some(used_as), Some(second)) = (Use::in_function(&name.text), arguments.get(1))
            && let ExprKind::Literal(Value::Text(text, _)) = &second.kind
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
        let wanted = if self.rows.as_loaded { "origin" } else { "row" };
        let column =
            self.rows.fields().iter().rposition(|field| field.role == Role::Hidden && field.name == wanted);
        self.binder.needs_row_numbers |= column.is_none();
        let Some(column) = column else { return Ok(Expr::constant(Value::Null, Type::Number, span)) };
        binary(
            tree::Operator::Modulo,
            self.rows.read(column, span),
            Expr::integer(ORIGINS_PER_LOAD, span),
            span,
        )
    }

    pub(super) fn with_lambda(
        &mut self,
        lambda: Lambda,
        list: Expr,
        arguments: &[&tree::Expr],
        scope: &Scope,
        span: Span,
    ) -> Result<Expr> {
        let item = list.ty.item().ok_or_else(|| {
            Error::new(format!("`{}` needs a list, not {}", lambda.name(), list.ty))
                .with_help("cut text into a list with `split(x, \" \")`")
        })?;
        let list = list.converted(&Type::list_of(item.clone()));
        let (start, written) = match (lambda, arguments) {
            (_, [written]) => (None, written),
            (Lambda::Fold, [start, written]) => (Some(self.bind(start, scope)?), written),
            _ => return Err(misused(lambda.name())),
        };
        let (parameters, body) = match &written.kind {
            ExprKind::Lambda { parameters, body }
                if parameters.len() == 1 + usize::from(lambda == Lambda::Fold) =>
            {
                (parameters, body)
            }
            _ => return Err(misused(lambda.name()).at(written.span)),
        };
        self.lists.truncate(self.variables);
        self.lists.extend(parameters.iter().map(|_| list.clone()));
        let (ty, body) = match lambda {
            Lambda::Map => self
                .body(parameters, &[&item], body, scope)
                .map(|body| (Type::list_of(body.ty.clone()), body))?,
            Lambda::Filter => (list.ty.clone(), condition(self.body(parameters, &[&item], body, scope)?)?),
            Lambda::SortBy => (list.ty.clone(), self.body(parameters, &[&item], body, scope)?),
            Lambda::Fold => self.fold_body(
                parameters,
                start.as_ref().map_or(&item, |start| &start.ty),
                &item,
                body,
                scope,
            )?,
        };
        let operands = [list, body].into_iter().chain(start.map(|start| start.converted(&ty))).collect();
        let names = parameters.iter().map(|parameter| parameter.text.as_str().into()).collect();
        Ok(Expr::new(Operation::Lambda(lambda, names), operands, ty, span))
    }

    fn body(
        &mut self,
        parameters: &[Name],
        types: &[&Type],
        body: &tree::Expr,
        scope: &Scope,
    ) -> Result<Expr> {
        let mut scope = scope.clone();
        for (parameter, &ty) in parameters.iter().zip(types) {
            scope.names = scope.names.with(
                &parameter.text,
                Definition::Variable { level: self.variables, ty: ty.clone(), stage: self.stage },
            );
            self.variables += 1;
        }
        let body = self.bind(body, &scope);
        self.variables -= types.len();
        body
    }

    /// A fold's state goes back into its body, so its type is widened until the body keeps it.
    fn fold_body(
        &mut self,
        parameters: &[Name],
        first: &Type,
        item: &Type,
        body: &tree::Expr,
        scope: &Scope,
    ) -> Result<(Type, Expr)> {
        let mut state = first.clone();
        for _ in 0..MAX_WIDENINGS {
            let bound = self.body(parameters, &[&state, item], body, scope)?;
            let wider = united(&state, &bound.ty, "a fold's start and its steps")?;
            if wider == state {
                let bound = bound.converted(&state);
                return Ok((state, bound));
            }
            state = wider;
        }
        Err(Error::new("each step of this fold gives a value of a new type")
            .with_help("to add an item to a list, write `so_far + [x]`"))
    }
}

/// A checked call of the built-in function of this name.
pub fn built_in(name: &str, arguments: Vec<Expr>, span: Span) -> Result<Expr> {
    let function =
        functions::function(name).ok_or_else(|| Error::new(format!("there is no function `{name}`")))?;
    let (arguments, ty) = fitted(function.check, arguments)?;
    let known: Vec<_> = arguments.iter().map(|argument| (&argument.ty, argument.as_constant())).collect();
    functions::check_time_arguments(name, &known)?;
    Ok(Expr::new(Operation::Call(function), arguments, ty, span))
}

/// Checks a call, and converts its arguments. Also gives the type of its result.
pub(super) fn fitted(
    check: fn(&[Type]) -> Result<Signature>,
    arguments: Vec<Expr>,
) -> Result<(Vec<Expr>, Type)> {
    let signature = check(&arguments.iter().map(|argument| argument.ty.clone()).collect::<Vec<_>>())?;
    let convert = |(argument, ty): (Expr, &Type)| argument.converted(ty);
    Ok((arguments.into_iter().zip(&signature.parameters).map(convert).collect(), signature.result))
}

pub(super) fn misused(name: &str) -> Error {
    let error = Error::new(format!("`{name}` cannot take these arguments"));
    match FORMS.iter().find(|(other, _)| *other == name) {
        Some((_, help)) => {
            error.with_help(format!("it is written `{}`, as in `{}`", help.signature, help.example.0))
        }
        None => error,
    }
}

fn unknown(name: &Name, scope: &Scope) -> Error {
    let built_in = functions::functions()
        .map(|function| function.name)
        .chain(functions::aggregates().map(|aggregate| aggregate.name));
    let known = built_in
        .chain(FORMS.iter().map(|(name, _)| *name))
        .map(|name| -> &str { name })
        .chain(scope.names.listed(true));
    let elsewhere = match &*name.text.to_lowercase() {
        "mean" | "average" => Some("avg"),
        "length" | "size" => Some("len"),
        "int" | "integer" | "to_number" => Some("number"),
        "str" | "string" | "to_string" => Some("text"),
        "strip" => Some("trim"),
        "tokenize" => Some("words"),
        _ => None,
    };
    Error::new(format!("there is no function `{}`", name.text)).at(name.span).with_help(
        match elsewhere.or_else(|| nearest(&name.text, known)) {
            Some(near) if near != name.text => format!("did you mean `{near}`?"),
            _ => format!("define it before this statement with `fn {}(x) = …`", name.text),
        },
    )
}
