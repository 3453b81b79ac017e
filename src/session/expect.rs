//! `expect`: computes the rows of a statement and the expected rows, and fails if they differ.

use super::differences::{ComparedRow, find_differences, list_differences, normalize};
use crate::data::{Batch, Type, Value};
use crate::engine::{Scheduler, Sink};
use crate::error::{Error, Result};
use crate::jobs::{Flow, Program};
use crate::plan::{Expectation, Plan};

/// Gives the number of rows, if they are as expected.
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
    let to_compared_row = |mut values: Vec<Value>| {
        values.truncate(program.output_width);
        let text = values.iter().map(Value::to_string).collect::<Vec<_>>().join("\t");
        if expectation.as_lines {
            values = text.split('\t').map(Value::text).collect();
        }
        let cell = |(column, value)| {
            normalize(value, expectation.tolerance > 0.0 || is_numeric.get(column) == Some(&true))
        };
        ComparedRow { cells: values.iter().enumerate().map(cell).collect(), text }
    };
    let mut rows_of = |flows: &[Flow]| {
        let mut rows = Vec::new();
        let mut receive = |batch: Batch| {
            rows.extend(batch.each_row().map(to_compared_row));
            Ok(())
        };
        scheduler.run(flows, Sink::Deliver(&mut receive)).map(|_| rows)
    };
    let actual = rows_of(&program.flows)?;
    let expected = rows_of(&program.expected)?;
    let got = actual.len();
    let wanted = expected.len();
    let differences = find_differences(actual, expected, expectation.ordered, expectation.tolerance);
    if differences.is_empty() {
        return Ok(got);
    }
    let counts = if got == wanted { String::new() } else { format!(": got {got}, expected {wanted}") };
    let error = Error::new(format!("the rows are not as expected{counts}"));
    Err(error.at(expectation.span).with_help(list_differences(differences)))
}

fn holds_numbers(ty: &Type) -> bool {
    match ty {
        Type::List(item) => holds_numbers(item),
        Type::Record(fields) => fields.iter().any(|(_, ty)| holds_numbers(ty)),
        _ => matches!(ty, Type::Number | Type::Float),
    }
}
