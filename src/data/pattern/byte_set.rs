//! A set of bytes that finds the end of a run of its members 16 bytes at a time.

use wide::u8x16;

use crate::data::search::window;

/// This is enough for `\w`, which has digits, capitals, `_` and small letters.
const MAX_RANGES: usize = 4;

pub struct ByteSet {
    members: [bool; 256],
    /// The first byte of each range of members, and its distance to the last. A range may run past 255 to 0.
    ranges: Vec<(u8x16, u8x16)>,
}

impl ByteSet {
    pub fn new(is_member: impl Fn(u8) -> bool) -> Box<Self> {
        let members: [bool; 256] = std::array::from_fn(|byte| is_member(byte as u8));
        let mut ranges = Vec::new();
        for first in (0..=u8::MAX).filter(|&byte| is_member(byte) && !is_member(byte.wrapping_sub(1))) {
            let distance =
                (1..=u8::MAX).take_while(|&distance| is_member(first.wrapping_add(distance))).count();
            ranges.push((u8x16::splat(first), u8x16::splat(distance as u8)));
        }
        Box::new(Self { members, ranges })
    }

    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.members[usize::from(byte)]
    }

    /// The position of the first byte from `start` on that is not a member, but at most `end`.
    #[inline(always)]
    pub fn end_of_run(&self, bytes: &[u8], start: usize, end: usize) -> usize {
        if end - start <= 2 || !(1..=MAX_RANGES).contains(&self.ranges.len()) {
            return (start..end).find(|&position| !self.contains(bytes[position])).unwrap_or(end);
        }
        let mut position = start;
        while position < end {
            let lane = u8x16::from_array(window(bytes, position));
            let mut are_members = u8x16::splat(0);
            for &(first, distance) in &self.ranges {
                let offsets = lane - first;
                are_members |= offsets.min(distance).simd_eq(offsets);
            }
            let others = !are_members.to_bitmask() as u16;
            if others != 0 {
                return end.min(position + others.trailing_zeros() as usize);
            }
            position += 16;
        }
        end
    }
}
