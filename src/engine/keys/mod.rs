//! Numbers the distinct keys of rows, from 0 in the order they are first seen.
//!
//! A general hash table stalls on each key until its bucket arrives from memory. This one takes many keys
//! through each step of the search together, with no branch on the outcome, so that the processor has
//! many loads in flight at once. Only the keys that turn out to be new then take the usual way.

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
    /// Indexes into `words`, or 0 where empty. Kept sparse, so that most keys are in their home slot.
    slots: Vec<u32>,
    /// A placeholder, then each group's key. Frequent keys come early, and so share cache lines.
    words: Vec<Word>,
    /// The bytes of the long keys, and where each starts by the index of its word.
    long: Vec<u8>,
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
        let (hasher, mut words) = (RandomState::default(), Vec::with_capacity(keys + 1));
        words.push(Word::PLACEHOLDER);
        let (slots, seeds) = (
            vec![0; slots_for(2 * keys + 1).next_power_of_two()],
            [0u8, 1].map(|byte| hasher.hash_one(byte)),
        );
        Self { slots, words, long: Vec::new(), long_starts: Vec::new(), hasher, seeds }
    }

    /// Forgets all keys, but stays large enough for as many again.
    pub fn clear(&mut self) {
        self.slots.fill(0);
        self.words.truncate(1);
        self.long.clear();
        self.long_starts.clear();
    }

    pub fn groups(&self) -> usize {
        self.words.len() - 1
    }

    /// Counts the slots that these keys need, since a cleared table must not pass for a full one.
    pub fn bytes(&self) -> usize {
        (size_of::<Word>() + 16) * self.words.len()
            + self.long.len()
            + size_of::<usize>() * self.long_starts.len()
    }

    /// Each row's group, and the rows that began a new one.
    pub fn intern(&mut self, columns: &[Column], rows: usize) -> (Vec<u32>, Vec<u32>) {
        let (mut groups, mut new_rows) = (vec![0; rows], Vec::new());
        if columns.is_empty() {
            new_rows.extend((rows > 0 && self.groups() == 0).then_some(0));
            self.words.extend(new_rows.iter().map(|_| Word::PLACEHOLDER));
            return (groups, new_rows);
        }
        let mut keys = Keys::new(columns);
        for (first, groups) in (0..).step_by(STRIDE).zip(groups.chunks_mut(STRIDE)) {
            keys.read(first..first + groups.len(), &self.hasher);
            for offset in self.search_together(&keys, groups) {
                let (word, bytes) = (keys.words[offset], keys.long_bytes(offset));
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
        let (mut groups, mut keys) =
            (vec![if self.groups() == 0 { ABSENT } else { 0 }; rows], Keys::new(columns));
        for (first, groups) in
            (0..).step_by(STRIDE).zip(groups.chunks_mut(STRIDE)).filter(|_| !columns.is_empty())
        {
            keys.read(first..first + groups.len(), &self.hasher);
            self.search_together(&keys, groups);
        }
        groups
    }

    /// Fills in each key's group, and lists the keys that are [`ABSENT`]. A slot's content is a group plus 1.
    fn search_together(&self, keys: &Keys, groups: &mut [u32]) -> Vec<usize> {
        let (slots, known, words) = (&self.slots[..], &self.words[..], &keys.words[..groups.len()]);
        let (last_slot, seeds) = (slots.len() - 1, self.seeds);
        if slots.len() <= CACHED_SLOTS {
            groups
                .iter_mut()
                .zip(words)
                .for_each(|(found, word)| *found = slots[word.hash(seeds) & last_slot]);
        } else {
            for (slot, word) in groups.iter_mut().zip(words) {
                *slot = (word.hash(seeds) & last_slot) as u32;
                prefetch(slots, *slot as usize);
            }
            for found in groups.iter_mut() {
                *found = slots[*found as usize];
                prefetch(known, *found as usize);
            }
        }
        let (mut open, mut count) = ([0u16; STRIDE], 0);
        for (offset, (found, word)) in groups.iter_mut().zip(words).enumerate() {
            open[count % STRIDE] = offset as u16;
            count += usize::from(known[*found as usize] != *word);
            *found = found.wrapping_sub(1);
        }
        let mut doubtful: Vec<_> = open[..count].iter().map(|&offset| usize::from(offset)).collect();

        // A key whose slot holds another tries the next one, until it meets itself or an empty slot.
        for distance in 1.. {
            for offset in open[..count].iter().map(|&offset| usize::from(offset)) {
                let next = slots[words[offset].hash(seeds).wrapping_add(distance) & last_slot];
                prefetch(known, next as usize);
                groups[offset] = next.wrapping_sub(1) | u32::from(groups[offset] == ABSENT).wrapping_neg();
            }
            for position in 0..std::mem::take(&mut count) {
                let offset = usize::from(open[position]);
                open[count % STRIDE] = offset as u16;
                count += usize::from(
                    (groups[offset] != ABSENT)
                        & (known[groups[offset].wrapping_add(1) as usize] != words[offset]),
                );
            }
            if count == 0 {
                break;
            }
        }

        let long = || keys.long().iter().map(|&offset| groups[offset].wrapping_add(1) as usize);
        long().for_each(|index| prefetch(&self.long_starts, index));
        long().filter_map(|index| self.long_starts.get(index)).for_each(|&start| prefetch(&self.long, start));
        for &offset in keys.long() {
            let bytes = keys.long_bytes(offset);
            if groups[offset] != ABSENT && !self.has_bytes(groups[offset] as usize + 1, bytes) {
                groups[offset] = self.search(words[offset], bytes).unwrap_or(ABSENT);
                doubtful.push(offset);
                doubtful.sort_unstable();
                doubtful.dedup();
            }
        }
        doubtful.retain(|&offset| groups[offset] == ABSENT);
        doubtful
    }

    /// Whether a long key whose word is that at `index` really is that key.
    #[inline]
    fn has_bytes(&self, index: usize, bytes: &[u8]) -> bool {
        self.long[self.long_starts[index]..].starts_with(bytes)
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
            self.long_starts.resize(index + 1, self.long.len());
            self.long.extend_from_slice(bytes);
        }
        if slots_for(index) > self.slots.len() {
            self.grow();
        }
        index as u32 - 1
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; self.slots.len() * 2];
        let last_slot = self.slots.len() - 1;
        for (index, word) in self.words.iter().enumerate().skip(1) {
            if let Some(later) = self.words.get(index + 32) {
                prefetch(&self.slots, later.hash(self.seeds) & last_slot);
            }
            let mut slot = word.hash(self.seeds) & last_slot;
            while self.slots[slot] != 0 {
                slot = (slot + 1) & last_slot;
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
