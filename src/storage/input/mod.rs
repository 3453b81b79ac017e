//! The files of a `load`: finding each of them once, and opening them.

mod duplicates;
pub(super) mod found;
mod reader;
pub(super) mod search;
mod zip;

pub use found::{FoundFile, ZipMember};
pub use reader::FileReader;
pub use zip::is_zip;
