//! The course and assignments in the playground.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::storage::MemoryFileSystem;

/// Answers a request of the page's course. `files` are those that the page has put.
pub fn answer(request: serde_json::Value, _files: &Arc<MemoryFileSystem>) -> Result<serde_json::Value> {
    Err(Error::new(format!("the course does not know the request {request}")))
}
