//! Which values of an Arrow array are read, and how much memory they may take.

use std::borrow::Cow;
use std::ops::Range;

use arrow_buffer::NullBuffer;

use crate::error::{Error, Result};
use crate::formats::limits::MAX_RECORD_BYTES;

/// Positions in an array. Nulls, lists and dictionaries all turn one such list into another.
#[derive(Clone)]
pub enum Rows {
    /// The usual case, which is fast.
    Range(Range<usize>),
    /// `None` gives a null. What an array holds in the place of a null has no meaning, and is never read.
    Picked(Vec<Option<usize>>),
}

impl Rows {
    pub fn count(&self) -> usize {
        match self {
            Self::Range(range) => range.len(),
            Self::Picked(rows) => rows.len(),
        }
    }

    pub fn map<T>(&self, mut convert: impl FnMut(Option<usize>) -> T) -> Vec<T> {
        match self {
            Self::Range(range) => range.clone().map(|row| convert(Some(row))).collect(),
            Self::Picked(rows) => rows.iter().map(|&row| convert(row)).collect(),
        }
    }

    /// The positions that these rows lead to in another array.
    pub fn follow(&self, position_of: impl Fn(usize) -> usize) -> Self {
        Self::Picked(self.map(|row| row.map(&position_of)))
    }

    /// The same rows, with `None` wherever the array has a null.
    pub fn with_nulls(&self, nulls: Option<&NullBuffer>) -> Cow<'_, Self> {
        match (nulls, self) {
            (None, _) => Cow::Borrowed(self),
            (Some(nulls), Self::Range(range)) if nulls.slice(range.start, range.len()).null_count() == 0 => {
                Cow::Borrowed(self)
            }
            (Some(nulls), _) => {
                Cow::Owned(Self::Picked(self.map(|row| row.filter(|&row| nulls.is_valid(row)))))
            }
        }
    }

    /// The number of rows that are not null.
    pub fn present_count(&self) -> usize {
        match self {
            Self::Range(range) => range.len(),
            Self::Picked(rows) => rows.iter().flatten().count(),
        }
    }

    /// Converts the values of the rows that are not null.
    pub fn present<T: Copy, U>(&self, values: &[T], convert: impl Fn(T) -> U) -> Vec<U> {
        match self {
            Self::Range(range) => values[range.clone()].iter().map(|&value| convert(value)).collect(),
            Self::Picked(_) => self.map_present(|row| convert(values[row])),
        }
    }

    pub fn map_present<T>(&self, mut convert: impl FnMut(usize) -> T) -> Vec<T> {
        match self {
            Self::Range(range) => range.clone().map(convert).collect(),
            Self::Picked(rows) => {
                let mut converted = Vec::with_capacity(rows.len());
                converted.extend(rows.iter().flatten().map(|&row| convert(row)));
                converted
            }
        }
    }
}

/// The bytes that a batch may still take.
pub struct Room(pub usize);

impl Room {
    /// A batch that gets this error is read again with fewer rows. So the user sees it only for a single row.
    pub fn take(&mut self, bytes: usize) -> Result<()> {
        self.0 = self
            .0
            .checked_sub(bytes)
            .ok_or_else(|| Error::new(format!("the row is larger than {} MiB", MAX_RECORD_BYTES >> 20)))?;
        Ok(())
    }
}
