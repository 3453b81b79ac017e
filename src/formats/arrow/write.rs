//! Turns the rows of a result into an Arrow table.
//!
//! As for Parquet, the type that holds every value of a column is known only after the last row. So the rows are
//! collected first, and then all threads convert them.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, FixedSizeBinaryArray, ListArray, MapArray,
    NullArray, PrimitiveArray, StringArray, StructArray,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Field};

use super::table::ArrowTable;
use super::types::{EXTENSION_KEY, JSON_EXTENSION, UUID_EXTENSION};
use crate::data::{Batch, BatchBuilder, Column, Type, Value, find_field};
use crate::error::{Error, Result};
use crate::formats::column_types::{AutoStyle, ColumnType, Hint, Statistics, StoredType, TimeUnit, has};
use crate::formats::host::Host;
use crate::formats::parquet::{Leaf, LeafValues, output_type};
use crate::formats::write::OutputFields;

/// Other programs work faster on large chunks, but there must be enough of them for all threads.
const CHUNK_ROWS: usize = 1 << 16;
/// A chunk of long rows ends earlier, because the offsets of its strings and lists have only 32 bits.
const CHUNK_BYTES: usize = 32 << 20;

pub struct ArrowTableBuilder {
    output: OutputFields,
    chunks: Vec<Batch>,
    last_chunk: BatchBuilder,
}

impl ArrowTableBuilder {
    /// There is one hint for each field.
    pub fn new(fields: Vec<(String, Type)>, mut hints: Vec<Hint>) -> Self {
        // Arrow has no timestamp with the range and the precision of an `INT96`, so the values choose the unit.
        hints
            .iter_mut()
            .filter(|hint| matches!(hint, Hint::Stored(stored) if has_int96(stored)))
            .for_each(|hint| *hint = Hint::None);
        Self {
            output: OutputFields { fields, hints },
            chunks: Vec::new(),
            last_chunk: BatchBuilder::default(),
        }
    }

    pub fn fields(&self) -> &[(String, Type)] {
        &self.output.fields
    }

    /// The rows are copied, because a batch may keep much more of its input in memory than it uses.
    pub fn add(&mut self, batch: &Batch) {
        let mut start = 0;
        while start < batch.row_count {
            let end = batch.row_count.min(start + CHUNK_ROWS - self.last_chunk.rows());
            self.last_chunk.extend(&batch.columns, start..end);
            if self.last_chunk.rows() == CHUNK_ROWS || self.last_chunk.bytes() > CHUNK_BYTES {
                self.chunks.push(self.last_chunk.finish());
            }
            start = end;
        }
    }

    pub fn finish(mut self, host: &Host) -> Result<ArrowTable> {
        if self.last_chunk.rows() > 0 {
            self.chunks.push(self.last_chunk.finish());
        }
        let output = &self.output;
        let statistics_of = |chunk| {
            host.check_cancelled().map(|()| Statistics::of(&output.fields, &output.hints, chunk, has::TEXT))
        };
        let mut statistics = Statistics::default();
        for of_chunk in host.threads.map(&self.chunks, statistics_of) {
            statistics.merge(of_chunk?);
        }
        let type_of = |field| output_type(output, &statistics, field);
        let types: Vec<_> = (0..output.fields.len()).map(type_of).collect();
        let convert = |chunk: Batch| {
            host.check_cancelled()?;
            let mut children = Vec::new();
            for (index, (stored, is_chosen)) in types.iter().enumerate() {
                let (name, _) = &output.fields[index];
                let writer =
                    FieldWriter { name, is_json: output.hints[index] == Hint::Json, is_chosen: *is_chosen };
                children.push(writer.child(name, &chunk.columns[index], chunk.row_count, stored)?);
            }
            structs(children, None, chunk.row_count)
        };
        let no_rows = convert(Batch::new(vec![Column::NULL; types.len()], 0))?;
        let chunks = host.threads.map(self.chunks, convert).into_iter().collect::<Result<_>>()?;
        Ok(ArrowTable::new(no_rows.fields().clone(), chunks))
    }
}

fn has_int96(stored: &StoredType) -> bool {
    match stored {
        StoredType::Unknown => false,
        StoredType::Leaf(column, _) => *column == ColumnType::Int96,
        StoredType::List(item) | StoredType::Map(item) => has_int96(item),
        StoredType::Record(fields) => fields.iter().any(|(_, field)| has_int96(field)),
    }
}

