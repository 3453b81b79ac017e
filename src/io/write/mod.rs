//! `store`: encodes rows, routes them to parts, and puts the output in place whole or not at all.

use std::sync::Arc;

use super::Location;
use super::read::Input;
use crate::data::{Batch, Column, Type};
use crate::error::Result;

/// How rows are spread over files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    /// No `partition`: one part, or one file.
    Single,
    /// Each row has one label, a whole number below this.
    Parts(usize),
    /// Each row has a label for each of these names, and goes to the folder `name=label/…`.
    Folders(Vec<String>),
}

/// A checked `store`. Making one touches nothing on disk.
#[derive(Debug)]
pub struct Target {
    pub format: super::Format,
    /// As the script gave it.
    pub path: String,
    pub layout: Layout,
}

impl Target {
    /// Checks the format, options and layout. `reduced` chooses `part-r-` over `part-m-`.
    pub fn new(
        location: &Location,
        overwrite: bool,
        fields: Vec<(String, Type)>,
        layout: Layout,
        reduced: bool,
    ) -> Result<Self> {
        let _ = (location, overwrite, fields, layout, reduced);
        todo!()
    }

    /// Refuses a path that overlaps an input, or that holds something mrflow may not replace.
    pub fn check(&self, inputs: &[Arc<Input>]) -> Result<()> {
        let _ = inputs;
        todo!()
    }

    /// Encodes rows, on any thread. `rows` has the target's fields, and `labels` suits its layout.
    pub fn encode(&self, rows: &Batch, labels: &[Column]) -> Result<Encoded> {
        let _ = (rows, labels);
        todo!()
    }

    /// Starts writing, out of sight.
    pub fn begin(self: &Arc<Self>) -> Result<Writer> {
        todo!()
    }
}

/// Rows that are ready to be written.
pub struct Encoded {}

impl Encoded {
    /// The memory held.
    pub fn bytes(&self) -> usize {
        todo!()
    }
}

/// Output in the making. Dropping it removes all that it wrote.
pub struct Writer {}

impl Writer {
    /// Appends rows; calls come in row order, from any thread.
    pub fn write(&mut self, encoded: Encoded) -> Result<()> {
        let _ = encoded;
        todo!()
    }

    /// Puts the output in place, and says how many files it has.
    pub fn commit(self) -> Result<usize> {
        todo!()
    }
}

/// Appends rows as headerless tab-separated lines, as `store` writes parts and a pipe gets them.
/// A value with a line break is an error, and the lines before it stay in `output`.
pub fn write_lines(output: &mut Vec<u8>, rows: &Batch) -> Result<()> {
    let _ = (output, rows);
    todo!()
}
