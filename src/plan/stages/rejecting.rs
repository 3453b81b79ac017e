//! Binds `try … else store`. The rejected rows get a plan of their own, which runs after the statement.
//!
//! That plan repeats the stage on the same rows, with a column for the failure. A step that has such a column does not
//! drop a row that fails, but fills the column (`engine/rejects.rs`). The plan then stores the rows that have a failure.

use std::sync::Arc;

use hashbrown::HashSet;

use super::naming::unused_name;
use crate::data::{Type, find_field};
use crate::error::{Error, Result};
use crate::expr::build::{is_equal, member, not, null};
use crate::expr::{Expr, Operation};
use crate::formats::ExtraColumn;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::rows::{NamedExpr, PartialPlan, fields_of, values_of};
use crate::plan::{Action, Field, Join, Node, Plan, Role, Step};
use crate::syntax::tree::{JoinKind, Rejects, Stage, StageKind};

/// The members of the record in a [`Role::Failure`] column. Only a reader knows the last three.
pub const FAILURE_MEMBERS: [(&str, Type); 5] = [
    ("reason", Type::Text),
    ("origin", Type::Number),
    ("file", Type::Text),
    ("line_number", Type::Number),
    ("line", Type::Text),
];

const PLACE: [ExtraColumn; 2] = [ExtraColumn::File, ExtraColumn::LineNumber];

