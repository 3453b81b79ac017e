//! The command line. Its doc comments are the text of `--help`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand};

use super::{cluster, explain, grade, history, learn, manual, repl, run, trace};
use crate::error::{Error, Result};
use crate::session::Settings;
use crate::syntax::MAX_SCRIPT_BYTES;

/// A MapReduce scripting language
#[derive(Parser)]
#[command(
    name = "mrflow",
    version,
    after_help = "Example:\n  mrflow run -e 'load \"book.txt\" | split | count | top 10 by count'\n\n\
                  New to MapReduce? `mrflow learn` has a course of exercises."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a script
    Run(run::Arguments),
    /// Find a script's mistakes without running it
    Check {
        #[command(flatten)]
        script: ScriptArguments,
        #[command(flatten)]
        engine: EngineArguments,
    },
    /// Show a script's plan, what the optimizer made of it, and its jobs
    Explain(explain::Arguments),
    /// Follow real rows through map, combine, shuffle and reduce
    Trace(trace::Arguments),
    /// List earlier runs, or show one
    History(history::Arguments),
    /// Run scripts against expected rows
    Test(grade::Arguments),
    /// Do the course's exercises
    Learn(learn::Arguments),
    /// Explore data line by line (the default)
    Repl(repl::Arguments),
    #[command(flatten)]
    Manual(manual::Command),
    #[command(hide = true)]
    Task(cluster::TaskArguments),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct ScriptArguments {
    /// The script's file
    pub file: Option<PathBuf>,
    /// The script itself
    #[arg(short = 'e', value_name = "SCRIPT", allow_hyphen_values = true)]
    pub text: Option<String>,
}

#[derive(Args, Default)]
pub struct EngineArguments {
    /// Give a value to one of the script's `param`s
    #[arg(short = 'p', long = "param", value_name = "NAME=VALUE", value_parser = parse_parameter)]
    pub parameters: Vec<(String, String)>,
    /// The number of threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// The input for each map task, such as 1, 64k or 128M [default: 8M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub split_size: Option<u64>,
    /// The memory to stay within by using disk [default: half of what there is]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<u64>,
    /// Shuffle every row, with no combiner
    #[arg(long)]
    pub no_combiner: bool,
    /// Run the plan as it was written
    #[arg(long)]
    pub no_optimize: bool,
}

/// A script, and what messages call it.
pub struct Script {
    pub name: String,
    pub text: String,
}

impl ScriptArguments {
    pub fn read(&self) -> Result<Script> {
        match &self.file {
            Some(path) => Script::read(path),
            None => Ok(Script { name: "-e".into(), text: self.text.clone().unwrap_or_default() }),
        }
    }
}

impl Script {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let text = File::open(path).and_then(read_script);
        let text = text.map_err(|error| {
            Error::new(format!("cannot read the script {name}: {error}")).with_help(match error.kind() {
                io::ErrorKind::InvalidData => "save it as UTF-8",
                _ => "name a file that holds a script, or give the script itself after -e",
            })
        })?;
        Ok(Self { name, text })
    }
}

/// Stops just past the limit, so that the parser refuses a huge file and it is not read whole.
fn read_script(file: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.take(MAX_SCRIPT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_SCRIPT_BYTES {
        // The cut may fall inside a character, which is no fault of the file.
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    io::read_to_string(&bytes[..])
}

impl EngineArguments {
    pub fn settings(&self) -> Settings {
        let default = Settings::default();
        Settings {
            threads: self.threads.map_or(default.threads, usize::from),
            split_size: self.split_size.unwrap_or(default.split_size),
            memory: self.memory.map_or(default.memory, |bytes| bytes.try_into().unwrap_or(usize::MAX)),
            combiner: !self.no_combiner,
            optimize: !self.no_optimize,
            parameters: self.parameters.clone(),
            ..default
        }
    }
}

fn parse_parameter(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as name=value")
}

pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_lowercase();
    let (digits, unit) = text.split_at(text.find(|char: char| !char.is_ascii_digit()).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|known| *known == unit.trim_end_matches("ib").trim_end_matches('b'));
    let bytes =
        digits.parse::<u64>().ok().zip(power).and_then(|(count, power)| count.checked_mul(1 << (10 * power)));
    bytes
        .filter(|&bytes| bytes > 0)
        .ok_or("write a whole number of bytes above 0, or a size such as 64k, 128M or 2G")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_script_is_refused_for_its_length_wherever_it_is_cut() {
        for start in ["", "#", "##"] {
            let script = read_script(format!("{start}{}", "词".repeat(MAX_SCRIPT_BYTES)).as_bytes()).unwrap();
            assert_eq!(
                crate::syntax::parse(&script, 0).unwrap_err().message,
                "the script is longer than 1 MiB"
            );
        }
    }
}
