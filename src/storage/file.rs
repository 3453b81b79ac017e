//! Open files, which many threads can read at different positions.

use std::fmt;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::tree::FileTree;
use super::version::{FileHandle, Version};

/// The bytes of an open file on any file system.
pub trait ReadRange: Send + Sync {
    /// Reads from the start of `range`. The end of the range tells a remote file how far ahead it may fetch.
    fn read_range(&self, buffer: &mut [u8], range: Range<u64>) -> io::Result<usize>;
}

/// A file that is open for reading.
#[derive(Clone)]
pub struct File(pub(super) Arc<dyn ReadRange>);

impl File {
    /// Every read must come from `version`. A file that only this run can change needs no version.
    pub(super) fn of_handle(handle: Arc<dyn FileHandle>, version: Option<Version>) -> Self {
        Self(Arc::new(CheckedFile { handle, version }))
    }

    pub fn range(&self, range: Range<u64>) -> RangeReader {
        RangeReader { file: self.clone(), range }
    }
}

impl fmt::Debug for File {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("File")
    }
}

struct CheckedFile {
    handle: Arc<dyn FileHandle>,
    version: Option<Version>,
}

impl ReadRange for CheckedFile {
    fn read_range(&self, buffer: &mut [u8], range: Range<u64>) -> io::Result<usize> {
        let count = self.handle.read_at(buffer, range.start)?;
        // The check comes after the read, so that it also notices a change during the read.
        if let Some(version) = &self.version {
            version.check(&*self.handle)?;
        }
        Ok(count)
    }
}

/// Reads all the bytes of a range, or fails.
pub struct RangeReader {
    file: File,
    range: Range<u64>,
}

impl Read for RangeReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.range.end.saturating_sub(self.range.start).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let count = self.file.0.read_range(&mut buffer[..wanted], self.range.clone())?;
        if count == 0 {
            return Err(io::Error::other("it has become shorter since the run began"));
        }
        self.range.start += count as u64;
        Ok(count)
    }
}

/// Positions count from the start of the file, and the end is the end of the range.
impl Seek for RangeReader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.range.end.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.range.start.checked_add_signed(distance),
        };
        self.range.start = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.range.start)
    }
}

/// A file without a name. It disappears when it is dropped, and even a crash does not leave it behind.
pub struct TemporaryFile {
    handle: Arc<dyn FileHandle>,
    reader: File,
    length: AtomicU64,
}

impl TemporaryFile {
    pub fn new(tree: &dyn FileTree) -> io::Result<Self> {
        let handle = tree.create_temporary_file()?;
        Ok(Self { reader: File::of_handle(handle.clone(), None), handle, length: AtomicU64::new(0) })
    }

    /// Copies a stream into a temporary file, and gives the file with its length.
    pub(super) fn copy_of(tree: &dyn FileTree, bytes: &mut dyn Read) -> io::Result<(File, u64)> {
        let mut copy = Self::new(tree)?;
        let length = io::copy(bytes, &mut copy)?;
        Ok((copy.reader, length))
    }

    /// Adds bytes at the end, and gives their offset. Many threads may call this at the same time.
    pub fn append(&self, bytes: &[u8]) -> io::Result<u64> {
        let offset = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.handle.write_all_at(bytes, offset)?;
        Ok(offset)
    }

    pub fn range(&self, range: Range<u64>) -> RangeReader {
        self.reader.range(range)
    }
}

impl Write for TemporaryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
