//! `mrflow help`. It explains the commands and the formats, and all that the REPL's `:help` knows.

use std::path::Path;

use clap::CommandFactory;
use console::style;

use super::arguments::ScriptArguments;
use super::commands::{self, all_subcommands, command_line};
use super::diagnostics::{Reporter, WRONG_USAGE, exit_status};
use super::printer::print;
use super::{repl, script_help};
use crate::error::Error;
use crate::formats::Format;
use crate::wording::{did_you_mean, wrap};

const HELP_COMMAND: &str = "mrflow help";

#[derive(clap::Args)]
pub struct Arguments {
    /// A command, stage, function, format or term; or a name and then the script that defines it [default: list them]
    #[arg(value_name = "WORD")]
    words: Vec<String>,
}

pub fn main(Arguments { words }: &Arguments) -> u8 {
    let (script, name) = match &words[..] {
        [] => return exit_status(print(overview())),
        // The script may also come before the name.
        [script, name] if is_script(script) && !is_script(name) => (script, std::slice::from_ref(name)),
        [name @ .., script] => (script, name),
    };
    let topic = words.join(" ");
    let found = sections(&topic);
    if !found.is_empty() {
        return exit_status(print(found.join("\n")));
    }
    if is_script(script) {
        let script = ScriptArguments { file: Some(script.into()), text: None };
        let name = name.join(" ");
        return match &*name {
            "" => script_help::show_definitions(None, &script, Vec::new()),
            _ => script_help::show_definitions(Some(&name), &script, sections(&name)),
        };
    }
    let help = did_you_mean(&topic, topics().iter().map(String::as_str)).unwrap_or_else(|| {
        "`mrflow help` lists them; for a `fn` of your own, add its script, as in `mrflow help big job.mr`"
            .into()
    });
    let error = Error::new(format!("there is no command, stage, function, format or term `{topic}`"));
    Reporter::WITHOUT_SCRIPT.report_last(&error.with_help(help), WRONG_USAGE)
}

fn is_script(word: &str) -> bool {
    Path::new(word).is_file() || word.ends_with(".mr")
}

/// Every name that has help.
pub fn topics() -> Vec<String> {
    let mut topics = command_names();
    topics.extend(repl::help::topics().chain(Format::all().map(Format::name)).map(String::from));
    topics
}

/// Explains everything that has this name. For example, `describe` is both a command and a stage.
fn sections(name: &str) -> Vec<String> {
    let name = &name.trim_end_matches("()").to_lowercase();
    let mut sections = Vec::new();
    if command_names().iter().any(|command| command == name) {
        sections.push(command_help(name));
    }
    sections.extend(repl::help::sections(name, HELP_COMMAND));
    sections.extend(Format::named(name).map(format_help));
    sections
}

fn overview() -> String {
    let formats: Vec<_> = Format::all().map(Format::name).collect();
    format!(
        "{}\n{}\n{} {}\n\n`{HELP_COMMAND} WORD` explains each of these, and terms such as skew.\n",
        command_help(""),
        repl::help::index(),
        style("Formats").bold(),
        formats.join(" ")
    )
}

/// The words after `mrflow` for each command, such as `history show`.
fn command_names() -> Vec<String> {
    let root = command_line();
    let names = all_subcommands(&root).into_iter().filter_map(|command| command.get_bin_name());
    names.map(|name| name.trim_start_matches("mrflow ").into()).collect()
}

/// What `--help` prints after these words. clap gives that text as an error.
fn command_help(name: &str) -> String {
    let words = ["mrflow"].into_iter().chain(name.split_whitespace()).chain(["--help"]);
    let text = commands::Arguments::command().try_get_matches_from(words).err().map(|help| help.render());
    let text = text.unwrap_or_default();
    if console::colors_enabled() { text.ansi().to_string() } else { text.to_string() }
}

fn format_help(format: Format) -> String {
    const WIDTH: usize = 80;
    let properties = format.properties();
    let name = format.name();
    let endings = |extensions: &[&str]| format!(".{}", extensions.join(" .")).replace(' ', ", ");
    let options = |own: &[&str], common: &str| [own, &[common]].concat().join(", ");
    let mut sentences = vec![match properties.extensions {
        [] => "A file format.".into(),
        known => {
            format!("A file format. Without `as`, it is chosen for a name that ends in {}.", endings(known))
        }
    }];
    if !properties.load_extensions.is_empty() {
        sentences.push(format!("`load` also reads {}.", endings(properties.load_extensions)));
    }
    // A format that cannot be loaded has no options for `load`.
    let is_loadable = !properties.load_options.is_empty();
    if is_loadable {
        sentences.push(format!("Options of `load`: {}.", options(properties.load_options, "types")));
    }
    sentences
        .push(format!("Options of `store`: {}.", options(properties.store_options, "compression, types")));

    let load = if is_loadable { format!("load PATH as {name}\n") } else { String::new() };
    let mut text = format!("{}\n", style(format!("{load}| store PATH as {name}")).bold());
    for line in sentences.iter().flat_map(|sentence| wrap(sentence.split(' '), WIDTH)) {
        text += &format!("  {line}\n");
    }
    text + &format!("  See `{HELP_COMMAND} {}`.\n", if is_loadable { "load" } else { "store" })
}
