//! `load`: finds the files, learns their fields, and cuts them into splits that threads read apart.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Format, Location};
use crate::data::{Batch, Type, Value};
use crate::error::{Error, Place, Result};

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
}

/// What a split yields, in file order.
#[derive(Debug)]
pub enum Piece {
    Rows(Batch),
    /// One record that cannot be read. `try load` drops it and goes on.
    BadRecord(Error),
    /// So many more bytes of the stored files are done with, for the progress bar.
    Progress(u64),
}

/// A share of the input for one thread.
pub struct Split {
    /// For `trace`: the first file's index, and the byte range within it.
    pub file: usize,
    pub range: std::ops::Range<u64>,
}

impl Split {
    /// Reads the split. An error from `receive` ends the reading and is returned as it is.
    pub fn read(self, receive: &mut dyn FnMut(Piece) -> Result<()>) -> Result<()> {
        let _ = receive;
        todo!()
    }
}

/// Remembers the splits that were read, so that an origin can be traced to its file and line.
#[derive(Debug, Default)]
pub struct Places {}

impl Places {
    pub fn locate(&self, origin: i64) -> Option<Place> {
        let _ = origin;
        todo!()
    }
}

impl Input {
    /// Finds the files and reads their headers. With `thorough`, JSON is scanned for all its keys.
    pub fn open(location: &Location, thorough: bool) -> Result<Self> {
        let _ = (location, thorough);
        todo!()
    }

    /// The splits in row order. Threads take turns calling `next`, so it does as little as it can.
    pub fn splits(
        self: &Arc<Self>,
        request: Request,
        places: &Arc<Places>,
    ) -> Box<dyn Iterator<Item = Result<Split>> + Send> {
        let _ = (request, places);
        todo!()
    }

    /// Whether the files are still the same ones, with the same sizes and times, as when opened.
    pub fn is_unchanged(&self) -> bool {
        todo!()
    }
}
