//! A name from a library has one meaning in a file. Two definitions of it *clash*, in whichever order they come.

use std::path::Path;

use crate::error::{Error, Result, Span};
use crate::plan::Names;
use crate::session::Session;
use crate::syntax::tree::{Name, StatementKind};

const HELP_PREFIX: &str = "rename one of them, or give the library a prefix: `use \"…\" as name`";

impl Session {
    /// Adds the names of the library at `path`. `span` is that of the `use`.
    pub(super) fn import(
        &self,
        names: &Names,
        library: &Names,
        path: &Path,
        prefix: Option<&Name>,
        span: Span,
    ) -> Result<Names> {
        let is_in_library =
            |span| self.sources.locate(span).is_some_and(|located| located.path == Some(path));
        if let Some(prefix) = prefix
            && let Some(earlier) = names.owner_of_prefix(&prefix.text).filter(|&span| !is_in_library(span))
        {
            let message = match self.sources.locate(earlier) {
                Some(other) if names.is_prefix(&prefix.text) => {
                    format!("`{}` is already the prefix of {}", prefix.text, other.name)
                }
                _ => format!("`{}` is already defined in {}", prefix.text, self.place_of(earlier)),
            };
            return Err(Error::new(message).at(prefix.span).with_help("choose another name after `as`"));
        }
        names.import(library, prefix, span, &is_in_library).map_err(|clash| {
            let (earlier, later) = (self.place_of(clash.earlier), self.place_of(clash.later));
            Error::new(format!("`{}` is defined twice: in {earlier}, and in {later}", clash.name))
                .at(span)
                .with_help(HELP_PREFIX)
        })
    }

    /// Fails if a `let`, `param` or `fn` would hide a name from a library, or a prefix.
    pub(in crate::session) fn check_for_clash(&self, statement: &StatementKind, names: &Names) -> Result<()> {
        let (name, is_function) = match statement {
            StatementKind::Let { name, .. } | StatementKind::Param { name, .. } => (name, false),
            StatementKind::Function { name, .. } => (name, true),
            StatementKind::Evaluate(_) | StatementKind::Use { .. } => return Ok(()),
        };
        if self.libraries.first_reads.is_empty() {
            return Ok(());
        }
        let Some(earlier) = names.defined_by_use(&name.text, is_function) else { return Ok(()) };
        let is_prefix = !is_function && names.is_prefix(&name.text);
        // A REPL takes over its own unchanged definitions in the same way as those of a library.
        if !is_prefix && self.place_in_library(earlier).is_none() {
            return Ok(());
        }
        Err(Error::new(format!("`{}` is already defined in {}", name.text, self.place_of(earlier)))
            .at(name.span)
            .with_help(if is_prefix {
                "it is the prefix of a library; choose another name"
            } else {
                HELP_PREFIX
            }))
    }

    fn place_of(&self, span: Span) -> String {
        self.sources.locate(span).map(|located| located.to_string()).unwrap_or_default()
    }
}
