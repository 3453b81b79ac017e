//! The nodes of a logical plan. Each node makes rows from the rows of its inputs.
//!
//! Expressions refer to columns by position. So a column that nothing reads keeps its place, and holds null.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{DerivedReducer, FoldCombiner, Plan, WrittenCombiner};
use crate::data::{Pattern, Type};
use crate::error::{Error, Span};
use crate::expr::{Expr, Lambda, Operation, RuntimeValue};
use crate::formats::{Input, InputFile, Layout};
use crate::functions::tokens::Separator;
use crate::functions::{Accumulator, Aggregate, AggregateProperty, FOLDED, VALUES};
use crate::syntax::tree::{JoinKind, Operator};

/// One operator of a plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub action: Action,
    pub inputs: Vec<Arc<Node>>,
    pub fields: Vec<Field>,
    /// The numbers of the scalars that this node's stage reads. They must be computed before it runs.
    pub scalars: Vec<usize>,
    /// The stage that this node is a part of.
    pub span: Span,
    /// Whether the stage has `try`, so that a row that fails is dropped.
    pub has_try: bool,
    /// This becomes false when the optimizer finds that no later node can tell the order of the rows.
    pub is_order_observed: bool,
    /// Tells the user that the stage is valid, but probably a mistake.
    pub warning: Option<Error>,
    /// For `else store`: the plan that stores the rows which this stage drops.
    pub rejects: Option<Arc<Plan>>,
}

/// Describes one column of a node's rows. A *field* is the name and the type, and a *column* is the values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub role: Role,
    /// The position of the *origin* column, whose number says which file and line this value came from.
    pub origin_column: Option<usize>,
    /// This becomes false when the optimizer finds that nothing reads the column.
    pub used: bool,
}

/// What a column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A field that the script can name, and that is output.
    Visible,
    /// A visible field that a file's header names. The script may write `order_date` for `Order Date`.
    VisibleFromHeader,
    /// `file`, `offset` and `line_number`. The script can name them, but they are not output.
    Metadata,
    /// The label that `partition` gave the row.
    PartLabel,
    /// The result of an aggregate in `set … per`, which is joined to each row of its group.
    GroupResult,
    /// The list of the rows that a reducer gives for one group. The next steps make rows of it.
    ReducerRows,
    /// For `else store`: a field of the row as it was before the stage.
    CopyOfInput,
    /// For `else store`: why the row has failed, or null.
    Failure,
    /// An origin, or another column that only the engine needs.
    Hidden,
}

/// What a node does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Load(Load),
    /// Gives the integers from the first value up to, but without, the second.
    Range(Expr, Expr),
    /// Gives a row for each item of a list.
    Items(Expr),
    /// Gives the rows of the `let` that is the subplan of this number.
    LetRows(usize),
    /// Gives the rows that a `HoldRows` or `Repeat` above this node holds under this number.
    ReadHeldRows(usize),
    Step(Step),
    /// Gives a row for each group, in key order. Its `results` see these columns: first the keys, then one for
    /// each call.
    Aggregate(Aggregation),
    /// Gives a row for each row. Its `results` see these columns: first those of the input, then one for each
    /// call, over the rows so far.
    Scan(Aggregation),
    Sort(Sort),
    Take(usize),
    /// Appends two columns: each row's number, from 0, and the number of rows.
    NumberRows,
    /// Gives the first input's columns and then the second's. A semi or anti join gives only the first's.
    Join(Join),
    Union,
    /// Holds the rows of the first input, so that the second input can read them more than once.
    HoldRows(usize),
    /// Its inputs are the rows to start from, one round, and the `until` condition if there is one.
    Repeat(Repeat),
    /// Pipes rows through a program. Gives `line`, and then the column that chose the process.
    Stream(Stream),
}

