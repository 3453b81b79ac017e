//! The paths through a field's lists and records, and the values at their ends.
//!
//! The end of a path is called a leaf. Parquet stores only the leaves, and keeps two levels beside each value
//! that say where it stood.

use crate::data::{Column, ColumnBuilder, Type, Value};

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
    pub definition: u16,
    /// The depth of the list that this value continues, or 0 if it starts a row.
    pub repetition: u16,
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

/// What a column has at the end of one path.
pub struct LeafEntries {
    /// There is one entry for each value, and one wherever the path ends early.
    pub levels: Vec<Levels>,
    /// The values of the entries, with or without the nulls.
    pub values: Column,
    pub value_count: usize,
    /// The first cell with a map whose key is null. The entries end with that cell.
    pub cell_with_null_key: Option<Value>,
}

pub fn leaf_entries(column: &Column, rows: usize, path: &[Step]) -> LeafEntries {
    follow_columns(column, rows, path).unwrap_or_else(|| follow_values(column, rows, path))
}

/// Takes each step for all rows at once. Returns `None` at a column or a step that needs [`follow_values`].
fn follow_columns(column: &Column, rows: usize, path: &[Step]) -> Option<LeafEntries> {
    let mut column = column.clone();
    // Each entry has a row of `column`, unless its path has ended.
    let mut entries: Vec<_> = (0..rows as u32).map(|row| (Some(row), Levels::default())).collect();
    let mut lists_above = 0;
    for step in path {
        count_present(&mut entries, &column);
        column = match (&column, step) {
            (Column::Constant(Value::Null), _) => Column::NULL,
            (Column::Record(records), Step::Field(name)) => records.field(name),
            (Column::List(lists), Step::Item) => {
                lists_above += 1;
                let mut item_entries = Vec::with_capacity(entries.len());
                for (row, at) in entries {
                    let items = row.map_or(0..0, |row| lists.slices[row as usize].range());
                    if items.is_empty() {
                        item_entries.push((None, at));
                    }
                    item_entries.extend(items.enumerate().map(|(index, item)| {
                        let repetition = if index == 0 { at.repetition } else { lists_above };
                        (Some(item as u32), Levels { definition: at.definition + 1, repetition })
                    }));
                }
                entries = item_entries;
                lists.items.clone()
            }
            _ => return None,
        };
    }
    count_present(&mut entries, &column);
    let present: Vec<_> = entries.iter().filter_map(|(row, _)| *row).collect();
    let levels = entries.into_iter().map(|(_, levels)| levels).collect();
    Some(LeafEntries {
        levels,
        values: column.gather(&present),
        value_count: present.len(),
        cell_with_null_key: None,
    })
}

/// Raises the definition level of the entries that are not null, and ends the path of the others.
fn count_present(entries: &mut [(Option<u32>, Levels)], column: &Column) {
    for (row, levels) in entries {
        row.take_if(|row| column.is_null(*row as usize));
        levels.definition += u16::from(row.is_some());
    }
}

fn follow_values(column: &Column, rows: usize, path: &[Step]) -> LeafEntries {
    let mut levels = Vec::new();
    let mut values = ColumnBuilder::default();
    let mut receive = |value: &Value, at| {
        values.push(value.clone());
        levels.push(at);
    };
    let mut cells = (0..rows).map(|row| column.value(row));
    let cell_with_null_key = cells.find(|cell| !descend(cell, path, Levels::default(), 0, &mut receive));
    LeafEntries { levels, value_count: values.rows(), values: values.finish(), cell_with_null_key }
}

/// Gives each value at the end of the path, and a null wherever the path ends early. Returns false if the key
/// of a map is null.
///
/// `at` are the levels of `value`, and `lists` is the number of lists above it.
fn descend(
    value: &Value,
    path: &[Step],
    at: Levels,
    lists: u16,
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
