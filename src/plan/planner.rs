//! The entry to binding. It takes the statements of a session one by one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};

use super::binder::{BindFailure, BindResult, Binder};
use super::call_sites::CallSites;
use super::lets::{Bound, Cache};
use super::names::{Definition, Entry, Names};
use super::own_stages::{FlatPipeline, Scoped};
use super::{Catalog, Node, Plan, QueryRunner, Subplan, Subplans};
use crate::data::{Clock, Type, Value};
use crate::error::{Error, Result, Span};
use crate::expr::{Expr, convert_value};
use crate::formats::Input;
use crate::storage::STANDARD_OUTPUT;
use crate::syntax::tree::{self, ExprKind, Name, StageKind, StatementKind};

/// Binds statements, and remembers what must last from one statement to the next.
pub struct Planner {
    pub catalog: Arc<dyn Catalog>,
    /// Without it, a stage whose fields come from the data is refused.
    pub query_runner: Option<QueryRunner>,
    /// While a script is checked: the paths that its earlier statements will store when it runs.
    pub pending_outputs: Vec<String>,
    /// If this is true, printing may leave out JSON keys that the first records lack. Previews in the REPL set it.
    pub trusts_sample: bool,
    /// Whether standard input gives the statements, so that it cannot give rows.
    pub is_interactive: bool,
    /// Whether the script was read from standard input, which then has no data for a `load`.
    pub script_is_standard_input: bool,
    /// Gives the time of the run to `now()` and `today()`.
    pub clock: Clock,
    pub call_sites: CallSites,
    /// The tables in memory, by their names.
    pub(super) tables: BTreeMap<String, Arc<Input>>,
    /// The number of `load`s that have been bound.
    pub(super) load_count: usize,
    /// The subplans of all statements. A bound `let` refers to these, so a later statement can use it.
    pub(super) subplans: Subplans,
    /// The `let`s that have been bound. One is dropped with the last [`Names`] that can see it.
    pub(super) bound_lets: Vec<Weak<Bound>>,
    /// How many subplans were left when the unused ones were last removed.
    subplans_in_use: usize,
    /// The last number that [`Planner::next_number`] gave.
    last_number: usize,
}

impl Planner {
    pub fn new(catalog: Arc<dyn Catalog>) -> Self {
        Self {
            catalog,
            query_runner: None,
            pending_outputs: Vec::new(),
            trusts_sample: false,
            is_interactive: false,
            script_is_standard_input: false,
            clock: Clock::default(),
            call_sites: CallSites::default(),
            tables: BTreeMap::new(),
            load_count: 0,
            subplans: Subplans::default(),
            bound_lets: Vec::new(),
            subplans_in_use: 0,
            last_number: 0,
        }
    }

    /// Returns the names after a statement, which include what a `let`, `param` or `fn` defines.
    /// `given` is the text of `-p name=text`.
    pub fn define(
        &mut self,
        statement: &tree::Statement,
        names: &Names,
        given: Option<&str>,
    ) -> Result<Names> {
        let names = names.for_statement();
        let (name, definition) = match &statement.kind {
            StatementKind::Evaluate(_) | StatementKind::Use { .. } => return Ok(names),
            StatementKind::Let { name, value } => {
                let value = names.join_prefixes(value, &[]);
                let is_rows = names.means_rows(&value);
                (name, Definition::Let { value, is_rows, cache: Cache::default() })
            }
            StatementKind::Function { name, parameters, body } => {
                let body = names.join_prefixes(body, parameters);
                let gives = names.gives(parameters, &body);
                (name, Definition::Function { parameters: parameters.clone(), body, gives })
            }
            StatementKind::Param { name, default } => {
                let mut value = None;
                if let Some(default) = default {
                    let default = &names.join_prefixes(default, &[]);
                    let bound =
                        self.with_binder(&names, |binder| binder.constant(default, "a `param`'s default"))?;
                    value = Some(bound.ok_or_else(|| not_stored_yet().at(default.span))?);
                }
                (name, Definition::Param(parameter_value(name, value, given)?))
            }
        };
        Ok(names.with(name, definition))
    }

    /// Returns the names with one more, for a table. The `let`s that read an earlier table of this name now read
    /// this one, as if a file had changed.
    pub fn define_table(&mut self, name: &str, table: Input, names: &Names) -> Names {
        if let Some(earlier) = self.tables.insert(name.into(), Arc::new(table)) {
            earlier.release_table();
        }
        match names.find(name) {
            Some(Entry { definition: Definition::Table, .. }) => names.clone(),
            _ => names.with(&Name::new(name, Span::default()), Definition::Table),
        }
    }

    /// Binds a statement that runs.
    pub fn plan(&mut self, expr: &tree::Expr, names: &Names) -> Result<Plan> {
        self.try_plan(expr, names)?.ok_or_else(|| not_stored_yet().at(expr.span))
    }

    /// As [`Planner::plan`], but gives `None` if the statement loads one of the pending outputs.
    pub fn try_plan(&mut self, expr: &tree::Expr, names: &Names) -> Result<Option<Plan>> {
        let expr = &names.join_prefixes(expr, &[]);
        let plan = self.with_binder(&names.for_statement(), |binder| binder.statement(expr));
        self.remove_unused_subplans();
        let Some(plan) = plan? else { return Ok(None) };
        super::nested_keys::check(&plan, &*self.catalog)?;
        Ok(Some(plan))
    }

