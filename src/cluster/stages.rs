//! Runs one stage on Spark, and moves blocks to and from the cluster.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hashbrown::HashMap;

use super::Coordinator;
use super::frames::{self, Frame, append, damaged, decode, decode_block, encode, encode_block, lost};
use super::messages::{Hop, Recipe, Sink, Stage, Start, Summary, Values};
use super::spark::Request;
use crate::data::Batch;
use crate::engine::elsewhere::{Address, Block, Blocks, KeyedBlock, SortedRun};
use crate::engine::{Event, Phase, Run, TaskRecord};
use crate::error::{Error, Result};

/// The most rows, in bytes, that pass through the driver at once.
pub const CHUNK_BYTES: usize = 32 << 20;

/// The tasks of a stage that has yet to run, in row order.
#[derive(Default)]
pub struct Pending {
    pub tasks: Vec<PendingTask>,
    /// The right side of each broadcast join, by its job.
    pub tables: Vec<(usize, Blocks)>,
}

pub struct PendingTask {
    start: Start,
    hops: Vec<Hop>,
    blocks: Blocks,
}

/// What the tasks of a stage gave, up to the first that failed.
#[derive(Default)]
pub struct Finished {
    pub runs: Vec<SortedRun>,
    pub failure: Option<Error>,
}

impl Pending {
    pub fn of(tasks: impl IntoIterator<Item = (Start, Blocks)>) -> Self {
        let tasks = tasks.into_iter().map(|(start, blocks)| PendingTask { start, hops: Vec::new(), blocks });
        Self { tasks: tasks.collect(), tables: Vec::new() }
    }

    pub fn then(mut self, hop: Hop) -> Self {
        self.tasks.iter_mut().for_each(|task| task.hops.push(hop));
        self
    }

    pub fn and(mut self, other: Self) -> Self {
        self.tasks.extend(other.tasks);
        self.tables.extend(other.tables);
        self
    }
}

impl PendingTask {
    fn file_bytes(&self) -> u64 {
        let Start::Splits { splits, .. } = &self.start else { return 0 };
        splits.iter().flatten().map(|segment| segment.stored_bytes).sum()
    }
}

impl Finished {
    pub fn blocks(&self) -> Blocks {
        self.runs.iter().flat_map(|run| &run.blocks).map(|keyed| keyed.block.clone()).collect()
    }

    /// Fails as the same tasks would in one process.
    pub fn settled(mut self, run: &Run) -> Result<Self> {
        run.settle_tallies(self.failure.is_none())?;
        self.failure.take().map_or(run.judge_censuses(), Err)?;
        Ok(self)
    }
}

pub fn bytes_in(blocks: &[Arc<Block>]) -> usize {
    blocks.iter().map(|block| block.bytes).sum()
}

/// Consecutive blocks, in groups that end as soon as they have so many bytes.
pub fn grouped(blocks: &[Arc<Block>], bytes: usize) -> Vec<Blocks> {
    let (mut groups, mut taken) = (Vec::<Blocks>::new(), usize::MAX);
    for block in blocks {
        match groups.last_mut().filter(|_| taken < bytes) {
            Some(group) => group.push(block.clone()),
            None => {
                groups.push(vec![block.clone()]);
                taken = 0;
            }
        }
        taken += block.bytes;
    }
    groups
}

