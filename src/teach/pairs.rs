//! The engine moves rows of columns, but a student thinks in (key, value) pairs. This shows rows as pairs.

use super::display::{expr_text, tuple};
use crate::expr::Expr;
use crate::jobs::{Aggregates, Flow, Join, Reducer, Shuffle};
use crate::plan::{Field, Role, Step};
use crate::wording::escape_controls;

/// The key of a job that has one group.
pub const ONLY_KEY: &str = "all";

/// The columns of a map task's rows that a reader sees as key and value.
#[derive(Default)]
pub struct PairShape {
    pub key: Vec<usize>,
    /// `None` stands for the 1 that `count` emits.
    pub value: Vec<Option<usize>>,
}

impl PairShape {
    pub fn of_shuffle(shuffle: &Shuffle, fields: &[Field]) -> Self {
        let mut key: Vec<_> = shuffle.keys.iter().map(|key| key.column).collect();
        let Reducer::Aggregate(aggregates) = &shuffle.reducer else {
            let others: Vec<_> = shown_columns(fields).filter(|column| !key.contains(column)).collect();
            // The keys that only order the rows within a group are shown as part of the value.
            let order_keys = key.split_off(shuffle.group_key_count());
            return Self { key, value: order_keys.into_iter().chain(others).map(Some).collect() };
        };
        let order_keys = key.split_off(aggregates.key_count);
        key.retain(|&column| aggregates.results.fields[column].role != Role::PartLabel);
        let aggregates = aggregates.as_written();
        if aggregates.written_combiner.is_some() {
            return Self { key, value: vec![Some(fields.len() - 1)] };
        }
        let mut value = Vec::new();
        // In `sum(x), max(x)` the pair has two columns that both read `x`, and only one is shown.
        let mut shown = Vec::new();
        for (call, start) in aggregates.calls.iter().zip(call_starts(aggregates)) {
            for (index, argument) in call.arguments.iter().enumerate() {
                // A constant after the first argument, such as the fraction of `percentile`, is not part of the value.
                let is_option = index > 0 && argument.as_constant().is_some();
                let argument = argument.as_written();
                if !is_option && !shown.contains(&argument) {
                    shown.push(argument);
                    value.push(Some(start + index));
                }
            }
            if call.arguments.is_empty() {
                value.push(None);
            }
        }
        // A value of a secondary sort starts with what it is sorted by.
        let is_shown =
            |column: &usize| value.iter().flatten().any(|&shown| fields[shown].name == fields[*column].name);
        let order: Vec<_> = order_keys.into_iter().filter(|column| !is_shown(column)).map(Some).collect();
        let value = [order, value].concat();
        Self { key, value }
    }

    /// The shape of one side of a join, whose rows end with their keys and their bounds.
    pub fn of_join(join: &Join, fields: &[Field]) -> Self {
        let (own, compared) = fields.split_at(fields.len() - join.layout.key_and_bound_count());
        let first_bound = own.len() + join.layout.key_count;
        let mut value: Vec<_> = (first_bound..fields.len()).collect();
        value.dedup_by_key(|column| &fields[*column].name);
        value.extend(
            shown_columns(own).filter(|&column| compared.iter().all(|key| key.name != own[column].name)),
        );
        Self { key: (own.len()..first_bound).collect(), value: value.into_iter().map(Some).collect() }
    }
}

/// Where the columns of each call start in a pair.
pub fn call_starts(aggregates: &Aggregates) -> impl Iterator<Item = usize> {
    let mut end = aggregates.key_count;
    aggregates.calls.iter().map(move |call| {
        end += call.arguments.len();
        end - call.arguments.len()
    })
}

/// The columns that are used, and that mean something to the author of the script.
pub fn shown_columns(fields: &[Field]) -> impl Iterator<Item = usize> {
    let is_shown = |field: &Field| field.used && (field.is_visible() || field.role == Role::GroupResult);
    (0..fields.len()).filter(move |&column| is_shown(&fields[column]))
}

/// The expression that fills a column of a map task's rows.
pub fn column_name(flow: &Flow, column: usize) -> String {
    match flow.steps.last().map(|step| &step.step) {
        Some(Step::Project(values)) => expr_text(&values[column]),
        _ => escape_controls(&flow.output()[column].name),
    }
}

/// Describes the pairs that a flow emits, as in `(word, 1)`.
pub fn pair_names(flow: &Flow, shape: &PairShape) -> String {
    let name = |column| column_name(flow, column);
    let key = tuple(shape.key.iter().copied().map(name));
    let value = tuple(shape.value.iter().map(|column| column.map_or("1".into(), name)));
    let key = if key.is_empty() { ONLY_KEY.into() } else { key };
    if value.is_empty() { format!("the key {key} alone") } else { format!("({key}, {value})") }
}

/// The results of an aggregate that are neither keys nor the labels of parts.
pub fn result_columns(aggregates: &Aggregates) -> Vec<(&Field, &Expr)> {
    let Step::Project(values) = &aggregates.results.step else { return Vec::new() };
    let is_result = |(field, value): &(&Field, &Expr)| {
        let reads_call = value.fields().iter().any(|&column| column >= aggregates.key_count);
        field.used && field.role != Role::PartLabel && reads_call
    };
    aggregates.results.fields.iter().zip(values).filter(is_result).collect()
}
