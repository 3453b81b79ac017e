//! Finds the local files that a folder or a pattern stands for.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use hashbrown::HashSet;

use super::levels::{count_fields, levels};
use super::unreadable;
use crate::error::Result;
use crate::formats::names::is_left_out;
use crate::formats::pattern::{Step, is_pattern};
use crate::formats::read::storage::{self, Changed, Entry, EntryKind, Identity};

/// A name in a folder.
struct Child {
    path: PathBuf,
    name: String,
    /// Also true for a link to a folder.
    is_folder: bool,
    is_link: bool,
}

#[derive(Default)]
pub struct Walk {
    /// Each folder that was listed, and which folder had that name at the time.
    listed: Vec<(PathBuf, Option<Identity>)>,
    /// The links to files that were met.
    pub file_links: HashSet<PathBuf>,
}

impl Walk {
    /// The files and folders that a pattern matches.
    pub fn matches(&mut self, pattern: &str) -> Result<Vec<PathBuf>> {
        let mut found = vec![PathBuf::new()];
        for component in Path::new(pattern).components().filter(|&step| step != Component::CurDir) {
            let text = component.as_os_str().to_string_lossy();
            // On Windows a prefix may hold a question mark.
            if !is_pattern(&text) || matches!(component, Component::Prefix(_)) {
                found.iter_mut().for_each(|path| path.push(component));
                continue;
            }
            let step = Step::new(&text)?;
            found.retain(|path| on_disk(path).is_dir());
            if step.is_any_depth() {
                found = self.descend(found, &mut drop)?;
                continue;
            }
            let mut children = Vec::new();
            for folder in &found {
                children.extend(self.list(folder)?);
            }
            step.select(&mut children, |child| (&child.name, child.is_folder));
            found = children.into_iter().map(|child| child.path).collect();
        }
        if pattern.ends_with(std::path::is_separator) {
            found.retain(|path| on_disk(path).is_dir());
        } else if !Path::new(pattern).file_name().is_some_and(|last| is_pattern(&last.to_string_lossy())) {
            found.retain(|path| on_disk(path).symlink_metadata().is_ok());
        }
        Ok(found)
    }

    /// The paths that are files, and the files below those that are folders.
    pub fn files(&mut self, paths: Vec<PathBuf>) -> Result<Vec<Entry>> {
        let (mut files, mut folders, mut below) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            let entry = entry(on_disk(&path).into())?;
            if entry.kind == EntryKind::Folder {
                folders.push(path);
            } else {
                files.push(entry);
            }
        }
        self.descend(folders, &mut |path| below.push(path))?;
        for path in below {
            let entry = entry(path)?;
            // A pipe would make the run wait, so it is read only if the script names it.
            if entry.kind == EntryKind::File {
                files.push(entry);
            }
        }
        Ok(files)
    }

    /// Fails if a folder was replaced meanwhile, since the files may then be a part of the old and the new.
    pub fn check_folders(&self) -> Result<()> {
        match self.listed.iter().find(|(folder, before)| identity(folder) != *before) {
            Some((folder, _)) => {
                Err(unreadable(&folder.to_string_lossy(), &Changed).with_help("run the script again"))
            }
            None => Ok(()),
        }
    }

    /// Gives the folders and all folders below them, and passes their files to `receive`.
    fn descend(
        &mut self,
        mut waiting: Vec<PathBuf>,
        receive: &mut dyn FnMut(PathBuf),
    ) -> Result<Vec<PathBuf>> {
        // Links wait in name order, so that the order of a listing decides nothing.
        let (mut visited, mut links, mut followed) = (BTreeSet::new(), BTreeSet::new(), HashSet::new());
        loop {
            while let Some(folder) = waiting.pop() {
                if !visited.insert(folder.clone()) {
                    continue;
                }
                for child in self.list(&folder)? {
                    if is_left_out(&child.name, child.is_folder) {
                        continue;
                    }
                    match (child.is_folder, child.is_link) {
                        (true, true) => drop(links.insert(child.path)),
                        (true, false) => waiting.push(child.path),
                        (false, _) => receive(child.path),
                    }
                }
            }
            let Some(link) = links.pop_first() else { return Ok(visited.into_iter().collect()) };
            // A second link to a folder leads to nothing new, unless its path gives more fields.
            let fields = count_fields(&levels(&link.join("file"), 0));
            if followed.insert((storage::real_path(&link).ok(), fields)) {
                waiting.push(link);
            }
        }
    }

    /// The names in a folder, without the links that lead back to it or to a folder above it.
    fn list(&mut self, folder: &Path) -> Result<Vec<Child>> {
        let failure = |error| unreadable(&on_disk(folder).to_string_lossy(), &error);
        self.listed.push((on_disk(folder).into(), identity(on_disk(folder))));
        let mut children = Vec::new();
        for entry in fs::read_dir(on_disk(folder)).map_err(failure)? {
            let entry = entry.map_err(failure)?;
            let (name, kind) = (entry.file_name(), entry.file_type().map_err(failure)?);
            let (path, is_link) = (folder.join(&name), kind.is_symlink());
            let is_folder = kind.is_dir() || is_link && path.is_dir();
            if is_link && is_folder {
                let target = storage::real_path(&path).map_err(failure)?;
                if storage::real_path(on_disk(folder)).map_err(failure)?.starts_with(target) {
                    continue;
                }
            } else if is_link {
                self.file_links.insert(path.clone());
            }
            children.push(Child { path, name: name.to_string_lossy().into(), is_folder, is_link });
        }
        Ok(children)
    }
}

/// The working directory is the empty path, so that the names of its files do not start with `./`.
pub fn on_disk(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

fn entry(path: PathBuf) -> Result<Entry> {
    storage::entry(path.clone()).map_err(|error| unreadable(&path.to_string_lossy(), &error))
}

fn identity(folder: &Path) -> Option<Identity> {
    Some(storage::entry(folder.into()).ok()?.version?.identity)
}