impl Binder<'_> {
    /// Binds a stage that has `else store`.
    pub fn stage_with_rejects(
        &mut self,
        rows: PartialPlan,
        stage: &StageKind,
        rejects: &Rejects,
    ) -> BindResult<PartialPlan> {
        // Both plans read these rows.
        self.require_all_fields(&rows);
        let rows = self.share_if_expensive(rows, "the stages before `try`");
        let bound = self.bind_stage(rows.clone(), |binder, rows| binder.stage(rows, stage))?;
        if !is_row_by_row(&bound.node, &rows.node) {
            return Err(Error::new("`else store` works only after a stage that sees one row at a time")
                .at(rejects.span)
                .with_help("convert the values in a stage before this one, as in `try set n = number(n) else store \"bad.jsonl\"`")
                .into());
        }
        let failure = NamedExpr {
            name: "failure".into(),
            value: null(&failure_type(), self.span),
            role: Role::Failure,
        };
        let watched = self.with_copy_of_row(rows, Some(failure));
        let watched = self.bind_stage(watched, |binder, rows| binder.stage(rows, stage))?;
        self.add_rejects(bound, watched, false, rejects)
    }

    /// Adds the `else store` to a `load`. `rows` are those of the reader, and `convert` applies the declared types.
    pub fn load_with_rejects(
        &mut self,
        rows: PartialPlan,
        convert: impl Fn(&mut Self, PartialPlan) -> Result<PartialPlan>,
        rejects: &Rejects,
    ) -> BindResult<PartialPlan> {
        let bound = convert(self, rows.clone())?;
        let mut watched = rows.clone();
        Arc::make_mut(&mut watched.node).fields.push(Field::new("failure", failure_type(), Role::Failure));
        if !Arc::ptr_eq(&bound.node, &rows.node) {
            self.require_all_fields(&rows);
            watched = convert(self, self.with_copy_of_row(watched, None))?;
        }
        self.add_rejects(bound, watched, true, rejects)
    }

    fn with_copy_of_row(&self, rows: PartialPlan, failure: Option<NamedExpr>) -> PartialPlan {
        let copies = rows.keep_visible_fields(self.span).into_iter();
        let copies = copies.map(|copy| NamedExpr { role: Role::CopyOfInput, ..copy });
        self.append_columns(rows.clone(), copies.chain(failure).collect())
    }

    fn add_rejects(
        &mut self,
        mut bound: PartialPlan,
        watched: PartialPlan,
        is_load: bool,
        Rejects { location, mode, span }: &Rejects,
    ) -> BindResult<PartialPlan> {
        let outer = (self.span, std::mem::replace(&mut self.has_try, false));
        let rejected = self.rejected_rows(watched, is_load)?;
        let kind = StageKind::Store { location: location.clone(), mode: *mode };
        let store = Stage { kind, has_try: false, rejects: None, span: *span };
        let plan = self.end(rejected, &store, outer.0).map_err(|failure| failure.at(*span))?;
        (self.span, self.has_try) = outer;
        if plan.depends_on_round() {
            return Err(Error::new(
                "`else store` cannot be inside `repeat`, because each round would store again",
            )
            .at(*span)
            .with_help("check the rows before the `repeat`")
            .into());
        }
        Arc::make_mut(&mut bound.node).rejects = Some(Arc::new(plan));
        Ok(bound)
    }

    /// The rows that have a failure, each as `file`, `line_number`, `reason` and the fields that it had before.
    fn rejected_rows(&mut self, mut rows: PartialPlan, is_load: bool) -> Result<PartialPlan> {
        let span = self.span;
        rows.partition = None;
        let column =
            rows.columns_with(Role::Failure).next().ok_or_else(|| Error::internal("the failure is lost"))?;
        let failure = rows.column_expr(column, span);
        let part = |name: &str| {
            member(failure.clone(), name, find_field(&FAILURE_MEMBERS, name).unwrap_or(&Type::Null))
        };
        let rows = self.add_filter(rows, not(is_equal(failure.clone(), null(&failure.ty, span))));
        let metadata: Option<Vec<_>> = PLACE.iter().map(|extra| rows.find_metadata(extra.name())).collect();
        let (rows, place) = match metadata {
            Some(columns) => (rows, columns),
            None => self.join_places(rows, part("origin")),
        };

        let copies: Vec<_> =
            rows.columns_with(Role::CopyOfInput).map(|copy| rows.keep_field(copy, span)).collect();
        let mut names: HashSet<_> = copies.iter().map(|copy| copy.name.clone()).collect();
        let mut added = |name: &str, value| NamedExpr::new(&unused_name(name.into(), &mut names), value);
        let mut outputs = Vec::new();
        for (position, extra) in PLACE.iter().enumerate() {
            let known = place.get(position).map(|&column| rows.column_expr(column, span));
            let sides = vec![part(extra.name()), known.unwrap_or_else(|| null(&extra.ty(), span))];
            outputs.push(added(extra.name(), Expr::new(Operation::Coalesce, sides, extra.ty(), span)));
        }
        outputs.push(added("reason", part("reason")));
        if is_load {
            outputs.push(added("line", part("line")));
        }
        outputs.extend(copies.into_iter().map(|copy| NamedExpr { role: Role::Visible, ..copy }));
        let fields = fields_of(&outputs)?;
        Ok(self.add_node(rows, Action::Step(Step::Project(values_of(outputs))), fields))
    }

    /// After a job, rows have no `file` and `line_number`. This finds them by a join with the inputs, on the origin.
    /// Also gives the two columns, unless there is no input.
    fn join_places(&self, mut rows: PartialPlan, origin: Expr) -> (PartialPlan, Vec<usize>) {
        let span = self.span;
        let mut places: Vec<PartialPlan> = Vec::new();
        let mut numbers = HashSet::new();
        self.planner.subplans.visit(&[&rows.node], &mut |node| {
            if let Action::Load(load) = &node.action
                && numbers.insert(load.number)
            {
                let mut loaded = PartialPlan::new(node.action.clone(), node.fields.clone(), node.span);
                Arc::make_mut(&mut loaded.node).has_try = node.has_try;
                let extras = [ExtraColumn::Origin].iter().chain(&PLACE);
                let values =
                    extras.clone().map(|&extra| loaded.column_expr(load.input.column_of(extra), span));
                let project = Action::Step(Step::Project(values.collect()));
                let fields = extras.map(|extra| Field::new(extra.name(), extra.ty(), Role::Hidden));
                places.push(self.add_node(loaded, project, fields.collect()));
            }
        });
        let union = |first, second| self.add_job_node(first, Action::Union).add_input(second);
        let Some(places) = places.into_iter().reduce(union) else { return (rows, Vec::new()) };
        let width = rows.fields().len();
        let fields = [rows.pass_through_job(), places.fields().to_vec()].concat();
        let join = Join::new(JoinKind::Left, vec![origin], vec![places.column_expr(0, span)], false);
        (self.add_node(rows, Action::Join(join), fields).add_input(places), vec![width + 1, width + 2])
    }
}

impl Plan {
    /// The plans that store the rows which this plan rejects, in the order of the script. Call this before the
    /// optimizer, which may remove nodes.
    pub fn rejects(&self) -> Vec<Arc<Plan>> {
        let mut plans: Vec<Arc<Plan>> = Vec::new();
        self.visit(&mut |node| {
            if let Some(plan) = &node.rejects
                && !plans.iter().any(|other| Arc::ptr_eq(other, plan))
            {
                plans.push(plan.clone());
            }
        });
        plans.sort_by_key(|plan| plan.span);
        plans
    }
}

fn failure_type() -> Type {
    Type::Record(FAILURE_MEMBERS.map(|(name, ty)| (name.into(), ty)).into())
}

/// Whether all nodes from `top` down to `input` keep each row by itself.
fn is_row_by_row(top: &Arc<Node>, input: &Arc<Node>) -> bool {
    let nodes = std::iter::successors(Some(top), |node| node.inputs.first());
    nodes
        .take_while(|node| !Arc::ptr_eq(node, input))
        .all(|node| matches!(node.action, Action::Step(_) | Action::NumberRows))
}
