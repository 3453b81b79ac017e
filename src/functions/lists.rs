//! The list methods. Most of them only change the positions of items in a shared column, and copy no item.

use std::ops::Range;

use super::FunctionProperty::*;
use super::adapter::{
    Arguments, Printer, check_length, integer_within, once_if_constant, try_each, value_or_fault,
};
use super::conversions::to_auto;
use super::signature::{accept, item, list, pairs_of, wrong_type};
use super::{Function, Help};
use crate::data::{Column, Faults, Lists, Number, Slice, TextBuilder, TextKind, Texts, Type, Value};
use crate::error::{Error, Result};
use crate::wording::quote;

const fn help(signature: &'static str, summary: &'static str, example: (&'static str, &'static str)) -> Help {
    Help { topic: "Lists", signature, summary, example }
}

/// The longest list that `pairs` takes. It has 12.5 million pairs.
const MAX_LENGTH_FOR_PAIRS: usize = 5000;
/// The most items that one method makes for one batch of rows. That many take several gigabytes.
const MAX_ITEMS: usize = 200_000_000;

pub(super) static FUNCTIONS: &[Function] = &[
    Function {
        name: "sort",
        help: help(
            "list.sort()",
            "The items in ascending order, null last.",
            ("[3, 1, 2].sort()", "[1,2,3]"),
        ),
        check: |given| accept("sort", given, &[list(given, 0)], list(given, 0)),
        properties: &[CanFail, RanksItems],
        kernel: |arguments, rows, faults| reorder(arguments, rows, faults, sort),
    },
    Function {
        name: "reverse",
        help: help("list.reverse()", "The items from last to first.", ("[3, 1, 2].reverse()", "[2,1,3]")),
        check: |given| accept("reverse", given, &[list(given, 0)], list(given, 0)),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| reorder(arguments, rows, faults, |_, picked| picked.reverse()),
    },
    Function {
        name: "take",
        help: help(
            "list.take(n)",
            "The first n items, or all if there are fewer.",
            ("[3, 1, 2].take(2)", "[3,1]"),
        ),
        check: |given| accept("take", given, &[list(given, 0), Type::Number], list(given, 0)),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| {
            with_lists(arguments, rows, faults, |lists, faults| take(lists, &arguments[1..], faults))
        },
    },
    JOIN,
    Function {
        name: "windows",
        help: help(
            "list.windows(n)",
            "Every run of n neighbouring items.",
            ("[1, 2, 3].windows(2)", "[[1,2],[2,3]]"),
        ),
        check: |given| {
            accept("windows", given, &[list(given, 0), Type::Number], Type::list_of(list(given, 0)))
        },
        properties: &[CanFail],
        kernel: |arguments, rows, faults| {
            with_lists(arguments, rows, faults, |lists, faults| windows(lists, &arguments[1..], faults))
        },
    },
    Function {
        name: "pairs",
        help: help(
            "list.pairs()",
            "Each item paired with each later one, for a list of up to 5000 items.",
            ("[1, 2, 3].pairs()", "[[1,2],[1,3],[2,3]]"),
        ),
        check: |given| accept("pairs", given, &[list(given, 0)], Type::list_of(list(given, 0))),
        properties: &[CanFail],
        kernel: |arguments, rows, faults| with_lists(arguments, rows, faults, pairs),
    },
    Function {
        name: "zip",
        help: help(
            "list.zip(other)",
            "Pairs of the items in the same places, as far as the shorter list goes.",
            (r#"["a", "b"].zip([1, 2, 3])"#, r#"[["a",1],["b",2]]"#),
        ),
        check: |given| {
            accept("zip", given, &[list(given, 0), list(given, 1)], pairs_of(item(given, 0), item(given, 1)))
        },
        properties: &[CanFail],
        kernel: |arguments, rows, faults| {
            try_each(arguments, rows, faults, |(left, right): (Value, Value)| {
                Ok(Value::list(items_of("zip", &left)?.iter().zip(items_of("zip", &right)?).map(pair)))
            })
        },
    },
    FLATTEN,
];

pub const FLATTEN: Function = Function {
    name: "flatten",
    help: help(
        "list.flatten()",
        "The items of each list in a list of lists. A null list adds none.",
        ("[[1, 2], [3]].flatten()", "[1,2,3]"),
    ),
    check: |given| match (given, item(given, 0).item()) {
        ([only], None) => Err(wrong_type("flatten", "a list of lists", only)),
        (_, inner) => accept("flatten", given, &[list(given, 0)], Type::list_of(inner.unwrap_or(Type::Null))),
    },
    properties: &[CanFail],
    kernel: |arguments, rows, faults| {
        try_each(arguments, rows, faults, |lists: Value| {
            let lists = items_of("flatten", &lists)?.iter().filter(|list| !list.is_null());
            let lists = lists.map(|list| items_of("flatten", list)).collect::<Result<Vec<_>>>()?;
            check_item_count(lists.iter().map(|list| list.len()).sum())?;
            Ok(Value::List(lists.concat().into()))
        })
    },
};

pub const JOIN: Function = Function {
    name: "join",
    help: help(
        "list.join(separator)",
        "The items as one text of up to 256 MiB, with the separator between them. A null item is empty.",
        (r#"[1, 2, 3].join("-")"#, "1-2-3"),
    ),
    check: |given| accept("join", given, &[list(given, 0), Type::Text], Type::Text),
    properties: &[CanFail],
    kernel: |arguments, rows, faults| {
        with_lists(arguments, rows, faults, |lists, faults| join(lists, &arguments[1], faults))
    },
};

/// Runs a kernel on its first argument in the form of [`Lists`].
fn with_lists(
    arguments: &[Column],
    rows: usize,
    faults: &mut Faults,
    kernel: impl FnOnce(&Lists, &mut Faults) -> Column,
) -> Column {
    once_if_constant(arguments, rows, faults, |rows, faults| kernel(&arguments[0].to_lists(rows), faults))
}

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

fn check_item_count(items: usize) -> Result<()> {
    if items <= MAX_ITEMS {
        return Ok(());
    }
    Err(Error::new(format!(
        "the lists of neighbouring rows would have more than {} million items",
        MAX_ITEMS / 1_000_000
    ))
    .with_help("shorten the lists first, with `.take(n)` or `.filter(…)`, or use `explode` and `join`"))
}

fn items_of<'a>(name: &str, list: &'a Value) -> Result<&'a [Value]> {
    list.as_list()
        .ok_or_else(|| Error::new(format!("`{name}` needs a list, but found {}", quote(&list.to_string()))))
}

