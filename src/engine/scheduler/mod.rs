//! Walks the jobs of a statement, and gives an executor one stage at a time.
//!
//! It starts at the end of the statement, and goes back to the inputs by recursion. For word count:
//!
//! 1. `store` calls `run` for the last flow. Its source is the job that counts.
//! 2. So `prepare_source` calls `run_map_side`, which calls `run` for the flow `load | split`. That flow reads
//!    files, so its stage can run at once. This is the map stage, and it leaves runs, in buckets.
//! 3. The recursion returns with those runs as the input of the first call's stage. This is the reduce stage.
//!
//! A stage is made only when the stages before it have run, because their results decide its form. For
//! example, the size of a join's right side decides how the join is done.

mod guarded;
mod join;
mod repeat;
mod take;
mod values;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use self::repeat::SharedByRounds;
use super::reader_filter::reader_conditions;
use super::wanted_parts::wanted_parts;
use super::{Blocks, Context, Counter, Executor, LoadInput, Scan, Steps};
use super::{Operator, PhysicalNode, PhysicalStage, Sink, StageInput, StageOutput, rows_in};
use crate::error::{Error, Kind, Result};
use crate::expr::{RankingCounts, RuntimeValues, integer_range};
use crate::formats::Target;
use crate::jobs::{Flow, Job, Outline, Program, Reducer, Shared, Source, Work};
use crate::memory::{Memory, Reservation};
use crate::threads::lock;

const KEEP: Sink = Sink::Keep { with_fingerprints: false };

/// Each scan has buffers on every thread, so a longer chain of them is cut into stages.
const MAX_SCANS_IN_STAGE: usize = 2;

pub struct Scheduler<'a> {
    context: &'a Context<'a>,
    executor: &'a dyn Executor,
    pub program: &'a Program,
    outline: Outline<'a>,
    /// The values of the pipelines that are used as values, as far as they have been computed.
    pub runtime_values: RuntimeValues,
    /// The memory of the runtime values, by their numbers.
    value_reservations: BTreeMap<usize, Reservation>,
    /// The memory of the large constants in each step, by the number of the step.
    constant_reservations: BTreeMap<usize, Reservation>,
    /// For each `repeat`, by the number of its `round`: the numbers of the scalars that its latest round computed.
    scalars_of_rounds: BTreeMap<usize, Vec<usize>>,
    /// For the flows that feed a `take`, by their numbers: the most rows that it needs of them.
    rows_taken_from_flows: BTreeMap<usize, usize>,
    /// The rows that `repeat` and `set … per` hold for the flows inside them.
    held: BTreeMap<usize, Blocks>,
    /// The rows of the `let`s that no other statement uses.
    own_lets: BTreeMap<usize, Blocks>,
    /// The numbers of the other `let`s that this statement has run.
    new_kept_lets: Vec<usize>,
    /// This is set while a `repeat` runs, and belongs to the innermost one.
    shared_by_rounds: Option<SharedByRounds>,
    /// What the ranking checks have seen in the last stage, and in the right sides of joins.
    last_ranking_counts: Mutex<RankingCounts>,
    right_side_counts: RankingCounts,
    /// Why a job has run again without its derived combiner, if one has.
    pub failed_guard: Option<Error>,
}

/// How much a `store` wrote.
pub struct Stored {
    pub rows: usize,
    pub files: usize,
}

impl<'a> Scheduler<'a> {
    pub fn new(context: &'a Context<'a>, executor: &'a dyn Executor, program: &'a Program) -> Self {
        let outline = Outline::with_expected_rows(program);
        let runtime_values = RuntimeValues::default();
        Self {
            context,
            executor,
            program,
            outline,
            runtime_values,
            value_reservations: BTreeMap::new(),
            constant_reservations: BTreeMap::new(),
            scalars_of_rounds: BTreeMap::new(),
            rows_taken_from_flows: BTreeMap::new(),
            held: BTreeMap::new(),
            own_lets: BTreeMap::new(),
            new_kept_lets: Vec::new(),
            shared_by_rounds: None,
            last_ranking_counts: Mutex::default(),
            right_side_counts: RankingCounts::new(),
            failed_guard: None,
        }
    }

