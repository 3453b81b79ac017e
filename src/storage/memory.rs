//! A file system that keeps its files in memory. It has folders and files, but no links and no named pipes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use super::paths::{normalize, parent_of};
use super::pipes::{Pipes, STANDARD_INPUT};
use super::tree::{
    FileKind, FileTree, Lock, Metadata, Move, STAGED_OUTPUT, SameFileTest, SequentialReader, StagingFolder,
};
use super::version::{FileHandle, Identity, Version};
use crate::error::Error;
use crate::threads::lock;

/// The root, which is also the first working folder.
const ROOT: &str = "/";

/// Files in memory. A clone shares its files with the original.
#[derive(Clone, Debug)]
pub struct MemoryFileSystem {
    contents: Arc<Contents>,
    working_folder: PathBuf,
}

#[derive(Debug, Default)]
struct Contents {
    nodes: Mutex<Nodes>,
    /// This counter stands in for a clock, and also numbers the nodes.
    clock: Arc<AtomicU64>,
    /// The bytes by which all files together may still grow.
    room: Arc<AtomicU64>,
    state: Mutex<BTreeMap<String, String>>,
    pipes: Pipes,
    commit_lock: Mutex<()>,
}

/// Every file and folder, by its absolute path. A folder comes directly before all that it holds.
type Nodes = BTreeMap<PathBuf, Arc<MemoryEntry>>;

/// A file or a folder.
#[derive(Debug)]
struct MemoryEntry {
    kind: FileKind,
    number: u64,
    bytes: Mutex<Vec<u8>>,
    modified: AtomicU64,
    clock: Arc<AtomicU64>,
    room: Arc<AtomicU64>,
}

impl Default for MemoryFileSystem {
    fn default() -> Self {
        let file_system = Self { contents: Arc::default(), working_folder: ROOT.into() };
        file_system.limit_growth(u64::MAX);
        lock(&file_system.contents.nodes).insert(ROOT.into(), file_system.new_node(FileKind::Folder));
        file_system
    }
}

impl MemoryFileSystem {
    /// The same files with another working folder, which is made if it does not exist.
    pub fn in_folder(&self, folder: impl AsRef<Path>) -> io::Result<Self> {
        let working_folder = self.absolute(folder.as_ref());
        self.create_parents(&mut lock(&self.contents.nodes), &working_folder.join("any"))?;
        Ok(Self { contents: self.contents.clone(), working_folder })
    }

    /// From now on, scripts may write only this many bytes.
    pub fn limit_growth(&self, bytes: u64) {
        self.contents.room.store(bytes, Ordering::Relaxed);
    }

