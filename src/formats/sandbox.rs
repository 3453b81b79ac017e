//! Keeps a script's paths inside one folder.
//!
//! A path is followed step by step, and refused at the first step that leaves. So nothing outside is
//! opened or listed, and the refusal is the same whether or not something is there.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use hashbrown::HashSet;

use super::pattern::{Step, is_pattern};
use super::remote::is_remote;
use crate::data::Value;
use crate::error::{Error, Result, quote};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

struct Sandbox {
    /// Both are absolute and free of links, as is every path that [`Sandbox::follow`] gives.
    root: PathBuf,
    working_folder: PathBuf,
}

/// Refuses the path of a `load` unless all that it could find lies in `folder`.
pub fn check_load(folder: &Path, path: &Value) -> Result<()> {
    let sandbox = Sandbox::new(folder)?;
    texts(path).try_for_each(|path| sandbox.check_load(path).ok_or_else(|| outside(path)))
}

/// Refuses the path of a `store` unless it lies below `folder`.
pub fn check_store(folder: &Path, path: &Value) -> Result<()> {
    let sandbox = Sandbox::new(folder)?;
    // Output grows beside its place, so the folder itself will not do.
    let is_below = |path: &str| sandbox.locate(path).is_some_and(|real| real != sandbox.root);
    texts(path).find(|path| !is_below(path)).map_or(Ok(()), |path| Err(outside(path)))
}

fn texts(path: &Value) -> impl Iterator<Item = &str> {
    path.as_list().unwrap_or(std::slice::from_ref(path)).iter().filter_map(Value::as_text)
}

fn outside(path: &str) -> Error {
    Error::new(format!("{} leads outside the sandbox", quote(path))).with_help(
        "name files inside it by relative paths; standard input, servers and links that leave it are refused too",
    )
}

/// In all of these, `None` means a refusal.
impl Sandbox {
    fn new(folder: &Path) -> Result<Self> {
        let make = || Ok(Self { root: fs::canonicalize(folder)?, working_folder: fs::canonicalize(".")? });
        make().map_err(|error: io::Error| {
            Error::new(format!("cannot use {} as a sandbox: {error}", folder.display()))
        })
    }

    fn locate(&self, path: &str) -> Option<PathBuf> {
        if path == "-" || is_remote(path) {
            return None;
        }
        self.follow(&self.working_folder, Path::new(path)).filter(|real| real.starts_with(&self.root))
    }

    fn check_load(&self, path: &str) -> Option<()> {
        let mut waiting = vec![self.locate(path)?];
        if is_pattern(path) {
            waiting.extend(self.matches(path)?);
        }
        self.with_all_below(waiting).map(drop)
    }

    /// Where a path leads from `start`: inside the root, or to a folder on the way down to it.
    fn follow(&self, start: &Path, path: &Path) -> Option<PathBuf> {
        self.follow_counting(start.into(), path, &mut 0)
    }

    fn follow_counting(&self, mut here: PathBuf, path: &Path, links: &mut usize) -> Option<PathBuf> {
        for step in path.components() {
            match step {
                Component::CurDir => continue,
                Component::ParentDir => drop(here.pop()),
                _ => here.push(step),
            }
            if !here.starts_with(&self.root) && !self.root.starts_with(&here) {
                return None;
            }
            if here.is_symlink() {
                *links += 1;
                let target = fs::read_link(&here).ok().filter(|_| *links <= MAX_LINKS)?;
                here.pop();
                here = self.follow_counting(here, &target, links)?;
            }
        }
        Some(here)
    }

    /// All that a glob could match, and perhaps more.
    fn matches(&self, glob: &str) -> Option<HashSet<PathBuf>> {
        let mut found = HashSet::from([self.working_folder.clone()]);
        for step in Path::new(glob) {
            let text = step.to_string_lossy();
            if text == "**" {
                found = self.with_all_below(found.into_iter().collect())?;
                continue;
            }
            let pattern = if is_pattern(&text) { Step::new(&text).ok() } else { None };
            for folder in std::mem::take(&mut found) {
                let Some(pattern) = &pattern else {
                    found.insert(self.follow(&folder, Path::new(step))?);
                    continue;
                };
                for name in self.list(&folder)? {
                    if pattern.may_match(&name.to_string_lossy()) {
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

    /// The names in a folder. A file has none, nor has a folder that `load` could not list either.
    fn list(&self, path: &Path) -> Option<Vec<PathBuf>> {
        let entries = || fs::read_dir(path).into_iter().flatten().flatten();
        path.starts_with(&self.root).then(|| entries().map(|entry| entry.file_name().into()).collect())
    }
}
