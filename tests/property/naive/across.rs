//! The stages that work across rows.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use mrflow::data::Value;

use super::expressions::Scope;
use super::operators::{binary, convert, is_true};
use super::stages::{names_with, set};
use super::{Named, Outcome, Row, Stop, Table, afford, pipeline};
use crate::script::{Expr, Item, JoinKey, Kind, Pipeline, Stage, Until};

/// How many pairs of rows a stage may look at.
const MAX_PAIRS: usize = 100_000;

pub fn apply(stage: &Stage, table: &Table, named: &Named, is_tried: bool) -> Outcome<Table> {
    let scope = Scope { is_tried, ..Scope::new(named, &table.names) };
    let mut rows = Vec::new();
    let mut names = table.names.clone();
    match stage {
        Stage::Reduce { results, keys, .. } => {
            let mut groups = groups(table, keys, scope)?;
            if keys.is_empty() {
                groups.entry(Vec::new()).or_default();
            }
            for (key, group) in groups {
                let values = [key, Scope { group: &group, ..scope }.items(results)?].concat();
                rows.push(group.first().map_or(Row::new(values.clone()), |row| row.with(values)));
            }
            names = names_with(&names_with(&[], keys), results);
        }
        Stage::SetPer(items, keys) | Stage::Scan(items, keys) => {
            let (groups, mut so_far) = (groups(table, keys, scope)?, BTreeMap::new());
            afford(groups.values().map(|group| group.len().pow(2)).sum(), MAX_PAIRS / 10)?;
            for row in &table.rows {
                let key = scope.at(row).items(keys)?;
                let seen = so_far.entry(key.clone()).or_insert(0);
                *seen += 1;
                let group =
                    if matches!(stage, Stage::Scan(..)) { &groups[&key][..*seen] } else { &groups[&key] };
                rows.push(set(items, row, Scope { group, whole_group: &groups[&key], ..scope.at(row) })?);
            }
            names = names_with(&names, items);
        }
        Stage::Distinct(fields) => {
            names = if fields.is_empty() { names } else { fields.clone() };
            let keys: Vec<_> = names.iter().map(|name| (name.clone(), Expr::Name(name.clone()))).collect();
            rows.extend(groups(table, &keys, scope)?.into_iter().map(|(key, group)| group[0].with(key)));
        }
        Stage::Sort(keys) => {
            rows.extend(sorted(table.rows.iter(), keys, scope)?.into_iter().map(|(_, row)| row.clone()))
        }
        Stage::Take(count, keys) => rows.extend(
            groups(table, keys, scope)?
                .into_values()
                .flat_map(|group| group.into_iter().take(*count))
                .cloned(),
        ),
        Stage::Top(count, by, keys) => {
            for group in groups(table, keys, scope)?.into_values() {
                let ranked = sorted(group.into_iter(), &[(by.clone(), true)], scope)?;

                rows.extend(
                    ranked
                        .iter()
                        .filter(|(rank, _)| !rank[0].is_null())
                        .take(*count)
                        .map(|(_, row)| (*row).clone()),
                );
            }
        }
        Stage::Join { kind, right, on, bounds } => {
            return join(kind, table, &pipeline(right, named)?, on, bounds);
        }
        Stage::Union(other, kinds) => {
            for side in [table, &pipeline(other, named)?] {
                for row in &side.rows {
                    let values = names
                        .iter()
                        .zip(kinds)
                        .map(|(name, kind)| convert(&row.values[side.position(name).unwrap()], *kind));
                    rows.push(Row::new(values.collect::<Outcome<_>>()?));
                }
            }
        }
        Stage::Repeat { times, name, body, until } => {
            return repeat(*times, name, body, until, table, named.clone());
        }
        _ => unreachable!(),
    }
    Ok(Table { names, rows })
}

/// The rows of each key, in key order.
fn groups<'a>(table: &'a Table, keys: &[Item], scope: Scope) -> Outcome<BTreeMap<Vec<Value>, Vec<&'a Row>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for row in &table.rows {
        groups.entry(scope.at(row).items(keys)?).or_default().push(row);
    }
    Ok(groups)
}

fn sorted<'a>(
    rows: impl Iterator<Item = &'a Row>,
    keys: &[(Expr, bool)],
    scope: Scope,
) -> Outcome<Vec<(Vec<Value>, &'a Row)>> {
    let key_of = |row| keys.iter().map(|(key, _)| scope.at(row).value(key)).collect::<Outcome<Vec<_>>>();
    let mut keyed = rows.map(|row| Ok((key_of(row)?, row))).collect::<Outcome<Vec<_>>>()?;
    keyed.sort_by(|(left, _), (right, _)| {
        let orders = left.iter().zip(right).zip(keys).map(|((left, right), (_, descends))| {
            left.is_null().cmp(&right.is_null()).then(if *descends {
                right.cmp(left)
            } else {
                left.cmp(right)
            })
        });
        orders.fold(Ordering::Equal, Ordering::then)
    });
    Ok(keyed)
}

