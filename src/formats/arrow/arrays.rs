//! Turns columns into Arrow arrays. The values are converted as for a Parquet file, and then laid out as Arrow
//! wants them.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, FixedSizeBinaryArray, ListArray, MapArray,
    NullArray, PrimitiveArray, StringArray, StructArray,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field};

use super::types::{JSON_EXTENSION, UUID_EXTENSION, with_extension};
use crate::data::copy::total_length;
use crate::data::{Column, Value, find_field};
use crate::error::{Error, Result};
use crate::formats::column_types::{ColumnType, StoredType, TimeUnit};
use crate::formats::parquet::{Leaf, LeafValues};

/// A column with its number of rows. One array is made from several pieces.
pub type Piece = (Column, usize);

/// Converts one field of a result, with the lists and records in it. See [`Leaf`] for the flags.
pub struct FieldWriter<'a> {
    pub name: &'a str,
    pub is_json: bool,
    pub is_chosen: bool,
}

impl FieldWriter<'_> {
    /// An array, and the description that its parent needs.
    pub fn child(&self, name: &str, pieces: &[Piece], stored: &StoredType) -> Result<(Field, ArrayRef)> {
        let array = self.array(pieces, stored)?;
        let field = Field::new(name, array.data_type().clone(), true);
        Ok(match stored {
            StoredType::Leaf(ColumnType::Json, _) => (with_extension(field, JSON_EXTENSION), array),
            StoredType::Leaf(ColumnType::Uuid, _) => (with_extension(field, UUID_EXTENSION), array),
            _ => (field, array),
        })
    }

    fn array(&self, pieces: &[Piece], stored: &StoredType) -> Result<ArrayRef> {
        let is_null = pieces.iter().map(|(column, rows)| column.nulls(*rows)).collect::<Vec<_>>().concat();
        let rows = is_null.len();
        let has_null = is_null.iter().fold(false, |found, is_null| found | is_null);
        let nulls = has_null.then(|| BooleanBuffer::collect_bool(rows, |row| !is_null[row]).into());
        match stored {
            StoredType::Unknown => Ok(Arc::new(StringArray::new_null(rows))),
            StoredType::Leaf(column, style) => {
                let Self { name, is_json, is_chosen } = *self;
                let (column, style) = (*column, style.clone());
                let leaf =
                    Leaf { field: 0, name: name.into(), path: Vec::new(), column, style, is_json, is_chosen };
                leaf_array(leaf_values(pieces, rows, &leaf)?, rows, column, nulls)
            }
            StoredType::Record(fields) => Ok(Arc::new(structs(self.members(pieces, fields)?, nulls, rows)?)),
            StoredType::List(item) => {
                let (offsets, items) = split_lists(pieces)?;
                let (field, items) = self.child("item", &items, item)?;
                Ok(Arc::new(ListArray::try_new(field.into(), offsets, items, nulls).map_err(refused)?))
            }
            StoredType::Map(entry)
                if let StoredType::Record(fields) = &**entry
                    && fields.len() == 2 =>
            {
                let (offsets, entries) = split_lists(pieces)?;
                let mut members = self.members(&entries, fields)?;
                members[0].0.set_nullable(false);
                let entries = structs(members, None, entries.iter().map(|(_, rows)| rows).sum())?;
                let field = Field::new("entries", DataType::Struct(entries.fields().clone()), false);
                Ok(Arc::new(
                    MapArray::try_new(field.into(), offsets, entries, nulls, false).map_err(refused)?,
                ))
            }
            StoredType::Map(entry) => self.array(pieces, &StoredType::List(entry.clone())),
        }
    }

    fn members(&self, pieces: &[Piece], fields: &[(String, StoredType)]) -> Result<Vec<(Field, ArrayRef)>> {
        let child = |(name, stored): &(String, StoredType)| {
            let members: Vec<_> =
                pieces.iter().map(|(records, rows)| (member(records, *rows, name), *rows)).collect();
            self.child(name, &members, stored)
        };
        fields.iter().map(child).collect()
    }
}

