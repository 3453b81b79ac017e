//! The process that runs one script: what it is told, and what it answers.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::cli::arguments::Script;
use crate::cli::printer::print;
use crate::error::{Error, Result};
use crate::session::grading::{Marks, Rubric};
use crate::session::{Session, Settings};

/// A script can fail any number of `expect`s, with messages of any length.
const MAX_PROBLEMS: usize = 100;
const MAX_LINE: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub script: PathBuf,
    pub settings: Settings,
    pub rubric: Rubric,
    pub time_limit: Duration,
    pub memory_limit: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Verdict {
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

impl Verdict {
    /// For a script that gave no verdict of its own.
    pub fn stopped(status: Status, message: String) -> Self {
        Self { status, checks: 0, problems: vec![Problem { line: None, message, details: Vec::new() }] }
    }

    fn new(marks: &Marks, script: &str) -> Self {
        let cut = |text: &str| text.chars().take(MAX_LINE).collect();
        let problem = |error: &Error| Problem {
            line: error.span.map(|span| span.line_in(script)),
            message: cut(&error.to_string()),
            details: error.help.iter().flat_map(|help| help.lines()).map(cut).collect(),
        };
        let status = match marks {
            Marks { error: Some(_), .. } => Status::Error,
            _ if marks.misses.is_empty() => Status::Passed,
            _ => Status::Failed,
        };
        let problems = marks.misses.iter().take(MAX_PROBLEMS).chain(&marks.error).map(problem).collect();
        Self { status, checks: marks.checks, problems }
    }
}

pub fn main(order: &str) -> Result<()> {
    let failure = |error: serde_json::Error| Error::new(error.to_string());
    let order: Order = serde_json::from_str(order).map_err(failure)?;
    // Its supervisor ends it sooner, unless that was killed itself.
    std::thread::spawn(move || {
        std::thread::sleep(order.time_limit.saturating_add(Duration::from_secs(10)));
        std::process::exit(crate::cli::FAILED.into());
    });
    let verdict = Script::read(&order.script).and_then(|script| {
        let mut session = Session::new(order.settings)?;
        session.check_parameters(&script.text)?;
        Ok(Verdict::new(&session.grade(&script.text, &order.rubric), &script.text))
    });
    let verdict =
        verdict.unwrap_or_else(|error| Verdict::new(&Marks { error: Some(error), ..Marks::default() }, ""));
    print(&serde_json::to_vec(&verdict).map_err(failure)?)
}
