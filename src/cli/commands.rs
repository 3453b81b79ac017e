//! The list of commands, whose doc comments are the text of `--help`, the completions and the man page.

use std::io;

use clap::builder::PossibleValuesParser;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::Roff;

use super::arguments::{EngineArguments, ScriptArguments};
use super::printer::print;
use super::{check, describe, explain, fmt, grade, help, history, learn, lsp, run, test, trace};
use crate::error::{Error, Stop};

const USAGE: &str = "\
mrflow [COMMAND]
       mrflow [OPTIONS] <FILE>
       mrflow [OPTIONS] -e <SCRIPT>";

const AFTER_HELP: &str = r#"Before a script, you may leave out the command `run`. The options are those of `run`.

Examples:
  mrflow -e "load 'book.txt' | split | count | top 10 by count"
  mrflow job.mr -p limit=10
  mrflow job.mr --help
  mrflow help split

New to MapReduce? `mrflow learn` has a course of exercises."#;

/// A MapReduce scripting language
#[derive(Parser)]
#[command(name = "mrflow", bin_name = "mrflow", version, override_usage = USAGE, after_help = AFTER_HELP, disable_help_subcommand = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a script
    Run(run::Arguments),
    /// Show the fields of a file, with their types and a summary of their values
    Describe(describe::Arguments),
    /// Find a script's mistakes without running it
    Check(check::Arguments),
    /// Rewrite scripts in the standard style
    Fmt(fmt::Arguments),
    /// Show a script's plan, what the optimizer made of it, and its jobs
    Explain(explain::Arguments),
    /// Follow real rows through map, combine, shuffle and reduce
    Trace(trace::Arguments),
    /// List earlier runs, or show one
    History(history::Arguments),
    /// Run scripts against expected rows
    Test(test::Arguments),
    /// Mark the submissions for an assignment
    Grade(grade::Arguments),
    /// Take the course, or work on an assignment
    Learn(learn::Arguments),
    /// Explore data line by line (the default)
    Repl(EngineArguments),
    /// Start the language server, for an editor
    Lsp(lsp::Arguments),
    /// Explain a command, a stage, a function, a format or a term
    Help(help::Arguments),
    /// `run` with a script and `--help`.
    #[command(skip)]
    ScriptHelp(ScriptArguments),
    /// Print a script that makes a shell complete mrflow's commands and options
    Completions {
        /// The shell to write it for
        shell: Shell,
    },
    /// Print the man page
    Man,
    #[command(hide = true)]
    Task,
}

/// The command line as users see it. The help, the completions, the man page and the book all show this.
pub fn command_line() -> clap::Command {
    let mut shown = visible_commands();
    shown.build();
    shown
}

fn visible_commands() -> clap::Command {
    let root = Arguments::command();
    // clap_complete would offer hidden commands too, and clap cannot remove a command. So this copies the others.
    clap::Command::new("mrflow")
        .version(env!("CARGO_PKG_VERSION"))
        .about(root.get_about().cloned().unwrap_or_default())
        .override_usage(USAGE)
        .after_help(AFTER_HELP)
        .disable_help_subcommand(true)
        .subcommands(root.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}

pub fn print_completions(shell: Shell) -> Result<(), Stop> {
    // The options of `run` may also follow `mrflow` itself.
    let root = visible_commands();
    let run = root.find_subcommand("run").into_iter().flat_map(clap::Command::get_arguments);
    let options: Vec<_> = run.filter(|argument| !argument.is_positional()).cloned().collect();
    // A shell would read a topic such as `*` as code.
    let mut topics = help::topics();
    topics.retain(|topic| topic.chars().all(|char| char.is_ascii_alphanumeric() || char == '_'));
    topics.sort();
    topics.dedup();
    // clap takes only names that live as long as the program.
    let topics = topics.into_iter().map(|topic| &*topic.leak());
    let offer_topics = |words: clap::Arg| words.value_parser(PossibleValuesParser::new(topics));
    let mut root = root.args(options).mut_subcommand("help", |help| help.mut_arg("words", offer_topics));

    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, "mrflow", &mut script);
    print(script)
}

pub fn print_man_page() -> Result<(), Stop> {
    let mut page = Vec::new();
    write_man_page(&mut page).map_err(|error| Error::new(error.to_string()))?;
    print(page)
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
