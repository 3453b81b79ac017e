//! `mrflow completions` and `mrflow man`.

use std::io;

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::Roff;

use super::arguments::Arguments;
use super::diagnostics::exit_status;
use super::printer::print;
use crate::error::Error;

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
    let root = Arguments::command();
    // clap_complete would offer hidden commands too, and clap cannot remove a command. So this copies the others.
    let mut shown = clap::Command::new("mrflow")
        .version(env!("CARGO_PKG_VERSION"))
        .about(root.get_about().cloned().unwrap_or_default())
        .after_help(root.get_after_help().cloned().unwrap_or_default())
        .disable_help_subcommand(true)
        .subcommands(root.get_subcommands().filter(|command| !command.is_hide_set()).cloned());
    shown.build();
    shown
}

pub fn main(command: &Command) -> u8 {
    let mut text = Vec::new();
    match command {
        Command::Completions { shell } => {
            clap_complete::generate(*shell, &mut command_line(), "mrflow", &mut text)
        }
        Command::Man => {
            if let Err(error) = write_man_page(&mut text) {
                return exit_status(Err(Error::new(error.to_string()).into()));
            }
        }
    }
    exit_status(print(text))
}

/// Lists the visible subcommands at every level. Each comes before its own subcommands.
pub fn all_subcommands(command: &clap::Command) -> Vec<&clap::Command> {
    let mut subcommands = Vec::new();
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        subcommands.push(subcommand);
        subcommands.extend(all_subcommands(subcommand));
    }
    subcommands
}

/// Writes one page with a section for each command, so that there is a single file to install.
fn write_man_page(page: &mut Vec<u8>) -> io::Result<()> {
    let root = command_line();
    let top = Man::new(root.clone());
    top.render_title(page)?;
    top.render_name_section(page)?;
    top.render_synopsis_section(page)?;
    for command in all_subcommands(&root) {
        let man = Man::new(command.clone());
        let mut sections = Vec::new();
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        let name = command.get_bin_name().unwrap_or_default().to_uppercase();
        Roff::new().control("SH", [name.as_str()]).to_writer(page)?;
        // The headings of the command's own page become paragraph breaks.
        for line in String::from_utf8_lossy(&sections).lines() {
            page.extend(if line.starts_with(".SH") { ".PP" } else { line }.bytes().chain(*b"\n"));
        }
    }
    top.render_extra_section(page)
}
