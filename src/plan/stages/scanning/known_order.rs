//! Finds the order that an earlier `sort` has given some rows.

use crate::expr::Expr;
use crate::plan::{Action, Aggregation, Node, SortKey, Step, Subplans};
use crate::syntax::tree::JoinKind;

/// The keys of the last `sort` or `top`, if the rows are still in its order. A key is `None` if a later stage has
/// changed or dropped a field that it reads.
pub type KnownOrder = Vec<Option<SortKey>>;

pub fn known_order(node: &Node, subplans: &Subplans) -> KnownOrder {
    OrderFinder { subplans, held: Vec::new() }.order_of(node)
}

struct OrderFinder<'a> {
    subplans: &'a Subplans,
    /// The rows that the nodes above hold, with their numbers.
    held: Vec<(usize, &'a Node)>,
}

impl<'a> OrderFinder<'a> {
    fn order_of(&mut self, node: &'a Node) -> KnownOrder {
        match &node.action {
            Action::Sort(sort) => {
                let unchecked =
                    |key: &SortKey| Some(SortKey { value: key.value.without_ranking_checks(), ..*key });
                let mut order: Vec<_> = sort.keys.iter().map(unchecked).collect();
                // `take … per` keeps the rows of each group in their order.
                if sort.limit.is_some_and(|limit| limit.group_key_count == sort.keys.len()) {
                    order.extend(self.order_of(&node.inputs[0]));
                }
                order
            }
            Action::Step(Step::Project(values)) | Action::Scan(Aggregation { results: values, .. }) => {
                let after =
                    |key: SortKey| Some(SortKey { value: in_output(&key.value, values, node)?, ..key });
                self.order_of(&node.inputs[0]).into_iter().map(|key| after(key?)).collect()
            }
            Action::Join(join) if join.kind != JoinKind::Full => self.order_of(&node.inputs[0]),
            Action::Step(_) | Action::Take(_) | Action::NumberRows => self.order_of(&node.inputs[0]),
            Action::LetRows(number) => self.order_of(&self.subplans[*number].root),
            Action::HoldRows(number) => {
                self.held.push((*number, &node.inputs[0]));
                self.order_of(&node.inputs[1])
            }
            Action::ReadHeldRows(number)
                if let Some(&(_, rows)) = self.held.iter().find(|(held, _)| held == number) =>
            {
                self.order_of(rows)
            }
            _ => Vec::new(),
        }
    }
}

/// An expression on the input of a node that computes these values, as an expression on its output.
fn in_output(value: &Expr, values: &[Expr], node: &Node) -> Option<Expr> {
    if let Some(column) = values.iter().position(|output| output == value) {
        return Some(node.fields[column].column_expr(column, value.span));
    }
    if value.as_field().is_some() {
        return None;
    }
    let operands = value.operands.iter().map(|operand| in_output(operand, values, node));
    Some(Expr::new(value.operation.clone(), operands.collect::<Option<_>>()?, value.ty.clone(), value.span))
}
