//! Binds statements. The rest of the binder is in `sources`, `stages` and `values`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use super::names::{Bound, Definition, Entry, Names};
use super::rows::{Output, Rows};
use super::weight::{inner_types, room_after, size};
use super::{Action, Catalog, End, Plan, Scalar, Shared};
use crate::data::{Type, Value, lock};
use crate::error::{Error, Result, Span};
use crate::expr::{Expr, Operation, convert_value};
use crate::syntax::tree::{self, ExprKind, Name, StageKind, StatementKind};

/// The most nodes in a statement's plan or a `let`'s value, once every `let` and `fn` is expanded.
pub const MAX_PLAN_NODES: usize = 20_000;
/// Bounds the time and the stack that expanding them can take.
const MAX_WORK: usize = 2_000_000;
const MAX_DEPTH: usize = 5_000;
/// The most values within a `let`'s constant.
const MAX_CONSTANT: usize = 50_000_000;
/// The most patterns that `regex` may compile before a statement runs. Each can take megabytes.
const MAX_REGEXES: usize = 100;

/// What binding remembers from one statement to the next.
pub struct Planner {
    pub(super) catalog: Arc<dyn Catalog>,
    /// While a script is only being checked: the paths that its statements so far will store.
    /// A `load` of one cannot be checked yet, and fails with `Kind::Incomplete`.
    pub promised: Vec<PathBuf>,
    /// Whether printed rows may have only the JSON keys of the first records, as for a glance in the REPL.
    pub trusts_sample: bool,
    /// Whether standard input gives the statements, so that it cannot give rows.
    pub is_interactive: bool,
    /// If set, `stream` and every path outside this folder are refused.
    pub sandbox: Option<PathBuf>,
    /// Set in a cluster's task, which must not read a whole input to learn what is known of it.
    pub known_keys: Option<crate::formats::KnownKeys>,
    pub(super) loads: usize,
    last_number: usize,
    /// The `let`s whose rows the engine may keep.
    lets: Vec<Weak<Shared>>,
}

/// The state of binding one statement.
pub(super) struct Binder<'a> {
    pub planner: &'a mut Planner,
    pub names: Names,
    /// The stage being bound, and whether `try` stands before it.
    pub span: Span,
    pub tolerant: bool,
    /// The pipelines that the stage's expressions use as values.
    pub scalars: Vec<Scalar>,
    /// Whether JSON is scanned for all its keys.
    pub thorough: bool,
    /// Set where the meaning could depend on a JSON key that the sample lacks.
    pub needs_all_keys: bool,
    /// Set by `random` on rows that have nothing to tell them apart.
    pub needs_row_numbers: bool,
    serial: usize,
    work: usize,
    depth: usize,
    regexes: usize,
}

impl Planner {
    pub fn new(catalog: Arc<dyn Catalog>) -> Self {
        Self {
            catalog,
            promised: Vec::new(),
            trusts_sample: false,
            is_interactive: false,
            sandbox: None,
            known_keys: None,
            loads: 0,
            last_number: 0,
            lets: Vec::new(),
        }
    }

