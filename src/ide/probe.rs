//! Learns the fields at a place in a script. It plans a small script, a *probe*, that ends at that place.
//!
//! Nothing is run, and the session keeps its definitions.

use std::ops::Range;
use std::sync::atomic::Ordering;

use super::context::Context;
use super::document::Document;
use super::tokens::Token;
use crate::data::Type;
use crate::error::{Error, Result, Span};
use crate::plan::{Names, Plan};
use crate::session::Session;
use crate::syntax::tree::{Expr, Statement, StatementKind};

/// The stages whose input fields are still there afterwards. If one has a mistake, those fields are still a good guess.
const STAGES_THAT_KEEP_FIELDS: &str =
    "where set scan sort take top counter partition drop rename explode combine";
/// The search for the stages with a mistake stops when its probes have had this many stages in all.
const MAX_PROBED_STAGES: usize = 2000;
/// The name that a probe gives to its copy of a `fn`.
const COPY: &str = "`this function`";

pub struct Prober<'a> {
    pub session: &'a mut Session,
    document: &'a Document,
    /// The names after some of the document's statements, and the number of those.
    names: Names,
    defined_count: usize,
    /// The definitions that the session came with.
    first_names: Names,
}

/// The plan of a probe.
pub struct Probe {
    pub plan: Plan,
    /// Where the expression that was asked about starts in the session's source.
    pub start: usize,
}

pub type Fields = Vec<(String, Type)>;

impl<'a> Prober<'a> {
    pub fn new(session: &'a mut Session, document: &'a Document) -> Self {
        let names = session.names().clone();
        Self { session, document, first_names: names.clone(), names, defined_count: 0 }
    }

    /// The definitions that a statement at this position can use.
    pub fn names_at(&mut self, position: usize) -> &Names {
        let statements = self.document.statements();
        let count = statements.partition_point(|statement| statement.span.start < position);
        if count < self.defined_count {
            (self.names, self.defined_count) = (self.first_names.clone(), 0);
        }
        for statement in &statements[self.defined_count..count] {
            if let Ok(names) = self.define(statement) {
                self.names = names;
            }
        }
        self.defined_count = count;
        &self.names
    }

    fn define(&mut self, statement: &Statement) -> Result<Names> {
        match &statement.kind {
            StatementKind::Use { .. } => self.use_library(statement.span),
            StatementKind::Param { name, default } => {
                let planner = self.session.planner();
                // Any value shows the same fields. This one can be used as a text and as a number.
                planner.define(statement, &self.names, default.is_none().then_some("1")).or_else(|_| {
                    let kind = StatementKind::Let { name: name.clone(), value: Expr::hole(name.span) };
                    planner.define(&Statement { kind, span: statement.span }, &self.names, None)
                })
            }
            _ => self.session.planner().define(statement, &self.names, None),
        }
    }

    /// A `use` is parsed by the session, because only that knows the folder in which its path starts.
    fn use_library(&mut self, span: Span) -> Result<Names> {
        let Self { session, document, .. } = self;
        let (text, path) =
            (&document.text[span.start..span.end], Some(&*document.path).filter(|path| path.has_root()));
        session.name_next_script(&document.name(), path);
        let statements = session.parse_script(text)?;
        session.restore(self.names.clone());
        let names = match statements.iter().try_for_each(|statement| session.define(statement)) {
            Ok(()) => Ok(session.names().clone()),
            // This is slower, but it gives the names of a library that has mistakes.
            Err(_) if path.is_some() => {
                session.name_next_script(&document.name(), path);
                let catalog = session.planner().catalog.clone();
                session.diagnose_in_editor(text, catalog).map(|diagnosis| diagnosis.names)
            }
            Err(error) => Err(error),
        };
        session.restore(self.first_names.clone());
        names
    }

    /// Plans the statements with these numbers, as far as they have rows or a value.
    pub fn plan_statements(&mut self, numbers: &[usize]) -> Vec<(usize, Result<Plan>)> {
        let mut plans = Vec::new();
        for &number in numbers {
            let Some(statement) = self.document.statements().get(number) else { break };
            let names = self.names_at(statement.span.start).clone();
            if let StatementKind::Evaluate(expr) | StatementKind::Let { value: expr, .. } = &statement.kind {
                plans.push((number, self.session.planner().plan(expr, &names)));
            }
        }
        plans
    }

    /// Plans an expression as if it stood at a place. In the body of a `fn`, the first call gives the arguments.
    pub fn probe(&mut self, context: &Context, expression: &str) -> Option<Probe> {
        let body = context.with_locals(expression);
        let offset = body.len() - expression.len() - ")".len();
        if let Some((name, parameters)) = &context.function {
            let parameters: Vec<_> = parameters.iter().map(|parameter| parameter.text).collect();
            if let Some((position, call)) = self.first_call(name, context.statement.end) {
                let head = format!("fn {COPY}({}) = ", parameters.join(", "));
                if let Ok(probe) = self.plan(position, &format!("{head}{body}\n{call}"), head.len() + offset)
                {
                    return Some(probe);
                }
            }
            // A `let` may have the same name as the parameter for the rows.
            if super::code_tokens(expression).next().is_some_and(|source| parameters.contains(&source.text)) {
                return None;
            }
        }
        self.plan(context.statement.start, &body, offset).ok()
    }

