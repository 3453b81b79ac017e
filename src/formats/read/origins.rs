//! An origin is one number for each loaded row, from which the row's file and line can be found again.
//!
//! The highest bits say which `load` read the row. The other bits are a position in that input. Each file gets
//! a range of positions, and a row adds its offset to the start of that range. So an origin costs one addition.

use crate::storage::FoundFile;

const POSITION_BITS: u32 = 53;
/// `origin % ORIGINS_PER_LOAD` is the position without the number of the `load`.
pub const ORIGINS_PER_LOAD: i64 = 1 << POSITION_BITS;
/// The numbers of `load`s start again after this many.
pub const MAX_LOADS: usize = 1 << (63 - POSITION_BITS);
/// The size of a pipe is not known, so it is taken to be this large.
const ASSUMED_PIPE_BYTES: u64 = 1 << 40;
/// This is added to each file's size, so that even a file that claims to be empty gets some positions.
const EXTRA_FILE_BYTES: u64 = 4096;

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
    let size =
        |file: &FoundFile| if file.is_pipe() { ASSUMED_PIPE_BYTES } else { file.bytes() + EXTRA_FILE_BYTES };
    let total_size: u64 = files.iter().map(size).sum();
    let positions_per_byte = ((1 << POSITION_BITS) / total_size.max(1)).max(1);
    let mut positions = Vec::with_capacity(files.len());
    let mut next = 0;
    for file in files {
        positions.push(next);
        next += size(file) * positions_per_byte;
    }
    positions
}
