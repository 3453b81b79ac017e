//! The arguments that several commands share. Their doc comments are the text of `--help`.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::data::Time;
use crate::error::{Error, Result};
use crate::formats::Format;
use crate::session::{ScriptFile, Settings};
use crate::storage::STANDARD_INPUT;

pub const MAX_THREADS: u16 = 1024;

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct ScriptArguments {
    /// The script's file, or - for standard input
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
    /// The time that `now()` and `today()` use, such as 2024-03-09T14:30:00Z [default: the start of the run]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| text.parse::<Time>().map_err(|error| error.to_string()))]
    pub now: Option<Time>,
    /// The number of threads [default: one per core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=i64::from(MAX_THREADS)))]
    pub threads: Option<u16>,
    /// The largest input for one map task, such as 1, 64k or 128M [default: 8M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub split_size: Option<u64>,
    /// The memory limit; data that does not fit goes to disk [default: half of the machine's memory]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<u64>,
    /// Shuffle every row, with no combiner
    #[arg(long)]
    pub no_combiner: bool,
    /// Run the plan as it was written
    #[arg(long)]
    pub no_optimize: bool,
}

impl ScriptArguments {
    pub fn is_standard_input(&self) -> bool {
        self.file.as_ref().is_some_and(|file| file.as_os_str() == STANDARD_INPUT)
    }

    pub fn read(&self) -> Result<ScriptFile> {
        match &self.file {
            Some(_) if self.is_standard_input() => ScriptFile::read_standard_input(),
            Some(path) => ScriptFile::read(path),
            None => {
                let text = self.text.clone().unwrap_or_default();
                if text.ends_with(".mr") && Path::new(&text).is_file() {
                    return Err(Error::new("-e takes the script itself, not the name of its file")
                        .with_help("leave out -e"));
                }
                Ok(ScriptFile { name: "-e".into(), path: None, text })
            }
        }
    }
}

impl EngineArguments {
    pub fn settings(&self) -> Settings {
        let default = Settings::default();
        Settings {
            threads: self.threads.map_or(default.threads, usize::from),
            split_size: self.split_size.unwrap_or(default.split_size),
            memory: self.memory.map_or(default.memory, to_usize),
            combiner: !self.no_combiner,
            optimize: !self.no_optimize,
            parameters: self.parameters.clone(),
            now: self.now,
            ..default
        }
    }
}

/// Accepts the words that may follow `as`.
pub fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::all().map(Format::name))
        .map(|name| Format::named(&name).unwrap_or_default())
}

fn parse_parameter(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as name=value")
}

/// Reads a number of bytes, such as `100`, `64k`, `128MB` or `2GiB`.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    const HELP: &str = "write a whole number of bytes above 0, or a size such as 64k, 128M or 2G";
    let text = text.to_ascii_lowercase();
    let (digits, unit) = text.split_at(text.find(|char: char| !char.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim_end_matches("ib").trim_end_matches('b');
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit).ok_or(HELP)?;
    let count: u64 = digits.parse().map_err(|_| HELP)?;
    count.checked_mul(1024_u64.pow(power as u32)).filter(|&bytes| bytes > 0).ok_or(HELP)
}

/// Converts a size of memory. On a 32-bit machine, a larger size becomes the largest that it has.
pub fn to_usize(bytes: u64) -> usize {
    bytes.try_into().unwrap_or(usize::MAX)
}
