//! Rewrites a plan into a faster one that gives the same result. Each rule is a file, and notes what it did.
//!
//! A rule may remove an error, by skipping work that would have failed, but it may never add one.

mod counterexample;
mod derive_combiners;
mod distinct_in_two_jobs;
mod folds_to_aggregates;
mod limit_sort;
mod lists_to_aggregates;
mod partition_per_key;
mod prune_fields;
mod skip_folders;

use std::sync::Arc;

use hashbrown::HashSet;

use self::Pass::{Combine, Prune, Rewrite};
use crate::error::Span;
use crate::plan::{Call, End, Node, Plan, Subplans};

/// All the rules, in the order in which they are applied.
pub const RULES: [Rule; 7] = [
    Rule { name: "skip folders", pass: Rewrite, for_combiners: false, apply: skip_folders::apply },
    Rule { name: "fold partition", pass: Rewrite, for_combiners: false, apply: partition_per_key::apply },
    Rule { name: "limit sort", pass: Rewrite, for_combiners: false, apply: limit_sort::apply },
    Rule { name: "split lists", pass: Rewrite, for_combiners: true, apply: lists_to_aggregates::apply },
    Rule { name: "split distinct", pass: Rewrite, for_combiners: true, apply: distinct_in_two_jobs::apply },
    Rule { name: "prune fields", pass: Prune, for_combiners: false, apply: prune_fields::apply },
    Rule { name: "derive combiners", pass: Combine, for_combiners: true, apply: derive_combiners::apply },
];

#[derive(Clone, Copy)]
pub struct Rule {
    /// What `explain` calls it.
    pub name: &'static str,
    pass: Pass,
    /// Whether `--no-combiner` turns it off.
    for_combiners: bool,
    apply: fn(&mut Node, &mut Optimizer),
}

/// The optimizer goes over each pipeline three times, and a rule belongs to one of these passes.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// The rule is applied to each node, after the node's inputs.
    Rewrite,
    /// The rule is applied to the root only, and goes down from there.
    Prune,
    /// The rule is applied in the same way as in `Rewrite`, but last, so that
    /// an aggregate which nothing reads cannot prevent a combiner.
    Combine,
}

/// What the optimizer did, and why.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub changes: Vec<Change>,
    pub decisions: Vec<Decision>,
}

/// What one rule did to one stage.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub rule: &'static str,
    pub stage: Span,
    pub what: String,
}

/// Whether one aggregate, `top`, `take` or `distinct` has a combiner, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub stage: Span,
    /// What the decision is about, in words.
    pub subject: String,
    /// The aggregate that it is about, if it is about one.
    pub call: Option<Call>,
    /// What the combiner keeps for each key. `None` means that there is no combiner.
    pub state: Option<String>,
    pub reason: String,
    /// An example where using the reducer as its own combiner gives a wrong result.
    pub counterexample: Option<String>,
}

impl Decision {
    fn about(call: &Call, stage: Span, reason: String) -> Self {
        let subject = call.to_string();
        Self { stage, subject, call: Some(call.clone()), state: None, reason, counterexample: None }
    }
}

/// Applies all the rules or, without `with_combiners`, all that are not for combiners.
pub fn optimize(plan: &mut Plan, with_combiners: bool) -> Notes {
    let rules: Vec<_> = RULES.into_iter().filter(|rule| with_combiners || !rule.for_combiners).collect();
    apply_rules(plan, &rules)
}

/// Applies these rules to a plan and to each of its subplans.
pub fn apply_rules(plan: &mut Plan, rules: &[Rule]) -> Notes {
    let subplans = &mut plan.subplans;
    let mut optimizer =
        Optimizer { rules, rule: "", subplans, done: HashSet::new(), notes: Notes::default() };
    optimizer.optimize_pipeline(&mut plan.root);
    if let End::Expect(expectation) = &mut plan.end {
        optimizer.optimize_pipeline(&mut expectation.rows);
    }
    optimizer.notes
}

/// Applies the rules. A rule is given it to read the subplans and to write notes.
struct Optimizer<'a> {
    rules: &'a [Rule],
    /// The name of the rule that is being applied.
    rule: &'static str,
    subplans: &'a mut Subplans,
    /// The numbers of the subplans that have been optimized.
    done: HashSet<usize>,
    notes: Notes,
}

impl Optimizer<'_> {
    fn note_change(&mut self, stage: Span, what: String) {
        self.notes.changes.push(Change { rule: self.rule, stage, what });
    }

    /// Every column of `root` is kept. That matters for a `let`, whose rows later statements may use.
    fn optimize_pipeline(&mut self, root: &mut Arc<Node>) {
        self.bottom_up(root, Rewrite);
        self.apply(Arc::make_mut(root), Prune);
        self.bottom_up(root, Combine);
    }

    fn bottom_up(&mut self, node: &mut Arc<Node>, pass: Pass) {
        let node = Arc::make_mut(node);
        for input in &mut node.inputs {
            self.bottom_up(input, pass);
        }
        // Any pass could optimize the subplans. The choice decides only the order of the notes in `explain`.
        if pass == Combine {
            self.optimize_subplans(node);
        }
        self.apply(node, pass);
    }

    fn optimize_subplans(&mut self, node: &Node) {
        for number in node.subplans() {
            if self.done.insert(number) {
                let mut subplan = self.subplans[number].clone();
                self.optimize_pipeline(&mut subplan.root);
                self.subplans.by_number.insert(number, subplan);
            }
        }
    }

    fn apply(&mut self, node: &mut Node, pass: Pass) {
        for rule in self.rules.iter().filter(|rule| rule.pass == pass) {
            self.rule = rule.name;
            (rule.apply)(node, self);
        }
    }
}
