//! Numbers the distinct keys of rows, from 0 in the order they are first seen.
//!
//! A general hash table stalls on each key until its bucket arrives from memory. This one takes a whole
//! batch, and first tries each key's home slot with no branch on the outcome, so that the processor has
//! many loads in flight at once. Only the few keys that are new or displaced then take the usual way.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use crate::data::Column;
use crate::data::codec::write_key;

/// A key of up to 15 bytes, with its length in the last. A longer one is its hash, length and [`LONG`].
type Word = u128;

const LONG: u8 = 0xFF;
/// What `write_key` writes for null, as a word.
const NULL: Word = 1 << 120 | crate::data::codec::NULL_KEY as Word;
/// For each length, the bits that it covers.
const MASKS: [Word; 16] = {
    let (mut masks, mut length) = ([0; 16], 0);
    while length < 16 {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// What [`KeyTable::find`] gives for a key that is not there.
pub const ABSENT: u32 = u32::MAX;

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

/// The keys of a batch as bytes.
struct Keys<'a, F> {
    buffer: &'a [u8],
    /// Lies outside the buffer for null.
    range: F,
    rows: usize,
}

/// Runs `$body` with the keys of these columns. A lone text column is its own bytes; others are encoded.
macro_rules! with_keys {
    ($columns:expr, $rows:expr, $keys:ident => $body:expr) => {
        if let [Column::Text(texts)] = $columns {
            let slices = &texts.slices[..$rows];
            let $keys = Keys {
                buffer: texts.buffer.as_bytes(),
                range: |row: usize| slices[row].range(),
                rows: $rows,
            };
            $body
        } else {
            let (buffer, ends) = encode($columns, $rows);
            let $keys = Keys { buffer: &buffer, range: |row: usize| ends[row]..ends[row + 1], rows: $rows };
            $body
        }
    };
}

fn encode(columns: &[Column], rows: usize) -> (Vec<u8>, Vec<usize>) {
    let (mut buffer, mut ends) = (Vec::with_capacity(16 * rows + 16), Vec::with_capacity(rows + 1));
    ends.push(0);
    for row in 0..rows {
        match columns {
            [only] if let Some(text) = only.text(row) => buffer.extend_from_slice(text.as_bytes()),
            _ => columns.iter().for_each(|column| write_key(&mut buffer, column, row)),
        }
        ends.push(buffer.len());
    }
    buffer.extend([0; 16]);
    (buffer, ends)
}

impl Default for KeyTable {
    fn default() -> Self {
        let hasher = RandomState::default();
        let seeds = [hasher.hash_one(0u8), hasher.hash_one(1u8)];
        Self {
            slots: vec![0; 64],
            words: vec![Word::MAX],
            long: Vec::new(),
            long_starts: Vec::new(),
            hasher,
            seeds,
        }
    }
}

impl KeyTable {
    pub fn groups(&self) -> usize {
        self.words.len() - 1
    }

    pub fn bytes(&self) -> usize {
        4 * self.slots.len()
            + 16 * self.words.capacity()
            + self.long.capacity()
            + 8 * self.long_starts.capacity()
    }

    /// Each row's group, and the rows that began a new one.
    pub fn intern(&mut self, columns: &[Column], rows: usize) -> (Vec<u32>, Vec<u32>) {
        if columns.is_empty() && rows > 0 {
            let is_new = self.groups() == 0;
            self.words.resize(2, 0);
            return (vec![0; rows], Vec::from_iter(is_new.then_some(0)));
        }
        with_keys!(columns, rows, keys => {
            let (mut groups, mut new_rows) = (Vec::with_capacity(rows), Vec::new());
            for first in (0..rows).step_by(STRIDE) {
                for (row, word) in self.try_home_slots(&keys, first, &mut groups) {
                    let bytes = keys.bytes(row);
                    groups[row] = self.search(word, bytes).unwrap_or_else(|slot| {
                        new_rows.push(row as u32);
                        self.insert(slot, word, bytes)
                    });
                }
            }
            (groups, new_rows)
        })
    }

    /// Each row's group, or [`ABSENT`].
    pub fn find(&self, columns: &[Column], rows: usize) -> Vec<u32> {
        if columns.is_empty() {
            return vec![if self.groups() == 0 { ABSENT } else { 0 }; rows];
        }
        with_keys!(columns, rows, keys => {
            let mut groups = Vec::with_capacity(rows);
            for first in (0..rows).step_by(STRIDE) {
                for (row, word) in self.try_home_slots(&keys, first, &mut groups) {
                    groups[row] = self.search(word, keys.bytes(row)).unwrap_or(ABSENT);
                }
            }
            groups
        })
    }

    /// Appends a group for each row of a stride, and gives the rows for which that one is wrong.
    #[inline]
    fn try_home_slots<F: Fn(usize) -> Range<usize>>(
        &self,
        keys: &Keys<F>,
        first: usize,
        groups: &mut Vec<u32>,
    ) -> impl Iterator<Item = (usize, Word)> + use<F> {
        let count = STRIDE.min(keys.rows - first);
        let (mut words, mut found) = ([0; STRIDE], [0u32; STRIDE]);
        let mut any_long = false;
        for (offset, (word, found)) in words[..count].iter_mut().zip(&mut found).enumerate() {
            let range = (keys.range)(first + offset);
            let length = range.end - range.start;
            *word = match keys.buffer.get(range.start..).and_then(|rest| rest.first_chunk()) {
                Some(bytes) if length < 16 => {
                    Word::from_le_bytes(*bytes) & MASKS[length] | (length as Word) << 120
                }
                _ => {
                    any_long |= length >= 16;
                    self.word_of(keys.buffer.get(range))
                }
            };
            *found = self.home(*word) as u32;
        }
        found[..count].iter_mut().for_each(|found| *found = self.slots[*found as usize]);
        let (mut misses, mut missed) = ([0u8; STRIDE], 0);
        for offset in 0..count {
            misses[missed % STRIDE] = offset as u8;
            let (word, index) = (words[offset], found[offset] as usize);
            missed += usize::from(
                self.words[index] != word
                    || any_long && !self.has_bytes(index, word, keys.bytes(first + offset)),
            );
        }
        groups.extend(found[..count].iter().map(|index| index.wrapping_sub(1)));
        (0..missed).map(move |miss| (first + usize::from(misses[miss]), words[usize::from(misses[miss])]))
    }

    fn word_of(&self, key: Option<&[u8]>) -> Word {
        match key {
            None => NULL,
            Some(key) if key.len() < 16 => {
                key.iter().rfold(0, |word, &byte| word << 8 | Word::from(byte)) | (key.len() as Word) << 120
            }
            Some(key) => {
                Word::from(self.hasher.hash_one(key)) | (key.len() as Word) << 64 | Word::from(LONG) << 120
            }
        }
    }

    /// The two halves of the product of the key's two halves, mixed: the heart of foldhash.
    #[inline]
    fn home(&self, word: Word) -> usize {
        let product =
            u128::from(word as u64 ^ self.seeds[0]) * u128::from((word >> 64) as u64 ^ self.seeds[1]);
        let mixed = (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (mixed >> 32) as usize & (self.slots.len() - 1)
    }

    /// Whether a key whose word is that at `index` really is that key.
    #[inline]
    fn has_bytes(&self, index: usize, word: Word, bytes: &[u8]) -> bool {
        (word >> 120) as u8 != LONG || self.long[self.long_starts[index]..].starts_with(bytes)
    }

    /// A key's group, or the empty slot where it belongs.
    #[inline]
    fn search(&self, word: Word, bytes: &[u8]) -> Result<u32, usize> {
        let mut slot = self.home(word);
        loop {
            match self.slots[slot] as usize {
                0 => return Err(slot),
                index if self.words[index] == word && self.has_bytes(index, word, bytes) => {
                    return Ok(index as u32 - 1);
                }
                _ => slot = (slot + 1) & (self.slots.len() - 1),
            }
        }
    }

    #[inline]
    fn insert(&mut self, slot: usize, word: Word, bytes: &[u8]) -> u32 {
        let index = self.words.len();
        self.slots[slot] = index as u32;
        self.words.push(word);
        if (word >> 120) as u8 == LONG {
            self.long_starts.resize(index + 1, self.long.len());
            self.long.extend_from_slice(bytes);
        }
        // While the slots fit in the cache anyway, having more of them costs nothing.
        let slots_per_key = if self.slots.len() < 1 << 15 { 32 } else { 2 };
        if index * slots_per_key > self.slots.len() {
            self.grow();
        }
        index as u32 - 1
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; self.slots.len() * 2];
        for index in 1..self.words.len() {
            let mut slot = self.home(self.words[index]);
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = index as u32;
        }
    }
}

/// How many keys are looked up together.
const STRIDE: usize = 256;

impl<F: Fn(usize) -> Range<usize>> Keys<'_, F> {
    #[inline]
    fn bytes(&self, row: usize) -> &[u8] {
        self.buffer.get((self.range)(row)).unwrap_or_default()
    }
}
