//! Draws errors for people, with the part of the script that they are about.

use std::io::{IsTerminal, Write};

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource, Report, Severity,
};

use crate::engine::Dropped;
use crate::error::{Error, printable};

/// The script that spans point into.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Source<'_> {
    /// For errors that are about no script.
    pub const NONE: Self = Self { name: "", text: "" };

    pub fn report(self, error: &Error) {
        say(&self.render(error, Severity::Error, wants_colour()));
    }

    pub fn report_dropped(self, dropped: &Dropped) {
        let examples: Vec<_> = dropped.examples.iter().map(Error::to_string).collect();
        let (rows, first) = if dropped.rows == 1 { ("row", "") } else { ("rows", "among them:\n") };
        let warning = Error::new(format!("`try` dropped {} {rows}", dropped.rows))
            .at(dropped.stage)
            .with_help(format!("{first}{}", examples.join("\n")));
        say(&self.render(&warning, Severity::Warning, wants_colour()));
    }

    pub fn render(self, error: &Error, severity: Severity, in_colour: bool) -> String {
        let safe = |text: &str| text.split('\n').map(printable).collect::<Vec<_>>().join("\n");
        let mut diagnostic = MietteDiagnostic::new(safe(&error.to_string())).with_severity(severity);
        diagnostic.help = error.help.as_deref().map(safe);
        let span = error
            .span
            .filter(|span| self.text.get(span.start..span.end).is_some() && !self.has_long_line(span.start));
        diagnostic.labels = span.map(|span| vec![LabeledSpan::underline(span.start..span.end)]);
        // One for one, so that the spans still fit.
        let text = self.text.replace(|char: char| char.is_ascii_control() && !"\t\n\r".contains(char), "?");
        let report = Report::new(diagnostic).with_source_code(NamedSource::new(safe(self.name), text));
        let theme = if in_colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let mut drawn = String::new();
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
        handler
            .render_report(&mut drawn, report.as_ref())
            .map_or_else(|_| safe(&error.to_string()), |()| drawn)
    }

    /// A generated line of many thousand characters is no help to look at, and miette cannot draw one.
    fn has_long_line(self, offset: usize) -> bool {
        const MAX_LENGTH: usize = 4000;
        let (before, after) = self.text.split_at(offset);
        before.rsplit('\n').take(2).chain(after.split('\n')).any(|line| line.len() > MAX_LENGTH)
    }
}

fn wants_colour() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic where that is closed.
pub fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text.trim_end());
}
