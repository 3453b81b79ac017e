//! The playground has no commands. So where a hint or a message names one, it gets the name of a control instead.

use crate::bindings::playground::problem::Problem;
use crate::error::Error;
use crate::session::Session;

const CONTROLS: [(&str, &str); 4] = [
    ("`mrflow explain`", "tab Plan"),
    ("`mrflow trace`", "tab Trace"),
    ("`mrflow trace --cost`", "button Cost"),
    ("`mrflow run --counters`", "list of counters below the result"),
];

pub fn without_commands(text: &str) -> String {
    CONTROLS.iter().fold(text.into(), |text, (command, control)| {
        text.replace(&format!(". {command}"), &format!(". The {control}"))
            .replace(command, &format!("the {control}"))
    })
}

pub fn to_problem(error: &Error, session: &Session) -> Problem {
    match &error.help {
        Some(help) => Problem::error(&error.clone().with_help(without_commands(help)), session),
        None => Problem::error(error, session),
    }
}