/// Work on each row by itself, which any map or reduce task can do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// Keeps the rows for which the expression is true.
    Filter(Expr),
    /// Replaces all columns by the values of these expressions.
    Project(Vec<Expr>),
    /// Appends a column, with a row for each item of the list.
    Explode(Expr),
    /// Appends a column for each piece of the text. With `rest`, the last column is a list of all further pieces.
    Fields { text: Expr, separator: Separator, rest: bool },
    /// Appends a column for each of these groups.
    Parse { text: Expr, regex: Pattern, groups: Vec<usize> },
    /// Changes no row. It adds each amount to the counter of that name.
    Count { names: Vec<String>, amounts: Vec<Expr> },
    /// Changes no row. It says that these labels were the partitioner of an earlier job, and are not for the output.
    EndPartition { layout: Layout, labels: Vec<Expr> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub input: Arc<Input>,
    /// Which `load` of the session this is. The number keeps the origins of different inputs apart.
    pub number: usize,
    /// For each file, whether to read it.
    pub is_file_wanted: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aggregation {
    pub keys: Vec<Expr>,
    pub calls: Vec<Call>,
    /// An expression for each column of the node, also for the keys.
    pub results: Vec<Expr>,
    /// For a secondary sort: the order in which the calls get the rows of a group. The optimizer decides.
    pub value_order: Vec<SortKey>,
    /// Whether map tasks aggregate before the shuffle. The optimizer decides.
    pub combines: bool,
    /// What runs in the place of `calls` and `results`, if the optimizer has found something better.
    pub derived: Option<Box<DerivedReducer>>,
    /// The `combine` before this stage.
    pub written_combiner: Option<Box<WrittenCombiner>>,
}

/// One aggregate over the rows of a group, such as `sum(price)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub kind: CallKind,
    pub arguments: Vec<Expr>,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CallKind {
    Aggregate(&'static Aggregate),
    /// Gives the argument's value from this many rows back. Only a scan has it.
    Lag(usize),
    /// Gives the argument's value from this many rows ahead. Only a scan has it.
    Lead(usize),
    /// Gives the argument's last value that is not null. Only a scan has it.
    Fill,
    /// Gives the rank of the arguments, in a scan whose groups are sorted by them.
    Rank {
        is_dense: bool,
    },
    /// An aggregate in a scan that covers only the *frame*: this many of the last rows.
    Moving(&'static Aggregate, usize),
    /// A fold in a scan, with the body of its lambda. The call's arguments are the item and, if given, the
    /// start.
    Fold(Expr),
    /// A fold that the optimizer has found a combiner for. The argument is the item.
    CombinedFold(Arc<FoldCombiner>),
    /// Gives some of the values as a list. The arguments are a value, and whether to add it. `trim` reads a list, and
    /// drops the items that are not needed. With `is_flattened`, each value is a list of values.
    Selection {
        trim: Expr,
        is_flattened: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sort {
    pub keys: Vec<SortKey>,
    pub limit: Option<Limit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SortKey {
    pub value: Expr,
    pub descending: bool,
}

/// Keeps the first rows of each group of a sort.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limit {
    pub rows: usize,
    /// How many of the first sort keys make a group.
    pub group_key_count: usize,
    /// Whether map tasks drop rows before the shuffle. The optimizer decides.
    pub combines: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Join {
    pub kind: JoinKind,
    pub left_keys: Vec<Expr>,
    pub right_keys: Vec<Expr>,
    pub nulls_match: bool,
    /// What two rows with equal keys must also meet to match. There are at most [`MAX_INEQUALITIES`].
    pub inequalities: Vec<Inequality>,
    /// Whether a left row gets only its nearest match, by the first inequality.
    pub is_asof: bool,
    /// Whether the optimizer has made inequalities that can fail on rows which the script never compares. Such a
    /// failure must be found before any row is output, so that the statement can run again as it was written.
    pub needs_guard: bool,
    /// Whether the script asks to shuffle both sides, even if one is small.
    pub is_reduce_side: bool,
    /// The optimizer decides.
    pub passed_keys: PassedKeys,
}

pub const MAX_INEQUALITIES: usize = 8;

/// A test with `<`, `<=`, `>` or `>=` between a value from each side of a join. These values are the *bounds*.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inequality {
    pub left: Expr,
    pub operator: Operator,
    pub right: Expr,
}

/// The keys of the side of a join that runs first, which filter the other side before its rows reach the join.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PassedKeys {
    /// Whether the left side runs first.
    pub from_left: bool,
    /// For each key that has a filter, its position among the keys and the number of the filter.
    pub filters: Vec<(usize, usize)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    pub rounds: usize,
    /// The number of the round that is running, so that `random` gives other values in each.
    pub round: RuntimeValue,
    /// The rows before a round are held under the number `previous`, and those after it under `next`.
    pub previous: usize,
    pub next: usize,
    pub until_stable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    pub command: Vec<String>,
    pub processes: Processes,
}

/// How many processes a `stream` starts. The last column of its input says which process gets each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Processes {
    One,
    /// As a mapper in Hadoop Streaming: one process for the rows of each file.
    PerFile,
    /// As a reducer in Hadoop Streaming: one process for each of this many parts, even for an empty part.
    PerPart(usize),
}

impl Field {
    pub fn new(name: &str, ty: Type, role: Role) -> Self {
        Self { name: name.into(), ty, role, origin_column: None, used: true }
    }

    pub fn is_visible(&self) -> bool {
        matches!(self.role, Role::Visible | Role::VisibleFromHeader)
    }

    /// Whether rows with these fields carry the label of a `partition`.
    pub fn any_is_label(fields: &[Self]) -> bool {
        fields.iter().any(|field| field.role == Role::PartLabel)
    }

    /// The expression that reads this field, which is the column at `index`.
    pub fn column_expr(&self, index: usize, span: Span) -> Expr {
        let operation =
            Operation::Field { index, name: self.name.as_str().into(), origin: self.origin_column };
        Expr::new(operation, Vec::new(), self.ty.clone(), span)
    }
}

impl Load {
    /// The files that are read.
    pub fn wanted_files(&self) -> impl Iterator<Item = &InputFile> {
        self.input
            .files
            .iter()
            .zip(&self.is_file_wanted)
            .filter(|(_, is_wanted)| **is_wanted)
            .map(|(file, _)| file)
    }
}

impl Join {
    pub fn new(kind: JoinKind, left_keys: Vec<Expr>, right_keys: Vec<Expr>, nulls_match: bool) -> Self {
        Self {
            kind,
            left_keys,
            right_keys,
            nulls_match,
            inequalities: Vec::new(),
            is_asof: false,
            needs_guard: false,
            is_reduce_side: false,
            passed_keys: PassedKeys::default(),
        }
    }

    /// What the join computes for each left row: its keys, and then its bounds.
    pub fn left_values(&self) -> impl Iterator<Item = &Expr> {
        self.left_keys.iter().chain(self.inequalities.iter().map(|inequality| &inequality.left))
    }

    pub fn right_values(&self) -> impl Iterator<Item = &Expr> {
        self.right_keys.iter().chain(self.inequalities.iter().map(|inequality| &inequality.right))
    }
}

impl Inequality {
    /// The operator that means the same when its operands are swapped. `None` if this is not an inequality.
    pub fn mirrored(operator: Operator) -> Option<Operator> {
        match operator {
            Operator::Less => Some(Operator::Greater),
            Operator::LessOrEqual => Some(Operator::GreaterOrEqual),
            Operator::Greater => Some(Operator::Less),
            Operator::GreaterOrEqual => Some(Operator::LessOrEqual),
            _ => None,
        }
    }

    /// Whether it holds for small right values, and not for large ones.
    pub fn wants_small_right(operator: Operator) -> bool {
        matches!(operator, Operator::Greater | Operator::GreaterOrEqual)
    }
}

impl std::fmt::Display for Inequality {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {} {}", self.left, self.operator.symbol(), self.right)
    }
}

impl Step {
    /// The expressions that it evaluates for each row.
    pub fn expressions(&self) -> &[Expr] {
        match self {
            Self::Project(values)
            | Self::Count { amounts: values, .. }
            | Self::EndPartition { labels: values, .. } => values,
            Self::Filter(value)
            | Self::Explode(value)
            | Self::Fields { text: value, .. }
            | Self::Parse { text: value, .. } => std::slice::from_ref(value),
        }
    }

    pub fn expressions_mut(&mut self) -> &mut [Expr] {
        match self {
            Self::Project(values)
            | Self::Count { amounts: values, .. }
            | Self::EndPartition { labels: values, .. } => values,
            Self::Filter(value)
            | Self::Explode(value)
            | Self::Fields { text: value, .. }
            | Self::Parse { text: value, .. } => std::slice::from_mut(value),
        }
    }
}

impl Node {
    pub fn new(action: Action, inputs: Vec<Arc<Node>>, fields: Vec<Field>, span: Span) -> Self {
        Self {
            action,
            inputs,
            fields,
            scalars: Vec::new(),
            span,
            has_try: false,
            is_order_observed: true,
            warning: None,
            rejects: None,
        }
    }

    /// A node that keeps those rows of `input` that pass the test.
    pub fn filter(input: Arc<Node>, test: Expr, span: Span) -> Self {
        let fields = input.fields.clone();
        Self::new(Action::Step(Step::Filter(test)), vec![input], fields, span)
    }

    /// The number of nodes in the tree below this one, with this one, but without those of subplans.
    pub fn size(&self) -> usize {
        1 + self.inputs.iter().map(|input| input.size()).sum::<usize>()
    }

    /// All the expressions that the node evaluates.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.action {
            Action::Range(start, end) => vec![start, end],
            Action::Items(list) => vec![list],
            Action::Step(step) => step.expressions().iter().collect(),
            Action::Aggregate(aggregation) | Action::Scan(aggregation) => {
                let mut values: Vec<_> = aggregation.keys.iter().chain(&aggregation.results).collect();
                values.extend(aggregation.value_order.iter().map(|key| &key.value));
                for call in &aggregation.calls {
                    values.extend(&call.arguments);
                    if let CallKind::Fold(body) = &call.kind {
                        values.push(body);
                    }
                }
                values
            }
            Action::Sort(sort) => sort.keys.iter().map(|key| &key.value).collect(),
            Action::Join(join) => join.left_values().chain(join.right_values()).collect(),
            Action::Load(_)
            | Action::LetRows(_)
            | Action::ReadHeldRows(_)
            | Action::Take(_)
            | Action::NumberRows
            | Action::Union
            | Action::HoldRows(_)
            | Action::Repeat(_)
            | Action::Stream(_) => Vec::new(),
        }
    }

    /// `try`, `counter` and the ranking check count all the rows that come to them, so none may be dropped early.
    pub fn must_see_all_rows(&self) -> bool {
        self.counts_rows() || self.expressions().into_iter().any(Expr::has_ranking_check)
    }

    /// Whether the user is told how many rows it has counted or dropped.
    pub fn counts_rows(&self) -> bool {
        self.has_try || matches!(self.action, Action::Step(Step::Count { .. }))
    }

    /// Goes back through the filters and projections that pass the test, to the first other node.
    pub fn before_simple_steps(&self, test: impl Fn(&Node) -> bool) -> &Node {
        let mut node = self;
        while matches!(node.action, Action::Step(Step::Filter(_) | Step::Project(_))) && test(node) {
            node = &node.inputs[0];
        }
        node
    }

    /// The column before all those steps that this column is a copy of.
    pub fn column_before_simple_steps(&self, column: usize) -> Option<usize> {
        match &self.action {
            Action::Step(Step::Filter(_)) => self.inputs[0].column_before_simple_steps(column),
            Action::Step(Step::Project(values)) => {
                self.inputs[0].column_before_simple_steps(values[column].as_field()?)
            }
            _ => Some(column),
        }
    }

    pub fn visible(&self) -> impl Iterator<Item = (usize, &Field)> + Clone {
        self.fields.iter().enumerate().filter(|(_, field)| field.is_visible())
    }

    /// The name and type of each visible field.
    pub fn visible_types(&self) -> Vec<(String, Type)> {
        self.visible().map(|(_, field)| (field.name.clone(), field.ty.clone())).collect()
    }

    /// The numbers of the subplans that this node itself refers to.
    pub fn subplans(&self) -> impl DoubleEndedIterator<Item = usize> {
        let shared = if let Action::LetRows(number) = self.action { Some(number) } else { None };
        self.scalars.iter().copied().chain(shared)
    }
}

