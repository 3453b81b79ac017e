//! Says how two lists of rows differ, for `expect` and for grading.

use std::cmp::Ordering;

use crate::data::{Number, Value};

const SHOWN_DIFFERENCES: usize = 10;

/// A row as it prints, and in the form that is compared.
pub(super) struct Row {
    pub shown: String,
    pub cells: Vec<Value>,
}

/// The first differences, each on its own line.
pub(super) fn listed(differences: &[String]) -> String {
    let mut lines: Vec<_> = differences.iter().take(SHOWN_DIFFERENCES).cloned().collect();
    if differences.len() > lines.len() {
        lines.push(format!("… and {} more", differences.len() - lines.len()));
    }
    lines.join("\n")
}

/// Compares tab-separated lines: as text or, with a tolerance, by the value of their numbers.
#[cfg(feature = "cli")]
pub(super) fn line_differences(
    actual: &[String],
    expected: &[String],
    ordered: bool,
    tolerance: f64,
) -> Vec<String> {
    let rows = |lines: &[String]| {
        let cells = |line: &str| {
            line.split('\t').map(|cell| comparable(&Value::text(cell), tolerance > 0.0)).collect()
        };
        lines.iter().map(|line| Row { cells: cells(line), shown: line.clone() }).collect()
    };
    differences(rows(actual), rows(expected), ordered, tolerance)
}

/// A value in the form that is compared, where its type does not matter. That is its text or, with
/// `by_value`, the number that the text stands for.
pub(super) fn comparable(value: &Value, by_value: bool) -> Value {
    match value {
        Value::Null => Value::Null,
        Value::List(items) => Value::list(items.iter().map(|item| comparable(item, by_value))),
        Value::Record(fields) => Value::Record(
            fields.iter().map(|(name, value)| (name.clone(), comparable(value, by_value))).collect(),
        ),
        // A float that is no exact number, such as 1e300, stays a float.
        Value::Float(float) if by_value && Number::from_float(*float).map(Number::to_float) != Ok(*float) => {
            value.clone()
        }
        _ if by_value && let Ok(number) = Number::parse(&value.to_string()) => Value::Number(number),
        _ => Value::text(&value.to_string()),
    }
}

fn are_close(first: &[Value], second: &[Value], tolerance: f64) -> bool {
    let is_close =
        |(first, second): (&Value, &Value)| match (first, second, first.as_float().zip(second.as_float())) {
            _ if first == second => true,
            (_, _, Some((first, second))) => {
                tolerance > 0.0
                    && (first - second).abs() <= tolerance * first.abs().max(second.abs()).max(1.0)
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

/// Walks both lists together. If their order counts, it looks one row ahead to tell a missing row from a wrong one.
pub(super) fn differences(
    mut actual: Vec<Row>,
    mut expected: Vec<Row>,
    ordered: bool,
    tolerance: f64,
) -> Vec<String> {
    if !ordered {
        for rows in [&mut actual, &mut expected] {
            rows.sort_by(|first, second| first.cells.cmp(&second.cells));
        }
    }
    // The next positions in `actual` and in `expected`.
    let mut got = 0;
    let mut wanted = 0;
    let mut found = Vec::new();
    let rows_match = |got: usize, wanted: usize| {
        actual
            .get(got)
            .zip(expected.get(wanted))
            .is_some_and(|(first, second)| are_close(&first.cells, &second.cells, tolerance))
    };
    while got < actual.len() || wanted < expected.len() {
        // `Less` says that the actual row is one too many, and `Greater` that the expected one is missing.
        let order = match (actual.get(got), expected.get(wanted)) {
            _ if rows_match(got, wanted) => {
                got += 1;
                wanted += 1;
                continue;
            }
            (Some(first), Some(second)) if !ordered => first.cells.cmp(&second.cells),
            (_, None) => Ordering::Less,
            (None, _) => Ordering::Greater,
            _ => rows_match(got, wanted + 1).cmp(&rows_match(got + 1, wanted)),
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
