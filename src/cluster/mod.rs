//! Runs jobs on Spark.
//!
//! This process stays in charge, as the *coordinator*. It walks the jobs (`walk`) and hands Spark one stage
//! at a time (`stages`, `spark`). For each partition, the driver in `driver.py` starts this same program as
//! `mrflow task` (`task`), which plans the script again (`catalog`) and lets the engine do its share.
//! So Spark schedules, shuffles and retries, and never sees a row: only blocks of bytes (`frames`).

mod catalog;
mod frames;
mod messages;
mod spark;
mod stages;
mod task;
mod walk;

use std::path::PathBuf;
use std::sync::Mutex;

pub use catalog::Script;
pub use task::serve;

use self::catalog::{Catalog, Statement};
use self::spark::Application;
use crate::data::lock;
use crate::engine::Run;
use crate::engine::elsewhere::Memory;
use crate::error::{Error, Result};
use crate::jobs::Program;
use crate::plan::{Action, Plan};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn local_host() -> crate::formats::Host {
    crate::formats::Host::new(std::sync::Arc::new(crate::storage::LocalFileSystem::default()))
}

pub struct Options {
    /// Anything that `spark-submit --master` takes.
    pub master: String,
    /// Further arguments for `spark-submit`.
    pub submit: Vec<String>,
    /// Each task puts rows on disk so that about this many bytes are enough.
    pub task_memory: usize,
    /// The mrflow that workers run, if not this one.
    pub program: Option<PathBuf>,
    /// Where Spark's own output is kept.
    pub log: Option<PathBuf>,
    /// Tells the user of a long wait.
    pub notify: fn(&str),
}

/// A cluster. Its application starts with the first stage, and serves all statements of a session.
pub struct Spark {
    options: Options,
    application: Mutex<Option<Application>>,
}

/// Runs the jobs of one statement.
pub(crate) struct Coordinator<'a> {
    spark: &'a Spark,
    catalog: Catalog<'a>,
    statement: Statement,
    /// How each task shares out its memory.
    task_memory: Memory,
}

impl Spark {
    pub fn new(options: Options) -> Self {
        Self { options, application: Mutex::default() }
    }

    pub(crate) fn coordinate<'a>(&'a self, script: Script, program: &'a Program) -> Coordinator<'a> {
        let catalog = Catalog::of(program);
        let (statement, task_memory) =
            (Statement::new(script, &catalog), Memory::of_task(self.options.task_memory));
        Coordinator { spark: self, catalog, statement, task_memory }
    }

    fn with_application<T>(&self, run: &Run, work: impl FnOnce(&mut Application) -> Result<T>) -> Result<T> {
        let mut current = lock(&self.application);
        let mut application = current.take().map_or_else(|| Application::start(&self.options, run), Ok)?;
        let outcome = work(&mut application);
        // Ctrl-C reaches Spark too, which may be the first to show it.
        run.check_cancelled()?;
        *current = Some(application);
        outcome
    }
}

/// Refuses a statement that no cluster can run.
pub fn admit(plan: &Plan) -> Result<()> {
    let mut outcome = Ok(());
    plan.visit(&mut |node| {
        let Action::Load(load) = &node.action else { return };
        if let Some(file) = load.input.files.iter().find(|file| file.found.comes_from_pipe()) {
            outcome = Err(Error::new(format!(
                "workers cannot read {}, which reaches only this process",
                file.name()
            ))
            .at(node.span)
            .with_help("save it to a file that they can see, or run without `--cluster`"));
        }
    });
    outcome
}
