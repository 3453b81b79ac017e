//! `mrflow repl`: reads entries from a line editor or a pipe, and hands each to the [`Repl`].

mod commands;
mod completion;
mod editor;
mod entries;
mod help;
mod plot;
mod state;
mod tokens;

use std::io::IsTerminal;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use self::state::{Ending, Repl};
use super::arguments::EngineArguments;
use super::diagnostics::{Source, say};
use super::{FAILED, INTERRUPTED};
use crate::error::{Error, Result};
use crate::io::STOP_SCANNING;
use crate::session::Session;

#[derive(clap::Args, Default)]
pub struct Arguments {
    #[command(flatten)]
    engine: EngineArguments,
}

pub fn main(arguments: &Arguments) -> u8 {
    let status = Session::new(arguments.engine.settings()).and_then(|session| {
        if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
            let interrupts = Interrupts::catch(&session);
            editor::converse(Repl::new(session), &interrupts).map(|()| 0)
        } else {
            super::run::cancel_on_interrupt(&session);
            read_lines(Repl::new(session))
        }
    });
    status.inspect_err(|error| Source::NONE.report(error)).unwrap_or(FAILED)
}

/// Takes the lines of a pipe as if they were typed.
fn read_lines(mut repl: Repl) -> Result<u8> {
    let (mut entry, mut status, mut is_broken) = (String::new(), 0, false);
    let mut lines = std::io::stdin().lines();
    loop {
        let line = lines.next().transpose();
        let line = line.map_err(|error| Error::new(format!("cannot read standard input: {error}")))?;
        entry += line.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
        if line.is_some() && entries::is_incomplete(&entry) {
            entry.push('\n');
            continue;
        }
        let entry = std::mem::take(&mut entry);
        // Nobody is there to see the error, and the rest of a pipeline is wrong without the failed stage.
        if is_broken && entries::is_follow_up(&entry) {
            say("skipped a line that goes on with the one that failed");
        } else if tokens::significant(&entry).next().is_some() {
            match repl.enter(&entry) {
                Ending::Done => is_broken = false,
                Ending::Failed => (status, is_broken) = (FAILED, true),
                Ending::Cancelled => return Ok(INTERRUPTED),
                Ending::Quit => return Ok(status),
            }
        }
        if line.is_none() {
            return Ok(status);
        }
    }
}

/// Turns Ctrl-C into the end of a run, rather than of the program.
struct Interrupts {
    cancelled: Arc<std::sync::atomic::AtomicBool>,
    first: Arc<Mutex<Option<Instant>>>,
}

impl Interrupts {
    /// A run that waits for a pipe or a server cannot notice; another Ctrl-C after this long quits.
    const PATIENCE: Duration = Duration::from_secs(5);

    fn catch(session: &Session) -> Self {
        let interrupts = Self { cancelled: session.cancel_flag(), first: Arc::default() };
        let (cancelled, first) = (interrupts.cancelled.clone(), interrupts.first.clone());
        // Without a handler the REPL still works, though Ctrl-C ends it.
        let _ = ctrlc::set_handler(move || {
            let mut first = first.lock().unwrap_or_else(PoisonError::into_inner);
            cancelled.store(true, Ordering::Relaxed);
            STOP_SCANNING.store(true, Ordering::Relaxed);
            if first.get_or_insert_with(Instant::now).elapsed() > Self::PATIENCE {
                std::process::exit(INTERRUPTED.into());
            }
        });
        interrupts
    }

    fn forget(&self) {
        *self.first.lock().unwrap_or_else(PoisonError::into_inner) = None;
        self.cancelled.store(false, Ordering::Relaxed);
        STOP_SCANNING.store(false, Ordering::Relaxed);
    }
}
