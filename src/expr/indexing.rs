//! Indexes, fields, slices and ranges: `xs[0]`, `r.a`, `s[15..19]` and `range(0, n)`.

use std::ops::Range;

use super::MAX_LIST_LENGTH;
use super::columns::row_by_row;
use crate::data::{Column, Faults, Lists, Slice, Value, find_field};
use crate::error::{Error, Result};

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

pub(super) fn index(subjects: &Column, indexes: &Column, rows: usize, faults: &mut Faults) -> Column {
    if let (Column::List(lists), Column::Constant(index)) = (subjects, indexes)
        && let Some(index) = index.as_whole()
    {
        let item = |slice: &Slice| Some(slice.start + position(index, slice.length as usize)? as u32);
        if let Some(items) = lists.slices.iter().map(item).collect::<Option<Vec<_>>>() {
            return lists.items.gather(&items);
        }
    }
    row_by_row(rows, faults, |row| {
        let subject = subjects.value(row);
        let index = indexes.value(row);
        let position_in = |length: usize, what: &str| {
            position(integer(&index)?, length).ok_or_else(|| {
                Error::new(format!(
                    "the index {index} is outside {}, which has {length} {what}",
                    subject.quoted()
                ))
                .with_help("indexes start at 0; to get null where there is no such item, write `try(xs[i])`")
            })
        };
        match (&subject, &index) {
            (Value::Null, _) | (_, Value::Null) => Ok(Value::Null),
            (Value::Record(fields), _) => {
                Ok(find_field(fields, &index.to_string()).cloned().unwrap_or_default())
            }
            (Value::List(items), _) if index.as_number().is_some() => {
                Ok(items[position_in(items.len(), "items")?].clone())
            }
            (Value::Text(text, kind), _) if index.as_number().is_some() => {
                let start = position_in(text.chars().count(), "characters")?;
                Ok(Value::Text(text[characters(text, start as i64, Some(start as i64 + 1))].into(), *kind))
            }
            _ => Err(Error::new(format!("{} has no part {}", subject.quoted(), index.quoted()))
                .with_help("only a record has named parts; where the data varies, `try(r.a)` gives null")),
        }
    })
}

/// The positions that a slice covers. A bound outside the text or list is moved to its nearest end.
fn slice_range(start: i64, end: Option<i64>, length: usize) -> Range<usize> {
    let clamp = |index: i64| from_start(index, length).clamp(0, length as i64) as usize;
    clamp(start)..end.map_or(length, clamp).max(clamp(start))
}

/// The bytes of a range of characters.
fn characters(text: &str, start: i64, end: Option<i64>) -> Range<usize> {
    if text.is_ascii() {
        return slice_range(start, end, text.len());
    }
    let range = slice_range(start, end, text.chars().count());
    let byte = |position| text.char_indices().nth(position).map_or(text.len(), |(byte, _)| byte);
    byte(range.start)..byte(range.end)
}

pub(super) fn slice(columns: &[Column], rows: usize, faults: &mut Faults) -> Column {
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
        _ => row_by_row(rows, faults, |row| {
            let (start, end) = bounds(row)?;
            match columns[0].value(row) {
                Value::Null => Ok(Value::Null),
                Value::List(items) => Ok(Value::List(items[slice_range(start, end, items.len())].into())),
                Value::Text(text, kind) => Ok(Value::Text(text[characters(&text, start, end)].into(), kind)),
                other => Err(Error::new(format!(
                    "{} is neither text nor a list, so it has no slices",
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
            Error::new(format!("`range` needs whole numbers of up to 18 digits, and got {}", bound.quoted()))
        })
    };
    Ok(bound(start)?..bound(end)?)
}

pub(super) fn ranges(columns: &[Column], rows: usize, faults: &mut Faults) -> Column {
    row_by_row(rows, faults, |row| {
        if columns.iter().any(|column| column.is_null(row)) {
            return Ok(Value::Null);
        }
        let range = integer_range(&columns[0].value(row), &columns[1].value(row))?;
        if range.end.saturating_sub(range.start) > MAX_LIST_LENGTH as i64 {
            return Err(Error::new(format!("this range is a list of more than {MAX_LIST_LENGTH} items"))
                .with_help("at the start of a pipeline, `range` gives rows, which have no such limit"));
        }
        Ok(Value::list(range.map(Value::integer)))
    })
}
