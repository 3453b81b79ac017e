//! `mrflow grade`: its arguments, and what it prints while it marks a class.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use unicode_width::UnicodeWidthStr;

use super::arguments::parse_size;
use super::diagnostics::{Reporter, SUCCESS, WRONG_USAGE};
use super::printer::print;
use super::signals::cancel_on_signal;
use crate::error::{Error, Result, Stop};
use crate::session::grading::assignment::reports::{
    Reader, ReportFiles, Student, check_place, describe_scores,
};
use crate::session::grading::assignment::{Assignment, Class, Marker, Points, ProcessRunner};
use crate::session::grading::{DEFAULT_MEMORY, Status};
use crate::storage::default_file_system;
use crate::wording::{escape_controls, pad, pluralize};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("marking").multiple(true).requires("submissions")))]
pub struct Arguments {
    /// The folder of the assignment
    assignment: PathBuf,
    /// A folder with a script or a folder for each student, or one script [default: only check the assignment]
    submissions: Option<PathBuf>,
    /// Write a row of marks for each student to this file
    #[arg(long, value_name = "FILE", group = "marking")]
    csv: Option<PathBuf>,
    /// Write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE", group = "marking")]
    junit: Option<PathBuf>,
    /// Write one student's results to this file, as Gradescope's results.json
    #[arg(long, value_name = "FILE", group = "marking")]
    gradescope: Option<PathBuf>,
    /// Write a text for each student into this folder; it does not show the hidden cases
    #[arg(long, value_name = "DIR", group = "marking")]
    feedback: Option<PathBuf>,
    /// Take all files in SUBMISSIONS as the work of one student
    #[arg(long, group = "marking")]
    one_student: bool,
    /// Print every problem, also those that quote a hidden case
    #[arg(long, group = "marking")]
    details: bool,
    /// Write the students' copy to this new folder, without the solution and the hidden cases
    #[arg(long, value_name = "DIR", conflicts_with = "submissions")]
    handout: Option<PathBuf>,
    /// Stop a script that takes more memory than this
    #[arg(long, value_name = "SIZE", default_value = DEFAULT_MEMORY, value_parser = parse_size)]
    memory_limit: u64,
}

/// Low marks are no failure of the command. It fails only for a mistake of the teacher.
pub fn main(arguments: &Arguments) -> u8 {
    match grade(arguments) {
        Ok(()) => SUCCESS,
        Err(error) => Reporter::WITHOUT_SCRIPT.report_last(&error, WRONG_USAGE),
    }
}

fn grade(arguments: &Arguments) -> Result<()> {
    let assignment = Assignment::read(default_file_system(), &arguments.assignment)?;
    if assignment.is_handout() {
        return Err(Error::new(format!(
            "{} is a handout, because it has the folder `expected`",
            assignment.folder.display()
        ))
        .with_help("mark with the teacher's copy, or check an answer with `mrflow learn`"));
    }
    if let Some(submissions) = &arguments.submissions {
        return mark_class(&assignment, submissions, arguments);
    }
    let marker = new_marker(&assignment, arguments.memory_limit)?;
    let cases = pluralize(assignment.cases.len(), "case");
    let points = pluralize(assignment.max_points(), "point");
    report(&format!("The model solution passes {cases}, for {points}.\n"))?;
    if let Some(folder) = &arguments.handout {
        check_place(folder, &[&assignment.folder])?;
        marker.write_handout(folder)?;
        report(&format!("The students' copy is in {}.\n", escape_controls(&folder.to_string_lossy())))?;
    }
    Ok(())
}

/// A marker that stops at a signal.
pub fn new_marker(assignment: &Assignment, memory_limit: u64) -> Result<Marker<'_>> {
    let cancelled = Arc::new(AtomicBool::new(false));
    cancel_on_signal(cancelled.clone());
    Marker::new(assignment, ProcessRunner::new(memory_limit, cancelled)?)
}

fn mark_class(assignment: &Assignment, path: &Path, arguments: &Arguments) -> Result<()> {
    let class = Class::read(path, arguments.one_student, assignment)?;
    if arguments.gradescope.is_some() && path.is_dir() && !arguments.one_student {
        return Err(Error::new("Gradescope's results.json is for one student, not for a class").with_help(
            "name one script, or add --one-student if the folder holds the files of one student",
        ));
    }
    let files = ReportFiles {
        csv: arguments.csv.clone(),
        junit: arguments.junit.clone(),
        gradescope: arguments.gradescope.clone(),
        feedback: arguments.feedback.clone(),
    };
    files.check(&[&assignment.folder, path], &class.submissions)?;
    let marker = new_marker(assignment, arguments.memory_limit)?;

    let widths = class.submissions.iter().map(|submission| submission.student.to_string_lossy().width());
    let name_width = widths.max().unwrap_or(0);
    let mut students = Vec::new();
    for submission in class.submissions {
        let mark = submission.script.as_ref().map(|script| marker.mark(script)).transpose()?;
        let student = Student { submission, mark };
        report(&describe(&student, name_width, assignment.max_points(), arguments.details))?;
        students.push(student);
    }
    files.write(assignment, &students)?;

    for file in &class.skipped {
        report(&format!("not marked: {file}\n"))?;
    }
    let marked = students.iter().filter(|student| student.mark.is_some()).count();
    report(&format!("\n{} marked, {} not marked\n", pluralize(marked, "student"), students.len() - marked))
}

/// A line with the student's points and what was not passed, and then the files that are not marked.
fn describe(student: &Student, name_width: usize, max_points: Points, shows_details: bool) -> String {
    let points = student.mark.as_ref().map_or("-".into(), |mark| mark.points().to_string());
    let mut text = format!("{}  {points:>3} of {max_points}", pad(&student.name(), name_width, false));
    let mut lines = student.submission.notes();
    match &student.mark {
        Some(mark) if mark.has_passed_all() => {}
        Some(mark) if shows_details => {
            lines.extend(describe_scores(mark, Reader::Teacher, false).lines().map(String::from));
        }
        Some(mark) => {
            let lost = mark.scores.iter().filter(|score| score.status != Status::Passed);
            let titles: Vec<_> = lost.map(|score| score.criterion.title.as_str()).collect();
            text += &format!("  not passed: {}", titles.join(", "));
        }
        None => {}
    }
    text.extend(lines.iter().map(|line| format!("\n    {line}")));
    text + "\n"
}

/// If stdout is a pipe that has closed, the marking goes on, because the files must still be written.
fn report(text: &str) -> Result<()> {
    print(text).or_else(Stop::into_result)
}
