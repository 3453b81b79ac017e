//! Turns a script's text into a syntax tree.

pub mod tree;

use crate::error::Result;

/// Parses `source[start..]`. Spans count from the beginning of `source`, so that a REPL can keep
/// appending to one text.
pub fn parse(source: &str, start: usize) -> Result<Vec<tree::Statement>> {
    let _ = (source, start);
    todo!()
}
