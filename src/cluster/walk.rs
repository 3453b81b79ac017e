//! Walks a statement's jobs as the engine does, but gives recipes for tasks where the engine gives tasks.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Coordinator;
use super::messages::{Bound, Hop, Pass, Sink, Start};
use super::stages::{CHUNK_BYTES, Pending, bytes_in, grouped};
use crate::engine::elsewhere::{Blocks, Cluster, Piece, RANGE_SPLIT, cut, is_input, rows_in, wanted_bytes};
use crate::engine::{Event, Push, Run, Task, Tasks};
use crate::error::Result;
use crate::expr::integer_range;
use crate::formats::Segment;
use crate::jobs::{Flow, Job, Join, Source, Work};
use crate::plan::Load;
use crate::syntax::tree::JoinKind;

/// Starting a task costs Spark far more than a split costs a thread, so one task reads up to so many.
const SPLITS_PER_TASK: usize = 16;
/// The blocks for one task, where there are enough to keep every core busy.
const TASK_BYTES: usize = 128 << 20;
const MAX_RANGE_TASKS: u64 = 10_000;

impl Cluster for Coordinator<'_> {
    fn open<'a>(&'a self, run: &'a Run<'a>, flows: &'a [Flow], job: usize, rows: usize) -> Result<Tasks<'a>> {
        let finished = self.run_stage(run, self.flows(run, flows, job, false)?, job, Sink::Keep(rows))?;
        let mut blocks = finished.blocks();
        // Each fetch makes Spark read all that a task made, so a huge output is first dealt out evenly.
        if finished
            .runs
            .iter()
            .any(|run| run.blocks.iter().map(|keyed| keyed.block.bytes).sum::<usize>() > 8 * CHUNK_BYTES)
        {
            let chunks = grouped(&blocks, CHUNK_BYTES).into_iter().map(|chunk| (Start::Blocks, chunk));
            let mut copied = self.run_stage(run, Pending::of(chunks), job, Sink::Keep(usize::MAX))?;
            blocks = copied.failure.take().map_or_else(|| Ok(copied.blocks()), Err)?;
        }
        let chunks = grouped(&blocks, CHUNK_BYTES).into_iter().map(move |chunk| {
            Ok(Box::new(move |_, push: Push| self.fetch(run, &chunk)?.into_iter().try_for_each(push)) as Task)
        });
        Ok(Box::new(chunks.chain(finished.failure.map(Err))))
    }

    fn keep<'a>(&'a self, run: &'a Run<'a>, flows: &'a [Flow], job: usize) -> Result<Blocks> {
        let pending = self.flows(run, flows, job, false)?;
        Ok(self.run_stage(run, pending, job, Sink::Keep(usize::MAX))?.settled(run)?.blocks())
    }
}

