//! The statement `use`, which reads the definitions of another file.

use super::Session;
use crate::error::{Error, Result, Span};
use crate::plan::Names;
use crate::syntax::tree::Name;

impl Session {
    /// Gives `names` with the definitions of the library at `path`. `span` is that of the path.
    pub(super) fn use_library(
        &mut self,
        _path: &str,
        span: Span,
        _prefix: Option<&Name>,
        _names: &Names,
    ) -> Result<Names> {
        Err(Error::new("`use` is not built yet").at(span))
    }
}
