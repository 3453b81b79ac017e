//! A generated script as a tree, and as the text that the engine is given.

use std::fmt::{self, Display, Formatter};
use std::rc::Rc;

use mrflow::data::Value;

use crate::inputs::Input;

/// A type, as far as the generator cares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Auto,
    /// An `auto` that is a number in nearly every row.
    Digits,
    Text,
    Number,
    Float,
    Bool,
    Numbers,
    Texts,
    /// Any other list, or a record.
    Other,
}

#[derive(Clone)]
pub enum Expr {
    Constant(Value),
    Name(String),
    Binary(&'static str, Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    /// Also `not (…)` and `try(…)`.
    Call(&'static str, Vec<Expr>),
    /// The first operand is the list. The kind is the result's, here and below.
    Method(&'static str, Vec<Expr>, Kind),
    /// `.map(x => …)` or `.filter(x => …)`.
    Each(&'static str, Box<[Expr; 2]>),
    List(Vec<Expr>),
    Record(Vec<Item>),
    Member(Box<Expr>, &'static str),
    Index(Box<Expr>, i64),
    Slice(Box<Expr>, usize, usize),
    Aggregate(&'static str, Vec<Expr>, Kind),
    Values,
    Lag(Box<Expr>, usize),
    Lead(Box<Expr>, usize),
    Fill(Box<Expr>),
    Rank(Rank),
    /// A whole item of a scan, and the number of rows in its frame.
    Over(Box<Expr>, usize),
    Fold(Box<Fold>),
    Scalar(Box<Pipeline>),
}

#[derive(Clone)]
pub struct Rank {
    pub is_dense: bool,
    pub field: String,
    /// Whether the sort before it is descending.
    pub descends: bool,
    /// Whether the script leaves the field to that sort.
    pub is_implied: bool,
}

/// A fold whose step calls the state `a` and the item `b`.
#[derive(Clone)]
pub struct Fold {
    /// A value of each row if `over_rows`, or else a list.
    pub items: Expr,
    pub over_rows: bool,
    pub start: Option<Expr>,
    pub step: Expr,
    pub kind: Kind,
}

pub type Item = (String, Expr);

#[derive(Clone)]
pub enum Stage {
    Split {
        field: String,
        separator: Option<&'static str>,
        name: String,
    },
    /// Each name, and whether it is declared a number.
    Fields(Vec<(String, bool)>, Option<&'static str>),
    Where(Expr),
    Map(Vec<Item>),
    Set(Vec<Item>),
    Drop(String),
    Explode(Expr, String),
    Emit(Expr, Option<Expr>),
    Try(Box<Stage>),
    /// `is_implied` leaves the keys unwritten, as they are the rows' own.
    Reduce {
        results: Vec<Item>,
        keys: Vec<Item>,
        is_implied: bool,
    },
    SetPer(Vec<Item>, Vec<Item>),
    Scan(Vec<Item>, Vec<Item>),
    Distinct(Vec<String>),
    /// Each key, and whether it descends.
    Sort(Vec<(Expr, bool)>),
    Take(usize, Vec<Item>),
    Top(usize, Expr, Vec<Item>),
    Join {
        kind: &'static str,
        right: Pipeline,
        on: Vec<JoinKey>,
        /// Each with its operator. With `asof`, `kind` ends with that word.
        bounds: Vec<(JoinKey, &'static str)>,
    },
    /// With the kind that each field has afterwards.
    Union(Pipeline, Vec<Kind>),
    Repeat {
        times: usize,
        name: String,
        body: Pipeline,
        until: Until,
    },
    Partition(Partition),
}

#[derive(Clone)]
pub struct JoinKey {
    pub left: String,
    pub right: String,
    /// The kind in which the two sides are compared.
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Until {
    Done,
    Stable,
    Holds(Expr),
}

#[derive(Clone)]
pub enum Partition {
    Modulo(String, usize),
    /// The values that get a part of their own. All others share the last.
    Match(String, Vec<Value>),
    Numbered(Expr, usize),
    Runs(usize),
    Each(String),
}

#[derive(Clone)]
pub enum Source {
    Load(Rc<Input>),
    Range(i64, i64),
    Name(String),
}

#[derive(Clone)]
pub struct Pipeline {
    pub source: Source,
    pub stages: Vec<Stage>,
}

#[derive(Clone)]
pub struct Script {
    pub lets: Vec<(String, Pipeline)>,
    pub main: Pipeline,
}

impl Script {
    pub fn partition(&self) -> Option<&Partition> {
        self.main.stages.iter().find_map(|stage| match stage {
            Stage::Partition(partition) => Some(partition),
            _ => None,
        })
    }
}

fn commas<T: Display>(parts: impl IntoIterator<Item = T>) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(", ")
}

fn items(items: &[Item]) -> String {
    commas(items.iter().map(|(name, value)| match value {
        Expr::Name(field) if field == name => name.clone(),
        _ => format!("{name} = {value}"),
    }))
}

fn clause(keyword: &str, keys: &[Item]) -> String {
    if keys.is_empty() { String::new() } else { format!(" {keyword} {}", items(keys)) }
}

fn on(separator: &Option<&str>) -> String {
    separator.map_or(String::new(), |separator| format!(" on {separator:?}"))
}

impl Display for Expr {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Constant(Value::Null) => write!(out, "null"),
            Self::Constant(Value::Text(text, _)) => write!(out, "'{text}'"),
            Self::Constant(value) => write!(out, "{value}"),
            Self::Name(name) => write!(out, "{name}"),
            Self::Binary(operator, sides) => write!(out, "({} {operator} {})", sides[0], sides[1]),
            Self::If(parts) => write!(out, "(if {} then {} else {})", parts[0], parts[1], parts[2]),
            Self::Call("not", operands) => write!(out, "(not {})", operands[0]),
            Self::Call(name, operands) | Self::Aggregate(name, operands, _) => {
                write!(out, "{name}({})", commas(operands))
            }
            Self::Method(name, operands, _) => {
                write!(out, "{}.{name}({})", operands[0], commas(&operands[1..]))
            }
            Self::Each(name, parts) => write!(out, "{}.{name}(x => {})", parts[0], parts[1]),
            Self::List(items) => write!(out, "[{}]", commas(items)),
            Self::Record(fields) => {
                write!(out, "{{{}}}", commas(fields.iter().map(|(name, value)| format!("{name}: {value}"))))
            }
            Self::Member(record, name) => write!(out, "{record}.{name}"),
            Self::Index(list, index) => write!(out, "{list}[{index}]"),
            Self::Slice(text, start, end) => write!(out, "{text}[{start}..{end}]"),
            Self::Values => write!(out, "values"),
            Self::Lag(value, rows) => write!(out, "lag({value}, {rows})"),
            Self::Lead(value, rows) => write!(out, "lead({value}, {rows})"),
            Self::Fill(value) => write!(out, "fill({value})"),
            Self::Rank(Rank { is_dense, field, is_implied, .. }) => {
                write!(
                    out,
                    "{}rank({})",
                    if *is_dense { "dense_" } else { "" },
                    if *is_implied { "" } else { field }
                )
            }
            Self::Over(value, rows) => write!(out, "{value} over {rows}"),
            Self::Fold(fold) => {
                let Fold { items, step, .. } = &**fold;
                let start = fold.start.as_ref().map_or(String::new(), |start| format!("{start}, "));
                if fold.over_rows {
                    write!(out, "fold({items}, {start}(a, b) => {step})")
                } else {
                    write!(out, "{items}.fold({start}(a, b) => {step})")
                }
            }
            Self::Scalar(pipeline) => write!(out, "({pipeline})"),
        }
    }
}

impl Display for Stage {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Split { field, separator, name } => write!(out, "split {field}{} as {name}", on(separator)),
            Self::Fields(names, separator) => {
                let names = names
                    .iter()
                    .map(|(name, is_number)| format!("{name}{}", if *is_number { ": number" } else { "" }));
                write!(out, "fields {}{}", commas(names), on(separator))
            }
            Self::Where(condition) => write!(out, "where {condition}"),
            Self::Map(values) => write!(out, "map {}", items(values)),
            Self::Set(values) => {
                write!(out, "set {}", commas(values.iter().map(|(name, value)| format!("{name} = {value}"))))
            }
            Self::Drop(name) => write!(out, "drop {name}"),
            Self::Explode(list, name) => write!(out, "explode {list} as {name}"),
            Self::Emit(key, value) => write!(out, "emit {}", commas([key].into_iter().chain(value))),
            Self::Try(stage) => write!(out, "try {stage}"),
            Self::Reduce { results, keys, is_implied } => {
                match &results[..] {
                    [(name, Expr::Aggregate(called, operands, _))] if name == called => {
                        write!(out, "{name} {}", commas(operands))?
                    }
                    _ => write!(out, "reduce {}", items(results))?,
                }
                match (is_implied, keys.is_empty()) {
                    (true, _) => Ok(()),
                    (false, true) => write!(out, " overall"),
                    (false, false) => write!(out, "{}", clause("by", keys)),
                }
            }
            Self::SetPer(values, keys) => write!(out, "set {}{}", items(values), clause("per", keys)),
            Self::Scan(values, keys) => write!(out, "scan {}{}", items(values), clause("per", keys)),
            Self::Distinct(names) => write!(out, "distinct {}", commas(names)),
            Self::Sort(keys) => {
                let keys = keys
                    .iter()
                    .map(|(key, descends)| format!("{key}{}", if *descends { " desc" } else { "" }));
                write!(out, "sort by {}", commas(keys))
            }
            Self::Take(count, keys) => write!(out, "take {count}{}", clause("per", keys)),
            Self::Top(count, by, keys) => write!(out, "top {count} by {by}{}", clause("per", keys)),
            Self::Join { kind, right, on, bounds } => {
                let keys =
                    on.iter().map(
                        |JoinKey { left, right, .. }| {
                            if left == right { left.clone() } else { format!("{left} == {right}") }
                        },
                    );
                let bound =
                    |(key, operator): &(JoinKey, &str)| format!("{} {operator} {}", key.left, key.right);
                let keys = keys.chain(bounds.iter().map(bound));
                let glue = if on.iter().all(|key| key.left == key.right) { ", " } else { " and " };
                write!(
                    out,
                    "{kind} join ({right}){}{}",
                    if on.is_empty() && bounds.is_empty() { "" } else { " on " },
                    keys.collect::<Vec<_>>().join(glue)
                )
            }
            Self::Union(other, _) => write!(out, "union ({other})"),
            Self::Repeat { times, name, body, until } => {
                write!(out, "repeat {times} as {name} ({body})")?;
                match until {
                    Until::Done => Ok(()),
                    Until::Stable => write!(out, " until stable"),
                    Until::Holds(condition) => write!(out, " until {condition}"),
                }
            }
            Self::Partition(partition) => write!(out, "partition {partition}"),
        }
    }
}

impl Display for Partition {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Modulo(field, parts) => write!(out, "by {field} % {parts}"),
            Self::Match(field, cases) => {
                let arms = cases
                    .iter()
                    .enumerate()
                    .map(|(part, case)| format!("{} => {part}", Expr::Constant(case.clone())));
                write!(out, "by match {field} {{ {}, _ => {} }}", commas(arms), cases.len())
            }
            Self::Numbered(part, parts) => write!(out, "by {part} into {parts}"),
            Self::Runs(parts) => write!(out, "into {parts}"),
            Self::Each(field) => write!(out, "by each {field}"),
        }
    }
}

impl Display for Pipeline {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match &self.source {
            Source::Load(input) => write!(out, "load '{}'", input.pattern.display())?,
            Source::Range(start, end) => write!(out, "range({start}, {end})")?,
            Source::Name(name) => write!(out, "{name}")?,
        }
        self.stages.iter().try_for_each(|stage| write!(out, " | {stage}"))
    }
}

impl Display for Script {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.lets.iter().try_for_each(|(name, pipeline)| writeln!(out, "let {name} = {pipeline}"))?;
        write!(out, "{}", self.main)
    }
}
