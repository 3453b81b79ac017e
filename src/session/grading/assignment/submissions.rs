//! Finds each student's script in the folder of a class, and says why the other files are not marked.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};

use super::{Assignment, MACOS_FOLDER};
use crate::error::{Error, Result};
use crate::session::ScriptFile;
use crate::session::grading::files::{entries_of, expand, files_below, is_hidden};
use crate::session::grading::folders::{canonicalize, disk, why_no_script};
use crate::session::grading::uses::Uses;
use crate::session::grading::{Answer, Skipped};
use crate::wording::escape_controls;

/// Any other end of a file's name is a part of the student's name, as in `k.lee`.
const USUAL_EXTENSIONS: &str = "7z bak csv doc docx gz htm html ipynb java jpeg jpg json md odt pages pdf png pptx py \
                                rar rtf sh sql tar tex text tgz tsv txt xlsx zip";

pub struct Class {
    /// In the order of the students' names.
    pub submissions: Vec<Submission>,
    /// The files that belong to no student.
    pub skipped: Vec<Skipped>,
}

/// What one student has handed in.
pub struct Submission {
    /// It comes from the name of a file or folder, so it has no `/` in it.
    pub student: OsString,
    /// `None` if there is no script that can be marked.
    pub script: Option<Answer>,
    /// All the other files, except for its libraries.
    pub skipped: Vec<Skipped>,
}

impl Class {
    /// `path` is one script, or a folder with a file or folder for each student.
    /// With `is_one_student`, all files in that folder are from the same student.
    pub fn read(path: &Path, is_one_student: bool, assignment: &Assignment) -> Result<Self> {
        let real_path = canonicalize(path)?;
        let one = |submission| Ok(Self { submissions: vec![submission], skipped: Vec::new() });
        if !real_path.is_dir() {
            let mut submission = Submission::empty(student_of(path));
            submission.read_script(path.into(), &[]);
            return one(submission);
        }
        if canonicalize(&assignment.folder)?.starts_with(&real_path) {
            return Err(Error::new(format!("{} holds the assignment itself", path.display()))
                .with_help("put the submissions into a folder of their own"));
        }
        if is_one_student {
            return one(Submission::new(student_of(&real_path), files_below(disk(), path)?, assignment));
        }

        let mut files_of_student = BTreeMap::<OsString, Vec<PathBuf>>::new();
        let mut skipped = Vec::new();
        for entry in entries_of(disk(), path)? {
            if entry.ends_with(MACOS_FOLDER) {
                skipped.push(Skipped { path: entry, reason: "macOS made this folder".into() });
            } else if is_hidden(&entry) {
                skipped.extend(
                    why_no_script(&entry).map(|reason| Skipped { path: entry, reason: reason.into() }),
                );
            } else {
                files_of_student.entry(student_of(&entry)).or_default().extend(expand(disk(), entry));
            }
        }
        if files_of_student.is_empty() {
            return Err(Error::new(format!("there are no submissions in {}", path.display()))
                .with_help("put there a file such as 01.mr, or a folder, for each student"));
        }
        let submissions =
            files_of_student.into_iter().map(|(student, files)| Submission::new(student, files, assignment));
        Ok(Self { submissions: submissions.collect(), skipped })
    }
}

impl Submission {
    fn empty(student: OsString) -> Self {
        Self { student, script: None, skipped: Vec::new() }
    }

    /// A script that cannot be read is the student's mistake, so it does not stop the marking.
    /// It may use only `own_files` as libraries.
    fn read_script(&mut self, path: PathBuf, own_files: &[PathBuf]) {
        let reason = match ScriptFile::read(&path) {
            Ok(script) => {
                let own_files: Vec<_> = own_files.iter().filter_map(|file| canonicalize(file).ok()).collect();
                let is_own = |library: &Path| own_files.iter().any(|own| own == library);
                self.script = Some(Answer::new(disk(), &script, is_own));
                return;
            }
            Err(_) if File::open(&path).is_err() => "it cannot be opened",
            Err(_) => "a script must be a text file in UTF-8; save it as UTF-8",
        };
        self.skipped.push(Skipped { path, reason: reason.into() });
    }

