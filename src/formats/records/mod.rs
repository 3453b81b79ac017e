//! What the readers of all formats that are made of text share.
//!
//! A [`TextFile`] is a file as UTF-8 text, and its [`RecordEnds`] says where records end.
//! The [`cutter`] cuts a large file into segments of complete records. [`parse`] reads a segment one
//! [`TextChunk`] at a time, and the format's parser turns each chunk into batches that point into it.

mod chunk;
mod cutter;
mod decode;
mod footer;
mod head_reader;
mod long_record;
mod parse;
mod record_ends;
mod text_file;

pub use chunk::{CHUNK_BYTES, PADDING_BYTES, TextChunk, find_lines};
pub use cutter::text_cutter;
pub use decode::{BOM, DecodedText, TextOptions, is_valid_text, not_text_error};
pub use footer::{WithoutFooter, footer_start};
pub use head_reader::{HeadReader, USUAL_HEAD_BYTES, read_text_head, text_head};
pub use long_record::THIS_RECORD;
pub use parse::{Parser, RecordReceiver, parse_segment};
pub use record_ends::{
    EndFinder, LineBreaks, LineEndFinder, Lines, QuotedRanges, RecordEnds, count_line_breaks,
};
pub use text_file::TextFile;
