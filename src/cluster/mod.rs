//! Runs stages on Spark.
//!
//! This process is the *coordinator*. Its scheduler is the same as in a local run, and [`Spark`] is its
//! executor. That cuts a stage into tasks (`task_specs`) and has Spark run them (`stages`, `application`).
//! For each task, the driver in `driver.py` starts this same program as `mrflow task` (`worker`), and sends
//! it its part of the physical plan (`messages`). So Spark schedules, shuffles and retries. It never sees a
//! row, only blocks of bytes (`frames`).

mod application;
mod frames;
mod messages;
mod stages;
mod task_specs;
mod timeline;
mod transfer;
mod worker;

pub use worker::serve;

use self::application::Connection;
use self::messages::TaskSink;
use self::stages::{FinishedStage, run_on_workers};
use self::task_specs::{PendingStage, plan_tasks};
use self::transfer::{MAX_TRANSFER_BYTES, fetch};
use crate::engine::{BlockWriter, Blocks, Context, Executor, Operator, PhysicalNode, RightSide, StageInput};
use crate::engine::{
    PhysicalStage, Sink, StageOutput, StreamSink, Tasks, bytes_in, group_blocks, run_tasks, task_for_each,
};
use crate::error::{Error, Result};
use crate::local::LocalExecutor;
use crate::plan::{Action, Plan};
use crate::syntax::tree::JoinKind;

pub use self::application::Options;
use crate::jobs::JoinLayout;

/// A cluster. Its application starts with the first stage, and serves all statements of a session.
pub struct Spark {
    connection: Connection,
}

impl Spark {
    pub fn new(options: Options) -> Self {
        Self { connection: Connection::new(options) }
    }

    /// Has the workers make the rows, or at least the first `max_rows`, and gives tasks that fetch them.
    fn fetching_tasks<'a>(
        &'a self,
        context: &'a Context<'a>,
        job: usize,
        nodes: Vec<PhysicalNode>,
        max_rows: usize,
    ) -> Result<Tasks<'a>> {
        let spark = &self.connection;
        let keep = |max_rows| TaskSink::Keep { max_rows, with_fingerprints: false };
        let finished =
            run_on_workers(spark, context, job, plan_tasks(spark, context, nodes)?, keep(max_rows))?;
        let mut blocks = finished.blocks();
        // Each fetch makes Spark read all that a task made, so a huge output is first copied to smaller tasks.
        if finished.runs.iter().any(|run| run.bytes() > 8 * MAX_TRANSFER_BYTES) {
            let copies = PendingStage::copying(&blocks, MAX_TRANSFER_BYTES);
            blocks = run_on_workers(spark, context, job, copies, keep(usize::MAX))?.into_result()?.blocks();
        }
        let tasks = task_for_each(group_blocks(&blocks, MAX_TRANSFER_BYTES), move |group, _, push| {
            fetch(spark, context, &group)?.into_iter().try_for_each(push)
        });
        // The rows from before a failure come first, as they do in one process.
        Ok(Box::new(tasks.chain(finished.failure.map(Err))))
    }
}

impl Executor for Spark {
    fn run_stage(&self, context: &Context, stage: PhysicalStage) -> Result<StageOutput> {
        let is_shuffle = matches!(stage.sink, Sink::Shuffle(_));
        if !is_shuffle && stage.nodes.iter().all(has_rows_here) {
            return LocalExecutor.run_stage(context, stage);
        }
        let PhysicalStage { job, nodes, sink } = stage;
        let spark = &self.connection;
        let run = |nodes, sink| run_on_workers(spark, context, job, plan_tasks(spark, context, nodes)?, sink);
        match sink {
            Sink::Shuffle(shuffle) => {
                let FinishedStage { runs, failure } = run(nodes, TaskSink::Shuffle(shuffle))?;
                Ok(StageOutput { buckets: runs.into(), failure, ..StageOutput::default() })
            }
            Sink::Keep { with_fingerprints } => {
                let finished = run(nodes, TaskSink::Keep { max_rows: usize::MAX, with_fingerprints })?;
                Ok(StageOutput {
                    blocks: finished.blocks(),
                    failure: finished.failure,
                    ..StageOutput::default()
                })
            }
            // The other sinks need all rows in order, so they run in the coordinator.
            _ => {
                let max_rows =
                    if let Sink::Take { rows, stops_early: true } = sink { rows } else { usize::MAX };
                run_tasks(self, context, job, self.fetching_tasks(context, job, nodes, max_rows)?, sink)
            }
        }
    }

    fn can_scan_in_tasks(&self) -> bool {
        false
    }

    fn broadcast(&self, _: &Context, layout: JoinLayout, right: &Blocks) -> Result<Option<RightSide>> {
        let is_small = bytes_in(right) <= (self.connection.task_memory.limit / 16).min(MAX_TRANSFER_BYTES);
        // In a full join, no single task could tell which right rows matched nothing.
        if layout.kind != JoinKind::Full && (is_small || layout.key_and_bound_count() == 0) {
            return Ok(Some(RightSide::Rows(right.clone())));
        }
        Ok(None)
    }

    fn fetch(&self, context: &Context, job: usize, blocks: &Blocks) -> Result<Blocks> {
        let writer = BlockWriter::new(context, job);
        let mut fetched = Blocks::new();
        for group in group_blocks(blocks, MAX_TRANSFER_BYTES) {
            for batch in fetch(&self.connection, context, &group)? {
                fetched.push(writer.write(&batch)?);
            }
        }
        Ok(fetched)
    }

    fn stream(
        &self,
        context: &Context,
        job: usize,
        stream: &StreamSink,
        tasks: Tasks,
    ) -> Result<StageOutput> {
        LocalExecutor.stream(context, job, stream, tasks)
    }
}

/// Whether the node only reads rows that are in this process. Those need not travel to a worker and back.
fn has_rows_here(node: &PhysicalNode) -> bool {
    match node {
        PhysicalNode::Input(StageInput::Blocks(blocks)) => {
            blocks.iter().all(|block| block.as_remote().is_none())
        }
        PhysicalNode::Input(StageInput::Failure(_)) => true,
        PhysicalNode::Operator(Operator::Steps(_), inputs) => inputs.iter().all(has_rows_here),
        _ => false,
    }
}

/// Refuses a statement that reads a pipe, which no worker can see.
pub fn check_inputs(plan: &Plan) -> Result<()> {
    let mut outcome = Ok(());
    plan.visit(&mut |node| {
        if let Action::Load(load) = &node.action
            && let Some(file) = load.input.files.iter().find(|file| file.found.comes_from_pipe())
        {
            outcome = Err(Error::new(format!(
                "workers cannot read {}, because only this process can read it",
                file.name()
            ))
            .at(node.span)
            .with_help("save it to a file that the workers can read, or run without `--cluster`"));
        }
    });
    outcome
}
