//! Decodes the small integers of a page: its levels, and its indexes into the dictionary.
//!
//! They are stored in runs. A run is either one integer that repeats, or groups of eight integers that each take
//! the same number of bits.

use bytes::{Buf, Bytes};

use crate::data::search::window;

#[derive(Clone)]
pub struct RunDecoder {
    /// The runs after the current one.
    rest: Bytes,
    /// The number of bits in each integer.
    width: usize,
    run: Run,
    /// How many integers the current run still has.
    left: usize,
}

#[derive(Clone)]
enum Run {
    Repeated(u32),
    Packed { bytes: Bytes, next: usize },
}

/// The methods return `None` if the bytes are damaged.
impl RunDecoder {
    pub fn new(bytes: Bytes, width: usize) -> Option<Self> {
        if width > 32 { None } else { Some(Self { rest: bytes, width, run: Run::Repeated(0), left: 0 }) }
    }

    /// A decoder for one packed run that has no header.
    pub fn of_packed(bytes: Bytes, width: usize, count: usize) -> Self {
        Self { rest: Bytes::new(), width, run: Run::Packed { bytes, next: 0 }, left: count }
    }

    /// Appends the next `count` integers.
    pub fn read(&mut self, count: usize, output: &mut Vec<u32>) -> Option<()> {
        output.reserve(count.min(1 << 20));
        self.advance(count, |run, width, count| match run {
            Run::Repeated(integer) => output.resize(output.len() + count, *integer),
            Run::Packed { bytes, next } => unpack(bytes, width, *next, count, output),
        })
    }

    /// Passes the next `count` integers, and appends those at the `chosen` indexes.
    pub fn read_chosen(&mut self, count: usize, chosen: &[u32], output: &mut Vec<u32>) -> Option<()> {
        // Unpacking all integers together is several times as fast as unpacking each by itself.
        if chosen.len() * 8 > count {
            let mut all = Vec::new();
            self.read(count, &mut all)?;
            output.extend(chosen.iter().map(|&index| all[index as usize]));
            return Some(());
        }
        let mut chosen = chosen.iter().map(|&index| index as usize).peekable();
        let mut run_start = 0;
        self.advance(count, |run, width, count| {
            while let Some(index) = chosen.next_if(|&index| index < run_start + count) {
                output.push(match run {
                    Run::Repeated(integer) => *integer,
                    Run::Packed { bytes, next } => unpack_one(bytes, width, next + index - run_start),
                });
            }
            run_start += count;
        })
    }

    pub fn skip(&mut self, count: usize) -> Option<()> {
        self.advance(count, |_, _, _| {})
    }

    /// Skips the next `count` integers if they are in one run that repeats `integer`, and says whether it did.
    pub fn skip_if_all(&mut self, integer: u32, count: usize) -> Option<bool> {
        if self.left == 0 && count > 0 {
            self.start_run()?;
        }
        let are_all =
            matches!(self.run, Run::Repeated(repeated) if repeated == integer) && self.left >= count;
        if are_all {
            self.left -= count;
        }
        Some(are_all)
    }

    /// Moves on by `count` integers. `visit` gets each run, the width, and how many integers are taken from it.
    #[inline]
    fn advance(&mut self, mut count: usize, mut visit: impl FnMut(&Run, usize, usize)) -> Option<()> {
        while count > 0 {
            if self.left == 0 {
                self.start_run()?;
            }
            let taken = count.min(self.left);
            visit(&self.run, self.width, taken);
            if let Run::Packed { next, .. } = &mut self.run {
                *next += taken;
            }
            self.left -= taken;
            count -= taken;
        }
        Some(())
    }

    /// The header of a run has seven bits in each byte. Its lowest bit says whether the run is packed.
    fn start_run(&mut self) -> Option<()> {
        let header_length = self.rest.iter().take(5).position(|&byte| byte < 0x80)? + 1;
        let digits = self.rest[..header_length].iter().rev();
        let header = digits.fold(0u64, |high, &byte| high << 7 | u64::from(byte & 0x7f));
        self.rest.advance(header_length);
        let count = usize::try_from(header >> 1).ok()?;
        if header & 1 == 0 {
            let length = self.width.div_ceil(8);
            let digits = self.rest.get(..length)?.iter().rev();
            self.run = Run::Repeated(digits.fold(0, |high, &byte| high << 8 | u32::from(byte)));
            self.left = count;
            self.rest.advance(length);
        } else {
            // Some writers leave out the unused bytes of the last group.
            let length = count.checked_mul(self.width)?.min(self.rest.len());
            self.left = (length * 8).checked_div(self.width).unwrap_or(count.saturating_mul(8));
            self.run = Run::Packed { bytes: self.rest.clone(), next: 0 };
            self.rest.advance(length);
        }
        Some(())
    }
}

#[inline(always)]
fn unpack_one(bytes: &[u8], width: usize, index: usize) -> u32 {
    let bit = index * width;
    ((u64::from_le_bytes(window(bytes, bit / 8)) >> (bit % 8)) & ((1 << width) - 1)) as u32
}

/// Appends `count` packed integers, from the one at the index `first`.
fn unpack(bytes: &[u8], width: usize, first: usize, count: usize, output: &mut Vec<u32>) {
    let one = |index| unpack_one(bytes, width, index);
    let end = first + count;
    let groups_start = first.next_multiple_of(8).min(end);
    let groups_end = groups_start + (end - groups_start) / 8 * 8;
    output.extend((first..groups_start).map(one));
    let start = output.len();
    output.resize(start + groups_end - groups_start, 0);
    let (groups, _) = output[start..].as_chunks_mut::<8>();
    let group_bytes = bytes.get(groups_start / 8 * width..).unwrap_or_default();
    macro_rules! with_constant_width {
        ($($width:literal)*) => {
            match width {
                $($width => unpack_groups::<$width>(group_bytes, groups),)*
                _ => {}
            }
        };
    }
    with_constant_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
    output.extend((groups_end..end).map(one));
}

/// With a constant width, the position of each integer in its group is known when the code is compiled.
fn unpack_groups<const WIDTH: usize>(bytes: &[u8], groups: &mut [[u32; 8]]) {
    for (number, group) in groups.iter_mut().enumerate() {
        let start = number * WIDTH;
        let spare;
        let packed = match bytes.get(start..start + 40) {
            Some(packed) => packed,
            None => {
                spare = window::<40>(bytes, start);
                &spare
            }
        };
        for (index, integer) in group.iter_mut().enumerate() {
            *integer = unpack_one(packed, WIDTH, index);
        }
    }
}
