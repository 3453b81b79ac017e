//! Turns rows of an Arrow array into a column. This file follows dictionaries, lists and structs to the leaves.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, downcast_dictionary_array, downcast_run_array};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;

use super::leaves::read_leaf;
use super::rows::{Room, Rows};
use crate::data::{Column, Lists, Records, Slice, Texts};
use crate::error::{Error, Result};
use crate::formats::column_types::{ColumnType, StoredType};

/// What a value takes in a column, besides its text or its items.
const CELL_BYTES: usize = 8;
/// Rows that share longer texts of a dictionary would be small here, but too large when they are copied.
const MAX_SHARED_TEXT_BYTES: u32 = 1024;

/// `stored` is the [type](super::types::stored_type) of the array.
pub fn read_column(array: &dyn Array, stored: &StoredType, rows: &Rows, room: &mut Room) -> Result<Column> {
    room.take(rows.count().saturating_mul(CELL_BYTES))?;
    let rows = &*rows.with_nulls(array.nulls());
    if rows.present_count() == 0 {
        return Ok(Column::NULL);
    }
    match (array.data_type(), stored) {
        (DataType::Dictionary(..), _) => downcast_dictionary_array!(
            array => {
                let keys = array.keys().values();
                read_dictionary(array.values(), stored, &rows.follow(|row| keys[row].as_usize()), room)
            },
            _ => Err(unexpected(array))
        ),
        (DataType::RunEndEncoded(..), _) => downcast_run_array!(
            array => read_column(array.values(), stored, &rows.follow(|row| array.get_physical_index(row)), room),
            _ => Err(unexpected(array))
        ),
        (_, StoredType::Leaf(column, _)) => read_leaf(array, *column, rows, room),
        (_, StoredType::List(item) | StoredType::Map(item)) => read_lists(array, item, rows, room),
        (_, StoredType::Record(fields)) => read_records(array, fields, rows, room),
        (_, StoredType::Unknown) => Err(unexpected(array)),
    }
}

/// A small dictionary of text stays a dictionary, so that an expression runs once for each distinct text.
fn read_dictionary(
    entries: &dyn Array,
    stored: &StoredType,
    codes: &Rows,
    room: &mut Room,
) -> Result<Column> {
    let null_code = entries.len();
    if matches!(stored, StoredType::Leaf(ColumnType::String, _)) && null_code <= codes.count() {
        let all_and_null = Rows::Picked((0..null_code).map(Some).chain([None]).collect());
        if let Ok(Column::Text(texts)) = read_column(entries, stored, &all_and_null, &mut Room(room.0))
            && texts.slices.iter().all(|slice| slice.length <= MAX_SHARED_TEXT_BYTES)
        {
            let codes = codes.map(|code| code.unwrap_or(null_code) as u32);
            return Ok(Texts::from_dictionary(texts, codes).into());
        }
    }
    read_column(entries, stored, codes, room)
}

fn read_lists(array: &dyn Array, item: &StoredType, rows: &Rows, room: &mut Room) -> Result<Column> {
    fn between<T: ArrowNativeType>(offsets: &[T], rows: &Rows) -> Vec<Option<Range<usize>>> {
        rows.map(|row| row.map(|row| offsets[row].as_usize()..offsets[row + 1].as_usize()))
    }
    fn with_sizes<T: ArrowNativeType>(offsets: &[T], sizes: &[T], rows: &Rows) -> Vec<Option<Range<usize>>> {
        let range = |start: T, size: T| start.as_usize()..start.as_usize() + size.as_usize();
        rows.map(|row| row.map(|row| range(offsets[row], sizes[row])))
    }
    let (items, ranges): (&dyn Array, _) = if let Some(lists) = array.as_list_opt::<i32>() {
        (lists.values(), between(lists.value_offsets(), rows))
    } else if let Some(lists) = array.as_list_opt::<i64>() {
        (lists.values(), between(lists.value_offsets(), rows))
    } else if let Some(lists) = array.as_list_view_opt::<i32>() {
        (lists.values(), with_sizes(lists.value_offsets(), lists.value_sizes(), rows))
    } else if let Some(lists) = array.as_list_view_opt::<i64>() {
        (lists.values(), with_sizes(lists.value_offsets(), lists.value_sizes(), rows))
    } else if let Some(lists) = array.as_fixed_size_list_opt() {
        let size = lists.value_length().as_usize();
        (lists.values(), rows.map(|row| row.map(|row| row * size..(row + 1) * size)))
    } else if let Some(maps) = array.as_map_opt() {
        (maps.entries(), between(maps.value_offsets(), rows))
    } else {
        return Err(unexpected(array));
    };

    let present = || ranges.iter().flatten();
    let item_count: usize = present().map(Range::len).sum();
    // The items take their room below, but the list of their positions is made before that.
    Room(room.0).take(item_count.saturating_mul(CELL_BYTES))?;
    let are_adjacent = present().zip(present().skip(1)).all(|(first, second)| first.end == second.start);
    let item_rows = match present().next() {
        Some(first) if are_adjacent => Rows::Range(first.start..first.start + item_count),
        _ => Rows::Picked(present().cloned().flatten().map(Some).collect()),
    };
    let mut end = 0;
    let slice = |range: &Option<Range<usize>>| {
        let Some(range) = range else { return Slice::NULL };
        end += range.len();
        Slice::new(end - range.len(), end)
    };
    let slices = ranges.iter().map(slice).collect();
    Ok(Lists { slices, items: read_column(items, item, &item_rows, room)? }.into())
}

fn read_records(
    array: &dyn Array,
    fields: &[(String, StoredType)],
    rows: &Rows,
    room: &mut Room,
) -> Result<Column> {
    let children = array.as_struct_opt().ok_or_else(|| unexpected(array))?.columns();
    let columns =
        children.iter().zip(fields).map(|(child, (_, stored))| read_column(child, stored, rows, room));
    let names: Arc<[Arc<str>]> = fields.iter().map(|(name, _)| name.as_str().into()).collect();
    let mut records = Records::new(names, columns.collect::<Result<_>>()?, rows.count());
    records.layout_of_row = rows.map(|row| if row.is_some() { 0 } else { Records::NULL });
    Ok(records.into())
}

pub fn unexpected(array: &dyn Array) -> Error {
    Error::internal(format!("an array of the type {} was not expected", array.data_type()))
}