fn member(records: &Column, rows: usize, name: &str) -> Column {
    match records {
        Column::Record(records) => records.field(name),
        _ => Column::from_values((0..rows).map(|row| match records.value(row) {
            Value::Record(members) => find_field(&members, name).cloned().unwrap_or_default(),
            _ => Value::Null,
        })),
    }
}

/// Where each list starts, and the items of all lists in their order.
fn split_lists(pieces: &[Piece]) -> Result<(OffsetBuffer<i32>, Vec<Piece>)> {
    let mut lengths = Vec::new();
    let mut items = Vec::new();
    for (column, rows) in pieces {
        let lists = column.to_lists(*rows);
        lengths.extend(lists.slices.iter().map(|list| list.length as usize));
        let positions = lists.item_positions(0..*rows);
        items.push((lists.items.gather(&positions), positions.len()));
    }
    Ok((offsets(lengths)?, items))
}

fn leaf_values(pieces: &[Piece], rows: usize, leaf: &Leaf) -> Result<LeafValues> {
    let mut values = LeafValues::default();
    // The buffers stay in the result, so they should not have room to spare.
    if leaf.column == ColumnType::String {
        const COPY_STEP_BYTES: usize = 64;
        values
            .bytes
            .reserve(pieces.iter().map(|(column, _)| text_bytes(column)).sum::<usize>() + COPY_STEP_BYTES);
        values.ends.reserve(rows);
    } else {
        values.integers.reserve(rows);
    }
    for (column, rows) in pieces {
        values.add_column(column, *rows, leaf)?;
    }
    Ok(values)
}

/// The sum of the lengths in a column of text.
pub fn text_bytes(column: &Column) -> usize {
    if let Column::Text(texts) = column { total_length(&texts.slices) } else { 0 }
}

