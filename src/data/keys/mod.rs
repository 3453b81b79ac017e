//! Numbers the distinct keys of rows, from 0 in the order they are first seen.
//!
//! This is a hash table with linear probing. An ordinary one looks up one key, and waits until its slot
//! arrives from RAM. This one looks up 512 keys together, so that the waits overlap.

mod dense;
mod encode;
mod packed;
mod parallel;
mod repeats;

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use self::dense::DenseIndex;
use self::packed::{KEYS_PER_LOOKUP, KeyBatch, PackedKey};
pub use self::parallel::ParallelKeyTableBuilder;
use self::repeats::{find_runs, repeat_for_runs};
use crate::data::{Column, pick, prefetch, rows_where};

/// What [`KeyTable::find`] gives for a key that is not there.
pub const ABSENT: u32 = u32::MAX;

/// This many slots stay in the processor's cache.
const CACHED_SLOTS: usize = 1 << 16;

/// A key has two slots of 4 bytes, and up to four just after the table has doubled.
const SLOT_BYTES_PER_KEY: usize = 16;

/// For fewer rows, a [`DenseIndex`] costs more to set up than it saves.
const MIN_DENSE_ROWS: usize = 256;

/// What [`KeyTable::find_or_add`] found for a batch.
pub struct Lookup {
    pub group_of_row: Vec<u32>,
    pub rows_with_new_keys: Vec<u32>,
}

pub struct KeyTable {
    /// Each slot holds an index into `packed_keys`, or 0 if it is empty. Few slots are used, so that most keys
    /// are found in the first slot that is tried.
    slots: Vec<u32>,
    /// A placeholder, then each group's key. Frequent keys come early, and so share cache lines.
    packed_keys: Vec<PackedKey>,
    /// The bytes of the long keys.
    long_bytes: Vec<u8>,
    /// For the index of each packed key, where its key starts in `long_bytes`.
    long_starts: Vec<usize>,
    hasher: RandomState,
    seeds: [u64; 2],
    dense: DenseIndex,
}

impl Default for KeyTable {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl KeyTable {
    pub fn with_capacity(keys: usize) -> Self {
        let hasher = RandomState::default();
        let mut packed_keys = Vec::with_capacity(keys + 1);
        packed_keys.push(PackedKey::PLACEHOLDER);
        Self {
            slots: vec![0; slots_for(2 * keys + 1).next_power_of_two()],
            packed_keys,
            long_bytes: Vec::new(),
            long_starts: Vec::new(),
            seeds: [0u8, 1].map(|byte| hasher.hash_one(byte)),
            hasher,
            dense: DenseIndex::default(),
        }
    }

    /// Forgets all keys, but stays large enough for as many again.
    pub fn clear(&mut self) {
        self.slots.fill(0);
        self.packed_keys.truncate(1);
        self.long_bytes.clear();
        self.long_starts.clear();
        self.dense = DenseIndex::default();
    }

    pub fn group_count(&self) -> usize {
        self.packed_keys.len() - 1
    }

    /// It counts only the slots that the present keys need, so that a cleared table does not look full.
    pub fn bytes(&self) -> usize {
        (size_of::<PackedKey>() + SLOT_BYTES_PER_KEY) * self.packed_keys.len()
            + self.long_bytes.len()
            + size_of::<usize>() * self.long_starts.len()
    }

    /// Finds the group of each row. A key that is not in the table yet starts a new group.
    pub fn find_or_add(&mut self, columns: &[Column], rows: usize) -> Lookup {
        if rows >= MIN_DENSE_ROWS
            && !columns.is_empty()
            && let Some(positions) = self.dense.positions(columns, rows)
        {
            return self.find_or_add_dense(columns, &positions);
        }
        let Some(starts_run) = find_runs(columns, rows) else {
            return self.find_or_add_hashed(columns, rows);
        };
        let first_rows = rows_where(&starts_run);
        let found = self.find_or_add_hashed(&gather_all(columns, &first_rows), first_rows.len());
        Lookup {
            group_of_row: repeat_for_runs(&found.group_of_row, &starts_run),
            rows_with_new_keys: pick(&first_rows, &found.rows_with_new_keys),
        }
    }

