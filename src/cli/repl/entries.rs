//! What was typed, and where each entry lies in the session's source, so that errors point into it.

use super::tokens::significant;
use crate::cli::diagnostics::Source;
use crate::error::{Error, Kind, Span};
use crate::session::on_large_stack;
use crate::syntax::parse;

/// The start and the name of each entry.
#[derive(Default)]
pub struct Entries(Vec<(usize, Option<String>)>);

impl Entries {
    /// Notes that `source` now ends with `text`, which was typed unless it has a file.
    pub fn add(&mut self, source: &str, text: &str, file: Option<&str>) {
        self.0.push((source.len() - text.len(), file.map(String::from)));
    }

    /// The entry that a span lies in, and the span within it.
    pub fn locate<'a>(&'a self, source: &'a str, span: Span) -> (Source<'a>, Span) {
        let later = self.0.partition_point(|(start, _)| *start <= span.start);
        let Some((start, file)) = self.0[..later].last() else { return (Source::NONE, span) };
        let (end, name) = match self.0.get(later) {
            Some((next, _)) => (next.saturating_sub(1).max(*start), "earlier input"),
            None => (source.len(), "input"),
        };
        let source = Source { name: file.as_deref().unwrap_or(name), text: &source[*start..end] };
        (source, Span::new(span.start - start, span.end.min(end).max(span.start) - start))
    }

    pub fn report(&self, source: &str, error: &Error) {
        match error.span.map(|span| self.locate(source, span)) {
            Some((entry, span)) => {
                let mut moved = Error::new(error.to_string()).at(span);
                if let Some(help) = &error.help {
                    moved = moved.with_help(help);
                }
                entry.report(&moved);
            }
            None => Source::NONE.report(error),
        }
    }
}

pub fn is_follow_up(entry: &str) -> bool {
    significant(entry).next().is_some_and(|token| token.text == "|")
}

/// Whether the entry stops in mid-statement.
pub fn is_incomplete(entry: &str) -> bool {
    let script = if is_follow_up(entry) { format!("rows {entry}") } else { entry.into() };
    !entry.trim_start().starts_with(':')
        && on_large_stack(|| parse(&script, 0).map(drop)).is_err_and(|error| error.kind == Kind::Incomplete)
}
