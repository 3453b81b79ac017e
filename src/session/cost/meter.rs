//! The executor that measures the cost. It runs the engine's own operators and sinks, and counts what goes
//! through them. It needs an engine with one thread, so that it sees the mappers one after another.

use std::sync::Mutex;

use hashbrown::HashMap;

use super::JobCost;
use super::keys::KeyCounter;
use super::mappers::{Mappers, into_tasks, mappers_of_input, mappers_of_large_join, one_mapper};
use super::reducers::reduce_cost;
use super::tally::Tally;
use crate::data::Batch;
use crate::engine::{
    Context, Executor, Operator, PhysicalNode, PhysicalStage, ReduceTaskKind, Sink, StageInput, StageOutput,
    Steps, StreamSink, Tasks, run_tasks, with_each_batch,
};
use crate::error::{Result, Span};
use crate::jobs::{Flow, JoinLayout, Outline, Reducer, Shuffle, Work};
use crate::local::LocalExecutor;
use crate::plan::Field;
use crate::syntax::tree::JoinKind;
use crate::threads::lock;

pub struct Meter<'a> {
    outline: &'a Outline<'a>,
    reducers: usize,
    /// The spans of the aggregates whose jobs count as having no combiner.
    uncombined_calls: &'a [Span],
    /// By the number of a flow, the position of the job that has it as an input.
    job_of_input: HashMap<usize, usize>,
    tally: Mutex<Tally<'a>>,
}

/// Which pairs of a stage go to reducers.
struct Pairs {
    key_columns: Vec<usize>,
    /// The most pairs that one mapper sends for one key.
    limit: u64,
}

impl<'a> Meter<'a> {
    pub fn new(outline: &'a Outline<'a>, reducers: usize, uncombined_calls: &'a [Span]) -> Self {
        let jobs = outline.jobs.iter().enumerate();
        let inputs =
            jobs.flat_map(|(position, job)| job.inputs.iter().map(move |flow| (flow.number, position)));
        Self {
            outline,
            reducers,
            uncombined_calls,
            job_of_input: inputs.collect(),
            tally: Mutex::new(Tally::new(outline)),
        }
    }

    /// The cost of each job.
    pub fn finish(self) -> Vec<JobCost> {
        self.tally.into_inner().unwrap_or_else(|poisoned| poisoned.into_inner()).finish()
    }

    fn open<'t>(&'t self, context: &'t Context<'t>, nodes: Vec<PhysicalNode>) -> Result<Mappers<'t>> {
        let mut mappers = Mappers::new();
        for node in nodes {
            mappers.extend(match node {
                PhysicalNode::Input(input) => match self.large_join(&input) {
                    Some((job, layout)) => {
                        let count = lock(&self.tally).mapper_count(job - 1);
                        mappers_of_large_join(context, job, layout, count, input.make_tasks(context)?)?
                    }
                    None => mappers_of_input(context, input)?,
                },
                PhysicalNode::Operator(Operator::Steps(steps), source) => {
                    self.open_flow(context, steps, source)?
                }
                PhysicalNode::Operator(operator, inputs) => {
                    operator.apply(context, into_tasks(self.open(context, inputs)?))?.collect()
                }
            });
        }
        Ok(mappers)
    }

    /// The job and the layout, if these are the rows of a broadcast join that the engine had to shuffle.
    fn large_join(&self, input: &StageInput) -> Option<(usize, JoinLayout)> {
        let &StageInput::Shuffled { job, reduce: ReduceTaskKind::RestoreOrder(layout), .. } = input else {
            return None;
        };
        let Some(Work::Join(join)) = self.outline.jobs[job - 1].work() else { return None };
        // A full join must wait for all its mappers, so the next job has only one.
        (!join.is_reduce_side && layout.kind != JoinKind::Full).then_some((job, layout))
    }

    /// The mappers of a flow. They count the rows that they read and give.
    fn open_flow<'t>(
        &'t self,
        context: &'t Context<'t>,
        steps: Steps,
        source: Vec<PhysicalNode>,
    ) -> Result<Mappers<'t>> {
        // A broadcast join runs inside the mappers of its left side. One mapper reads the output of any other job.
        let keeps_mappers = match &source[..] {
            [
                PhysicalNode::Input(StageInput::Load(_)) | PhysicalNode::Operator(Operator::Probe { .. }, _),
            ] => true,
            [PhysicalNode::Input(input), ..] => self.large_join(input).is_some(),
            _ => false,
        };
        let mut mappers = self.open(context, source)?;
        if !keeps_mappers {
            mappers = one_mapper(into_tasks(mappers));
        }
        let flow = steps.flow;
        lock(&self.tally).start_flow(flow, self.job_of_input.get(&flow).copied(), mappers.len());
        let input = watch(into_tasks(mappers), move |_, batch| {
            lock(&self.tally).counts_of_flow(flow).input_records += batch.row_count as u64;
            Ok(())
        });
        let output = watch(Operator::Steps(steps).apply(context, input)?, move |_, batch| {
            lock(&self.tally).counts_of_flow(flow).pairs_emitted += batch.row_count as u64;
            Ok(())
        });
        Ok(output.collect())
    }

    /// `None` if the stage sends nothing to reducers, or if Hadoop would not need its shuffle.
    fn pairs_of_stage(&self, position: usize, stage: &PhysicalStage) -> Option<Pairs> {
        match (&stage.sink, self.outline.jobs[position].work()?) {
            (Sink::Shuffle(shuffle), Work::Shuffle(_)) => Some(Pairs::of(shuffle, self.uncombined_calls)),
            // The second shuffle of a join only restores the order of the rows.
            (Sink::Shuffle(shuffle), Work::Join(join)) if join.is_reduce_side && shuffle.is_map_output => {
                Some(Pairs::of(shuffle, self.uncombined_calls))
            }
            // Each row must reach the one task that has the state of its key.
            (Sink::Scan(scan), Work::Scan { width, aggregates }) if scan.keeps_states() => {
                Some(Pairs { key_columns: (*width..width + aggregates.key_count).collect(), limit: u64::MAX })
            }
            _ => None,
        }
    }

    /// Runs mappers whose pairs go to the reducers of the job at this position, and gives the cost of those pairs.
    fn run_and_count_keys(
        &self,
        context: &Context,
        position: usize,
        Pairs { key_columns, limit }: Pairs,
        mappers: Tasks,
        sink: Sink,
    ) -> Result<(StageOutput, JobCost)> {
        let job = &self.outline.jobs[position];
        let is_partitioned = may_have_partitioner(self.outline, position);
        let mut counters = vec![KeyCounter::new(context.memory(), key_columns.clone(), limit)];
        let sort = job.shuffle().filter(|shuffle| shuffle.reducer == Reducer::Identity);
        if is_partitioned && sort.is_some() {
            // The partitioner of a sort may read any column, so whole pairs are counted too.
            let all_columns = (0..job.inputs[0].output().len()).collect();
            counters.push(KeyCounter::new(context.memory(), all_columns, limit));
        }
        let counters = Mutex::new(counters);
        let span = job.job_and_reader.map_or(job.inputs[0].span, |(job, _)| job.span);
        let count = |mapper, pairs: &Batch| {
            let outcome = lock(&counters).iter_mut().try_for_each(|counter| counter.add(mapper, pairs));
            outcome.map_err(|error| error.at(span))
        };
        let output = run_tasks(self, context, position + 1, watch(mappers, count), sink)?;

        let mut counted: Vec<_> = lock(&counters).drain(..).map(KeyCounter::finish).collect();
        let mut cost = JobCost {
            pairs_shuffled: counted[0].counts.iter().sum(),
            reduce: Some(reduce_cost(&counted[0], &key_columns, sort, self.reducers)),
            ..JobCost::default()
        };
        if is_partitioned && let Some(mut pairs) = counted.pop() {
            if let Some(Work::Join(join)) = job.work()
                && pairs.samples.row_count > 0
            {
                // The partitioner of a join reads a pair of the left side, which has no columns for the right side.
                let JoinLayout { left_width, right_width, .. } = join.layout;
                pairs.samples.columns.drain(left_width..left_width + right_width);
            }
            cost.partitioned_pairs.push(pairs);
        }
        Ok((output, cost))
    }
}

