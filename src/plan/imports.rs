//! The names that `use` takes from a library.
//!
//! With `use "clean.mr" as c`, the library's `tidy` gets the name `c.tidy`. The parser reads that as a member of
//! `c`, so [`Names::join_prefixes`] makes one name of it before a statement is bound.

use hashbrown::HashMap;

use super::names::{Definition, Entry, Names};
use crate::error::Span;
use crate::syntax::parts::{Part, is_local};
use crate::syntax::tree::{self, ExprKind, Name};

/// Two definitions of one name.
pub struct Clash {
    pub name: String,
    pub earlier: Span,
    pub later: Span,
}

impl Names {
    /// No names, for the first statement of a library that this statement uses.
    pub fn for_library(&self) -> Self {
        // Statements are numbered for `random()`, which must give other values in the library.
        Self::numbered_from(self.statement_number().wrapping_add(1).wrapping_mul(65_537))
    }

    /// These names, and those that `library` itself defines. `span` is that of the `use`. A name that has come from
    /// the same file before is no clash, and `is_in_library` tells that from the span of its definition.
    pub fn import(
        &self,
        library: &Self,
        prefix: Option<&Name>,
        span: Span,
        is_in_library: &dyn Fn(Span) -> bool,
    ) -> Result<Self, Clash> {
        let mut known = HashMap::new();
        for entry in self.entries() {
            known.entry((entry.name.as_str(), entry.is_function())).or_insert(entry.original());
        }
        let mut names = self.clone();
        if let Some(prefix) = prefix.filter(|prefix| !self.is_prefix(&prefix.text)) {
            names = names.with(prefix, Definition::Prefix);
        }
        for entry in library.own_entries() {
            let name = prefix.map_or(entry.name.clone(), |prefix| format!("{}.{}", prefix.text, entry.name));
            match known.get(&(name.as_str(), entry.is_function())) {
                Some(&earlier) if std::ptr::eq(earlier, &*entry) => {}
                Some(earlier) if !is_in_library(earlier.span) => {
                    return Err(Clash { name: name.clone(), earlier: earlier.span, later: entry.span });
                }
                _ => names = names.with(&Name::new(name, span), Definition::Imported(entry)),
            }
        }
        Ok(names)
    }

    pub fn is_prefix(&self, name: &str) -> bool {
        self.find(name).is_some_and(|entry| matches!(entry.definition, Definition::Prefix))
    }

    /// A definition that keeps another library from having this prefix: a `let` or `param` of that name, or a name
    /// that has the prefix.
    pub fn owner_of_prefix(&self, prefix: &str) -> Option<Span> {
        if !self.is_prefix(prefix) {
            return self.find(prefix).map(|entry| entry.span);
        }
        let start = format!("{prefix}.");
        let is_member = |entry: &&Entry| {
            matches!(entry.definition, Definition::Imported(_)) && entry.name.starts_with(&start)
        };
        self.entries().find(is_member).map(|entry| entry.original().span)
    }

    /// Where a name is defined, if it is a prefix or has been taken from other names.
    pub fn defined_by_use(&self, name: &str, is_function: bool) -> Option<Span> {
        let entry = self.entries().find(|entry| entry.name == name && entry.is_function() == is_function)?;
        matches!(entry.definition, Definition::Imported(_) | Definition::Prefix)
            .then(|| entry.original().span)
    }

    /// Makes one name of each `prefix.name` in an expression. `parameters` hide prefixes.
    pub fn join_prefixes(&self, expr: &tree::Expr, parameters: &[Name]) -> tree::Expr {
        let mut expr = expr.clone();
        if !self.entries().any(|entry| matches!(entry.definition, Definition::Prefix)) {
            return expr;
        }
        expr.visit_parts(&mut |part, locals| {
            let Part::Expr(expr) = part else { return };
            let (ExprKind::Member(subject, name) | ExprKind::Method { subject, name, .. }) = &expr.kind
            else {
                return;
            };
            let ExprKind::Name(prefix) = &subject.kind else { return };
            if is_local(prefix, locals) || is_local(prefix, parameters) || !self.is_prefix(&prefix.text) {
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