    /// Hashes only the first row of each position that the dense index does not know yet.
    fn find_or_add_dense(&mut self, columns: &[Column], positions: &[u32]) -> Lookup {
        let mut group_of_row = pick(&self.dense.groups, positions);
        if !group_of_row.contains(&ABSENT) {
            return Lookup { group_of_row, rows_with_new_keys: Vec::new() };
        }
        let mut unknown_rows = Vec::new();
        for (row, &position) in (0..).zip(positions) {
            let group = &mut self.dense.groups[position as usize];
            if *group == ABSENT {
                // Any other value will do until the real group is known.
                *group = 0;
                unknown_rows.push(row);
            }
        }
        let found = self.find_or_add_hashed(&gather_all(columns, &unknown_rows), unknown_rows.len());
        for (&row, group) in unknown_rows.iter().zip(found.group_of_row) {
            self.dense.groups[positions[row as usize] as usize] = group;
        }
        group_of_row = pick(&self.dense.groups, positions);
        Lookup { group_of_row, rows_with_new_keys: pick(&unknown_rows, &found.rows_with_new_keys) }
    }

    fn find_or_add_hashed(&mut self, columns: &[Column], rows: usize) -> Lookup {
        let mut groups = vec![0; rows];
        let mut new_rows = Vec::new();
        if columns.is_empty() {
            // Without a key, all rows are in one group.
            if rows > 0 && self.group_count() == 0 {
                new_rows.push(0);
                self.packed_keys.push(PackedKey::PLACEHOLDER);
            }
            return Lookup { group_of_row: groups, rows_with_new_keys: new_rows };
        }
        let mut keys = KeyBatch::new(columns);
        for (first, groups) in (0..).step_by(KEYS_PER_LOOKUP).zip(groups.chunks_mut(KEYS_PER_LOOKUP)) {
            keys.read(first..first + groups.len(), &self.hasher);
            for offset in self.search_together(&keys, groups) {
                let key = keys.packed_keys[offset];
                let bytes = keys.long_bytes(offset);
                groups[offset] = match self.search(key, bytes) {
                    Ok(group) => group,
                    Err(empty_slot) => {
                        new_rows.push((first + offset) as u32);
                        self.insert(empty_slot, key, bytes)
                    }
                };
            }
        }
        Lookup { group_of_row: groups, rows_with_new_keys: new_rows }
    }

    /// Each row's group, or [`ABSENT`].
    pub fn find(&self, columns: &[Column], rows: usize) -> Vec<u32> {
        let Some(starts_run) = find_runs(columns, rows) else { return self.find_hashed(columns, rows) };
        let first_rows = rows_where(&starts_run);
        repeat_for_runs(&self.find_hashed(&gather_all(columns, &first_rows), first_rows.len()), &starts_run)
    }

    fn find_hashed(&self, columns: &[Column], rows: usize) -> Vec<u32> {
        let mut groups = vec![if self.group_count() == 0 { ABSENT } else { 0 }; rows];
        if columns.is_empty() {
            return groups;
        }
        let mut keys = KeyBatch::new(columns);
        for (first, groups) in (0..).step_by(KEYS_PER_LOOKUP).zip(groups.chunks_mut(KEYS_PER_LOOKUP)) {
            keys.read(first..first + groups.len(), &self.hasher);
            self.search_together(&keys, groups);
        }
        groups
    }

    /// Fills in the group of each key, and lists the offsets of the keys that are [`ABSENT`].
    fn search_together(&self, keys: &KeyBatch, groups: &mut [u32]) -> Vec<usize> {
        let packed_keys = &keys.packed_keys[..groups.len()];
        self.read_first_slots(packed_keys, groups);
        let mut maybe_absent = self.probe_further(packed_keys, groups);
        self.check_long_keys(keys, groups, &mut maybe_absent);
        maybe_absent.retain(|&offset| groups[offset] == ABSENT);
        maybe_absent
    }

