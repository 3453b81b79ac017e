//! The logical plan: a tree of nodes, each making rows from the rows of its inputs.
//!
//! Columns are known by position. One that nothing reads keeps its place and holds a constant null.

use std::sync::Arc;

use hashbrown::HashSet;
use regex::Regex;

use crate::data::Type;
use crate::error::Span;
use crate::expr::{Expr, Operation, Slot};
use crate::formats::Input;
use crate::functions::Aggregate;
use crate::functions::cutting::Separator;
use crate::syntax::tree::JoinKind;

#[derive(Clone, Debug)]
pub struct Node {
    pub action: Action,
    pub inputs: Vec<Arc<Node>>,
    pub fields: Vec<Field>,
    /// Pipelines used as values here or below, to be run first.
    pub scalars: Vec<Scalar>,
    /// The stage that this node is a part of.
    pub span: Span,
    /// Under `try`: a row that fails is dropped.
    pub tolerant: bool,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub role: Role,
    /// The column that says which loaded row this value came from.
    pub origin: Option<usize>,
    /// False once the optimizer has found that nothing reads it.
    pub used: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Visible,
    /// Visible, and named by a file's header, so `order_date` also finds `Order Date`.
    Header,
    /// `file`, `offset` and `line_number`: there to be named, but not output.
    Offered,
    /// The label that `partition` gave the row.
    Part,
    /// An origin, or a column that a stage needed on its way.
    Hidden,
}

#[derive(Clone, Debug)]
pub enum Action {
    Load(Load),
    /// The whole numbers from the first value up to the second.
    Range(Expr, Expr),
    /// A row for each item of a list.
    Items(Expr),
    Shared(Arc<Shared>),
    /// The rows that a `Hold` or `Repeat` further up holds under this number.
    Held(usize),
    Step(Step),
    /// A row per group, in key order. The results see the keys, then the calls.
    Aggregate(Aggregation),
    /// A row per row. The results see the input's columns, then the calls over the rows so far.
    Scan(Aggregation),
    Sort(Sort),
    Take(usize),
    /// Appends each row's number, from 0, and the number of rows.
    Number,
    /// The first input's columns, then, unless it is a semi or anti join, the second's.
    Join(Join),
    Union,
    /// Holds the first input's rows, so that the second can read them more than once.
    Hold(usize),
    /// Its inputs are the rows to start from, one round, and the `until` condition if there is one.
    Repeat(Repeat),
    /// Gives `line`, then the value of `per`.
    Stream(Stream),
}

/// Work on each row by itself, which any map or reduce task can do.
#[derive(Clone, Debug)]
pub enum Step {
    Filter(Expr),
    Project(Vec<Expr>),
    /// Appends a column, with a row for each item of the list.
    Explode(Expr),
    /// Appends a column for each of `count` pieces, and with `rest` one for a list of the others.
    Fields {
        text: Expr,
        separator: Separator,
        count: usize,
        rest: bool,
    },
    /// Appends a column for each of these groups.
    Parse {
        text: Expr,
        regex: Arc<Regex>,
        groups: Vec<usize>,
    },
}

#[derive(Clone, Debug)]
pub struct Load {
    pub input: Arc<Input>,
    /// Tells this input's origins from those of the others.
    pub number: usize,
    /// For each file, whether to read it.
    pub files: Vec<bool>,
}

/// The rows of a `let` that has a shuffle in it, which runs once however often they are used.
#[derive(Debug)]
pub struct Shared {
    pub name: String,
    pub node: Arc<Node>,
    /// No other `let` of the session has this number. The engine keeps the rows under it.
    pub number: usize,
}

