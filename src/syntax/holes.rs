//! A *hole* stands in a syntax tree for a part that has a mistake, so that the rest of the tree can still be used.
//!
//! It is a name with no letters, which no script can write.

use super::tree::{Expr, ExprKind, Name, StageKind, Statement, StatementKind};
use crate::error::Span;

impl Expr {
    /// Stands for a value, or for rows.
    pub fn hole(span: Span) -> Self {
        Self { kind: ExprKind::Name(Name::new("", span)), span }
    }

    pub fn is_hole(&self) -> bool {
        matches!(&self.kind, ExprKind::Name(name) if name.text.is_empty())
    }
}

impl StageKind {
    /// Stands for a stage that could do anything with its rows.
    pub fn hole(span: Span) -> Self {
        Self::Own { name: Name::new("", span), arguments: Vec::new() }
    }

    pub fn is_hole(&self) -> bool {
        matches!(self, Self::Own { name, .. } if name.text.is_empty())
    }
}

impl Statement {
    /// The expression of a statement, if it has one. All its holes are in there.
    pub fn value_mut(&mut self) -> Option<&mut Expr> {
        match &mut self.kind {
            StatementKind::Evaluate(value)
            | StatementKind::Let { value, .. }
            | StatementKind::Function { body: value, .. } => Some(value),
            StatementKind::Param { default, .. } => default.as_mut(),
            StatementKind::Use { .. } => None,
        }
    }
}
