//! `mrflow describe`.

use super::arguments::{EngineArguments, format_parser};
use super::diagnostics::print_message;
use super::run;
use crate::formats::Format;
use crate::storage::STANDARD_INPUT;

#[derive(clap::Args)]
pub struct Arguments {
    /// A file, a folder, a pattern, or - for standard input
    #[arg(value_name = "FILE")]
    path: String,
    /// The format of the input, if its name does not show it
    #[arg(long = "as", value_name = "FORMAT", value_parser = format_parser())]
    format: Option<Format>,
    /// Options of `load`, written as in a script, such as 'skip = 2, separator = ";"'
    #[arg(long = "with", value_name = "OPTIONS")]
    options: Vec<String>,
    /// Print the description in this format
    #[arg(long, value_name = "FORMAT", value_parser = format_parser())]
    to: Option<Format>,
    #[command(flatten)]
    engine: EngineArguments,
}

pub fn main(arguments: Arguments) -> u8 {
    let Arguments { path, format, options, to, mut engine } = arguments;
    if path == STANDARD_INPUT && format.is_none() {
        print_message(
            "standard input has no name that shows its format; for a table, add `--as csv` or `--as jsonl`",
        );
    }
    // The path is a parameter, so no character of it can be read as code.
    engine.parameters.push(("FILE".into(), path));
    let format = format.map_or(String::new(), |format| format!(" as {}", format.name()));
    let options = if options.is_empty() { String::new() } else { format!(" with {}", options.join(", ")) };
    let script = format!("param FILE = \"\"; load FILE{format}{options} | describe");
    run::run(&run::Arguments::for_report(script, engine, to))
}
