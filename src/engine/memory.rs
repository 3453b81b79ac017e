//! How the budget of `--memory` is divided.

use std::sync::atomic::{AtomicUsize, Ordering};

/// All sizes are in bytes.
#[derive(Debug)]
pub struct Memory {
    pub limit: usize,
    /// The rows that one thread may work on at a time. Sorting them takes a few times as much.
    pub per_thread: usize,
    pub block_size: usize,
    /// The results that may wait for their turn, on all threads together.
    pub reorder_buffer: usize,
    /// The most buckets that a shuffle has.
    pub max_buckets: usize,
    /// A join whose right side needs a larger table is done with a shuffle.
    pub max_join_table: usize,
    /// Blocks go to disk when those in memory take this much.
    max_in_blocks: usize,
    in_blocks: AtomicUsize,
}

impl Memory {
    /// A reduce task reads the blocks at its ends whole, to use a part of each. So blocks are kept small.
    pub fn for_threads(limit: usize, threads: usize) -> Self {
        Self { max_buckets: (16 * threads).max(256), ..Self::new(limit, threads, 24 << 10) }
    }

    /// A task on a cluster has one thread. Its blocks are larger, because the cluster spends time on each.
    /// It cannot agree on splitters with the other tasks, so it has one bucket.
    pub fn for_cluster_task(limit: usize) -> Self {
        Self::new(limit, 1, 128 << 10)
    }

    fn new(limit: usize, threads: usize, max_block_size: usize) -> Self {
        let per_thread = (limit / 6 / threads).min(256 << 20);
        Self {
            limit,
            per_thread,
            block_size: (per_thread / 256).clamp(256, max_block_size),
            reorder_buffer: (limit / 4).min(threads.saturating_mul(256 << 20)),
            max_buckets: 1,
            max_join_table: limit / 4,
            max_in_blocks: limit / 4,
            in_blocks: AtomicUsize::new(0),
        }
    }

    /// Takes memory for a block, if the budget has enough left.
    pub(super) fn try_reserve(&self, bytes: usize) -> bool {
        let add = |taken: usize| if taken + bytes <= self.max_in_blocks { Some(taken + bytes) } else { None };
        self.in_blocks.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
    }

    pub(super) fn release(&self, bytes: usize) {
        self.in_blocks.fetch_sub(bytes, Ordering::Relaxed);
    }
}