    /// The first call of a function after `start`: the position of its statement, and the same call of the copy.
    fn first_call(&self, function: &Token, start: usize) -> Option<(usize, String)> {
        let later = self.document.tokens_in(start..self.document.text.len());
        let mut mentions = later.iter().filter(|token| token.text == function.text);
        mentions.find_map(|mention| {
            let context = Context::new(self.document, mention.start);
            let next = context.cursor + 1;
            let arguments = match context.text_at(next) {
                "(" => context.text_of(next..context.end_from(next + 1, &[]) + 1),
                _ => "",
            };
            let call = if context.function.is_some() {
                return None;
            } else if context.is_stage_name(context.cursor) {
                format!("{} | {COPY}{arguments}", context.input()?)
            } else if !arguments.is_empty() {
                format!("{COPY}{arguments}")
            } else {
                return None;
            };
            Some((context.statement.start, context.with_locals(&call)))
        })
    }

    /// Plans the last statement of a script, with the definitions that hold at a position of the document.
    pub fn plan(&mut self, position: usize, script: &str, offset: usize) -> Result<Probe> {
        let mut names = self.names_at(position).clone();
        let statements = self.session.parse_script(script)?;
        let start = self.session.source().len() - script.len() + offset;
        let Some((Statement { kind: StatementKind::Evaluate(expr), .. }, definitions)) =
            statements.split_last()
        else {
            return Err(Error::new("this is not an expression"));
        };
        // A key press must not wait for a search of a whole JSON file or for a query, so those are cancelled.
        let cancelled = self.session.cancel_flag();
        let was_cancelled = cancelled.swap(true, Ordering::Relaxed);
        let plan = self.session.with_sampled_json(|session| {
            for definition in definitions {
                names = session.planner().define(definition, &names, None)?;
            }
            session.planner().plan(expr, &names)
        });
        cancelled.store(was_cancelled, Ordering::Relaxed);
        Ok(Probe { plan: plan?, start })
    }

    pub fn fields(&mut self, context: &Context, expression: &str) -> Option<Fields> {
        Some(self.probe(context, expression)?.plan.fields())
    }

    /// The pipeline that gives the rows for the stage at a place, and its plan. Stages with a mistake are left out.
    pub fn input(&mut self, context: &Context) -> Option<(String, Plan)> {
        let whole = context.input()?;
        if let Some(probe) = self.probe(context, whole) {
            return Some((whole.into(), probe.plan));
        }
        let mut stages = context.stages()?;
        stages.pop();
        let mut input: Option<(String, Plan)> = None;
        // The stages are added in groups. A group that fails is cut in half, so a mistake costs only a few probes.
        let mut groups = vec![&stages[..]];
        let mut probed_stages = 0;
        while let Some(group) = groups.pop() {
            let (first, last) = group.first().zip(group.last())?;
            let added = context.text_of(first.start..last.end);
            let longer = input.as_ref().map(|(before, _)| format!("{before} | {added}"));
            probed_stages += longer.as_ref().map_or(0, |longer| longer.matches('|').count());
            if probed_stages > MAX_PROBED_STAGES {
                let mut untried = groups.into_iter().flatten().chain(group);
                return input.filter(|_| untried.all(|stage| keeps_fields(context, stage)));
            }
            let mut plan = |text: String| self.probe(context, &text).map(|probe| (text, probe.plan));
            match (longer.and_then(&mut plan), group) {
                (Some(planned), _) => input = Some(planned),
                (None, [stage]) => match own_pipeline(context, stage).and_then(plan) {
                    None if keeps_fields(context, stage) => {}
                    planned => input = planned,
                },
                (None, _) => {
                    let (earlier, later) = group.split_at(group.len() / 2);
                    groups.extend([later, earlier]);
                }
            }
        }
        input
    }
}

fn keeps_fields(context: &Context, stage: &Range<usize>) -> bool {
    let name = context.text_at(stage.start + usize::from(context.text_at(stage.start) == "try"));
    stage.is_empty() || STAGES_THAT_KEEP_FIELDS.split(' ').any(|other| other == name)
}

/// The source that a part of a pipeline may really be. After a line that ends in `|` or `==`, the parser takes the
/// first word of the next statement for the end of this one.
fn own_pipeline(context: &Context, stage: &Range<usize>) -> Option<String> {
    if context.text_at(stage.start.wrapping_sub(1)) != "|" {
        return Some(context.text_of(stage.clone()).into());
    }
    let starts_line = |index: &usize| context.document.text[..context.tokens[*index].start].ends_with('\n');
    stage.clone().rfind(starts_line).map(|start| context.text_of(start..stage.end).into())
}
