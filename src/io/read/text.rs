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
    let mut start = range.start;
    let line = |&end: &u32| {
        let line = Slice::new(start, end as usize);
        start = next_line(bytes, end as usize);
        line
    };
    let mut lines: Vec<_> =
        positions(&mark_line_ends(&bytes[range.clone()]), range.start).iter().map(line).collect();
    if options.comment.is_some() {
        lines.retain(|line| !options.is_comment(&bytes[line.range()]));
    }
    lines
}
