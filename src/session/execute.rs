//! Runs one planned statement: optimizes it, cuts it into jobs, and sends its rows where they belong.

use std::sync::Arc;

use super::pipes::{follows_pipe, remove_last_take};
use super::{RowListener, Session, Settings, StatementSummary, expect};
use crate::cluster::{self, Spark};
use crate::data::Batch;
use crate::engine::{Context, Counter, Executor, Observer, Scheduler, Sink, Stored};
use crate::error::{Result, Stop};
use crate::formats::chart::Plot;
use crate::formats::{PrintingWriter, Target};
use crate::jobs::{self, Outline, Program, Source};
use crate::local::LocalExecutor;
use crate::optimize::{Notes, optimize, optimize_in_order, optimize_keeping_errors};
use crate::plan::{End, Plan};

const WHY_TYPES_WAIT: &str = "waiting for the end of the input, to choose the type of each column; to print JSON at \
                              once, end with `store \"-\" as jsonl with mixed_types = true`";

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
        if self.is_last_script {
            self.keep_pipes_that_are_read_twice([&plan].into_iter());
        } else {
            self.will_read_again(&plan);
        }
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
        if let Some(format) = listener.format() {
            plan.print_as(format)?;
        }
        listener.start_statement(&plan);
        let max_rows = remove_last_take(&mut plan);
        let is_live = follows_pipe(&plan.root);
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
                if is_live {
                    listener.expect_pauses();
                }
                deliver(&mut scheduler, max_rows, &mut rows, &mut |batch| listener.rows(&batch))
            }
            End::PrintAs(target, span) => {
                let outcome = self.print_as(&mut scheduler, target, max_rows, is_live, &mut rows, listener);
                outcome.or_else(Stop::into_result).map_err(|error| error.at(*span))
            }
            End::Plot(plot, span) => {
                stored = plot.stored_path().map(|path| (path.into(), 1));
                let outcome = self.plot(&mut scheduler, &plan, plot, &mut rows, listener);
                outcome.or_else(Stop::into_result).map_err(|error| error.at(*span))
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

    fn print_as(
        &self,
        scheduler: &mut Scheduler,
        target: &Target,
        max_rows: Option<usize>,
        is_live: bool,
        rows: &mut usize,
        listener: &mut dyn RowListener,
    ) -> Result<(), Stop> {
        let host = self.host();
        listener.start_file(target.format, target.is_binary())?;
        let encoder = target.encoder()?.within(&host.memory);
        let print = &mut |bytes: &[u8]| listener.bytes(bytes);
        let mut writer = PrintingWriter::new(target, host, print)?;
        let holds_text_back = is_live && writer.holds_rows_back() && !target.is_binary();
        let mut run = || {
            if max_rows.is_some() {
                // Which rows are among the first is known only in row order, so one thread encodes them.
                return deliver(scheduler, max_rows, rows, &mut |batch| {
                    writer.write(encoder.encode(&batch, &[])?)
                });
            }
            let receive = &mut |encoded, count| {
                *rows += count;
                if count > 0 { writer.write(encoded) } else { Ok(()) }
            };
            let width = scheduler.program.output_width;
            scheduler.run_program(Sink::Encode { encoder: &encoder, width, receive }).map(drop)
        };
        if holds_text_back { host.files.pipes().while_waiting(WHY_TYPES_WAIT, run) } else { run() }?;
        writer.finish()
    }

    fn plot(
        &self,
        scheduler: &mut Scheduler,
        plan: &Plan,
        plot: &Plot,
        row_count: &mut usize,
        listener: &mut dyn RowListener,
    ) -> Result<(), Stop> {
        plot.check(&plan.inputs(), self.host())?;
        let mut rows = Vec::new();
        deliver(scheduler, None, &mut 0, &mut |batch| {
            rows.extend(batch.each_row());
            Ok(())
        })?;
        let chart = plot.chart(&rows)?;
        *row_count = chart.row_count;
        match &plot.file {
            None => listener.chart(&chart),
            Some(file) if file.is_standard_output() => listener.bytes(chart.to_svg().as_bytes()),
            Some(_) => Ok(plot.store(&chart, self.host())?),
        }
    }
}

/// Hands over the output columns of the program's rows, up to `max_rows`, and counts them in `rows`.
fn deliver(
    scheduler: &mut Scheduler,
    max_rows: Option<usize>,
    rows: &mut usize,
    receive: &mut (dyn FnMut(Batch) -> Result<(), Stop> + Send),
) -> Result<()> {
    let width = scheduler.program.output_width;
    let max_rows = max_rows.unwrap_or(usize::MAX);
    let mut pass_on = |mut batch: Batch| {
        batch.columns.truncate(width);
        if batch.row_count > max_rows - *rows {
            batch = batch.slice(0..max_rows - *rows);
        }
        *rows += batch.row_count;
        if batch.row_count > 0 {
            receive(batch)?;
        }
        if *rows == max_rows { Err(Stop::Enough) } else { Ok(()) }
    };
    scheduler.run_program(Sink::Deliver(&mut pass_on)).map(drop)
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
