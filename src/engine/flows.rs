//! Turns flows into tasks, first running the jobs that they read.

use std::sync::Arc;

use super::blocks::{Blocks, replay, rows_in, tasks_of};
use super::steps::narrowed;
use super::{Counter, Event, Point, Push, Run, Task, Tasks, lock};
use crate::data::{BATCH_ROWS, Batch, Column, Fault, Value};
use crate::error::{Error, Kind, Result};
use crate::expr::{Expr, whole_range};
use crate::io::read::{Piece, Request};
use crate::jobs::{Flow, Job, Shared, Source, Work};
use crate::plan::Load;

/// The rows of a `range` that make one task.
const RANGE_SPLIT: usize = 64 * BATCH_ROWS;

impl<'a> Run<'a> {
    /// The tasks that make these flows' rows for a job.
    pub fn open(&'a self, flows: &'a [Flow], job: usize) -> Result<Tasks<'a>> {
        self.open_counting(flows, job, false)
    }

    /// With `is_shuffled`, even the rows from another job count as this one's map input.
    pub(super) fn open_counting(
        &'a self,
        flows: &'a [Flow],
        job: usize,
        is_shuffled: bool,
    ) -> Result<Tasks<'a>> {
        let mut opened = Vec::new();
        for flow in flows {
            for scalar in &flow.scalars {
                let value = self.single_value(&scalar.flows, job).map_err(|error| error.at(scalar.span));
                self.go_on()?;
                scalar.slot.set(value);
            }
            let is_input =
                is_shuffled || matches!(flow.source, Source::Load(..) | Source::Range(..) | Source::Items(_));
            if let Some(director) = self.director() {
                opened
                    .push(self.directed(director, flow, job, is_input).map_err(|error| error.at(flow.span))?);
                continue;
            }
            let tasks = self.source(flow, job).map_err(|error| error.at(flow.span))?;
            opened.push(piped(tasks, move |task, batch, push| {
                self.go_on()?;
                if is_input {
                    self.count(job, Counter::MapInput, batch.rows);
                }
                let batch = narrowed(batch, &flow.fields);
                self.tell(Event::Rows { point: Point::Source(flow), task, batch: &batch });
                self.push_through(&flow.steps, task, batch, push)
            }));
        }
        Ok(Box::new(opened.into_iter().flatten()))
    }

    pub(super) fn source(&'a self, flow: &'a Flow, job: usize) -> Result<Tasks<'a>> {
        match &flow.source {
            Source::Load(load, tolerant) => Ok(self.load(load, flow, *tolerant)),
            Source::Range(start, end) => range(start, end),
            Source::Items(list) => {
                let list = list.value()?;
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
            Source::Held(number) => {
                let held = lock(&self.held)
                    .iter()
                    .rfind(|(other, _)| other == number)
                    .map(|(_, blocks)| blocks.clone());
                Ok(tasks_of(held.unwrap_or_default()))
            }
            Source::Job(job) => self.job(job),
        }
    }

    fn load(&'a self, load: &Load, flow: &'a Flow, tolerant: bool) -> Tasks<'a> {
        let request = Request {
            wanted: flow.fields.iter().map(|field| field.used).collect(),
            files: load.files.clone(),
            split_size: self.engine.split_size,
            pack_files: true,
            number: load.number,
        };
        let files = load.input.files.iter().zip(&load.files);
        self.tell(Event::Opened {
            bytes: files.filter(|(_, wanted)| **wanted).map(|(file, _)| file.bytes).sum(),
        });
        Box::new(load.input.splits(request, &self.engine.places).map(move |split| {
            let split = split?;
            Ok(Box::new(move |task, push: Push| {
                let mut receive = |piece| {
                    match piece {
                        Piece::Rows(batch) if tolerant => {
                            self.tally((flow.span, 0), task, batch.rows, &[]);
                            push(batch)?;
                        }
                        Piece::Rows(batch) => push(batch)?,
                        Piece::BadRecord(error) if tolerant => {
                            self.tally((flow.span, 0), task, 1, &[Fault::new(0, error)])
                        }
                        Piece::BadRecord(error) => return Err(error),
                        Piece::Progress(bytes) => self.tell(Event::Read { bytes }),
                    }
                    self.go_on()
                };
                split
                    .read(&mut receive)
                    .map_err(|error| if error.kind == Kind::Failure { error.at(flow.span) } else { error })
            }) as Task)
        }))
    }

    fn shared(&'a self, shared: &'a Shared, job: usize) -> Result<Blocks> {
        let identity = Arc::downgrade(&shared.identity);
        if let Some((_, blocks)) = lock(&self.engine.kept).iter().find(|(other, _)| other.ptr_eq(&identity)) {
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
            Work::Take(rows) => self.take(job.number, *rows, input()?).map(tasks_of),
            Work::Number => {
                let blocks = self.keep(job.number, input()?)?;
                let total = rows_in(&blocks) as i64;
                Ok(replay(blocks, move |mut batch, first| {
                    let numbers = Column::wholes((first as i64..).take(batch.rows).collect());
                    batch.columns.extend([numbers, Column::Constant(Value::whole(total))]);
                    batch
                }))
            }
            Work::Hold { number, body } => {
                self.holding(*number, self.keep(job.number, input()?)?, || self.open(body, job.number))
            }
            Work::Repeat { repeat, round, until } => self.repeat(job, repeat, round, until).map(tasks_of),
            Work::Stream(stream) => self.stream(job.number, stream, input()?).map(tasks_of),
        }
    }

    pub(super) fn keep_flows(&'a self, flows: &'a [Flow], job: usize) -> Result<Blocks> {
        self.keep(job, self.open(flows, job)?)
    }

    /// Lets the flows that `body` opens read these rows.
    pub(super) fn holding<T>(&self, number: usize, blocks: Blocks, body: impl FnOnce() -> T) -> T {
        lock(&self.held).push((number, blocks));
        let outcome = body();
        lock(&self.held).pop();
        outcome
    }

    /// Stops the tasks as soon as they have given enough.
    fn take(&'a self, job: usize, mut wanted: usize, tasks: Tasks) -> Result<Blocks> {
        let (shelf, mut blocks) = (self.shelf(job), Blocks::new());
        self.in_order((job, "take"), tasks, weighed, |batch| {
            let rows = batch.rows.min(wanted);
            blocks.push(shelf.put(batch.copy(0..rows))?);
            wanted -= rows;
            if wanted == 0 { Err(Error::enough()) } else { Ok(()) }
        })?;
        Ok(blocks)
    }

    /// The value of a pipeline of one row.
    pub(super) fn single_value(&'a self, flows: &'a [Flow], job: usize) -> Result<Value> {
        let blocks = self.take(job, 2, self.open(flows, job)?)?;
        match rows_in(&blocks) {
            1 => Ok(blocks[0].read()?.columns[0].value(0)),
            rows => Err(Error::new(format!("a pipeline used as a value must give one row, and this gave {}", if rows == 0 { "none" } else { "several" }))
                .with_help("end it with an aggregate, such as `count overall` or `reduce first(x) overall`; to test against all its values, write `x in (…)`")),
        }
    }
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

fn range<'a>(start: &Expr, end: &Expr) -> Result<Tasks<'a>> {
    let whole = whole_range(&start.value()?, &end.value()?)?;
    let pieces = |range: std::ops::Range<i64>, size: usize| {
        range.clone().step_by(size).map(move |start| start..range.end.min(start.saturating_add(size as i64)))
    };
    Ok(Box::new(pieces(whole, RANGE_SPLIT).map(move |split| {
        Ok(Box::new(move |_, push: Push| {
            pieces(split, BATCH_ROWS).try_for_each(|rows| {
                push(Batch::new(
                    vec![Column::wholes(rows.clone().collect())],
                    (rows.end - rows.start) as usize,
                ))
            })
        }) as Task)
    })))
}