impl Pairs {
    fn of(shuffle: &Shuffle, uncombined_calls: &[Span]) -> Self {
        let limit = match &shuffle.reducer {
            Reducer::Aggregate(aggregates)
                if aggregates.calls.iter().any(|call| uncombined_calls.contains(&call.span)) =>
            {
                u64::MAX
            }
            Reducer::Aggregate(_) if shuffle.combines => 1,
            Reducer::Limit(limit) if shuffle.combines => limit.rows as u64,
            _ => u64::MAX,
        };
        Self { key_columns: shuffle.group_keys().iter().map(|key| key.column).collect(), limit }
    }
}

impl Executor for Meter<'_> {
    fn run_stage(&self, context: &Context, stage: PhysicalStage) -> Result<StageOutput> {
        let position = stage.job - 1;
        let mut has_guard = false;
        if let Sink::Shuffle(shuffle) = &stage.sink {
            lock(&self.tally).start_shuffle(position, shuffle);
            has_guard = shuffle.fallback().is_some();
        }
        let pairs = self.pairs_of_stage(position, &stage);
        let PhysicalStage { job, nodes, sink } = stage;
        let outcome = self.open(context, nodes).map(into_tasks).and_then(|mappers| match pairs {
            Some(pairs) => self.run_and_count_keys(context, position, pairs, mappers, sink),
            None => Ok((run_tasks(self, context, job, mappers, sink)?, JobCost::default())),
        });

        let mut tally = lock(&self.tally);
        let mut costs = tally.take_map_costs();
        let (output, shuffle_cost) = outcome?;
        costs.push((position, shuffle_cost));
        match output.failure {
            // How far a stage got before it failed depends on the size of the batches.
            Some(_) => {}
            None if has_guard => tally.add_if_guard_holds(position, costs),
            None => tally.add(costs),
        }
        Ok(output)
    }

    fn can_scan_in_tasks(&self) -> bool {
        false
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

/// The same tasks, where `see` is shown each batch with the number of its task.
fn watch<'t, 'input: 't>(
    tasks: Tasks<'input>,
    see: impl Fn(usize, &Batch) -> Result<()> + Clone + Send + 't,
) -> Tasks<'t> {
    with_each_batch(tasks, move |number, batch, push| {
        see(number, &batch)?;
        push(batch)
    })
}

/// Whether a `partition` stands before or directly after a job. Only then are its keys worth keeping.
fn may_have_partitioner(outline: &Outline, position: usize) -> bool {
    let flow_has_label = |flow: &Flow| {
        Field::any_is_label(&flow.fields) || flow.steps.iter().any(|step| Field::any_is_label(&step.fields))
    };
    Field::any_is_label(outline.jobs[position].inputs[0].output())
        || outline.flows_after(position).into_iter().any(flow_has_label)
}