    /// Checks the latest definition, if it is a `let` that no statement has used.
    pub fn check_unused(&mut self, names: &Names) -> Result<()> {
        if let Some(entry @ Entry { definition: Definition::Let { cache, .. }, .. }) = names.entries().next()
            && !cache.is_reusable()
        {
            self.with_binder(names, |binder| binder.bind_let(entry))?;
        }
        Ok(())
    }

    /// Adds the paths of the statement's `store` and `else store` to the pending outputs.
    pub fn add_pending_output(&mut self, expr: &tree::Expr, names: &Names) {
        let Ok(pipeline) = self.flatten(expr, names) else { return };
        let mut locations = Vec::new();
        if let ExprKind::Load(load) = &pipeline.source.syntax.kind {
            locations.extend(load.rejects.iter().map(|rejects| (&rejects.location, &pipeline.source.names)));
        }
        for Scoped { syntax: stage, names } in pipeline.stages.iter().map(|stage| &**stage) {
            locations.extend(stage.rejects.iter().map(|rejects| (&rejects.location, names)));
            if let StageKind::Store { location, .. } = &stage.kind {
                locations.push((location, names));
            }
        }
        for (location, names) in locations {
            if let Ok(Some(path)) =
                self.with_binder(names, |binder| binder.constant_value(&location.path, "a path"))
                && path.as_text() != Some(STANDARD_OUTPUT)
            {
                self.pending_outputs.push(path.to_string());
            }
        }
    }

    /// The source and the built-in stages that a statement stands for. This reads no file.
    pub fn flatten(&mut self, expr: &tree::Expr, names: &Names) -> Result<FlatPipeline> {
        let names = names.for_statement();
        Binder::new(self, &names).flatten(&names.join_prefixes(expr, &[]), &names)
    }

    /// The numbers of the subplans that a later statement may use. The engine can drop the rows of all
    /// others.
    pub fn live_subplans(&self) -> BTreeSet<usize> {
        self.subplans.by_number.keys().copied().collect()
    }

    /// Calls `work` with a new binder. Gives `None` if it meets a `load` of a pending output.
    fn with_binder<T>(
        &mut self,
        names: &Names,
        work: impl Fn(&mut Binder) -> BindResult<T>,
    ) -> Result<Option<T>> {
        // Finding all the keys of JSON costs a pass over it, so the first attempt uses only a sample.
        let mut binder = Binder::new(self, names);
        let mut outcome = work(&mut binder);
        if binder.needs_all_json_keys {
            let mut binder = Binder::new(self, names);
            binder.scans_all_json_keys = true;
            outcome = work(&mut binder);
        }
        match outcome {
            Ok(bound) => Ok(Some(bound)),
            Err(BindFailure::PendingOutput) => Ok(None),
            Err(BindFailure::Failed(error)) => Err(error),
        }
    }

    /// A number that nothing else in the session has. Binders, subplans, held rows and ranking checks get one.
    pub(super) fn next_number(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    /// Adds a subplan to the table, and returns its number.
    pub(super) fn add_subplan(&mut self, subplan: Subplan) -> usize {
        let number = self.next_number();
        self.subplans.by_number.insert(number, subplan);
        number
    }

    /// Keeps only the subplans that a bound `let` uses. This walks all of them, so it waits until a `let`
    /// is gone or the table has doubled.
    fn remove_unused_subplans(&mut self) {
        let count_before = self.bound_lets.len();
        self.bound_lets.retain(|bound| bound.strong_count() > 0);
        if self.bound_lets.len() == count_before && self.subplans.by_number.len() <= 2 * self.subplans_in_use
        {
            return;
        }
        let lets: Vec<Arc<Bound>> = self.bound_lets.iter().filter_map(Weak::upgrade).collect();
        let roots: Vec<&Node> = lets.iter().map(|bound| &*bound.rows.node).collect();
        self.subplans = self.subplans.used_by(&roots);
        self.subplans_in_use = self.subplans.by_number.len();
    }
}

fn not_stored_yet() -> Error {
    Error::new("an earlier statement stores this, but it has not run yet")
}

/// The value of a `param`: the text that was given, converted to the type of the default, or else the
/// default.
fn parameter_value(name: &Name, default: Option<Expr>, given: Option<&str>) -> Result<Expr> {
    let Some(text) = given else {
        return default.ok_or_else(|| {
            Error::new(format!("the parameter `{}` has no value", name.text))
                .at(name.span)
                .with_help(format!("run with `-p {0}=…`, or give it a default: `param {0} = …`", name.text))
        });
    };
    let ty = match default {
        Some(default) if default.ty != Type::Null => default.ty,
        _ => Type::Auto,
    };
    let value = match &ty {
        Type::Regex => regex::Regex::new(text)
            .map(|regex| Value::Regex(regex.into()))
            .map_err(|error| Error::new(error.to_string())),
        Type::List(_) => {
            let items = Value::list(text.split_terminator(',').map(Value::auto));
            convert_value(&items, &Type::list_of(Type::Auto), &ty)
        }
        _ => convert_value(&Value::auto(text), &Type::Auto, &ty),
    };
    let help = format!("give a value of its default's type, {ty}");
    let value =
        value.map_err(|error| error.within(format!("-p {}", name.text)).at(name.span).with_help(help))?;
    Ok(Expr::constant(value, ty, name.span))
}
