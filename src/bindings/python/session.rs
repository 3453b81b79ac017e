//! Runs, explains and traces scripts for Python.

use std::sync::{Arc, Mutex};

use clap::ValueEnum;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::allocator::GiveBackMemory;
use super::diagnostic::Diagnostic;
use super::outputs::{Collector, Outcome};
use super::request::{Choices, Request};
use super::worker::interruptible;
use crate::cli::trace::Options;
use crate::error::{Error, Result, Stop};
use crate::plan::Plan;
use crate::session::{self, Settings};
use crate::teach::{self, ExplainFormat};
use crate::threads::lock;

/// Calls from several threads take turns.
#[pyclass(frozen, module = "mrflow._native")]
#[derive(Default)]
pub struct Session(Arc<Mutex<Option<Started>>>);

/// A session starts with its first call, which brings the settings.
struct Started {
    session: session::Session,
    choices: Choices,
    /// The threads of a session do not exist in a process that was forked from this one.
    process: u32,
}

/// What the work of one call gets.
struct Call<'a> {
    session: &'a mut session::Session,
    script: &'a str,
    options: &'a Options,
    warnings: &'a mut Vec<Error>,
}

#[pymethods]
impl Session {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn run(&self, python: Python, request: Request) -> PyResult<Outcome> {
        let is_last = request.is_last;
        self.call(python, request, move |Call { session, script, warnings, .. }| {
            if is_last {
                session.expect_last_script();
            }
            let mut collector = Collector::new(warnings);
            session.run_with(script, &mut collector, None)?;
            collector.finish(session.host())
        })
    }

    fn explain(&self, python: Python, request: Request, format: &str) -> PyResult<String> {
        let format = ExplainFormat::from_str(format, false)
            .map_err(|_| PyValueError::new_err("`format` must be \"text\", \"json\" or \"dot\""))?;
        let is_last = request.is_last;
        self.call(python, request, move |mut call| {
            if is_last {
                call.session.expect_last_script();
            }
            let plans = call.plans()?;
            teach::explain(call.session, plans, format)
        })
    }

    /// Gives the text and the page. A measurement of the cost has no page.
    fn trace(&self, python: Python, request: Request) -> PyResult<(String, Option<String>)> {
        self.call(python, request, |mut call| {
            let plans = call.plans()?;
            let Call { session, script, options, .. } = call;
            let mut text = String::new();
            let add = |part: String| {
                text += &part;
                Ok(())
            };
            options.write_text(session, plans.clone(), add).or_else(Stop::into_result)?;
            if options.cost {
                return Ok((text, None));
            }
            Ok((text, Some(teach::trace_page(session, script, plans, &options.trace_options())?)))
        })
    }
}

impl Session {
    /// Prepares the session as the request says, and does `work` with it on another thread.
    fn call<T: Send + 'static>(
        &self,
        python: Python,
        request: Request,
        work: impl FnOnce(Call) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let Request { script, tables, choices, is_last } = request;
        let (settings, options) = choices.parse()?;
        let tables: Vec<_> = tables.into_iter().map(|(name, table)| (name, table.get().rows())).collect();
        let shared = self.0.clone();
        let (outcome, warnings) = interruptible(python, settings.memory, move |cancellation| {
            let _memory = GiveBackMemory;
            let mut started = lock(&shared);
            let session = match start(&mut started, settings, choices) {
                Ok(session) => session,
                Err(error) => return (Err(Diagnostic::error(&error, None)), Vec::new()),
            };
            let mut warnings = Vec::new();
            let outcome = cancellation.connect(session.cancel_flag(), || {
                let script = script.read()?;
                for (name, table) in tables {
                    session.define_table(&name, table)?;
                }
                session.name_next_script(&script.name, script.path.as_deref());
                session.check_parameters(&script.text)?;
                work(Call { session, script: &script.text, options: &options, warnings: &mut warnings })
            });
            let outcome = outcome.map_err(|error| Diagnostic::error(&error, Some(session)));
            let warnings: Vec<_> =
                warnings.iter().map(|warning| Diagnostic::warning(warning, session)).collect();
            if is_last {
                *started = None;
            }
            (outcome, warnings)
        })?;
        warnings.into_iter().try_for_each(|warning| warning.warn(python))?;
        outcome.map_err(|error| error.into_exception(python))
    }
}

/// Gives the session, with these settings and with threads that are running.
fn start(
    started: &mut Option<Started>,
    settings: Settings,
    choices: Choices,
) -> Result<&mut session::Session> {
    let process = std::process::id();
    match started {
        None => Ok(&mut started
            .insert(Started { session: session::Session::new(settings)?, choices, process })
            .session),
        Some(earlier) => {
            if earlier.choices != choices || earlier.process != process {
                earlier.session.change_settings(settings)?;
                (earlier.choices, earlier.process) = (choices, process);
            }
            Ok(&mut earlier.session)
        }
    }
}

impl Call<'_> {
    /// The plans that `explain` and `trace` show.
    fn plans(&mut self) -> Result<Vec<Plan>> {
        let shown = teach::plan_statements(self.session, self.script)?;
        self.warnings.extend(shown.warnings.into_iter().chain(shown.skipped.into_iter().map(Error::new)));
        Ok(shown.plans)
    }
}
