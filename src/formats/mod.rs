//! Files: finding and splitting inputs, the formats, and output that appears whole or not at all.

mod folder_names;
mod format;
mod home;
mod host;
mod lakehouse;
mod names;
mod pattern;
pub mod read;
pub mod remote;
pub mod sandbox;
pub mod write;

pub use format::{Compression, Format};
pub use home::state_folder;
pub use host::Host;
pub use read::{
    EXTRA_COLUMNS, Input, InputFile, KnownKeys, MAX_NESTING, MAX_RECORD_BYTES, MAX_REPLAYED_BYTES,
    ORIGINS_PER_LOAD, Piece, Places, Request, Segment, Split,
};
pub use write::{
    ColumnType, Encoded, Hint, Layout, MAX_FOLDERS, MAX_PARTS, Part, StoredType, Target, Writer, route,
    write_lines,
};

use crate::data::Value;
use crate::error::Span;

/// While this is set, as after Ctrl-C, a scan of JSON for its keys gives up. It comes before any run.
pub static STOP_SCANNING: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);

/// `PATH [as FORMAT] [with name = value, …]`, with its expressions evaluated.
#[derive(Clone, Debug)]
pub struct Location {
    /// Text, or for `load` a list of texts.
    pub path: Value,
    pub format: Option<Format>,
    pub options: Vec<Setting>,
    /// The span of the path.
    pub span: Span,
}

/// One `name = value` after `with`.
#[derive(Clone, Debug)]
pub struct Setting {
    pub name: String,
    pub value: Value,
    pub span: Span,
}
