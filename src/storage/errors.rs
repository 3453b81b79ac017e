//! The reasons why a file cannot be read, and the errors that the user sees for them.

use std::{fmt, io};

use crate::error::Error;

/// The help for an archive that mrflow cannot open.
pub const HELP_UNPACK: &str = "unpack it first, and load the files that it contains";
/// The help for a workbook that is read as another format.
pub const HELP_LOAD_AS_XLSX: &str = "load it separately from other files, with `as xlsx`";
/// The help for a spreadsheet that mrflow cannot read.
pub const HELP_SAVE_AS_CSV: &str = "open it in a spreadsheet program, and save each sheet as CSV";

/// The cause of the error when a file is no longer the one that was found.
#[derive(Debug)]
pub struct Changed;

impl fmt::Display for Changed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it was changed, replaced or removed during the run")
    }
}

impl std::error::Error for Changed {}

impl From<Changed> for io::Error {
    fn from(changed: Changed) -> Self {
        Self::other(changed)
    }
}

/// The cause of the error when Windows still refuses to move or remove a file after a wait.
#[derive(Debug)]
pub struct InUse(pub io::Error);

impl fmt::Display for InUse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "another program seems to have it open: {}", self.0)
    }
}

impl std::error::Error for InUse {}

impl From<InUse> for io::Error {
    fn from(in_use: InUse) -> Self {
        Self::other(in_use)
    }
}

/// Whether an operation failed because another program has the file open. Only Windows has such errors.
pub fn is_in_use(error: &io::Error) -> bool {
    const ERROR_SHARING_VIOLATION: i32 = 32;
    const ERROR_LOCK_VIOLATION: i32 = 33;
    cfg!(windows) && matches!(error.raw_os_error(), Some(ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION))
        || error.get_ref().is_some_and(|cause| cause.is::<InUse>())
}

/// The cause of the error when a file is in a format that mrflow does not read.
#[derive(Debug)]
pub struct UnsupportedFormat {
    /// The words that follow "it is".
    pub name: String,
    pub help: &'static str,
}

impl fmt::Display for UnsupportedFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "it is {}", self.name)
    }
}

impl std::error::Error for UnsupportedFormat {}

impl From<UnsupportedFormat> for io::Error {
    fn from(format: UnsupportedFormat) -> Self {
        Self::other(format)
    }
}

/// The error for a file that cannot be read, without any help.
pub fn cannot_read(name: &str, cause: &dyn fmt::Display) -> Error {
    Error::new(format!("cannot read {name}: {cause}"))
}

/// The error for a file that cannot be read, with the help that fits the cause.
pub fn read_error(name: &str, cause: io::Error, is_compressed: bool) -> Error {
    // An error from a server has its message and help already.
    let cause = match cause.downcast::<Error>() {
        Ok(error) => return error,
        Err(cause) => cause,
    };
    let error = cannot_read(name, &cause);
    match cause.get_ref() {
        Some(inner) if inner.is::<Changed>() => {
            error.with_help("run the script again when the file is complete, or load a copy of it")
        }
        Some(inner) if let Some(format) = inner.downcast_ref::<UnsupportedFormat>() => {
            error.with_help(format.help)
        }
        _ if is_in_use(&cause) => {
            error.with_help("close it in Excel or any other program that has it open, or load a copy of it")
        }
        _ if is_compressed && cause.raw_os_error().is_none() => {
            error.with_help("the compressed data is incomplete or damaged; copy or download the file again")
        }
        _ => error,
    }
}
