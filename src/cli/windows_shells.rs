//! Makes up for two things that cmd.exe and Windows PowerShell do differently from the shells of Unix:
//! they treat quotes in another way, and they leave patterns such as `*.mr` to the program.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{ArgAction, CommandFactory};
use windows_sys::Win32::System::Environment::GetCommandLineW;

use super::commands::Arguments;
use super::diagnostics::{Reporter, WRONG_USAGE};
use crate::error::{Error, Result};
use crate::storage::LocalFileSystem;
use crate::storage::paths::expand;

/// This form works in cmd.exe and in PowerShell.
const HELP_QUOTES: &str = "\
put double quotes around the script, and only single quotes inside it:
    mrflow -e \"load 'book.txt' | split | count\"
or save the script in a file, and run `mrflow job.mr`";

/// Gives the words as a shell of Unix would have passed them. If it cannot, it says why and ends the process.
pub fn read(words: Vec<OsString>) -> Vec<OsString> {
    check_quotes(&words).and_then(|()| expand_patterns(words)).unwrap_or_else(|error| {
        Reporter::WITHOUT_SCRIPT.report(&error);
        std::process::exit(WRONG_USAGE.into())
    })
}

/// Refuses a script after `-e` that the shell has damaged. Such a script could even run, and give a wrong
/// result: `"1"` is a text, but `1` is a number.
fn check_quotes(words: &[OsString]) -> Result<()> {
    let Some(pair) = words.windows(2).find(|pair| pair[0] == "-e") else { return Ok(()) };
    let (script, line) = (pair[1].to_string_lossy(), line_as_typed());
    let problem = if is_in_single_quotes(&script, &line) {
        "cmd.exe does not understand single quotes around the script after -e"
    } else if has_lost_quotes(&script, &line) || has_halved_quotes(&script, &line) {
        "the shell has removed the double quotes inside the script after -e"
    } else {
        return Ok(());
    };
    Err(Error::new(problem).with_help(HELP_QUOTES))
}

/// The closing quote is missing if the shell has cut the script at a space or a `|`. After a double quote, a
/// single quote belongs to the script, as in `-e "'some text'"`.
fn is_in_single_quotes(script: &str, line: &str) -> bool {
    let is_one_text =
        script.strip_prefix('\'').is_some_and(|rest| !rest.trim_end_matches('\'').contains('\''));
    let start = script.split('"').next().unwrap_or_default();
    is_one_text && !line.contains(&format!(" \"{start}"))
}

/// Whether the line has a quote in a place where the script has none.
fn has_lost_quotes(script: &str, line: &str) -> bool {
    let without_quotes = line.replace('"', "");
    script.split('"').any(|piece| !line.contains(piece) && without_quotes.contains(piece))
}

/// Windows reads `""` as one quote, which would turn the two empty texts of `["", ""]` into one text.
/// So only a quote that was typed as `\"` is certain.
fn has_halved_quotes(script: &str, line: &str) -> bool {
    script.matches('"').count() > line.matches("\\\"").count()
}

/// A program on Windows gets its arguments as one line, which still has the quotes.
fn line_as_typed() -> String {
    // SAFETY: the line ends with a zero, and it stays unchanged for as long as the process lives.
    let units = unsafe {
        let start = GetCommandLineW();
        std::slice::from_raw_parts(start, (0..).take_while(|&index| *start.add(index) != 0).count())
    };
    String::from_utf16_lossy(units)
}

/// Replaces each pattern with the paths that it matches, wherever a command takes a list of paths.
fn expand_patterns(words: Vec<OsString>) -> Result<Vec<OsString>> {
    let listed = listed_paths(&words);
    let mut expanded = Vec::new();
    for word in words {
        match word.to_str().filter(|_| listed.contains(&word)) {
            Some(path) => {
                expanded.extend(expand(&LocalFileSystem::default(), path)?.into_iter().map(OsString::from));
            }
            None => expanded.push(word),
        }
    }
    Ok(expanded)
}

fn listed_paths(words: &[OsString]) -> Vec<OsString> {
    let root = Arguments::command();
    let Ok(matches) = root.clone().try_get_matches_from(words) else { return Vec::new() };
    let Some((name, matches)) = matches.subcommand() else { return Vec::new() };
    let positionals = root.find_subcommand(name).into_iter().flat_map(clap::Command::get_positionals);
    let lists = positionals.filter(|argument| matches!(argument.get_action(), ArgAction::Append));
    let paths = lists.filter_map(|list| matches.try_get_many::<PathBuf>(list.get_id().as_str()).ok()?);
    paths.flatten().map(OsString::from).collect()
}
