//! The `mrflow` command.

mod arguments;
mod cluster;
mod diagnostics;
mod explain;
mod glance;
mod grade;
mod history;
mod interrupts;
mod kept;
mod learn;
mod manual;
mod peek;
mod pipeline;
mod printer;
mod progress;
mod repl;
mod run;
mod table;
mod trace;
mod wording;

use std::process::ExitCode;

use clap::Parser;

use self::arguments::{Arguments, Command};
pub use self::learn::course;
pub use self::manual::{command_line, commands_below};

/// What a command ends with. Wrong usage is 2, as clap has it.
const FAILED: u8 = 1;
const MISUSED: u8 = 2;
const INTERRUPTED: u8 = 130;

pub fn main() -> ExitCode {
    ExitCode::from(match Arguments::parse().command.unwrap_or_else(|| Command::Repl(Default::default())) {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check { script, engine } => run::check(&script, &engine),
        Command::Explain(arguments) => explain::main(&arguments),
        Command::Trace(arguments) => trace::main(&arguments),
        Command::History(arguments) => history::main(&arguments),
        Command::Test(arguments) => grade::main(&arguments),
        Command::Learn(arguments) => learn::main(&arguments),
        Command::Repl(arguments) => repl::main(&arguments),
        Command::Manual(command) => manual::main(&command),
        Command::Task(arguments) => cluster::task(&arguments),
    })
}