#[derive(Clone, Debug)]
pub struct Scalar {
    pub slot: Slot,
    /// Its first column is the value.
    pub node: Arc<Node>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Aggregation {
    pub keys: Vec<Expr>,
    pub calls: Vec<Call>,
    /// One for each output field.
    pub results: Vec<Expr>,
    /// Whether map tasks aggregate before the shuffle. The optimizer decides.
    pub combines: bool,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub method: Method,
    pub arguments: Vec<Expr>,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Method {
    Aggregate(&'static Aggregate),
    /// Only in a scan: the argument so many rows back.
    Lag(usize),
    /// Only in a scan: a lambda's body over the state and the argument. A second argument is the start.
    Fold(Expr),
}

#[derive(Clone, Debug)]
pub struct Sort {
    pub keys: Vec<SortKey>,
    pub limit: Option<Limit>,
}

#[derive(Clone, Debug)]
pub struct SortKey {
    pub value: Expr,
    pub descending: bool,
}

/// Keeps the first rows of each group of a sort.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub rows: usize,
    /// How many of the first sort keys make a group.
    pub group_keys: usize,
    /// Whether map tasks drop rows before the shuffle. The optimizer decides.
    pub combines: bool,
}

#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    pub left_keys: Vec<Expr>,
    pub right_keys: Vec<Expr>,
    pub nulls_match: bool,
}

#[derive(Clone, Debug)]
pub struct Repeat {
    pub rounds: usize,
    /// The number of the round that is running, so that `random` gives other values in each.
    pub round: Slot,
    /// The numbers under which the rows before and after a round are held.
    pub previous: usize,
    pub next: usize,
    pub until_stable: bool,
}

#[derive(Clone, Debug)]
pub struct Stream {
    pub command: Vec<String>,
    pub processes: Processes,
}

/// A stream's input has the columns to write, then one that says which process gets the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processes {
    One,
    /// A Streaming mapper: one for each run of rows from the same file.
    PerFile,
    /// A Streaming reducer: one for each of so many parts, even an empty one.
    PerPart(usize),
}

impl Field {
    pub fn new(name: &str, ty: Type, role: Role) -> Self {
        Self { name: name.into(), ty, role, origin: None, used: true }
    }

    pub fn is_visible(&self) -> bool {
        matches!(self.role, Role::Visible | Role::Header)
    }

    /// Reads this field, which is at `index`.
    pub fn read(&self, index: usize, span: Span) -> Expr {
        let operation = Operation::Field { index, name: self.name.as_str().into(), origin: self.origin };
        Expr::new(operation, Vec::new(), self.ty.clone(), span)
    }
}

impl Step {
    /// The expressions that it evaluates for each row.
    pub fn values(&self) -> &[Expr] {
        match self {
            Self::Project(values) => values,
            Self::Filter(value)
            | Self::Explode(value)
            | Self::Fields { text: value, .. }
            | Self::Parse { text: value, .. } => std::slice::from_ref(value),
        }
    }

    pub fn values_mut(&mut self) -> &mut [Expr] {
        match self {
            Self::Project(values) => values,
            Self::Filter(value)
            | Self::Explode(value)
            | Self::Fields { text: value, .. }
            | Self::Parse { text: value, .. } => std::slice::from_mut(value),
        }
    }
}

impl Node {
    pub fn new(action: Action, inputs: Vec<Arc<Node>>, fields: Vec<Field>, span: Span) -> Self {
        Self { action, inputs, fields, scalars: Vec::new(), span, tolerant: false }
    }

    pub fn visible(&self) -> impl Iterator<Item = (usize, &Field)> + Clone {
        self.fields.iter().enumerate().filter(|(_, field)| field.is_visible())
    }

    /// Visits this node and all that it depends on, the rows of each `let` once.
    pub fn visit(&self, visitor: &mut dyn FnMut(&Node)) {
        let (mut waiting, mut seen) = (vec![self], HashSet::new());
        while let Some(node) = waiting.pop() {
            visitor(node);
            let shared = if let Action::Shared(shared) = &node.action { Some(&shared.node) } else { None };
            let below =
                node.inputs.iter().chain(node.scalars.iter().map(|scalar| &scalar.node)).chain(shared);
            waiting.extend(below.rev().filter(|node| seen.insert(Arc::as_ptr(node))).map(|node| &**node));
        }
    }

    pub fn loads(&self) -> Vec<Arc<Input>> {
        let mut inputs = Vec::new();
        self.visit(&mut |node| {
            if let Action::Load(load) = &node.action {
                inputs.push(load.input.clone());
            }
        });
        inputs
    }
}

impl Call {
    /// Reads this call's result, which is at `index`.
    pub fn read(&self, index: usize) -> Expr {
        Expr::column(index, &self.to_string(), self.ty.clone(), self.span)
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let arguments = Expr::listed(&self.arguments);
        match &self.method {
            Method::Aggregate(aggregate) => write!(formatter, "{}({arguments})", aggregate.name),
            Method::Lag(distance) => write!(formatter, "lag({arguments}, {distance})"),
            Method::Fold(body) => write!(formatter, "fold({arguments}, … => {body})"),
        }
    }
}
