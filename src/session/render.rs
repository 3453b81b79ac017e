//! Draws errors and warnings, with the part of the script that they are about.

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report};

use super::{Located, Origin, Session};
use crate::error::Error;
use crate::wording::{escape_controls, pluralize};

/// Of a longer chain of calls and `use`s, only the start and the end are shown.
const MAX_SHOWN_ORIGINS: usize = 8;

/// Turns the errors of a session into text, each with the script or library that it is about.
#[derive(Clone, Copy)]
pub struct Renderer<'a> {
    pub session: Option<&'a Session>,
    /// Whether the text has a terminal's codes for colours.
    pub uses_colour: bool,
}

impl<'a> Renderer<'a> {
    pub fn error(self, error: &Error) -> String {
        self.render(error, miette::Severity::Error)
    }

    pub fn warning(self, warning: &Error) -> String {
        self.render(warning, miette::Severity::Warning)
    }

    pub fn note(self, note: &Error) -> String {
        self.render(note, miette::Severity::Advice)
    }

    fn render(self, error: &Error, severity: miette::Severity) -> String {
        let mut diagnostic = MietteDiagnostic::new(escape_lines(&error.to_string())).with_severity(severity);
        diagnostic.help = error.help.as_deref().map(escape_lines);
        let Some((session, span)) = self.session.zip(error.span) else { return self.draw(diagnostic, None) };
        let mut drawing = self.draw(diagnostic, session.sources().locate(span));

        let origins = session.origins(span);
        let left_out = MAX_SHOWN_ORIGINS / 2..origins.len().saturating_sub(MAX_SHOWN_ORIGINS / 2);
        for (index, origin) in origins.into_iter().enumerate() {
            if !left_out.contains(&index) {
                let message = match origin {
                    Origin::Call(_) => "called from here",
                    Origin::Use(_) => "that library is used here",
                };
                let note = MietteDiagnostic::new(message).with_severity(miette::Severity::Advice);
                drawing += &self.draw(note, session.sources().locate(origin.span()));
            } else if index == left_out.start {
                drawing += &format!("  … and {}\n", pluralize(left_out.len(), "more place"));
            }
        }
        drawing
    }

    /// Draws a message above the place that it is about.
    fn draw(self, mut diagnostic: MietteDiagnostic, place: Option<Located>) -> String {
        let message = format!("{}\n", diagnostic.message);
        let report = match place {
            Some(Located { name, text, span, .. })
                if text.get(span.start..span.end).is_some() && !has_long_line(text, span.start) =>
            {
                diagnostic.labels = Some(vec![LabeledSpan::underline(span.start..span.end)]);
                // Each control character becomes one other byte, so that the spans stay right.
                let text =
                    text.replace(|char: char| char.is_ascii_control() && !"\t\n\r".contains(char), "?");
                Report::new(diagnostic).with_source_code(NamedSource::new(escape_lines(name), text))
            }
            Some(place) => {
                diagnostic.message += &format!("\nin {}", escape_lines(&place.to_string()));
                Report::new(diagnostic)
            }
            None => Report::new(diagnostic),
        };
        let theme =
            if self.uses_colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
        let mut drawing = String::new();
        if handler.render_report(&mut drawing, report.as_ref()).is_ok() { drawing } else { message }
    }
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