/// `present` has the values that are not null, as a Parquet column of this type stores them.
fn leaf_array(
    present: LeafValues,
    rows: usize,
    column: ColumnType,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    use ColumnType::*;
    let LeafValues { integers, bytes, ends, .. } = present;
    let integers = Integers { integers, nulls: nulls.clone() };
    Ok(match column {
        Null => Arc::new(NullArray::new(rows)),
        Bool => {
            let flags = with_gaps(integers.integers, &nulls);
            Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(rows, |row| flags[row] != 0), nulls))
        }
        Integer { bits: 8, is_signed: true } => Arc::new(integers.convert::<Int8Type>(|bits| bits as _)),
        Integer { bits: 16, is_signed: true } => Arc::new(integers.convert::<Int16Type>(|bits| bits as _)),
        Integer { bits: 32, is_signed: true } => Arc::new(integers.convert::<Int32Type>(|bits| bits as _)),
        Integer { is_signed: true, .. } => Arc::new(integers.convert::<Int64Type>(|bits| bits)),
        Integer { bits: 8, .. } => Arc::new(integers.convert::<UInt8Type>(|bits| bits as _)),
        Integer { bits: 16, .. } => Arc::new(integers.convert::<UInt16Type>(|bits| bits as _)),
        Integer { bits: 32, .. } => Arc::new(integers.convert::<UInt32Type>(|bits| bits as _)),
        Integer { .. } => Arc::new(integers.convert::<UInt64Type>(|bits| bits as _)),
        Float => Arc::new(integers.convert::<Float32Type>(|bits| f32::from_bits(bits as u32))),
        Double => Arc::new(integers.convert::<Float64Type>(|bits| f64::from_bits(bits as u64))),
        Decimal { precision, scale } => {
            // The values are either in the integers or in the bytes.
            let wide = bytes.as_chunks().0.iter().map(|&bytes| i128::from_be_bytes(bytes));
            let mantissas =
                with_gaps(integers.integers.into_iter().map(i128::from).chain(wide).collect(), &nulls);
            let decimals = PrimitiveArray::<Decimal128Type>::new(mantissas.into(), nulls);
            Arc::new(decimals.with_data_type(DataType::Decimal128(precision as u8, scale as i8)))
        }
        Date => Arc::new(integers.convert::<Date32Type>(|days| days as _)),
        Timestamp { unit: TimeUnit::Millis, is_utc } => {
            integers.timestamps::<TimestampMillisecondType>(is_utc)
        }
        Timestamp { unit: TimeUnit::Micros, is_utc } => {
            integers.timestamps::<TimestampMicrosecondType>(is_utc)
        }
        Timestamp { unit: TimeUnit::Nanos, is_utc } => integers.timestamps::<TimestampNanosecondType>(is_utc),
        Clock { unit: TimeUnit::Millis, .. } => {
            Arc::new(integers.convert::<Time32MillisecondType>(|n| n as _))
        }
        Clock { unit: TimeUnit::Micros, .. } => Arc::new(integers.convert::<Time64MicrosecondType>(|n| n)),
        Clock { unit: TimeUnit::Nanos, .. } => Arc::new(integers.convert::<Time64NanosecondType>(|n| n)),
        Uuid => {
            let bytes = with_gaps(bytes.as_chunks::<16>().0.to_vec(), &nulls).into_flattened();
            Arc::new(FixedSizeBinaryArray::try_new(16, bytes.into(), nulls).map_err(refused)?)
        }
        String | Json | Binary => {
            let starts = [0].iter().chain(&ends);
            let lengths =
                with_gaps(ends.iter().zip(starts).map(|(end, start)| end - start).collect(), &nulls);
            let offsets = offsets(lengths)?;
            if column == Binary {
                Arc::new(BinaryArray::try_new(offsets, bytes.into(), nulls).map_err(refused)?)
            } else {
                Arc::new(StringArray::try_new(offsets, bytes.into(), nulls).map_err(refused)?)
            }
        }
        HalfFloat | Int96 | Unsupported => {
            return Err(Error::internal(format!("no column is written as {column}")));
        }
    })
}

/// The values that are not null, each in 64 bits.
struct Integers {
    integers: Vec<i64>,
    nulls: Option<NullBuffer>,
}

impl Integers {
    fn convert<T: ArrowPrimitiveType>(self, convert: impl Fn(i64) -> T::Native) -> PrimitiveArray<T> {
        let values = with_gaps(self.integers.into_iter().map(convert).collect(), &self.nulls);
        PrimitiveArray::new(values.into(), self.nulls)
    }

    fn timestamps<T: ArrowTimestampType>(self, is_utc: bool) -> ArrayRef {
        Arc::new(self.convert::<T>(|units| units).with_timezone_opt(is_utc.then_some("UTC")))
    }
}

/// Unlike Parquet, Arrow keeps a place for each null.
fn with_gaps<T: Copy + Default>(present: Vec<T>, nulls: &Option<NullBuffer>) -> Vec<T> {
    let Some(nulls) = nulls else { return present };
    let mut values = vec![T::default(); nulls.len()];
    for (row, value) in nulls.valid_indices().zip(present) {
        values[row] = value;
    }
    values
}

fn offsets(lengths: impl IntoIterator<Item = usize>) -> Result<OffsetBuffer<i32>> {
    OffsetBuffer::try_from_lengths(lengths).map_err(|_| {
        Error::new("a value of the result is too large for Arrow").with_help("end the pipeline with `store`")
    })
}

pub fn structs(
    children: Vec<(Field, ArrayRef)>,
    nulls: Option<NullBuffer>,
    rows: usize,
) -> Result<StructArray> {
    let (fields, arrays): (Vec<_>, _) = children.into_iter().unzip();
    StructArray::try_new_with_length(fields.into(), arrays, nulls, rows).map_err(refused)
}

fn refused(cause: ArrowError) -> Error {
    Error::internal(cause.to_string())
}
