//! `mrflow trace`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::RangedU64ValueParser;

use super::arguments::{EngineArguments, ScriptArguments};
use super::diagnostics::print_message;
use super::explain::plan_statements;
use super::printer::print;
use super::run::with_script;
use crate::error::{Error, Result, Stop};
use crate::plan::Plan;
use crate::session::Session;
use crate::storage::ExitDelay;
use crate::teach::{
    MAX_MAPPERS, MAX_REDUCERS, MAX_TRACED_ROWS, PAGE_START, TraceOptions, cost_text, trace_page, trace_text,
};
use crate::wording::escape_controls;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    script: ScriptArguments,
    #[command(flatten)]
    options: Options,
}

// The REPL's `:trace` has these options too.
#[derive(clap::Args)]
// A trace chooses its own tasks, so these options do not apply.
#[command(
    mut_arg("threads", |argument| argument.hide(true)),
    mut_arg("memory", |argument| argument.hide(true)),
    mut_arg("split_size", |argument| argument.hide(true))
)]
pub struct Options {
    /// Write a web page that shows one step at a time, instead of text
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Measure what each job shuffles on all the data, instead of showing rows
    #[arg(long, conflicts_with_all = [
        "html", "mappers", "key", "rows", "all", "naive_combiner", "naive_partitioner", "fail_task", "fail_reducer", "slow_task",
    ])]
    pub cost: bool,
    /// The number of mappers for each input [default: one per file, or two for a single file]
    #[arg(long, value_name = "N", value_parser = from_one_to(MAX_MAPPERS))]
    mappers: Option<usize>,
    /// The number of reducers for each job that has no `partition` of its own [default: 1]
    #[arg(long, value_name = "N", value_parser = from_one_to(MAX_REDUCERS))]
    reducers: Option<usize>,
    /// Show only the records, pairs and rows of this key
    #[arg(long, value_name = "K", allow_hyphen_values = true)]
    key: Option<String>,
    /// The most rows to read from each input
    #[arg(long, value_name = "N", default_value_t = TraceOptions::default().rows, value_parser = from_one_to(MAX_TRACED_ROWS))]
    rows: usize,
    /// Print every item of long lists
    #[arg(long)]
    all: bool,
    /// Use the reducer as the combiner, and show the right answer beside each wrong one
    #[arg(long, conflicts_with = "no_combiner")]
    naive_combiner: bool,
    /// Split keys between reducers, and show the right answer beside each partial one
    #[arg(long, conflicts_with = "naive_combiner")]
    naive_partitioner: bool,
    /// Let a mapper of the first job fail halfway and run again [default: mapper 0]
    #[arg(long, value_name = "MAPPER", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    fail_task: Option<usize>,
    /// Let a reducer of the first shuffle fail halfway and run again [default: reducer 0]
    #[arg(long, value_name = "REDUCER", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    fail_reducer: Option<usize>,
    /// Make a mapper of the first job a straggler, and show speculative execution [default: mapper 0]
    #[arg(long, value_name = "MAPPER", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    // The timeline has no place for a second attempt.
    #[arg(conflicts_with_all = ["fail_task", "fail_reducer"])]
    slow_task: Option<usize>,
    #[command(flatten)]
    pub engine: EngineArguments,
}

fn from_one_to(max: usize) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=max as u64)
}

pub fn main(Arguments { script, options }: &Arguments) -> u8 {
    with_script(script, &options.engine, |session, script| {
        let plans = plan_statements(session, script)?;
        options.show(session, &script.text, plans)
    })
}

impl Options {
    /// Prints the trace of these statements of `script`, or writes its page.
    pub fn show(&self, session: &Session, script: &str, plans: Vec<Plan>) -> Result<(), Stop> {
        if let Some(path) = &self.html {
            check_replaceable(path)?;
            return Ok(write_page(path, &trace_page(session, script, plans, &self.trace_options())?)?);
        }
        self.write_text(session, plans, print)
    }

    /// Passes the text of each statement's trace to `print`.
    pub fn write_text(
        &self,
        session: &Session,
        plans: Vec<Plan>,
        mut print: impl FnMut(String) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let options = self.trace_options();
        let count = plans.len();
        for (number, plan) in (1..).zip(plans) {
            if count > 1 {
                let gap = if number > 1 { "\n" } else { "" };
                print(format!("{gap}Statement {number} of {count}\n\n"))?;
            }
            print(if self.cost {
                cost_text(session, plan, self.reducers)?
            } else {
                trace_text(session, plan, &options)?
            })?;
        }
        Ok(())
    }

    pub fn trace_options(&self) -> TraceOptions {
        TraceOptions {
            mappers: self.mappers,
            reducers: self.reducers,
            rows: self.rows,
            key: self.key.clone(),
            all: self.all,
            no_combiner: self.engine.no_combiner,
            no_optimize: self.engine.no_optimize,
            naive_combiner: self.naive_combiner,
            naive_partitioner: self.naive_partitioner,
            fail_task: self.fail_task,
            fail_reducer: self.fail_reducer,
            slow_task: self.slow_task,
        }
    }
}

fn write_page(path: &Path, page: &str) -> Result<()> {
    // A signal must not leave half a page. The wait has a limit, because the path may be a pipe.
    let _delay = ExitDelay::at_most(Duration::from_millis(50));
    std::fs::write(path, page).map_err(|error| {
        Error::new(format!("cannot write {}: {error}", path.display()))
            .with_help("name a file in a folder that exists")
    })?;
    let name = escape_controls(&path.display().to_string());
    print_message(&format!("wrote {name}; open it in a browser"));
    Ok(())
}

/// Refuses to replace any file but an earlier page, so that a mistake like `--html count.mr` destroys nothing.
fn check_replaceable(path: &Path) -> Result<()> {
    if !path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0) {
        return Ok(());
    }
    let mut start = [0; PAGE_START.len()];
    let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    if read.is_ok() && start == PAGE_START.as_bytes() {
        return Ok(());
    }
    Err(Error::new(format!("{} exists, and is not a page that `trace` wrote", path.display()))
        .with_help("choose another name, or remove that file first"))
}
