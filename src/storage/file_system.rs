//! The trait through which the rest of mrflow reaches files.

use std::fmt::Debug;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::file::File;
use super::output::destination::{DataFiles, Destination, InputFiles, Output};
use super::pipes::Pipes;
use super::status::FileStatus;
use super::tree::FileTree;
use crate::error::Result;

/// A place that holds the files of `load` and `store`. Paths are given as a script writes them.
pub trait FileSystem: Debug + Send + Sync {
    /// The files that a file's name, a folder's name or a pattern stands for.
    fn find(&self, path: &str, folders: Folders) -> Result<Vec<FileStatus>>;

    /// The file that has exactly this path.
    fn status(&self, path: &str) -> Result<FileStatus>;

    /// Opens a file that was found. Reading fails if the file has changed since.
    fn open(&self, file: &FileStatus) -> io::Result<File>;

    /// Refuses an output that overlaps an input, or that would replace files which mrflow may not replace.
    fn check_output(&self, output: &Output, inputs: &[InputFiles]) -> Result<()>;

    /// The data files that an output folder holds now.
    fn list_output(&self, destination: &Destination) -> Result<DataFiles>;

    /// Makes a hidden place for new output.
    fn set_up_output(&self, output: Arc<Output>) -> Result<Box<dyn CommitMethod>>;

    /// The basic operations on files and folders, such as `list` and `create_file`. They serve local paths,
    /// temporary files, and output that is not yet committed.
    fn tree(&self) -> &dyn FileTree;

    /// Standard input and the named pipes that have been opened.
    fn pipes(&self) -> &Pipes {
        self.tree().open_pipes()
    }
}

/// What [`FileSystem::find`] does with a folder that matches the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folders {
    /// The folder stands for all the files below it.
    Enter,
    Skip,
}

/// How a file system puts complete output in place: by renaming it, or by uploading it to a server.
/// Dropping this value aborts the output, and removes the staging folder.
pub trait CommitMethod: Send {
    /// The hidden folder, in [`FileSystem::tree`], in which the output is written.
    fn staging_folder(&self) -> &Path;

    /// Puts the output, which has `file_count` files, in place.
    fn commit(
        self: Box<Self>,
        tree: &dyn FileTree,
        file_count: usize,
        is_cancelled: &(dyn Fn() -> bool + Sync),
    ) -> Result<()>;
}
