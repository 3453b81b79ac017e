//! Finds the files for one path in a tree of folders, and explains why if there are none.

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use hashbrown::{HashMap, HashSet};

use crate::error::{Error, Result};
use crate::storage::errors::{Changed, cannot_read};
use crate::storage::file_system::Folders;
use crate::storage::folder_names::{count_distinct_names, fields_of_path};
use crate::storage::lakehouse::TableFormat;
use crate::storage::names::is_ignored;
use crate::storage::paths::{NamePattern, is_pattern, or_working_folder, parent_of, shown};
use crate::storage::pipes::STANDARD_INPUT;
use crate::storage::status::{Contents, FileStatus};
use crate::storage::tree::{FileKind, FileTree, Metadata};
use crate::storage::version::Identity;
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
                let working_folder = tree.real_path(Path::new(".")).unwrap_or_default();
                let relative = folder.strip_prefix(working_folder).unwrap_or(folder);
                return Err(format.cannot_load(&shown(or_working_folder(relative))));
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
        return error.with_help(format!("did you mean {}?", quote(&shown(&folder.join(similar)))));
    }
    error.with_help(HELP_RELATIVE_PATHS)
}

/// A name in a folder.
struct Child {
    path: PathBuf,
    name: String,
    /// This is also true for a link to a folder.
    is_folder: bool,
    is_link: bool,
}

/// Everything in and below some folders.
struct Descendants {
    /// These include the folders at which the walk started.
    folders: BTreeSet<PathBuf>,
    files: Vec<PathBuf>,
}

/// Lists folders, to find what a folder or a pattern stands for.
pub struct Walk<'a> {
    tree: &'a dyn FileTree,
    /// Each folder that was listed, with the identity that it had then.
    listed: Vec<(PathBuf, Option<Identity>)>,
    links_to_files: HashSet<PathBuf>,
}

impl<'a> Walk<'a> {
    pub fn new(tree: &'a dyn FileTree) -> Self {
        Self { tree, listed: Vec::new(), links_to_files: HashSet::new() }
    }

    /// The files and folders that a pattern matches.
    pub fn matches(&mut self, pattern: &str) -> Result<Vec<PathBuf>> {
        let mut found = vec![PathBuf::new()];
        for component in Path::new(pattern).components().filter(|&component| component != Component::CurDir) {
            let text = component.as_os_str().to_string_lossy();
            // On Windows a prefix may hold a question mark.
            if !is_pattern(&text) || matches!(component, Component::Prefix(_)) {
                for path in &mut found {
                    path.push(component);
                }
                continue;
            }
            let name_pattern = NamePattern::new(&text)?;
            found.retain(|path| self.tree.is_folder(or_working_folder(path)));
            if name_pattern.is_any_depth() {
                found = self.descend(found)?.folders.into_iter().collect();
                continue;
            }
            let mut children = Vec::new();
            for folder in &found {
                children.extend(self.list(folder)?);
            }
            name_pattern.select(&mut children, |child| (&child.name, child.is_folder));
            found = children.into_iter().map(|child| child.path).collect();
        }
        if pattern.ends_with(std::path::is_separator) {
            found.retain(|path| self.tree.is_folder(or_working_folder(path)));
        } else if !Path::new(pattern).file_name().is_some_and(|last| is_pattern(&last.to_string_lossy())) {
            found.retain(|path| self.tree.link_metadata(or_working_folder(path)).is_ok());
        }
        Ok(found)
    }

    /// The paths that are files, and the files below the paths that are folders.
    fn files(&mut self, paths: Vec<PathBuf>) -> Result<Vec<FileStatus>> {
        let mut files = Vec::new();
        let mut folders = Vec::new();
        for path in paths {
            let metadata = self.metadata(or_working_folder(&path))?;
            if metadata.kind == FileKind::Folder {
                folders.push(path);
            } else {
                files.push(FileStatus::local(path, metadata));
            }
        }
        for path in self.descend(folders)?.files {
            let metadata = self.metadata(&path)?;
            // A pipe would make the run wait, so it is read only if the script names it.
            if metadata.kind == FileKind::File {
                files.push(FileStatus::local(path, metadata));
            }
        }
        Ok(files)
    }

    /// If a folder was replaced during the walk, the files that were found may be a mix of old and new.
    fn check_no_folder_was_replaced(&self) -> Result<()> {
        for (folder, identity) in &self.listed {
            if self.identity(folder) != *identity {
                return Err(cannot_read(&shown(folder), &Changed).with_help("run the script again"));
            }
        }
        Ok(())
    }

    fn descend(&mut self, mut waiting: Vec<PathBuf>) -> Result<Descendants> {
        let mut found = Descendants { folders: BTreeSet::new(), files: Vec::new() };
        // Links are followed last, and in name order, so that the order of a listing changes nothing.
        let mut waiting_links = BTreeSet::new();
        let mut followed_links = HashSet::new();
        loop {
            while let Some(folder) = waiting.pop() {
                if !found.folders.insert(folder.clone()) {
                    continue;
                }
                for child in self.list(&folder)? {
                    if is_ignored(&child.name, child.is_folder) {
                        continue;
                    }
                    if !child.is_folder {
                        found.files.push(child.path);
                    } else if child.is_link {
                        waiting_links.insert(child.path);
                    } else {
                        waiting.push(child.path);
                    }
                }
            }
            let Some(link) = waiting_links.pop_first() else { return Ok(found) };
            // A second link to a folder leads to nothing new, unless its path gives more fields.
            let field_count = count_distinct_names(&fields_of_path(&link.join("file"), 0));
            if followed_links.insert((self.tree.real_path(&link).ok(), field_count)) {
                waiting.push(link);
            }
        }
    }

    /// The names in a folder, without the links that lead back to it or to a folder above it.
    fn list(&mut self, folder: &Path) -> Result<Vec<Child>> {
        let tree = self.tree;
        let listed = or_working_folder(folder);
        let failure = |error| cannot_read(&shown(listed), &error);
        self.listed.push((listed.into(), self.identity(listed)));
        let mut children = Vec::new();
        for (name, kind) in tree.list(listed).map_err(failure)? {
            let path = folder.join(&name);
            let is_link = kind == FileKind::Link;
            let is_folder = kind == FileKind::Folder || is_link && tree.is_folder(&path);
            if is_link && is_folder {
                let target = tree.real_path(&path).map_err(failure)?;
                if tree.real_path(listed).map_err(failure)?.starts_with(target) {
                    continue;
                }
            } else if is_link {
                self.links_to_files.insert(path.clone());
            }
            children.push(Child { path, name: name.to_string_lossy().into(), is_folder, is_link });
        }
        Ok(children)
    }

    fn metadata(&self, path: &Path) -> Result<Metadata> {
        self.tree.metadata(path).map_err(|error| cannot_read(&shown(path), &error))
    }

    fn identity(&self, folder: &Path) -> Option<Identity> {
        Some(self.tree.metadata(folder).ok()?.version.identity)
    }
}
