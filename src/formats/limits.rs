//! The limits on what is read and written. They keep a damaged or unusual file from using up the memory.

pub use crate::data::json::MAX_NESTING;

/// The size of the longest line, CSV row or JSON record.
pub const MAX_RECORD_BYTES: usize = 128 << 20;
/// The most columns, or different JSON keys, in one input.
pub const MAX_FIELDS: usize = 100_000;
/// The most folders that `partition by each` may fill.
pub const MAX_FOLDERS: usize = 100_000;
