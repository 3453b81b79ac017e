//! The kinds of diagnostic. Programs read their names, so a name never changes.

use crate::error::{Error, Misuse};

/// How serious a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The script or the function cannot run.
    Error,
    /// It can run, but probably does not do what was meant.
    Warning,
    /// It is right, but could be shorter or faster.
    Note,
}

impl Severity {
    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// What a diagnostic is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// The text does not follow the grammar.
    Syntax,
    /// Nothing defines a name, in a place where there are no fields.
    UnknownName,
    /// The rows have no such field.
    UnknownField,
    /// There is no such function.
    UnknownFunction,
    /// There is no such stage.
    UnknownStage,
    /// A call has too many or too few arguments.
    ArgumentCount,
    /// The input of a `load` is missing or cannot be read.
    Input,
    /// A `use` fails.
    Library,
    /// The script's own file cannot be read, or `-p` names no `param`.
    Usage,
    /// Any other error, such as a wrong type.
    Invalid,
    /// The check has stopped early.
    TooManyErrors,
    /// A `param` has no default, and was given no value.
    NoValue,
    /// An aggregate groups by the key, and ignores a field that was computed from it.
    UnusedField,
    /// A `combine` will not be used.
    UnprovedCombiner,
    /// Nothing uses a `let`.
    UnusedLet,
    /// An aggregate sends all its rows through the shuffle.
    NoCombiner,
    /// A `fn` has the name of a built-in stage.
    HiddenStage,
}

impl Code {
    /// The word for it in JSON and in editors.
    pub fn name(self) -> &'static str {
        match self {
            Self::Syntax => "syntax",
            Self::UnknownName => "unknown-name",
            Self::UnknownField => "unknown-field",
            Self::UnknownFunction => "unknown-function",
            Self::UnknownStage => "unknown-stage",
            Self::ArgumentCount => "argument-count",
            Self::Input => "input",
            Self::Library => "library",
            Self::Usage => "usage",
            Self::Invalid => "invalid",
            Self::TooManyErrors => "too-many-errors",
            Self::NoValue => "no-value",
            Self::UnusedField => "unused-field",
            Self::UnprovedCombiner => "unproved-combiner",
            Self::UnusedLet => "unused-let",
            Self::NoCombiner => "no-combiner",
            Self::HiddenStage => "hidden-stage",
        }
    }

    /// Each code has one severity.
    pub fn severity(self) -> Severity {
        match self {
            Self::NoValue | Self::UnusedField | Self::UnprovedCombiner => Severity::Warning,
            Self::UnusedLet | Self::NoCombiner | Self::HiddenStage => Severity::Note,
            _ => Severity::Error,
        }
    }

    /// The code for an error of the binder.
    pub(super) fn of(error: &Error) -> Self {
        match error.misuse {
            Some(Misuse::UnknownName) => Self::UnknownName,
            Some(Misuse::UnknownField) => Self::UnknownField,
            Some(Misuse::UnknownFunction) => Self::UnknownFunction,
            Some(Misuse::UnknownStage) => Self::UnknownStage,
            Some(Misuse::ArgumentCount) => Self::ArgumentCount,
            None => Self::Invalid,
        }
    }

    /// Whether one more definition could remove the error.
    pub(super) fn is_missing_definition(self) -> bool {
        matches!(self, Self::UnknownName | Self::UnknownField | Self::UnknownFunction | Self::UnknownStage)
    }
}
