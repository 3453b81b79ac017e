//! Checks an answer by running it: first on the input that the exercise shows, then on a hidden one.
//! The files are in memory, so the command and the playground give the same verdict.

use std::path::Path;

use super::{Exercise, Requirement};
use crate::data::Batch;
use crate::error::{Error, Result, Stop};
use crate::formats::write_lines;
use crate::jobs::{Outline, Work};
use crate::session::grading::files::{entries_of, read_start, write_new_file};
use crate::session::grading::{Answer, Rubric, sandbox_in_memory};
use crate::session::{RowListener, Session, Settings, StatementSummary, on_large_stack};
use crate::storage::{FileTree, MemoryFileSystem};

/// This is far more than any exercise expects. It stops an answer that prints without end.
const MAX_OUTPUT_BYTES: usize = 2000;

/// The output shows each stored part under a heading that starts with this.
const PART_HEADING: &str = "==> out/";

/// The working folder of an answer. No folder of the student, where its libraries are, has this name.
const SANDBOX: &str = "/.mrflow-exercise";

/// Why an answer is not right.
pub enum Mistake {
    OnShownInput(Failure),
    OnHiddenInput(Failure),
    /// The rows are right. Some requirements can say what breaks them.
    Requirement(Requirement, Option<Problem>),
}

pub enum Failure {
    Error(Problem),
    WrongOutput(Difference),
}

/// An error, with the session that knows the script which it points into.
pub struct Problem {
    pub session: Box<Session>,
    pub error: Error,
}

pub struct Difference {
    pub expected: String,
    pub actual: String,
    /// What the student may not see at once.
    pub remark: Option<&'static str>,
}

impl Mistake {
    /// The sentence that comes before the details.
    pub fn summary(&self) -> String {
        match self {
            Self::OnShownInput(_) => "Not yet.".into(),
            Self::OnHiddenInput(_) => "Right for the example, but not for this input.".into(),
            Self::Requirement(requirement, _) => {
                format!("The rows are right, but the script does not meet this requirement: {requirement}")
            }
        }
    }

    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::OnShownInput(Failure::Error(problem)) | Self::OnHiddenInput(Failure::Error(problem)) => {
                Some(problem)
            }
            Self::Requirement(_, problem) => problem.as_ref(),
            _ => None,
        }
    }

    pub fn difference(&self) -> Option<&Difference> {
        match self {
            Self::OnShownInput(Failure::WrongOutput(difference))
            | Self::OnHiddenInput(Failure::WrongOutput(difference)) => Some(difference),
            _ => None,
        }
    }
}

/// Checks the answers to one exercise.
pub struct Checker<'a> {
    pub exercise: &'a Exercise,
    /// It sees each session before its script runs, so that it can cancel the run.
    pub on_start: &'a dyn Fn(&Session),
}

#[derive(Clone, Copy)]
enum InputSet {
    Shown,
    Hidden,
}

/// What one run of a script did.
#[derive(Default)]
struct Attempt {
    /// What it printed, and then what it stored in `out`.
    output: Vec<u8>,
    has_dropped_rows: bool,
    has_stored: bool,
    problem: Option<Problem>,
}

impl Checker<'_> {
    /// Gives `None` if the answer is right.
    pub fn find_mistake(&self, answer: &Answer) -> Result<Option<Mistake>> {
        let first = self.attempt(InputSet::Shown, answer)?;
        let has_dropped_rows = first.has_dropped_rows;
        if let Some(failure) = first.compare(self.exercise.expected) {
            return Ok(Some(Mistake::OnShownInput(failure)));
        }

        let solution = Answer::without_file("the solution", self.exercise.solution);
        let solution = self.attempt(InputSet::Hidden, &solution)?;
        if let Some(Problem { error, .. }) = solution.problem {
            return Err(Error::internal(format!("the solution of this exercise fails: {error}")));
        }
        if let Some(failure) = self.attempt(InputSet::Hidden, answer)?.compare(&solution.text()) {
            return Ok(Some(Mistake::OnHiddenInput(failure)));
        }

        let Some(requirement) = self.exercise.requirement else { return Ok(None) };
        let grade = |rubric: Rubric| {
            self.run(InputSet::Shown, answer, |session| {
                session.grade(&answer.text, &rubric).first_problem().cloned()
            })
        };
        let count_jobs = |group| {
            self.run(InputSet::Shown, answer, |session| check_one_job(session, &answer.text, group).err())
        };
        let problem = match requirement {
            Requirement::Try if has_dropped_rows => None,
            Requirement::Try => return Ok(Some(Mistake::Requirement(requirement, None))),
            Requirement::Combiner => grade(Rubric { requires_combiner: true, ..Rubric::default() })?,
            Requirement::MaxPairs(max) => grade(Rubric { max_pairs: Some(max), ..Rubric::default() })?,
            Requirement::OneJob => count_jobs(None)?,
            Requirement::OrderInversion { group } => count_jobs(Some(group))?,
        };
        Ok(problem.map(|problem| Mistake::Requirement(requirement, Some(problem))))
    }

    fn attempt(&self, inputs: InputSet, answer: &Answer) -> Result<Attempt> {
        let mut attempt = Attempt::default();
        attempt.problem = self.run(inputs, answer, |session| {
            let outcome = session.run_with(&answer.text, &mut attempt, None);
            attempt.add_parts(session.host().files.tree(), Path::new("out"));
            // Too much output is shown as a wrong answer, even if an error came after it.
            if attempt.is_too_long() { None } else { outcome.err() }
        })?;
        Ok(attempt)
    }

    /// Does `work` in a new sandbox that holds the inputs. `work` gives the error of the script, if it has one.
    fn run(
        &self,
        inputs: InputSet,
        answer: &Answer,
        work: impl FnOnce(&mut Session) -> Option<Error>,
    ) -> Result<Option<Problem>> {
        let mut session =
            sandbox_in_memory(&MemoryFileSystem::default(), Path::new(SANDBOX), Settings::default())?;
        for input in self.exercise.inputs {
            let text = match inputs {
                InputSet::Shown => input.shown,
                InputSet::Hidden => input.hidden,
            };
            write_new_file(session.host().files.tree(), Path::new(input.name), text)?;
        }
        answer.introduce_to(&mut session);
        (self.on_start)(&session);
        let error = work(&mut session);
        // A cancelled run says nothing about the answer.
        session.host().check_cancelled()?;
        Ok(error.map(|error| Problem { session: Box::new(session), error }))
    }
}

