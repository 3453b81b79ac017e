//! What the binder asks about the inputs of a script.

use crate::error::Result;
use crate::formats::{Host, Input, Location};

pub trait Catalog: Send + Sync {
    /// The files and fields of a `load`. With `all_keys`, JSON is scanned for all its keys.
    fn describe(&self, location: &Location, all_keys: bool) -> Result<Input>;

    /// Whether the files are still as they were when the input was described.
    fn is_current(&self, input: &Input) -> bool;
}

/// Answers by looking at the files of a host.
pub struct FileCatalog(pub Host);

impl Catalog for FileCatalog {
    fn describe(&self, location: &Location, all_keys: bool) -> Result<Input> {
        Input::open(location, all_keys, &self.0)
    }

    fn is_current(&self, input: &Input) -> bool {
        input.is_unchanged(&self.0)
    }
}
