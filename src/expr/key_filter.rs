//! A *key filter* is a small summary of the keys on one side of a join. It tells, long before the join, that a
//! row of the other side has no match.
//!
//! Its answers depend only on the keys, and not on the forms of their columns. So the same rows are dropped in
//! every run.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::fast::FixedState;
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use crate::data::Column;
use crate::data::codec::write_key;
use crate::data::keys::{NOT_WHOLE, whole_keys};

/// A filter of this many bits stays in the processor's cache.
const CACHED_BITS: u64 = 1 << 23;
const BITS_PER_HASHED_KEY: u64 = 16;

/// What an [`Operation::HasKey`](super::Operation::HasKey) tests its operand against.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyTest {
    /// The number by which the join knows the filter.
    pub number: usize,
    /// The share of the rows that the optimizer expects to pass.
    pub expected_share: f64,
    /// `None` in a plan, and where the join has too many keys. Then every row passes.
    pub filter: Option<Arc<KeyFilter>>,
}

/// Each key is turned into an integer, its *code*, and sets one bit. If the codes lie far apart, several share
/// a bit, so a few wrong keys pass too.
#[derive(Debug, Serialize, Deserialize)]
pub struct KeyFilter {
    lowest: i64,
    highest: i64,
    /// The bit of a code is `(code - lowest) * factor >> shift`.
    factor: u64,
    shift: u32,
    bits: Vec<u64>,
    has_null: bool,
}

impl KeyTest {
    pub fn new(number: usize, expected_share: f64) -> Self {
        Self { number, expected_share, filter: None }
    }

    /// No whole number outside this range passes. It is `None` if a null passes.
    pub fn range(&self) -> Option<(i64, i64)> {
        let filter = self.filter.as_ref()?;
        if filter.has_null { None } else { Some((filter.lowest, filter.highest)) }
    }

    pub(super) fn apply(&self, keys: &Column, rows: usize) -> Column {
        Column::Bool(Arc::new(match &self.filter {
            Some(filter) => test_codes(filter, &KeyFilter::codes(keys, rows)),
            None => vec![true; rows],
        }))
    }
}

impl KeyFilter {
    /// The code of null.
    const NULL: i64 = NOT_WHOLE;

    /// A whole number is its own code, and any other key is hashed.
    pub fn codes(keys: &Column, rows: usize) -> Cow<'_, [i64]> {
        let mut codes = whole_keys(keys, rows);
        if !codes.contains(&NOT_WHOLE) {
            return codes;
        }
        let hasher = FixedState::default();
        let mut bytes = Vec::new();
        for (row, code) in codes.to_mut().iter_mut().enumerate() {
            if *code == NOT_WHOLE && !keys.is_null(row) {
                bytes.clear();
                write_key(&mut bytes, keys, row);
                *code = hasher.hash_one(&bytes) as i64 | 1;
            }
        }
        codes
    }

    /// An empty filter for this many codes, which lie in the range.
    pub fn new(range: RangeInclusive<i64>, count: usize) -> Self {
        let (lowest, highest) = range.into_inner();
        let hashed_bits = (count as u64 * BITS_PER_HASHED_KEY).max(1 << 16).next_power_of_two();
        let (factor, shift, bit_count) = match highest.abs_diff(lowest) {
            distance if distance < hashed_bits.max(CACHED_BITS) => (1, 0, distance + 1),
            _ => (0x9E37_79B9_7F4A_7C15, 64 - hashed_bits.ilog2(), hashed_bits),
        };
        let bits = vec![0; bit_count.div_ceil(64) as usize];
        Self { lowest, highest, factor, shift, bits, has_null: false }
    }

    pub fn add(&mut self, codes: &[i64], nulls_match: bool) {
        for &code in codes {
            if code == Self::NULL {
                self.has_null = nulls_match;
            } else {
                let bit = self.bit_of(code);
                self.bits[bit / 64] |= 1 << (bit % 64);
            }
        }
    }

    #[inline(always)]
    fn bit_of(&self, code: i64) -> usize {
        ((code.wrapping_sub(self.lowest) as u64).wrapping_mul(self.factor) >> self.shift) as usize
    }
}

/// For each code, whether it may be a key. It has no branch on the codes, which a processor could not predict.
#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1+bmi2",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"
))]
fn test_codes(filter: &KeyFilter, codes: &[i64]) -> Vec<bool> {
    let distance = filter.highest.abs_diff(filter.lowest);
    let bits = &filter.bits[..];
    let mut flags = vec![false; codes.len()];
    let Some(last_word) = bits.len().checked_sub(1) else { return flags };
    for (flag, &code) in flags.iter_mut().zip(codes) {
        let is_in_range = code.wrapping_sub(filter.lowest) as u64 <= distance;
        let bit = filter.bit_of(code);
        *flag = is_in_range & (bits[(bit / 64).min(last_word)] >> (bit % 64) & 1 == 1);
    }
    if filter.has_null {
        for (flag, &code) in flags.iter_mut().zip(codes) {
            *flag |= code == KeyFilter::NULL;
        }
    }
    flags
}
