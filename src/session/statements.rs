//! A session checks the statements of a script, and runs them in turn.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, Weak};

use super::libraries::{Libraries, StopAtMistake};
use super::parameters::parameter_name;
use super::settings::max_memory;
use super::{Located, Origin, Outcome, RowListener, Settings, Sources};
use crate::engine::{Engine, Observer};
use crate::error::{Error, Result, Span};
use crate::formats::Host;
use crate::local::{ThreadPool, on_large_stack};
use crate::memory::Memory;
use crate::plan::{End, FileCatalog, Names, Plan, Planner};
use crate::storage::{FileSystem, default_file_system};
use crate::syntax::tree::{Expr, Name, Statement, StatementKind};
use crate::threads::Threads;

/// Names are searched one by one, so a very long script would be slow.
pub const MAX_STATEMENTS: usize = 10_000;

/// Remembers definitions, and the rows of `let`s, from one script to the next.
pub struct Session {
    pub(super) settings: Settings,
    pub(super) engine: Arc<Engine>,
    pub(super) planner: Planner,
    pub(super) names: Names,
    pub(super) sources: Sources,
    pub(super) libraries: Libraries,
    /// The name and the file of the next script.
    pub(super) next_script: Option<(String, Option<PathBuf>)>,
    /// Whether no script will follow the next one, so that only that one can use a `let`.
    pub(super) is_last_script: bool,

    pub(super) spark: Option<Arc<crate::cluster::Spark>>,
    /// The plans of `else store` that have run.
    pub(super) stored_rejects: Mutex<Vec<Weak<Plan>>>,
}

/// A statement that has been checked, and can be run.
pub struct CheckedStatement {
    /// Its syntax tree.
    pub expr: Expr,
    /// Where it is in the script.
    pub span: Span,
    /// The definitions that it can use.
    pub names: Names,
    /// `None` if it loads what an earlier statement has yet to store.
    pub plan: Option<Plan>,
}

impl Session {
    /// A session whose scripts use this computer's files. It fails if it cannot start its threads.
    pub fn new(settings: Settings) -> Result<Self> {
        Self::with_files(settings, default_file_system())
    }

    /// A session whose scripts load from and store to these files, instead of the disk.
    pub fn with_files(settings: Settings, files: Arc<dyn FileSystem>) -> Result<Self> {
        let engine = new_engine(Host::new(files), &settings)?;
        let mut planner = Planner::new(new_catalog(&engine, &settings));
        planner.clock.set(settings.time_of_run()?);
        let mut session = Self {
            engine: Arc::new(engine),
            settings,
            planner,
            names: Names::default(),
            sources: Sources::default(),
            libraries: Libraries::default(),
            next_script: None,
            is_last_script: false,
            spark: None,
            stored_rejects: Mutex::default(),
        };
        session.connect_planner();
        Ok(session)
    }

    /// The files, the threads and the cancel flag that the session uses.
    pub fn host(&self) -> &Host {
        &self.engine.host
    }

    /// The settings that it runs with.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// All the scripts and libraries so far, end to end. The spans of errors point into this.
    pub fn source(&self) -> &str {
        self.sources.text()
    }

    /// The same texts, each with its name. It finds the file and line of a span.
    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// The calls through which a span in the body of a `fn` was reached, with the innermost first.
    pub fn callers(&self, span: Span) -> Vec<Span> {
        self.planner.call_sites.callers(span).collect()
    }

    /// How a span was reached, with the innermost first: its callers, and then each `use` that led to the library
    /// of the last one. So the last is in a script.
    pub fn origins(&self, span: Span) -> Vec<Origin> {
        let callers = self.callers(span);
        let use_of = |span: &Span| self.sources.locate(*span)?.used_at;
        let uses = std::iter::successors(use_of(callers.last().unwrap_or(&span)), use_of);
        callers.iter().copied().map(Origin::Call).chain(uses.map(Origin::Use)).collect()
    }

