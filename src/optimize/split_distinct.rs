//! `count_distinct(x)` becomes two jobs: the distinct pairs of a key and an `x`, and then a count.
//!
//! A set of all values is slow, and must fit in memory. Pairs are rows, which can be spilled.

use std::sync::Arc;

use super::Notes;
use crate::expr::Expr;
use crate::plan::{Action, Aggregation, Call, Field, Method, Node, Role};

pub fn apply(node: &mut Node, notes: &mut Notes) {
    // The spelling of a key is that of its first row, and the second job sees rows in another order.
    let keeps_spellings = matches!(node.action, Action::Aggregate(_))
        && !node.loads().iter().any(|input| input.format.has_kinds_of_cells());
    let (Action::Aggregate(Aggregation { keys, calls, .. }), false) = (&mut node.action, node.tolerant)
    else {
        return;
    };
    let [Call { method: Method::Aggregate(aggregate), arguments, span, .. }] = &calls[..] else { return };
    if aggregate.name != "count_distinct" || !keys.is_empty() && !keeps_spellings {
        return;
    }
    let (call_span, pair): (_, Vec<_>) = (*span, keys.iter().chain(arguments).cloned().collect());
    let read = |(index, value): (usize, &Expr)| {
        Expr::column(index, &value.to_string(), value.ty.clone(), value.span)
    };
    let columns: Vec<_> = pair.iter().enumerate().map(read).collect();
    let Ok(count) = Call::named("count", columns[keys.len()..].to_vec(), call_span) else { return };
    notes.change(
        "split distinct",
        node.span,
        format!("{} is a job that drops duplicates, and one that counts", calls[0]),
    );

    let fields = columns
        .iter()
        .map(|column| Field::new(&column.to_string(), column.ty.clone(), Role::Visible))
        .collect();
    (*keys, *calls) = (columns[..keys.len()].to_vec(), vec![count]);
    let distinct = Aggregation { keys: pair, calls: Vec::new(), results: columns, combines: false };
    node.inputs = vec![Arc::new(Node::new(
        Action::Aggregate(distinct),
        std::mem::take(&mut node.inputs),
        fields,
        call_span,
    ))];
}
