//! An assignment: a folder with a task, cases and points. This file reads the folder, and checks its layout.
//!
//! ```text
//! assignment.toml    the points and the demands
//! task.md            the task
//! solution.mr        the model solution, from which the expected output is made
//! open/CASE/         the input files of a case that students see
//! hidden/CASE/       the input files of a case that they do not see
//! ```
//!
//! A *handout* is the students' copy. It has `expected/` in place of the solution and the hidden cases.

mod handout;
mod marker;
#[cfg(feature = "cli")]
mod marks;
mod points;
mod preview;
#[cfg(feature = "cli")]
mod process_runner;
#[cfg(feature = "cli")]
pub mod reports;
mod settings;
#[cfg(feature = "cli")]
mod submissions;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::marker::{CaseRunner, Marker};
pub use self::points::Points;
use self::settings::{AssignmentSettings, CaseSettings};
#[cfg(feature = "cli")]
pub use self::{
    marks::Mark,
    preview::Excerpt,
    process_runner::ProcessRunner,
    submissions::{Class, Submission},
};
use super::Answer;
use super::answer::read_script;
use super::files::{cannot_read, entries_of, files_below, is_hidden, read_start};
use crate::error::{Error, Result};
use crate::storage::{FileSystem, FileTree};
use crate::wording::did_you_mean;

pub const SETTINGS: &str = "assignment.toml";
const TASK: &str = "task.md";
const SOLUTION: &str = "solution.mr";
const OPEN: &str = "open";
const HIDDEN: &str = "hidden";
const EXPECTED: &str = "expected";

/// macOS adds a folder of this name to each zip file.
pub const MACOS_FOLDER: &str = "__MACOSX";

const HELP_LAYOUT: &str = "an assignment has assignment.toml, task.md, solution.mr, \
                           and a folder of input files for each case, such as open/small/ and hidden/large/";

pub struct Assignment {
    /// Where its folder is: on the disk, or in memory.
    file_system: Arc<dyn FileSystem>,
    pub folder: PathBuf,
    pub settings: AssignmentSettings,
    pub task: String,
    /// A handout has none.
    solution: Option<Answer>,
    /// The open cases, and then the hidden ones. There is at least one open case.
    pub cases: Vec<Case>,
}

/// One input that scripts are run on.
pub struct Case {
    pub name: String,
    pub is_hidden: bool,
    pub folder: PathBuf,
    /// The paths of the input files inside `folder`.
    pub files: Vec<PathBuf>,
    settings: CaseSettings,
}

impl Assignment {
    pub fn read(file_system: Arc<dyn FileSystem>, folder: &Path) -> Result<Self> {
        let tree = file_system.tree();
        let entries = entries_of(tree, folder).map_err(|error| error.with_help(HELP_LAYOUT))?;
        let settings =
            AssignmentSettings::parse(&read_text(tree, folder, SETTINGS)?, &folder.join(SETTINGS))?;
        let task = read_text(tree, folder, TASK)?;
        // A student may put any files into a handout, also an answer with the name of the solution.
        let is_handout = tree.is_folder(&folder.join(EXPECTED)) && !tree.exists(&folder.join(HIDDEN));
        let mut solution = None;
        if !is_handout {
            entries.iter().try_for_each(|entry| check_is_known(tree, entry))?;
            let script = read_script(tree, &require_file(tree, folder, SOLUTION)?)?;
            solution = Some(Answer::new(tree, &script, |_| true));
        }
        let mut cases = read_cases(tree, folder, false, &settings)?;
        if cases.is_empty() {
            return Err(Error::new(format!("{} has no open case", folder.display())).with_help(HELP_LAYOUT));
        }
        cases.extend(read_cases(tree, folder, true, &settings)?);
        Ok(Self { file_system, folder: folder.into(), settings, task, solution, cases })
    }

    /// Removes what a handout does not have, so that the teacher sees the same as a student.
    pub fn for_students(mut self) -> Self {
        self.cases.retain(|case| !case.is_hidden);
        self.settings = self.settings.for_students();
        self
    }

    #[cfg(feature = "cli")]
    pub fn is_handout(&self) -> bool {
        self.solution.is_none()
    }
}

impl Case {
    /// Its path inside the assignment, such as `open/small`.
    pub fn title(&self) -> String {
        format!("{}/{}", folder_of_cases(self.is_hidden), self.name)
    }

