//! The formatter.

use crate::error::{Error, Result};

/// A script in the one style.
pub fn format(_text: &str) -> Result<String> {
    Err(Error::new("the formatter is not built yet"))
}
