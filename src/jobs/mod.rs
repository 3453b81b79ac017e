//! Cuts a plan into MapReduce jobs.
//!
//! A *flow* is a source of rows and the steps that work on each row by itself. A *job* is one operation
//! across rows, such as a shuffle, and the flows that feed it. The steps after a job are a new flow, which
//! runs in the reduce tasks of that job.

mod builder;
mod outline;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use builder::into_jobs;
pub use outline::{NumberedJob, Outline};

pub use crate::data::sort::Key;
use crate::error::Span;
use crate::expr::{Expr, Ranking, RuntimeValue, RuntimeValues};
use crate::plan::{
    Call, CallKind, End, Field, Limit, Load, MAX_INEQUALITIES, PassedKeys, Repeat, Role, Step, Stream,
    WrittenCombiner,
};
use crate::syntax::tree::{JoinKind, Operator};

/// The jobs of one statement.
#[derive(Debug)]
pub struct Program {
    /// The last flows. Each job is inside the [`Source`] of the flow after it, so together they make a tree.
    pub flows: Vec<Flow>,
    pub end: End,
    /// The rows that `expect` wants.
    pub expected: Vec<Flow>,
    /// How many of the first columns are output. The others say which part a row goes to.
    pub output_width: usize,
    /// If the optimizer has changed the order of the work: the same statement in the order of the script.
    pub fallback: Option<Box<Program>>,
}

/// Rows from one source, and the steps that each of them goes through. In a list of flows, the rows of
/// each flow come after those of the flow before it.
#[derive(Debug)]
pub struct Flow {
    /// No other flow of the statement has this number.
    pub number: usize,
    pub source: Source,
    /// The source's columns.
    pub fields: Vec<Field>,
    pub span: Span,
    pub steps: Vec<RowStep>,
    /// The scalars that the flow reads, which must be computed first. Many flows may share one.
    pub scalars: Vec<Arc<Scalar>>,
}

#[derive(Debug)]
pub enum Source {
    Load { load: Load, has_try: bool },
    Range(Expr, Expr),
    Items(Expr),
    Shared(Arc<Shared>),
    Held(usize),
    Job(Box<Job>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowStep {
    pub step: Step,
    /// The columns after it.
    pub fields: Vec<Field>,
    pub span: Span,
    pub has_try: bool,
    /// No other step has this number. After a `union` each flow has a copy of the step, with the same number.
    pub number: usize,
}

/// A `let` whose rows are made once, and kept.
#[derive(Debug)]
pub struct Shared {
    pub name: String,
    pub flows: Vec<Flow>,
    pub number: usize,
    /// Whether other statements may use the rows.
    pub is_kept: bool,
}

/// A pipeline that is used as a value.
#[derive(Debug)]
pub struct Scalar {
    pub runtime_value: RuntimeValue,
    /// See [`Subplan::round`](crate::plan::Subplan::round).
    pub round: Option<usize>,
    pub flows: Vec<Flow>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Job {
    pub inputs: Vec<Flow>,
    pub work: Work,
    pub span: Span,
    /// If this is false, the job may give its rows in any order.
    pub is_order_observed: bool,
}

#[derive(Debug)]
pub enum Work {
    Shuffle(Shuffle),
    Join(Join),
    /// The input has `width` columns of its own, then those of the keys and calls.
    Scan {
        width: usize,
        aggregates: Box<Aggregates>,
    },
    Take(usize),
    /// Gives each row its number, and the number of all rows.
    NumberRows,
    /// Keeps the input rows under this number, so that the flows of `body` can read them more than once.
    Hold {
        number: usize,
        body: Vec<Flow>,
    },
    Repeat {
        repeat: Repeat,
        round: Vec<Flow>,
        until: Vec<Flow>,
    },
    Stream(Stream),
}

/// Brings rows into the order of their keys. Rows with equal keys stay in the order they came.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shuffle {
    pub keys: Vec<Key>,
    pub reducer: Reducer,
    pub combines: bool,
    /// Whether a thread may keep one combiner for all its tasks.
    pub shares_combiner: bool,
    /// If not, an aggregate may give its groups in any order.
    pub is_order_observed: bool,
    /// Whether its rows are the map output of its job. Those of a shuffle that only restores an order are not.
    pub is_map_output: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reducer {
    /// Passes all rows on.
    Identity,
    Limit(Limit),
    Aggregate(Box<Aggregates>),
}

/// The aggregates of a job. Its input rows hold the keys, the arguments of each call, and the keys of a secondary sort.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aggregates {
    pub key_count: usize,
    pub calls: Vec<Call>,
    /// The step that computes the output columns. It sees the keys, and then the result of each call.
    /// In a scan it sees the input's own columns in place of the keys.
    pub results: RowStep,
    /// Whether equal keys can be written differently, as JSON has `1` and `"1"`. A group's key is output as its
    /// first row has it.
    pub keys_may_look_different: bool,
    /// If the optimizer has derived these calls from others.
    pub derived_from: Option<Box<Derivation>>,
    /// If the script has one. The input rows then end with the value that it would take.
    pub written_combiner: Option<Box<WrittenCombiner>>,
}

/// The input rows are those of the written aggregates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    pub written: Aggregates,
    /// Computes the arguments of the derived calls from an input row, and after them the checks.
    pub arguments: RowStep,
    /// Whether the written aggregates must run if the derived ones fail.
    pub needs_guard: bool,
}

#[derive(Debug)]
pub struct Join {
    /// The inputs of the job are its left side.
    pub right: Vec<Flow>,
    pub layout: JoinLayout,
    /// Whether both sides are shuffled even if the right side is small.
    pub is_reduce_side: bool,
    pub passed_keys: PassedKeys,
    /// See [`plan::Join::needs_guard`](crate::plan::Join::needs_guard).
    pub needs_guard: bool,
    /// The ranking checks of the right bounds. Each must also see the left bounds that they are compared with.
    pub rankings: Vec<Ranking>,
}

/// The rows of each side have their own columns, then their keys, and then a bound for each inequality.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct JoinLayout {
    pub kind: JoinKind,
    /// The number of each side's own columns.
    pub left_width: usize,
    pub right_width: usize,
    /// The number of keys. A cross join has none.
    pub key_count: usize,
    pub nulls_match: bool,
    /// A test for each inequality, and then `None`s.
    pub bound_tests: [Option<BoundTest>; MAX_INEQUALITIES],
    pub is_asof: bool,
}

