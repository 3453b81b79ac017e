//! Rewrites a plan into a faster one that gives the same result. Each rule is a file, and notes what it did.
//!
//! A rule may remove an error, by skipping work that would have failed, but it may never add one. Some rules
//! change the order in which work is done, so their plan could meet another error first. If that plan fails,
//! the scheduler runs the plan without those rules, and reports what happens then.

mod already_sorted;
mod any_order;
mod combiners;
mod distinct_in_two_jobs;
mod estimates;
mod hoist_from_repeat;
mod in_to_semi_join;
mod inline_lets;
mod limit_sort;
mod order_joins;
mod partition_per_key;
mod pass_keys;
mod prune_fields;
mod push_filters;
mod pushdown;
mod range_joins;
mod secondary_sort;
mod skip_folders;

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use self::Pass::{Combine, Expand, Filter, Rewrite, Root};
use crate::data::Type;
use crate::error::{Error, Span};
use crate::plan::{Action, End, Node, Plan, Subplan, Subplans};

/// The name of the rule that leaves the work of a sort to the next shuffle.
pub const SECONDARY_SORT: &str = "secondary sort";

/// All the rules, in the order in which they are applied.
pub const RULES: [Rule; 17] = [
    Rule::new("inline lets", Expand, inline_lets::apply).that_reorders_work(),
    Rule::new("in to join", Expand, in_to_semi_join::apply).that_reorders_work(),
    Rule::new("push filters", Filter, push_filters::apply),
    Rule::new("skip folders", Rewrite, skip_folders::apply),
    Rule::new("fold partition", Rewrite, partition_per_key::apply),
    Rule::new("limit sort", Rewrite, limit_sort::apply),
    Rule::new("split lists", Rewrite, combiners::split_lists).for_combiners(),
    Rule::new("split distinct", Rewrite, distinct_in_two_jobs::apply).for_combiners(),
    Rule::new("already sorted", Rewrite, already_sorted::apply),
    Rule::new(SECONDARY_SORT, Rewrite, secondary_sort::apply).that_may_change_first_error(),
    Rule::new("any order", Root, any_order::apply).that_reorders_work(),
    Rule::new("order joins", Root, order_joins::apply).that_reorders_work(),
    Rule::new("range joins", Root, range_joins::apply).that_reorders_work(),
    Rule::new("pass keys", Root, pass_keys::apply).that_reorders_work(),
    Rule::new("hoist", Root, hoist_from_repeat::apply).that_reorders_work(),
    Rule::new("prune fields", Root, prune_fields::apply),
    Rule::new("derive combiners", Combine, combiners::derive).for_combiners(),
];

/// The rules that reorder work take more than linear time, so they leave larger statements alone.
const MAX_NODES_TO_REORDER: usize = 1_000;

#[derive(Clone, Copy)]
pub struct Rule {
    /// What `explain` calls it.
    pub name: &'static str,
    pass: Pass,
    /// Whether `--no-combiner` turns it off.
    is_for_combiners: bool,
    /// Whether it changes the order in which work is done.
    reorders_work: bool,
    /// Whether some step gets its rows in another order, so that another row may be the first that fails.
    may_change_first_error: bool,
    apply: fn(&mut Node, &mut Optimizer),
}

impl Rule {
    const fn new(name: &'static str, pass: Pass, apply: fn(&mut Node, &mut Optimizer)) -> Self {
        Self {
            name,
            pass,
            is_for_combiners: false,
            reorders_work: false,
            may_change_first_error: false,
            apply,
        }
    }

    const fn for_combiners(self) -> Self {
        Self { is_for_combiners: true, ..self }
    }

    const fn that_reorders_work(self) -> Self {
        Self { reorders_work: true, may_change_first_error: true, ..self }
    }

    const fn that_may_change_first_error(self) -> Self {
        Self { may_change_first_error: true, ..self }
    }
}

/// The optimizer goes over each pipeline several times, and a rule belongs to one of these passes.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// The rule is applied to each node, before the node's inputs. It brings subplans into the pipeline.
    Expand,
    /// The rule is applied to each node, after the node's inputs. It puts the filters in their places.
    Filter,
    /// The rule is applied in the same way as in `Filter`.
    Rewrite,
    /// The rule is applied to the root only, and goes down from there.
    Root,
    /// The rule is applied in the same way as in `Rewrite`, but last, so that
    /// an aggregate which nothing reads cannot prevent a combiner.
    Combine,
}

