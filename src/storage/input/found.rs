//! One file of a `load`, as plain data.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::storage::folder_names::{FolderField, fields_of_path};
use crate::storage::paths::shown;
use crate::storage::pipes::STANDARD_INPUT;
use crate::storage::status::{Contents, FileStatus};
use crate::storage::version::Version;

/// One file of a `load`, with the version that it had when it was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FoundFile {
    /// The name that messages and the field `file` show.
    pub name: String,
    /// The fields of the `name=value` folders above the file, with the outermost folder first.
    pub folder_fields: Vec<FolderField>,
    /// For a member of a zip file, this is the status of the zip file.
    pub(super) status: FileStatus,
    member: Option<ZipMember>,
    /// Whether this is standard input, and a file or another program supplies it.
    is_redirected_input: bool,
}

/// A file within a zip file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ZipMember {
    /// The path within the zip file.
    pub name: String,
    pub unpacked_bytes: u64,
    pub(super) stored_bytes: u64,
    /// The position among the members of the zip file.
    pub(super) index: usize,
    pub(super) checksum: u32,
}

impl FoundFile {
    /// `pattern` is the path in the script that led to the file.
    pub(super) fn new(status: FileStatus, pattern: &str) -> Self {
        let name = shown(&status.path);
        let mut folder_fields = Vec::new();
        if name.contains('=') {
            let is_not_dot = |component: &Component| *component != Component::CurDir;
            let file: PathBuf = status.path.components().filter(is_not_dot).collect();
            let pairs = file.components().zip(Path::new(pattern).components().filter(is_not_dot));
            let written = pairs.take_while(|(in_file, in_pattern)| in_file == in_pattern).count();
            folder_fields = fields_of_path(&file, written);
        }
        Self { name, folder_fields, status, member: None, is_redirected_input: false }
    }

    pub(super) fn standard_input(status: FileStatus, is_terminal: bool) -> Self {
        Self { name: "standard input".into(), is_redirected_input: !is_terminal, ..Self::new(status, "") }
    }

    /// Stands for a table in memory. It is never opened.
    pub fn of_table(name: &str, bytes: u64) -> Self {
        let contents = Contents::Local(Version { bytes, ..Version::default() });
        Self { name: name.into(), ..Self::new(FileStatus { path: PathBuf::new(), contents }, "") }
    }

    /// Describes a member of this zip file.
    pub(super) fn with_member(&self, member: ZipMember) -> Self {
        Self {
            name: format!("{}/{}", self.name, member.name),
            folder_fields: [self.folder_fields.clone(), fields_of_path(Path::new(&member.name), 0)].concat(),
            member: Some(member),
            ..self.clone()
        }
    }

    /// The path or address. For a member of a zip file, it is that of the zip file.
    pub fn path(&self) -> &Path {
        &self.status.path
    }

    /// The size as stored, which is 0 for a pipe.
    pub fn bytes(&self) -> u64 {
        self.member.as_ref().map_or(self.status.bytes(), |member| member.stored_bytes)
    }

    pub fn member(&self) -> Option<&ZipMember> {
        self.member.as_ref()
    }

    /// The name of the zip file that holds this file.
    pub fn archive_name(&self) -> Option<&str> {
        self.name.strip_suffix(&self.member.as_ref()?.name)?.strip_suffix('/')
    }

    pub fn is_standard_input(&self) -> bool {
        self.path() == Path::new(STANDARD_INPUT)
    }

    /// Whether this is a pipe, or a member of a zip file that comes through a pipe.
    pub fn comes_from_pipe(&self) -> bool {
        self.status.contents == Contents::Pipe
    }

    pub fn is_pipe(&self) -> bool {
        self.comes_from_pipe() && self.member.is_none()
    }

    /// Whether the file can be read only from front to back. That includes local files with a size of
    /// zero, because the system makes up some of those as they are read, as in `/proc`.
    pub fn is_stream(&self) -> bool {
        let claims_to_be_empty = self.status.local_version().is_some_and(|version| version.bytes == 0);
        self.comes_from_pipe() || self.member.is_some() || claims_to_be_empty
    }

    /// Whether the first bytes may be read before the run. A terminal or a named pipe could make even
    /// `mrflow check` wait.
    pub fn can_be_examined(&self) -> bool {
        !self.is_pipe() || self.is_redirected_input
    }
}
