//! `mrflow repl`: reads entries from a line editor or a pipe, and hands each to the [`Repl`].
//!
//! An *entry* is what the user types at one prompt: statements, more stages after a `|`, or a `:` command.

mod commands;
mod definitions;
mod editor;
pub(super) mod help;
mod saving;
mod schema;
mod state;
#[cfg(unix)]
mod terminal;
mod trace;

use std::io::IsTerminal;

use self::state::{EntryOutcome, Repl};
use super::arguments::EngineArguments;
use super::diagnostics::{FAILURE, INTERRUPTED, SUCCESS, exit_status, print_message};
use super::signals::cancel_on_signal;
use crate::error::{Error, Result};
use crate::ide;
use crate::session::{Session, on_large_stack};

/// Gives the exit status.
pub fn main(engine: &EngineArguments) -> Result<u8> {
    let session = Session::new(engine.settings())?;
    super::allocator::keep_near(session.host().memory.limit);
    cancel_on_signal(session.cancel_flag());
    if std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        // The session must go on after Ctrl-C, so here the end of the process cannot end such a wait.
        session.host().files.pipes().cancel_waits_with(session.cancel_flag());
        #[cfg(unix)]
        let _restore = terminal::restore_at_exit();
        Ok(exit_status(editor::read_terminal(Repl::new(session))))
    } else {
        read_pipe(Repl::new(session))
    }
}

/// Takes the lines of a pipe as if they were typed, and gives the exit status.
fn read_pipe(mut repl: Repl) -> Result<u8> {
    let mut status = SUCCESS;
    let mut last_entry_failed = false;
    let mut entry = String::new();
    let mut lines = std::io::stdin().lines();
    loop {
        let line = lines.next().transpose();
        let line = line.map_err(|error| Error::new(format!("cannot read standard input: {error}")))?;
        entry += line.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
        if line.is_some() && needs_another_line(&entry) {
            entry.push('\n');
            continue;
        }
        let entry = std::mem::take(&mut entry);
        // No person can react to an error here, and without the failed stage the next ones give wrong rows.
        if last_entry_failed && ide::starts_with_pipe(&entry) {
            print_message("skipped a line that goes on with the one that failed");
        } else if ide::code_tokens(&entry).next().is_none() {
            repl.remember_comment(&entry);
        } else {
            match repl.enter(&entry) {
                EntryOutcome::Done => last_entry_failed = false,
                EntryOutcome::Failed => {
                    status = FAILURE;
                    last_entry_failed = true;
                }
                EntryOutcome::Cancelled => return Ok(INTERRUPTED),
                EntryOutcome::Quit => return Ok(status),
            }
        }
        if line.is_none() {
            return Ok(status);
        }
    }
}

fn needs_another_line(entry: &str) -> bool {
    let is_command = entry.trim_start().starts_with(':');
    !is_command && on_large_stack(|| Ok(ide::is_incomplete(entry))).unwrap_or(false)
}
