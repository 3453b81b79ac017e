//! Runs scripts as tests, for `mrflow test`, `mrflow grade` and `mrflow learn`.
//!
//! This file grades one script against a [`Rubric`]. All files are reached through the session's file system,
//! so the playground does the same in memory. The command has it done in a child process, with limits on time
//! and memory (`supervisor.rs`).
#![cfg_attr(
    feature = "cli",
    allow(
        clippy::disallowed_methods,
        clippy::disallowed_types,
        reason = "the command uses the disk and processes"
    )
)]

mod answer;
pub mod assignment;
mod combiners;
pub mod files;
#[cfg(feature = "cli")]
mod folders;
mod gathering;
mod growth;
mod large_states;
mod output;
mod requirements;
mod result;
mod sandbox;
#[cfg(feature = "cli")]
mod supervisor;
#[cfg(feature = "cli")]
mod uses;

use std::path::{Path, PathBuf};

pub use answer::Answer;
pub use result::{Status, TestResult};
pub use sandbox::sandbox_in_memory;
use serde::{Deserialize, Serialize};
#[cfg(feature = "cli")]
pub use {
    files::cannot_read,
    folders::{Skipped, disk, find_scripts},
    supervisor::{DEFAULT_MEMORY, Inputs, Supervisor, TestRequest, TestScript, memory_of, serve},
};

use self::combiners::CombinerWatcher;
use self::gathering::Statement;
use self::large_states::calls_with_large_states;
use self::output::ActualOutput;
use self::requirements::{Demand, PlanSummary, check_pairs};
use super::differences::list_differences;
use super::{CheckedStatement, Session, on_large_stack};
use crate::error::{Error, Result};
use crate::formats::Layout;
use crate::plan::{End, Plan};
use crate::storage::FileTree;
use crate::syntax::tree::StageKind;

/// The time limit for one run, unless the teacher gives another.
pub const DEFAULT_SECONDS: f64 = 60.0;

/// What a script must do to pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rubric {
    /// A file of lines, or a folder of parts. If there is one, the script's own `expect`s are ignored.
    pub expected: Option<PathBuf>,
    /// Whether this is a model solution, whose output is written to `expected` before the comparison.
    pub makes_expected: bool,
    /// Whether the rows before `store` are compared with an expected file, so that their format does not matter.
    pub ignores_stored_format: bool,
    pub any_order: bool,
    pub tolerance: f64,
    /// Whether the script must aggregate, with a combiner for each aggregate.
    pub requires_combiner: bool,
    pub max_shuffles: Option<usize>,
    /// The most pairs that all the jobs of the script may shuffle together.
    pub max_pairs: Option<u64>,
}

impl Rubric {
    /// Whether the output of the last statement is its rows, and not what its end does with them.
    fn compares_rows(&self, tree: &dyn FileTree, end: &End, expected: &Path) -> bool {
        let End::Store(target, _) = end else { return true };
        let is_file_expected =
            if self.makes_expected { target.destination.is_one_file } else { !tree.is_folder(expected) };
        self.ignores_stored_format && is_file_expected && target.destination.layout == Layout::Single
    }
}

/// How well a script did.
#[derive(Default)]
pub struct Grade {
    /// The number of `expect`s, outputs and requirements that were checked.
    pub checks: usize,
    /// An error for each `expect`, output or written combiner that is wrong.
    pub failures: Vec<Error>,
    pub broken_demands: Vec<(Demand, Error)>,
    /// The error that kept the script from running to its end.
    pub error: Option<Error>,
}

impl Grade {
    fn add_check(&mut self, outcome: Result<()>) {
        self.checks += 1;
        self.failures.extend(outcome.err());
    }

    fn add_demand(&mut self, demand: Demand, outcome: Result<()>) {
        self.checks += 1;
        self.broken_demands.extend(outcome.err().map(|error| (demand, error)));
    }

    /// The first reason why the script did not pass.
    pub fn first_problem(&self) -> Option<&Error> {
        let broken_demand = self.broken_demands.first().map(|(_, error)| error);
        self.failures.first().or(broken_demand).or(self.error.as_ref())
    }
}

impl Session {
    /// Runs a script as a test. Whatever it does wrong is part of the result.
    pub(crate) fn test(&mut self, script: &str, rubric: &Rubric) -> TestResult {
        match self.check_parameters(script) {
            Ok(()) => TestResult::new(&self.grade(script, rubric), Some(self)),
            Err(error) => TestResult::of_error(error),
        }
    }

