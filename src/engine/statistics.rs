//! What tasks count for checks that need all rows of a stage: did `try` drop every row, and may a
//! column be ranked? It also holds the amounts of the script's own counters.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use thread_local::ThreadLocal;

use super::user_counters::Amounts;
use crate::data::{Column, Fault, Faults};
use crate::error::{Error, Result, Span};
use crate::expr::RankingCounts;
use crate::threads::lock;
use crate::wording::pluralize;

const MAX_EXAMPLES: usize = 3;

/// The rows that one `try` dropped.
#[derive(Clone, Debug)]
#[warn(missing_docs)]
pub struct Dropped {
    /// Where the `try` stands in the script.
    pub stage: Span,
    /// How many rows it dropped.
    pub rows: u64,
    /// The errors of the first few rows.
    pub examples: Vec<Error>,
}

impl Dropped {
    /// The warning that tells the user about these rows.
    pub fn to_warning(&self) -> Error {
        let examples: Vec<_> = self.examples.iter().map(Error::to_string).collect();
        let introduction = if self.rows == 1 { "" } else { "among them:\n" };
        Error::new(format!("`try` dropped {}", pluralize(self.rows, "row")))
            .at(self.stage)
            .with_help(format!("{introduction}{}", examples.join("\n")))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Statistics {
    tries: Mutex<Tries>,
    /// While a thread has counts here, its new ones go here too, until it is known whether they count.
    #[serde(skip)]
    held_tries: ThreadLocal<RefCell<Option<Tries>>>,
    ranking_counts: Mutex<RankingCounts>,
    amounts: Mutex<Amounts>,
}

/// By the span of a `try`, and by the number of the step within it.
pub(super) type Tries = BTreeMap<(Span, usize), TryCounts>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct TryCounts {
    /// The rows that came to the step in the stage that is running, and those that it dropped.
    entered: u64,
    dropped: u64,
    dropped_in_earlier_stages: u64,
    /// Each with the number of its task.
    examples: Vec<(usize, Error)>,
}

impl TryCounts {
    fn add(&mut self, task: usize, entered: u64, dropped: u64, errors: impl Iterator<Item = Error>) {
        self.entered += entered;
        self.dropped += dropped;
        self.examples.extend(errors.take(MAX_EXAMPLES).map(|error| (task, error)));
        self.examples.sort_by_key(|(task, _)| *task);
        self.examples.truncate(MAX_EXAMPLES);
    }
}

impl Statistics {
    /// Counts the rows that came to a step under `try`. There is one fault for each row that it dropped.
    pub(super) fn count_try(&self, step: (Span, usize), task: usize, entered: usize, faults: &[Fault]) {
        let errors = faults.iter().map(|fault| fault.error.clone().with_origin(fault.origin));
        let add = |tries: &mut Tries| {
            tries.entry(step).or_default().add(task, entered as u64, faults.len() as u64, errors)
        };
        match &mut *self.held_tries.get_or_default().borrow_mut() {
            Some(held) => add(held),
            None => add(&mut lock(&self.tries)),
        }
    }

    /// While `work` runs, the counts of this thread are held back for [`Statistics::take_held_tries`].
    pub(super) fn hold_tries<T>(&self, work: impl FnOnce() -> T) -> T {
        let held = self.held_tries.get_or_default();
        held.replace(Some(Tries::new()));
        let result = work();
        held.replace(None);
        result
    }

    pub(super) fn take_held_tries(&self) -> Tries {
        self.held_tries.get_or_default().borrow_mut().as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn add_tries(&self, task: usize, tries: &Tries) {
        for (step, counts) in tries {
            let errors = counts.examples.iter().map(|(_, error)| error.clone());
            lock(&self.tries).entry(*step).or_default().add(task, counts.entered, counts.dropped, errors);
        }
    }

    pub(super) fn copy_tries(&self, steps: &[(Span, usize)]) -> Tries {
        let tries = lock(&self.tries);
        steps.iter().filter_map(|step| Some((*step, tries.get(step)?.clone()))).collect()
    }

    pub(super) fn copy_all_tries(&self) -> Tries {
        lock(&self.tries).clone()
    }

    /// Forgets what these steps have counted since [`Statistics::copy_tries`] gave `earlier`.
    pub(super) fn restore_tries(&self, steps: &[(Span, usize)], earlier: Tries) {
        let mut tries = lock(&self.tries);
        tries.retain(|step, _| !steps.contains(step));
        tries.extend(earlier);
    }

    pub(super) fn add_amounts(&self, step: usize, columns: &[Column], rows: usize, faults: &Faults) {
        self.add_all_amounts(&Amounts::of_batch(step, columns, rows, faults));
    }

    fn add_all_amounts(&self, other: &Amounts) {
        lock(&self.amounts).add(other);
    }

    pub(super) fn copy_amounts(&self) -> Amounts {
        lock(&self.amounts).clone()
    }

    pub(super) fn add_ranking_counts(&self, ranking_counts: &RankingCounts) {
        for (ranking, counts) in ranking_counts {
            lock(&self.ranking_counts).entry(ranking.clone()).or_default().merge(counts);
        }
    }

    pub(super) fn copy_ranking_counts(&self) -> RankingCounts {
        lock(&self.ranking_counts).clone()
    }

    /// Forgets all but these counts.
    pub(super) fn reset_to(&self, tries: Tries, amounts: Amounts) {
        *lock(&self.amounts) = amounts;
        *lock(&self.tries) = tries;
        lock(&self.ranking_counts).clear();
    }

    /// Adds the counts of a task that ran in another process.
    pub fn add(&self, task: usize, other: &Self) {
        self.add_ranking_counts(&lock(&other.ranking_counts));
        self.add_tries(task, &lock(&other.tries));
        self.add_all_amounts(&lock(&other.amounts));
    }

    /// Makes both checks for a stage that has ended, and starts the counts again for the next one.
    /// If the stage stopped early, a later row might have passed the `try`.
    pub(super) fn end_stage(&self, stopped_early: bool) -> Result<()> {
        let dropped_every_row = self.end_try_counts();
        let ranking_counts = std::mem::take(&mut *lock(&self.ranking_counts));
        if !stopped_early {
            dropped_every_row?;
        }
        for (ranking, counts) in ranking_counts {
            let purpose = &ranking.purpose;
            if let Some(fault) =
                if ranking.is_strict { counts.strict_fault(purpose) } else { counts.fault(purpose) }
            {
                return Err(fault.error.at(ranking.span).with_origin(fault.origin));
            }
        }
        Ok(())
    }

    /// Fails if a step has dropped every row that came to it.
    fn end_try_counts(&self) -> Result<()> {
        let mut outcome = Ok(());
        for ((span, _), counts) in lock(&self.tries).iter_mut() {
            let entered = std::mem::take(&mut counts.entered);
            let dropped = std::mem::take(&mut counts.dropped);
            counts.dropped_in_earlier_stages += dropped;
            if outcome.is_ok()
                && dropped > 0
                && dropped == entered
                && let Some((_, error)) = counts.examples.first()
            {
                let context = format!("`try` dropped every row ({dropped} in total); the first error");
                outcome = Err(error.clone().at(*span).within(context));
            }
        }
        outcome
    }

    /// One entry for each `try` that dropped rows. `locate` gives an example its file and line.
    pub(super) fn dropped(&self, locate: impl Fn(Error) -> Error) -> Vec<Dropped> {
        let mut by_span = BTreeMap::new();
        for (&(stage, _), counts) in lock(&self.tries).iter() {
            if counts.dropped_in_earlier_stages > 0 {
                let dropped =
                    by_span.entry(stage).or_insert(Dropped { stage, rows: 0, examples: Vec::new() });
                dropped.rows += counts.dropped_in_earlier_stages;
                let examples = counts.examples.iter().take(MAX_EXAMPLES - dropped.examples.len());
                dropped.examples.extend(examples.map(|(_, error)| locate(error.clone())));
            }
        }
        by_span.into_values().collect()
    }
}
