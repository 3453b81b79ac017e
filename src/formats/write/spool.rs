//! Rows that wait on disk, in mrflow's own encoding, until the types of their columns are known.

use std::io::{self, BufRead, Read};

use crate::data::{Batch, codec};

/// Appends rows as a length and a batch.
pub fn write(output: &mut Vec<u8>, rows: &Batch) {
    let start = output.len() + 8;
    output.resize(start, 0);
    codec::write_batch(output, rows);
    let length = (output.len() - start) as u64;
    output[start - 8..start].copy_from_slice(&length.to_le_bytes());
}

/// The next rows, or `None` at the end.
pub fn read(spooled: &mut impl BufRead) -> io::Result<Option<Batch>> {
    if spooled.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    spooled.read_exact(&mut length)?;
    spooled.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    codec::read_batch(&bytes).map(Some).ok_or_else(|| io::Error::other("a working file was damaged"))
}

/// The next batches, up to about so many bytes. There are none at the end.
pub fn read_some(spooled: &mut impl BufRead, most_bytes: usize) -> io::Result<Vec<Batch>> {
    let (mut batches, mut bytes) = (Vec::new(), 0);
    while bytes < most_bytes
        && let Some(batch) = read(spooled)?
    {
        // A row of constants takes no room here, but does once it is written.
        bytes += batch.bytes() + 64 * batch.rows;
        batches.push(batch);
    }
    Ok(batches)
}
