//! `expect`: runs a statement and its wanted rows, and fails if they differ.

use super::differences::{Row, comparable, differences, listed};

use crate::data::{Batch, Type, Value};
use crate::engine::{Scheduler, Sink};
use crate::error::{Error, Result};
use crate::jobs::{Flow, Program};
use crate::plan::{Expectation, Plan};

/// Gives the number of rows.
pub(super) fn check(
    scheduler: &mut Scheduler,
    program: &Program,
    plan: &Plan,
    expectation: &Expectation,
) -> Result<usize> {
    // In a column that holds numbers on either side, `1.0` equals `1`.
    let mut is_numeric = Vec::new();
    for ((_, actual), expected) in plan.root.visible().zip(&expectation.rows.fields) {
        is_numeric.push(!expectation.as_lines && (holds_numbers(&actual.ty) || holds_numbers(&expected.ty)));
    }
    let comparable_row = |mut values: Vec<Value>| {
        values.truncate(program.width);
        let shown = values.iter().map(Value::to_string).collect::<Vec<_>>().join("\t");
        if expectation.as_lines {
            values = shown.split('\t').map(Value::text).collect();
        }
        let cell = |(column, value)| {
            comparable(value, expectation.tolerance > 0.0 || is_numeric.get(column) == Some(&true))
        };
        Row { cells: values.iter().enumerate().map(cell).collect(), shown }
    };
    let mut rows_of = |flows: &[Flow]| {
        let mut rows = Vec::new();
        let mut receive = |batch: Batch| {
            rows.extend(batch.each_row().map(comparable_row));
            Ok(())
        };
        scheduler.run(flows, Sink::Deliver(&mut receive)).map(|_| rows)
    };
    let actual = rows_of(&program.flows)?;
    let expected = rows_of(&program.expected)?;
    let got = actual.len();
    let wanted = expected.len();
    let differences = differences(actual, expected, expectation.ordered, expectation.tolerance);
    if differences.is_empty() {
        return Ok(got);
    }
    let counts = if got == wanted { String::new() } else { format!(": got {got}, expected {wanted}") };
    let error = Error::new(format!("the rows are not as expected{counts}"));
    Err(error.at(expectation.span).with_help(listed(&differences)))
}

fn holds_numbers(ty: &Type) -> bool {
    match ty {
        Type::List(item) => holds_numbers(item),
        Type::Record(fields) => fields.iter().any(|(_, ty)| holds_numbers(ty)),
        _ => matches!(ty, Type::Number | Type::Float),
    }
}
