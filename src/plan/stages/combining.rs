//! The stage `combine`. As in Hadoop, it may run any number of times, so it must give what it takes.

use std::sync::Arc;

use crate::data::{Type, find_field};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{AggregateCollector, Mode};
use crate::plan::own_stages::Scoped;
use crate::plan::rows::{DefaultKey, PartialPlan, values_of};
use crate::plan::{Action, Aggregation, Call, WrittenCombiner};
use crate::syntax::tree::{self, ExprKind, Item, Stage, StageKind};

/// Hadoop's order is `combine | partition | reduce`. A `combine` changes no row, so it can wait for its `reduce`.
pub fn with_combine_before_reduce(stages: &[Arc<Scoped<Stage>>]) -> Vec<&Scoped<Stage>> {
    let mut stages: Vec<_> = stages.iter().map(|stage| &**stage).collect();
    for next in 1..stages.len() {
        if let (StageKind::Combine(_), StageKind::Partition { .. }) =
            (&stages[next - 1].syntax.kind, &stages[next].syntax.kind)
        {
            stages.swap(next - 1, next);
        }
    }
    stages
}

impl Binder<'_> {
    pub fn combine(
        &mut self,
        rows: &PartialPlan,
        value: &tree::Expr,
        next: Option<&Stage>,
    ) -> BindResult<WrittenCombiner> {
        let has_pairs = rows.key == DefaultKey::Field("key".into());
        let (true, Some(key), Some(input)) = (has_pairs, rows.find_exact("key"), rows.find_exact("value"))
        else {
            return Err(Error::new("`combine` needs pairs of a key and a value")
                .with_help("put `| emit KEY, VALUE` before it")
                .into());
        };
        if !next.is_some_and(|next| {
            matches!(next.kind, StageKind::Reduce { .. } | StageKind::SingleAggregate { .. })
        }) {
            return Err(Error::new("`combine` must be followed by a `reduce`")
                .with_help("a combiner may run on any part of a key's values, or not at all, so it never gives a result by itself")
                .into());
        }
        if self.has_try {
            return Err(Error::new("`combine` drops no rows, so it cannot have `try`")
                .with_help("put the `try` before the `emit`")
                .into());
        }
        let no_aggregate = || {
            Error::new("this `combine` has no aggregate")
                .with_help("use one, as in `combine sum(value)`")
                .into()
        };
        if let ExprKind::Name(_) = self.names.as_written(value).0.kind {
            return Err(no_aggregate());
        }
        let group = AggregateCollector::new(Mode::Reduce, vec![rows.keep_field(key, self.span)]);
        let (results, group) =
            self.bind_in_group(rows, group, &[Item { name: None, value: value.clone() }])?;
        let group = group.ok_or_else(no_aggregate)?;
        let (input, result) = (rows.column_expr(input, self.span), values_of(results).remove(0));
        if !can_stand_for(&result.ty, &input.ty) {
            let help = match (&result.ty, &input.ty) {
                (Type::Record(_), Type::Record(_)) => "give it the same fields as in `emit`",
                _ => "make `emit` give a value of the same form, as in `emit name, {s: mark, n: 1}`",
            };
            return Err(Error::new(format!(
                "a combiner must give what it takes, but this one takes {} and gives {}",
                input.ty, result.ty
            ))
            .at(value.span)
            .with_help(format!("the result of a combiner becomes a `value` again, so {help}"))
            .into());
        }
        let aggregation =
            Aggregation::new(values_of(group.keys), group.calls, vec![result.convert_to(&input.ty)]);
        let combiner =
            WrittenCombiner { value: input, input_width: rows.fields().len(), aggregation, span: self.span };
        let reads_no_pipeline =
            combiner.aggregation.pair().chain(&combiner.aggregation.results).all(Expr::needs_only_fields);
        if !reads_only_pair(&combiner.aggregation.calls, &combiner) || !reads_no_pipeline {
            return Err(only_pairs().with_help("put what it needs into the value, with `emit`").into());
        }
        Ok(combiner)
    }
}

impl PartialPlan {
    /// Gives a combiner to the `reduce` that was just added.
    pub fn add_combiner(&mut self, combiner: WrittenCombiner) -> Result<()> {
        // A `reduce` that gives several rows has steps after its aggregate.
        let mut node = Arc::make_mut(&mut self.node);
        while let Action::Step(_) = node.action {
            node = Arc::make_mut(&mut node.inputs[0]);
        }
        let Action::Aggregate(aggregation) = &mut node.action else {
            return Err(Error::internal("the stage after `combine` is not an aggregate"));
        };
        if aggregation.keys.first() != combiner.aggregation.keys.first()
            || !aggregation
                .keys
                .iter()
                .all(|key| key.as_field().is_some_and(|_| key.as_field() != combiner.value.as_field()))
        {
            return Err(Error::new("after `combine`, a `reduce` must group by the key of the pairs")
                .with_help("remove its `by` or `overall`, and choose the key in `emit`"));
        }
        if !reads_only_pair(&aggregation.calls, &combiner) {
            return Err(only_pairs().with_help("put what the `reduce` needs into the value, with `emit`"));
        }
        aggregation.written_combiner = Some(Box::new(combiner));
        Ok(())
    }
}

fn reads_only_pair(calls: &[Call], combiner: &WrittenCombiner) -> bool {
    let pair = [combiner.aggregation.keys[0].as_field(), combiner.value.as_field()];
    calls
        .iter()
        .flat_map(|call| &call.arguments)
        .flat_map(Expr::fields)
        .all(|column| pair.contains(&Some(column)))
}

fn only_pairs() -> Error {
    Error::new("a job with `combine` can read only `key` and `value`")
}

/// Whether a result has the form of a value. Any number can stand for another, and any single value for an `auto`.
fn can_stand_for(result: &Type, value: &Type) -> bool {
    match (result, value) {
        (Type::Record(results), Type::Record(values)) => {
            let has_field = |(name, ty): &(String, Type)| {
                find_field(results, name).is_some_and(|result| can_stand_for(result, ty))
            };
            results.len() == values.len() && values.iter().all(has_field)
        }
        (Type::List(result), Type::List(value)) => can_stand_for(result, value),
        (Type::Record(_) | Type::List(_), _) | (_, Type::Record(_) | Type::List(_)) => *result == Type::Null,
        (Type::Null | Type::Auto, _)
        | (_, Type::Auto)
        | (Type::Number | Type::Float, Type::Number | Type::Float) => true,
        _ => result == value,
    }
}