fn join(
    kind: &str,
    left: &Table,
    right: &Table,
    on: &[JoinKey],
    bounds: &[(JoinKey, &str)],
) -> Outcome<Table> {
    let (kind, is_asof) = (kind.trim_end_matches("asof").trim(), kind.ends_with("asof"));
    afford(left.rows.len() * right.rows.len(), if on.is_empty() { MAX_PAIRS } else { 10 * MAX_PAIRS })?;
    let is_filter = matches!(kind, "semi" | "anti");
    let is_whole_row = is_filter && on.is_empty() && bounds.is_empty();
    let keys_of = |side: &Table, name: fn(&JoinKey) -> &String| -> Outcome<Vec<Vec<Value>>> {
        let cell = |row: &Row, name| row.values[side.position(name).unwrap()].clone();
        let key_of = |row| match is_whole_row {
            true => Ok(left.names.iter().map(|name| cell(row, name)).collect()),
            false => on.iter().map(|key| convert(&cell(row, name(key)), key.kind)).collect(),
        };
        side.rows.iter().map(key_of).collect()
    };
    let (left_keys, right_keys) = (keys_of(left, |key| &key.left)?, keys_of(right, |key| &key.right)?);

    let bounds_of = |side: &Table, name: fn(&JoinKey) -> &String| -> Outcome<Vec<Vec<Value>>> {
        // Text that is compared with an `auto` is read as one, so the `auto` must not become text.
        let bound = |row: &Row, key: &JoinKey| {
            convert(
                &row.values[side.position(name(key)).unwrap()],
                if key.kind == Kind::Text { Kind::Other } else { key.kind },
            )
        };
        side.rows.iter().map(|row| bounds.iter().map(|(key, _)| bound(row, key)).collect()).collect()
    };
    let (left_bounds, right_bounds) =
        (bounds_of(left, |key| &key.left)?, bounds_of(right, |key| &key.right)?);
    let holds = |operator, first: &Value, second: &Value| is_true(&binary(operator, first, second).unwrap());

    let is_shared = |name: &String| on.iter().any(|key| key.left == *name && key.right == *name);
    let added: Vec<_> =
        (0..right.names.len()).filter(|&field| !is_filter && !is_shared(&right.names[field])).collect();
    let joined = |start: &[Value], other: Option<&Row>| {
        let rest = added.iter().map(|&field| other.map_or(Value::Null, |other| other.values[field].clone()));
        Row::new(start.iter().cloned().chain(rest).collect())
    };
    let (mut rows, mut is_matched) = (Vec::new(), vec![false; right.rows.len()]);
    for ((row, key), own_bounds) in left.rows.iter().zip(&left_keys).zip(&left_bounds) {
        let can_match = is_whole_row || !key.contains(&Value::Null);
        let mut matches: Vec<_> =
            (0..right.rows.len()).filter(|&other| can_match && right_keys[other] == *key).collect();
        for (position, (_, operator)) in bounds.iter().enumerate() {
            matches.retain(|&other| holds(operator, &own_bounds[position], &right_bounds[other][position]));
        }
        if is_asof {
            // A tie goes to the last row if the latest is wanted, and to the first if the earliest is.
            let operator = if bounds[0].1.starts_with('>') { ">=" } else { "<" };
            let as_compared = |other: usize| match (&own_bounds[0], &right_bounds[other][0]) {
                (Value::Text(_, kind), Value::Text(text, _)) if kind.is_auto() => Value::auto(text),
                (_, bound) => bound.clone(),
            };
            let nearer = |best, other| {
                if holds(operator, &as_compared(other), &as_compared(best)) { other } else { best }
            };
            matches = matches.into_iter().reduce(nearer).into_iter().collect();
        }
        matches.iter().for_each(|&other| is_matched[other] = true);
        match (kind, matches.is_empty()) {
            ("semi", false) | ("anti" | "left" | "full", true) => rows.push(joined(&row.values, None)),
            ("anti", false) => {}
            _ => rows.extend(matches.iter().map(|&other| joined(&row.values, Some(&right.rows[other])))),
        }
        afford(rows.len(), MAX_PAIRS)?;
    }
    for (other, _) in
        right.rows.iter().zip(is_matched).filter(|(_, is_matched)| kind == "full" && !is_matched)
    {
        let shared = |name| {
            if is_shared(name) { other.values[right.position(name).unwrap()].clone() } else { Value::Null }
        };
        rows.push(joined(&left.names.iter().map(shared).collect::<Vec<_>>(), Some(other)));
    }
    let renamed = added
        .iter()
        .map(|&field| &right.names[field])
        .map(|name| if left.names.contains(name) { format!("{name}_right") } else { name.clone() });
    Ok(Table { names: left.names.iter().cloned().chain(renamed).collect(), rows })
}

fn repeat(
    times: usize,
    name: &str,
    body: &Pipeline,
    until: &Until,
    start: &Table,
    mut named: Named,
) -> Outcome<Table> {
    let unordered = |table: &Table| {
        let mut rows: Vec<_> = table.rows.iter().map(|row| row.values.clone()).collect();
        rows.sort();
        rows
    };
    named.insert(name.into(), start.clone());
    for _ in 0..times {
        let next = pipeline(body, &named)?;
        named.insert("next".into(), next.clone());
        let is_done = match until {
            Until::Done => false,
            Until::Stable => unordered(&named[name]) == unordered(&next),
            Until::Holds(condition) => is_true(&Scope::new(&named, &[]).value(condition)?),
        };
        if is_done {
            return Ok(next);
        }
        named.insert(name.into(), next);
    }
    if matches!(until, Until::Done) {
        Ok(named[name].clone())
    } else {
        Err(Stop::Failed("`until` never held"))
    }
}
