//! Checks an answer to an exercise, and puts the verdict into words for a terminal.

use super::indent_under;
use crate::cli::diagnostics::Reporter;
use crate::cli::signals::cancel_on_signal;
use crate::error::Result;
use crate::session::grading::Answer;
use crate::teach::course::Exercise;
use crate::teach::course::check::{Checker, Failure, Mistake};

/// Says what is wrong with an answer, or gives `None` if it is right. An error of the script is reported at once.
pub fn find_mistake(exercise: &Exercise, answer: &Answer) -> Result<Option<String>> {
    let checker = Checker { exercise, on_start: &|session| cancel_on_signal(session.cancel_flag()) };
    let Some(mistake) = checker.find_mistake(answer)? else { return Ok(None) };
    if let Some(problem) = mistake.problem() {
        Reporter::new(&problem.session).report(&problem.error);
    }
    Ok(Some(describe(exercise, &mistake)))
}

fn describe(exercise: &Exercise, mistake: &Mistake) -> String {
    let summary = mistake.summary();
    if let Mistake::OnShownInput(Failure::Error(_)) = mistake {
        let inputs = exercise.inputs.iter().map(|input| input.name).collect::<Vec<_>>().join(" and ");
        return format!(
            "{summary} The input is {inputs}, and `mrflow learn {}` shows the task.",
            exercise.name
        );
    }
    let mut paragraphs = vec![summary];
    if let Mistake::OnHiddenInput(_) = mistake {
        paragraphs.extend(exercise.inputs.iter().map(|input| indent_under(input.name, input.hidden)));
    }
    if let Some(difference) = mistake.difference() {
        paragraphs.push(indent_under("Expected", &difference.expected));
        paragraphs.push(indent_under("Your script gave", &difference.actual));
        paragraphs.extend(difference.remark.map(String::from));
    }
    paragraphs.join("\n\n")
}
