//! Files that may only be looked at, for an editor. Nothing is written, nothing waits, and little is read.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::address::is_remote;
use super::file::File;
use super::file_system::{CommitMethod, FileSystem, Folders};
use super::output::destination::{DataFiles, Destination, InputFiles, Output};
use super::pipes::Pipes;
use super::status::{Contents, FileStatus};
use super::tree::{FileKind, FileTree, Metadata, SameFileTest, SequentialReader, StagingFolder};
use super::version::{FileHandle, Version};
use crate::error::{Error, Result};
use crate::threads::lock;

/// How much may be read through one [`ReadOnlyFiles`].
#[derive(Clone, Copy, Debug)]
pub struct ReadLimits {
    pub bytes: usize,
    /// The names in all the folders that are listed.
    pub names: usize,
    /// Of the files that a folder or a pattern stands for, only this many are found.
    pub files: usize,
}

/// A view of another file system. It has no pipes, devices or servers, and it remembers what it has looked at.
#[derive(Debug)]
pub struct ReadOnlyFiles {
    tree: ReadOnlyTree,
    max_files: usize,
    has_left_out_files: AtomicBool,
}

#[derive(Debug)]
struct ReadOnlyTree {
    inner: Arc<dyn FileSystem>,
    /// The working folders. A relative path starts in the first of them that has it.
    folders: Vec<PathBuf>,
    budget: Arc<Budget>,
    seen: Mutex<HashMap<PathBuf, Seen>>,
    pipes: Pipes,
}

#[derive(Debug)]
struct Budget {
    bytes: AtomicUsize,
    names: AtomicUsize,
    has_refused: AtomicBool,
}

/// What was at a path when it was looked at.
#[derive(Debug, PartialEq)]
enum Seen {
    /// Only its kind matters. `None` means that nothing was there.
    Kind(Option<FileKind>),
    /// It was read or listed.
    Contents(Version),
}

impl ReadOnlyFiles {
    pub fn new(inner: Arc<dyn FileSystem>, folders: Vec<PathBuf>, limits: ReadLimits) -> Self {
        let budget =
            Budget { bytes: limits.bytes.into(), names: limits.names.into(), has_refused: false.into() };
        let (seen, pipes) = Default::default();
        let tree = ReadOnlyTree { inner, folders, budget: Arc::new(budget), seen, pipes };
        Self { tree, max_files: limits.files, has_left_out_files: false.into() }
    }

    /// Whether something was not read, because it is a pipe, is on a server, or is past a limit.
    pub fn has_refused(&self) -> bool {
        self.tree.budget.has_refused.load(Ordering::Relaxed)
    }

    /// Whether a folder or a pattern had more than [`ReadLimits::files`].
    pub fn has_left_out_files(&self) -> bool {
        self.has_left_out_files.load(Ordering::Relaxed)
    }

    /// Whether a file or folder that was looked at is different now.
    pub fn has_changed(&self) -> bool {
        lock(&self.tree.seen).iter().any(|(path, seen)| {
            let now = self.tree.disk().metadata(path).ok();
            match seen {
                Seen::Kind(kind) => now.map(|now| now.kind) != *kind,
                Seen::Contents(version) => now.is_none_or(|now| now.version != *version),
            }
        })
    }

    fn refusal(&self) -> Error {
        Error::new(self.tree.budget.refuse().to_string())
    }
}

impl FileSystem for ReadOnlyFiles {
    fn find(&self, path: &str, folders: Folders) -> Result<Vec<FileStatus>> {
        if is_remote(path) {
            return Err(self.refusal());
        }
        let mut files = self.tree.find(path, folders)?;
        if files.iter().any(|file| file.contents == Contents::Pipe) {
            return Err(self.refusal());
        }
        if files.len() > self.max_files {
            self.has_left_out_files.store(true, Ordering::Relaxed);
            files.sort_by(|left, right| left.path.cmp(&right.path));
            files.truncate(self.max_files);
        }
        Ok(files)
    }

    fn status(&self, path: &str) -> Result<FileStatus> {
        self.tree.status(path)
    }

    fn open(&self, file: &FileStatus) -> io::Result<File> {
        self.tree.open(file)
    }

    /// Where an output goes depends on the folder in which the script will run, which is not known.
    fn check_output(&self, _: &Output, _: &[InputFiles]) -> Result<()> {
        Ok(())
    }

    fn list_output(&self, destination: &Destination) -> Result<DataFiles> {
        Ok(DataFiles { root: destination.path.clone(), files: Vec::new() })
    }

    fn set_up_output(&self, _: Arc<Output>) -> Result<Box<dyn CommitMethod>> {
        Err(self.refusal())
    }

    fn tree(&self) -> &dyn FileTree {
        &self.tree
    }
}

impl Budget {
    fn refuse(&self) -> io::Error {
        self.has_refused.store(true, Ordering::Relaxed);
        io::Error::other("an editor writes nothing, and reads only the start of ordinary files")
    }

    fn spend(&self, account: &AtomicUsize, amount: usize) -> io::Result<()> {
        let spent = account.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(amount));
        spent.map(drop).map_err(|_| self.refuse())
    }
}

impl ReadOnlyTree {
    fn disk(&self) -> &dyn FileTree {
        self.inner.tree()
    }

