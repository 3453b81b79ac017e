//! What the readers of all formats that are made of text share.
//!
//! A [`TextFile`] is a file as UTF-8 text, and its [`Framing`] says where records end.
//! The [`cutter`] cuts a large file into segments of complete records. [`parse`] reads a segment one
//! [`Chunk`] at a time, and the format's parser turns each chunk into batches that point into it.

mod chunk;
mod cutter;
mod decode;
mod footer;
mod framing;
mod head_reader;
mod parse;
mod text_file;

pub use chunk::{Chunk, PADDING_BYTES, batch_rows, chunk_lines};
pub use cutter::text_cutter;
pub use decode::{BOM, TextOptions, is_valid_text, not_text_error};
pub use footer::{WithoutFooter, footer_start};
pub use framing::{Framing, Lines, Spans, count_line_breaks, mark_line_ends, next_line};
pub use head_reader::{HeadReader, USUAL_HEAD_BYTES, text_layout};
pub use parse::{Parser, RecordSink, parse_segment};
pub use text_file::TextFile;
