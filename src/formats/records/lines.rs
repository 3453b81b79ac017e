//! Finds the lines of a chunk.

use std::ops::Range;

use super::chunk::Chunk;
use super::framing::{mark_line_ends, next_line};
use super::options::TextOptions;
use crate::data::search::positions;
use crate::data::{BATCH_ROWS, Slice};

/// The size of batch that shares out a chunk's rows evenly, so that the last batch is not a small remainder.
pub fn batch_rows(rows: usize) -> usize {
    rows.div_ceil(rows.div_ceil(BATCH_ROWS).max(1)).max(1)
}

/// The lines that are not comments, without their line breaks.
pub fn lines(chunk: &Chunk, range: Range<usize>, options: &TextOptions) -> Vec<Slice> {
    let bytes = chunk.text.as_bytes();
    let ends = positions(&mark_line_ends(&bytes[range.clone()]), range.start);
    let mut lines = Vec::with_capacity(ends.len());
    lines.extend(ends.first().map(|&end| Slice::new(range.start, end as usize)));
    let pairs = ends.iter().zip(ends.get(1..).unwrap_or_default());
    if memchr::memchr(b'\r', &bytes[range]).is_none() {
        // Without a CR, a line starts one byte after the end of the line before, so the text is not needed.
        lines.extend(pairs.map(|(before, end)| Slice { start: before + 1, length: end - before - 1 }));
    } else {
        lines
            .extend(pairs.map(|(&before, &end)| Slice::new(next_line(bytes, before as usize), end as usize)));
    }
    if options.comment.is_some() {
        lines.retain(|line| !options.is_comment(&bytes[line.range()]));
    }
    lines
}
