//! Runs scripts on the cases of an assignment: first the model solution, and then the answers.

use std::path::{Path, PathBuf};

use super::{Assignment, Case, EXPECTED, SOLUTION};
use crate::error::{Error, Result};
use crate::session::grading::files::real_path;
use crate::session::grading::output::{find_saved, read_expected};
use crate::session::grading::{Answer, Rubric, Status, TestResult};

/// A way to run a script on a case: in a child process, or in the memory of a browser.
pub trait CaseRunner {
    /// Runs the script in a sandbox that holds a new copy of the case. What it does wrong is part of the result.
    fn run(
        &self,
        assignment: &Assignment,
        case: &Case,
        answer: &Answer,
        rubric: Rubric,
    ) -> Result<TestResult>;

    /// The absolute path of a folder for the outputs of the model solution. It is in the file system of the
    /// assignment, and outside every sandbox.
    fn output_folder(&self) -> &Path;
}

/// An assignment with the expected output of each case.
pub struct Marker<'a> {
    pub assignment: &'a Assignment,
    runner: Box<dyn CaseRunner>,
    /// For each case. They are outside every sandbox.
    expected: Vec<PathBuf>,
}

impl<'a> Marker<'a> {
    /// Fails if the model solution does not pass every case. That mistake must cost no student a point.
    pub fn new(assignment: &'a Assignment, runner: impl CaseRunner + 'static) -> Result<Self> {
        let mut marker = Self { assignment, runner: Box::new(runner), expected: Vec::new() };
        for case in &assignment.cases {
            let expected = match &assignment.solution {
                Some(solution) => marker.make_expected(solution, case)?,
                None => find_expected(assignment, case)?,
            };
            marker.expected.push(expected);
        }
        Ok(marker)
    }

    /// Gives a result for each case.
    pub fn run_on_cases(&self, answer: &Answer) -> Result<Vec<TestResult>> {
        let run = |(case, expected): (&Case, &Path)| {
            let rubric =
                Rubric { expected: Some(expected.into()), ..self.assignment.settings.rubric_of(case) };
            self.runner.run(self.assignment, case, answer, rubric)
        };
        self.cases().map(run).collect()
    }

    /// Each case, with the path of its expected output.
    pub(super) fn cases(&self) -> impl Iterator<Item = (&Case, &Path)> {
        self.assignment.cases.iter().zip(self.expected.iter().map(PathBuf::as_path))
    }

    fn make_expected(&self, solution: &Answer, case: &Case) -> Result<PathBuf> {
        let path = self.runner.output_folder().join(case.title());
        let rubric = self.assignment.settings.rubric_of(case);
        let rubric = Rubric { expected: Some(path.clone()), makes_expected: true, ..rubric };
        let result = self.runner.run(self.assignment, case, solution, rubric)?;
        if result.status == Status::Passed {
            return Ok(find_saved(self.assignment.file_system.tree(), &path));
        }
        let fault = if result.is_output_right() { "breaks a demand of the assignment" } else { "fails" };
        Err(Error::new(format!(
            "the model solution {} {fault} on the case {}",
            self.assignment.folder.join(SOLUTION).display(),
            case.title()
        ))
        .with_help(result.describe_problems().join("\n")))
    }
}

/// The expected output of a case in a handout.
fn find_expected(handout: &Assignment, case: &Case) -> Result<PathBuf> {
    let tree = handout.file_system.tree();
    let path = real_path(tree, &find_saved(tree, &handout.folder.join(EXPECTED).join(&case.name)))
        .map_err(|error| error.with_help("this copy of the assignment is not complete; get a new copy"))?;
    read_expected(&handout.file_system, &path)?;
    Ok(path)
}
