//! The list methods. Most of them only change the positions of items in a shared column, and copy no item.

use std::ops::Range;

use super::FunctionProperty::*;
use super::adapter::{Arguments, KernelCall, MAX_TEXT_BYTES, Printer, check_length, integer_within};
use super::conversions::to_auto;
use super::signature::pairs_of;
use super::{Function, Help, memory};
use crate::data::copy::join_texts;
use crate::data::order::Rank;
use crate::data::{
    Column, ColumnBuilder, Faults, Lists, Number, Slice, TextKind, Texts, Type, Value, value_or_fault,
};
use crate::error::{Error, Result};

pub(super) const TOPIC: &str = "Lists";

/// The longest list that `pairs` takes. It has 12.5 million pairs.
pub(super) const MAX_LENGTH_FOR_PAIRS: usize = 5000;

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "sort", "list.sort()")
        .summary("The items in ascending order, with nulls last.")
        .example("[3, 1, 2].sort()", "[1,2,3]")
        .types(|given| given.accept(&[given.list(0)], given.list(0)))
        .kernel(|call| reorder(call, sort_positions))
        .with_memory(memory::sort)
        .properties(&[CanFail, RanksItems, SortsItems]),
    Help::new(TOPIC, "reverse", "list.reverse()")
        .summary("The items from last to first.")
        .example("[3, 1, 2].reverse()", "[2,1,3]")
        .types(|given| given.accept(&[given.list(0)], given.list(0)))
        .kernel(|call| reorder(call, |_, picked| picked.reverse()))
        .with_memory(memory::moves_items)
        .properties(&[CanFail, ReversesItems]),
    Help::new(TOPIC, "take", "list.take(n)")
        .summary("The first n items, or all items if there are fewer.")
        .example("[3, 1, 2].take(2)", "[3,1]")
        .types(|given| given.accept(&[given.list(0), Type::Number], given.list(0)))
        .kernel(take)
        .with_memory(memory::shares_items)
        .properties(&[CanFail, TakesItems]),
    Help::new(TOPIC, "join", "list.join(separator)")
        .summary(
            "The items as one text of up to 256 MiB, with the separator between them. A null item is empty.",
        )
        .example(r#"[1, 2, 3].join("-")"#, "1-2-3")
        .types(|given| given.accept(&[given.list(0), Type::Text], Type::Text))
        .kernel(join)
        .with_memory(memory::join)
        .properties(&[CanFail]),
    Help::new(TOPIC, "windows", "list.windows(n)")
        .summary("Every list of n consecutive items (a sliding window).")
        .example("[1, 2, 3].windows(2)", "[[1,2],[2,3]]")
        .types(|given| given.accept(&[given.list(0), Type::Number], Type::list_of(given.list(0))))
        .kernel(windows)
        .with_memory(memory::moves_items)
        .properties(&[CanFail]),
    Help::new(TOPIC, "pairs", "list.pairs()")
        .summary("Every pair of an item and a later item. The list may have up to 5000 items.")
        .example("[1, 2, 3].pairs()", "[[1,2],[1,3],[2,3]]")
        .types(|given| given.accept(&[given.list(0)], Type::list_of(given.list(0))))
        .kernel(pairs)
        .with_memory(memory::pairs)
        .properties(&[CanFail]),
    Help::new(TOPIC, "zip", "list.zip(other)")
        .summary("Pairs of the items at the same positions. The result is as long as the shorter list.")
        .example(r#"["a", "b"].zip([1, 2, 3])"#, r#"[["a",1],["b",2]]"#)
        .types(|given| given.accept(&[given.list(0), given.list(1)], pairs_of(given.item(0), given.item(1))))
        .kernel(|call| zip_columns(call.arguments).unwrap_or_else(|| call.try_each(zip)))
        .properties(&[CanFail]),
    Help::new(TOPIC, "flatten", "list.flatten()")
        .summary("The items of all the inner lists, as one list. A null list adds no items.")
        .example("[[1, 2], [3]].flatten()", "[1,2,3]")
        .types(|given| match (given.types, given.item(0).item()) {
            ([only], None) => Err(given.wrong_type("a list of lists", only)),
            (_, inner) => given.accept(&[given.list(0)], Type::list_of(inner.unwrap_or(Type::Null))),
        })
        .kernel(|call| flatten_column(&call.arguments[0]).unwrap_or_else(|| call.try_each(flatten)))
        .with_memory(memory::flatten)
        .properties(&[CanFail, FlattensItems]),
];

/// Calls `make` with the row and the item range of each list that is not null, and collects the slices.
#[inline]
fn each_list(
    lists: &Lists,
    faults: &mut Faults,
    mut make: impl FnMut(usize, Range<usize>) -> Result<Slice>,
) -> Vec<Slice> {
    let slice = |(row, list): (usize, &Slice)| {
        if list.is_null() {
            Slice::NULL
        } else {
            value_or_fault(make(row, list.range()), row, faults).unwrap_or(Slice::NULL)
        }
    };
    lists.slices.iter().enumerate().map(slice).collect()
}

fn items_of<'a>(name: &str, list: &'a Value) -> Result<&'a [Value]> {
    list.as_list().ok_or_else(|| Error::new(format!("`{name}` needs a list, but found {}", list.quoted())))
}

