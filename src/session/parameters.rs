//! The `param`s that a script declares.

use super::Session;
use crate::error::{Error, Result};
use crate::local::on_large_stack;
use crate::syntax::tree::StatementKind;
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

impl Session {
    /// The parameters of a script. This runs nothing, and reads no data.
    pub fn parameters(&self, script: &str) -> Result<Vec<Parameter>> {
        let mut parameters = Vec::new();
        for statement in on_large_stack(|| parse(script, 0))? {
            if let StatementKind::Param { name, default } = statement.kind {
                parameters.push(Parameter {
                    name: name.text,
                    default: default.map(|default| script[default.span.start..default.span.end].into()),
                    help: comment_above(script, statement.span.start),
                });
            }
        }
        Ok(parameters)
    }

    /// Fails if a parameter was given that the script does not declare. That is usually a spelling mistake.
    pub fn check_parameters(&self, script: &str) -> Result<()> {
        if self.settings.parameters.is_empty() {
            return Ok(());
        }
        // A script that does not parse gets a better error when it is checked.
        let Ok(declared) = self.parameters(script) else { return Ok(()) };
        let declared: Vec<_> = declared.iter().map(|parameter| parameter.name.as_str()).collect();
        let unknown = self.settings.parameters.iter().find(|(name, _)| !declared.contains(&name.as_str()));
        let Some((name, _)) = unknown else { return Ok(()) };
        let help = match closest_name(name, declared) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("declare it in the script: `param {name}`"),
        };
        Err(Error::new(format!("the script has no parameter `{name}`")).with_help(help))
    }
}
