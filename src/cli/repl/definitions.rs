//! The definitions of the REPL. When a library has changed, those that depend on it are made again.
//!
//! One that then fails is *broken*. An entry that names it gets its error, and all other entries still run.

use hashbrown::HashSet;

use super::saving::SavedStatement;
use super::state::{Repl, print_note};
use crate::error::{Error, Result};
use crate::plan::Names;
use crate::session::may_use;
use crate::syntax::tree::{Statement, StatementKind};

/// A `let`, `param`, `fn` or `use` that has been entered.
pub struct Definition {
    pub statement: Statement,
    /// The names that it has defined. A `use` has many.
    defined: Vec<String>,
    pub names_before: Names,
    /// The names after it, from the last time that it was really made.
    names_after: Names,
}

impl Repl {
    /// Adds a definition to the session.
    pub fn make_definition(&mut self, statement: &Statement) -> Result<Definition> {
        let names_before = self.session.names().clone();
        self.check_not_broken(self.used_text(statement))?;
        self.session.define(statement)?;
        let names_after = self.session.names().clone();
        let count = names_after.definitions().count() - names_before.definitions().count();
        let defined: Vec<String> = names_after.definitions().take(count).map(|new| new.name.into()).collect();
        for name in &defined {
            self.cache.forget_uses_of(name);
        }
        self.broken.retain(|(name, _)| !defined.contains(name));
        Ok(Definition { statement: statement.clone(), defined, names_before, names_after })
    }

    /// The part of a definition in which it can name other definitions.
    fn used_text(&self, statement: &Statement) -> &str {
        match &statement.kind {
            StatementKind::Let { name, .. }
            | StatementKind::Param { name, .. }
            | StatementKind::Function { name, .. } => {
                &self.session.source()[name.span.end..statement.span.end]
            }
            StatementKind::Use { .. } | StatementKind::Evaluate(_) => "",
        }
    }

    /// Fails with the error of a broken definition, if the text may use one.
    pub fn check_not_broken(&self, text: &str) -> Result<()> {
        self.broken
            .iter()
            .rfind(|(name, _)| may_use(text, name))
            .map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    /// Brings the definitions up to date before an entry.
    pub fn follow_libraries(&mut self, entry: &str) {
        // A definition can also be broken by a missing data file, which may be there by now.
        if self.session.have_libraries_changed() || self.check_not_broken(entry).is_err() {
            self.define_again();
        }
    }

    fn define_again(&mut self) {
        self.session.forget_libraries();
        let mut script = std::mem::take(&mut self.script);
        let is_use = |definition: &Definition| matches!(definition.statement.kind, StatementKind::Use { .. });
        let definitions =
            script.iter_mut().filter_map(|saved: &mut SavedStatement| saved.definition.as_mut());
        let mut definitions = definitions.skip_while(|definition| !is_use(definition)).peekable();
        if let Some(first_use) = definitions.peek() {
            print_note("reading the libraries again");
            self.session.restore(first_use.names_before.clone());
        }
        let mut changed: HashSet<String> = self.broken.drain(..).map(|(name, _)| name).collect();
        for definition in definitions {
            let span = definition.statement.span;
            let text = &self.session.source()[span.start..span.end];
            definition.names_before = self.session.names().clone();
            if is_use(definition) || changed.iter().any(|name| may_use(text, name)) {
                changed.extend(definition.defined.iter().cloned());
                match self.make_definition(&definition.statement) {
                    Ok(new) => *definition = new,
                    Err(error) => self.mark_as_broken(definition, &error),
                }
                changed.extend(definition.defined.iter().cloned());
            } else {
                self.session.restore(definition.names_before.with_latest_of(&definition.names_after));
            }
        }
        for name in &changed {
            self.cache.forget_uses_of(name);
        }
        let last = script.last().and_then(|saved| saved.definition.as_ref());
        if let Some((open, last)) = self.last.open_definition.as_mut().zip(last) {
            open.earlier_names = last.names_before.clone();
        }
        self.script = script;
    }

    fn mark_as_broken(&mut self, definition: &Definition, error: &Error) {
        self.broken.extend(definition.defined.iter().map(|name| (name.clone(), error.clone())));
    }
}