/// Reorders the items of each list. `arrange` puts their positions in the new order.
fn reorder(call: KernelCall, arrange: fn(&Column, &mut [u32])) -> Column {
    let lists = call.arguments[0].to_lists(call.rows);
    let mut picked = Vec::new();
    let slices = each_list(&lists, call.faults, |_, items| {
        let first = picked.len();
        picked.extend(items.map(|item| item as u32));
        arrange(&lists.items, &mut picked[first..]);
        Ok(Slice::new(first, picked.len()))
    });
    Lists { slices, items: lists.items.gather(&picked) }.into()
}

/// Sorts positions by the items there, with null last. Equal items keep their order.
pub fn sort_positions(items: &Column, positions: &mut [u32]) {
    let is_null = |position: u32| items.is_null(position as usize);
    match items {
        // Subtracting one makes null, which is the smallest mantissa, wrap around to the largest.
        Column::Number(numbers) | Column::Time(numbers, _) => {
            positions.sort_by_key(|&position| numbers.mantissas[position as usize].wrapping_sub(1))
        }
        Column::Float(floats) => {
            // All floats are finite, so null can stand in as infinity.
            let key = |position: u32| floats[position as usize].min(f64::INFINITY);
            positions.sort_by(|&left, &right| key(left).total_cmp(&key(right)))
        }
        Column::Text(texts) if texts.kind == TextKind::Plain => {
            positions.sort_by_key(|&position| (is_null(position), texts.bytes(position as usize)))
        }
        Column::Text(texts) if let Some(numbers) = texts.numbers() => positions.sort_by_key(|&position| {
            (numbers.mantissas[position as usize].wrapping_sub(1), texts.bytes(position as usize))
        }),
        Column::Text(texts) => positions.sort_by_cached_key(|&position| {
            let text = texts.get(position as usize);
            (text.is_none(), text.map(Rank::of_auto), text)
        }),
        _ => positions.sort_by_cached_key(|&position| items.value(position as usize).sort_key()),
    }
}

fn take(call: KernelCall) -> Column {
    let lists = call.arguments[0].to_lists(call.rows);
    let slices = each_list(&lists, call.faults, |row, items| {
        let Some(count) = Number::read(&call.arguments[1..], row) else { return Ok(Slice::NULL) };
        let count = integer_within(count, 0..=i64::MAX, "the number of items to take")?;
        Ok(Slice::new(items.start, items.start + count.min(items.len() as i64) as usize))
    });
    Lists { slices, items: lists.items.clone() }.into()
}

/// Windows are slices that overlap, so no item is copied.
fn windows(call: KernelCall) -> Column {
    let lists = call.arguments[0].to_lists(call.rows);
    let mut windows = Vec::new();
    let slices = each_list(&lists, call.faults, |row, items| {
        let Some(size) = Number::read(&call.arguments[1..], row) else { return Ok(Slice::NULL) };
        let size = integer_within(size, 1..=i64::MAX, "the size of a window")?;
        let first = windows.len();
        let count = (items.len() as i64 - (size - 1)).max(0) as usize;
        windows.extend(items.take(count).map(|start| Slice::new(start, start + size as usize)));
        Ok(Slice::new(first, windows.len()))
    });
    Lists { slices, items: Lists { slices: windows, items: lists.items.clone() }.into() }.into()
}

fn pairs(call: KernelCall) -> Column {
    let lists = call.arguments[0].to_lists(call.rows);
    let mut picked = Vec::new();
    let slices = each_list(&lists, call.faults, |_, items| {
        if items.len() > MAX_LENGTH_FOR_PAIRS {
            let problem = format!("`pairs` takes a list of up to {MAX_LENGTH_FOR_PAIRS} items");
            return Err(Error::new(format!("{problem}, but this one has {}", items.len())).with_help(
                "shorten it with `.unique()` or `.take(n)`, or `explode` it and `join` the rows with themselves",
            ));
        }
        let first = picked.len();
        for left in items.clone() {
            picked.extend((left + 1..items.end).map(|right| [left as u32, right as u32]));
        }
        Ok(Slice::new(first, picked.len()))
    });
    lists_of_pairs(slices, &lists.items, picked.as_flattened())
}

/// Returns `None` if the lists are not all held as columns.
fn flatten_column(column: &Column) -> Option<Column> {
    let Column::List(outer) = column else { return None };
    let Column::List(inner) = &outer.items else { return None };
    let mut picked = Vec::new();
    let mut slices = Vec::with_capacity(outer.slices.len());
    for list in &outer.slices {
        let first = picked.len();
        for position in list.range() {
            let items = inner.slices[position].range();
            picked.extend(items.map(|item| item as u32));
        }
        slices.push(if list.is_null() { Slice::NULL } else { Slice::new(first, picked.len()) });
    }
    Some(Lists { slices, items: inner.items.gather(&picked) }.into())
}

