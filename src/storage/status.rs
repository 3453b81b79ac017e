//! The description of a file at the moment when it was found. It is plain data, so it can be sent to a task.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::address::Address;
use super::tree::{FileKind, Metadata};
use super::version::Version;

/// A file's path and version.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileStatus {
    /// For a remote file this is its address.
    #[cfg_attr(any(unix, windows), serde(with = "any_path"))]
    pub path: PathBuf,
    pub(super) contents: Contents,
}

/// What is known about the bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Contents {
    /// Nothing is known about a pipe before it is read.
    Pipe,
    Local(Version),
    Remote(RemoteVersion),
}

/// One version of a file on S3 or HDFS.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteVersion {
    pub address: Address,
    pub bytes: u64,
    /// The server changes this whenever the file changes.
    pub etag: Option<String>,
    /// In seconds, by the server's clock.
    pub modified: i64,
}

impl FileStatus {
    pub(super) fn local(path: PathBuf, metadata: Metadata) -> Self {
        let is_pipe = metadata.kind == FileKind::Pipe;
        Self { path, contents: if is_pipe { Contents::Pipe } else { Contents::Local(metadata.version) } }
    }

    /// The size, which is 0 for a pipe.
    pub fn bytes(&self) -> u64 {
        match &self.contents {
            Contents::Pipe => 0,
            Contents::Local(version) => version.bytes,
            Contents::Remote(version) => version.bytes,
        }
    }

    pub(super) fn local_version(&self) -> Option<&Version> {
        match &self.contents {
            Contents::Local(version) => Some(version),
            _ => None,
        }
    }
}

/// serde refuses a `PathBuf` that is not UTF-8, but a folder may hold files with such names.
#[cfg(any(unix, windows))]
mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}
