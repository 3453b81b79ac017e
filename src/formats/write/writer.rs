//! The writing half of a format.

use std::io;

use serde::{Deserialize, Serialize};

use super::spool::Spool;
use crate::data::{Batch, Type, Value};
use crate::error::Result;
use crate::formats::column_types::{Hint, Statistics, has};
use crate::formats::compression::CompressingWriter;
use crate::formats::host::Host;
use crate::formats::location::FormatOption;
use crate::formats::read::Input;
use crate::storage::OutputFile;

/// The fields that a `store` writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputFields {
    pub fields: Vec<(String, Type)>,
    /// There is one hint for each field.
    pub hints: Vec<Hint>,
}

/// Writes files of one format, with the fields and the options of one `store`.
pub trait FormatWriter: Send + Sync {
    /// Takes one of the `store_options` of the format.
    fn set_option(&mut self, _option: &FormatOption) -> Result<()> {
        Ok(())
    }

    /// This is called after the last option, to check that the options fit together.
    fn finish_options(&self) -> Result<()> {
        Ok(())
    }

    /// Whether the format compresses inside its files. If so, `set_option` also gets the option `compression`.
    fn has_own_compression(&self) -> bool {
        false
    }

    /// What every file starts with, even one with no rows. This fails if the format cannot hold the fields.
    fn file_start(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// Turns rows into bytes. It is called on many threads.
    fn encode(&self, rows: &Batch) -> Result<Vec<u8>>;

    /// What stands between the bytes of two calls of `encode`.
    fn between_batches(&self) -> &'static [u8] {
        b""
    }

    /// What every file ends with.
    fn file_end(&self, _has_rows: bool) -> &'static [u8] {
        b""
    }

    /// Whether the values decide the types of the columns. The rows then wait on disk for a second pass.
    fn needs_second_pass(&self) -> bool {
        false
    }

    /// The name of the sheet that is written, if the format has sheets.
    fn sheet_name(&self) -> Option<&str> {
        None
    }

    /// Fails if one file cannot hold so many rows. It is called while the rows are spooled.
    fn check_row_count(&self, _rows: usize) -> Result<()> {
        Ok(())
    }

    /// The kinds of `auto`s that make their column text, whatever its other values are. See [`has`].
    fn kinds_of_text(&self) -> u32 {
        has::TEXT
    }

    /// Chooses the types of the columns, once all rows have been seen. For `append`, `existing` is a part that
    /// is there already.
    fn second_pass(&self, _statistics: &Statistics, _existing: Option<&Input>) -> Result<SecondPass<'_>> {
        Ok(SecondPass::ConvertRows(Box::new(Batch::clone)))
    }

    /// Whether `append` must write the column types that the existing parts have.
    fn keeps_existing_types(&self) -> bool {
        false
    }

    /// The options with which `append` loads an existing part, to compare it with the new rows.
    fn options_for_existing_part(&self) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    /// Says why the new rows cannot be appended beside an existing part, if they cannot. `name` is that part's
    /// name. `new` is a part that this run has written, and is given only if the format keeps existing types.
    fn append_mismatch(&self, _name: &str, _existing: &Input, _new: Option<&Input>) -> Option<Mismatch> {
        None
    }
}

/// What is done with the rows that have waited on disk.
pub enum SecondPass<'a> {
    /// Each batch is converted, and then goes to [`FormatWriter::encode`].
    ConvertRows(Box<ConvertRows<'a>>),
    /// The format reads the [spooled](super::spool) rows, and writes the files by itself.
    WriteFiles(Box<dyn FnOnce(SpooledParts) -> io::Result<()> + 'a>),
}

pub type ConvertRows<'a> = dyn Fn(&Batch) -> Batch + Sync + 'a;

/// What a format needs to write its files in the second pass.
pub struct SpooledParts<'a> {
    pub spools: Vec<Spool>,
    /// Makes the file for the spool at an index.
    pub create_file: &'a mut (dyn FnMut(usize) -> io::Result<CompressingWriter<OutputFile>> + Send),
    pub host: &'a Host,
}

/// Why rows cannot be appended, and what the user can do.
pub struct Mismatch {
    pub reason: String,
    pub help: &'static str,
}
