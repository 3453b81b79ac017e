//! Fills a key table on all threads, for a join.
//!
//! First the key of every row is listed, also if an earlier row has it. Then all threads put those keys into
//! the slots at the same time. So a key's group is the number of one of its rows.

use std::sync::atomic::{AtomicU32, Ordering};

use super::packed::{KEYS_PER_LOOKUP, KeyBatch, PackedKey};
use super::{ABSENT, KeyTable, slots_for};
use crate::data::{Column, prefetch};
use crate::threads::Threads;

const ROWS_PER_TASK: usize = 1 << 15;

/// While one key is put in, the slot of the key this far ahead is prefetched.
const LOOK_AHEAD: usize = 16;

pub struct ParallelKeyTableBuilder {
    /// It has no slots in use yet.
    table: KeyTable,
}

impl ParallelKeyTableBuilder {
    pub fn with_capacity(rows: usize) -> Self {
        let mut table = KeyTable::default();
        table.packed_keys.reserve_exact(rows);
        Self { table }
    }

    /// Lists the keys of some rows. Unless nulls match, a key that has a null in it is left out.
    pub fn add(&mut self, columns: &[Column], rows: usize, nulls_match: bool) {
        let KeyTable { packed_keys, long_bytes, long_starts, hasher, .. } = &mut self.table;
        let first_index = packed_keys.len();
        let mut keys = KeyBatch::new(columns);
        for first in (0..rows).step_by(KEYS_PER_LOOKUP) {
            let count = KEYS_PER_LOOKUP.min(rows - first);
            keys.read(first..first + count, hasher);
            for &offset in keys.long_offsets() {
                long_starts.resize(packed_keys.len() + offset + 1, long_bytes.len());
                long_bytes.extend_from_slice(keys.long_bytes(offset));
            }
            packed_keys.extend_from_slice(&keys.packed_keys[..count]);
        }
        if !nulls_match {
            for column in columns {
                for row in (0..rows).filter(|&row| column.is_null(row)) {
                    packed_keys[first_index + row] = PackedKey::PLACEHOLDER;
                }
            }
        }
    }

    /// Gives the table, and the group of each row. A row that was left out has the group [`ABSENT`].
    pub fn finish(self, threads: &dyn Threads) -> (KeyTable, Vec<u32>) {
        let mut table = self.table;
        let mut groups = vec![ABSENT; table.group_count()];
        let slot_count = slots_for(groups.len() + 1).next_power_of_two();
        let slots: Vec<AtomicU32> = (0..slot_count).map(|_| AtomicU32::new(0)).collect();
        threads.map(groups.chunks_mut(ROWS_PER_TASK).enumerate(), |(task, groups)| {
            for (index, group) in (1 + task * ROWS_PER_TASK..).zip(groups) {
                if let Some(later) = table.packed_keys.get(index + LOOK_AHEAD) {
                    prefetch(&slots, later.hash(table.seeds) & (slot_count - 1));
                }
                if table.packed_keys[index] != PackedKey::PLACEHOLDER {
                    *group = table.claim_slot(&slots, index) - 1;
                }
            }
        });
        table.slots = slots.into_iter().map(AtomicU32::into_inner).collect();
        (table, groups)
    }
}

impl KeyTable {
    /// Puts the key at `index` into a slot, unless an equal key has one. Returns the index that the slot holds.
    #[inline]
    fn claim_slot(&self, slots: &[AtomicU32], index: usize) -> u32 {
        let key = self.packed_keys[index];
        let mut slot = key.hash(self.seeds);
        loop {
            slot &= slots.len() - 1;
            let mut other = slots[slot].load(Ordering::Relaxed);
            if other == 0 {
                match slots[slot].compare_exchange(0, index as u32, Ordering::Relaxed, Ordering::Relaxed) {
                    Ok(_) => return index as u32,
                    Err(faster) => other = faster,
                }
            }
            let has_same_bytes = |length| {
                self.has_bytes(other as usize, &self.long_bytes[self.long_starts[index]..][..length])
            };
            if self.packed_keys[other as usize] == key && key.long_length().is_none_or(has_same_bytes) {
                return other;
            }
            slot += 1;
        }
    }
}
