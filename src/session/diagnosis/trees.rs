//! Small questions about syntax trees, and small changes to them.

use crate::data::Value;
use crate::error::Span;
use crate::plan::{Defined, DefinedKind, Names};
use crate::syntax::parts::{NameRole, Part};
use crate::syntax::tree::{Expr, ExprKind, Name, Stage};

/// The start of the names that a probe makes up. A script is very unlikely to have this character.
pub const MADE_UP: char = '\u{fdd0}';

pub fn null(span: Span) -> Expr {
    Expr { kind: ExprKind::Literal(Value::Null), span }
}

pub fn pipeline(source: Expr, stages: Vec<Stage>) -> Expr {
    let span = stages.last().map_or(source.span, |last| source.span.to(last.span));
    Expr { kind: ExprKind::Pipeline { source: Box::new(source), stages }, span }
}

/// A source of one row, with a field that the script does not name.
pub fn made_up_rows(before: Span) -> Expr {
    let span = Span::new(before.start.saturating_sub(1), before.start.saturating_sub(1));
    let record = Expr { kind: ExprKind::Record(vec![(Name::new(MADE_UP, span), null(span))]), span };
    Expr { kind: ExprKind::List(vec![record]), span }
}

/// A stage as an expression, which is what can be visited. [`last_stage`] gives it back.
pub fn stage_alone(stage: Stage) -> Expr {
    pipeline(made_up_rows(stage.span), vec![stage])
}

pub fn last_stage(expr: &mut Expr) -> Option<&mut Stage> {
    if let ExprKind::Pipeline { stages, .. } = &mut expr.kind { stages.last_mut() } else { None }
}

/// The latest `fn` with this name.
pub fn function_named<'a>(name: &str, names: &'a Names) -> Option<Defined<'a>> {
    names.definitions().find(|defined| defined.name == name && is_function(defined))
}

/// The same, if it takes this many arguments.
pub fn function_with<'a>(name: &Name, arguments: usize, names: &'a Names) -> Option<Defined<'a>> {
    function_named(&name.text, names).filter(|defined| defined.parameters.len() == arguments)
}

pub fn is_function(defined: &Defined) -> bool {
    matches!(defined.kind, DefinedKind::Function | DefinedKind::Stage)
}

/// Whether an expression has a value or a function whose name passes the test. A hole has the empty name.
pub fn mentions(expr: &mut Expr, test: impl Fn(&str) -> bool) -> bool {
    let mut is_found = false;
    expr.visit_parts(&mut |part, _| {
        is_found |=
            matches!(part, Part::Name(name, NameRole::Value | NameRole::Function) if test(&name.text));
    });
    is_found
}

pub fn has_hole(expr: &mut Expr) -> bool {
    mentions(expr, str::is_empty)
}

/// Makes a tree that the binder accepts. Each hole becomes a null, which suggests a made-up name for its field.
pub fn fill_holes(mut expr: Expr) -> Expr {
    expr.visit_parts(&mut |part, _| {
        if let Part::Expr(hole) = part
            && hole.is_hole()
        {
            let name = Name::new(format!("{MADE_UP}{}", hole.span.start), hole.span);
            hole.kind = ExprKind::Member(Box::new(null(hole.span)), name);
        }
    });
    expr
}
