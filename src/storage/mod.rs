//! Where files are kept.

/// All that the core asks of the place where files are kept.
pub trait FileSystem: Send + Sync {}

/// The disks of this machine.
#[derive(Default)]
pub struct LocalFileSystem {}

impl FileSystem for LocalFileSystem {}
