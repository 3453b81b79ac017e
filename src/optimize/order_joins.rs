//! Chooses the order of inner joins, where nothing depends on the order of the joined rows.
//!
//! The right side of a join must be held in a table, and the left side only passes by. So the larger side goes to
//! the left. Otherwise the joins stay as they were written: sizes do not tell how many matches a row has, so another
//! order could make far more rows.
//!
//! Only a chain with a cross join that another order avoids is taken apart. Then the input with the most rows goes
//! first, and the others follow from the larger to the smaller, so that each row usually has one match.

use std::sync::Arc;

use super::Optimizer;
use super::estimates::{Estimate, MIN_ROWS_TO_MATTER, estimate};
use crate::data::Type;
use crate::error::Span;
use crate::expr::build::{is_equal, not, null};
use crate::expr::{Expr, Operation};
use crate::plan::{Action, Field, Join, Node, Step};
use crate::syntax::tree::JoinKind;

/// An input takes the first place only if it has this many times the rows of the one that is there.
const MIN_SIZE_RATIO: f64 = 1.5;

pub(super) fn apply(node: &mut Node, optimizer: &mut Optimizer) {
    if !is_inner_join(node) || node.is_order_observed {
        for input in &mut node.inputs {
            apply(Arc::make_mut(input), optimizer);
        }
        return;
    }
    let top = Arc::new(node.clone());
    let mut chain = Chain::default();
    let mut columns = chain.add(&top, usize::MAX);
    let is_taken_apart = chain.has_needless_cross_join();
    if !is_taken_apart {
        chain = Chain::default();
        columns = chain.add(&top, 1);
    }
    let estimates: Option<Vec<_>> =
        chain.inputs.iter().map(|input| estimate(&input.node, optimizer.subplans)).collect();
    let order = estimates.map(|estimates| chain.choose_order(&estimates)).unwrap_or_default();
    if order.is_sorted() {
        for input in &mut node.inputs {
            apply(Arc::make_mut(input), optimizer);
        }
        return;
    }
    for input in &mut chain.inputs {
        apply(Arc::make_mut(&mut input.node), optimizer);
    }
    let places: Vec<_> = order.iter().map(|input| (input + 1).to_string()).collect();
    let change = match is_taken_apart {
        true => format!("the inputs are joined in the order {}", places.join(", ")),
        false => "the sides are swapped, so that the smaller side is the table".into(),
    };
    optimizer.note_change(node.span, change);
    *node = chain.build(&order, &columns, node);
}

fn is_inner_join(node: &Node) -> bool {
    matches!(
        &node.action,
        Action::Join(Join { kind: JoinKind::Inner | JoinKind::Cross, is_reduce_side: false, inequalities, .. })
            if inequalities.is_empty()
    ) && !node.must_see_all_rows()
}

/// Whether this is an inner join, or a step above one that only drops rows or moves columns.
fn is_in_chain(node: &Node) -> bool {
    let is_simple_step = match &node.action {
        Action::Step(Step::Filter(_)) => true,
        Action::Step(Step::Project(values)) => values.iter().all(|value| value.as_field().is_some()),
        _ => return is_inner_join(node),
    };
    is_simple_step && !node.must_see_all_rows() && is_in_chain(&node.inputs[0])
}

/// Some joins, taken apart. Its expressions number the columns of all inputs, one input after another.
#[derive(Default)]
struct Chain {
    inputs: Vec<ChainInput>,
    fields: Vec<Field>,
    /// For each column, the input that it belongs to.
    input_of_column: Vec<usize>,
    key_pairs: Vec<KeyPair>,
    filters: Vec<(Expr, Span)>,
    scalars: Vec<usize>,
    has_cross_join: bool,
}

struct ChainInput {
    node: Arc<Node>,
    first_column: usize,
}

struct KeyPair {
    keys: [Expr; 2],
    nulls_match: bool,
    /// The stage that has these keys.
    span: Span,
}

