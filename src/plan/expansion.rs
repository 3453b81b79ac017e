//! Replaces a call of a script's function by a copy of its body, so that the optimizer never meets a call.
//!
//! In that copy a parameter stands for the argument as it was written, together with the names that the caller
//! could see. So no name in the body can hide a name in an argument.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::binder::Binder;
use super::expressions::is_window_function;
use super::lets::Cache;
use super::made_fields::{PAIR_FIELDS, RowArgument};
use super::names::{Definition, Entry, Names, Scope, VisibleFields};
use crate::data::Value;
use crate::error::{Error, Misuse, Result, Span};
use crate::expr::Lambda;
use crate::functions;
use crate::syntax::parts::{NameRole, Part, is_local};
use crate::syntax::tree::{self, ExprKind, Name, StageKind};
use crate::wording::pluralize;

/// A `fn` or a lambda, with the scope in which it was written.
pub(super) struct Callee<'a> {
    pub parameters: &'a [Name],
    pub body: &'a tree::Expr,
    pub scope: Scope,
}

/// What the name in a call means.
pub(super) enum Called<'a> {
    Script(Callee<'a>),
    /// A built-in function with this name, or none.
    BuiltIn(&'a Name),
}

impl Binder<'_> {
    /// A copy of a function's body, and a scope in which its parameters stand for these arguments. `name` is the
    /// name in the call, and `span` covers the whole call.
    pub(super) fn expand(
        &mut self,
        callee: Callee,
        (name, span): (&Name, Span),
        arguments: Vec<Definition>,
        caller: &Names,
    ) -> Result<(tree::Expr, Scope)> {
        let Callee { parameters, body, mut scope } = callee;
        if arguments.len() != parameters.len() {
            return Err(wrong_argument_count(name, parameters, &arguments));
        }
        scope.names.call = caller.call_number(name.span);
        scope.names.rounds = caller.rounds.clone();
        scope.names.innermost_round = caller.innermost_round;
        let mut passed_fields = HashMap::new();
        for (parameter, argument) in parameters.iter().zip(arguments) {
            passed_fields.extend(passed_field(&argument).map(|field| (parameter.text.as_str(), field)));
            scope.names = scope.names.with(parameter, argument);
        }

        let mut body = body.clone();
        let call = self.planner.call_sites.number(span);
        let mut size = 0;
        body.visit_parts(&mut |mut part, _| {
            part.span_mut().call = call;
            size += 1;
        });
        // Copying a part takes much less time than binding it.
        self.budget.count_work(size / 4, span)?;
        if !passed_fields.is_empty() {
            insert_fields(&mut body, &passed_fields, &scope.names);
        }
        Ok((body, scope))
    }
}

impl Names {
    /// What is called by this name. A parameter can stand for a function, unless its argument `is_field`.
    pub(super) fn called<'a>(&'a self, name: &'a Name, is_field: impl Fn(&Name) -> bool) -> Called<'a> {
        if let Some(Entry { definition: Definition::Argument { value, scope, .. }, .. }) = self.meaning(name)
        {
            let (value, scope) = scope.original_argument(value);
            match &value.kind {
                ExprKind::Lambda { parameters, body } => {
                    return Called::Script(Callee { parameters, body, scope: scope.clone() });
                }
                // In `fn f(len) = len(len)`, the parameter is a value, and the call is that of the built-in function.
                ExprKind::Name(passed)
                    if !self.has_function(&name.text)
                        || scope.names.has_function(&passed.text)
                            && scope.names.find(&passed.text).is_none()
                            && !is_field(passed) =>
                {
                    return scope.names.named_function(passed);
                }
                _ => {}
            }
        }
        self.named_function(name)
    }

    fn named_function<'a>(&'a self, name: &'a Name) -> Called<'a> {
        match self.find_function(&name.text) {
            Some(Entry { definition: Definition::Function { parameters, body, .. }, outer, .. }) => {
                let scope = Scope { names: outer.clone(), fields: VisibleFields::None };
                Called::Script(Callee { parameters, body, scope })
            }
            _ => Called::BuiltIn(name),
        }
    }

