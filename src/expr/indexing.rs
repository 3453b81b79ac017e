//! Indexes, fields, slices and ranges: `xs[0]`, `r.a`, `s[15..19]` and `range(0, n)`.

use std::ops::Range;
use std::sync::Arc;

use super::MAX_LIST_LENGTH;
use super::allowance::nested_bytes;
use super::columns::{interleave, row_by_row};
use crate::data::{
    Column, Faults, Lists, Numbers, Size, Slice, Texts, Value, find_field, to_count, value_or_fault,
};
use crate::error::{Error, Result};
use crate::wording::pluralize;

/// Charges an estimate to the allowance of the evaluation. It returns false if that must stop.
type Charge<'a> = &'a dyn Fn(&dyn Fn(usize) -> usize) -> bool;

/// A negative index counts from the end.
fn from_start(index: i64, length: usize) -> i64 {
    if index < 0 { index + length as i64 } else { index }
}

/// Where an index points. Returns `None` if that is outside the text or list.
fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(from_start(index, length)).ok().filter(|&position| position < length)
}

fn integer(index: &Value) -> Result<i64> {
    index.as_whole().ok_or_else(|| {
        Error::new(format!("the index {} is not a whole number", index.quoted()))
            .with_help("round it with `floor(i)`")
    })
}

/// The index in one row, if it is a whole number.
#[inline]
fn whole_at(indexes: &Column, row: usize) -> Option<i64> {
    match indexes {
        Column::Number(numbers) if numbers.scale == 0 => {
            Some(numbers.mantissas[row]).filter(|&index| index != Numbers::NULL)
        }
        _ => indexes.value(row).as_whole(),
    }
}

/// One item of each list. Returns `None` if some row would fail.
fn items_at(lists: &Lists, indexes: &Column, charge: Charge) -> Option<Column> {
    let constant = if let Column::Constant(index) = indexes { index.as_whole() } else { None };
    let mut positions = Vec::with_capacity(lists.slices.len());
    let mut nulls = Vec::new();
    for (row, list) in lists.slices.iter().enumerate() {
        let index = constant.or_else(|| whole_at(indexes, row));
        match index.and_then(|index| position(index, list.length as usize)) {
            Some(position) => positions.push(list.start + position as u32),
            None if list.is_null() || indexes.is_null(row) => nulls.push(row as u32),
            None => return None,
        }
    }
    let items = lists.items.gather(&positions);
    if nulls.is_empty() {
        return Some(items);
    }
    if !charge(&|limit| 2 * Size::of(std::slice::from_ref(&items), positions.len(), limit).bytes()) {
        return Some(Column::NULL);
    }
    let mut others: Vec<_> = (0..lists.slices.len() as u32).collect();
    others.retain(|row| nulls.binary_search(row).is_err());
    Some(interleave(&[(others, items), (nulls, Column::NULL)], lists.slices.len()))
}

/// One character of each text. Returns `None` if some row would fail.
fn characters_at(texts: &Texts, index: i64) -> Option<Column> {
    let character = |(slice, text): (&Slice, Option<&str>)| {
        let Some(text) = text else { return Some(Slice::NULL) };
        let mut characters = text.char_indices();
        let (start, character) =
            if index < 0 { characters.nth_back(to_count(!index)) } else { characters.nth(to_count(index)) }?;
        Some(Slice { start: slice.start + start as u32, length: character.len_utf8() as u32 })
    };
    Some(texts.with_slices(
        texts.slices.iter().zip(texts.iter()).map(character).collect::<Option<_>>()?,
        texts.kind,
    ))
}

