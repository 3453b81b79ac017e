//! Shows what a combiner sends. The engine packs its states for speed, so they are spelt out here.

use super::recorder::Row;
use crate::data::{Batch, Column, Faults, Value};
use crate::functions::Accumulator;
use crate::jobs::Aggregates;
use crate::plan::{Call, Method};
use crate::teach::pairs::call_starts;
use crate::teach::wording::{shown, tuple};

/// One key's states, given the row that was `sent` for it and the `pairs` that went into that.
pub fn state_text(aggregates: &Aggregates, sent: &Row, pairs: &[Row]) -> String {
    let mut parts: Vec<(&str, Value)> = Vec::new();
    for ((call, start), saved) in
        aggregates.calls.iter().zip(call_starts(aggregates)).zip(&sent[aggregates.keys..])
    {
        let Method::Aggregate(aggregate) = call.method else { continue };
        // A simpler aggregate over the call's argument at this position.
        let part = |name: &'static str, position: usize, pairs: &[Row]| {
            let simpler = Call::named(name, vec![call.arguments[position].clone()], call.span).ok();
            (name, simpler.and_then(|simpler| over(&simpler, start + position, pairs)).unwrap_or_default())
        };
        let so_far = || {
            finished(call, |state| state.merge(&[0], &Column::from_values([saved.clone()])))
                .unwrap_or_default()
        };
        match aggregate.name {
            "avg" => parts.extend([part("sum", 0, pairs), part("count", 0, pairs)]),
            "var" | "stddev" => {
                let squares: Vec<Row> =
                    pairs.iter().map(|pair| vec![square(&pair[start]); start + 1]).collect();
                parts.extend([
                    part("count", 0, pairs),
                    part("sum", 0, pairs),
                    ("squares", part("sum", 0, &squares).1),
                ]);
            }
            "count_distinct" => parts.push(part("unique", 0, pairs)),
            "min_by" => parts.extend([("value", so_far()), part("min", 1, pairs)]),
            "max_by" => parts.extend([("value", so_far()), part("max", 1, pairs)]),
            name => parts.push((name, so_far())),
        }
    }
    match &parts[..] {
        [(_, only)] => shown(only),
        _ => tuple(parts.iter().map(|(name, value)| format!("{name} {}", shown(value)))),
    }
}

fn square(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.times(*number).ok().map(Value::Number),
        Value::Float(float) => Value::float(float * float),
        _ => None,
    }
    .unwrap_or_default()
}

/// A call's result over rows that hold its columns from `start` on. `None` if it fails.
pub fn over(call: &Call, start: usize, rows: &[Row]) -> Option<Value> {
    let batch = Batch::from_rows(start + call.arguments.len(), rows);
    finished(call, |state| state.add(&vec![0; rows.len()], &batch.columns[start..]))
}

fn finished(call: &Call, fill: impl FnOnce(&mut dyn Accumulator)) -> Option<Value> {
    let Method::Aggregate(aggregate) = call.method else { return None };
    let types: Vec<_> = call.arguments.iter().map(|argument| argument.ty.clone()).collect();
    let (mut state, mut faults) = ((aggregate.start)(&types), Faults::new());
    state.grow(1);
    fill(&mut *state);
    Some(state.result(0, &mut faults)).filter(|_| faults.is_empty())
}