    fn new(student: OsString, files: Vec<PathBuf>, assignment: &Assignment) -> Self {
        let wanted = assignment.settings.script.as_deref();
        let has_wanted_name = |path: &Path| {
            path.file_name().zip(wanted).is_some_and(|(name, wanted)| name.eq_ignore_ascii_case(wanted))
        };
        let own_files: Vec<_> = files.iter().filter(|path| why_not_marked(path).is_none()).cloned().collect();
        let uses = Uses::read(&own_files);
        let is_library =
            |path: &Path| uses.has_only_definitions(path) || (uses.is_used(path) && !uses.runs(path));
        let mut scripts = own_files.clone();
        if !scripts.iter().all(|path| is_library(path)) {
            scripts.retain(|path| !is_library(path) || has_wanted_name(path));
        }
        let named: Vec<_> = scripts.iter().filter(|path| has_wanted_name(path)).collect();
        // mrflow never guesses which of several scripts is the answer.
        let chosen = match (&scripts[..], &named[..]) {
            ([only], _) | (_, &[only]) => Some(only),
            _ => None,
        };

        let mut submission = Self::empty(student);
        for path in files {
            let reason = match (why_not_marked(&path), chosen) {
                (Some(reason), _) => reason.into(),
                (None, _) if !scripts.contains(&path) && uses.is_used(&path) => continue,
                (None, None) if !scripts.contains(&path) => "it is a library that no script uses".into(),
                (None, None) => format!("there are {} scripts, and only one can be marked", scripts.len()),
                (None, Some(chosen)) if *chosen != path => format!("{} is marked", chosen.display()),
                (None, Some(_)) => {
                    submission.read_script(path, &own_files);
                    continue;
                }
            };
            submission.skipped.push(Skipped { path, reason });
        }
        submission
    }

    /// The student's name as it is shown, without control characters.
    pub fn name(&self) -> String {
        escape_controls(&self.student.to_string_lossy())
    }

    /// A line for each file that is not marked.
    pub fn notes(&self) -> Vec<String> {
        if self.script.is_none() && self.skipped.is_empty() {
            return vec!["not marked: the folder is empty".into()];
        }
        self.skipped.iter().map(|file| format!("not marked: {file}")).collect()
    }
}

fn why_not_marked(path: &Path) -> Option<&'static str> {
    // A link could lead to the model solution, or to another student's script.
    if path.is_symlink() {
        return Some("it is a link");
    }
    why_no_script(path).or_else(|| (!path.is_file()).then_some("it is not an ordinary file"))
}

/// The name of a folder, or that of a file without its extension. `08.mr.txt` is from the student `08`.
fn student_of(path: &Path) -> OsString {
    let name = path.file_name().unwrap_or_default();
    if path.is_dir() { name.into() } else { without_extensions(name).into() }
}

fn without_extensions(name: &OsStr) -> &OsStr {
    let Some((stem, extension)) = split_extension(name) else { return name };
    match split_extension(stem) {
        Some((inner_stem, inner)) if is_script_extension(&inner) => inner_stem,
        _ if is_script_extension(&extension) => stem,
        _ if USUAL_EXTENSIONS.split(' ').any(|usual| usual == extension) => without_extensions(stem),
        _ => name,
    }
}

/// The extension is given in lower case.
fn split_extension(name: &OsStr) -> Option<(&OsStr, String)> {
    let name = Path::new(name);
    Some((name.file_stem()?, name.extension()?.to_string_lossy().to_lowercase()))
}

/// It is true for `mr` and `mr~`, but not for the surname in `k.mrozek`.
fn is_script_extension(extension: &str) -> bool {
    extension.strip_prefix("mr").is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
}
