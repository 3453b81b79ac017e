//! Finds the keys of a join's right side. Each distinct key has a number, its *group*, which is less than the
//! number of rows.

use multiversion::multiversion;

use crate::data::keys::{KeyTable, NOT_WHOLE, ParallelKeyTableBuilder, whole_keys};
use crate::data::{Column, prefetch, range_of};
use crate::threads::Threads;

/// The keys that one thread numbers at a time.
const KEYS_PER_TASK: usize = 1 << 16;

pub enum KeyIndex {
    /// A cross join has no keys, so all rows are in the group 0.
    NoKeys,
    /// The keys are integers that lie close together.
    Dense(DenseKeys),
    /// The keys are integers that lie far apart.
    Sparse(KeyTable),
    General(KeyTable),
}

impl KeyIndex {
    /// Also gives the group of each key. A key that is [`NOT_WHOLE`] is left out, and gets `ABSENT`.
    pub fn of_integers(keys: Vec<i64>, threads: &dyn Threads) -> (Self, Vec<u32>) {
        if let Some(dense) = DenseKeys::new(&keys) {
            let mut groups = vec![0; keys.len()];
            let tasks = keys.chunks(KEYS_PER_TASK).zip(groups.chunks_mut(KEYS_PER_TASK));
            threads.map(tasks, |(keys, groups)| find_dense(&dense, keys, groups));
            return (Self::Dense(dense), groups);
        }
        let rows = keys.len();
        let mut builder = ParallelKeyTableBuilder::with_capacity(rows);
        builder.add(&[Column::integers(keys)], rows, false);
        let (table, groups) = builder.finish(threads);
        (Self::Sparse(table), groups)
    }

    /// All groups are less than this.
    pub fn group_limit(&self) -> usize {
        match self {
            Self::NoKeys => 1,
            Self::Dense(dense) => dense.count,
            Self::Sparse(table) | Self::General(table) => table.group_count(),
        }
    }

    /// The group of each row, or `ABSENT`.
    pub fn find(&self, keys: &[Column], rows: usize) -> Vec<u32> {
        match self {
            Self::NoKeys => vec![0; rows],
            Self::Dense(dense) => {
                let mut groups = vec![0; rows];
                find_dense(dense, &whole_keys(&keys[0], rows), &mut groups);
                groups
            }
            Self::Sparse(table) => {
                table.find(&[Column::integers(whole_keys(&keys[0], rows).into_owned())], rows)
            }
            Self::General(table) => table.find(keys, rows),
        }
    }
}

/// A set of integers with one bit for each possible one. A key's group is the number of smaller keys. This is
/// many times smaller than a hash table, so it usually stays in the processor's cache.
pub struct DenseKeys {
    lowest: i64,
    /// The last word is empty, and serves for all keys that are out of range.
    words: Vec<Word>,
    count: usize,
}

/// 32 consecutive integers.
#[derive(Clone, Copy, Default)]
struct Word {
    bits: u32,
    keys_before: u32,
}

impl DenseKeys {
    /// With more possible integers for each key, a hash table is smaller.
    const MAX_BITS_PER_KEY: u64 = 128;
    const ALWAYS_ALLOWED_BITS: u64 = 1 << 18;

    fn new(keys: &[i64]) -> Option<Self> {
        let (lowest, highest) = range_of(keys).unwrap_or(0..=0).into_inner();
        let distance = highest.abs_diff(lowest);
        if distance > Self::ALWAYS_ALLOWED_BITS.max(keys.len() as u64 * Self::MAX_BITS_PER_KEY) {
            return None;
        }
        let mut words = vec![Word::default(); distance as usize / 32 + 2];
        for key in keys.iter().filter(|&&key| key != NOT_WHOLE) {
            let position = key.abs_diff(lowest) as usize;
            words[position / 32].bits |= 1 << (position % 32);
        }
        let mut count = 0;
        for word in &mut words {
            word.keys_before = count;
            count += word.bits.count_ones();
        }
        Some(Self { lowest, words, count: count as usize })
    }
}

/// It has no branch on the keys, which a processor could not predict.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn find_dense(dense: &DenseKeys, keys: &[i64], groups: &mut [u32]) {
    const KEYS_PER_PREFETCH: usize = 256;
    const CACHED_WORDS: usize = 1 << 12;
    let words = &dense.words[..];
    let word_of =
        |key: i64| (key.wrapping_sub(dense.lowest) as u64 / 32).min(words.len() as u64 - 1) as usize;
    for (groups, keys) in groups.chunks_mut(KEYS_PER_PREFETCH).zip(keys.chunks(KEYS_PER_PREFETCH)) {
        // Between two batches, other work has pushed a large set out of the cache.
        if words.len() > CACHED_WORDS {
            for &key in keys {
                prefetch(words, word_of(key));
            }
        }
        for (group, &key) in groups.iter_mut().zip(keys) {
            let Word { bits, keys_before } = words[word_of(key)];
            let bit = 1u32 << (key.wrapping_sub(dense.lowest) as u64 % 32);
            let absent = u32::from(bits & bit == 0).wrapping_neg();
            *group = (keys_before + (bits & (bit - 1)).count_ones()) | absent;
        }
    }
}
