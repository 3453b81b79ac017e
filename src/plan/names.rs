//! What the names of a script stand for, apart from fields.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::Scalar;
use super::rows::Rows;
use crate::data::{Type, lock};
use crate::error::Span;
use crate::expr::{Expr, Slot};
use crate::syntax::tree;

/// A chain of definitions, the latest first. Each sees only those before it, so nothing recurses.
#[derive(Clone, Default)]
pub struct Names {
    latest: Option<Arc<Entry>>,
    /// The number of the statement that is being bound, from 1.
    statement: u32,
    /// Stands for that statement or, in a function's body, for the call. See [`Names::site`].
    pub(super) call: u32,
    /// The calls that have been bound in the statement, each with its number.
    calls: Arc<Mutex<HashMap<Span, u32>>>,
    /// For each `repeat` around this place, the number of its round.
    pub(super) rounds: Vec<Slot>,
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
        ty: Type,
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
        Self {
            latest: Some(Arc::new(Entry { name: name.into(), definition, outer: self.clone() })),
            ..self.clone()
        }
    }

    /// The same names, for the next statement.
    pub(super) fn for_statement(&self) -> Self {
        let statement = self.statement + 1;
        Self { statement, call: statement, calls: Arc::default(), ..self.clone() }
    }

    /// Tells a call in the script from all others, and from itself in another call of its function.
    /// It counts calls and not characters, so that spacing and comments change nothing.
    pub(super) fn site(&self, span: Span) -> u32 {
        let mut calls = lock(&self.calls);
        let next = calls.len() as u32 + 1;
        self.call.wrapping_mul(1_000_003).wrapping_add(*calls.entry(span).or_insert(next))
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
