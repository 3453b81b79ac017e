//! Origins: one number for each loaded row, from which its file and line can be found again.
//!
//! The top bits say which `load` it was. The others are shared among its files by size, and a row
//! adds its offset to the start of its file's share. So an origin costs one addition.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::Input;
use super::source::Source;
use super::storage::{Entry, EntryKind};
use crate::data::lock;
use crate::error::Place;
use crate::formats::Format;

const POSITION_BITS: u32 = 53;
/// An origin modulo this says where the row is in its input, whichever `load` read it.
pub const ORIGINS_PER_LOAD: i64 = 1 << POSITION_BITS;
const NUMBERS: usize = 1 << (63 - POSITION_BITS);

/// Remembers the inputs that were read, so that an origin can be traced to its file and line.
#[derive(Debug, Default)]
pub struct Places {
    inputs: Mutex<HashMap<usize, Arc<Input>>>,
}

impl Places {
    /// Makes an input's origins known.
    pub fn register(&self, input: &Arc<Input>, number: usize) {
        lock(&self.inputs).insert(number % NUMBERS, input.clone());
    }

    /// May read the file again, to count its lines.
    pub fn locate(&self, origin: i64, _host: &crate::formats::Host) -> Option<Place> {
        let origin = u64::try_from(origin).ok()?;
        let (number, position) = ((origin >> POSITION_BITS) as usize, origin % (1 << POSITION_BITS));
        let input = lock(&self.inputs).get(&number)?.clone();
        let source = input.sources[..input.sources.partition_point(|source| source.first_origin <= position)]
            .last()?;
        let position = position - source.first_origin;
        if origins_are_lines(&input, source) {
            return Some(source.place(position));
        }
        let shape = source.shape(input.format, &input.options).ok()?;
        Some(source.place(source.line_at(shape, &input.options, position).ok()?))
    }
}

/// A pipe cannot be read again, so its rows carry their lines, as Parquet's carry their numbers.
/// JSON may have many records on a line, so that pipe is saved instead.
pub(super) fn origins_are_lines(input: &Input, source: &Source) -> bool {
    input.format == Format::Parquet || source.is_pipe() && input.format != Format::Json
}

pub(super) fn first_origin(input: &Input, number: usize, file: usize) -> i64 {
    (((number % NUMBERS) as u64) << POSITION_BITS | input.sources[file].first_origin) as i64
}

/// Where each file's share starts. It is thousands of times its size, which leaves room to decompress.
pub(super) fn shares<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> Vec<u64> {
    let weight = |entry: &Entry| if entry.kind == EntryKind::Pipe { 1 << 40 } else { entry.bytes + 4096 };
    let factor = ((1 << POSITION_BITS) / entries.clone().map(weight).sum::<u64>().max(1)).max(1);
    let mut next = 0;
    entries
        .map(|entry| {
            let start = next;
            next += weight(entry) * factor;
            start
        })
        .collect()
}