pub(super) fn index(
    subjects: &Column,
    indexes: &Column,
    rows: usize,
    charge: Charge,
    faults: &mut Faults,
) -> Column {
    let found = match (subjects, indexes) {
        (Column::Record(records), Column::Constant(Value::Text(name, _))) => Some(records.field(name)),
        (Column::List(lists), _) => items_at(lists, indexes, charge),
        (Column::Text(texts), Column::Constant(index)) => {
            index.as_whole().and_then(|index| characters_at(texts, index))
        }
        (Column::Constant(Value::List(items)), _) if items.len() <= rows => {
            items_at(&subjects.to_lists(rows), indexes, charge)
        }
        _ => None,
    };
    if let Some(column) = found {
        return column;
    }
    parts_by_rows(subjects, rows, charge, faults, |row| {
        let subject = subjects.value(row);
        let index = indexes.value(row);
        let position_in = |length: usize, what: &str| {
            position(integer(&index)?, length).ok_or_else(|| {
                Error::new(format!(
                    "the index {index} is outside {}, which has {}",
                    subject.quoted(),
                    pluralize(length, what)
                ))
                .with_help("indexes start at 0; to get null if the item does not exist, write `try(xs[i])`")
            })
        };
        match (&subject, &index) {
            (Value::Null, _) | (_, Value::Null) => Ok(Value::Null),
            (Value::Record(fields), _) => {
                Ok(find_field(fields, &index.to_string()).cloned().unwrap_or_default())
            }
            (Value::List(items), _) if index.as_number().is_some() => {
                Ok(items[position_in(items.len(), "item")?].clone())
            }
            (Value::Text(text, kind), _) if index.as_number().is_some() => {
                let start = position_in(text.chars().count(), "character")?;
                Ok(Value::Text(text[characters(text, start as i64, Some(start as i64 + 1))].into(), *kind))
            }
            _ => Err(Error::new(format!("{} has no field or item {}", subject.quoted(), index.quoted()))
                .with_help(
                    "only a record has named fields; if only some values are records, `try(r.a)` gives null \
                     for the others",
                )),
        }
    })
}

/// The general way to take a part of each subject. The size of the parts is known only as they are made.
fn parts_by_rows(
    subjects: &Column,
    rows: usize,
    charge: Charge,
    faults: &mut Faults,
    part: impl Fn(usize) -> Result<Value>,
) -> Column {
    let mut has_room = charge(&|limit| nested_bytes(std::slice::from_ref(subjects), rows, limit));
    row_by_row(rows, faults, |row| {
        let part = if has_room { part(row)? } else { Value::Null };
        has_room = charge(&|_| match &part {
            Value::Text(text, _) => 2 * text.len(),
            // A long list is not copied, but a slice of it is.
            Value::List(items) if Arc::strong_count(items) == 1 => size_of_val(&items[..]),
            _ => 0,
        });
        Ok(part)
    })
}

/// The positions that a slice covers. A bound outside the text or list is moved to its nearest end.
fn slice_range(start: i64, end: Option<i64>, length: usize) -> Range<usize> {
    let clamp = |index: i64| from_start(index, length).clamp(0, length as i64) as usize;
    clamp(start)..end.map_or(length, clamp).max(clamp(start))
}

/// The bytes of a range of characters.
fn characters(text: &str, start: i64, end: Option<i64>) -> Range<usize> {
    // A range from the start of the text does not depend on what follows it.
    let needed = match end {
        Some(end) if start >= 0 && end >= 0 => text.len().min(to_count(start.max(end))),
        _ => text.len(),
    };
    if text.as_bytes()[..needed].is_ascii() {
        return slice_range(start, end, text.len());
    }
    let range = slice_range(start, end, text.chars().count());
    let byte = |position| text.char_indices().nth(position).map_or(text.len(), |(byte, _)| byte);
    byte(range.start)..byte(range.end)
}

