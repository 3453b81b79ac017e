//! Collects all that a script gives, in the order of its statements.

use pyo3::prelude::*;

use super::table::{Table, TableBuilder};
use crate::data::{Batch, Type};
use crate::engine::{Counters, Dropped, UserCounter};
use crate::error::{Error, Result, Stop};
use crate::formats::chart::{Chart, Screen};
use crate::formats::{Hint, Host};
use crate::plan::{End, Plan};
use crate::session::{RowListener, StatementSummary};

/// The outputs, the counters of the engine, and those of the script.
#[derive(IntoPyObject)]
pub struct Outcome(Vec<Output>, Vec<(&'static str, u64)>, Vec<(String, u64)>);

/// Python tells these apart by their shapes.
#[derive(IntoPyObject)]
enum Output {
    Table(Table),
    /// What `store "-"` has printed.
    Printed(Vec<u8>),
    /// The SVG and the text.
    Plot(String, String),
    /// The path, and the numbers of rows and files.
    Stored(String, usize, usize),
}

enum Collected {
    Rows(TableBuilder),
    Finished(Output),
}

pub struct Collector<'a> {
    collected: Vec<Collected>,
    /// The hints for the rows of the current statement.
    hints: Vec<Hint>,
    /// The bytes that the current statement has printed.
    printed: Vec<u8>,
    counters: Counters,
    user_counters: Vec<UserCounter>,
    /// These are reported even if a later statement fails.
    warnings: &'a mut Vec<Error>,
}

impl<'a> Collector<'a> {
    pub fn new(warnings: &'a mut Vec<Error>) -> Self {
        Self {
            collected: Vec::new(),
            hints: Vec::new(),
            printed: Vec::new(),
            counters: Counters::default(),
            user_counters: Vec::new(),
            warnings,
        }
    }

    pub fn finish(self, host: &Host) -> Result<Outcome> {
        let finish = |collected| match collected {
            Collected::Rows(table) => table.finish(host).map(Output::Table),
            Collected::Finished(output) => Ok(output),
        };
        Ok(Outcome(
            self.collected.into_iter().map(finish).collect::<Result<_>>()?,
            self.counters.iter().map(|(counter, amount)| (counter.name(), amount)).collect(),
            UserCounter::totals(&self.user_counters),
        ))
    }

    fn add(&mut self, output: Output) {
        self.collected.push(Collected::Finished(output));
    }
}

impl RowListener for Collector<'_> {
    fn start_statement(&mut self, plan: &Plan) {
        if plan.end == End::Print {
            self.hints = plan.hints();
        }
    }

    fn start_table(&mut self, fields: Vec<(String, Type)>) {
        self.collected.push(Collected::Rows(TableBuilder::new(fields, std::mem::take(&mut self.hints))));
    }

    fn rows(&mut self, rows: &Batch) -> Result<(), Stop> {
        if let Some(Collected::Rows(table)) = self.collected.last_mut() {
            table.add(rows);
        }
        Ok(())
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<(), Stop> {
        self.printed.extend_from_slice(bytes);
        Ok(())
    }

    fn chart(&mut self, chart: &Chart) -> Result<(), Stop> {
        self.add(Output::Plot(chart.to_svg(), chart.to_text(Screen::default())));
        Ok(())
    }

    fn end_statement(&mut self, summary: StatementSummary) -> Result<()> {
        if !summary.succeeded {
            return Ok(());
        }
        if !self.printed.is_empty() {
            let printed = std::mem::take(&mut self.printed);
            self.add(Output::Printed(printed));
        }
        if let Some((path, files)) = summary.stored {
            self.add(Output::Stored(path, summary.rows, files));
        }
        self.counters = [self.counters, summary.report.counters()].into_iter().sum();
        self.user_counters.extend(summary.report.user_counters);
        self.warnings.extend(summary.warnings);
        self.warnings.extend(summary.report.dropped.iter().map(Dropped::to_warning));
        Ok(())
    }
}
