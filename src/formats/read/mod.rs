//! `load`: finds the files, learns their fields, and cuts them into splits that threads read apart.
//!
//! A file is cut into segments ([`splits`]), a segment is read in blocks of whole records
//! ([`blocks`]), and a format's parser turns each block into batches that point into it.

mod blocks;
mod fields;
mod find;
mod footer;
mod framing;
mod json;
mod json_scanner;
mod known;
mod open;
mod options;
mod output;
mod parquet;
mod pipe;
mod places;
mod shape;
mod source;
mod splits;
mod storage;
mod stored;
mod table;
mod text;

use std::path::PathBuf;
use std::sync::Arc;

pub use known::KnownKeys;
pub use places::{ORIGINS_PER_LOAD, Places};
pub use splits::{Segment, Split};
pub(super) use table::{formula, is_numeric_name};

use super::{Format, Host, Location};
use crate::data::{Batch, Type, Value};
use crate::error::{Error, Result};

/// The size of the longest line, CSV row or JSON record.
pub const MAX_RECORD_BYTES: usize = 128 << 20;
/// How deep lists and records may lie within each other.
pub const MAX_NESTING: usize = 128;
/// The most values that are built for one JSON record. Each takes far more memory than its text.
pub const MAX_VALUES: usize = 8_000_000;
/// The most columns, or different JSON keys, in one input.
pub const MAX_FIELDS: usize = 100_000;
/// Standard input of up to this size can be read more than once.
pub const MAX_REPLAYED_BYTES: usize = 16 << 20;

/// The files of one `load`, and what is known of them before the run.
#[derive(Debug)]
pub struct Input {
    pub format: Format,
    /// The format's own fields, then one for each `name=value` folder level.
    pub fields: Vec<(String, Type)>,
    /// How many of the last `fields` come from folder names.
    pub folder_fields: usize,
    /// False if `fields` came from a sample of JSON records, so that later ones may have more keys.
    pub complete: bool,
    /// In name order.
    pub files: Vec<InputFile>,
    /// The paths and patterns as the script gave them, without standard input.
    pub roots: Vec<String>,
    location: Location,
    options: options::Options,
    /// One for each of `files`.
    sources: Vec<source::Source>,
}

#[derive(Clone, Debug)]
pub struct InputFile {
    /// As messages and the field `file` show it.
    pub name: String,
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub bytes: u64,
    /// The values of the folder fields.
    pub folder_values: Vec<Value>,
}

/// The columns that follow an input's `fields` in every batch. An origin is a number that
/// [`Places`] can turn into a file and line; those of one input grow in row order.
pub const EXTRA_COLUMNS: [&str; 4] = ["file", "offset", "line_number", "origin"];

/// What one run wants from an input.
#[derive(Clone, Debug)]
pub struct Request {
    /// For each field and extra column, whether anything reads it. The others are constant null.
    pub wanted: Vec<bool>,
    /// For each file, whether to read it.
    pub files: Vec<bool>,
    pub split_size: u64,
    /// Whether small files may share a split. Hadoop gives each its own map task.
    pub pack_files: bool,
    /// Which `load` of the session this is, from 0. It keeps the origins of inputs apart.
    pub number: usize,
}

/// What a split yields, in file order.
#[derive(Debug)]
pub enum Piece {
    Rows(Batch),
    /// One record that cannot be read. `try load` drops it and goes on.
    BadRecord(Error),
    /// One row that seems to be a total or a note. It is a bad record unless the script drops it.
    Doubtful(Batch, Error),
    /// So many more bytes of the stored files are done with, for the progress bar.
    Progress(u64),
}

impl Input {
    /// Finds the files and reads their headers. With `thorough`, JSON is scanned for all its keys.
    pub fn open(location: &Location, thorough: bool, _host: &Host) -> Result<Self> {
        let input = open::open(location, thorough).and_then(|input| input.check_headers().map(|()| input));
        input.map_err(|error| error.at(location.span))
    }

    /// The splits in row order. Threads take turns calling `next`, so it does as little as it can.
    pub fn splits(
        self: &Arc<Self>,
        request: Request,
        _host: &Host,
    ) -> Box<dyn Iterator<Item = Result<Split>> + Send> {
        let (input, request) = (self.clone(), Arc::new(request));
        let mut cutter = splits::Cutter::default();
        Box::new(std::iter::from_fn(move || {
            let segments = cutter.next(&input, &request)?;
            let split = segments.map(|segments| Split::new(input.clone(), request.clone(), segments));
            Some(split.map_err(|error| error.at(input.location.span)))
        }))
    }

    /// Whether the files are still the same ones, with the same sizes and times, as when opened.
    pub fn is_unchanged(&self, _host: &Host) -> bool {
        find::find(&self.location.path).is_ok_and(|found| {
            let before = self.sources.iter().map(|source| &source.entry);
            found.iter().map(|file| &file.entry).eq(before)
                && self.sources.iter().all(|source| !source.is_pipe())
        })
    }

    /// The fields that the files themselves hold.
    pub fn own_fields(&self) -> &[(String, Type)] {
        &self.fields[..self.fields.len() - self.folder_fields]
    }
}