impl Coordinator<'_> {
    pub(super) fn cores(&self, run: &Run) -> Result<usize> {
        let reply =
            self.spark.with_application(run, |spark| spark.ask(run, &Request::Cores {}, &[], &mut drop))?;
        let cores = reply.first().and_then(|frame| serde_json::from_slice::<usize>(&frame.content).ok());
        Ok(cores.ok_or_else(damaged)?.max(1))
    }

    /// Tasks run in growing waves where a few may be enough: for `take`, or to find a fault in a large input.
    pub(super) fn run_stage<'a>(
        &self,
        run: &'a Run<'a>,
        pending: Pending,
        job: usize,
        sink: Sink,
    ) -> Result<Finished> {
        let (name, mut wanted) =
            if let Sink::Keep(most) = sink { ("keep", most) } else { ("map", usize::MAX) };
        run.notify(Event::Phase { job, name });
        let (mut finished, mut done) = (Finished::default(), 0);
        let common = self.common(run, &pending, job, sink)?;
        let cores = self.cores(run)?;
        let is_large_input =
            pending.tasks.len() > 16 * cores && pending.tasks.iter().all(|task| task.blocks.is_empty());
        let mut wave = if wanted < usize::MAX || is_large_input { cores } else { usize::MAX };
        while done < pending.tasks.len() && wanted > 0 && finished.failure.is_none() {
            let tasks = &pending.tasks[done..pending.tasks.len().min(done.saturating_add(wave))];
            let mut timeline = Timeline::new(run);
            let (dataset, reply) = self.submit(run, format!("job {job}: {name}"), &common, done, tasks)?;
            for (task, reply) in reply.split_inclusive(|frame| frame.tag == frames::SUMMARY).enumerate() {
                let (summary, small) = reply.split_last().ok_or_else(damaged)?;
                let mut summary: Summary = decode(&summary.content)?;
                run.add_counters(&summary.counters);
                run.add_tallies(done + task, &summary.tallies);
                timeline.add(done + task, &summary);
                wanted = wanted.saturating_sub(summary.rows);
                finished.failure = summary.failure.take();
                finished.runs.extend(runs_of(run, job, (&dataset, task), summary, small)?);
                if wanted == 0 || finished.failure.is_some() {
                    break;
                }
            }
            run.add_phase(Phase { job, name, tasks: timeline.records() });
            done += tasks.len();
            wave = wave.saturating_mul(8);
        }
        Ok(finished)
    }

    /// The frames that every task of the stage is sent, and how many of them are blocks.
    fn common(&self, run: &Run, pending: &Pending, job: usize, sink: Sink) -> Result<(Vec<u8>, usize)> {
        let (mut tables, mut blocks, mut slot) = (Vec::new(), Vec::new(), 0);
        for (job, right) in &pending.tables {
            tables.push((*job, slot..slot + right.len()));
            for chunk in grouped(right, CHUNK_BYTES) {
                for batch in self.fetch(run, &chunk)? {
                    append(&mut blocks, slot as i64, &encode_block(0, &batch));
                    slot += 1;
                }
            }
        }
        let stage = Stage {
            statement: self.statement.clone(),
            scalars: self
                .catalog
                .slots()
                .map(|slot| {
                    run.slots()
                        .remove(&slot.number)
                        .unwrap_or(slot.value.clone())
                        .map(|value| Values(vec![value]))
                })
                .collect(),
            tables,
            job,
            sink,
            memory: self.spark.options.task_memory,
            small_bytes: self.task_memory.block.min(CHUNK_BYTES / pending.tasks.len().max(1)) / 2,
        };
        let mut common = Vec::new();
        append(&mut common, frames::VERSION, super::VERSION.as_bytes());
        append(&mut common, frames::STAGE, &encode(&stage));
        common.extend(blocks);
        Ok((common, slot))
    }

    fn submit(
        &self,
        run: &Run,
        name: String,
        (common, shared): &(Vec<u8>, usize),
        first: usize,
        tasks: &[PendingTask],
    ) -> Result<(Arc<usize>, Vec<Frame>)> {
        let uploaded = self.upload(run, tasks)?;
        let (mut parts, mut wanted) = (vec![common.clone()], Vec::new());
        for (number, task) in tasks.iter().enumerate() {
            let (mut part, mut marks) = (Vec::new(), Vec::new());
            for (slot, block) in (*shared..).zip(&task.blocks) {
                let address = block.address().or_else(|| uploaded.get(&Arc::as_ptr(block)));
                match address {
                    Some(from) => wanted.push([*from.dataset, from.task, from.index, number, slot]),
                    None => append(&mut part, slot as i64, &encode_block(0, &block.read()?)),
                }
                marks.push(address.map_or(0, |address| address.mark));
            }
            let recipe =
                Recipe { number: first + number, start: task.start.clone(), hops: task.hops.clone(), marks };
            append(&mut part, frames::RECIPE, &encode(&recipe));
            parts.push(part);
        }
        let mut told = 0;
        let mut progress = |done: usize| {
            for task in tasks.iter().take(done).skip(told) {
                run.notify(Event::Read { bytes: task.file_bytes() });
            }
            told = told.max(done);
        };
        let request = |dataset| Request::Run { dataset, name, wanted };
        let (dataset, reply) =
            self.spark.with_application(run, |spark| spark.make(run, request, &parts, &mut progress))?;
        progress(tasks.len());
        let summaries = reply.iter().filter(|frame| frame.tag == frames::SUMMARY).count();
        if summaries == tasks.len() { Ok((dataset, reply)) } else { Err(damaged()) }
    }

    /// Puts the blocks that are in this process on the cluster, unless they can go with their recipes.
    fn upload(&self, run: &Run, tasks: &[PendingTask]) -> Result<HashMap<*const Block, Address>> {
        let mut here: Blocks = tasks
            .iter()
            .flat_map(|task| &task.blocks)
            .filter(|block| block.address().is_none())
            .cloned()
            .collect();
        let mut addresses = HashMap::new();
        if bytes_in(&here) <= 32 * self.task_memory.block {
            return Ok(addresses);
        }
        let mut seen = hashbrown::HashSet::new();
        here.retain(|block| seen.insert(Arc::as_ptr(block)));
        for chunk in grouped(&here, CHUNK_BYTES) {
            let parts: Vec<_> =
                chunk.iter().map(|block| Ok(encode_block(0, &block.read()?))).collect::<Result<_>>()?;
            let (dataset, _) = self.spark.with_application(run, |spark| {
                spark.make(run, |dataset| Request::Put { dataset }, &parts, &mut drop)
            })?;
            addresses.extend(chunk.iter().enumerate().map(|(index, block)| {
                (
                    Arc::as_ptr(block),
                    Address { dataset: dataset.clone(), task: 0, index, mark: 0, fingerprint: 0 },
                )
            }));
        }
        Ok(addresses)
    }

    /// The rows of some blocks that one stage made, wherever they are.
    pub(super) fn fetch(&self, run: &Run, blocks: &[Arc<Block>]) -> Result<Vec<Batch>> {
        let addresses: Vec<_> = blocks.iter().filter_map(|block| block.address()).collect();
        let mut fetched = Vec::new();
        for addresses in addresses.chunk_by(|first, second| first.dataset == second.dataset) {
            let wanted = addresses.iter().map(|address| [address.task, address.index]).collect();
            let request = Request::Fetch { dataset: *addresses[0].dataset, wanted };
            fetched
                .extend(self.spark.with_application(run, |spark| spark.ask(run, &request, &[], &mut drop))?);
        }
        let mut fetched = fetched.into_iter();
        let read = |block: &Arc<Block>| match block.address() {
            Some(address) => decode_block(address.mark, &fetched.next().ok_or_else(lost)?.content),
            None => block.read(),
        };
        blocks.iter().map(read).collect()
    }
}

