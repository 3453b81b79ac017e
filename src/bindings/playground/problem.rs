//! Errors, warnings and notes, as the page gets them.

use serde::Serialize;

use super::offsets::PageSpan;
use crate::error::{Error, Span};
use crate::session::render::Renderer;
use crate::session::{Session, Severity};

const HELP_FIXED_MEMORY: &str =
    "`--memory` is an option of the `mrflow` command; the memory of the playground is fixed";

#[derive(Serialize)]
pub struct Problem {
    severity: &'static str,
    message: String,
    help: Option<String>,
    pub span: Option<PageSpan>,
    rendered: String,
}

impl Problem {
    /// Without a session, the problem has no place.
    pub fn new(error: &Error, severity: Severity, session: Option<&Session>) -> Self {
        let mut error = error.clone();
        if error.help.as_ref().is_some_and(|help| help.contains("`--memory`")) {
            let lines: Vec<_> = error.help.as_deref().into_iter().chain([HELP_FIXED_MEMORY]).collect();
            error = error.clone().with_help(lines.join("\n"));
        }
        let renderer = Renderer { session, uses_colour: false };
        let rendered = match severity {
            Severity::Error => renderer.error(&error),
            Severity::Warning => renderer.warning(&error),
            Severity::Note => renderer.note(&error),
        };
        Self {
            severity: severity.name(),
            message: error.to_string(),
            help: error.help.clone(),
            span: session.zip(error.span).and_then(|(session, span)| span_in_script(session, span)),
            rendered: rendered.trim_end().into(),
        }
    }

    pub fn error(error: &Error, session: &Session) -> Self {
        Self::new(error, Severity::Error, Some(session))
    }

    pub fn warning(warning: &Error, session: &Session) -> Self {
        Self::new(warning, Severity::Warning, Some(session))
    }
}

/// The place in the page's script that a span of the session is in, or was reached from.
pub fn span_in_script(session: &Session, span: Span) -> Option<PageSpan> {
    session.place_in_script(span).map(|place| PageSpan::new(place.text, place.span))
}
