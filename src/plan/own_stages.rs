//! Replaces each stage of the script's own by the stages in its body.
//!
//! This is done before any stage is bound, because some stages look at their neighbors: a `partition` belongs to
//! the shuffle before it, and a `store` must be last.

use std::sync::Arc;

use super::binder::{BindResult, Binder};
use super::expansion::{Called, Callee};
use super::lets::Cache;
use super::limits::{MAX_PLAN_NODES, too_large};
use super::names::{DefinedKind, Definition, Gives, Names, Scope, VisibleFields};
use super::rows::PartialPlan;
use crate::data::Value;
use crate::error::{Error, Misuse, Result};
use crate::syntax::parts::{NameRole, Part, is_local};
use crate::syntax::tree::{self, ExprKind, Name, Stage, StageKind};
use crate::syntax::{name_as_written, unknown_stage};

/// A pipeline that has only built-in stages.
#[derive(Clone)]
pub struct FlatPipeline {
    pub source: Arc<Scoped<tree::Expr>>,
    pub stages: Vec<Arc<Scoped<Stage>>>,
}

/// A part of a pipeline, with the names that it can see.
#[derive(Clone)]
pub struct Scoped<T> {
    pub syntax: T,
    pub names: Names,
}

/// The rows before a stage of the script's own. The first parameter of its `fn` stands for them.
pub(super) struct Input {
    pipeline: FlatPipeline,
    parameter: String,
    /// Whether the body names the rows several times. Then a shuffle in them should run only once.
    is_shared: bool,
    cache: Cache,
}

impl Binder<'_> {
    /// Expands the local `let`s, the call and the own stages of an expression that means rows.
    pub fn flatten(&mut self, expr: &tree::Expr, names: &Names) -> Result<FlatPipeline> {
        self.budget.enter(expr.span)?;
        let pipeline = match &expr.kind {
            ExprKind::Pipeline { source, stages } => {
                let start = FlatPipeline::without_stages(source, names);
                stages.iter().try_fold(start, |pipeline, stage| self.add_stage(pipeline, stage, names))?
            }
            ExprKind::Let { name, value, body } => {
                self.flatten(body, &names.with(name, names.argument_over_rows(value)))?
            }
            ExprKind::Call { name, arguments }
                if let Called::Script(callee) = names.called(name, |_| false) =>
            {
                let arguments = arguments.iter().map(|argument| names.argument_over_rows(argument)).collect();
                let (body, scope) = self.expand(callee, (name, expr.span), arguments, names)?;
                self.flatten(&body, &scope.names)?
            }
            _ => FlatPipeline::without_stages(expr, names),
        };
        self.budget.leave();
        Ok(pipeline)
    }

    fn add_stage(&mut self, mut before: FlatPipeline, stage: &Stage, names: &Names) -> Result<FlatPipeline> {
        let StageKind::Own { name, arguments: written_arguments } = &stage.kind else {
            before.stages.push(Arc::new(Scoped { syntax: stage.clone(), names: names.clone() }));
            return Ok(before);
        };
        let callee = match names.called(name, |_| false) {
            Called::Script(callee) => callee,
            Called::BuiltIn(name) => return Err(no_such_stage(name, names)),
        };
        let gives_rows = callee.scope.names.gives(callee.parameters, callee.body) != Gives::Value;
        let (Some(rows), true) = (callee.parameters.first(), gives_rows) else {
            return Err(not_a_stage(name));
        };
        let uses = count_uses(rows, callee.body, NameRole::Value);
        if uses == 0 {
            return Err(ignores_rows(name, rows));
        }
        self.budget.count_work(before.stages.len(), stage.span)?;
        let input = Arc::new(Input {
            pipeline: before,
            parameter: rows.text.clone(),
            is_shared: uses > 1 && names.innermost_round.is_none(),
            cache: Cache::default(),
        });
        let others = written_arguments
            .iter()
            .map(|argument| names.marked_argument(argument, VisibleFields::WhereUsed));
        let arguments = [Definition::Input(input.clone())].into_iter().chain(others).collect();
        check_field_names(&callee, written_arguments, names)?;
        let (body, scope) = self.expand(callee, (name, stage.span), arguments, names)?;
        let mut body = self.flatten(&body, &scope.names)?;
        pass_on_try(stage, &mut body.stages)?;
        if input.is_shared || !body.starts_from(&input) {
            return Ok(body);
        }
        let mut whole = input.pipeline.clone();
        whole.stages.append(&mut body.stages);
        if whole.stages.len() > MAX_PLAN_NODES { Err(too_large(stage.span)) } else { Ok(whole) }
    }

    /// Binds the rows before an own stage, once.
    pub(super) fn input_rows(&mut self, input: &Input) -> BindResult<PartialPlan> {
        self.cached_rows(&input.cache, |binder| {
            let rows = binder.pipeline(&input.pipeline)?;
            Ok(if input.is_shared { binder.share_if_expensive(rows, &input.parameter) } else { rows })
        })
    }
}