/// Converts one field of the result, with the lists and records in it. See [`Leaf`] for the flags.
struct FieldWriter<'a> {
    name: &'a str,
    is_json: bool,
    is_chosen: bool,
}

impl FieldWriter<'_> {
    /// An array, and the description that its parent needs.
    fn child(
        &self,
        name: &str,
        column: &Column,
        rows: usize,
        stored: &StoredType,
    ) -> Result<(Field, ArrayRef)> {
        let array = self.array(column, rows, stored)?;
        let field = Field::new(name, array.data_type().clone(), true);
        let extension = match stored {
            StoredType::Leaf(ColumnType::Json, _) => JSON_EXTENSION,
            StoredType::Leaf(ColumnType::Uuid, _) => UUID_EXTENSION,
            _ => return Ok((field, array)),
        };
        Ok((field.with_metadata([(EXTENSION_KEY.to_owned(), extension.to_owned())]), array))
    }

    fn array(&self, column: &Column, rows: usize, stored: &StoredType) -> Result<ArrayRef> {
        let is_null = column.nulls(rows);
        let nulls =
            is_null.contains(&true).then(|| BooleanBuffer::collect_bool(rows, |row| !is_null[row]).into());
        Ok(match stored {
            StoredType::Unknown => Arc::new(StringArray::new_null(rows)),
            StoredType::Leaf(leaf, style) => self.leaf(column, rows, *leaf, style.clone(), nulls)?,
            StoredType::Record(fields) => {
                Arc::new(structs(self.members(column, rows, fields)?, nulls, rows)?)
            }
            StoredType::List(item) | StoredType::Map(item) => {
                let lists = column.to_lists(rows);
                let offsets = offsets(lists.slices.iter().map(|list| list.length as usize))?;
                let positions = lists.item_positions(0..rows);
                let items = lists.items.gather(&positions);
                if let (StoredType::Map(_), StoredType::Record(fields)) = (stored, &**item)
                    && fields.len() == 2
                {
                    let mut members = self.members(&items, positions.len(), fields)?;
                    members[0].0.set_nullable(false);
                    let entries = structs(members, None, positions.len())?;
                    let field = Field::new("entries", DataType::Struct(entries.fields().clone()), false);
                    Arc::new(
                        MapArray::try_new(field.into(), offsets, entries, nulls, false).map_err(refused)?,
                    )
                } else {
                    let (field, items) = self.child("item", &items, positions.len(), item)?;
                    Arc::new(ListArray::try_new(field.into(), offsets, items, nulls).map_err(refused)?)
                }
            }
        })
    }

    fn members(
        &self,
        records: &Column,
        rows: usize,
        fields: &[(String, StoredType)],
    ) -> Result<Vec<(Field, ArrayRef)>> {
        let member = |name: &str| match records {
            Column::Record(records) => records.field(name),
            _ => Column::from_values((0..rows).map(|row| match records.value(row) {
                Value::Record(members) => find_field(&members, name).cloned().unwrap_or_default(),
                _ => Value::Null,
            })),
        };
        fields.iter().map(|(name, stored)| self.child(name, &member(name), rows, stored)).collect()
    }

    fn leaf(
        &self,
        values: &Column,
        rows: usize,
        column: ColumnType,
        style: Option<AutoStyle>,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let Self { name, is_json, is_chosen } = *self;
        let leaf = Leaf { field: 0, name: name.into(), path: Vec::new(), column, style, is_json, is_chosen };
        let mut present = LeafValues::default();
        present.add_column(values, rows, &leaf)?;
        leaf_array(present, rows, column, nulls)
    }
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
    fn convert<T: ArrowPrimitiveType>(self, convert: fn(i64) -> T::Native) -> PrimitiveArray<T> {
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

fn structs(children: Vec<(Field, ArrayRef)>, nulls: Option<NullBuffer>, rows: usize) -> Result<StructArray> {
    let (fields, arrays): (Vec<_>, _) = children.into_iter().unzip();
    StructArray::try_new_with_length(fields.into(), arrays, nulls, rows).map_err(refused)
}

fn refused(cause: ArrowError) -> Error {
    Error::internal(cause.to_string())
}
