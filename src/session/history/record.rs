//! Version 1 of the history's format. Its files must open in every later release, so a field may be
//! added only with a default, and none may change its meaning. All times are in microseconds.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::redact;
use crate::engine::{self, Counter, TaskRecord};
use crate::error::Error;
use crate::session::{Session, StatementSummary};

pub const VERSION: u64 = 1;

// These limits are for a whole run. They keep the record of a huge run small.
const MAX_SCRIPT_BYTES: usize = 32 << 10;
const MAX_STATEMENTS: usize = 100;
const MAX_JOBS: usize = 100;
/// For each job. Hadoop allows as many counters in all.
const MAX_USER_COUNTERS: usize = 120;
const MAX_PHASES: usize = 100;
const MAX_TASKS: usize = 1000;

#[derive(Debug, Serialize, Deserialize)]
pub struct RunRecord {
    pub version: u64,
    /// The release of mrflow that ran it.
    pub release: String,
    /// The script's file, or `-e`.
    pub name: String,
    pub script: String,
    /// The names of the parameters that were given values. The values are not recorded.
    pub parameters: Vec<String>,
    /// The time since the start of 1970.
    pub started: u64,
    pub duration: u64,
    pub status: Status,
    pub error: Option<Failure>,
    /// The sums over all jobs.
    pub counters: NamedCounters,
    pub statements: Vec<StatementEntry>,
    /// Whether some of the script, statements, jobs, phases or tasks were left out because of a limit.
    pub shortened: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The error's message, without the data that it quoted.
    pub message: String,
    /// The line of the script, counted from 1. For an error in a library, it is the line that led there.
    pub line: Option<usize>,
    /// The library and its line, if the error is in one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// The data file and its line.
    pub place: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StatementEntry {
    pub line: usize,
    pub succeeded: bool,
    pub rows: u64,
    /// The number of files, if it stored any.
    pub files: Option<usize>,
    /// The rows that `try` dropped.
    pub dropped: u64,
    pub jobs: Vec<JobEntry>,
    pub phases: Vec<PhaseEntry>,
    #[serde(default)]
    pub shuffles: Vec<ShuffleEntry>,
}

/// How the rows that a job's reducers received were divided among the keys. Of the rounds of a `repeat`, it
/// describes the one with the largest key.
#[derive(Debug, Serialize, Deserialize)]
pub struct ShuffleEntry {
    pub job: usize,
    pub received: u64,
    /// `None` if the reducers were stopped early.
    pub keys: Option<u64>,
    /// The rows of the key that had the most.
    pub largest_key: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct JobEntry {
    pub number: usize,
    pub counters: NamedCounters,
}

/// Hadoop's name for each counter, and its value.
pub type NamedCounters = Vec<(String, u64)>;

#[derive(Debug, Serialize, Deserialize)]
pub struct PhaseEntry {
    pub job: usize,
    pub name: String,
    /// This field and the next four describe all tasks, even if `tasks` holds only the first ones.
    pub task_count: usize,
    pub start: u64,
    pub end: u64,
    pub rows: u64,
    /// The rows of the largest task.
    pub most_rows: u64,
    pub tasks: Vec<TaskEntry>,
    /// The rows that its tasks received from a shuffle, in all and in the task that received the most.
    #[serde(default)]
    pub received: u64,
    #[serde(default)]
    pub most_received: u64,
    /// `None` in a file from before the rounds of a `repeat` shared one phase.
    #[serde(default)]
    pub rounds: Option<RoundsEntry>,
}

/// The figures that must be calculated round by round. Outside a `repeat`, a phase has one round.
#[derive(Debug, Serialize, Deserialize)]
pub struct RoundsEntry {
    pub count: usize,
    /// Without the time between the rounds.
    pub duration: u64,
    pub skew: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TaskEntry {
    pub number: usize,
    pub thread: usize,
    /// The time since the start of its statement.
    pub start: u64,
    pub end: u64,
    pub rows: u64,
    #[serde(default)]
    pub received: u64,
}

/// How a run has ended.
#[derive(Clone, Copy)]
pub enum Ending<'a> {
    Succeeded,
    Cancelled,
    /// The span of the error points into the sources of the session.
    Failed(&'a Error, &'a Session),
}

/// How many more jobs, phases and tasks the record may hold.
struct Budget {
    jobs: usize,
    phases: usize,
    tasks: usize,
    is_exceeded: bool,
}

impl RunRecord {
    /// Describes the run of a script, which has just ended.
    pub fn new(
        name: &str,
        source: &str,
        parameters: &[(String, String)],
        summaries: &[StatementSummary],
        ending: Ending,
        duration: Duration,
    ) -> Self {
        let script = redact::script(&source[..source.floor_char_boundary(MAX_SCRIPT_BYTES)]);
        let (status, error) = match ending {
            Ending::Succeeded => (Status::Succeeded, None),
            Ending::Cancelled => (Status::Cancelled, None),
            Ending::Failed(error, session) => (Status::Failed, Some(Failure::new(error, session, &script))),
        };
        let mut budget = Budget { jobs: MAX_JOBS, phases: MAX_PHASES, tasks: MAX_TASKS, is_exceeded: false };
        let statements = summaries.iter().take(MAX_STATEMENTS);
        let statements =
            statements.map(|summary| StatementEntry::new(summary, source, &mut budget)).collect();
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self {
            version: VERSION,
            release: env!("CARGO_PKG_VERSION").into(),
            name: name.into(),
            script,
            parameters: parameters.iter().map(|(name, _)| name.clone()).collect(),
            started: microseconds(now.saturating_sub(duration)),
            duration: microseconds(duration),
            status,
            error,
            counters: name_counters(summaries.iter().map(|summary| summary.report.counters()).sum()),
            statements,
            shortened: budget.is_exceeded
                || source.len() > MAX_SCRIPT_BYTES
                || summaries.len() > MAX_STATEMENTS,
        }
    }

