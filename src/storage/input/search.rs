//! Finds the files for one path in a tree of folders, and explains why if there are none.

use std::io;
use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};

use super::walk::Walk;
use crate::error::{Error, Result};
use crate::storage::errors::cannot_read;
use crate::storage::file_system::Folders;
use crate::storage::lakehouse::TableFormat;
use crate::storage::paths::{STANDARD_INPUT, is_pattern, or_working_folder, parent_of};
use crate::storage::status::{Contents, FileStatus};
use crate::storage::tree::{FileKind, FileTree};
use crate::wording::{closest_name, quote};

const HELP_RELATIVE_PATHS: &str = "a path is relative to the folder in which mrflow runs";
pub const HELP_IGNORED_NAMES: &str =
    "names that start with `_` or `.`, and temporary files, are read only when the path names them";

pub fn find(tree: &dyn FileTree, path: &str, folders: Folders) -> Result<Vec<FileStatus>> {
    if path == STANDARD_INPUT {
        return Ok(vec![FileStatus { path: path.into(), contents: Contents::Pipe }]);
    }
    let mut walk = Walk::new(tree);
    // The path is tried as a name first, because a file may really be called `report [1].csv`.
    let mut matches = match tree.metadata(Path::new(path)) {
        Ok(metadata) if metadata.kind == FileKind::Folder => vec![path.into()],
        Ok(metadata) => return Ok(vec![FileStatus::local(path.into(), metadata)]),
        Err(_) if is_pattern(path) => walk.matches(path)?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(not_found(tree, path)),
        Err(error) => return Err(cannot_read(path, &error)),
    };
    if matches.is_empty() {
        return Err(no_match(path));
    }
    if folders == Folders::Skip {
        matches.retain(|path| tree.is_file(path));
    }
    let files = walk.files(matches)?;
    walk.check_no_folder_was_replaced()?;
    refuse_tables(tree, &files, &walk.links_to_files)?;
    Ok(files)
}

/// Refuses data files of Delta, Iceberg and Hudi tables. It looks at every folder above a file's real path.
fn refuse_tables(tree: &dyn FileTree, files: &[FileStatus], links: &HashSet<PathBuf>) -> Result<()> {
    let mut checked_parents = HashSet::new();
    let mut formats = HashMap::new();
    for FileStatus { path, .. } in files {
        let parent = or_working_folder(parent_of(path));
        let real = if links.contains(path) {
            tree.real_path(path)
        } else if checked_parents.insert(parent) {
            tree.real_path(parent).map(|parent| parent.join(path.file_name().unwrap_or_default()))
        } else {
            continue;
        };
        let Ok(real) = real else { continue };
        for (child, folder) in real.ancestors().zip(real.ancestors().skip(1)) {
            let format =
                formats.entry(folder.to_owned()).or_insert_with(|| TableFormat::of_folder(tree, folder));
            // The log itself may be read.
            if let Some(format) = format
                && !child.ends_with(format.log_folder())
            {
                let working_folder = tree.absolute_path(Path::new(".")).unwrap_or_default();
                let relative = folder.strip_prefix(working_folder).unwrap_or(folder);
                return Err(format.cannot_load(&or_working_folder(relative).to_string_lossy()));
            }
        }
    }
    Ok(())
}

pub fn no_match(path: &str) -> Error {
    Error::new(format!("no file matches {}", quote(path)))
        .with_help(format!("{HELP_RELATIVE_PATHS}; {HELP_IGNORED_NAMES}"))
}

fn not_found(tree: &dyn FileTree, path: &str) -> Error {
    let error = Error::new(format!("there is no file or folder {}", quote(path)));
    let folder = Path::new(path).parent().unwrap_or(Path::new(""));
    let siblings = tree.list(or_working_folder(folder)).unwrap_or_default();
    if let Some(name) = Path::new(path).file_name().and_then(|name| name.to_str())
        && let Some(similar) = closest_name(name, siblings.iter().filter_map(|(name, _)| name.to_str()))
    {
        return error.with_help(format!("did you mean {}?", quote(&folder.join(similar).to_string_lossy())));
    }
    error.with_help(HELP_RELATIVE_PATHS)
}
