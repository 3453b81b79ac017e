//! `mrflow learn`: the exercises of the book's course, with their data, hints and a check of the answer.

mod check;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::arguments::ScriptArguments;
use super::diagnostics::{FAILURE, exit_status, print_message};
use super::printer::print;
use crate::error::{Error, Result, Stop};
use crate::storage::state_folder;
use crate::teach::course::{EXERCISES, Exercise, LESSONS, exercises_of};
use crate::wording::escape_controls;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("action").requires("exercise")))]
pub struct Arguments {
    /// The exercise to show or answer, such as 1a [default: list them all]
    #[arg(value_parser = find_exercise)]
    exercise: Option<&'static Exercise>,
    /// Check the answer in this file
    #[arg(group = "action")]
    file: Option<PathBuf>,
    /// Check this answer
    #[arg(short = 'e', value_name = "SCRIPT", group = "action", allow_hyphen_values = true)]
    text: Option<String>,
    /// Give a hint; --hint 2 gives more away
    #[arg(long, value_name = "N", group = "action", num_args = 0..=1, default_missing_value = "1")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=2))]
    hint: Option<u8>,
    /// Show a solution
    #[arg(long, group = "action")]
    solution: bool,
    /// Write the exercise's input into the working folder, to try scripts on
    #[arg(long, group = "action")]
    data: bool,
}

fn find_exercise(name: &str) -> Result<&'static Exercise, &'static str> {
    let found = EXERCISES.iter().find(|exercise| exercise.name.eq_ignore_ascii_case(name));
    found.ok_or("exercises have names such as 1a, and `mrflow learn` lists them")
}

/// Gives the exit status.
pub fn main(arguments: &Arguments) -> Result<u8> {
    let Some(exercise) = arguments.exercise else { return Ok(exit_status(print_line(&list_exercises()))) };
    if arguments.file.is_some() || arguments.text.is_some() {
        let answer = ScriptArguments { file: arguments.file.clone(), text: arguments.text.clone() };
        return check_answer(exercise, &answer);
    }
    let [first_hint, second_hint] = exercise.hints;
    Ok(exit_status(match arguments.hint {
        Some(1) => print_line(&format!("{first_hint}\n\nFor more: mrflow learn {} --hint 2", exercise.name)),
        Some(_) => print_line(&format!("{first_hint}\n{second_hint}")),
        None if arguments.solution => print_line(exercise.solution),
        None if arguments.data => write_inputs(exercise),
        None => print_line(&describe_task(exercise)),
    }))
}

fn print_line(text: &str) -> Result<(), Stop> {
    print(format!("{text}\n"))
}

fn list_exercises() -> String {
    let is_solved = |exercise: &Exercise| solved_marker(exercise).is_some_and(|marker| marker.exists());
    let mut text = String::new();
    for (number, lesson) in (1..).zip(LESSONS) {
        text += &format!("{number}. {lesson}\n");
        for exercise in exercises_of(number) {
            let tick = if is_solved(exercise) { '✓' } else { ' ' };
            text += &format!("  {tick} {}  {}\n", exercise.name, exercise.title);
        }
    }
    format!("{text}\n{}", suggest(EXERCISES.iter().find(|exercise| !is_solved(exercise))))
}

fn suggest(next: Option<&Exercise>) -> String {
    match next {
        Some(exercise) => format!("Next: mrflow learn {}", exercise.name),
        None => "That was the last exercise.".into(),
    }
}

fn describe_task(exercise: &Exercise) -> String {
    let Exercise { name, title, task, .. } = exercise;
    let mut paragraphs = vec![format!("{name}. {title}"), task.to_string()];
    paragraphs.extend(exercise.requirement.map(|requirement| requirement.to_string()));
    paragraphs.extend(exercise.inputs.iter().map(|input| indent_under(input.name, input.shown)));
    paragraphs.push(indent_under("Expected", exercise.expected));
    paragraphs.push(format!("Answer:  mrflow learn {name} -e 'SCRIPT'   or   mrflow learn {name} FILE"));
    paragraphs.join("\n\n") + &format!("\nStuck?   mrflow learn {name} --hint")
}

/// Writes a label, and the text indented below it. Tabs are not escaped, because they separate fields.
fn indent_under(label: &str, text: &str) -> String {
    let text = if text.is_empty() { "(nothing)" } else { text };
    let mut paragraph = format!("{label}:");
    for line in text.lines() {
        paragraph += "\n    ";
        paragraph += &line.split('\t').map(escape_controls).collect::<Vec<_>>().join("\t");
    }
    paragraph
}

/// Checks an answer, and gives the exit status.
fn check_answer(exercise: &Exercise, answer: &ScriptArguments) -> Result<u8> {
    if let Some(mistake) = check::find_mistake(exercise, &answer.read()?)? {
        print_message(&mistake);
        return Ok(FAILURE);
    }
    if let Some(marker) = solved_marker(exercise) {
        // The answer is right even if the marker exists already, or cannot be written.
        let _ = write_new_file(&marker, "");
    }
    let next = suggest(EXERCISES.iter().find(|other| other.name > exercise.name));
    Ok(exit_status(print_line(&format!("Right, and on a second input too.\n{next}"))))
}

/// The path of an empty file that exists if the exercise is solved.
fn solved_marker(exercise: &Exercise) -> Option<PathBuf> {
    Some(state_folder()?.join("solved-v1").join(exercise.name))
}

fn write_inputs(exercise: &Exercise) -> Result<(), Stop> {
    for input in exercise.inputs {
        let is_there = fs::read(input.name).is_ok_and(|bytes| bytes == input.shown.as_bytes());
        if !is_there {
            write_new_file(Path::new(input.name), input.shown).map_err(|error| {
                error.with_help("no file is replaced: run this in an empty folder that you may write to")
            })?;
        }
        print_line(input.name)?;
    }
    Ok(())
}

/// Writes a file that does not exist yet, and makes the folders above it.
fn write_new_file(path: &Path, text: &str) -> Result<()> {
    let to_error = |error| Error::new(format!("cannot write {}: {error}", path.display()));
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(to_error)?;
    }
    fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(to_error)
}
