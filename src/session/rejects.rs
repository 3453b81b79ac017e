//! Checks and runs the plans of `try … else store`, which store the rows that a statement has rejected.

use std::sync::Arc;

use super::{RowListener, Session, StatementSummary};
use crate::data::Batch;
use crate::engine::Observer;
use crate::error::{Error, Result, Stop};
use crate::formats::Format;
use crate::plan::{End, Plan};
use crate::threads::lock;

impl Session {
    /// Fails if rejected rows would replace an input or another output of the statement. Gives their paths.
    pub(super) fn check_rejects(&self, plan: &Plan) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        if let End::Store(target, _) = &plan.end {
            paths.push(target.destination.path.clone());
        }
        for rejects in plan.rejects() {
            let End::Store(target, span) = &rejects.end else { continue };
            target.check(&plan.inputs(), self.host()).map_err(|error| error.at(*span))?;
            let path = &target.destination.path;
            let catalog = &self.planner.catalog;
            if paths.iter().any(|other| catalog.may_read(other, path) || catalog.may_read(path, other)) {
                return Err(Error::new(format!("this statement already stores other rows at `{path}`"))
                    .at(*span)
                    .with_help("give each `else store` a path of its own"));
            }
            paths.push(path.clone());
        }
        Ok(paths)
    }

    pub(super) fn store_rejects(
        &self,
        plans: Vec<Arc<Plan>>,
        listener: &mut dyn RowListener,
        observer: Option<&dyn Observer>,
    ) -> Result<()> {
        lock(&self.stored_rejects).retain(|stored| stored.strong_count() > 0);
        for plan in plans {
            // Many statements may use the same `let`. Its rejected rows are stored only once.
            let weak = Arc::downgrade(&plan);
            if !lock(&self.stored_rejects).iter().any(|stored| stored.ptr_eq(&weak)) {
                self.execute_plan(Plan::clone(&plan), &mut SecondReading(listener), observer)?;
                lock(&self.stored_rejects).push(weak);
            }
        }
        Ok(())
    }
}

/// Leaves out what the statement itself has reported about the same rows.
struct SecondReading<'a>(&'a mut dyn RowListener);

impl RowListener for SecondReading<'_> {
    fn rows(&mut self, rows: &Batch) -> Result<(), Stop> {
        self.0.rows(rows)
    }

    fn start_file(&mut self, format: Format, is_binary: bool) -> Result<()> {
        self.0.start_file(format, is_binary)
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.0.bytes(bytes)
    }

    fn end_statement(&mut self, mut summary: StatementSummary) -> Result<()> {
        summary.report.dropped.clear();
        summary.report.user_counters.clear();
        summary.warnings.clear();
        self.0.end_statement(summary)
    }
}
