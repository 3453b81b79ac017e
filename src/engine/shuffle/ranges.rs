//! Cuts sorted runs into ranges of keys. It knows only the first and the last key of each block.
//!
//! Rows are ordered by key, then by run, then by position in the run. So a boundary can fall between
//! the rows of one key, and a key with more rows than fit in memory is read one chunk at a time.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::runs::{SortedRun, key_of};
use crate::data::sort::compare;
use crate::data::{Batch, BatchBuilder, Value};
use crate::engine::{Block, Blocks};
use crate::error::Result;
use crate::jobs::Key;

/// Names a block of a shuffle. Of two rows with equal keys, the one with the lower `BlockId` comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlockId {
    pub run: usize,
    pub index: usize,
}

const AFTER_ALL_BLOCKS: BlockId = BlockId { run: usize::MAX, index: 0 };

/// A position in the order of all rows: just after the rows with this key in this block.
#[derive(Clone, Serialize, Deserialize)]
pub struct Boundary {
    /// It may have only the first columns of a key. Then the boundary is after all keys with these columns.
    key: Vec<Value>,
    block: BlockId,
}

/// The rows between two boundaries. They are few enough to be sorted in memory.
pub struct RangeChunk {
    /// `None` for the first chunk.
    pub start: Option<Arc<Boundary>>,
    /// `None` if the chunk has all rows of its blocks.
    pub end: Option<Arc<Boundary>>,
    pub blocks: Vec<ChunkBlock>,
}

/// A block that has rows of a chunk.
pub struct ChunkBlock {
    pub id: BlockId,
    pub block: Arc<Block>,
    may_have_earlier_rows: bool,
    may_have_later_rows: bool,
}

impl Boundary {
    /// Whether the boundary is after a row with this key in this block.
    fn is_after(&self, key: &[Value], block: BlockId, keys: &[Key]) -> bool {
        compare(key, &self.key, keys).then(block.cmp(&self.block)).is_le()
    }

    /// How many rows of a block come before the boundary. This is a binary search.
    pub fn rows_before(&self, batch: &Batch, block: BlockId, keys: &[Key]) -> usize {
        let mut low = 0;
        let mut high = batch.row_count;
        while low < high {
            let middle = low.midpoint(high);
            if self.is_after(&key_of(batch, keys, middle), block, keys) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }
}

impl RangeChunk {
    /// The rows of these blocks need not be sorted.
    pub(super) fn of_entire_blocks(blocks: Blocks) -> Self {
        let entire = |(index, block)| ChunkBlock {
            id: BlockId { run: 0, index },
            block,
            may_have_earlier_rows: false,
            may_have_later_rows: false,
        };
        Self { start: None, end: None, blocks: blocks.into_iter().enumerate().map(entire).collect() }
    }

    /// Its rows, run by run, so that the rows with equal keys are in row order.
    pub fn read(&self, keys: &[Key]) -> Result<Batch> {
        let mut rows = BatchBuilder::default();
        for block in &self.blocks {
            let (batch, range) = self.read_block(block, keys)?;
            rows.extend(&batch.columns, range);
        }
        Ok(rows.finish())
    }

