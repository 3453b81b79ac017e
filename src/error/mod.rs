//! The one error type: what went wrong, where, and how to mend it.
//!
//! Errors are plain data. Only `cli` decides how they look.

mod stop;

use std::fmt;
use std::ops::Deref;

pub use crate::wording::{
    closest_name as nearest, escape_controls as printable, quote, truncate_chars as abridged,
};
pub use stop::Stop;

/// The result of anything in mrflow that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A range of bytes in a script.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// The line of the script that it starts on, from 1.
    pub fn line_in(self, script: &str) -> usize {
        1 + script.bytes().take(self.start).filter(|&byte| byte == b'\n').count()
    }

    /// The smallest span that covers both.
    pub fn to(self, other: Self) -> Self {
        Self::new(self.start.min(other.start), self.end.max(other.end))
    }
}

/// A place in a data file.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Place {
    pub file: String,
    /// Counted from 1. In a file that has no lines, such as Parquet, it is the row.
    pub line: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, line {}", self.file, self.line)
    }
}

/// Why a script could not be checked or run. Boxed, so that a `Result` stays small.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Error(Box<Details>);

/// The parts of an [`Error`].
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Details {
    pub kind: Kind,
    /// What went wrong: lower case, with no full stop.
    pub message: String,
    /// Where in the script.
    pub span: Option<Span>,
    /// Where in the data.
    pub place: Option<Place>,
    /// How to mend it.
    pub help: Option<String>,
}

/// The errors that some caller treats differently from the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Kind {
    #[default]
    Failure,
    /// The script stops in mid-statement, so a REPL should read another line.
    Incomplete,
    /// The user pressed Ctrl-C, or a time limit passed.
    Cancelled,
    /// Whoever reads the rows wants no more of them, as `take` and a closed pipe do.
    Enough,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    pub fn cancelled() -> Self {
        Self::new("the run was cancelled").with_kind(Kind::Cancelled)
    }

    pub fn enough() -> Self {
        Self::new("no more rows are wanted").with_kind(Kind::Enough)
    }

    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Sets the span, unless code closer to the cause has done so.
    pub fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Sets the place, unless code closer to the cause has done so.
    pub fn in_data(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Puts `context` before the message, as in "field `qty`: …".
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }
}

impl Deref for Error {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(formatter, "{place}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}
