//! Goes through a pipeline that has mistakes, one stage at a time.

use super::Checker;
use super::doubts::{Doubt, GuessedTypes};
use super::findings::Function;
use super::independence::Trust;
use super::stand_ins::{Rows, uses_key, without_fields};
use super::trees::{function_with, has_hole, last_stage, null, pipeline, stage_alone};
use crate::error::Span;
use crate::plan::{DefinedKind, Names};
use crate::syntax::parts::Part;
use crate::syntax::tree::{Expr, ExprKind, Grouping, Name, Stage, StageKind, Statement, StatementKind};

/// A probe binds all the stages before it too. So a long pipeline is first tried in steps of this size.
const STAGES_PER_PROBE: usize = 32;

/// Where an expression stands.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    /// It must give rows.
    Source,
    /// It is a statement or the value of a `let`, and may give rows or a value.
    Alone,
    /// It is the body of a `fn`. What is allowed there, such as an aggregate, depends on the caller.
    Body,
}

impl Checker<'_> {
    /// Reports the mistakes of an expression. It gives the expression without them, if that still has the right fields.
    pub(super) fn examine(&mut self, expr: &Expr, position: Position, names: &Names) -> Option<Rows> {
        match &expr.kind {
            ExprKind::Pipeline { source, stages } => {
                let rows = self.examine(source, Position::Source, names);
                stages
                    .chunks(STAGES_PER_PROBE)
                    .fold(rows, |rows, stages| self.examine_stages(rows, stages, names))
            }
            ExprKind::Let { name, value, body }
                if position == Position::Source || may_give_rows(body, names) =>
            {
                self.examine_local_let(name, value, body, expr.span, position, names)
            }
            ExprKind::Name(name) if let Some(doubt) = self.findings.doubts.about(&name.text, names) => {
                match doubt {
                    Doubt::Repaired(guesses) => {
                        Some(Rows { guesses: guesses.clone(), ..Rows::new(expr.clone()) })
                    }
                    Doubt::Unknown => None,
                }
            }
            _ => self.examine_value(expr, position, names),
        }
    }

    /// Examines an expression that is not a pipeline, though it may have pipelines in it.
    fn examine_value(&mut self, expr: &Expr, position: Position, names: &Names) -> Option<Rows> {
        let mut value = expr.clone();
        self.examine_inner_pipelines(&mut value, expr.span, None, names);
        self.findings.doubts.cut_out(&mut value, names);
        let is_whole = !has_hole(&mut value);
        let tree =
            if position == Position::Source { pipeline(value.clone(), Vec::new()) } else { value.clone() };
        let guessed = if position == Position::Body { GuessedTypes::All } else { GuessedTypes::None };
        if let Some(mut remainder) = self.search(tree, expr.span, Trust::Names(&guessed), names)
            && is_whole
            && !has_hole(&mut remainder.tree)
        {
            return Some(Rows::new(value));
        }
        self.check_calls(expr.clone(), expr.span, names);
        None
    }

    fn examine_local_let(
        &mut self,
        name: &Name,
        value: &Expr,
        body: &Expr,
        span: Span,
        position: Position,
        names: &Names,
    ) -> Option<Rows> {
        // A value may read the fields of the stage that uses it, so it cannot be checked by itself.
        let known = if may_give_rows(value, names) {
            self.examine(value, Position::Alone, names)
        } else if self.binds(value, names) {
            Some(Rows::new(value.clone()))
        } else {
            self.examine_inner_pipelines(&mut value.clone(), value.span, None, names);
            self.check_calls(value.clone(), value.span, names);
            None
        };
        let value = known.clone().map_or(null(value.span), Rows::into_expr);
        let names = self.with_let(name, known, names);
        let body = self.examine(body, position, &names)?;
        let guesses = body.guesses.clone();
        let kind =
            ExprKind::Let { name: name.clone(), value: Box::new(value), body: Box::new(body.into_expr()) };
        Some(Rows { guesses, ..Rows::new(Expr { kind, span }) })
    }

    fn examine_stages(&mut self, rows: Option<Rows>, stages: &[Stage], names: &Names) -> Option<Rows> {
        if let Some(rows) = &rows
            && stages.len() == STAGES_PER_PROBE
            && !rows.guesses.is_key_guessed
            && self.binds(&rows.followed_by(stages), names)
        {
            return Some(stages.iter().fold(rows.clone(), |rows, stage| rows.after(stage.clone(), false)));
        }
        stages.iter().fold(rows, |rows, stage| self.examine_stage(rows, stage, names))
    }

    fn examine_stage(&mut self, rows: Option<Rows>, stage: &Stage, names: &Names) -> Option<Rows> {
        let mut rows = rows.filter(|rows| !(rows.guesses.is_key_guessed && uses_key(&stage.kind)));
        let mut alone = stage_alone(stage.clone());
        if let Some(rows) = &mut rows {
            // Whether a second `partition` is allowed depends on the stages after it.
            if matches!(stage.kind, StageKind::Partition(_)) {
                rows.stages.retain(|earlier| !matches!(earlier.kind, StageKind::Partition(_)));
            }
            if !self.findings.doubts.affect(&alone, names)
                && let Ok(Some(_)) = self.probe(&trial(rows, stage.clone()), names)
            {
                return Some(rows.clone().after(stage.clone(), false));
            }
        }
        self.examine_inner_pipelines(&mut alone, stage.span, rows.as_ref(), names);
        let can_bind = self.findings.doubts.cut_out(&mut alone, names);
        let after = if can_bind { self.search_stage(rows, alone, names) } else { None };
        self.check_calls(stage_alone(stage.clone()), stage.span, names);
        after
    }

    /// `alone` is a stage whose inner pipelines have no mistakes.
    fn search_stage(&mut self, rows: Option<Rows>, mut alone: Expr, names: &Names) -> Option<Rows> {
        let has_holes = has_hole(&mut alone);
        let stage = last_stage(&mut alone)?.clone();
        if other_source(&stage.kind).is_some_and(|source| has_hole(&mut source.clone())) {
            return rows?.after_broken(&stage, None);
        }
        let Some(rows) = rows else {
            // The body has been checked without rows where it was defined.
            if let StageKind::Own { name, arguments } = &stage.kind
                && function_with(name, arguments.len() + 1, names)
                    .is_some_and(|own| own.kind == DefinedKind::Stage)
            {
                return None;
            }
            return Rows::after_unknown(self.search(
                without_fields(alone, names),
                stage.span,
                Trust::Nothing,
                names,
            )?);
        };
        let tree = trial(&rows, stage.clone());
        if !has_holes && let Ok(Some(_)) = self.probe(&tree, names) {
            return Some(rows.after(stage, false));
        }
        let remainder = self.search(tree, stage.span, Trust::Names(&rows.guesses.types), names);
        if let StageKind::Own { name, arguments } = &stage.kind {
            let own = function_with(name, arguments.len() + 1, names)
                .filter(|own| own.kind == DefinedKind::Stage)?;
            let function = self.findings.functions.get(&own.span)?.clone();
            if self.findings.examined_stages.insert(own.span) {
                self.examine_own_stage(&function, &rows, names);
            }
            return rows.after_broken_call(&function, arguments, stage.span);
        }
        rows.after_broken(&stage, remainder)
    }

    /// The binder has stopped at the first mistake in the body of a `fn`. This looks for more, with the real rows.
    fn examine_own_stage(&mut self, function: &Function, rows: &Rows, names: &Names) {
        let Some((first, others)) = function.parameters.split_first() else { return };
        let with_rows = self.with_let(first, Some(rows.clone()), names);
        let input = Expr { kind: ExprKind::Name(first.clone()), span: first.span };
        let inner = function.names.with_name_from(first, &with_rows);
        let inner =
            self.with_let(first, Some(Rows { guesses: rows.guesses.clone(), ..Rows::new(input) }), &inner);
        let inner = self.with_unknown(others, &inner);
        self.examine(&function.body, Position::Body, &inner);
    }

    /// Examines each `load`, pipeline and source inside `region`, and replaces it by its repaired form or by a hole.
    /// `rows` are those before the stage, if `tree` is a stage.
    fn examine_inner_pipelines(&mut self, tree: &mut Expr, region: Span, rows: Option<&Rows>, names: &Names) {
        let kind = last_stage(tree).map(|stage| &stage.kind);
        let source = kind.and_then(other_source).map(|source| source.span);
        let round = if let Some(StageKind::Repeat { name, .. }) = kind { Some(name.span) } else { None };
        let mut done = None;
        tree.visit_parts(&mut |part, locals| {
            let Part::Expr(expr) = part else { return };
            let is_inside =
                region.covers(expr.span) && !done.is_some_and(|done: Span| done.covers(expr.span));
            let is_inner = match expr.kind {
                ExprKind::Load(_) => expr.span != region,
                ExprKind::Pipeline { .. } => true,
                _ => Some(expr.span) == source,
            };
            if !is_inside || !is_inner {
                return;
            }
            let names = locals.iter().fold(names.clone(), |names, local| {
                self.with_let(local, rows.filter(|_| Some(local.span) == round).cloned(), &names)
            });
            let span = *done.insert(expr.span);
            *expr = match self.examine(expr, Position::Source, &names) {
                Some(inner) if inner.guesses.types == GuessedTypes::None => {
                    Expr { span, ..inner.into_expr() }
                }
                _ => Expr::hole(span),
            };
        });
    }

    fn binds(&mut self, expr: &Expr, names: &Names) -> bool {
        !self.findings.doubts.affect(expr, names) && matches!(self.probe(expr, names), Ok(Some(_)))
    }

    /// Defines a name for repaired rows, or for something unknown.
    pub(super) fn with_let(&mut self, name: &Name, rows: Option<Rows>, names: &Names) -> Names {
        let doubt = rows.as_ref().map_or(Doubt::Unknown, |rows| Doubt::Repaired(rows.guesses.clone()));
        self.findings.doubts.set(name, Some(doubt));
        let value = rows.map_or(null(name.span), Rows::into_expr);
        self.define(StatementKind::Let { name: name.clone(), value }, name.span, names)
    }

    pub(super) fn with_unknown(&mut self, parameters: &[Name], names: &Names) -> Names {
        parameters.iter().fold(names.clone(), |names, parameter| self.with_let(parameter, None, &names))
    }

    /// Adds a definition that the check has made up. It has nothing that could fail.
    pub(super) fn define(&mut self, kind: StatementKind, span: Span, names: &Names) -> Names {
        self.define_only(&Statement { kind, span }, names)
    }
}

/// The pipeline with which a stage is tried. A `combine` must be followed by an aggregate.
fn trial(rows: &Rows, stage: Stage) -> Expr {
    if !matches!(stage.kind, StageKind::Combine(_)) {
        return rows.followed_by(&[stage]);
    }
    let span = Span::new(stage.span.end + 1, stage.span.end + 1);
    let function = Name::new("count", span);
    let kind = StageKind::SingleAggregate { function, argument: None, grouping: Grouping::Unstated };
    let count = Stage { kind, has_try: false, rejects: None, span };
    rows.followed_by(&[stage, count])
}

/// The rows that a stage reads beside its input.
fn other_source(kind: &StageKind) -> Option<&Expr> {
    match kind {
        StageKind::Join { source, .. }
        | StageKind::Union { source, .. }
        | StageKind::Expect { source, .. }
        | StageKind::Repeat { body: source, .. } => Some(source),
        _ => None,
    }
}

fn may_give_rows(expr: &Expr, names: &Names) -> bool {
    match &expr.kind {
        ExprKind::Let { body, .. } => may_give_rows(body, names),
        _ => names.means_rows(expr),
    }
}