/// What the optimizer did, and why.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    pub changes: Vec<Change>,
    pub decisions: Vec<Decision>,
    /// What the user should be told in a run too: that a `combine` is not used.
    pub warnings: Vec<Error>,
    /// Whether a rule has changed the order in which work is done.
    pub is_reordered: bool,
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
    /// The names of the job's columns. They tell apart the jobs of one stage, such as `pivot`.
    pub columns: Arc<[String]>,
    /// What the decision is about, in words. It is empty if that is the whole job.
    pub subject: String,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// What the combiner keeps for each key. `None` means that there is no combiner.
    pub state: Option<String>,
    /// How two states become one, if the script's own code decides that.
    pub merge: Option<String>,
    pub reason: String,
    pub order: Option<MergeOrder>,
    /// An example where using the step as its own combiner gives a wrong result.
    pub counterexample: Option<String>,
    /// The nearest thing that has a combiner.
    pub rewrite: Option<&'static str>,
}

/// Whether a combiner's states must be merged in the order of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MergeOrder {
    Any,
    /// There is neither a proof nor a counterexample.
    Unknown,
    Needed,
}

/// Applies all the rules or, without `with_combiners`, all that are not for combiners.
pub fn optimize(plan: &mut Plan, with_combiners: bool) -> Notes {
    if !may_reorder(plan) {
        return optimize_keeping_errors(plan, with_combiners);
    }
    apply_rules(plan, &rules_for(with_combiners).collect::<Vec<_>>())
}

/// As [`optimize`], but the work stays in the order of the script.
pub fn optimize_in_order(plan: &mut Plan, with_combiners: bool) -> Notes {
    apply_rules(plan, &rules_for(with_combiners).filter(|rule| !rule.reorders_work).collect::<Vec<_>>())
}

/// As [`optimize`], but the error that the plan meets first is the one that the script would.
pub fn optimize_keeping_errors(plan: &mut Plan, with_combiners: bool) -> Notes {
    apply_rules(
        plan,
        &rules_for(with_combiners).filter(|rule| !rule.may_change_first_error).collect::<Vec<_>>(),
    )
}

fn rules_for(with_combiners: bool) -> impl Iterator<Item = Rule> {
    RULES.into_iter().filter(move |rule| with_combiners || !rule.is_for_combiners)
}

/// A reordered statement may have to run twice. A pipe cannot be read twice, and a program must not run twice.
fn may_reorder(plan: &Plan) -> bool {
    let mut can_run_twice = !matches!(plan.end, End::Expect(_));
    plan.visit(&mut |node| match &node.action {
        Action::Load(load) => can_run_twice &= !load.wanted_files().any(|file| file.found.comes_from_pipe()),
        Action::Stream(_) => can_run_twice = false,
        _ => {}
    });
    let subplans = plan.subplans.by_number.values().map(|subplan| subplan.root.size());
    can_run_twice && plan.root.size() + subplans.sum::<usize>() <= MAX_NODES_TO_REORDER
}

/// Applies these rules to a plan and to each of its subplans.
pub fn apply_rules(plan: &mut Plan, rules: &[Rule]) -> Notes {
    let Some(&rule) = rules.first() else { return Notes::default() };
    let mut optimizer = Optimizer {
        rules,
        rule,
        has_typed_cells: plan.inputs().iter().any(|input| input.format.has_typed_cells()),
        subplan_uses: plan.count_subplan_uses(),
        last_number: plan.last_number(),
        subplans: &mut plan.subplans,
        columns_read_of_subplans: HashMap::new(),
        wanted_columns: None,
        is_in_last_stage: true,
        pushdown_steps: 0,
        done: HashSet::new(),
        notes: Notes::default(),
    };
    let mut roots = vec![&mut plan.root];
    if let End::Expect(expectation) = &mut plan.end {
        roots.push(&mut expectation.rows);
    }
    for root in &mut roots {
        optimizer.rewrite_pipeline(root);
    }
    optimizer.rewrite_subplans();
    for root in roots {
        optimizer.bottom_up(root, Combine);
    }
    optimizer.notes
}

