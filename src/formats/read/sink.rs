//! Where a reader puts its rows. The folder fields and the extra columns are added here.

use super::file::{OpenFile, OpenInput};
use super::input::ExtraColumn;
use super::origins;
use super::request::{ReadEvent, Request, Segment};
use crate::data::{Batch, Column, Value};
use crate::error::{Result, Stop};

pub type Receiver<'a> = &'a mut dyn FnMut(ReadEvent) -> Result<(), Stop>;

/// The work of reading one split.
pub struct ReadTask<'a> {
    pub input: &'a OpenInput,
    pub request: &'a Request,
    pub segments: &'a [Segment],
    pub receive: Receiver<'a>,
}

impl ReadTask<'_> {
    /// Calls `read` with each segment and a sink for its rows, and reports the progress after each call.
    pub fn for_each_segment(
        self,
        mut read: impl FnMut(&Segment, RowSink) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        for segment in self.segments {
            let file = self.input.file(segment.file);
            read(segment, RowSink { file, request: self.request, receive: self.receive })?;
            (self.receive)(ReadEvent::Progress(segment.stored_bytes))?;
        }
        Ok(())
    }
}

/// Takes the rows of one file.
pub struct RowSink<'a> {
    pub file: OpenFile<'a>,
    pub request: &'a Request,
    pub receive: Receiver<'a>,
}

/// Says where some rows stand in their file. Each method gives a number for each row, and is called only if
/// the script needs those numbers.
pub trait RowPositions {
    fn offsets(&self) -> Vec<i64>;
    fn line_numbers(&self) -> Vec<i64>;
    /// `first` is the origin of the start of the file.
    fn origins(&self, first: i64) -> Vec<i64>;
}

impl RowSink<'_> {
    pub fn wants(&self, extra: ExtraColumn) -> bool {
        self.request.wanted[self.file.input().column_of(extra)]
    }

    /// Makes a batch of the file's own columns, the folder fields and the extra columns.
    pub fn batch(&self, mut columns: Vec<Column>, rows: usize, positions: &impl RowPositions) -> Batch {
        let file = self.file.data;
        let wanted = &self.request.wanted;
        for (field, default) in &file.defaults {
            if wanted[*field] {
                // In JSON, some records may have the key while others lack it.
                let column = &columns[*field];
                let cell = |row| if column.is_null(row) { default.clone() } else { column.value(row) };
                columns[*field] = Column::from_values((0..rows).map(cell));
            }
        }
        for value in &file.folder_values {
            columns.push(if wanted[columns.len()] { Column::Constant(value.clone()) } else { Column::NULL });
        }
        for extra in ExtraColumn::ALL {
            columns.push(match extra {
                _ if !self.wants(extra) => Column::NULL,
                ExtraColumn::File => Column::Constant(Value::text(file.name())),
                ExtraColumn::Offset => Column::integers(positions.offsets()),
                ExtraColumn::LineNumber => Column::integers(positions.line_numbers()),
                ExtraColumn::Origin => Column::integers(
                    positions.origins(origins::origin(self.request.number, file.first_origin)),
                ),
            });
        }
        Batch::new(columns, rows)
    }
}
