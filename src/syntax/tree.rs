//! The syntax tree. It records what was written and where; `plan` decides what it means.

use serde::{Deserialize, Serialize};

pub use super::operators::Operator;
use crate::data::Value;
use crate::error::Span;

/// A name, without its backquotes.
#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
    /// Whether it can only mean a field, because a caller has passed it to a `fn`. No name of that `fn` hides it.
    /// In a call, it says that the parameter of this name is such a field, so that the call means a function.
    pub is_field: bool,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Evaluate(Expr),
    /// `use PATH [as PREFIX]`. `span` is that of the path.
    Use {
        path: String,
        span: Span,
        prefix: Option<Name>,
    },
    Let {
        name: Name,
        value: Expr,
    },
    Param {
        name: Name,
        default: Option<Expr>,
    },
    Function {
        name: Name,
        parameters: Vec<Name>,
        body: Expr,
    },
}

/// An expression gives a value or rows. Only the binder can tell which of the two a name or a list gives.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Null, a bool, a number, text or a compiled regex.
    Literal(Value),
    /// `f"out/{day}"`, as the parts to be joined into one text.
    Format(Vec<Expr>),
    /// `{x:,.2f}` in `f"…"`, with the text after the colon.
    Formatted(Box<Expr>, Box<Expr>),
    /// `...properties` among the items of a stage.
    Spread(Box<Expr>),
    Name(Name),
    List(Vec<Expr>),
    Record(Vec<(Name, Expr)>),
    Negate(Box<Expr>),
    Not(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Match {
        subject: Box<Expr>,
        arms: Vec<Arm>,
    },
    /// `xs[0]` and `r["a.b"]`.
    Index(Box<Expr>, Box<Expr>),
    /// `s[15..19]`; either end may be left out.
    Slice {
        subject: Box<Expr>,
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
    },
    /// `r.a`.
    Member(Box<Expr>, Name),
    Call {
        name: Name,
        arguments: Vec<Expr>,
    },
    /// `xs.sum()`.
    Method {
        subject: Box<Expr>,
        name: Name,
        arguments: Vec<Expr>,
    },
    /// `x => …` or `(a, b) => …`.
    Lambda {
        parameters: Vec<Name>,
        body: Box<Expr>,
    },
    /// `let name = VALUE; BODY`.
    Let {
        name: Name,
        value: Box<Expr>,
        body: Box<Expr>,
    },
    /// `try(EXPR)`.
    Try(Box<Expr>),
    Load(Box<Load>),
    /// A source and at least one stage.
    Pipeline {
        source: Box<Expr>,
        stages: Vec<Stage>,
    },
}

/// An arm of `match`. `_` has no patterns.
#[derive(Clone, Debug)]
pub struct Arm {
    pub patterns: Vec<Expr>,
    pub result: Expr,
}

/// `PATH [as FORMAT] [with name = value, …]`, as `load` and `store` share it.
#[derive(Clone, Debug)]
pub struct Location {
    pub path: Expr,
    pub format: Option<Name>,
    pub options: Vec<(Name, Expr)>,
}

#[derive(Clone, Debug)]
pub struct Load {
    pub location: Location,
    /// Whether it is written as `try load`.
    pub has_try: bool,
    pub rejects: Option<Rejects>,
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub kind: StageKind,
    /// Whether `try` is written before the stage.
    pub has_try: bool,
    pub rejects: Option<Box<Rejects>>,
    /// From the stage's first word, `try` included, to its end.
    pub span: Span,
}

/// `else store PATH`, which keeps the rows that a `try` drops.
#[derive(Clone, Debug)]
pub struct Rejects {
    pub location: Location,
    pub mode: StoreMode,
    pub span: Span,
}

