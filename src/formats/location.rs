//! What a script says after `load` or `store`: a path, a format and options.

use serde::{Deserialize, Serialize};

use crate::data::Value;
use crate::error::{Error, Result, Span};
use crate::wording::quote;

/// `PATH [as FORMAT] [with name = value, …]`, with its expressions evaluated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// Text, or for `load` a list of texts.
    pub path: Value,
    pub format: Option<Format>,
    pub options: Vec<FormatOption>,
    /// The span of the path.
    pub span: Span,
}

/// A file format, as its position in the list in `registry.rs`. The default is the first, which is text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format(pub(super) usize);

/// One `name = value` after `with`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FormatOption {
    pub name: String,
    pub value: Value,
    pub span: Span,
}

/// Calls `apply` with each option in turn, and refuses an option that is given twice.
pub fn apply_options(
    options: &[FormatOption],
    mut apply: impl FnMut(&FormatOption) -> Result<()>,
) -> Result<()> {
    for (index, option) in options.iter().enumerate() {
        if options[..index].iter().any(|earlier| earlier.name == option.name) {
            return Err(Error::new(format!("the option `{}` is given twice", option.name)).at(option.span));
        }
        apply(option).map_err(|error| error.at(option.span))?;
    }
    Ok(())
}

/// These read the value of an option of `load`. `expected` says in the error what the value must be.
impl FormatOption {
    pub(super) fn wrong_value(&self, expected: &str) -> Error {
        Error::new(format!("`{}` must be {expected}, not {}", self.name, quote(&self.value.to_string())))
    }

    pub(super) fn checked_text(&self, is_valid: fn(&str) -> bool, expected: &str) -> Result<&str> {
        match self.value.as_text() {
            Some(text) if is_valid(text) => Ok(text),
            _ => Err(self.wrong_value(expected)),
        }
    }

    pub(super) fn checked_flag(&self) -> Result<bool> {
        match self.value {
            Value::Bool(flag) => Ok(flag),
            _ => Err(self.wrong_value("true or false")),
        }
    }

    pub(super) fn checked_count(&self, expected: &str) -> Result<usize> {
        self.value.as_count().ok_or_else(|| self.wrong_value(expected))
    }
}

/// These read the value of an option of `store`.
impl FormatOption {
    pub(super) fn text(&self) -> Result<&str> {
        self.value.as_text().ok_or_else(|| Error::new(format!("`{}` must be text", self.name)))
    }

    pub(super) fn flag(&self) -> Result<bool> {
        self.checked_flag().map_err(|_| Error::new(format!("`{}` must be true or false", self.name)))
    }
}
