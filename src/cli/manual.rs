//! What the program says about itself: shell completions and the man page.

use std::io;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::Roff;

use super::arguments::Arguments;
use super::diagnostics::Source;
use super::printer::print;
use crate::error::{Error, Kind, Result};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a script that makes a shell complete mrflow's commands and options
    Completions {
        /// The shell to write it for
        shell: Shell,
    },
    /// Print the man page
    Man,
}

/// The command line as users see it. The help, the completions, the man page and the book all show this.
pub fn command_line() -> clap::Command {
    let whole = Arguments::command();
    // clap_complete offers hidden commands too, and clap cannot remove one, so the others are copied.
    let mut shown = clap::Command::new("mrflow")
        .version(env!("CARGO_PKG_VERSION"))
        .about(whole.get_about().cloned().unwrap_or_default())
        .after_help(whole.get_after_help().cloned().unwrap_or_default())
        .disable_help_subcommand(true)
        .subcommands(whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned());
    shown.build();
    shown
}

pub fn main(command: &Command) -> u8 {
    let mut text = Vec::new();
    let written = match command {
        Command::Completions { shell } => {
            clap_complete::generate(*shell, &mut command_line(), "mrflow", &mut text);
            Ok(())
        }
        Command::Man => man_page(&mut text).map_err(|error| Error::new(error.to_string())),
    };
    status(written.and_then(|()| print(&text)))
}

/// Reports an error that is about no script, and gives the exit status.
pub(super) fn status(outcome: Result<()>) -> u8 {
    match outcome {
        Err(error) if error.kind != Kind::Enough => {
            Source::NONE.report(&error);
            super::FAILED
        }
        _ => 0,
    }
}

/// Every command, each before those below it.
pub fn commands_below(command: &clap::Command) -> Vec<&clap::Command> {
    let shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
    shown.flat_map(|inner| [inner].into_iter().chain(commands_below(inner))).collect()
}

/// One page with a section for each command, so that there is a single file to install.
fn man_page(page: &mut Vec<u8>) -> io::Result<()> {
    let whole = command_line();
    let top = Man::new(whole.clone());
    top.render_title(page)?;
    top.render_name_section(page)?;
    top.render_synopsis_section(page)?;
    for command in commands_below(&whole) {
        let (man, mut sections) = (Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        let name = command.get_bin_name().unwrap_or_default().to_uppercase();
        Roff::new().control("SH", [name.as_str()]).to_writer(page)?;
        for line in String::from_utf8_lossy(&sections).lines() {
            page.extend(if line.starts_with(".SH") { ".PP" } else { line }.bytes().chain(*b"\n"));
        }
    }
    top.render_extra_section(page)
}
