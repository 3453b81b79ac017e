//! What a teacher may require of a script, besides the right result.

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::gathering::{Statement, check_flow};
use crate::error::{Error, Result};
use crate::optimize::Decision;
use crate::plan::{Action, Node, Subplans};
use crate::storage::FileTree;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Demand {
    Combiner,
    Shuffles,
    Pairs,
}

/// The shuffles and the combiners in the optimized plans of a script.
#[derive(Default)]
pub struct PlanSummary {
    shuffles: usize,
    decisions: Vec<Decision>,
    statements: Vec<Statement>,
    /// The numbers of the `let`s that were counted. A `let` runs once, however often it is used.
    counted_lets: HashSet<usize>,
    /// The same for scalars, which run once in each statement that reads them.
    counted_scalars: HashSet<usize>,
}

impl PlanSummary {
    pub fn add(&mut self, statement: Statement, decisions: Vec<Decision>) {
        self.decisions.extend(decisions);
        self.counted_scalars.clear();
        self.count_shuffles(&statement.plan.root, &statement.plan.subplans);
        self.statements.push(statement);
    }

    fn count_shuffles(&mut self, node: &Node, subplans: &Subplans) {
        match &node.action {
            // Every join counts. Whether it really shuffles depends on the data, and a grade should not.
            Action::Aggregate(_) | Action::Sort(_) | Action::Join(_) => self.shuffles += 1,
            Action::LetRows(number) if self.counted_lets.insert(*number) => {
                self.count_shuffles(&subplans[*number].root, subplans);
            }
            _ => {}
        }
        for input in &node.inputs {
            self.count_shuffles(input, subplans);
        }
        for &number in &node.scalars {
            if self.counted_scalars.insert(number) {
                self.count_shuffles(&subplans[number].root, subplans);
            }
        }
    }

    pub fn check_combiners(&self, tree: &dyn FileTree) -> Result<()> {
        if let Some(refused) = self.decisions.iter().find(|decision| decision.verdict.state.is_none()) {
            let subject = if refused.subject.is_empty() {
                "this stage".into()
            } else {
                format!("`{}`", refused.subject)
            };
            let message = format!("a combiner is required, but {subject} has none");
            let help: Vec<_> =
                [&*refused.verdict.reason].into_iter().chain(refused.verdict.rewrite).collect();
            return Err(Error::new(message).at(refused.stage).with_help(help.join("; ")));
        }
        check_flow(tree, &self.statements)
    }

    pub fn check_shuffles(&self, max: usize) -> Result<()> {
        if self.shuffles <= max {
            return Ok(());
        }
        Err(Error::new(format!("too many shuffles: the plan has {}, and may have {max}", self.shuffles))
            .with_help("`mrflow explain` shows the jobs"))
    }
}

pub fn check_pairs(pairs: u64, max: u64, has_large_state: bool) -> Result<()> {
    if pairs <= max {
        return Ok(());
    }
    let help = if has_large_state {
        "a combiner that keeps every value counts as no combiner; group by a key, and keep only what the result needs"
    } else {
        "filter and combine before the shuffle; `mrflow trace --cost` shows the pairs of each job"
    };
    Err(Error::new(format!("too many pairs: the script shuffles {pairs}, and may shuffle {max}"))
        .with_help(help))
}
