//! Numbers the distinct keys of rows, from 0 in the order they are first seen.
//!
//! This is a hash table. An ordinary one looks up one key, and waits until its slot arrives from RAM. This one looks
//! up 512 keys together, so that the waits overlap. Keys with few possible values take a short cut.

mod dense;
mod encode;
mod integers;
mod packed;
mod parallel;
mod repeats;
mod slots;
mod whole;

use std::hash::BuildHasher;
use std::hint::select_unpredictable;

use foldhash::fast::RandomState;
use multiversion::multiversion;

use self::dense::DenseIndex;
use self::integers::IntegerKeys;
use self::packed::{KEYS_PER_LOOKUP, KeyBatch, PackedKey};
pub use self::parallel::ParallelKeyTableBuilder;
use self::repeats::{find_runs, repeat_for_runs};
use self::slots::Slots;
pub use self::whole::{NOT_WHOLE, whole_keys};
use crate::data::copy::append_span;
use crate::data::{Column, pick, prefetch, rows_where};

/// What [`KeyTable::find`] gives for a key that is not there.
pub const ABSENT: u32 = u32::MAX;

/// A key has two slots of 4 bytes, and up to four just after the table has doubled.
const SLOT_BYTES_PER_KEY: usize = 16;

/// For fewer rows, an array of groups costs more to set up than it saves.
const MIN_DENSE_ROWS: usize = 256;
const MIN_INTEGER_ROWS: usize = 32;

/// [`IntegerKeys`] may have this many positions for each key, but no more than this many in all.
const POSITIONS_PER_KEY: usize = 8;
const MAX_INTEGER_POSITIONS: usize = 1 << 22;

/// What [`KeyTable::find_or_add`] found for a batch.
pub struct Lookup {
    pub group_of_row: Vec<u32>,
    pub rows_with_new_keys: Vec<u32>,
}

pub struct KeyTable {
    /// They hold indexes into `packed_keys`. A key's index is its group plus 1.
    slots: Slots,
    /// A placeholder, then each group's key. Frequent keys come early, and so share cache lines.
    packed_keys: Vec<PackedKey>,
    /// The bytes of the long keys.
    long_bytes: Vec<u8>,
    /// For the index of each packed key, where its key starts in `long_bytes`.
    long_starts: Vec<usize>,
    hasher: RandomState,
    seeds: [u64; 2],
    dense: DenseIndex,
    /// As long as it suits all keys, it holds them, and the hash table stays empty.
    integers: IntegerKeys,
    /// However few the keys are, `integers` may have this many positions.
    allowed_positions: usize,
}

impl Default for KeyTable {
    fn default() -> Self {
        Self::within(0)
    }
}

impl KeyTable {
    /// A table for many batches. If the keys are integers, it may spend a quarter of `bytes` on an array for them.
    pub fn within(bytes: usize) -> Self {
        let hasher = RandomState::default();
        Self {
            slots: Slots::new(0, 0),
            packed_keys: vec![PackedKey::PLACEHOLDER],
            long_bytes: Vec::new(),
            long_starts: Vec::new(),
            seeds: [0u8, 1].map(|byte| hasher.hash_one(byte)),
            hasher,
            dense: DenseIndex::default(),
            integers: IntegerKeys::default(),
            allowed_positions: bytes / 4 / size_of::<u32>(),
        }
    }

    /// Forgets all keys, but stays large enough for as many again.
    pub fn clear(&mut self) {
        self.slots.clear();
        self.packed_keys.truncate(1);
        self.long_bytes.clear();
        self.long_starts.clear();
        self.dense = DenseIndex::default();
        self.integers.clear();
    }

    pub fn group_count(&self) -> usize {
        self.packed_keys.len() - 1 + self.integers.count()
    }

    /// It counts only the slots that the present keys need, so that a cleared table does not look full.
    pub fn bytes(&self) -> usize {
        (size_of::<PackedKey>() + SLOT_BYTES_PER_KEY) * (self.group_count() + 1)
            + self.long_bytes.len()
            + size_of::<usize>() * self.long_starts.len()
    }

    /// Finds the group of each row. A key that is not in the table yet starts a new group.
    pub fn find_or_add(&mut self, columns: &[Column], rows: usize) -> Lookup {
        if let Some(lookup) = self.find_or_add_integers(columns, rows) {
            return lookup;
        }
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

    /// Returns `None` if the keys need the hash table. All earlier keys are then in it too.
    fn find_or_add_integers(&mut self, columns: &[Column], rows: usize) -> Option<Lookup> {
        let [column] = columns else { return None };
        let known_keys = self.integers.count();
        // A table that starts with a few rows seldom gets many.
        let is_worth_starting = self.group_count() == 0 && rows >= MIN_INTEGER_ROWS;
        if known_keys == 0 && !is_worth_starting {
            return None;
        }
        let max_positions = self.allowed_positions.max(POSITIONS_PER_KEY * (known_keys + rows));
        let lookup = self.integers.find_or_add(column, rows, max_positions.min(MAX_INTEGER_POSITIONS));
        if lookup.is_none() && known_keys > 0 {
            let keys = std::mem::take(&mut self.integers).into_column();
            self.find_or_add_hashed(&[keys], known_keys);
        }
        lookup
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
            let missed = guess_together(self, &keys, groups);
            add_missed(self, &keys, &missed, groups, |offset| new_rows.push((first + offset) as u32));
        }
        Lookup { group_of_row: groups, rows_with_new_keys: new_rows }
    }

