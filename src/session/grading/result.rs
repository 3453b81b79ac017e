//! The result of one test. The names of the fields are those of `mrflow test --json`.

use serde::{Deserialize, Serialize};

use super::{Demand, Grade};
use crate::error::Error;
use crate::session::Session;
use crate::wording::escape_controls;

/// A script can fail any number of `expect`s, with messages of any length, so a result has limits.
const MAX_PROBLEMS: usize = 100;
const MAX_LINE_CHARS: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct TestResult {
    pub status: Status,
    pub checks: usize,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Error,
    Timeout,
    Memory,
    Crashed,
}

#[derive(Serialize, Deserialize)]
pub struct Problem {
    /// The line of the script. For a problem in a library, it is the line that led there.
    pub line: Option<usize>,
    /// The place of the problem, if that is in a library.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<LibraryLine>,
    pub message: String,
    pub details: Vec<String>,
    /// The demand that is broken, if that is the problem.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub demand: Option<Demand>,
}

#[derive(Serialize, Deserialize)]
pub struct LibraryLine {
    pub file: String,
    pub line: usize,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Error => "error",
            Self::Timeout => "timeout",
            Self::Memory => "memory",
            Self::Crashed => "crashed",
        }
    }
}

impl TestResult {
    /// `session` has run the script, if it could start.
    pub(super) fn new(grade: &Grade, session: Option<&Session>) -> Self {
        let truncate = |text: &str| text.chars().take(MAX_LINE_CHARS).collect();
        let to_problem = |demand, error: &Error| Problem {
            demand,
            line: error.span.and_then(|span| session?.place_in_script(span)).map(|place| place.line()),
            library: error
                .span
                .and_then(|span| session?.place_in_library(span))
                .map(|place| LibraryLine { file: place.name.into(), line: place.line() }),
            message: truncate(&error.to_string()),
            details: error.help.iter().flat_map(|help| help.lines()).map(truncate).collect(),
        };
        let status = if grade.error.is_some() {
            Status::Error
        } else if grade.first_problem().is_none() {
            Status::Passed
        } else {
            Status::Failed
        };
        let failures = grade.failures.iter().take(MAX_PROBLEMS).chain(&grade.error);
        let mut problems: Vec<_> = failures.map(|error| to_problem(None, error)).collect();
        problems.extend(grade.broken_demands.iter().map(|(demand, error)| to_problem(Some(*demand), error)));
        Self { status, checks: grade.checks, problems }
    }

    /// The result of a script that could not start.
    pub(super) fn of_error(error: Error) -> Self {
        Self::new(&Grade { error: Some(error), ..Grade::default() }, None)
    }

    /// Whether the script has no problem, or only broken demands.
    pub(super) fn is_output_right(&self) -> bool {
        self.problems.iter().all(|problem| problem.demand.is_some())
    }

    /// The lines that describe the problems.
    pub fn describe_problems(&self) -> Vec<String> {
        self.problems.iter().flat_map(Problem::describe).collect()
    }
}

impl Problem {
    /// The message and its details. The lines hold no control characters.
    pub(super) fn describe(&self) -> Vec<String> {
        let mut place = self.line.map_or(String::new(), |line| format!("line {line}: "));
        if let Some(LibraryLine { file, line }) = &self.library {
            place += &format!("in {}, line {line}: ", escape_controls(file));
        }
        let details = self.details.iter().map(|detail| format!("  {}", escape_controls(detail)));
        [format!("{place}{}", escape_controls(&self.message))].into_iter().chain(details).collect()
    }
}