    /// Runs a script, and checks it against a rubric.
    pub(crate) fn grade(&mut self, script: &str, rubric: &Rubric) -> Grade {
        let mut grade = Grade::default();
        grade.error = on_large_stack(|| self.run_checks(script, rubric, &mut grade)).err();
        if grade.error.is_none() && grade.checks == 0 {
            let help = "end a statement with `| expect …`, or name the right output with `--expected`";
            let error = Error::new("the script has no `expect`, so nothing was tested");
            grade.failures.push(error.with_help(help));
        }
        grade
    }

    fn run_checks(&mut self, script: &str, rubric: &Rubric, grade: &mut Grade) -> Result<()> {
        let files = self.host().files.clone();
        let mut statements = self.check(script)?;
        if rubric.expected.is_some() {
            self.remove_expect_statements(&mut statements)?;
        }
        let mut plans = PlanSummary::default();
        let mut pairs: u64 = 0;
        let mut has_large_state = false;
        for (position, statement) in statements.iter().enumerate() {
            let mut plan = self.planner().plan(&statement.expr, &statement.names)?;
            let is_last = position + 1 == statements.len();
            // An earlier `store` reaches the output only through a later `load`.
            let is_output = is_last || (rubric.expected.is_none() && !matches!(plan.end, End::Store(..)));
            let only_rows = Plan { end: End::Print, ..plan.clone() };
            let mut optimized = only_rows.clone();
            let (_, notes) = self.compile_in_order(&mut optimized);
            let large_states = calls_with_large_states(&optimized);
            has_large_state |= !large_states.is_empty();
            // This comes before the run, because a `store` may replace the statement's own input.
            let cost = rubric
                .max_pairs
                .map(|_| self.measure_cost_without_combiners(&only_rows, None, &large_states));
            let stored = if let End::Store(target, _) = &plan.end {
                Some(target.destination.path.clone())
            } else {
                None
            };
            plans.add(Statement { plan: optimized, stored, is_output }, notes.decisions);

            let combiners = CombinerWatcher::default();
            let has_expect = matches!(plan.end, End::Expect(_));
            if is_last && let Some(expected) = &rubric.expected {
                if rubric.compares_rows(files.tree(), &plan.end, expected) {
                    plan.end = End::Print;
                }
                let mut output = ActualOutput::keeping_rows();
                self.execute(plan, &mut output, Some(&combiners))?;
                let expected = if rubric.makes_expected { &output.save(&files, expected)? } else { expected };
                let differences = output.compare(&files, expected, rubric)?;
                grade.checks += 1;
                if !differences.is_empty() {
                    let error = Error::new("the output is not as expected").at(statement.span);
                    grade.failures.push(error.with_help(list_differences(differences)));
                }
            } else if has_expect {
                // Later statements do not depend on this one, so they run even if it fails.
                grade.add_check(self.execute(plan, &mut ActualOutput::default(), Some(&combiners)));
            } else {
                self.execute(plan, &mut ActualOutput::default(), Some(&combiners))?;
            }
            grade.failures.extend(combiners.into_failures());
            // If both fail, the error of the run is reported, because it names the line of the input.
            pairs = pairs.saturating_add(cost.transpose()?.map_or(0, |cost| cost.pairs_shuffled()));
        }
        if rubric.requires_combiner {
            grade.add_demand(Demand::Combiner, plans.check_combiners(files.tree()));
        }
        if let Some(max) = rubric.max_shuffles {
            grade.add_demand(Demand::Shuffles, plans.check_shuffles(max));
        }
        if let Some(max) = rubric.max_pairs {
            grade.add_demand(Demand::Pairs, check_pairs(pairs, max, has_large_state));
        }
        Ok(())
    }

    /// Removes the statements that end in `expect`, because the student wrote them for other inputs.
    /// If the script has no other statement, the last one stays, and its rows are the output.
    fn remove_expect_statements(&mut self, statements: &mut Vec<CheckedStatement>) -> Result<()> {
        let mut ends_in_expect = |statement: &CheckedStatement| {
            matches!(self.final_stage(&statement.expr, &statement.names), Some(StageKind::Expect { .. }))
        };
        let last = statements.pop_if(|last| ends_in_expect(last));
        statements.retain(|statement| !ends_in_expect(statement));
        if statements.is_empty() {
            statements.push(last.ok_or_else(|| Error::new("the script neither prints nor stores anything"))?);
        }
        Ok(())
    }
}
