//! Reads parts of a file a second time, to judge a doubtful row against the others.

use std::io::{self, Read};

use crate::formats::read::footer::WithoutFooter;
use crate::formats::read::options::Options;
use crate::formats::read::shape::Shape;
use crate::formats::read::source::Source;

/// Far less than is kept of standard input, so every kind of file has the same preview.
const MAX_PREVIEW_BYTES: u64 = 1 << 20;
/// The longest footer that an error can measure in a large file.
const MAX_ENDING_ROWS: usize = 200;

/// Some records of a file.
pub struct Excerpt {
    pub offset: u64,
    pub bytes: Vec<u8>,
    /// Whether nothing follows them.
    pub is_last: bool,
}

impl Excerpt {
    /// The first rows of data. If they cannot be read, the run reports why when it comes to them.
    pub fn preview(source: &Source, shape: &Shape, options: &Options) -> Self {
        let mut bytes = Vec::new();
        let read = source.records(options, shape).ok();
        let length = read.and_then(|read| read.reader.take(MAX_PREVIEW_BYTES).read_to_end(&mut bytes).ok());
        let is_last = length.is_some_and(|length| (length as u64) < MAX_PREVIEW_BYTES);
        Self { offset: shape.start, bytes, is_last }
    }

    /// The last rows. A pipe has them for one reader only, which is the run.
    pub fn ending(source: &Source, shape: &Shape, options: &Options) -> Option<Self> {
        if source.is_pipe() {
            return None;
        }
        let records = source.records(options, shape).ok()?.reader;
        let mut before = WithoutFooter::new(records, shape.framing.clone(), MAX_ENDING_ROWS);
        let length = io::copy(&mut before, &mut io::sink()).ok()?;
        Some(Self { offset: shape.start + length, bytes: before.into_footer(), is_last: true })
    }
}
