//! What Ctrl-C does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::INTERRUPTED;
use crate::data::lock;
use crate::formats::STOP_SCANNING;
use crate::session::Session;

/// Lets the run end by itself, so that it clears up. One that is stuck waiting for input is not waited for.
pub fn cancel_on_interrupt(session: &Session) {
    let cancelled = session.cancel_flag();
    // Without a handler, Ctrl-C still ends the process, and the next run clears up.
    let _ = ctrlc::set_handler(move || {
        cancelled.store(true, Ordering::Relaxed);
        STOP_SCANNING.store(true, Ordering::Relaxed);
        std::thread::sleep(Duration::from_secs(3));
        std::process::exit(INTERRUPTED.into());
    });
}

/// Turns Ctrl-C into the end of a run, rather than of the program.
pub struct Interrupts {
    cancelled: Arc<AtomicBool>,
    first: Arc<Mutex<Option<Instant>>>,
}

impl Interrupts {
    /// A run that waits for a pipe or a server cannot notice; another Ctrl-C after this long quits.
    const PATIENCE: Duration = Duration::from_secs(5);

    pub fn catch(session: &Session) -> Self {
        let interrupts = Self { cancelled: session.cancel_flag(), first: Arc::default() };
        let (cancelled, first) = (interrupts.cancelled.clone(), interrupts.first.clone());
        // Without a handler the REPL still works, though Ctrl-C ends it.
        let _ = ctrlc::set_handler(move || {
            let mut first = lock(&first);
            cancelled.store(true, Ordering::Relaxed);
            STOP_SCANNING.store(true, Ordering::Relaxed);
            if first.get_or_insert_with(Instant::now).elapsed() > Self::PATIENCE {
                std::process::exit(INTERRUPTED.into());
            }
        });
        interrupts
    }

    pub fn forget(&self) {
        *lock(&self.first) = None;
        self.cancelled.store(false, Ordering::Relaxed);
        STOP_SCANNING.store(false, Ordering::Relaxed);
    }
}
