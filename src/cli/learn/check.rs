//! Checks an answer by running it: first on the input that the exercise shows, then on a hidden one.

use std::path::Path;
use std::{env, fs, io};

use super::indent_under;
use crate::cli::diagnostics::Reporter;
use crate::cli::signals::cancel_on_signal;
use crate::data::Batch;
use crate::error::{Error, Result, Stop};
use crate::formats::write_lines;
use crate::jobs::{Outline, Work};
use crate::session::grading::{Answer, Rubric, write_new_file};
use crate::session::{RowListener, Session, Settings, StatementSummary, on_large_stack};
use crate::storage::TemporaryFolder;
use crate::teach::course::{Exercise, Requirement};

/// This is far more than any exercise expects. It stops an answer that prints without end.
const MAX_OUTPUT_BYTES: usize = 2000;

/// The output shows each stored part under a heading that starts with this.
const PART_HEADING: &str = "==> out/";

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
    error: Option<Error>,
}

/// Says what is wrong with an answer, or gives `None` if it is right.
pub fn find_mistake(exercise: &Exercise, answer: &Answer) -> Result<Option<String>> {
    let first = Attempt::run(exercise, InputSet::Shown, answer)?;
    if first.error.is_some() {
        let inputs = exercise.inputs.iter().map(|input| input.name).collect::<Vec<_>>().join(" and ");
        let command = format!("mrflow learn {}", exercise.name);
        return Ok(Some(format!("Not yet. The input is {inputs}, and `{command}` shows the task.")));
    }
    if let Some(difference) = first.compare(exercise.expected) {
        return Ok(Some(format!("Not yet.\n\n{difference}")));
    }

    let solution = Answer::without_file("the solution", exercise.solution);
    let solution = Attempt::run(exercise, InputSet::Hidden, &solution)?;
    if solution.error.is_some() {
        return Err(Error::internal("the solution of this exercise fails"));
    }
    let second = Attempt::run(exercise, InputSet::Hidden, answer)?;
    let difference =
        if second.error.is_some() { Some(String::new()) } else { second.compare(&solution.text()) };
    if let Some(difference) = difference {
        let inputs: String =
            exercise.inputs.iter().map(|input| indent_under(input.name, input.hidden) + "\n\n").collect();
        return Ok(Some(format!("Right for the example, but not for this input.\n\n{inputs}{difference}")));
    }

    let Some(requirement) = exercise.requirement else { return Ok(None) };
    let meets = |rubric: Rubric| {
        with_inputs(exercise, InputSet::Shown, answer, |session| {
            let grade = session.grade(&answer.text, &rubric);
            report(session, grade.first_problem());
            grade.first_problem().is_none()
        })
    };
    let is_one_job = |group| {
        with_inputs(exercise, InputSet::Shown, answer, |session| {
            let outcome = check_one_job(session, &answer.text, group);
            report(session, outcome.as_ref().err());
            outcome.is_ok()
        })
    };
    let is_met = match requirement {
        Requirement::Try => first.has_dropped_rows,
        Requirement::Combiner => meets(Rubric { requires_combiner: true, ..Rubric::default() })?,
        Requirement::MaxPairs(max) => meets(Rubric { max_pairs: Some(max), ..Rubric::default() })?,
        Requirement::OneJob => is_one_job(None)?,
        Requirement::OrderInversion { group } => is_one_job(Some(group))?,
    };
    Ok(if is_met {
        None
    } else {
        Some(format!("The rows are right, but the script does not meet this requirement: {requirement}"))
    })
}

/// Shows a problem of the script, unless the run was cancelled.
fn report(session: &Session, problem: Option<&Error>) {
    if let Some(error) = problem.filter(|_| !session.host().is_cancelled()) {
        Reporter::new(session).report(error);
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

/// Does `work` in a temporary working folder that holds the inputs, and that scripts cannot leave.
fn with_inputs<T>(
    exercise: &Exercise,
    inputs: InputSet,
    answer: &Answer,
    work: impl FnOnce(&mut Session) -> T,
) -> Result<T> {
    let to_error = |error: io::Error| Error::new(format!("cannot use a temporary folder: {error}"));
    let folder = TemporaryFolder::new("mrflow-learn-").map_err(to_error)?;
    for input in exercise.inputs {
        let text = match inputs {
            InputSet::Shown => input.shown,
            InputSet::Hidden => input.hidden,
        };
        write_new_file(&folder.path().join(input.name), text)?;
    }
    let sandbox = Some(folder.path().canonicalize().map_err(to_error)?);
    let mut session = Session::new(Settings { sandbox, ..Settings::default() })?;
    answer.introduce_to(&mut session);
    cancel_on_signal(session.cancel_flag());

    let previous_folder = env::current_dir().map_err(to_error)?;
    env::set_current_dir(folder.path()).map_err(to_error)?;
    let result = work(&mut session);
    // Windows cannot remove the folder while it is the working folder.
    env::set_current_dir(previous_folder).map_err(to_error)?;
    // A cancelled run says nothing about the answer.
    session.host().check_cancelled()?;
    Ok(result)
}

impl Attempt {
    /// Runs a script, and reports its error if it has one.
    fn run(exercise: &Exercise, inputs: InputSet, answer: &Answer) -> Result<Self> {
        with_inputs(exercise, inputs, answer, |session| {
            let mut attempt = Self::default();
            let outcome = session.run_with(&answer.text, &mut attempt, None);
            attempt.add_parts(Path::new("out"));
            // Too much output is shown as a wrong answer, even if an error came after it.
            if !attempt.is_too_long() {
                attempt.error = outcome.err();
            }
            report(session, attempt.error.as_ref());
            attempt
        })
    }

    fn add_parts(&mut self, folder: &Path) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        for name in names.iter().filter(|name| !name.starts_with(['_', '.'])) {
            self.output.extend(format!("{PART_HEADING}{name} <==\n").bytes());
            self.output.extend(fs::read(folder.join(name)).unwrap_or_default());
            if self.is_too_long() {
                break;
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

    /// Shows the output beside the expected one, if they differ.
    fn compare(&self, expected: &str) -> Option<String> {
        let actual = self.text();
        if actual == expected {
            return None;
        }
        let must_store = expected.starts_with(PART_HEADING);
        let remark = if must_store && !actual.contains(PART_HEADING) {
            "\n\nEnd the script with `store \"out\"`."
        } else if !must_store && self.has_stored {
            "\n\nLeave out `store`: this exercise wants the rows printed."
        } else if sort_lines(&actual) == sort_lines(expected) {
            "\n\nThe lines are right, but they are in the wrong order or in the wrong part."
        } else {
            ""
        };
        let expected = indent_under("Expected", expected);
        Some(format!("{expected}\n\n{}{remark}", indent_under("Your script gave", &actual)))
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
