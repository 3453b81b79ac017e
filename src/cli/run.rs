//! `mrflow run`.

use super::arguments::{EngineArguments, ScriptArguments, format_parser};
use super::cluster::ClusterArguments;
use super::diagnostics::{FAILURE, Reporter, SUCCESS, WRONG_USAGE, print_message};
use super::history_entry::HistoryEntry;
use super::peek;
use super::preview::format_count;
use super::printer::Printer;
use super::progress::Progress;
use super::signals::cancel_on_signal;
use super::waiting::explain_long_wait;
use crate::engine::{Counters, Observer, UserCounter};
use crate::error::{Result, Stop};
use crate::formats::Format;
use crate::session::{ScriptFile, Session, StatementSummary};
use crate::wording::escape_controls;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub script: ScriptArguments,
    #[command(flatten)]
    engine: EngineArguments,
    /// Print rows in this format, as `store "-"` does
    #[arg(long, value_name = "FORMAT", value_parser = format_parser())]
    to: Option<Format>,
    /// Print Hadoop's counters on stderr afterwards
    #[arg(long)]
    counters: bool,
    /// Before each statement runs, show a few rows after each of its stages, on stderr
    #[arg(long)]
    peek: bool,
    /// Do not record this run in the job history
    #[arg(long)]
    no_history: bool,
    /// Show no progress bar and no summary
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    cluster: ClusterArguments,
    /// Whether the rows are for a person to read, even in a pipe.
    #[arg(skip)]
    is_report: bool,
}

impl Arguments {
    /// The arguments for a script that another command has written, and whose rows are a report.
    pub fn for_report(text: String, engine: EngineArguments, to: Option<Format>) -> Self {
        let script = ScriptArguments { file: None, text: Some(text) };
        let cluster = ClusterArguments::default();
        Self {
            script,
            engine,
            to,
            counters: false,
            peek: false,
            no_history: true,
            quiet: false,
            cluster,
            is_report: true,
        }
    }
}

/// Reads the script, does `work` on it, reports any error, and gives the exit status.
pub fn with_script(
    script: &ScriptArguments,
    engine: &EngineArguments,
    work: impl FnOnce(&mut Session, &ScriptFile) -> Result<(), Stop>,
) -> u8 {
    let (mut session, script) = match prepare(script, engine) {
        Ok(prepared) => prepared,
        Err(error) => return Reporter::WITHOUT_SCRIPT.report_last(&error, WRONG_USAGE),
    };
    match work(&mut session, &script) {
        Ok(()) | Err(Stop::Enough) => SUCCESS,
        Err(Stop::Failed(error)) => Reporter::new(&session).report_last(&error, FAILURE),
    }
}

/// As [`open_script`], and checks the names after `-p`.
pub fn prepare(script: &ScriptArguments, engine: &EngineArguments) -> Result<(Session, ScriptFile)> {
    let (session, script) = open_script(script, engine)?;
    session.check_parameters(&script.text)?;
    Ok((session, script))
}

/// Reads the script, and makes a session for it.
pub fn open_script(script: &ScriptArguments, engine: &EngineArguments) -> Result<(Session, ScriptFile)> {
    let is_standard_input = script.is_standard_input();
    let script = script.read()?;
    let mut session = Session::new(engine.settings())?;
    session.planner().script_is_standard_input = is_standard_input;
    session.name_next_script(&script.name, script.path.as_deref());
    super::allocator::keep_near(session.host().memory.limit);
    cancel_on_signal(session.cancel_flag());
    Ok((session, script))
}

pub fn run(arguments: &Arguments) -> u8 {
    with_script(&arguments.script, &arguments.engine, |session, script| {
        arguments.cluster.use_cluster_if_given(session)?;
        let progress = if arguments.quiet { None } else { Progress::new() };
        let progress_observer = progress.as_ref().map(|progress| progress as &dyn Observer);
        let mut printer = Printer::new(progress.as_ref());
        printer.format = arguments.to;
        printer.prints_tables |= arguments.is_report;
        if progress.is_some() {
            explain_long_wait(session.host().files.clone());
        }
        let is_history_off = std::env::var_os("MRFLOW_NO_HISTORY").is_some_and(|value| !value.is_empty());
        let mut history_entry = None;
        if !arguments.no_history && !is_history_off {
            history_entry = Some(HistoryEntry::start(script, session, &printer));
        }
        let outcome = if arguments.peek {
            peek::run(session, &script.text, &mut printer, progress_observer)
        } else {
            session.expect_last_script();
            session.run_with(&script.text, &mut printer, progress_observer)
        };
        if let Some(entry) = history_entry {
            entry.finish(&outcome, session);
        }
        let summaries = printer.take_summaries();
        for summary in summaries.iter().filter(|summary| summary.succeeded) {
            let reporter = Reporter::new(session);
            for warning in &summary.warnings {
                reporter.warn(warning);
            }
            for dropped_by_try in &summary.report.dropped {
                reporter.warn_of_dropped_rows(dropped_by_try);
            }
            // Like the progress bar, this line is only for a person at a terminal, and `--quiet` hides it.
            if progress.is_some() {
                report_store(summary);
            }
        }
        outcome?;
        if arguments.counters {
            let counters: Counters = summaries.iter().map(|summary| summary.report.counters()).sum();
            for (counter, amount) in counters.iter() {
                print_message(&format!("{}={amount}", counter.name()));
            }
            for (name, amount) in
                UserCounter::totals(summaries.iter().flat_map(|summary| &summary.report.user_counters))
            {
                print_message(&format!("{}={amount}", escape_controls(&name)));
            }
        }
        Ok(())
    })
}

/// Says what a statement stored, if it stored anything.
pub fn report_store(summary: &StatementSummary) {
    if let Some((path, files)) = &summary.stored {
        let rows = format_count(summary.rows, "row");
        let files = format_count(*files, "file");
        print_message(&format!("stored {rows} in {} ({files})", escape_controls(path)));
    }
}
