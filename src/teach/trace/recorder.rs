//! Directs a run, and keeps the rows that pass.

use std::sync::{Arc, Mutex, MutexGuard};

use hashbrown::HashMap;

use super::TraceOptions;
use super::sample::{Sample, sample};
use crate::data::{Value, lock};
use crate::engine::{Cue, DealtSplit, Director, Event, Observer, Point};
use crate::error::{Error, Result};
use crate::formats::Places;
use crate::jobs::Flow;
use crate::teach::wording::counted;

/// A run that passes either bound is given up, to be tried again on a smaller sample.
const MAX_ROWS: usize = 400_000;
const MAX_BYTES: usize = 128 << 20;

pub type Row = Vec<Value>;

pub struct Recorder<'a> {
    options: &'a TraceOptions,
    /// The flow that `--fail-task` is about.
    first: &'a Flow,
    recording: Mutex<Recording>,
}

#[derive(Default)]
pub struct Recording {
    /// By the flow's address.
    flows: HashMap<usize, FlowRecord>,
    /// What each map task sent into the shuffle, by job and task.
    sent: HashMap<(usize, usize), Vec<Row>>,
    rows: usize,
    bytes: usize,
}

#[derive(Default)]
pub struct FlowRecord {
    /// Inside `repeat` a flow runs once in each round, and only the first is kept.
    pub runs: usize,
    pub sample: Option<Sample>,
    pub tasks: Vec<TaskRecord>,
}

#[derive(Default)]
pub struct TaskRecord {
    pub number: usize,
    pub read: Vec<Row>,
    /// How many of those rows entered the steps.
    pub entered: usize,
    /// Each with the position of the row that it was made from.
    pub gave: Vec<(usize, Row)>,
    /// An attempt before this one.
    pub lost: Option<Box<TaskRecord>>,
}

fn address(flow: &Flow) -> usize {
    std::ptr::from_ref(flow).addr()
}

impl Recording {
    /// `None` for a flow that never ran, as before `take 0`.
    pub fn flow(&self, flow: &Flow) -> Option<&FlowRecord> {
        self.flows.get(&address(flow))
    }

    pub fn tasks(&self, flow: &Flow) -> &[TaskRecord] {
        self.flow(flow).map_or(&[], |record| &record.tasks)
    }

    pub fn sent(&self, job: usize, task: usize) -> &[Row] {
        self.sent.get(&(job, task)).map_or(&[], Vec::as_slice)
    }

    fn is_too_large(&self) -> bool {
        self.rows > MAX_ROWS || self.bytes > MAX_BYTES
    }
}

impl<'a> Recorder<'a> {
    pub fn new(options: &'a TraceOptions, first: &'a Flow) -> Self {
        Self { options, first, recording: Mutex::default() }
    }

    fn recording(&self) -> MutexGuard<'_, Recording> {
        lock(&self.recording)
    }

    /// `None` if it was given up.
    pub fn finish(&self) -> Option<Recording> {
        let recording = std::mem::take(&mut *self.recording());
        (!recording.is_too_large()).then_some(recording)
    }
}

impl Observer for Recorder<'_> {
    fn notice(&self, event: &Event) {
        if let Event::Rows { point: Point::Shuffled(job), task, batch } = event {
            let mut recording = self.recording();
            if recording.flow(&job.inputs[0]).is_some_and(|record| record.runs == 1) {
                recording.sent.entry((job.number, *task)).or_default().extend(batch.each_row());
            }
        }
    }

    fn director(&self) -> Option<&dyn Director> {
        Some(self)
    }
}

impl Director for Recorder<'_> {
    fn splits(&self, flow: &Flow, places: &Arc<Places>) -> Result<Option<Vec<DealtSplit>>> {
        let sample = sample(flow, places, self.options)?;
        let mut recording = self.recording();
        let record = recording.flows.entry(address(flow)).or_default();
        record.runs += 1;
        let Some(sample) = sample else { return Ok(None) };
        let failing = self.options.fail_task.filter(|_| std::ptr::eq(flow, self.first));
        if let Some(task) = failing.filter(|&task| task >= sample.splits.len()) {
            let mappers = counted(sample.splits.len(), "mapper");
            return Err(Error::new(format!("there is no mapper {task} to fail: this source has {mappers}"))
                .with_help("mappers are numbered from 0; ask for more with `--mappers`"));
        }
        let dealt = (0..).zip(&sample.splits).map(|(task, split)| DealtSplit {
            rows: split.batch(),
            failure: split.failure.clone(),
            crashes_after: (failing == Some(task)).then(|| split.rows.len().div_ceil(2)),
        });
        let dealt = dealt.collect();
        record.sample.get_or_insert(sample);
        Ok(Some(dealt))
    }

    fn cue(&self, flow: &Flow, cue: Cue) -> Result<()> {
        let recording = &mut *self.recording();
        let Some(record) = recording.flows.get_mut(&address(flow)).filter(|record| record.runs == 1) else {
            return Ok(());
        };
        if let Cue::Read(batch) | Cue::Gave(batch) = cue {
            recording.rows += batch.rows;
            recording.bytes += batch.bytes() + batch.rows * batch.columns.len() * size_of::<Value>();
            if recording.rows > MAX_ROWS || recording.bytes > MAX_BYTES {
                return Err(Error::new("there are too many rows to trace"));
            }
        }
        match (cue, record.tasks.last_mut()) {
            (Cue::Attempt(number), _) => {
                let lost = record.tasks.pop_if(|task| task.number == number).map(Box::new);
                record.tasks.push(TaskRecord { number, lost, ..TaskRecord::default() });
            }
            (Cue::Read(batch), Some(task)) => task.read.extend(batch.each_row()),
            (Cue::Row, Some(task)) => task.entered += 1,
            (Cue::Gave(batch), Some(task)) => {
                task.gave.extend(batch.each_row().map(|row| (task.entered - 1, row)))
            }
            (_, None) => {}
        }
        Ok(())
    }
}
