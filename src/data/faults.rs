//! A fault is an error in one row of a batch.
//!
//! A function records the fault, leaves null in that row and continues. Under `try`, the stage then drops the
//! rows that have a fault. Otherwise it stops at the earliest one.

use crate::error::{Error, Result};

#[derive(Clone, Debug)]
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

/// Returns the value. If there is an error instead, adds it to `faults` as the fault of this row.
#[inline]
pub fn value_or_fault<T>(outcome: Result<T>, row: usize, faults: &mut Faults) -> Option<T> {
    outcome.map_err(|error| faults.push(Fault::new(row, error))).ok()
}
