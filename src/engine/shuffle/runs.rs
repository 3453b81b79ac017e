//! Sorted runs: rows in key order, which can be cut at any key.

use std::sync::Arc;

use crate::data::{Batch, Column, Size, Value};
use crate::engine::{Block, BlockWriter, MAX_BLOCK_ROWS};
use crate::error::Result;
use crate::jobs::Key;
use crate::memory::{Purpose, Reservation};

/// Reading a block takes some time and memory for each column, so a block of wide rows must be larger.
const MIN_BLOCK_BYTES_PER_COLUMN: usize = 256;

/// Rows in key order.
#[derive(Clone, Default)]
pub struct SortedRun {
    pub blocks: Vec<KeyedBlock>,
}

/// The keys at its two ends tell which ranges need a block, without reading it.
#[derive(Clone)]
pub struct KeyedBlock {
    pub block: Arc<Block>,
    /// `None` if there was no memory for them. They are then read from the block.
    end_keys: Option<Arc<EndKeys>>,
}

pub struct EndKeys {
    pub first: Vec<Value>,
    pub last: Vec<Value>,
    _reservation: Option<Reservation>,
}

impl EndKeys {
    fn of(batch: &Batch, keys: &[Key], reservation: Option<Reservation>) -> Arc<Self> {
        let first = key_of(batch, keys, 0);
        // A very long row has a block of its own. Its two keys then share their text.
        let last =
            if batch.row_count == 1 { first.clone() } else { key_of(batch, keys, batch.row_count - 1) };
        Arc::new(Self { first, last, _reservation: reservation })
    }
}

impl KeyedBlock {
    pub fn new(block: Arc<Block>, first: Vec<Value>, last: Vec<Value>) -> Self {
        Self { block, end_keys: Some(Arc::new(EndKeys { first, last, _reservation: None })) }
    }

    pub(super) fn has_keys_in_memory(&self) -> bool {
        self.end_keys.is_some()
    }

    pub fn end_keys(&self, keys: &[Key]) -> Result<Arc<EndKeys>> {
        match &self.end_keys {
            Some(end_keys) => Ok(end_keys.clone()),
            None => Ok(EndKeys::of(&self.block.read()?, keys, None)),
        }
    }
}

impl SortedRun {
    pub fn bytes(&self) -> usize {
        self.blocks.iter().map(|keyed| keyed.block.bytes).sum()
    }

    pub(super) fn largest_block(&self) -> usize {
        self.blocks.iter().map(|keyed| keyed.block.bytes).max().unwrap_or(0)
    }

    /// Appends these rows of a batch, which are in key order, as blocks.
    pub(super) fn append(
        &mut self,
        batch: &Batch,
        rows: &[u32],
        keys: &[Key],
        writer: &BlockWriter,
    ) -> Result<()> {
        let bytes = batch.bytes();
        let block_bytes = block_size(batch, writer.memory().block_size);
        let block_rows = rows_per_block(batch.row_count, bytes, block_bytes);
        // Ranges are cut at the ends of blocks. If all runs ended their blocks at the same keys, there would be
        // few places to cut. Therefore the first block gets a varying size, from a hash of the run's size.
        let first_block_rows = 1 + (bytes.wrapping_mul(0x9E37_79B9) >> 8) % block_rows;
        let (first, others) = rows.split_at(if rows.len() > block_rows { first_block_rows } else { 0 });
        for rows in first.chunks(block_rows).chain(others.chunks(block_rows)) {
            self.push_small_blocks(&batch.gather(rows), keys, writer, block_bytes)?;
        }
        Ok(())
    }

    /// Some rows may be much longer than the average.
    fn push_small_blocks(
        &mut self,
        batch: &Batch,
        keys: &[Key],
        writer: &BlockWriter,
        block_bytes: usize,
    ) -> Result<()> {
        match batch.bytes() / block_bytes {
            count @ 3.. if batch.row_count > 1 => batch
                .cut(count)
                .try_for_each(|(_, rows)| self.push_small_blocks(&rows, keys, writer, block_bytes)),
            _ => self.push_block(batch, keys, writer),
        }
    }

    /// Appends a batch, which is not empty, as one block.
    pub fn push_block(&mut self, batch: &Batch, keys: &[Key], writer: &BlockWriter) -> Result<()> {
        const OVERHEAD: usize = 128;
        let ends = [0, batch.row_count as u32 - 1];
        let end_rows: Vec<_> = keys.iter().map(|key| batch.columns[key.column].gather(&ends)).collect();
        let bytes = Size::of(&end_rows, ends.len(), usize::MAX).boxed_bytes() + OVERHEAD;
        let reservation = writer.memory().try_reserve(Purpose::EndKeys, bytes);
        let end_keys = reservation.map(|reservation| EndKeys::of(batch, keys, Some(reservation)));
        self.blocks.push(KeyedBlock { block: writer.write(batch)?, end_keys });
        Ok(())
    }
}

/// The size of a block for rows like these.
pub(super) fn block_size(batch: &Batch, usual_size: usize) -> usize {
    /// Up to this many columns, the usual size is enough, however small it is.
    const FEW_COLUMNS: usize = 16;
    let columns = batch.columns.iter().filter(|column| !matches!(column, Column::Constant(_))).count();
    usual_size.max(MIN_BLOCK_BYTES_PER_COLUMN * columns.saturating_sub(FEW_COLUMNS))
}

/// Sorting takes about this much memory for each row, however small the row is. Each key gets a number to be sorted by.
pub(super) fn sort_bytes_per_row(keys: &[Key]) -> usize {
    16 + 16 * keys.len().max(1)
}

/// How many bytes of rows can be read and sorted in `memory`, if the work on `bytes` of them takes `extra_bytes` more.
pub(super) fn bytes_to_sort_within(memory: usize, bytes: usize, extra_bytes: usize) -> usize {
    (memory as f64 * bytes as f64 / (2 * bytes + extra_bytes + 1) as f64) as usize
}

/// How many rows make a block of about `block_bytes`, if `rows` of them take `bytes`.
pub(super) fn rows_per_block(rows: usize, bytes: usize, block_bytes: usize) -> usize {
    (block_bytes as u64 * rows as u64 / bytes.max(1) as u64).clamp(1, MAX_BLOCK_ROWS as u64) as usize
}

pub(super) fn key_of(batch: &Batch, keys: &[Key], row: usize) -> Vec<Value> {
    keys.iter().map(|key| batch.columns[key.column].value(row)).collect()
}
