//! Tells the optimizer which columns an expression needs, and whether it can fail.

use super::{Expr, Operation, OrderCheck};
use crate::data::Type;
use crate::functions::FunctionProperty;

impl Expr {
    /// The columns whose values this reads.
    pub fn fields(&self) -> Vec<usize> {
        let mut fields = Vec::new();
        self.any(&mut |expr| {
            fields.extend(expr.as_field());
            false
        });
        fields
    }

    /// The tests that `and` joins.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match self.operation {
            Operation::And => self.operands.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    /// The numbers of the runtime values that this reads.
    pub fn runtime_values(&self) -> Vec<usize> {
        let mut numbers = Vec::new();
        self.any(&mut |expr| {
            if let Operation::RuntimeValue(runtime_value) = &expr.operation {
                numbers.push(runtime_value.number);
            }
            false
        });
        numbers
    }

    /// Whether this reads nothing that a run computes, and so gives the same result in each round of a `repeat`.
    pub fn needs_only_fields(&self) -> bool {
        !self.any(&mut |expr| matches!(expr.operation, Operation::RuntimeValue(_) | Operation::HasKey(_)))
    }

    /// The origin column of the first field in this that has one.
    pub fn origin(&self) -> Option<usize> {
        match self.operation {
            Operation::Field { origin, .. } => origin,
            _ => self.operands.iter().find_map(Self::origin),
        }
    }

    pub fn can_fail(&self) -> bool {
        self.any(&mut |expr| expr.fails_itself())
    }

    /// Whether this can fail even if its operands do not.
    pub fn fails_itself(&self) -> bool {
        match &self.operation {
            Operation::Call(function) => function.has(FunctionProperty::CanFail),
            Operation::CheckOrder(check) => !matches!(check, OrderCheck::Column(_)),
            Operation::Convert => !matches!(
                (&self.operands[0].ty, &self.ty),
                (_, Type::Text | Type::Auto)
                    | (Type::Number, Type::Float)
                    | (Type::Date, Type::DateTime | Type::Time)
            ),
            Operation::Index => !matches!(self.operands[0].ty, Type::Record(_)),
            Operation::Part { value_is_part, .. } => {
                *value_is_part || matches!(self.operands[0].ty, Type::Number | Type::Float)
            }
            Operation::RuntimeValue(_)
            | Operation::Arithmetic(_)
            | Operation::NoArm
            | Operation::Raise
            | Operation::Slice
            | Operation::Range
            | Operation::Summarize(_) => true,
            _ => false,
        }
    }

    /// Marks the columns that evaluating this needs: its fields, and the origins that its errors name.
    /// Returns whether it can fail.
    pub fn mark_needed(&self, needed: &mut [bool]) -> bool {
        let mut fails = self.fails_itself();
        for operand in self.operands.iter() {
            fails |= operand.mark_needed(needed);
        }
        let counted_origin = match &self.operation {
            Operation::CheckOrder(OrderCheck::Column(_)) => self.operands.last().and_then(Self::origin),
            _ => None,
        };
        let error_origin = if fails { self.origin() } else { None };
        for index in [self.as_field(), counted_origin, error_origin].into_iter().flatten() {
            needed[index] = true;
        }
        fails
    }
}
