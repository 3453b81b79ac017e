//! Cuts sorted runs into ranges of keys. It knows only the first and the last key of each block.
//!
//! Rows are ordered by key, then by run, then by position in the run. So a boundary can fall between
//! the rows of one key, and a key with more rows than fit in memory is read one chunk at a time.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::runs::{KeyedBlock, SortedRun, key_of};
use crate::data::{Batch, BatchBuilder, Value};
use crate::engine::Block;
use crate::engine::order::compare;
use crate::error::Result;
use crate::jobs::Key;

/// Names a block of a shuffle. Of two rows with equal keys, the one in the smaller block comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BlockId {
    pub run: usize,
    pub index: usize,
}

const AFTER_ALL_BLOCKS: BlockId = BlockId { run: usize::MAX, index: 0 };

/// A position in the order of all rows: just after the rows with this key in this block.
#[derive(Clone, Serialize, Deserialize)]
pub struct Boundary {
    /// It may be only the start of a key. Then the boundary follows all keys that start so.
    key: Vec<Value>,
    block: BlockId,
}

/// The rows between two boundaries. They are few enough to be sorted in memory.
pub struct Chunk {
    /// `None` for the first chunk.
    pub start: Option<Arc<Boundary>>,
    pub end: Arc<Boundary>,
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
    /// Whether a row with this key, in this block, comes before the boundary.
    fn is_after(&self, key: &[Value], block: BlockId, keys: &[Key]) -> bool {
        compare(key, &self.key, keys).then(block.cmp(&self.block)).is_le()
    }

    /// How many rows of a block come before the boundary. This is a binary search.
    pub fn rows_before(&self, batch: &Batch, block: BlockId, keys: &[Key]) -> usize {
        let mut low = 0;
        let mut high = batch.rows;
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

impl Chunk {
    /// Its rows, run by run, so that the rows with equal keys are in row order.
    pub fn read(&self, keys: &[Key]) -> Result<Batch> {
        let mut rows = BatchBuilder::default();
        for block in &self.blocks {
            let batch = block.block.read()?;
            let start = match &self.start {
                Some(start) if block.may_have_earlier_rows => start.rows_before(&batch, block.id, keys),
                _ => 0,
            };
            let end = if block.may_have_later_rows {
                self.end.rows_before(&batch, block.id, keys)
            } else {
                batch.rows
            };
            rows.extend(&batch.columns, start..end);
        }
        Ok(rows.finish())
    }
}

/// The most bytes that a chunk may have to read beyond its own rows: one block of each run.
pub(super) fn max_overlap(runs: &[SortedRun]) -> usize {
    runs.iter().filter_map(|run| run.blocks.iter().map(|keyed| keyed.block.bytes).max()).sum()
}

/// The chunks of each range. Rows that are equal in their first `group_keys` keys stay in one range,
/// so a range has several chunks where a group is larger than `chunk_bytes`.
pub fn split_into_ranges(
    runs: Vec<SortedRun>,
    keys: &[Key],
    group_keys: Option<usize>,
    chunk_bytes: usize,
) -> Vec<Vec<Chunk>> {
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
        for (run, (&first, &last)) in before_start.iter().zip(&before_end).enumerate() {
            let starts_before_end =
                |keyed: &KeyedBlock| end.is_after(&keyed.first_key, BlockId { run, index: last }, keys);
            let crosses_end = runs[run].blocks.get(last).is_some_and(starts_before_end);
            blocks.extend((first..last + usize::from(crosses_end)).map(|index| ChunkBlock {
                id: BlockId { run, index },
                block: runs[run].blocks[index].block.clone(),
                may_have_earlier_rows: index == first,
                may_have_later_rows: index == last,
            }));
        }
        before_start.copy_from_slice(&before_end);
        range.push(Chunk { start: start.replace(end.clone()), end, blocks });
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
