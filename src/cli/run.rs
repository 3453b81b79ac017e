//! `mrflow run` and `mrflow check`.

use std::time::Instant;

use super::arguments::{EngineArguments, Script, ScriptArguments};
use super::cluster::ClusterArguments;
use super::diagnostics::{Source, say};
use super::interrupts::cancel_on_interrupt;
use super::printer::Printer;
use super::progress::Progress;
use super::wording::counted;
use super::{FAILED, INTERRUPTED, MISUSED, peek};
use crate::engine::{Counters, Observer};
use crate::error::{Kind, Result, printable};
use crate::session::history::{self, Record};
use crate::session::{Ran, Session};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    script: ScriptArguments,
    #[command(flatten)]
    engine: EngineArguments,
    /// Print Hadoop's counters on stderr afterwards
    #[arg(long)]
    counters: bool,
    /// Before each statement runs, show a few rows after each of its stages, on stderr
    #[arg(long)]
    peek: bool,
    /// Leave this run out of the job history
    #[arg(long)]
    no_history: bool,
    /// Show no progress bar and no summary
    #[arg(long, short)]
    quiet: bool,
    #[command(flatten)]
    cluster: ClusterArguments,
}

/// Reads the script, does `work` on it, and gives the exit status.
pub fn with_script(
    script: &ScriptArguments,
    engine: &EngineArguments,
    work: impl FnOnce(&mut Session, &Script) -> Result<()>,
) -> u8 {
    let prepared = script.read().and_then(|script| {
        let session = Session::new(engine.settings())?;
        session.check_parameters(&script.text).map(|()| (session, script))
    });
    let Ok((mut session, script)) = prepared.inspect_err(|error| Source::NONE.report(error)) else {
        return MISUSED;
    };
    match work(&mut session, &script) {
        Ok(()) => 0,
        Err(error) if error.kind == Kind::Enough => 0,
        Err(error) if error.kind == Kind::Cancelled => {
            say("cancelled");
            INTERRUPTED
        }
        Err(error) => {
            Source { name: &script.name, text: session.source() }.report(&error);
            FAILED
        }
    }
}

pub fn run(arguments: &Arguments) -> u8 {
    with_script(&arguments.script, &arguments.engine, |session, script| {
        cancel_on_interrupt(session);
        arguments.cluster.attach(session)?;
        let progress = if arguments.quiet { None } else { Progress::new() };
        let mut printer = Printer::new(progress.as_ref());
        let (observer, started) =
            (progress.as_ref().map(|progress| progress as &dyn Observer), Instant::now());
        let run = if arguments.peek { peek::run } else { Session::run_with };
        let outcome = run(session, &script.text, &mut printer, observer);
        if !arguments.no_history && std::env::var_os("MRFLOW_NO_HISTORY").is_none_or(|value| value.is_empty())
        {
            // A history that cannot be written is no reason to fail a job, or to trouble its user.
            let _ = history::add(&Record::new(
                &script.name,
                session,
                &printer.statements,
                &outcome,
                started.elapsed(),
            ));
        }
        for ran in &printer.statements {
            summarize(ran, Source { name: &script.name, text: session.source() }, progress.is_some());
        }
        if arguments.counters && outcome.is_ok() {
            say_counters(&printer.statements);
        }
        outcome
    })
}

pub fn check(script: &ScriptArguments, engine: &EngineArguments) -> u8 {
    with_script(script, engine, |session, script| {
        let unchecked =
            session.check(&script.text)?.iter().filter(|statement| statement.plan.is_none()).count();
        if unchecked > 0 {
            say(&format!(
                "no mistakes found; statements left unchecked because they load what an earlier one stores: {unchecked}"
            ));
        }
        Ok(())
    })
}

/// Tells of dropped rows always, and of what was stored if `is_chatty`.
fn summarize(ran: &Ran, source: Source, is_chatty: bool) {
    ran.report.dropped.iter().filter(|_| ran.succeeded).for_each(|dropped| source.report_dropped(dropped));
    if is_chatty {
        summarize_store(ran);
    }
}

pub fn summarize_store(ran: &Ran) {
    if let Some((path, files)) = &ran.stored {
        say(&format!(
            "stored {} in {} ({})",
            counted(ran.rows, "row"),
            printable(path),
            counted(*files, "file")
        ));
    }
}

fn say_counters(statements: &[Ran]) {
    let counters: Counters = statements.iter().map(|ran| ran.report.counters()).sum();
    counters.iter().for_each(|(counter, amount)| say(&format!("{}={amount}", counter.name())));
}