impl Aggregation {
    pub fn new(keys: Vec<Expr>, calls: Vec<Call>, results: Vec<Expr>) -> Self {
        Self {
            keys,
            calls,
            results,
            value_order: Vec::new(),
            combines: false,
            derived: None,
            written_combiner: None,
        }
    }

    /// The columns of what the map tasks emit: the keys, and then the arguments of each call.
    pub fn pair(&self) -> impl Iterator<Item = &Expr> {
        self.keys.iter().chain(self.calls.iter().flat_map(|call| &call.arguments))
    }

    /// The expressions that read the arguments of one call from a pair.
    pub fn pair_columns(&self, call: usize) -> Vec<Expr> {
        let first =
            self.keys.len() + self.calls[..call].iter().map(|call| call.arguments.len()).sum::<usize>();
        let read = |(column, argument): (usize, &Expr)| match argument.as_constant() {
            Some(_) => argument.clone(),
            None => {
                Expr::column(column, &argument.as_written().to_string(), argument.ty.clone(), argument.span)
            }
        };
        (first..).zip(&self.calls[call].arguments).map(read).collect()
    }

    /// A part of a result, in the words of the script.
    pub fn describe(&self, result: &Expr) -> String {
        Call::describe_result(result, self.keys.len(), &self.calls)
    }
}

