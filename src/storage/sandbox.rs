//! Keeps a script's paths inside one folder.
//!
//! A path is followed one component at a time, and refused at the first component that leaves the folder.
//! So nothing outside is opened or listed, and the error is the same whether or not a file is there.

use std::path::{Component, Path, PathBuf, Prefix};

use hashbrown::HashSet;

use super::address::is_remote;
use super::paths::{NamePattern, is_pattern, push_component};
use super::pipes::STANDARD_INPUT;
use super::tree::FileTree;
use crate::error::{Error, Result};
use crate::wording::quote;

/// Linux follows this many links in one path.
const MAX_LINKS: usize = 40;

/// What a statement wants to do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Load,
    Store,
    /// Reads one file as a library. The path is never a pattern.
    Use,
}

/// Refuses a path if a `load` or `store` of it could reach anything outside `folder`. It opens no file.
pub fn check_in_sandbox(tree: &dyn FileTree, folder: &Path, path: &str, access: Access) -> Result<()> {
    let real_path = |path| {
        tree.real_path(path)
            .map_err(|error| Error::new(format!("cannot use {} as a sandbox: {error}", folder.display())))
    };
    let sandbox = Sandbox { tree, root: real_path(folder)?, working_folder: real_path(Path::new("."))? };
    let is_allowed = match access {
        Access::Load => sandbox.all_that_load_could_read(path).is_some(),
        // The staging folder is made beside the output, so the output cannot be the root itself.
        Access::Store => sandbox.locate(path).is_some_and(|real| real != sandbox.root),
        Access::Use => sandbox.locate(path).is_some(),
    };
    if is_allowed {
        return Ok(());
    }
    Err(Error::new(format!("{} leads outside the sandbox", quote(path))).with_help(
        "use relative paths to files inside the sandbox; standard input, servers and links to outside files \
         are also refused",
    ))
}

/// Follows paths. Each method gives `None` if a path leaves the sandbox, and otherwise gives real paths,
/// which are absolute and have no links.
struct Sandbox<'a> {
    tree: &'a dyn FileTree,
    root: PathBuf,
    working_folder: PathBuf,
}

impl Sandbox<'_> {
    fn locate(&self, path: &str) -> Option<PathBuf> {
        if path == STANDARD_INPUT || is_remote(path) {
            return None;
        }
        self.follow(&self.working_folder, Path::new(path)).filter(|real| real.starts_with(&self.root))
    }

    fn all_that_load_could_read(&self, path: &str) -> Option<HashSet<PathBuf>> {
        let mut paths = vec![self.locate(path)?];
        if is_pattern(path) {
            paths.extend(self.possible_matches(path)?);
        }
        self.with_all_below(paths)
    }

    /// Where a path leads from `start`. That must be inside the root, or a folder above the root.
    fn follow(&self, start: &Path, path: &Path) -> Option<PathBuf> {
        self.follow_and_count_links(start.into(), path, &mut 0)
    }

    fn follow_and_count_links(&self, mut here: PathBuf, path: &Path, links: &mut usize) -> Option<PathBuf> {
        for component in path.components() {
            if component == Component::CurDir {
                continue;
            }
            push_component(&mut here, component);
            // On Windows, a real path writes `C:` as `\\?\C:`.
            if let Component::Prefix(prefix) = component
                && let Prefix::Disk(letter) = prefix.kind()
                && path.has_root()
            {
                here = format!(r"\\?\{}:", char::from(letter)).into();
            }
            if !here.starts_with(&self.root) && !self.root.starts_with(&here) {
                return None;
            }
            if self.tree.is_link(&here) {
                *links += 1;
                if *links > MAX_LINKS {
                    return None;
                }
                let target = self.tree.read_link(&here).ok()?;
                here.pop();
                here = self.follow_and_count_links(here, &target, links)?;
            }
        }
        Some(here)
    }

    /// Everything that a pattern could match, and perhaps more.
    fn possible_matches(&self, pattern: &str) -> Option<HashSet<PathBuf>> {
        // On Windows, a drive means something only together with the slash after it.
        let start = Path::new(pattern).ancestors().last()?;
        let mut found = HashSet::from([self.follow(&self.working_folder, start)?]);
        for component in Path::new(pattern).strip_prefix(start).ok()? {
            let text = component.to_string_lossy();
            let name_pattern = if is_pattern(&text) { NamePattern::new(&text).ok() } else { None };
            if name_pattern.as_ref().is_some_and(NamePattern::is_any_depth) {
                found = self.with_all_below(found.into_iter().collect())?;
                continue;
            }
            for folder in std::mem::take(&mut found) {
                let Some(name_pattern) = &name_pattern else {
                    found.insert(self.follow(&folder, Path::new(component))?);
                    continue;
                };
                for name in self.list(&folder)? {
                    if name_pattern.may_match(&name.to_string_lossy()) {
                        found.insert(self.follow(&folder, &name)?);
                    }
                }
            }
        }
        Some(found)
    }

    fn with_all_below(&self, mut waiting: Vec<PathBuf>) -> Option<HashSet<PathBuf>> {
        let mut seen = HashSet::new();
        while let Some(path) = waiting.pop() {
            if seen.insert(path.clone()) {
                for name in self.list(&path)? {
                    waiting.push(self.follow(&path, &name)?);
                }
            }
        }
        Some(seen)
    }

    /// The names in a folder. A path that cannot be listed has none, because `load` cannot list it either.
    fn list(&self, path: &Path) -> Option<Vec<PathBuf>> {
        if !path.starts_with(&self.root) {
            return None;
        }
        Some(self.tree.list(path).unwrap_or_default().into_iter().map(|(name, _)| name.into()).collect())
    }
}
