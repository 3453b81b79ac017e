//! Takes a condition into the sides of a join.

use std::ops::Range;
use std::sync::Arc;

use super::{Pusher, without_origins};
use crate::data::{Batch, Column, Faults, Type};
use crate::expr::build::all_of;
use crate::expr::{Expr, Operation, to_flags};
use crate::plan::{Join, Node};
use crate::syntax::tree::{JoinKind, Operator};

impl Pusher<'_, '_> {
    pub(super) fn push_into_join(
        &mut self,
        join: &mut Join,
        sides: &mut [Arc<Node>],
        condition: &Expr,
    ) -> bool {
        let [left, right] = sides else { return false };
        let width = left.fields.len();
        let right_columns = width..width + right.fields.len();
        // A left join gives nulls to a row without a match. If those never pass, it is an inner join.
        if join.kind == JoinKind::Left && rejects_nulls(condition, right_columns.clone()) {
            join.kind = JoinKind::Inner;
        }
        // Without its nearest match, a row of an `asof join` would take the next one.
        let may_filter_right = matches!(join.kind, JoinKind::Inner | JoinKind::Cross) && !join.is_asof;
        if join.kind == JoinKind::Full {
            return false;
        }
        if reads_only(condition, &(0..width)) {
            self.carry(condition, &join.left_keys, &join.right_keys, right);
            return self.push(left, condition, true);
        }
        if may_filter_right && reads_only(condition, &right_columns) {
            let condition = on_right_side(condition, width);
            self.carry(&condition, &join.right_keys, &join.left_keys, left);
            return self.push(right, &condition, true);
        }
        if add_key(join, condition, width, &right_columns) {
            return true;
        }
        let mut parts = vec![implied(condition, &(0..width))];
        if may_filter_right {
            parts.push(implied(condition, &right_columns));
        }
        for part in parts.into_iter().flatten() {
            self.push_extra(|pusher| pusher.push_into_join(join, sides, &part));
        }
        false
    }

    /// A condition on the keys of one side also holds for the rows that match them on the other side.
    fn carry(&mut self, condition: &Expr, keys: &[Expr], other_keys: &[Expr], other_side: &mut Arc<Node>) {
        let mut pairs = Vec::new();
        for (key, other) in keys.iter().zip(other_keys) {
            if key.ty == other.ty && !self.can_tell_equal_values_apart(condition, &key.ty) {
                pairs.push((key, other));
            }
        }
        let Some(carried) = replace_keys(condition, &pairs) else { return };
        let Some(carried) = without_origins(&carried) else { return };
        self.push_extra(|pusher| pusher.push(other_side, &carried, true));
    }
}

pub(in crate::optimize) fn reads_only(condition: &Expr, columns: &Range<usize>) -> bool {
    condition.fields().iter().all(|column| columns.contains(column))
}

/// The same expression, for the right side by itself. In the joined rows, its columns start at `width`.
pub(in crate::optimize) fn on_right_side(value: &Expr, width: usize) -> Expr {
    value.with_columns(|column| column - width)
}

/// Replaces each key in a condition by its partner. Returns `None` if the condition reads any other field.
fn replace_keys(condition: &Expr, pairs: &[(&Expr, &Expr)]) -> Option<Expr> {
    if let Some((_, other)) = pairs.iter().find(|(key, _)| *key == condition && !key.fields().is_empty()) {
        return Some((*other).clone());
    }
    if condition.as_field().is_some() {
        return None;
    }
    let operands = condition.operands.iter().map(|operand| replace_keys(operand, pairs));
    Some(Expr::new(
        condition.operation.clone(),
        operands.collect::<Option<_>>()?,
        condition.ty.clone(),
        condition.span,
    ))
}

/// Whether a condition reads only these columns, and is false if they are all null.
fn rejects_nulls(condition: &Expr, columns: Range<usize>) -> bool {
    if !reads_only(condition, &columns) || !condition.needs_only_fields() {
        return false;
    }
    let mut faults = Faults::new();
    let result = condition.evaluate(&Batch::new(vec![Column::NULL; columns.end], 1), &mut faults);
    faults.is_empty() && !to_flags(&result, 1)[0]
}

/// Makes a key of `a == b`, where each side gives one of the values. `null == null` is true, so the join must
/// be one in which nulls match. A cross join becomes such a join.
fn add_key(join: &mut Join, condition: &Expr, width: usize, right_columns: &Range<usize>) -> bool {
    let (Operation::Compare(Operator::Equal), [first, second]) =
        (&condition.operation, &condition.operands[..])
    else {
        return false;
    };
    let nulls_match = join.kind == JoinKind::Cross || join.kind == JoinKind::Inner && join.nulls_match;
    if !nulls_match || condition.can_fail() {
        return false;
    }
    let (left, right) = if reads_only(first, &(0..width)) { (first, second) } else { (second, first) };
    if !reads_only(left, &(0..width)) || !reads_only(right, right_columns) {
        return false;
    }
    join.kind = JoinKind::Inner;
    join.nulls_match = true;
    join.left_keys.push(left.clone());
    join.right_keys.push(on_right_side(right, width));
    true
}

/// A condition on these columns alone that holds wherever the given one does. For the columns `a`,
/// `a == 1 and b == 2 or a == 3 and b == 4` implies `a == 1 or a == 3`.
fn implied(condition: &Expr, columns: &Range<usize>) -> Option<Expr> {
    if reads_only(condition, columns) {
        return if condition.fields().is_empty() { None } else { Some(condition.clone()) };
    }
    let parts = condition.operands.iter().map(|operand| implied(operand, columns));
    match condition.operation {
        Operation::And => all_of(parts.flatten()),
        Operation::Or => {
            Some(Expr::new(Operation::Or, parts.collect::<Option<_>>()?, Type::Bool, condition.span))
        }
        _ => None,
    }
}
