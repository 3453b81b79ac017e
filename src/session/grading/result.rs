//! The result of one test. The names of the fields are those of `mrflow test --json`.

use serde::{Deserialize, Serialize};

use super::Grade;
use crate::error::Error;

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
    /// The line of the script.
    pub line: Option<usize>,
    pub message: String,
    pub details: Vec<String>,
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
    pub(super) fn new(grade: &Grade, script: &str) -> Self {
        let truncate = |text: &str| text.chars().take(MAX_LINE_CHARS).collect();
        let to_problem = |error: &Error| Problem {
            line: error.span.map(|span| span.line_in(script)),
            message: truncate(&error.to_string()),
            details: error.help.iter().flat_map(|help| help.lines()).map(truncate).collect(),
        };
        let status = if grade.error.is_some() {
            Status::Error
        } else if grade.failures.is_empty() {
            Status::Passed
        } else {
            Status::Failed
        };
        let problems = grade.failures.iter().take(MAX_PROBLEMS).chain(&grade.error).map(to_problem).collect();
        Self { status, checks: grade.checks, problems }
    }

    /// The result of a test whose process did not report one.
    pub(super) fn without_grade(status: Status, message: String) -> Self {
        Self { status, checks: 0, problems: vec![Problem { line: None, message, details: Vec::new() }] }
    }
}
