//! What a script gave, kept for a program that uses mrflow as a library.

use super::{Listener, StatementSummary};
use crate::data::{Batch, Type, Value};
use crate::engine::{Counters, Dropped};
use crate::error::{Result, Stop};

/// Everything that a script gave.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// One for each statement without `store` or `expect`.
    pub tables: Vec<Table>,
    /// The sums over all jobs.
    pub counters: Counters,
    /// One for each `try` that dropped rows.
    pub dropped: Vec<Dropped>,
}

/// The result of one statement.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The name and the type of each field.
    pub fields: Vec<(String, Type)>,
    /// Each row has one value for each field.
    pub rows: Vec<Vec<Value>>,
}

impl Listener for Outcome {
    fn start_table(&mut self, fields: Vec<(String, Type)>) {
        self.tables.push(Table { fields, rows: Vec::new() });
    }

    fn rows(&mut self, batch: &Batch) -> Result<(), Stop> {
        if let Some(table) = self.tables.last_mut() {
            table.rows.extend(batch.each_row());
        }
        Ok(())
    }

    fn end_statement(&mut self, ran: StatementSummary) -> Result<()> {
        self.counters = [self.counters, ran.report.counters()].into_iter().sum();
        self.dropped.extend(ran.report.dropped);
        Ok(())
    }
}
