//! Turns the many small reads that suit a disk into the few large requests that suit a network.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::Object;
use crate::data::lock;

/// A first look, such as for a header or for the end of a line.
const GLANCE_BYTES: usize = 64 << 10;
/// Once reading goes on from where the last request ended.
const STRIDE_BYTES: usize = 8 << 20;

/// An open remote file.
#[derive(Debug)]
pub struct File {
    object: Arc<Object>,
    /// The answer to the latest request, and its offset.
    latest: Mutex<(u64, Bytes)>,
}

impl File {
    pub fn new(object: Arc<Object>) -> Self {
        Self { object, latest: Mutex::default() }
    }

    /// Reads from the start of `range`, and fetches nothing past its end.
    pub fn read(&self, buffer: &mut [u8], range: Range<u64>) -> io::Result<usize> {
        let latest = || lock(&self.latest);
        let (mut offset, mut bytes) = latest().clone();
        let end = offset + bytes.len() as u64;
        if !(offset..end).contains(&range.start) {
            let goes_on = end > 0 && range.start == end;
            let length = buffer.len().max(if goes_on { STRIDE_BYTES } else { GLANCE_BYTES });
            let length = range.end.saturating_sub(range.start).min(length as u64);
            (offset, bytes) = (range.start, self.object.read(range.start, length as usize)?);
            *latest() = (offset, bytes.clone());
        }
        let ready = &bytes[(range.start - offset) as usize..];
        let count = ready.len().min(buffer.len());
        buffer[..count].copy_from_slice(&ready[..count]);
        Ok(count)
    }
}
