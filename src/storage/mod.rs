//! Where files are kept: finding and reading input, and committing output completely or not at all.
//!
//! The rest of mrflow reaches files only through the trait [`FileSystem`]. It knows nothing of formats.
//!
//! | file system | keeps files |
//! | --- | --- |
//! | [`LocalFileSystem`] | on this computer's disks |
//! | [`MemoryFileSystem`] | in memory |
//! | [`ReadOnlyFiles`] | in another file system, of which it lets an editor read a little |
//! | `RemoteFileSystem` | on S3 and HDFS, and passes other paths to another file system |
//!
//! The first two are trees of folders, so they implement only the basic operations of [`FileTree`], and
//! share all other code. `load` uses a [`FileReader`], and `store` uses an [`OutputCommitter`].

mod address;
mod errors;
mod file;
mod file_system;
pub mod folder_names;
mod input;
mod lakehouse;
mod local;
mod memory;
mod names;
mod output;
pub mod paths;
mod pipes;
mod read_only;
#[cfg(feature = "remote")]
mod remote;
mod sandbox;
mod status;
mod tree;
mod tree_file_system;
mod version;

use std::sync::Arc;

pub use address::{Address, check_address, is_remote};
pub use errors::{Changed, HELP_LOAD_AS_XLSX, HELP_UNPACK, UnsupportedFormat, cannot_read, read_error};
pub use file::{File, RangeReader, TemporaryFile};
pub use file_system::{CommitMethod, FileSystem, Folders};
pub use folder_names::FolderField;
pub use input::{FileReader, FoundFile, ZipMember, is_zip};
#[cfg(unix)]
pub use local::becomes_readable;
pub use local::{CleanUp, ExitDelay, LocalFileSystem, TemporaryFolder, prepare_exit, state_folder};
pub use memory::MemoryFileSystem;
pub use output::record::is_record;
pub use output::{
    Destination, ExistingPart, InputFiles, Layout, MAX_PARTS, Output, OutputCommitter, OutputFile, Part,
    PartChecker, PendingWrite, STANDARD_OUTPUT,
};
pub use pipes::{Pipes, STANDARD_INPUT};
pub use read_only::{ReadLimits, ReadOnlyFiles};
pub use sandbox::{Access, check_in_sandbox};
pub use status::FileStatus;
pub use tree::{FileKind, FileTree, SequentialReader};

/// The local disk, and also S3 and HDFS if mrflow was built with the feature `remote`.
pub fn default_file_system() -> Arc<dyn FileSystem> {
    let file_system = Arc::new(LocalFileSystem::default());
    #[cfg(feature = "remote")]
    let file_system = Arc::new(remote::RemoteFileSystem::new(file_system));
    file_system
}
