//! Encodes levels, and indexes into a dictionary, as the runs that `read/runs.rs` describes.

use crate::data::codec::write_signed;

/// This many equal integers are worth a run of their own.
const MIN_REPEATS: usize = 32;
/// The header of a packed run of at most 63 groups is one byte.
const MAX_PACKED: usize = 63 * 8;

/// The number of bits that the integers up to this one need.
pub fn bit_width(highest: u16) -> usize {
    (u16::BITS - highest.leading_zeros()) as usize
}

pub fn write_runs(output: &mut Vec<u8>, mut integers: &[u16], width: usize) {
    while let [first, ..] = *integers {
        let count = if starts_with_repeats(integers) {
            let equal_blocks = integers.chunks_exact(MIN_REPEATS).take_while(|block| are_all(block, first));
            let in_blocks = equal_blocks.count() * MIN_REPEATS;
            let count =
                in_blocks + integers[in_blocks..].iter().take_while(|&&integer| integer == first).count();
            // The header is twice the count, which is also how a signed integer is written.
            write_signed(output, count as i128);
            output.extend_from_slice(&first.to_le_bytes()[..width.div_ceil(8)]);
            count
        } else {
            let limit = integers.len().min(MAX_PACKED);
            let count =
                (8..limit).step_by(8).find(|&start| starts_with_repeats(&integers[start..])).unwrap_or(limit);
            output.push((count.div_ceil(8) as u8) << 1 | 1);
            pack(output, &integers[..count], width);
            count
        };
        integers = &integers[count..];
    }
}

#[inline]
fn starts_with_repeats(integers: &[u16]) -> bool {
    integers.first_chunk::<MIN_REPEATS>().is_some_and(|block| are_all(block, block[0]))
}

#[inline]
fn are_all(integers: &[u16], wanted: u16) -> bool {
    integers.iter().fold(true, |all, &integer| all & (integer == wanted))
}

/// Writes each integer in `width` bits. The last group of eight is filled with zeros.
pub fn pack(output: &mut Vec<u8>, integers: &[u16], width: usize) {
    let mut pack_group = |group: &[u16; 8]| {
        let half =
            |four: &[u16]| four.iter().rev().fold(0u64, |high, &integer| high << width | u64::from(integer));
        let bits = u128::from(half(&group[..4])) | u128::from(half(&group[4..])) << (4 * width);
        let end = output.len() + width;
        output.extend_from_slice(&bits.to_le_bytes());
        output.truncate(end);
    };
    let (groups, rest) = integers.as_chunks::<8>();
    groups.iter().for_each(&mut pack_group);
    if !rest.is_empty() {
        pack_group(&std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0)));
    }
}
