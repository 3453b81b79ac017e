//! Reads a record that is longer than a chunk, in little more memory than its own size.

use std::io::{self, Read};

use super::chunk::{CHUNK_BYTES, MAX_CHUNK_BYTES, PADDING_BYTES, fill};
use super::record_ends::{EndFinder, RecordEnds};
use crate::error::{Error, Result};
use crate::formats::read::{OpenFile, OpenInput, Uninterrupted};

/// Up to this size, a buffer grows by doubling.
const MAX_DOUBLED_BYTES: usize = 1 << 20;

/// Reads on until `bytes`, which begin with a record, hold all of it. It returns the length of the record. Less
/// than a chunk follows it, if `bytes` did not hold its end already. `add_place` names the record's line in an error.
pub fn read_long_record(
    file: OpenFile,
    reader: &mut dyn Read,
    bytes: &mut Vec<u8>,
    record_ends: &dyn RecordEnds,
    add_place: impl FnOnce(Error) -> Error,
) -> Result<usize> {
    let memory = &file.owner.host.memory;
    let mut finder = record_ends.end_finder();
    let mut piece = vec![0; CHUNK_BYTES];
    let mut end = finder.find(bytes);
    let mut length = bytes.len();
    let mut fits = true;
    while end.is_none() {
        if length >= MAX_CHUNK_BYTES {
            return Err(add_place(record_ends.too_long_error()));
        }
        let piece = &mut piece[..CHUNK_BYTES.min(MAX_CHUNK_BYTES - length)];
        let count = Uninterrupted(&mut *reader).read(piece).map_err(|error| file.read_error(error))?;
        end = if count == 0 { Some(length) } else { finder.find(&piece[..count]).map(|end| length + end) };
        length += count;
        // A record that does not fit is still read to its end, so that the error can say how large it is.
        fits = fits && grow(bytes, length, file.owner).is_ok();
        if fits {
            bytes.extend_from_slice(&piece[..count]);
        }
    }
    match end {
        Some(end) if fits => Ok(end),
        _ => Err(add_place(with_long_record_help(memory.too_large(THIS_RECORD, length), record_ends))),
    }
}

/// What an error calls a record that does not fit in memory.
pub const THIS_RECORD: &str = "this record";

pub fn with_long_record_help(error: Error, record_ends: &dyn RecordEnds) -> Error {
    let help = record_ends.too_long_help();
    error.with_help(format!("increase `--memory` (one record may use half of it), or {help}"))
}

/// Makes room for a buffer to hold `length` bytes of one record.
///
/// Doubling would copy the bytes, and so need three times their size. Instead, the buffer gets at once all that it
/// may ever need. That costs only addresses, because the system gives a page of memory when it is first written.
pub fn grow(bytes: &mut Vec<u8>, length: usize, input: &OpenInput) -> Result<()> {
    let memory = &input.host.memory;
    memory.make_room(length, || THIS_RECORD.into())?;
    if length > MAX_DOUBLED_BYTES && length + PADDING_BYTES > bytes.capacity() {
        let small = memory.small_value_bytes();
        let most = if length <= small { small } else { memory.max_value_bytes() };
        let capacity = most.min(MAX_CHUNK_BYTES).max(length) + PADDING_BYTES;
        if length > small
            && let Some(mut spare) = input.spare_buffer.take(capacity)
        {
            spare.extend_from_slice(bytes);
            *bytes = spare;
        }
        bytes.try_reserve_exact(capacity - bytes.len()).map_err(|_| memory.too_large(THIS_RECORD, length))?;
    }
    Ok(())
}

/// Leaves a buffer that has held a large value to the next task. There is one such value at a time.
pub fn release(bytes: &mut Vec<u8>, input: &OpenInput) {
    if bytes.capacity() > input.host.memory.small_value_bytes() + PADDING_BYTES {
        input.spare_buffer.give(std::mem::take(bytes));
    }
}

/// Passes over the record that a reader begins with, and keeps none of it. `see` gets each piece of the record.
/// It returns false if the record is too long.
pub fn skip_long_record(
    reader: &mut dyn Read,
    finder: &mut dyn EndFinder,
    mut see: impl FnMut(&[u8]),
) -> io::Result<bool> {
    let mut piece = vec![0; CHUNK_BYTES];
    let mut length = 0;
    while length < MAX_CHUNK_BYTES {
        let (count, outcome) = fill(reader, &mut piece);
        outcome?;
        let end = finder.find(&piece[..count]);
        see(&piece[..end.unwrap_or(count)]);
        if end.is_some() || count == 0 {
            return Ok(true);
        }
        length += count;
    }
    Ok(false)
}
