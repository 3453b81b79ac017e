//! `mrflow check`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::arguments::{EngineArguments, ScriptArguments};
use super::diagnostics::{FAILURE, Reporter, SUCCESS, WRONG_USAGE, print_message, report_failure};
use super::printer::print;
use super::run::open_script;
use crate::error::{Error, Result, Span, Stop};
use crate::session::{Code, Diagnosis, Diagnostic, Located, Origin, ScriptFile, Session, Severity};
use crate::wording::pluralize;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The files of the scripts, or - for standard input
    #[arg(value_name = "FILE", required_unless_present = "text")]
    files: Vec<PathBuf>,
    /// The script itself
    #[arg(short = 'e', value_name = "SCRIPT", allow_hyphen_values = true, conflicts_with = "files")]
    text: Option<String>,
    /// Print the errors, warnings and notes as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArguments,
}

pub fn main(arguments: &Arguments) -> u8 {
    let mut report = Report { is_json: arguments.json, ..Report::default() };
    match check_all(arguments, &mut report).and_then(|()| report.finish()) {
        Err(error) => report_failure(error),
        Ok(()) if report.has_wrong_usage => WRONG_USAGE,
        Ok(()) if report.count(Severity::Error) > 0 => FAILURE,
        Ok(()) => SUCCESS,
    }
}

fn check_all(arguments: &Arguments, report: &mut Report) -> Result<()> {
    let files = arguments.files.iter().map(|file| ScriptArguments { file: Some(file.clone()), text: None });
    let text = arguments.text.iter().map(|text| ScriptArguments { file: None, text: Some(text.clone()) });
    let mut declared = Vec::new();
    for script in files.chain(text) {
        match open_script(&script, &arguments.engine) {
            Ok((mut session, script)) => {
                if arguments.files.len() > 1 {
                    declared.push(declared_parameters(&session, &script));
                } else if let Err(error) = session.check_parameters(&script.text) {
                    report.add_wrong_usage(Some(&script.name), &error);
                }
                session.expect_last_script();
                let diagnosis = session.diagnose(&script.text)?;
                report.add(&session, &diagnosis);
            }
            Err(error) => report.add_wrong_usage(script.file.as_ref().and_then(|file| file.to_str()), &error),
        }
    }
    // Of several scripts, one that has the `param` is enough.
    for (name, _) in arguments.engine.parameters.iter().filter(|_| !declared.is_empty()) {
        if declared.iter().all(|names| names.as_ref().is_some_and(|names| !names.contains(name))) {
            let help = "`--help` after a script's name lists its parameters";
            report.add_wrong_usage(
                None,
                &Error::new(format!("no script has a parameter `{name}`")).with_help(help),
            );
        }
    }
    Ok(())
}

/// It is `None` if the script has a mistake that hides them.
fn declared_parameters(session: &Session, script: &ScriptFile) -> Option<Vec<String>> {
    Some(session.parameters(&script.text).ok()?.into_iter().map(|parameter| parameter.name).collect())
}

#[derive(Default)]
struct Report {
    is_json: bool,
    /// Each diagnostic so far, as JSON.
    entries: Vec<Value>,
    /// The real file, the place and the code of each. Several scripts may use one library.
    seen: hashbrown::HashSet<(PathBuf, Span, Code)>,
    unchecked: usize,
    has_wrong_usage: bool,
}

impl Report {
    fn add(&mut self, session: &Session, diagnosis: &Diagnosis) {
        let reporter = Reporter::new(session);
        for Diagnostic { code, error } in &diagnosis.diagnostics {
            let span = error.span.unwrap_or_default();
            let Some(place) = session.sources().locate(span) else { continue };
            let file = place.path.and_then(|path| path.canonicalize().ok()).unwrap_or(place.name.into());
            if !self.seen.insert((file, place.span, *code)) {
                continue;
            }
            let caller = |origin: Origin| {
                let kind = if matches!(origin, Origin::Call(_)) { "call" } else { "use" };
                Some(with_place(session.sources().locate(origin.span())?, json!({ "kind": kind })))
            };
            let callers = session.origins(span).into_iter().filter_map(caller).collect();
            self.entries.push(with_place(place, entry(*code, error, callers)));
            match code.severity() {
                _ if self.is_json => {}
                Severity::Error => reporter.report(error),
                Severity::Warning => reporter.warn(error),
                Severity::Note => reporter.note(error),
            }
        }
        self.unchecked += diagnosis.unchecked;
    }

    fn add_wrong_usage(&mut self, file: Option<&str>, error: &Error) {
        let place = json!({ "file": file, "line": null, "column": null, "end": null });
        self.entries.push(joined(place, entry(Code::Usage, error, Vec::new())));
        self.has_wrong_usage = true;
        if !self.is_json {
            Reporter::WITHOUT_SCRIPT.report(error);
        }
    }

    fn count(&self, severity: Severity) -> usize {
        self.entries.iter().filter(|entry| entry["severity"] == severity.name()).count()
    }

    fn finish(&self) -> Result<()> {
        if self.is_json {
            let document = json!({ "version": 1, "diagnostics": self.entries, "unchecked": self.unchecked });
            return print(format!("{document:#}\n")).or_else(Stop::into_result);
        }
        if self.entries.len() > 1 {
            let counts = [Severity::Error, Severity::Warning, Severity::Note]
                .map(|severity| (self.count(severity), severity));
            let counts = counts.iter().filter(|(count, _)| *count > 0);
            let counts: Vec<_> = counts.map(|(count, severity)| pluralize(count, severity.name())).collect();
            print_message(&counts.join(", "));
        }
        if self.unchecked > 0 {
            let verdict = if self.count(Severity::Error) == 0 { "no mistakes found; " } else { "" };
            print_message(&format!(
                "{verdict}statements that were not checked, because they load the output of an earlier statement: {}",
                self.unchecked
            ));
        }
        Ok(())
    }
}

fn entry(code: Code, error: &Error, callers: Vec<Value>) -> Value {
    json!({
        "severity": code.severity().name(),
        "code": code.name(),
        "message": error.to_string(),
        "help": error.help,
        "callers": callers,
    })
}

fn with_place(start: Located, rest: Value) -> Value {
    let end = Located { span: Span::new(start.span.end, start.span.end), ..start };
    let place = json!({
        "file": start.name,
        "line": start.line(),
        "column": start.column(),
        "end": { "line": end.line(), "column": end.column() },
    });
    joined(place, rest)
}

/// The members of two objects.
fn joined(first: Value, second: Value) -> Value {
    [first, second].into_iter().filter_map(|object| object.as_object().cloned()).flatten().collect()
}
