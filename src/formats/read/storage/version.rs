//! Makes sure that all that a run reads of a local file comes from one version of it.
//!
//! A file is opened anew for each split, because a `load` may have more files than a process can
//! keep open. So after every read the file is compared with what it was when it was found.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

use super::read_local;

const SAMPLE_PIECES: u64 = 16;
const SAMPLE_PIECE_BYTES: u64 = 1024;

/// By the names of the files.
pub type Versions = BTreeMap<String, Version>;

/// Is the same for all the names of a file, and changes when another file takes its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    device: u64,
    inode: u64,
    /// A new file may get the inode of a deleted one. Windows offers nothing but this.
    created: Option<SystemTime>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub identity: Identity,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
    pub has_hard_links: bool,
    /// Unlike `modified`, no program can set this back. But `chmod` and `ln` change it too.
    status_changed: (i64, i64),
    /// A checksum of some of the bytes. It tells a file that has grown from one that was written anew.
    pub sample: Option<u32>,
}

impl Version {
    pub fn of(metadata: &fs::Metadata) -> Self {
        #[cfg(unix)]
        let (device, inode, links, status_changed) = {
            use std::os::unix::fs::MetadataExt;
            (metadata.dev(), metadata.ino(), metadata.nlink(), (metadata.ctime(), metadata.ctime_nsec()))
        };
        #[cfg(not(unix))]
        let (device, inode, links, status_changed) = (0, 0, 1, (0, 0));
        Self {
            identity: Identity { device, inode, created: metadata.created().ok() },
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
            has_hard_links: links > 1,
            status_changed,
            sample: None,
        }
    }

    /// Describes the file as it is now, with a sample, unless another file has taken its name.
    pub fn take_sample(&mut self, file: &fs::File) -> io::Result<()> {
        let now = Self::of(&file.metadata()?);
        if now.identity == self.identity && now.bytes >= self.bytes {
            *self = Self { sample: Some(sample(file, now.bytes)?), ..now };
        }
        Ok(())
    }

    /// `earlier` may come from another machine, which gives the file another identity.
    pub fn go_back_to(&mut self, earlier: &Self, file: &fs::File) -> io::Result<()> {
        if !earlier.is_start_of(file)? {
            return Err(Changed.into());
        }
        if self.bytes > earlier.bytes {
            (self.bytes, self.modified, self.sample) = (earlier.bytes, earlier.modified, earlier.sample);
        }
        Ok(())
    }

    /// Fails unless the file still starts with the bytes that it had.
    pub fn check(&self, file: &fs::File) -> io::Result<()> {
        let mut now = Self::of(&file.metadata()?);
        if now.bytes == self.bytes && now.modified != self.modified && self.sample.is_some() {
            // A write to the end of a file sets the time first, and the size a moment later.
            std::thread::sleep(Duration::from_millis(100));
            now = Self::of(&file.metadata()?);
        }
        if now.identity != self.identity {
            return Err(Changed.into());
        }
        let looks_same = now.bytes == self.bytes && now.modified == self.modified;
        let is_intact = match self.sample {
            None => looks_same,
            Some(_) if looks_same && now.status_changed == self.status_changed => true,
            Some(_) => (looks_same || now.bytes > self.bytes) && self.is_start_of(file)?,
        };
        if is_intact { Ok(()) } else { Err(Changed.into()) }
    }

    /// Whether the sample fits the first bytes of a file.
    fn is_start_of(&self, file: &fs::File) -> io::Result<bool> {
        Ok(self.sample == Some(sample(file, self.bytes)?))
    }
}

/// Covers the first `bytes` of a file: all of them if they are few, or else pieces from the first to the last.
fn sample(file: &fs::File, bytes: u64) -> io::Result<u32> {
    let is_small = bytes <= SAMPLE_PIECES * SAMPLE_PIECE_BYTES;
    let (pieces, piece_bytes) = if is_small { (1, bytes) } else { (SAMPLE_PIECES, SAMPLE_PIECE_BYTES) };
    let (mut checksum, mut buffer) = (crc32fast::Hasher::new(), vec![0; piece_bytes as usize]);
    let last_start = bytes - piece_bytes;
    for piece in 0..pieces {
        let start = if piece + 1 == pieces { last_start } else { last_start / (pieces - 1) * piece };
        let count = read_local(file, &mut buffer, start)?;
        checksum.update(&buffer[..count]);
    }
    Ok(checksum.finalize())
}

/// The cause of the error when a file is no longer the one that was found.
#[derive(Debug)]
pub struct Changed;

impl fmt::Display for Changed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it was changed, replaced or removed during the run")
    }
}

impl std::error::Error for Changed {}

impl From<Changed> for io::Error {
    fn from(changed: Changed) -> Self {
        Self::other(changed)
    }
}
