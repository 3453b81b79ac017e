//! A short cut for keys that have few possible values: dictionary codes, and numbers in a narrow range.
//!
//! Such a key is a position in a plain array, which remembers its group. So the hash table sees each key once.

use std::sync::Arc;

use super::ABSENT;
use crate::data::{Column, Numbers, Texts};

/// An array of this many groups stays in the processor's cache.
const MAX_POSITIONS: usize = 1 << 18;

#[derive(Default)]
pub(super) struct DenseIndex {
    domains: Vec<Domain>,
    /// For each position, its group, or [`ABSENT`] if no row has had it yet.
    pub groups: Vec<u32>,
}

/// The values that one column of the key may have.
#[derive(Clone)]
enum Domain {
    Entries(Arc<Texts>),
    /// The mantissas from `low` to `high`, and null.
    Range {
        low: i64,
        high: i64,
        scale: u8,
    },
}

impl Domain {
    /// `None` if the column has no such form.
    fn of(column: &Column) -> Option<Self> {
        match column {
            Column::Text(texts) => Some(Self::Entries(texts.dictionary()?.entries.clone())),
            Column::Number(numbers) => {
                // Most columns are ruled out by a look at a few rows.
                let first = *numbers.mantissas.first()?;
                let is_near = |&other: &i64| {
                    first.min(other) == Numbers::NULL || first.abs_diff(other) < MAX_POSITIONS as u64
                };
                if !numbers.mantissas.iter().take(8).all(is_near) {
                    return None;
                }
                let (low, high) = numbers.range()?.into_inner();
                Some(Self::Range { low, high, scale: numbers.scale })
            }
            _ => None,
        }
    }

    fn size(&self) -> usize {
        match *self {
            Self::Entries(ref entries) => entries.slices.len(),
            Self::Range { low, high, .. } => {
                usize::try_from(high.abs_diff(low)).unwrap_or(usize::MAX).saturating_add(2)
            }
        }
    }

    fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Entries(own), Self::Entries(other)) => Arc::ptr_eq(own, other),
            (Self::Range { low, high, scale }, Self::Range { low: from, high: to, scale: other_scale }) => {
                low <= from && to <= high && scale == other_scale
            }
            _ => false,
        }
    }

    /// A range gets a margin, because the next batch seldom has exactly the same ends.
    fn with_margin(self) -> Self {
        let Self::Range { low, high, scale } = self else { return self };
        let margin = (high.abs_diff(low) / 16) as i64;
        Self::Range {
            low: low.saturating_sub(margin).max(-i64::MAX),
            high: high.saturating_add(margin),
            scale,
        }
    }
}

impl DenseIndex {
    /// The position of each row's key in `groups`. `None` if the keys have too many possible values.
    pub fn positions(&mut self, columns: &[Column], rows: usize) -> Option<Vec<u32>> {
        let needed: Vec<_> = columns.iter().map(Domain::of).collect::<Option<_>>()?;
        let fits = self.domains.len() == needed.len()
            && self.domains.iter().zip(&needed).all(|(domain, needed)| domain.contains(needed));
        if !fits {
            let domains: Vec<_> = needed.into_iter().map(Domain::with_margin).collect();
            let size = domains.iter().fold(1usize, |size, domain| size.saturating_mul(domain.size()));
            if size > MAX_POSITIONS {
                return None;
            }
            self.domains = domains;
            self.groups.clear();
            self.groups.resize(size, ABSENT);
        }

        // The columns are the digits of the position, and the size of each domain is the base of its digit.
        let mut positions = vec![0u32; rows];
        for (domain, column) in self.domains.iter().zip(columns) {
            let base = domain.size() as u32;
            match (domain, column) {
                (&Domain::Range { low, .. }, Column::Number(numbers)) => {
                    for (position, &mantissa) in positions.iter_mut().zip(&numbers.mantissas) {
                        let digit =
                            if mantissa == Numbers::NULL { base - 1 } else { (mantissa - low) as u32 };
                        *position = *position * base + digit;
                    }
                }
                (_, Column::Text(texts)) => {
                    for (position, &code) in positions.iter_mut().zip(&texts.dictionary()?.codes) {
                        *position = *position * base + code;
                    }
                }
                _ => return None,
            }
        }
        Some(positions)
    }
}
