//! Cuts sorted runs into ranges of keys, knowing only the first and last key of each block.
//!
//! Rows are ordered by key, then by run, then by place in the run. So a cut can fall inside the rows of
//! one key, and even a key with more rows than fit in memory is read a piece at a time.

use std::cmp::Ordering;
use std::sync::Arc;

use super::SortedRun;
use crate::data::{Batch, BatchBuilder, Value};
use crate::engine::blocks::Block;
use crate::engine::order::compare;
use crate::error::Result;
use crate::jobs::Key;

/// A place in the order of all rows: the end of a block, or else just after all keys that start so.
pub struct Cut {
    pub key: Vec<Value>,
    /// The run and the block within it.
    pub block: (usize, usize),
}

/// As many consecutive rows as are sorted at once.
pub struct Piece {
    pub after: Option<Arc<Cut>>,
    pub through: Arc<Cut>,
    shares: Vec<Share>,
}

/// A block that has rows of a piece, and whether it may have others before or after them.
struct Share {
    block: Arc<Block>,
    place: (usize, usize),
    starts_earlier: bool,
    ends_later: bool,
}

impl Cut {
    /// Whether a row with this key, in this block, comes before the cut.
    fn follows(&self, key: &[Value], block: (usize, usize), keys: &[Key]) -> bool {
        compare(key, &self.key, keys).then(block.cmp(&self.block)) != Ordering::Greater
    }

    /// How many rows of a block come before the cut.
    pub fn rows_before(&self, batch: &Batch, block: (usize, usize), keys: &[Key]) -> usize {
        let (mut low, mut high, mut key) = (0, batch.rows, Vec::new());
        while low < high {
            let middle = low.midpoint(high);
            key.clear();
            key.extend(keys.iter().map(|key| batch.columns[key.column].value(middle)));
            if self.follows(&key, block, keys) { low = middle + 1 } else { high = middle }
        }
        low
    }
}

impl Piece {
    /// The blocks that it has rows from, each with its run and its place there.
    pub fn blocks(&self) -> impl Iterator<Item = ((usize, usize), Arc<Block>)> {
        self.shares.iter().map(|share| (share.place, share.block.clone()))
    }

    /// Its rows, run by run, so that those with equal keys are in row order.
    pub fn read(&self, keys: &[Key]) -> Result<Batch> {
        let mut rows = BatchBuilder::default();
        for share in &self.shares {
            let batch = share.block.read()?;
            let start = self
                .after
                .as_ref()
                .filter(|_| share.starts_earlier)
                .map_or(0, |cut| cut.rows_before(&batch, share.place, keys));
            let end = if share.ends_later {
                self.through.rows_before(&batch, share.place, keys)
            } else {
                batch.rows
            };
            rows.extend(&batch.columns, start..end);
        }
        Ok(rows.finish())
    }
}

/// The most that a piece may have to read beyond its own blocks.
pub(super) fn overlap(runs: &[SortedRun]) -> usize {
    runs.iter().filter_map(|run| run.blocks.iter().map(|keyed| keyed.block.bytes).max()).sum()
}

/// The pieces of each range. A range has more than one only where a group is larger than a piece.
pub fn cut(
    runs: Vec<SortedRun>,
    keys: &[Key],
    group_keys: Option<usize>,
    piece_bytes: usize,
) -> Vec<Vec<Piece>> {
    let keyed = |(run, block): (usize, usize)| &runs[run].blocks[block];
    let mut ends: Vec<_> = runs
        .iter()
        .enumerate()
        .flat_map(|(index, run)| (0..run.blocks.len()).map(move |block| (index, block)))
        .collect();
    ends.sort_by(|&first, &second| compare(&keyed(first).last_key, &keyed(second).last_key, keys));

    let (mut ranges, mut pieces, mut after, mut bytes) = (Vec::new(), Vec::new(), None, 0);
    // For each run, the blocks that lie wholly before the previous cut, and before the next.
    let (mut done, mut passed) = (vec![0; runs.len()], vec![0; runs.len()]);
    for (index, &end) in ends.iter().enumerate() {
        passed[end.0] += 1;
        bytes += keyed(end).block.bytes;
        let (key, next) = (&keyed(end).last_key, ends.get(index + 1));
        let group = &key[..group_keys.unwrap_or(0)];
        let ends_group = group_keys.is_some()
            && next.is_none_or(|&next| compare(group, &keyed(next).last_key, keys).is_ne());
        // A large group's range ends with it, so that its pieces are not followed by another's.
        if bytes < piece_bytes && next.is_some() && (!ends_group || pieces.is_empty()) {
            continue;
        }
        let through = Arc::new(if ends_group {
            Cut { key: group.to_vec(), block: (usize::MAX, 0) }
        } else {
            Cut { key: key.clone(), block: end }
        });
        let mut shares = Vec::new();
        for (run, (done, &passed)) in done.iter_mut().zip(&passed).enumerate() {
            let is_begun = runs[run]
                .blocks
                .get(passed)
                .is_some_and(|next| through.follows(&next.first_key, (run, passed), keys));
            shares.extend((*done..passed + usize::from(is_begun)).map(|block| Share {
                block: keyed((run, block)).block.clone(),
                place: (run, block),
                starts_earlier: block == *done,
                ends_later: block == passed,
            }));
            *done = passed;
        }
        pieces.push(Piece { after: after.replace(through.clone()), through, shares });
        if ends_group || group_keys.is_none() {
            ranges.push(std::mem::take(&mut pieces));
        }
        bytes = 0;
    }
    ranges
}
