//! Structural equality: two expressions are equal if they compute the same thing in the same way.
//!
//! What only messages use is ignored: spans, origins, the names of fields, runtime values and parameters,
//! and which place in the script a ranking check belongs to.

use super::{Expr, Operation, OrderCheck};

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.operation == other.operation && self.ty == other.ty && self.operands == other.operands
    }
}

impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        use Operation::*;
        // The arms name every operation, so that the compiler reports a new one.
        match self {
            Constant(left) => matches!(other, Constant(right) if left.is_identical(right)),
            Field { index: left, .. } => matches!(other, Field { index: right, .. } if left == right),
            Variable { level: left, .. } => matches!(other, Variable { level: right, .. } if left == right),
            RuntimeValue(left) => matches!(other, RuntimeValue(right) if left == right),
            Arithmetic(left) => matches!(other, Arithmetic(right) if left == right),
            Compare(left) => matches!(other, Compare(right) if left == right),
            In(left) => matches!(other, In(right) if left.are_join_keys == right.are_join_keys),
            Record(left) => matches!(other, Record(right) if left == right),
            CheckOrder(OrderCheck::Column(left)) => {
                matches!(other, CheckOrder(OrderCheck::Column(right)) if left.purpose == right.purpose)
            }
            CheckOrder(left) => matches!(other, CheckOrder(right) if left == right),
            Shared(left) => matches!(other, Shared(right) if left == right),
            HasKey(left) => matches!(other, HasKey(right) if left.number == right.number),
            Call(left) => matches!(other, Call(right) if left == right),
            Summarize(left) => matches!(other, Summarize(right) if left == right),
            Lambda(left, _) => matches!(other, Lambda(right, _) if left == right),
            Tokenize(left) => matches!(other, Tokenize(right) if left == right),
            Part { parts, value_is_part } => {
                matches!(other, Part { parts: count, value_is_part: flag } if parts == count && value_is_part == flag)
            }
            Matches | Not | And | Or | Coalesce | If | NoArm | Try | EarlyTest | Failure | Raise | List
            | Index | Slice | Range | Convert | JoinKey => {
                std::mem::discriminant(self) == std::mem::discriminant(other)
            }
        }
    }
}

impl PartialEq for super::RuntimeValue {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}
