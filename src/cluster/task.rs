//! `mrflow task`: one task of one stage, in a process of its own on a worker.
//!
//! It reads its recipe and blocks, lets the engine do the work on one thread, and writes blocks and a summary.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use std::time::SystemTime;

use super::catalog::Catalog;
use super::frames::{self, Frame, damaged, decode, decode_block, lost};
use super::messages::{BlockSummary, Bound, Hop, Pass, Recipe, Sink, Stage, Start, Summary, Values};
use crate::data::{Batch, BatchBuilder};
use crate::engine::elsewhere::{
    Blocks, SortedRun, TableBuilder, fingerprint_of, numbered, range, tasks_of, widened,
};
use crate::engine::{Engine, Push, Run, Task, Tasks};
use crate::error::{Error, Kind, Result};
use crate::formats::{InputReader, Request, Split};
use crate::jobs::{Source, Work};

/// Serves one task over standard input and output. A fault of the script or its data is a part of the
/// summary, since another attempt would meet it too. An error from here makes Spark try again.
pub fn serve() -> Result<()> {
    let version = next_frame()?;
    if (version.tag, &version.content[..]) != (frames::VERSION, super::VERSION.as_bytes()) {
        let wanted = String::from_utf8_lossy(&version.content);
        return Err(Error::new(format!("its program is mrflow {}, not {wanted}", super::VERSION)));
    }
    let (started, stage) = (SystemTime::now(), decode::<Stage>(&next_frame()?.content)?);
    let mut output = Output::new(stage.small_bytes);
    let mut is_read = false;
    let failure = work(&stage, &mut is_read, &mut output).err().filter(|error| error.kind != Kind::Enough);
    while !is_read {
        is_read = next_frame()?.tag == frames::END;
    }
    output.summary.failure = failure;
    output.summary.time = Some((started, started.elapsed().unwrap_or_default()));
    output.finish().map_err(broken)
}

fn next_frame() -> Result<Frame> {
    frames::read(&mut io::stdin().lock()).map_err(broken)
}

fn broken(error: io::Error) -> Error {
    Error::new(format!("the pipe between Spark and a task broke: {error}"))
}

fn work(stage: &Stage, is_read: &mut bool, output: &mut Output) -> Result<()> {
    let program = stage.statement.plan_again()?;
    let catalog = Catalog::of(&program);
    output.takes_fingerprints = catalog.tests_stability() && matches!(stage.sink, Sink::Keep(_));
    let (engine, cancelled) = (Engine::for_task(stage.memory)?, super::local_host());
    let run = engine.start(&cancelled, None);
    for (slot, value) in catalog.slots().zip(&stage.scalars) {
        run.set_slot(slot.number, value.clone().map(|mut values| values.0.pop().unwrap_or_default()));
    }
    let worker = Worker { run: &run, catalog: &catalog, stage };
    for ((_, load), number) in catalog.loads().zip(stage.statement.load_numbers()) {
        run.places().register(&InputReader::new(&load.input, run.host)?, number);
    }
    let outcome = worker.receive(is_read).and_then(|(recipe, blocks)| {
        // Spark ends a task by killing the process that feeds this one.
        std::thread::spawn(|| next_frame().map_err(|_| std::process::exit(1)));
        worker.run_into(output, recipe.number, worker.tasks(recipe, blocks)?)
    });
    output.summary.counters = run.finish().jobs;
    outcome
}

struct Worker<'a> {
    run: &'a Run<'a>,
    catalog: &'a Catalog<'a>,
    stage: &'a Stage,
}

impl<'a> Worker<'a> {
    /// The blocks come in any order, and wait on disk if they must.
    fn receive(&self, is_read: &mut bool) -> Result<(Recipe, Blocks)> {
        let (shelf, mut recipe, mut received) = (self.run.shelf(self.stage.job), None, BTreeMap::new());
        while !*is_read {
            let Frame { tag, content } = next_frame()?;
            match tag {
                frames::END => *is_read = true,
                frames::RECIPE => recipe = Some(decode::<Recipe>(&content)?),
                slot => {
                    let mark = u64::from_le_bytes(*content.first_chunk().ok_or_else(damaged)?);
                    received.insert(slot, (mark, shelf.put(&decode_block(mark, &content)?)?));
                }
            }
        }
        let recipe = recipe.ok_or_else(damaged)?;
        let (marks, blocks): (Vec<_>, Blocks) = received.into_values().unzip();
        let shared = self.stage.tables.last().map_or(0, |(_, slots)| slots.end);
        if marks.get(shared..) == Some(&recipe.marks) { Ok((recipe, blocks)) } else { Err(lost()) }
    }

