//! `explain`: a statement's plan, what the optimizer changed, and its jobs. Nothing runs.

mod dot;
mod text;

use hashbrown::HashSet;
use serde::Serialize;

use super::outline::Outline;
use super::summary::{Statement, Summary};
use super::wording::{brief, written};
use crate::error::{Error, Result, Span, printable};
use crate::plan::{Action, End, Field, Node, Plan};
use crate::session::{Session, on_large_stack};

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
    plan: Vec<Stage>,
    optimizer: Vec<Change>,
    jobs: Vec<Summary>,
}

#[derive(Serialize)]
struct Stage {
    stage: String,
    /// Those of the rows after it.
    fields: Vec<TypedField>,
    /// The other pipelines that it uses.
    uses: Vec<Vec<Stage>>,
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
                serde_json::to_string_pretty(&document)
                    .map(|json| json + "\n")
                    .map_err(|error| Error::new(error.to_string()))
            }
        }
    })
}

fn explanation(session: &Session, mut plan: Plan) -> Explanation {
    let source = session.source();
    let mut lister = Lister { source, lets: HashSet::new() };
    let mut stages = lister.stages(&plan.root, None);
    let end = match &plan.end {
        End::Print => None,
        End::Store(_, span) => Some(*span),
        End::Expect(expectation) => Some(expectation.span),
    };
    stages.extend(end.map(|span| Stage {
        stage: written(source, span),
        fields: Vec::new(),
        uses: Vec::new(),
    }));

    let (program, notes) = session.compile(&mut plan);
    let mut optimizer: Vec<_> = notes
        .changes
        .iter()
        .map(|change| Change {
            rule: change.rule,
            stage: written(source, change.stage),
            what: printable(&change.what),
        })
        .collect();
    optimizer.dedup();
    let statement = Statement { source, plan: &plan, notes: &notes, outline: Outline::new(&program) };
    let jobs = (0..statement.outline.units.len()).map(|index| statement.summary(index)).collect();
    Explanation { statement: written(source, plan.span), plan: stages, optimizer, jobs }
}

/// Lists a plan stage by stage. One stage may be several nodes, which then share its span.
struct Lister<'a> {
    source: &'a str,
    /// The `let`s that have been listed, which is done once for each.
    lets: HashSet<usize>,
}

impl Lister<'_> {
    /// `user` is the stage that takes these rows, whose own nodes among them are left out.
    fn stages(&mut self, top: &Node, user: Option<Span>) -> Vec<Stage> {
        let mut nodes: Vec<_> =
            std::iter::successors(Some(top), |node| node.inputs.first().map(|input| &**input))
                .skip_while(|node| Some(node.span) == user && matches!(node.action, Action::Step(_)))
                .collect();
        nodes.reverse();
        let is_same_stage = |first: &&Node, second: &&Node| first.span == second.span;
        nodes.chunk_by(is_same_stage).map(|nodes| self.stage(nodes)).collect()
    }

    fn stage(&mut self, nodes: &[&Node]) -> Stage {
        let last = nodes[nodes.len() - 1];
        let (mut stage, mut uses) = (written(self.source, last.span), Vec::new());
        for node in nodes {
            match &node.action {
                Action::Shared(shared) => {
                    stage = brief(&shared.name);
                    if self.lets.insert(shared.number) {
                        uses.push(self.stages(&shared.node, None));
                    }
                }
                Action::Held(_) => stage = "the rows of a round".into(),
                Action::Hold(_) => {}
                _ => uses.extend(node.inputs.iter().skip(1).map(|input| self.stages(input, Some(node.span)))),
            }
            uses.extend(node.scalars.iter().map(|scalar| self.stages(&scalar.node, Some(scalar.span))));
        }
        let typed = |(_, field): (usize, &Field)| TypedField {
            name: printable(&field.name),
            ty: printable(&field.ty.to_string()),
        };
        Stage { stage, fields: last.visible().map(typed).collect(), uses }
    }
}
