//! The names that a script defines: `let`s, `param`s, functions and their parameters. Fields are not among
//! them.

use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::lets::Cache;
use super::rows::PartialPlan;
use crate::data::Type;
use crate::error::Span;
use crate::expr::{Expr, RuntimeValue};
use crate::syntax::tree;
use crate::threads::lock;

/// A linked list of definitions, with the latest first. Each sees only the earlier ones, so none is
/// recursive.
#[derive(Clone, Default)]
pub struct Names {
    latest: Option<Arc<Entry>>,
    /// The number of the statement that is being bound, from 1.
    statement: u32,
    /// The number of that statement or, in the body of a function, of the call. See [`Names::call_number`].
    pub(super) call: u32,
    /// The calls that have been bound in the statement, each with its number.
    calls: Arc<Mutex<HashMap<Span, u32>>>,
    /// For each `repeat` around this place, the runtime value that holds the number of its round.
    pub(super) rounds: Vec<RuntimeValue>,
    /// The number of that runtime value for the innermost `repeat`. Unlike `rounds`, this is also set in an `until`.
    pub(super) innermost_round: Option<usize>,
}

pub(super) struct Entry {
    pub name: String,
    pub definition: Definition,
    /// The names that the definition can see.
    pub outer: Names,
}

pub(super) enum Definition {
    /// A `let` is bound when it is first used, and again when its files have changed.
    Let {
        value: tree::Expr,
        is_rows: bool,
        cache: Cache,
    },
    Param(Expr),
    Function {
        parameters: Vec<tree::Name>,
        body: tree::Expr,
    },
    /// A function's parameter. A call is replaced by the function's body, so this is the argument as written.
    Argument {
        value: tree::Expr,
        scope: Scope,
        cache: Cache,
    },
    /// A lambda's parameter. `stage` is the id of the [`ExprBinder`](super::expressions::ExprBinder) that met
    /// it.
    Variable {
        level: usize,
        ty: Type,
        stage: usize,
    },
    /// `prev` or `next` in a `repeat`.
    Round(PartialPlan),
}

/// What an expression can see from the place where it was written.
#[derive(Clone)]
pub(super) struct Scope {
    pub names: Names,
    /// The id of the stage whose fields it sees. The body of a function sees no fields.
    pub stage: Option<usize>,
}

impl Names {
    pub(super) fn with(&self, name: &str, definition: Definition) -> Self {
        let entry = Entry { name: name.into(), definition, outer: self.clone() };
        Self { latest: Some(Arc::new(entry)), ..self.clone() }
    }

    /// The same names, for the next statement.
    pub(super) fn for_statement(&self) -> Self {
        let statement = self.statement + 1;
        Self { statement, call: statement, calls: Arc::default(), ..self.clone() }
    }

    /// A number that tells a call from all others, also from the same call in another use of its function.
    /// It counts calls and not characters, so that spacing and comments do not change it.
    pub(super) fn call_number(&self, span: Span) -> u32 {
        let mut calls = lock(&self.calls);
        let next = calls.len() as u32 + 1;
        self.call.wrapping_mul(1_000_003).wrapping_add(*calls.entry(span).or_insert(next))
    }

    /// These names, and one more that means what it means among `others`.
    pub fn with_name_from(&self, name: &tree::Name, others: &Self) -> Self {
        self.with_argument(&name.text, name_expr(name), Scope { names: others.clone(), stage: None })
    }

    pub(super) fn with_argument(&self, name: &str, value: tree::Expr, scope: Scope) -> Self {
        self.with(name, Definition::Argument { value, scope, cache: Cache::default() })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        std::iter::successors(self.latest.as_deref(), |entry| entry.outer.latest.as_deref())
    }

    /// The latest definition of a name that is not a function. So `fn total(x)` does not hide a `let total`.
    pub(super) fn find(&self, name: &str) -> Option<&Entry> {
        self.entries().find(|entry| entry.name == name && !entry.is_function())
    }

    pub(super) fn find_function(&self, name: &str) -> Option<&Entry> {
        self.entries().find(|entry| entry.name == name && entry.is_function())
    }

    /// The names of the functions if `functions` is true, or else of the `let`s and `param`s.
    pub fn defined(&self, functions: bool) -> impl Iterator<Item = &str> {
        self.entries().filter(move |entry| entry.is_function() == functions).map(|entry| entry.name.as_str())
    }

    /// Whether an expression stands for rows. A list is a value, though it can start a pipeline.
    pub fn means_rows(&self, expr: &tree::Expr) -> bool {
        match &expr.kind {
            tree::ExprKind::Load(_) | tree::ExprKind::Pipeline { .. } => true,
            tree::ExprKind::Name(name) => match self.find(&name.text).map(|entry| &entry.definition) {
                Some(Definition::Let { is_rows, .. }) => *is_rows,
                Some(Definition::Argument { value, scope, .. }) => scope.names.means_rows(value),
                definition => matches!(definition, Some(Definition::Round(_))),
            },
            tree::ExprKind::Call { name, .. } => match self.find_function(&name.text) {
                Some(Entry { definition: Definition::Function { body, .. }, outer, .. }) => {
                    outer.means_rows(body)
                }
                _ => name.text == "range",
            },
            _ => false,
        }
    }
}

/// The expression that is only this name.
pub(super) fn name_expr(name: &tree::Name) -> tree::Expr {
    tree::Expr { kind: tree::ExprKind::Name(name.clone()), span: name.span }
}

impl Entry {
    fn is_function(&self) -> bool {
        matches!(self.definition, Definition::Function { .. })
    }
}