impl Coordinator<'_> {
    fn flows<'a>(
        &self,
        run: &'a Run<'a>,
        flows: &'a [Flow],
        job: usize,
        is_shuffled: bool,
    ) -> Result<Pending> {
        flows.iter().try_fold(Pending::default(), |earlier, flow| {
            run.compute_scalars(flow, job)?;
            let steps = Hop::Steps {
                flow: self.catalog.number_of(flow),
                job,
                is_input: is_shuffled || is_input(flow),
            };
            Ok(earlier.and(self.source(run, flow, job).map_err(|error| error.at(flow.span))?.then(steps)))
        })
    }

    fn source<'a>(&self, run: &'a Run<'a>, flow: &'a Flow, outer: usize) -> Result<Pending> {
        let job = match &flow.source {
            Source::Load(load, _) => return self.load(run, load, flow),
            Source::Range(start, end) => {
                return self.range(
                    run,
                    integer_range(
                        &start.with_slots(&run.slots()).value()?,
                        &end.with_slots(&run.slots()).value()?,
                    )?,
                );
            }
            Source::Items(_) => {
                return Ok(Pending::of([(
                    Start::Items { flow: self.catalog.number_of(flow) },
                    Blocks::new(),
                )]));
            }
            Source::Shared(shared) => {
                return self.replay(run, &run.shared(shared, outer)?, |_| Start::Blocks);
            }
            Source::Held(number) => return self.replay(run, &run.held(*number), |_| Start::Blocks),
            Source::Job(job) => job,
        };
        let blocks = match &job.work {
            Work::Shuffle(_) => {
                return self.shuffle(run, job, Pass::First, self.flows(run, &job.inputs, job.number, true)?);
            }
            Work::Join(join) => return self.join(run, job, join),
            Work::Number => {
                let blocks = run.keep_flows(&job.inputs, job.number)?;
                let total = rows_in(&blocks);
                return self.replay(run, &blocks, |first| Start::Numbered { first, total });
            }
            Work::Hold { number, body } => {
                let blocks = run.keep_flows(&job.inputs, job.number)?;
                return run.holding(*number, blocks, || self.flows(run, body, job.number, false));
            }
            Work::Repeat { repeat, round, until } => run.repeat(job, repeat, round, until)?,
            Work::Take(_) | Work::Scan { .. } | Work::Stream(_) => {
                run.keep(job.number, run.source(flow, outer)?)?
            }
        };
        self.replay(run, &blocks, |_| Start::Blocks)
    }

    fn load(&self, run: &Run, load: &Load, flow: &Flow) -> Result<Pending> {
        run.notify(Event::Opened { bytes: wanted_bytes(load) });
        let (request, mut splits, mut failure) = (run.request(load, flow), Vec::new(), None);
        let reader = crate::formats::InputReader::new(&load.input, run.host)?;
        run.places().register(&reader, load.number);
        for split in reader.splits_for_workers(request.clone()) {
            run.check_cancelled()?;
            match split {
                Ok(segments) => splits.push(segments),
                Err(error) => failure = failure.or(Some(Start::Failure(error))),
            }
        }
        let bytes = |split: &Vec<Segment>| split.iter().map(|segment| segment.stored_bytes).sum::<u64>();
        let most = request.split_size.saturating_mul(SPLITS_PER_TASK as u64);
        let share = splits.iter().map(bytes).sum::<u64>().div_ceil(self.cores(run)? as u64).min(most);
        let (mut tasks, mut splits, flow) =
            (Vec::new(), splits.into_iter().peekable(), self.catalog.number_of(flow));
        while splits.peek().is_some() {
            let mut taken = 0;
            let own = std::iter::from_fn(|| {
                splits.next_if(|_| taken < share.max(1)).inspect(|split| taken += bytes(split))
            });
            tasks.push(Start::Splits { flow, splits: own.collect() });
        }
        Ok(Pending::of(tasks.into_iter().chain(failure).map(|start| (start, Blocks::new()))))
    }

    fn range(&self, run: &Run, whole: Range<i64>) -> Result<Pending> {
        let rows = whole.end.abs_diff(whole.start);
        let share = rows
            .div_ceil(self.cores(run)? as u64)
            .clamp(RANGE_SPLIT as u64, (SPLITS_PER_TASK * RANGE_SPLIT) as u64);
        let share = share.max(rows / MAX_RANGE_TASKS);
        let numbers = |start: i64| Start::Numbers(start..whole.end.min(start.saturating_add_unsigned(share)));
        Ok(Pending::of(whole.clone().step_by(share as usize).map(|start| (numbers(start), Blocks::new()))))
    }

    /// Tasks for rows that are made already. `start` is given the number of a task's first row.
    fn replay(&self, run: &Run, blocks: &Blocks, start: impl Fn(usize) -> Start) -> Result<Pending> {
        let mut rows = 0;
        let groups = grouped(blocks, self.task_bytes(bytes_in(blocks), self.cores(run)?));
        Ok(Pending::of(groups.into_iter().map(|group| {
            rows += rows_in(&group);
            (start(rows - rows_in(&group)), group)
        })))
    }

    fn task_bytes(&self, total: usize, cores: usize) -> usize {
        total.div_ceil(cores).clamp(2 * self.task_memory.block, TASK_BYTES)
    }

    /// Runs the map tasks, and gives the reduce tasks. Each of those cuts its range again, as a local run does.
    fn shuffle<'a>(&self, run: &'a Run<'a>, job: &Job, pass: Pass, input: Pending) -> Result<Pending> {
        let finished = self.run_stage(run, input, job.number, Sink::Map(pass))?.settled(run)?;
        let (blocks, cores) = (finished.blocks(), self.cores(run)?);
        // A block on a border goes to both sides. With more ranges than a run has blocks, most would.
        let most_ranges = cores.max(blocks.len() / finished.runs.len().max(1));
        let bytes = self.task_bytes(bytes_in(&blocks), cores).max(bytes_in(&blocks) / most_ranges);
        let ranges = pass.with_shuffle(job, |shuffle, group_keys| {
            let mut ranges = cut(finished.runs, &shuffle.keys, group_keys, bytes);
            if ranges.is_empty() && shuffle.keys.is_empty() {
                ranges.push(Vec::new());
            }
            Ok(ranges)
        })?;
        Ok(Pending::of(ranges.iter().map(|pieces| {
            let blocks: BTreeMap<_, _> = pieces.iter().flat_map(Piece::blocks).collect();
            let after = pieces.first().and_then(|piece| piece.after.as_deref()).map(Bound::of);
            let through = pieces.last().map(|piece| Bound::of(&piece.through));
            let places = blocks.keys().copied().collect();
            (Start::Reduce { job: job.number, pass, after, through, places }, blocks.into_values().collect())
        })))
    }

    fn join<'a>(&self, run: &'a Run<'a>, job: &'a Job, join: &'a Join) -> Result<Pending> {
        let right = run.keep_flows(&join.right, job.number)?;
        let mut left = self.flows(run, &job.inputs, job.number, false)?;
        // No one task of a full join could tell which right rows are left over.
        let is_small = bytes_in(&right) <= (self.task_memory.limit / 16).min(CHUNK_BYTES);
        if join.kind != JoinKind::Full && (is_small || join.keys == 0) {
            left.tables.push((job.number, right));
            return Ok(left.then(Hop::Probe { job: job.number }));
        }
        let widen = |is_right| Hop::Widen { job: job.number, is_right };
        let both =
            left.then(widen(false)).and(self.replay(run, &right, |_| Start::Blocks)?.then(widen(true)));
        let joined = self.shuffle(run, job, Pass::First, both)?;
        self.shuffle(run, job, Pass::Second, joined)
    }
}
