//! Packs keys of any type and length into 16 bytes, which are hashed and compared in a few instructions.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use crate::data::codec::{NULL_KEY, write_key, write_text_keys};
use crate::data::search::first_bytes;
use crate::data::{Column, Slice, prefetch};

/// How many keys are looked up together.
pub const KEYS_PER_LOOKUP: usize = 512;

/// A short key, of up to 15 bytes, is stored whole, with its length in the last byte. A long key is
/// stored as a hash, the length, and a last byte that no short key has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PackedKey(u128);

/// The bit where the last byte starts.
const LAST_BYTE: u32 = 120;
const LONG_MARK: u128 = 0xFE;

impl PackedKey {
    /// No key is packed like this.
    pub const PLACEHOLDER: Self = Self(u128::MAX);
    const NULL: Self = Self(1 << LAST_BYTE | NULL_KEY as u128);

    #[inline(always)]
    fn short(buffer: &[u8], start: usize, length: usize) -> Self {
        Self(first_bytes(buffer, start, length) | (length as u128) << LAST_BYTE)
    }

    #[inline]
    fn long(bytes: &[u8], hasher: &RandomState) -> Self {
        Self(u128::from(hasher.hash_one(bytes)) | (bytes.len() as u128) << 64 | LONG_MARK << LAST_BYTE)
    }

    /// Multiplies the two halves and folds the product, as foldhash does.
    #[inline(always)]
    pub fn hash(self, seeds: [u64; 2]) -> usize {
        let product = u128::from(self.0 as u64 ^ seeds[0]) * u128::from((self.0 >> 64) as u64 ^ seeds[1]);
        ((product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize
    }
}

/// The keys of up to [`KEYS_PER_LOOKUP`] consecutive rows. An *offset* counts from the `first` of these rows.
pub struct KeyBatch<'a> {
    columns: &'a [Column],
    first: usize,
    pub packed_keys: [PackedKey; KEYS_PER_LOOKUP],
    /// The first `long_count` entries are the offsets of the long keys.
    long: [usize; KEYS_PER_LOOKUP],
    long_count: usize,
    /// The keys as bytes, and where each one ends. A key of one text column needs no such copy.
    encoded: Vec<u8>,
    ends: Vec<usize>,
}

impl<'a> KeyBatch<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        Self {
            columns,
            first: 0,
            packed_keys: [PackedKey::NULL; KEYS_PER_LOOKUP],
            long: [0; KEYS_PER_LOOKUP],
            long_count: 0,
            encoded: Vec::new(),
            ends: Vec::new(),
        }
    }

    /// First all keys are packed as if they were short, with `length % 16`. Then the long ones are packed again.
    pub fn read(&mut self, rows: Range<usize>, hasher: &RandomState) {
        self.first = rows.start;
        if let [Column::Text(texts)] = self.columns {
            let slices = &texts.slices[rows];
            let buffer = texts.buffer.as_bytes();
            // This is the OR of all lengths. It is 16 or more only if some key is long.
            let mut lengths = 0;
            if is_scattered(slices) {
                for slice in slices {
                    prefetch(buffer, slice.start as usize);
                }
            }
            for (key, slice) in self.packed_keys.iter_mut().zip(slices) {
                *key = if slice.is_null() {
                    PackedKey::NULL
                } else {
                    PackedKey::short(buffer, slice.start as usize, slice.length as usize % 16)
                };
                lengths |= slice.length;
            }
            self.long_count = 0;
            if lengths >= 16 {
                self.list_long(slices.iter().map(|slice| slice.length as usize));
            }
        } else {
            let ends = self.encode(rows);
            for (key, &[start, end]) in self.packed_keys.iter_mut().zip(ends.array_windows()) {
                *key = PackedKey::short(&self.encoded, start, (end - start) % 16);
            }
            self.list_long(ends.array_windows().map(|[start, end]| end - start));
            self.ends = ends;
        }

        for position in 0..self.long_count {
            self.packed_keys[self.long[position]] = PackedKey::long(self.bytes(self.long[position]), hasher);
        }
    }

    fn list_long(&mut self, lengths: impl Iterator<Item = usize>) {
        let mut count = 0;
        for (offset, length) in lengths.enumerate() {
            self.long[count % KEYS_PER_LOOKUP] = offset;
            count += usize::from(length >= 16);
        }
        self.long_count = count;
    }

    /// Writes the keys to `encoded`. Gives 0, and then the end of each key.
    fn encode(&mut self, rows: Range<usize>) -> Vec<usize> {
        let mut ends = std::mem::take(&mut self.ends);
        ends.clear();
        ends.push(0);
        self.encoded.clear();
        let as_texts =
            |column: &'a Column| if let Column::Text(texts) = column { Some(&**texts) } else { None };
        if let Some(texts) = self.columns.iter().map(as_texts).collect::<Option<Vec<_>>>() {
            write_text_keys(&mut self.encoded, &mut ends, &texts, rows);
            return ends;
        }
        for row in rows {
            match self.columns {
                [only] if let Some(text) = only.text(row) => self.encoded.extend_from_slice(text.as_bytes()),
                columns => {
                    for column in columns {
                        write_key(&mut self.encoded, column, row);
                    }
                }
            }
            ends.push(self.encoded.len());
        }
        ends
    }

    pub fn long_offsets(&self) -> &[usize] {
        &self.long[..self.long_count]
    }

    #[inline]
    fn bytes(&self, offset: usize) -> &[u8] {
        match self.columns {
            [Column::Text(texts)] => texts.bytes(self.first + offset).unwrap_or_default(),
            _ => &self.encoded[self.ends[offset]..self.ends[offset + 1]],
        }
    }

    /// The bytes of a long key. For a short key they are empty, because it is packed whole.
    #[inline]
    pub fn long_bytes(&self, offset: usize) -> &[u8] {
        let bytes = self.bytes(offset);
        if bytes.len() >= 16 { bytes } else { &[] }
    }
}

/// Whether rows lie far apart in their buffer, as after a sort or a join.
fn is_scattered(slices: &[Slice]) -> bool {
    slices.windows(2).take(4).any(|pair| pair[0].start.abs_diff(pair[1].start) > 4096)
}
