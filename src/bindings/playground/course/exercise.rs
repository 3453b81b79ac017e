//! Shows an exercise, and checks an answer to it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::markdown::{Author, Node, to_tree};
use super::wording::{to_problem, without_commands};
use crate::error::{Error, Result};
use crate::session::grading::Answer;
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
            "error": mistake.problem().map(|problem| to_problem(&problem.error, &problem.session)),
            "difference": mistake.difference().map(|difference| json!({
                "expected": difference.expected,
                "actual": difference.actual,
                "remark": difference.remark.map(to_text),
            })),
        })
    }))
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