    /// A number for a `let` or a slot.
    pub(super) fn next_number(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    /// The numbers of the `let`s that a later statement can still use.
    pub fn live_lets(&self) -> Vec<usize> {
        self.lets.iter().filter_map(Weak::upgrade).map(|shared| shared.number).collect()
    }

    /// The names after a statement, with what a `let`, `param` or `fn` defines.
    /// `given` is the text of `-p name=text`.
    pub fn define(
        &mut self,
        statement: &tree::Statement,
        names: &Names,
        given: Option<&str>,
    ) -> Result<Names> {
        let names = &names.for_statement();
        Ok(match &statement.kind {
            StatementKind::Run(_) => names.clone(),
            StatementKind::Let { name, value } => {
                let is_rows = names.means_rows(value);
                names.with(
                    &name.text,
                    Definition::Let { value: value.clone(), is_rows, bound: Mutex::default() },
                )
            }
            StatementKind::Function { name, parameters, body } => names.with(
                &name.text,
                Definition::Function { parameters: parameters.clone(), body: body.clone() },
            ),
            StatementKind::Param { name, default } => {
                let default = default.as_ref().map(|default| {
                    self.bind(names, |binder| binder.constant(default, "a `param`'s default"))
                });
                names.with(&name.text, Definition::Param(parameter(name, default.transpose()?, given)?))
            }
        })
    }

    /// Checks the latest definition, if it is a `let` that no statement has used.
    pub fn check_unused(&mut self, names: &Names) -> Result<()> {
        match names.entries().next() {
            Some(entry @ Entry { definition: Definition::Let { bound, .. }, .. })
                if bound.lock().is_ok_and(|bound| bound.is_none()) =>
            {
                self.bind(names, |binder| binder.defined(entry).map(drop))
            }
            _ => Ok(()),
        }
    }

    pub fn plan(&mut self, expr: &tree::Expr, names: &Names) -> Result<Plan> {
        let plan = self.bind(&names.for_statement(), |binder| binder.statement(expr))?;
        // A cluster's task plans a statement that has passed this check already.
        if self.known_keys.is_none() {
            super::nested_keys::check(&plan)?;
        }
        Ok(plan)
    }

    /// Notes the path that a statement will store, if it does.
    pub fn promise(&mut self, expr: &tree::Expr, names: &Names) {
        if let ExprKind::Pipeline { stages, .. } = &expr.kind
            && let Some(StageKind::Store { location, .. }) = stages.last().map(|stage| &stage.kind)
            && let Ok(path) = self.bind(names, |binder| binder.known(&location.path, "a path"))
        {
            self.promised.push(path.to_string().into());
        }
    }

    /// Scanning JSON for all its keys costs a pass over it, so that is done only if it could matter.
    fn bind<T>(&mut self, names: &Names, bind: impl Fn(&mut Binder) -> Result<T>) -> Result<T> {
        let mut binder = Binder::new(self, names, false);
        let outcome = bind(&mut binder);
        if binder.needs_all_keys { bind(&mut Binder::new(self, names, true)) } else { outcome }
    }
}

fn parameter(name: &Name, default: Option<Expr>, given: Option<&str>) -> Result<Expr> {
    let Some(text) = given else {
        return default.ok_or_else(|| {
            Error::new(format!("the parameter `{}` has no value", name.text))
                .at(name.span)
                .with_help(format!("run with `-p {0}=…`, or give it a default: `param {0} = …`", name.text))
        });
    };
    let ty = default.map(|default| default.ty).filter(|ty| *ty != Type::Null).unwrap_or(Type::Auto);
    let value = match &ty {
        Type::Regex => regex::Regex::new(text)
            .map(|regex| Value::Regex(Arc::new(regex)))
            .map_err(|error| Error::new(error.to_string())),
        Type::List(_) => convert_value(
            &Value::list(text.split_terminator(',').map(Value::auto)),
            &Type::list_of(Type::Auto),
            &ty,
        ),
        _ => convert_value(&Value::auto(text), &Type::Auto, &ty),
    };
    let explained = |error: Error| {
        error
            .within(format_args!("-p {}", name.text))
            .at(name.span)
            .with_help(format!("give a value of its default's type, {ty}"))
    };
    Ok(Expr::constant(value.map_err(explained)?, ty.clone(), name.span))
}

impl<'a> Binder<'a> {
    fn new(planner: &'a mut Planner, names: &Names, thorough: bool) -> Self {
        Self {
            planner,
            names: names.clone(),
            span: Span::default(),
            tolerant: false,
            scalars: Vec::new(),
            thorough,
            needs_all_keys: false,
            needs_row_numbers: false,
            serial: 0,
            work: 0,
            depth: 0,
            regexes: 0,
        }
    }

    /// A number that nothing else in this statement has.
    pub fn fresh(&mut self) -> usize {
        self.serial += 1;
        self.serial
    }

