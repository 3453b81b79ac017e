//! Plans a pipeline so that the shuffles which it shares with an earlier one do not run again.
//!
//! Each prefix that ends in a shuffle becomes a hidden `let`. The engine keeps the rows of a `let` for as
//! long as its files are unchanged, so this cache only has to find that `let` again, by its text.

use std::ops::Range;

use super::Session;
use super::pipeline::{Pipeline, add_stages};
use crate::error::Result;
use crate::plan::{End, Names, Plan};
use crate::syntax::tree::{Expr, ExprKind, Name, Stage, StageKind, Statement, StatementKind};

/// Remembers the prefixes of earlier pipelines whose rows the engine still has.
#[derive(Default)]
pub struct PrefixCache {
    /// The text of each cached prefix, and the definitions up to and including its hidden `let`.
    lets: Vec<(String, Names)>,
    /// The text of each prefix that ends in a join which needed a shuffle.
    shuffled_joins: Vec<String>,
    /// The prefixes of the latest pipeline that end in a join.
    joins: Vec<String>,
}

impl PrefixCache {
    /// Plans a pipeline from its longest cached prefix on, and caches its later shuffles.
    pub fn plan(&mut self, session: &mut Session, pipeline: &Pipeline) -> Result<Plan> {
        let names = session.names().clone();
        // What is left to plan is `source`, followed by the stages from `first_stage` on.
        let mut source = pipeline.source.clone();
        let mut first_stage = 0;
        let mut visible_names = names.clone();
        let (built_in, ranges) = expand(session, pipeline);
        self.joins.clear();
        let has_repeatable_source = names.is_repeatable(&pipeline.source);
        for (index, (stage, range)) in pipeline.stages.iter().zip(ranges).enumerate() {
            let text = pipeline.prefix_text(index + 1);
            if !has_repeatable_source || !names.is_repeatable(&alone(stage)) {
                break;
            }
            if range.is_empty() || !may_cut_after(&built_in[range.end - 1..]) {
                continue;
            }
            if built_in[range.clone()].iter().any(|stage| matches!(stage.kind, StageKind::Join { .. })) {
                self.joins.push(text.into());
            }
            let name = Name::new("the stages before", stage.span);
            let with_let = if let Some(cached) = self.find(text) {
                cached.clone()
            } else if range.clone().any(|position| first_needs_all_rows(&built_in[position..]))
                || self.shuffled_joins.iter().any(|join| join == text)
            {
                let value = add_stages(source, &pipeline.stages[first_stage..=index]);
                let statement =
                    Statement { kind: StatementKind::Let { name: name.clone(), value }, span: stage.span };
                let with_let = session.planner().define(&statement, &visible_names, None)?;
                self.lets.push((text.into(), with_let.clone()));
                with_let
            } else {
                continue;
            };
            visible_names = names.with_name_from(&name, &with_let);
            source = Expr { kind: ExprKind::Name(name), span: stage.span };
            first_stage = index + 1;
        }
        session.planner().plan(&add_stages(source, &pipeline.stages[first_stage..]), &visible_names)
    }

    /// As [`PrefixCache::plan`], but the plan only gives the rows, even if a `fn` ends it in `store` or `expect`.
    pub fn plan_rows(&mut self, session: &mut Session, pipeline: &Pipeline) -> Result<Plan> {
        let plan = session.with_sampled_json(|session| self.plan(session, pipeline))?;
        Ok(Plan { end: End::Print, ..plan })
    }

    /// Most joins need no shuffle. So a join is cached only after a run of its pipeline has shuffled.
    pub fn record_shuffle(&mut self, pipeline: &Pipeline) {
        for index in (0..pipeline.stages.len()).rev() {
            let text = pipeline.prefix_text(index + 1);
            if self.find(text).is_some() {
                return;
            }
            if self.joins.iter().any(|join| join == text) {
                self.shuffled_joins.push(text.into());
                return;
            }
        }
    }

    /// Keeps only the prefixes whose text passes the test. The rows of the others are freed.
    pub fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.lets.retain(|(text, _)| is_wanted(text));
        self.shuffled_joins.retain(|text| is_wanted(text));
    }

    /// Drops the prefixes that may depend on a name, because it has a new definition.
    pub fn forget_uses_of(&mut self, name: &str) {
        self.retain(|text| !may_use(text, name));
    }

    fn find(&self, text: &str) -> Option<&Names> {
        self.lets.iter().find(|(prefix, _)| prefix == text).map(|(_, names)| names)
    }
}

/// The built-in stages of a pipeline, and which of them each of its written stages stands for.
fn expand(session: &mut Session, pipeline: &Pipeline) -> (Vec<Stage>, Vec<Range<usize>>) {
    let names = session.names().clone();
    let (mut built_in, mut ranges) = (Vec::new(), Vec::new());
    for stage in &pipeline.stages {
        let start = built_in.len();
        built_in.extend(session.built_in_stages(&alone(stage), &names));
        ranges.push(start..built_in.len());
    }
    (built_in, ranges)
}

/// A pipeline that has only this stage, and no rows.
fn alone(stage: &Stage) -> Expr {
    add_stages(Expr { kind: ExprKind::List(Vec::new()), span: stage.span }, std::slice::from_ref(stage))
}

/// Whether a `let` may end with the first of these stages.
fn may_cut_after(stages: &[Stage]) -> bool {
    match &stages[0].kind {
        // These belong to the shuffle that follows them.
        StageKind::Combine(_) | StageKind::Partition(_) => false,
        StageKind::Sort(_) => first_needs_all_rows(stages),
        kind => !kind.is_end(),
    }
}

/// Whether the first of these stages reads all its rows before it gives any.
fn first_needs_all_rows(stages: &[Stage]) -> bool {
    use StageKind::*;
    match &stages[0].kind {
        // The optimizer makes a much cheaper job of `sort` and `take` together, so they must stay together.
        Sort(_) => !matches!(stages.get(1), Some(Stage { kind: Take { .. }, .. })),
        Reduce { .. }
        | SingleAggregate { .. }
        | Distinct(_)
        | Top { .. }
        | Scan { .. }
        | Repeat { .. }
        | Pivot { .. }
        | Describe => true,
        Take { per, .. } | Set { per, .. } => !per.is_empty(),
        _ => false,
    }
}

/// Whether a text could use a name. When in doubt, the answer is yes.
pub fn may_use(text: &str, name: &str) -> bool {
    let is_word_char = |char: char| char.is_ascii_alphanumeric() || char == '_';
    let is_whole_word = |start: usize| {
        !text[..start].ends_with(is_word_char) && !text[start + name.len()..].starts_with(is_word_char)
    };
    // A backquote in a name is written twice, so a search would not find it.
    name.contains('`') || text.match_indices(name).any(|(start, _)| is_whole_word(start))
}