    /// The place in a script, and not in a library, that a span is in or was reached from.
    pub fn place_in_script(&self, span: Span) -> Option<Located<'_>> {
        let spans = [span].into_iter().chain(self.origins(span).into_iter().map(Origin::span));
        spans.filter_map(|span| self.sources.locate(span)).find(|located| located.used_at.is_none())
    }

    /// The place of a span, if it is in a library.
    pub fn place_in_library(&self, span: Span) -> Option<Located<'_>> {
        self.sources.locate(span).filter(|located| located.used_at.is_some())
    }

    /// Says what messages call the next script, and from which file it comes. Its `use` starts in that file's folder.
    pub fn name_next_script(&mut self, name: &str, path: Option<&Path>) {
        self.next_script = Some((name.into(), path.map(PathBuf::from)));
    }

    /// While this is set, from any thread, runs end with an error of the kind `Cancelled`.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        self.host().cancelled.clone()
    }

    /// Says that the next script is the last. Then a `let` that only one statement uses need not be kept, and
    /// is optimized together with that statement. And no copy is kept of a pipe that the script reads only once.
    pub fn expect_last_script(&mut self) {
        self.is_last_script = true;
    }

    /// Runs a script, and gives the rows that it would print.
    pub fn run(&mut self, script: &str) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        self.run_with(script, &mut outcome, None).map(|()| outcome)
    }

    /// Runs a script, passing its rows on as they come. No statement runs unless all have been checked.
    pub fn run_with(
        &mut self,
        script: &str,
        listener: &mut dyn RowListener,
        observer: Option<&dyn Observer>,
    ) -> Result<()> {
        let statements = self.check(script)?;
        on_large_stack(|| {
            for (position, statement) in statements.into_iter().enumerate() {
                let plan = match statement.plan {
                    Some(plan) if position == 0 || !self.must_plan_again(&plan) => plan,
                    _ => self.planner.plan(&statement.expr, &statement.names)?,
                };
                self.execute(plan, listener, observer)?;
            }
            Ok(())
        })
    }

    /// Whether the statements before this one may have made its plan wrong.
    fn must_plan_again(&self, plan: &Plan) -> bool {
        // A changed link could lead out of a sandbox, so there a statement is always planned again.
        self.settings.sandbox.is_some() || !plan.inputs().iter().all(|input| input.is_unchanged(self.host()))
    }

    /// Checks a script, and remembers its definitions. Of the input it reads only headers and JSON keys.
    pub fn check(&mut self, script: &str) -> Result<Vec<CheckedStatement>> {
        let checked = on_large_stack(|| {
            let statements = self.parse_script(script)?;
            self.check_statements(&statements)
        });
        self.planner.pending_outputs.clear();
        checked
    }

    pub(super) fn check_statements(&mut self, statements: &[Statement]) -> Result<Vec<CheckedStatement>> {
        check_statement_count(statements)?;
        let mut names = self.names.clone();
        let mut checked = Vec::new();
        // The names after each definition. A `let` that no statement uses is checked at the end.
        let mut definitions = Vec::new();
        for statement in statements {
            let to_run;
            (names, to_run) = self.check_statement(statement, &names)?;
            match to_run {
                Some(to_run) => checked.push(to_run),
                None => definitions.push(names.clone()),
            }
        }
        for names in &definitions {
            self.planner.check_unused(names)?;
        }
        if self.is_last_script && checked.iter().all(|statement| statement.plan.is_some()) {
            Plan::keep_only_shared_lets(checked.iter_mut().filter_map(|statement| statement.plan.as_mut()));
        }
        self.prepare_pipes(&checked);
        self.names = names;
        Ok(checked)
    }

    /// Checks one statement. Gives the names after it and, unless it is a definition, what there is to run.
    pub(super) fn check_statement(
        &mut self,
        statement: &Statement,
        names: &Names,
    ) -> Result<(Names, Option<CheckedStatement>)> {
        // Each statement is counted, even if it defines no name, because it gets its own values from `random()`.
        let names_after = self.define_with_prefix(statement, names, None)?;
        let StatementKind::Evaluate(expr) = &statement.kind else { return Ok((names_after, None)) };
        let plan = self.planner.try_plan(expr, names)?;
        if let Some(plan) = &plan {
            if let End::Store(target, span) = &plan.end {
                target.check(&plan.inputs(), self.host()).map_err(|error| error.at(*span))?;
            }
            if let End::Plot(plot, _) = &plan.end {
                plot.check(&plan.inputs(), self.host())?;
            }
            self.check_for_cluster(plan)?;
            let paths = self.check_rejects(plan)?;
            self.planner.pending_outputs.extend(paths);
        }
        self.planner.add_pending_output(expr, names);
        let checked =
            CheckedStatement { expr: expr.clone(), span: statement.span, names: names.clone(), plan };
        Ok((names_after, Some(checked)))
    }

    /// Gives the names after a statement. `prefix` is that of the library which holds the statement.
    pub(super) fn define_with_prefix(
        &mut self,
        statement: &Statement,
        names: &Names,
        prefix: Option<&Name>,
    ) -> Result<Names> {
        self.check_for_clash(&statement.kind, names)?;
        let given = self.given_value(statement, prefix);
        let names_after = self.planner.define(statement, names, given.as_deref());
        match &statement.kind {
            StatementKind::Use { path, span, prefix } => {
                self.use_library(path, *span, prefix.as_ref(), &names_after?, &mut StopAtMistake)
            }
            StatementKind::Param { name, default: None } if prefix.is_some() => {
                names_after.map_err(|error| {
                    error.with_help(format!("run with `-p {}=…`", parameter_name(&name.text, prefix)))
                })
            }
            _ => names_after,
        }
    }
}

pub(super) fn check_statement_count(statements: &[Statement]) -> Result<()> {
    if let Some(extra) = statements.get(MAX_STATEMENTS) {
        return Err(Error::new(format!("a script may have at most {MAX_STATEMENTS} statements"))
            .at(extra.span)
            .with_help("split it into several scripts"));
    }
    Ok(())
}

/// An engine with the files and the cancel flag of this host, and with its own threads.
pub(super) fn new_engine(host: Host, settings: &Settings) -> Result<Engine> {
    let limit = settings.memory.min(max_memory());
    let threads = ThreadPool::new(settings.threads, Memory::max_threads(limit))?;
    let memory = Memory::for_threads(limit, threads.count());
    let host = Host { threads: Arc::new(threads), memory: Arc::new(memory), ..host };
    let mut engine = Engine::new(host, settings.split_size);
    engine.readers_may_skip = settings.optimize;
    Ok(engine)
}

pub(super) fn new_catalog(engine: &Engine, settings: &Settings) -> Arc<FileCatalog> {
    Arc::new(FileCatalog { host: engine.host.clone(), sandbox: settings.sandbox.clone() })
}