/// A task's output, as blocks that are on the cluster or, if it sent them along, here.
fn runs_of<'a>(
    run: &'a Run<'a>,
    job: usize,
    (dataset, task): (&Arc<usize>, usize),
    summary: Summary,
    small: &[Frame],
) -> Result<Vec<SortedRun>> {
    let (shelf, mut runs, mut index) = (run.shelf(job), Vec::new(), 0);
    for summaries in summary.runs {
        let mut blocks = Vec::new();
        for made in summaries {
            let block = match small.get(index) {
                Some(frame) => shelf.put(&decode_block(made.mark, &frame.content)?)?,
                None => {
                    let address = Address {
                        dataset: dataset.clone(),
                        task,
                        index,
                        mark: made.mark,
                        fingerprint: made.fingerprint,
                    };
                    Block::on_cluster(made.rows, made.bytes, address)
                }
            };
            blocks.push(KeyedBlock { block, first_key: made.first_key.0, last_key: made.last_key.0 });
            index += 1;
        }
        runs.push(SortedRun { blocks });
    }
    Ok(runs)
}

/// Places tasks on the run's clock, by the workers' own clocks as far as those are believable.
struct Timeline<'a> {
    run: &'a Run<'a>,
    submitted: (SystemTime, Duration),
    records: Vec<TaskRecord>,
}

impl<'a> Timeline<'a> {
    fn new(run: &'a Run<'a>) -> Self {
        Self { run, submitted: (SystemTime::now(), run.started.elapsed()), records: Vec::new() }
    }

    fn add(&mut self, number: usize, summary: &Summary) {
        let (started, took) = summary.time.unwrap_or((self.submitted.0, Duration::ZERO));
        let start = self.submitted.1 + started.duration_since(self.submitted.0).unwrap_or_default();
        let start = start.min(self.run.started.elapsed().saturating_sub(took));
        self.records.push(TaskRecord {
            number,
            thread: 0,
            start,
            end: start + took,
            rows: summary.rows as u64,
        });
    }

    /// Tasks that overlap in time get different threads.
    fn records(mut self) -> Vec<TaskRecord> {
        self.records.sort_by_key(|record| record.start);
        let mut ends = Vec::new();
        for record in &mut self.records {
            record.thread = ends.iter().position(|end| *end <= record.start).unwrap_or(ends.len());
            ends.resize(ends.len().max(record.thread + 1), Duration::ZERO);
            ends[record.thread] = record.end;
        }
        self.records
    }
}
