//! Runs flows the way `trace` draws them: with the map tasks that it deals out, a row at a time, and with
//! one task to read what an earlier job made, as after Hadoop's one reducer.

use std::sync::Arc;

use super::steps::narrowed;
use super::{Counter, Push, Run, Task, Tasks, lock};
use crate::data::Batch;
use crate::error::{Error, Result};
use crate::formats::Places;
use crate::jobs::{Flow, Source, Work};
use crate::syntax::tree::JoinKind;

/// An [`Observer`](super::Observer) that also lays the tasks out. Under one, each map task has a combiner
/// of its own. The cues come in order if the engine has one thread.
pub trait Director: Sync {
    /// Is asked each time a flow is opened. `None` if its rows come from another job.
    fn splits(&self, flow: &Flow, places: &Arc<Places>) -> Result<Option<Vec<DealtSplit>>>;
    /// An error ends the run.
    fn cue(&self, flow: &Flow, cue: Cue) -> Result<()>;
}

/// The input of one map task.
pub struct DealtSplit {
    pub rows: Batch,
    /// What went wrong in reading on from these rows.
    pub failure: Option<Error>,
    /// If set, a first attempt gets through so many rows and is lost.
    pub crashes_after: Option<usize>,
}

pub enum Cue<'a> {
    /// The task with this number starts, or starts again.
    Attempt(usize),
    Read(&'a Batch),
    /// The next of the rows that were read enters the flow's steps.
    Row,
    /// What the steps made of that row.
    Gave(&'a Batch),
}

impl<'a> Run<'a> {
    pub(super) fn director(&self) -> Option<&'a dyn Director> {
        self.observer?.director()
    }

    pub(super) fn directed(
        &'a self,
        director: &'a dyn Director,
        flow: &'a Flow,
        job: usize,
        is_shuffled: bool,
    ) -> Result<Tasks<'a>> {
        let map = move |task: usize, batch: Batch, push: Push| {
            let batch = narrowed(batch, &flow.fields);
            director.cue(flow, Cue::Read(&batch))?;
            (0..batch.rows).try_for_each(|row| {
                self.check_cancelled()?;
                director.cue(flow, Cue::Row)?;
                self.count(job, Counter::MapInput, usize::from(is_shuffled));
                self.push_through(
                    &flow.steps.iter().map(|step| step.with_slots(&self.slots())).collect::<Vec<_>>(),
                    task,
                    batch.slice(row..row + 1),
                    &mut |batch| director.cue(flow, Cue::Gave(&batch)).and_then(|()| push(batch)),
                )
            })
        };
        let attempt = move |parts: Tasks<'a>| {
            Ok(Box::new(move |task, push: Push| {
                director.cue(flow, Cue::Attempt(task))?;
                parts.into_iter().try_for_each(|part| part?(task, &mut |batch| map(task, batch, push)))
            }) as Task)
        };
        let Some(splits) = director.splits(flow, &self.engine.places)? else {
            let tasks = self.source(flow, job)?;
            // A broadcast join runs inside the map tasks of its left side.
            return Ok(match &flow.source {
                Source::Job(job) if matches!(&job.work, Work::Join(join) if join.kind != JoinKind::Full) => {
                    Box::new(tasks.map(move |task| attempt(Box::new([task].into_iter()))))
                }
                _ => Box::new([attempt(tasks)].into_iter()),
            });
        };
        Ok(Box::new(splits.into_iter().map(move |split| {
            Ok(Box::new(move |task, push: Push| {
                if let Some(rows) = split.crashes_after {
                    // As in Hadoop, neither the output nor the counters of a failed attempt are kept.
                    let counters = lock(&self.report).jobs.clone();
                    director.cue(flow, Cue::Attempt(task))?;
                    map(task, split.rows.slice(0..rows), &mut |_| Ok(()))?;
                    lock(&self.report).jobs = counters;
                }
                director.cue(flow, Cue::Attempt(task))?;
                map(task, split.rows, push).and(split.failure.map_or(Ok(()), Err))
            }) as Task)
        })))
    }
}
