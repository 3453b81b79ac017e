//! Turns flows into tasks, first running the jobs that they read.

use std::ops::Range;

use super::blocks::{Blocks, replay, rows_in, tasks_of};
use super::steps::narrowed;
use super::{Counter, Event, Point, Push, Run, Task, Tasks, lock};
use crate::data::{BATCH_ROWS, Batch, Column, Fault, Value};
use crate::error::{Error, Result};
use crate::expr::integer_range;
use crate::formats::{InputReader, ReadEvent, Request, Split};
use crate::jobs::{Flow, Job, Shared, Source, Work};
use crate::plan::Load;

/// The rows of a `range` that make one task.
pub(crate) const RANGE_SPLIT: usize = 64 * BATCH_ROWS;

impl<'a> Run<'a> {
    /// The tasks that make these flows' rows for a job.
    pub fn open(&'a self, flows: &'a [Flow], job: usize) -> Result<Tasks<'a>> {
        self.open_first(flows, job, usize::MAX)
    }

    /// The same, where no more than the first rows will be taken.
    fn open_first(&'a self, flows: &'a [Flow], job: usize, rows: usize) -> Result<Tasks<'a>> {
        match self.cluster_for(flows) {
            Some(cluster) => cluster.open(self, flows, job, rows),
            None => self.open_counting(flows, job, false),
        }
    }

    /// With `is_shuffled`, even the rows from another job count as this one's map input.
    fn open_counting(&'a self, flows: &'a [Flow], job: usize, is_shuffled: bool) -> Result<Tasks<'a>> {
        let mut opened = Vec::new();
        for flow in flows {
            self.compute_scalars(flow, job)?;
            let is_input = is_shuffled || is_input(flow);
            let tasks = match self.director() {
                Some(director) => self.directed(director, flow, job, is_shuffled),
                None => self.source(flow, job).map(|tasks| self.with_steps(flow, job, is_input, tasks)),
            };
            opened.push(tasks.map_err(|error| error.at(flow.span))?);
        }
        Ok(Box::new(opened.into_iter().flatten()))
    }

    pub(crate) fn compute_scalars(&'a self, flow: &'a Flow, job: usize) -> Result<()> {
        flow.scalars.iter().try_for_each(|scalar| {
            if lock(&self.slots).contains_key(&scalar.slot.number) {
                return Ok(());
            }
            self.set_slot(
                scalar.slot.number,
                self.single_value(&scalar.flows, job).map_err(|error| error.at(scalar.span)),
            );
            self.check_cancelled()
        })
    }

    /// Makes the tasks of a flow's source go on through its steps.
    pub(crate) fn with_steps(
        &'a self,
        flow: &'a Flow,
        job: usize,
        is_input: bool,
        tasks: Tasks<'a>,
    ) -> Tasks<'a> {
        let slots = self.slots();
        let steps: std::sync::Arc<[_]> = flow.steps.iter().map(|step| step.with_slots(&slots)).collect();
        piped(tasks, move |task, batch, push| {
            self.check_cancelled()?;
            if is_input {
                self.count(job, Counter::MapInput, batch.rows);
            }
            let batch = narrowed(batch, &flow.fields);
            self.notify(Event::Rows { point: Point::Source(flow), task, batch: &batch });
            self.push_through(&steps, task, batch, push)
        })
    }

    pub(crate) fn source(&'a self, flow: &'a Flow, job: usize) -> Result<Tasks<'a>> {
        match &flow.source {
            Source::Load(load, tolerant) => Ok(self.load(load, flow, *tolerant)),
            Source::Range(start, end) => Ok(range(integer_range(
                &start.with_slots(&self.slots()).value()?,
                &end.with_slots(&self.slots()).value()?,
            )?)),
            Source::Items(list) => {
                let list = list.with_slots(&self.slots()).value()?;
                let items = list.as_list().unwrap_or_default();
                let batches: Vec<_> = items
                    .chunks(BATCH_ROWS)
                    .map(|items| Batch::new(vec![Column::from_values(items.to_vec())], items.len()))
                    .collect();
                Ok(Box::new(
                    batches.into_iter().map(|batch| Ok(Box::new(|_, push: Push| push(batch)) as Task)),
                ))
            }
            Source::Shared(shared) => self.shared(shared, job).map(tasks_of),
            Source::Held(number) => Ok(tasks_of(self.held(*number))),
            Source::Job(job) => self.job(job),
        }
    }

    fn load(&'a self, load: &Load, flow: &'a Flow, tolerant: bool) -> Tasks<'a> {
        let reader = match InputReader::new(&load.input, self.host) {
            Ok(reader) => reader,
            Err(error) => return Box::new(std::iter::once(Err(error))),
        };
        self.engine.places.register(&reader, load.number);
        let splits = reader.splits(self.request(load, flow));
        self.notify(Event::Opened { bytes: wanted_bytes(load) });
        Box::new(splits.map(move |split| Ok(self.reading(split?, flow, tolerant))))
    }

    pub(crate) fn request(&self, load: &Load, flow: &Flow) -> Request {
        Request {
            wanted: flow.fields.iter().map(|field| field.used).collect(),
            files: load.files.clone(),
            split_size: self.engine.split_size,
            pack_files: true,
            number: load.number,
        }
    }

    pub(crate) fn reading(&'a self, split: Split, flow: &'a Flow, tolerant: bool) -> Task<'a> {
        Box::new(move |task, push: Push| {
            let reject = |error: Error| {
                if !tolerant {
                    return Err(error.at(flow.span));
                }
                self.tally((flow.span, 0), task, 1, &[Fault::new(0, error)]);
                Ok(())
            };
            let mut receive = |piece| {
                match piece {
                    ReadEvent::SuspectRow(row, error) if !flow.drops(&row) => reject(error)?,
                    ReadEvent::Rows(batch) | ReadEvent::SuspectRow(batch, _) => {
                        if tolerant {
                            self.tally((flow.span, 0), task, batch.rows, &[]);
                        }
                        push(batch)?;
                    }
                    ReadEvent::BadRecord(error) => reject(error)?,
                    ReadEvent::Progress(bytes) => self.notify(Event::Read { bytes }),
                }
                self.check_cancelled()
            };
            Ok(split.read(&mut |piece| Ok(receive(piece)?))?)
        })
    }

    pub(crate) fn held(&self, number: usize) -> Blocks {
        let held = lock(&self.held);
        held.iter().rfind(|(other, _)| *other == number).map(|(_, blocks)| blocks.clone()).unwrap_or_default()
    }

    pub(crate) fn shared(&'a self, shared: &'a Shared, job: usize) -> Result<Blocks> {
        let identity = shared.number;
        if let Some((_, blocks)) = lock(&self.engine.kept).iter().find(|(other, _)| *other == identity) {
            return Ok(blocks.clone());
        }
        let blocks = self.keep_flows(&shared.flows, job)?;
        lock(&self.engine.kept).push((identity, blocks.clone()));
        Ok(blocks)
    }

    /// Runs a job up to its reduce side, whose tasks it gives.
    fn job(&'a self, job: &'a Job) -> Result<Tasks<'a>> {
        let input = || self.open(&job.inputs, job.number);
        match &job.work {
            Work::Shuffle(shuffle) => {
                self.shuffle(job, shuffle, self.open_counting(&job.inputs, job.number, true)?)
            }
            Work::Join(join) => self.join(job, join),
            Work::Scan { width, aggregates } => {
                self.scan(job.number, *width, aggregates, input()?).map(tasks_of)
            }
            Work::Take(0) => Ok(tasks_of(Blocks::new())),
            Work::Take(rows) => self.take(job.number, *rows, &job.inputs).map(tasks_of),
            Work::Number => {
                let blocks = self.keep_flows(&job.inputs, job.number)?;
                let total = rows_in(&blocks);
                Ok(replay(blocks, move |batch, first| numbered(batch, first, total)))
            }
            Work::Hold { number, body } => {
                let blocks = self.keep_flows(&job.inputs, job.number)?;
                self.holding(*number, blocks, || self.open(body, job.number))
            }
            Work::Repeat { repeat, round, until } => self.repeat(job, repeat, round, until).map(tasks_of),
            Work::Stream(stream) => self.stream(job.number, stream, input()?).map(tasks_of),
        }
    }

    pub(crate) fn keep_flows(&'a self, flows: &'a [Flow], job: usize) -> Result<Blocks> {
        match self.cluster_for(flows) {
            Some(cluster) => cluster.keep(self, flows, job),
            None => self.keep(job, self.open(flows, job)?),
        }
    }

    /// Lets the flows that `body` opens read these rows.
    pub(crate) fn holding<T>(&self, number: usize, blocks: Blocks, body: impl FnOnce() -> T) -> T {
        lock(&self.held).push((number, blocks));
        let outcome = body();
        lock(&self.held).pop();
        outcome
    }

    /// Stops the tasks as soon as they have given enough, unless the check of a column needs all their rows.
    fn take(&'a self, job: usize, mut wanted: usize, flows: &'a [Flow]) -> Result<Blocks> {
        let may_stop = !flows.iter().any(Flow::checks_a_column);
        let tasks = self.open_first(flows, job, if may_stop { wanted } else { usize::MAX })?;
        let (shelf, mut blocks) = (self.shelf(job), Blocks::new());
        self.in_order((job, "take"), tasks, weighed, |batch| {
            let rows = batch.rows.min(wanted);
            if rows > 0 {
                blocks.push(shelf.put(&batch.slice(0..rows))?);
            }
            wanted -= rows;
            if wanted == 0 && may_stop { Err(Error::enough()) } else { Ok(()) }
        })?;
        Ok(blocks)
    }

    /// The value of a pipeline of one row.
    pub(super) fn single_value(&'a self, flows: &'a [Flow], job: usize) -> Result<Value> {
        let blocks = self.take(job, 2, flows)?;
        match rows_in(&blocks) {
            1 => Ok(blocks[0].read()?.columns[0].value(0)),
            rows => Err(Error::new(format!("a pipeline used as a value must give one row, and this gave {}", if rows == 0 { "none" } else { "several" }))
                .with_help("end it with an aggregate, such as `count overall` or `reduce first(x) overall`; to test against all its values, write `x in (…)`")),
        }
    }
}

