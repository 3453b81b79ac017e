//! Takes one condition down a plan, as far as it drops the same rows there, and puts a filter in that place.
//!
//! Further down, a condition meets rows that it would never have seen. So one that can fail is put there as
//! `try(condition) ?? true`. That drops only the rows on which it is false, and the original filter stays.

mod joins;

use std::sync::Arc;

pub(super) use self::joins::{on_right_side, reads_only};
use super::Optimizer;
use crate::data::{Type, Value};
use crate::error::Span;
use crate::expr::build::{is_equal, null};
use crate::expr::{Expr, Operation};
use crate::plan::{Action, Aggregation, Load, Node, Sort, Step};

/// These limits keep the time and the size of the plan small, however long the script is.
const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 50_000;
const MAX_CONDITION_SIZE: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    NotMoved,
    /// Some rows are dropped earlier, but the condition must still be tested in its own place.
    Copied,
    /// All rows that the node now gives meet the condition.
    Moved,
}

/// Pushes a condition on the rows of `node` into the node. The new filters get the given span.
pub(super) fn push(node: &mut Arc<Node>, condition: &Expr, span: Span, optimizer: &mut Optimizer) -> Outcome {
    let Some(condition) = without_origins(condition) else {
        return Outcome::NotMoved;
    };
    let mut pusher = Pusher::new(optimizer, span);
    if pusher.push(node, &condition, false) && pusher.is_exact {
        Outcome::Moved
    } else if pusher.has_added_filter {
        Outcome::Copied
    } else {
        Outcome::NotMoved
    }
}

/// As [`push`], but for the rows that go into a job. With `saves_work`, the filter may stand just before the
/// job. Returns whether there is a filter now.
pub(super) fn push_into_job_input(
    input: &mut Arc<Node>,
    condition: &Expr,
    saves_work: bool,
    span: Span,
    optimizer: &mut Optimizer,
) -> bool {
    let Some(condition) = without_origins(condition) else { return false };
    !starts_with_try_load(input) && Pusher::new(optimizer, span).push(input, &condition, saves_work)
}

struct Pusher<'a, 'plan> {
    optimizer: &'a mut Optimizer<'plan>,
    span: Span,
    depth: usize,
    has_added_filter: bool,
    /// Whether the new filters drop every row that the condition drops.
    is_exact: bool,
}

impl<'a, 'plan> Pusher<'a, 'plan> {
    fn new(optimizer: &'a mut Optimizer<'plan>, span: Span) -> Self {
        Self { optimizer, span, depth: 0, has_added_filter: false, is_exact: true }
    }

    /// Pushes a condition that only follows from the first one, so its form does not decide if that one may go.
    fn push_extra(&mut self, push: impl FnOnce(&mut Self) -> bool) {
        let is_exact = self.is_exact;
        push(self);
        self.is_exact = is_exact;
    }

    /// Puts the condition below the node. If it cannot go there but `saves_work` is set, puts it just above
    /// the node. Returns whether it was put anywhere.
    fn push(&mut self, node: &mut Arc<Node>, condition: &Expr, saves_work: bool) -> bool {
        self.depth += 1;
        self.optimizer.pushdown_steps += 1;
        let may_go_on = self.depth <= MAX_DEPTH && self.optimizer.pushdown_steps <= MAX_STEPS;
        let is_below = may_go_on && self.push_below(Arc::make_mut(node), condition, saves_work);
        self.depth -= 1;
        if !is_below && saves_work {
            self.add_filter(node, condition);
        }
        is_below || saves_work
    }

    fn push_below(&mut self, node: &mut Node, condition: &Expr, saves_work: bool) -> bool {
        if node.has_try {
            return false;
        }
        if node.must_see_all_rows() && !matches!(node.action, Action::Sort(_)) {
            return false;
        }
        let is_new_flow = !matches!(node.action, Action::Step(_));
        if is_new_flow && node.inputs.iter().any(|input| starts_with_try_load(input)) {
            return false;
        }
        // The nodes of one stage stay together, unless the condition gets past them all.
        let is_whole_stage = node.inputs.first().is_some_and(|input| input.span != node.span);
        match &mut node.action {
            Action::Step(Step::Filter(_)) => self.push(&mut node.inputs[0], condition, false),
            Action::Step(Step::Project(values)) => {
                let input = &mut node.inputs[0];
                let is_computed = |column: &usize| values[*column].as_field().is_none();
                // Computing a value twice pays only if the condition then gets past a job.
                let computes_twice = condition.fields().iter().any(is_computed);
                if computes_twice && starts_with_load(input, |_, _| true) {
                    return false;
                }
                let Some(condition) = substitute(condition, values) else { return false };
                let skips_values =
                    (0..values.len()).any(|column| is_computed(&column)) && !condition.can_fail();
                let saves_work = is_whole_stage && !computes_twice && (saves_work || skips_values);
                self.push(input, &condition, saves_work)
            }
            // The other steps append columns.
            Action::Step(_) => {
                let width = node.inputs[0].fields.len();
                condition.fields().iter().all(|&column| column < width)
                    && self.push(&mut node.inputs[0], condition, true)
            }
            Action::Union => node.inputs.iter_mut().all(|input| self.push(input, condition, true)),
            Action::Sort(sort @ Sort { limit: None, .. }) => {
                move_ranking_checks(sort, &mut node.inputs[0], node.span);
                self.push(&mut node.inputs[0], condition, true)
            }
            Action::Aggregate(aggregation) => match self.on_keys(condition, aggregation) {
                Some(condition) => self.push(&mut node.inputs[0], &condition, true),
                None => false,
            },
            Action::Join(join) => self.push_into_join(join, &mut node.inputs, condition),
            _ => false,
        }
    }

