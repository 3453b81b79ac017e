//! Tables that the program around mrflow holds in memory, such as the data frames of Python.
//!
//! A table is read like one file of Parquet: its columns have types, and it has rows but no lines.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::column_types::StoredType;
use super::location::{Format, FormatOption, Location};
use super::open::input_without_fields;
use super::read::{
    ExtraColumn, FormatReader, Input, OpenFile, OpenInput, ReadEvent, ReadTask, Request, Schema, Segment,
    SegmentCutter, first_repeated,
};
use crate::data::{Batch, Value};
use crate::error::{Error, Result, Span, Stop};
use crate::storage::FoundFile;
use crate::threads::lock;
use crate::wording::quote;

/// Rows that many threads can read at the same time, and any number of times.
pub trait MemoryTable: Send + Sync {
    /// The name and the type of each column.
    fn columns(&self) -> &[(String, StoredType)];

    fn row_count(&self) -> u64;

    /// About how many bytes the values take. This decides the number of map tasks.
    fn bytes(&self) -> u64;

    /// Passes these rows to `receive`, in order. A column that is not `wanted` is null. At a value that cannot be
    /// read, it passes on all earlier rows and then fails.
    fn read(
        &self,
        rows: Range<u64>,
        wanted: &[bool],
        receive: &mut dyn FnMut(Batch) -> Result<(), Stop>,
    ) -> Result<(), Stop>;
}

/// The table of an [`Input`]. Old plans may keep it for long, so the rows can be taken out of it.
#[derive(Clone)]
pub(super) struct TableSlot(Arc<Mutex<Option<Arc<dyn MemoryTable>>>>);

impl TableSlot {
    pub fn is_filled(&self) -> bool {
        lock(&self.0).is_some()
    }

    fn table(&self) -> Result<Arc<dyn MemoryTable>> {
        lock(&self.0).clone().ok_or_else(|| Error::internal("a plan reads a table that was replaced"))
    }
}

impl PartialEq for TableSlot {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for TableSlot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("TableSlot")
    }
}

impl Input {
    /// An input that reads a table. Messages and the field `file` show `name`.
    pub fn of_table(name: &str, table: Arc<dyn MemoryTable>) -> Result<Self> {
        let names: Vec<_> = table.columns().iter().map(|(name, _)| name).collect();
        if let Some(repeated) = first_repeated(&names) {
            return Err(Error::new(format!("the table `{name}` has two columns named {}", quote(repeated)))
                .with_help("rename or remove one of them"));
        }
        let location =
            Location { path: Value::list([]), format: None, options: Vec::new(), span: Span::default() };
        let mut input = input_without_fields(vec![FoundFile::of_table(name, table.bytes())], &location);
        input.format = Format::named("parquet").expect("Parquet is a format");
        input.fields =
            table.columns().iter().map(|(name, stored)| (name.clone(), stored.to_type())).collect();
        input.stored_types = table.columns().iter().map(|(_, stored)| Some(stored.clone())).collect();
        input.files[0].row_count = Some(table.row_count());
        input.table = Some(TableSlot(Arc::new(Mutex::new(Some(table)))));
        Ok(input)
    }

    pub fn is_table(&self) -> bool {
        self.table.is_some()
    }

    /// Frees the rows of a table. From now on the input counts as changed, so a `let` that reads it is bound again.
    pub fn release_table(&self) {
        if let Some(slot) = &self.table {
            lock(&slot.0).take();
        }
    }
}

impl FormatReader for TableSlot {
    fn set_option(&mut self, _: &FormatOption) -> Result<()> {
        Err(Error::internal("a table has no options"))
    }

    fn read_schema(&self, _: &OpenInput, _: bool) -> Result<Schema> {
        Err(Error::internal("the fields of a table are known from the start"))
    }

    fn work_bytes(&self, file: OpenFile) -> u64 {
        file.info.bytes()
    }

    fn cutter(&self, _: OpenFile, _: &Request) -> Result<Box<dyn SegmentCutter>> {
        Ok(Box::new(RowCutter { next_row: 0, row_count: self.table()?.row_count() }))
    }

    fn read(&self, task: ReadTask) -> Result<(), Stop> {
        let table = self.table()?;
        task.for_each_segment(|segment, receiver| {
            let rows = segment.range.unwrap_or(0..table.row_count());
            let mut rows_before = rows.start as i64;
            // An error of a later stage is not about the next row of the table.
            let mut has_receiver_stopped = false;
            let outcome = table.read(rows, &receiver.request.wanted, &mut |Batch { columns, row_count }| {
                // A row's offset is its number from 0, and its line is its number from 1.
                let batch = receiver.batch(columns, row_count, |extra| {
                    let first = match extra {
                        ExtraColumn::Offset => rows_before,
                        ExtraColumn::LineNumber => rows_before + 1,
                        _ => receiver.first_origin() + rows_before + 1,
                    };
                    (first..first + row_count as i64).collect()
                });
                rows_before += row_count as i64;
                (receiver.receive)(ReadEvent::Rows(batch)).inspect_err(|_| has_receiver_stopped = true)
            });
            match outcome {
                Err(Stop::Failed(error)) if !has_receiver_stopped => {
                    Err(error.in_data(receiver.file.place(rows_before as u64 + 1)).into())
                }
                _ => outcome,
            }
        })
    }

    /// An origin holds the number of its row.
    fn line_of_origin(&self, _: OpenFile, position_in_file: u64) -> Result<u64> {
        Ok(position_in_file)
    }
}

/// Cuts a table as if all its rows had the same size.
struct RowCutter {
    next_row: u64,
    row_count: u64,
}

impl SegmentCutter for RowCutter {
    fn next_segment(&mut self, file: OpenFile, size: u64) -> Result<Segment> {
        let row_bytes = file.info.bytes().div_ceil(self.row_count.max(1)).max(1);
        let start = self.next_row;
        self.next_row = self.row_count.min(start.saturating_add(size.div_ceil(row_bytes)));
        Ok(Segment {
            range: Some(start..self.next_row),
            is_last: self.next_row == self.row_count,
            ..Segment::entire_file(file.index, (self.next_row - start) * row_bytes)
        })
    }
}