    fn tasks(&self, recipe: Recipe, mut shared: Blocks) -> Result<Tasks<'a>> {
        let own = shared.split_off(shared.len() - recipe.marks.len());
        let mut tasks = self.start(recipe.start, own)?;
        for hop in recipe.hops {
            tasks = match hop {
                Hop::Steps { flow, job, is_input } => {
                    self.run.with_steps(self.catalog.flow(flow)?, job, is_input, tasks)
                }
                Hop::Probe { job } => {
                    let mut table = TableBuilder::new(self.catalog.join(job)?);
                    for (_, slots) in self.stage.tables.iter().filter(|(other, _)| *other == job) {
                        shared[slots.clone()]
                            .iter()
                            .try_for_each(|block| block.read().map(|rows| table.add(&rows)))?;
                    }
                    self.run.probing(Arc::new(table.finish(0)), tasks)
                }
                // Positions count the rows of a task, so this must see all its rows as those of one.
                Hop::Widen { job, is_right } => {
                    let whole: Task = Box::new(move |number, push: Push| run_all(tasks, number, push));
                    widened(self.catalog.join(job)?, is_right, only(whole))
                }
            };
        }
        Ok(tasks)
    }

    fn start(&self, start: Start, blocks: Blocks) -> Result<Tasks<'a>> {
        let run = self.run;
        match start {
            Start::Splits { flow, splits } => {
                let flow = self.catalog.flow(flow)?;
                let Source::Load(load, tolerant) = &flow.source else { return Err(damaged()) };
                let mut numbers = self.catalog.loads().zip(self.stage.statement.load_numbers());
                let (_, number) =
                    numbers.find(|((other, _), _)| std::ptr::eq(*other, flow)).ok_or_else(damaged)?;
                let reader = InputReader::new(&load.input, run.host)?;
                let request = Arc::new(Request { number, ..run.request(load, flow) });
                Ok(Box::new(splits.into_iter().map(move |segments| {
                    Ok(run.reading(Split::new(reader.clone(), request.clone(), segments), flow, *tolerant))
                })))
            }
            Start::Numbers(numbers) => Ok(range(numbers)),
            Start::Items { flow } => {
                let flow = self.catalog.flow(flow)?;
                run.source(flow, self.stage.job).map_err(|error| error.at(flow.span))
            }
            Start::Blocks => Ok(tasks_of(blocks)),
            Start::Numbered { mut first, total } => Ok(only(Box::new(move |_, push: Push| {
                blocks.into_iter().try_for_each(|block| {
                    first += block.rows;
                    push(numbered(block.read()?, first - block.rows, total))
                })
            }))),
            Start::Reduce { job, pass, after, through, places } => {
                let job = self.catalog.job(job)?;
                let (after, through) = (after.map(Bound::into_cut), through.map(Bound::into_cut));
                let (shelf, mut runs) = (run.shelf(job.number), BTreeMap::<usize, SortedRun>::new());
                pass.with_shuffle(job, |shuffle, _| {
                    places.into_iter().zip(blocks).try_for_each(|(place, block)| {
                        let (batch, keys) = (block.read()?, &shuffle.keys);
                        let start = after.as_ref().map_or(0, |cut| cut.rows_before(&batch, place, keys));
                        let end =
                            through.as_ref().map_or(batch.rows, |cut| cut.rows_before(&batch, place, keys));
                        let rows = if end - start == batch.rows { batch } else { batch.copy(start..end) };
                        if rows.rows == 0 {
                            Ok(())
                        } else {
                            runs.entry(place.0).or_default().push(rows, keys, &shelf)
                        }
                    })
                })?;
                let runs = runs.into_values().collect();
                match (&job.work, pass) {
                    (Work::Shuffle(shuffle), _) => run.reduce_tasks(job, shuffle, runs),
                    (_, Pass::First) => run.joining(job, self.catalog.join(job.number)?, runs),
                    (_, Pass::Second) => run.restoring(job, self.catalog.join(job.number)?, runs),
                }
            }
            Start::Failure(error) => Err(error),
        }
    }

    fn run_into(&self, output: &mut Output, number: usize, tasks: Tasks<'a>) -> Result<()> {
        let (run, mut rows, mut tallies) = (self.run, 0, Default::default());
        let task: Task = Box::new(|_, push: Push| {
            let outcome = run_all(tasks, number, &mut |batch| {
                rows += batch.rows;
                push(batch)
            });
            // Only the coordinator can tell whether a `try` has dropped every row.
            tallies = run.take_tallies();
            outcome
        });
        let outcome = match self.stage.sink {
            Sink::Keep(most) => output.keep(task, most, run.memory().block),
            Sink::Map(pass) => {
                let job = self.catalog.job(self.stage.job)?;
                let runs = pass.with_shuffle(job, |shuffle, _| run.map(job, shuffle, only(task)));
                runs.and_then(|runs| runs.into_iter().try_for_each(|run| output.sorted_run(run)))
            }
        };
        (output.summary.rows, output.summary.tallies) = (rows, tallies);
        outcome
    }
}