    /// Each row's group, or [`ABSENT`].
    pub fn find(&self, columns: &[Column], rows: usize) -> Vec<u32> {
        if self.integers.count() > 0 {
            return self.integers.find(&columns[0], rows);
        }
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
            for offset in guess_together(self, &keys, groups).into_iter().map(usize::from) {
                let hash = keys.packed_keys[offset].hash(self.seeds);
                groups[offset] = self.search(&keys, offset, hash, None).unwrap_or(ABSENT);
            }
        }
        groups
    }

    /// A long key is packed as a hash, so a match may be wrong. This compares its bytes.
    #[inline(always)]
    fn check_long_keys(&self, keys: &KeyBatch, groups: &mut [u32]) {
        if !self.slots.fits_in_cache() {
            let indexes =
                || keys.long_offsets().iter().map(|&offset| groups[offset].wrapping_add(1) as usize);
            for index in indexes() {
                prefetch(&self.long_starts, index);
            }
            for &start in indexes().filter_map(|index| self.long_starts.get(index)) {
                prefetch(&self.long_bytes, start);
                prefetch(&self.long_bytes, start + 32);
            }
        }
        for &offset in keys.long_offsets() {
            if groups[offset] != ABSENT && !self.has_bytes(groups[offset] as usize + 1, keys.bytes(offset)) {
                groups[offset] = ABSENT;
            }
        }
    }

    /// Whether the long key at `index` has these bytes. Its length is in its packed form, which was compared before.
    #[inline(always)]
    fn has_bytes(&self, index: usize, bytes: &[u8]) -> bool {
        let stored = &self.long_bytes[self.long_starts[index]..][..bytes.len()];
        // A call of `memcmp` would take longer than most keys do.
        let chunks = stored.as_chunks::<16>().0.iter().zip(bytes.as_chunks::<16>().0);
        chunks.fold(stored.last_chunk::<16>() == bytes.last_chunk(), |all, (own, other)| all & (own == other))
    }

    /// The group of the key at this offset, or the empty slot where it belongs.
    #[inline(always)]
    fn search(&self, keys: &KeyBatch, offset: usize, hash: u64, vacancy: Option<u32>) -> Result<u32, usize> {
        let key = keys.packed_keys[offset];
        let is_key = |index: usize| {
            self.packed_keys[index] == key && (!key.is_long() || self.has_bytes(index, keys.bytes(offset)))
        };
        self.slots.search(hash, vacancy, is_key).map(|index| index - 1)
    }

    /// Returns the key's group.
    #[inline(always)]
    fn push_key(&mut self, keys: &KeyBatch, offset: usize) -> u32 {
        let index = self.packed_keys.len();
        self.packed_keys.push(keys.packed_keys[offset]);
        if !keys.long_offsets().is_empty() {
            // A short key gets no bytes, which is faster than a branch on its length.
            let (source, range) = keys.source(offset);
            let length = select_unpredictable(range.len() >= 16, range.len(), 0);
            if self.long_starts.len() < index {
                self.long_starts.resize(index, 0);
            }
            self.long_starts.push(self.long_bytes.len());
            append_span(&mut self.long_bytes, source, (range.start, length));
        }
        index as u32 - 1
    }

    /// Makes room for this many more keys.
    fn make_room(&mut self, more: usize) {
        let keys = self.group_count();
        if self.slots.have_room(keys, keys + more) {
            return;
        }
        self.slots = Slots::new(keys, keys + more);
        let mut next_index = 1;
        for keys in self.packed_keys[1..].chunks(KEYS_PER_LOOKUP) {
            let hashes: Vec<_> = keys.iter().map(|key| key.hash(self.seeds)).collect();
            hashes.iter().for_each(|&hash| self.slots.prefetch(hash));
            let vacancies: Vec<_> = hashes.iter().map(|&hash| self.slots.vacancy(hash)).collect();
            for (hash, vacancy) in hashes.into_iter().zip(vacancies) {
                if let Err(empty_slot) = self.slots.search(hash, vacancy, |_| false) {
                    self.slots.set(empty_slot, hash, next_index);
                }
                next_index += 1;
            }
        }
    }
}

