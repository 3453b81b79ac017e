//! Files on S3 and HDFS. This module is built only with the cargo feature `remote`.
//!
//! Output is written to a temporary folder on this computer, and then uploaded to a staging folder on the
//! server (`staging`). From there HDFS renames it into place (`hdfs_commit`), and S3 copies it (`s3_commit`).

#![allow(clippy::disallowed_methods, reason = "this module is outside the core")]

mod append;
mod client;
mod file;
mod find;
mod guard;
mod hdfs_commit;
mod marker;
mod s3_commit;
mod s3_settings;
mod staging;
mod upload;

use std::io;
use std::path::Path;
use std::sync::Arc;

use self::client::{Clients, RemotePath};
use super::address::{Address, is_remote};
use super::file::File;
use super::file_system::{CommitProtocol, FileSystem, Folders};
use super::output::destination::{DataFiles, Destination, InputFiles, Output};
use super::status::{Contents, FileStatus};
use super::tree::FileTree;
use crate::error::Result;

/// Serves `s3://` and `hdfs://` addresses, and passes all other paths to another file system.
#[derive(Debug)]
pub struct RemoteFileSystem {
    local: Arc<dyn FileSystem>,
    clients: Clients,
}

impl RemoteFileSystem {
    pub fn new(local: Arc<dyn FileSystem>) -> Self {
        Self { local, clients: Clients::default() }
    }

    /// Gives `None` for a local path.
    fn connect(&self, path: &str) -> Result<Option<RemotePath>> {
        if is_remote(path) { self.clients.connect(Address::parse(path)?).map(Some) } else { Ok(None) }
    }
}

impl FileSystem for RemoteFileSystem {
    fn find(&self, path: &str, folders: Folders) -> Result<Vec<FileStatus>> {
        let Some(remote) = self.connect(path)? else { return self.local.find(path, folders) };
        let mut files = find::find(&remote)?;
        if folders == Folders::Skip {
            // S3 has no real folders, so the files below a matching folder are told apart by their extension.
            files.retain(|file| file.path.extension() == Path::new(path).extension());
        }
        Ok(files)
    }

    fn status(&self, path: &str) -> Result<FileStatus> {
        let Some(remote) = self.connect(path)? else { return self.local.status(path) };
        Ok(remote.file_status(remote.file()?.ok_or_else(|| remote.changed_error())?))
    }

    fn open(&self, file: &FileStatus) -> io::Result<File> {
        let Contents::Remote(version) = &file.contents else { return self.local.open(file) };
        let path = self.clients.connect(version.address.clone()).map_err(io::Error::other)?;
        Ok(file::open(path, version.clone()))
    }

    fn check_output(&self, output: &Output, inputs: &[InputFiles]) -> Result<()> {
        let path = &output.destination.path;
        if !is_remote(path) {
            return self.local.check_output(output, inputs);
        }
        let address = Address::parse(path)?;
        guard::check_no_overlap(&output.destination, &address, inputs)?;
        guard::check_replaceable(self.tree(), output, &self.clients.connect(address)?, None).map(drop)
    }

    fn list_output(&self, destination: &Destination) -> Result<DataFiles> {
        let Some(folder) = self.connect(&destination.path)? else {
            return self.local.list_output(destination);
        };
        Ok(guard::data_files(&folder, &folder.list()?))
    }

    fn set_up_output(&self, output: Arc<Output>) -> Result<Box<dyn CommitProtocol>> {
        let Some(path) = self.connect(&output.destination.path)? else {
            return self.local.set_up_output(output);
        };
        Ok(Box::new(staging::UploadProtocol::set_up(self.local.clone(), output, path)?))
    }

    fn tree(&self) -> &dyn FileTree {
        self.local.tree()
    }
}
