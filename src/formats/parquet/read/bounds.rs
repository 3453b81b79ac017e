//! Decides from the lowest and the highest value of a row group or a page whether any of its rows can meet a
//! condition.

use std::cmp::Ordering;

use parquet::basic::Type as Physical;

use super::convert::stored_value;
use crate::data::order::ParsedText;
use crate::data::{Batch, Column, Faults, TextKind, Type, Value};
use crate::expr::{Expr, Operation, OrderCheck};
use crate::formats::column_types::{AutoStyle, ColumnType};
use crate::syntax::tree::Operator;

/// Every value of a field in some rows is null, or lies between these two.
#[derive(Clone)]
pub enum Bounds {
    /// Strings, in the order of their bytes. A writer may have shortened them, even inside a character.
    Bytes(Vec<u8>, Vec<u8>),
    /// Numbers or times. If the field is an `auto`, `loaded` has their texts.
    Values { stored: ColumnType, loaded: Column },
}

impl Bounds {
    /// Makes bounds from two values in the plain encoding. Returns `None` if they are of no use.
    pub fn new(
        ends: [&[u8]; 2],
        physical: Physical,
        column: ColumnType,
        style: Option<&AutoStyle>,
    ) -> Option<Self> {
        let [lowest, highest] = match column {
            ColumnType::String | ColumnType::Binary => {
                return Some(Self::Bytes(ends[0].into(), ends[1].into()));
            }
            ColumnType::Integer { .. }
            | ColumnType::Decimal { .. }
            | ColumnType::Float
            | ColumnType::Double
            | ColumnType::Date
            | ColumnType::Timestamp { .. } => {
                ends.map(|end| stored_value(end, physical, column, TextKind::Plain).ok())
            }
            _ => return None,
        };
        let lowest = lowest?;
        let highest = highest?;
        if lowest > highest || highest.is_null() {
            return None;
        }
        let mut loaded = Column::from_values([lowest, highest]);
        if let Some(style) = style {
            loaded = style.restore_all(&loaded, 2);
            // An `auto` that reads as neither a number nor a time is ranked as text, which is another order.
            if (0..2).any(|end| loaded.text(end).is_none_or(|text| ParsedText::of(text) == ParsedText::Text))
            {
                return None;
            }
        }
        Some(Self::Values { stored: column, loaded })
    }
}

/// Gives the bounds of a field, if they are known.
pub type BoundsOf<'a> = &'a dyn Fn(usize) -> Option<Bounds>;

/// Whether the test may be true for some row. It is false only if that is certain.
pub fn may_be_true(test: &Expr, bounds_of: BoundsOf) -> bool {
    let compare = |operand: &Expr, operator, constant: &Value| {
        OperandBounds::of(operand, bounds_of).is_none_or(|bounds| bounds.may_hold(operator, constant))
    };
    match (&test.operation, &test.operands[..]) {
        (Operation::And, parts) => parts.iter().all(|part| may_be_true(part, bounds_of)),
        (Operation::Or, parts) => parts.iter().any(|part| may_be_true(part, bounds_of)),
        (Operation::EarlyTest, [passes]) => match &passes.operands[..] {
            [tried, _] if tried.operation == Operation::Try => may_be_true(&tried.operands[0], bounds_of),
            _ => true,
        },
        (Operation::Compare(operator), [left, right]) => match (left.as_constant(), right.as_constant()) {
            (_, Some(constant)) => compare(left, *operator, constant),
            (Some(constant), _) => compare(right, mirror(*operator), constant),
            _ => true,
        },
        (Operation::HasKey(keys), [operand]) => {
            match (operand.as_field().and_then(bounds_of), keys.range()) {
                // The range says nothing about keys that are not whole numbers.
                (
                    Some(Bounds::Values { stored: ColumnType::Integer { .. }, loaded: Column::Number(ends) }),
                    Some((lowest, highest)),
                ) => ends.mantissas[0] <= highest && lowest <= ends.mantissas[1],
                _ => true,
            }
        }
        (Operation::In(_), [operand, list]) => {
            match (OperandBounds::of(operand, bounds_of), list.as_constant().and_then(Value::as_list)) {
                (Some(bounds), Some(items)) => {
                    items.iter().any(|item| bounds.may_hold(Operator::Equal, item))
                }
                _ => true,
            }
        }
        _ => true,
    }
}

/// The operator that means the same when its operands change places.
fn mirror(operator: Operator) -> Operator {
    match operator {
        Operator::Less => Operator::Greater,
        Operator::LessOrEqual => Operator::GreaterOrEqual,
        Operator::Greater => Operator::Less,
        Operator::GreaterOrEqual => Operator::LessOrEqual,
        other => other,
    }
}

/// The bounds of one side of a comparison.
enum OperandBounds {
    Bytes { lowest: Vec<u8>, highest: Vec<u8>, is_auto: bool },
    Values(Value, Value),
}

impl OperandBounds {
    /// Only a field has bounds, or a conversion or a check of it that keeps the order of its values.
    fn of(operand: &Expr, bounds_of: BoundsOf) -> Option<Self> {
        let field = match operand.operation {
            Operation::Convert | Operation::CheckOrder(OrderCheck::Constant) => {
                operand.operands[0].as_field()?
            }
            _ => operand.as_field()?,
        };
        let is_conversion = matches!(operand.operation, Operation::Convert);
        match bounds_of(field)? {
            Bounds::Bytes(..) if is_conversion && operand.ty != Type::Text => None,
            Bounds::Bytes(lowest, highest) => {
                Some(Self::Bytes { lowest, highest, is_auto: operand.ty != Type::Text })
            }
            Bounds::Values { stored, loaded } => {
                let stored = stored.to_type();
                let is_numeric = |ty: &Type| matches!(ty, Type::Number | Type::Float);
                let keeps_order = is_numeric(&stored) && is_numeric(&operand.ty)
                    || stored.time_kind().is_some() && operand.ty.time_kind().is_some();
                if is_conversion && !keeps_order {
                    return None;
                }
                let mut columns = vec![Column::NULL; field];
                columns.push(loaded);
                let mut faults = Faults::new();
                let ends = operand.evaluate(&Batch::new(columns, 2), &mut faults);
                if faults.is_empty() { Some(Self::Values(ends.value(0), ends.value(1))) } else { None }
            }
        }
    }

    /// Whether `value operator constant` may be true for a value within the bounds.
    fn may_hold(&self, operator: Operator, constant: &Value) -> bool {
        let Some((lowest, highest)) = self.compare_with(operator, constant) else { return true };
        match operator {
            Operator::Equal => lowest.is_le() && highest.is_ge(),
            Operator::Less => lowest.is_lt(),
            Operator::LessOrEqual => lowest.is_le(),
            Operator::Greater => highest.is_gt(),
            Operator::GreaterOrEqual => highest.is_ge(),
            _ => true,
        }
    }

    /// How the lowest and the highest value compare with a constant, if the operator uses the same order.
    fn compare_with(&self, operator: Operator, constant: &Value) -> Option<(Ordering, Ordering)> {
        match (self, constant) {
            (Self::Bytes { lowest, highest, is_auto }, Value::Text(text, kind)) => {
                let uses_bytes = operator == Operator::Equal || !is_auto && !kind.is_auto();
                uses_bytes.then(|| (lowest[..].cmp(text.as_bytes()), highest[..].cmp(text.as_bytes())))
            }
            (Self::Values(lowest, highest), _)
                if std::mem::discriminant(lowest) == std::mem::discriminant(constant) =>
            {
                Some((lowest.compare_as_autos(constant), highest.compare_as_autos(constant)))
            }
            _ => None,
        }
    }
}