/// Applies the rules. A rule is given it to read the subplans and to write notes.
struct Optimizer<'a> {
    rules: &'a [Rule],
    /// The rule that is being applied.
    rule: Rule,
    subplans: &'a mut Subplans,
    /// Whether an input has cells of several types, as JSON has `1` and `"1"`.
    has_typed_cells: bool,
    /// See [`Plan::count_subplan_uses`].
    subplan_uses: HashMap<usize, usize>,
    /// For each subplan, the columns that the pipelines so far read.
    columns_read_of_subplans: HashMap<usize, Vec<bool>>,
    /// The columns that are wanted from the pipeline that is being optimized. `None` means all.
    wanted_columns: Option<Vec<bool>>,
    /// In the pass `Expand`: whether the node may run while rows are already being output. Then it is too late
    /// to run the statement again.
    is_in_last_stage: bool,
    /// The last number that was given to held rows or to a key filter.
    last_number: usize,
    /// How many nodes all conditions together have been pushed past.
    pushdown_steps: usize,
    /// The numbers of the subplans that have had their last pass.
    done: HashSet<usize>,
    notes: Notes,
}

impl Optimizer<'_> {
    fn note_change(&mut self, stage: Span, what: String) {
        self.notes.is_reordered |= self.rule.may_change_first_error;
        self.notes.changes.push(Change { rule: self.rule.name, stage, what });
    }

    fn next_number(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    /// Removes a subplan that only one node uses, so that its pipeline can be put in that place. One with `try`
    /// stays, because in another place `try` might see and count other rows.
    fn take_subplan_used_once(&mut self, number: usize) -> Option<Subplan> {
        if self.subplan_uses.get(&number) != Some(&1) || counts_rows_somewhere(&self.subplans[number].root) {
            return None;
        }
        self.subplans.by_number.remove(&number)
    }

    /// Whether two values of this type may be equal and still look different, as `1` and `"1"` from JSON do.
    fn equal_values_may_differ(&self, ty: &Type) -> bool {
        self.has_typed_cells && ty.may_have_several_forms()
    }

    fn rewrite_pipeline(&mut self, root: &mut Arc<Node>) {
        self.top_down(root, Expand);
        self.bottom_up(root, Filter);
        self.bottom_up(root, Rewrite);
        self.apply(Arc::make_mut(root), Root);
    }

    /// A subplan refers only to smaller numbers. So when its turn comes, all that read it have been pruned.
    fn rewrite_subplans(&mut self) {
        self.is_in_last_stage = false;
        let numbers: Vec<usize> = self.subplans.by_number.keys().copied().collect();
        for number in numbers.into_iter().rev() {
            // It is gone if a rule has brought it into a pipeline.
            let Some(mut subplan) = self.subplans.by_number.remove(&number) else { continue };
            let columns_read = self.columns_read_of_subplans.remove(&number);
            self.wanted_columns = if subplan.is_kept { None } else { columns_read };
            self.rewrite_pipeline(&mut subplan.root);
            self.subplans.by_number.insert(number, subplan);
        }
    }

    fn top_down(&mut self, node: &mut Arc<Node>, pass: Pass) {
        let node = Arc::make_mut(node);
        self.apply(node, pass);
        let is_in_last_stage = self.is_in_last_stage;
        self.is_in_last_stage &=
            !matches!(node.action, Action::Aggregate(_) | Action::Sort(_) | Action::Take(_));
        for input in &mut node.inputs {
            self.top_down(input, pass);
        }
        self.is_in_last_stage = is_in_last_stage;
    }

    fn bottom_up(&mut self, node: &mut Arc<Node>, pass: Pass) {
        let node = Arc::make_mut(node);
        for input in &mut node.inputs {
            self.bottom_up(input, pass);
        }
        if pass == Combine {
            self.combine_in_subplans(node);
        }
        self.apply(node, pass);
    }

    /// The last pass takes each subplan where it is first used, so that its decisions are in the script's order.
    fn combine_in_subplans(&mut self, node: &Node) {
        for number in node.subplans() {
            if self.done.insert(number) {
                let mut subplan = self.subplans[number].clone();
                self.bottom_up(&mut subplan.root, Combine);
                self.subplans.by_number.insert(number, subplan);
            }
        }
    }

    fn apply(&mut self, node: &mut Node, pass: Pass) {
        for rule in self.rules.iter().filter(|rule| rule.pass == pass) {
            self.rule = *rule;
            (rule.apply)(node, self);
        }
    }
}

fn counts_rows_somewhere(node: &Node) -> bool {
    node.counts_rows() || node.inputs.iter().any(|input| counts_rows_somewhere(input))
}
