//! The tables and phrases that both the text and the web pages show.

use std::iter::once;

use indicatif::HumanCount;

use super::files::{HistoryFile, NoRecord};
use super::record::{PhaseEntry, RunRecord, ShuffleEntry, StatementEntry, Status, TaskEntry, counter_value};
use crate::wording::{join_lines, pluralize, truncate_width};

pub const RUN_HEADINGS: [&str; 7] = ["run", "started", "status", "time", "jobs", "rows out", "script"];
pub const PHASE_HEADINGS: [&str; 7] =
    ["phase", "tasks", "time", "received", "rows out", "largest task", "task skew"];
pub const SHUFFLE_HEADINGS: [&str; 6] =
    ["reducers of", "received", "keys", "largest key", "its share", "key skew"];
pub const SHORTENED_NOTE: &str = "This run was too large to record completely. Its later parts are missing.";

/// A skew of at least this is marked, because the other tasks must wait for the largest one.
pub const HIGH_SKEW: f64 = 2.0;

/// The row of one run, under [`RUN_HEADINGS`]. If the file has no record, the last cell says why.
pub fn run_row(number: u64, file: &HistoryFile) -> [String; 7] {
    const MAX_SCRIPT_WIDTH: usize = 48;
    let record = match file {
        Ok(record) => record,
        Err(NoRecord { status, reason }) => {
            return [&number.to_string(), "", *status, "", "", "", reason].map(String::from);
        }
    };
    let jobs = record.statements.iter().map(|statement| statement.jobs.len() as u64).sum();
    let rows = record.statements.iter().map(|statement| statement.rows).fold(0, u64::saturating_add);
    let script = if record.name == "-e" { join_lines(&record.script) } else { record.name.clone() };
    [
        number.to_string(),
        record.start_time(),
        record.status_name().into(),
        format_duration(record.duration),
        HumanCount(jobs).to_string(),
        HumanCount(rows).to_string(),
        truncate_width(&script, MAX_SCRIPT_WIDTH),
    ]
}

pub fn format_duration(microseconds: u64) -> String {
    let seconds = microseconds as f64 / 1e6;
    match microseconds {
        0..1_000 => format!("{microseconds} µs"),
        1_000..100_000 => format!("{:.1} ms", seconds * 1e3),
        100_000..120_000_000 => format!("{seconds:.2} s"),
        _ => format!("{:.1} min", seconds / 60.0),
    }
}

impl RunRecord {
    pub(super) fn status_name(&self) -> &'static str {
        match self.status {
            Status::Succeeded => "succeeded",
            Status::Failed => "failed",
            Status::Cancelled => "cancelled",
        }
    }

    /// When the run started, in the local time zone.
    pub(super) fn start_time(&self) -> String {
        let microseconds = i64::try_from(self.started).unwrap_or(i64::MAX);
        let Ok(time) = jiff::Timestamp::from_microsecond(microseconds) else { return String::new() };
        time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
    }

    /// Where the run failed, and why.
    pub(super) fn describe_failure(&self) -> Option<String> {
        let error = self.error.as_ref()?;
        let line = error.line.map_or(String::new(), |line| format!("script line {line}: "));
        let place = error.place.as_ref().map_or(String::new(), |place| format!("{place}: "));
        let library = error.library.as_ref().map_or(String::new(), |library| format!("in {library}: "));
        Some(format!("{line}{library}{place}{}", error.message))
    }

    /// The number and the text of each line of the script.
    pub(super) fn script_lines(&self) -> impl Iterator<Item = (usize, String)> {
        (1..).zip(self.script.lines().map(|line| line.replace('\t', "    ")))
    }
}

impl StatementEntry {
    /// Whether the tasks of the later rounds of a `repeat` were left out.
    pub(super) fn lacks_later_rounds(&self) -> bool {
        self.phases.iter().any(|phase| phase.round_count() > 1 && phase.tasks.len() < phase.task_count)
    }

    /// A sentence that says how the statement ended.
    pub(super) fn title(&self) -> String {
        let rows = pluralize(HumanCount(self.rows), "row");
        let mut outcome = match self.files {
            _ if !self.succeeded => "did not finish".into(),
            None => format!("gave {rows}"),
            Some(files) => format!("stored {rows} in {}", pluralize(HumanCount(files as u64), "file")),
        };
        if self.dropped > 0 {
            outcome += &format!("; try dropped {}", pluralize(HumanCount(self.dropped), "row"));
        }
        format!("The statement on line {} {outcome}", self.line)
    }

    pub(super) fn counter_headings(&self) -> Vec<String> {
        once("counter".into()).chain(self.jobs.iter().map(|job| format!("job {}", job.number))).collect()
    }

    /// A row for each counter, with its name and then its value in each job.
    pub(super) fn counter_rows(&self) -> Vec<Vec<String>> {
        let mut names = Vec::new();
        for (name, _) in self.jobs.iter().flat_map(|job| &job.counters) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let row = |name: &String| {
            let values =
                self.jobs.iter().map(|job| HumanCount(counter_value(&job.counters, name)).to_string());
            once(name.clone()).chain(values).collect()
        };
        names.into_iter().map(row).collect()
    }
}

impl ShuffleEntry {
    /// The row of this shuffle, under [`SHUFFLE_HEADINGS`].
    pub(super) fn row(&self) -> [String; 6] {
        [
            format!("job {}", self.job),
            HumanCount(self.received).to_string(),
            self.keys.map_or("-".into(), |keys| HumanCount(keys).to_string()),
            HumanCount(self.largest_key).to_string(),
            self.percentage(),
            format_skew(self.skew()),
        ]
    }

    /// A sentence about the largest key, if it has enough rows to keep the other reducers waiting.
    pub(super) fn warning(&self) -> Option<String> {
        const MIN_ROWS: u64 = 50;
        const LARGE_SHARE: f64 = 0.1;
        // With only one or two keys the mean is large too, so the skew stays low.
        const MOST_ROWS: f64 = 0.75;
        let is_skewed =
            self.share() >= LARGE_SHARE && self.skew() >= Some(HIGH_SKEW) || self.share() >= MOST_ROWS;
        (is_skewed && self.largest_key >= MIN_ROWS).then(|| {
            let (job, share) = (self.job, self.percentage());
            format!("Job {job} is skewed: one key has {share} of the rows that its reducers received.")
        })
    }

    fn percentage(&self) -> String {
        match 100.0 * self.share() {
            ..1.0 => "<1%".into(),
            percent => format!("{percent:.0}%"),
        }
    }
}

impl PhaseEntry {
    /// The row of this phase, under [`PHASE_HEADINGS`].
    pub(super) fn row(&self) -> [String; 7] {
        let rounds = match self.round_count() {
            0 | 1 => String::new(),
            count => format!(" ({} rounds)", HumanCount(count as u64)),
        };
        [
            format!("job {} {}{rounds}", self.job, self.name),
            HumanCount(self.task_count as u64).to_string(),
            format_duration(self.duration()),
            if self.received > 0 { HumanCount(self.received).to_string() } else { "-".into() },
            HumanCount(self.rows).to_string(),
            HumanCount(self.largest_load()).to_string(),
            format_skew(self.skew()),
        ]
    }
}

impl TaskEntry {
    pub(super) fn describe_load(&self) -> String {
        let rows = pluralize(HumanCount(self.load()), "row");
        if self.received > 0 { format!("{rows} received") } else { rows }
    }
}

fn format_skew(skew: Option<f64>) -> String {
    skew.map_or("-".into(), |skew| format!("{skew:.1}×"))
}
