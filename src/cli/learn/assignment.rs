//! `mrflow learn` for a teacher's assignment. It never uses a hidden case, even if the folder has one.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use super::{Arguments, escape_line, indent_under, print_line, read_answer, write_input};
use crate::cli::arguments::parse_size;
use crate::cli::diagnostics::{FAILURE, exit_status, print_message};
use crate::cli::grade::new_marker;
use crate::error::{Error, Result, Stop};
use crate::session::grading::assignment::reports::{Reader, describe_scores};
use crate::session::grading::assignment::{Assignment, Case, Marker};
use crate::session::grading::{Answer, DEFAULT_MEMORY, cannot_read, read_expected};
use crate::wording::{escape_controls, pluralize, truncate_chars};

/// Only the start of a long file is shown.
const MAX_SHOWN_LINES: usize = 20;
const MAX_SHOWN_CHARS: usize = 200;
const MAX_READ_BYTES: u64 = 64 << 10;

/// Gives the exit status.
pub fn work_on(folder: &Path, arguments: &Arguments) -> Result<u8> {
    let assignment = Assignment::read(folder)?.for_students();
    let marker = || new_marker(&assignment, parse_size(DEFAULT_MEMORY).map_err(Error::internal)?);
    if let Some(answer) = arguments.answer() {
        return check_answer(&marker()?, &read_answer(&answer)?);
    }
    if arguments.solution {
        return Err(Error::new("an assignment does not show its solution")
            .with_help(format!("`{}` shows the task and the expected output", command_for(&assignment))));
    }
    Ok(exit_status(match arguments.hint {
        Some(count) => print_line(&describe_hints(&assignment, count.into())),
        None if arguments.data => assignment.cases.iter().take(1).try_for_each(write_inputs),
        None => print_line(&describe_task(&marker()?)?),
    }))
}

fn command_for(assignment: &Assignment) -> String {
    format!("mrflow learn {}", escape_controls(&assignment.folder.to_string_lossy()))
}

fn check_answer(marker: &Marker, answer: &Answer) -> Result<u8> {
    let mark = marker.mark(answer)?;
    let report = describe_scores(&mark, Reader::Student, false);
    if !mark.has_passed_all() {
        print_message(&format!("Not yet.\n\n{report}"));
        return Ok(FAILURE);
    }
    Ok(exit_status(print_line(&format!(
        "{report}\nRight for every open case. Your teacher may also run the script on other inputs."
    ))))
}

fn describe_hints(assignment: &Assignment, count: usize) -> String {
    let hints = &assignment.settings.hints;
    match (count, &hints[..]) {
        (_, []) => "This assignment has no hints.".into(),
        (1, [first, _, ..]) => {
            format!("{}\n\nFor more: {} --hint 2", escape_text(first), command_for(assignment))
        }
        _ => escape_text(&hints.join("\n")),
    }
}

fn write_inputs(case: &Case) -> Result<(), Stop> {
    for name in &case.files {
        let path = case.folder.join(name);
        write_input(name, &fs::read(&path).map_err(|error| cannot_read(&path, error))?)?;
    }
    Ok(())
}

fn describe_task(marker: &Marker) -> Result<String> {
    let settings = &marker.assignment.settings;
    let mut paragraphs =
        vec![escape_text(marker.assignment.task.trim()), escape_text(&settings.rules().join("\n"))];
    for (case, expected) in marker.cases() {
        let limit = settings
            .max_pairs_of(case)
            .map(|max| format!(", with at most {} in the shuffles", pluralize(max, "pair")));
        paragraphs.push(format!("Case {}{}", case.title(), limit.unwrap_or_default()));
        for name in case.files.iter().take(MAX_SHOWN_LINES) {
            let label = escape_controls(&name.to_string_lossy());
            paragraphs.push(indent_under(&label, &start_of_file(&case.folder.join(name))?));
        }
        if case.files.len() > MAX_SHOWN_LINES {
            paragraphs.push(format!("… and {}", pluralize(case.files.len() - MAX_SHOWN_LINES, "more file")));
        }
        for (name, lines) in read_expected(expected)? {
            let place = if name.is_empty() {
                name
            } else {
                format!(" in the stored file {}", escape_controls(&name))
            };
            paragraphs.push(indent_under(&format!("Expected{place}"), &first_lines(&lines.join("\n"))));
        }
    }
    let command = command_for(marker.assignment);
    let mut footer =
        format!("Data:    {command} --data\nAnswer:  {command} -e 'SCRIPT'   or   {command} FILE");
    if !settings.hints.is_empty() {
        footer += &format!("\nHint:    {command} --hint");
    }
    paragraphs.push(footer);
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    Ok(paragraphs.join("\n\n"))
}

fn start_of_file(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_READ_BYTES).read_to_end(&mut bytes))
        .map_err(|error| cannot_read(path, error))?;
    if bytes.contains(&0) {
        return Ok("(not a plain text file)".into());
    }
    Ok(first_lines(&String::from_utf8_lossy(&bytes)))
}

fn first_lines(text: &str) -> String {
    let mut lines = text.lines();
    let mut shown: Vec<_> =
        lines.by_ref().take(MAX_SHOWN_LINES).map(|line| truncate_chars(line, MAX_SHOWN_CHARS)).collect();
    shown.extend(lines.next().map(|_| "…".into()));
    shown.join("\n")
}

/// Escapes the control characters of the teacher's text, but keeps its lines and tabs.
fn escape_text(text: &str) -> String {
    text.lines().map(escape_line).collect::<Vec<_>>().join("\n")
}
