//! What the readers of all formats share.
//!
//! Before the run, `load` finds the files and learns their fields. The result is an [`input::Input`], which is
//! plain data. During the run, the input is cut into splits. A split is a list of [`request::Segment`]s, and a
//! [`reader::FormatReader`] turns each segment into batches of rows.

pub mod fields;
pub mod file;
pub mod input;
pub mod origins;
pub mod reader;
pub mod request;
pub mod sink;
pub mod splitter;
