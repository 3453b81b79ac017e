//! The names that a script defines: `let`s, `param`s, functions and their parameters. Fields are not among
//! them.

use std::sync::{Arc, Mutex};

use hashbrown::{HashMap, HashSet};

use super::lets::Cache;
use super::made_fields::RowArgument;
use super::own_stages::Input;
use super::rows::PartialPlan;
use crate::data::Type;
use crate::error::{Error, Misuse, Span};
use crate::expr::{Expr, RuntimeValue};
use crate::syntax::tree;
use crate::threads::lock;
use crate::wording::closest_name;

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
    /// A table in memory. The planner has the latest one of this name.
    Table,
    Function {
        parameters: Vec<tree::Name>,
        body: tree::Expr,
        gives: Gives,
    },
    /// A function's parameter, or a local `let`. It stands for an expression as that was written.
    Argument {
        value: tree::Expr,
        scope: Scope,
        cache: Cache,
        /// It is set in a function over rows, if the value depends on those rows.
        mark: Option<Arc<RowArgument>>,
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
    /// The first parameter of a `fn` that is called as a stage.
    Input(Arc<Input>),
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
    pub fields: VisibleFields,
}

/// The fields that an expression can read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum VisibleFields {
    /// The body of a function sees no fields, except in its own stages.
    None,
    /// Those of the stage with this id.
    OfStage(usize),
    /// It is the argument of a function over rows. It reads the fields of each stage that uses its parameter.
    WhereUsed,
}

/// What the body of a function gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gives {
    Value,
    Rows,
    /// The same as the argument at this position, which may be rows or a value.
    Argument(usize),
}

impl Definition {
    pub fn argument(value: &tree::Expr, scope: Scope) -> Self {
        Self::Argument { value: value.clone(), scope, cache: Cache::default(), mark: None }
    }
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
        let scope = Scope { names: others.clone(), fields: VisibleFields::None };
        self.with(name, Definition::argument(&name_expr(name), scope))
    }

    /// The names after a statement that makes the latest definition of `others` again. A `let` keeps its rows.
    pub fn with_latest_of(&self, others: &Self) -> Self {
        let names = self.for_statement();
        let Some(entry) = &others.latest else { return names };
        names.with(&tree::Name::new(&entry.name, entry.span), Definition::Imported(entry.clone()))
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

    /// As [`Names::find`], for a name in the syntax tree.
    pub(super) fn meaning(&self, name: &tree::Name) -> Option<&Entry> {
        if name.is_field { None } else { self.find(&name.text) }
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
                Definition::Let { is_rows: true, .. } | Definition::Table => (DefinedKind::Rows, &[][..]),
                Definition::Let { .. } => (DefinedKind::Value, &[][..]),
                Definition::Param(_) => (DefinedKind::Param, &[][..]),
                Definition::Prefix => (DefinedKind::Prefix, &[][..]),
                Definition::Function { parameters, gives, .. } => {
                    let is_stage = *gives != Gives::Value && !parameters.is_empty();
                    (if is_stage { DefinedKind::Stage } else { DefinedKind::Function }, &parameters[..])
                }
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
        self.gives(&[], expr) == Gives::Rows
    }

    /// What an expression gives, in the body of a function with these parameters.
    pub(super) fn gives(&self, parameters: &[tree::Name], expr: &tree::Expr) -> Gives {
        let mut locals: Vec<_> =
            parameters.iter().enumerate().map(|(position, name)| (name, Gives::Argument(position))).collect();
        self.gives_with_locals(&mut locals, expr)
    }

    fn gives_with_locals<'a>(
        &self,
        locals: &mut Vec<(&'a tree::Name, Gives)>,
        expr: &'a tree::Expr,
    ) -> Gives {
        let local = |name: &tree::Name| {
            locals.iter().rfind(|(local, _)| local.text == name.text).map(|found| found.1)
        };
        let rows_if = |is_rows| if is_rows { Gives::Rows } else { Gives::Value };
        match &expr.kind {
            tree::ExprKind::Load(_) | tree::ExprKind::Pipeline { .. } => Gives::Rows,
            tree::ExprKind::Name(name) if let Some(gives) = local(name) => gives,
            tree::ExprKind::Name(name) => rows_if(match self.meaning(name).map(|entry| &entry.definition) {
                Some(Definition::Let { is_rows, .. }) => *is_rows,
                Some(Definition::Argument { value, scope, .. }) => scope.names.means_rows(value),
                definition => matches!(
                    definition,
                    Some(Definition::Round(_) | Definition::Input(_) | Definition::Table)
                ),
            }),
            tree::ExprKind::Let { name, value, body } => {
                let value = self.gives_with_locals(locals, value);
                locals.push((name, value));
                let body = self.gives_with_locals(locals, body);
                locals.pop();
                body
            }
            tree::ExprKind::Call { name, arguments } => {
                match self.find_function(&name.text).map(|entry| &entry.definition) {
                    Some(Definition::Function { gives: Gives::Argument(position), .. }) => arguments
                        .get(*position)
                        .map_or(Gives::Value, |argument| self.gives_with_locals(locals, argument)),
                    Some(Definition::Function { gives, .. }) => *gives,
                    _ => rows_if(name.text == "range"),
                }
            }
            _ => Gives::Value,
        }
    }

    /// The error for `prefix.name`, if the library with that prefix does not define the name.
    pub(super) fn missing_from_library(&self, name: &tree::Name) -> Option<Error> {
        let (prefix, wanted) = name.text.split_once('.')?;
        let Definition::Prefix = self.find(prefix)?.definition else { return None };
        let mut known: Vec<_> =
            self.entries().filter_map(|entry| entry.name.strip_prefix(prefix)?.strip_prefix('.')).collect();
        known.reverse();
        let help = match closest_name(wanted, known.iter().copied()) {
            Some(near) if near != wanted => format!("did you mean `{prefix}.{near}`?"),
            Some(_) => "a `fn` is called with round brackets, and a `let` or `param` is not".into(),
            None => format!(
                "it defines: {}\nif `{prefix}` is a field here, choose another prefix",
                known.join(", ")
            ),
        };
        let message = format!("the library `{prefix}` has no `{wanted}` that fits here");
        Some(Error::new(message).with_misuse(Misuse::UnknownName).at(name.span).with_help(help))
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
    pub fn original(&self) -> &Self {
        if let Definition::Imported(original) = &self.definition { original } else { self }
    }
}
