//! The table of pipelines that a plan may use in many places, but holds only once.
//!
//! A node refers to such a pipeline by its number. So a plan is a graph, and each pass over it handles a
//! subplan once, however often the script uses it.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use super::{Action, Node};
use crate::error::Span;
use crate::formats::Input;

/// A `let` whose rows are kept, or a *scalar*: a pipeline that is used as a value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subplan {
    pub name: String,
    /// For a scalar, the first column of this node is the value.
    pub root: Arc<Node>,
    pub span: Span,
    /// For a scalar that is written in a `repeat`: the number of the innermost one's `round`. Such a
    /// scalar is computed again in each round.
    pub round: Option<usize>,
}

/// Subplans by number. A subplan refers only to smaller numbers, and no number is used twice in a session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subplans {
    pub by_number: BTreeMap<usize, Subplan>,
}

impl Subplans {
    /// Visits the roots and all the nodes that they depend on. A node is visited before its inputs.
    pub fn visit(&self, roots: &[&Node], visitor: &mut dyn FnMut(&Node)) {
        let mut waiting: Vec<&Node> = roots.iter().rev().copied().collect();
        let mut seen = HashSet::new();
        while let Some(node) = waiting.pop() {
            visitor(node);
            let subplans = node.subplans().map(|number| &self[number].root);
            for below in node.inputs.iter().chain(subplans).rev() {
                if seen.insert(Arc::as_ptr(below)) {
                    waiting.push(below);
                }
            }
        }
    }

    /// The input of each `load` that the roots depend on.
    pub fn inputs(&self, roots: &[&Node]) -> Vec<Arc<Input>> {
        let mut inputs = Vec::new();
        let mut seen = HashSet::new();
        self.visit(roots, &mut |node| {
            if let Action::Load(load) = &node.action
                && seen.insert(load.number)
            {
                inputs.push(load.input.clone());
            }
        });
        inputs
    }

    /// A table with only the subplans that the roots depend on.
    pub(super) fn used_by(&self, roots: &[&Node]) -> Self {
        let mut used = BTreeMap::new();
        self.visit(roots, &mut |node| {
            for number in node.subplans() {
                used.entry(number).or_insert_with(|| self[number].clone());
            }
        });
        Self { by_number: used }
    }
}

impl Index<usize> for Subplans {
    type Output = Subplan;

    fn index(&self, number: usize) -> &Subplan {
        &self.by_number[&number]
    }
}
