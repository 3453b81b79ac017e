//! The texts that spans point into: the scripts of a session, and their libraries.

use std::fmt;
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
    used_at: Option<Span>,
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
    /// For a library: the path in the `use` that first read it.
    pub used_at: Option<Span>,
}

/// A place in a script or library that led to another place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The call of a `fn`.
    Call(Span),
    /// The path in a `use`.
    Use(Span),
}

impl Origin {
    /// Where it is written.
    pub fn span(self) -> Span {
        let (Self::Call(span) | Self::Use(span)) = self;
        span
    }
}

impl Sources {
    /// Adds a script, and gives the position at which it starts.
    pub(crate) fn add(&mut self, name: &str, path: Option<&Path>, text: &str) -> usize {
        self.add_file(name, path, text, None)
    }

    /// The same for a library, which the `use` at `used_at` has named.
    pub(super) fn add_library(&mut self, name: &str, path: &Path, text: &str, used_at: Span) -> usize {
        self.add_file(name, Some(path), text, Some(used_at))
    }

    fn add_file(&mut self, name: &str, path: Option<&Path>, text: &str, used_at: Option<Span>) -> usize {
        if !self.files.is_empty() {
            self.text.push('\n');
        }
        let start = self.text.len();
        self.text.push_str(text);
        let span = Span::new(start, self.text.len());
        self.files.push(SourceFile { name: name.into(), path: path.map(PathBuf::from), span, used_at });
        start
    }

    /// Gives a new name to the latest script, if it is from no file.
    pub(super) fn rename_latest_script(&mut self, name: &str) {
        let latest = self.files.iter_mut().rfind(|file| file.used_at.is_none());
        if let Some(script) = latest.filter(|script| script.path.is_none()) {
            script.name = name.into();
        }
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
        Some(Located { name: &file.name, path: file.path.as_deref(), text, span, used_at: file.used_at })
    }
}

impl Located<'_> {
    /// The line on which the span starts, counted from 1.
    pub fn line(&self) -> usize {
        self.span.line_in(self.text)
    }

    /// The character of that line at which the span starts, counted from 1.
    pub fn column(&self) -> usize {
        let before = self.text.get(..self.span.start).unwrap_or_default().trim_start_matches('\u{feff}');
        1 + before.chars().rev().take_while(|&char| char != '\n').count()
    }
}

/// Writes the name and the line, as in `lib/clean.mr, line 3`.
impl fmt::Display for Located<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, line {}", self.name, self.line())
    }
}
