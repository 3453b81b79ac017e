//! What a session does differently for a statement that reads a pipe.

use std::sync::Arc;

use hashbrown::HashSet;

use super::{CheckedStatement, Session};
use crate::expr::Expr;
use crate::formats::Input;
use crate::plan::{Action, End, Node, Plan, Step};
use crate::storage::{Pipes, STANDARD_INPUT};

impl Session {
    /// Says that the inputs of a plan will be read again after it has run. Then all that it reads from a pipe is
    /// saved in a temporary file.
    pub fn will_read_again(&self, plan: &Plan) {
        plan.inputs().iter().for_each(|input| input.will_read_again(self.host()));
    }

    /// Makes sure that a script can read its pipes as often as it needs to.
    pub(super) fn prepare_pipes(&self, statements: &[CheckedStatement]) {
        let plans = statements.iter().filter_map(|statement| statement.plan.as_ref());
        self.keep_pipes_that_are_read_twice(plans.clone());
        // A later script, or a statement that has no plan yet, may read any pipe.
        let unplanned = statements.len() - plans.clone().count();
        if unplanned > 0 || !self.is_last_script {
            plans.for_each(|plan| self.will_read_again(plan));
        }
        if unplanned > 1 {
            let files = &self.host().files;
            files.pipes().will_read_again(files.tree(), STANDARD_INPUT.as_ref());
        }
    }

    pub(super) fn keep_pipes_that_are_read_twice<'a>(&self, plans: impl Iterator<Item = &'a Plan>) {
        let mut reads = Vec::new();
        for plan in plans {
            // Rejected rows are found by reading the input again.
            plan.rejects().iter().for_each(|rejects| self.will_read_again(rejects));
            for root in plan.roots() {
                list_reads(root, false, &mut reads);
            }
            for subplan in plan.subplans.by_number.values() {
                list_reads(&subplan.root, subplan.round.is_some(), &mut reads);
            }
        }
        let files = &self.host().files;
        let mut seen = HashSet::new();
        for file in reads.iter().flat_map(|input| &input.files).filter(|file| file.is_pipe()) {
            if !seen.insert(Pipes::identity(files.tree(), file.found.path())) {
                files.pipes().will_read_again(files.tree(), file.found.path());
            }
        }
    }
}

/// Adds the input of each `load`. One in the rounds of a `repeat` is added twice.
fn list_reads<'a>(node: &'a Node, is_repeated: bool, reads: &mut Vec<&'a Input>) {
    if let Action::Load(load) = &node.action {
        reads.extend(std::iter::repeat_n(&*load.input, if is_repeated { 2 } else { 1 }));
    }
    for (position, input) in node.inputs.iter().enumerate() {
        list_reads(input, is_repeated || position > 0 && matches!(node.action, Action::Repeat(_)), reads);
    }
}

/// Whether the rows of a node come from a pipe, through stages that pass each row on at once.
pub(super) fn follows_pipe(node: &Node) -> bool {
    match &node.action {
        Action::Load(load) => load.wanted_files().any(|file| file.is_pipe()),
        Action::Step(_) | Action::Scan(_) | Action::Join(_) => follows_pipe(&node.inputs[0]),
        Action::Union => node.inputs.iter().any(|input| follows_pipe(input)),
        _ => false,
    }
}

/// The job of a `take` gives no row before it has all of them, which takes long on a slow pipe. So this removes
/// a last `take` from a statement that prints, and gives its number. The caller stops after that many rows.
pub(super) fn remove_last_take(plan: &mut Plan) -> Option<usize> {
    let mut counts_rows = false;
    plan.visit(&mut |node| counts_rows |= node.must_see_all_rows());
    if counts_rows || !matches!(plan.end, End::Print | End::PrintAs(..)) {
        return None;
    }
    let (root, rows) = without_take(&plan.root)?;
    plan.root = root;
    Some(rows)
}

fn without_take(node: &Node) -> Option<(Arc<Node>, usize)> {
    match &node.action {
        Action::Take(rows @ 1..) if follows_pipe(&node.inputs[0]) => Some((node.inputs[0].clone(), *rows)),
        // A later row must not be able to fail.
        Action::Step(Step::Project(values)) if !values.iter().any(Expr::can_fail) => {
            let (input, rows) = without_take(&node.inputs[0])?;
            Some((Arc::new(Node { inputs: vec![input], ..node.clone() }), rows))
        }
        _ => None,
    }
}
