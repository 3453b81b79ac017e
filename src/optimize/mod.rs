//! Rewrites a plan into a faster one with the same result. One rule per file; each says what it did.
//!
//! A rule may remove an error, by skipping work that would have failed, but may never add one.

mod counterexample;
mod derive_combiners;
mod fold_partition;
mod limit_sort;
mod prune_fields;
mod skip_folders;
mod split_distinct;
mod split_folds;
mod split_lists;

use std::sync::Arc;

use hashbrown::HashMap;

use crate::error::Span;
use crate::plan::{Action, End, Node, Plan, Shared};

/// What the optimizer did, and why.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub changes: Vec<Change>,
    pub decisions: Vec<Decision>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub rule: &'static str,
    pub stage: Span,
    pub what: String,
}

/// Whether one aggregate, `top`, `take` or `distinct` has a combiner.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub stage: Span,
    pub subject: String,
    /// What the combiner keeps for each key, if there is one.
    pub state: Option<String>,
    pub reason: String,
    pub counterexample: Option<String>,
}

impl Notes {
    fn change(&mut self, rule: &'static str, stage: Span, what: String) {
        self.changes.push(Change { rule, stage, what });
    }
}

pub fn optimize(plan: &mut Plan, with_combiners: bool) -> Notes {
    let mut optimizer = Optimizer { with_combiners, notes: Notes::default(), lets: HashMap::new() };
    optimizer.tree(&mut plan.root);
    if let End::Expect(expectation) = &mut plan.end {
        optimizer.tree(&mut expectation.rows);
    }
    optimizer.notes
}

struct Optimizer {
    with_combiners: bool,
    notes: Notes,
    /// The `let`s that are done, by their identities.
    lets: HashMap<usize, Arc<Shared>>,
}

impl Optimizer {
    /// Optimizes a plan whose every column is wanted.
    fn tree(&mut self, root: &mut Arc<Node>) {
        self.upward(root, &mut |optimizer, node| {
            skip_folders::apply(node, &mut optimizer.notes);
            fold_partition::apply(node, &mut optimizer.notes);
            limit_sort::apply(node, &mut optimizer.notes);
            if optimizer.with_combiners {
                split_lists::apply(node, &mut optimizer.notes);
                split_distinct::apply(node, &mut optimizer.notes);
            }
        });
        prune_fields::apply(Arc::make_mut(root), &mut self.notes);
        // Last, so that an aggregate which nothing reads cannot cost the others their combiner.
        self.upward(root, &mut |optimizer, node| {
            node.scalars.iter_mut().for_each(|scalar| optimizer.tree(&mut scalar.node));
            if let Action::Shared(shared) = &mut node.action {
                *shared = optimizer.shared(shared);
            }
            if optimizer.with_combiners {
                derive_combiners::apply(node, &mut optimizer.notes);
            }
        });
    }

    /// Visits each node after its inputs.
    fn upward(&mut self, node: &mut Arc<Node>, visit: &mut impl FnMut(&mut Self, &mut Node)) {
        let node = Arc::make_mut(node);
        node.inputs.iter_mut().for_each(|input| self.upward(input, visit));
        visit(self, node);
    }

    /// A `let`'s rows are kept for later statements, so none of its fields may be pruned.
    fn shared(&mut self, shared: &Shared) -> Arc<Shared> {
        if let Some(done) = self.lets.get(&shared.number) {
            return done.clone();
        }
        let mut node = shared.node.clone();
        self.tree(&mut node);
        let done = Arc::new(Shared { name: shared.name.clone(), node, number: shared.number });
        self.lets.insert(shared.number, done.clone());
        done
    }
}