    /// Makes or replaces a file, and makes the folders above it. It fails if a folder has that name, or a
    /// file has the name of one of the folders.
    pub fn put(&self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> io::Result<()> {
        let path = self.absolute(path.as_ref());
        let nodes = &mut *lock(&self.contents.nodes);
        if nodes.get(&path).is_some_and(|node| node.kind == FileKind::Folder) {
            return Err(ErrorKind::IsADirectory.into());
        }
        self.create_parents(nodes, &path)?;
        let file = self.new_node(FileKind::File);
        *lock(&file.bytes) = bytes.into();
        nodes.insert(path, file);
        Ok(())
    }

    /// As [`put`](Self::put), for a file that was modified at this time in another `MemoryFileSystem`. With the
    /// time and the [`state`](Self::state), `store` knows its own output again.
    pub fn restore(&self, path: impl AsRef<Path>, bytes: Vec<u8>, modified: u64) -> io::Result<()> {
        self.put(&path, bytes)?;
        self.contents.clock.fetch_max(modified.saturating_add(1), Ordering::Relaxed);
        self.file(path.as_ref())?.modified.store(modified, Ordering::Relaxed);
        Ok(())
    }

    /// Removes a file or a folder, and each folder above it that is then empty.
    pub fn remove(&self, path: impl AsRef<Path>) {
        let path = self.absolute(path.as_ref());
        let nodes = &mut *lock(&self.contents.nodes);
        for place in path.ancestors().take_while(|place| !self.working_folder.starts_with(place)) {
            if place != path && subtree(nodes, place).nth(1).is_some() {
                break;
            }
            remove_subtree(nodes, place);
        }
    }

    /// All that [`FileTree::save_state`] has saved, by name.
    pub fn state(&self) -> BTreeMap<String, String> {
        lock(&self.contents.state).clone()
    }

    /// The bytes of a file.
    pub fn get(&self, path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
        Ok(lock(&self.file(path.as_ref())?.bytes).clone())
    }

    /// The relative paths of all files, including hidden files, in name order.
    pub fn paths(&self) -> Vec<PathBuf> {
        let nodes = lock(&self.contents.nodes);
        let files = nodes.iter().filter(|(_, node)| node.kind == FileKind::File);
        files.map(|(path, _)| path.strip_prefix(ROOT).unwrap_or(path).into()).collect()
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        normalize(&self.working_folder.join(path))
    }

    fn new_node(&self, kind: FileKind) -> Arc<MemoryEntry> {
        let (clock, room) = (self.contents.clock.clone(), self.contents.room.clone());
        let now = clock.fetch_add(1, Ordering::Relaxed);
        Arc::new(MemoryEntry {
            kind,
            number: now,
            bytes: Mutex::default(),
            modified: now.into(),
            clock,
            room,
        })
    }

    fn node(&self, path: &Path) -> io::Result<Arc<MemoryEntry>> {
        if path.as_os_str().is_empty() {
            return Err(ErrorKind::NotFound.into());
        }
        find(&lock(&self.contents.nodes), &self.absolute(path)).cloned()
    }

    fn file(&self, path: &Path) -> io::Result<Arc<MemoryEntry>> {
        let node = self.node(path)?;
        if node.kind == FileKind::File { Ok(node) } else { Err(ErrorKind::IsADirectory.into()) }
    }

    fn create(&self, path: &Path, kind: FileKind) -> io::Result<Arc<MemoryEntry>> {
        let path = self.absolute(path);
        let nodes = &mut *lock(&self.contents.nodes);
        check_is_folder(find(nodes, parent_of(&path))?)?;
        if nodes.contains_key(&path) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        Ok(nodes.entry(path).or_insert(self.new_node(kind)).clone())
    }

    fn create_parents(&self, nodes: &mut Nodes, path: &Path) -> io::Result<()> {
        let parents: Vec<_> = path.ancestors().skip(1).collect();
        for parent in parents.into_iter().rev() {
            check_is_folder(nodes.entry(parent.into()).or_insert_with(|| self.new_node(FileKind::Folder)))?;
        }
        Ok(())
    }

    /// Moves a file or folder, and replaces whatever is at `to`.
    fn rename(&self, nodes: &mut Nodes, from: &Path, to: &Path) -> io::Result<()> {
        find(nodes, from)?;
        self.create_parents(nodes, to)?;
        remove_subtree(nodes, to);
        for (path, node) in remove_subtree(nodes, from) {
            nodes.insert(to.iter().chain(path.iter().skip(from.iter().count())).collect(), node);
        }
        Ok(())
    }
}

/// The usual help for a full disk would be wrong here, so this error has its own.
fn no_room() -> io::Error {
    let error = Error::new("the script writes more than the limit for files in memory")
        .with_help("check that it does not make many more rows than you want");
    io::Error::new(ErrorKind::StorageFull, error)
}

fn find<'a>(nodes: &'a Nodes, path: &Path) -> io::Result<&'a Arc<MemoryEntry>> {
    if let Some(node) = nodes.get(path) {
        return Ok(node);
    }
    if let Some(nearest) = path.ancestors().find_map(|ancestor| nodes.get(ancestor)) {
        check_is_folder(nearest)?;
    }
    Err(ErrorKind::NotFound.into())
}

fn check_is_folder(node: &MemoryEntry) -> io::Result<()> {
    if node.kind == FileKind::Folder { Ok(()) } else { Err(ErrorKind::NotADirectory.into()) }
}

/// A node and all the nodes below it.
fn subtree<'a>(
    nodes: &'a Nodes,
    root: &'a Path,
) -> impl Iterator<Item = (&'a PathBuf, &'a Arc<MemoryEntry>)> {
    nodes.range(root.to_owned()..).take_while(move |(path, _)| path.starts_with(root))
}

fn remove_subtree(nodes: &mut Nodes, root: &Path) -> Vec<(PathBuf, Arc<MemoryEntry>)> {
    let paths: Vec<_> = subtree(nodes, root).map(|(path, _)| path.clone()).collect();
    paths.iter().filter_map(|path| nodes.remove_entry(path)).collect()
}

