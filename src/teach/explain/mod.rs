//! `explain` shows a statement's plan, what the optimizer changed, and its jobs. It runs nothing.

mod dot;
mod text;

use hashbrown::HashSet;
use serde::Serialize;

use super::display::{script_text, shorten};
use super::summary::{CompiledStatement, Summary};
use crate::error::{Result, Span};
use crate::jobs::Outline;
use crate::plan::{Action, End, Expectation, Field, Node, Plan, Subplans};
use crate::session::{Session, on_large_stack};
use crate::wording::escape_controls;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum ExplainFormat {
    #[default]
    Text,
    Json,
    /// A graph of the jobs, for Graphviz
    Dot,
}

#[derive(Serialize)]
struct Explanation {
    statement: String,
    plan: Vec<ExplainedStage>,
    optimizer: Vec<Change>,
    jobs: Vec<Summary>,
}

#[derive(Default, Serialize)]
struct ExplainedStage {
    stage: String,
    /// The fields of the rows after this stage.
    fields: Vec<TypedField>,
    /// The other pipelines that it uses.
    uses: Vec<Vec<ExplainedStage>>,
}

#[derive(Serialize)]
struct TypedField {
    name: String,
    #[serde(rename = "type")]
    ty: String,
}

#[derive(PartialEq, Serialize)]
struct Change {
    rule: &'static str,
    stage: String,
    what: String,
}

/// Explains the statements of one script together.
pub fn explain(session: &Session, plans: Vec<Plan>, format: ExplainFormat) -> Result<String> {
    on_large_stack(|| {
        let explanations: Vec<_> = plans.into_iter().map(|plan| explanation(session, plan)).collect();
        match format {
            ExplainFormat::Text => Ok(text::render(&explanations)),
            ExplainFormat::Dot => Ok(dot::render(&explanations)),
            ExplainFormat::Json => {
                let document = serde_json::json!({ "version": 1, "statements": explanations });
                Ok(format!("{document:#}\n"))
            }
        }
    })
}

fn explanation(session: &Session, mut plan: Plan) -> Explanation {
    let source = session.source();
    let mut lister = StageLister { source, subplans: &plan.subplans, listed: HashSet::new() };
    let mut stages = lister.stages(&plan.root, None);
    // A plot has nodes of its own, so it is listed already. Their fields are not the user's.
    if let (End::Plot(..), Some(last)) = (&plan.end, stages.last_mut()) {
        last.fields.clear();
    }
    if let End::Store(_, span) | End::PrintAs(_, span) | End::Expect(Expectation { span, .. }) = plan.end {
        stages.push(ExplainedStage { stage: script_text(source, span), ..ExplainedStage::default() });
    }

    let (program, notes) = session.compile(&mut plan);
    let mut optimizer = Vec::new();
    for change in &notes.changes {
        let stage = script_text(source, change.stage);
        optimizer.push(Change { rule: change.rule, stage, what: escape_controls(&change.what) });
    }
    optimizer.dedup();
    let statement = CompiledStatement { source, plan: &plan, notes: &notes, outline: Outline::new(&program) };
    let jobs = (0..statement.outline.jobs.len()).map(|index| statement.summary(index)).collect();
    Explanation { statement: script_text(source, plan.span), plan: stages, optimizer, jobs }
}

/// Lists a plan stage by stage. One stage may be several nodes, which then have the same span.
struct StageLister<'a> {
    source: &'a str,
    subplans: &'a Subplans,
    /// The numbers of the subplans that have been listed. Each is listed where it is first used.
    listed: HashSet<usize>,
}

impl StageLister<'_> {
    /// Lists the pipeline that ends in `top`. `reader` is the stage that reads its rows. That stage may have
    /// added steps at the end of the pipeline, and these are left out.
    fn stages(&mut self, top: &Node, reader: Option<Span>) -> Vec<ExplainedStage> {
        let mut nodes: Vec<_> =
            std::iter::successors(Some(top), |node| node.inputs.first().map(|input| &**input))
                .skip_while(|node| Some(node.span) == reader && matches!(node.action, Action::Step(_)))
                .collect();
        nodes.reverse();
        let is_same_stage = |first: &&Node, second: &&Node| first.span == second.span;
        nodes.chunk_by(is_same_stage).map(|nodes| self.stage(nodes)).collect()
    }

    fn stage(&mut self, nodes: &[&Node]) -> ExplainedStage {
        let subplans = self.subplans;
        let last = nodes[nodes.len() - 1];
        let mut stage = script_text(self.source, last.span);
        let mut uses = Vec::new();
        for node in nodes {
            match node.action {
                Action::LetRows(number) => {
                    stage = shorten(&subplans[number].name);
                    if self.listed.insert(number) {
                        uses.push(self.stages(&subplans[number].root, None));
                    }
                }
                Action::ReadHeldRows(_) => stage = "the rows of a round".into(),
                Action::HoldRows(_) => {}
                _ => uses.extend(node.inputs.iter().skip(1).map(|input| self.stages(input, Some(node.span)))),
            }
            for &number in &node.scalars {
                if self.listed.insert(number) {
                    uses.push(self.stages(&subplans[number].root, Some(subplans[number].span)));
                }
            }
        }
        let typed = |(_, field): (usize, &Field)| TypedField {
            name: escape_controls(&field.name),
            ty: escape_controls(&field.ty.to_string()),
        };
        ExplainedStage { stage, fields: last.visible().map(typed).collect(), uses }
    }
}
