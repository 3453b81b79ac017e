//! Patterns in paths, such as `logs/**/*.gz`.
//!
//! A pattern is matched one step at a time. Brackets can be read in two ways: `sales [2024]` is a
//! name, and `part-[0-4]` offers a choice of characters. They are a name wherever such a name exists.

use glob::Pattern;

use super::names::{asks_for_left_out, is_left_out, is_left_out_path};
use crate::error::{Error, Result, quote};

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// What stands between two slashes of a pattern.
pub struct Step {
    pub text: String,
    /// With brackets as ordinary characters.
    as_name: Pattern,
    /// With brackets as a choice, if they can be read so.
    as_choice: Option<Pattern>,
}

impl Step {
    pub fn new(text: &str) -> Result<Self> {
        let as_name = Pattern::new(&text.replace('[', "[[]")).map_err(|_| {
            Error::new(format!("{} is not a pattern", quote(text)))
                .with_help("`**` stands alone between slashes, as in \"logs/**/*.gz\"")
        })?;
        Ok(Self { text: text.into(), as_name, as_choice: Pattern::new(text).ok() })
    }

    /// Whether this is `**`, which stands for any number of folders.
    pub fn is_any_depth(&self) -> bool {
        self.text == "**"
    }

    /// Whether the name fits in either reading of the brackets.
    pub fn may_match(&self, name: &str) -> bool {
        self.as_name.matches(name) || self.as_choice.as_ref().is_some_and(|choice| choice.matches(name))
    }

    /// Keeps the items that match. `describe` gives an item's name, and whether it is a folder.
    pub fn select<T>(&self, items: &mut Vec<T>, describe: impl Fn(&T) -> (&str, bool)) {
        let takes_all = !is_pattern(&self.text) || asks_for_left_out(&self.text);
        items.retain(|item| {
            let (name, is_folder) = describe(item);
            takes_all || !is_left_out(name, is_folder)
        });
        let is_named = |item: &T| self.as_name.matches(describe(item).0);
        let pattern = match &self.as_choice {
            Some(choice) if !items.iter().any(is_named) => choice,
            _ => &self.as_name,
        };
        items.retain(|item| pattern.matches(describe(item).0));
    }
}

/// The steps of a pattern that is written with `/`.
pub fn steps(pattern: &str) -> Result<Vec<Step>> {
    pattern.split('/').filter(|step| !step.is_empty()).map(Step::new).collect()
}

/// For each path of a listing, whether the steps match that file or a folder above it. This serves
/// where there are only paths and no real folders: on S3, and in a zip file.
pub fn select_paths(steps: &[Step], paths: &[&str]) -> Vec<bool> {
    // Each path that may still match, and the part of it that no step has taken yet.
    let mut rests: Vec<(usize, &str)> = paths.iter().copied().enumerate().collect();
    for step in steps {
        if step.is_any_depth() {
            rests = rests.into_iter().flat_map(skip_any_folders).collect();
            rests.sort_unstable();
            rests.dedup();
            continue;
        }
        rests.retain(|(_, rest)| !rest.is_empty());
        step.select(&mut rests, |(_, rest)| {
            rest.split_once('/').map_or((rest, false), |(name, _)| (name, true))
        });
        for (_, rest) in &mut rests {
            *rest = rest.split_once('/').map_or("", |(_, below)| below);
        }
    }
    let mut selected = vec![false; paths.len()];
    for (index, rest) in rests {
        selected[index] |= !is_left_out_path(rest);
    }
    selected
}

/// A path, and what remains of it after each of its first folders.
fn skip_any_folders(start: (usize, &str)) -> impl Iterator<Item = (usize, &str)> {
    std::iter::successors(Some(start), |&(index, rest)| {
        let (folder, below) = rest.split_once('/')?;
        if is_left_out(folder, true) { None } else { Some((index, below)) }
    })
}

/// Whether the steps could match a new file with these names in its path, or a folder above it.
pub fn may_take_in(steps: &[Step], names: &[&str]) -> bool {
    // How many steps can be used up by the names so far.
    let mut used = vec![0];
    for name in names {
        let mut next = Vec::new();
        for index in with_empty_matches(steps, used) {
            let Some(step) = steps.get(index) else { return true };
            if name.starts_with('.') && !step.text.starts_with('.') {
                continue;
            }
            if step.is_any_depth() {
                next.push(index);
            } else if step.may_match(name) {
                next.push(index + 1);
            }
        }
        used = next;
    }
    used.contains(&steps.len())
}

/// Adds the positions after each `**`, since it may stand for no folder at all.
fn with_empty_matches(steps: &[Step], mut positions: Vec<usize>) -> Vec<usize> {
    for (index, step) in steps.iter().enumerate() {
        if step.is_any_depth() && positions.contains(&index) && !positions.contains(&(index + 1)) {
            positions.push(index + 1);
        }
    }
    positions
}
