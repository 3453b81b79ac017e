//! The calls for a safe commit that `std::fs` does not have, or that differ between systems.

use std::fs::File;
use std::io;
use std::path::Path;

use super::in_use;
use crate::storage::tree::{FileKind, FileTree};

/// Swaps two files or folders in one atomic step.
#[cfg(any(target_os = "linux", target_os = "macos"))]
pub fn exchange(first: &Path, second: &Path) -> io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    Ok(renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Waits until a file, or everything in a folder, is on the disk.
pub fn sync_all(tree: &dyn FileTree, path: &Path) -> io::Result<()> {
    let entries = tree.list_recursively(path)?;
    #[cfg(target_os = "linux")]
    if entries.len() > 64 {
        // One wait for the whole disk is far shorter than thousands of small waits.
        return Ok(rustix::fs::syncfs(File::open(path)?)?);
    }
    for (path, metadata) in entries {
        if metadata.kind == FileKind::Folder {
            sync_folder(&path);
        } else if metadata.version.bytes > 0 {
            in_use::open(|| File::options().write(true).open(&path))?.sync_all()?;
        }
    }
    Ok(())
}

/// Waits until the names in a folder are on the disk. Errors are ignored, because not every system can do
/// this. Windows cannot even open a folder.
pub fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Whether a name is taken, even by a link to nothing.
pub fn name_exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
