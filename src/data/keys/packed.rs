//! Packs keys of any type and length into 16 bytes, which are hashed and compared in a few instructions.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use super::encode::{EncodedKeys, number_part};
use crate::data::codec::tag;
use crate::data::search::first_bytes;
use crate::data::{Column, Slice, prefetch_texts};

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
    const NULL: Self = Self(1 << LAST_BYTE | tag::NULL as u128);

    #[inline(always)]
    fn short(buffer: &[u8], start: usize, length: usize) -> Self {
        Self(first_bytes(buffer, start, length) | (length as u128) << LAST_BYTE)
    }

    #[inline]
    fn long(bytes: &[u8], hasher: &RandomState) -> Self {
        Self(u128::from(hasher.hash_one(bytes)) | (bytes.len() as u128) << 64 | LONG_MARK << LAST_BYTE)
    }

    #[inline(always)]
    pub fn is_long(self) -> bool {
        self.0 >> LAST_BYTE == LONG_MARK
    }

    /// The number of bytes of a long key.
    #[inline]
    pub fn long_length(self) -> Option<usize> {
        if self.is_long() { Some(((self.0 << 8) >> 72) as usize) } else { None }
    }

    /// Multiplies the two halves and folds the product, as foldhash does.
    #[inline(always)]
    pub fn hash(self, seeds: [u64; 2]) -> u64 {
        let product = u128::from(self.0 as u64 ^ seeds[0]) * u128::from((self.0 >> 64) as u64 ^ seeds[1]);
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)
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
    /// A key of one column of texts or integers is read where it is, so it leaves this empty.
    encoded: EncodedKeys,
}

impl<'a> KeyBatch<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        Self {
            columns,
            first: 0,
            packed_keys: [PackedKey::NULL; KEYS_PER_LOOKUP],
            long: [0; KEYS_PER_LOOKUP],
            long_count: 0,
            encoded: EncodedKeys::default(),
        }
    }

    pub fn read(&mut self, rows: Range<usize>, hasher: &RandomState) {
        self.first = rows.start;
        if let [Column::Text(texts)] = self.columns {
            let slices = &texts.slices[rows];
            let buffer = texts.buffer.as_bytes();
            if is_scattered(slices) {
                prefetch_texts(buffer, slices);
            }
            self.pack(
                buffer,
                slices.iter().map(|slice| (slice.range(), slice.is_null())),
                |offset| slices[offset].range(),
                hasher,
            );
        } else if let [Column::Number(integers)] = self.columns
            && integers.scale == 0
        {
            for (packed, &integer) in self.packed_keys.iter_mut().zip(&integers.mantissas[rows]) {
                let (bytes, length) = number_part(tag::NUMBER, integer, 0);
                *packed = PackedKey(bytes | u128::from(length) << LAST_BYTE);
            }
        } else {
            let mut encoded = std::mem::take(&mut self.encoded);
            encoded.encode(self.columns, rows);
            self.pack(
                &encoded.buffer,
                encoded.ranges.iter().map(|range| (range.clone(), false)),
                |offset| encoded.ranges[offset].clone(),
                hasher,
            );
            self.encoded = encoded;
        }
    }

    /// `keys` gives each key's range of the buffer, and whether it is null. First all keys are packed as if they
    /// were short, with `length % 16`. Then the long ones are packed again.
    #[inline]
    fn pack(
        &mut self,
        buffer: &[u8],
        keys: impl Iterator<Item = (Range<usize>, bool)> + Clone,
        range_of: impl Fn(usize) -> Range<usize>,
        hasher: &RandomState,
    ) {
        // This is the OR of all lengths. It is 16 or more only if some key is long.
        let mut lengths = 0;
        for (packed, (range, is_null)) in self.packed_keys.iter_mut().zip(keys.clone()) {
            let length = range.end - range.start;
            *packed =
                if is_null { PackedKey::NULL } else { PackedKey::short(buffer, range.start, length % 16) };
            lengths |= length;
        }
        self.long_count = 0;
        if lengths < 16 {
            return;
        }
        // Where long and short keys are mixed, a branch on the length could not be predicted.
        for (offset, (range, _)) in keys.enumerate() {
            self.long[self.long_count % KEYS_PER_LOOKUP] = offset;
            self.long_count += usize::from(range.len() >= 16);
        }
        for &offset in &self.long[..self.long_count] {
            self.packed_keys[offset] = PackedKey::long(&buffer[range_of(offset)], hasher);
        }
    }

    pub fn long_offsets(&self) -> &[usize] {
        &self.long[..self.long_count]
    }

    /// The buffer that holds a key, and its range there. This is only for rows that have a long key among them.
    #[inline(always)]
    pub fn source(&self, offset: usize) -> (&[u8], Range<usize>) {
        match self.columns {
            [Column::Text(texts)] => (texts.buffer.as_bytes(), texts.slices[self.first + offset].range()),
            _ => (&self.encoded.buffer, self.encoded.ranges[offset].clone()),
        }
    }

    /// The bytes of a long key.
    #[inline(always)]
    pub fn bytes(&self, offset: usize) -> &[u8] {
        let (buffer, range) = self.source(offset);
        &buffer[range]
    }
}

/// Whether rows lie far apart in their buffer, as after a sort or a join.
fn is_scattered(slices: &[Slice]) -> bool {
    slices.windows(2).take(4).any(|pair| pair[0].start.abs_diff(pair[1].start) > 4096)
}
