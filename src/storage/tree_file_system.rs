//! Makes a [`FileSystem`] of every [`FileTree`].

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::address::{Address, is_remote};
use super::errors::{Changed, cannot_read};
use super::file::File;
use super::file_system::{CommitMethod, FileSystem, Folders};
use super::input::search;
use super::output::destination::{DataFiles, Destination, InputFiles, Output};
use super::output::{guard, overlap, parts, rename};
use super::status::FileStatus;
use super::tree::FileTree;
use crate::error::{Error, Result};
use crate::platform::{HELP_USE_COMMAND, IN_BROWSER};

impl<Tree: FileTree> FileSystem for Tree {
    fn find(&self, path: &str, folders: Folders) -> Result<Vec<FileStatus>> {
        refuse_remote(path)?;
        search::find(self, path, folders)
    }

    fn status(&self, path: &str) -> Result<FileStatus> {
        refuse_remote(path)?;
        let metadata = self.metadata(Path::new(path)).map_err(|error| cannot_read(path, &error))?;
        Ok(FileStatus::local(path.into(), metadata))
    }

    fn open(&self, file: &FileStatus) -> io::Result<File> {
        match self.open_for_reading(&file.path) {
            Ok(handle) => Ok(File::of_handle(handle, file.local_version().cloned())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Changed.into()),
            Err(error) => Err(error),
        }
    }

    fn check_output(&self, output: &Output, inputs: &[InputFiles]) -> Result<()> {
        refuse_remote(&output.destination.path)?;
        let real_path = guard::real_path_of(self, &output.destination)?;
        overlap::check_local(self, &output.destination, &real_path, inputs)?;
        guard::check_replaceable(self, output, &real_path, None)
    }

    fn list_output(&self, destination: &Destination) -> Result<DataFiles> {
        refuse_remote(&destination.path)?;
        parts::list_data_files(self, destination, &guard::real_path_of(self, destination)?)
    }

    fn set_up_output(&self, output: Arc<Output>) -> Result<Box<dyn CommitMethod>> {
        refuse_remote(&output.destination.path)?;
        Ok(Box::new(rename::CommitByRename::set_up(self, output)?))
    }

    fn tree(&self) -> &dyn FileTree {
        self
    }
}

/// An address must never be taken for the name of a folder.
fn refuse_remote(path: &str) -> Result<()> {
    if !is_remote(path) {
        return Ok(());
    }
    if IN_BROWSER {
        return Err(Error::new(format!("a browser cannot reach {}", Address::parse(path)?))
            .with_help(HELP_USE_COMMAND));
    }
    Err(Error::new(format!("this build of mrflow has no client for {}", Address::parse(path)?))
        .with_help("in mrflow's source folder, run `cargo install --locked --path . --features remote`"))
}
