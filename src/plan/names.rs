//! The names that a script defines: `let`s, `param`s, functions and their parameters. Fields are not among
//! them.

use std::sync::{Arc, Mutex};

use hashbrown::{HashMap, HashSet};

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
    /// Where the name is written in its definition.
    pub span: Span,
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
    /// A name from a library.
    Imported(Arc<Entry>),
    /// The name after the `as` of a `use`.
    Prefix,
}

/// A definition, as help and editors show it.
#[derive(Clone, Copy)]
pub struct Defined<'a> {
    /// The name that can be used here, with its prefix if it has one.
    pub name: &'a str,
    pub kind: DefinedKind,
    /// Where the name is written in its definition, which may be in a library.
    pub span: Span,
    /// The parameters of a `fn`.
    pub parameters: &'a [tree::Name],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinedKind {
    /// A `let` that names rows.
    Rows,
    /// Any other `let`.
    Value,
    Param,
    Function,
    /// A `fn` that can follow a `|`.
    Stage,
    Prefix,
}

/// What an expression can see from the place where it was written.
#[derive(Clone)]
pub(super) struct Scope {
    pub names: Names,
    /// The id of the stage whose fields it sees. The body of a function sees no fields.
    pub stage: Option<usize>,
}

impl Names {
    pub(super) fn with(&self, name: &tree::Name, definition: Definition) -> Self {
        let entry = Entry { name: name.text.clone(), span: name.span, definition, outer: self.clone() };
        Self { latest: Some(Arc::new(entry)), ..self.clone() }
    }

    /// No names, with statements that are numbered after `statement`.
    pub(super) fn numbered_from(statement: u32) -> Self {
        Self { statement, ..Self::default() }
    }

    pub(super) fn statement_number(&self) -> u32 {
        self.statement
    }

    /// The same names, for the next statement.
    pub(super) fn for_statement(&self) -> Self {
        let statement = self.statement.wrapping_add(1);
        Self { statement, call: statement, calls: Arc::default(), ..self.clone() }
    }

    /// A number that tells a call from all others, also from the same call in another use of its function.
    /// It counts calls and not characters, so that spacing and comments do not change it.
    pub(super) fn call_number(&self, span: Span) -> u32 {
        let mut calls = lock(&self.calls);
        let next = calls.len() as u32 + 1;
        self.call
            .wrapping_mul(1_000_003)
            .wrapping_add(*calls.entry(Span::new(span.start, span.end)).or_insert(next))
    }

    /// These names, and one more that means what it means among `others`.
    pub fn with_name_from(&self, name: &tree::Name, others: &Self) -> Self {
        self.with_argument(name, name_expr(name), Scope { names: others.clone(), stage: None })
    }

    pub(super) fn with_argument(&self, name: &tree::Name, value: tree::Expr, scope: Scope) -> Self {
        self.with(name, Definition::Argument { value, scope, cache: Cache::default() })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = &Entry> {
        std::iter::successors(self.latest.as_deref(), |entry| entry.outer.latest.as_deref())
    }

    /// The definitions that are not from a library, oldest first, without those that a later one hides.
    pub(super) fn own_entries(&self) -> Vec<Arc<Entry>> {
        let mut seen = HashSet::new();
        let mut entries: Vec<_> =
            std::iter::successors(self.latest.as_ref(), |entry| entry.outer.latest.as_ref())
                .filter(|entry| seen.insert((&entry.name, entry.is_function())))
                .filter(|entry| !matches!(entry.definition, Definition::Imported(_) | Definition::Prefix))
                .cloned()
                .collect();
        entries.reverse();
        entries
    }

    /// The latest definition of a name that is not a function. So `fn total(x)` does not hide a `let total`.
    pub(super) fn find(&self, name: &str) -> Option<&Entry> {
        self.find_like(name, false)
    }

    pub(super) fn find_function(&self, name: &str) -> Option<&Entry> {
        self.find_like(name, true)
    }

    pub(super) fn find_like(&self, name: &str, is_function: bool) -> Option<&Entry> {
        self.entries()
            .find(|entry| entry.name == name && entry.is_function() == is_function)
            .map(Entry::original)
    }

    /// The `let`s, `param`s, functions and prefixes, with the latest first. Hidden ones are among them.
    pub fn definitions(&self) -> impl Iterator<Item = Defined<'_>> {
        self.entries().filter_map(|entry| {
            let original = entry.original();
            let (kind, parameters) = match &original.definition {
                Definition::Let { is_rows: true, .. } => (DefinedKind::Rows, &[][..]),
                Definition::Let { .. } => (DefinedKind::Value, &[][..]),
                Definition::Param(_) => (DefinedKind::Param, &[][..]),
                Definition::Prefix => (DefinedKind::Prefix, &[][..]),
                Definition::Function { parameters, body } if original.outer.means_rows(body) => {
                    (DefinedKind::Stage, &parameters[..])
                }
                Definition::Function { parameters, .. } => (DefinedKind::Function, &parameters[..]),
                _ => return None,
            };
            Some(Defined { name: &entry.name, kind, span: original.span, parameters })
        })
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
    pub fn is_function(&self) -> bool {
        matches!(self.original().definition, Definition::Function { .. })
    }

    /// The entry in its own library, if this one is imported.
    fn original(&self) -> &Self {
        if let Definition::Imported(original) = &self.definition { original } else { self }
    }
}
