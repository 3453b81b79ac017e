//! The reading half of a format, and the receiver into which it puts its rows.

use std::sync::Arc;

use super::file::{OpenFile, OpenInput};
use super::input::ExtraColumn;
use super::origins;
use super::request::{ReadEvent, Request, Segment};
use crate::data::{Batch, Column, Type, Value};
use crate::error::{Result, Stop};
use crate::formats::column_types::StoredType;
use crate::formats::location::FormatOption;

/// What a column of a batch takes besides its cells, while it is read and stored.
const BYTES_PER_COLUMN: usize = 400;

/// Reads files of one format, with the options of one `load`.
pub trait FormatReader: Send + Sync {
    /// Takes `types`, or one of the `load_options` of the format.
    fn set_option(&mut self, option: &FormatOption) -> Result<()>;

    /// This is called after the last option, to check that the options fit together.
    fn finish_options(&mut self) -> Result<()> {
        Ok(())
    }

    /// Learns the fields before the run. If `all_keys` is false, a sample of the records is enough.
    fn read_schema(&self, input: &OpenInput, all_keys: bool) -> Result<Schema>;

    /// How much work it is to read a file, as a size that is compared with the size of a split.
    fn work_bytes(&self, file: OpenFile) -> u64 {
        file.estimated_bytes()
    }

    /// Starts to cut a file that is too large for one split.
    fn cutter(&self, file: OpenFile, request: &Request) -> Result<Box<dyn SegmentCutter>>;

    /// Turns the segments of a split into rows.
    fn read(&self, task: ReadTask) -> Result<(), Stop>;

    /// The line of a row. `position_in_file` is the row's origin minus the origin of the start of its file.
    fn line_of_origin(&self, file: OpenFile, position_in_file: u64) -> Result<u64>;
}

/// The fields of an input, and where each file has them.
#[derive(Default)]
pub struct Schema {
    pub fields: Vec<(String, Type)>,
    /// Whether `fields` came from a sample, so that later records may have more.
    pub is_from_sample: bool,
    /// For each file and each field, the file's column. It is empty if the files have no fixed columns.
    pub columns: Vec<Arc<[Option<usize>]>>,
    /// For each field, the type that it has in all files. It is empty if the files have no typed columns.
    pub stored_types: Vec<Option<StoredType>>,
    /// For each file, its number of rows. It is empty if only reading the files would tell.
    pub row_counts: Vec<u64>,
}

/// Cuts one file into segments, from its start to its end.
pub trait SegmentCutter: Send {
    /// The next segment, of about `size` bytes. It is not called again after the last segment or an error.
    fn next_segment(&mut self, file: OpenFile, size: u64) -> Result<Segment>;

    /// Makes each segment of a pipe end with the records that have arrived. It has none if the pipe has paused.
    fn follow_pipe(&mut self) {}

    /// Whether a segment can be read without reading those before it. Those of a gzip file cannot.
    fn is_seekable(&self) -> bool {
        true
    }
}

/// Takes each event that reading a split gives.
pub type EventCallback<'a> = &'a mut dyn FnMut(ReadEvent) -> Result<(), Stop>;

/// The work of reading one split.
pub struct ReadTask<'a> {
    pub input: &'a OpenInput,
    pub request: &'a Request,
    pub segments: Vec<Segment>,
    pub receive: EventCallback<'a>,
}

impl ReadTask<'_> {
    /// Calls `read` with each segment and a receiver for its rows, and reports the progress after each call.
    pub fn for_each_segment(
        self,
        mut read: impl FnMut(Segment, RowReceiver) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let wanted_columns = self.request.wanted.iter().filter(|&&is_wanted| is_wanted).count();
        // With very many columns even one row is a large value.
        self.input.host.memory.wait_for_room(wanted_columns * BYTES_PER_COLUMN);
        for segment in self.segments {
            let file = self.input.file(segment.file);
            let bytes_on_disk = segment.bytes_on_disk;
            read(segment, RowReceiver { file, request: self.request, receive: self.receive })?;
            (self.receive)(ReadEvent::Progress(bytes_on_disk))?;
        }
        Ok(())
    }
}

/// Takes the rows of one file, and adds the folder fields and the extra columns.
pub struct RowReceiver<'a> {
    pub file: OpenFile<'a>,
    pub request: &'a Request,
    pub receive: EventCallback<'a>,
}

impl RowReceiver<'_> {
    pub fn wants(&self, extra: ExtraColumn) -> bool {
        self.request.wanted[self.file.input().column_of(extra)]
    }

    /// The origin of the start of the file.
    pub fn first_origin(&self) -> i64 {
        origins::origin(self.request.number, self.file.info.first_origin)
    }

    /// Makes a batch of the file's own columns, the folder fields and the extra columns. `positions` gives the
    /// offsets, the line numbers or the origins of the rows. It is asked only for those that the script needs.
    pub fn batch(
        &self,
        mut columns: Vec<Column>,
        rows: usize,
        positions: impl Fn(ExtraColumn) -> Vec<i64>,
    ) -> Batch {
        let file = self.file.info;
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
            if !self.wants(extra) {
                columns.push(Column::NULL);
                continue;
            }
            columns.push(match extra {
                ExtraColumn::File => Column::Constant(Value::text(file.name())),
                _ => Column::integers(positions(extra)),
            });
        }
        Batch::new(columns, rows)
    }
}