    fn read(
        tree: &dyn FileTree,
        folder: PathBuf,
        is_hidden: bool,
        settings: &AssignmentSettings,
    ) -> Result<Self> {
        let refuse = |path: &Path, problem: &str, help: &str| {
            Err(Error::new(format!("{} {problem}", path.display())).with_help(help))
        };
        if tree.is_link(&folder) || !tree.is_folder(&folder) {
            return refuse(
                &folder,
                "is not a folder",
                "put the input files of each case into a folder of its own",
            );
        }
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if !name.chars().all(|char| char.is_alphanumeric() || matches!(char, '-' | '_')) {
            return refuse(&folder, "is not a good name for a case", "use only letters, digits, `-` and `_`");
        }
        let mut files = Vec::new();
        for path in files_below(tree, &folder)?.into_iter().filter(|path| !self::is_hidden(path)) {
            // A link could put the solution or a hidden case into the handout.
            if tree.is_link(&path) || !tree.is_file(&path) {
                return refuse(
                    &path,
                    "is not an ordinary file",
                    "a case may hold no links; copy the file there",
                );
            }
            if path.ends_with(SOLUTION) || path.file_stem().is_some_and(|stem| stem == EXPECTED) {
                let help = "remove or rename it; mrflow makes the expected output from the model solution";
                return refuse(&path, "looks like an answer, and every script could load it", help);
            }
            files.push(path.strip_prefix(&folder).unwrap_or(&path).to_owned());
        }
        if files.is_empty() {
            return refuse(&folder, "has no input file", "put there the files that the scripts load");
        }
        let settings = settings.of_cases(is_hidden).get(&name).cloned().unwrap_or_default();
        Ok(Self { name, is_hidden, folder, files, settings })
    }
}

fn folder_of_cases(is_hidden: bool) -> &'static str {
    if is_hidden { HIDDEN } else { OPEN }
}

fn require_file(tree: &dyn FileTree, folder: &Path, name: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    if !tree.is_file(&path) {
        return Err(Error::new(format!("{} has no file {name}", folder.display())).with_help(HELP_LAYOUT));
    }
    Ok(path)
}

/// The text is UTF-8, unless a byte order mark says UTF-16.
fn read_text(tree: &dyn FileTree, folder: &Path, name: &str) -> Result<String> {
    let path = require_file(tree, folder, name)?;
    match encoding_rs::UTF_8.decode(&read_start(tree, &path, usize::MAX)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(cannot_read(&path, ErrorKind::InvalidData.into())),
    }
}

/// A misspelled `hidden` would leave its cases out of every mark, so an unknown folder is an error.
fn check_is_known(tree: &dyn FileTree, entry: &Path) -> Result<()> {
    let name = entry.file_name().unwrap_or_default().to_string_lossy();
    if !tree.is_folder(entry) || is_hidden(entry) || [OPEN, HIDDEN].contains(&&*name) {
        return Ok(());
    }
    let help = match did_you_mean(&name, [OPEN, HIDDEN]) {
        Some(suggestion) => suggestion,
        None if name == EXPECTED => {
            "remove it; mrflow makes the expected output from the model solution".into()
        }
        None => format!("move it to another place; {HELP_LAYOUT}"),
    };
    Err(Error::new(format!("the folder {} is not a part of an assignment", entry.display())).with_help(help))
}

/// Reads the open cases or the hidden ones, in name order.
fn read_cases(
    tree: &dyn FileTree,
    assignment: &Path,
    are_hidden: bool,
    settings: &AssignmentSettings,
) -> Result<Vec<Case>> {
    let kind = folder_of_cases(are_hidden);
    let folder = assignment.join(kind);
    let entries = if tree.exists(&folder) { entries_of(tree, &folder)? } else { Vec::new() };
    let entries = entries.into_iter().filter(|entry| !is_hidden(entry));
    let cases: Vec<_> =
        entries.map(|entry| Case::read(tree, entry, are_hidden, settings)).collect::<Result<_>>()?;

    let names: Vec<_> = cases.iter().map(|case| case.name.as_str()).collect();
    if let Some(name) = settings.of_cases(are_hidden).keys().find(|name| !names.contains(&name.as_str())) {
        let message =
            format!("{SETTINGS} has [{kind}.{name}], but there is no case {}", folder.join(name).display());
        let help =
            did_you_mean(name, names).unwrap_or_else(|| "make that folder, or remove its settings".into());
        return Err(Error::new(message).with_help(help));
    }
    Ok(cases)
}
