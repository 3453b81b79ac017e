//! The rows of a batch on which something failed.
//!
//! A kernel notes a failing row, leaves null in it and goes on. The stage then decides: under `try`
//! it drops those rows, and otherwise it stops at the earliest.

use crate::error::Error;

#[derive(Debug)]
pub struct Fault {
    pub row: usize,
    pub error: Error,
    /// The loaded row that the bad value came from, which `formats::Places` turns into a file and line.
    pub origin: Option<i64>,
}

/// In the order found, so of two faults in one row the first is the cause.
pub type Faults = Vec<Fault>;

impl Fault {
    pub fn new(row: usize, error: Error) -> Self {
        Self { row, error, origin: None }
    }
}

/// For code that leaves it to its caller to fill in the row.
impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(0, error)
    }
}
