//! The conditions that a row must meet to be of any use to the script. A reader may skip the other rows.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::data::{Batch, Column, Faults, Numbers};
use crate::expr::{Expr, to_flags};

/// A condition reads only fields that the files themselves hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Condition {
    /// A part of a `where` is true.
    IsTrue(Expr),
    /// A field has one of the keys of the other side of a join.
    HasKey { field: usize, keys: Arc<KeyFilter> },
}

impl Condition {
    pub fn fields(&self) -> Vec<usize> {
        match self {
            Self::IsTrue(test) => test.fields(),
            Self::HasKey { field, .. } => vec![*field],
        }
    }

    /// For each row, whether it may meet the condition. Returns `None` if the test fails with an error.
    pub fn test(&self, rows: &Batch) -> Option<Arc<Vec<bool>>> {
        match self {
            Self::IsTrue(test) => {
                let mut faults = Faults::new();
                let results = test.evaluate(rows, &mut faults);
                if faults.is_empty() { Some(to_flags(&results, rows.row_count)) } else { None }
            }
            Self::HasKey { field, keys } => Some(Arc::new(keys.test(&rows.columns[*field], rows.row_count))),
        }
    }
}

/// A set of integers, as one bit for each. If they lie far apart, several integers share a bit, so the
/// filter also passes a few that are not in the set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyFilter {
    pub lowest: i64,
    pub highest: i64,
    bits: Vec<u64>,
    is_hashed: bool,
}

impl KeyFilter {
    /// This many bits fit in the processor's cache.
    const SMALL_BITS: usize = 1 << 23;
    const BITS_PER_KEY: usize = 16;

    /// Makes a filter of the keys in these columns. Returns `None` unless they all hold integers. Nulls are
    /// left out.
    pub fn new(columns: &[Column]) -> Option<Self> {
        let mut lists = Vec::new();
        for column in columns {
            match column {
                Column::Number(numbers) if numbers.scale == 0 => lists.push(&numbers.mantissas),
                _ => return None,
            }
        }
        let keys = || lists.iter().copied().flatten().copied().filter(|&key| key != Numbers::NULL);
        let lowest = keys().min().unwrap_or(0);
        let highest = keys().max().unwrap_or(0);
        let hashed_bits = (keys().count() * Self::BITS_PER_KEY).max(1 << 16).next_power_of_two();
        let distance = highest.abs_diff(lowest);
        let is_hashed = distance >= hashed_bits.max(Self::SMALL_BITS) as u64;
        let bit_count = if is_hashed { hashed_bits } else { distance as usize + 1 };
        let mut filter = Self { lowest, highest, bits: vec![0; bit_count.div_ceil(64)], is_hashed };
        for key in keys() {
            let bit = filter.bit_of(key);
            filter.bits[bit / 64] |= 1 << (bit % 64);
        }
        Some(filter)
    }

    #[inline]
    fn bit_of(&self, key: i64) -> usize {
        if self.is_hashed {
            let hash = (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (hash >> (64 - (self.bits.len() * 64).ilog2())) as usize
        } else {
            usize::try_from(key.wrapping_sub(self.lowest)).unwrap_or(usize::MAX)
        }
    }

    /// For each row, whether it may have one of the keys. A null has none.
    pub fn test(&self, column: &Column, rows: usize) -> Vec<bool> {
        let may_contain = |&key: &i64| {
            let bit = self.bit_of(key.clamp(self.lowest, self.highest));
            (self.lowest <= key) & (key <= self.highest) & (self.bits[bit / 64] >> (bit % 64) & 1 == 1)
        };
        match column {
            Column::Number(numbers) if numbers.scale == 0 => {
                numbers.mantissas.iter().map(may_contain).collect()
            }
            _ => vec![true; rows],
        }
    }
}
