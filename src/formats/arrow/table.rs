//! A table in Arrow's format, which is a list of chunks of rows.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, StructArray};
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, SchemaRef};

use super::read::read_column;
use super::rows::{Room, Rows};
use super::types::stored_type;
use crate::data::{BATCH_ROWS, Batch, Column};
use crate::error::{Error, Result, Stop};
use crate::formats::column_types::StoredType;
use crate::formats::limits::MAX_RECORD_BYTES;
use crate::formats::memory_table::MemoryTable;

/// A batch of several rows takes at most this much.
const BATCH_BYTES: usize = 4 << 20;

pub struct ArrowTable {
    fields: Fields,
    columns: Vec<(String, StoredType)>,
    chunks: Vec<StructArray>,
    /// For each chunk, the number of rows up to its end.
    ends: Vec<u64>,
}

impl ArrowTable {
    /// Each chunk has these fields.
    pub(super) fn new(fields: Fields, chunks: Vec<StructArray>) -> Self {
        let columns = fields.iter().map(|field| (field.name().clone(), stored_type(field))).collect();
        let add_rows = |end: &mut u64, chunk: &StructArray| {
            *end += chunk.len() as u64;
            Some(*end)
        };
        let ends = chunks.iter().scan(0, add_rows).collect();
        Self { fields, columns, chunks, ends }
    }

    /// The table of arrays that have the type of `field`. Arrays that are not structs give a single column.
    pub fn of_arrays(field: &Field, arrays: Vec<ArrayRef>) -> Self {
        if let DataType::Struct(fields) = field.data_type() {
            return Self::new(fields.clone(), arrays.iter().map(|array| array.as_struct().clone()).collect());
        }
        let name = if field.name().is_empty() { "value" } else { field.name() };
        let fields = Fields::from(vec![field.clone().with_name(name).with_nullable(true)]);
        let chunk = |array: ArrayRef| {
            StructArray::from(vec![(Field::new(name, array.data_type().clone(), true).into(), array)])
        };
        Self::new(fields, arrays.into_iter().map(chunk).collect())
    }

    pub fn schema(&self) -> SchemaRef {
        Arc::new(Schema::new(self.fields.clone()))
    }

    /// The chunks, which share their memory with this table. No row may be null as a whole.
    pub fn record_batches(&self) -> Vec<Result<RecordBatch, ArrowError>> {
        let schema = self.schema();
        let record_batch = |chunk: &StructArray| {
            let options = RecordBatchOptions::new().with_row_count(Some(chunk.len()));
            RecordBatch::try_new_with_options(schema.clone(), chunk.columns().to_vec(), &options)
        };
        self.chunks.iter().map(record_batch).collect()
    }

    fn read_batch(
        &self,
        chunk: &StructArray,
        rows: Range<usize>,
        wanted: &[bool],
        room: &mut Room,
    ) -> Result<Batch> {
        let rows = Rows::Range(rows);
        let rows = rows.with_nulls(chunk.nulls());
        let mut columns = vec![Column::NULL; self.columns.len()];
        for (index, (_, stored)) in self.columns.iter().enumerate().filter(|(index, _)| wanted[*index]) {
            columns[index] = read_column(chunk.column(index), stored, &rows, room)
                .map_err(|error| in_column(error, &self.fields[index]))?;
        }
        Ok(Batch::new(columns, rows.count()))
    }
}

fn in_column(error: Error, field: &Field) -> Error {
    let arrow_type = field.extension_type_name().map_or_else(|| field.data_type().to_string(), String::from);
    error.within(format!("column `{}`", field.name())).with_help(format!(
        "its type in Arrow is {arrow_type}; change the column before you pass the table, or remove it with \
         `map` or `drop`"
    ))
}

impl MemoryTable for ArrowTable {
    fn columns(&self) -> &[(String, StoredType)] {
        &self.columns
    }

    fn row_count(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    fn bytes(&self) -> u64 {
        let bytes =
            |chunk: &StructArray| chunk.to_data().get_slice_memory_size().unwrap_or(0).max(chunk.len());
        self.chunks.iter().map(|chunk| bytes(chunk) as u64).sum()
    }

    /// A batch that is too large, or that has a bad value, is read again with half as many rows. In the end this
    /// leaves the bad row alone in its batch.
    fn read(
        &self,
        mut rows: Range<u64>,
        wanted: &[bool],
        receive: &mut dyn FnMut(Batch) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut batch_rows = BATCH_ROWS;
        while !rows.is_empty() {
            let index = self.ends.partition_point(|&end| end <= rows.start);
            let chunk = &self.chunks[index];
            let start = chunk.len() - (self.ends[index] - rows.start) as usize;
            let count = batch_rows.min((rows.end.min(self.ends[index]) - rows.start) as usize);
            let mut room = Room(if count == 1 { MAX_RECORD_BYTES } else { BATCH_BYTES });
            let half_used = room.0 - BATCH_BYTES / 2;
            match self.read_batch(chunk, start..start + count, wanted, &mut room) {
                Ok(batch) => {
                    receive(batch)?;
                    rows.start += count as u64;
                    if room.0 > half_used {
                        batch_rows = BATCH_ROWS.min(2 * batch_rows);
                    }
                }
                Err(_) if count > 1 => batch_rows = count / 2,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}
