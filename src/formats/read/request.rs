//! What a run asks of an input, and what it gets.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::WantedParts;
use crate::data::Batch;
use crate::error::Error;
use crate::expr::Expr;

/// What one run wants from an input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// For each field and extra column, whether anything reads it. The others are constant null.
    pub wanted: Vec<bool>,
    /// For each file, whether to read it.
    pub files: Vec<bool>,
    pub split_size: u64,
    /// Whether small files may share a split. Hadoop gives each its own map task.
    pub pack_files: bool,
    /// Which `load` of the session this is, from 0. It keeps the origins of different inputs apart.
    pub number: usize,
    /// Tests on the files' own fields. A reader may skip a row for which one of them is false, and need not.
    pub conditions: Vec<Expr>,
    /// For each field, the parts of its lists and records that are read. If this is empty, all parts are.
    pub parts: Vec<WantedParts>,
}

/// Some complete records of one file. It is plain data, so another process can read them too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    pub file: usize,
    /// Offsets in the text, or rows in Parquet. `None` is the entire file.
    pub range: Option<Range<u64>>,
    /// The line on which the segment starts, if that was counted when the file was cut.
    pub first_line: Option<u64>,
    /// Whether the segment ends its file.
    pub is_last: bool,
    /// The segment's share of the file's size on disk. It is for the progress bar.
    pub bytes_on_disk: u64,
    /// The text itself, if the file can be read only from its start.
    pub text: Option<Vec<u8>>,
    /// Whether mrflow stored the file. A worker is told this, because its machine has no record of it.
    pub is_own_output: Option<bool>,
}

impl Segment {
    /// Whether it has no records, because its pipe has paused.
    pub fn is_pause(&self) -> bool {
        !self.is_last && self.text.as_ref().is_some_and(Vec::is_empty)
    }

    pub(in crate::formats) fn entire_file(file: usize, bytes_on_disk: u64) -> Self {
        Self {
            file,
            range: None,
            first_line: None,
            is_last: true,
            bytes_on_disk,
            text: None,
            is_own_output: None,
        }
    }
}

/// What reading a split gives, in the order of the file.
#[derive(Debug)]
pub enum ReadEvent {
    Rows(Batch),
    /// One record that cannot be read. `try load` drops it and continues.
    BadRecord(Error),
    /// One row that seems to be a total or a note. It is a bad record unless the script drops it.
    SuspectRow(Batch, Error),
    /// This many rows were skipped, because they fail a condition of the request.
    Skipped(usize),
    /// This many more bytes of the files on disk have been read. This is for the progress bar.
    Progress(u64),
}
