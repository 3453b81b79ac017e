//! `explain` and `trace`.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::job::Job;
use super::problem::Problem;
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::session::{Session, Severity};
use crate::storage::MemoryFileSystem;
use crate::teach::{self, ExplainFormat, MAX_MAPPERS, MAX_REDUCERS, MAX_TRACED_ROWS, TraceOptions};

/// The options of `mrflow trace` that change its page.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    mappers: Option<usize>,
    reducers: Option<usize>,
    rows: Option<usize>,
    key: Option<String>,
    naive_combiner: bool,
    naive_partitioner: bool,
    fail_task: Option<usize>,
    fail_reducer: Option<usize>,
    slow_task: Option<usize>,
}

impl Options {
    /// Refuses what the command refuses.
    fn check(self, session: &Session) -> Result<TraceOptions> {
        let Self { mappers, reducers, rows, key, naive_combiner, naive_partitioner, .. } = self;
        let Self { fail_task, fail_reducer, slow_task, .. } = self;
        let counts = [
            ("mappers", mappers, MAX_MAPPERS),
            ("reducers", reducers, MAX_REDUCERS),
            ("rows", rows, MAX_TRACED_ROWS),
        ];
        for (name, count, max) in counts {
            if count.is_some_and(|count| !(1..=max).contains(&count)) {
                return Err(Error::new(format!("the number of {name} must be from 1 to {max}")));
            }
        }
        let conflicts = [
            (naive_combiner && naive_partitioner, "a naive combiner and a naive partitioner"),
            (naive_combiner && !session.settings().combiner, "a naive combiner and no combiner"),
            (
                slow_task.is_some() && fail_task.or(fail_reducer).is_some(),
                "a straggler and a task that fails",
            ),
        ];
        if let Some((_, both)) = conflicts.iter().find(|(is_chosen, _)| *is_chosen) {
            return Err(
                Error::new(format!("one trace cannot show both {both}")).with_help("choose one of them")
            );
        }
        let default = TraceOptions::default();
        let rows = rows.unwrap_or(default.rows);
        Ok(TraceOptions {
            mappers,
            reducers,
            rows,
            key,
            naive_combiner,
            naive_partitioner,
            fail_task,
            fail_reducer,
            slow_task,
            ..default
        })
    }
}

pub fn explain(job: &Job, files: &Arc<MemoryFileSystem>) -> Result<Json> {
    let mut session = job.session(files)?;
    session.expect_last_script();
    Ok(show(session, job, |session, plans| teach::explain(session, plans, ExplainFormat::Text)))
}

pub fn trace(job: &Job, options: Options, files: &Arc<MemoryFileSystem>) -> Result<Json> {
    Ok(show(job.session(files)?, job, |session, plans| {
        teach::trace_page(session, &job.script.text, plans, &options.check(session)?)
    }))
}

fn show(mut session: Session, job: &Job, draw: impl FnOnce(&Session, Vec<Plan>) -> Result<String>) -> Json {
    let script = &job.script.text;
    let planned =
        session.check_parameters(script).and_then(|()| teach::plan_statements(&mut session, script));
    let mut warnings = Vec::new();
    let drawn = planned.and_then(|shown| {
        warnings.extend(shown.warnings.iter().map(|warning| Problem::warning(warning, &session)));
        let note = |message| Problem::new(&Error::new(message), Severity::Note, None);
        warnings.extend(shown.skipped.into_iter().map(note));
        draw(&session, shown.plans)
    });
    text_result(drawn, &warnings, &session)
}

/// The answer to a request that gives one text.
pub fn text_result(outcome: Result<String>, warnings: &[Problem], session: &Session) -> Json {
    let error = outcome.as_ref().err().map(|error| Problem::error(error, session));
    json!({ "text": outcome.unwrap_or_default(), "warnings": warnings, "error": error })
}