pub(super) fn slice(columns: &[Column], rows: usize, charge: Charge, faults: &mut Faults) -> Column {
    let bounds = |row| {
        let bound = |column: &Column| {
            if column.is_null(row) { Ok(None) } else { integer(&column.value(row)).map(Some) }
        };
        Ok::<_, Error>((bound(&columns[1])?.unwrap_or(0), bound(&columns[2])?))
    };
    let part = |outer: Slice, inner: Range<usize>| {
        if outer.is_null() {
            outer
        } else {
            Slice::new(outer.start as usize + inner.start, outer.start as usize + inner.end)
        }
    };
    match (columns, bounds(0)) {
        ([Column::Text(texts), Column::Constant(_), Column::Constant(_)], Ok((start, end))) => {
            let slice_text = |(slice, text): (&Slice, Option<&str>)| {
                part(*slice, characters(text.unwrap_or_default(), start, end))
            };
            texts.with_slices(texts.slices.iter().zip(texts.iter()).map(slice_text).collect(), texts.kind)
        }
        ([Column::List(lists), Column::Constant(_), Column::Constant(_)], Ok((start, end))) => {
            let slice_list = |list: &Slice| part(*list, slice_range(start, end, list.length as usize));
            Lists { slices: lists.slices.iter().map(slice_list).collect(), items: lists.items.clone() }.into()
        }
        ([Column::List(lists), ..], _) => {
            let slice_list = |(row, list): (usize, &Slice)| match value_or_fault(bounds(row), row, faults) {
                Some((start, end)) => part(*list, slice_range(start, end, list.length as usize)),
                None => Slice::NULL,
            };
            Lists {
                slices: lists.slices.iter().enumerate().map(slice_list).collect(),
                items: lists.items.clone(),
            }
            .into()
        }
        _ => parts_by_rows(&columns[0], rows, charge, faults, |row| {
            let (start, end) = bounds(row)?;
            match columns[0].value(row) {
                Value::Null => Ok(Value::Null),
                Value::List(items) => Ok(Value::List(items[slice_range(start, end, items.len())].into())),
                Value::Text(text, kind) => Ok(Value::Text(text[characters(&text, start, end)].into(), kind)),
                other => Err(Error::new(format!(
                    "{} is neither text nor a list, so it cannot be sliced",
                    other.quoted()
                ))),
            }
        }),
    }
}

/// The numbers that `range` stands for.
pub fn integer_range(start: &Value, end: &Value) -> Result<Range<i64>> {
    let bound = |bound: &Value| {
        bound.as_whole().filter(|&bound| bound > i64::MIN).ok_or_else(|| {
            Error::new(format!(
                "`range` needs whole numbers of up to 18 digits, but was given {}",
                bound.quoted()
            ))
        })
    };
    Ok(bound(start)?..bound(end)?)
}

fn range_length(range: &Range<i64>) -> usize {
    to_count(range.end.saturating_sub(range.start))
}

/// The bytes that [`ranges`] takes. A range that is too long is an error of its row, and takes none.
pub(super) fn range_bytes(columns: &[Column], rows: usize) -> usize {
    let length = |row| Some(range_length(&(whole_at(&columns[0], row)?..whole_at(&columns[1], row)?)));
    let lengths = (0..rows).filter_map(length).filter(|&length| length <= MAX_LIST_LENGTH);
    lengths.map(|length| 8 * length).fold(0, usize::saturating_add).min(isize::MAX as usize)
}

pub(super) fn ranges(columns: &[Column], rows: usize, faults: &mut Faults) -> Column {
    let range_of = |row| {
        if columns.iter().any(|column| column.is_null(row)) {
            return None;
        }
        value_or_fault(list_range(&columns[0].value(row), &columns[1].value(row)), row, faults)
    };
    let ranges: Vec<_> = (0..rows).map(range_of).collect();
    let total = ranges.iter().flatten().map(range_length).sum();
    let mut items = Vec::with_capacity(total);
    let mut add = |range: Range<i64>| {
        let start = items.len();
        items.extend(range);
        Slice::new(start, items.len())
    };
    let slices = ranges.into_iter().map(|range| range.map_or(Slice::NULL, &mut add)).collect();
    Lists { slices, items: Column::integers(items) }.into()
}

fn list_range(start: &Value, end: &Value) -> Result<Range<i64>> {
    let range = integer_range(start, end)?;
    if range_length(&range) > MAX_LIST_LENGTH {
        return Err(Error::new(format!("this range is a list of more than {MAX_LIST_LENGTH} items"))
            .with_help("at the start of a pipeline, `range` gives rows, which have no such limit"));
    }
    Ok(range)
}
