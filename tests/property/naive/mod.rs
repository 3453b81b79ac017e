//! What a script means, in the plainest way: one thread, whole tables, one row and one stage at a time.
//! It shares nothing with the engine but values and exact numbers.

mod across;
mod aggregates;
mod expressions;
mod operators;
mod stages;

use std::collections::HashMap;

use mrflow::data::{NumberError, Value};

use crate::script::{Pipeline, Script, Source};

const MAX_ROWS: usize = 20_000;

#[derive(Clone, Debug)]
pub struct Row {
    pub values: Vec<Value>,
    /// `file`, `offset` and `line_number`.
    pub place: Option<[Value; 3]>,
    /// The label that `partition` gave it.
    pub part: Value,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub names: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Debug, PartialEq)]
pub enum Stop {
    /// The script is in error, for this reason.
    Failed(&'static str),
    /// The script is fine, but too much work for a test.
    TooLarge,
    /// Under `try`, a stage across rows fails or unlike `auto`s are ranked. Which rows that drops is left
    /// to the engine's plainest setting.
    Unsettled,
}

pub type Outcome<T> = Result<T, Stop>;

/// The rows that `let` and `repeat` have named.
type Named = HashMap<String, Table>;

pub fn run(script: &Script) -> Outcome<Table> {
    let mut named = Named::new();
    for (name, rows) in &script.lets {
        named.insert(name.clone(), pipeline(rows, &named)?);
    }
    pipeline(&script.main, &named)
}

fn pipeline(pipeline: &Pipeline, named: &Named) -> Outcome<Table> {
    let source = match &pipeline.source {
        Source::Load(input) => input.table.clone(),
        Source::Range(start, end) => Table {
            names: vec!["n".into()],
            rows: (*start..*end).map(|n| Row::new(vec![Value::integer(n)])).collect(),
        },
        Source::Name(name) => named[name].clone(),
    };
    pipeline.stages.iter().try_fold(source, |table, stage| {
        let table = stages::apply(stage, table, named)?;
        afford(table.rows.len(), MAX_ROWS)?;
        afford(table.rows.iter().flat_map(|row| &row.values).map(Value::bytes).sum(), 500 * MAX_ROWS)?;
        Ok(table)
    })
}

fn afford(work: usize, most: usize) -> Outcome<()> {
    if work > most { Err(Stop::TooLarge) } else { Ok(()) }
}

impl Row {
    pub fn new(values: Vec<Value>) -> Self {
        Self { values, place: None, part: Value::Null }
    }

    /// The same row with other values.
    fn with(&self, values: Vec<Value>) -> Self {
        Self { values, place: self.place.clone(), part: self.part.clone() }
    }
}

impl Table {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|other| other == name)
    }
}

impl From<NumberError> for Stop {
    fn from(_: NumberError) -> Self {
        Self::Failed("no such number")
    }
}