impl Chain {
    /// Adds a node and those below it, down to this depth. Returns the column of the chain for each column of the node.
    fn add(&mut self, node: &Arc<Node>, depth: usize) -> Vec<usize> {
        if depth == 0 || !is_in_chain(node) {
            let first_column = self.fields.len();
            self.fields
                .extend(node.fields.iter().map(|field| with_origin(field, |origin| first_column + origin)));
            self.input_of_column.resize(self.fields.len(), self.inputs.len());
            self.inputs.push(ChainInput { node: node.clone(), first_column });
            return (first_column..self.fields.len()).collect();
        }
        self.scalars.extend(&node.scalars);
        let left = self.add(&node.inputs[0], depth - 1);
        match &node.action {
            Action::Join(join) => {
                self.has_cross_join |= join.left_keys.is_empty();
                let right = self.add(&node.inputs[1], depth - 1);
                for (left_key, right_key) in join.left_keys.iter().zip(&join.right_keys) {
                    let keys = [
                        left_key.with_columns(|column| left[column]),
                        right_key.with_columns(|column| right[column]),
                    ];
                    self.key_pairs.push(KeyPair { keys, nulls_match: join.nulls_match, span: node.span });
                }
                [left, right].concat()
            }
            Action::Step(Step::Filter(test)) => {
                self.filters.push((test.with_columns(|column| left[column]), node.span));
                left
            }
            _ => {
                node.expressions().into_iter().filter_map(Expr::as_field).map(|column| left[column]).collect()
            }
        }
    }

    /// The input whose columns a key reads, if it reads those of just one.
    fn input_of(&self, key: &Expr) -> Option<usize> {
        let mut inputs = key.fields().into_iter().map(|column| self.input_of_column[column]);
        let first = inputs.next()?;
        if inputs.all(|input| input == first) { Some(first) } else { None }
    }

    /// The pairs of inputs that share a key, in both directions. There are none if some key reads several inputs.
    fn links(&self) -> Vec<(usize, usize)> {
        let mut links = Vec::new();
        for pair in &self.key_pairs {
            let [Some(first), Some(second)] = pair.keys.each_ref().map(|key| self.input_of(key)) else {
                return Vec::new();
            };
            links.extend([(first, second), (second, first)]);
        }
        links
    }

    /// Whether there is a cross join, and some input has a key, but none that it shares with an earlier input.
    fn has_needless_cross_join(&self) -> bool {
        let links = self.links();
        let has_earlier_partner = |input: usize| links.iter().any(|&(from, to)| to == input && from < input);
        self.has_cross_join && links.iter().any(|&(_, input)| input > 0 && !has_earlier_partner(input))
    }

    /// Returns no order if the joins should stay as they were written.
    fn choose_order(&self, estimates: &[Estimate]) -> Vec<usize> {
        let links = self.links();
        let rows = |input: usize| estimates[input].rows();
        let largest = (0..estimates.len()).max_by(|&a, &b| rows(a).total_cmp(&rows(b))).unwrap_or(0);
        if rows(largest) < MIN_ROWS_TO_MATTER || links.is_empty() {
            return Vec::new();
        }
        let mut order = vec![if rows(largest) > MIN_SIZE_RATIO * rows(0) { largest } else { 0 }];
        while let Some(unjoined) = (0..estimates.len()).find(|input| !order.contains(input)) {
            let open_links = links.iter().filter(|(from, to)| order.contains(from) && !order.contains(to));
            let from_largest = open_links.max_by(|&&(from, to), &&(other_from, other_to)| {
                let by_size = estimates[from].all_rows.total_cmp(&estimates[other_from].all_rows);
                by_size
                    .then(estimates[to].share.total_cmp(&estimates[other_to].share))
                    .then(other_to.cmp(&to))
            });
            order.push(from_largest.map_or(unjoined, |&(_, to)| to));
        }
        order
    }

