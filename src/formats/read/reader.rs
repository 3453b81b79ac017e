//! The reading half of a format.

use super::file::{OpenFile, OpenInput};
use super::request::{Request, Segment};
use super::sink::ReadTask;
use crate::data::Type;
use crate::error::{Result, Stop};
use crate::formats::column_types::stored_type::StoredType;
use crate::formats::location::Setting;

/// Reads files of one format, with the options of one `load`.
pub trait FormatReader: Send + Sync {
    /// Takes `types`, or one of the `load_options` of the format.
    fn set_option(&mut self, option: &Setting) -> Result<()>;

    /// Is called after the last option, to check that the options fit together.
    fn finish_options(&mut self) -> Result<()> {
        Ok(())
    }

    /// Learns the fields before the run. If `thorough` is false, a sample of the records is enough.
    fn read_schema(&self, input: &OpenInput, thorough: bool) -> Result<Schema>;

    /// Starts to cut a file that is too large for one split.
    fn cutter(&self, file: OpenFile, request: &Request) -> Result<Box<dyn FileCutter>>;

    /// Turns the segments of a split into rows.
    fn read(&self, task: ReadTask) -> Result<(), Stop>;

    /// The line of the row whose origin is so far from the origin of the start of its file.
    fn line_of_origin(&self, file: OpenFile, distance: u64) -> Result<u64>;
}

/// The fields of an input, and where each file has them.
#[derive(Default)]
pub struct Schema {
    pub fields: Vec<(String, Type)>,
    /// Whether `fields` came from a sample, so that later records may have more.
    pub is_from_sample: bool,
    /// For each file and each field, the file's column. It is empty if the files have no fixed columns.
    pub columns: Vec<Vec<Option<usize>>>,
    /// For each field, the type that it has in all files. It is empty if the files have no typed columns.
    pub stored_types: Vec<Option<StoredType>>,
}

/// Cuts one file into segments, from its start to its end.
pub trait FileCutter: Send {
    /// The next segment, of about `size` bytes. It is not called again after the last segment or an error.
    fn next_segment(&mut self, file: OpenFile, size: u64) -> Result<Segment>;

    /// Whether a segment can be read without reading those before it. Those of a gzip file cannot.
    fn is_seekable(&self) -> bool {
        true
    }
}
