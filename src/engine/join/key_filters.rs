//! Makes a key filter from the rows of the side of a join that has run first.

use crate::data::keys::whole_keys;
use crate::data::{Batch, Column, range_of};
use crate::engine::{BlockWriter, Blocks, Context, rows_in};
use crate::error::Result;
use crate::expr::KeyFilter;

/// A filter of more keys would not stay in the processor's cache, and would seldom drop many rows.
pub const MAX_FILTERED_KEYS: usize = 1 << 21;

/// The filter of the keys in one column of the blocks.
pub fn make_key_filter(
    context: &Context,
    job: usize,
    blocks: &Blocks,
    column: usize,
    nulls_match: bool,
) -> Result<KeyFilter> {
    // The filter's size depends on the range of all codes. Until that is known, they wait in blocks.
    let writer = BlockWriter::new(context, job);
    let parts = context.engine.host.threads.map(blocks, |block| {
        context.check_cancelled()?;
        let batch = block.read()?;
        let codes = KeyFilter::codes(&batch.columns[column], batch.row_count).into_owned();
        Ok((range_of(&codes), writer.write(&Batch::new(vec![Column::integers(codes)], batch.row_count))?))
    });
    let (ranges, code_blocks): (Vec<_>, Blocks) = parts.into_iter().collect::<Result<_>>()?;
    let ends: Vec<i64> =
        ranges.into_iter().flatten().flat_map(|range| [*range.start(), *range.end()]).collect();
    let mut filter = KeyFilter::new(range_of(&ends).unwrap_or(0..=0), rows_in(blocks));
    for block in code_blocks {
        let batch = block.read()?;
        filter.add(&whole_keys(&batch.columns[0], batch.row_count), nulls_match);
    }
    Ok(filter)
}