    /// A condition on the keys of an aggregate drops whole groups. This gives it in terms of the input.
    fn on_keys(&self, condition: &Expr, aggregation: &Aggregation) -> Option<Expr> {
        // Without keys there is one group, even of no rows.
        if aggregation.keys.is_empty() {
            return None;
        }
        rewrite_fields(condition, |field| {
            let key = aggregation.keys.get(aggregation.results[field.as_field()?].as_field()?)?;
            if self.can_tell_equal_values_apart(condition, &key.ty) { None } else { Some(key.clone()) }
        })
    }

    /// A key filter never can, because it compares its operand as a join does.
    fn can_tell_equal_values_apart(&self, condition: &Expr, ty: &Type) -> bool {
        let computes = |part: &Expr| {
            !matches!(part.operation, Operation::HasKey(_) | Operation::JoinKey | Operation::Field { .. })
        };
        self.optimizer.equal_values_may_differ(ty) && condition.any(&mut |part| computes(part))
    }

    fn add_filter(&mut self, node: &mut Arc<Node>, condition: &Expr) {
        self.has_added_filter = true;
        let mut test = condition.clone();
        if test.can_fail() {
            self.is_exact = false;
            let tried = Expr::new(Operation::Try, vec![test], Type::Bool, self.span);
            let keep = Expr::constant(Value::Bool(true), Type::Bool, self.span);
            let passes = Expr::new(Operation::Coalesce, vec![tried, keep], Type::Bool, self.span);
            test = Expr::new(Operation::EarlyTest, vec![passes], Type::Bool, self.span);
        }
        let mut scalars = test.runtime_values();
        scalars.retain(|number| self.optimizer.subplans.by_number.contains_key(number));
        *node = Arc::new(Node { scalars, ..Node::filter(node.clone(), test, self.span) });
    }
}

/// Whether the node's rows come from a `load` that passes the test, with no job in between.
pub(super) fn starts_with_load(node: &Node, test: fn(&Node, &Load) -> bool) -> bool {
    match &node.action {
        Action::Load(load) => test(node, load),
        Action::Step(_) | Action::Union => node.inputs.iter().any(|input| starts_with_load(input, test)),
        _ => false,
    }
}

/// `try load` counts a row such as `Total,120` as dropped, unless the steps after it drop that row. So a new
/// filter among those steps could change the count.
pub(super) fn starts_with_try_load(node: &Node) -> bool {
    starts_with_load(node, |node, _| node.has_try)
}

/// The ranking checks of a sort must see all its rows. This moves them to a filter of their own, which keeps
/// every row, so that a condition can stand between them and the sort.
pub(super) fn move_ranking_checks(sort: &mut Sort, input: &mut Arc<Node>, span: Span) {
    for key in sort.keys.iter_mut().filter(|key| key.value.has_ranking_check()) {
        let evaluate = is_equal(key.value.clone(), null(&key.value.ty, span));
        let keep = Expr::constant(Value::Bool(true), Type::Bool, span);
        let test = Expr::new(Operation::Or, vec![evaluate, keep], Type::Bool, span);
        *input = Arc::new(Node::filter(input.clone(), test, span));
        key.value = key.value.without_ranking_checks();
    }
}

/// The condition in terms of the input of a step that computes these values.
pub(super) fn substitute(condition: &Expr, values: &[Expr]) -> Option<Expr> {
    rewrite_fields(condition, |field| Some(values[field.as_field()?].clone()))
}

fn without_origins(condition: &Expr) -> Option<Expr> {
    rewrite_fields(condition, |field| Some(field.clone()))
}

/// Replaces each field of a condition. Returns `None` if one has no replacement, or if the result is too large.
/// The result has no origins, because a pushed condition never reports an error.
fn rewrite_fields(condition: &Expr, replace: impl Fn(&Expr) -> Option<Expr>) -> Option<Expr> {
    let mut result = condition.clone();
    let mut size = 0;
    let mut is_complete = true;
    result.rewrite(&mut |part| {
        if part.as_field().is_some() && is_complete {
            match replace(part) {
                Some(replacement) => *part = replacement,
                None => is_complete = false,
            }
            size += part.size();
            is_complete &= size <= MAX_CONDITION_SIZE;
        }
    });
    result.rewrite(&mut |part| {
        if let Operation::Field { origin, .. } = &mut part.operation {
            *origin = None;
        }
        // A range could fill the memory on a row that the condition was never meant to see.
        is_complete &= part.operation != Operation::Range;
    });
    if is_complete { Some(result) } else { None }
}
