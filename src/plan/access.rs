//! Which paths a statement may use. Each is checked before anything there is opened.

use super::Planner;
use super::sources::paths;
use crate::error::{Error, Result};
use crate::formats::{Location, sandbox};

impl Planner {
    pub(super) fn may_load(&self, location: &Location) -> Result<()> {
        if self.is_interactive && paths(&location.path).any(|path| path == "-") {
            return Err(Error::new("standard input holds what you type here, so it cannot be loaded")
                .at(location.span)
                .with_help("save the data in a file, or pipe it into `mrflow run -e '…'`"));
        }
        let Some(folder) = &self.sandbox else { return Ok(()) };
        sandbox::check_load(folder, &location.path).map_err(|error| error.at(location.span))
    }

    pub(super) fn may_store(&self, location: &Location) -> Result<()> {
        let Some(folder) = &self.sandbox else { return Ok(()) };
        sandbox::check_store(folder, &location.path).map_err(|error| error.at(location.span))
    }
}
