//! What a teacher may ask of a script's plan, apart from its result.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::optimize::Decision;
use crate::plan::{Action, Node, Plan};
use crate::session::Session;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Demands {
    pub combiner: bool,
    pub most_shuffles: Option<usize>,
}

/// What the optimized plans of a script hold.
#[derive(Default)]
pub struct Shape {
    shuffles: usize,
    decisions: Vec<Decision>,
    /// The `let`s that have been counted, since each runs once.
    lets: Vec<usize>,
}

impl Shape {
    pub fn add(&mut self, session: &Session, mut plan: Plan) {
        self.decisions.extend(session.compile(&mut plan).1.decisions);
        self.count(&plan.root);
    }

    fn count(&mut self, node: &Node) {
        match &node.action {
            // Whether a join can do without one depends on the data, and a mark should not.
            Action::Aggregate(_) | Action::Sort(_) | Action::Join(_) => self.shuffles += 1,
            Action::Shared(shared) if !self.lets.contains(&shared.number) => {
                self.lets.push(shared.number);
                self.count(&shared.node);
            }
            _ => {}
        }
        node.inputs
            .iter()
            .chain(node.scalars.iter().map(|scalar| &scalar.node))
            .for_each(|input| self.count(input));
    }
}

impl Demands {
    /// One outcome for each demand that was made.
    pub(super) fn judge(&self, shape: &Shape) -> Vec<Result<()>> {
        let combiner = || match shape.decisions.iter().find(|decision| decision.state.is_none()) {
            Some(Decision { subject, stage, reason, .. }) => {
                Err(Error::new(format!("a combiner is required, but `{subject}` has none"))
                    .at(*stage)
                    .with_help(reason))
            }
            None if shape.decisions.is_empty() => {
                Err(Error::new("a combiner is required, but nothing is aggregated"))
            }
            None => Ok(()),
        };
        let shuffles = |most: usize| match shape.shuffles {
            found if found <= most => Ok(()),
            found => Err(Error::new(format!("too many shuffles: the plan has {found}, and may have {most}"))
                .with_help("`mrflow explain` shows the jobs")),
        };
        self.combiner.then(combiner).into_iter().chain(self.most_shuffles.map(shuffles)).collect()
    }
}
