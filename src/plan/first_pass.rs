//! Runs a query while a statement is bound. `pivot` and `...record` need that, because their fields come from the data.

use std::sync::Arc;

use super::binder::{BindResult, Binder};
use super::rows::PartialPlan;
use super::{Action, End, Plan};
use crate::data::Value;
use crate::error::{Error, Result};

/// The most fields that one stage may find in the data.
pub const MAX_FOUND_FIELDS: usize = 10_000;

/// Runs a plan and gives its rows. It reports nothing, because the statement itself will do the same work.
pub type QueryRunner = Arc<dyn Fn(Plan) -> Result<Vec<Vec<Value>>> + Send + Sync>;

impl Binder<'_> {
    /// Gives the first visible column of these rows. `stage` and `remedy` are for the messages.
    pub fn find_fields(
        &mut self,
        mut rows: PartialPlan,
        stage: &str,
        remedy: &str,
    ) -> BindResult<Vec<Value>> {
        let refusal = |reason: &str| Error::new(format!("{stage} {reason}")).with_help(remedy);
        if self.needs_all_json_keys && !self.scans_all_json_keys {
            // The statement will be bound again, so this result would not be used.
            return Err(refusal("needs all the keys of its input").into());
        }
        rows.partition = None;
        let fields = rows.fields().to_vec();
        let rows = rows.with_scalars(self.scalars.clone());
        let rows = rows.add_node(Action::Take(MAX_FOUND_FIELDS + 1), fields, self.span, false);
        let column = rows.visible_columns()[..1].to_vec();
        let mut plan = self.finish_plan(rows, Some(column), End::Print, self.span)?;
        if plan.depends_on_round() {
            return Err(refusal("cannot find its fields inside `repeat`, because they could change").into());
        }
        let mut runs_program = false;
        plan.visit(&mut |node| runs_program |= matches!(node.action, Action::Stream(_)));
        if runs_program {
            return Err(refusal(
                "cannot find its fields after `stream`, because the program would run twice",
            )
            .into());
        }
        // If the engine kept the rows of a `let`, the statement would not report what a `try` in it has dropped.
        for subplan in plan.subplans.by_number.values_mut() {
            subplan.is_kept = false;
        }
        let run = self
            .planner
            .query_runner
            .clone()
            .ok_or_else(|| refusal("must read the data to find its fields"))?;
        let found = run(plan)?;
        if found.len() > MAX_FOUND_FIELDS {
            return Err(refusal(&format!("would make more than {MAX_FOUND_FIELDS} fields")).into());
        }
        Ok(found.into_iter().map(|mut row| row.swap_remove(0)).collect())
    }
}

impl Plan {
    /// Whether it reads the rows of a round of a `repeat` that is not a part of it.
    pub(super) fn depends_on_round(&self) -> bool {
        let mut held = Vec::new();
        let mut read = Vec::new();
        self.visit(&mut |node| match &node.action {
            Action::HoldRows(number) => held.push(*number),
            Action::Repeat(repeat) => held.extend([repeat.previous, repeat.next]),
            Action::ReadHeldRows(number) => read.push(*number),
            _ => {}
        });
        read.iter().any(|number| !held.contains(number))
    }
}
