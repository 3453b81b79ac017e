//! Version 1 of the history's format. Its files must open in every later release, so a field may be
//! added only with a default, and none may change its meaning. All times are in microseconds.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{microseconds, redact};
use crate::engine::{self, Counter};
use crate::error::{Error, Kind, Result};
use crate::session::{Ran, Session};

pub const VERSION: u64 = 1;

const MAX_SCRIPT_BYTES: usize = 32 << 10;
/// Of statements, of jobs and of phases, each in a whole run.
const MAX_PARTS: usize = 100;
const MAX_TASKS: usize = 1000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub version: u64,
    /// The release of mrflow that ran it.
    pub release: String,
    /// The script's file, or `-e`.
    pub name: String,
    pub script: String,
    /// The names that were given values. The values are not kept.
    pub parameters: Vec<String>,
    /// Since 1970.
    pub started: u64,
    pub duration: u64,
    pub status: Status,
    pub error: Option<Failure>,
    /// The sums over all jobs.
    pub counters: Counters,
    pub statements: Vec<Statement>,
    /// Whether some of the script, statements, jobs, phases or tasks were left out for their number.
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
    /// Without what it quoted of the data.
    pub message: String,
    /// Of the script, from 1.
    pub line: Option<usize>,
    /// The data file and its line.
    pub place: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Statement {
    pub line: usize,
    pub succeeded: bool,
    pub rows: u64,
    /// The number of files, if it stored any.
    pub files: Option<usize>,
    /// The rows that `try` dropped.
    pub dropped: u64,
    pub jobs: Vec<Job>,
    pub phases: Vec<Phase>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub number: usize,
    pub counters: Counters,
}

/// Each with Hadoop's name for it.
pub type Counters = Vec<(String, u64)>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Phase {
    pub job: usize,
    pub name: String,
    /// These five are of all its tasks, even where `tasks` holds only the first.
    pub task_count: usize,
    pub start: u64,
    pub end: u64,
    pub rows: u64,
    pub most_rows: u64,
    pub tasks: Vec<Task>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    pub number: usize,
    pub thread: usize,
    /// Since its statement started.
    pub start: u64,
    pub end: u64,
    pub rows: u64,
}

/// How many more of each the record has room for.
struct Room {
    jobs: usize,
    phases: usize,
    tasks: usize,
    has_run_out: bool,
}

impl Record {
    /// For a run of the session's one script, which has just ended.
    pub fn new(
        name: &str,
        session: &Session,
        statements: &[Ran],
        outcome: &Result<()>,
        duration: Duration,
    ) -> Self {
        let source = session.source();
        let script = &source[..source.floor_char_boundary(MAX_SCRIPT_BYTES)];
        let has_run_out = script.len() < source.len() || statements.len() > MAX_PARTS;
        let mut room = Room { jobs: MAX_PARTS, phases: MAX_PARTS, tasks: MAX_TASKS, has_run_out };
        let script = redact::script(script);
        let (status, error) = match outcome {
            Err(error) if error.kind == Kind::Cancelled => (Status::Cancelled, None),
            Err(error) if error.kind != Kind::Enough => {
                (Status::Failed, Some(Failure::new(error, source, &script)))
            }
            _ => (Status::Succeeded, None),
        };
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self {
            version: VERSION,
            release: env!("CARGO_PKG_VERSION").into(),
            name: name.into(),
            script,
            parameters: session.settings().parameters.iter().map(|(name, _)| name.clone()).collect(),
            started: microseconds(now.saturating_sub(duration)),
            duration: microseconds(duration),
            status,
            error,
            counters: named(statements.iter().map(|ran| ran.report.counters()).sum()),
            statements: statements
                .iter()
                .take(MAX_PARTS)
                .map(|ran| Statement::new(ran, source, &mut room))
                .collect(),
            shortened: room.has_run_out,
        }
    }

    pub fn counter(&self, counter: Counter) -> u64 {
        self.counters.iter().find(|(name, _)| name == counter.name()).map_or(0, |(_, amount)| *amount)
    }
}

impl Failure {
    fn new(error: &Error, source: &str, kept_script: &str) -> Self {
        Self {
            message: redact::message(&error.message, kept_script),
            line: error.span.map(|span| span.line_in(source)),
            place: error.place.as_ref().map(|place| redact::script(&place.to_string())),
        }
    }
}

impl Statement {
    fn new(ran: &Ran, source: &str, room: &mut Room) -> Self {
        let engine::Report { jobs, phases, dropped, .. } = &ran.report;
        let jobs = jobs.iter().take(claim(&mut room.jobs, jobs.len(), &mut room.has_run_out));
        let phases = &phases[..claim(&mut room.phases, phases.len(), &mut room.has_run_out)];
        Self {
            line: ran.statement.line_in(source),
            succeeded: ran.succeeded,
            rows: ran.rows as u64,
            files: ran.stored.as_ref().map(|(_, files)| *files),
            dropped: dropped.iter().map(|dropped| dropped.rows).sum(),
            jobs: jobs.map(|(&number, &counters)| Job { number, counters: named(counters) }).collect(),
            phases: phases.iter().map(|phase| Phase::new(phase, room)).collect(),
        }
    }
}

impl Phase {
    fn new(phase: &engine::Phase, room: &mut Room) -> Self {
        let tasks = phase.tasks.iter().map(|task| Task {
            number: task.number,
            thread: task.thread,
            start: microseconds(task.start),
            end: microseconds(task.end),
            rows: task.rows,
        });
        // No phase takes all the room, so that the later ones have a timeline too.
        let mut share = room.tasks.div_ceil(2);
        let kept = claim(&mut share, phase.tasks.len(), &mut room.has_run_out);
        room.tasks -= kept;
        Self {
            job: phase.job,
            name: phase.name.into(),
            task_count: phase.tasks.len(),
            start: tasks.clone().map(|task| task.start).min().unwrap_or(0),
            end: tasks.clone().map(|task| task.end).max().unwrap_or(0),
            rows: tasks.clone().map(|task| task.rows).sum(),
            most_rows: tasks.clone().map(|task| task.rows).max().unwrap_or(0),
            tasks: tasks.take(kept).collect(),
        }
    }

    /// The rows of the largest task over the mean. At 1 the work was shared evenly.
    pub fn skew(&self) -> Option<f64> {
        (self.task_count > 1 && self.rows > 0)
            .then(|| self.most_rows as f64 * self.task_count as f64 / self.rows as f64)
    }
}

/// Takes as many of the wanted as there is room for.
fn claim(room: &mut usize, wanted: usize, has_run_out: &mut bool) -> usize {
    let granted = wanted.min(*room);
    *room -= granted;
    *has_run_out |= granted < wanted;
    granted
}

fn named(counters: engine::Counters) -> Counters {
    counters.iter().map(|(counter, amount)| (counter.name().into(), amount)).collect()
}