    /// Copies the content of each key's first slot to `contents`.
    #[inline]
    fn read_first_slots(&self, packed_keys: &[PackedKey], contents: &mut [u32]) {
        let slots = &self.slots[..];
        let slot_mask = slots.len() - 1;
        let seeds = self.seeds;
        if slots.len() <= CACHED_SLOTS {
            for (content, key) in contents.iter_mut().zip(packed_keys) {
                *content = slots[key.hash(seeds) & slot_mask];
            }
            return;
        }
        // A large table is asked for all slots before any is read. Meanwhile `contents` holds their positions.
        for (position, key) in contents.iter_mut().zip(packed_keys) {
            *position = (key.hash(seeds) & slot_mask) as u32;
            prefetch(slots, *position as usize);
        }
        for content in contents.iter_mut() {
            *content = slots[*content as usize];
            prefetch(&self.packed_keys, *content as usize);
        }
    }

    /// Takes the contents of the first slots in `groups`, and replaces them by the groups of the keys.
    /// A slot holds its group plus 1, or 0 if it is empty, so subtracting 1 gives the group or [`ABSENT`].
    /// Returns the offsets of the keys that were not in their first slot.
    #[inline]
    fn probe_further(&self, packed_keys: &[PackedKey], groups: &mut [u32]) -> Vec<usize> {
        let slots = &self.slots[..];
        let stored = &self.packed_keys[..];
        let slot_mask = slots.len() - 1;
        let seeds = self.seeds;
        // To avoid a branch, every key is written to `missed`, but `count` grows only after a miss.
        // The `%` changes nothing, and saves a bounds check.
        let mut missed = [0u16; KEYS_PER_LOOKUP];
        let mut count = 0;
        for (offset, (found, key)) in groups.iter_mut().zip(packed_keys).enumerate() {
            missed[count % KEYS_PER_LOOKUP] = offset as u16;
            count += usize::from(stored[*found as usize] != *key);
            *found = found.wrapping_sub(1);
        }
        let missed_first_slot = missed[..count].iter().map(|&offset| usize::from(offset)).collect();

        // Each of these keys tries the next slot, until it finds itself or an empty slot.
        for distance in 1.. {
            for offset in missed[..count].iter().map(|&offset| usize::from(offset)) {
                let next = slots[packed_keys[offset].hash(seeds).wrapping_add(distance) & slot_mask];
                prefetch(stored, next as usize);
                // Without a branch, this is: if groups[offset] != ABSENT { groups[offset] = next - 1 }
                let stays_absent = u32::from(groups[offset] == ABSENT).wrapping_neg();
                groups[offset] = next.wrapping_sub(1) | stays_absent;
            }
            let tried = count;
            count = 0;
            for position in 0..tried {
                let offset = usize::from(missed[position]);
                let is_other_key = stored[groups[offset].wrapping_add(1) as usize] != packed_keys[offset];
                missed[count % KEYS_PER_LOOKUP] = offset as u16;
                count += usize::from((groups[offset] != ABSENT) & is_other_key);
            }
            if count == 0 {
                break;
            }
        }
        missed_first_slot
    }

    /// A long key is packed as a hash, so a match may be wrong. This compares its bytes, and searches on if
    /// they differ.
    #[inline]
    fn check_long_keys(&self, keys: &KeyBatch, groups: &mut [u32], maybe_absent: &mut Vec<usize>) {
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
                groups[offset] = self.search(keys.packed_keys[offset], bytes).unwrap_or(ABSENT);
                if let Err(position) = maybe_absent.binary_search(&offset) {
                    maybe_absent.insert(position, offset);
                }
            }
        }
    }

    /// Whether the long key at `index` has these bytes. Its length is in its packed form, which was compared before.
    #[inline]
    fn has_bytes(&self, index: usize, bytes: &[u8]) -> bool {
        self.long_bytes[self.long_starts[index]..].starts_with(bytes)
    }

    /// A key's group, or the empty slot where it belongs. `bytes` is empty for a short key.
    #[inline(always)]
    fn search(&self, key: PackedKey, bytes: &[u8]) -> Result<u32, usize> {
        let mut slot = key.hash(self.seeds);
        loop {
            slot &= self.slots.len() - 1;
            match self.slots[slot] as usize {
                0 => return Err(slot),
                index
                    if self.packed_keys[index] == key
                        && (bytes.is_empty() || self.has_bytes(index, bytes)) =>
                {
                    return Ok(index as u32 - 1);
                }
                _ => slot += 1,
            }
        }
    }

    #[inline]
    fn insert(&mut self, slot: usize, key: PackedKey, bytes: &[u8]) -> u32 {
        let index = self.packed_keys.len();
        self.slots[slot] = index as u32;
        self.packed_keys.push(key);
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
        for (index, key) in self.packed_keys.iter().enumerate().skip(1) {
            if let Some(later) = self.packed_keys.get(index + 32) {
                prefetch(&self.slots, later.hash(self.seeds) & slot_mask);
            }
            let mut slot = key.hash(self.seeds) & slot_mask;
            while self.slots[slot] != 0 {
                slot = (slot + 1) & slot_mask;
            }
            self.slots[slot] = index as u32;
        }
    }
}

