//! The operations of a [`FileTree`], done with `std::fs`.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use same_file::Handle;

use super::in_use;
use super::live_pipe::LivePipe;
#[cfg(unix)]
use super::named_pipe::NamedPipe;
use super::staging::LocalStagingFolder;
#[cfg(not(unix))]
use super::threaded_pipe::ThreadedPipe;
use crate::storage::paths::parent_of;
use crate::storage::pipes::{Pipes, STANDARD_INPUT};
use crate::storage::tree::{FileKind, FileTree, Metadata, SameFileTest, SequentialReader, StagingFolder};
use crate::storage::version::{FileHandle, Identity, Timestamp, Version};

/// The files of this computer. Relative paths start at the working folder of the process.
#[derive(Clone, Debug, Default)]
pub struct LocalFileSystem {
    pipes: Arc<Pipes>,
}

impl LocalFileSystem {
    /// Moves a temporary file to `path`. It waits a little if another program has one of the two open.
    pub fn persist(file: tempfile::NamedTempFile, path: &Path) -> io::Result<()> {
        in_use::persist(file, path)
    }
}

impl FileTree for LocalFileSystem {
    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        Ok(convert_metadata(&in_use::open(|| fs::metadata(path))?))
    }

    fn link_metadata(&self, path: &Path) -> io::Result<Metadata> {
        Ok(convert_metadata(&in_use::open(|| fs::symlink_metadata(path))?))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        let mut children = Vec::new();
        for entry in in_use::open(|| fs::read_dir(folder))? {
            let entry = entry?;
            match entry.file_type() {
                Ok(file_type) => children.push((entry.file_name(), kind_of(file_type))),
                // Another program has just removed it.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(children)
    }

    fn read_link(&self, link: &Path) -> io::Result<PathBuf> {
        fs::read_link(link)
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        in_use::open(|| fs::canonicalize(path))
    }

    fn absolute_path(&self, path: &Path) -> io::Result<PathBuf> {
        std::path::absolute(path)
    }

    fn same_file_test(&self, path: &Path) -> io::Result<SameFileTest<'_>> {
        let handle_of = |path: &Path| in_use::open(|| Handle::from_path(path));
        let handle = handle_of(path)?;
        Ok(Box::new(move |other| Ok(handle_of(other)? == handle)))
    }

    fn home_folder(&self) -> Option<PathBuf> {
        env::home_dir()
    }

    fn temporary_folder(&self) -> PathBuf {
        env::temp_dir()
    }

    fn open_for_reading(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>> {
        Ok(Arc::new(in_use::open(|| File::open(path))?))
    }

    fn open_stream(&self, path: &Path) -> io::Result<SequentialReader> {
        if path == Path::new(STANDARD_INPUT) {
            // `Stdin` has a buffer, and the system cannot tell whether bytes wait in there.
            #[cfg(unix)]
            return Ok(Box::new(LivePipe::<File>::new(
                std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned()?.into(),
            )));
            // A thread that reads ahead would take the keys that are typed for the REPL afterwards.
            #[cfg(not(unix))]
            return Ok(if io::stdin().is_terminal() {
                Box::new(io::stdin())
            } else {
                Box::new(LivePipe::new(ThreadedPipe::new(io::stdin())?))
            });
        }
        #[cfg(unix)]
        if let Some(cancelled) = self.pipes.cancel_flag()
            && NamedPipe::is_at(path)
        {
            return Ok(Box::new(NamedPipe::open(path, cancelled)?));
        }
        let file = File::open(path)?;
        if file.metadata()?.is_file() {
            return Ok(Box::new(FileWithoutSize(file)));
        }
        #[cfg(unix)]
        let file = LivePipe::new(file);
        Ok(Box::new(file))
    }

    fn standard_input_is_terminal(&self) -> bool {
        io::stdin().is_terminal()
    }

    fn open_pipes(&self) -> &Pipes {
        &self.pipes
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn create_file(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>> {
        Ok(Arc::new(File::create_new(path)?))
    }

    fn create_temporary_file(&self) -> io::Result<Arc<dyn FileHandle>> {
        Ok(Arc::new(tempfile::tempfile()?))
    }

    fn open_for_writing(&self, path: &Path) -> io::Result<Arc<dyn FileHandle>> {
        Ok(Arc::new(in_use::open(|| File::options().write(true).open(path))?))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        in_use::remove_file(path)
    }

    fn create_staging_folder(&self, destination: &Path) -> io::Result<Box<dyn StagingFolder>> {
        Ok(Box::new(LocalStagingFolder::create(Box::new(self.clone()), destination)?))
    }

    fn load_state(&self, name: &str) -> Option<String> {
        fs::read_to_string(state_folder()?.join(name)).ok()
    }

    fn save_state(&self, name: &str, text: &str) -> io::Result<()> {
        let Some(path) = state_folder().map(|folder| folder.join(name)) else { return Ok(()) };
        fs::create_dir_all(parent_of(&path))?;
        // The text is renamed into place, so that no run reads half of it.
        let mut file = tempfile::NamedTempFile::new_in(parent_of(&path))?;
        file.write_all(text.as_bytes())?;
        in_use::persist(file, &path)
    }
}

/// The folder in which mrflow keeps what it remembers from one run to the next. It may not exist yet.
pub fn state_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(folder) = variable("MRFLOW_HOME") {
        return Some(folder);
    }
    let all_programs = if cfg!(windows) {
        variable("LOCALAPPDATA")?
    } else if cfg!(target_os = "macos") {
        env::home_dir()?.join("Library/Application Support")
    } else if let Some(folder) = variable("XDG_STATE_HOME")
        && folder.is_absolute()
    {
        folder
    } else {
        env::home_dir()?.join(".local/state")
    };
    Some(all_programs.join("mrflow"))
}

/// A browser has no disk, so no `File` can be opened there.
#[cfg(not(any(unix, windows)))]
impl FileHandle for File {
    fn read_at(&self, _: &mut [u8], _: u64) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn write_all_at(&self, _: &[u8], _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn version(&self) -> io::Result<Version> {
        Ok(convert_metadata(&self.metadata()?).version)
    }
}

#[cfg(any(unix, windows))]
impl FileHandle for File {
    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(self, buffer, position);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(self, buffer, position);
    }

    #[cfg(unix)]
    fn write_all_at(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        std::os::unix::fs::FileExt::write_all_at(self, bytes, position)
    }

    #[cfg(windows)]
    fn write_all_at(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        let mut written = 0;
        while written < bytes.len() {
            match std::os::windows::fs::FileExt::seek_write(
                self,
                &bytes[written..],
                position + written as u64,
            )? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => written += count,
            }
        }
        Ok(())
    }

    fn version(&self) -> io::Result<Version> {
        Ok(convert_metadata(&self.metadata()?).version)
    }

    /// On this advice, Linux starts to write the changed pages. It drops only pages that are on the disk already.
    #[cfg(target_os = "linux")]
    fn start_write_back(&self, range: std::ops::Range<u64>) {
        let length = std::num::NonZeroU64::new(range.end - range.start);
        let _ = rustix::fs::fadvise(self, range.start, length, rustix::fs::Advice::DontNeed);
    }

    fn wait_for_writer(&self) {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }

    /// The clock of a file system ticks only every few milliseconds, so an edit just after the run could leave
    /// the file's time unchanged. That edit cannot get a time that came from the precise clock.
    fn set_precise_time(&self) {
        let _ = self.set_modified(SystemTime::now());
    }
}

/// A file that had a size of zero when it was found. Files that the system makes up as they are read, as in
/// `/proc`, always have that size. A file that has another size by now was really empty then.
struct FileWithoutSize(File);

impl Read for FileWithoutSize {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        Ok(if count > 0 && self.0.metadata()?.len() > 0 { 0 } else { count })
    }
}

fn kind_of(file_type: fs::FileType) -> FileKind {
    match file_type {
        _ if file_type.is_file() => FileKind::File,
        _ if file_type.is_dir() => FileKind::Folder,
        _ if file_type.is_symlink() => FileKind::Link,
        _ => FileKind::Pipe,
    }
}

fn convert_metadata(metadata: &fs::Metadata) -> Metadata {
    let version = Version {
        identity: Identity { created: metadata.created().ok().map(timestamp), ..Identity::default() },
        bytes: metadata.len(),
        modified: metadata.modified().map_or(0, timestamp),
        ..Version::default()
    };
    #[cfg(unix)]
    let version = {
        use std::os::unix::fs::MetadataExt;
        Version {
            identity: Identity { device: metadata.dev(), inode: metadata.ino(), ..version.identity },
            has_hard_links: metadata.nlink() > 1,
            status_changed: Timestamp::from(metadata.ctime()) * 1_000_000_000
                + Timestamp::from(metadata.ctime_nsec()),
            ..version
        }
    };
    Metadata { kind: kind_of(metadata.file_type()), version }
}

fn timestamp(time: SystemTime) -> Timestamp {
    match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as Timestamp,
        Err(before) => -(before.duration().as_nanos() as Timestamp),
    }
}
