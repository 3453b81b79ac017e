//! The paths through a field's lists and records, and the values at their ends.
//!
//! The end of a path is called a leaf. Parquet stores only the leaves, and keeps two levels beside each value
//! that say where it stood.

use crate::data::{Type, Value};

/// One step of a path.
#[derive(Clone, Debug)]
pub enum Step {
    /// To each item of a list.
    Item,
    /// To a field of a record.
    Field(String),
    /// To the field of this name in each entry of a map. Unlike an item, an entry is never null.
    Entry(String),
    /// Marks the key of a map, which is never null.
    Required,
}

#[derive(Clone, Copy, Default)]
pub struct Levels {
    /// How many of the optional and repeated nodes on the path are present.
    pub definition: i16,
    /// The depth of the list that this value continues, or 0 if it starts a row.
    pub repetition: i16,
}

/// The paths to a type's leaves, depth first, with their types. Parquet has no empty group, so `{}` is a leaf.
pub fn paths(ty: &Type) -> Vec<(Vec<Step>, &Type)> {
    let below = |step: Step, ty| {
        paths(ty).into_iter().map(move |(rest, leaf)| ([vec![step.clone()], rest].concat(), leaf))
    };
    match ty {
        Type::List(item) => below(Step::Item, item).collect(),
        Type::Record(fields) if !fields.is_empty() => {
            fields.iter().flat_map(|(name, ty)| below(Step::Field(name.clone()), ty)).collect()
        }
        _ => vec![(Vec::new(), ty)],
    }
}

/// Gives each value at the end of the path, and a null wherever the path ends early.
/// Returns false if the key of a map is null.
pub fn visit(value: &Value, path: &[Step], receive: &mut impl FnMut(&Value, Levels)) -> bool {
    descend(value, path, Levels::default(), 0, receive)
}

/// `at` are the levels of `value`, and `lists` is the number of lists above it.
fn descend(
    value: &Value,
    path: &[Step],
    at: Levels,
    lists: i16,
    receive: &mut impl FnMut(&Value, Levels),
) -> bool {
    let present = Levels { definition: at.definition + 1, ..at };
    match (value, path) {
        (Value::Null, [Step::Required, ..]) => return false,
        (_, [Step::Required, rest @ ..]) => {
            return descend(value, rest, Levels { definition: at.definition - 1, ..at }, lists, receive);
        }
        (Value::Null, _) => receive(value, at),
        (Value::List(items), [Step::Item | Step::Entry(_), ..]) if items.is_empty() => {
            receive(&Value::Null, present)
        }
        (Value::List(items), [step @ (Step::Item | Step::Entry(_)), rest @ ..]) => {
            return items.iter().enumerate().all(|(index, item)| {
                let repetition = if index == 0 { at.repetition } else { lists + 1 };
                let item = if let Step::Entry(name) = step { member(item, name) } else { item };
                descend(item, rest, Levels { definition: at.definition + 2, repetition }, lists + 1, receive)
            });
        }
        (Value::Record(_), [Step::Field(name), rest @ ..]) => {
            return descend(member(value, name), rest, present, lists, receive);
        }
        _ => receive(value, present),
    }
    true
}

fn member<'a>(record: &'a Value, wanted: &str) -> &'a Value {
    let Value::Record(fields) = record else { return &Value::Null };
    fields.iter().find(|(name, _)| **name == *wanted).map_or(&Value::Null, |(_, value)| value)
}