/// How a left bound is compared with a right bound.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct BoundTest {
    pub operator: Operator,
    /// Whether a side is an `auto`, so that text on both sides may stand for a number or a time.
    pub has_auto: bool,
}

impl JoinLayout {
    pub fn tests(self) -> impl Iterator<Item = BoundTest> {
        self.bound_tests.into_iter().flatten()
    }

    pub fn has_bounds(self) -> bool {
        self.bound_tests[0].is_some()
    }

    /// The number of columns after a side's own.
    pub fn key_and_bound_count(self) -> usize {
        self.key_count + self.tests().count()
    }

    /// Whether one match is enough for a left row.
    pub fn needs_one_match(self) -> bool {
        self.is_asof || matches!(self.kind, JoinKind::Semi | JoinKind::Anti)
    }
}

impl Flow {
    /// The columns after the last step.
    pub fn output(&self) -> &[Field] {
        self.steps.last().map_or(&self.fields, |step| &step.fields)
    }

    /// The `try`s in the tasks that make these rows, each by its span and the number of its step. A `load` has the number 0.
    pub fn tries_in_same_tasks(&self) -> Vec<(Span, usize)> {
        let mut tries = self.source.tries_in_same_tasks();
        if let Source::Load { has_try: true, .. } = self.source {
            tries.push((self.span, 0));
        }
        tries.extend(self.steps.iter().filter(|step| step.has_try).map(|step| (step.span, step.number)));
        tries
    }

    /// Whether the tasks that make these rows have a `counter` or a ranking check. Both need all rows.
    pub fn must_see_all_rows(&self) -> bool {
        let any_checks = |flows: &[Flow]| flows.iter().any(Self::must_see_all_rows);
        let source_checks = match &self.source {
            Source::Job(job) => match &job.work {
                Work::Shuffle(Shuffle { reducer: Reducer::Aggregate(aggregates), .. }) => {
                    aggregates.results.has_ranking_check()
                }
                Work::Join(_) => any_checks(&job.inputs),
                Work::Scan { aggregates, .. } => {
                    aggregates.results.has_ranking_check() || any_checks(&job.inputs)
                }
                Work::Hold { body, .. } => any_checks(body),
                _ => false,
            },
            _ => false,
        };
        source_checks || self.steps.iter().any(|step| step.is_counter() || step.has_ranking_check())
    }
}

impl Shuffle {
    pub fn new(keys: Vec<Key>, reducer: Reducer, combines: bool) -> Self {
        // The states of a shared combiner reach the reducer in no fixed order.
        let shares_combiner = match &reducer {
            Reducer::Aggregate(aggregates) => aggregates.calls.iter().all(Call::commutes),
            _ => true,
        };
        Self { keys, reducer, combines, shares_combiner, is_order_observed: true, is_map_output: true }
    }

