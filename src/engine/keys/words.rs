//! Keys of any type and length as words of 16 bytes, which are hashed and compared in a few instructions.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use crate::data::codec::{NULL_KEY, write_key, write_text_keys};
use crate::data::search::first_bytes;
use crate::data::{Column, Slice, prefetch};

/// How many keys are looked up together.
pub const STRIDE: usize = 512;

/// A short key, of up to 15 bytes, is stored whole, with its length in the last byte. For a long key the
/// word holds a hash, the length, and a last byte that no short key has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Word(u128);

impl Word {
    /// No key has this word.
    pub const PLACEHOLDER: Self = Self(u128::MAX);
    const NULL: Self = Self(1 << 120 | NULL_KEY as u128);

    #[inline(always)]
    fn short(buffer: &[u8], start: usize, length: usize) -> Self {
        Self(first_bytes(buffer, start, length) | (length as u128) << 120)
    }

    #[inline]
    fn long(bytes: &[u8], hasher: &RandomState) -> Self {
        Self(u128::from(hasher.hash_one(bytes)) | (bytes.len() as u128) << 64 | 0xFE << 120)
    }

    /// Multiplies the two halves and folds the product, as foldhash does.
    #[inline(always)]
    pub fn hash(self, seeds: [u64; 2]) -> usize {
        let product = u128::from(self.0 as u64 ^ seeds[0]) * u128::from((self.0 >> 64) as u64 ^ seeds[1]);
        ((product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as usize
    }
}

/// The keys of up to [`STRIDE`] consecutive rows. An *offset* counts from the `first` of these rows.
pub struct Keys<'a> {
    columns: &'a [Column],
    first: usize,
    pub words: [Word; STRIDE],
    /// The first `long_count` entries are the offsets of the long keys.
    long: [usize; STRIDE],
    long_count: usize,
    /// The keys as bytes, and where each one ends. A key of one text column needs no such copy.
    encoded: Vec<u8>,
    ends: Vec<usize>,
}

impl<'a> Keys<'a> {
    pub fn new(columns: &'a [Column]) -> Self {
        Self {
            columns,
            first: 0,
            words: [Word::NULL; STRIDE],
            long: [0; STRIDE],
            long_count: 0,
            encoded: Vec::new(),
            ends: Vec::new(),
        }
    }

    pub fn read(&mut self, rows: Range<usize>, hasher: &RandomState) {
        self.first = rows.start;
        if let [Column::Text(texts)] = self.columns {
            let slices = &texts.slices[rows];
            let buffer = texts.buffer.as_bytes();
            // The bits of all lengths together show whether any key is long.
            let mut lengths = 0;
            if is_scattered(slices) {
                for slice in slices {
                    prefetch(buffer, slice.start as usize);
                }
            }
            for (word, slice) in self.words.iter_mut().zip(slices) {
                *word = if slice.is_null() {
                    Word::NULL
                } else {
                    Word::short(buffer, slice.start as usize, slice.length as usize % 16)
                };
                lengths |= slice.length;
            }
            self.long_count = 0;
            if lengths >= 16 {
                self.list_long(slices.iter().map(|slice| slice.length as usize));
            }
        } else {
            let ends = self.encode(rows);
            for (word, ends) in self.words.iter_mut().zip(ends.windows(2)) {
                *word = Word::short(&self.encoded, ends[0], (ends[1] - ends[0]) % 16);
            }
            self.list_long(ends.windows(2).map(|ends| ends[1] - ends[0]));
            self.ends = ends;
        }
        // The words of long keys are wrong so far, and are replaced here.
        for position in 0..self.long_count {
            self.words[self.long[position]] = Word::long(self.bytes(self.long[position]), hasher);
        }
    }

    fn list_long(&mut self, lengths: impl Iterator<Item = usize>) {
        let mut count = 0;
        for (offset, length) in lengths.enumerate() {
            self.long[count % STRIDE] = offset;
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

    /// The bytes of a long key. For a short key they are empty, because its word holds it whole.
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
