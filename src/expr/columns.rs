//! Helpers with which the operations build their result columns, and record their faults.

use std::sync::Arc;

use crate::data::{Column, ColumnBuilder, Fault, Faults, Lists, Slice, Texts, Value, value_or_fault};
use crate::error::Result;

/// A column with the same value, or the same fault, in every row.
pub(super) fn in_every_row(outcome: Result<Value>, rows: usize, faults: &mut Faults) -> Column {
    Column::Constant(outcome.unwrap_or_else(|error| {
        faults.extend((0..rows).map(|row| Fault::new(row, error.clone())));
        Value::Null
    }))
}

/// The column, with the rows in `replaced` taken from `replacement`.
pub(super) fn replace_rows(column: Column, rows: usize, replaced: Vec<u32>, replacement: Column) -> Column {
    if replaced.is_empty() {
        return column;
    }
    interleave(&[((0..rows as u32).collect(), column), (replaced, replacement)], rows)
}

/// Merges columns into one. Each comes with the rows that its values go to. A later column wins a row.
pub(super) fn interleave(columns: &[(Vec<u32>, Column)], rows: usize) -> Column {
    let mut builder = ColumnBuilder::default();
    let mut order = vec![0; rows];
    for (targets, column) in columns {
        // One copy of a constant is enough for all its rows.
        let is_constant = matches!(column, Column::Constant(_));
        let mut source = builder.rows() as u32;
        for &target in targets {
            order[target as usize] = source;
            source += u32::from(!is_constant);
        }
        builder.extend(column, 0..if is_constant { 1 } else { targets.len() });
    }
    repeat_entries(builder.finish(), order)
}

/// Like [`Column::gather`], but if a few texts are repeated in many rows, they become a dictionary.
pub(super) fn repeat_entries(entries: Column, codes: Vec<u32>) -> Column {
    match entries {
        Column::Text(texts) if 2 * texts.slices.len() <= codes.len() => {
            Texts::from_dictionary(texts, codes).into()
        }
        _ => entries.gather(&codes),
    }
}

/// Whether a condition is true in each row. Null counts as false.
pub fn to_flags(column: &Column, rows: usize) -> Arc<Vec<bool>> {
    Arc::new(match column {
        Column::Bool(flags) => return flags.clone(),
        Column::NullableBool(flags) => flags.iter().map(|&flag| flag == Some(true)).collect(),
        Column::Constant(value) => vec![matches!(value, Value::Bool(true)); rows],
        _ => (0..rows).map(|row| matches!(column.value(row), Value::Bool(true))).collect(),
    })
}

/// Runs code on items that belong to rows, and moves each new fault from its item to the row in `owners`.
pub(super) fn with_owner_rows(
    owners: &[u32],
    faults: &mut Faults,
    run: impl FnOnce(&mut Faults) -> Column,
) -> Column {
    let first_new = faults.len();
    let column = run(faults);
    for fault in &mut faults[first_new..] {
        fault.row = owners[fault.row] as usize;
    }
    column
}

/// Runs code that makes a column of one row, and gives its value or its first fault.
pub(super) fn one_value(run: impl FnOnce(&mut Faults) -> Column) -> Result<Value> {
    let mut faults = Faults::new();
    let column = run(&mut faults);
    match faults.into_iter().next() {
        Some(fault) => Err(fault.error),
        None => Ok(column.value(0)),
    }
}

/// Computes a column one value at a time. This is slow, but works for every form of column.
pub(super) fn row_by_row(
    rows: usize,
    faults: &mut Faults,
    mut compute: impl FnMut(usize) -> Result<Value>,
) -> Column {
    Column::from_values((0..rows).map(|row| value_or_fault(compute(row), row, faults).unwrap_or_default()))
}

/// The items of all lists in a column, one list after another.
pub(super) struct Items {
    pub values: Column,
    /// The row that each item belongs to.
    pub owners: Vec<u32>,
    pub slices: Vec<Slice>,
}

impl Items {
    pub fn of(lists: &Column, rows: usize) -> Self {
        let lists = lists.to_lists(rows);
        if !lists.uses_items_in_order() {
            return Self::select(&lists.items, &lists.slices, |range| range);
        }
        let mut owners = Vec::with_capacity(lists.items.length().unwrap_or(0));
        for (row, list) in (0..).zip(&lists.slices) {
            owners.resize(owners.len() + list.length as usize, row);
        }
        Self { values: lists.items.clone(), owners, slices: lists.slices.clone() }
    }

    /// Takes from each list the items that `pick` returns, in that order.
    pub fn select<I: IntoIterator<Item = usize>>(
        values: &Column,
        lists: &[Slice],
        mut pick: impl FnMut(std::ops::Range<usize>) -> I,
    ) -> Self {
        let mut sources = Vec::new();
        let mut owners = Vec::new();
        let add_list = |(row, list): (usize, &Slice)| {
            if list.is_null() {
                return *list;
            }
            let start = sources.len();
            sources.extend(pick(list.range()).into_iter().map(|item| item as u32));
            owners.resize(sources.len(), row as u32);
            Slice::new(start, sources.len())
        };
        let slices = lists.iter().enumerate().map(add_list).collect();
        Self { values: values.gather(&sources), owners, slices }
    }

    /// Lists of the same lengths, with other items.
    pub fn with_values(self, items: Column) -> Column {
        Lists { slices: self.slices, items }.into()
    }

    pub fn into_lists(self) -> Column {
        Lists { slices: self.slices, items: self.values }.into()
    }
}