    /// The path on the disk. It notes what is missing, because a new file there would change the answer.
    fn locate(&self, path: &Path) -> PathBuf {
        let folders = if path.has_root() { &self.folders[..1] } else { &self.folders };
        for candidate in folders.iter().map(|folder| folder.join(path)) {
            let kind = self.disk().metadata(&candidate).ok().map(|metadata| metadata.kind);
            // The files of a large folder need no notes. The folder itself changes when they come and go.
            if kind != Some(FileKind::File) {
                lock(&self.seen).entry(candidate.clone()).or_insert(Seen::Kind(kind));
            }
            if kind.is_some() {
                return candidate;
            }
        }
        self.folders[0].join(path)
    }

    /// Notes the version of what is about to be read. Only to open a pipe or a device could make us wait.
    fn prepare_to_read(&self, located: &Path) -> io::Result<()> {
        let metadata = self.disk().metadata(located)?;
        if metadata.kind == FileKind::Pipe {
            return Err(self.budget.refuse());
        }
        let mut seen = lock(&self.seen);
        if !matches!(seen.get(located), Some(Seen::Contents(_))) {
            seen.insert(located.into(), Seen::Contents(metadata.version));
        }
        Ok(())
    }

    fn list_located(&self, folder: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        self.prepare_to_read(folder)?;
        let children = self.disk().list(folder)?;
        self.budget.spend(&self.budget.names, children.len())?;
        Ok(children)
    }
}

impl FileTree for ReadOnlyTree {
    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.disk().metadata(&self.locate(path))
    }

    fn link_metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.disk().link_metadata(&self.locate(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        if folder != Path::new(".") {
            return self.list_located(&self.locate(folder));
        }
        let mut children = Vec::new();
        for folder in &self.folders {
            match self.list_located(folder) {
                // The folder of a new script may not exist yet.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                listed => children.extend(listed?),
            }
        }
        children.sort_by(|(left, _), (right, _)| left.cmp(right));
        children.dedup_by(|(later, _), (first, _)| later == first);
        Ok(children)
    }

    fn read_link(&self, link: &Path) -> io::Result<PathBuf> {
        self.disk().read_link(&self.locate(link))
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.disk().real_path(&self.locate(path))
    }

    fn absolute_path(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.folders[0].join(path))
    }

    fn same_file_test(&self, path: &Path) -> io::Result<SameFileTest<'_>> {
        let identity = self.metadata(path)?.version.identity;
        Ok(Box::new(move |other| Ok(self.metadata(other)?.version.identity == identity)))
    }

    fn home_folder(&self) -> Option<PathBuf> {
        self.disk().home_folder()
    }

    fn temporary_folder(&self) -> PathBuf {
        self.disk().temporary_folder()
    }

    fn open_for_reading(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>> {
        let located = self.locate(path);
        self.prepare_to_read(&located)?;
        let file = self.disk().open_for_reading(&located)?;
        Ok(Arc::new(LimitedFile { file, budget: self.budget.clone() }))
    }

    /// A file that has no size counts as empty. Reading one that the system makes up could wait for ever.
    fn open_stream(&self, path: &Path) -> io::Result<SequentialReader> {
        let file = self.open_for_reading(path)?;
        let bytes = file.version()?.bytes;
        Ok(Box::new(File::of_handle(file, None).range(0..bytes)))
    }

    fn standard_input_is_terminal(&self) -> bool {
        false
    }

    fn open_pipes(&self) -> &Pipes {
        &self.pipes
    }

    fn create_folder(&self, _: &Path) -> io::Result<()> {
        Err(self.budget.refuse())
    }

    fn create_file(&self, _: &Path) -> io::Result<Arc<dyn FileHandle>> {
        Err(self.budget.refuse())
    }

    fn create_temporary_file(&self) -> io::Result<Arc<dyn FileHandle>> {
        Err(self.budget.refuse())
    }

    fn open_for_writing(&self, _: &Path) -> io::Result<Arc<dyn FileHandle>> {
        Err(self.budget.refuse())
    }

    fn remove_file(&self, _: &Path) -> io::Result<()> {
        Err(self.budget.refuse())
    }

    fn create_staging_folder(&self, _: &Path) -> io::Result<Box<dyn StagingFolder>> {
        Err(self.budget.refuse())
    }

    fn load_state(&self, name: &str) -> Option<String> {
        self.disk().load_state(name)
    }

    fn save_state(&self, _: &str, _: &str) -> io::Result<()> {
        Err(self.budget.refuse())
    }
}

/// An open file whose reads are taken from a budget.
struct LimitedFile {
    file: Arc<dyn FileHandle>,
    budget: Arc<Budget>,
}

impl FileHandle for LimitedFile {
    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        self.budget.spend(&self.budget.bytes, buffer.len())?;
        let count = self.file.read_at(buffer, position)?;
        self.budget.bytes.fetch_add(buffer.len() - count, Ordering::Relaxed);
        Ok(count)
    }

    fn write_all_at(&self, _: &[u8], _: u64) -> io::Result<()> {
        Err(self.budget.refuse())
    }

    fn version(&self) -> io::Result<Version> {
        self.file.version()
    }
}
