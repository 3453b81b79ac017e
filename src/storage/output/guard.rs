//! Refuses to write over files that mrflow did not write, and over the user's own folders.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::destination::{Destination, Output};
use super::parts;
use super::record::{self, Author};
use crate::error::{Error, Result};
use crate::storage::lakehouse::TableFormat;
use crate::storage::names::why_windows_refuses;
use crate::storage::paths;
use crate::storage::tree::{FileKind, FileTree};
use crate::syntax::tree::StoreMode;
use crate::wording::quote;

pub fn real_path_of(tree: &dyn FileTree, destination: &Destination) -> Result<PathBuf> {
    if cfg!(windows) {
        check_names_for_windows(destination)?;
    }
    paths::resolve(tree, Path::new(&destination.path)).map_err(|error| destination.write_error(error))
}

/// Windows would write to a device or into another file, or make a file that Explorer cannot remove.
fn check_names_for_windows(destination: &Destination) -> Result<()> {
    for component in Path::new(&destination.path).components() {
        if let Component::Normal(name) = component
            && let Some(reason) = why_windows_refuses(&name.to_string_lossy())
        {
            return Err(Error::new(format!("cannot write {}: {reason}", quote(&destination.path)))
                .with_help("choose another name"));
        }
    }
    Ok(())
}

/// Checks what is at `path`, which is the real path of the destination. This is done before the run, and
/// again at the commit. Then `staged` is the path of the complete new output.
pub fn check_replaceable(
    tree: &dyn FileTree,
    output: &Output,
    path: &Path,
    staged: Option<&Path>,
) -> Result<()> {
    let destination = &output.destination;
    if destination.is_append() {
        for folder in path.ancestors() {
            if let Some(format) = TableFormat::of_folder(tree, folder) {
                return Err(format.cannot_append(&paths::shown(folder)));
            }
        }
    }
    let existing = match tree.metadata(path) {
        Ok(existing) => existing.kind,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        Err(error) => return Err(destination.write_error(error)),
    };
    if existing == FileKind::Pipe {
        return Err(Error::new(format!("{} is neither a file nor a folder", quote(&destination.path)))
            .with_help(
                "to send rows to a pipe or a device, write `store \"-\"` and redirect the printed output",
            ));
    }
    check_holds_no_user_folder(tree, destination, path)?;
    let old_files = || parts::list_data_files(tree, destination, path);
    let new_files = || staged.map(|staged| parts::list_data_files(tree, destination, staged)).transpose();
    match destination.mode {
        StoreMode::ReplaceAnything => Ok(()),
        StoreMode::Append if existing == FileKind::File => Err(not_a_folder(destination)),
        StoreMode::Append => parts::check_can_append(output, &old_files()?, new_files()?.as_ref()),
        StoreMode::ReplaceOwnOutput => {
            let author = match record::author(tree, path) {
                // Another run is between the two moves of its commit. This check is repeated under the lock.
                Err(error) if error.kind() == io::ErrorKind::NotFound && staged.is_none() => return Ok(()),
                author => author.map_err(|error| destination.write_error(error))?,
            };
            check_author(destination, author)?;
            parts::check_no_folder_is_lost(destination, old_files, new_files()?.as_ref())
        }
    }
}

fn check_holds_no_user_folder(tree: &dyn FileTree, destination: &Destination, path: &Path) -> Result<()> {
    for (folder, name) in
        [(Some(".".into()), "the working directory"), (tree.home_folder(), "your home folder")]
    {
        if let Some(folder) = folder
            && tree.real_path(&folder).is_ok_and(|folder| paths::below(tree, path, &folder).is_some())
        {
            let effect = if destination.is_append() { "put parts into" } else { "erase" };
            return Err(Error::new(format!("storing to {} would {effect} {name}", quote(&destination.path)))
                .with_help("the output needs its own folder, so name a new folder, as in `store \"out\"`"));
        }
    }
    Ok(())
}

/// Without `overwrite`, only mrflow's own output may be replaced.
pub fn check_author(destination: &Destination, author: Author) -> Result<()> {
    let reason = match author {
        _ if destination.mode == StoreMode::ReplaceAnything => return Ok(()),
        Author::Mrflow => return Ok(()),
        Author::Changed => "it has changed since mrflow wrote it",
        Author::Unknown => "mrflow has no record of writing it",
    };
    let append = if destination.has_folders() { ", or with `append` to keep the other folders" } else { "" };
    Err(Error::new(format!("{} already exists, and {reason}", quote(&destination.path))).with_help(format!(
        "choose another path, or end the `store` with `overwrite` to replace everything at this path{append}"
    )))
}

pub fn not_a_folder(destination: &Destination) -> Error {
    Error::new(format!("{} is one file, but `append` adds parts to a folder", quote(&destination.path)))
        .with_help(format!(
            "store to a folder, as in `store \"out\" as {} append`; `load \"out\"` reads all its parts",
            destination.format_name
        ))
}
