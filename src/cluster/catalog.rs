//! How the coordinator and a task come to speak of the same plan.
//!
//! No plan is sent. A task plans the script's text again, numbers the flows in the same way, and checks
//! that it sees the same files and has arrived at the same jobs.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::frames::damaged;
use crate::error::{Error, Result, Span};
use crate::expr::{Expr, Slot};
use crate::jobs::{self, Flow, Job, Join, Program, Source, Work};
use crate::optimize::optimize;
use crate::plan::{Load, Names, Planner, Step};
use crate::syntax::parse;
use crate::syntax::tree::StatementKind;

/// All that decides a statement's plan, apart from its files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Script {
    pub source: String,
    pub statement: Span,
    pub parameters: Vec<(String, String)>,
    pub optimize: bool,
    pub combiner: bool,
}

/// A script, and what the coordinator made of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Statement {
    script: Script,
    /// Relative paths start here.
    folder: Option<PathBuf>,
    loads: Vec<Loaded>,
    fingerprint: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Loaded {
    /// It depends on the statements before, and is a part of every origin.
    number: usize,
}

/// The flows and jobs of a statement.
#[derive(Default)]
pub struct Catalog<'a> {
    flows: Vec<&'a Flow>,
    /// By address.
    numbers: HashMap<usize, usize>,
    jobs: BTreeMap<usize, &'a Job>,
}

impl<'a> Catalog<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut catalog = Self::default();
        let mut waiting: Vec<_> = program.flows.iter().chain(&program.expected).collect();
        while let Some(flow) = waiting.pop() {
            if catalog.numbers.try_insert(std::ptr::from_ref(flow).addr(), catalog.flows.len()).is_err() {
                continue;
            }
            catalog.flows.push(flow);
            waiting.extend(flow.scalars.iter().flat_map(|scalar| &scalar.flows));
            match &flow.source {
                Source::Shared(shared) => waiting.extend(&shared.flows),
                Source::Job(job) => {
                    catalog.jobs.insert(job.number, job);
                    waiting.extend(&job.inputs);
                    match &job.work {
                        Work::Join(join) => waiting.extend(&join.right),
                        Work::Hold { body, .. } => waiting.extend(body),
                        Work::Repeat { round, until, .. } => waiting.extend(round.iter().chain(until)),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        catalog
    }

    pub fn number_of(&self, flow: &Flow) -> usize {
        self.numbers[&std::ptr::from_ref(flow).addr()]
    }

    pub fn flow(&self, number: usize) -> Result<&'a Flow> {
        self.flows.get(number).copied().ok_or_else(damaged)
    }

    pub fn job(&self, number: usize) -> Result<&'a Job> {
        self.jobs.get(&number).copied().ok_or_else(damaged)
    }

    pub fn join(&self, job: usize) -> Result<&'a Join> {
        if let Work::Join(join) = &self.job(job)?.work { Ok(join) } else { Err(damaged()) }
    }

    pub fn slots(&self) -> impl Iterator<Item = &'a Slot> {
        let rounds = self.jobs.values().filter_map(|&job| match &job.work {
            Work::Repeat { repeat, .. } => Some(&repeat.round),
            _ => None,
        });
        self.flows.iter().flat_map(|flow| &flow.scalars).map(|scalar| &scalar.slot).chain(rounds)
    }

    pub fn loads(&self) -> impl Iterator<Item = (&'a Flow, &'a Load)> {
        self.flows.iter().filter_map(|&flow| match &flow.source {
            Source::Load(load, _) => Some((flow, load)),
            _ => None,
        })
    }

    pub fn tests_stability(&self) -> bool {
        self.jobs.values().any(|job| matches!(&job.work, Work::Repeat { repeat, .. } if repeat.until_stable))
    }

    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for flow in &self.flows {
            for field in flow.fields.iter().chain(flow.steps.iter().flat_map(|step| &step.fields)) {
                (&field.name, field.ty.to_string(), field.used).hash(&mut hasher);
            }
            for step in &flow.steps {
                let values = match &step.step {
                    Step::Project(values) => &values[..],
                    Step::Filter(value)
                    | Step::Explode(value)
                    | Step::Fields { text: value, .. }
                    | Step::Parse { text: value, .. } => std::slice::from_ref(value),
                };
                (step.number, step.span, Expr::listed(values)).hash(&mut hasher);
            }
        }
        self.loads().for_each(|(_, load)| (&load.files, load.input.folder_fields).hash(&mut hasher));
        for job in self.jobs.values() {
            let results =
                match &job.work {
                    Work::Shuffle(jobs::Shuffle {
                        reducer: jobs::Reducer::Aggregate(aggregates), ..
                    }) if let Step::Project(values) = &aggregates.results.step => Expr::listed(values),
                    _ => String::new(),
                };
            (job.number, job.span, job.work.name(), results).hash(&mut hasher);
        }
        hasher.finish()
    }
}

const SAME_FILES: &str = "every worker must find the same files under the same paths, and they must not change \
                          during the run: use a shared disk, hdfs:// or s3://";

impl Statement {
    pub fn new(script: Script, catalog: &Catalog) -> Self {
        let loaded = |(_, Load { number, .. }): (&Flow, &Load)| Loaded { number: *number };
        let folder = std::env::current_dir().ok().filter(|folder| folder.to_str().is_some());
        Self {
            script,
            folder,
            loads: catalog.loads().map(loaded).collect(),
            fingerprint: catalog.fingerprint(),
        }
    }

    /// The coordinator's number for each `load` of the catalog.
    pub fn load_numbers(&self) -> impl Iterator<Item = usize> {
        self.loads.iter().map(|load| load.number)
    }

    /// In a task: makes the program that the coordinator has.
    pub fn plan_again(&self) -> Result<Program> {
        // A worker needs no such folder if all paths are absolute. If they are not, the files are missed.
        let _ = self.folder.as_ref().map(std::env::set_current_dir);
        // A `let` is bound by the first statement to use it, which shows only in the seeds of `random()`.
        for with_earlier in [false, true] {
            let program = self.plan(with_earlier).map_err(|error| {
                let help =
                    error.help.as_ref().map_or(SAME_FILES.into(), |own| format!("{SAME_FILES}\n{own}"));
                error.within("a worker cannot read the input").with_help(help)
            })?;
            let catalog = Catalog::of(&program);
            if catalog.fingerprint() == self.fingerprint {
                return Ok(program);
            }
        }
        Err(Error::new("a worker made a different plan of this statement")
            .with_help(format!("{SAME_FILES}; and `--task-program` must be built from the same source")))
    }

    fn plan(&self, with_earlier: bool) -> Result<Program> {
        let (script, mut planner, mut names) = (
            &self.script,
            Planner::new(std::sync::Arc::new(crate::plan::FileCatalog {
                host: super::local_host(),
                sandbox: None,
            })),
            Names::default(),
        );
        for statement in parse(&script.source, 0)? {
            let given = match &statement.kind {
                StatementKind::Run(expr) if expr.span == script.statement => {
                    let mut plan = planner.plan(expr, &names)?;
                    if script.optimize {
                        optimize(&mut plan, script.combiner);
                    }
                    return Ok(jobs::cut(&plan));
                }
                StatementKind::Run(expr) if with_earlier => {
                    drop(planner.plan(expr, &names));
                    None
                }
                StatementKind::Param { name, .. } => {
                    script.parameters.iter().rfind(|(given, _)| *given == name.text)
                }
                _ => None,
            };
            names = planner.define(&statement, &names, given.map(|(_, text)| text.as_str()))?;
        }
        Err(damaged())
    }
}
