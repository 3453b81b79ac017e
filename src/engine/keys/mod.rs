//! Numbers the distinct keys of rows, from 0 in the order they are first seen.
//!
//! This is a hash table with linear probing. A general one waits for memory once for each key. This one
//! takes many keys through each step of the search together, with no branch on the outcome, so that the
//! processor waits for many of them at the same time. Only new keys are then handled one by one.

mod words;

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use self::words::{Keys, STRIDE, Word};
use crate::data::{Column, prefetch};

/// What [`KeyTable::find`] gives for a key that is not there.
pub const ABSENT: u32 = u32::MAX;

/// So many slots stay in the processor's cache.
const CACHED_SLOTS: usize = 1 << 16;

pub struct KeyTable {
    /// Each slot holds an index into `words`, or 0 if it is empty. Few slots are used, so that most keys
    /// are found in the first slot that is tried.
    slots: Vec<u32>,
    /// A placeholder, then each group's key. Frequent keys come early, and so share cache lines.
    words: Vec<Word>,
    /// The bytes of the long keys.
    long_bytes: Vec<u8>,
    /// For the index of each word, where its key starts in `long_bytes`.
    long_starts: Vec<usize>,
    hasher: RandomState,
    seeds: [u64; 2],
}

impl Default for KeyTable {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl KeyTable {
    pub fn with_capacity(keys: usize) -> Self {
        let hasher = RandomState::default();
        let mut words = Vec::with_capacity(keys + 1);
        words.push(Word::PLACEHOLDER);
        Self {
            slots: vec![0; slots_for(2 * keys + 1).next_power_of_two()],
            words,
            long_bytes: Vec::new(),
            long_starts: Vec::new(),
            seeds: [0u8, 1].map(|byte| hasher.hash_one(byte)),
            hasher,
        }
    }

    /// Forgets all keys, but stays large enough for as many again.
    pub fn clear(&mut self) {
        self.slots.fill(0);
        self.words.truncate(1);
        self.long_bytes.clear();
        self.long_starts.clear();
    }

    pub fn groups(&self) -> usize {
        self.words.len() - 1
    }

    /// It counts only the slots that the present keys need, so that a cleared table does not look full.
    pub fn bytes(&self) -> usize {
        (size_of::<Word>() + 16) * self.words.len()
            + self.long_bytes.len()
            + size_of::<usize>() * self.long_starts.len()
    }

    /// Adds the keys in these columns. Gives each row's group, and the rows that started a new group.
    pub fn intern(&mut self, columns: &[Column], rows: usize) -> (Vec<u32>, Vec<u32>) {
        let mut groups = vec![0; rows];
        let mut new_rows = Vec::new();
        if columns.is_empty() {
            // Without a key, all rows are in one group.
            if rows > 0 && self.groups() == 0 {
                new_rows.push(0);
                self.words.push(Word::PLACEHOLDER);
            }
            return (groups, new_rows);
        }
        let mut keys = Keys::new(columns);
        for (first, groups) in (0..).step_by(STRIDE).zip(groups.chunks_mut(STRIDE)) {
            keys.read(first..first + groups.len(), &self.hasher);
            for offset in self.search_together(&keys, groups) {
                let word = keys.words[offset];
                let bytes = keys.long_bytes(offset);
                groups[offset] = self.search(word, bytes).unwrap_or_else(|slot| {
                    new_rows.push((first + offset) as u32);
                    self.insert(slot, word, bytes)
                });
            }
        }
        (groups, new_rows)
    }

    /// Each row's group, or [`ABSENT`].
    pub fn find(&self, columns: &[Column], rows: usize) -> Vec<u32> {
        let mut groups = vec![if self.groups() == 0 { ABSENT } else { 0 }; rows];
        if columns.is_empty() {
            return groups;
        }
        let mut keys = Keys::new(columns);
        for (first, groups) in (0..).step_by(STRIDE).zip(groups.chunks_mut(STRIDE)) {
            keys.read(first..first + groups.len(), &self.hasher);
            self.search_together(&keys, groups);
        }
        groups
    }

