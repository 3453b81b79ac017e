//! The `mrflow` command. It turns arguments into calls of the library, and shows the results.
#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "the command is outside the core")]

mod allocator;
mod arguments;
mod check;
mod cluster;
mod commands;
mod describe;
mod diagnostics;
mod explain;
mod fmt;
mod grade;
mod help;
mod history;
mod history_entry;
mod learn;
mod lsp;
mod peek;
mod preview;
mod printer;
mod progress;
mod repl;
mod run;
mod script_help;
mod short_forms;
mod signals;
pub(crate) mod table;
mod test;
pub(crate) mod trace;
mod waiting;
#[cfg(windows)]
mod windows_shells;

use std::process::ExitCode;

use self::commands::Command;
pub use self::commands::{all_subcommands, command_line};
use self::diagnostics::{exit_status, report_failure};

pub fn main() -> ExitCode {
    // These calls also make the old console of Windows understand escape codes, or find that it cannot.
    console::colors_enabled();
    console::colors_enabled_stderr();
    // On Windows, the first thread has a stack of only 1 MiB.
    crate::threads::with_stack(run_command)
}

fn run_command() -> ExitCode {
    let command = short_forms::parse();
    // A task has nothing to clean up, so a signal may end it at once.
    if !matches!(command, Command::Task) {
        signals::catch();
    }
    let status = match command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Describe(arguments) => describe::main(arguments),
        Command::Check(arguments) => check::main(&arguments),
        Command::Fmt(arguments) => fmt::main(&arguments),
        Command::Lsp(arguments) => lsp::main(&arguments),
        Command::Explain(arguments) => explain::main(&arguments),
        Command::Trace(arguments) => trace::main(&arguments),
        Command::History(arguments) => exit_status(history::main(&arguments)),
        Command::Test(arguments) => test::main(&arguments),
        Command::Grade(arguments) => grade::main(&arguments),
        Command::Learn(arguments) => learn::main(&arguments).unwrap_or_else(report_failure),
        Command::Repl(engine) => repl::main(&engine).unwrap_or_else(report_failure),
        Command::Help(arguments) => help::main(&arguments),
        Command::ScriptHelp(script) => script_help::show_usage(&script),
        Command::Completions { shell } => exit_status(commands::print_completions(shell)),
        Command::Man => exit_status(commands::print_man_page()),
        Command::Task => cluster::task(),
    };
    ExitCode::from(signals::final_status(status))
}
