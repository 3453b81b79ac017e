//! Finds the scripts to test on the disk, and copies the inputs so that no script can change them for the next.

use std::fmt;
use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{symlink as symlink_dir, symlink as symlink_file};
#[cfg(windows)]
use std::os::windows::fs::{symlink_dir, symlink_file};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::files::{files_below, is_hidden, real_path};
use super::uses::Uses;
use crate::error::{Error, Result};
use crate::storage::{FileTree, LocalFileSystem};
use crate::wording::escape_controls;

/// A file that is not run, and why.
pub struct Skipped {
    pub path: PathBuf,
    pub reason: String,
}

impl fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&escape_controls(&format!("{}: {}", self.path.display(), self.reason)))
    }
}

/// The files of this computer.
pub fn disk() -> &'static dyn FileTree {
    static DISK: LazyLock<LocalFileSystem> = LazyLock::new(LocalFileSystem::default);
    &*DISK
}

/// The absolute path, with all links resolved.
pub fn canonicalize(path: &Path) -> Result<PathBuf> {
    real_path(disk(), path)
}

/// Takes each file as it is, and replaces each folder by the `.mr` files below it, in name order.
/// It also gives the other files below those folders.
pub fn find_scripts(paths: &[PathBuf]) -> Result<(Vec<PathBuf>, Vec<Skipped>)> {
    let mut scripts = Vec::new();
    let mut skipped = Vec::new();
    for path in paths {
        if !canonicalize(path)?.is_dir() {
            scripts.push(path.clone());
            continue;
        }
        let count_before = scripts.len();
        let files = files_below(disk(), path)?;
        let uses = Uses::read(files.iter().filter(|file| why_no_script(file).is_none()));
        for file in &files {
            match why_no_script(file) {
                None if uses.has_only_definitions(file) && uses.is_used(file) => {
                    skipped.push(Skipped { path: file.clone(), reason: "it is a library".into() });
                }
                // As a script, a folder that cannot be read fails with a message that says why.
                Some(reason) if reason != UNREADABLE_FOLDER => {
                    skipped.push(Skipped { path: file.clone(), reason: reason.into() });
                }
                _ => scripts.push(file.clone()),
            }
        }
        if scripts.len() == count_before {
            let error = Error::new(format!("there are no .mr files in {}", path.display()));
            let Some(example) = files.iter().find(|file| !is_hidden(file)) else { return Err(error) };
            return Err(error.with_help(format!("it has only other files, such as {}", example.display())));
        }
    }
    Ok((scripts, skipped))
}

const UNREADABLE_FOLDER: &str = "this folder cannot be read";

/// Says why a path from [`files_below`] is not a script, or gives `None` if it is one.
pub fn why_no_script(path: &Path) -> Option<&'static str> {
    if is_hidden(path) {
        Some("its name starts with a dot")
    } else if path.is_dir() {
        Some(if path.is_symlink() { "it is a link to a folder" } else { UNREADABLE_FOLDER })
    } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("mr")) {
        None
    } else {
        Some("its name does not end in .mr")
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
