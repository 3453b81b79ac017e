//! An origin is one number for each loaded row, from which the row's file and line can be found again.
//!
//! The highest bits say which `load` read the row. The other bits are a position in that input. Each file gets
//! a range of positions, and a row adds its offset to the start of that range. So an origin costs one addition.

use crate::storage::FoundFile;

const POSITION_BITS: u32 = 53;
/// An origin modulo this says where the row is in its input, whichever `load` read it.
pub const ORIGINS_PER_LOAD: i64 = 1 << POSITION_BITS;
/// The numbers of `load`s start again after so many.
pub const MAX_LOADS: usize = 1 << (63 - POSITION_BITS);

pub fn origin(load: usize, position: u64) -> i64 {
    (((load % MAX_LOADS) as u64) << POSITION_BITS | position) as i64
}

/// The number of the `load` and the position that make an origin.
pub fn load_and_position(origin: i64) -> Option<(usize, u64)> {
    let origin = u64::try_from(origin).ok()?;
    Some(((origin >> POSITION_BITS) as usize, origin % (1 << POSITION_BITS)))
}

/// The first position of each file. A file's range is thousands of times its size, so that the text of a
/// compressed file fits too.
pub fn first_positions(files: &[FoundFile]) -> Vec<u64> {
    let weight = |file: &FoundFile| if file.is_pipe() { 1 << 40 } else { file.bytes() + 4096 };
    let total_weight: u64 = files.iter().map(weight).sum();
    let positions_per_byte = ((1 << POSITION_BITS) / total_weight.max(1)).max(1);
    let mut positions = Vec::with_capacity(files.len());
    let mut next = 0;
    for file in files {
        positions.push(next);
        next += weight(file) * positions_per_byte;
    }
    positions
}