    fn has_function(&self, name: &str) -> bool {
        self.find_function(name).is_some() || super::expressions::is_built_in(name)
    }

    /// The names in an expression that nothing defines, so that they can only be fields.
    pub(super) fn fields_in(&self, expr: &tree::Expr) -> Vec<Name> {
        let mut fields = Vec::new();
        visit_outer_parts(expr, &mut |part| {
            if let Part::Name(name, NameRole::Value) = part
                && self.meaning(name).is_none()
            {
                fields.push(name.clone());
            }
        });
        fields
    }

    /// Whether an expression reads a field, also through a parameter, or has a call such as `count()`.
    fn depends_on_rows(&self, expr: &tree::Expr) -> bool {
        let mut depends = false;
        visit_outer_parts(expr, &mut |part| {
            depends |= match part {
                Part::Name(name, NameRole::Value) => {
                    self.meaning(name).is_none() || self.is_row_argument(name)
                }
                Part::Expr(tree::Expr { kind: ExprKind::Call { name, arguments }, .. })
                    if arguments.is_empty() =>
                {
                    functions::aggregate(&name.text).is_some() || is_window_function(&name.text)
                }
                _ => false,
            }
        });
        depends
    }

    /// An argument of a function over rows, from which the body may [make a field](super::made_fields).
    pub(super) fn marked_argument(&self, value: &tree::Expr, fields: VisibleFields) -> Definition {
        let mark = self.depends_on_rows(value).then(|| Arc::new(RowArgument));
        let scope = Scope { names: self.clone(), fields };
        Definition::Argument { value: value.clone(), scope, cache: Cache::default(), mark }
    }

    /// The regex that an expression is, also if it is passed through parameters.
    pub(super) fn written_regex<'a>(&'a self, expr: &'a tree::Expr) -> Option<&'a tree::Expr> {
        let value = self.argument_named(expr).map_or(expr, |(value, scope)| scope.original_argument(value).0);
        matches!(value.kind, ExprKind::Literal(Value::Regex(_))).then_some(value)
    }

    /// Whether these are the names in the body of a `fn` or of a local `let`.
    pub(super) fn has_arguments(&self) -> bool {
        self.entries().any(|entry| matches!(entry.definition, Definition::Argument { .. }))
    }

    pub(super) fn is_argument(&self, name: &Name) -> bool {
        self.meaning(name).is_some_and(|entry| matches!(entry.definition, Definition::Argument { .. }))
    }

    /// What a parameter or local `let` stands for in a function over rows. If the expression reads fields, they are
    /// those of the stage that uses it.
    pub(super) fn argument_over_rows(&self, value: &tree::Expr) -> Definition {
        let is_passed_on = matches!(&value.kind, ExprKind::Name(name) if self.is_row_argument(name));
        let reads_fields = is_passed_on || !self.fields_in(value).is_empty();
        let fields = if reads_fields { VisibleFields::WhereUsed } else { VisibleFields::None };
        self.marked_argument(value, fields)
    }

    /// If an expression is a parameter whose argument is read where it is used: that argument, and its names.
    /// This is for the stages and checks that look at how an expression is written.
    pub(super) fn as_written<'a>(&'a self, expr: &'a tree::Expr) -> (&'a tree::Expr, &'a Self) {
        match self.argument_named(expr) {
            Some((value, scope)) if scope.fields == VisibleFields::WhereUsed => scope.names.as_written(value),
            _ => (expr, self),
        }
    }

    fn argument_named(&self, expr: &tree::Expr) -> Option<(&tree::Expr, &Scope)> {
        let ExprKind::Name(name) = &expr.kind else { return None };
        let Definition::Argument { value, scope, .. } = &self.meaning(name)?.definition else { return None };
        Some((value, scope))
    }
}

impl Scope {
    /// Follows an argument that is only passed on, back to the place where it was written.
    pub fn original_argument<'a>(&'a self, value: &'a tree::Expr) -> (&'a tree::Expr, &'a Self) {
        let mut found = (value, self);
        while let Some(earlier) = found.1.names.argument_named(found.0) {
            found = earlier;
        }
        found
    }
}

