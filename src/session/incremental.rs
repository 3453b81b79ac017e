//! The steps of running a script, one by one, for callers that do something in between.
//!
//! They are recursive and need a large stack, so call them within [`on_large_stack`](super::on_large_stack).

use super::statements::{new_catalog, new_engine};
use super::{Session, Settings};
use crate::error::Result;
use crate::plan::{Names, Planner};
use crate::syntax::parse;
use crate::syntax::tree::Statement;

impl Session {
    /// Adds a script to [`Session::source`], and parses it.
    pub fn parse_script(&mut self, script: &str) -> Result<Vec<Statement>> {
        // The script before this one will not run any more.
        self.host().waiting_inputs.clear();
        self.planner.clock.set(self.settings.time_of_run()?);
        let (name, path) = self.next_script.take().unwrap_or_else(|| ("script".into(), None));
        let start = self.sources.add(&name, path.as_deref(), script);
        parse(self.sources.text(), start)
    }

    /// Checks a `let`, `param` or `fn`, and adds it to the definitions.
    pub fn define(&mut self, definition: &Statement) -> Result<()> {
        self.check_statements(std::slice::from_ref(definition)).map(drop)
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
