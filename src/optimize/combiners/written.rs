//! Proves a `combine` right. It is right if each call of the reducer finds, in the combined value, the result of that
//! same call, and if the call can merge its own results: a sum of sums is the sum.

use super::parts::PartFinder;
use super::reducer;
use super::selection::Selection;
use crate::data::Type;
use crate::expr::{Expr, Operation};
use crate::functions::AggregateProperty;
use crate::plan::{Aggregation, Call, CallKind, WrittenCombiner};

/// Gives the part of the reducer for which there is no proof, if there is one.
pub fn unproved_part(
    aggregation: &Aggregation,
    combiner: &WrittenCombiner,
    has_typed_cells: bool,
) -> Option<String> {
    let rewrite = |written: &Aggregation| {
        let rewritten = reducer::rewrite(written, has_typed_cells, false);
        (rewritten.reducer.inline(written), rewritten.verdicts)
    };
    let (reducer, verdicts) = rewrite(aggregation);
    let (combined, _) = rewrite(&combiner.aggregation);
    let key_count = combiner.aggregation.keys.len();

    let is_proved = |call: &Call| {
        let Some(argument) = call.arguments.first() else { return false };
        // What the call reads of a value that the combiner has made.
        let value = combiner.value.as_field();
        let argument = argument.without_ranking_checks();
        let read = argument.replace(&|part| (part.as_field() == value).then(|| combined.results[0].clone()));
        let read = without_round_trips(&PartFinder::default().rewrite(&read));
        let source = match &call.kind {
            CallKind::Selection { trim, is_flattened: true } => kept_list(&read, trim, has_typed_cells),
            _ => read.as_field(),
        };
        let source = source.and_then(|column| combined.calls.get(column.checked_sub(key_count)?));
        argument.fields().iter().all(|&column| Some(column) == value)
            && merges_own_results(call)
            && source.is_some_and(|source| source.kind == call.kind && have_same_arguments(source, call))
    };
    reducer.calls.iter().zip(verdicts).find(|(call, _)| !is_proved(call)).map(|(_, (subject, _))| subject)
}

fn merges_own_results(call: &Call) -> bool {
    match &call.kind {
        // Each partial sum of floats would be rounded.
        CallKind::Aggregate(aggregate) if aggregate.has(AggregateProperty::AddsValues) => {
            call.ty == Type::Number
        }
        CallKind::Aggregate(aggregate) => aggregate.has(AggregateProperty::MergesOwnResults),
        CallKind::CombinedFold(combiner) => combiner.merges_own_results,
        CallKind::Selection { is_flattened, .. } => {
            *is_flattened && call.arguments[1].as_constant().is_some()
        }
        CallKind::Lag(_)
        | CallKind::Lead(_)
        | CallKind::Fill
        | CallKind::Rank { .. }
        | CallKind::Moving(..)
        | CallKind::Fold(_) => false,
    }
}

fn have_same_arguments(left: &Call, right: &Call) -> bool {
    let arguments = |call: &Call| call.arguments.iter().map(Expr::without_ranking_checks).collect::<Vec<_>>();
    arguments(left) == arguments(right)
}

/// The column of the selection that `read` gives, if selecting from it again is right.
fn kept_list(read: &Expr, trim: &Expr, has_typed_cells: bool) -> Option<usize> {
    let (selection, _) = Selection::repeatable(trim, has_typed_cells)?;
    let is_reversed = read.calls(crate::functions::FunctionProperty::ReversesItems);
    let list = if is_reversed && selection.ignores_order(has_typed_cells) { &read.operands[0] } else { read };
    if list.operation == Operation::Coalesce { list.operands[0].as_field() } else { None }
}

/// A number that becomes an `auto` is still that number.
fn without_round_trips(mut expr: &Expr) -> Expr {
    while expr.operation == Operation::Convert
        && [&expr.ty, &expr.operands[0].ty].iter().all(|ty| matches!(ty, Type::Number | Type::Auto))
    {
        expr = &expr.operands[0];
    }
    expr.clone()
}
