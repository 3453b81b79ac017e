//! Shows errors and warnings, with the part of the script that they are about, and chooses the exit status.

use std::io::{IsTerminal, Write};
use std::sync::Once;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report, Severity,
};

use crate::engine::Dropped;
use crate::error::{Error, Kind, Stop};
use crate::session::{Located, Origin, Session};
use crate::wording::{escape_controls, pluralize};

// The exit statuses. clap also uses 2 for wrong usage.
pub const SUCCESS: u8 = 0;
pub const FAILURE: u8 = 1;
pub const WRONG_USAGE: u8 = 2;
pub const INTERRUPTED: u8 = 130;

/// Of a longer chain of calls and `use`s, only the start and the end are shown.
const MAX_SHOWN_ORIGINS: usize = 8;

/// Reports the errors of a session, each in the script or library that it is about.
#[derive(Clone, Copy)]
pub struct Reporter<'a> {
    session: Option<&'a Session>,
}

impl<'a> Reporter<'a> {
    pub const WITHOUT_SCRIPT: Self = Self { session: None };

    pub fn new(session: &'a Session) -> Self {
        Self { session: Some(session) }
    }

    pub fn report(self, error: &Error) {
        print_message(&self.render(error, Severity::Error));
    }

    /// Reports the error that ends a command. It gives `status`, unless the cause was a signal.
    pub fn report_last(self, error: &Error, status: u8) -> u8 {
        if error.kind == Kind::Cancelled {
            report_cancelled();
            return INTERRUPTED;
        }
        self.report(error);
        status
    }

    pub fn warn_of_dropped_rows(self, dropped: &Dropped) {
        let examples: Vec<_> = dropped.examples.iter().map(Error::to_string).collect();
        let introduction = if dropped.rows == 1 { "" } else { "among them:\n" };
        let warning = Error::new(format!("`try` dropped {}", pluralize(dropped.rows, "row")))
            .at(dropped.stage)
            .with_help(format!("{introduction}{}", examples.join("\n")));
        self.warn(&warning);
    }

    pub fn warn(self, warning: &Error) {
        print_message(&self.render(warning, Severity::Warning));
    }

    pub fn note(self, note: &Error) {
        print_message(&self.render(note, Severity::Advice));
    }

    fn render(self, error: &Error, severity: Severity) -> String {
        let mut diagnostic = MietteDiagnostic::new(escape_lines(&error.to_string())).with_severity(severity);
        diagnostic.help = error.help.as_deref().map(escape_lines);
        let Some((session, span)) = self.session.zip(error.span) else { return draw(diagnostic, None) };
        let mut drawing = draw(diagnostic, session.sources().locate(span));

        let origins = session.origins(span);
        let left_out = MAX_SHOWN_ORIGINS / 2..origins.len().saturating_sub(MAX_SHOWN_ORIGINS / 2);
        for (index, origin) in origins.into_iter().enumerate() {
            if !left_out.contains(&index) {
                let message = match origin {
                    Origin::Call(_) => "called from here",
                    Origin::Use(_) => "that library is used here",
                };
                let note = MietteDiagnostic::new(message).with_severity(Severity::Advice);
                drawing += &draw(note, session.sources().locate(origin.span()));
            } else if index == left_out.start {
                drawing += &format!("  … and {}\n", pluralize(left_out.len(), "more place"));
            }
        }
        drawing
    }
}

/// Draws a message above the place that it is about.
fn draw(mut diagnostic: MietteDiagnostic, place: Option<Located>) -> String {
    let message = format!("{}\n", diagnostic.message);
    let report = match place {
        Some(Located { name, text, span, .. })
            if text.get(span.start..span.end).is_some() && !has_long_line(text, span.start) =>
        {
            diagnostic.labels = Some(vec![LabeledSpan::underline(span.start..span.end)]);
            // Each control character becomes one other byte, so that the spans stay right.
            let text = text.replace(|char: char| char.is_ascii_control() && !"\t\n\r".contains(char), "?");
            Report::new(diagnostic).with_source_code(NamedSource::new(escape_lines(name), text))
        }
        Some(place) => {
            diagnostic.message += &format!("\nin {}", escape_lines(&place.to_string()));
            Report::new(diagnostic)
        }
        None => Report::new(diagnostic),
    };
    let uses_colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let theme = if uses_colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
    let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
    let mut drawing = String::new();
    if handler.render_report(&mut drawing, report.as_ref()).is_ok() { drawing } else { message }
}

fn escape_lines(text: &str) -> String {
    text.split('\n').map(escape_controls).collect::<Vec<_>>().join("\n")
}

/// Whether miette might have to draw a generated line of many thousand characters, which it cannot do.
fn has_long_line(text: &str, offset: usize) -> bool {
    const MAX_LINE_BYTES: usize = 4000;
    let (before, after) = text.split_at(offset);
    before.rsplit('\n').take(2).chain(after.split('\n')).any(|line| line.len() > MAX_LINE_BYTES)
}

/// Gives the exit status of a command that runs no script, and reports its error if it has one.
pub fn exit_status(outcome: Result<(), Stop>) -> u8 {
    outcome.or_else(Stop::into_result).map_or_else(report_failure, |()| SUCCESS)
}

pub fn report_failure(error: Error) -> u8 {
    Reporter::WITHOUT_SCRIPT.report_last(&error, FAILURE)
}

/// Both the run and the thread that handles signals may call this, but it is said only once.
pub fn report_cancelled() {
    static REPORTED: Once = Once::new();
    REPORTED.call_once(|| print_message("cancelled"));
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn print_message(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text.trim_end());
}