    /// The same shuffle without what the optimizer has derived, if that may have to run in its place.
    pub fn fallback(&self) -> Option<Self> {
        let Reducer::Aggregate(aggregates) = &self.reducer else { return None };
        let derivation = aggregates.derived_from.as_ref().filter(|derivation| derivation.needs_guard)?;
        let reducer = Reducer::Aggregate(Box::new(derivation.written.clone()));
        Some(Self {
            is_order_observed: self.is_order_observed,
            ..Self::new(self.keys.clone(), reducer, false)
        })
    }

    /// How many of the first keys make a group.
    pub fn group_key_count(&self) -> usize {
        match &self.reducer {
            Reducer::Identity => self.keys.len(),
            Reducer::Limit(limit) => limit.group_key_count,
            Reducer::Aggregate(aggregates) => aggregates.key_count,
        }
    }

    /// The keys that make a group. The other keys only order the rows within a group.
    pub fn group_keys(&self) -> &[Key] {
        &self.keys[..self.group_key_count()]
    }
}

impl Source {
    /// Whether the rows come from outside the jobs of the script.
    pub fn is_input(&self) -> bool {
        matches!(self, Self::Load { .. } | Self::Range(..) | Self::Items(_))
    }

    /// The `try`s of a job that may run in the tasks which read its rows.
    pub fn tries_in_same_tasks(&self) -> Vec<(Span, usize)> {
        let Self::Job(job) = self else { return Vec::new() };
        let (flows, aggregates): (&[Flow], _) = match &job.work {
            Work::Shuffle(Shuffle { reducer: Reducer::Aggregate(aggregates), .. }) => (&[], Some(aggregates)),
            Work::Scan { aggregates, .. } => (&job.inputs, Some(aggregates)),
            Work::Join(_) => (&job.inputs, None),
            Work::Hold { body, .. } => (body, None),
            _ => (&[], None),
        };
        let own = aggregates.map(|aggregates| &aggregates.results).filter(|step| step.has_try);
        flows
            .iter()
            .flat_map(Flow::tries_in_same_tasks)
            .chain(own.map(|step| (step.span, step.number)))
            .collect()
    }
}

impl Aggregates {
    /// Whether the last result is a list of the rows that the reducer gives.
    pub fn gives_several_rows(&self) -> bool {
        self.results.fields.last().is_some_and(|field| field.role == Role::ReducerRows)
    }

    /// The aggregates as the script has them.
    pub fn as_written(&self) -> &Self {
        self.derived_from.as_ref().map_or(self, |derivation| &derivation.written)
    }

    /// A copy in which the runtime values are filled in.
    pub fn with_runtime_values(&self, runtime_values: &RuntimeValues) -> Self {
        let mut copy = self.clone();
        copy.results = self.results.with_runtime_values(runtime_values);
        for call in &mut copy.calls {
            let own: Vec<_> = match &mut call.kind {
                CallKind::Fold(own) | CallKind::Selection { trim: own, .. } => vec![own],
                CallKind::CombinedFold(fold) => Arc::make_mut(fold).expressions_mut().collect(),
                CallKind::Aggregate(_)
                | CallKind::Moving(..)
                | CallKind::Lag(_)
                | CallKind::Lead(_)
                | CallKind::Fill
                | CallKind::Rank { .. } => Vec::new(),
            };
            for expr in own.into_iter().chain(&mut call.arguments) {
                expr.fill_runtime_values(runtime_values);
            }
        }
        if let Some(derivation) = &mut copy.derived_from {
            derivation.written = derivation.written.with_runtime_values(runtime_values);
            derivation.arguments = derivation.arguments.with_runtime_values(runtime_values);
        }
        copy
    }
}

impl RowStep {
    /// A copy in which the runtime values are filled in.
    pub fn with_runtime_values(&self, runtime_values: &RuntimeValues) -> Self {
        let mut copy = self.clone();
        for value in copy.step.expressions_mut() {
            value.fill_runtime_values(runtime_values);
        }
        copy
    }

    pub fn is_counter(&self) -> bool {
        matches!(self.step, Step::Count { .. })
    }

    pub fn has_ranking_check(&self) -> bool {
        self.step.expressions().iter().any(Expr::has_ranking_check)
    }
}

impl Work {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Shuffle(Shuffle { reducer: Reducer::Identity, .. }) => "sort",
            Self::Shuffle(Shuffle { reducer: Reducer::Limit(..), .. }) => "top",
            Self::Shuffle(_) => "aggregate",
            Self::Join(_) => "join",
            Self::Scan { .. } => "scan",
            Self::Take(_) => "take",
            Self::NumberRows => "number rows",
            Self::Hold { .. } => "hold rows",
            Self::Repeat { .. } => "repeat",
            Self::Stream(_) => "stream",
        }
    }
}
