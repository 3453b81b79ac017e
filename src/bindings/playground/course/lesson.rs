//! The list of lessons, one lesson, and the glossary.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::markdown::{Author, Node, to_tree};
use crate::error::{Error, Result};
use crate::teach::course::{Exercise, LESSONS, Lesson, glossary};

#[derive(Serialize)]
pub struct LessonPage {
    text: Vec<Node>,
    files: BTreeMap<String, String>,
}

pub fn contents() -> Vec<Value> {
    let list_exercise = |exercise: &Exercise| json!({"name": exercise.name, "title": exercise.title});
    let list_lesson = |lesson: &Lesson| {
        let exercises: Vec<_> = lesson.exercises().map(list_exercise).collect();
        json!({"number": lesson.number, "title": lesson.title(), "exercises": exercises})
    };
    LESSONS.iter().map(list_lesson).collect()
}

pub fn describe(number: usize) -> Result<LessonPage> {
    let lesson = LESSONS.iter().find(|lesson| lesson.number == number);
    let lesson = lesson.ok_or_else(|| Error::new(format!("there is no lesson {number}")))?;
    // The page shows the title itself.
    let (_title, text) = lesson.markdown().split_once('\n').unwrap_or_default();
    Ok(LessonPage { text: to_tree(text, Author::Course), files: lesson.files().into_iter().collect() })
}

pub fn glossary() -> Vec<Value> {
    let describe = |term: glossary::Term| json!({"heading": term.heading, "definition": to_tree(term.definition, Author::Course)});
    glossary::terms().map(describe).collect()
}
