//! The basic operations on a tree of folders, files and links. The local disk and memory both offer them.

use std::ffi::OsString;
use std::fmt::Debug;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pipes::Pipes;
use super::version::{FileHandle, Version};

/// Bytes that are read once, from front to back.
pub type SequentialReader = Box<dyn Read + Send>;

/// Tells whether a path leads to one particular file or folder.
pub type SameFileTest<'a> = Box<dyn Fn(&Path) -> io::Result<bool> + 'a>;

/// The name, in a staging folder, of the file or folder that becomes the output.
pub const STAGED_OUTPUT: &str = "new";

/// A tree of folders. Most methods do the same as a function of `std::fs`.
pub trait FileTree: Debug + Send + Sync {
    /// Describes what is at a path, and follows links.
    fn metadata(&self, path: &Path) -> io::Result<Metadata>;
    /// Describes what is at a path, and does not follow a link at the end of the path.
    fn link_metadata(&self, path: &Path) -> io::Result<Metadata>;
    /// The names in a folder, in any order. Links are not followed.
    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileKind)>>;
    fn read_link(&self, link: &Path) -> io::Result<PathBuf>;
    /// The absolute path of an existing file or folder, without any links.
    fn real_path(&self, path: &Path) -> io::Result<PathBuf>;
    /// Puts the working folder before a relative path.
    fn absolute_path(&self, path: &Path) -> io::Result<PathBuf>;
    /// Makes a test for the file or folder that is at `path` now.
    fn same_file_test(&self, path: &Path) -> io::Result<SameFileTest<'_>>;
    fn home_folder(&self) -> Option<PathBuf>;
    fn temporary_folder(&self) -> PathBuf;

    fn open_for_reading(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>>;
    /// Opens standard input, a named pipe, or a file that was found with a size of zero.
    fn open_stream(&self, path: &Path) -> io::Result<SequentialReader>;
    fn standard_input_is_terminal(&self) -> bool;
    fn open_pipes(&self) -> &Pipes;

    /// Fails if the name is taken.
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    /// Fails if the name is taken.
    fn create_file(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>>;
    /// Makes a file without a name, which disappears when it is closed.
    fn create_temporary_file(&self) -> io::Result<Arc<dyn FileHandle>>;
    fn open_for_writing(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    /// Makes the hidden folder for output that will be moved to `destination`, which is a real path.
    fn create_staging_folder(&self, destination: &Path) -> io::Result<Box<dyn StagingFolder>>;

    /// Reads a text that an earlier run saved with [`FileTree::save_state`].
    fn load_state(&self, name: &str) -> Option<String>;
    /// Saves a short text for later runs, outside the user's folders.
    fn save_state(&self, name: &str, text: &str) -> io::Result<()>;
}

/// The hidden folder in which one output is written. Dropping this value removes the folder.
pub trait StagingFolder: Send {
    fn path(&self) -> &Path;
    /// Waits until the staged output would survive a power cut.
    fn sync_staged_output(&self) -> io::Result<()>;
    /// Waits until no other run is committing to the destination, and keeps other runs out.
    fn lock_destination(&self) -> io::Result<Box<dyn Lock + '_>>;
    /// Puts the staged output in the place of whatever is at the destination.
    fn replace_destination(&self) -> io::Result<()>;
    /// Makes all of these moves into the destination folder, or none. The last one moves `_SUCCESS`.
    fn move_into_destination(&self, moves: Vec<Move>) -> io::Result<()>;
    /// Waits until the names in the destination folder would survive a power cut.
    fn sync_destination(&self);
}

/// A lock that is held until this value is dropped.
pub trait Lock {}

/// One step of `append`, which moves a part or a `name=value` folder into the existing output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    /// The path within the staged output.
    pub from: String,
    /// The path within the destination.
    pub to: String,
    pub is_folder: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    Link,
    /// Anything that can be read only once, from front to back.
    Pipe,
}

#[derive(Clone, Debug)]
pub struct Metadata {
    pub kind: FileKind,
    pub version: Version,
}

impl dyn FileTree + '_ {
    /// Whether the path leads to something. A link to nothing does not.
    pub fn exists(&self, path: &Path) -> bool {
        self.metadata(path).is_ok()
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.metadata(path).is_ok_and(|metadata| metadata.kind == FileKind::File)
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.metadata(path).is_ok_and(|metadata| metadata.kind == FileKind::Folder)
    }

    pub fn is_link(&self, path: &Path) -> bool {
        self.link_metadata(path).is_ok_and(|metadata| metadata.kind == FileKind::Link)
    }

    /// The first `max_bytes` of a file, or all of a shorter one.
    pub fn read_start(&self, path: &Path, max_bytes: usize) -> io::Result<Vec<u8>> {
        let file = self.open_for_reading(path)?;
        let mut bytes = Vec::new();
        let mut buffer = [0; 16 << 10];
        while bytes.len() < max_bytes {
            match file.read_at(&mut buffer, bytes.len() as u64)? {
                0 => break,
                count => bytes.extend(&buffer[..count]),
            }
        }
        bytes.truncate(max_bytes);
        Ok(bytes)
    }

    /// A path and everything below it. Links are not followed.
    pub(super) fn list_recursively(&self, path: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let mut found = vec![(path.to_owned(), self.link_metadata(path)?)];
        let mut next = 0;
        while let Some((parent, metadata)) = found.get(next) {
            if metadata.kind == FileKind::Folder {
                let parent = parent.clone();
                for (name, _) in self.list(&parent)? {
                    let child = parent.join(name);
                    let metadata = self.link_metadata(&child)?;
                    found.push((child, metadata));
                }
            }
            next += 1;
        }
        Ok(found)
    }
}