    /// Counts a level of recursion. [`Binder::leave`] undoes it.
    pub fn enter(&mut self, work: usize, span: Span) -> Result<()> {
        self.work += work;
        self.depth += 1;
        if self.work > MAX_WORK || self.depth > MAX_DEPTH { Err(too_large(span)) } else { Ok(()) }
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    /// Counts work that is no level of recursion.
    pub fn spend(&mut self, work: usize, span: Span) -> Result<()> {
        self.enter(work, span).map(|()| self.leave())
    }

    /// Folds an expression that was just bound, and counts what keeping it will cost.
    pub fn settle(&mut self, bound: Expr) -> Result<Expr> {
        let inner = inner_types(&bound.ty);
        if inner > MAX_PLAN_NODES {
            return Err(Error::new(format!(
                "a value cannot have more than {MAX_PLAN_NODES} fields within it"
            ))
            .at(bound.span)
            .with_help("keep what repeats in a list, or in rows of its own"));
        }
        self.spend(inner, bound.span)?;
        if bound.ty == Type::Regex && matches!(bound.operation, Operation::Call(_)) {
            self.regexes += 1;
            if self.regexes > MAX_REGEXES {
                return Err(Error::new(format!("a statement may call `regex` at most {MAX_REGEXES} times"))
                    .at(bound.span)
                    .with_help("name a pattern once with `let`, or join the patterns with `|`"));
            }
        }
        Ok(bound.folded())
    }

    /// Notes that a stage uses all fields, whatever they are.
    pub fn use_whole(&mut self, rows: &Rows) {
        self.needs_all_keys |= rows.sampled;
    }

    fn statement(&mut self, expr: &tree::Expr) -> Result<Plan> {
        self.span = expr.span;
        let names = self.names.clone();
        if let ExprKind::Pipeline { source, stages } = &expr.kind
            && let Some((last, stages)) = stages.split_last()
            && matches!(last.kind, StageKind::Store { .. } | StageKind::Expect { .. })
        {
            let rows = self.pipeline(source, stages)?;
            return self.end(rows, last, expr.span);
        }
        let rows = if names.means_rows(expr) || matches!(expr.kind, ExprKind::List(_)) {
            self.rows(expr, &names)?
        } else {
            let unit = Rows::unit(expr.span);
            self.with_scalars(|binder| {
                binder.numbered_if_needed(unit, |binder, unit| {
                    let value = binder.value(&unit, expr)?;
                    unit.project(vec![Output::new("value", value)], expr.span, false)
                })
            })?
        };
        self.plan(rows, None, End::Print, expr.span)
    }

    /// What a `let` stands for.
    pub fn defined(&mut self, entry: &Entry) -> Result<Bound> {
        let Definition::Let { value, is_rows, bound } = &entry.definition else {
            unreachable!("only a `let` is passed")
        };
        let known = lock(bound).clone();
        if let Some(known) = known.filter(|known| self.is_current(known)) {
            return Ok(known);
        }
        let fresh = if *is_rows {
            let rows = self.rows(value, &entry.outer)?;
            Bound::Rows(Box::new(self.shared(rows, &entry.name)))
        } else {
            let (names, scalars) =
                (std::mem::replace(&mut self.names, entry.outer.clone()), std::mem::take(&mut self.scalars));
            let bound = self.lone_value(value)?;
            self.names = names;
            let is_huge = |value| room_after(value, &bound.ty, MAX_CONSTANT).is_none();
            if size(&bound) > MAX_PLAN_NODES || bound.as_constant().is_some_and(is_huge) {
                return Err(too_large(value.span));
            }
            Bound::Value(bound, std::mem::replace(&mut self.scalars, scalars))
        };
        if !self.needs_all_keys {
            *lock(bound) = Some(fresh.clone());
        }
        Ok(fresh)
    }

    fn is_current(&self, bound: &Bound) -> bool {
        let is_unchanged =
            |node: &super::Node| node.loads().iter().all(|input| self.planner.catalog.is_current(input));
        match bound {
            Bound::Rows(rows) => !(rows.sampled && self.thorough) && is_unchanged(&rows.node),
            Bound::Value(_, scalars) => scalars.iter().all(|scalar| is_unchanged(&scalar.node)),
        }
    }

    /// Rows that are cheap to make again are; those with a shuffle, or from standard input, are kept.
    fn shared(&mut self, rows: Rows, name: &str) -> Rows {
        let reads_standard_input =
            rows.node.loads().iter().any(|input| input.files.iter().any(|file| file.path.is_none()));
        if !rows.across && !reads_standard_input || matches!(rows.node.action, Action::Shared(_)) {
            return rows;
        }
        self.needs_all_keys |= rows.sampled;
        let (fields, span) = (rows.fields().to_vec(), rows.node.span);
        let shared = Arc::new(Shared {
            name: name.into(),
            node: rows.node.clone(),
            number: self.planner.next_number(),
        });
        self.planner.lets.retain(|other| other.strong_count() > 0);
        self.planner.lets.push(Arc::downgrade(&shared));
        Rows { node: Rows::new(Action::Shared(shared), fields, span).node, size: rows.size.min(2), ..rows }
    }
}

pub(super) fn too_large(span: Span) -> Error {
    Error::new("this statement is too large once its `let`s and `fn`s are expanded").at(span).with_help(
        "store a result in between and load it again, or use `repeat` or `set` for the part that recurs",
    )
}
