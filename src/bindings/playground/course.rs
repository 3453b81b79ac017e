//! The course and assignments in the playground. `course/protocol.ts` has the same types for the page.
//!
//! The engine remembers nothing from one request to the next, because Stop ends it at any moment.

mod assignment;
mod cost;
mod exercise;
mod folder;
mod lesson;
mod markdown;
mod wording;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::folder::Folder;
use crate::error::{Error, Result};
use crate::session::ScriptFile;
use crate::session::grading::Answer;
use crate::storage::MemoryFileSystem;

/// What messages call the student's script. Its libraries are among the student's files.
const SCRIPT_NAME: &str = "script.mr";

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
enum Request {
    Contents,
    Lesson {
        number: usize,
    },
    Glossary,
    Exercise {
        name: String,
    },
    CheckExercise {
        name: String,
        script: String,
    },
    Cost {
        script: String,
        files: Folder,
        options: cost::Options,
    },
    /// It does nothing. When it is answered, the engine has started and has no other job.
    Ready,
    SecondsToOpen {
        folder: Folder,
    },
    OpenAssignment {
        folder: Folder,
    },
    CheckCase {
        handout: Folder,
        position: usize,
        script: String,
    },
}

/// Answers a request of the page's course. `files` are the student's own.
pub fn answer(request: Value, files: &Arc<MemoryFileSystem>) -> Result<Value> {
    let to_answer =
        |text| Answer::new(&**files, &ScriptFile { name: SCRIPT_NAME.into(), path: None, text }, |_| true);
    match serde_json::from_value(request).map_err(|error| Error::internal(error.to_string()))? {
        Request::Contents => to_json(lesson::contents()),
        Request::Lesson { number } => to_json(lesson::describe(number)?),
        Request::Glossary => to_json(lesson::glossary()),
        Request::Exercise { name } => to_json(exercise::describe(&name)?),
        Request::CheckExercise { name, script } => to_json(exercise::check(&name, &to_answer(script))?),
        Request::Cost { script, files, options } => {
            to_json(cost::measure(&to_answer(script), files, options)?)
        }
        Request::Ready => Ok(Value::Null),
        Request::SecondsToOpen { folder } => to_json(assignment::seconds_to_open(folder)?),
        Request::OpenAssignment { folder } => to_json(assignment::open(folder)?),
        Request::CheckCase { handout, position, script } => {
            to_json(assignment::check_case(handout, position, &to_answer(script))?)
        }
    }
}

fn to_json(answer: impl Serialize) -> Result<Value> {
    serde_json::to_value(answer).map_err(|error| Error::internal(error.to_string()))
}
