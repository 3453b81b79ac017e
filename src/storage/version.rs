//! Makes sure that all the bytes that a run reads from a local file come from one version of the file.
//!
//! A `load` may have more files than a process can keep open, so a file is opened again for each split.
//! After every read, the file is compared with the version that was found at the start.

use std::io;

use serde::{Deserialize, Serialize};

use super::errors::Changed;

const SAMPLE_RANGES: u64 = 16;
const SAMPLE_RANGE_BYTES: u64 = 1024;

/// Nanoseconds since the start of 1970.
pub type Timestamp = i128;

/// An open file of a [`FileTree`](super::FileTree). Many threads can use it at the same time.
pub trait FileHandle: Send + Sync {
    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize>;
    fn write_all_at(&self, bytes: &[u8], position: u64) -> io::Result<()>;
    /// Describes the file as it is now, without a sample.
    fn version(&self) -> io::Result<Version>;
    /// Starts to move some written bytes to the disk, and does not wait for it.
    fn start_write_back(&self, _range: std::ops::Range<u64>) {}
    /// Gives another program the time to finish a write that it has started.
    fn wait_for_writer(&self) {}
    /// Gives the file a modification time that no later write can give it again.
    fn set_precise_time(&self) {}
}

/// The identity is the same for all names of a file. It differs when another file takes the name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub device: u64,
    pub inode: u64,
    /// A new file may get the inode of a deleted file. On Windows only this field is known.
    pub created: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub identity: Identity,
    pub bytes: u64,
    pub modified: Timestamp,
    pub has_hard_links: bool,
    /// A program can set `modified` back, but not this time. However, `chmod` and `ln` change it too.
    pub status_changed: Timestamp,
    /// A checksum of some of the bytes. It shows whether a longer file has grown or was written again.
    /// Only a file with a sample may grow during a run.
    pub sample: Option<u32>,
}

impl Version {
    /// Updates this version and adds a sample, unless the file was replaced or has become shorter.
    pub fn take_sample(&mut self, file: &dyn FileHandle) -> io::Result<()> {
        let now = file.version()?;
        if now.identity == self.identity && now.bytes >= self.bytes {
            *self = Self { sample: Some(sample(file, now.bytes)?), ..now };
        }
        Ok(())
    }

    /// Translates a version that another process found. On another machine the same file has another
    /// identity, so only its size, its time and its sample can be compared.
    pub fn on_this_machine(&self, file: &dyn FileHandle) -> io::Result<Self> {
        // Not every file system keeps fractions of a second.
        let seconds = |time: Timestamp| time / 1_000_000_000;
        if self.sample.is_some() && !self.sample_matches(file)? {
            return Err(Changed.into());
        }
        let mut now = file.version()?;
        if now.bytes == self.bytes && seconds(now.modified) != seconds(self.modified) {
            file.wait_for_writer();
            now = file.version()?;
        }
        if self.sample.is_some() && now.bytes > self.bytes {
            Ok(Self { bytes: self.bytes, modified: self.modified, sample: self.sample, ..now })
        } else if now.bytes == self.bytes && seconds(now.modified) == seconds(self.modified) {
            Ok(Self { sample: self.sample, ..now })
        } else {
            Err(Changed.into())
        }
    }

    /// Fails unless the file still starts with the bytes that it had in this version.
    pub fn check(&self, file: &dyn FileHandle) -> io::Result<()> {
        let mut now = file.version()?;
        if now.bytes == self.bytes && now.modified != self.modified && self.sample.is_some() {
            // A write to the end of a file sets the time first, and the size a moment later.
            file.wait_for_writer();
            now = file.version()?;
        }
        if now.identity != self.identity {
            return Err(Changed.into());
        }
        let looks_same = now.bytes == self.bytes && now.modified == self.modified;
        let is_intact = match self.sample {
            None => looks_same,
            Some(_) if looks_same && now.status_changed == self.status_changed => true,
            Some(_) => (looks_same || now.bytes > self.bytes) && self.sample_matches(file)?,
        };
        if is_intact { Ok(()) } else { Err(Changed.into()) }
    }

    fn sample_matches(&self, file: &dyn FileHandle) -> io::Result<bool> {
        Ok(self.sample == Some(sample(file, self.bytes)?))
    }
}

/// A checksum of the first `bytes` of a file. If they are many, it covers only some evenly spaced
/// ranges, which include the first byte and the last byte.
fn sample(file: &dyn FileHandle, bytes: u64) -> io::Result<u32> {
    let is_small = bytes <= SAMPLE_RANGES * SAMPLE_RANGE_BYTES;
    let ranges = if is_small { 1 } else { SAMPLE_RANGES };
    let range_bytes = if is_small { bytes } else { SAMPLE_RANGE_BYTES };
    let last_start = bytes - range_bytes;
    let mut checksum = crc32fast::Hasher::new();
    let mut buffer = vec![0; range_bytes as usize];
    for range in 0..ranges {
        let start = if range + 1 == ranges { last_start } else { last_start / (ranges - 1) * range };
        let count = file.read_at(&mut buffer, start)?;
        checksum.update(&buffer[..count]);
    }
    Ok(checksum.finalize())
}
