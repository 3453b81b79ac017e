//! Everything that reading asks of a file system: what is there, and the bytes at a position.

use std::fs;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: PathBuf,
    pub kind: EntryKind,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    File,
    Folder,
    /// Anything that can be read only from front to back, once.
    Pipe,
}

/// What is at a path, following links.
pub fn entry(path: PathBuf) -> io::Result<Entry> {
    let metadata = fs::metadata(&path)?;
    let (kind, bytes) = match metadata.file_type() {
        kind if kind.is_dir() => (EntryKind::Folder, 0),
        kind if kind.is_file() => (EntryKind::File, metadata.len()),
        _ => (EntryKind::Pipe, 0),
    };
    Ok(Entry { path, kind, bytes, modified: metadata.modified().ok() })
}

pub fn list(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

pub fn matching(pattern: &str) -> io::Result<Vec<PathBuf>> {
    glob::glob(pattern).map_err(io::Error::other)?.map(|path| path.map_err(io::Error::from)).collect()
}

/// The one name of a file or folder, whatever links lead to it.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Opens a file to be read from front to back.
pub fn stream(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(Box::new(fs::File::open(path)?))
}

/// An open file that several threads can read at different positions.
#[derive(Clone, Debug)]
pub struct File(Arc<fs::File>);

impl File {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(Arc::new(fs::File::open(path)?)))
    }

    /// A copy of some bytes that vanishes when it is dropped, and its length.
    pub fn temporary(bytes: &mut dyn Read) -> io::Result<(Self, u64)> {
        let mut file = tempfile::tempfile()?;
        let length = io::copy(bytes, &mut file)?;
        Ok((Self(Arc::new(file)), length))
    }

    pub fn range(&self, range: Range<u64>) -> RangeReader {
        RangeReader { file: self.clone(), range }
    }

    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(&*self.0, buffer, position);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(&*self.0, buffer, position);
    }
}

/// Gives all the bytes of a range, or an error.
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
        let count = self.file.read_at(&mut buffer[..wanted], self.range.start)?;
        if count == 0 {
            return Err(io::Error::other("it has become shorter since the run began"));
        }
        self.range.start += count as u64;
        Ok(count)
    }
}
