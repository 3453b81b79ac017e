//! Finds what is no error but worth knowing: unused `let`s, shuffles without a combiner, and hidden stages.

use hashbrown::{HashMap, HashSet};

use super::doubts::suggestion;
use super::{Checker, Code};
use crate::error::{Error, Span};
use crate::optimize::{Decision, optimize_in_order};
use crate::plan::{Action, DefinedKind, Names, Plan};
use crate::syntax::STAGES;
use crate::syntax::parts::{NameRole, Part};
use crate::syntax::tree::{ExprKind, Name, Statement, StatementKind};

impl Checker<'_> {
    pub(super) fn note_plan(&mut self, plan: &Plan) {
        for warning in plan.warnings() {
            self.findings.add(Code::UnusedField, warning);
        }
        let settings = self.session.settings();
        if !settings.optimize || self.findings.is_editor && !may_lack_combiner(plan) {
            return;
        }
        let notes = optimize_in_order(&mut plan.clone(), settings.combiner);
        let is_one_job = |a: &Decision, b: &Decision| a.stage == b.stage && a.columns == b.columns;
        for decision in notes.decisions.chunk_by(is_one_job).filter_map(refusal) {
            let has_warning =
                notes.warnings.iter().any(|warning| warning.message.ends_with(&decision.verdict.reason));
            if !has_warning && is_users_aggregate(decision, self.text(decision.stage)) {
                self.findings.add(Code::NoCombiner, no_combiner(decision));
            }
        }
        for warning in notes.warnings {
            self.findings.add(Code::UnprovedCombiner, warning);
        }
    }

    /// `names` end with this `fn`.
    pub(super) fn note_hidden_stage(&mut self, name: &Name, names: &Names) {
        let is_over_rows =
            names.definitions().next().is_some_and(|defined| defined.kind == DefinedKind::Stage);
        if is_over_rows && STAGES.iter().any(|stage| stage.name == name.text) {
            let note =
                Error::new(format!("`| {}` always means the built-in stage, and never this `fn`", name.text))
                    .at(name.span)
                    .with_help("to use the `fn` as a stage, give it another name");
            self.findings.add(Code::HiddenStage, note);
        }
    }

    /// A file in which no statement runs is a library, so other files may use its `let`s.
    pub(super) fn note_unused_lets<'s>(&mut self, statements: impl Iterator<Item = &'s Statement> + Clone) {
        let is_library =
            !statements.clone().any(|statement| matches!(statement.kind, StatementKind::Evaluate(_)));
        let mut uses = Uses::default();
        for statement in statements {
            uses.add_statement(statement.clone(), is_library);
        }
        // A use may have been lost to a syntax error, be misspelt, or come before the `let`.
        let errors = self.findings.diagnostics().iter().filter(|found| found.code.is_missing_definition());
        let suggestions = errors.clone().filter_map(|found| suggestion(&found.error));
        let places = self.findings.skipped.iter().copied().chain(errors.filter_map(|found| found.error.span));
        let texts = places.map(|span| self.text(span)).chain(suggestions);
        let doubtful: HashSet<_> = texts.flat_map(words).map(String::from).collect();
        let is_unused = |name: &&Name| {
            !uses.used.contains(&name.span)
                && !name.text.starts_with('_')
                && !words(&name.text).all(|word| doubtful.contains(word))
        };
        let unused: Vec<_> = uses.lets.iter().filter(is_unused).collect();
        for name in unused {
            let note = Error::new(format!("nothing uses `{}`", name.text))
                .at(name.span)
                .with_help("remove this `let`, or start its name with `_` to keep it");
            self.findings.add(Code::UnusedLet, note);
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|char: char| !char.is_alphanumeric() && char != '_').filter(|word| !word.is_empty())
}

/// An editor has no time to optimize each statement, and an aggregate with a small state needs no proof.
fn may_lack_combiner(plan: &Plan) -> bool {
    let mut may_lack = false;
    plan.visit(&mut |node| {
        if let Action::Aggregate(aggregation) = &node.action {
            let mut aggregates = aggregation.calls.iter().filter_map(|call| call.aggregate());
            may_lack |= aggregation.written_combiner.is_some()
                || aggregates.any(|aggregate| aggregate.state.is_none());
        }
    });
    may_lack
}

/// Among the decisions for one job, the one that prevents a combiner. The others only refer to it.
fn refusal(decisions: &[Decision]) -> Option<&Decision> {
    let refusals = || decisions.iter().filter(|decision| decision.verdict.state.is_none());
    let refers_to = |decision: &Decision, other: &Decision| {
        decision.verdict.reason.contains(&format!("with {},", other.subject))
    };
    refusals().find(|decision| !refusals().any(|other| refers_to(decision, other)))
}

/// `describe`, `plot` and `x in (PIPELINE)` have aggregates that the user cannot change. `stage` is the text of the stage.
fn is_users_aggregate(decision: &Decision, stage: &str) -> bool {
    let is_list = decision.subject.starts_with("collect(");
    let asks_for_list = words(stage).any(|word| matches!(word, "collect" | "values" | "reduce"));
    !matches!(words(stage).next(), Some("describe" | "plot")) && (!is_list || asks_for_list)
}

fn no_combiner(Decision { stage, subject, verdict, .. }: &Decision) -> Error {
    let message = match &**subject {
        "" => format!("this shuffle has no combiner, since {}", verdict.reason),
        _ => format!("this shuffle has no combiner for {subject}: {}", verdict.reason),
    };
    let example = verdict.counterexample.as_ref().map(|example| format!("counterexample: {example}"));
    let advice = verdict.rewrite.unwrap_or("the result is the same, but every row goes through the shuffle");
    let help: Vec<_> = example.into_iter().chain([advice.into()]).collect();
    Error::new(message).at(*stage).with_help(help.join("\n"))
}

#[derive(Default)]
struct Uses {
    lets: Vec<Name>,
    /// The span of the latest `let` or `param` with each name.
    latest: HashMap<String, Span>,
    /// The spans of the names whose definitions are used.
    used: HashSet<Span>,
}

impl Uses {
    fn add_statement(&mut self, mut statement: Statement, is_library: bool) {
        let parameters = match &statement.kind {
            StatementKind::Function { parameters, .. } => parameters.clone(),
            _ => Vec::new(),
        };
        if let Some(value) = statement.value_mut() {
            value.visit_parts(&mut |part, locals| match part {
                Part::Expr(expr) => {
                    if let ExprKind::Let { name, .. } = &expr.kind {
                        self.lets.push(name.clone());
                    }
                }
                // A local `let` can stand for a function, and can be called.
                Part::Name(name, NameRole::Value | NameRole::Function) => {
                    let local = parameters.iter().chain(locals).rfind(|local| local.text == name.text);
                    self.used.extend(local.map(|local| local.span).or(self.latest.get(&name.text).copied()));
                }
                _ => {}
            });
        }
        if let StatementKind::Let { name, .. } | StatementKind::Param { name, .. } = &statement.kind {
            self.latest.insert(name.text.clone(), name.span);
            if matches!(statement.kind, StatementKind::Let { .. }) && !is_library {
                self.lets.push(name.clone());
            }
        }
    }
}