    /// Fills in the group of each key, and lists the positions of the keys that are [`ABSENT`].
    ///
    /// A slot holds its group plus 1, and an empty slot holds 0. So subtracting 1 gives the group or [`ABSENT`].
    fn search_together(&self, keys: &Keys, groups: &mut [u32]) -> Vec<usize> {
        let slots = &self.slots[..];
        let stored = &self.words[..];
        let words = &keys.words[..groups.len()];
        let slot_mask = slots.len() - 1;
        let seeds = self.seeds;

        // Read the first slot of every key. A large table is asked for all the slots before any is read.
        if slots.len() <= CACHED_SLOTS {
            for (found, word) in groups.iter_mut().zip(words) {
                *found = slots[word.hash(seeds) & slot_mask];
            }
        } else {
            for (slot, word) in groups.iter_mut().zip(words) {
                *slot = (word.hash(seeds) & slot_mask) as u32;
                prefetch(slots, *slot as usize);
            }
            for found in groups.iter_mut() {
                *found = slots[*found as usize];
                prefetch(stored, *found as usize);
            }
        }

        // List the keys that were not in that slot. To avoid a branch, every key is written to the list, but
        // the count grows only for those. `% STRIDE` changes nothing, and saves a bounds check.
        let mut missed = [0u16; STRIDE];
        let mut count = 0;
        for (offset, (found, word)) in groups.iter_mut().zip(words).enumerate() {
            missed[count % STRIDE] = offset as u16;
            count += usize::from(stored[*found as usize] != *word);
            *found = found.wrapping_sub(1);
        }
        let mut maybe_absent: Vec<_> = missed[..count].iter().map(|&offset| usize::from(offset)).collect();

        // Each of these keys tries the next slot, until it finds itself or an empty slot.
        for distance in 1.. {
            for offset in missed[..count].iter().map(|&offset| usize::from(offset)) {
                let next = slots[words[offset].hash(seeds).wrapping_add(distance) & slot_mask];
                prefetch(stored, next as usize);
                // All bits are set for a key that has met an empty slot already, so it stays absent.
                let stays_absent = u32::from(groups[offset] == ABSENT).wrapping_neg();
                groups[offset] = next.wrapping_sub(1) | stays_absent;
            }
            for position in 0..std::mem::take(&mut count) {
                let offset = usize::from(missed[position]);
                let is_other_key = stored[groups[offset].wrapping_add(1) as usize] != words[offset];
                missed[count % STRIDE] = offset as u16;
                count += usize::from((groups[offset] != ABSENT) & is_other_key);
            }
            if count == 0 {
                break;
            }
        }

        // The word of a long key is only a hash, so its bytes are compared too.
        let long_indexes =
            || keys.long_offsets().iter().map(|&offset| groups[offset].wrapping_add(1) as usize);
        for index in long_indexes() {
            prefetch(&self.long_starts, index);
        }
        for &start in long_indexes().filter_map(|index| self.long_starts.get(index)) {
            prefetch(&self.long_bytes, start);
        }
        for &offset in keys.long_offsets() {
            let bytes = keys.long_bytes(offset);
            if groups[offset] != ABSENT && !self.has_bytes(groups[offset] as usize + 1, bytes) {
                groups[offset] = self.search(words[offset], bytes).unwrap_or(ABSENT);
                if let Err(position) = maybe_absent.binary_search(&offset) {
                    maybe_absent.insert(position, offset);
                }
            }
        }
        maybe_absent.retain(|&offset| groups[offset] == ABSENT);
        maybe_absent
    }

    /// Whether the long key at `index` has these bytes. Its length is in its word, which was compared before.
    #[inline]
    fn has_bytes(&self, index: usize, bytes: &[u8]) -> bool {
        self.long_bytes[self.long_starts[index]..].starts_with(bytes)
    }

    /// A key's group, or the empty slot where it belongs. `bytes` is empty for a short key.
    #[inline(always)]
    fn search(&self, word: Word, bytes: &[u8]) -> Result<u32, usize> {
        let mut slot = word.hash(self.seeds);
        loop {
            slot &= self.slots.len() - 1;
            match self.slots[slot] as usize {
                0 => return Err(slot),
                index if self.words[index] == word && (bytes.is_empty() || self.has_bytes(index, bytes)) => {
                    return Ok(index as u32 - 1);
                }
                _ => slot += 1,
            }
        }
    }

    #[inline]
    fn insert(&mut self, slot: usize, word: Word, bytes: &[u8]) -> u32 {
        let index = self.words.len();
        self.slots[slot] = index as u32;
        self.words.push(word);
        if !bytes.is_empty() {
            self.long_starts.resize(index + 1, self.long_bytes.len());
            self.long_bytes.extend_from_slice(bytes);
        }
        if slots_for(index) > self.slots.len() {
            self.grow();
        }
        index as u32 - 1
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; self.slots.len() * 2];
        let slot_mask = self.slots.len() - 1;
        for (index, word) in self.words.iter().enumerate().skip(1) {
            if let Some(later) = self.words.get(index + 32) {
                prefetch(&self.slots, later.hash(self.seeds) & slot_mask);
            }
            let mut slot = word.hash(self.seeds) & slot_mask;
            while self.slots[slot] != 0 {
                slot = (slot + 1) & slot_mask;
            }
            self.slots[slot] = index as u32;
        }
    }
}

/// While the slots fit in the cache anyway, having many more than keys costs nothing.
fn slots_for(keys: usize) -> usize {
    (keys * 32).min(CACHED_SLOTS).max(keys * 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Value;

    #[test]
    fn numbers_keys_as_a_plain_map_does() {
        let mut random = fastrand::Rng::with_seed(4);
        for width in [1, 1, 2] {
            let (mut table, mut plain) = (KeyTable::default(), std::collections::BTreeMap::new());
            for batch in 0..40 {
                let mut cell = || match random.usize(0..24) {
                    0 => Value::Null,
                    1 if batch % 2 == 0 => Value::integer(random.i64(-9..9)),
                    length => {
                        Value::text(&format!("{}{}", "\0".repeat(length - 1), random.u16(..400))[..length])
                    }
                };
                let rows: Vec<Vec<_>> = (0..700).map(|_| (0..width).map(|_| cell()).collect()).collect();
                let columns = crate::data::Batch::from_rows(width, &rows).columns;
                let known: Vec<_> =
                    rows.iter().map(|row| plain.get(row).copied().unwrap_or(ABSENT)).collect();
                assert_eq!(table.find(&columns, rows.len()), known);
                let number = |row: &Vec<Value>| {
                    let next = plain.len() as u32;
                    *plain.entry(row.clone()).or_insert(next)
                };
                assert_eq!(table.intern(&columns, rows.len()).0, rows.iter().map(number).collect::<Vec<_>>());
            }
        }
    }
}
