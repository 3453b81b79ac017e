//! Binds the stages of a pipeline. Each stage takes the rows so far and adds nodes that read them.

mod combining;
mod counting;
mod describing;
mod emitting;
mod ends;
mod expanding;
mod grouping;
mod joining;
mod naming;
mod ordering;
mod partitioning;
mod rejecting;
mod repeating;
mod reshaping;
mod scanning;
mod shaping;
mod splitting;
mod streaming;
mod uniting;
mod unused_fields;

use std::sync::Arc;

use hashbrown::HashSet;

pub use self::expanding::EACH;
use self::expanding::ItemList;
pub use self::rejecting::FAILURE_MEMBERS;
use super::binder::{BindResult, Binder};
use super::expressions::ExprBinder;
use super::limits::{MAX_PLAN_NODES, too_large, type_size};
use super::names::Names;
use super::own_stages::{FlatPipeline, Scoped};
use super::rows::{NamedExpr, PartialPlan, PartitionOwner, ROW_NUMBER};
use super::{Action, Field, Processes, Role, Step};
use crate::data::Type;
use crate::error::{Error, Result};
use crate::expr::{Expr, Operation};
use crate::syntax::tree::{self, ExprKind, Item, ReducerOutput, Stage, StageKind};

impl Binder<'_> {
    pub fn pipeline(&mut self, pipeline: &FlatPipeline) -> BindResult<PartialPlan> {
        let Scoped { syntax: source, names } = &*pipeline.source;
        self.bind_rows_with(source.span, names, |binder| {
            let rows = match pipeline.stages.first().map(|stage| &stage.syntax.kind) {
                Some(StageKind::StreamJob { .. }) => binder.mapper_input(source, names)?,
                _ => binder.bind_rows(source, names)?,
            };
            binder.stages(rows, &combining::with_combine_before_reduce(&pipeline.stages))
        })
    }

    fn stages(&mut self, mut rows: PartialPlan, stages: &[&Scoped<Stage>]) -> BindResult<PartialPlan> {
        let mut combiner = None;
        // The warning looks only at the stages after the key was set. It leaves out the source, because another
        // pipeline may read the fields of a `let`.
        let mut stages_after_key = HashSet::new();
        for (position, Scoped { syntax: stage, names }) in stages.iter().enumerate() {
            let next = stages.get(position + 1).map(|next| &next.syntax);
            self.names = names.clone();
            self.span = stage.span;
            self.has_try = stage.has_try;
            if let StageKind::Combine(value) = &stage.kind {
                let bound = self.combine(&rows, value, next);
                combiner = Some(bound.map_err(|error| error.at(stage.span))?);
                continue;
            }
            // A `partition` directly after a shuffle is the partitioner of that shuffle.
            let has_own_partitioner = next.is_some_and(|next| matches!(next.kind, StageKind::Partition(_)))
                && self.is_shuffle(&stage.kind);
            // After a job that had one, a second `partition` must be for a later job.
            let partitions_later_job = matches!(stage.kind, StageKind::Partition(_))
                && rows
                    .partition
                    .as_ref()
                    .is_some_and(|earlier| earlier.owner == PartitionOwner::FinishedJob)
                && stages[position..].iter().any(|later| {
                    self.with_names(&later.names, |binder| binder.is_shuffle(&later.syntax.kind))
                });
            if has_own_partitioner || partitions_later_job {
                rows.end_earlier_partition();
            }
            let made_fields = rows.made_fields.clone();
            let bound = match &stage.rejects {
                Some(rejects) => self.stage_with_rejects(rows, &stage.kind, rejects),
                None => self.bind_stage(rows, |binder, rows| binder.stage(rows, &stage.kind)),
            };
            rows = bound.map_err(|error| error.at(stage.span))?;
            if let Some(combiner) = combiner.take() {
                rows.add_combiner(combiner).map_err(|error| error.at(stage.span))?;
            }
            rows.note_made_fields(made_fields, &stage.kind, names);
            stages_after_key.insert(stage.span);
            if let Some(warning) = unused_fields::warning(stage, &rows.node, &stages_after_key) {
                Arc::make_mut(&mut rows.node).warning = Some(warning);
            }
            if matches!(
                stage.kind,
                StageKind::Split { .. } | StageKind::Emit { .. } | StageKind::Reduce { .. }
            ) {
                stages_after_key.clear();
            }
            // Each node holds a list of all its fields, so wide rows cost more.
            let cost = rows.fields().iter().map(|field| 1 + type_size(&field.ty)).sum();
            self.budget.count_work(cost, stage.span)?;
            if rows.size > MAX_PLAN_NODES {
                return Err(too_large(stage.span).into());
            }
        }
        Ok(rows)
    }

    /// Binds a stage, and notes which scalars it reads. If it calls `random` on rows that it cannot tell apart,
    /// this numbers the rows and binds the stage again.
    pub fn bind_stage(
        &mut self,
        rows: PartialPlan,
        bind: impl Fn(&mut Self, PartialPlan) -> BindResult<PartialPlan>,
    ) -> BindResult<PartialPlan> {
        let outer = std::mem::take(&mut self.needs_row_numbers);
        let mut bound = self.with_scalars(|binder| bind(binder, rows.clone()))?;
        if self.needs_row_numbers {
            let numbered = self.number_rows(PartialPlan { is_row_per_record: false, ..rows });
            bound = self.with_scalars(|binder| bind(binder, numbered))?;
            if self.needs_row_numbers && bound.node.inputs.len() > 1 {
                let error = Error::new("`random` cannot be a join key");
                return Err(error.with_help("compute it first, with `set`").into());
            }
        }
        self.needs_row_numbers = outer;
        Ok(bound)
    }

    /// Appends two hidden columns: the number of each row, and the number of rows.
    fn number_rows(&mut self, rows: PartialPlan) -> PartialPlan {
        self.needs_row_numbers = false;
        let added = [ROW_NUMBER, "rows"].map(|name| Field::new(name, Type::Number, Role::Hidden));
        let fields = rows.fields().iter().cloned().chain(added).collect();
        rows.add_node(Action::NumberRows, fields, self.span, false)
    }

    fn stage(&mut self, rows: PartialPlan, stage: &StageKind) -> BindResult<PartialPlan> {
        match stage {
            StageKind::Split { field, separator, name } => {
                self.split(rows, field.as_ref(), separator.as_ref(), name.as_ref())
            }
            StageKind::Fields { patterns, field, separator } => {
                self.fields(rows, patterns, field.as_ref(), separator.as_ref())
            }
            StageKind::Parse { field, pattern } => self.parse(rows, field.as_ref(), pattern),
            StageKind::Explode { list, name } => self.explode(rows, list, name),
            StageKind::Where(test) => self.filter(rows, test),
            StageKind::Map(items) => self.map(rows, items),
            StageKind::Drop(names) => self.drop_fields(rows, names),
            StageKind::Rename(items) => self.rename(rows, items),
            StageKind::Unpivot { fields, names } => self.unpivot(rows, fields, names.as_ref()),
            StageKind::Pivot { items, on, grouping } => self.pivot(rows, items, on, grouping),
            StageKind::Describe => self.describe(rows),
            StageKind::Emit { pairs, clauses } => self.emit(rows, pairs, clauses),
            StageKind::Counter(items) => self.counter(rows, items),
            StageKind::Set { items, per } => self.set(rows, items, per),
            // It changes no row. `pipeline` hands it to the `reduce` after it.
            StageKind::Combine(_) => Ok(rows),
            StageKind::Reduce { output, grouping, clauses } => match output {
                ReducerOutput::Fields(items) if clauses.is_empty() => self.reduce(rows, items, grouping),
                ReducerOutput::Fields(items) => self.reduce_to_rows(rows, items, grouping, clauses),
                ReducerOutput::Pair(pair) => self.reduce_to_pairs(rows, pair, grouping, clauses),
            },
            StageKind::SingleAggregate { function, argument, grouping } => {
                self.shorthand(rows, function, argument.as_ref(), grouping)
            }
            StageKind::Scan { items, frames, per } => {
                let per = self.expand_items(&rows, per, ItemList::Whole)?;
                let (items, sources) =
                    self.expand_items_with_sources(&rows, items, ItemList::Changes(&per))?;
                let frames: Vec<_> = sources.iter().map(|&source| frames[source].clone()).collect();
                self.scan(rows, &items, &frames, &per)
            }
            StageKind::Distinct(names) => self.distinct(rows, names),
            StageKind::Sort(keys) => self.sort(rows, keys),
            StageKind::Take { count, per } => self.take(rows, count, per),
            StageKind::Top { count, by, per } => self.top(rows, count, by, per),
            StageKind::Join { kind, is_asof, source, on, options } => {
                self.join(rows, *kind, *is_asof, source, on, options)
            }
            StageKind::Union { source, options } => self.union(rows, source, options),
            StageKind::Repeat { count, name, body, until } => {
                self.repeat(rows, count, name, body, until.as_ref())
            }
            StageKind::Stream(command) => self.pipe_through(rows, command, Processes::One, None),
            StageKind::StreamJob { mapper, reducer, part_count } => {
                self.stream_job(rows, mapper, reducer, part_count.as_ref())
            }
            StageKind::Partition(partitioning) => self.partition(rows, partitioning),
            StageKind::Own { .. } => Err(Error::internal("an own stage was not expanded").into()),
            StageKind::Store { .. } | StageKind::Plot(_) | StageKind::Expect { .. } => {
                Err(Error::new("this stage gives no rows, so it can only end a statement")
                    .with_help("to use the same rows again, give them a name first: `let rows = …`")
                    .into())
            }
        }
    }

    /// Adds a node that belongs to the current stage.
    fn add_node(&self, rows: PartialPlan, action: Action, fields: Vec<Field>) -> PartialPlan {
        rows.add_node(action, fields, self.span, self.has_try)
    }

    /// Adds a node that needs a job of its own, and keeps the columns of its input.
    fn add_job_node(&self, mut rows: PartialPlan, action: Action) -> PartialPlan {
        let fields = rows.pass_through_job();
        self.add_node(rows, action, fields)
    }

    fn add_filter(&self, rows: PartialPlan, test: Expr) -> PartialPlan {
        let fields = rows.fields().to_vec();
        self.add_node(rows, Action::Step(Step::Filter(test)), fields)
    }

    /// Adds columns after all that the rows have. This cannot fail.
    fn append_columns(&self, rows: PartialPlan, added: Vec<NamedExpr>) -> PartialPlan {
        let mut fields = rows.fields().to_vec();
        let mut values: Vec<_> =
            (0..fields.len()).map(|column| rows.column_expr(column, self.span)).collect();
        for NamedExpr { name, value, role } in added {
            fields.push(Field { origin_column: value.origin(), ..Field::new(&name, value.ty.clone(), role) });
            values.push(value);
        }
        rows.add_node(Action::Step(Step::Project(values)), fields, self.span, false)
    }

    fn project(&self, rows: PartialPlan, outputs: Vec<NamedExpr>) -> Result<PartialPlan> {
        rows.project(outputs, self.span, self.has_try)
    }
}

