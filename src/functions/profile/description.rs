//! Makes the rows of `describe` from the profiles of all paths.

use hashbrown::HashMap;

use super::cells::EACH_ITEM;
use crate::data::{Column, Type, Value, find_field};
use crate::functions::adapter::KernelCall;
use crate::functions::{Function, Help, Signature};

const COLUMNS: [(&str, Type); 9] = [
    ("field", Type::Text),
    ("type", Type::Text),
    ("nulls", Type::Number),
    ("markers", Type::Number),
    ("distinct", Type::Number),
    ("min", Type::Auto),
    ("max", Type::Auto),
    ("mean", Type::Float),
    ("markers_seen", Type::Text),
];

/// Takes four lists: the names of the fields, and for each profile its field's position, its path and itself.
pub static DESCRIPTION: Function = Help::new("", "description", "")
    .types(|given| {
        let record = Type::Record(COLUMNS.map(|(name, ty)| (name.into(), ty)).into());
        Ok(Signature { parameters: given.types.to_vec(), result: Type::list_of(record) })
    })
    .kernel(|KernelCall { arguments, rows, .. }| {
        Column::from_values((0..rows).map(|row| {
            let lists: [Value; 4] = std::array::from_fn(|argument| arguments[argument].value(row));
            let [names, positions, paths, profiles] =
                lists.each_ref().map(|list| list.as_list().unwrap_or_default());
            describe(names, positions, paths, profiles)
        }))
    });

fn describe(names: &[Value], positions: &[Value], paths: &[Value], profiles: &[Value]) -> Value {
    // An input with no rows has no profiles, but it still has fields.
    if profiles.is_empty() {
        return Value::list(names.iter().map(|name| row(&name.to_string(), &Value::Null, 0)));
    }
    let position = |position: &Value| position.as_whole().unwrap_or(0) as usize;
    let places = || positions.iter().map(position).zip(paths.iter().filter_map(Value::as_text));
    let profile_at: HashMap<_, _> = places().zip(profiles).collect();
    Value::list(places().zip(profiles).map(|((position, path), profile)| {
        // A missing key is null. So a path could have a value in each row or, inside a list, in each item.
        let whole = &path[..path.rfind(EACH_ITEM).map_or(0, |item| item + 1)];
        let possible = profile_at.get(&(position, whole)).map_or(0, |whole| count(whole, "cells"));
        let name = format!("{}{}", names[position], path.replace(EACH_ITEM, "[]"));
        row(&name, profile, possible - count(profile, "values"))
    }))
}

fn row(name: &str, profile: &Value, nulls: i64) -> Value {
    let value = |column| match column {
        "field" => Value::text(name),
        "nulls" => Value::integer(nulls),
        "markers" | "distinct" if profile.is_null() => Value::integer(0),
        _ => part(profile, column),
    };
    Value::Record(COLUMNS.iter().map(|(column, _)| ((*column).into(), value(column))).collect())
}

fn part(profile: &Value, name: &str) -> Value {
    let Value::Record(parts) = profile else { return Value::Null };
    find_field(parts, name).cloned().unwrap_or_default()
}

fn count(profile: &Value, name: &str) -> i64 {
    part(profile, name).as_whole().unwrap_or(0)
}
