//! Refuses a nested JSON key that no record has. A missing key is null, so `actor.logn` would be null in every row.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::sources::lineage::{Ancestor, Columns, Lineage};
use super::{Action, Node, Plan};
use crate::data::{Type, Value};
use crate::error::{Error, Result, Span, nearest};
use crate::expr::{Expr, Lambda, Operation};
use crate::syntax::name_as_written;

/// The most keys that are remembered for the message.
const MAX_LISTED_KEYS: usize = 200;

pub(super) fn check(plan: &Plan) -> Result<()> {
    if !plan.inputs().iter().any(|input| input.format.has_kinds_of_cells()) {
        return Ok(());
    }
    let mut found = Vec::new();
    plan.visit(&mut |node| {
        let mut lineage = Lineage::default();
        for (input, expr) in expressions(node) {
            find_keys(expr, input, 0, &mut lineage, &mut found);
        }
    });
    found.iter().try_for_each(|(records, key, span)| check_key(records, key).map_err(|error| error.at(*span)))
}

/// The expressions that a node evaluates on its inputs' rows, each with that input.
fn expressions(node: &Node) -> Vec<(&Node, &Expr)> {
    let on = |input: usize| move |expr| (&*node.inputs[input], expr);
    match &node.action {
        Action::Step(step) => step.values().iter().map(on(0)).collect(),
        Action::Aggregate(aggregation) | Action::Scan(aggregation) => {
            let arguments = aggregation.calls.iter().flat_map(|call| &call.arguments);
            aggregation.keys.iter().chain(arguments).map(on(0)).collect()
        }
        Action::Sort(sort) => sort.keys.iter().map(|key| &key.value).map(on(0)).collect(),
        Action::Join(join) => {
            join.left_keys.iter().map(on(0)).chain(join.right_keys.iter().map(on(1))).collect()
        }
        _ => Vec::new(),
    }
}

/// Adds each key that an expression reads from loaded records, once. `level` counts the lambda parameters in scope.
fn find_keys<'a>(
    expr: &Expr,
    input: &'a Node,
    level: usize,
    lineage: &mut Lineage<'a>,
    found: &mut Vec<(Vec<Ancestor>, String, Span)>,
) {
    match (&expr.operation, &expr.operands[..]) {
        // `try(r.a)` says that the key may be absent.
        (Operation::Try, _) => {}
        (Operation::Lambda(lambda, _), [list, body, start @ ..]) => {
            for operand in [list].into_iter().chain(start) {
                find_keys(operand, input, level, lineage, found);
            }
            let item = level + usize::from(*lambda == Lambda::Fold);
            lineage.forget_variables(level);
            lineage.bind_variable(item, list, Columns::Of(input));
            find_keys(body, input, item + 1, lineage, found);
        }
        (operation, operands) => {
            operands.iter().for_each(|operand| find_keys(operand, input, level, lineage, found));
            if let (Operation::Index, [record, index]) = (operation, operands)
                && record.ty == Type::Auto
                && let Some(key) = index.as_constant().and_then(Value::as_text)
                && let Some(records) = lineage.copied_ancestors(record, Columns::Of(input))
                && records.iter().all(Ancestor::may_hold_json)
                && !found.iter().any(|(other, other_key, _)| *other == records && other_key == key)
            {
                found.push((records, key.into(), index.span));
            }
        }
    }
}

/// Reads the input until a record has the key, which is nearly always the first.
fn check_key(sources: &[Ancestor], key: &str) -> Result<()> {
    let mut others = BTreeSet::new();
    let mut look_for_key = |value: &Value| {
        let Value::Record(fields) = value else { return ControlFlow::Continue(()) };
        let room = MAX_LISTED_KEYS.saturating_sub(others.len());
        others.extend(fields.iter().take(room).map(|(name, _)| name.clone()));
        if fields.iter().any(|(name, _)| **name == *key) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    for records in sources {
        let is_absent = records.read_ahead(u64::MAX, &mut look_for_key)?;
        if !is_absent {
            return Ok(());
        }
    }
    // Where there is no record at all, nothing shows that the key is misspelt.
    let (Some(records), false) = (sources.first(), others.is_empty()) else { return Ok(()) };
    let guess = match nearest(key, others.iter().map(|other: &Arc<str>| &**other)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!(
            "the keys there are: {}",
            others.iter().take(20).map(|other| name_as_written(other)).collect::<Vec<_>>().join(", ")
        ),
    };
    Err(Error::new(format!("no record in `{records}` has the key `{key}`")).with_help(format!(
        "{guess}\nif the key may be absent from all the input, put `try(…)` around it to get null"
    )))
}
