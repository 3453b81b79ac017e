//! The `mrflow` command.

mod arguments;
mod diagnostics;
mod printer;
mod progress;
mod run;
mod table;

use std::process::ExitCode;

use clap::Parser;

use self::arguments::{Arguments, Command};

/// What a command ends with. Wrong usage is 2, as clap has it.
const FAILED: u8 = 1;
const MISUSED: u8 = 2;
const INTERRUPTED: u8 = 130;

pub fn main() -> ExitCode {
    ExitCode::from(match Arguments::parse().command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check { script, engine } => run::check(&script, &engine),
    })
}
