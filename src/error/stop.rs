//! The two reasons why rows stop flowing. Only one of them is an error.

use super::Error;

/// Why a receiver of rows takes no more of them.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// It has all the rows that it wants, as `take` and a closed pipe do.
    Enough,
    /// It cannot continue, because of this error.
    Failed(Error),
}

impl Stop {
    /// Changes the error, if this is one.
    pub fn map_error(self, change: impl FnOnce(Error) -> Error) -> Self {
        match self {
            Self::Enough => Self::Enough,
            Self::Failed(error) => Self::Failed(change(error)),
        }
    }

    /// For the code that sends the rows. To that code, a receiver that has enough rows is a success.
    pub fn into_result(self) -> Result<(), Error> {
        match self {
            Self::Enough => Ok(()),
            Self::Failed(error) => Err(error),
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
