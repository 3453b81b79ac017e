//! Spooled rows wait on disk, in mrflow's own encoding, until the types of their columns are known.

use std::io::{self, BufRead, Read};

use crate::data::{Batch, codec};

/// The length of a batch is written in this many bytes before it.
const LENGTH_BYTES: usize = size_of::<u64>();

pub fn encode(rows: &Batch) -> Vec<u8> {
    let mut bytes = vec![0; LENGTH_BYTES];
    codec::write_batch(&mut bytes, rows);
    let length = (bytes.len() - LENGTH_BYTES) as u64;
    bytes[..LENGTH_BYTES].copy_from_slice(&length.to_le_bytes());
    bytes
}

/// The next rows, or `None` at the end.
pub fn read(spooled: &mut dyn BufRead) -> io::Result<Option<Batch>> {
    if spooled.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut length = [0; LENGTH_BYTES];
    let mut bytes = Vec::new();
    spooled.read_exact(&mut length)?;
    spooled.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    codec::read_batch(&bytes).map(Some).ok_or_else(|| io::Error::other("a working file was damaged"))
}

/// The next batches, up to about this many bytes. There are none at the end.
pub fn read_some(spooled: &mut dyn BufRead, max_bytes: usize) -> io::Result<Vec<Batch>> {
    let mut batches = Vec::new();
    let mut bytes = 0;
    while bytes < max_bytes
        && let Some(batch) = read(spooled)?
    {
        // A row of constants takes no memory here, but does once it is written.
        bytes += batch.bytes() + 64 * batch.row_count;
        batches.push(batch);
    }
    Ok(batches)
}
