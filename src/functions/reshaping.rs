//! The functions behind `pivot` and `...record`. Scripts cannot call them.

use hashbrown::HashSet;

use super::FunctionProperty::CanFail;
use super::adapter::KernelCall;
use super::memory::{self, PlannedCall};
use super::{Function, Help, Signature};
use crate::data::keys::{ABSENT, KeyTable};
use crate::data::{Column, ColumnBuilder, Fault, Lists, Slice, Type, Value};
use crate::error::Error;

/// Makes one row of a pivot table, as a list with an item for each column. It takes three lists: the labels of all
/// columns, the labels that this row has, and their values. The last argument says whether to ignore other labels.
pub static PIVOT_ROW: Function = Help::new("", "pivot_row", "")
    .types(|given| Ok(Signature { parameters: given.types.to_vec(), result: given.at(2) }))
    .kernel(pivot_row)
    .with_memory(|call| {
        let cells = call.rows * call.arguments[0].value(0).as_list().map_or(0, <[Value]>::len);
        16 * cells + memory::usual(PlannedCall { arguments: &call.arguments[1..], ..call })
    })
    .properties(&[CanFail]);

fn pivot_row(KernelCall { arguments, rows, faults }: KernelCall) -> Column {
    let columns = arguments[0].value(0);
    let columns = columns.as_list().unwrap_or_default();
    let [labels, values] = [1, 2].map(|argument| arguments[argument].to_lists(rows));
    let label_positions = labels.item_positions(0..rows);
    // Labels are compared as keys, because their printed texts can be equal for two groups, or differ within one.
    // The labels of the columns are distinct, so the group of each is its position.
    let mut table = KeyTable::default();
    table.find_or_add(&[Column::from_values(columns.iter().cloned())], columns.len());
    let column_of_item = table.find(&[labels.items.gather(&label_positions)], label_positions.len());
    let ignores_others = arguments[3].value(0) == Value::Bool(true);

    // The first item is the null that every empty cell gets.
    let mut items = ColumnBuilder::default();
    items.push_nulls(1);
    items.extend(&values.items, values.item_positions(0..rows).into_iter().map(|item| item as usize));
    let mut item_of_cell = vec![0; rows * columns.len()];
    let mut item = 0;
    for (row, list) in labels.slices.iter().enumerate() {
        for position in list.range() {
            match column_of_item[item as usize] {
                ABSENT if ignores_others => {}
                ABSENT => faults.push(Fault::new(row, new_label(&labels.items.value(position)))),
                column => item_of_cell[row * columns.len() + column as usize] = item + 1,
            }
            item += 1;
        }
    }
    let slices = (0..rows).map(|row| Slice::new(row * columns.len(), (row + 1) * columns.len())).collect();
    Lists { slices, items: items.finish().gather(&item_of_cell) }.into()
}

fn new_label(label: &Value) -> Error {
    let label = label.quoted();
    Error::new(format!("`pivot` has no column for {label}, which was not there when the columns were found"))
        .with_help("run the script again, or list the columns: `on FIELD in [\"a\", \"b\"]`")
}

/// Gives the keys of a record, each with its position. The binder wants only the set of all keys, so a row whose keys
/// an earlier row of the batch has given may get an empty list.
pub static NEW_KEYS: Function = Help::new("", "keys_of", "")
    .types(|given| {
        let key = Type::Record(vec![("key".into(), Type::Text), ("position".into(), Type::Number)]);
        given.accept_any(Type::list_of(key))
    })
    .kernel(new_keys)
    .properties(&[CanFail]);

fn new_keys(KernelCall { arguments, rows, faults }: KernelCall) -> Column {
    let mut seen_layouts = HashSet::new();
    Column::from_values((0..rows).map(|row| {
        if let Column::Record(records) = &arguments[0]
            && !seen_layouts.insert(records.layout_of_row[row])
        {
            return Value::Null;
        }
        match arguments[0].value(row) {
            Value::Record(members) => Value::list((0..).zip(members.iter()).map(|(position, (key, _))| {
                Value::Record(
                    [("key".into(), Value::text(key)), ("position".into(), Value::integer(position))].into(),
                )
            })),
            Value::Null => Value::Null,
            other => {
                let error = Error::new(format!("`...` needs a record, but was given {}", other.quoted()))
                    .with_help("for text that holds JSON, write `...json(x)`; for a list, use `explode`");
                faults.push(Fault::new(row, error));
                Value::Null
            }
        }
    }))
}