/// Counts the jobs as `explain` does, so that a student can see each of them. `group` is the field whose rows a
/// `scan` needs in one reducer.
fn check_one_job(session: &mut Session, script: &str, group: Option<&str>) -> Result<()> {
    session.expect_last_script();
    let statements = session.check(script)?;
    let mut jobs = 0;
    let mut separate_scan = None;
    on_large_stack(|| {
        for statement in statements {
            // A statement that loads the output of an earlier one has no plan yet, but it needs a job too.
            let Some(mut plan) = statement.plan else {
                jobs += 1;
                continue;
            };
            let (program, _) = session.compile(&mut plan);
            let outline = Outline::new(&program);
            jobs += outline.jobs.len();
            let mut later_jobs = outline.jobs.iter().skip(1).filter_map(|job| job.job_and_reader);
            let scan = later_jobs.find(|(job, _)| matches!(job.work, Work::Scan { .. }));
            separate_scan = separate_scan.or(scan.map(|(job, _)| job.span));
        }
        Ok(())
    })?;
    if jobs <= 1 {
        return Ok(());
    }
    let error = Error::new(format!("too many jobs: the script has {jobs}, and may have 1"));
    let advice = "`mrflow explain` shows the jobs";
    Err(match separate_scan.zip(group) {
        Some((scan, group)) => error.at(scan).with_help(format!(
            "this `scan` needs a job of its own, because the rows of one {group} would reach two reducers\n\
             the key must have the {group} in it, and the partitioner must look only at the {group}\n{advice}"
        )),
        None => error.with_help(advice),
    })
}

impl Attempt {
    fn add_parts(&mut self, tree: &dyn FileTree, folder: &Path) {
        for path in entries_of(tree, folder).unwrap_or_default() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if !name.starts_with(['_', '.']) && !self.is_too_long() {
                self.output.extend(format!("{PART_HEADING}{name} <==\n").bytes());
                self.output.extend(read_start(tree, &path, MAX_OUTPUT_BYTES).unwrap_or_default());
            }
        }
    }

    fn is_too_long(&self) -> bool {
        self.output.len() > MAX_OUTPUT_BYTES
    }

    fn text(&self) -> String {
        let start = String::from_utf8_lossy(&self.output[..self.output.len().min(MAX_OUTPUT_BYTES)]);
        format!("{start}{}", if self.is_too_long() { "…" } else { "" })
    }

    /// Gives `None` if the script ran to its end, and its output is the expected one.
    fn compare(self, expected: &str) -> Option<Failure> {
        let actual = self.text();
        if let Some(problem) = self.problem {
            return Some(Failure::Error(problem));
        }
        if actual == expected {
            return None;
        }
        let must_store = expected.starts_with(PART_HEADING);
        let remark = if must_store && !actual.contains(PART_HEADING) {
            Some("End the script with `store \"out\"`.")
        } else if !must_store && self.has_stored {
            Some("Leave out `store`: this exercise wants the rows printed.")
        } else if sort_lines(&actual) == sort_lines(expected) {
            Some("The lines are right, but they are in the wrong order or in the wrong part.")
        } else {
            None
        };
        Some(Failure::WrongOutput(Difference { expected: expected.into(), actual, remark }))
    }
}

fn sort_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

impl RowListener for Attempt {
    fn rows(&mut self, rows: &Batch) -> Result<(), Stop> {
        write_lines(&mut self.output, rows)?;
        if self.is_too_long() { Err(Stop::Enough) } else { Ok(()) }
    }

    fn end_statement(&mut self, summary: StatementSummary) -> Result<()> {
        self.has_stored |= summary.stored.is_some();
        self.has_dropped_rows |= !summary.report.dropped.is_empty();
        Ok(())
    }
}
