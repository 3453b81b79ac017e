//! Everything that reading asks of a file system: what is there, and the bytes at a position.

use std::fs;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::error::Result;
use crate::io::remote::{self, Address};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: PathBuf,
    pub kind: EntryKind,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
    /// For a file on S3 or HDFS, whose `path` is its address.
    pub remote: Option<Arc<remote::Object>>,
}

impl Entry {
    pub fn pipe(path: PathBuf) -> Self {
        Self { path, kind: EntryKind::Pipe, bytes: 0, modified: None, remote: None }
    }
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
    Ok(Entry { path, kind, bytes, modified: metadata.modified().ok(), remote: None })
}

/// The files that a remote file, folder or glob stands for.
pub fn remote_files(address: &str) -> Result<Vec<Entry>> {
    let entry = |object: remote::Object| Entry {
        path: object.address().to_string().into(),
        kind: EntryKind::File,
        bytes: object.bytes(),
        modified: None,
        remote: Some(Arc::new(object)),
    };
    Ok(remote::find(&Address::parse(address)?)?.into_iter().map(entry).collect())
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
pub fn stream(entry: &Entry) -> io::Result<Box<dyn Read + Send>> {
    Ok(match entry.remote {
        Some(_) => Box::new(File::open(entry)?.range(0..entry.bytes)),
        None => Box::new(fs::File::open(&entry.path)?),
    })
}

/// An open file that several threads can read at different positions.
#[derive(Clone, Debug)]
pub enum File {
    Local(Arc<fs::File>),
    Remote(Arc<remote::File>),
}

impl File {
    pub fn open(entry: &Entry) -> io::Result<Self> {
        Ok(match &entry.remote {
            Some(object) => Self::Remote(Arc::new(remote::File::new(object.clone()))),
            None => Self::Local(Arc::new(fs::File::open(&entry.path)?)),
        })
    }

    /// A copy of some bytes that vanishes when it is dropped, and its length.
    pub fn temporary(bytes: &mut dyn Read) -> io::Result<(Self, u64)> {
        let mut file = tempfile::tempfile()?;
        let length = io::copy(bytes, &mut file)?;
        Ok((Self::Local(Arc::new(file)), length))
    }

    pub fn range(&self, range: Range<u64>) -> RangeReader {
        RangeReader { file: self.clone(), range }
    }

    /// Reads from the start of `range`. Its end tells a remote file how far ahead it may fetch.
    fn read_at(&self, buffer: &mut [u8], range: Range<u64>) -> io::Result<usize> {
        match self {
            #[cfg(unix)]
            Self::Local(file) => std::os::unix::fs::FileExt::read_at(&**file, buffer, range.start),
            #[cfg(windows)]
            Self::Local(file) => std::os::windows::fs::FileExt::seek_read(&**file, buffer, range.start),
            Self::Remote(file) => file.read(buffer, range),
        }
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
        let count = self.file.read_at(&mut buffer[..wanted], self.range.clone())?;
        if count == 0 {
            return Err(io::Error::other("it has become shorter since the run began"));
        }
        self.range.start += count as u64;
        Ok(count)
    }
}
