//! Reads the command line. A user may leave out the command `run`, and may ask a script for its help.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};

use super::commands::{Arguments, Command, command_line};
use super::help;
use crate::session::{ScriptFile, Session, Settings};
use crate::wording::{closest_name, escape_controls};

/// Gives the command to do. For wrong usage, `--help` and `--version`, it prints a text and ends the process.
pub fn parse() -> Command {
    let mut words: Vec<_> = std::env::args_os().collect();
    // `mrflow --help job.mr` asks for the help of the script.
    if let [_, option, script] = &words[..]
        && (option == "-h" || option == "--help")
        && !is_command(script)
        && Path::new(script).is_file()
    {
        words.swap(1, 2);
    }
    let leaves_out_run = words.get(1).is_some_and(|word| is_argument_of_run(word));
    if leaves_out_run {
        words.insert(1, "run".into());
    }
    #[cfg(windows)]
    let words = super::windows_shells::read(words);
    let mut error = match Arguments::try_parse_from(&words) {
        Ok(arguments) => return arguments.command.unwrap_or_else(|| Command::Repl(Default::default())),
        Err(error) => error,
    };
    if error.kind() == ErrorKind::DisplayHelp
        && let Some(Command::Run(arguments)) = parse_without_help(&words)
    {
        return Command::ScriptHelp(arguments.script);
    }
    if let Some(tip) = tip(&error, &words, leaves_out_run) {
        let tip = escape_controls(&tip);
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

/// Says how to mend a command line that has one of the usual mistakes.
fn tip(error: &clap::Error, words: &[OsString], leaves_out_run: bool) -> Option<String> {
    let (command, rest) = words.get(1..)?.split_first()?;
    if leaves_out_run && let Some(command) = rest.iter().find(|word| is_command(word)) {
        return Some(format!("write the command first, as in 'mrflow {} …'", command.display()));
    }
    if error.kind() == ErrorKind::InvalidSubcommand {
        let word = command.to_str().filter(|word| !is_command(command) && closest_command(word).is_none())?;
        let whole_name = words[1..].join(OsStr::new(" "));
        return if Path::new(&whole_name).is_file() {
            Some(format!("a name with spaces needs quotes, as in 'mrflow \"{}\"'", whole_name.display()))
        } else {
            help::topics().contains(&word.into()).then(|| format!("'mrflow help {word}' explains this word"))
        };
    }
    if command != "run" {
        return None;
    }
    let unknown = error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument);
    let unknown = unknown.map(ContextValue::to_string).unwrap_or_default();
    if let Some(name) = parameter_named_by(&unknown, rest) {
        return Some(format!(
            "to give a value to a parameter, write '-p {name}=VALUE', with no space around '='"
        ));
    }
    // Without quotes, the shell cuts the script into words. The second of them is then taken for a file.
    let is_option = |word: &OsString| word.as_encoded_bytes().starts_with(b"-");
    let is_cut = rest.windows(3).any(|three| three[0] == "-e" && !is_option(&three[2]));
    is_cut.then(|| {
        r#"put the whole script after -e in quotes, as in: mrflow -e "load 'book.txt' | split | count""#
            .into()
    })
}

/// The `param` that an unknown word was meant to set, as in `job.mr n=3`, `job.mr --n 3` or `job.mr -p n 3`.
fn parameter_named_by<'a>(unknown: &'a str, words: &'a [OsString]) -> Option<&'a str> {
    let after_option = words.windows(3).find(|three| three[0] == "-p" && three[2] == unknown);
    let written = after_option.and_then(|three| three[1].to_str()).filter(|word| !word.contains('='));
    let name = written.unwrap_or(unknown).trim_start_matches('-').split('=').next()?;
    // A pipe is not read, because that could wait for ever.
    let path = words.iter().map(Path::new).find(|path| path.is_file())?;
    let script = ScriptFile::read(path).ok()?;
    let mut session = Session::new(Settings::default()).ok()?;
    session.name_next_script(&script.name, Some(path));
    session.parameters(&script.text).ok()?.iter().any(|parameter| parameter.name == name).then_some(name)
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