impl ExprBinder<'_, '_> {
    /// Binds `name = EXPR, …`. If there is only one expression and it suggests no name, it gets `fallback`.
    fn outputs(&mut self, items: &[Item], fallback: Option<&str>) -> BindResult<Vec<NamedExpr>> {
        let fallback = if items.len() == 1 { fallback } else { None };
        items.iter().map(|item| self.output(item, fallback)).collect()
    }

    fn output(&mut self, item: &Item, fallback: Option<&str>) -> BindResult<NamedExpr> {
        if item.name.is_none() {
            self.rows.refuse_quoted_name(&item.value)?;
        }
        let mut value = self.bind(&item.value)?;
        if value.as_field().is_some() {
            value.span = item.value.span;
        }
        let given = item.name.as_ref().map(|name| name.text.as_str());
        let suggested = suggested_name(&item.value, &value, self.names());
        let name = given.or(suggested).or(fallback).ok_or_else(|| {
            Error::new("this field needs a name").at(item.value.span).with_help("write `name = …`")
        })?;
        self.made_fields.extend(given.map(String::from));
        // A name that is taken from a header, and not from the script, may still be spelled loosely.
        let is_from_header = match (&item.name, &item.value.kind) {
            (Some(name), _) | (None, ExprKind::Name(name)) => {
                !name.is_spelled() && self.rows.columns_with(Role::VisibleFromHeader).next().is_some()
            }
            _ => false,
        };
        let role = if is_from_header { Role::VisibleFromHeader } else { Role::Visible };
        Ok(NamedExpr { name: name.into(), value, role })
    }

