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

use self::state::{Ending, Repl};
use super::arguments::EngineArguments;
use super::diagnostics::{Source, say};
use super::interrupts::{Interrupts, cancel_on_interrupt};
use super::{FAILED, INTERRUPTED};
use crate::error::{Error, Result};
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
            cancel_on_interrupt(&session);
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
