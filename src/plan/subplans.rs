//! The table of pipelines that a plan may use in many places, but holds only once.
//!
//! A node refers to such a pipeline by its number. So a plan is a graph, and each pass over it handles a
//! subplan once, however often the script uses it.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Action, Node, Plan};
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
    /// Whether the engine keeps the rows for other statements, which may need any of their columns.
    pub is_kept: bool,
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

impl Plan {
    /// For each subplan, how many nodes use it. A use in the rounds of a `repeat` counts as several.
    pub fn count_subplan_uses(&self) -> HashMap<usize, usize> {
        let mut uses = HashMap::new();
        for root in self.roots() {
            count_uses(root, 1, &mut uses);
        }
        for subplan in self.subplans.by_number.values() {
            count_uses(&subplan.root, if subplan.round.is_some() { 2 } else { 1 }, &mut uses);
        }
        uses
    }

    /// The largest number under which a node holds rows.
    pub fn last_number(&self) -> usize {
        let mut last = 0;
        self.visit(&mut |node| match &node.action {
            Action::HoldRows(number) => last = last.max(*number),
            Action::Repeat(repeat) => last = last.max(repeat.previous).max(repeat.next),
            _ => {}
        });
        last
    }

    /// Takes the plans of all the statements that a session will still run. The rows of a `let` that only
    /// one of them uses need not be kept.
    pub fn keep_only_shared_lets<'a>(plans: impl IntoIterator<Item = &'a mut Plan>) {
        let mut copies = BTreeMap::<usize, Vec<&mut Subplan>>::new();
        for plan in plans {
            // The plans that store rejected rows use the `let`s too.
            if !plan.rejects().is_empty() {
                return;
            }
            for (number, subplan) in &mut plan.subplans.by_number {
                copies.entry(*number).or_default().push(subplan);
            }
        }
        for subplans in copies.values_mut() {
            if let [only] = &mut subplans[..] {
                only.is_kept = false;
            }
        }
    }
}

fn count_uses(node: &Node, times: usize, uses: &mut HashMap<usize, usize>) {
    for number in node.subplans() {
        *uses.entry(number).or_default() += times;
    }
    for (position, input) in node.inputs.iter().enumerate() {
        let is_in_round = position > 0 && matches!(node.action, Action::Repeat(_));
        count_uses(input, if is_in_round { 2 } else { times }, uses);
    }
}

impl Index<usize> for Subplans {
    type Output = Subplan;

    fn index(&self, number: usize) -> &Subplan {
        &self.by_number[&number]
    }
}
