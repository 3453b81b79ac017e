//! Keeps count of the rows that `try` drops.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::{Run, lock};
use crate::data::Fault;
use crate::error::{Error, Result, Span};
use crate::expr::Censuses;

/// The rows that one `try` dropped.
#[derive(Clone, Debug)]
pub struct Dropped {
    pub stage: Span,
    pub rows: u64,
    /// Why the first few were.
    pub examples: Vec<Error>,
}

const EXAMPLES: usize = 3;

/// What tasks count for a verdict that only all of them together can give.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tallies {
    /// By stage, and by step within it.
    dropped: Mutex<BTreeMap<(Span, usize), Tally>>,
    pub(super) censuses: Mutex<Censuses>,
}

#[derive(Default, Serialize, Deserialize)]
struct Tally {
    /// In the tasks that are running now.
    entered: u64,
    dropped: u64,
    dropped_before: u64,
    /// With the task that each came from, and its origin.
    examples: Vec<(usize, Error, Option<i64>)>,
}

impl Tally {
    fn add(
        &mut self,
        entered: u64,
        dropped: u64,
        examples: impl Iterator<Item = (usize, Error, Option<i64>)>,
    ) {
        self.entered += entered;
        self.dropped += dropped;
        self.examples.extend(examples.take(EXAMPLES));
        self.examples.sort_by_key(|(task, ..)| *task);
        self.examples.truncate(EXAMPLES);
    }
}

impl Run<'_> {
    /// Notes that so many rows entered a step. `faults` has one for each that was dropped, in order.
    pub(super) fn tally(&self, step: (Span, usize), task: usize, entered: usize, faults: &[Fault]) {
        let examples = faults.iter().map(|fault| (task, fault.error.clone(), fault.origin));
        lock(&self.tallies.dropped).entry(step).or_default().add(
            entered as u64,
            faults.len() as u64,
            examples,
        );
    }

    /// Takes away the count so far, for a run in another process to add to its own.
    pub(crate) fn take_tallies(&self) -> Tallies {
        Tallies {
            dropped: Mutex::new(std::mem::take(&mut *lock(&self.tallies.dropped))),
            censuses: Mutex::new(std::mem::take(&mut *lock(&self.tallies.censuses))),
        }
    }

    pub(crate) fn add_tallies(&self, task: usize, others: &Tallies) {
        self.add_censuses(&lock(&others.censuses));
        for (step, other) in lock(&others.dropped).iter() {
            let examples = other.examples.iter().cloned().map(|(_, error, origin)| (task, error, origin));
            lock(&self.tallies.dropped).entry(*step).or_default().add(other.entered, other.dropped, examples);
        }
    }

    /// Ends the count of some tasks. If they ran to their end, a step that dropped all is an error.
    pub(crate) fn settle_tallies(&self, ran_to_end: bool) -> Result<()> {
        let mut outcome = Ok(());
        for ((stage, _), tally) in lock(&self.tallies.dropped).iter_mut() {
            let (entered, dropped) = (std::mem::take(&mut tally.entered), std::mem::take(&mut tally.dropped));
            tally.dropped_before += dropped;
            if let Some((_, error, origin)) = tally
                .examples
                .first()
                .filter(|_| ran_to_end && dropped > 0 && dropped == entered && outcome.is_ok())
            {
                outcome = Err(self
                    .placed(error.clone().at(*stage), *origin)
                    .within(format_args!("`try` dropped every row, all {dropped}; the first")));
            }
        }
        outcome
    }

    pub(super) fn dropped(&self) -> Vec<Dropped> {
        let mut stages: Vec<Dropped> = Vec::new();
        for ((stage, _), tally) in
            lock(&self.tallies.dropped).iter().filter(|(_, tally)| tally.dropped_before > 0)
        {
            let mut dropped = stages.pop_if(|last| last.stage == *stage).unwrap_or(Dropped {
                stage: *stage,
                rows: 0,
                examples: Vec::new(),
            });
            dropped.rows += tally.dropped_before;
            let room = EXAMPLES - dropped.examples.len();
            dropped.examples.extend(
                tally
                    .examples
                    .iter()
                    .take(room)
                    .map(|(_, error, origin)| self.placed(error.clone(), *origin)),
            );
            stages.push(dropped);
        }
        stages
    }
}
