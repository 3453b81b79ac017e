//! Walks the jobs of a statement, and gives an executor one stage at a time.
//!
//! It starts at the end of the statement, and goes back to the inputs by recursion. For word count:
//!
//! 1. `store` calls `run` for the last flow. Its source is the job that counts.
//! 2. So `prepare_source` calls `run_map_side`, which calls `run` for the flow `load | split`. That flow reads
//!    files, so its stage can run at once. This is the map stage, and it leaves sorted runs.
//! 3. The recursion returns with those runs as the input of the first call's stage. This is the reduce stage.
//!
//! A stage is made only when the stages before it have run, because their results decide its form. For
//! example, the size of a join's right side decides how the join is done.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::reader_filter::reader_conditions;
use super::wanted_parts::wanted_parts;
use super::{Blocks, Context, Counter, Executor, LoadInput, ReduceTaskKind, RightSide, Steps};
use super::{Operator, PhysicalNode, PhysicalStage, Sink, StageInput, StageOutput, fingerprint, rows_in};
use crate::data::{Value, lock};
use crate::error::{Error, Result};
use crate::expr::{RuntimeValues, integer_range};
use crate::formats::Target;
use crate::jobs::{Flow, Job, Join, JoinLayout, Outline, Program, Reducer, Shared, Source, Work};
use crate::plan::Repeat;
use crate::syntax::tree::JoinKind;

const KEEP: Sink = Sink::Keep { with_fingerprints: false };

pub struct Scheduler<'a> {
    context: &'a Context<'a>,
    executor: &'a dyn Executor,
    outline: Outline<'a>,
    /// The values of the pipelines that are used as values, as far as they have been computed.
    pub runtime_values: RuntimeValues,
    /// For each `repeat`, by the number of its `round`: the numbers of the scalars that its latest round computed.
    scalars_of_rounds: BTreeMap<usize, Vec<usize>>,
    /// The rows that `repeat` and `set … per` hold for the flows inside them.
    held: BTreeMap<usize, Blocks>,
}

/// How much a `store` wrote.
pub struct Stored {
    pub rows: usize,
    pub files: usize,
}

impl<'a> Scheduler<'a> {
    pub fn new(context: &'a Context<'a>, executor: &'a dyn Executor, program: &'a Program) -> Self {
        let outline = Outline::with_expected_rows(program);
        let runtime_values = RuntimeValues::new();
        Self {
            context,
            executor,
            outline,
            runtime_values,
            scalars_of_rounds: BTreeMap::new(),
            held: BTreeMap::new(),
        }
    }

    /// The number of the job under which the counters of these flows are reported.
    pub fn job_of(&self, flows: &[Flow]) -> usize {
        self.outline.job_of(&flows[0])
    }

    /// Runs all jobs that these flows read, and then the flows themselves into the sink.
    pub fn run(&mut self, flows: &[Flow], sink: Sink) -> Result<StageOutput> {
        let nodes = self.prepare_flows(flows, matches!(sink, Sink::Shuffle(_)))?;
        self.run_stage(PhysicalStage { job: self.job_of(flows), nodes, sink })
    }

    /// Writes the first `width` columns, and commits them.
    pub fn store(&mut self, flows: &[Flow], target: &Arc<Target>, width: usize) -> Result<Stored> {
        let host = &self.context.engine.host;
        // The output is set up first, so that a place that cannot be written is found before the work is done.
        let mut writer = target.begin(host)?;
        let output = self.run(flows, Sink::Store { target, writer: &mut writer, width })?;
        host.check_cancelled()?;
        Ok(Stored { rows: output.stored_rows, files: writer.commit()? })
    }

