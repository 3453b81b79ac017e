//! What the readers of all formats share.
//!
//! Before the run, `load` finds the files and learns their fields. The result is an [`Input`], which is
//! plain data. During the run, the input is cut into splits. A split is a list of [`Segment`]s, and a
//! [`FormatReader`] turns each segment into batches of rows.

mod fields;
mod file;
mod input;
pub mod origins;
mod reader;
mod request;
mod spare_buffer;
mod splitter;

pub use crate::data::json::WantedParts;
pub use fields::{FieldMatcher, check_missing_option, find_column, first_repeated, loose_name};
pub use file::{Decompressed, OpenFile, OpenInput, ReadPurpose, Uninterrupted, WaitingInputs};
pub use input::{ExtraColumn, FileLayout, FormatData, Input, InputFile, Sheet, TextHead};
pub use origins::{MAX_LOADS, ORIGINS_PER_LOAD, load_and_position};
pub use reader::{FormatReader, ReadTask, RowReceiver, Schema, SegmentCutter};
pub use request::{ReadEvent, Request, Segment};
pub use splitter::InputSplitter;
