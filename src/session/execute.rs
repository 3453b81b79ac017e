//! Runs one planned statement: optimizes it, cuts it into jobs, and sends its rows where they belong.

use std::sync::Arc;

use super::{Listener, Ran, Session, Settings, expect};
use crate::cluster::{self, Script, Spark};
use crate::data::Batch;
use crate::engine::elsewhere::Cluster;
use crate::engine::{Counter, Observer, Run, weighed};
use crate::error::{Error, Result, Span};
use crate::formats::Target;
use crate::jobs::{self, Flow, Program, Source};
use crate::optimize::{Notes, optimize};
use crate::plan::{End, Plan};

impl Session {
    /// Optimizes a plan as far as the settings allow, and cuts it into jobs.
    pub fn compile(&self, plan: &mut Plan) -> (Program, Notes) {
        let notes =
            if self.settings.optimize { optimize(plan, self.settings.combiner) } else { Notes::default() };
        (jobs::cut(plan), notes)
    }

    /// Sends the jobs of all later statements to a cluster.
    pub fn run_on(&mut self, spark: Spark) {
        self.spark = Some(spark);
    }

    /// Refuses a statement that cannot run where it is meant to.
    pub(super) fn admit(&self, plan: &Plan) -> Result<()> {
        self.spark.as_ref().map_or(Ok(()), |_| cluster::admit(plan))
    }

    fn script(&self, statement: Span) -> Script {
        let Settings { parameters, optimize, combiner, .. } = self.settings.clone();
        Script { source: self.source.clone(), statement, parameters, optimize, combiner }
    }

    pub fn execute(
        &self,
        mut plan: Plan,
        listener: &mut dyn Listener,
        observer: Option<&dyn Observer>,
    ) -> Result<()> {
        self.admit(&plan)?;
        self.engine.retain_lets(&self.planner.live_lets());
        let (program, _) = self.compile(&mut plan);
        let coordinator = self.spark.as_ref().map(|spark| spark.coordinate(self.script(plan.span), &program));
        let run =
            self.engine.start(&self.host, observer).on(coordinator.as_ref().map(|it| it as &dyn Cluster));
        let (mut rows, mut stored) = (0, None);
        let outcome = match &program.end {
            End::Print => {
                listener.table(plan.fields());
                each_batch(&run, &program.flows, program.last_job, &mut |batch| {
                    rows += batch.rows;
                    Ok(listener.rows(&Batch::new(batch.columns[..program.width].to_vec(), batch.rows))?)
                })
            }
            End::Store(target, span) => {
                let files = target
                    .check(&plan.inputs(), &self.host)
                    .and_then(|()| store(&run, &program, target, &mut rows));
                files
                    .map(|files| stored = Some((target.path.clone(), files)))
                    .map_err(|error| error.at(*span))
            }
            End::Expect(expectation) => {
                expect::check(&run, &program, &plan, expectation).map(|count| rows = count)
            }
        };
        if !program.flows.iter().any(|flow| matches!(flow.source, Source::Job(_) | Source::Shared(_))) {
            run.count(program.last_job, Counter::MapOutput, rows);
        }
        let reported = listener.ran(Ran {
            statement: plan.span,
            succeeded: outcome.is_ok(),
            report: run.finish(),
            rows,
            stored,
        });
        outcome.and(reported).map_err(|error| error.at(plan.span))
    }
}

pub(super) fn each_batch<'a>(
    run: &'a Run<'a>,
    flows: &'a [Flow],
    job: usize,
    take: &mut (dyn FnMut(Batch) -> Result<()> + Send),
) -> Result<()> {
    run.in_order((job, "output"), run.open(flows, job)?, weighed, take)
}

/// Gives the number of files.
fn store<'a>(
    run: &'a Run<'a>,
    program: &'a Program,
    target: &Arc<Target>,
    rows: &mut usize,
) -> Result<usize> {
    // First, so that a place that cannot be written is found before the work is done.
    let encoder = target.encoder()?;
    let mut writer = target.begin(run.host)?;
    let encode = |mut batch: Batch| {
        let labels = batch.columns.split_off(program.width);
        let encoded = encoder.encode(&batch, &labels)?;
        let bytes = encoded.bytes();
        Ok(((encoded, batch.rows), bytes))
    };
    run.in_order(
        (program.last_job, "output"),
        run.open(&program.flows, program.last_job)?,
        encode,
        |(encoded, count)| {
            *rows += count;
            writer.write(encoded)
        },
    )?;
    if run.is_cancelled() { Err(Error::cancelled()) } else { writer.commit() }
}
