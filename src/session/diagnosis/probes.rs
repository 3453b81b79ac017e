//! Finds the mistakes in one stage or expression: it binds it, cuts out the part that fails, and binds it again.

use super::independence::Trust;
use super::trees::{MADE_UP, fill_holes, function_with, has_hole, last_stage};
use super::{Checker, Code, no_queries};
use crate::error::{Error, Kind, Result, Span};
use crate::functions;
use crate::plan::{Names, Plan};
use crate::syntax::parts::{Part, is_local};
use crate::syntax::tree::{Expr, ExprKind, Selector, StageKind, Statement, StatementKind};

/// What is left of a tree when it has no more mistakes.
pub struct Remainder {
    pub tree: Expr,
    /// Whether the name of an output field comes from a hole.
    pub has_unknown_field: bool,
}

impl Checker<'_> {
    /// Binds a tree that may have holes. It gives `None` if something that the binder needs is not known.
    pub(super) fn probe(&mut self, tree: &Expr, names: &Names) -> Result<Option<Plan>> {
        self.findings.probed_bytes += tree.span.end - tree.span.start;
        if self.findings.is_out_of_probes() || self.session.host().check_cancelled().is_err() {
            return Ok(None);
        }
        let mut tree = tree.clone();
        self.findings.catalog.set_locked(has_hole(&mut tree));
        // Without its broken `where`, a pipeline has other rows. So a query would find the wrong fields or errors.
        let runner = self.session.planner.query_runner.replace(no_queries());
        let plan = self.plan_without_effects(fill_holes(tree), names);
        self.session.planner.query_runner = runner;
        self.findings.catalog.set_locked(false);
        plan
    }

    /// Checks an expression as a statement, but notes no output. It does not search JSON only to print all its keys.
    pub(super) fn plan_without_effects(&mut self, expr: Expr, names: &Names) -> Result<Option<Plan>> {
        let planner = &mut self.session.planner;
        let (outputs, trusts_sample) = (planner.pending_outputs.len(), planner.trusts_sample);
        planner.trusts_sample = true;
        let statement = Statement { span: expr.span, kind: StatementKind::Evaluate(expr) };
        let checked = self.session.check_statement(&statement, names);
        self.session.planner.pending_outputs.truncate(outputs);
        self.session.planner.trusts_sample = trusts_sample;
        match checked {
            Err(error) if error.kind == Kind::Cancelled => Ok(None),
            checked => Ok(checked?.1.and_then(|checked| checked.plan)),
        }
    }

    /// Reports the mistakes in the part of `tree` that lies in `region`. The rest of the tree has none.
    pub(super) fn search(
        &mut self,
        mut tree: Expr,
        region: Span,
        mut trust: Trust,
        names: &Names,
    ) -> Option<Remainder> {
        loop {
            let error = match self.probe(&tree, names) {
                Ok(plan) => {
                    let has_unknown_field = plan?.fields().iter().any(|(name, _)| name.contains(MADE_UP));
                    return Some(Remainder { tree, has_unknown_field });
                }
                Err(error) => error.at(region),
            };
            let places: Vec<_> = error.span.into_iter().chain(self.session.callers(error.span?)).collect();
            let Some(&place) = places.iter().find(|&&place| region.covers(place)) else {
                // It is in a `let` that could not be checked by itself, or in a stage that must be the last.
                if !places.iter().any(|&place| tree.span.covers(place)) && !has_hole(&mut tree) {
                    self.report(error);
                }
                return None;
            };
            if trust.allows(self.code_of(&error), &error, &mut tree, region, place)
                && !has_made_up_name(&error)
            {
                self.report(error);
            }
            let place = join_condition_at(&mut tree, region, place).unwrap_or(place);
            if remove_from_list(&mut tree, region, place) {
                trust = trust.without_types();
            } else if !cut_out(&mut tree, region, place) {
                return None;
            }
        }
    }

    /// Checks what does not depend on the arguments of a call: that the function exists, and takes that many.
    /// This reaches the calls inside parts that were cut out. Inner pipelines have been checked by themselves.
    pub(super) fn check_calls(&mut self, mut tree: Expr, region: Span, names: &Names) {
        tree.visit_parts(&mut |part, locals| {
            let Part::Expr(expr) = part else { return };
            if !region.covers(expr.span) {
                return;
            }
            let holes =
                |arguments: &[Expr]| arguments.iter().map(|argument| Expr::hole(argument.span)).collect();
            let (name, kind) = match &expr.kind {
                ExprKind::Call { name, arguments } => {
                    (name, ExprKind::Call { name: name.clone(), arguments: holes(arguments) })
                }
                ExprKind::Method { subject, name, arguments } => {
                    let subject = Box::new(Expr::hole(subject.span));
                    (name, ExprKind::Method { subject, name: name.clone(), arguments: holes(arguments) })
                }
                ExprKind::Pipeline { .. } => return *expr = Expr::hole(expr.span),
                _ => return,
            };
            let count = match &kind {
                ExprKind::Call { arguments, .. } => arguments.len(),
                ExprKind::Method { arguments, .. } => arguments.len() + 1,
                _ => 0,
            };
            if function_with(name, count, names).is_some()
                || is_local(name, locals)
                || self.findings.doubts.is_unusable(&name.text, names)
            {
                return;
            }
            // An aggregate takes other arguments in a group than on a list.
            let is_aggregate = functions::aggregate(&name.text).is_some();
            if let Err(error) = self.probe(&Expr { kind, span: expr.span }, names)
                && let code = Code::of(&error)
                && (code == Code::UnknownFunction || code == Code::ArgumentCount && !is_aggregate)
            {
                self.report(error);
            }
        });
    }
}

