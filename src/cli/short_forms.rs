//! Reads the command line. A user may leave out the command `run`, and may ask a script for its help.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};

use super::commands::{Arguments, Command, command_line};
use crate::session::ScriptFile;
use crate::wording::closest_name;

/// Gives the command to do. For wrong usage, `--help` and `--version`, it prints a text and ends the process.
pub fn parse() -> Command {
    let mut words: Vec<_> = std::env::args_os().collect();
    let leaves_out_run = words.get(1).is_some_and(|word| is_argument_of_run(word));
    if leaves_out_run {
        words.insert(1, "run".into());
    }
    let mut error = match Arguments::try_parse_from(&words) {
        Ok(arguments) => return arguments.command.unwrap_or_else(|| Command::Repl(Default::default())),
        Err(error) => error,
    };
    if error.kind() == ErrorKind::DisplayHelp
        && let Some(Command::Run(arguments)) = parse_without_help(&words)
    {
        return Command::ScriptHelp(arguments.script);
    }
    if leaves_out_run && let Some(command) = words[2..].iter().find(|word| is_command(word)) {
        let tip = format!("write the command first, as in 'mrflow {} …'", command.display());
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    // clap's own search misses short words, such as `rnu`.
    if error.kind() == ErrorKind::InvalidSubcommand
        && !is_command(&words[1])
        && let Some(command) = closest_command(&words[1].to_string_lossy())
    {
        error.insert(ContextKind::SuggestedSubcommand, ContextValue::String(command));
    }
    error.exit()
}

/// Parses the words as if `--help` were an ordinary option of `run`. This succeeds only if they name a script.
fn parse_without_help(words: &[OsString]) -> Option<Command> {
    let flag = Arg::new("help").short('h').long("help").action(ArgAction::Count);
    let command = Arguments::command().mut_subcommand("run", |run| run.disable_help_flag(true).arg(flag));
    Arguments::from_arg_matches(&command.try_get_matches_from(words).ok()?).ok()?.command
}

/// Whether the first word after `mrflow` is a script or an option of `run`.
fn is_argument_of_run(word: &OsStr) -> bool {
    let Some(text) = word.to_str() else { return true };
    let is_own_option = ["-h", "-V"].contains(&text) || closest_name(text, ["--help", "--version"]).is_some();
    if is_command(word) || text.starts_with('-') && is_own_option {
        return false;
    }
    let path = Path::new(word);
    let is_plain_word = text.chars().all(|char| char.is_ascii_alphabetic());
    if !is_plain_word || path.is_file() || path.with_extension("mr").is_file() {
        return true;
    }
    // There is no such file, so the word is a mistyped command or a mistyped script.
    closest_command(text).is_none() && ScriptFile::neighbour(path).is_some()
}

fn closest_command(word: &str) -> Option<String> {
    closest_name(word, command_line().get_subcommands().map(clap::Command::get_name)).map(String::from)
}

fn is_command(word: &OsStr) -> bool {
    Arguments::command().find_subcommand(word).is_some()
}