/// Reorders the items of each list. `arrange` puts their positions in the new order.
fn reorder(
    arguments: &[Column],
    rows: usize,
    faults: &mut Faults,
    arrange: fn(&Column, &mut [u32]),
) -> Column {
    with_lists(arguments, rows, faults, |lists, faults| {
        let mut picked = Vec::new();
        let slices = each_list(lists, faults, |_, items| {
            let first = picked.len();
            check_item_count(first + items.len())?;
            picked.extend(items.map(|item| item as u32));
            arrange(&lists.items, &mut picked[first..]);
            Ok(Slice::new(first, picked.len()))
        });
        Lists { slices, items: lists.items.gather(&picked) }.into()
    })
}

fn sort(items: &Column, positions: &mut [u32]) {
    let is_null = |position: u32| items.is_null(position as usize);
    match items {
        Column::Number(numbers) => {
            positions.sort_by_key(|&position| (is_null(position), numbers.mantissas[position as usize]))
        }
        Column::Text(texts) if texts.kind == TextKind::Plain => {
            positions.sort_by_key(|&position| (is_null(position), texts.bytes(position as usize)))
        }
        _ => positions.sort_by_cached_key(|&position| items.value(position as usize).sort_key()),
    }
}

fn take(lists: &Lists, counts: &[Column], faults: &mut Faults) -> Column {
    let slices = each_list(lists, faults, |row, items| {
        let Some(count) = Number::read(counts, row) else { return Ok(Slice::NULL) };
        let count = integer_within(count, 0..=i64::MAX, "the number of items to take")?;
        Ok(Slice::new(items.start, items.start + count.min(items.len() as i64) as usize))
    });
    Lists { slices, items: lists.items.clone() }.into()
}

/// Windows are slices that overlap, so no item is copied.
fn windows(lists: &Lists, sizes: &[Column], faults: &mut Faults) -> Column {
    let mut windows = Vec::new();
    let slices = each_list(lists, faults, |row, items| {
        let Some(size) = Number::read(sizes, row) else { return Ok(Slice::NULL) };
        let size = integer_within(size, 1..=i64::MAX, "the size of a window")?;
        let first = windows.len();
        let count = (items.len() as i64 - (size - 1)).max(0) as usize;
        check_item_count(first + count)?;
        windows.extend(
            (items.start..items.start + count)
                .map(|start| Slice { start: start as u32, length: size as u32 }),
        );
        Ok(Slice::new(first, windows.len()))
    });
    Lists { slices, items: Lists { slices: windows, items: lists.items.clone() }.into() }.into()
}

fn pairs(lists: &Lists, faults: &mut Faults) -> Column {
    let mut picked = Vec::new();
    let slices = each_list(lists, faults, |_, items| {
        if items.len() > MAX_LENGTH_FOR_PAIRS {
            return Err(Error::new(format!("`pairs` takes a list of up to {MAX_LENGTH_FOR_PAIRS} items, but this one has {}", items.len()))
                .with_help("shorten it with `.unique()` or `.take(n)`, or `explode` it and `join` the rows with themselves"));
        }
        let first = picked.len();
        check_item_count(first + items.len() * items.len().saturating_sub(1))?;
        for left in items.clone() {
            picked.extend((left + 1..items.end).flat_map(|right| [left as u32, right as u32]));
        }
        Ok(Slice::new(first / 2, picked.len() / 2))
    });
    let pairs = (0..picked.len()).step_by(2).map(|start| Slice::new(start, start + 2)).collect();
    Lists { slices, items: Lists { slices: pairs, items: lists.items.gather(&picked) }.into() }.into()
}

fn pair((left, right): (&Value, &Value)) -> Value {
    if have_same_type(left, right) {
        Value::list([left.clone(), right.clone()])
    } else {
        Value::list([to_auto(left), to_auto(right)])
    }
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

fn join(lists: &Lists, separators: &Column, faults: &mut Faults) -> Column {
    if let (Column::Text(texts), Column::Constant(Value::Text(separator, _))) = (&lists.items, separators)
        && let Some(slices) = already_joined(&lists.slices, texts, separator.as_bytes())
    {
        return texts.with_slices(slices, TextKind::Plain);
    }
    let mut printer = Printer::default();
    let mut text = String::new();
    let mut texts = TextBuilder::with_capacity(TextKind::Plain, lists.slices.len(), 16 * lists.slices.len());
    for (row, list) in lists.slices.iter().enumerate() {
        let (Some(separator), false) = (separators.text(row), list.is_null()) else {
            texts.push(None);
            continue;
        };
        text.clear();
        let outcome = list.range().try_for_each(|item| {
            if item > list.start as usize {
                text.push_str(separator);
            }
            text.push_str(printer.print(&lists.items, item).unwrap_or_default());
            check_length("join", text.len())
        });
        texts.push(value_or_fault(outcome, row, faults).map(|()| text.as_str()));
    }
    texts.finish()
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
