//! The life of one output: check, set up, create files, and then commit or abort.

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use hashbrown::HashSet;

use super::destination::{Destination, ExistingPart, InputFiles, Output, folders_above};
use super::guard;
use crate::error::{Error, Result};
use crate::storage::file::{File, RangeReader};
use crate::storage::file_system::{CommitMethod, FileSystem};
use crate::storage::tree::STAGED_OUTPUT;
use crate::storage::version::FileHandle;
use crate::wording::quote;

/// The commit waits until the output is on the disk. To keep that wait short, each stretch of this many bytes
/// is sent there as soon as it is written.
const WRITE_BACK_BYTES: u64 = 4 << 20;

impl Output {
    /// Refuses a path that overlaps an input, or that holds something which mrflow may not replace.
    pub fn check(&self, file_system: &Arc<dyn FileSystem>, inputs: &[InputFiles]) -> Result<()> {
        let destination = &self.destination;
        if destination.is_append() && destination.is_one_file {
            return Err(guard::not_a_folder(destination).at(destination.span));
        }
        file_system.check_output(self, inputs).map_err(|error| error.at(destination.span))
    }
}

impl Destination {
    /// For `append`, the last existing part that has rows.
    pub fn last_part(&self, file_system: &Arc<dyn FileSystem>) -> Result<Option<ExistingPart>> {
        if !self.is_append() {
            return Ok(None);
        }
        Ok(file_system.list_output(self)?.last_with_rows())
    }
}

/// Keeps new output hidden until it is complete, like Hadoop's class of the same name.
/// Dropping a committer removes all that it wrote. Its [`OutputFile`]s must be dropped first, because Windows
/// cannot remove a folder that has open files.
pub struct OutputCommitter {
    file_system: Arc<dyn FileSystem>,
    output: Arc<Output>,
    commit_method: Box<dyn CommitMethod>,
    /// The folders that have been made within the output.
    folders: HashSet<String>,
    file_count: usize,
    scratch_file_count: usize,
}

impl OutputCommitter {
    /// Makes the staging folder. A destination that cannot be written is found here, before any work is done.
    pub fn set_up(file_system: &Arc<dyn FileSystem>, output: Output) -> Result<Self> {
        let output = Arc::new(output);
        let destination = &output.destination;
        let commit_method =
            file_system.set_up_output(output.clone()).map_err(|error| error.at(destination.span))?;
        if !destination.is_one_file {
            let folder = commit_method.staging_folder().join(STAGED_OUTPUT);
            file_system.tree().create_folder(&folder).map_err(|error| destination.write_error(error))?;
        }
        let file_system = file_system.clone();
        Ok(Self {
            file_system,
            output,
            commit_method,
            folders: HashSet::new(),
            file_count: 0,
            scratch_file_count: 0,
        })
    }

    /// Makes a file of the output, and the folders above it. `name` is the file's path within the output
    /// folder. It is not used if the output is one file.
    pub fn create_file(&mut self, name: &str) -> io::Result<OutputFile> {
        let mut path = self.commit_method.staging_folder().join(STAGED_OUTPUT);
        if !self.output.destination.is_one_file {
            for folder in folders_above(name) {
                if !self.folders.insert(folder.into()) {
                    continue;
                }
                // If the folder exists although this run did not make it, the disk ignores case or accents.
                self.file_system.tree().create_folder(&path.join(folder)).map_err(|error| {
                    match error.kind() {
                        io::ErrorKind::AlreadyExists => io::Error::other(same_folder_error(folder)),
                        _ => error,
                    }
                })?;
            }
            path.push(name);
        }
        self.file_count += 1;
        OutputFile::create(&self.file_system, path, false)
    }

    /// Makes a working file, which is on the same disk as the output but is not a part of it.
    pub fn create_scratch_file(&mut self) -> io::Result<OutputFile> {
        self.scratch_file_count += 1;
        let name = format!("scratch-{}", self.scratch_file_count);
        OutputFile::create(&self.file_system, self.commit_method.staging_folder().join(name), true)
    }

    /// Puts the output in place, and gives the number of its files. If the run is cancelled before the
    /// first move, the old output stays.
    pub fn commit(self, is_cancelled: &(dyn Fn() -> bool + Sync)) -> Result<usize> {
        let outcome = self.commit_method.commit(self.file_system.tree(), self.file_count, is_cancelled);
        outcome.map_err(|error| error.at(self.output.destination.span))?;
        Ok(self.file_count)
    }
}

