//! `expect`: compares a statement's rows with the wanted ones, and says how they differ.

use std::cmp::Ordering;

use super::execute::each_batch;
use crate::data::{Number, Type, Value};
use crate::engine::Run;
use crate::error::{Error, Result};
use crate::jobs::{Flow, Program};
use crate::plan::{Expectation, Plan};

const SHOWN_DIFFERENCES: usize = 10;

/// A row as it prints, and in the form that is compared.
struct Row {
    shown: String,
    cells: Vec<Value>,
}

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
        .map(|(_, field)| &field.of)
        .zip(expectation.rows.fields.iter().map(|field| &field.of));
    let by_value: Vec<_> = types
        .map(|(actual, expected)| !expectation.as_lines && (holds_numbers(actual) || holds_numbers(expected)))
        .collect();
    let read = |flows: &'a [Flow]| {
        let mut rows = Vec::new();
        each_batch(run, flows, program.last_job, &mut |batch| {
            rows.extend((0..batch.rows).map(|row| {
                let mut values = batch.row(row);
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
        if !expectation.ordered {
            rows.sort_by(|first: &Row, second| first.cells.cmp(&second.cells));
        }
        Ok::<_, Error>(rows)
    };
    let (actual, expected) = (read(&program.flows)?, read(&program.expected)?);
    let differences = differences(&actual, &expected, expectation.ordered, expectation.tolerance);
    if differences.is_empty() {
        return Ok(actual.len());
    }
    let counts = match (actual.len(), expected.len()) {
        (got, wanted) if got == wanted => String::new(),
        (got, wanted) => format!(": got {got}, expected {wanted}"),
    };
    let error = Error::new(format!("the rows are not as expected{counts}"));
    Err(error.at(expectation.span).with_help(listed(&differences)))
}

/// The first differences, a line each.
pub(super) fn listed(differences: &[String]) -> String {
    let (shown, others) = differences.split_at(differences.len().min(SHOWN_DIFFERENCES));
    let more = (!others.is_empty()).then(|| format!("… and {} more", others.len()));
    shown.iter().cloned().chain(more).collect::<Vec<_>>().join("\n")
}

/// Compares tab-separated lines: as text or, with a tolerance, by the value of their numbers.
pub(super) fn line_differences(
    actual: &[String],
    expected: &[String],
    ordered: bool,
    tolerance: f64,
) -> Vec<String> {
    let rows = |lines: &[String]| {
        let cells =
            |line: &str| line.split('\t').map(|cell| plain(&Value::text(cell), tolerance > 0.0)).collect();
        let mut rows: Vec<_> =
            lines.iter().map(|line| Row { cells: cells(line), shown: line.clone() }).collect();
        if !ordered {
            rows.sort_by(|first, second| first.cells.cmp(&second.cells));
        }
        rows
    };
    differences(&rows(actual), &rows(expected), ordered, tolerance)
}

fn holds_numbers(of: &Type) -> bool {
    match of {
        Type::List(item) => holds_numbers(item),
        Type::Record(fields) => fields.iter().any(|(_, of)| holds_numbers(of)),
        _ => matches!(of, Type::Number | Type::Float),
    }
}

/// A value with no trace of its type: text or, `by_value`, the number that it reads as.
fn plain(value: &Value, by_value: bool) -> Value {
    match value {
        Value::Null => Value::Null,
        Value::List(items) => Value::list(items.iter().map(|item| plain(item, by_value))),
        Value::Record(fields) => {
            Value::Record(fields.iter().map(|(name, value)| (name.clone(), plain(value, by_value))).collect())
        }
        Value::Float(float) if by_value && Number::from_float(*float).map(Number::to_float) != Ok(*float) => {
            value.clone()
        }
        _ => Number::parse(&value.to_string())
            .ok()
            .filter(|_| by_value)
            .map_or_else(|| Value::text(&value.to_string()), Value::Number),
    }
}

fn are_close(first: &[Value], second: &[Value], tolerance: f64) -> bool {
    let float = |value: &Value| {
        if let Value::Float(float) = value { Some(*float) } else { value.as_number().map(Number::to_float) }
    };
    let is_close = |(first, second): (&Value, &Value)| match (first, second, float(first).zip(float(second)))
    {
        _ if first == second => true,
        (_, _, Some((first, second))) => {
            tolerance > 0.0 && (first - second).abs() <= tolerance * first.abs().max(second.abs()).max(1.0)
        }
        (Value::List(first), Value::List(second), _) => are_close(first, second, tolerance),
        (Value::Record(first), Value::Record(second), _) => {
            let partner = |(name, value): &(_, Value)| {
                second.iter().any(|(other, theirs)| {
                    other == name
                        && are_close(std::slice::from_ref(value), std::slice::from_ref(theirs), tolerance)
                })
            };
            first.len() == second.len() && first.iter().all(partner)
        }
        _ => false,
    };
    first.len() == second.len() && first.iter().zip(second).all(is_close)
}

/// Walks both lists side by side. In order, it looks one row ahead to tell a missing row from a wrong one.
fn differences(actual: &[Row], expected: &[Row], ordered: bool, tolerance: f64) -> Vec<String> {
    let (mut got, mut wanted, mut found) = (0, 0, Vec::new());
    let fit = |got: usize, wanted: usize| {
        actual
            .get(got)
            .zip(expected.get(wanted))
            .is_some_and(|(first, second)| are_close(&first.cells, &second.cells, tolerance))
    };
    while got < actual.len() || wanted < expected.len() {
        let order = match (actual.get(got), expected.get(wanted)) {
            _ if fit(got, wanted) => {
                (got, wanted) = (got + 1, wanted + 1);
                continue;
            }
            (Some(first), Some(second)) if !ordered => first.cells.cmp(&second.cells),
            (_, None) => Ordering::Less,
            (None, _) => Ordering::Greater,
            _ => fit(got, wanted + 1).cmp(&fit(got + 1, wanted)),
        };
        let place = if ordered { format!("row {}: ", got + 1) } else { String::new() };
        let shown = |row: &Row| row.shown.replace('\t', "  ").chars().take(200).collect::<String>();
        found.push(match order {
            Ordering::Less => format!("{place}unexpected  {}", shown(&actual[got])),
            Ordering::Greater => format!("{place}missing  {}", shown(&expected[wanted])),
            Ordering::Equal => {
                format!("{place}got  {}  but expected  {}", shown(&actual[got]), shown(&expected[wanted]))
            }
        });
        got += usize::from(order.is_le());
        wanted += usize::from(order.is_ge());
    }
    found
}