fn has_made_up_name(error: &Error) -> bool {
    error.message.contains(MADE_UP) || error.help.as_ref().is_some_and(|help| help.contains(MADE_UP))
}

/// Puts a hole in the place of the smallest expression around `place` that is not a hole yet, if there is one.
fn cut_out(tree: &mut Expr, region: Span, place: Span) -> bool {
    let is_candidate = |expr: &Expr| region.covers(expr.span) && expr.span.covers(place) && !expr.is_hole();
    let mut candidates = 0;
    tree.visit_parts(&mut |part, _| {
        candidates += usize::from(matches!(part, Part::Expr(expr) if is_candidate(expr)))
    });
    // Each candidate is inside the one before it.
    let mut seen = 0;
    tree.visit_parts(&mut |part, _| {
        if let Part::Expr(expr) = part
            && is_candidate(expr)
        {
            seen += 1;
            if seen == candidates {
                *expr = Expr::hole(expr.span);
            }
        }
    });
    candidates > 0
}

/// The binder tries both orders of the sides in a condition of a join. With one wrong name it may blame the other, so
/// the condition counts as one part.
fn join_condition_at(tree: &mut Expr, region: Span, place: Span) -> Option<Span> {
    let stage = last_stage(tree).filter(|stage| stage.span == region)?;
    let StageKind::Join { on, .. } = &stage.kind else { return None };
    on.iter().map(|test| test.span).find(|&test| test.covers(place))
}

/// Removes the entry at `place` from a stage that lists fields, where a hole cannot stand. One entry always stays.
fn remove_from_list(tree: &mut Expr, region: Span, place: Span) -> bool {
    fn remove<T>(list: &mut Vec<T>, place: Span, span: impl Fn(&T) -> Span) -> bool {
        let position = list.iter().position(|entry| span(entry).covers(place)).filter(|_| list.len() > 1);
        position.map(|position| list.remove(position)).is_some()
    }
    let Some(stage) = last_stage(tree).filter(|stage| stage.span == region) else { return false };
    match &mut stage.kind {
        StageKind::Drop(fields) | StageKind::Distinct(fields) | StageKind::Unpivot { fields, .. } => {
            remove(fields, place, |selector| match selector {
                Selector::Name(name) => name.span,
                Selector::Pattern(regex) => regex.span,
            })
        }
        StageKind::Rename(items) => remove(items, place, |item| item.value.span),
        StageKind::Join { on, is_asof: false, .. } => remove(on, place, |test| test.span),
        _ => false,
    }
}
