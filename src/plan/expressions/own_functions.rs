//! Binds calls of the script's own functions, their parameters, and functions that are passed by name.

use super::ExprBinder;
use crate::error::{Error, Result, Span};
use crate::expr::Expr;
use crate::plan::binder::BindResult;
use crate::plan::expansion::Callee;
use crate::plan::names::{Definition, Gives, Scope, VisibleFields, name_expr};
use crate::plan::rows::NamedExpr;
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
            if is_for_other_rows && !names.fields_in(argument).is_empty() {
                names.marked_argument(argument, VisibleFields::WhereUsed)
            } else {
                Definition::argument(argument, self.scope.clone())
            }
        };
        let arguments = arguments.iter().map(define).collect();
        let (body, scope) = self.binder.expand(callee, (name, span), arguments, names)?;
        self.bind_in(scope, &body)
    }

    /// Binds a parameter or a local `let`, which stands for `value`.
    pub(super) fn argument(&mut self, name: &Name, value: &tree::Expr, scope: &Scope) -> BindResult<Expr> {
        if let Some(key) = self.key_made_for(name) {
            return Ok(key);
        }
        if let Some(field) = self.rows.field_made_for(name, &self.scope.names) {
            return self.field(&field);
        }
        if scope.fields != VisibleFields::WhereUsed {
            return self.bind_in(scope.clone(), value);
        }
        self.bind_in(Scope { names: scope.names.clone(), fields: VisibleFields::OfStage(self.stage) }, value)
    }

    /// In `reduce label = f"{k}: {count()}" by k`, the first `k` is the key that this stage makes from the argument.
    fn key_made_for(&self, parameter: &Name) -> Option<Expr> {
        let is_made = |key: &NamedExpr| key.name == parameter.text && key.value.as_field().is_none();
        self.find_group_key(parameter.span, is_made).filter(|_| self.scope.names.is_row_argument(parameter))
    }

    /// Refuses `where city == city` if `city` is a parameter. One side was meant as the field that it hides.
    pub(super) fn refuse_hidden_field(&self, left: &tree::Expr, right: &tree::Expr) -> Result<()> {
        let (ExprKind::Name(name), ExprKind::Name(other)) = (&left.kind, &right.kind) else { return Ok(()) };
        let is_passed_to_stage = !std::ptr::eq(self.scope.names.as_written(left).0, left);
        if name.text != other.text || other.is_field || !is_passed_to_stage || !self.has_field(name) {
            return Ok(());
        }
        Err(Error::new(format!(
            "both sides are the parameter `{}`, which hides the field of that name",
            name.text
        ))
        .with_help("give the parameter another name, such as `wanted`"))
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
        let name = function.clone();
        let kind = match &parameters[..] {
            // As a method, `sum` works on a list and not on the rows of a group.
            [only] => ExprKind::Method { subject: Box::new(name_expr(only)), name, arguments: Vec::new() },
            _ => ExprKind::Call { name, arguments: parameters.iter().map(name_expr).collect() },
        };
        let call = tree::Expr { kind, span };
        Some(tree::Expr { kind: ExprKind::Lambda { parameters, body: Box::new(call) }, span })
    }

    pub(super) fn has_field(&self, name: &Name) -> bool {
        self.rows.find_field(&name.text).is_some()
    }

    /// A field of this row that an expression names itself. One that came through a parameter does not count.
    fn field_in(&self, expr: &tree::Expr) -> Option<Name> {
        self.scope.names.fields_in(expr).into_iter().find(|name| !name.is_field && self.has_field(name))
    }
}

pub(super) fn field_of_other_rows(field: &Name) -> Error {
    Error::new(format!("`{}` is a field of this row, which an inner pipeline cannot see", field.text))
        .at(field.span)
        .with_help(format!(
            "to compare each row with other rows, use `join`\nif you mean the field of the other rows, call the `fn` as a stage: `(rows | name({}))`",
            field.text
        ))
}