    fn run_stage(&self, stage: PhysicalStage) -> Result<StageOutput> {
        // A job is listed in the report even if it counts nothing.
        self.context.count(stage.job, Counter::MapInput, 0);
        let outcome = self.executor.run_stage(self.context, stage);
        let checked =
            self.context.statistics.end_stage(outcome.as_ref().is_ok_and(|output| output.stopped_early));
        // The counts of a stage that failed lack some rows, so its own error wins over the checks.
        outcome.and_then(|output| checked.map(|()| output)).map_err(|error| self.context.locate(error))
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
            let steps = Steps::new(flow, &self.runtime_values, input_counter_job);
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
                later_steps: Steps::new(flow, &self.runtime_values, None),
                conditions: if self.context.engine.filters_in_readers {
                    reader_conditions(&load.input, flow, &self.runtime_values)
                } else {
                    Vec::new()
                },
                parts: wanted_parts(&flow.fields, &flow.steps),
                job: self.outline.job_of(flow),
                feeds_shuffle,
            }),
            Source::Range(start, end) => {
                let start = start.with_runtime_values(&self.runtime_values).value()?;
                let end = end.with_runtime_values(&self.runtime_values).value()?;
                StageInput::Range(integer_range(&start, &end)?)
            }
            Source::Items(list) => StageInput::Items(list.with_runtime_values(&self.runtime_values).value()?),
            Source::Shared(shared) => StageInput::Blocks(self.rows_of_let(shared)?),
            Source::Held(number) => StageInput::Blocks(self.held.get(number).cloned().unwrap_or_default()),
            Source::Job(job) => return self.run_map_side(job),
        };
        Ok(vec![PhysicalNode::Input(input)])
    }

    /// Runs the map side of a job. Its reduce side is not run here: it is the input of the next stage.
    fn run_map_side(&mut self, job: &Job) -> Result<Vec<PhysicalNode>> {
        let inputs = &job.inputs;
        let input = match &job.work {
            Work::Shuffle(shuffle) => {
                let mut shuffle = shuffle.clone();
                if let Reducer::Aggregate(aggregates) = &mut shuffle.reducer {
                    **aggregates = aggregates.with_runtime_values(&self.runtime_values);
                }
                let runs = self.run(inputs, Sink::Shuffle(shuffle.clone()))?.runs;
                StageInput::Shuffled {
                    job: self.job_of(inputs),
                    reduce: ReduceTaskKind::WithReducer(shuffle),
                    runs,
                }
            }
            Work::Join(join) => return self.run_join(inputs, join),
            Work::Scan { width, aggregates } => {
                let aggregates = Box::new(aggregates.with_runtime_values(&self.runtime_values));
                StageInput::Blocks(self.run(inputs, Sink::Scan { width: *width, aggregates })?.blocks)
            }
            Work::Take(rows) => StageInput::Blocks(self.take(inputs, *rows)?),
            Work::NumberRows => {
                let blocks = self.run(inputs, KEEP)?.blocks;
                StageInput::NumberedBlocks { first: 0, total: rows_in(&blocks), blocks }
            }
            Work::Hold { number, body } => {
                let blocks = self.run(inputs, KEEP)?.blocks;
                return self
                    .with_held_rows(*number, blocks, |scheduler| scheduler.prepare_flows(body, false));
            }
            Work::Repeat { repeat, round, until } => {
                StageInput::Blocks(self.repeat(inputs, repeat, round, until)?)
            }
            Work::Stream(stream) => {
                StageInput::Blocks(self.run(inputs, Sink::Stream(stream.clone()))?.blocks)
            }
        };
        Ok(vec![PhysicalNode::Input(input)])
    }

    fn run_join(&mut self, left: &[Flow], join: &Join) -> Result<Vec<PhysicalNode>> {
        let job = self.job_of(left);
        let layout = join.layout;
        let right = self.run(&join.right, KEEP)?.blocks;
        let left = self.prepare_flows(left, false)?;
        let Some(right) = self.executor.broadcast(self.context, layout, &right)? else {
            return self.run_reduce_side_join(job, layout, left, right);
        };
        let table = match &right {
            RightSide::Table(table) if layout.kind == JoinKind::Full => Some(table.clone()),
            _ => None,
        };
        let nodes = vec![PhysicalNode::Operator(Operator::Probe { layout, right }, left)];
        let Some(table) = table else { return Ok(nodes) };
        // A full join knows which right rows matched nothing only when all left rows are done.
        let matched = self.run_stage(PhysicalStage { job, nodes, sink: KEEP })?.blocks;
        Ok(vec![
            PhysicalNode::Input(StageInput::Blocks(matched)),
            PhysicalNode::Input(StageInput::Unmatched(table)),
        ])
    }

    /// The first shuffle brings equal keys together. The second restores the order of the left side.
    fn run_reduce_side_join(
        &self,
        job: usize,
        layout: JoinLayout,
        left: Vec<PhysicalNode>,
        right: Blocks,
    ) -> Result<Vec<PhysicalNode>> {
        let mut nodes = vec![
            PhysicalNode::Operator(Operator::TagSide { layout, is_right: false }, left),
            PhysicalNode::Operator(
                Operator::TagSide { layout, is_right: true },
                vec![PhysicalNode::Input(StageInput::Blocks(right))],
            ),
        ];
        for reduce in [ReduceTaskKind::Join(layout), ReduceTaskKind::RestoreOrder(layout)] {
            let runs =
                self.run_stage(PhysicalStage { job, nodes, sink: Sink::Shuffle(reduce.shuffle()) })?.runs;
            nodes = vec![PhysicalNode::Input(StageInput::Shuffled { job, reduce, runs })];
        }
        Ok(nodes)
    }

    /// Runs the jobs of a round again and again, each time on the rows of the round before.
    fn repeat(&mut self, start: &[Flow], repeat: &Repeat, round: &[Flow], until: &[Flow]) -> Result<Blocks> {
        let keep = || Sink::Keep { with_fingerprints: repeat.until_stable };
        let mut rows = self.run(start, keep())?.blocks;
        let mut last_fingerprint = if repeat.until_stable { fingerprint(&rows)? } else { 0 };
        for number in 1..=repeat.rounds {
            self.context.check_cancelled()?;
            // A scalar that is written inside a round may depend on the rows of that round.
            for runtime_value in self.scalars_of_rounds.remove(&repeat.round.number).unwrap_or_default() {
                self.runtime_values.remove(&runtime_value);
            }
            self.runtime_values.insert(repeat.round.number, Ok(Value::integer(number as i64)));
            let is_done;
            (rows, is_done) = self.with_held_rows(repeat.previous, rows, |scheduler| {
                let next = scheduler.run(round, keep())?.blocks;
                let mut is_done = false;
                if repeat.until_stable {
                    let next_fingerprint = fingerprint(&next)?;
                    is_done = next_fingerprint == last_fingerprint;
                    last_fingerprint = next_fingerprint;
                } else if !until.is_empty() {
                    let test = |scheduler: &mut Self| scheduler.single_value(until);
                    is_done = scheduler.with_held_rows(repeat.next, next.clone(), test)? == Value::Bool(true);
                }
                Ok((next, is_done))
            })?;
            if is_done {
                return Ok(rows);
            }
        }
        if until.is_empty() && !repeat.until_stable {
            return Ok(rows);
        }
        Err(Error::new(format!("`until` still does not hold after {} rounds", repeat.rounds))
            .with_help("allow more rounds; floats may never be stable, so round them or test the change, as in `until (…) < 1e-9`"))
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
        if let Some(blocks) = lock(lets).get(&shared.number) {
            return Ok(blocks.clone());
        }
        let blocks = self.run(&shared.flows, KEEP)?.blocks;
        lock(lets).insert(shared.number, blocks.clone());
        Ok(blocks)
    }

    /// An error is kept in place of the value. It fails the statement only if a row reads that value.
    fn compute_scalars(&mut self, flow: &Flow) -> Result<()> {
        for scalar in &flow.scalars {
            if !self.runtime_values.contains_key(&scalar.runtime_value.number) {
                let value = self.single_value(&scalar.flows).map_err(|error| error.at(scalar.span));
                self.runtime_values.insert(scalar.runtime_value.number, value);
                if let Some(round) = scalar.round {
                    self.scalars_of_rounds.entry(round).or_default().push(scalar.runtime_value.number);
                }
                self.context.check_cancelled()?;
            }
        }
        Ok(())
    }

    fn take(&mut self, flows: &[Flow], rows: usize) -> Result<Blocks> {
        if rows == 0 {
            self.context.count(self.job_of(flows), Counter::MapInput, 0);
            return Ok(Blocks::new());
        }
        // The check that a column may be ranked needs all its rows.
        let stops_early = !flows.iter().any(Flow::has_ranking_check);
        Ok(self.run(flows, Sink::Take { rows, stops_early })?.blocks)
    }

    /// The value of a pipeline that gives one row.
    fn single_value(&mut self, flows: &[Flow]) -> Result<Value> {
        let blocks = self.take(flows, 2)?;
        let found = match rows_in(&blocks) {
            1 => return Ok(blocks[0].read()?.columns[0].value(0)),
            0 => "none",
            _ => "several",
        };
        Err(Error::new(format!("a pipeline used as a value must give one row, and this gave {found}"))
            .with_help("end it with an aggregate, such as `count overall` or `reduce first(x) overall`; to test against all its values, write `x in (…)`"))
    }
}