/// Returns `None` unless the items of both sides are held as columns of one simple type.
fn zip_columns(arguments: &[Column]) -> Option<Column> {
    let [Column::List(left), Column::List(right)] = arguments else { return None };
    let have_same_type = match (&left.items, &right.items) {
        (Column::Text(left), Column::Text(right)) => left.kind.is_auto() == right.kind.is_auto(),
        (Column::Number(_), Column::Number(_)) | (Column::Float(_), Column::Float(_)) => true,
        _ => false,
    };
    if !have_same_type {
        return None;
    }
    let mut firsts = Vec::new();
    let mut seconds = Vec::new();
    let mut slices = Vec::with_capacity(left.slices.len());
    for (left, right) in left.slices.iter().zip(&right.slices) {
        let start = firsts.len();
        firsts.extend(left.range().take(right.length as usize));
        seconds.extend(right.range().take(left.length as usize));
        slices.push(if left.is_null() || right.is_null() {
            Slice::NULL
        } else {
            Slice::new(start, firsts.len())
        });
    }
    let count = firsts.len() as u32;
    let mut items = ColumnBuilder::default();
    items.extend(&left.items, firsts.into_iter());
    items.extend(&right.items, seconds.into_iter());
    let order: Vec<_> = (0..count).flat_map(|pair| [pair, count + pair]).collect();
    Some(lists_of_pairs(slices, &items.finish(), &order))
}

/// Lists of pairs. `positions` has the two items of each pair, and `slices` the pairs of each list.
fn lists_of_pairs(slices: Vec<Slice>, items: &Column, positions: &[u32]) -> Column {
    let pairs = (0..positions.len() / 2).map(|pair| Slice::new(2 * pair, 2 * pair + 2)).collect();
    Lists { slices, items: Lists { slices: pairs, items: items.gather(positions) }.into() }.into()
}

fn flatten(lists: Value) -> Result<Value> {
    let lists = items_of("flatten", &lists)?.iter().filter(|list| !list.is_null());
    let lists = lists.map(|list| items_of("flatten", list)).collect::<Result<Vec<_>>>()?;
    Ok(Value::List(lists.concat().into()))
}

fn zip((left, right): (Value, Value)) -> Result<Value> {
    let pair = |(left, right): (&Value, &Value)| {
        let convert = if have_same_type(left, right) { Value::clone } else { to_auto };
        Value::list([convert(left), convert(right)])
    };
    Ok(Value::list(items_of("zip", &left)?.iter().zip(items_of("zip", &right)?).map(pair)))
}

/// Whether two values can be of one type.
fn have_same_type(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Null, _) | (_, Value::Null) => true,
        (Value::Text(_, left), Value::Text(_, right)) => left.is_auto() == right.is_auto(),
        (Value::List(left), Value::List(right)) => {
            left.iter().zip(right.iter()).all(|(left, right)| have_same_type(left, right))
        }
        (Value::Record(left), Value::Record(right)) => {
            left.len() == right.len()
                && left.iter().zip(right.iter()).all(|((left_name, left), (right_name, right))| {
                    left_name == right_name && have_same_type(left, right)
                })
        }
        _ => std::mem::discriminant(left) == std::mem::discriminant(right),
    }
}

fn join(call: KernelCall) -> Column {
    let lists = call.arguments[0].to_lists(call.rows);
    let separators = &call.arguments[1];
    if let (Column::Text(texts), Column::Constant(Value::Text(separator, _))) = (&lists.items, separators) {
        if let Some(slices) = already_joined(&lists.slices, texts, separator.as_bytes()) {
            return texts.with_slices(slices, TextKind::Plain);
        }
        if let Some(joined) = join_texts(texts, &lists.slices, separator, MAX_TEXT_BYTES) {
            return joined;
        }
    }
    let mut printer = Printer::default();
    call.write_rows(16, |row, text| {
        let list = lists.slices[row];
        let separator = separators.text(row)?;
        if list.is_null() {
            return None;
        }
        Some(list.range().try_for_each(|item| {
            if item > list.start as usize {
                text.push_str(separator);
            }
            text.push_str(printer.print(&lists.items, item).unwrap_or_default());
            check_length("join", text.len())
        }))
    })
}

/// Tokens that were split at a separator are still in their buffer, with the separator between them. If that
/// is true for every list, each joined text is just a slice of the buffer.
fn already_joined(lists: &[Slice], texts: &Texts, separator: &[u8]) -> Option<Vec<Slice>> {
    let buffer = texts.buffer.as_bytes();
    let mut joined = Vec::with_capacity(lists.len());
    for list in lists {
        let Some((first, rest)) = texts.slices.get(list.range()).and_then(<[Slice]>::split_first) else {
            joined.push(if list.is_null() { Slice::NULL } else { Slice::default() });
            continue;
        };
        let mut end = first.range().end;
        for item in rest {
            // For such a short text, comparing byte by byte is faster than a call to `memcmp`.
            let gap = buffer.get(end..item.start as usize)?;
            if !gap.iter().eq(separator) {
                return None;
            }
            end = item.range().end;
        }
        if check_length("join", end - first.start as usize).is_err() || first.is_null() {
            return None;
        }
        joined.push(Slice::new(first.start as usize, end));
    }
    Some(joined)
}
