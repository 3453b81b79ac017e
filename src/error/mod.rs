//! The error type of mrflow. An error says what went wrong, where, and how to fix it.
//!
//! Errors are plain data. Only `cli` decides how they look.

mod stop;

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

pub use stop::Stop;

/// The result of anything in mrflow that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A range of bytes in a script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    /// The position of the first byte, counted from 0.
    pub start: usize,
    /// The position just after the last byte.
    pub end: usize,
    /// In the body of a `fn`: the number of the call that the body was copied for. Elsewhere it is 0.
    pub(crate) call: u32,
}

impl Span {
    /// The bytes from `start` up to, but without, `end`.
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end, call: 0 }
    }

    /// The line of the script on which this span starts, counted from 1.
    pub fn line_in(self, script: &str) -> usize {
        1 + script.bytes().take(self.start).filter(|&byte| byte == b'\n').count()
    }

    /// Whether all the bytes of `inner` are in this span.
    pub(crate) fn covers(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    /// The smallest span that covers both this one and `other`.
    pub fn to(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end), ..self }
    }
}

/// A place in a data file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The path of the file.
    pub file: String,
    /// The line, counted from 1. In a file that has no lines, such as Parquet, it is the row.
    pub line: u64,
    /// The name of the sheet, if the file is a workbook.
    pub sheet: Option<String>,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.sheet {
            Some(sheet) => write!(formatter, "{}, sheet {sheet:?}, row {}", self.file, self.line),
            None => write!(formatter, "{}, line {}", self.file, self.line),
        }
    }
}

/// Why a script could not be checked or run.
///
/// The fields of [`Details`] can be read directly, as in `error.message`. They are in a box so that a
/// `Result` stays small.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error(Box<Details>);

/// The parts of an [`Error`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    /// Which kind of error this is.
    pub kind: Kind,
    /// What went wrong. It starts in lower case and has no full stop.
    pub message: String,
    /// The part of the script that caused the error, if that is known.
    pub span: Option<Span>,
    /// The line of the input that caused the error, if that is known.
    pub place: Option<Place>,
    /// The text of the record that could not be read, for `else store`.
    pub(crate) record: Option<String>,
    /// How to fix the error, if mrflow has advice.
    pub help: Option<String>,
    /// The loaded row that caused the error, until the scheduler has turned it into a `place`.
    origin: Option<i64>,
    /// Set for the mistakes that no wrong type can cause. `mrflow check` reports them even after another mistake.
    pub(crate) misuse: Option<Misuse>,
}

/// A name that nothing defines, or a call that does not fit its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Misuse {
    UnknownName,
    UnknownField,
    UnknownFunction,
    UnknownStage,
    ArgumentCount,
}

/// The kinds of error that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A mistake in the script or the data, or a failure to read or write a file.
    #[default]
    Failure,
    /// The script ends in the middle of a statement, so a REPL should read another line.
    Incomplete,
    /// The user pressed Ctrl-C, or a time limit passed.
    Cancelled,
    /// One value does not fit in memory. `try` never catches this, because the memory would then change a result.
    OutOfMemory,
    /// A bug in mrflow itself, and not a mistake in the script or the data.
    Internal,
}

impl Error {
    /// An error of the kind [`Kind::Failure`], with only a message.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    /// The error for a state that only a bug in mrflow can cause.
    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(message).with_kind(Kind::Internal).with_help("this is a bug in mrflow, not in the script")
    }

    /// The error of a run that was stopped from outside.
    pub fn cancelled() -> Self {
        Self::new("the run was cancelled").with_kind(Kind::Cancelled)
    }

    pub(crate) fn with_origin(mut self, origin: Option<i64>) -> Self {
        self.0.origin = origin;
        self
    }

    pub(crate) fn with_misuse(mut self, misuse: Misuse) -> Self {
        self.0.misuse = Some(misuse);
        self
    }

    pub(crate) fn with_record(mut self, text: &str) -> Self {
        self.0.record = Some(text.trim_end_matches(['\n', '\r']).into());
        self
    }

    /// Replaces the origin by the place that `find` gives for it.
    pub(crate) fn locate(mut self, find: impl FnOnce(i64) -> Option<Place>) -> Self {
        match self.0.origin.take().and_then(find) {
            Some(place) => self.in_data(place),
            None => self,
        }
    }

    /// Changes the kind.
    pub fn with_kind(mut self, kind: Kind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Sets the span, unless code closer to the cause has set one already.
    pub fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Sets the place in the data, unless code closer to the cause has set one already.
    pub fn in_data(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    /// Sets the advice on how to fix the error.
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
