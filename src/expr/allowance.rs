//! The memory that one evaluation may take.
//!
//! Each operation is charged before it runs. If the allowance is too small, the evaluation stops and its result
//! means nothing. The caller then tries again with fewer rows, or refuses the row. This is not a fault of a row:
//! `try` must not see it, or the memory would change a result.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use super::indexing::range_bytes;
use super::{Expr, Operation};
use crate::data::{Column, Size, Type, Value};
use crate::error::{Error, Kind, Span};
use crate::functions::memory::{self, MEASURED_FACTOR, PlannedCall};
use crate::memory::Memory;

/// The largest value that `[…]` builds. A value that doubles in each stage reaches this within a second.
const MAX_LITERAL_BYTES: usize = 256 << 20;

pub struct Allowance<'a> {
    limit: usize,
    used: Cell<usize>,
    shortage: Cell<Option<Shortage>>,
    cancelled: Option<&'a AtomicBool>,
}

/// Why an evaluation needs more memory.
#[derive(Clone, Copy)]
pub struct Shortage {
    /// It needs at least this much.
    pub bytes: usize,
    /// The operation that did not fit.
    pub span: Span,
    /// Whether its operands are constants, so that fewer rows would need as much.
    pub is_constant: bool,
}

impl Shortage {
    /// The memory is unknown while a script is checked.
    pub fn error(self, memory: Option<&Memory>) -> Error {
        let fixed_limit = |problem: String| {
            Error::new(problem).with_kind(Kind::OutOfMemory).with_help("keep the items as rows instead")
        };
        match memory {
            _ if self.bytes == usize::MAX => {
                fixed_limit(format!("`[…]` would make a list of more than {} MiB", MAX_LITERAL_BYTES >> 20))
            }
            Some(memory) => memory.too_large("this value", self.bytes),
            None => fixed_limit("this value is too large to be computed before the run".into()),
        }
        .at(self.span)
    }
}

impl<'a> Allowance<'a> {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: Cell::new(0), shortage: Cell::new(None), cancelled: None }
    }

    /// The evaluation also stops when this flag is set. The caller must then check the flag.
    pub fn with_cancel_flag(self, cancelled: &'a AtomicBool) -> Self {
        Self { cancelled: Some(cancelled), ..self }
    }

    pub fn used(&self) -> usize {
        self.used.get()
    }

    pub fn shortage(&self) -> Option<Shortage> {
        self.shortage.get()
    }

    pub fn has_stopped(&self) -> bool {
        self.shortage().is_some() || self.cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// Adds the bytes that `estimate` gives. Returns false if the evaluation must stop. `estimate` is told the size at
    /// which it may stop measuring, which is [`MEASURED_FACTOR`] times the allowance.
    #[must_use]
    pub fn charge(&self, span: Span, estimate: impl FnOnce(usize) -> usize) -> bool {
        if self.has_stopped() {
            return false;
        }
        // Measuring past the limit tells the caller how much smaller its batches must be.
        let bytes = self
            .used()
            .saturating_add(estimate(self.limit.saturating_mul(MEASURED_FACTOR).min(u32::MAX as usize)));
        if bytes > self.limit {
            self.shortage.set(Some(Shortage { bytes, span, is_constant: false }));
            return false;
        }
        self.used.set(bytes);
        true
    }

    /// Like [`Allowance::charge`], for work that can be left out. It does not stop the evaluation.
    pub(super) fn charge_if_free(&self, estimate: impl FnOnce(usize) -> usize) -> bool {
        let bytes = self.used().saturating_add(estimate(self.limit.min(u32::MAX as usize)));
        if bytes <= self.limit {
            self.used.set(bytes);
        }
        bytes <= self.limit
    }

    /// Lets the evaluation go on after a shortage, from a point at which `used` bytes were in use.
    pub(super) fn retry_from(&self, used: usize) {
        self.shortage.set(None);
        self.used.set(used);
    }

    pub(super) fn blame_constant(&self) {
        self.shortage.set(self.shortage().map(|shortage| Shortage { is_constant: true, ..shortage }));
    }

    /// Notes that only this much is still in use.
    pub(super) fn release_above(&self, bytes: usize) {
        self.used.set(self.used().min(bytes));
    }
}

/// The bytes that an operation takes, if it has evaluated its operands to these columns.
pub(super) fn operation_bytes(expr: &Expr, columns: &[Column], rows: usize, limit: usize) -> usize {
    let call = PlannedCall { arguments: columns, rows, result: &expr.ty, limit };
    let is_null = |column: &Column| matches!(column, Column::Constant(Value::Null));
    match &expr.operation {
        Operation::Call(function) => function.memory(call),
        Operation::Tokenize(_) => memory::tokens(call),
        Operation::Range => range_bytes(columns, rows),
        Operation::Arithmetic(_) if matches!(expr.ty, Type::List(_)) => {
            4 * Size::of(columns, rows, limit).bytes()
        }
        Operation::List => literal_bytes(columns, rows, limit),
        Operation::Summarize(aggregate) => {
            // An aggregate that keeps its values also sorts or hashes them.
            let copies = if aggregate.keeps_values() { 10 } else { 2 };
            copies * Size::of(columns, rows, limit).bytes()
        }
        // The text only gets another kind.
        Operation::Convert if matches!(columns[0], Column::Text(_)) => 0,
        Operation::Convert => memory::usual(call),
        Operation::Compare(_) if columns.iter().any(is_null) => 0,
        Operation::In(_) if !columns[0].is_nested() => 0,
        // These read lists and records as single values.
        Operation::Compare(_) | Operation::In(_) | Operation::Part { .. } | Operation::NoArm => {
            nested_bytes(columns, rows, limit)
        }
        _ => 0,
    }
}

fn literal_bytes(columns: &[Column], rows: usize, limit: usize) -> usize {
    // One copy of a constant serves all rows.
    let copied_rows = |column: &Column| if matches!(column, Column::Constant(_)) { 1 } else { rows };
    let size = |column| Size::of(std::slice::from_ref(column), copied_rows(column), limit).bytes();
    let bytes: usize = columns.iter().map(size).sum();
    if bytes > rows.saturating_mul(MAX_LITERAL_BYTES) {
        usize::MAX
    } else {
        2 * bytes + 16 * rows * columns.len()
    }
}

/// The bytes of those columns whose rows are copied whole when they are read as single values.
pub(super) fn nested_bytes(columns: &[Column], rows: usize, limit: usize) -> usize {
    let nested = columns.iter().filter(|column| column.is_nested());
    nested.map(|column| Size::of(std::slice::from_ref(column), rows, limit).boxed_bytes()).sum()
}
