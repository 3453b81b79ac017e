//! Adds up what the tasks have seen of each ranked column, and gives the verdict when they have ended.

use std::cell::RefCell;

use super::{Run, lock};
use crate::error::Result;
use crate::expr::Censuses;

impl Run<'_> {
    /// Evaluates expressions, and keeps the census of whatever they rank.
    pub(super) fn taking_census<T>(&self, evaluate: impl FnOnce(&RefCell<Censuses>) -> T) -> T {
        let censuses = RefCell::default();
        let result = evaluate(&censuses);
        self.add_censuses(&censuses.borrow());
        result
    }

    pub(super) fn add_censuses(&self, censuses: &Censuses) {
        for (ranking, census) in censuses {
            lock(&self.tallies.censuses).entry(ranking.clone()).or_default().merge(census);
        }
    }

    /// Ends the censuses of some tasks. A column whose order would mislead is an error.
    pub(crate) fn judge_censuses(&self) -> Result<()> {
        let censuses = std::mem::take(&mut *lock(&self.tallies.censuses));
        for (ranking, census) in censuses {
            if let Some(fault) = census.fault(&ranking.purpose) {
                return Err(self.placed(fault.error.at(ranking.span), fault.origin));
            }
        }
        Ok(())
    }
}
