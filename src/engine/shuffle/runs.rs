//! Sorted runs: rows in key order, which can be cut at any key.

use std::sync::Arc;

use crate::data::{Batch, Value};
use crate::engine::{Block, BlockWriter, MAX_BLOCK_ROWS};
use crate::error::Result;
use crate::jobs::Key;

/// Rows in key order.
#[derive(Default)]
pub struct SortedRun {
    pub blocks: Vec<KeyedBlock>,
}

/// The keys at its two ends tell which ranges need a block, without reading it.
pub struct KeyedBlock {
    pub block: Arc<Block>,
    pub first_key: Vec<Value>,
    pub last_key: Vec<Value>,
}

impl SortedRun {
    pub fn bytes(&self) -> usize {
        self.blocks.iter().map(|keyed| keyed.block.bytes).sum()
    }

    /// Appends these rows of a batch, which are in key order, as blocks of about `block_bytes`.
    pub(super) fn append(
        &mut self,
        batch: &Batch,
        rows: &[u32],
        keys: &[Key],
        writer: &BlockWriter,
        block_bytes: usize,
    ) -> Result<()> {
        let bytes = batch.bytes();
        let block_rows = rows_per_block(batch.row_count, bytes, block_bytes);
        // Ranges are cut at the ends of blocks. If all runs ended their blocks at the same keys, there would be
        // few places to cut. Therefore the first block gets a varying size, from a hash of the run's size.
        let first_block_rows = 1 + (bytes.wrapping_mul(0x9E37_79B9) >> 8) % block_rows;
        let (first, others) = rows.split_at(if rows.len() > block_rows { first_block_rows } else { 0 });
        for rows in first.chunks(block_rows).chain(others.chunks(block_rows)) {
            self.push_block(&batch.gather(rows), keys, writer)?;
        }
        Ok(())
    }

    /// Appends a batch, which is not empty, as one block.
    pub fn push_block(&mut self, batch: &Batch, keys: &[Key], writer: &BlockWriter) -> Result<()> {
        self.blocks.push(KeyedBlock {
            block: writer.write(batch)?,
            first_key: key_of(batch, keys, 0),
            last_key: key_of(batch, keys, batch.row_count - 1),
        });
        Ok(())
    }
}

/// How many rows make a block of about `block_bytes`, if `rows` of them take `bytes`.
pub(super) fn rows_per_block(rows: usize, bytes: usize, block_bytes: usize) -> usize {
    (block_bytes * rows / bytes.max(1)).clamp(1, MAX_BLOCK_ROWS)
}

pub(super) fn key_of(batch: &Batch, keys: &[Key], row: usize) -> Vec<Value> {
    keys.iter().map(|key| batch.columns[key.column].value(row)).collect()
}
