//! Turns a failure into a value, and back. An aggregate inside an `if` is computed before it is known whether
//! its branch is taken. So its failure travels as a record, and is raised only if the result is read.

use super::build::{choice, is_equal, null};
use super::{Expr, Operation};
use crate::data::{Column, Fault, Faults, Type, Value, find_field};
use crate::error::{Error, Span};

/// The fields of that record. Records are compared by their fields in the order of the names, and `at` comes
/// first. So the smallest failure is that of the earliest row.
const FIELDS: [(&str, Type); 6] = [
    ("at", Type::Number),
    ("from", Type::Number),
    ("to", Type::Number),
    ("call", Type::Number),
    ("what", Type::Text),
    ("with_help", Type::Text),
];

impl Expr {
    /// Two expressions: the value (null if it fails), and the failure (null if there is none).
    pub fn catch_failure(self) -> (Expr, Expr) {
        let ty = self.ty.clone();
        let span = self.span;
        let record = Type::Record(FIELDS.map(|(name, ty)| (name.to_string(), ty)).into());
        (
            Self::new(Operation::Try, vec![self.clone()], ty, span),
            Self::new(Operation::Failure, vec![self], record, span),
        )
    }

    /// An expression that raises `failure` if that is not null, and otherwise gives this value.
    pub fn unless(self, failure: Expr) -> Expr {
        let is_fine = is_equal(failure.clone(), null(&failure.ty, self.span));
        let raise = Self::new(Operation::Raise, vec![failure], self.ty.clone(), self.span);
        choice(is_fine, self, raise)
    }
}

/// A column with the first fault of each row as a record.
pub(super) fn record(caught: &Faults, rows: usize) -> Column {
    if caught.is_empty() {
        return Column::NULL;
    }
    let mut failures = vec![Value::Null; rows];
    // The loop goes backwards, so that a row's first fault overwrites its later ones.
    for Fault { row, error, origin } in caught.iter().rev() {
        let span = error.span.unwrap_or_default();
        let values = [
            origin.map_or(Value::Null, Value::integer),
            Value::integer(span.start as i64),
            Value::integer(span.end as i64),
            Value::integer(span.call.into()),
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
        let [origin, start, end, call, message, help] =
            FIELDS.map(|(name, _)| find_field(&fields, name).cloned().unwrap_or_default());
        let [start, end, call] = [start, end, call].map(|number| number.as_whole().unwrap_or(0) as usize);
        let mut error = Error::new(message.to_string()).at(Span { start, end, call: call as u32 });
        if let Some(help) = help.as_text() {
            error = error.with_help(help);
        }
        faults.push(Fault { row, error, origin: origin.as_whole() });
    }
    Column::NULL
}
