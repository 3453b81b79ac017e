//! The tasks that read files: one for each split.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::rejects::{failure_column, unreadable_row};
use super::{Context, Counter, Event, Push, Steps, Task, Tasks};
use crate::data::{Column, Fault};
use crate::error::{Error, Result, Span, Stop};
use crate::expr::Expr;
use crate::formats::{InputReader, InputSplit, ReadEvent, Request, WantedParts};
use crate::plan::Load;

#[derive(Clone, Serialize, Deserialize)]
pub struct LoadInput {
    pub load: Load,
    /// Under `try load`, a record that cannot be read is dropped.
    pub has_try: bool,
    pub span: Span,
    /// The steps after the `load`. A CSV file may end with a row such as `Total,120`. That is an error,
    /// unless these steps drop the row.
    pub later_steps: Steps,
    /// See [`Request::conditions`].
    pub conditions: Vec<Expr>,
    /// See [`Request::parts`].
    pub parts: Vec<WantedParts>,
    /// The job that counts the rows as its map input. The rows that the reader skips count too.
    pub job: usize,
    /// The tasks of a shuffle do not wait for each other, so they may be large.
    pub feeds_shuffle: bool,
}

impl LoadInput {
    pub(super) fn make_tasks<'a>(self, context: &'a Context<'a>) -> Result<Tasks<'a>> {
        let splits = self.reader(context)?.splits_for_threads(self.request(context), self.feeds_shuffle);
        let this = Arc::new(self);
        Ok(Box::new(splits.map(move |split| Ok(this.task(context, split?)))))
    }

    /// Starts to read, and tells the observer how much there is.
    pub fn reader(&self, context: &Context) -> Result<Arc<InputReader>> {
        let bytes = self.load.wanted_files().map(|file| file.bytes()).sum();
        context.notify(Event::Opened { bytes });
        context.reader(&self.load).map_err(|error| error.at(self.span))
    }

    pub fn request(&self, context: &Context) -> Request {
        Request {
            wanted: self.later_steps.fields[..self.load.input.column_count()]
                .iter()
                .map(|field| field.used)
                .collect(),
            files: self.load.is_file_wanted.clone(),
            split_size: context.engine.split_size,
            pack_files: true,
            number: self.load.number,
            conditions: self.conditions.clone(),
            parts: self.parts.clone(),
        }
    }

    pub fn task<'a>(self: &Arc<Self>, context: &'a Context<'a>, split: InputSplit) -> Task<'a> {
        let this = self.clone();
        Box::new(move |task, push: Push| split.read(&mut |event| this.receive(context, task, event, push)))
    }

    /// Decides whether a suspect row is a bad record or an ordinary row. For `else store`, a bad record is a row too.
    pub fn classify(&self, event: ReadEvent) -> ReadEvent {
        if let Some(column) = failure_column(&self.later_steps.fields) {
            return match event {
                ReadEvent::Rows(mut batch) => {
                    batch.columns.push(Column::NULL);
                    ReadEvent::Rows(batch)
                }
                ReadEvent::BadRecord(error) | ReadEvent::SuspectRow(_, error) => {
                    ReadEvent::Rows(unreadable_row(column, &error))
                }
                _ => event,
            };
        }
        match event {
            ReadEvent::SuspectRow(row, _) if self.later_steps.drops(&row) => ReadEvent::Rows(row),
            ReadEvent::SuspectRow(_, error) => ReadEvent::BadRecord(error),
            _ => event,
        }
    }

    fn receive(&self, context: &Context, task: usize, event: ReadEvent, push: Push) -> Result<(), Stop> {
        match self.classify(event) {
            ReadEvent::Rows(batch) => {
                if self.has_try {
                    context.statistics.count_try(self.try_step(), task, batch.row_count, &[]);
                }
                push(batch)?;
            }
            ReadEvent::BadRecord(error) | ReadEvent::SuspectRow(_, error) => {
                self.reject(context, task, error)?
            }
            ReadEvent::Skipped(rows) => context.count(self.job, Counter::MapInput, rows),
            ReadEvent::Progress(bytes) => context.notify(Event::Read { bytes }),
        }
        Ok(context.check_cancelled()?)
    }

    /// Steps are numbered from 1, so the `load` before them has the number 0.
    fn try_step(&self) -> (Span, usize) {
        (self.span, 0)
    }

    fn reject(&self, context: &Context, task: usize, error: Error) -> Result<()> {
        if !self.has_try {
            return Err(error.at(self.span));
        }
        // The record counts as a batch of one row, which failed.
        context.statistics.count_try(self.try_step(), task, 1, &[Fault::new(0, error)]);
        Ok(())
    }
}
