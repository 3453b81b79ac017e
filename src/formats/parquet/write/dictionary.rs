//! Finds the distinct values of a column chunk, so that its pages need to hold only their indexes.

use std::hash::Hash;

use hashbrown::HashMap;

use super::leaf::LeafValues;
use crate::data::search::first_bytes;

/// An index has at most 16 bits.
const MAX_ENTRIES: usize = 1 << 16;
const MAX_TEXT_BYTES: usize = 2 << 20;
/// If hardly any of the first values repeats, the dictionary would be too large, and the search ends early.
const SAMPLE_VALUES: usize = 4096;
const MAX_ENTRIES_IN_SAMPLE: usize = SAMPLE_VALUES - SAMPLE_VALUES / 100;

pub struct Dictionary {
    /// For each distinct value, the index at which it first occurs.
    pub entries: Vec<usize>,
    /// For each value, the index of its entry.
    pub codes: Vec<u16>,
}

impl Dictionary {
    /// Returns `None` if too few values repeat.
    pub fn of(values: &LeafValues) -> Option<Self> {
        if values.ends.is_empty() {
            return Self::of_integers(&values.integers);
        }
        // A short text is packed into an integer, which is faster to hash and to compare.
        let mut short = HashMap::new();
        let mut long = HashMap::new();
        let dictionary = Self::build(values.ends.len(), |index, new| match values.string_range(index) {
            range if range.len() < 16 => {
                let packed =
                    first_bytes(&values.bytes, range.start, range.len()) | (range.len() as u128) << 120;
                code_of(&mut short, (packed as u64, (packed >> 64) as u64), new)
            }
            range => code_of(&mut long, &values.bytes[range], new),
        })?;
        let text_bytes: usize =
            dictionary.entries.iter().map(|&index| values.string_range(index).len()).sum();
        if text_bytes > MAX_TEXT_BYTES { None } else { Some(dictionary) }
    }

    fn of_integers(integers: &[i64]) -> Option<Self> {
        let lowest = *integers.iter().min()?;
        let distance = integers.iter().max()?.abs_diff(lowest);
        if distance >= integers.len() as u64 {
            let mut known = HashMap::new();
            return Self::build(integers.len(), |index, new| code_of(&mut known, integers[index], new));
        }
        // Integers that lie close together need no hashing.
        let mut known = vec![u32::MAX; distance as usize + 1];
        Self::build(integers.len(), |index, new| {
            let code = &mut known[(integers[index] - lowest) as usize];
            *code = new.min(*code);
            *code
        })
    }

    /// `find_code` gets the index of a value, and the code that it gets if it is new.
    #[inline]
    fn build(count: usize, mut find_code: impl FnMut(usize, u32) -> u32) -> Option<Self> {
        let max_entries = MAX_ENTRIES.min(count / 2);
        let mut entries = Vec::new();
        let mut codes = vec![0; count];
        for (index, slot) in codes.iter_mut().enumerate() {
            let code = find_code(index, entries.len() as u32);
            if code as usize == entries.len() {
                entries.push(index);
                if entries.len() > max_entries
                    || entries.len() == MAX_ENTRIES_IN_SAMPLE && index < SAMPLE_VALUES
                {
                    return None;
                }
            }
            *slot = code as u16;
        }
        if entries.is_empty() { None } else { Some(Self { entries, codes }) }
    }
}

#[inline(always)]
fn code_of<K: Eq + Hash>(known: &mut HashMap<K, u32>, key: K, new: u32) -> u32 {
    // This is faster than `entry`, because nearly every key is known.
    if let Some(&code) = known.get(&key) {
        return code;
    }
    known.insert(key, new);
    new
}
