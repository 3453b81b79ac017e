//! `mrflow history`.

mod page;
mod text;

use std::path::PathBuf;

use super::FAILED;
use super::diagnostics::{Source, say};
use super::printer::print;
use super::wording::{counted, one_line, shortened};
use crate::error::{Error, Kind, Result, quote};
use crate::session::history::{self, Phase, Record, Statement, Status, Stored};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// List all recorded runs, not only the last 20
    #[arg(long, short)]
    all: bool,
    /// Write web pages of all runs into this folder, with task timelines, counters and skew
    #[arg(long, value_name = "DIR")]
    html: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show one run's script, error, tasks and counters
    Show {
        /// The run's number, or `last`
        id: String,
    },
}

const LISTED: usize = 20;

pub fn main(arguments: &Arguments) -> u8 {
    match history::numbers().and_then(|numbers| respond(arguments, &numbers)) {
        Err(error) if error.kind != Kind::Enough => {
            Source::NONE.report(&error);
            FAILED
        }
        _ => 0,
    }
}

fn respond(arguments: &Arguments, numbers: &[u64]) -> Result<()> {
    if let Some(Command::Show { id }) = &arguments.command {
        let number = if id == "last" { numbers.last().copied() } else { id.parse().ok() };
        let number = number.filter(|number| numbers.contains(number)).ok_or_else(|| {
            Error::new(format!("the history has no run {}", quote(id)))
                .with_help("`mrflow history` lists the runs")
        })?;
        return match history::read(number) {
            Stored::Record(record) => print(text::run(number, &record).as_bytes()),
            other => Err(Error::new(format!("cannot show run {number}: {}", summary(&other)[5]))),
        };
    }
    let wanted = if arguments.all || arguments.html.is_some() { numbers.len() } else { LISTED };
    let (earlier, latest) = numbers.split_at(numbers.len().saturating_sub(wanted));
    let runs: Vec<_> = latest.iter().map(|&number| (number, history::read(number))).collect();
    if let Some(folder) = &arguments.html {
        return page::write(folder, &runs).map(|index| say(&format!("wrote {}", index.display())));
    }
    if runs.is_empty() {
        say("no runs yet; each `mrflow run` adds one");
        return Ok(());
    }
    print(text::list(&runs).as_bytes())?;
    if !earlier.is_empty() {
        say(&format!("and {} earlier; --all lists them", earlier.len()));
    }
    Ok(())
}

const SUMMARY: [&str; 6] = ["started", "status", "time", "jobs", "rows out", "script"];

/// A run's line in the list.
fn summary(stored: &Stored) -> [String; 6] {
    let (status, reason) = match stored {
        Stored::Record(record) => {
            let rows_out =
                record.statements.iter().map(|statement| statement.rows).fold(0, u64::saturating_add);
            let jobs = record.statements.iter().map(|statement| statement.jobs.len() as u64).sum();
            let name = match &*record.name {
                "-e" => one_line(&record.script),
                name => name.into(),
            };
            let (status, name) = (status(record.status).into(), shortened(&name, 48));
            return [started(record), status, time(record.duration), count(jobs), count(rows_out), name];
        }
        Stored::Newer(version) => ("newer", format!("a later mrflow wrote it, in format {version}")),
        Stored::Unreadable(cause) => ("unreadable", cause.clone()),
    };
    ["", status, "", "", "", &reason].map(String::from)
}

fn status(status: Status) -> &'static str {
    match status {
        Status::Succeeded => "succeeded",
        Status::Failed => "failed",
        Status::Cancelled => "cancelled",
    }
}

/// In the local time zone.
fn started(record: &Record) -> String {
    let time =
        i64::try_from(record.started).ok().and_then(|time| jiff::Timestamp::from_microsecond(time).ok());
    time.map_or_else(String::new, |time| {
        time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
    })
}

fn time(microseconds: u64) -> String {
    let seconds = microseconds as f64 / 1e6;
    match microseconds {
        0..1_000 => format!("{microseconds} µs"),
        1_000..100_000 => format!("{:.1} ms", seconds * 1e3),
        100_000..120_000_000 => format!("{seconds:.2} s"),
        _ => format!("{:.1} min", seconds / 60.0),
    }
}

fn count(amount: u64) -> String {
    indicatif::HumanCount(amount).to_string()
}

/// Where a run failed, and why.
fn failure(record: &Record) -> Option<String> {
    let error = record.error.as_ref()?;
    let parts = [
        error.line.map(|line| format!("script line {line}")),
        error.place.clone(),
        Some(error.message.clone()),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(": "))
}

fn outcome(statement: &Statement) -> String {
    let counted = |count: u64, thing| counted(count as usize, thing);
    let mut parts = vec![match (statement.succeeded, statement.files) {
        (false, _) => "did not finish".into(),
        (true, None) => format!("gave {}", counted(statement.rows, "row")),
        (true, Some(files)) => {
            format!("stored {} in {}", counted(statement.rows, "row"), counted(files as u64, "file"))
        }
    }];
    parts.extend(
        (statement.dropped > 0).then(|| format!("try dropped {}", counted(statement.dropped, "row"))),
    );
    parts.join("; ")
}

const PHASE: [&str; 6] = ["phase", "tasks", "time", "rows", "largest task", "skew"];

fn phase_row(phase: &Phase) -> [String; 6] {
    [
        format!("job {} {}", phase.job, phase.name),
        count(phase.task_count as u64),
        time(phase.end.saturating_sub(phase.start)),
        count(phase.rows),
        count(phase.most_rows),
        phase.skew().map_or("-".into(), |skew| format!("{skew:.1}×")),
    ]
}

/// A heading, then a row for each counter with a column for each job.
fn counter_rows(statement: &Statement) -> Vec<Vec<String>> {
    let jobs = &statement.jobs;
    let heading = ["counter".into()].into_iter().chain(jobs.iter().map(|job| format!("job {}", job.number)));
    let rows = jobs.iter().take(1).flat_map(|job| &job.counters).map(|(name, _)| {
        let amounts = jobs.iter().map(|job| job.counters.iter().find(|(other, _)| other == name));
        let amounts = amounts.map(|found| count(found.map_or(0, |(_, amount)| *amount)));
        [name.clone()].into_iter().chain(amounts).collect()
    });
    [heading.collect()].into_iter().chain(rows).collect()
}

const SHORTENED: &str = "This run was too large to be recorded whole, so the later parts are missing.";
