//! The `mrflow` command. It turns arguments into calls of the library, and shows the results.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the command is outside the core")]

mod arguments;
mod cluster;
mod diagnostics;
mod explain;
mod history;
mod interrupts;
mod learn;
mod manual;
mod peek;
mod preview;
mod printer;
mod progress;
mod repl;
mod run;
mod table;
mod test;
mod trace;

use std::process::ExitCode;

use clap::Parser;

use self::arguments::{Arguments, Command};
pub use self::manual::{all_subcommands, command_line};

// The exit statuses. clap also uses 2 for wrong usage.
const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const WRONG_USAGE: u8 = 2;
const INTERRUPTED: u8 = 130;

pub fn main() -> ExitCode {
    let command = Arguments::parse().command.unwrap_or_else(|| Command::Repl(Default::default()));
    ExitCode::from(match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check { script, engine } => run::check(&script, &engine),
        Command::Explain(arguments) => explain::main(&arguments),
        Command::Trace(arguments) => trace::main(&arguments),
        Command::History(arguments) => history::main(&arguments),
        Command::Test(arguments) => test::main(&arguments),
        Command::Learn(arguments) => learn::main(&arguments),
        Command::Repl(arguments) => repl::main(&arguments),
        Command::Manual(command) => manual::main(&command),
        Command::Task => cluster::task(),
    })
}
