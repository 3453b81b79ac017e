//! A failure as a value. An aggregate in a branch is worked out before it is known whether the branch is
//! taken, so what goes wrong in it is carried along, and raised only where the result is read.

use super::build::{choice, is_equal, null};
use super::{Expr, Operation};
use crate::data::{Column, Fault, Faults, Type, Value};
use crate::error::{Error, Span};

/// Records are ordered by their fields in name order, so the least failure is that of the earliest row.
const FIELDS: [(&str, Type); 5] = [
    ("at", Type::Number),
    ("from", Type::Number),
    ("to", Type::Number),
    ("what", Type::Text),
    ("with_help", Type::Text),
];

impl Expr {
    /// This or null, and its failure or null.
    pub fn attempted(self) -> (Expr, Expr) {
        let (ty, span) = (self.ty.clone(), self.span);
        let record = Type::Record(FIELDS.map(|(name, ty)| (name.to_string(), ty)).into());
        (
            Self::new(Operation::Try, vec![self.clone()], ty, span),
            Self::new(Operation::Failure, vec![self], record, span),
        )
    }

    /// This, unless there is a failure to raise.
    pub fn unless(self, failure: Expr) -> Expr {
        let is_fine = is_equal(failure.clone(), null(&failure.ty, self.span));
        let raise = Self::new(Operation::Raise, vec![failure], self.ty.clone(), self.span);
        choice(is_fine, self, raise)
    }
}

/// Each row's first fault.
pub(super) fn record(caught: &Faults, rows: usize) -> Column {
    if caught.is_empty() {
        return Column::NULL;
    }
    let mut failures = vec![Value::Null; rows];
    // Backwards, so that the first is written last.
    for Fault { row, error, origin } in caught.iter().rev() {
        let span = error.span.unwrap_or_default();
        let values = [
            origin.map_or(Value::Null, Value::integer),
            Value::integer(span.start as i64),
            Value::integer(span.end as i64),
            Value::text(&error.message),
            error.help.as_deref().map_or(Value::Null, Value::text),
        ];
        failures[*row] = Value::Record(FIELDS.iter().map(|(name, _)| (*name).into()).zip(values).collect());
    }
    Column::from_values(failures)
}

pub(super) fn raise(failures: &Column, rows: usize, faults: &mut Faults) -> Column {
    for row in 0..rows {
        let Value::Record(fields) = failures.value(row) else { continue };
        let [origin, start, end, message, help] = FIELDS.map(|(wanted, _)| {
            fields.iter().find(|(name, _)| **name == *wanted).map_or(Value::Null, |(_, value)| value.clone())
        });
        let [start, end] = [start, end].map(|offset| offset.as_whole().unwrap_or(0) as usize);
        let mut error = Error::new(message.to_string()).at(Span::new(start, end));
        if let Some(help) = help.as_text() {
            error = error.with_help(help);
        }
        faults.push(Fault { row, error, origin: origin.as_whole() });
    }
    Column::NULL
}