    /// Leaves out the tasks, which take most of the room.
    pub(super) fn drop_tasks(&mut self) {
        for phase in self.statements.iter_mut().flat_map(|statement| &mut statement.phases) {
            phase.tasks.clear();
        }
        self.shortened = true;
    }

    pub fn counter(&self, counter: Counter) -> u64 {
        counter_value(&self.counters, counter.name())
    }
}

impl Failure {
    fn new(error: &Error, session: &Session, recorded_script: &str) -> Self {
        let library = error.span.and_then(|span| session.place_in_library(span));
        // What a message quotes from the library is no data.
        let library_text = redact::script(library.map_or("", |library| library.text));
        Self {
            message: redact::message(&error.message, &format!("{recorded_script}\n{library_text}")),
            line: error.span.and_then(|span| session.place_in_script(span)).map(|place| place.line()),
            library: library.map(|library| library.to_string()),
            place: error.place.as_ref().map(|place| redact::script(&place.to_string())),
        }
    }
}

impl StatementEntry {
    fn new(summary: &StatementSummary, source: &str, budget: &mut Budget) -> Self {
        let engine::Report { jobs, phases, dropped, .. } = &summary.report;
        let job_count = jobs.len().min(budget.jobs);
        let phase_count = phases.len().min(budget.phases);
        budget.jobs -= job_count;
        budget.phases -= phase_count;
        budget.is_exceeded |= job_count < jobs.len() || phase_count < phases.len();
        let jobs = jobs.iter().map(|(&number, &counters)| {
            let own = summary.report.user_counters_of(number).into_iter().take(MAX_USER_COUNTERS);
            JobEntry { number, counters: name_counters(counters).into_iter().chain(own).collect() }
        });
        Self {
            line: summary.statement.line_in(source),
            succeeded: summary.succeeded,
            rows: summary.rows as u64,
            files: summary.stored.as_ref().map(|(_, files)| *files),
            dropped: dropped.iter().map(|dropped| dropped.rows).sum(),
            jobs: jobs.take(job_count).collect(),
            phases: phases[..phase_count].iter().map(|phase| PhaseEntry::new(phase, budget)).collect(),
            shuffles: ShuffleEntry::all_of(&summary.report).take(job_count).collect(),
        }
    }
}

impl ShuffleEntry {
    fn all_of(report: &engine::Report) -> impl Iterator<Item = Self> {
        report.skews.iter().map(|(&job, skew)| Self {
            job,
            received: skew.worst.rows,
            keys: report.keys_of_worst_shuffle(job),
            largest_key: skew.worst.largest_key,
        })
    }

    /// The part of all rows that the largest key has, from 0 to 1.
    pub fn share(&self) -> f64 {
        self.largest_key as f64 / self.received.max(1) as f64
    }

    /// The rows of the largest key, divided by the mean of all keys. It is 1 if all keys had equally many rows.
    pub fn skew(&self) -> Option<f64> {
        Some(self.share() * self.keys? as f64)
    }
}

impl PhaseEntry {
    fn new(phase: &engine::Phase, budget: &mut Budget) -> Self {
        let tasks = phase.tasks.iter().map(|task| TaskEntry {
            number: task.number,
            thread: task.thread,
            start: microseconds(task.start),
            end: microseconds(task.end),
            rows: task.rows,
            received: task.received,
        });
        // A phase gets at most half of what is left, so that the later phases have a timeline too.
        let recorded_tasks = phase.tasks.len().min(budget.tasks.div_ceil(2));
        budget.tasks -= recorded_tasks;
        // Of a loop, only the tasks of the first rounds are meant to be kept.
        budget.is_exceeded |= phase.rounds == 1 && recorded_tasks < phase.tasks.len();
        let duration = microseconds(phase.duration);
        Self {
            job: phase.job,
            name: phase.name.into(),
            task_count: phase.task_count,
            start: microseconds(phase.start),
            end: microseconds(phase.end),
            rows: phase.rows,
            most_rows: phase.most_rows,
            tasks: tasks.take(recorded_tasks).collect(),
            received: phase.received,
            most_received: phase.most_received,
            rounds: Some(RoundsEntry { count: phase.rounds, duration, skew: phase.skew() }),
        }
    }

    pub fn round_count(&self) -> usize {
        self.rounds.as_ref().map_or(1, |rounds| rounds.count)
    }

    pub fn duration(&self) -> u64 {
        self.rounds.as_ref().map_or(self.end.saturating_sub(self.start), |rounds| rounds.duration)
    }

    pub fn largest_load(&self) -> u64 {
        TaskRecord::load(self.most_received, self.most_rows)
    }

    /// The load of the largest task, divided by the mean. It is 1 if the tasks shared the work evenly.
    pub fn skew(&self) -> Option<f64> {
        match &self.rounds {
            Some(rounds) => rounds.skew,
            None if self.task_count < 2 || self.rows == 0 => None,
            None => Some(self.most_rows as f64 * self.task_count as f64 / self.rows as f64),
        }
    }
}

impl TaskEntry {
    pub fn load(&self) -> u64 {
        TaskRecord::load(self.received, self.rows)
    }
}

/// The value of the counter with this name, or 0 if there is none.
pub fn counter_value(counters: &NamedCounters, name: &str) -> u64 {
    counters.iter().find(|(other, _)| other == name).map_or(0, |(_, amount)| *amount)
}

fn name_counters(counters: engine::Counters) -> NamedCounters {
    counters.iter().map(|(counter, amount)| (counter.name().into(), amount)).collect()
}

fn microseconds(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}
