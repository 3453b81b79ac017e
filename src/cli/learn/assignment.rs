//! `mrflow learn` for a teacher's assignment. It never uses a hidden case, even if the folder has one.

use std::fs;
use std::path::Path;

use super::{Arguments, escape_line, indent_under, print_line, read_answer, write_input};
use crate::cli::arguments::parse_size;
use crate::cli::diagnostics::{FAILURE, exit_status, print_message};
use crate::cli::grade::new_marker;
use crate::error::{Error, Result, Stop};
use crate::session::grading::assignment::reports::{Reader, describe_scores};
use crate::session::grading::assignment::{Assignment, Case, Excerpt, Marker};
use crate::session::grading::{Answer, DEFAULT_MEMORY, cannot_read};
use crate::storage::default_file_system;
use crate::wording::escape_controls;

/// Gives the exit status.
pub fn work_on(folder: &Path, arguments: &Arguments) -> Result<u8> {
    let assignment = Assignment::read(default_file_system(), folder)?.for_students();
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
    for case in marker.previews()? {
        let to_paragraph = |excerpt: &Excerpt| indent_under(&escape_controls(&excerpt.label), &excerpt.text);
        paragraphs.push(case.heading);
        paragraphs.extend(case.inputs.iter().map(to_paragraph));
        paragraphs.extend(case.more_inputs);
        paragraphs.extend(case.expected.iter().map(to_paragraph));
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

/// Escapes the control characters of the teacher's text, but keeps its lines and tabs.
fn escape_text(text: &str) -> String {
    text.lines().map(escape_line).collect::<Vec<_>>().join("\n")
}
