//! Warns of `split | set word = lower(key) | count`, which groups by `key` although `word` was probably meant.

use hashbrown::{HashMap, HashSet};

use crate::error::{Error, Span};
use crate::expr::Expr;
use crate::plan::{Action, Node, Step};
use crate::syntax::name_as_written;
use crate::syntax::tree::{Grouping, Stage, StageKind};

/// A field that was computed from the key, directly or through other such fields.
struct ComputedField<'a> {
    name: &'a str,
    value: &'a Expr,
    is_read: bool,
}

/// The warning for an aggregate that groups by the default key, if nothing reads a field that was computed from
/// that key. `top` is the last node of the stage. Only the stages with these spans count.
pub fn warning(stage: &Stage, top: &Node, stages: &HashSet<Span>) -> Option<Error> {
    let stage_name = match &stage.kind {
        StageKind::SingleAggregate { function, grouping: Grouping::Unstated, .. } => function.text.as_str(),
        StageKind::Reduce { grouping: Grouping::Unstated, .. } => "reduce",
        _ => return None,
    };
    let mut nodes = std::iter::successors(Some(top), |node| first_input(node));
    let aggregate = nodes.find(|node| matches!(node.action, Action::Aggregate(_)))?;
    let Action::Aggregate(aggregation) = &aggregate.action else { return None };
    let key_column = aggregation.keys.first()?.as_field()?;
    let key = &first_input(aggregate)?.fields.get(key_column)?.name;

    let (nodes, first_key_column) = nodes_that_keep_key(first_input(aggregate)?, key_column, stages);
    let mut tracker = Tracker { keys: HashSet::from([first_key_column]), ..Tracker::default() };
    for node in nodes.into_iter().rev() {
        tracker.pass(node);
    }
    tracker.mark_read(aggregation.pair());
    let unused = tracker.columns.values().filter(|&&field| !tracker.fields[field].is_read).max()?;
    Some(message(stage_name, key, &tracker.fields[*unused], stage.span))
}

fn first_input(node: &Node) -> Option<&Node> {
    node.inputs.first().map(|input| &**input)
}

/// Goes back from `node` while the key passes unchanged. Also gives the key's column before those nodes.
fn nodes_that_keep_key<'a>(
    mut node: &'a Node,
    mut column: usize,
    stages: &HashSet<Span>,
) -> (Vec<&'a Node>, usize) {
    let mut nodes = Vec::new();
    while let Some(input) = first_input(node)
        && stages.contains(&node.span)
    {
        let column_before = match &node.action {
            Action::Step(Step::Project(values)) => values.get(column).and_then(Expr::as_field),
            // These keep the columns of their first input in place.
            Action::Step(_) | Action::Sort(_) | Action::Take(_) | Action::NumberRows | Action::Join(_) => {
                Some(column)
            }
            _ => None,
        };
        let Some(column_before) = column_before else { break };
        nodes.push(node);
        (node, column) = (input, column_before);
    }
    (nodes, column)
}

/// Follows the key, and the fields that are computed from it, from one node to the next.
#[derive(Default)]
struct Tracker<'a> {
    /// The columns that hold the key.
    keys: HashSet<usize>,
    fields: Vec<ComputedField<'a>>,
    /// For each column that holds a computed field, the position of that field in `fields`.
    columns: HashMap<usize, usize>,
}

impl<'a> Tracker<'a> {
    fn pass(&mut self, node: &'a Node) {
        match &node.action {
            Action::Step(Step::Project(values)) => self.project(node, values),
            Action::Join(join) => self.mark_read(join.left_values()),
            _ => self.mark_read(node.expressions()),
        }
    }

    fn project(&mut self, node: &'a Node, values: &'a [Expr]) {
        let mut keys = HashSet::new();
        let mut columns = HashMap::new();
        for (column, (value, field)) in values.iter().zip(&node.fields).enumerate() {
            if let Some(source) = value.as_field() {
                if self.keys.contains(&source) {
                    keys.insert(column);
                } else if let Some(&computed) = self.columns.get(&source) {
                    columns.insert(column, computed);
                }
                continue;
            }
            self.mark_read([value]);
            let is_from_key =
                |source: &usize| self.keys.contains(source) || self.columns.contains_key(source);
            if field.is_visible() && value.fields().iter().any(is_from_key) {
                columns.insert(column, self.fields.len());
                // Under `try`, the field decides which rows stay, so it has a use.
                self.fields.push(ComputedField { name: &field.name, value, is_read: node.has_try });
            }
        }
        (self.keys, self.columns) = (keys, columns);
    }

    fn mark_read<'e>(&mut self, values: impl IntoIterator<Item = &'e Expr>) {
        for column in values.into_iter().flat_map(Expr::fields) {
            if let Some(&field) = self.columns.get(&column) {
                self.fields[field].is_read = true;
            }
        }
    }
}

fn message(stage: &str, key: &str, unused: &ComputedField, span: Span) -> Error {
    const MAX_QUOTED_BYTES: usize = 40;
    let mut value = unused.value.as_written().to_string();
    if value.len() > MAX_QUOTED_BYTES {
        value = "…".into();
    }
    let arguments = if stage == "count" { "" } else { " …" };
    let (written_key, written_field) = (name_as_written(key), name_as_written(unused.name));
    Error::new(format!("this `{stage}` groups by `{key}`, and nothing uses the field `{}`", unused.name))
        .at(span)
        .with_help(format!(
            "write `{stage}{arguments} by {written_field}`, or replace the key: `set {written_key} = {value}`\n\
             if you want to group by `{key}`, add `by {written_key}`"
        ))
}
