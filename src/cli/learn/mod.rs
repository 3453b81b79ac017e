//! `mrflow learn`: the lessons of the course, and its exercises with their data, hints and a check of the answer.
//! It does the same for a teacher's assignment.

mod assignment;
mod check;
mod lesson;

use std::fs;
use std::path::{Path, PathBuf};

use super::arguments::ScriptArguments;
use super::diagnostics::{FAILURE, exit_status, print_message};
use super::printer::print;
use crate::error::{Result, Stop};
use crate::session::grading::files::write_new_file;
use crate::session::grading::{Answer, disk};
use crate::storage::state_folder;
use crate::teach::course::{EXERCISES, Exercise, LESSONS, Lesson, markdown_to_text};
use crate::wording::escape_controls;

const COMMANDS: &str = "\
mrflow learn 1          shows a lesson; add `| more` to read it page by page
mrflow learn 1 --data   writes the files of its examples into this folder
mrflow learn 1a         shows an exercise
mrflow learn glossary   explains the terms";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("action").requires("exercise")))]
pub struct Arguments {
    /// A lesson such as 3, an exercise such as 3a, `glossary`, or the folder of an assignment [default: list the course]
    #[arg(value_parser = find_subject)]
    exercise: Option<Subject>,
    /// Check the answer in this file
    #[arg(group = "action")]
    file: Option<PathBuf>,
    /// Check this answer
    #[arg(short = 'e', value_name = "SCRIPT", group = "action", allow_hyphen_values = true)]
    text: Option<String>,
    /// Give a hint; --hint 2 gives a second one
    #[arg(long, value_name = "N", group = "action", num_args = 0..=1, default_missing_value = "1")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=2))]
    hint: Option<u8>,
    /// Show a solution
    #[arg(long, group = "action")]
    solution: bool,
    /// Write the input files of the lesson or exercise into the working folder, to try scripts on
    #[arg(long, group = "action")]
    data: bool,
}

/// What the student works on.
#[derive(Clone)]
enum Subject {
    Lesson(&'static Lesson),
    Glossary,
    Exercise(&'static Exercise),
    Assignment(PathBuf),
}

fn find_subject(name: &str) -> Result<Subject, &'static str> {
    if let Some(lesson) = LESSONS.iter().find(|lesson| lesson.number.to_string() == name) {
        return Ok(Subject::Lesson(lesson));
    }
    match EXERCISES.iter().find(|exercise| exercise.name.eq_ignore_ascii_case(name)) {
        Some(exercise) => Ok(Subject::Exercise(exercise)),
        None if name == "glossary" => Ok(Subject::Glossary),
        None if Path::new(name).is_dir() => Ok(Subject::Assignment(name.into())),
        None => Err("this is not a lesson, an exercise or the folder of an assignment; \
                     `mrflow learn` lists the lessons, such as 1, and the exercises, such as 1a"),
    }
}

impl Arguments {
    fn needs_exercise(&self) -> bool {
        self.answer().is_some() || self.hint.is_some() || self.solution
    }

