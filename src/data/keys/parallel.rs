//! Fills a key table on all threads, for a join.
//!
//! First the key of every row is listed, also if an earlier row has it. Then all threads put those keys into
//! the slots at the same time. So a key's group is the number of one of its rows.

use std::sync::atomic::AtomicU32;

use super::packed::{KEYS_PER_LOOKUP, KeyBatch, PackedKey};
use super::slots::Slots;
use super::{ABSENT, KeyTable};
use crate::data::Column;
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
                long_bytes.extend_from_slice(keys.bytes(offset));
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
        let slots = Slots::new(groups.len(), groups.len());
        threads.map(groups.chunks_mut(ROWS_PER_TASK).enumerate(), |(task, groups)| {
            for (index, group) in (1 + task * ROWS_PER_TASK..).zip(groups) {
                if let Some(later) = table.packed_keys.get(index + LOOK_AHEAD) {
                    slots.prefetch(later.hash(table.seeds));
                }
                if table.packed_keys[index] != PackedKey::PLACEHOLDER {
                    *group = table.claim_slot(&slots, index) - 1;
                }
            }
        });
        table.slots = slots.finish();
        (table, groups)
    }
}

impl KeyTable {
    /// Puts the key at `index` into a slot, unless an equal key has one. Returns the index that the slot holds.
    #[inline]
    fn claim_slot(&self, slots: &Slots<AtomicU32>, index: usize) -> u32 {
        let key = self.packed_keys[index];
        slots.claim(key.hash(self.seeds), index as u32, |other| {
            let has_same_bytes =
                |length| self.has_bytes(other, &self.long_bytes[self.long_starts[index]..][..length]);
            self.packed_keys[other] == key && key.long_length().is_none_or(has_same_bytes)
        })
    }
}
