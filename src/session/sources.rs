//! The texts that spans point into: the scripts of a session, and their libraries.

use std::path::{Path, PathBuf};

use crate::error::Span;

/// All the scripts and libraries of a session. They are kept end to end in one text, so that a span needs no file.
#[derive(Clone, Default)]
pub struct Sources {
    text: String,
    files: Vec<SourceFile>,
}

#[derive(Clone)]
struct SourceFile {
    name: String,
    path: Option<PathBuf>,
    span: Span,
}

/// A span, within its own script or library.
#[derive(Clone, Copy)]
pub struct Located<'a> {
    /// What messages call the script or library.
    pub name: &'a str,
    /// Its file, if it has one.
    pub path: Option<&'a Path>,
    /// Its whole text.
    pub text: &'a str,
    /// The span, counted from the start of `text`.
    pub span: Span,
}

impl Sources {
    /// Adds a script or library, and gives the position at which it starts.
    pub(crate) fn add(&mut self, name: &str, path: Option<&Path>, text: &str) -> usize {
        if !self.files.is_empty() {
            self.text.push('\n');
        }
        let start = self.text.len();
        self.text.push_str(text);
        let span = Span::new(start, self.text.len());
        self.files.push(SourceFile { name: name.into(), path: path.map(PathBuf::from), span });
        start
    }

    /// All the texts, end to end.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Finds the script or library in which a span starts.
    pub fn locate(&self, span: Span) -> Option<Located<'_>> {
        let file = self.files[..self.files.partition_point(|file| file.span.start <= span.start)].last()?;
        let text = &self.text[file.span.start..file.span.end];
        let within = |position: usize| position.saturating_sub(file.span.start).min(text.len());
        let span = Span::new(within(span.start), within(span.end));
        Some(Located { name: &file.name, path: file.path.as_deref(), text, span })
    }
}

impl Located<'_> {
    /// The line on which the span starts, counted from 1.
    pub fn line(&self) -> usize {
        self.span.line_in(self.text)
    }
}
