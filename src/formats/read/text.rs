//! Plain text: a row for each line.

use std::ops::Range;

use super::blocks::{Block, Parser};
use super::framing::{mark_line_ends, next_line};
use super::options::Options;
use super::output::Output;
use crate::data::search::positions;
use crate::data::{BATCH_ROWS, Column, Slice, TextKind, Texts};
use crate::error::Result;

pub struct TextParser<'a> {
    pub options: &'a Options,
    pub wanted: bool,
}

impl Parser for TextParser<'_> {
    fn parse(&mut self, block: &Block, range: Range<usize>, output: &mut Output) -> Result<()> {
        let lines = lines(block, range, self.options);
        for lines in lines.chunks(batch_rows(lines.len())) {
            let starts: Vec<_> = lines.iter().map(|line| line.start).collect();
            let column = match self.wanted {
                true => Texts::new(block.text.clone(), lines.to_vec(), TextKind::Plain).into(),
                false => Column::NULL,
            };
            output.rows(block, &starts, vec![column])?;
        }
        Ok(())
    }
}

/// The size that shares out a block's rows evenly, so that no batch is a small remainder.
pub fn batch_rows(rows: usize) -> usize {
    rows.div_ceil(rows.div_ceil(BATCH_ROWS).max(1)).max(1)
}

/// The lines that are not comments, without their line breaks.
pub fn lines(block: &Block, range: Range<usize>, options: &Options) -> Vec<Slice> {
    let bytes = block.text.as_bytes();
    let ends = positions(&mark_line_ends(&bytes[range.clone()]), range.start);
    let mut lines = Vec::with_capacity(ends.len());
    lines.extend(ends.first().map(|&end| Slice::new(range.start, end as usize)));
    let pairs = ends.iter().zip(ends.get(1..).unwrap_or_default());
    // Without a CR, a line starts one byte after the last one's end, and the loop needs no look at the text.
    match memchr::memchr(b'\r', &bytes[range]) {
        None => {
            lines.extend(pairs.map(|(before, end)| Slice { start: before + 1, length: end - before - 1 }))
        }
        Some(_) => lines
            .extend(pairs.map(|(&before, &end)| Slice::new(next_line(bytes, before as usize), end as usize))),
    }
    if options.comment.is_some() {
        lines.retain(|line| !options.is_comment(&bytes[line.range()]));
    }
    lines
}
