//! Measures what a short script can double at each step: its expressions, types and constants.

use crate::data::{Type, Value};
use crate::expr::Expr;

/// The number of nodes in an expression.
pub(super) fn size(expr: &Expr) -> usize {
    1 + expr.operands.iter().map(size).sum::<usize>()
}

/// The number of item and member types within a type.
pub(super) fn inner_types(ty: &Type) -> usize {
    match ty {
        Type::List(item) => 1 + inner_types(item),
        Type::Record(members) => members.iter().map(|(_, ty)| 1 + inner_types(ty)).sum(),
        _ => 0,
    }
}

/// What is left of `room` after all the values within one. Those that it shares count each time, as
/// they would when it is printed or compared.
pub(super) fn room_after(value: &Value, ty: &Type, room: usize) -> Option<usize> {
    match (value, ty) {
        (Value::List(items), Type::List(item)) => {
            let room = room.checked_sub(items.len())?;
            if inner_types(item) == 0 {
                return Some(room);
            }
            items.iter().try_fold(room, |room, value| room_after(value, item, room))
        }
        (Value::Record(values), Type::Record(members)) => values
            .iter()
            .zip(members)
            .try_fold(room.checked_sub(values.len())?, |room, ((_, value), (_, ty))| {
                room_after(value, ty, room)
            }),
        _ => Some(room),
    }
}
