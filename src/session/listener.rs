//! How a session hands over what a script prints: row by row to a [`RowListener`], or at once as an [`Outcome`].

use crate::data::{Batch, Type, Value};
use crate::engine::{Counters, Dropped, Report, UserCounter};
use crate::error::{Error, Result, Span, Stop};
use crate::formats::Format;
use crate::formats::chart::{Chart, Screen};
use crate::plan::Plan;

/// Receives the rows that a script prints, and a summary of each statement.
pub trait RowListener: Send {
    /// If this gives a format, every statement that prints rows acts as if it ended in `store "-"` with it.
    fn format(&self) -> Option<Format> {
        None
    }

    /// Called when any statement starts, with its plan as it was written.
    fn start_statement(&mut self, _plan: &Plan) {}

    /// Called when a statement without `store`, `plot` or `expect` starts.
    fn start_table(&mut self, _fields: Vec<(String, Type)>) {}

    /// Called after that if the rows come straight from a pipe, so that long pauses may lie between them.
    fn expect_pauses(&mut self) {}

    /// Called with the next rows of that statement. [`Stop::Enough`] ends the statement early.
    fn rows(&mut self, rows: &Batch) -> Result<(), Stop>;

    /// Called when a statement with `store "-"` starts. An error keeps it from running.
    fn start_file(&mut self, _format: Format, _is_binary: bool) -> Result<()> {
        Ok(())
    }

    /// Called with the next bytes of that file. [`Stop::Enough`] ends the statement early.
    fn bytes(&mut self, _bytes: &[u8]) -> Result<(), Stop> {
        Ok(())
    }

    /// Called with the result of a `plot` that names no file.
    fn chart(&mut self, chart: &Chart) -> Result<(), Stop> {
        self.bytes(chart.to_text(Screen::default()).as_bytes())
    }

    /// Called when any statement ends, even if it failed.
    fn end_statement(&mut self, summary: StatementSummary) -> Result<()>;
}

/// What happened while one statement ran.
#[derive(Clone, Debug)]
pub struct StatementSummary {
    /// Where the statement is in the script.
    pub statement: Span,
    /// Whether it ended without an error.
    pub succeeded: bool,
    /// Its counters, its tasks and the rows that `try` dropped.
    pub report: Report,
    /// The number of rows in its result.
    pub rows: usize,
    /// The path that it stored, and the number of files.
    pub stored: Option<(String, usize)>,
    /// What the user should know although it is no error: that a `combine` was not used.
    pub warnings: Vec<Error>,
}

/// Everything that a script gave.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// One for each statement without `store`, `plot` or `expect`.
    pub tables: Vec<Table>,
    /// What `store "-"` and `plot` printed.
    pub printed: Vec<u8>,
    /// The sums over all jobs.
    pub counters: Counters,
    /// One for each `try` that dropped rows.
    pub dropped: Vec<Dropped>,
    /// What the `counter` stages counted.
    pub user_counters: Vec<UserCounter>,
}

/// The result of one statement.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The name and the type of each field.
    pub fields: Vec<(String, Type)>,
    /// Each row has one value for each field.
    pub rows: Vec<Vec<Value>>,
}

impl RowListener for Outcome {
    fn start_table(&mut self, fields: Vec<(String, Type)>) {
        self.tables.push(Table { fields, rows: Vec::new() });
    }

    fn rows(&mut self, batch: &Batch) -> Result<(), Stop> {
        if let Some(table) = self.tables.last_mut() {
            table.rows.extend(batch.each_row());
        }
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.printed.extend_from_slice(bytes);
        Ok(())
    }

    fn end_statement(&mut self, summary: StatementSummary) -> Result<()> {
        self.counters = [self.counters, summary.report.counters()].into_iter().sum();
        self.dropped.extend(summary.report.dropped);
        self.user_counters.extend(summary.report.user_counters);
        Ok(())
    }
}