    /// Binds the keys after `by` or `by each`. A key that is given a name may be a constant, to label the
    /// rows.
    fn named_keys(&mut self, items: &[Item], fallback: Option<&str>) -> BindResult<Vec<NamedExpr>> {
        // Only a literal or a name can be a constant by mistake. Binding those twice is cheap.
        let is_simple = |item: &&Item| {
            item.name.is_none() && matches!(item.value.kind, ExprKind::Literal(_) | ExprKind::Name(_))
        };
        for item in items.iter().filter(is_simple) {
            self.key(&item.value)?;
        }
        self.outputs(items, fallback)
    }

    /// Binds the keys after `per`. They are not output, so they need no names.
    fn keys(&mut self, items: &[Item]) -> BindResult<Vec<NamedExpr>> {
        let key = |item: &Item| {
            let value = if item.name.is_some() { self.bind(&item.value)? } else { self.key(&item.value)? };
            Ok(NamedExpr::hidden("per", value))
        };
        items.iter().map(key).collect()
    }
}

/// The name of a field that the script does not name: that of the parameter it is made from, of the field it
/// copies, or of the function it calls.
fn suggested_name<'a>(written: &'a tree::Expr, value: &'a Expr, names: &Names) -> Option<&'a str> {
    match (&written.kind, &value.operation) {
        (ExprKind::Name(name), _) if names.is_row_argument(name) => Some(&name.text),
        (ExprKind::Name(name), Operation::Field { name: field, .. }) if name.text != "values" => Some(field),
        _ => naming::own_name(written),
    }
}