/// Fills in the group of each key for which the first guess is right, and lists the offsets of the others.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn guess_together(table: &KeyTable, keys: &KeyBatch, groups: &mut [u32]) -> Vec<u16> {
    let packed_keys = &keys.packed_keys[..groups.len()];
    let stored = &table.packed_keys[..];
    let seeds = table.seeds;
    let group_if_equal = |index: u32, key: &PackedKey| {
        select_unpredictable(stored[index as usize] == *key, index.wrapping_sub(1), ABSENT)
    };
    if table.slots.is_sparse_with(table.group_count()) {
        for (group, key) in groups.iter_mut().zip(packed_keys) {
            *group = group_if_equal(table.slots.first_index(key.hash(seeds)), key);
        }
    } else if table.slots.fits_in_cache() {
        for (group, key) in groups.iter_mut().zip(packed_keys) {
            *group = group_if_equal(table.slots.guess(key.hash(seeds)), key);
        }
    } else {
        // Each loop asks for the memory that the next one reads. Meanwhile `groups` holds the guesses.
        let mut hashes = [0; KEYS_PER_LOOKUP];
        for (hash, key) in hashes.iter_mut().zip(packed_keys) {
            *hash = key.hash(seeds);
            table.slots.prefetch(*hash);
        }
        for (index, &hash) in groups.iter_mut().zip(&hashes) {
            *index = table.slots.guess(hash);
            prefetch(stored, *index as usize);
        }
        for (group, key) in groups.iter_mut().zip(packed_keys) {
            *group = group_if_equal(*group, key);
        }
    }
    table.check_long_keys(keys, groups);
    offsets_of_absent(groups)
}

/// Searches for the keys at the `missed` offsets, and fills in their groups. Calls `note_new` for those that it adds.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn add_missed(
    table: &mut KeyTable,
    keys: &KeyBatch,
    missed: &[u16],
    groups: &mut [u32],
    mut note_new: impl FnMut(usize),
) {
    table.make_room(missed.len());
    // The slots are found first, because a processor cannot overlap that with the writes to them.
    let mut places = vec![(0, None); missed.len()];
    for (place, &offset) in places.iter_mut().zip(missed) {
        let hash = keys.packed_keys[usize::from(offset)].hash(table.seeds);
        *place = (hash, table.slots.vacancy(hash));
    }
    for (&offset, (hash, vacancy)) in missed.iter().zip(places) {
        let offset = usize::from(offset);
        groups[offset] = match table.search(keys, offset, hash, vacancy) {
            Ok(group) => group,
            Err(empty_slot) => {
                note_new(offset);
                table.slots.set(empty_slot, hash, table.packed_keys.len());
                table.push_key(keys, offset)
            }
        };
    }
}

#[inline(always)]
fn offsets_of_absent(groups: &[u32]) -> Vec<u16> {
    if !groups.contains(&ABSENT) {
        return Vec::new();
    }
    // To avoid a branch, every offset is written, but `count` grows only after an absent key.
    let mut offsets = vec![0; groups.len()];
    let mut count = 0;
    for (offset, &group) in (0..).zip(groups) {
        offsets[count] = offset;
        count += usize::from(group == ABSENT);
    }
    offsets.truncate(count);
    offsets
}

pub(super) fn gather_all(columns: &[Column], rows: &[u32]) -> Vec<Column> {
    columns.iter().map(|column| column.gather(rows)).collect()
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
    fn integers_keep_their_groups_when_another_key_comes() {
        let mut random = fastrand::Rng::with_seed(9);
        let others = ["007", "-0", "7.0", "x", "9223372036854775807"].map(Value::auto);
        let others = [&others[..], &[Value::integer(7), Value::auto("7"), Value::integer(i64::MAX)]].concat();
        for round in 0..300 {
            let mut table = KeyTable::within(round % 3 * 100_000);
            let mut plain = std::collections::HashMap::new();
            let start = [0, -i64::MAX, i64::MAX - 10_000][round / 3 % 3];
            for batch in 0..8 {
                let mut cell = || match (random.u16(..2000), start + batch * 100 + random.i64(0..300)) {
                    (0, _) => random.choice(&others).unwrap().clone(),
                    (1..40, _) => Value::Null,
                    (_, integer) if round % 2 == 0 => Value::integer(integer),
                    (_, integer) => Value::auto(&(integer % 1_000_000 - 150).to_string()),
                };
                let values: Vec<_> = (0..200).map(|_| cell()).collect();
                let columns = [Column::from_values(values.clone())];
                let name = |value: &Value| (value.as_text().is_some(), value.to_string());
                let known: Vec<_> =
                    values.iter().map(|value| *plain.get(&name(value)).unwrap_or(&ABSENT)).collect();
                assert_eq!(table.find(&columns, 200), known);
                let number = |value: &Value| {
                    let next = plain.len() as u32;
                    *plain.entry(name(value)).or_insert(next)
                };
                let expected: Vec<_> = values.iter().map(number).collect();
                assert_eq!(table.find_or_add(&columns, 200).group_of_row, expected);
                assert_eq!(table.group_count(), plain.len());
                if random.u8(..6) == 0 {
                    table.clear();
                    plain.clear();
                }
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