impl Call {
    /// The aggregate that this calls, unless it is a window function such as `lag`, or a fold in a scan.
    pub fn aggregate(&self) -> Option<&'static Aggregate> {
        match self.kind {
            CallKind::Aggregate(aggregate) | CallKind::Moving(aggregate, _) => Some(aggregate),
            _ => None,
        }
    }

    pub fn argument_types(&self) -> Vec<Type> {
        self.arguments.iter().map(|argument| argument.ty.clone()).collect()
    }

    /// The empty states of the aggregate that this calls, if it calls one.
    pub fn new_accumulator(&self) -> Option<Box<dyn Accumulator>> {
        Some((self.aggregate()?.start)(&self.argument_types()))
    }

    /// Whether its states may be merged in any order.
    pub fn commutes(&self) -> bool {
        match &self.kind {
            CallKind::Aggregate(aggregate) => aggregate.commutes,
            CallKind::CombinedFold(fold) => fold.uses_aggregates(),
            _ => false,
        }
    }

    /// The call without the conversions that the binder added.
    pub fn as_written(&self) -> String {
        Self { arguments: self.arguments.iter().map(Expr::as_written).collect(), ..self.clone() }.to_string()
    }

    /// An expression in the words of the script. It reads the results of `calls` from the column `first_call` on.
    pub fn describe_result(result: &Expr, first_call: usize, calls: &[Call]) -> String {
        let call_in = |part: &Expr| calls.get(part.as_field()?.checked_sub(first_call)?);
        let mut result = result.as_written();
        result.rewrite(&mut |part| {
            let folded =
                part.operands.first().and_then(call_in).filter(|call| call.aggregate() == Some(&FOLDED));
            let text = match (&part.operation, folded) {
                (Operation::Lambda(Lambda::Fold, parameters), Some(call)) => {
                    let start = part.operands.get(2).map(|start| format!("{start}, ")).unwrap_or_default();
                    let (item, step) = (call.arguments[0].as_written(), &part.operands[1]);
                    format!("fold({item}, {start}({}) => {step})", parameters.join(", "))
                }
                _ if let Some(call) = call_in(part) => call.as_written(),
                _ => return,
            };
            *part = Expr::column(part.as_field().unwrap_or(usize::MAX), &text, part.ty.clone(), part.span);
        });
        result.to_string()
    }

    /// Whether this calls an aggregate that has the property.
    pub fn has(&self, property: AggregateProperty) -> bool {
        self.aggregate().is_some_and(|aggregate| aggregate.has(property))
    }

    /// The expression that reads this call's result, which is the column at `index`.
    pub fn column_expr(&self, index: usize) -> Expr {
        Expr::column(index, &self.to_string(), self.ty.clone(), self.span)
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let arguments = Expr::comma_separated(&self.arguments);
        match &self.kind {
            CallKind::Aggregate(aggregate) if *aggregate == &VALUES => formatter.write_str("values"),
            CallKind::Aggregate(aggregate) => write!(formatter, "{}({arguments})", aggregate.name),
            CallKind::Lag(distance) => write!(formatter, "lag({arguments}, {distance})"),
            CallKind::Lead(distance) => write!(formatter, "lead({arguments}, {distance})"),
            CallKind::Fill => write!(formatter, "fill({arguments})"),
            CallKind::Rank { is_dense: false } => write!(formatter, "rank({arguments})"),
            CallKind::Rank { is_dense: true } => write!(formatter, "dense_rank({arguments})"),
            CallKind::Moving(aggregate, rows) => {
                write!(formatter, "{}({arguments}) over {rows}", aggregate.name)
            }
            CallKind::Fold(body) => write!(formatter, "fold({arguments}, … => {body})"),
            CallKind::CombinedFold(_) => write!(formatter, "fold({arguments})"),
            CallKind::Selection { .. } => write!(formatter, "select({})", self.arguments[0]),
        }
    }
}
