//! `mrflow learn`: the exercises of the book's course, with their data, hints and a check of the answer.

mod check;
pub mod course;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use self::course::{EXERCISES, Exercise, LESSONS};
use super::FAILED;
use super::arguments::{Script, ScriptArguments};
use super::diagnostics::say;
use super::manual::status;
use super::printer::print;
use crate::error::{Error, Result, printable};
use crate::formats::state_folder;

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("action").requires("exercise")))]
pub struct Arguments {
    /// The exercise to show or answer, such as 1a [default: list them all]
    #[arg(value_parser = find)]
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

fn find(name: &str) -> Result<&'static Exercise, &'static str> {
    let found = EXERCISES.iter().find(|exercise| exercise.name.eq_ignore_ascii_case(name));
    found.ok_or("exercises have names such as 1a, and `mrflow learn` lists them")
}

pub fn main(arguments: &Arguments) -> u8 {
    let Some(exercise) = arguments.exercise else { return status(show(&list())) };
    if arguments.file.is_some() || arguments.text.is_some() {
        let script = ScriptArguments { file: arguments.file.clone(), text: arguments.text.clone() }.read();
        return script
            .and_then(|script| answer(exercise, &script))
            .unwrap_or_else(|error| status(Err(error)));
    }
    status(match arguments.hint {
        Some(1) => {
            show(&format!("{}\n\nFor more: mrflow learn {} --hint 2", exercise.hints[0], exercise.name))
        }
        Some(_) => show(&exercise.hints.join("\n")),
        None if arguments.solution => show(exercise.solution),
        None if arguments.data => write_data(exercise),
        None => show(&task(exercise)),
    })
}

fn show(text: &str) -> Result<()> {
    print(format!("{text}\n").as_bytes())
}

fn list() -> String {
    let mut lines = Vec::new();
    for (number, lesson) in (1..).zip(LESSONS) {
        lines.push(format!("{number}. {lesson}"));
        lines.extend(course::exercises_of(number).map(|exercise| {
            format!("  {} {}  {}", if is_solved(exercise) { '✓' } else { ' ' }, exercise.name, exercise.title)
        }));
    }
    format!("{}\n\n{}", lines.join("\n"), next_step(|exercise| !is_solved(exercise)))
}

fn next_step(is_due: impl Fn(&Exercise) -> bool) -> String {
    EXERCISES.iter().find(|exercise| is_due(exercise)).map_or_else(
        || "That was the last exercise.".into(),
        |exercise| format!("Next: mrflow learn {}", exercise.name),
    )
}

fn task(exercise: &Exercise) -> String {
    let Exercise { name, title, task, .. } = exercise;
    let mut parts = vec![format!("{name}. {title}"), task.to_string()];
    parts.extend(exercise.demand.map(|demand| demand.to_string()));
    parts.extend(exercise.inputs.iter().map(|input| labelled(input.name, input.shown)));
    parts.push(labelled("Expected", exercise.expected));
    parts.push(format!("Answer:  mrflow learn {name} -e 'SCRIPT'   or   mrflow learn {name} FILE"));
    parts.join("\n\n") + &format!("\nStuck?   mrflow learn {name} --hint")
}

/// A label with the text indented below it. Tabs stay, since they separate fields.
fn labelled(label: &str, text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    let text = if text.is_empty() { "(nothing)" } else { text };
    text.lines().fold(format!("{label}:"), |shown, next| format!("{shown}\n    {}", line(next)))
}

/// Checks an answer, and gives the exit status.
fn answer(exercise: &Exercise, script: &Script) -> Result<u8> {
    // The check works in another folder, from which a relative MRFLOW_HOME would be lost.
    let mark = mark_of(exercise).and_then(|path| std::path::absolute(path).ok());
    if let Some(complaint) = check::complaint(exercise, script)? {
        say(&complaint);
        return Ok(FAILED);
    }
    // A tick that cannot be saved does not make the answer wrong.
    let _ = mark.map(|mark| write(&mark, "", false));
    let next = next_step(|other| other.name > exercise.name);
    Ok(status(show(&format!("Right, and on a second input too.\n{next}"))))
}

/// An empty file whose presence says that the exercise is solved.
fn mark_of(exercise: &Exercise) -> Option<PathBuf> {
    Some(state_folder()?.join("solved-v1").join(exercise.name))
}

fn is_solved(exercise: &Exercise) -> bool {
    mark_of(exercise).is_some_and(|mark| mark.exists())
}

fn write_data(exercise: &Exercise) -> Result<()> {
    for input in exercise.inputs {
        let is_there = fs::read(input.name).is_ok_and(|bytes| bytes == input.shown.as_bytes());
        if !is_there {
            write(Path::new(input.name), input.shown, true).map_err(|error| {
                error.with_help("no file is replaced: run this in an empty folder that you may write to")
            })?;
        }
        show(input.name)?;
    }
    Ok(())
}

fn write(path: &Path, text: &str, must_be_new: bool) -> Result<()> {
    let mut options = fs::File::options();
    options.write(true).create(true).create_new(must_be_new);
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| options.open(path)?.write_all(text.as_bytes()))
        .map_err(|error| Error::new(format!("cannot write {}: {error}", path.display())))
}