    /// Joins the inputs in this order. The result has the `columns`, and takes the place of `top`.
    fn build(mut self, order: &[usize], columns: &[usize], top: &Node) -> Node {
        // For each column of the chain, its position in the rows that have been joined so far.
        let mut positions = vec![None; self.fields.len()];
        let mut rows = self.inputs[order[0]].node.clone();
        self.place_columns(order[0], 0, &mut positions);
        for &input in &order[1..] {
            let right = self.inputs[input].node.clone();
            let width = rows.fields.len();
            self.place_columns(input, width, &mut positions);
            let (join, span) = self.take_keys(input, &positions, top.span);
            let right_fields = right.fields.iter().map(|field| with_origin(field, |origin| width + origin));
            let fields = rows.fields.iter().cloned().chain(right_fields).collect();
            rows = Arc::new(Node {
                is_order_observed: false,
                ..Node::new(Action::Join(join), vec![rows, right], fields, span)
            });
            // A filter that can fail waits for the last join, which may drop the rows that it would fail on.
            let is_last = Some(&input) == order.last();
            let is_due =
                |(test, _): &mut (Expr, Span)| is_last || !test.can_fail() && is_placed(test, &positions);
            for (test, span) in self.filters.extract_if(.., is_due) {
                rows = Arc::new(Node::filter(rows, at_positions(&test, &positions), span));
            }
        }
        let read =
            |&column: &usize| at_positions(&self.fields[column].column_expr(column, top.span), &positions);
        let project = Action::Step(Step::Project(columns.iter().map(read).collect()));
        let span = rows.span;
        Node { scalars: self.scalars, ..Node::new(project, vec![rows], top.fields.clone(), span) }
    }

    fn place_columns(&self, input: usize, first_position: usize, positions: &mut [Option<usize>]) {
        let ChainInput { node, first_column, .. } = &self.inputs[input];
        for offset in 0..node.fields.len() {
            positions[first_column + offset] = Some(first_position + offset);
        }
    }

    /// The join of one more input, on all the keys that it shares with the inputs before it. Also gives
    /// the stage of its first key, or else `span`.
    fn take_keys(&mut self, input: usize, positions: &[Option<usize>], mut span: Span) -> (Join, Span) {
        let is_due = |pair: &mut KeyPair| pair.keys.iter().all(|key| is_placed(key, positions));
        let pairs: Vec<_> = self.key_pairs.extract_if(.., is_due).collect();
        let kind = if pairs.is_empty() { JoinKind::Cross } else { JoinKind::Inner };
        let mut join = Join::new(kind, Vec::new(), Vec::new(), pairs.iter().any(|pair| pair.nulls_match));
        let first_column = self.inputs[input].first_column;
        span = pairs.first().map_or(span, |pair| pair.span);
        for KeyPair { keys: [first, second], nulls_match, .. } in pairs {
            let (left, right) =
                if self.input_of(&first) == Some(input) { (second, first) } else { (first, second) };
            // Nulls match in all the keys of a join or in none, so a key that differs needs a filter.
            if join.nulls_match && !nulls_match {
                self.filters.insert(0, (not(is_equal(left.clone(), null(&Type::Null, span))), span));
            }
            join.left_keys.push(at_positions(&left, positions));
            join.right_keys.push(right.with_columns(|column| column - first_column));
        }
        (join, span)
    }
}

fn with_origin(field: &Field, new_column: impl Fn(usize) -> usize) -> Field {
    Field { origin_column: field.origin_column.map(new_column), ..field.clone() }
}

fn is_placed(value: &Expr, positions: &[Option<usize>]) -> bool {
    !value.any(
        &mut |part| matches!(part.operation, Operation::Field { index, .. } if positions[index].is_none()),
    )
}

/// The same expression on the joined rows. A field and its origin are of one input, so both have positions.
fn at_positions(value: &Expr, positions: &[Option<usize>]) -> Expr {
    value.with_columns(|column| positions[column].unwrap_or_default())
}
