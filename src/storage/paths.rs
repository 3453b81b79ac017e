//! Paths, and patterns such as `logs/**/*.gz`. No other module interprets a pattern.
//!
//! A pattern is matched one *component* at a time, which is the text between two slashes. Brackets have
//! two meanings: `sales [2024]` is a name, and `part-[0-4]` offers a choice of characters. They are taken
//! as a name wherever such a name exists.
//!
//! The matching is done by the crate `glob`. In `globset`, a `?` matches one byte, not one character, and
//! braces are special, so it would not match names as the book says.

use std::io;
use std::path::{Component, Path, PathBuf};

use glob::Pattern;
use unicode_normalization::UnicodeNormalization;

use super::input::search::{Walk, no_match};
use super::names::{asks_for_ignored, is_ignored, is_ignored_path};
use super::tree::FileTree;
use crate::data::Value;
use crate::error::{Error, Result};
use crate::wording::quote;

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The paths in a value, which is one path or a list of paths.
pub fn texts(paths: &Value) -> impl Iterator<Item = &str> {
    paths.as_list().unwrap_or(std::slice::from_ref(paths)).iter().filter_map(Value::as_text)
}

/// Whether a `load` of `pattern` could read what is stored at another path. Only the names are compared.
pub fn may_read(tree: &dyn FileTree, pattern: &str, stored: &Path) -> bool {
    let normalize = |path| {
        let path = normalize(&tree.absolute_path(path).unwrap_or_default());
        if cfg!(any(windows, target_os = "macos")) { without_case(&path).into() } else { path }
    };
    normalize(Path::new(pattern)).iter().zip(&normalize(stored)).all(|(wanted, name)| {
        wanted == name
            || NamePattern::new(&wanted.to_string_lossy())
                .is_ok_and(|wanted| wanted.may_match(&name.to_string_lossy()))
    })
}

/// The paths that a shell of Unix would give for a word. A word without a wildcard stays as it is.
pub fn expand(tree: &dyn FileTree, word: &str) -> Result<Vec<PathBuf>> {
    if !is_pattern(word) || tree.exists(Path::new(word)) {
        return Ok(vec![word.into()]);
    }
    let mut paths = Walk::new(tree).matches(word)?;
    paths.sort();
    if paths.is_empty() { Err(no_match(word)) } else { Ok(paths) }
}

/// A path as mrflow shows it. It has `/` on every system, because a script may use it as data.
pub fn shown(path: &Path) -> String {
    let text = path.to_string_lossy();
    if !cfg!(windows) {
        return text.into();
    }
    // A real path starts with a mark, after which comes a server or a drive.
    text.replacen(r"\\?\UNC\", r"\\", 1).replacen(r"\\?\", "", 1).replace('\\', "/")
}

/// The rest of `path`, if that is `folder` or lies below it. Both are real paths.
///
/// On a disk that ignores case, a real path may keep the case in which it was typed, as it does under WSL. So
/// if two names differ only in that way, the disk is asked whether they are one folder.
pub(super) fn below<'a>(tree: &dyn FileTree, folder: &Path, path: &'a Path) -> Option<&'a Path> {
    let extra_depth = path.components().count().checked_sub(folder.components().count())?;
    let start = path.ancestors().nth(extra_depth)?;
    let is_same_folder = start == folder
        || without_case(start) == without_case(folder)
            && tree.is_folder(folder)
            && tree.is_folder(start)
            && tree.same_file_test(folder).and_then(|is_same| is_same(start)).unwrap_or(false);
    if is_same_folder { path.strip_prefix(start).ok() } else { None }
}

/// This is equal for the paths that a disk may take for one: it also hides how an accent is encoded.
fn without_case(path: &Path) -> String {
    path.to_string_lossy().nfc().flat_map(char::to_lowercase).collect()
}

/// Removes `.` and `..` from an absolute path, without looking at any file.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        push_component(&mut normal, component);
    }
    normal
}

/// Goes from an absolute path to one of its children, or for `..` to its parent.
pub(super) fn push_component(path: &mut PathBuf, component: Component) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => _ = path.pop(),
        _ => path.push(component),
    }
}

/// The absolute path with every link followed. The last components need not exist yet.
pub fn resolve(tree: &dyn FileTree, path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for component in tree.absolute_path(path)?.components() {
        push_component(&mut real, component);
        if matches!(component, Component::Prefix(_) | Component::ParentDir) {
            continue;
        }
        match tree.real_path(&real) {
            Ok(found) => real = found,
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(_) if component == Component::RootDir => {
                return Err(io::Error::other(format!("there is no drive {}", shown(&real))));
            }
            Err(_) if tree.is_link(&real) => {
                return Err(io::Error::other(format!(
                    "{} is a link to a path that does not exist",
                    shown(&real)
                )));
            }
            Err(_) => {}
        }
    }
    Ok(real)
}

