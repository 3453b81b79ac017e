//! Remembers where each entry is in the session's source, so that an error can show just that entry.

use crate::cli::diagnostics::Reporter;
use crate::error::{Error, Span};

#[derive(Default)]
pub struct Entries(Vec<Entry>);

struct Entry {
    start: usize,
    /// The file that `:load` read it from. It is `None` for an entry that was typed.
    file: Option<String>,
}

impl Entries {
    /// Records that `source` now ends with the entry `text`.
    pub fn add(&mut self, source: &str, text: &str, file: Option<&str>) {
        self.0.push(Entry { start: source.len() - text.len(), file: file.map(String::from) });
    }

    /// Finds the entry that contains a span. It gives a reporter for that entry, and the span within it.
    pub fn locate<'a>(&'a self, source: &'a str, span: Span) -> (Reporter<'a>, Span) {
        let (earlier, later) = self.0.split_at(self.0.partition_point(|entry| entry.start <= span.start));
        let Some(entry) = earlier.last() else { return (Reporter::WITHOUT_SCRIPT, span) };
        let (end, name) = match later.first() {
            // There is a line break between two entries.
            Some(next) => (next.start.saturating_sub(1).max(entry.start), "earlier input"),
            None => (source.len(), "input"),
        };
        let reporter =
            Reporter { name: entry.file.as_deref().unwrap_or(name), script: &source[entry.start..end] };
        (reporter, Span::new(span.start - entry.start, span.end.min(end).max(span.start) - entry.start))
    }

    pub fn report(&self, source: &str, error: &Error) {
        let Some(span) = error.span else { return Reporter::WITHOUT_SCRIPT.report(error) };
        let (reporter, span) = self.locate(source, span);
        let mut in_entry = Error::new(error.to_string()).at(span);
        if let Some(help) = &error.help {
            in_entry = in_entry.with_help(help);
        }
        reporter.report(&in_entry);
    }
}
