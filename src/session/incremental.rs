//! The steps of running a script, one by one, for callers that do something in between.
//!
//! They are recursive and need a large stack, so call them within [`on_large_stack`](super::on_large_stack).

use std::sync::Arc;

use super::libraries::is_definition;
use super::statements::{new_catalog, new_engine};
use super::{Session, Settings};
use crate::error::Result;
use crate::formats::{Input, MemoryTable};
use crate::plan::{Names, Planner};
use crate::syntax::parse;
use crate::syntax::tree::{Expr, Stage, StageKind, Statement};

impl Session {
    /// Adds a script to [`Session::source`], and parses it.
    pub fn parse_script(&mut self, script: &str) -> Result<Vec<Statement>> {
        let start = self.add_script(script)?;
        parse(self.sources.text(), start)
    }

    /// Adds a script to [`Session::source`], and gives the position at which it starts.
    pub(crate) fn add_script(&mut self, script: &str) -> Result<usize> {
        // The script before this one will not run any more.
        self.host().waiting_inputs.clear();
        self.planner.clock.set(self.settings.time_of_run()?);
        self.libraries.start_script();
        let (name, path) = self.next_script.take().unwrap_or_else(|| ("script".into(), None));
        Ok(self.sources.add(&name, path.as_deref(), script))
    }

    /// Checks a `let`, `param`, `fn` or `use`, and adds it to the definitions.
    pub fn define(&mut self, definition: &Statement) -> Result<()> {
        self.check_statements(std::slice::from_ref(definition)).map(drop)
    }

    /// Gives a name to a table, as a `let` does to rows. It replaces an earlier table of that name.
    pub fn define_table(&mut self, name: &str, table: Arc<dyn MemoryTable>) -> Result<()> {
        self.names = self.planner.define_table(name, Input::of_table(name, table)?, &self.names);
        Ok(())
    }

    /// Makes the definitions of a script and of its libraries, so that their help can be shown. It binds no `let` and
    /// no statement that runs, so their files may be missing.
    pub fn define_for_help(&mut self, script: &str) -> Result<()> {
        // A mistake that hides the parameters is found again below, with its place.
        let without_default =
            self.parameters(script).into_iter().flatten().filter(|one| one.default.is_none());
        self.settings.parameters.extend(without_default.map(|one| (one.name, String::new())));
        for statement in self.parse_script(script)?.iter().filter(|statement| is_definition(statement)) {
            self.names = self.define_with_prefix(statement, &self.names.clone(), None)?;
        }
        Ok(())
    }

    /// The built-in stages that an expression stands for. There are none if a call in it has a mistake.
    pub fn built_in_stages(&mut self, expr: &Expr, names: &Names) -> Vec<Stage> {
        let stages = self.planner.flatten(expr, names).map(|pipeline| pipeline.stages).unwrap_or_default();
        stages.iter().map(|stage| stage.syntax.clone()).collect()
    }

    /// The last of those stages.
    pub fn final_stage(&mut self, expr: &Expr, names: &Names) -> Option<StageKind> {
        self.built_in_stages(expr, names).pop().map(|stage| stage.kind)
    }

    /// Gives a new name to the latest script, if it is from no file.
    pub fn rename_latest_script(&mut self, name: &str) {
        self.sources.rename_latest_script(name);
    }

    /// The definitions so far.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// Goes back to what [`Session::names`] gave earlier.
    pub fn restore(&mut self, names: Names) {
        self.names = names;
    }

    /// The planner, which turns statements into plans.
    pub fn planner(&mut self) -> &mut Planner {
        &mut self.planner
    }

    /// Changes the settings. The definitions stay, but the rows of each `let` will be computed again.
    pub fn change_settings(&mut self, settings: Settings) -> Result<()> {
        self.engine = new_engine(self.host().clone(), &settings)?.into();
        self.planner.catalog = new_catalog(&self.engine, &settings);
        self.settings = settings;
        self.connect_planner();
        Ok(())
    }
}
