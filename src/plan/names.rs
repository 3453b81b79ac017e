//! What the names of a script stand for, apart from fields.

use std::sync::{Arc, Mutex};

use super::Scalar;
use super::rows::Rows;
use crate::data::Type;
use crate::error::Span;
use crate::expr::Expr;
use crate::syntax::tree;

/// A chain of definitions, the latest first. Each sees only those before it, so nothing recurses.
#[derive(Clone, Default)]
pub struct Names {
    latest: Option<Arc<Entry>>,
    /// In a function's body, the [`Names::site`] of the call.
    pub(super) call: u32,
}

pub(super) struct Entry {
    pub name: String,
    pub definition: Definition,
    pub outer: Names,
}

pub(super) enum Definition {
    /// Bound when first used, and again when its files have changed.
    Let {
        value: tree::Expr,
        is_rows: bool,
        bound: Mutex<Option<Bound>>,
    },
    Param(Expr),
    Function {
        parameters: Vec<tree::Name>,
        body: tree::Expr,
    },
    /// A function's parameter. A call is expanded in place, so this is the argument as written.
    Argument(tree::Expr, Scope),
    /// A lambda's parameter, in the given stage.
    Variable {
        level: usize,
        of: Type,
        stage: usize,
    },
    /// `prev` or `next` in a `repeat`.
    Round(Box<Rows>),
}

#[derive(Clone)]
pub(super) enum Bound {
    Rows(Box<Rows>),
    Value(Expr, Vec<Scalar>),
}

/// Where an expression was written.
#[derive(Clone)]
pub(super) struct Scope {
    pub names: Names,
    /// The stage whose fields it sees. The body of a function sees none.
    pub stage: Option<usize>,
}

impl Names {
    pub(super) fn with(&self, name: &str, definition: Definition) -> Self {
        Self { latest: Some(Arc::new(Entry { name: name.into(), definition, outer: self.clone() })), ..*self }
    }

    /// Tells a place in the script from all others, and from itself in another call of its function.
    pub(super) fn site(&self, span: Span) -> u32 {
        self.call.wrapping_mul(1_000_003).wrapping_add(span.start as u32 + 1)
    }

    /// These names, and one more that means what it does among `others`.
    pub fn with_name_from(&self, name: &tree::Name, others: &Self) -> Self {
        let expr = tree::Expr { kind: tree::ExprKind::Name(name.clone()), span: name.span };
        self.with(&name.text, Definition::Argument(expr, Scope { names: others.clone(), stage: None }))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        std::iter::successors(self.latest.as_deref(), |entry| entry.outer.latest.as_deref())
    }

    /// Functions have names of their own, so `fn total(x)` does not hide a `let total`.
    pub(super) fn find(&self, name: &str, function: bool) -> Option<&Entry> {
        self.entries().find(|entry| {
            entry.name == name && matches!(entry.definition, Definition::Function { .. }) == function
        })
    }

    /// The names of the functions, or else of the `let`s and `param`s.
    pub fn listed(&self, functions: bool) -> impl Iterator<Item = &str> {
        let wanted =
            move |entry: &&Entry| matches!(entry.definition, Definition::Function { .. }) == functions;
        self.entries().filter(wanted).map(|entry| entry.name.as_str())
    }

    /// Whether an expression stands for rows. A list is a value, though it can start a pipeline.
    pub fn means_rows(&self, expr: &tree::Expr) -> bool {
        match &expr.kind {
            tree::ExprKind::Load(_) | tree::ExprKind::Pipeline { .. } => true,
            tree::ExprKind::Name(name) => match self.find(&name.text, false).map(|entry| &entry.definition) {
                Some(Definition::Let { is_rows, .. }) => *is_rows,
                Some(Definition::Argument(argument, scope)) => scope.names.means_rows(argument),
                definition => matches!(definition, Some(Definition::Round(_))),
            },
            tree::ExprKind::Call { name, .. } => match self.find(&name.text, true) {
                Some(Entry { definition: Definition::Function { body, .. }, outer, .. }) => {
                    outer.means_rows(body)
                }
                _ => name.text == "range",
            },
            _ => false,
        }
    }
}
