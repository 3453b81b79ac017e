//! Puts each diagnostic of a script at a place in that script, even if its cause is in a library.

use std::path::Path;
use std::sync::Arc;

use super::catalog::{EditorCatalog, LargeInputs};
use super::document::Document;
use super::navigation::FileSpan;
use super::workspace::Workspace;
use crate::error::{Error, Result, Span};
use crate::session::{Code, Diagnostic, Located, Origin, Session};

pub struct Report {
    pub problems: Vec<Problem>,
    catalog: Arc<EditorCatalog>,
}

pub struct Problem {
    pub code: Code,
    /// It gives the message and the help.
    pub error: Error,
    /// The part of the script to mark. For a mistake in a library, that is the call or the `use` that leads to it.
    pub span: Span,
    /// The other places that belong to it, each with a few words.
    pub related: Vec<(FileSpan, String)>,
}

impl Report {
    /// Whether a library or an input has changed on the disk since the report was made.
    pub fn is_outdated(&self) -> bool {
        self.catalog.has_changed()
    }
}

impl Workspace {
    pub fn diagnose(&self, document: &Document) -> Result<Report> {
        let (mut session, catalog) = self.session(document, LargeInputs::AreUnknown)?;
        let diagnosis = session.diagnose_in_editor(&document.text, catalog.clone())?;
        let problems = diagnosis.diagnostics.into_iter().map(|diagnostic| problem(diagnostic, &session));
        Ok(Report { problems: problems.collect(), catalog })
    }
}

fn problem(Diagnostic { code, mut error }: Diagnostic, session: &Session) -> Problem {
    let cause = error.span.unwrap_or_default();
    let mut related = Vec::new();
    if let Some(place) = session.place_in_library(cause) {
        let place = file_span(place);
        related.push((place.clone(), error.message.clone()));
        error = error.within(format_args!("in {}", place.document.place(place.span)));
    }
    let marked = session.place_in_script(cause);
    for origin in session.origins(cause) {
        let Some(place) = session.sources().locate(origin.span()) else { continue };
        if marked.is_none_or(|marked| (marked.path, marked.span) != (place.path, place.span)) {
            let words = if matches!(origin, Origin::Call(_)) { "called from here" } else { "used from here" };
            related.push((file_span(place), words.into()));
        }
    }
    Problem { code, error, span: marked.map_or(Span::default(), |marked| marked.span), related }
}

fn file_span(place: Located) -> FileSpan {
    let document = Document::new(place.path.unwrap_or(Path::new("")).into(), place.text.into());
    FileSpan { document: Arc::new(document), span: place.span }
}
