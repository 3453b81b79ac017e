//! The `param`s that a script and its libraries declare.

use std::path::{Path, PathBuf};

use hashbrown::{HashMap, HashSet};

use super::libraries::{LibraryFile, too_many_libraries, too_many_statements};
use super::{MAX_LIBRARIES, MAX_LIBRARY_STATEMENTS, Session};
use crate::error::{Error, Result};
use crate::local::on_large_stack;
use crate::syntax::tree::{Name, Statement, StatementKind};
use crate::syntax::{comment_above, parse};
use crate::wording::closest_name;

/// A `param` of a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The name to give after `-p`.
    pub name: String,
    /// Its default as the script writes it.
    pub default: Option<String>,
    /// The comment above it.
    pub help: String,
}

/// Collects the parameters of a script and of its libraries.
struct Search<'a> {
    session: &'a Session,
    /// The parameters that each library itself declares, by its real path.
    of_library: HashMap<PathBuf, Vec<Parameter>>,
    /// Those of all libraries, with their prefixes.
    found: Vec<Parameter>,
}

impl Search<'_> {
    /// Searches the libraries of a file, and gives the parameters that the file itself declares.
    fn visit(&mut self, name: &str, path: Option<&Path>, text: &str) -> Result<Vec<Parameter>> {
        let mut own = Vec::new();
        for statement in parse(text, 0)? {
            match statement.kind {
                StatementKind::Param { name, default } => own.push(Parameter {
                    name: name.text,
                    default: default.map(|default| text[default.span.start..default.span.end].into()),
                    help: comment_above(text, statement.span.start),
                }),
                StatementKind::Use { path: written, span, prefix } => {
                    let library = self.session.find_library(&written, name, path);
                    let file = library.and_then(|library| self.session.read_library(&library));
                    file.and_then(|file| self.visit_library(&file, prefix.as_ref()))
                        .map_err(|error| error.at(span))?;
                }
                _ => {}
            }
        }
        Ok(own)
    }

    fn visit_library(&mut self, file: &LibraryFile, prefix: Option<&Name>) -> Result<()> {
        if !self.of_library.contains_key(&file.path) {
            if self.of_library.len() == MAX_LIBRARIES {
                return Err(too_many_libraries());
            }
            // This entry ends a cycle.
            self.of_library.insert(file.path.clone(), Vec::new());
            let own = self.visit(&file.name, Some(&file.path), &file.text).map_err(|error| {
                // The caller has only the script's text, so a span in a library would mean nothing to it.
                let line = error.span.map_or(1, |span| span.line_in(&file.text));
                let without_span = Error::new(&error.message).within(format!("{}, line {line}", file.name));
                error.help.iter().fold(without_span, Error::with_help)
            })?;
            self.of_library.insert(file.path.clone(), own);
        }
        let with_prefix =
            |own: &Parameter| Parameter { name: parameter_name(&own.name, prefix), ..own.clone() };
        self.found.extend(self.of_library[&file.path].iter().map(with_prefix));
        if self.found.len() > MAX_LIBRARY_STATEMENTS { Err(too_many_statements()) } else { Ok(()) }
    }
}

/// The name after `-p`, for a `param` of a library that is used with this prefix.
pub(super) fn parameter_name(name: &str, prefix: Option<&Name>) -> String {
    prefix.map_or(name.into(), |prefix| format!("{}.{name}", prefix.text))
}

impl Session {
    /// The parameters of the next script, and then those of its libraries. This runs nothing, and reads no data.
    /// The span of an error points into `script`.
    pub fn parameters(&self, script: &str) -> Result<Vec<Parameter>> {
        let (name, path) = self.next_script.clone().unwrap_or_default();
        let mut search = Search { session: self, of_library: HashMap::new(), found: Vec::new() };
        let mut parameters = on_large_stack(|| search.visit(&name, path.as_deref(), script))?;
        parameters.extend(search.found);
        let mut seen = HashSet::new();
        parameters.retain(|parameter| seen.insert(parameter.name.clone()));
        Ok(parameters)
    }

    /// The text that `-p name=text` gave, if this statement declares that parameter.
    pub(super) fn given_value(&self, statement: &Statement, prefix: Option<&Name>) -> Option<String> {
        let StatementKind::Param { name, .. } = &statement.kind else { return None };
        let name = parameter_name(&name.text, prefix);
        let (_, text) = self.settings.parameters.iter().rfind(|(other, _)| *other == name)?;
        Some(text.clone())
    }

    /// Fails if a parameter was given that the script does not declare. That is usually a spelling mistake.
    pub fn check_parameters(&self, script: &str) -> Result<()> {
        if self.settings.parameters.is_empty() {
            return Ok(());
        }
        // A script that does not parse, or that lacks a library, gets a better error when it is checked.
        let Ok(declared) = self.parameters(script) else { return Ok(()) };
        let declared: Vec<_> = declared.iter().map(|parameter| parameter.name.as_str()).collect();
        let unknown = self.settings.parameters.iter().find(|(name, _)| !declared.contains(&name.as_str()));
        let Some((name, _)) = unknown else { return Ok(()) };
        let with_prefix = declared.iter().copied().find(|other| other.ends_with(&format!(".{name}")));
        let help = match with_prefix.or_else(|| closest_name(name, declared)) {
            Some(near) => format!("did you mean `{near}`?"),
            None if name.contains('.') => "`--help` after the script's name lists its parameters".into(),
            None => format!("declare it in the script: `param {name}`"),
        };
        Err(Error::new(format!("the script has no parameter `{name}`")).with_help(help))
    }
}
