//! What Ctrl-C does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::diagnostics::INTERRUPTED;
use crate::session::Session;
use crate::threads::lock;

/// Makes Ctrl-C cancel the run, so that the run can delete its unfinished output.
/// A run that waits for a pipe or a server cannot notice that, so the process ends after some seconds anyway.
pub fn cancel_on_interrupt(session: &Session) {
    let cancelled = session.cancel_flag();
    // If the handler cannot be set, Ctrl-C still ends the process, and the next run deletes what is left.
    let _ = ctrlc::set_handler(move || {
        cancelled.store(true, Ordering::Relaxed);
        std::thread::sleep(Duration::from_secs(3));
        std::process::exit(INTERRUPTED.into());
    });
}

/// Makes Ctrl-C cancel the current entry of the REPL, instead of ending the program.
pub struct Interrupts {
    cancelled: Arc<AtomicBool>,
    /// When Ctrl-C was first pressed during the current entry.
    first_press: Arc<Mutex<Option<Instant>>>,
}

impl Interrupts {
    /// If the entry is still running after this time, another Ctrl-C ends the program.
    const TIME_TO_CANCEL: Duration = Duration::from_secs(5);

    pub fn catch(session: &Session) -> Self {
        let interrupts = Self { cancelled: session.cancel_flag(), first_press: Arc::default() };
        let cancelled = interrupts.cancelled.clone();
        let first_press = interrupts.first_press.clone();
        // If the handler cannot be set, the REPL still works, but Ctrl-C ends it.
        let _ = ctrlc::set_handler(move || {
            let mut first_press = lock(&first_press);
            cancelled.store(true, Ordering::Relaxed);
            if first_press.get_or_insert_with(Instant::now).elapsed() > Self::TIME_TO_CANCEL {
                std::process::exit(INTERRUPTED.into());
            }
        });
        interrupts
    }

    /// Prepares for the next entry.
    pub fn reset(&self) {
        *lock(&self.first_press) = None;
        self.cancelled.store(false, Ordering::Relaxed);
    }
}
