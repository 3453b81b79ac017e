//! Each aggregate, worked out from the whole list of its values.

use std::collections::BTreeMap;

use mrflow::data::{Number, Value};
use num_bigint::BigInt;
use num_rational::BigRational;

use super::Outcome;
use super::operators::{exact, finite, float, is_true, nearest_float, number};
use crate::script::Kind;

pub fn summarize(name: &str, all: &[Value], kind: Kind) -> Outcome<Value> {
    let known: Vec<_> = all.iter().filter(|value| !value.is_null()).cloned().collect();
    let count = |count: usize| Value::integer(count as i64);
    let size = BigRational::from_integer(known.len().into());
    let exacts = || known.iter().map(exact).collect::<Outcome<Vec<_>>>();
    let total = || Ok::<BigRational, super::Stop>(exacts()?.into_iter().sum());
    let mut tally = BTreeMap::new();
    if matches!(name, "unique" | "count_distinct" | "tally") {
        known.iter().for_each(|value| *tally.entry(value.clone()).or_insert(0) += 1);
    }
    Ok(match name {
        "count" => count(known.len()),
        "count_if" => count(known.iter().filter(|value| is_true(value)).count()),
        "count_distinct" => count(tally.len()),
        "unique" => Value::list(tally.into_keys()),
        "tally" => Value::list(tally.into_iter().map(|(value, times)| pair(value, count(times)))),
        "sum" if kind == Kind::Float => nearest_float(total()?)?,
        "sum" => {
            let scale = known.iter().filter_map(Value::as_number).map(Number::scale).max().unwrap_or(0);
            Value::Number(Number::from_big((total()? * BigInt::from(10).pow(scale)).to_integer(), scale)?)
        }
        _ if all.is_empty() => Value::Null,
        "first" => all[0].clone(),
        "last" => all[all.len() - 1].clone(),
        "collect" => Value::list(all.to_vec()),
        _ if known.is_empty() => Value::Null,
        "avg" => nearest_float(total()? / size)?,
        "min" | "max" => best(name == "max", &known, &known)?,
        "var" | "stddev" => {
            let mean = total()? / &size;
            if known.len() < 2 {
                return Ok(Value::Null);
            }
            let squares: BigRational = exacts()?.iter().map(|value| (value - &mean).pow(2)).sum();
            let variance = nearest_float(squares / (size - BigInt::from(1)))?;
            if name == "var" { variance } else { finite(float(&variance)?.sqrt())? }
        }
        "any" => Value::Bool(known.iter().any(is_true)),
        "all" => Value::Bool(known.iter().all(is_true)),
        "median" => {
            let mut numbers = known.iter().map(number).collect::<Outcome<Vec<_>>>()?;
            numbers.sort();
            let (low, high) = (numbers[(numbers.len() - 1) / 2], numbers[numbers.len() / 2]);
            Value::Number(low.plus(high.minus(low)?.times(Number::from_scaled(5, 1))?)?)
        }
        _ => unreachable!("the aggregate {name}"),
    })
}

/// The value beside the first of the largest, or smallest, ranks.
pub fn best(largest: bool, values: &[Value], ranks: &[Value]) -> Outcome<Value> {
    let ranked = ranks.iter().zip(values).filter(|(rank, _)| !rank.is_null());
    let winner =
        ranked.min_by(|(left, _), (right, _)| if largest { right.cmp(left) } else { left.cmp(right) });
    Ok(winner.map_or(Value::Null, |(_, value)| value.clone()))
}

/// A list has one type, so a value that is no number and its count are both `auto`.
fn pair(value: Value, count: Value) -> Value {
    let is_text = value.as_text().is_some();
    Value::list([value, count].map(|item| if is_text { Value::auto(&item.to_string()) } else { item }))
}
