//! Walks through a tree of folders, to find what a folder or a pattern stands for.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use hashbrown::HashSet;

use crate::error::Result;
use crate::storage::errors::{Changed, cannot_read};
use crate::storage::folder_names::{count_distinct_names, fields_of_path};
use crate::storage::names::is_ignored;
use crate::storage::paths::{NamePattern, is_pattern, or_working_folder};
use crate::storage::status::FileStatus;
use crate::storage::tree::{FileKind, FileTree, Metadata};
use crate::storage::version::Identity;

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

pub struct Walk<'a> {
    tree: &'a dyn FileTree,
    /// Each folder that was listed, with the identity that it had then.
    listed: Vec<(PathBuf, Option<Identity>)>,
    pub links_to_files: HashSet<PathBuf>,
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
    pub fn files(&mut self, paths: Vec<PathBuf>) -> Result<Vec<FileStatus>> {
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
    pub fn check_no_folder_was_replaced(&self) -> Result<()> {
        for (folder, identity) in &self.listed {
            if self.identity(folder) != *identity {
                return Err(
                    cannot_read(&folder.to_string_lossy(), &Changed).with_help("run the script again")
                );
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
        let failure = |error| cannot_read(&listed.to_string_lossy(), &error);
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
        self.tree.metadata(path).map_err(|error| cannot_read(&path.to_string_lossy(), &error))
    }

    fn identity(&self, folder: &Path) -> Option<Identity> {
        Some(self.tree.metadata(folder).ok()?.version.identity)
    }
}
