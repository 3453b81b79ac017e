//! Runs work on another thread, while the caller waits without the GIL and looks for Ctrl-C.
//!
//! Python's own handler only notes a signal. The main thread must then ask for it, and so it cannot do the work.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::prelude::*;

use super::allocator::MemoryWatch;
use super::diagnostic::exception;
use crate::error::{Error, Result};
use crate::storage::prepare_exit;
use crate::threads::lock;

/// How often the caller looks for a signal.
const TICK: Duration = Duration::from_millis(20);
/// How long a cancelled run has to remove its unfinished output. A run that waits for a pipe takes longer. It is
/// then left behind, and ends when its wait does. It can no longer commit.
const TIME_TO_END: Duration = Duration::from_millis(500);
/// Plans are dropped by recursion. The command does that on its main thread, which has this much.
const STACK_BYTES: usize = 8 << 20;

/// Connects a call to the cancel flag of its session. It does so only when the call has got the session, because
/// until then the flag belongs to another call.
#[derive(Default)]
pub struct Cancellation(Mutex<State>);

#[derive(Default)]
struct State {
    is_cancelled: bool,
    flag: Option<Arc<AtomicBool>>,
}

impl Cancellation {
    /// Does `work`, which ends early when `flag` is set.
    pub fn connect<T>(&self, flag: Arc<AtomicBool>, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut state = lock(&self.0);
        if state.is_cancelled {
            return Err(Error::cancelled());
        }
        flag.store(false, Ordering::Relaxed);
        state.flag = Some(flag);
        drop(state);
        let outcome = work();
        lock(&self.0).flag = None;
        outcome
    }

    fn cancel(&self) {
        let mut state = lock(&self.0);
        state.is_cancelled = true;
        if let Some(flag) = &state.flag {
            flag.store(true, Ordering::Relaxed);
        }
    }
}

/// Gives the result of `work`, or the exception that a signal's handler has raised in the meantime.
pub fn interruptible<T: Send + 'static>(
    python: Python,
    memory_limit: usize,
    work: impl FnOnce(&Cancellation) -> T + Send + 'static,
) -> PyResult<T> {
    let cancellation = Arc::new(Cancellation::default());
    let of_worker = cancellation.clone();
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().name("mrflow".into()).stack_size(STACK_BYTES);
    thread.spawn(move || drop(sender.send(work(&of_worker))))?;

    let receiver = Mutex::new(receiver);
    let wait = |time| python.detach(|| lock(&receiver).recv_timeout(time));
    let mut memory = MemoryWatch::default();
    loop {
        match wait(TICK) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => python.detach(|| memory.keep_near(memory_limit)),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(exception(python, &Error::internal("the run ended with a panic")));
            }
        }
        if let Err(interruption) = python.check_signals() {
            cancellation.cancel();
            drop(wait(TIME_TO_END));
            return Err(interruption);
        }
    }
}

/// Python may end while a run is left behind, or is on a daemon thread. Its unfinished output is then removed.
pub fn clean_up_at_exit() {
    static IMPORTING_PROCESS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn clean_up() {
        // After a fork, the unfinished output may be that of the parent.
        if IMPORTING_PROCESS.load(Ordering::Relaxed) == std::process::id() {
            prepare_exit(|| {});
        }
    }
    if IMPORTING_PROCESS.swap(std::process::id(), Ordering::Relaxed) == 0 {
        // SAFETY: Python calls the function when it has shut down, and the function uses nothing of Python. Unlike
        // the module `atexit`, this comes after all Python code, which could still want to store rows.
        // If Python's list is full, the next run deletes what is left.
        unsafe { pyo3::ffi::Py_AtExit(Some(clean_up)) };
    }
}
