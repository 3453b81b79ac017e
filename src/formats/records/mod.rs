//! What the readers of all formats that are made of text share.
//!
//! A [`text_file::TextFile`] is a file as UTF-8 text, and its [`framing::Framing`] says where records end.
//! The [`cutter`] cuts a large file into segments of complete records. [`parse`] reads a segment one
//! [`chunk::Chunk`] at a time, and the format's parser turns each chunk into batches that point into it.

pub mod chunk;
pub mod cutter;
pub mod decode;
pub mod footer;
pub mod framing;
pub mod head_reader;
pub mod lines;
pub mod options;
pub mod parse;
pub mod sink;
pub mod text_file;
