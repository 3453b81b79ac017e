//! Refuses a nested JSON key that no record has. A missing key is null, so `actor.logn` would be null in
//! every row.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use super::lineage::{Ancestor, Columns, Lineage};
use super::{Action, Catalog, Node, Plan};
use crate::data::{Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::{Expr, Lambda, Operation};
use crate::syntax::name_as_written;
use crate::wording::closest_name;

/// The most keys that are remembered for the message.
const MAX_LISTED_KEYS: usize = 200;

/// A place where the script reads a key of loaded records.
struct KeyAccess {
    records: Vec<Ancestor>,
    key: String,
    span: Span,
}

pub fn check(plan: &Plan, catalog: &dyn Catalog) -> Result<()> {
    if !plan.inputs().iter().any(|input| input.format.has_typed_cells()) {
        return Ok(());
    }
    let mut found = Vec::new();
    plan.visit(&mut |node| {
        let mut lineage = Lineage::new(&plan.subplans);
        for (input, expr) in expressions(node) {
            find_keys(expr, input, 0, &mut lineage, &mut found);
        }
    });
    found.iter().try_for_each(|access| check_key(access, catalog).map_err(|error| error.at(access.span)))
}

/// The expressions that a node evaluates on its inputs' rows, each with that input.
fn expressions(node: &Node) -> Vec<(&Node, &Expr)> {
    let on = |input: usize| move |expr| (&*node.inputs[input], expr);
    match &node.action {
        Action::Step(step) => step.expressions().iter().map(on(0)).collect(),
        Action::Aggregate(aggregation) | Action::Scan(aggregation) => {
            let arguments = aggregation.calls.iter().flat_map(|call| &call.arguments);
            aggregation.keys.iter().chain(arguments).map(on(0)).collect()
        }
        Action::Sort(sort) => sort.keys.iter().map(|key| &key.value).map(on(0)).collect(),
        Action::Join(join) => join.left_values().map(on(0)).chain(join.right_values().map(on(1))).collect(),
        _ => Vec::new(),
    }
}

/// Adds each key that an expression reads from loaded records, once. `level` counts the lambda parameters in
/// scope.
fn find_keys<'a>(
    expr: &Expr,
    input: &'a Node,
    level: usize,
    lineage: &mut Lineage<'a>,
    found: &mut Vec<KeyAccess>,
) {
    match (&expr.operation, &expr.operands[..]) {
        // `try(r.a)` says that the key may be absent.
        (Operation::Try, _) => {}
        (Operation::Lambda(lambda, _), [list, body, start @ ..]) => {
            for operand in [list].into_iter().chain(start) {
                find_keys(operand, input, level, lineage, found);
            }
            // The item is a fold's second parameter, and the only parameter of other lambdas.
            let item = level + usize::from(*lambda == Lambda::Fold);
            lineage.forget_variables(level);
            lineage.bind_variable(item, list, Columns::Of(input));
            find_keys(body, input, item + 1, lineage, found);
        }
        (operation, operands) => {
            for operand in operands {
                find_keys(operand, input, level, lineage, found);
            }
            if let (Operation::Index, [record, index]) = (operation, operands)
                && record.ty == Type::Auto
                && index.span.start < index.span.end
                && let Some(key) = index.as_constant().and_then(Value::as_text)
                && let Some(records) = lineage.copied_ancestors(record, Columns::Of(input))
                && records.iter().all(Ancestor::may_hold_json)
                && !found.iter().any(|other| other.records == records && other.key == key)
            {
                found.push(KeyAccess { records, key: key.into(), span: index.span });
            }
        }
    }
}

/// Reads the input until a record has the key. Usually the first record has it.
fn check_key(access: &KeyAccess, catalog: &dyn Catalog) -> Result<()> {
    let key = access.key.as_str();
    let mut seen_keys = BTreeSet::new();
    let mut look_for_key = |value: &Value| {
        let Value::Record(fields) = value else { return ControlFlow::Continue(()) };
        let free_places = MAX_LISTED_KEYS.saturating_sub(seen_keys.len());
        seen_keys.extend(fields.iter().take(free_places).map(|(name, _)| name.clone()));
        let has_key = fields.iter().any(|(name, _)| **name == *key);
        if has_key { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    for records in &access.records {
        let is_absent = records.scan(catalog, u64::MAX, &mut look_for_key)?;
        if !is_absent {
            return Ok(());
        }
    }
    // If there is no record at all, nothing shows that the key is misspelt.
    if seen_keys.is_empty() {
        return Ok(());
    }
    let guess = match closest_name(key, seen_keys.iter().map(|other| &**other)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => {
            let keys: Vec<_> = seen_keys.iter().take(20).map(|other| name_as_written(other)).collect();
            format!("the keys there are: {}", keys.join(", "))
        }
    };
    Err(Error::new(format!("no record in `{}` has the key `{key}`", access.records[0])).with_help(format!(
        "{guess}\nif the key may be absent from all the input, put `try(…)` around it to get null"
    )))
}
