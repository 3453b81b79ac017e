//! File formats: `load` turns files into batches of rows, and `store` turns batches into files.
//!
//! Each format has a folder with its reader and its writer, behind the trait in `format.rs`. To add a format,
//! make such a folder and name it in the list in `registry.rs`.
//!
//! The modules below are in three groups. Each group uses only the groups before it.

// What all formats share.
mod column_types;
mod compression;
mod format;
mod host;
mod limits;
mod location;
mod memory_table;
mod read;
mod records;
mod write;

// The formats.
#[cfg(feature = "python")]
pub mod arrow;
pub mod chart;
mod csv;
mod json;
mod markdown;
mod parquet;
mod text;
mod workbook;

// What works with any format.
mod append;
mod encoder;
mod input_reader;
mod open;
mod part_files;
mod print;
mod registry;
mod store;
mod target;

pub use column_types::{ColumnType, Hint, StoredType};
pub use encoder::{Encoded, Encoder};
pub use host::Host;
pub use input_reader::{InputReader, InputSplit, Places};
pub use limits::{MAX_FOLDERS, MAX_NESTING, MAX_RECORD_BYTES};
pub use location::{Format, FormatOption, Location};
pub use memory_table::MemoryTable;
pub use print::{Print, PrintingWriter};
pub use read::{
    ExtraColumn, Input, InputFile, ORIGINS_PER_LOAD, ReadEvent, Request, Segment, WantedParts, loose_name,
};
pub use store::OutputWriter;
pub use target::Target;
pub use write::{route, write_lines};

pub use crate::storage::{Layout, MAX_PARTS, Part};

#[cfg(test)]
mod tests;
