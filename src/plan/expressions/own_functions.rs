//! Binds calls of the script's own functions, their parameters, and functions that are passed by name.

use super::ExprBinder;
use crate::error::{Error, Result, Span};
use crate::expr::Expr;
use crate::plan::Node;
use crate::plan::binder::BindResult;
use crate::plan::expansion::Callee;
use crate::plan::names::{Definition, Gives, Scope, VisibleFields, name_expr};
use crate::syntax::tree::{self, ExprKind, Name};

impl ExprBinder<'_, '_> {
    pub(super) fn call_own(
        &mut self,
        callee: Callee,
        name: &Name,
        arguments: &[&tree::Expr],
        span: Span,
    ) -> BindResult<Expr> {
        let names = &self.scope.names;
        let is_over_rows = callee.scope.names.gives(callee.parameters, callee.body) == Gives::Rows
            || arguments.iter().any(|argument| names.means_rows(argument));
        let define = |argument: &&tree::Expr| {
            // A field of this row must not turn into a field of other rows that has the same name.
            let is_for_other_rows = is_over_rows && self.sees_fields() && self.field_in(argument).is_none();
            match names.argument_over_rows(argument) {
                Definition::Argument { scope, .. }
                    if scope.fields == VisibleFields::WhereUsed && is_for_other_rows =>
                {
                    Definition::argument(argument, scope)
                }
                _ => Definition::argument(argument, self.scope.clone()),
            }
        };
        let arguments = arguments.iter().map(define).collect();
        let (body, scope) = self.binder.expand(callee, (name, span), arguments, names)?;
        self.bind_in(scope, &body)
    }

    /// Binds a parameter or a local `let`, which stands for `value`.
    pub(super) fn argument(&mut self, name: &Name, value: &tree::Expr, scope: &Scope) -> BindResult<Expr> {
        if scope.fields != VisibleFields::WhereUsed {
            return self.bind_in(scope.clone(), value);
        }
        // In `rows | count by k | sort by k`, the second `k` is the field that `count` has made from the argument.
        if is_made_in_call(&self.rows.node, name) && !scope.names.fields_in(value).is_empty() {
            return self.field(name);
        }
        self.bind_in(Scope { names: scope.names.clone(), fields: VisibleFields::OfStage(self.stage) }, value)
    }

    /// Fails if a field of this row is passed to a function or a local `let` over other rows.
    pub(super) fn refuse_passed_fields(&self, rows: &tree::Expr) -> Result<()> {
        let passed = match &rows.kind {
            ExprKind::Call { arguments, .. } => &arguments[..],
            ExprKind::Let { value, body, .. } => {
                self.refuse_passed_fields(body)?;
                std::slice::from_ref(&**value)
            }
            _ => &[],
        };
        match passed.iter().find_map(|argument| self.field_in(argument)) {
            Some(field) => Err(field_of_other_rows(&field)),
            None => Ok(()),
        }
    }

    /// For `xs.fold(add)`, gives the lambda `(a, b) => add(a, b)`.
    pub(super) fn lambda_for_named_function(&self, written: &tree::Expr, count: usize) -> Option<tree::Expr> {
        let (ExprKind::Name(function), span) = (&written.kind, written.span) else { return None };
        let parameter = |name: &&str| {
            Name::new(if *name == function.text { format!("{name}_") } else { name.to_string() }, span)
        };
        let parameters: Vec<_> =
            if count == 1 { &["x"][..] } else { &["a", "b"] }.iter().map(parameter).collect();
        // As a method, `sum` works on a list and not on the rows of a group.
        let subject = Box::new(name_expr(&parameters[0]));
        let arguments = parameters[1..].iter().map(name_expr).collect();
        let call = tree::Expr { kind: ExprKind::Method { subject, name: function.clone(), arguments }, span };
        Some(tree::Expr { kind: ExprKind::Lambda { parameters, body: Box::new(call) }, span })
    }

    pub(super) fn has_field(&self, name: &Name) -> bool {
        self.rows.find_exact(&name.text).or_else(|| self.rows.find_loose(&name.text)).is_some()
    }

    /// A field of this row that an expression names itself. One that came through a parameter does not count.
    fn field_in(&self, expr: &tree::Expr) -> Option<Name> {
        self.scope.names.fields_in(expr).into_iter().find(|name| !name.is_field && self.has_field(name))
    }
}

/// Whether the rows have a field with this name, which a stage of the same `fn` has made.
fn is_made_in_call(node: &Node, name: &Name) -> bool {
    let nodes = std::iter::successors(Some(node), |node| node.inputs.first().map(|input| &**input));
    let has_field = |node: &&Node| node.visible().any(|(_, field)| field.name == name.text);
    nodes
        .take_while(has_field)
        .last()
        .is_some_and(|maker| maker.span.call == name.span.call && maker.span.call != 0)
}

pub(super) fn field_of_other_rows(field: &Name) -> Error {
    Error::new(format!("`{}` is a field of this row, which an inner pipeline cannot see", field.text))
        .at(field.span)
        .with_help(format!(
            "to compare each row with other rows, use `join`\nif you mean the field of the other rows, call the `fn` as a stage: `(rows | name({}))`",
            field.text
        ))
}