    /// One of its blocks, and the rows of that block that belong to the chunk.
    pub(super) fn read_block(&self, block: &ChunkBlock, keys: &[Key]) -> Result<(Batch, Range<usize>)> {
        let batch = block.block.read()?;
        let start = match &self.start {
            Some(start) if block.may_have_earlier_rows => start.rows_before(&batch, block.id, keys),
            _ => 0,
        };
        let end = match &self.end {
            Some(end) if block.may_have_later_rows => end.rows_before(&batch, block.id, keys),
            _ => batch.row_count,
        };
        Ok((batch, start..end))
    }
}

/// The most bytes that a chunk may have to read beyond its own rows: one block of each run.
pub(super) fn max_overlap(runs: &[SortedRun]) -> usize {
    runs.iter().filter_map(|run| run.blocks.iter().map(|keyed| keyed.block.bytes).max()).sum()
}

/// The chunks of each range. Rows that are equal in their first `group_keys` keys stay in one range,
/// so a range has several chunks where a group is larger than `chunk_bytes`.
///
/// It goes through the blocks in the order of their last keys, and puts a boundary after every `chunk_bytes`:
///
/// ```text
/// run 0:  [a .. d] [e .. k] [l .. z]
/// run 1:  [b .. f] [g ..... p] [q .. y]
///                          ^ A boundary after k. The block [g .. p] belongs to the chunks on both sides.
/// ```
pub fn cut_into_ranges(
    runs: Vec<SortedRun>,
    keys: &[Key],
    group_keys: Option<usize>,
    chunk_bytes: usize,
) -> Vec<Vec<RangeChunk>> {
    let block = |id: BlockId| &runs[id.run].blocks[id.index];
    let mut by_last_key = Vec::new();
    for (run, SortedRun { blocks }) in runs.iter().enumerate() {
        by_last_key.extend((0..blocks.len()).map(|index| BlockId { run, index }));
    }
    by_last_key.sort_by(|&first, &second| compare(&block(first).last_key, &block(second).last_key, keys));

    let mut ranges = Vec::new();
    let mut range = Vec::new();
    let mut start = None;
    let mut bytes = 0;
    // For each run, how many of its blocks end before the start of the current chunk, and before its end.
    let mut before_start = vec![0; runs.len()];
    let mut before_end = vec![0; runs.len()];
    for (position, &id) in by_last_key.iter().enumerate() {
        before_end[id.run] += 1;
        bytes += block(id).block.bytes;
        let key = &block(id).last_key;
        let group = &key[..group_keys.unwrap_or(0)];
        let next = by_last_key.get(position + 1);
        let ends_group = group_keys.is_some()
            && next.is_none_or(|&next| compare(group, &block(next).last_key, keys).is_ne());
        // A range that has several chunks for one large group ends together with that group.
        let ends_large_group = ends_group && !range.is_empty();
        if bytes < chunk_bytes && next.is_some() && !ends_large_group {
            continue;
        }

        let end = Arc::new(if ends_group {
            Boundary { key: group.to_vec(), block: AFTER_ALL_BLOCKS }
        } else {
            Boundary { key: key.clone(), block: id }
        });
        let mut blocks = Vec::new();
        for run in 0..runs.len() {
            blocks.extend(blocks_of_chunk(&runs, run, before_start[run]..before_end[run], &end, keys));
        }
        range.push(RangeChunk { start, end: Some(end.clone()), blocks });
        start = Some(end);
        before_start.copy_from_slice(&before_end);
        if ends_group || group_keys.is_none() {
            ranges.push(std::mem::take(&mut range));
        }
        bytes = 0;
    }
    // An aggregate without keys gives its one row even where no row came in, so it needs a reduce task.
    if ranges.is_empty() && keys.is_empty() {
        ranges.push(Vec::new());
    }
    ranges
}

/// The blocks of one run that have rows of a chunk. They are the blocks that end in the chunk, and the next
/// block too if it starts before the `end` of the chunk.
fn blocks_of_chunk(
    runs: &[SortedRun],
    run: usize,
    ending_in_chunk: Range<usize>,
    end: &Boundary,
    keys: &[Key],
) -> impl Iterator<Item = ChunkBlock> {
    let blocks = &runs[run].blocks;
    let Range { start: first, end: next } = ending_in_chunk;
    let takes_next = blocks
        .get(next)
        .is_some_and(|keyed| end.is_after(&keyed.first_key, BlockId { run, index: next }, keys));
    (first..next + usize::from(takes_next)).map(move |index| ChunkBlock {
        id: BlockId { run, index },
        block: blocks[index].block.clone(),
        may_have_earlier_rows: index == first,
        may_have_later_rows: index == next,
    })
}