    fn answer(&self) -> Option<ScriptArguments> {
        let is_given = self.file.is_some() || self.text.is_some();
        is_given.then(|| ScriptArguments { file: self.file.clone(), text: self.text.clone() })
    }
}

/// Gives the exit status.
pub fn main(arguments: &Arguments) -> Result<u8> {
    match &arguments.exercise {
        None => Ok(exit_status(print_line(&list_course()))),
        Some(Subject::Lesson(lesson)) => lesson::work_on(lesson, arguments),
        Some(Subject::Glossary) => lesson::show_glossary(arguments),
        Some(Subject::Exercise(exercise)) => work_on_exercise(exercise, arguments),
        Some(Subject::Assignment(folder)) => assignment::work_on(folder, arguments),
    }
}

fn work_on_exercise(exercise: &Exercise, arguments: &Arguments) -> Result<u8> {
    if let Some(answer) = arguments.answer() {
        return check_answer(exercise, &answer);
    }
    let [first_hint, second_hint] = exercise.hints.map(markdown_to_text);
    Ok(exit_status(match arguments.hint {
        Some(1) => print_line(&format!("{first_hint}\n\nFor more: mrflow learn {} --hint 2", exercise.name)),
        Some(_) => print_line(&format!("{first_hint}\n\n{second_hint}")),
        None if arguments.solution => print_line(exercise.solution),
        None if arguments.data => write_inputs(exercise),
        None => print_line(&describe_task(exercise)),
    }))
}

fn print_line(text: &str) -> Result<(), Stop> {
    print(format!("{text}\n"))
}

fn list_course() -> String {
    let mut text = String::new();
    for lesson in &LESSONS {
        text += &format!("Lesson {}: {}\n", lesson.number, lesson.title());
        for exercise in lesson.exercises() {
            let tick = if is_solved(exercise) { '✓' } else { ' ' };
            text += &format!("  {tick} {:>3}  {}\n", exercise.name, exercise.title);
        }
    }
    format!("{text}\n{COMMANDS}\n\n{}", suggest(EXERCISES.iter().find(|exercise| !is_solved(exercise))))
}

/// Before the first exercise of a lesson comes the lesson itself.
fn suggest(next: Option<&Exercise>) -> String {
    match next {
        Some(exercise) if exercise.name.ends_with('a') => format!("Next: mrflow learn {}", exercise.lesson()),
        Some(exercise) => format!("Next: mrflow learn {}", exercise.name),
        None => "That was the last exercise.".into(),
    }
}

fn describe_task(exercise: &Exercise) -> String {
    let Exercise { name, title, task, .. } = exercise;
    let mut paragraphs = vec![format!("{name}. {title}"), markdown_to_text(task)];
    paragraphs.extend(exercise.requirement.map(|requirement| requirement.to_string()));
    paragraphs.extend(exercise.inputs.iter().map(|input| indent_under(input.name, input.shown)));
    paragraphs.push(indent_under("Expected", exercise.expected));
    paragraphs.push(format!(
        "Lesson:  mrflow learn {}\n\
         Data:    mrflow learn {name} --data\n\
         Answer:  mrflow learn {name} -e 'SCRIPT'   or   mrflow learn {name} FILE\n\
         Hint:    mrflow learn {name} --hint",
        exercise.lesson()
    ));
    paragraphs.join("\n\n")
}

/// Writes a label, and the text indented below it.
fn indent_under(label: &str, text: &str) -> String {
    let text = if text.is_empty() { "(nothing)" } else { text };
    let mut paragraph = format!("{label}:");
    for line in text.lines() {
        paragraph += "\n    ";
        paragraph += &escape_line(line);
    }
    paragraph
}

/// Escapes control characters. Tabs stay, because they separate fields.
fn escape_line(line: &str) -> String {
    line.split('\t').map(escape_controls).collect::<Vec<_>>().join("\t")
}

/// The answer is on the student's own computer, so it may use any library there.
fn read_answer(answer: &ScriptArguments) -> Result<Answer> {
    Ok(Answer::new(disk(), &answer.read()?, |_| true))
}

/// Checks an answer, and gives the exit status.
fn check_answer(exercise: &Exercise, answer: &ScriptArguments) -> Result<u8> {
    if let Some(mistake) = check::find_mistake(exercise, &read_answer(answer)?)? {
        print_message(&mistake);
        return Ok(FAILURE);
    }
    if let Some(marker) = solved_marker(exercise) {
        // The answer is right even if the marker exists already, or cannot be written.
        let _ = write_new_file(disk(), &marker, "");
    }
    let next = suggest(EXERCISES.iter().skip_while(|other| other.name != exercise.name).nth(1));
    Ok(exit_status(print_line(&format!("Right, and on a second input too.\n{next}"))))
}

fn is_solved(exercise: &Exercise) -> bool {
    solved_marker(exercise).is_some_and(|marker| marker.exists())
}

/// The path of an empty file that exists if the exercise is solved.
fn solved_marker(exercise: &Exercise) -> Option<PathBuf> {
    Some(state_folder()?.join("solved-v1").join(exercise.name))
}

fn write_inputs(exercise: &Exercise) -> Result<(), Stop> {
    exercise.inputs.iter().try_for_each(|input| write_input(Path::new(input.name), input.shown.as_bytes()))
}

/// Writes one input file for `--data`, unless it is there already, and prints its name.
fn write_input(path: &Path, content: &[u8]) -> Result<(), Stop> {
    if !fs::read(path).is_ok_and(|bytes| bytes == content) {
        write_new_file(disk(), path, content).map_err(|error| {
            error.with_help("no file is replaced: run this in an empty folder that you may write to")
        })?;
    }
    print_line(&escape_controls(&path.to_string_lossy()))
}