fn same_folder_error(folder: &str) -> Error {
    Error::new(format!(
        "this disk cannot distinguish the folder {} from another folder that differs only in case or accents",
        quote(folder)
    ))
    .with_help("nothing was replaced; give the values one spelling with `lower`, or use `partition into N`")
}

/// A file in the staging folder, or a temporary file.
#[derive(Clone)]
pub struct OutputFile {
    file_system: Arc<dyn FileSystem>,
    /// A temporary file has no path, and so it stays open.
    path: Option<PathBuf>,
    /// This is `None` while the file is closed.
    handle: Option<Arc<dyn FileHandle>>,
    length: u64,
    is_scratch: bool,
}

impl OutputFile {
    fn create(file_system: &Arc<dyn FileSystem>, path: PathBuf, is_scratch: bool) -> io::Result<Self> {
        let handle = Some(file_system.tree().create_file(&path)?);
        Ok(Self { file_system: file_system.clone(), path: Some(path), handle, length: 0, is_scratch })
    }

    /// Makes a file that disappears when its last clone is dropped.
    pub fn temporary(file_system: &Arc<dyn FileSystem>) -> io::Result<Self> {
        let handle = Some(file_system.tree().create_temporary_file()?);
        Ok(Self { file_system: file_system.clone(), path: None, handle, length: 0, is_scratch: true })
    }

    /// Closes the file until the next write. An output may have more files than a process can keep open.
    pub fn close(&mut self) {
        if self.path.is_some() {
            self.handle = None;
        }
    }

    /// Ends the writing. It sets the file's time, so that mrflow can later see whether someone changed the
    /// file (see `record.rs`).
    pub fn finish(&mut self) -> io::Result<()> {
        self.open()?.set_precise_time();
        Ok(())
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Takes room for bytes at the end of the file. They are written later, by any thread.
    pub fn reserve<B: AsRef<[u8]>>(&mut self, bytes: B) -> io::Result<PendingWrite<B>> {
        let handle = self.open()?.clone();
        let position = self.length;
        self.length += bytes.as_ref().len() as u64;
        Ok(PendingWrite { handle, position, bytes, is_scratch: self.is_scratch })
    }

    /// Reads some of the bytes that have been written.
    pub fn read_back(&self, range: Range<u64>) -> io::Result<RangeReader> {
        let handle = match &self.path {
            Some(path) => self.file_system.tree().open_for_reading(path)?,
            None => self.clone().open()?.clone(),
        };
        Ok(File::of_handle(handle, None).range(range))
    }

    /// Reads all that has been written, also through the clones of this value.
    pub fn read_all(mut self) -> io::Result<RangeReader> {
        let length = self.open()?.version()?.bytes;
        self.read_back(0..length)
    }

    /// Removes a scratch file.
    pub fn remove(mut self) -> io::Result<()> {
        self.close();
        self.path.as_ref().map_or(Ok(()), |path| self.file_system.tree().remove_file(path))
    }

    fn open(&mut self) -> io::Result<&Arc<dyn FileHandle>> {
        let handle = match (self.handle.take(), &self.path) {
            (Some(handle), _) => handle,
            (None, Some(path)) => self.file_system.tree().open_for_writing(path)?,
            (None, None) => unreachable!("a temporary file stays open"),
        };
        Ok(self.handle.insert(handle))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.reserve(bytes)?.run()?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Bytes that have their place in a file, but are not yet written.
pub struct PendingWrite<B = Vec<u8>> {
    handle: Arc<dyn FileHandle>,
    position: u64,
    bytes: B,
    is_scratch: bool,
}

impl<B: AsRef<[u8]>> PendingWrite<B> {
    pub fn run(self) -> io::Result<()> {
        let bytes = self.bytes.as_ref();
        self.handle.write_all_at(bytes, self.position)?;
        let [start, end] = [self.position, self.position + bytes.len() as u64]
            .map(|offset| offset - offset % WRITE_BACK_BYTES);
        if start < end && !self.is_scratch {
            self.handle.start_write_back(start..end);
        }
        Ok(())
    }
}