impl FlatPipeline {
    fn without_stages(source: &tree::Expr, names: &Names) -> Self {
        Self { source: Arc::new(Scoped { syntax: source.clone(), names: names.clone() }), stages: Vec::new() }
    }

    fn starts_from(&self, input: &Arc<Input>) -> bool {
        let scope = Scope { names: self.source.names.clone(), fields: VisibleFields::None };
        let (source, scope) = scope.original_argument(&self.source.syntax);
        let ExprKind::Name(name) = &source.kind else { return false };
        let definition = scope.names.meaning(name).map(|entry| &entry.definition);
        matches!(definition, Some(Definition::Input(found)) if Arc::ptr_eq(found, input))
    }
}

fn count_uses(parameter: &Name, body: &tree::Expr, role: NameRole) -> usize {
    let mut uses = 0;
    body.clone().visit_parts(&mut |part, locals| {
        if let Part::Name(name, found) = part {
            uses += usize::from(found == role && name.text == parameter.text && !is_local(name, locals));
        }
    });
    uses
}

/// Refuses a text for a parameter that the body uses only as the name of a field. In `set f = 1`, the text would
/// be ignored, and the new field would be called `f`.
fn check_field_names(callee: &Callee, arguments: &[tree::Expr], names: &Names) -> Result<()> {
    for (parameter, argument) in callee.parameters.iter().skip(1).zip(arguments) {
        let (argument, _) = names.as_written(argument);
        if let ExprKind::Literal(Value::Text(text, _)) = &argument.kind
            && count_uses(parameter, callee.body, NameRole::Value) == 0
            && count_uses(parameter, callee.body, NameRole::Field) > 0
        {
            return Err(Error::new(format!(
                "`{}` stands for the name of a field, not for a text",
                parameter.text
            ))
            .at(argument.span)
            .with_help(format!("write the name with no quotes: {}", name_as_written(text))));
        }
    }
    Ok(())
}

/// `try` before an own stage stands before each stage of its body.
fn pass_on_try(call: &Stage, body: &mut [Arc<Scoped<Stage>>]) -> Result<()> {
    if !call.has_try {
        return Ok(());
    }
    if let Some(rejects) = &call.rejects {
        return Err(Error::new("`else store` cannot follow a stage of your own")
            .at(rejects.span)
            .with_help("in the `fn`, write `try … else store …` on the stage whose rows may fail"));
    }
    for stage in body {
        let stage = &mut Arc::make_mut(stage).syntax;
        stage.has_try |= !stage.kind.is_end() && !matches!(stage.kind, StageKind::Combine(_));
    }
    Ok(())
}

fn no_such_stage(name: &Name, names: &Names) -> Error {
    let stages = names.definitions().filter(|defined| defined.kind == DefinedKind::Stage);
    let mut stages: Vec<_> = stages.map(|defined| defined.name).collect();
    stages.sort_unstable();
    stages.dedup();
    let unknown = || {
        let error = unknown_stage(&name.text, &stages).at(name.span);
        let is_in_body = name.span.call != 0;
        if is_in_body {
            add_help(error, "a `fn` can call only those above it, and never itself")
        } else {
            error
        }
    };
    names.missing_from_library(name).unwrap_or_else(unknown).with_misuse(Misuse::UnknownStage)
}

/// Adds a line to the help of an error.
pub(super) fn add_help(error: Error, line: &str) -> Error {
    let help = error.help.as_ref().map_or(line.into(), |help| format!("{help}\n{line}"));
    error.with_help(help)
}

fn not_a_stage(name: &Name) -> Error {
    Error::new(format!("`{}` does not take rows and give rows, so it is not a stage", name.text)).with_misuse(Misuse::UnknownStage)
        .at(name.span)
        .with_help(format!(
            "call it inside a stage, as in `set x = {}(…)`; a stage of your own is written `fn name(rows) = rows | …`",
            name.text
        ))
}

fn ignores_rows(name: &Name, parameter: &Name) -> Error {
    Error::new(format!(
        "`{}` does not use its first parameter, so the rows before it would be lost",
        name.text
    ))
    .at(name.span)
    .with_help(format!("start its body with `{} | …`, or call it at the start of a pipeline", parameter.text))
}