/// Replaces the empty path with `.`. A search calls the working folder by the empty path, so that the
/// names of its files do not start with `./`.
pub(super) fn or_working_folder(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// The folder that holds `path`. The root is its own parent.
pub(super) fn parent_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(super) fn is_pattern(text: &str) -> bool {
    text.contains(WILDCARDS)
}

/// The components of a pattern that come before the first one with a wildcard.
#[cfg(feature = "remote")]
pub(super) fn before_wildcards(pattern: &str) -> &str {
    match pattern.find(WILDCARDS) {
        Some(wildcard) => &pattern[..pattern[..wildcard].rfind('/').unwrap_or(0)],
        None => pattern,
    }
}

/// One component of a pattern.
pub(super) struct NamePattern {
    pub text: String,
    /// The pattern with brackets as ordinary characters.
    as_name: Pattern,
    /// The pattern with brackets as a choice of characters, if they can be read so.
    as_choice: Option<Pattern>,
}

impl NamePattern {
    pub fn new(text: &str) -> Result<Self> {
        let as_name = Pattern::new(&text.replace('[', "[[]")).map_err(|_| {
            Error::new(format!("{} is not a valid pattern", quote(text)))
                .with_help("`**` must be alone between slashes, as in \"logs/**/*.gz\"")
        })?;
        Ok(Self { text: text.into(), as_name, as_choice: Pattern::new(text).ok() })
    }

    /// The components of a pattern that is written with `/`.
    pub fn split(pattern: &str) -> Result<Vec<Self>> {
        pattern.split('/').filter(|component| !component.is_empty()).map(Self::new).collect()
    }

    /// Whether this is `**`, which stands for any number of folders.
    pub fn is_any_depth(&self) -> bool {
        self.text == "**"
    }

    /// Whether the name matches with either meaning of the brackets.
    pub fn may_match(&self, name: &str) -> bool {
        self.as_name.matches(name) || self.as_choice.as_ref().is_some_and(|choice| choice.matches(name))
    }

    /// Keeps the items that match. `describe` gives an item's name, and whether it is a folder.
    pub fn select<T>(&self, items: &mut Vec<T>, describe: impl Fn(&T) -> (&str, bool)) {
        if is_pattern(&self.text) && !asks_for_ignored(&self.text) {
            items.retain(|item| {
                let (name, is_folder) = describe(item);
                !is_ignored(name, is_folder)
            });
        }
        let matches = |pattern: &Pattern, item: &T| {
            let (name, _) = describe(item);
            pattern.matches(name)
        };
        let pattern = match &self.as_choice {
            Some(choice) if !items.iter().any(|item| matches(&self.as_name, item)) => choice,
            _ => &self.as_name,
        };
        items.retain(|item| matches(pattern, item));
    }
}

/// A path of a listing that may still match a pattern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Candidate<'a> {
    index: usize,
    /// The end of the path, which has not been compared with the pattern yet.
    rest: &'a str,
}

/// Says for each path of a listing whether the pattern matches that file or a folder above it.
/// This is for S3 and zip files, which have paths but no real folders.
pub(super) fn select_paths(pattern: &[NamePattern], paths: &[&str]) -> Vec<bool> {
    let mut candidates: Vec<_> =
        paths.iter().enumerate().map(|(index, rest)| Candidate { index, rest }).collect();
    for component in pattern {
        if component.is_any_depth() {
            candidates = candidates.into_iter().flat_map(skip_any_folders).collect();
            candidates.sort_unstable();
            candidates.dedup();
            continue;
        }
        candidates.retain(|candidate| !candidate.rest.is_empty());
        component.select(&mut candidates, |candidate| match candidate.rest.split_once('/') {
            Some((folder, _)) => (folder, true),
            None => (candidate.rest, false),
        });
        for candidate in &mut candidates {
            candidate.rest = candidate.rest.split_once('/').map_or("", |(_, below)| below);
        }
    }
    let mut is_selected = vec![false; paths.len()];
    for Candidate { index, rest } in candidates {
        is_selected[index] |= !is_ignored_path(rest);
    }
    is_selected
}

/// The candidate itself, then without its first folder, then without its first two folders, and so on.
fn skip_any_folders(start: Candidate<'_>) -> impl Iterator<Item = Candidate<'_>> {
    std::iter::successors(Some(start), |&Candidate { index, rest }| {
        let (folder, below) = rest.split_once('/')?;
        if is_ignored(folder, true) { None } else { Some(Candidate { index, rest: below }) }
    })
}

/// Whether the pattern could match a new file whose path has these names, or a folder above that file.
pub(super) fn may_match_new_file(pattern: &[NamePattern], names: &[&str]) -> bool {
    // These are the positions in the pattern that the names so far can lead to.
    let mut positions = vec![0];
    for name in names {
        let mut next_positions = Vec::new();
        for position in add_positions_after_any_depth(pattern, positions) {
            let Some(component) = pattern.get(position) else { return true };
            if name.starts_with('.') && !component.text.starts_with('.') {
                continue;
            }
            if component.is_any_depth() {
                next_positions.push(position);
            } else if component.may_match(name) {
                next_positions.push(position + 1);
            }
        }
        positions = next_positions;
    }
    positions.contains(&pattern.len())
}

/// Adds the position after each `**`, because `**` may stand for no folder at all.
fn add_positions_after_any_depth(pattern: &[NamePattern], mut positions: Vec<usize>) -> Vec<usize> {
    for (position, component) in pattern.iter().enumerate() {
        if component.is_any_depth() && positions.contains(&position) && !positions.contains(&(position + 1)) {
            positions.push(position + 1);
        }
    }
    positions
}

#[cfg(all(test, unix))]
#[allow(clippy::disallowed_methods, reason = "the test needs a real disk")]
mod tests {
    use super::*;
    use crate::storage::LocalFileSystem;

    #[test]
    fn two_spellings_are_one_folder_only_if_the_disk_says_so() {
        let (disk, root) = (LocalFileSystem::default(), tempfile::tempdir().unwrap());
        let path = |name: &str| root.path().join(name);
        std::fs::create_dir(path("café")).unwrap();
        // The link acts as a disk that ignores case. On such a disk it cannot be made, and is not needed.
        let _ = std::os::unix::fs::symlink("café", path("CAFE\u{301}"));
        assert_eq!(below(&disk, &path("CAFE\u{301}"), &path("café/a/b")), Some(Path::new("a/b")));
        assert_eq!(below(&disk, &path("café/a"), &path("café")), None);
        if std::fs::create_dir(path("Café")).is_ok() {
            assert_eq!(below(&disk, &path("Café"), &path("café/a")), None);
        }
    }
}
