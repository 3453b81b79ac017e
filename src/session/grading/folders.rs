//! Finds the scripts to test, and copies the inputs so that no script can change them for the next.

use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{symlink as symlink_dir, symlink as symlink_file};
#[cfg(windows)]
use std::os::windows::fs::{symlink_dir, symlink_file};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// The absolute path, with all links resolved.
pub fn canonicalize(path: &Path) -> Result<PathBuf> {
    fs::canonicalize(path).map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))
}

/// Takes each file as it is, and replaces each folder by the `.mr` files below it, in name order.
pub fn find_scripts(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut scripts = Vec::new();
    for path in paths {
        let count_before = scripts.len();
        if canonicalize(path)?.is_dir() {
            search(path, &mut scripts);
        } else {
            scripts.push(path.clone());
        }
        if scripts.len() == count_before {
            return Err(Error::new(format!("there are no .mr files in {}", path.display())));
        }
    }
    Ok(scripts)
}

/// The search follows no link to a folder, because one student's link could lead over the whole disk.
fn search(folder: &Path, scripts: &mut Vec<PathBuf>) {
    let Ok(entries) = fs::read_dir(folder) else {
        // As a script, the folder gets a line in the report that says why it cannot be read.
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

/// Copies a folder without the `excluded` paths. A link stays a link. If its target is inside the folder,
/// the new link points to the copy of that target.
pub fn copy(from: &Path, to: &Path, excluded: &[PathBuf]) -> io::Result<()> {
    let from = fs::canonicalize(from)?;
    let in_copy = |path: &Path| path.strip_prefix(&from).map_or(path.into(), |relative| to.join(relative));
    let mut pending = vec![from.clone()];
    while let Some(path) = pending.pop() {
        let children = copy_entry(&path, in_copy)
            .map_err(|error| io::Error::other(format!("copying {}: {error}", path.display())))?;
        pending.extend(children.into_iter().filter(|child| !excluded.contains(child)));
    }
    Ok(())
}

/// Copies one file or link, or makes one empty folder. For a folder, it gives the paths inside it.
fn copy_entry(path: &Path, in_copy: impl Fn(&Path) -> PathBuf) -> io::Result<Vec<PathBuf>> {
    let metadata = path.symlink_metadata()?;
    if metadata.is_dir() {
        fs::create_dir(in_copy(path))?;
        return fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect();
    }
    if metadata.is_file() {
        let mut file = File::create(in_copy(path))?;
        io::copy(&mut File::open(path)?, &mut file)?;
        // `store` replaces only its own earlier output, which it recognizes by the modification times.
        file.set_modified(metadata.modified()?)?;
        #[cfg(unix)]
        file.set_permissions(metadata.permissions())?;
    } else if metadata.is_symlink()
        && let Ok(target) = fs::canonicalize(path)
    {
        let make_link = if target.is_dir() { symlink_dir } else { symlink_file };
        make_link(in_copy(&target), in_copy(path))?;
    }
    Ok(Vec::new())
}