fn gather_all(columns: &[Column], rows: &[u32]) -> Vec<Column> {
    columns.iter().map(|column| column.gather(rows)).collect()
}

/// There are 32 slots for each key while that fits in the cache, and never fewer than 2.
fn slots_for(keys: usize) -> usize {
    (keys * 32).min(CACHED_SLOTS).max(keys * 2)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Numbers, Texts, TimeKind, Value};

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
                assert_eq!(
                    table.find_or_add(&columns, rows.len()).group_of_row,
                    rows.iter().map(number).collect::<Vec<_>>()
                );
            }
        }
    }

    #[test]
    fn the_form_of_a_column_does_not_change_its_keys() {
        let mut random = fastrand::Rng::with_seed(6);
        for round in 0..200 {
            let kinds: Vec<_> = (0..1 + round % 3).map(|_| random.u8(..6)).collect();
            let words = ["", "a", "a", "a longer text than fits"].map(Value::text);
            let Column::Text(entries) = Column::from_values(words.into_iter().chain([Value::Null])) else {
                unreachable!()
            };
            let mut fast = KeyTable::default();
            let mut plain = KeyTable::default();
            for _ in 0..4 {
                let rows = random.usize(200..600);
                let scale = random.u8(..2);
                let low = random.i64(-30..0);
                let mut column = |&kind: &u8| {
                    let mut mantissa = || match random.u8(..9) {
                        0 => Numbers::NULL,
                        _ if kind == 1 => [i64::MAX, -i64::MAX][random.usize(..2)] >> random.u8(..63),
                        _ => random.i64(low..20),
                    };
                    let numbers = Numbers { mantissas: (0..rows).map(|_| mantissa()).collect(), scale };
                    match kind {
                        0 | 1 => numbers.into(),
                        2 => Column::times(numbers, TimeKind::Instant).unwrap(),
                        3 => Column::from_values((0..rows).map(|row| {
                            numbers
                                .get(row)
                                .and_then(|number| Value::float(number.to_float()))
                                .unwrap_or_default()
                        })),
                        4 => Column::bools((0..rows).map(|_| Some(random.bool())).collect()),
                        _ => Texts::from_dictionary(
                            entries.clone(),
                            (0..rows).map(|_| random.u32(..5)).collect(),
                        )
                        .into(),
                    }
                };
                let columns: Vec<Column> = kinds.iter().map(&mut column).collect();
                let run_length = 1 + round % 4;
                let columns =
                    gather_all(&columns, &(0..rows as u32).map(|row| row / run_length).collect::<Vec<_>>());
                let boxed = |column: &Column| {
                    Column::Values((0..rows).map(|row| column.value(row)).collect::<Vec<_>>().into())
                };
                let values: Vec<_> = columns.iter().map(boxed).collect();
                let found = fast.find_or_add(&columns, rows);
                let expected = plain.find_or_add(&values, rows);
                assert_eq!(found.group_of_row, expected.group_of_row);
                assert_eq!(found.rows_with_new_keys, expected.rows_with_new_keys);
                assert_eq!(fast.find(&values, rows), expected.group_of_row);
            }
        }
    }
}
