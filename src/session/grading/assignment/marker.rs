//! Runs scripts on the cases of an assignment: first the model solution, and then the answers.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{Assignment, Case, EXPECTED, Mark, SOLUTION};
use crate::error::{Error, Result};
use crate::session::Settings;
use crate::session::grading::folders::{cannot_write, canonicalize, write_new_file};
use crate::session::grading::output::{find_saved, read_expected};
use crate::session::grading::supervisor::json_error;
use crate::session::grading::{
    Answer, Inputs, Rubric, Status, Supervisor, TestRequest, TestResult, TestScript,
};
use crate::storage::TemporaryFolder;

/// An assignment with the expected output of each case.
pub struct Marker<'a> {
    pub assignment: &'a Assignment,
    supervisor: Supervisor,
    memory_limit: u64,
    /// For each case. They are outside every sandbox.
    expected: Vec<PathBuf>,
    _made_outputs: TemporaryFolder,
}

impl<'a> Marker<'a> {
    /// Fails if the model solution does not pass every case. That mistake must cost no student a point.
    pub fn new(assignment: &'a Assignment, memory_limit: u64, cancelled: Arc<AtomicBool>) -> Result<Self> {
        let made_outputs = new_temporary_folder()?;
        let folder = canonicalize(made_outputs.path())?;
        let supervisor = Supervisor::new(&[], cancelled)?;
        let mut marker =
            Self { assignment, supervisor, memory_limit, expected: Vec::new(), _made_outputs: made_outputs };
        for case in &assignment.cases {
            let expected = match &assignment.solution {
                Some(solution) => marker.make_expected(solution, case, &folder.join(case.title()))?,
                None => find_expected(assignment, case)?,
            };
            marker.expected.push(expected);
        }
        Ok(marker)
    }

    /// Runs a script on every case.
    pub fn mark(&self, answer: &Answer) -> Result<Mark> {
        let mut results = Vec::new();
        for (case, expected) in self.cases() {
            let rubric =
                Rubric { expected: Some(expected.into()), ..self.assignment.settings.rubric_of(case) };
            results.push(self.run(answer, case, rubric)?);
        }
        Ok(Mark::new(self.assignment, &results))
    }

    /// Each case, with the path of its expected output.
    pub fn cases(&self) -> impl Iterator<Item = (&Case, &Path)> {
        self.assignment.cases.iter().zip(self.expected.iter().map(PathBuf::as_path))
    }

    fn make_expected(&self, solution: &Answer, case: &Case, path: &Path) -> Result<PathBuf> {
        let rubric = self.assignment.settings.rubric_of(case);
        let rubric = Rubric { expected: Some(path.into()), makes_expected: true, ..rubric };
        let result = self.run(solution, case, rubric)?;
        if result.status == Status::Passed {
            return Ok(find_saved(path));
        }
        let fault = if result.is_output_right() { "breaks a demand of the assignment" } else { "fails" };
        Err(Error::new(format!(
            "the model solution {} {fault} on the case {}",
            self.assignment.folder.join(SOLUTION).display(),
            case.title()
        ))
        .with_help(result.describe_problems().join("\n")))
    }

    fn run(&self, answer: &Answer, case: &Case, rubric: Rubric) -> Result<TestResult> {
        // The child gets a copy, so it needs no access to the student's folder.
        let folder = new_temporary_folder()?;
        let path = folder.path().join("answer.json");
        write_new_file(&path, serde_json::to_vec(answer).map_err(json_error)?)?;
        let now = self.assignment.settings.now();
        let settings = Settings { sandbox: Some(".".into()), now, ..Settings::default() };
        let seconds = self.assignment.settings.seconds();
        let request =
            TestRequest::new(TestScript::Answer(path), settings, rubric, seconds, self.memory_limit);
        Ok(self.supervisor.run(&request, Some(Inputs::Files(&case.folder, &case.files)))?.0)
    }
}

/// The expected output of a case in a handout.
fn find_expected(handout: &Assignment, case: &Case) -> Result<PathBuf> {
    let path = canonicalize(&find_saved(&handout.folder.join(EXPECTED).join(&case.name)))
        .map_err(|error| error.with_help("this copy of the assignment is not complete; get a new copy"))?;
    read_expected(&path)?;
    Ok(path)
}

fn new_temporary_folder() -> Result<TemporaryFolder> {
    TemporaryFolder::new("mrflow-grade-").map_err(|error| cannot_write(&std::env::temp_dir(), error))
}
