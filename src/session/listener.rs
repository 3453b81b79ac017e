//! How a session hands over what a script prints.

use crate::data::{Batch, Type};
use crate::engine::Report;
use crate::error::{Result, Span, Stop};

/// Receives the rows that a script prints, and a summary of each statement.
pub trait Listener: Send {
    /// Called when a statement without `store` or `expect` starts.
    fn start_table(&mut self, _fields: Vec<(String, Type)>) {}

    /// Called with the next rows of that statement. [`Stop::Enough`] ends the statement early.
    fn rows(&mut self, rows: &Batch) -> Result<(), Stop>;

    /// Called when any statement ends, even if it failed.
    fn end_statement(&mut self, summary: StatementSummary) -> Result<()>;
}

/// What happened while one statement ran.
#[derive(Clone, Debug)]
pub struct StatementSummary {
    /// Where the statement is in the script.
    pub statement: Span,
    /// Whether it ended without an error.
    pub succeeded: bool,
    /// Its counters, its tasks and the rows that `try` dropped.
    pub report: Report,
    /// The number of rows in its result.
    pub rows: usize,
    /// The path that it stored, and the number of files.
    pub stored: Option<(String, usize)>,
}
