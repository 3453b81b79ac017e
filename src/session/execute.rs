//! Runs one planned statement: optimizes it, cuts it into jobs, and sends its rows where they belong.

use std::sync::Arc;

use super::{RowListener, Session, Settings, StatementSummary, expect};
use crate::cluster::{self, Spark};
use crate::data::Batch;
use crate::engine::{Context, Counter, Executor, Observer, Scheduler, Sink, Stored};
use crate::error::Result;
use crate::formats::Target;
use crate::jobs::{self, Outline, Program, Source};
use crate::local::LocalExecutor;
use crate::optimize::{Notes, optimize, optimize_in_order, optimize_keeping_errors};
use crate::plan::{End, Plan};

impl Session {
    /// Optimizes a plan as far as the settings allow, and cuts it into jobs.
    pub fn compile(&self, plan: &mut Plan) -> (Program, Notes) {
        compile(plan, &self.settings)
    }

    /// As [`Session::compile`], but the work stays in the order of the script, whatever the sizes of the files.
    pub fn compile_in_order(&self, plan: &mut Plan) -> (Program, Notes) {
        compile_in_order(plan, &self.settings)
    }

    /// Sends the jobs of all later statements to a cluster.
    pub fn run_on(&mut self, spark: Spark) {
        self.spark = Some(Arc::new(spark));
        self.connect_planner();
    }

    /// Refuses a statement that the cluster cannot run, if there is a cluster.
    pub(super) fn check_for_cluster(&self, plan: &Plan) -> Result<()> {
        if self.spark.is_some() { cluster::check_inputs(plan) } else { Ok(()) }
    }

    /// Runs a planned statement. The listener hears of its end, whether it succeeds or not.
    pub fn execute(
        &self,
        plan: Plan,
        listener: &mut dyn RowListener,
        observer: Option<&dyn Observer>,
    ) -> Result<()> {
        let live_subplans = self.planner.live_subplans();
        self.engine.retain_lets(|number| live_subplans.contains(&number));
        self.check_rejects(&plan)?;
        let rejects = plan.rejects();
        self.execute_plan(plan, listener, observer)?;
        self.store_rejects(rejects, listener, observer)
    }

    pub(super) fn execute_plan(
        &self,
        mut plan: Plan,
        listener: &mut dyn RowListener,
        observer: Option<&dyn Observer>,
    ) -> Result<()> {
        self.check_for_cluster(&plan)?;
        let mut warnings = plan.warnings();
        let (program, notes) = self.compile(&mut plan);
        warnings.extend(notes.warnings);
        let executor = executor(self.spark.as_deref());
        let context = Context::new(&self.engine, observer);
        let mut scheduler = Scheduler::new(&context, executor, &program);

        let mut rows = 0;
        let mut stored = None;
        let outcome = match &program.end {
            End::Print => {
                listener.start_table(plan.fields());
                let mut print = |mut batch: Batch| {
                    rows += batch.row_count;
                    batch.columns.truncate(program.output_width);
                    listener.rows(&batch)
                };
                scheduler.run_program(Sink::Deliver(&mut print)).map(drop)
            }
            End::Store(target, span) => match self.store(&mut scheduler, &plan, target) {
                Ok(output) => {
                    rows = output.rows;
                    stored = Some((target.destination.path.clone(), output.files));
                    Ok(())
                }
                Err(error) => Err(error.at(*span)),
            },
            End::Expect(expectation) => {
                expect::check(&mut scheduler, &program, &plan, expectation).map(|count| rows = count)
            }
        };
        let program = scheduler.program;
        let is_map_only =
            program.flows.iter().all(|flow| !matches!(flow.source, Source::Job(_) | Source::Shared(_)));
        if is_map_only {
            context.count(scheduler.job_of(&program.flows), Counter::MapOutput, rows);
        }
        context.update_report(|report| report.count_rounds(&Outline::with_expected_rows(program)));
        let summary = StatementSummary {
            statement: plan.span,
            succeeded: outcome.is_ok(),
            report: context.finish(),
            rows,
            stored,
            warnings,
        };
        let reported = listener.end_statement(summary);
        // If both fail, the statement's own error is returned.
        outcome.and(reported).map_err(|error| error.at(plan.span))
    }

    fn store(&self, scheduler: &mut Scheduler, plan: &Plan, target: &Arc<Target>) -> Result<Stored> {
        // An earlier statement may have written to this path since the script was checked.
        target.check(&plan.inputs(), self.host())?;
        scheduler.store(target)
    }
}

pub(super) fn compile(plan: &mut Plan, settings: &Settings) -> (Program, Notes) {
    if !settings.optimize {
        return compile_in_order(plan, settings);
    }
    let mut as_written = plan.clone();
    let notes = optimize(plan, settings.combiner);
    let mut program = jobs::into_jobs(plan);
    if notes.is_reordered {
        optimize_keeping_errors(&mut as_written, settings.combiner);
        program.fallback = Some(Box::new(jobs::into_jobs(&as_written)));
    }
    (program, notes)
}

fn compile_in_order(plan: &mut Plan, settings: &Settings) -> (Program, Notes) {
    let notes = if settings.optimize { optimize_in_order(plan, settings.combiner) } else { Notes::default() };
    (jobs::into_jobs(plan), notes)
}

pub(super) fn executor(spark: Option<&Spark>) -> &dyn Executor {
    match spark {
        Some(spark) => spark,
        None => &LocalExecutor,
    }
}
