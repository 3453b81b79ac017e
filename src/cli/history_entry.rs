//! Adds a run to the history, even if a signal ends the process before the run has ended.

use std::sync::Arc;
use std::time::Instant;

use super::printer::Printer;
use crate::error::{Error, Result};
use crate::session::history::{self, RunRecord};
use crate::session::{ScriptFile, Session};
use crate::storage::{CleanUp, ExitDelay};
use crate::threads::lock;

/// Writes the record of a run that had this outcome.
type WriteRecord = dyn Fn(&Result<()>) + Send + Sync;

pub struct HistoryEntry {
    write: Arc<WriteRecord>,
    write_as_cancelled: CleanUp,
}

impl HistoryEntry {
    pub fn start(script: &ScriptFile, session: &Session, printer: &Printer) -> Self {
        let (name, text) = (script.name.clone(), script.text.clone());
        let parameters = session.settings().parameters.clone();
        let summaries = printer.summaries.clone();
        let started = Instant::now();
        let write = Arc::new(move |outcome: &Result<()>| {
            let record =
                RunRecord::new(&name, &text, &parameters, &lock(&summaries), outcome, started.elapsed());
            // The job does not depend on the history, so an error here is ignored.
            let _ = history::add(record);
        });
        Self {
            write: write.clone(),
            write_as_cancelled: CleanUp::new(move || write(&Err(Error::cancelled()))),
        }
    }

    pub fn finish(self, outcome: &Result<()>, _session: &Session) {
        let _delay = ExitDelay::until_dropped();
        self.write_as_cancelled.dismiss();
        (self.write)(outcome);
    }
}
