//! The slots of a key table. They give the index of a key from its hash.
//!
//! A hash chooses a *bucket* of four slots, and a new key takes the first empty slot from there on. An index
//! needs only the low bits of its slot, so the high bits hold a *tag*, which is another part of the hash. One
//! comparison of all four tags nearly always tells which key to look at, or that there is none.

use std::hint::select_unpredictable;
use std::sync::atomic::{AtomicU32, Ordering};

use wide::u32x4;

use crate::data::prefetch;

const BUCKET_SLOTS: usize = 4;

/// No key has the index 0.
const EMPTY: u32 = 0;

/// This many slots stay in the processor's cache.
const CACHED_SLOTS: usize = 1 << 16;

/// The number of slots is a power of two. Several threads can fill slots of the type `AtomicU32`.
pub struct Slots<T = u32>(Vec<T>);

/// There are this many slots for each key while that fits in the cache, and never fewer than two.
const SPARSE_SLOTS_PER_KEY: usize = 128;

fn slots_for(keys: usize, possible_keys: usize) -> usize {
    (keys * SPARSE_SLOTS_PER_KEY).clamp(BUCKET_SLOTS, CACHED_SLOTS).max(possible_keys * 2)
}

impl<T: Default> Slots<T> {
    /// Slots for a table that has `keys`, and may get more, up to `possible_keys`.
    pub fn new(keys: usize, possible_keys: usize) -> Self {
        Self((0..slots_for(keys, possible_keys).next_power_of_two()).map(|_| T::default()).collect())
    }

    pub fn have_room(&self, keys: usize, possible_keys: usize) -> bool {
        slots_for(keys, possible_keys) <= self.0.len()
    }

    /// Whether so few slots are used that nearly every key is the first of its bucket.
    pub fn is_sparse_with(&self, keys: usize) -> bool {
        keys * SPARSE_SLOTS_PER_KEY <= self.0.len()
    }

    pub fn fits_in_cache(&self) -> bool {
        self.0.len() <= CACHED_SLOTS
    }

    /// The bits of a slot that hold the index.
    #[inline(always)]
    fn index_mask(&self) -> u32 {
        (self.0.len() - 1) as u32
    }

    #[inline(always)]
    fn tag(&self, hash: u64) -> u32 {
        hash as u32 & !self.index_mask()
    }

    #[inline(always)]
    fn first_slot(&self, hash: u64) -> usize {
        (hash >> 32) as usize & (self.0.len() - BUCKET_SLOTS)
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch(&self.0, self.first_slot(hash));
    }
}

impl Slots {
    pub fn clear(&mut self) {
        self.0.fill(EMPTY);
    }

    #[inline(always)]
    fn bucket(&self, first_slot: usize) -> &[u32; BUCKET_SLOTS] {
        &self.0.as_chunks().0[first_slot / BUCKET_SLOTS]
    }

    /// One bit for each slot of the bucket that has the tag of this hash.
    #[inline(always)]
    fn with_tag(&self, bucket: &[u32; BUCKET_SLOTS], hash: u64) -> u32 {
        let tags = u32x4::from_array(*bucket) & u32x4::splat(!self.index_mask());
        tags.simd_eq(u32x4::splat(self.tag(hash))).to_bitmask()
    }

    /// The index that most likely belongs to this hash, or 0. It is found without a branch.
    #[inline(always)]
    pub fn guess(&self, hash: u64) -> u32 {
        let bucket = self.bucket(self.first_slot(hash));
        let slots = self.with_tag(bucket, hash);
        let first = bucket[slots.trailing_zeros() as usize % BUCKET_SLOTS];
        select_unpredictable(slots == 0, EMPTY, first & self.index_mask())
    }

    /// The index in the first slot of the bucket. In a sparse table, this is a faster guess.
    #[inline(always)]
    pub fn first_index(&self, hash: u64) -> u32 {
        self.0[self.first_slot(hash)] & self.index_mask()
    }

    /// The slot where the key belongs, if its first bucket shows that it is not in the table. As long as that
    /// slot stays empty, the key has not been added.
    #[inline(always)]
    pub fn vacancy(&self, hash: u64) -> Option<u32> {
        let first_slot = self.first_slot(hash);
        let bucket = self.bucket(first_slot);
        let empty = empty_slots(bucket);
        let is_absent = (self.with_tag(bucket, hash) == 0) & (empty != 0);
        is_absent.then_some((first_slot as u32).wrapping_add(empty.trailing_zeros()))
    }

    /// The index for which `is_key` holds, or else the empty slot where the key belongs. An earlier
    /// [`Self::vacancy`] saves the search.
    #[inline(always)]
    pub fn search(
        &self,
        hash: u64,
        vacancy: Option<u32>,
        is_key: impl Fn(usize) -> bool,
    ) -> Result<u32, usize> {
        if let Some(slot) = vacancy.filter(|&slot| self.0[slot as usize] == EMPTY) {
            return Err(slot as usize);
        }
        let mut first_slot = self.first_slot(hash);
        loop {
            let bucket = self.bucket(first_slot);
            let mut slots = self.with_tag(bucket, hash);
            while slots != 0 {
                let index = bucket[slots.trailing_zeros() as usize % BUCKET_SLOTS] & self.index_mask();
                if is_key(index as usize) {
                    return Ok(index);
                }
                slots &= slots - 1;
            }
            let empty = empty_slots(bucket);
            if empty != 0 {
                return Err(first_slot + empty.trailing_zeros() as usize);
            }
            first_slot = (first_slot + BUCKET_SLOTS) & (self.0.len() - 1);
        }
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, hash: u64, index: usize) {
        self.0[slot] = self.tag(hash) | index as u32;
    }
}

#[inline(always)]
fn empty_slots(bucket: &[u32; BUCKET_SLOTS]) -> u32 {
    u32x4::from_array(*bucket).simd_eq(u32x4::splat(EMPTY)).to_bitmask()
}

impl Slots<AtomicU32> {
    /// Puts the index into a slot, unless `is_key` holds for one that is there. Returns the index in the slot.
    #[inline(always)]
    pub fn claim(&self, hash: u64, index: u32, is_key: impl Fn(usize) -> bool) -> u32 {
        let tag = self.tag(hash);
        let mut slot = self.first_slot(hash);
        loop {
            let mut content = self.0[slot].load(Ordering::Relaxed);
            if content == EMPTY {
                match self.0[slot].compare_exchange(EMPTY, tag | index, Ordering::Relaxed, Ordering::Relaxed)
                {
                    Ok(_) => return index,
                    Err(faster) => content = faster,
                }
            }
            let other = content & self.index_mask();
            if content == tag | other && is_key(other as usize) {
                return other;
            }
            slot = (slot + 1) & (self.0.len() - 1);
        }
    }

    pub fn finish(self) -> Slots {
        Slots(self.0.into_iter().map(AtomicU32::into_inner).collect())
    }
}
