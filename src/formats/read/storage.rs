//! Everything that reading asks of a file system: what is there, and the bytes at a position.

mod version;

use std::fs;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use version::{Changed, Identity, Version, Versions};

use super::source::Member;
use crate::error::Result;
use crate::formats::remote::{self, Address};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub path: PathBuf,
    pub kind: EntryKind,
    pub bytes: u64,
    /// For a local file or folder.
    pub version: Option<Version>,
    /// For a file on S3 or HDFS, whose `path` is its address.
    pub remote: Option<Arc<remote::Object>>,
    /// For a file within a zip file, whose `path` is that of the zip file.
    pub member: Option<Arc<Member>>,
}

impl Entry {
    pub fn pipe(path: PathBuf) -> Self {
        Self { path, kind: EntryKind::Pipe, bytes: 0, version: None, remote: None, member: None }
    }

    pub fn remote(object: remote::Object) -> Self {
        let (path, bytes) = (object.address().to_string().into(), object.bytes());
        Self {
            path,
            kind: EntryKind::File,
            bytes,
            version: None,
            remote: Some(Arc::new(object)),
            member: None,
        }
    }

    /// Makes this the file as another process found it, if it has only grown since.
    pub fn go_back_to(&mut self, earlier: &Version) -> io::Result<()> {
        let Some(version) = &mut self.version else { return Ok(()) };
        version.go_back_to(earlier, &fs::File::open(&self.path)?)?;
        self.bytes = version.bytes;
        Ok(())
    }

    /// Takes a sample of a local file, which lets it grow during the run.
    pub fn allow_growth(&mut self) {
        // A file that cannot be opened is reported when it is read.
        if let Some(version) = &mut self.version
            && let Ok(file) = fs::File::open(&self.path)
        {
            let _ = version.take_sample(&file);
            self.bytes = version.bytes;
        }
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
    let version = if kind == EntryKind::Pipe { None } else { Some(Version::of(&metadata)) };
    Ok(Entry { path, kind, bytes, version, remote: None, member: None })
}

/// The files that a remote file, folder or glob stands for.
pub fn remote_files(address: &str) -> Result<Vec<Entry>> {
    Ok(remote::find(&Address::parse(address)?)?.into_iter().map(Entry::remote).collect())
}

/// The one name of a file or folder, whatever links lead to it.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Opens a local file that was found with no bytes.
pub fn open_unsized(entry: &Entry) -> io::Result<Box<dyn Read + Send>> {
    Ok(Box::new(Unsized(fs::File::open(&entry.path)?)))
}

/// A file that claimed to be empty. Those that the system makes up as they are read, as in `/proc`,
/// always do. One that has a size by now was really empty when it was found.
struct Unsized(fs::File);

impl Read for Unsized {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        Ok(if count > 0 && self.0.metadata()?.len() > 0 { 0 } else { count })
    }
}

/// An open file that several threads can read at different positions.
#[derive(Clone, Debug)]
pub enum File {
    /// With the version that every read must come from. A temporary file needs none.
    Local(Arc<(fs::File, Option<Version>)>),
    Remote(Arc<remote::File>),
}

impl File {
    pub fn open(entry: &Entry) -> io::Result<Self> {
        if let Some(object) = &entry.remote {
            return Ok(Self::Remote(Arc::new(remote::File::new(object.clone()))));
        }
        match fs::File::open(&entry.path) {
            Ok(file) => Ok(Self::Local(Arc::new((file, entry.version.clone())))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Changed.into()),
            Err(error) => Err(error),
        }
    }

    /// A copy of some bytes that vanishes when it is dropped, and its length.
    pub fn temporary(bytes: &mut dyn Read) -> io::Result<(Self, u64)> {
        let mut file = tempfile::tempfile()?;
        let length = io::copy(bytes, &mut file)?;
        Ok((Self::Local(Arc::new((file, None))), length))
    }

    pub fn range(&self, range: Range<u64>) -> RangeReader {
        RangeReader { file: self.clone(), range }
    }

    /// Reads from the start of `range`. Its end tells a remote file how far ahead it may fetch.
    fn read_at(&self, buffer: &mut [u8], range: Range<u64>) -> io::Result<usize> {
        match self {
            Self::Local(local) => {
                let (file, version) = &**local;
                let count = read_local(file, buffer, range.start)?;
                // The check comes after the read, so that it covers a change during the read.
                if let Some(version) = version {
                    version.check(file)?;
                }
                Ok(count)
            }
            Self::Remote(file) => file.read(buffer, range),
        }
    }
}

fn read_local(file: &fs::File, buffer: &mut [u8], position: u64) -> io::Result<usize> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_at(file, buffer, position);
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, buffer, position);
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
