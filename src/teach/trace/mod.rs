//! `trace`: runs a statement on the real engine, and draws its rows at every step. Nothing is stored.
//!
//! The `tracer` is an executor that runs the stages on a `sample` of the input, and makes a `recording`.
//! `drawing` turns that into a `picture`, which `text` and `page` show.
//!
//! | part of the picture | drawn by |
//! | --- | --- |
//! | the map side, broadcast joins and the output | `drawing` |
//! | a job with a shuffle | `shuffling`, which calls `combining`, `partitioning` and `reducers` |
//! | mistakes that are made on purpose | `naive_combiner`, `early_reducer` and `naive_partitioner` |
//! | slow and failed tasks | `straggler`, `failed_reducer` and, for a failed mapper, the `tracer` |
//! | the later rounds of a `repeat` | `rounds` |
//! | what a combiner saves | `comparison` |

mod combining;
mod comparison;
mod drawing;
mod early_reducer;
mod failed_reducer;
mod naive_combiner;
mod naive_partitioner;
mod options;
mod page;
mod partitioning;
mod picture;
mod recording;
mod reduce_side_join;
mod reducers;
mod rounds;
mod rows;
mod sample;
mod shuffling;
mod straggler;
mod text;
mod tracer;

use std::sync::Arc;

pub use options::{MAX_MAPPERS, MAX_REDUCERS, MAX_TRACED_ROWS, TraceOptions};
pub use page::PAGE_START;

use self::drawing::Drawing;
use self::picture::{Picture, Views};
use self::tracer::Tracer;
use super::display::shorten;
use super::summary::CompiledStatement;
use crate::engine::{Context, Engine, Scheduler, Sink};
use crate::error::{Error, Result};
use crate::formats::Host;
use crate::jobs::{self, Outline};
use crate::memory::Memory;
use crate::optimize::{Notes, optimize_in_order};
use crate::plan::{Action, Node, Plan};
use crate::session::{Session, on_large_stack};
use crate::threads::CallingThread;
use crate::wording::pluralize;

/// Far more than a sample needs, so that no task spills and a join is a broadcast join unless the script asks for another.
const MEMORY_BYTES: usize = 1 << 30;

/// A statement's rows at every step, as text that is safe to print.
pub fn trace_text(session: &Session, plan: Plan, options: &TraceOptions) -> Result<String> {
    on_large_stack(|| {
        // Without combiners, the text also says how much they would save.
        let wants_both = !has_combiners(session, options);
        Ok(text::render(&views(session, &plan, options, wants_both)?, options))
    })
}

/// The statements of one script, as a page that needs no other file.
pub fn trace_page(
    session: &Session,
    script: &str,
    plans: Vec<Plan>,
    options: &TraceOptions,
) -> Result<String> {
    on_large_stack(|| {
        let views: Vec<_> =
            plans.iter().map(|plan| views(session, plan, options, true)).collect::<Result<_>>()?;
        page::render(script, &views, options)
    })
}

fn has_combiners(session: &Session, options: &TraceOptions) -> bool {
    options.naive_combiner || (session.settings().combiner && !options.no_combiner)
}

/// The trace that was asked for. With `wants_both`, also the one with the combiners switched the other way.
fn views(session: &Session, plan: &Plan, options: &TraceOptions, wants_both: bool) -> Result<Views> {
    let combines = has_combiners(session, options);
    let mut options = options.clone();
    let mut main = loop {
        match trace(session, plan, &options, combines)? {
            Some(picture) => break picture,
            None if options.rows > 1 => options.rows = options.rows.div_ceil(10),
            None => {
                return Err(Error::new(
                    "this script makes too many rows to trace, even from one row of input",
                )
                .at(plan.span)
                .with_help("trace the script with shorter lines or lists, or without its `repeat`"));
            }
        }
    };
    if let Some(task) = options.fail_task {
        if main.jobs[0].mappers.iter().all(|mapper| mapper.lost.is_none()) {
            return Err(Error::new(format!(
                "mapper {task} never starts, because `take` already has enough rows"
            ))
            .at(plan.span)
            .with_help("let an earlier mapper fail, or take more rows"));
        }
        let without_failure =
            trace(session, plan, &TraceOptions { fail_task: None, ..options.clone() }, combines)?;
        main.conclusions.push(if without_failure.is_some_and(|picture| picture.rows == main.rows) {
            format!("The failure changed nothing: a run without it gives the same {}.", pluralize(main.rows.len(), "row"))
        } else {
            "A run without the failure gives different rows. So a program in `stream` does not always give the same \
             output for the same input.".into()
        });
    }
    let mut other = None;
    if wants_both && (!combines || main.combines()) {
        // A script may fail without its combiners. That is no reason to hide the trace that works.
        if let Ok(Some(mut picture)) = trace(session, plan, &options, !combines)
            && (combines || picture.combines())
        {
            let (with, without) =
                if combines { (&mut main, &mut picture) } else { (&mut picture, &mut main) };
            comparison::compare(&mut with.jobs, &mut without.jobs);
            other = Some(picture);
        }
    }
    Ok(Views { main, other, combines })
}

