//! Looks for a text within many short texts. A general search would spend most of its time on starting.

use memchr::memmem::Finder;
use wide::u8x16;

use super::window;
use crate::data::Column;

/// A text in which something is looked for.
#[derive(Clone, Copy)]
pub struct Haystack<'a> {
    pub text: &'a str,
    /// The text and whatever follows it in its buffer, so that 16 bytes can be loaded even near its end.
    pub padded: &'a [u8],
}

impl<'a> Haystack<'a> {
    /// The text of a row, if it has one.
    #[inline(always)]
    pub fn of(column: &'a Column, row: usize) -> Option<Self> {
        let Column::Text(texts) = column else { return column.text(row).map(Self::from) };
        let text = texts.get(row)?;
        Some(Self { text, padded: &texts.buffer.as_bytes()[texts.slices[row].start as usize..] })
    }
}

impl<'a> From<&'a str> for Haystack<'a> {
    fn from(text: &'a str) -> Self {
        Self { text, padded: text.as_bytes() }
    }
}

/// A text that is looked for.
#[derive(Clone)]
pub struct Needle {
    pub finder: Finder<'static>,
    length: usize,
    /// Up to 16 of the first bytes.
    head: u8x16,
    /// One bit for each byte of `head` that is in use.
    mask: u32,
}

impl Needle {
    const MAX_HEAD: usize = 16;
    /// From this length of a haystack on, the general search is faster.
    const LONG_HAYSTACK: usize = 128;

    pub fn new(bytes: &[u8]) -> Self {
        Self {
            finder: Finder::new(bytes).into_owned(),
            length: bytes.len(),
            head: u8x16::from_array(window(bytes, 0)),
            mask: (1 << bytes.len().min(Self::MAX_HEAD)) - 1,
        }
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        self.finder.needle()
    }

    /// If the needle stands at this position, the position after it.
    #[inline(always)]
    pub fn end_if_at(&self, haystack: Haystack, start: usize) -> Option<usize> {
        let end = start + self.length;
        let equal = u8x16::from_array(window(haystack.padded, start)).simd_eq(self.head).to_bitmask();
        let has_head = !equal & self.mask == 0;
        let is_here = (has_head & (end <= haystack.text.len()))
            && (self.length <= Self::MAX_HEAD || haystack.padded[start..end] == *self.bytes());
        if is_here { Some(end) } else { None }
    }

    /// The first position from `start` on at which the needle stands.
    #[inline(always)]
    pub fn find(&self, haystack: Haystack, mut start: usize) -> Option<usize> {
        let rest = haystack.text.as_bytes().get(start..)?;
        if rest.len() >= Self::LONG_HAYSTACK || !(1..=Self::MAX_HEAD).contains(&self.length) {
            return self.finder.find(rest).map(|found| start + found);
        }
        // The first and the last byte of the needle are compared at 16 positions at once.
        let has_byte = |start: usize, index: usize| {
            let byte = u8x16::splat(self.head.as_array()[index]);
            u8x16::from_array(window(haystack.padded, start + index)).simd_eq(byte)
        };
        while start + self.length <= haystack.text.len() {
            let starts_left = haystack.text.len() - self.length - start + 1;
            let mut candidates = (has_byte(start, 0) & has_byte(start, self.length - 1)).to_bitmask();
            candidates &= (1 << starts_left.min(16)) - 1;
            while candidates != 0 {
                let position = start + candidates.trailing_zeros() as usize;
                if self.end_if_at(haystack, position).is_some() {
                    return Some(position);
                }
                candidates &= candidates - 1;
            }
            start += 16;
        }
        None
    }

    /// The ranges at which the needle stands, without overlaps. The needle must not be empty.
    #[inline]
    pub fn ranges(&self, haystack: Haystack) -> impl Iterator<Item = std::ops::Range<usize>> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = self.find(haystack, end)?;
            end = start + self.length;
            Some(start..end)
        })
    }
}