impl FileTree for MemoryFileSystem {
    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        let node = self.node(path)?;
        Ok(Metadata { kind: node.kind, version: node.version()? })
    }

    fn link_metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.metadata(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        let folder = self.absolute(folder);
        let nodes = lock(&self.contents.nodes);
        check_is_folder(find(&nodes, &folder)?)?;
        let children = subtree(&nodes, &folder).filter(|(path, _)| path.parent() == Some(&folder));
        Ok(children.map(|(path, node)| (path.file_name().unwrap_or_default().into(), node.kind)).collect())
    }

    fn read_link(&self, _: &Path) -> io::Result<PathBuf> {
        Err(ErrorKind::InvalidInput.into())
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        self.node(path)?;
        Ok(self.absolute(path))
    }

    fn absolute_path(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(self.absolute(path))
    }

    fn same_file_test(&self, path: &Path) -> io::Result<SameFileTest<'_>> {
        let number = self.node(path)?.number;
        Ok(Box::new(move |other| Ok(self.node(other)?.number == number)))
    }

    fn home_folder(&self) -> Option<PathBuf> {
        None
    }

    fn temporary_folder(&self) -> PathBuf {
        ROOT.into()
    }

    fn open_for_reading(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>> {
        Ok(self.file(path)?)
    }

    /// Standard input is empty here.
    fn open_stream(&self, path: &Path) -> io::Result<SequentialReader> {
        let bytes = if path == Path::new(STANDARD_INPUT) { Vec::new() } else { self.get(path)? };
        Ok(Box::new(io::Cursor::new(bytes)))
    }

    fn standard_input_is_terminal(&self) -> bool {
        false
    }

    fn open_pipes(&self) -> &Pipes {
        &self.contents.pipes
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.create(path, FileKind::Folder).map(drop)
    }

    fn create_file(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>> {
        Ok(self.create(path, FileKind::File)?)
    }

    fn create_temporary_file(&self) -> io::Result<Arc<dyn FileHandle>> {
        Ok(self.new_node(FileKind::File))
    }

    fn open_for_writing(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>> {
        Ok(self.file(path)?)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.file(path)?;
        lock(&self.contents.nodes).remove(&self.absolute(path));
        Ok(())
    }

    fn create_staging_folder(&self, destination: &Path) -> io::Result<Box<dyn StagingFolder>> {
        // The folder is made in the nearest folder that exists, so that an abort has no parents to remove.
        let parent = destination.ancestors().skip(1).find(|folder| self.node(folder).is_ok());
        let name = format!(".mrflow-staging-{}", self.contents.clock.fetch_add(1, Ordering::Relaxed));
        let folder = parent.unwrap_or(Path::new(ROOT)).join(name);
        self.create_folder(&folder)?;
        Ok(Box::new(MemoryStagingFolder {
            file_system: self.clone(),
            folder,
            destination: destination.into(),
        }))
    }

    fn load_state(&self, name: &str) -> Option<String> {
        lock(&self.contents.state).get(name).cloned()
    }

    fn save_state(&self, name: &str, text: &str) -> io::Result<()> {
        lock(&self.contents.state).insert(name.into(), text.into());
        Ok(())
    }
}

impl FileHandle for MemoryEntry {
    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        let start = usize::try_from(position).unwrap_or(usize::MAX);
        lock(&self.bytes).get(start..).unwrap_or_default().read(buffer)
    }

    fn write_all_at(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        let mut contents = lock(&self.bytes);
        let end = usize::try_from(position + bytes.len() as u64).map_err(|_| no_room())?;
        let range = end - bytes.len()..end;
        if contents.len() < range.end {
            let growth = (range.end - contents.len()) as u64;
            self.room
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |room| room.checked_sub(growth))
                .map_err(|_| no_room())?;
            contents.resize(range.end, 0);
        }
        contents[range].copy_from_slice(bytes);
        self.modified.store(self.clock.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
        Ok(())
    }

    fn version(&self) -> io::Result<Version> {
        let contents = lock(&self.bytes);
        Ok(Version {
            identity: Identity { inode: self.number, ..Identity::default() },
            bytes: contents.len() as u64,
            modified: self.modified.load(Ordering::Relaxed).into(),
            ..Version::default()
        })
    }
}

/// Memory does not survive a crash, so this needs no journal and has nothing to wait for.
struct MemoryStagingFolder {
    file_system: MemoryFileSystem,
    folder: PathBuf,
    destination: PathBuf,
}

impl StagingFolder for MemoryStagingFolder {
    fn path(&self) -> &Path {
        &self.folder
    }

    fn sync_staged_output(&self) -> io::Result<()> {
        Ok(())
    }

    fn lock_destination(&self) -> io::Result<Box<dyn Lock + '_>> {
        Ok(Box::new(lock(&self.file_system.contents.commit_lock)))
    }

    fn replace_destination(&self) -> io::Result<()> {
        let nodes = &mut *lock(&self.file_system.contents.nodes);
        self.file_system.rename(nodes, &self.folder.join(STAGED_OUTPUT), &self.destination)
    }

    fn move_into_destination(&self, moves: Vec<Move>) -> io::Result<()> {
        let nodes = &mut *lock(&self.file_system.contents.nodes);
        // The moves are made in a copy of the tree, so that a failure changes nothing.
        let mut copy = nodes.clone();
        let staged = self.folder.join(STAGED_OUTPUT);
        for Move { from, to, .. } in moves {
            self.file_system.rename(&mut copy, &staged.join(from), &self.destination.join(to))?;
        }
        *nodes = copy;
        Ok(())
    }

    fn sync_destination(&self) {}
}

impl Lock for MutexGuard<'_, ()> {}

impl Drop for MemoryStagingFolder {
    fn drop(&mut self) {
        remove_subtree(&mut lock(&self.file_system.contents.nodes), &self.folder);
    }
}
