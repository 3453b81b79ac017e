//! Judges an answer by running it: on the input that the exercise shows, then on one that it does not.

use std::path::Path;
use std::{env, fs, io};

use super::course::{Demand, Exercise, Input};
use super::{labelled, write};
use crate::cli::arguments::Script;
use crate::cli::diagnostics::Source;
use crate::cli::interrupts::cancel_on_interrupt;
use crate::data::{Batch, Type};
use crate::error::{Error, Result};
use crate::formats::write_lines;
use crate::session::grading::{Demands, Rubric};
use crate::session::{Listener, Ran, Session, Settings};

/// Far more than any exercise expects. An answer that prints without end is stopped here.
const MAX_OUTPUT_BYTES: usize = 2000;

/// Stands before the name of each part, above its lines.
const PART_MARK: &str = "==> out/";

/// What a script printed and then what it stored in `out`, and how it went about it.
#[derive(Default)]
struct Attempt {
    output: Vec<u8>,
    has_dropped: bool,
    has_stored: bool,
}

/// What is wrong with an answer, if anything is.
pub fn complaint(exercise: &Exercise, answer: &Script) -> Result<Option<String>> {
    let explained = |error: Error| {
        Source { name: &answer.name, text: &answer.text }.report(&error);
    };
    let Ok(first) = attempt(exercise, |input| input.shown, &answer.text)?.map_err(explained) else {
        let names: Vec<_> = exercise.inputs.iter().map(|input| input.name).collect();
        let (names, name) = (names.join(" and "), exercise.name);
        return Ok(Some(format!("Not yet. The input is {names}, and `mrflow learn {name}` shows the task.")));
    };
    if let Some(difference) = first.difference(exercise.expected) {
        return Ok(Some(format!("Not yet.\n\n{difference}")));
    }

    let expected = attempt(exercise, |input| input.hidden, exercise.solution)??.text();
    let second = attempt(exercise, |input| input.hidden, &answer.text)?.map_err(explained);
    if let Some(difference) = second.map_or(Some(String::new()), |second| second.difference(&expected)) {
        let inputs: String =
            exercise.inputs.iter().map(|input| labelled(input.name, input.hidden) + "\n\n").collect();
        return Ok(Some(format!("Right for the example, but not for this input.\n\n{inputs}{difference}")));
    }

    let Some(demand) = exercise.demand else { return Ok(None) };
    let is_met = match demand {
        Demand::Try => first.has_dropped,
        Demand::Combiner | Demand::OneShuffle => {
            let combiner = matches!(demand, Demand::Combiner);
            let demands = Demands { combiner, most_shuffles: (!combiner).then_some(1) };
            let grade =
                |session: &mut Session| session.grade(&answer.text, &Rubric { demands, ..Rubric::default() });
            let marks = among_inputs(exercise, |input| input.shown, grade)?;
            marks.misses.into_iter().chain(marks.error).next().map(explained).is_none()
        }
    };
    Ok((!is_met).then(|| format!("The rows are right, but one thing is left. {demand}")))
}

/// The inner error is the script's own.
fn attempt(exercise: &Exercise, text_of: fn(&Input) -> &str, script: &str) -> Result<Result<Attempt>> {
    among_inputs(exercise, text_of, |session| {
        let mut attempt = Attempt::default();
        let outcome = session.run_with(script, &mut attempt, None);
        attempt.add_parts(Path::new("out"));
        if attempt.is_full() { Ok(attempt) } else { outcome.map(|()| attempt) }
    })
}

/// Does `work` in a temporary working folder that holds the inputs, and that scripts cannot leave.
fn among_inputs<T>(
    exercise: &Exercise,
    text_of: fn(&Input) -> &str,
    work: impl FnOnce(&mut Session) -> T,
) -> Result<T> {
    let failed = |error: io::Error| Error::new(format!("cannot use a temporary folder: {error}"));
    let folder = tempfile::tempdir().map_err(failed)?;
    for input in exercise.inputs {
        write(&folder.path().join(input.name), text_of(input), true)?;
    }
    let sandbox = Some(folder.path().canonicalize().map_err(failed)?);
    let mut session = Session::new(Settings { sandbox, ..Settings::default() })?;
    cancel_on_interrupt(&session);

    let before = env::current_dir().map_err(failed)?;
    env::set_current_dir(folder.path()).map_err(failed)?;
    let outcome = work(&mut session);
    // Windows cannot remove the folder while it is the working one.
    env::set_current_dir(before).map_err(failed)?;
    Ok(outcome)
}

impl Attempt {
    fn add_parts(&mut self, folder: &Path) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        for name in names.iter().filter(|name| !name.starts_with(['_', '.'])) {
            self.output.extend(format!("{PART_MARK}{name} <==\n").bytes());
            self.output.extend(fs::read(folder.join(name)).unwrap_or_default());
            if self.is_full() {
                break;
            }
        }
    }

    fn is_full(&self) -> bool {
        self.output.len() > MAX_OUTPUT_BYTES
    }

    fn text(&self) -> String {
        let start = String::from_utf8_lossy(&self.output[..self.output.len().min(MAX_OUTPUT_BYTES)]);
        format!("{start}{}", if self.is_full() { "…" } else { "" })
    }

    fn difference(&self, expected: &str) -> Option<String> {
        let text = self.text();
        let [got, wanted] = [text.as_str(), expected].map(|text| {
            let mut lines: Vec<_> = text.lines().collect();
            lines.sort_unstable();
            lines
        });
        let remark = match (expected.starts_with(PART_MARK), text.contains(PART_MARK)) {
            (true, false) => "\n\nEnd the script with `store \"out\"`.",
            (false, _) if self.has_stored => "\n\nLeave out `store`: this exercise wants the rows printed.",
            _ if got == wanted => "\n\nThe lines are right, but not their places.",
            _ => "",
        };
        (text != expected).then(|| {
            format!("{}\n\n{}{remark}", labelled("Expected", expected), labelled("Your script gave", &text))
        })
    }
}

impl Listener for Attempt {
    fn table(&mut self, _: Vec<(String, Type)>) {}

    fn rows(&mut self, rows: &Batch) -> Result<()> {
        write_lines(&mut self.output, rows)?;
        if self.is_full() { Err(Error::enough()) } else { Ok(()) }
    }

    fn ran(&mut self, ran: Ran) -> Result<()> {
        self.has_stored |= ran.stored.is_some();
        self.has_dropped |= !ran.report.dropped.is_empty();
        Ok(())
    }
}
