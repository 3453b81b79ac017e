//! Checks and reads text that has digits at fixed positions, such as a date, 16 bytes at a time.

use std::ops::RangeInclusive;

use wide::u8x16;

use super::search::window;

/// For each position of a text, the bytes that may stand there.
#[derive(Clone)]
pub struct Template {
    lowest: [u8; Self::MAX_LENGTH],
    /// How far a byte may be above the lowest.
    ranges: [u8; Self::MAX_LENGTH],
    length: usize,
}

impl Default for Template {
    fn default() -> Self {
        Self { lowest: [0; _], ranges: [u8::MAX; _], length: 0 }
    }
}

impl Template {
    pub const MAX_LENGTH: usize = 32;

    /// Adds `count` positions for these bytes, and returns the first. Returns `None` if there is no room.
    pub fn push(&mut self, bytes: RangeInclusive<u8>, count: usize) -> Option<usize> {
        let start = self.length;
        self.lowest.get_mut(start..start + count)?.fill(*bytes.start());
        self.ranges[start..start + count].fill(bytes.end() - bytes.start());
        self.length += count;
        Some(start)
    }

    /// The text that has the lowest byte at each position. It is the first `length` bytes of the array.
    #[inline]
    pub fn lowest(&self) -> ([u8; Self::MAX_LENGTH], usize) {
        (self.lowest, self.length)
    }

    /// If the `length` bytes from `start` on fit, returns how far each is above the lowest. For a digit, that
    /// is its value.
    #[inline(always)]
    pub fn read(&self, buffer: &[u8], start: usize, length: usize) -> Option<[u8; Self::MAX_LENGTH]> {
        if length != self.length {
            return None;
        }
        let text: [u8; Self::MAX_LENGTH] = window(buffer, start);
        let mut values = [0; Self::MAX_LENGTH];
        let mut fits = u8x16::splat(u8::MAX);
        for first in [0, 16] {
            let lane = |bytes: &[u8]| u8x16::from_array(window(bytes, first));
            let above = lane(&text) - lane(&self.lowest);
            fits &= above.min(lane(&self.ranges)).simd_eq(above);
            values[first..first + 16].copy_from_slice(&above.to_array());
        }
        if fits.to_bitmask() as u16 == u16::MAX { Some(values) } else { None }
    }
}

/// The number that two digits from [`Template::read`] make.
#[inline(always)]
pub fn pair_at(values: &[u8; Template::MAX_LENGTH], position: usize) -> u32 {
    10 * u32::from(values[position]) + u32::from(values[position + 1])
}

/// Writes a number below 100 as two digits.
#[inline(always)]
pub fn write_pair_at(text: &mut [u8], position: usize, number: u32) {
    let digits = 0x3030 + number / 10 + ((number % 10) << 8);
    text[position..position + 2].copy_from_slice(&(digits as u16).to_le_bytes());
}