    pub fn memory(&self) -> &'a Memory {
        self.context.memory()
    }

    /// The number of the job under which the counters of these flows are reported.
    pub fn job_of(&self, flows: &[Flow]) -> usize {
        self.outline.job_of(&flows[0])
    }

    /// Runs all jobs that these flows read, and then the flows themselves into the sink.
    pub fn run(&mut self, flows: &[Flow], sink: Sink) -> Result<StageOutput> {
        let nodes = self.prepare_flows(flows, false)?;
        self.run_stage(PhysicalStage { job: self.job_of(flows), nodes, sink })
    }

    /// Runs the whole program into the sink. If a stage before the last one fails, nothing has been output
    /// yet. Then the program's fallback runs, so that the error is the one that the script's own order gives.
    pub fn run_program(&mut self, sink: Sink) -> Result<StageOutput> {
        let program = self.program;
        match (self.prepare_flows(&program.flows, false), &program.fallback) {
            (Err(error), Some(fallback)) if error.kind == Kind::Failure => {
                lock(&self.context.engine.lets).retain(|number, _| !self.new_kept_lets.contains(number));
                self.context.reset();
                *self = Self::new(self.context, self.executor, fallback);
                self.run_program(sink)
            }
            (nodes, _) => {
                self.run_stage(PhysicalStage { job: self.job_of(&program.flows), nodes: nodes?, sink })
            }
        }
    }

    /// Writes the rows of the program, and commits them.
    pub fn store(&mut self, target: &Arc<Target>) -> Result<Stored> {
        let host = &self.context.engine.host;
        // The output is set up first, so that a place that cannot be written is found before the work is done.
        let mut writer = target.begin(host)?;
        let width = self.program.output_width;
        let output = self.run_program(Sink::Store { target, writer: &mut writer, width })?;
        host.check_cancelled()?;
        Ok(Stored { rows: output.stored_rows, files: writer.commit()? })
    }

    fn run_stage(&self, stage: PhysicalStage) -> Result<StageOutput> {
        self.run_stage_until_failure(stage)?.into_result()
    }

    /// If the script or its data cause a failure, this gives it together with the rows from before it.
    fn run_stage_until_failure(&self, stage: PhysicalStage) -> Result<StageOutput> {
        // A job is listed in the report even if it counts nothing.
        self.context.count(stage.job, Counter::MapInput, 0);
        self.context.update_report(|report| report.start_stage(&stage.nodes));
        let outcome = self.executor.run_stage(self.context, stage);
        self.add_right_side_counts();
        let checked =
            self.context.statistics.end_stage(outcome.as_ref().is_ok_and(|output| output.stopped_early));
        let mut output = outcome.map_err(|error| self.context.locate(error))?;
        // The counts of a stage that failed lack some rows, so its own error wins over the checks.
        match output.failure.take().or(checked.err()).map(|error| self.context.locate(error)) {
            Some(error) if error.kind != Kind::Failure => Err(error),
            failure => Ok(StageOutput { failure, ..output }),
        }
    }

    /// Runs all stages that must end before these flows can start. Gives the nodes that will make their rows.
    fn prepare_flows(&mut self, flows: &[Flow], feeds_shuffle: bool) -> Result<Vec<PhysicalNode>> {
        let mut nodes = Vec::new();
        for flow in flows {
            self.compute_scalars(flow)?;
            let source = self.prepare_source(flow, feeds_shuffle).map_err(|error| error.at(flow.span))?;
            // The input of a shuffle counts as map input, even where it comes from another job.
            let is_map_input = feeds_shuffle || flow.source.is_input();
            let input_counter_job = if is_map_input { Some(self.outline.job_of(flow)) } else { None };
            self.context.declare_user_counters(self.outline.job_of(flow), &flow.steps);
            let steps = Steps::new(flow, self.steps_of(flow), input_counter_job);
            nodes.push(PhysicalNode::Operator(Operator::Steps(steps), source));
        }
        Ok(nodes)
    }

    /// Runs the earlier stages that the source of a flow needs, and gives the nodes that will read their output.
    fn prepare_source(&mut self, flow: &Flow, feeds_shuffle: bool) -> Result<Vec<PhysicalNode>> {
        let input = match &flow.source {
            Source::Load { load, has_try } => StageInput::Load(LoadInput {
                load: load.clone(),
                has_try: *has_try,
                span: flow.span,
                // The reader asks this copy which columns are used. The rows go through the operator.
                later_steps: Steps::new(flow, self.steps_with_values(flow), None),
                conditions: if self.context.engine.readers_may_skip {
                    reader_conditions(&load.input, flow, &self.runtime_values)
                } else {
                    Vec::new()
                },
                parts: if self.context.engine.readers_may_skip {
                    wanted_parts(&flow.fields, &flow.steps)
                } else {
                    Vec::new()
                },
                job: self.outline.job_of(flow),
                feeds_shuffle,
            }),
            Source::Range(start, end) => {
                StageInput::Range(integer_range(&self.value_of(start)?, &self.value_of(end)?)?)
            }
            Source::Items(list) => StageInput::Items(self.value_of(list)?),
            Source::Shared(shared) => StageInput::Blocks(self.rows_of_let(shared)?),
            Source::Held(number) => StageInput::Blocks(self.held.get(number).cloned().unwrap_or_default()),
            Source::Job(job) => return self.run_map_side(job, flow),
        };
        Ok(vec![PhysicalNode::Input(input)])
    }

    /// Runs the map side of a job. Its reduce side is not run here: it is the input of the next stage,
    /// in which the flow `reader` gets its rows.
    fn run_map_side(&mut self, job: &Job, reader: &Flow) -> Result<Vec<PhysicalNode>> {
        let inputs = &job.inputs;
        let input = match &job.work {
            Work::Shuffle(shuffle) => {
                let mut shuffle = shuffle.clone();
                if let Reducer::Aggregate(aggregates) = &mut shuffle.reducer {
                    **aggregates = self.aggregates_of(aggregates);
                }
                match shuffle.fallback() {
                    Some(written) => self.run_guarded(inputs, shuffle, written)?,
                    None => {
                        let nodes = self.prepare_flows(inputs, true)?;
                        self.shuffle(self.job_of(inputs), nodes, shuffle)?
                    }
                }
            }
            Work::Join(join) => return self.run_join(job, join),
            Work::Scan { width, aggregates } => {
                let aggregates = self.aggregates_of(aggregates);
                let mut scan = Box::new(Scan::new(self.job_of(inputs), *width, aggregates));
                if self.context.engine.readers_may_skip {
                    scan.skip_unread_items(reader);
                }
                return self.scan(inputs, scan);
            }
            Work::Take(rows) => StageInput::Blocks(self.take(inputs, *rows)?),
            Work::NumberRows => {
                let blocks = self.run(inputs, KEEP)?.blocks;
                StageInput::NumberedBlocks { first: 0, total: rows_in(&blocks), blocks }
            }
            Work::Hold { number, body } => {
                let blocks = self.hold(inputs)?;
                return self
                    .with_held_rows(*number, blocks, |scheduler| scheduler.prepare_flows(body, false));
            }
            Work::Repeat { repeat, round, until } => {
                StageInput::Blocks(self.repeat(inputs, repeat, round, until)?)
            }
            Work::Stream(stream) => StageInput::Blocks(self.stream(inputs, stream, reader)?),
        };
        Ok(vec![PhysicalNode::Input(input)])
    }

    fn scan(&mut self, inputs: &[Flow], mut scan: Box<Scan>) -> Result<Vec<PhysicalNode>> {
        let mut nodes = self.prepare_flows(inputs, false)?;
        let job = self.job_of(inputs);
        if let Some((copied_columns, backward)) = scan.take_backward_pass() {
            let reversed = self.reverse(PhysicalStage { job, nodes, sink: KEEP }, copied_columns)?;
            nodes =
                self.reverse(PhysicalStage { job, nodes: reversed, sink: Sink::Scan(backward) }, Vec::new())?;
        }
        if self.executor.can_scan_in_tasks()
            && nodes.iter().map(count_scans).sum::<usize>() < MAX_SCANS_IN_STAGE
        {
            self.context.count(job, Counter::MapInput, 0);
            return Ok(vec![PhysicalNode::Operator(Operator::Scan(scan), nodes)]);
        }
        let output = self.run_stage_until_failure(PhysicalStage { job, nodes, sink: Sink::Scan(scan) })?;
        let inputs =
            [StageInput::Blocks(output.blocks)].into_iter().chain(output.failure.map(StageInput::Failure));
        Ok(inputs.map(PhysicalNode::Input).collect())
    }

    /// Runs a stage that keeps its rows, and gives the nodes that will read them from the last to the first.
    fn reverse(&self, stage: PhysicalStage, copied_columns: Vec<usize>) -> Result<Vec<PhysicalNode>> {
        let mut blocks = self.run_stage(stage)?.blocks;
        blocks.reverse();
        let input = PhysicalNode::Input(StageInput::Blocks(blocks));
        Ok(vec![PhysicalNode::Operator(Operator::Reverse { copied_columns }, vec![input])])
    }

    /// The rows of these flows. If an earlier stage has kept exactly these rows, they are not copied.
    fn hold(&mut self, flows: &[Flow]) -> Result<Blocks> {
        let nodes = self.prepare_flows(flows, false)?;
        if let ([flow], [PhysicalNode::Operator(_, source)]) = (flows, &nodes[..])
            && flow.steps.is_empty()
            && let [PhysicalNode::Input(StageInput::Blocks(blocks))] = &source[..]
        {
            self.context.count(self.job_of(flows), Counter::MapInput, 0);
            return Ok(blocks.clone());
        }
        Ok(self.run_stage(PhysicalStage { job: self.job_of(flows), nodes, sink: KEEP })?.blocks)
    }

    /// Lets the flows that `body` prepares read these rows.
    fn with_held_rows<T>(
        &mut self,
        number: usize,
        blocks: Blocks,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.held.insert(number, blocks);
        let outcome = body(self);
        match outer {
            Some(outer) => self.held.insert(number, outer),
            None => self.held.remove(&number),
        };
        outcome
    }

    fn rows_of_let(&mut self, shared: &Shared) -> Result<Blocks> {
        let lets = &self.context.engine.lets;
        if let Some(blocks) = self.own_lets.get(&shared.number).or(lock(lets).get(&shared.number)) {
            return Ok(blocks.clone());
        }
        let blocks = self.run(&shared.flows, KEEP)?.blocks;
        if shared.is_kept {
            lock(lets).insert(shared.number, blocks.clone());
            self.new_kept_lets.push(shared.number);
        } else {
            self.own_lets.insert(shared.number, blocks.clone());
        }
        Ok(blocks)
    }
}

fn count_scans(node: &PhysicalNode) -> usize {
    match node {
        PhysicalNode::Input(_) => 0,
        PhysicalNode::Operator(operator, inputs) => {
            usize::from(matches!(operator, Operator::Scan(_))) + inputs.iter().map(count_scans).sum::<usize>()
        }
    }
}
