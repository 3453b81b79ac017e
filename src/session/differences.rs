//! Says how two lists of rows differ, for `expect` and for grading.

use std::cmp::Ordering;

use crate::data::{Number, Value};

const SHOWN_DIFFERENCES: usize = 10;

/// A row as it prints, and in the form that is compared.
pub(super) struct Row {
    pub shown: String,
    pub cells: Vec<Value>,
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
        lines.iter().map(|line| Row { cells: cells(line), shown: line.clone() }).collect()
    };
    differences(rows(actual), rows(expected), ordered, tolerance)
}

/// A value with no trace of its type: text or, `by_value`, the number that it reads as.
pub(super) fn plain(value: &Value, by_value: bool) -> Value {
    match value {
        Value::Null => Value::Null,
        Value::List(items) => Value::list(items.iter().map(|item| plain(item, by_value))),
        Value::Record(fields) => {
            Value::Record(fields.iter().map(|(name, value)| (name.clone(), plain(value, by_value))).collect())
        }
        // A float that no number stands for, such as 1e300, stays a float.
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

/// Walks both lists side by side. In order, it looks one row ahead to tell a missing row from a wrong one.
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
    let (mut got, mut wanted, mut found) = (0, 0, Vec::new());
    let fit = |got: usize, wanted: usize| {
        actual
            .get(got)
            .zip(expected.get(wanted))
            .is_some_and(|(first, second)| are_close(&first.cells, &second.cells, tolerance))
    };
    while got < actual.len() || wanted < expected.len() {
        // `Less` says that the actual row is one too many, and `Greater` that the expected one is missing.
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