/// Runs the statement once. `None` if the sample made too many rows to record.
fn trace(
    session: &Session,
    written: &Plan,
    options: &TraceOptions,
    combines: bool,
) -> Result<Option<Picture>> {
    let is_naive = options.naive_combiner && combines;
    let mut plan = written.clone();
    let notes = if session.settings().optimize && !options.no_optimize {
        optimize_in_order(&mut plan, combines && !is_naive)
    } else {
        Notes::default()
    };
    prepare_aggregates(&mut plan.root);
    for subplan in plan.subplans.by_number.values_mut() {
        prepare_aggregates(&mut subplan.root);
    }
    let program = jobs::into_jobs(&plan);
    let statement = CompiledStatement {
        source: session.source(),
        plan: &plan,
        notes: &notes,
        outline: Outline::new(&program),
    };

    // The trace has its own engine, so that no later statement takes the sample for the rows of a `let`.
    let host = Host { threads: Arc::new(CallingThread), ..session.host().clone() };
    let memory = Arc::new(Memory::for_threads(MEMORY_BYTES, 1));
    let engine = Engine::new(Host { memory, ..host }, session.settings().split_size);
    let tracer = Tracer::new(options, statement.outline.jobs[0].inputs[0].number);
    let context = Context::new(&engine, Some(&tracer));
    let mut scheduler = Scheduler::new(&context, &tracer, &program);
    let outcome = scheduler.run(&program.flows, Sink::Deliver(&mut |_| Ok(())));
    if let Some(failed_guard) = &scheduler.failed_guard {
        let mut picture = trace(session, written, options, false)?;
        let note = format!(
            "A combiner is not safe for this data, because its guard failed: {}. `mrflow run` would start that job again without the combiner. So this trace uses no combiners.",
            shorten(&failed_guard.message)
        );
        picture.iter_mut().for_each(|picture| picture.notes.push(note.clone()));
        return Ok(picture);
    }
    let runtime_values = scheduler.runtime_values;
    let report = context.finish();
    let Some(recording) = tracer.into_recording() else { return Ok(None) };
    outcome.map_err(|error| error.at(plan.span))?;

    let drawing = Drawing {
        statement: &statement,
        options,
        engine: &engine,
        program: &program,
        recording: &recording,
        report: &report,
        runtime_values: &runtime_values,
        is_naive,
        combines,
    };
    draw(&drawing).map(Some).map_err(|error| error.at(plan.span))
}

fn draw(drawing: &Drawing) -> Result<Picture> {
    let Drawing { statement, options, .. } = drawing;
    let mut picture = Picture { notes: drawing.notes(), rows: drawing.result_rows(), ..Picture::default() };
    for index in 0..statement.outline.jobs.len() {
        let mut job = drawing.draw_job(index);
        picture.conclusions.extend(drawing.draw_shuffle(index, &mut job)?);
        picture.notes.extend(drawing.note_on_scan(index, &job));
        picture.jobs.push(job);
        if !picture.conclusions.is_empty() {
            // The jobs after a mistake were given the right rows, so drawing them would mislead.
            break;
        }
    }
    drawing.fold_rounds(&mut picture.jobs);
    if let Some(mapper) = options.slow_task {
        straggler::slow_down(&mut picture.jobs[0], mapper)?;
    }
    if let Some(reducer) = options.fail_reducer {
        failed_reducer::fail_reducer(&mut picture.jobs, reducer)?;
    }
    if !picture.conclusions.is_empty() {
        return Ok(picture);
    }
    if drawing.is_naive {
        return Err(Error::new("this statement has no reducer that could be used as a combiner")
            .with_help("use `--naive-combiner` with an aggregate, such as `avg price by city`"));
    }
    if options.naive_partitioner {
        return Err(Error::new("this statement has no reducer that computes an answer for each key")
            .with_help("use `--naive-partitioner` with an aggregate, such as `count by city`"));
    }
    picture.output = drawing.draw_output(&picture.rows)?;
    picture.conclusions.extend(drawing.note_on_files(&picture.jobs[statement.outline.last]));
    Ok(picture)
}

/// Brings back the keys of aggregates that the optimizer has pruned. A result means nothing without its key.
/// A `combine` is applied later, by the drawing.
fn prepare_aggregates(node: &mut Arc<Node>) {
    let node = Arc::make_mut(node);
    node.inputs.iter_mut().for_each(prepare_aggregates);

    if let Action::Aggregate(aggregation) = &mut node.action {
        if aggregation.written_combiner.is_some() {
            (aggregation.combines, aggregation.derived) = (false, None);
        }
        for (index, field) in node.fields.iter_mut().enumerate().take(aggregation.keys.len()) {
            field.used = true;
            aggregation.results[index] = field.column_expr(index, node.span);
        }
    }
}
