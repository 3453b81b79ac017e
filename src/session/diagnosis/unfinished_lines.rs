//! A line that ends with `|` or an operator, and a pipeline in the next line, are one statement to the parser.
//! This finds such lines where that cannot have been meant.

use super::trees::function_named;
use super::{Checker, Code};
use crate::error::Span;
use crate::plan::Names;
use crate::syntax::parts::{NameRole, Part, is_local};
use crate::syntax::possible_statement_starts;
use crate::syntax::tree::{Expr, ExprKind, Name, Operator, Stage, StageKind, Statement, StatementKind};

impl Checker<'_> {
    /// If a statement has swallowed the next one, this reports the unfinished line and gives the two statements.
    pub(super) fn split_at_unfinished_line(
        &mut self,
        statement: &Statement,
        names: &Names,
    ) -> Option<Vec<Statement>> {
        let starts = possible_statement_starts(self.session.source(), statement.span);
        if starts.is_empty() || self.findings.skipped.iter().any(|&skipped| statement.span.covers(skipped)) {
            return None;
        }
        let start = match &statement.kind {
            StatementKind::Evaluate(value) => self.refused_start(starts, None, value, names),
            StatementKind::Let { name, value } => self.refused_start(starts, Some(name), value, names),
            StatementKind::Function { name, parameters, body } => {
                let place = self.impossible_use(name, parameters, body, names)?;
                let start = starts
                    .into_iter()
                    .rfind(|&start| start.start <= place.start && !starts_stage(start, body, names));
                start.filter(|&start| !reads_parameter(body, parameters, start))
            }
            _ => None,
        }?
        .start;
        let source = self.session.source();
        let mut parts = self.findings.parse(&source[..start], statement.span.start);
        parts.extend(self.findings.parse(&source[..statement.span.end], start));
        Some(parts)
    }

    /// Among the starts of lines, the one at which the binder refuses a value. `own_name` is that of its `let`.
    fn refused_start(
        &mut self,
        mut starts: Vec<Span>,
        own_name: Option<&Name>,
        value: &Expr,
        names: &Names,
    ) -> Option<Span> {
        starts.retain(|&start| {
            let word = self.text(start);
            own_name.is_some_and(|name| name.text == word)
                || matches!(word, "range" | "[")
                || names.defined(false).any(|name| name == word)
        });
        if starts.is_empty() {
            return None;
        }
        let place = self.probe(value, names).err()?.span?;
        starts.into_iter().find(|start| (place.start..place.end).contains(&start.start))
    }

    /// A body cannot be bound without arguments. But whatever they are, a `fn` cannot call itself, a `let` is not a
    /// stage, and arithmetic with rows is not a source. This gives the first place where the body has one of those.
    fn impossible_use(
        &mut self,
        function: &Name,
        parameters: &[Name],
        body: &Expr,
        names: &Names,
    ) -> Option<Span> {
        let call = ExprKind::Call { name: function.clone(), arguments: Vec::new() };
        let outcome = self.probe(&Expr { kind: call, span: function.span }, names);
        let is_new_function = outcome.is_err_and(|error| Code::of(&error) == Code::UnknownFunction);
        let mut places = Vec::new();
        body.clone().visit_parts(&mut |part, locals| {
            let is_outer = |name: &Name| !is_local(name, parameters) && !is_local(name, locals);
            match part {
                Part::Expr(Expr {
                    kind: ExprKind::Call { name, .. } | ExprKind::Method { name, .. },
                    ..
                }) if is_new_function && name.text == function.text && is_outer(name) => {
                    places.push(name.span);
                }
                Part::Stage(Stage { kind: StageKind::Own { name, .. }, .. })
                    if is_outer(name)
                        && function_named(&name.text, names).is_none()
                        && (name.text == function.text
                            || names.defined(false).any(|known| known == name.text)) =>
                {
                    places.push(name.span);
                }
                Part::Expr(Expr { kind: ExprKind::Pipeline { source, .. }, .. }) => {
                    if let ExprKind::Binary(operator, _, right) = &source.kind
                        && *operator != Operator::Coalesce
                        && matches!(&right.kind, ExprKind::Name(name) if is_outer(name))
                        && names.means_rows(right)
                    {
                        places.push(right.span);
                    }
                }
                _ => {}
            }
        });
        places.into_iter().min_by_key(|place| place.start)
    }
}

/// Whether a value reads a parameter at or after `start`. Then that part belongs to the `fn`. In a pipeline, the
/// name could also be that of a field.
fn reads_parameter(body: &Expr, parameters: &[Name], start: Span) -> bool {
    let mut is_read = false;
    body.clone().visit_parts(&mut |part, _| {
        is_read |= matches!(part, Part::Name(name, NameRole::Value) if name.span.start >= start.start && is_local(name, parameters));
    });
    is_read && !matches!(body.kind, ExprKind::Pipeline { .. })
}

/// Whether a line of a `fn` goes on with a real stage, as it does if each line ends with `|`.
fn starts_stage(start: Span, body: &Expr, names: &Names) -> bool {
    let ExprKind::Pipeline { stages, .. } = &body.kind else { return false };
    stages.iter().filter(|stage| stage.span.start == start.start).any(|stage| match &stage.kind {
        StageKind::Own { name, .. } => function_named(&name.text, names).is_some(),
        _ => true,
    })
}
