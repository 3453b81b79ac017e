//! Functions that look for items in lists: `index_of`, and the operations on sets.

use memchr::memmem::Finder;

use super::FunctionProperty::*;
use super::adapter::{KernelCall, Printer, ResultType};
use super::lists::TOPIC;
use super::signature::describe;
use super::{Function, GivenTypes, Help, Signature, memory};
use crate::data::codec::write_key;
use crate::data::keys::KeyTable;
use crate::data::{Column, ColumnBuilder, Lists, Slice, Type, Value};
use crate::error::Result;

/// Defines an operation on two lists.
macro_rules! set_operation {
    ($name:literal, $operation:expr, $summary:literal, $printed:literal) => {
        Help::new(TOPIC, $name, concat!("list.", $name, "(other)"))
            .summary($summary)
            .example(concat!("[3, 1, 3, 2].", $name, "([2, 3, 4])"), $printed)
            .types(accept_two_lists)
            .kernel(|call| combine(call, $operation))
            .with_memory(if matches!($operation, SetOperation::Union) {
                memory::union
            } else {
                memory::subset
            })
    };
}

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "index_of", "index_of(x, part)")
        .summary(
            "The first position of an item in a list, or of a part in a text. Positions start at 0. It is null \
             if there is none.",
        )
        .example(r#"index_of("naïve", "v")"#, "3")
        .types(accept_search)
        .kernel(index_of)
        .properties(&[Searches, GivesInteger]),
    set_operation!(
        "intersection",
        SetOperation::Intersection,
        "The distinct items that are also in `other`, in the order of the list.",
        "[3,2]"
    ),
    set_operation!(
        "union",
        SetOperation::Union,
        "The distinct items of both lists, in the order in which they first occur.",
        "[3,1,2,4]"
    ),
    set_operation!(
        "difference",
        SetOperation::Difference,
        "The distinct items that are not in `other`, in the order of the list.",
        "[1]"
    ),
];

/// The type in which the items of the first argument are compared with values of another type.
fn common_item(given: GivenTypes, other: &Type) -> Result<Type> {
    let item = given.item(0);
    item.common(other)
        .ok_or_else(|| given.wrong_type(&format!("items of one type, here {}", describe(&item)), other))
}

fn accept_two_lists(given: GivenTypes) -> Result<Signature> {
    given.accept(&[given.list(0), given.list(1)], Type::Null)?;
    let list = Type::list_of(common_item(given, &given.item(1))?);
    Ok(Signature { parameters: vec![list.clone(); 2], result: list })
}

fn accept_search(given: GivenTypes) -> Result<Signature> {
    let parameters = match given.types {
        [Type::List(_), wanted] => {
            let item = common_item(given, wanted)?;
            vec![Type::list_of(item.clone()), item]
        }
        // An `auto` may hold a text or a list.
        [Type::Auto, wanted] if *wanted != Type::Regex => vec![Type::Auto; 2],
        _ => return given.accept(&[Type::Text, Type::Text], Type::Number),
    };
    Ok(Signature { parameters, result: Type::Number })
}

fn index_of(call: KernelCall) -> Column {
    let [subjects, wanted] = call.arguments else { return Column::NULL };
    let finder = match wanted {
        Column::Constant(Value::Text(part, _)) => Some(Finder::new(part.as_bytes())),
        _ => None,
    };
    let lists = (!matches!(subjects, Column::Text(_))).then(|| subjects.to_lists(call.rows));
    let mut printer = Printer::default();
    // Equal values have equal keys, and writing a key allocates nothing.
    let (mut wanted_key, mut item_key) = (Vec::new(), Vec::new());
    let mut position_in_row = |row: usize| {
        if let Some(text) = subjects.text(row) {
            let start = match &finder {
                Some(finder) => finder.find(text.as_bytes())?,
                None => text.find(printer.print(wanted, row)?)?,
            };
            return Some(text[..start].chars().count());
        }
        let lists = lists.as_ref().filter(|_| !wanted.is_null(row))?;
        wanted_key.clear();
        write_key(&mut wanted_key, wanted, row);
        lists.slices[row].range().position(|item| {
            item_key.clear();
            write_key(&mut item_key, &lists.items, item);
            item_key == wanted_key
        })
    };
    i64::column((0..call.rows).map(|row| position_in_row(row).map(|position| position as i64)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SetOperation {
    Intersection,
    Union,
    Difference,
}

/// Copies the items of a column of lists, and gives the slice of each row. A constant list is copied only once.
fn append_lists(items: &mut ColumnBuilder, column: &Column, rows: usize) -> Vec<Slice> {
    let copied_rows = if matches!(column, Column::Constant(_)) { 1 } else { rows };
    let lists = column.to_lists(copied_rows);
    let mut end = items.rows();
    items.extend(&lists.items, lists.item_positions(0..copied_rows).iter().map(|&item| item as usize));
    let moved = |list: &Slice| {
        let start = end;
        end += list.length as usize;
        if list.is_null() { Slice::NULL } else { Slice::new(start, end) }
    };
    let slices: Vec<_> = lists.slices.iter().map(moved).collect();
    slices.into_iter().cycle().take(rows).collect()
}

/// One hash table numbers the distinct items of all rows. A set is then an array with a mark for each number.
fn combine(call: KernelCall, operation: SetOperation) -> Column {
    let mut items = ColumnBuilder::default();
    let [lefts, rights] = [0, 1].map(|side| append_lists(&mut items, &call.arguments[side], call.rows));
    let item_count = items.rows();
    let items = items.finish();
    let mut table = KeyTable::default();
    let number_of_item = table.find_or_add(std::slice::from_ref(&items), item_count).group_of_row;

    // A mark names the list or the row that set it, so the arrays need not be cleared between rows.
    let mut in_right = vec![Slice::NULL; table.group_count()];
    let mut seen_in_row = vec![usize::MAX; table.group_count()];
    let mut marked = Slice::NULL;
    let mut picked = Vec::new();
    let mut slices = Vec::with_capacity(call.rows);
    for (row, (left, right)) in lefts.into_iter().zip(rights).enumerate() {
        if left.is_null() || right.is_null() {
            slices.push(Slice::NULL);
            continue;
        }
        if right != marked {
            right.range().for_each(|item| in_right[number_of_item[item] as usize] = right);
            marked = right;
        }
        let first = picked.len();
        let added = if operation == SetOperation::Union { right.range() } else { 0..0 };
        for item in left.range().chain(added) {
            let number = number_of_item[item] as usize;
            let is_wanted = match operation {
                SetOperation::Intersection => in_right[number] == right,
                SetOperation::Union => true,
                SetOperation::Difference => in_right[number] != right,
            };
            if is_wanted && std::mem::replace(&mut seen_in_row[number], row) != row {
                picked.push(item as u32);
            }
        }
        slices.push(Slice::new(first, picked.len()));
    }
    Lists { slices, items: items.gather(&picked) }.into()
}
