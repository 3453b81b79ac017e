//! `expect`: runs a statement and its wanted rows, and fails if they differ.

use super::differences::{Row, differences, listed, plain};
use super::execute::each_batch;
use crate::data::{Type, Value};
use crate::engine::Run;
use crate::error::{Error, Result};
use crate::jobs::{Flow, Program};
use crate::plan::{Expectation, Plan};

/// Gives the number of rows.
pub(super) fn check<'a>(
    run: &'a Run<'a>,
    program: &'a Program,
    plan: &Plan,
    expectation: &Expectation,
) -> Result<usize> {
    let types = plan
        .root
        .visible()
        .map(|(_, field)| &field.ty)
        .zip(expectation.rows.fields.iter().map(|field| &field.ty));
    let by_value: Vec<_> = types
        .map(|(actual, expected)| !expectation.as_lines && (holds_numbers(actual) || holds_numbers(expected)))
        .collect();
    let read = |flows: &'a [Flow]| {
        let mut rows = Vec::new();
        each_batch(run, flows, program.last_job, &mut |batch| {
            rows.extend(batch.each_row().map(|mut values| {
                values.truncate(program.width);
                let shown = values.iter().map(Value::to_string).collect::<Vec<_>>().join("\t");
                if expectation.as_lines {
                    values = shown.split('\t').map(Value::text).collect();
                }
                let cell = |(column, value)| {
                    plain(value, expectation.tolerance > 0.0 || by_value.get(column) == Some(&true))
                };
                Row { cells: values.iter().enumerate().map(cell).collect(), shown }
            }));
            Ok(())
        })?;

        Ok::<_, Error>(rows)
    };
    let (actual, expected) = (read(&program.flows)?, read(&program.expected)?);
    let (got, wanted) = (actual.len(), expected.len());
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