/// Chooses fields in `drop`, `distinct` and `unpivot`.
#[derive(Clone, Debug)]
pub enum Selector {
    Name(Name),
    /// A regex, which chooses every field whose name it matches.
    Pattern(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlotKind {
    Bars,
    Lines,
    Histogram,
}

/// `plot [KIND] [VALUE, …] [by X] [per SERIES] [into PATH] [with option = value, …]`.
#[derive(Clone, Debug)]
pub struct Plot {
    pub kind: Option<PlotKind>,
    pub values: Vec<Item>,
    pub by: Option<Item>,
    pub per: Vec<Item>,
    pub path: Option<Expr>,
    pub options: Vec<(Name, Expr)>,
}

impl Name {
    pub fn new(text: impl Into<String>, span: Span) -> Self {
        Self { text: text.into(), span, is_field: false }
    }

    /// A name that the script does not spell, such as that of a field which a regex at `span` has chosen.
    pub fn unspelled(text: String, span: Span) -> Self {
        Self::new(text, Span { start: span.end, ..span })
    }

    pub fn is_spelled(&self) -> bool {
        self.span.start < self.span.end
    }
}

/// `name = EXPR`, or a bare `EXPR`.
#[derive(Clone, Debug)]
pub struct Item {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub enum Grouping {
    Unstated,
    Overall,
    By(Vec<Item>),
}

#[derive(Clone, Debug)]
pub enum FieldPattern {
    /// `a` or `a: number`; the type's name is not checked yet.
    Named { name: Name, declared: Option<Name> },
    /// `_`.
    Skipped,
    /// `...rest`, which is always last.
    Rest(Name),
}

#[derive(Clone, Debug)]
pub struct SortKey {
    pub value: Expr,
    pub descending: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
    Cross,
}

#[derive(Clone, Debug)]
pub enum Partitioning {
    /// `partition by E`, with `into N` if that was written.
    By {
        value: Expr,
        part_count: Option<Expr>,
    },
    Into(Expr),
    Each(Vec<Item>),
}

#[derive(Clone, Debug)]
pub struct KeyValue {
    pub key: Expr,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum ReducerOutput {
    Fields(Vec<Item>),
    /// `reduce emit (KEY, VALUE)`.
    Pair(Box<KeyValue>),
}

/// What makes an `emit` or a `reduce` give more rows, or fewer. The later clauses are inside the earlier ones.
#[derive(Clone, Debug)]
pub enum Clause {
    For { name: Name, list: Expr },
    If(Expr),
}

#[derive(Clone, Debug)]
pub enum Until {
    Stable,
    Condition(Expr),
}

#[derive(Clone, Debug)]
pub enum StageKind {
    /// In `split NAME`, the name is stored as `field`, but the binder may find that it names a separator.
    Split {
        field: Option<Name>,
        separator: Option<Expr>,
        name: Option<Name>,
    },
    Fields {
        patterns: Vec<FieldPattern>,
        field: Option<Name>,
        separator: Option<Expr>,
    },
    Parse {
        field: Option<Name>,
        pattern: Expr,
    },
    Where(Expr),
    Map(Vec<Item>),
    Set {
        items: Vec<Item>,
        per: Vec<Item>,
    },
    Drop(Vec<Selector>),
    Rename(Vec<Item>),
    Unpivot {
        fields: Vec<Selector>,
        /// The names of the two new fields.
        names: Option<(Name, Name)>,
    },
    Pivot {
        items: Vec<Item>,
        on: Expr,
        grouping: Grouping,
    },
    Describe,
    Explode {
        list: Expr,
        name: Name,
    },
    Emit {
        pairs: Vec<KeyValue>,
        clauses: Vec<Clause>,
    },
    Combine(Expr),
    Counter(Vec<Item>),
    Reduce {
        output: ReducerOutput,
        grouping: Grouping,
        clauses: Vec<Clause>,
    },
    /// `count`, `sum`, `min`, `max` or `avg`.
    SingleAggregate {
        function: Name,
        argument: Option<Expr>,
        grouping: Grouping,
    },
    Scan {
        items: Vec<Item>,
        /// For each item, the `N` of its `over N`.
        frames: Vec<Option<Expr>>,
        per: Vec<Item>,
    },
    Distinct(Vec<Selector>),
    Sort(Vec<SortKey>),
    Take {
        count: Expr,
        per: Vec<Item>,
    },
    Top {
        count: Expr,
        by: Expr,
        per: Vec<Item>,
    },
    /// `on` holds the parts between the commas: names, or conditions such as `a == b and …`.
    Join {
        kind: JoinKind,
        is_asof: bool,
        source: Expr,
        on: Vec<Expr>,
        options: Vec<(Name, Expr)>,
    },
    Union {
        source: Expr,
        options: Vec<(Name, Expr)>,
    },
    Repeat {
        count: Expr,
        name: Name,
        body: Expr,
        until: Option<Until>,
    },
    Stream(Expr),
    StreamJob {
        mapper: Expr,
        reducer: Expr,
        part_count: Option<Expr>,
    },
    Partition(Partitioning),
    Store {
        location: Location,
        mode: StoreMode,
    },
    Plot(Box<Plot>),
    Expect {
        source: Expr,
        options: Vec<(Name, Expr)>,
    },
    /// `big(3)` or `clean.big(3)`: a call of a `fn` with the rows as its first argument. A prefix is part of `name`.
    Own {
        name: Name,
        arguments: Vec<Expr>,
    },
}

/// What a `store` may do to the files that are at its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StoreMode {
    /// Replaces only mrflow's own output.
    ReplaceOwnOutput,
    /// Replaces whatever is there.
    ReplaceAnything,
    /// Keeps what is there, except for the `name=value` folders that the run writes.
    Append,
}

impl StageKind {
    /// Whether it gives no rows, so that it must be the last stage of a statement.
    pub fn is_end(&self) -> bool {
        matches!(self, Self::Store { .. } | Self::Plot(_) | Self::Expect { .. })
    }

    /// Whether its rows have only the fields `key` and `value`.
    pub fn gives_pairs(&self) -> bool {
        matches!(self, Self::Emit { .. } | Self::Reduce { output: ReducerOutput::Pair(_), .. })
    }

    /// Whether it always has a shuffle, and so can have a partitioner.
    pub fn is_shuffle(&self) -> bool {
        matches!(
            self,
            Self::Reduce { .. }
                | Self::SingleAggregate { .. }
                | Self::Pivot { .. }
                | Self::Distinct(_)
                | Self::Sort(_)
                | Self::Top { .. }
        )
    }
}

impl Expr {
    /// The expressions directly inside this one that see the same row. A lambda and a pipeline have their own.
    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        use ExprKind::*;
        match &mut self.kind {
            Literal(_) | Name(_) | Lambda { .. } | Load(_) | Pipeline { .. } => Vec::new(),
            Format(items) | List(items) | Call { arguments: items, .. } => items.iter_mut().collect(),
            Record(entries) => entries.iter_mut().map(|(_, value)| value).collect(),
            Negate(inner)
            | Not(inner)
            | Member(inner, _)
            | Try(inner)
            | Spread(inner)
            | Formatted(inner, _) => vec![inner],
            Binary(_, left, right) | Index(left, right) => vec![left, right],
            Let { value, body, .. } => vec![value, body],
            If { condition, then, otherwise } => vec![condition, then, otherwise],
            Match { subject, arms } => {
                [&mut **subject].into_iter().chain(arms.iter_mut().map(|arm| &mut arm.result)).collect()
            }
            Slice { subject, start, end } => {
                [subject].into_iter().chain(start).chain(end).map(|operand| &mut **operand).collect()
            }
            Method { subject, arguments, .. } => [&mut **subject].into_iter().chain(arguments).collect(),
        }
    }
}