fn only(task: Task) -> Tasks {
    Box::new(std::iter::once(Ok(task)))
}

fn run_all(mut tasks: Tasks, number: usize, push: Push) -> Result<()> {
    tasks.try_for_each(|task| task?(number, push))
}

struct Output {
    pipe: BufWriter<io::Stdout>,
    /// Blocks are held back while they are so small that they may go straight to the coordinator.
    held: Vec<Vec<u8>>,
    room: Option<usize>,
    written: i64,
    /// Takes in the size and keys of every block so far.
    marker: DefaultHasher,
    takes_fingerprints: bool,
    summary: Summary,
}

impl Output {
    fn new(small_bytes: usize) -> Self {
        Self {
            pipe: BufWriter::new(io::stdout()),
            held: Vec::new(),
            room: Some(small_bytes),
            written: 0,
            marker: DefaultHasher::new(),
            takes_fingerprints: false,
            summary: Summary::default(),
        }
    }

    fn keep(&mut self, task: Task, mut most: usize, block_bytes: usize) -> Result<()> {
        let (mut rows, mut blocks) = (BatchBuilder::default(), Vec::new());
        let outcome = task(0, &mut |batch| {
            let (wanted, step) =
                (batch.rows.min(most), (block_bytes * batch.rows / batch.bytes().max(1)).max(1));
            for start in (0..wanted).step_by(step) {
                rows.extend(&batch.columns, start..wanted.min(start + step));
                if rows.bytes() >= block_bytes || rows.rows() >= 1 << 16 {
                    blocks.push(self.block(&rows.finish(), Default::default())?);
                }
            }
            most -= wanted;
            if most == 0 { Err(Error::enough()) } else { Ok(()) }
        });
        if rows.rows() > 0 {
            blocks.push(self.block(&rows.finish(), Default::default())?);
        }
        self.summary.runs.push(blocks);
        outcome
    }

    fn sorted_run(&mut self, run: SortedRun) -> Result<()> {
        let blocks = run
            .blocks
            .into_iter()
            .map(|keyed| self.block(&keyed.block.read()?, (Values(keyed.first_key), Values(keyed.last_key))));
        let blocks = blocks.collect::<Result<_>>()?;
        self.summary.runs.push(blocks);
        Ok(())
    }

    fn block(&mut self, batch: &Batch, keys: (Values, Values)) -> Result<BlockSummary> {
        (batch.rows, frames::encode(&keys)).hash(&mut self.marker);
        let mark = self.marker.finish();
        let content = frames::encode_block(mark, batch);
        // What it takes once read, which may be far more than its encoding, decides what fits in a task.
        let bytes = batch.bytes().max(content.len());
        self.room = self.room.and_then(|room| room.checked_sub(bytes));
        self.held.push(content);
        if self.room.is_none() {
            for content in self.held.drain(..) {
                frames::write(&mut self.pipe, self.written, &content).map_err(broken)?;
                self.written += 1;
            }
        }
        let fingerprint = if self.takes_fingerprints { fingerprint_of(batch) } else { 0 };
        Ok(BlockSummary { rows: batch.rows, bytes, mark, fingerprint, first_key: keys.0, last_key: keys.1 })
    }

    fn finish(mut self) -> io::Result<()> {
        self.held
            .iter()
            .try_for_each(|content| frames::write(&mut self.pipe, frames::SMALL_BLOCK, content))?;
        frames::write(&mut self.pipe, frames::SUMMARY, &frames::encode(&self.summary))?;
        frames::write(&mut self.pipe, frames::END, &[])?;
        self.pipe.flush()
    }
}