/// Whether the flow's rows come from outside the script's jobs.
pub(crate) fn is_input(flow: &Flow) -> bool {
    matches!(flow.source, Source::Load(..) | Source::Range(..) | Source::Items(_))
}

pub(crate) fn wanted_bytes(load: &Load) -> u64 {
    load.input
        .files
        .iter()
        .zip(&load.files)
        .filter(|(_, wanted)| **wanted)
        .map(|(file, _)| file.bytes())
        .sum()
}

/// Appends each row's number and the number of rows.
pub(crate) fn numbered(mut batch: Batch, first: usize, total: usize) -> Batch {
    let numbers = Column::integers((first as i64..).take(batch.rows).collect());
    batch.columns.extend([numbers, Column::Constant(Value::integer(total as i64))]);
    batch
}

/// For [`Run::in_order`], where the batches themselves are wanted.
pub fn weighed(batch: Batch) -> Result<(Batch, usize)> {
    // A few rows can pin the whole buffer that they were read into.
    const PINNED: usize = 64 << 10;
    let bytes = batch.bytes().max(PINNED);
    Ok((batch, bytes))
}

/// The same tasks, with each batch going through `work` on its way.
pub(super) fn piped<'a>(
    tasks: Tasks<'a>,
    work: impl Fn(usize, Batch, Push) -> Result<()> + Clone + Send + 'a,
) -> Tasks<'a> {
    Box::new(tasks.map(move |task| {
        let (task, work) = (task?, work.clone());
        Ok(Box::new(move |number, push: Push| task(number, &mut |batch| work(number, batch, push))) as Task)
    }))
}

pub(crate) fn range<'a>(whole: Range<i64>) -> Tasks<'a> {
    let pieces = |range: Range<i64>, size: usize| {
        range.clone().step_by(size).map(move |start| start..range.end.min(start.saturating_add(size as i64)))
    };
    Box::new(pieces(whole, RANGE_SPLIT).map(move |split| {
        Ok(Box::new(move |_, push: Push| {
            pieces(split, BATCH_ROWS).try_for_each(|rows| {
                push(Batch::new(
                    vec![Column::integers(rows.clone().collect())],
                    (rows.end - rows.start) as usize,
                ))
            })
        }) as Task)
    }))
}
