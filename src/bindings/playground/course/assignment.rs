//! A teacher's assignment. Opening it gives its handout, and the page keeps only that. So the page never has
//! the model solution or a hidden case.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::folder::Folder;
use super::markdown::{Author, Node, to_tree};
use super::wording::without_commands;
use crate::error::{Error, Result};
use crate::session::Settings;
use crate::session::grading::assignment::{Assignment, Case, CaseRunner, MACOS_FOLDER, Marker, SETTINGS};
use crate::session::grading::files::{cannot_write, copy_files, is_hidden};
use crate::session::grading::{Answer, Rubric, TestResult, sandbox_in_memory};
use crate::storage::MemoryFileSystem;

// These folders are side by side in one file system. A script can reach only its own sandbox.
const GIVEN_FILES: &str = "/.mrflow-given";
const OUTPUTS: &str = "/.mrflow-expected";
const HANDOUT: &str = "/.mrflow-handout";
const SANDBOXES: &str = "/.mrflow-sandboxes";

#[derive(Serialize)]
pub struct AssignmentPage {
    name: String,
    task: Vec<Node>,
    rules: Vec<Vec<Node>>,
    hints: Vec<Vec<Node>>,
    cases: Vec<Value>,
    /// The time limit for one case.
    seconds: f64,
    /// The time for `now()`, if the teacher has set one.
    now: Option<String>,
    handout: Folder,
}

/// The time limit for [`open`], which may run the model solution on each open case.
pub fn seconds_to_open(folder: Folder) -> Result<f64> {
    let (assignment, _) = read(folder)?;
    Ok(assignment.settings.seconds() * assignment.cases.len() as f64)
}

pub fn open(folder: Folder) -> Result<AssignmentPage> {
    let (assignment, files) = read(folder)?;
    let marker = Marker::new(&assignment, MemoryRunner::new(&files))?;
    marker.write_handout(Path::new(HANDOUT))?;
    let cases = assignment.cases.iter().zip(marker.previews()?);
    let to_trees = |texts: &[String]| texts.iter().map(|text| to_tree(text, Author::Teacher)).collect();
    Ok(AssignmentPage {
        name: assignment.folder.file_name().map_or("assignment".into(), |name| name.to_string_lossy().into()),
        task: to_tree(&assignment.task, Author::Teacher),
        rules: to_trees(&assignment.settings.rules()),
        hints: to_trees(&assignment.settings.hints),
        cases: cases.map(|(case, preview)| json!({"title": case.title(), "preview": preview})).collect(),
        seconds: assignment.settings.seconds(),
        now: assignment.settings.now().map(|now| now.to_string()),
        handout: Folder::read(&files, Path::new(HANDOUT))?,
    })
}

/// Each case is a request of its own, so that the page can stop it at the time limit and go on with the next.
pub fn check_case(handout: Folder, position: usize, answer: &Answer) -> Result<Value> {
    let (mut assignment, files) = read(handout)?;
    assignment.cases = assignment.cases.into_iter().skip(position).take(1).collect();
    let result = Marker::new(&assignment, MemoryRunner::new(&files))?.run_on_cases(answer)?.pop();
    let result = result.ok_or_else(|| Error::internal("the assignment has no such case"))?;
    let problems: Vec<_> = result.describe_problems().iter().map(|line| without_commands(line)).collect();
    Ok(json!({"status": result.status.name(), "problems": problems}))
}

fn read(folder: Folder) -> Result<(Assignment, MemoryFileSystem)> {
    let mut folder = folder.unpack()?;
    folder.0.retain(|path, _| !path.iter().any(|name| name == MACOS_FOLDER));
    let place = find_assignment(&folder)?;
    let files = MemoryFileSystem::default().in_folder(GIVEN_FILES);
    let files = files.map_err(|error| cannot_write(Path::new(GIVEN_FILES), error))?;
    folder.write(&files)?;
    Ok((Assignment::read(Arc::new(files.clone()), &place)?.for_students(), files))
}

/// The folder that has the settings. A download or a zip file often puts other folders around it.
fn find_assignment(folder: &Folder) -> Result<PathBuf> {
    let settings =
        folder.0.keys().filter(|path| path.ends_with(SETTINGS) && !path.ancestors().any(is_hidden));
    let mut places: Vec<_> = settings.filter_map(|path| path.parent()).collect();
    places.sort_by_key(|place| place.iter().count());
    match places[..] {
        [] => Err(Error::new(format!("this is not an assignment, because it has no file {SETTINGS}"))
            .with_help("open the whole folder that your teacher gave you, or a zip file of it")),
        [first, second, ..] if first.iter().count() == second.iter().count() => {
            let message = format!(
                "there are several assignments, such as {} and {}",
                first.display(),
                second.display()
            );
            Err(Error::new(message).with_help("open the folder of one of them"))
        }
        [first, ..] if first.as_os_str().is_empty() => Ok(".".into()),
        [first, ..] => Ok(first.into()),
    }
}

/// Runs each case on the calling thread. The page keeps the time limit, by stopping the engine.
struct MemoryRunner {
    files: MemoryFileSystem,
    runs: Cell<usize>,
}

impl MemoryRunner {
    fn new(files: &MemoryFileSystem) -> Self {
        Self { files: files.clone(), runs: Cell::new(0) }
    }
}

impl CaseRunner for MemoryRunner {
    fn run(
        &self,
        assignment: &Assignment,
        case: &Case,
        answer: &Answer,
        rubric: Rubric,
    ) -> Result<TestResult> {
        self.runs.update(|runs| runs + 1);
        let sandbox = Path::new(SANDBOXES).join(self.runs.get().to_string());
        let settings = Settings { now: assignment.settings.now(), ..Settings::default() };
        let mut session = sandbox_in_memory(&self.files, &sandbox, settings)?;
        copy_files(&self.files, &case.folder, &case.files, &sandbox)?;
        answer.introduce_to(&mut session);
        Ok(session.test(&answer.text, &rubric))
    }

    fn output_folder(&self) -> &Path {
        Path::new(OUTPUTS)
    }
}
