//! The names that `use` takes from a library.
//!
//! With `use "clean.mr" as c`, the library's `tidy` gets the name `c.tidy`. The parser reads that as a member of
//! `c`, so [`Names::join_prefixes`] makes one name of it before a statement is bound.

use super::names::{Definition, Entry, Names};
use crate::error::{Error, Result, Span};
use crate::syntax::parts::Part;
use crate::syntax::tree::{self, ExprKind, Name};

impl Names {
    /// No names, for the first statement of a library that this statement uses.
    pub fn for_library(&self) -> Self {
        // Statements are numbered for `random()`, which must give other values in the library.
        Self::numbered_from(self.statement_number().wrapping_add(1).wrapping_mul(65_537))
    }

    /// These names, and those that `library` itself defines. `span` is that of the `use`.
    pub fn import(&self, library: &Self, prefix: Option<&Name>, span: Span) -> Result<Self> {
        let mut names = self.clone();
        if let Some(prefix) = prefix {
            names = names.with(prefix, Definition::Prefix);
        }
        for entry in library.own_entries() {
            let text = prefix.map_or(entry.name.clone(), |prefix| format!("{}.{}", prefix.text, entry.name));
            match self.find_like(&text, entry.is_function()) {
                Some(known) if std::ptr::eq(known, &*entry) => {}
                Some(_) => {
                    return Err(Error::new(format!(
                        "this library defines `{text}`, which is defined already"
                    ))
                    .at(span)
                    .with_help("give the library a prefix: `use \"…\" as name`"));
                }
                None => names = names.with(&Name::new(text, span), Definition::Imported(entry)),
            }
        }
        Ok(names)
    }

    /// Makes one name of each `prefix.name` in an expression. `parameters` hide prefixes.
    pub fn join_prefixes(&self, expr: &tree::Expr, parameters: &[Name]) -> tree::Expr {
        let is_prefix = |entry: &Entry| matches!(entry.definition, Definition::Prefix);
        let mut expr = expr.clone();
        if !self.entries().any(is_prefix) {
            return expr;
        }
        expr.visit_parts(&mut |part, locals| {
            let Part::Expr(expr) = part else { return };
            let (ExprKind::Member(subject, name) | ExprKind::Method { subject, name, .. }) = &expr.kind
            else {
                return;
            };
            let ExprKind::Name(prefix) = &subject.kind else { return };
            let is_hidden = locals.iter().chain(parameters).any(|local| local.text == prefix.text);
            if is_hidden || !self.find(&prefix.text).is_some_and(is_prefix) {
                return;
            }
            let name = Name::new(format!("{}.{}", prefix.text, name.text), prefix.span.to(name.span));
            expr.kind = match &mut expr.kind {
                ExprKind::Method { arguments, .. } => {
                    ExprKind::Call { name, arguments: std::mem::take(arguments) }
                }
                _ => ExprKind::Name(name),
            };
        });
        expr
    }
}
