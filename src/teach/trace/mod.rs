//! `trace`: runs a statement on the real engine, and draws its rows at every step. Nothing is stored.
//!
//! `sample` deals the input to map tasks, `recorder` keeps what the engine does with it, and `drawing`
//! makes a [`picture`] of that, which `text` and `page` show.

mod drawing;
mod naive;
mod page;
mod picture;
mod recorder;
mod sample;
mod shuffling;
mod states;
mod text;

use std::sync::Arc;

pub use page::PAGE_START;

use self::drawing::Drawing;
use self::picture::{Picture, Views};
use self::recorder::Recorder;
use super::outline::Outline;
use super::summary::Statement;
use super::wording::counted;
use crate::engine::{Engine, weighed};
use crate::error::{Error, Result};
use crate::jobs;
use crate::optimize::{Notes, optimize};
use crate::plan::{Action, Node, Plan};
use crate::session::{Session, on_large_stack};

/// The most map tasks for one source, and so the most files that are read of it.
pub const MAX_MAPPERS: usize = 64;

/// Far more than a sample needs, so that no task spills and no join is shuffled.
const MEMORY: usize = 1 << 30;

#[derive(Clone, Debug)]
pub struct TraceOptions {
    /// The map tasks for each source. By default there is one for each file, or two for a single file.
    pub mappers: Option<usize>,
    /// The most rows to read from each source.
    pub rows: usize,
    /// Shows only what has to do with this key.
    pub key: Option<String>,
    /// Shows long lists whole.
    pub all: bool,
    /// Runs the reducer as the combiner, whether that is right or not.
    pub naive_combiner: bool,
    /// The first job's map task that fails once.
    pub fail_task: Option<usize>,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self { mappers: None, rows: 1000, key: None, all: false, naive_combiner: false, fail_task: None }
    }
}

/// A statement's rows at every step, as text that is safe to print.
pub fn trace_text(session: &Session, plan: Plan, options: &TraceOptions) -> Result<String> {
    on_large_stack(|| {
        let wants_other = !session.settings().combiner;
        Ok(text::render(&views(session, &plan, options, wants_other)?, options))
    })
}

/// The statements of one script, as a page that needs no other file.
pub fn trace_page(session: &Session, plans: Vec<Plan>, options: &TraceOptions) -> Result<String> {
    on_large_stack(|| {
        let views: Vec<_> =
            plans.iter().map(|plan| views(session, plan, options, true)).collect::<Result<_>>()?;
        page::render(session.source(), &views, options)
    })
}

/// The trace that was asked for and, if wanted, the one with the combiners switched the other way.
fn views(session: &Session, plan: &Plan, options: &TraceOptions, wants_other: bool) -> Result<Views> {
    let combines = options.naive_combiner || session.settings().combiner;
    let mut options = options.clone();
    let mut main = loop {
        match picture(session, plan, &options, combines)? {
            Some(picture) => break picture,
            None if options.rows > 1 => options.rows = options.rows.div_ceil(10),
            None => {
                return Err(Error::new("even one row of input makes too many rows to trace")
                    .at(plan.span)
                    .with_help("trace the script with shorter lines or lists, or without its `repeat`"));
            }
        }
    };
    if let Some(task) = options.fail_task {
        if main.jobs[0].mappers.iter().all(|mapper| mapper.lost.is_none()) {
            return Err(Error::new(format!(
                "mapper {task} never starts, because `take` has its rows before then"
            ))
            .at(plan.span)
            .with_help("let an earlier mapper fail, or take more rows"));
        }
        let untroubled =
            picture(session, plan, &TraceOptions { fail_task: None, ..options.clone() }, combines)?;
        let is_same = untroubled.as_ref().is_some_and(|untroubled| untroubled.rows == main.rows);
        // The lost attempt has counted its dropped rows too.
        main.notes = untroubled.map_or(main.notes, |untroubled| untroubled.notes);
        let verdict = if is_same {
            format!("Checked: a run without the failure gives the same {}.", counted(main.rows.len(), "row"))
        } else {
            "A run without the failure gives other rows, so a program in `stream` is not repeatable.".into()
        };
        main.verdict = Some(main.verdict.into_iter().chain([verdict]).collect::<Vec<_>>().join(" "));
    }
    let mut other = None;
    if wants_other && (!combines || main.combines()) {
        // Without an optimization a script may fail, which is no reason to withhold the trace with it.
        other = picture(session, plan, &options, !combines)
            .unwrap_or(None)
            .filter(|other| combines || other.combines());
    }
    Ok(Views { main, other, combines })
}

/// `None` if the sample made too many rows to keep.
fn picture(
    session: &Session,
    plan: &Plan,
    options: &TraceOptions,
    combines: bool,
) -> Result<Option<Picture>> {
    let is_naive = options.naive_combiner && combines;
    let mut plan = plan.clone();
    let notes = if session.settings().optimize {
        optimize(&mut plan, combines && !is_naive)
    } else {
        Notes::default()
    };
    restore_keys(&mut plan.root);
    plan.subplans.0.values_mut().for_each(|subplan| restore_keys(&mut subplan.root));
    let program = jobs::cut(&plan);
    let statement =
        Statement { source: session.source(), plan: &plan, notes: &notes, outline: Outline::new(&program) };

    // An engine of its own has one thread, and the rows that it keeps of a `let` are never used in earnest.
    let engine = Engine::new(1, session.settings().split_size, MEMORY)?;
    let (recorder, cancelled) =
        (Recorder::new(options, &statement.outline.units[0].inputs[0]), session.host().clone());
    let run = engine.start(&cancelled, Some(&recorder));
    let outcome = run
        .open(&program.flows, program.last_job)
        .and_then(|tasks| run.in_order((program.last_job, "output"), tasks, weighed, |_| Ok(())));
    let report = run.finish();
    let Some(recording) = recorder.finish() else { return Ok(None) };
    outcome.map_err(|error| error.at(plan.span))?;
    Drawing { statement: &statement, program: &program, recording: &recording, report: &report, is_naive }
        .picture()
        .map(Some)
}

/// Undoes the pruning of an aggregate's keys, since a result means nothing to a reader without its key.
fn restore_keys(node: &mut Arc<Node>) {
    let node = Arc::make_mut(node);
    node.inputs.iter_mut().for_each(restore_keys);

    if let Action::Aggregate(aggregation) = &mut node.action {
        for (index, field) in node.fields.iter_mut().enumerate().take(aggregation.keys.len()) {
            field.used = true;
            aggregation.results[index] = field.read(index, node.span);
        }
    }
}
