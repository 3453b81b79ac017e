//! Checks the constant arguments of a call before the run, where `try` cannot hide a wrong format or zone.

use super::Function;
use crate::data::{Type, Value};
use crate::error::{Error, Result};

pub(super) type ConstantCheck = fn(&mut KnownArguments) -> Result<()>;

/// What the binder knows about a call.
pub(super) struct KnownArguments<'a> {
    pub name: &'static str,
    pub types: &'a [Type],
    /// The value of each argument that is a constant.
    values: &'a [Option<&'a Value>],
    /// The type of the result. A check changes it if it depends on a constant.
    pub result: Type,
}

impl<'a> KnownArguments<'a> {
    /// The text of an argument, if the call has it and it is a constant.
    pub fn text(&self, index: usize) -> Option<&'a str> {
        self.values.get(index).copied()??.as_text()
    }

    /// The text of an argument that must be a constant. `what` names it in the error.
    pub fn required_text(&self, index: usize, what: &str) -> Result<&'a str> {
        self.text(index).ok_or_else(|| {
            Error::new(format!("the {what} of `{}` must be known before the run", self.name))
                .with_help("write it in quotes, or use a `param`")
        })
    }
}

impl Function {
    pub(super) const fn with_constants(self, constants: ConstantCheck) -> Self {
        Self { constants, ..self }
    }

    /// `result` is the type that [`Function::check`] gave. Returns the type that the result really has.
    pub fn check_constants(&self, types: &[Type], values: &[Option<&Value>], result: Type) -> Result<Type> {
        let mut call = KnownArguments { name: self.name, types, values, result };
        (self.constants)(&mut call)?;
        Ok(call.result)
    }
}
