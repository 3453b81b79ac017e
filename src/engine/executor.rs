//! How a stage becomes tasks, and how tasks run into a sink. Every executor is built from these two steps.

use std::sync::Arc;

use super::join::{self, RightSide};
use super::tasks::{Tasks, one_task, with_each_batch};
use super::{
    Blocks, Context, Operator, PhysicalNode, PhysicalStage, Sink, StageInput, StageOutput, StreamSink,
};
use super::{inputs, scan, shuffle, sinks, take};
use crate::error::Result;
use crate::jobs::JoinLayout;

/// Runs stages. The provided methods use the threads of the engine's host.
pub trait Executor: Sync {
    fn run_stage(&self, context: &Context, stage: PhysicalStage) -> Result<StageOutput> {
        let PhysicalStage { job, nodes, sink } = stage;
        match sink {
            Sink::Take { rows, stops_early: true } if nodes.iter().any(PhysicalNode::has_try) => {
                take::take_after_try(context, job, nodes, rows)
            }
            _ => run_tasks(self, context, job, make_tasks(context, nodes)?, sink),
        }
    }

    /// Whether a scan can run within the tasks of a later stage. Then its rows need not be kept.
    fn can_scan_in_tasks(&self) -> bool {
        true
    }

    /// Prepares the right side of a join for all map tasks. `None` means that it is too large for that.
    fn broadcast(&self, context: &Context, layout: JoinLayout, right: &Blocks) -> Result<Option<RightSide>> {
        join::broadcast(context, layout, right)
    }

    /// The same rows, in blocks that this process can read.
    fn fetch(&self, _context: &Context, _job: usize, blocks: &Blocks) -> Result<Blocks> {
        Ok(blocks.clone())
    }

    /// Pipes the rows of the tasks through other programs. The core cannot start a process by itself.
    fn stream(&self, context: &Context, job: usize, stream: &StreamSink, tasks: Tasks)
    -> Result<StageOutput>;
}

/// The tasks that make the rows of these nodes.
pub fn make_tasks<'a>(context: &'a Context<'a>, nodes: Vec<PhysicalNode>) -> Result<Tasks<'a>> {
    let mut opened = Vec::new();
    for node in nodes {
        opened.push(match node {
            PhysicalNode::Input(input) => input.make_tasks(context)?,
            PhysicalNode::Operator(operator, inputs) => {
                operator.apply(context, make_tasks(context, inputs)?)?
            }
        });
    }
    Ok(Box::new(opened.into_iter().flatten()))
}

/// Runs tasks on the host's threads, and gives their rows to the sink.
pub fn run_tasks(
    executor: &(impl Executor + ?Sized),
    context: &Context,
    job: usize,
    tasks: Tasks,
    sink: Sink,
) -> Result<StageOutput> {
    match sink {
        Sink::Shuffle(shuffle) => Ok(shuffle::run_map_tasks(context, job, &shuffle, tasks)),
        Sink::Keep { .. } => Ok(sinks::keep(context, job, "keep", tasks)),
        Sink::Take { rows, stops_early } => take::take(context, job, tasks, rows, stops_early),
        Sink::Scan(scan) => Ok(sinks::keep(context, job, "scan", scan::scan(context, *scan, tasks))),
        Sink::Stream(stream) => executor.stream(context, job, &stream, tasks),
        Sink::Store { target, writer, width } => sinks::store(context, job, tasks, target, writer, width),
        Sink::Encode { encoder, width, receive } => {
            sinks::encode(context, job, tasks, encoder, width, receive)
        }
        Sink::Deliver(receive) => sinks::deliver(context, job, tasks, receive),
    }
}

impl PhysicalNode {
    pub(super) fn reads_pipe(&self) -> bool {
        match self {
            Self::Input(StageInput::Load(input)) => {
                input.load.wanted_files().any(|file| file.found.comes_from_pipe())
            }
            Self::Input(_) => false,
            Self::Operator(_, inputs) => inputs.iter().any(Self::reads_pipe),
        }
    }

    fn has_try(&self) -> bool {
        match self {
            Self::Input(StageInput::Load(load)) => load.has_try,
            Self::Operator(Operator::Steps(steps), source) => {
                steps.has_try() || source.iter().any(Self::has_try)
            }
            _ => false,
        }
    }
}

impl StageInput {
    /// Cuts this input into tasks for the threads of one process.
    pub fn make_tasks<'a>(self, context: &'a Context<'a>) -> Result<Tasks<'a>> {
        Ok(match self {
            Self::Load(load) => load.make_tasks(context)?,
            Self::Range(numbers) => inputs::range(numbers),
            Self::Items(list) => inputs::items(list),
            Self::Blocks(blocks) => inputs::blocks(&blocks),
            Self::NumberedBlocks { blocks, first, total } => inputs::numbered_blocks(&blocks, first, total),
            Self::Shuffled { job, reduce, buckets } => shuffle::reduce_tasks(context, job, reduce, buckets)?,
            Self::Unmatched(table) => one_task(move |_, push| table.push_unmatched(context.memory(), push)),
            Self::Failure(error) => Box::new(std::iter::once(Err(error))),
        })
    }
}

impl Operator {
    /// The same tasks, with their rows going through this operator.
    pub fn apply<'a>(self, context: &'a Context<'a>, tasks: Tasks<'a>) -> Result<Tasks<'a>> {
        Ok(match self {
            Self::Steps(steps) => {
                let steps = Arc::new(steps);
                with_each_batch(tasks, move |task, batch, push| steps.push(context, task, batch, push))
            }
            Self::Probe { layout, right } => join::probe(context, layout, right, tasks)?,
            Self::TagSide { layout, is_right } => join::tag_side(layout, is_right, tasks),
            Self::Reverse { copied_columns } => scan::reverse(copied_columns, tasks),
            Self::Scan(scan) => scan::scan(context, *scan, tasks),
        })
    }
}
