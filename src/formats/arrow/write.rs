//! Turns the rows of a result into an Arrow table.
//!
//! As for Parquet, the type that holds every value of a column is known only after the last row. So the rows are
//! collected first, and then all threads convert them.

use std::sync::Arc;

use hashbrown::HashMap;

use super::arrays::{FieldWriter, structs, text_bytes};
use super::table::ArrowTable;
use crate::data::{BATCH_ROWS, Batch, BatchBuilder, Column, Type, Value};
use crate::error::Result;
use crate::formats::column_types::{ColumnType, Hint, Statistics, StoredType, has};
use crate::formats::host::Host;
use crate::formats::parquet::output_type;
use crate::formats::write::OutputFields;

/// Other programs work faster on large chunks, but there must be enough of them for all threads.
const CHUNK_ROWS: usize = 1 << 16;
/// A chunk of long rows ends earlier, because the offsets of its strings and lists have only 32 bits.
const CHUNK_BYTES: usize = 32 << 20;
/// Smaller batches are copied together.
const MIN_KEPT_ROWS: usize = 256;

pub struct ArrowTableBuilder {
    output: OutputFields,
    /// The batches of each chunk.
    chunks: Vec<Vec<Batch>>,
    /// The rows and the bytes of the last chunk.
    last_size: (usize, usize),
    /// The latest rows, if they had to be copied.
    copied: BatchBuilder,
}

impl ArrowTableBuilder {
    /// There is one hint for each field.
    pub fn new(fields: Vec<(String, Type)>, mut hints: Vec<Hint>) -> Self {
        for hint in &mut hints {
            // Arrow has no timestamp with the range and the precision of an `INT96`, so the values choose the unit.
            if matches!(hint, Hint::Stored(stored) if has_int96(stored)) {
                *hint = Hint::None;
            }
        }
        let output = OutputFields { fields, hints };
        Self { output, chunks: Vec::new(), last_size: (0, 0), copied: BatchBuilder::default() }
    }

    pub fn fields(&self) -> &[(String, Type)] {
        &self.output.fields
    }

    pub fn add(&mut self, batch: &Batch) {
        if let Some(bytes) = text_bytes_if_compact(batch) {
            self.keep_copied_rows();
            self.keep(batch.clone(), bytes);
            return;
        }
        self.copied.extend(&batch.columns, 0..batch.row_count);
        if self.copied.rows() >= BATCH_ROWS || self.copied.bytes() >= CHUNK_BYTES {
            self.keep_copied_rows();
        }
    }

    fn keep_copied_rows(&mut self) {
        if self.copied.rows() > 0 {
            let bytes = self.copied.bytes();
            let batch = self.copied.finish();
            self.keep(batch, bytes);
        }
    }

    fn keep(&mut self, batch: Batch, bytes: usize) {
        let (last_rows, last_bytes) = self.last_size;
        let rows = batch.row_count;
        match self.chunks.last_mut() {
            Some(last) if last_rows < CHUNK_ROWS && last_bytes < CHUNK_BYTES => {
                last.push(batch);
                self.last_size = (last_rows + rows, last_bytes + bytes);
            }
            _ => {
                self.chunks.push(vec![batch]);
                self.last_size = (rows, bytes);
            }
        }
    }

    pub fn finish(mut self, host: &Host) -> Result<ArrowTable> {
        self.keep_copied_rows();
        let output = &self.output;
        let statistics_of = |batch| {
            host.check_cancelled().map(|()| Statistics::of(&output.fields, &output.hints, batch, has::TEXT))
        };
        let mut statistics = Statistics::default();
        let batches: Vec<_> = self.chunks.iter().flatten().collect();
        for of_batch in host.threads.map(batches, statistics_of) {
            statistics.merge(of_batch?);
        }
        let types: Vec<_> =
            (0..output.fields.len()).map(|field| output_type(output, &statistics, field)).collect();
        let convert = |batches: Vec<Batch>| {
            host.check_cancelled()?;
            let mut children = Vec::new();
            for (index, &(ref stored, is_chosen)) in types.iter().enumerate() {
                let (name, _) = &output.fields[index];
                let writer = FieldWriter { name, is_json: output.hints[index] == Hint::Json, is_chosen };
                let pieces: Vec<_> =
                    batches.iter().map(|batch| (batch.columns[index].clone(), batch.row_count)).collect();
                children.push(writer.child(name, &pieces, stored)?);
            }
            structs(children, None, batches.iter().map(|batch| batch.row_count).sum())
        };
        let no_rows = convert(Vec::new())?;
        let chunks = host.threads.map(self.chunks, convert).into_iter().collect::<Result<_>>()?;
        Ok(ArrowTable::new(no_rows.fields().clone(), chunks))
    }
}

/// After a `where`, for example, a batch holds much more of its input in memory than it uses, so it must be copied.
/// This gives the size of its text if it surely can be kept as it is.
fn text_bytes_if_compact(batch: &Batch) -> Option<usize> {
    const SPARE_BYTES_PER_ROW: usize = 16;
    let mut buffer_sizes = HashMap::new();
    for column in &batch.columns {
        match column {
            Column::Text(texts) => {
                buffer_sizes.insert(Arc::as_ptr(&texts.buffer), texts.buffer.capacity());
            }
            Column::Constant(Value::Null) | Column::Number(_) | Column::Time(..) | Column::Float(_) => {}
            Column::Bool(_) | Column::NullableBool(_) => {}
            _ => return None,
        }
    }
    let used: usize = batch.columns.iter().map(text_bytes).sum();
    let is_compact = buffer_sizes.values().sum::<usize>() <= 2 * used + SPARE_BYTES_PER_ROW * batch.row_count;
    if is_compact && batch.row_count >= MIN_KEPT_ROWS { Some(used) } else { None }
}

fn has_int96(stored: &StoredType) -> bool {
    match stored {
        StoredType::Unknown => false,
        StoredType::Leaf(column, _) => *column == ColumnType::Int96,
        StoredType::List(item) | StoredType::Map(item) => has_int96(item),
        StoredType::Record(fields) => fields.iter().any(|(_, field)| has_int96(field)),
    }
}
