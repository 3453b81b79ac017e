//! Shows an exercise, and checks an answer to it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::markdown::{Author, Node, to_tree};
use super::wording::without_commands;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::session::grading::Answer;
use crate::session::render::Renderer;
use crate::teach::course::check::{Checker, Mistake};
use crate::teach::course::{EXERCISES, Exercise, ExerciseInput};

#[derive(Serialize)]
pub struct ExercisePage {
    title: &'static str,
    lesson: usize,
    task: Vec<Node>,
    requirement: Option<Vec<Node>>,
    inputs: BTreeMap<&'static str, &'static str>,
    expected: &'static str,
    hints: [Vec<Node>; 2],
    solution: &'static str,
}

pub fn describe(name: &str) -> Result<ExercisePage> {
    let exercise = find(name)?;
    Ok(ExercisePage {
        title: exercise.title,
        lesson: exercise.lesson(),
        task: to_text(exercise.task),
        requirement: exercise.requirement.map(|requirement| to_text(&requirement.to_string())),
        inputs: inputs_of(exercise, |input| input.shown),
        expected: exercise.expected,
        hints: exercise.hints.map(to_text),
        solution: exercise.solution,
    })
}

/// Gives `None` if the answer is right.
pub fn check(name: &str, answer: &Answer) -> Result<Option<Value>> {
    let exercise = find(name)?;
    // Stop ends the whole engine, so no run needs to be cancelled.
    let mistake = Checker { exercise, on_start: &|_| {} }.find_mistake(answer)?;
    Ok(mistake.map(|mistake| {
        let is_hidden = matches!(mistake, Mistake::OnHiddenInput(_));
        json!({
            "summary": to_text(&mistake.summary()),
            "inputs": is_hidden.then(|| inputs_of(exercise, |input| input.hidden)),
            "error": mistake.problem().map(|problem| draw(&problem.session, &problem.error)),
            "difference": mistake.difference().map(|difference| json!({
                "expected": difference.expected,
                "actual": difference.actual,
                "remark": difference.remark.map(to_text),
            })),
        })
    }))
}

pub fn draw(session: &Session, error: &Error) -> String {
    let error = match &error.help {
        Some(help) => error.clone().with_help(without_commands(help)),
        None => error.clone(),
    };
    Renderer { session: Some(session), uses_colour: false }.error(&error)
}

fn find(name: &str) -> Result<&'static Exercise> {
    let exercise = EXERCISES.iter().find(|exercise| exercise.name == name);
    exercise.ok_or_else(|| Error::new(format!("there is no exercise {name}")))
}

fn to_text(markdown: &str) -> Vec<Node> {
    to_tree(&without_commands(markdown), Author::Course)
}

fn inputs_of(
    exercise: &Exercise,
    content: fn(&ExerciseInput) -> &'static str,
) -> BTreeMap<&'static str, &'static str> {
    exercise.inputs.iter().map(|input| (input.name, content(input))).collect()
}