/// Visits the parts of an expression, except for its local names. An inner pipeline has other rows, so it is left
/// out too.
fn visit_outer_parts(expr: &tree::Expr, visit: &mut dyn FnMut(Part)) {
    expr.clone().visit_parts(&mut |part, locals| match part {
        Part::Expr(tree::Expr { kind: kind @ ExprKind::Pipeline { .. }, .. }) => {
            *kind = ExprKind::Literal(Value::Null);
        }
        Part::Name(name, _) if !name.is_field && is_local(name, locals) => {}
        part => visit(part),
    });
}

/// The field that an argument names, if it is only the name of a field.
fn passed_field(argument: &Definition) -> Option<Name> {
    let Definition::Argument { value, scope, .. } = argument else { return None };
    let (value, scope) = scope.original_argument(value);
    match &value.kind {
        ExprKind::Name(name)
            if scope.fields == VisibleFields::WhereUsed && scope.names.meaning(name).is_none() =>
        {
            Some(Name { is_field: true, ..name.clone() })
        }
        _ => None,
    }
}

/// Writes the name of each passed field in the place of its parameter. Then it also works where a stage wants a
/// name and not a value, as in `drop f` and `set f = …`.
fn insert_fields(body: &mut tree::Expr, fields: &HashMap<&str, Name>, names: &Names) {
    // The name may mean a function of the caller. So where a function can be passed on, the parameter stays.
    let mut passed_on = HashSet::new();
    // In `emit key, value | reduce sum(value)`, the last `value` is that of the pairs.
    let mut end_of_first_emit = usize::MAX;
    let mut replaced = HashSet::new();
    body.visit_parts(&mut |part, locals| {
        let (callee, arguments) = match part {
            Part::Expr(tree::Expr {
                kind: ExprKind::Call { name, arguments } | ExprKind::Method { name, arguments, .. },
                ..
            })
            | Part::Stage(tree::Stage { kind: StageKind::Own { name, arguments }, .. }) => {
                (name, &arguments[..])
            }
            Part::Stage(stage) if stage.kind.gives_pairs() => {
                end_of_first_emit = end_of_first_emit.min(stage.span.end);
                return;
            }
            Part::Name(name, NameRole::Value | NameRole::Field) => {
                let is_of_pair = name.span.start >= end_of_first_emit && PAIR_FIELDS.contains(&&*name.text);
                if let Some(field) = fields.get(name.text.as_str())
                    && !is_of_pair
                    && !is_local(name, locals)
                    && !passed_on.contains(&name.span)
                {
                    replaced.insert(std::mem::replace(name, field.clone()).text);
                }
                return;
            }
            _ => return,
        };
        if names.find_function(&callee.text).is_some() || names.find(&callee.text).is_some() {
            passed_on.extend(arguments.iter().map(|argument| argument.span));
        } else if Lambda::ALL.iter().any(|lambda| lambda.name() == callee.text) {
            passed_on.extend(arguments.last().map(|argument| argument.span));
        }
    });
    // A parameter that stands for a field is no function, even if the field is called `sum` or `count`.
    body.visit_parts(&mut |part, locals| {
        if let Part::Name(name, NameRole::Function | NameRole::Label) = part {
            name.is_field |= replaced.contains(&name.text) && !is_local(name, locals);
        }
    });
}

fn wrong_argument_count(name: &Name, parameters: &[Name], arguments: &[Definition]) -> Error {
    let written: Vec<_> = parameters.iter().map(|parameter| parameter.text.as_str()).collect();
    let mut help = format!("it is defined as `{}({})`", name.text, written.join(", "));
    let is_stage = matches!(arguments.first(), Some(Definition::Input(_)));
    if let (true, [rows, others @ ..]) = (is_stage, &written[..]) {
        help += &format!("; `{rows}` comes from the `|`, so write `| {}({})`", name.text, others.join(", "));
    }
    let given = pluralize(arguments.len() - usize::from(is_stage), "argument");
    let wanted = parameters.len().saturating_sub(usize::from(is_stage));
    Error::new(format!("`{}` is given {given}, but takes {wanted}", name.text))
        .with_misuse(Misuse::ArgumentCount)
        .at(name.span)
        .with_help(help)
}
