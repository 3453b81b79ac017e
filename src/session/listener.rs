//! How a session hands over what a script prints.

use crate::data::{Batch, Type};
use crate::engine::Report;
use crate::error::{Result, Span};

/// Takes what a script prints. An error of the kind `Enough` from `rows` ends the statement early.
pub trait Listener: Send {
    /// A statement without `store` or `expect` starts.
    fn table(&mut self, fields: Vec<(String, Type)>);
    fn rows(&mut self, rows: &Batch) -> Result<()>;
    /// A statement has ended, well or not.
    fn ran(&mut self, ran: Ran) -> Result<()>;
}

#[derive(Clone, Debug)]
pub struct Ran {
    pub statement: Span,
    pub succeeded: bool,
    pub report: Report,
    /// The rows that it ended with.
    pub rows: usize,
    /// The path that it stored, and the number of files.
    pub stored: Option<(String, usize)>,
}
