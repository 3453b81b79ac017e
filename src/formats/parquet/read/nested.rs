//! Rebuilds the lists and records of a column from the entries of its leaves.

use std::sync::Arc;

use super::leaf::Entries;
use super::schema::{Node, NodeKind};
use crate::data::{Column, Lists, Records, Slice, Value, rows_where};
use crate::formats::read::first_repeated;

/// Says at which entries the values of a node start. There is one value for each row, or for each item of the
/// nearest list around the node.
#[derive(Clone, Copy, Default)]
struct Starts {
    min_definition: u32,
    max_repetition: u32,
}

/// The column of `rows` rows. Returns `None` if the leaves disagree.
pub fn rebuild(node: &Node, leaves: &[Entries], rows: usize) -> Option<Column> {
    build(node, leaves, Starts::default(), rows)
}

/// The `count` values of a node.
fn build(node: &Node, leaves: &[Entries], starts: Starts, count: usize) -> Option<Column> {
    let Some(first) = leaves.first() else { return Some(Column::NULL) };
    let definition = |entry: usize| first.definitions.get(entry).copied().unwrap_or(u32::MAX);
    let is_start = |entry: usize, starts: Starts| {
        (definition(entry) >= starts.min_definition)
            & (first.repetitions.get(entry).copied().unwrap_or(0) <= starts.max_repetition)
    };
    let start_entries =
        rows_where(&(0..first.count).map(|entry| is_start(entry, starts)).collect::<Vec<_>>());
    if start_entries.len() != count {
        return None;
    }
    let is_null = |entry: u32| definition(entry as usize) < node.defined as u32;
    match &node.kind {
        NodeKind::Leaf(..) if count == first.count => Some(first.values.clone()),
        NodeKind::Leaf(..) => Some(first.values.gather(&start_entries)),
        NodeKind::List(repeated, item) => {
            let item_starts =
                Starts { min_definition: node.defined as u32 + 1, max_repetition: *repeated as u32 };
            let mut items_before = vec![0u32; first.count + 1];
            for entry in 0..first.count {
                items_before[entry + 1] = items_before[entry] + u32::from(is_start(entry, item_starts));
            }
            let list = |(index, &entry): (usize, &u32)| {
                let end = start_entries.get(index + 1).map_or(first.count, |&next| next as usize);
                let start = items_before[entry as usize];
                if is_null(entry) { Slice::NULL } else { Slice { start, length: items_before[end] - start } }
            };
            let slices = start_entries.iter().enumerate().map(list).collect();
            let items = build(item, leaves, item_starts, items_before[first.count] as usize)?;
            Some(Lists { slices, items }.into())
        }
        NodeKind::Record(fields) => {
            let mut rest = leaves;
            let mut columns = Vec::new();
            for (_, field) in fields {
                columns.push(build(field, rest.split_off(..field.leaves)?, starts, count)?);
            }
            let names = fields.iter().map(|(name, _)| name.clone()).collect();
            Some(records(names, columns, start_entries.into_iter().map(is_null)))
        }
    }
}

fn records(
    names: Arc<[Arc<str>]>,
    fields: Vec<Column>,
    nulls: impl ExactSizeIterator<Item = bool>,
) -> Column {
    // The fast form of records cannot hold a name twice.
    if first_repeated(&names).is_some() {
        let record = |row| {
            Value::Record(names.iter().cloned().zip(fields.iter().map(|field| field.value(row))).collect())
        };
        let values = nulls.enumerate().map(|(row, is_null)| if is_null { Value::Null } else { record(row) });
        return Column::Values(Arc::new(values.collect()));
    }
    let mut records = Records::new(names, fields, nulls.len());
    for (layout, is_null) in records.layout_of_row.iter_mut().zip(nulls) {
        *layout = if is_null { Records::NULL } else { *layout };
    }
    records.into()
}
