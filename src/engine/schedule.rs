//! Hands tasks to threads. Each thread takes the next task as soon as it is free.
//!
//! Of several tasks that fail, the earliest decides, so the error does not depend on timing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use super::{Event, Phase, Report, Run, TaskRecord, Tasks, lock};
use crate::data::Batch;
use crate::error::{Error, Kind, Result};

/// One thread's end of whatever consumes the rows of tasks.
pub(super) trait Consumer {
    fn push(&mut self, task: usize, batch: Batch) -> Result<()>;
    /// Is called for a task that failed too.
    fn end_task(&mut self, task: usize, succeeded: bool) -> Result<()>;
    /// The thread has no more tasks.
    fn finish(self) -> Result<()>;
}

impl Run<'_> {
    /// Runs tasks to their end, or until a consumer has had enough.
    pub(super) fn drive<C: Consumer>(
        &self,
        job: usize,
        name: &'static str,
        tasks: Tasks,
        new_consumer: impl Fn() -> C + Sync,
    ) -> Result<()> {
        self.notify(Event::Phase { job, name });
        let queue = Mutex::new(tasks.fuse().enumerate());
        let first_failed = AtomicUsize::new(usize::MAX);
        let next =
            || Some(lock(&queue)).filter(|_| first_failed.load(Ordering::Relaxed) == usize::MAX)?.next();
        let threads = self.engine.pool.broadcast(|thread| {
            let (mut consumer, mut records) = (new_consumer(), Vec::new());
            while let Some((number, task)) = next() {
                let (start, mut rows) = (self.started.elapsed(), 0);
                let mut push = |batch: Batch| {
                    rows += batch.rows as u64;
                    if first_failed.load(Ordering::Relaxed) < number {
                        Err(Error::enough())
                    } else {
                        consumer.push(number, batch)
                    }
                };
                let outcome = task.and_then(|task| task(number, &mut push));
                // What the consumer has to say is about rows that came before the task's own error.
                let outcome = consumer.end_task(number, outcome.is_ok()).and(outcome);
                if records.len() < Report::MAX_TASKS {
                    records.push(TaskRecord {
                        number,
                        thread: thread.index(),
                        start,
                        end: self.started.elapsed(),
                        rows,
                    });
                }
                if let Err(error) = outcome {
                    first_failed.fetch_min(number, Ordering::Relaxed);
                    return (records, Some((number, error)));
                }
            }
            let is_wanted = first_failed.load(Ordering::Relaxed) == usize::MAX;
            (records, is_wanted.then(|| consumer.finish().err()).flatten().map(|error| (usize::MAX, error)))
        });
        let (records, failures): (Vec<_>, Vec<_>) = threads.into_iter().unzip();
        lock(&self.report).record(Phase { job, name, tasks: records.concat() });
        let failure =
            failures.into_iter().flatten().min_by_key(|(number, _)| *number).map(|(_, error)| error);
        self.settle_tallies(failure.is_none())?;
        // After a failure the censuses lack some rows, so their verdict does not count.
        let verdict = self.judge_censuses();
        failure.filter(|error| error.kind != Kind::Enough).map_or(verdict, Err)
    }

    /// Runs tasks and `prepare` on all threads, and gives the results to `consume` in row order.
    /// `prepare` also says how much memory its result takes.
    pub fn in_order<T: Send>(
        &self,
        (job, name): (usize, &'static str),
        tasks: Tasks,
        prepare: impl Fn(Batch) -> Result<(T, usize)> + Sync,
        mut consume: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<()> {
        let line =
            Line { consume: &mut consume, finished: BTreeMap::new(), waiting_bytes: 0, is_closed: false };
        let turnstile = Turnstile {
            turn: AtomicUsize::new(0),
            line: Mutex::new(line),
            moved: Condvar::new(),
            room: self.engine.memory.work,
        };
        self.drive(job, name, tasks, || InOrder {
            turnstile: &turnstile,
            prepare: &prepare,
            ready: Vec::new(),
            ready_bytes: 0,
        })
    }
}

/// Lets results through in the order of their tasks. A thread that is ahead keeps its results for
/// later, and waits only when they take too much room.
struct Turnstile<'a, T> {
    /// The task whose results go through now.
    turn: AtomicUsize,
    line: Mutex<Line<'a, T>>,
    moved: Condvar,
    room: usize,
}

struct Line<'a, T> {
    consume: &'a mut (dyn FnMut(T) -> Result<()> + Send),
    /// The results of tasks that ended before their turn, their size, and whether the task succeeded.
    finished: BTreeMap<usize, (Vec<T>, usize, bool)>,
    waiting_bytes: usize,
    is_closed: bool,
}

struct InOrder<'a, 'line, T> {
    turnstile: &'a Turnstile<'line, T>,
    prepare: &'a (dyn Fn(Batch) -> Result<(T, usize)> + Sync),
    ready: Vec<T>,
    ready_bytes: usize,
}

impl<T> Consumer for InOrder<'_, '_, T> {
    fn push(&mut self, task: usize, batch: Batch) -> Result<()> {
        let (result, bytes) = (self.prepare)(batch)?;
        self.ready.push(result);
        self.ready_bytes += bytes;
        let Turnstile { turn, line, moved, room } = self.turnstile;
        let is_ahead = || turn.load(Ordering::Relaxed) != task;
        if is_ahead() && self.ready_bytes <= *room {
            return Ok(());
        }
        let mut line = moved
            .wait_while(lock(line), |line| is_ahead() && !line.is_closed)
            .unwrap_or_else(PoisonError::into_inner);
        self.ready_bytes = 0;
        if line.is_closed {
            Err(Error::enough())
        } else {
            self.ready.drain(..).try_for_each(&mut line.consume)
        }
    }

    fn end_task(&mut self, task: usize, succeeded: bool) -> Result<()> {
        let Turnstile { turn, line, moved, room } = self.turnstile;
        let (mut line, mut outcome) = (lock(line), Ok(()));
        line.waiting_bytes += self.ready_bytes;
        line.finished.insert(
            task,
            (std::mem::take(&mut self.ready), std::mem::take(&mut self.ready_bytes), succeeded),
        );
        while !line.is_closed
            && let Some((results, bytes, succeeded)) = line.finished.remove(&turn.load(Ordering::Relaxed))
        {
            outcome = results.into_iter().try_for_each(&mut line.consume);
            line.waiting_bytes -= bytes;
            line.is_closed = !succeeded || outcome.is_err();
            turn.fetch_add(1, Ordering::Relaxed);
        }
        moved.notify_all();
        let must_wait = |line: &mut Line<T>| {
            line.waiting_bytes > *room && turn.load(Ordering::Relaxed) <= task && !line.is_closed
        };
        drop(moved.wait_while(line, must_wait));
        outcome
    }

    fn finish(self) -> Result<()> {
        Ok(())
    }
}

impl<T> Drop for InOrder<'_, '_, T> {
    /// A bug in one thread should end the run, not leave the others waiting for its turn.
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.turnstile.line).is_closed = true;
            self.turnstile.moved.notify_all();
        }
    }
}
