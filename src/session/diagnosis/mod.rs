//! Finds all the mistakes of a script, for `mrflow check` and for editors.
//!
//! The binder stops at the first mistake. So a statement that fails is bound again and again, one more stage each
//! time (`pipelines`). Such a trial is a *probe*. Each part that fails is cut out and leaves a hole, which is bound
//! as null (`probes`). An error is reported only if no hole can have caused it (`independence`).

mod catalog;
mod codes;
mod doubts;
mod findings;
mod independence;
mod notes;
mod pipelines;
mod probes;
mod stand_ins;
mod statements;
mod trees;
mod unfinished_lines;

use std::sync::Arc;

use self::catalog::RememberingCatalog;
pub use self::codes::{Code, Severity};
use self::findings::Findings;
use super::Session;
use crate::error::{Error, Result};
use crate::local::on_large_stack;
use crate::plan::{Catalog, Names, Plan, QueryRunner};
use crate::syntax::tree::Statement;

/// All that is known about a script without running it.
#[derive(Default)]
pub struct Diagnosis {
    /// They are sorted by place. Those of the script come before those of its libraries.
    pub diagnostics: Vec<Diagnostic>,
    /// The statements of the script, also those with mistakes.
    pub statements: Vec<DiagnosedStatement>,
    /// The definitions at the end of the script.
    pub names: Names,
    /// The number of statements whose fields are not known, because they load the output of an earlier one.
    pub unchecked: usize,
}

/// An error, a warning or a note.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// What kind it is.
    pub code: Code,
    /// Its message, place and help.
    pub error: Error,
}

/// A statement, with what the binder has made of it.
pub struct DiagnosedStatement {
    /// It has a hole for each part with a syntax error.
    pub statement: Statement,
    /// The definitions before it. A `let` with a mistake stands for what is left without the broken stages.
    pub names: Names,
    /// The plan of a statement that runs, if it has no mistake and its inputs are known.
    pub plan: Option<Plan>,
}

impl Diagnosis {
    /// The number of diagnostics with this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.code.severity() == severity).count()
    }
}

/// Checks the statements of one script or library.
struct Checker<'a> {
    session: &'a mut Session,
    findings: &'a mut Findings,
}

impl Session {
    /// Finds every independent mistake of a script. It reads as much of the input as [`Session::check`] does, but
    /// it does not remember the definitions. It fails only if it is cancelled.
    pub fn diagnose(&mut self, script: &str) -> Result<Diagnosis> {
        self.diagnose_with(script, self.planner.catalog.clone(), false)
    }

    /// As [`Session::diagnose`], but it runs no query, and only `catalog` reads the inputs. If that gives an error
    /// of the kind `Cancelled`, the fields of the input count as unknown, which is no mistake.
    pub fn diagnose_in_editor(&mut self, script: &str, catalog: Arc<dyn Catalog>) -> Result<Diagnosis> {
        self.diagnose_with(script, catalog, true)
    }

    fn diagnose_with(
        &mut self,
        script: &str,
        catalog: Arc<dyn Catalog>,
        is_editor: bool,
    ) -> Result<Diagnosis> {
        let catalog = Arc::new(RememberingCatalog::new(catalog));
        let own_catalog = std::mem::replace(&mut self.planner.catalog, catalog.clone());
        let own_runner = self.planner.query_runner.clone();
        if is_editor {
            self.planner.query_runner = Some(no_queries());
        }
        let diagnosis = on_large_stack(|| {
            let mut findings = Findings::new(catalog, is_editor);
            let diagnosis = Checker { session: self, findings: &mut findings }.script(script)?;
            Ok(Diagnosis { diagnostics: findings.into_diagnostics(), ..diagnosis })
        });
        self.planner.catalog = own_catalog;
        self.planner.query_runner = own_runner;
        self.planner.pending_outputs.clear();
        diagnosis
    }
}

/// Leaves the fields after a `pivot` unknown.
fn no_queries() -> QueryRunner {
    Arc::new(|_| Err(Error::cancelled()))
}
