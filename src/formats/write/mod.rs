//! What the writers of all formats share.
//!
//! `store` has three steps. Many threads [`route`] the rows to their parts and encode them with a
//! [`writer::FormatWriter`]. One thread at a time appends those bytes to the part files. At the end, the
//! committer of [`crate::storage`] replaces the old output with the new files in one move.

pub mod cells;
pub mod lines;
pub mod route;
pub mod spool;
pub mod writer;
