//! A fault is an error in one row of a batch.
//!
//! A function records the fault, leaves null in that row and continues. Under `try`, the stage then drops the
//! rows that have a fault. Otherwise it stops at the earliest one.

use crate::error::Error;

#[derive(Debug)]
pub struct Fault {
    pub row: usize,
    pub error: Error,
    /// The loaded row that the bad value came from. The reader can turn this number into a file and a line.
    pub origin: Option<i64>,
}

/// Faults in the order in which they were found. If a row has two, the first one is the cause.
pub type Faults = Vec<Fault>;

impl Fault {
    pub fn new(row: usize, error: Error) -> Self {
        Self { row, error, origin: None }
    }
}

/// Makes a fault whose row the caller will fill in.
impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(0, error)
    }
}
