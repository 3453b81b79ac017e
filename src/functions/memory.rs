//! Estimates the memory that a call will take, so that the engine can act before it is taken.

use super::adapter::MAX_TEXT_BYTES;
use super::lists::MAX_LENGTH_FOR_PAIRS;
use crate::data::{Column, Size, Type, Value};

/// The `limit` of an estimate is this many times the memory that the call may take.
pub const MEASURED_FACTOR: usize = 8;

pub(super) type MemoryEstimate = fn(PlannedCall) -> usize;

/// A call that has not run yet.
#[derive(Clone, Copy)]
pub struct PlannedCall<'a> {
    pub arguments: &'a [Column],
    pub rows: usize,
    pub result: &'a Type,
    /// An estimate that is above this need not be exact.
    pub limit: usize,
}

impl PlannedCall<'_> {
    fn size(self) -> Size {
        Size::of(self.arguments, self.rows, self.limit)
    }

    fn size_of_first(self) -> Size {
        Size::of(&self.arguments[..1], self.rows, self.limit)
    }
}

/// Suits a function whose result is at most a few times as large as its arguments.
pub fn usual(call: PlannedCall) -> usize {
    let has_nested = call.arguments.iter().any(Column::is_nested);
    match call.result {
        // Such arguments are read as single values.
        _ if has_nested => 2 * call.size().boxed_bytes(),
        Type::List(_) | Type::Record(_) => 2 * call.size().boxed_bytes(),
        Type::Text | Type::Auto => 3 * call.size().bytes(),
        _ => 0,
    }
}

/// For a function that gives a part of its text, or only looks at the lengths of its lists.
pub(super) fn copies_nothing(call: PlannedCall) -> usize {
    if matches!(call.arguments[0], Column::Text(_) | Column::List(_)) { 0 } else { usual(call) }
}

/// For a function that cuts text into a list. At worst, every second byte starts an item.
pub fn tokens(call: PlannedCall) -> usize {
    8 * call.size_of_first().text_bytes
}

pub(super) fn characters(call: PlannedCall) -> usize {
    2 * tokens(call)
}

pub(super) fn compiled_regexes(call: PlannedCall) -> usize {
    const USUAL_REGEX_BYTES: usize = 32 << 10;
    call.rows * USUAL_REGEX_BYTES
}

pub(super) fn replace(call: PlannedCall) -> usize {
    let [texts, olds, news] = call.arguments else { return 0 };
    // Each `$` may stand for a group, which can be as long as the match.
    let row_bytes = |row: usize, matches: &dyn Fn(&str) -> usize| {
        let (Some(text), Some(new)) = (texts.text(row), news.text(row)) else { return 0 };
        let groups = new.bytes().filter(|&byte| byte == b'$').count();
        (text.len() * (1 + groups) + matches(text) * new.len()).min(MAX_TEXT_BYTES)
    };
    if let Column::Constant(Value::Text(new, _)) = news {
        let at_worst = 2 * (1 + new.len()) * call.size_of_first().bytes();
        if 2 * at_worst <= call.limit / MEASURED_FACTOR {
            return at_worst;
        }
    }
    // Counting the matches takes time, so it is done only where the worst case would not fit.
    let exact_bytes = |row| match olds.value(row) {
        Value::Regex(regex) => row_bytes(row, &|text| regex.find_iter(text).count()),
        Value::Text(old, _) if !old.is_empty() => row_bytes(row, &|text| text.matches(&*old).count()),
        _ => row_bytes(row, &|_| 0),
    };
    3 * (0..call.rows).map(exact_bytes).sum::<usize>()
}

/// For a method that only picks ranges of the items.
pub(super) fn shares_items(call: PlannedCall) -> usize {
    call.arguments[0].bytes_to_make_lists(call.rows, call.limit)
}

/// For a method that makes a position or a slice for each item.
pub(super) fn moves_items(call: PlannedCall) -> usize {
    let item_bytes = call.arguments[0].gathered_item_bytes();
    shares_items(call) + (8 + item_bytes) * call.arguments[0].item_count(call.rows)
}

pub(super) fn sort(call: PlannedCall) -> usize {
    let keys = match &call.arguments[0] {
        Column::List(lists)
            if matches!(lists.items, Column::Number(_) | Column::Float(_) | Column::Time(..)) =>
        {
            0
        }
        Column::List(lists) if matches!(lists.items, Column::Text(_)) => 64 * lists.item_count(),
        _ => 2 * call.size().boxed_bytes(),
    };
    moves_items(call) + keys
}

pub(super) fn pairs(call: PlannedCall) -> usize {
    let lengths = (0..call.rows).map(|row| call.arguments[0].list_length(row));
    let items: usize =
        lengths.filter(|&length| length <= MAX_LENGTH_FOR_PAIRS).map(|length| length * length).sum();
    let item_bytes = call.arguments[0].gathered_item_bytes();
    shares_items(call) + (10 + item_bytes) * items
}

pub(super) fn flatten(call: PlannedCall) -> usize {
    match &call.arguments[0] {
        Column::List(lists) if matches!(lists.items, Column::List(_)) => 2 * call.size().bytes(),
        _ => usual(call),
    }
}

pub(super) fn join(call: PlannedCall) -> usize {
    let [lists, separators] = call.arguments else { return 0 };
    let separator_bytes = match separators {
        Column::Constant(Value::Text(separator, _)) => lists.item_count(call.rows) * separator.len(),
        _ => {
            (0..call.rows).map(|row| lists.list_length(row) * separators.text(row).map_or(0, str::len)).sum()
        }
    };
    // A longer text is an error of its row.
    let text_bytes =
        (call.size_of_first().bytes() + separator_bytes).min(call.rows.saturating_mul(MAX_TEXT_BYTES));
    shares_items(call) + 3 * text_bytes
}

/// At worst, every second byte of JSON starts a value.
pub(super) fn json(call: PlannedCall) -> usize {
    32 * call.size().bytes()
}

/// For a function that may write several bytes for each byte of its text.
pub(super) fn escapes(call: PlannedCall) -> usize {
    4 * usual(call)
}

pub(super) fn digests(call: PlannedCall) -> usize {
    usual(call) + 64 * call.rows
}

/// For an operation on sets that gives items of its first list. The items of both lists are copied, and become the
/// keys of a hash table. A constant list is copied only once.
pub(super) fn subset(call: PlannedCall) -> usize {
    let table_bytes = |list: &Column| {
        let rows = if matches!(list, Column::Constant(_)) { 1 } else { call.rows };
        3 * Size::of(std::slice::from_ref(list), rows, call.limit).bytes() + 64 * list.item_count(rows)
    };
    call.arguments.iter().map(table_bytes).sum::<usize>() + moves_items(call)
}

pub(super) fn union(call: PlannedCall) -> usize {
    subset(call) + moves_items(PlannedCall { arguments: &call.arguments[1..], ..call })
}
