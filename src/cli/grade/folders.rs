//! Finds the scripts to test, and gives each a copy of the inputs that it is free to spoil.

use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{symlink as symlink_dir, symlink as symlink_file};
#[cfg(windows)]
use std::os::windows::fs::{symlink_dir, symlink_file};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub fn real(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))
}

/// The files that are named, and the `.mr` files below the folders that are, in name order.
pub fn scripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut scripts = Vec::new();
    for path in paths {
        let before = scripts.len();
        if real(path)?.is_dir() {
            search(path, &mut scripts)
        } else {
            scripts.push(path.clone())
        }
        if scripts.len() == before {
            return Err(Error::new(format!("there are no .mr files in {}", path.display())));
        }
    }
    Ok(scripts)
}

/// Follows no link to a folder: one student's link could lead over the whole disk.
fn search(folder: &Path, scripts: &mut Vec<PathBuf>) {
    let Ok(entries) = fs::read_dir(folder) else {
        // It then gets a line of its own in the report, with the reason.
        return scripts.push(folder.into());
    };
    let mut entries: Vec<_> = entries.flatten().collect();
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            search(&entry.path(), scripts);
        } else if entry.path().extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mr")) {
            scripts.push(entry.path());
        }
    }
}

/// A link stays a link: to the copy of its target if that is inside `from`, and else to the target itself.
pub fn copy(from: &Path, to: &Path, left_out: &[PathBuf]) -> io::Result<()> {
    let from = fs::canonicalize(from)?;
    let moved = |path: &Path| path.strip_prefix(&from).map_or(path.into(), |within| to.join(within));
    let mut waiting = vec![from.clone()];
    while let Some(path) = waiting.pop() {
        let mut copy_one = || {
            let metadata = path.symlink_metadata()?;
            if metadata.is_dir() {
                fs::create_dir(moved(&path))?;
                for entry in fs::read_dir(&path)? {
                    waiting.extend(Some(entry?.path()).filter(|inner| !left_out.contains(inner)));
                }
            } else if metadata.is_file() {
                let mut file = File::create(moved(&path))?;
                io::copy(&mut File::open(&path)?, &mut file)?;
                // mrflow knows its own earlier output by the times, and only that may be replaced.
                file.set_modified(metadata.modified()?)?;
                #[cfg(unix)]
                file.set_permissions(metadata.permissions())?;
            } else if let Some(target) = fs::canonicalize(&path).ok().filter(|_| metadata.is_symlink()) {
                let (link, is_folder) = (moved(&path), target.is_dir());
                if is_folder {
                    symlink_dir(moved(&target), link)
                } else {
                    symlink_file(moved(&target), link)
                }?;
            }
            Ok(())
        };
        copy_one()
            .map_err(|error: io::Error| io::Error::other(format!("copying {}: {error}", path.display())))?;
    }
    Ok(())
}
