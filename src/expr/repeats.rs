//! Where many rows repeat the inputs of an expression, it is evaluated on fewer rows, and the results are
//! repeated. If it fails there, it is evaluated as usual, because the failure may belong to no row.

use super::columns::repeat_entries;
use super::evaluate::Frame;
use super::{Expr, Operation, OrderCheck};
use crate::data::{Batch, Column, Faults};

/// With fewer rows, looking for repeats would cost more than it saves.
const MIN_ROWS: usize = 32;

/// Returns `None` if `expr` must be evaluated on every row.
pub(super) fn evaluate_once_for_repeats(frame: &Frame, expr: &Expr) -> Option<Column> {
    if frame.rows < MIN_ROWS || expr.operands.is_empty() || matches!(expr.operation, Operation::Shared(_)) {
        return None;
    }
    once_for_each_entry(frame, expr).or_else(|| once_for_each_list(frame, expr))
}

/// Evaluates an expression of one dictionary column on the entries of that dictionary.
fn once_for_each_entry(frame: &Frame, expr: &Expr) -> Option<Column> {
    if !frame.has_dictionary {
        return None;
    }
    let mut field = None;
    let needs_rows = expr.any(&mut |part| match part.operation {
        Operation::Field { index, .. } => *field.get_or_insert(index) != index,
        Operation::Variable { .. } => true,
        _ => needs_exact_rows(part),
    });
    let field = field?;
    let Column::Text(texts) = &frame.batch.columns[field] else { return None };
    let dictionary = texts.dictionary()?;
    let entry_count = dictionary.entries.slices.len();
    if needs_rows || 2 * entry_count > frame.rows {
        return None;
    }
    let mut columns = vec![Column::NULL; frame.batch.columns.len()];
    columns[field] = Column::Text(dictionary.entries.clone());
    let results = unless_it_fails(|faults| expr.evaluate(&Batch::new(columns, entry_count), faults))?;
    let codes = match &frame.selection {
        Some(rows) => rows.iter().map(|&row| dictionary.codes[row as usize]).collect(),
        None => dictionary.codes.clone(),
    };
    Some(repeat_entries(results, codes))
}

/// Evaluates a part of a lambda's body that does not read the item once for each list, and not for each item.
fn once_for_each_list(frame: &Frame, expr: &Expr) -> Option<Column> {
    let (outer, owners) = frame.outer?;
    let mut needs_items = |part: &Expr| match part.operation {
        Operation::Variable { level, .. } => level >= frame.first_level,
        _ => needs_exact_rows(part),
    };
    if 2 * outer.rows > frame.rows || expr.any(&mut needs_items) {
        return None;
    }
    Some(unless_it_fails(|faults| outer.evaluate(expr, faults))?.gather(owners))
}

/// A ranking check counts its rows. A range may fill memory for a value that a filter was meant to keep from it.
fn needs_exact_rows(part: &Expr) -> bool {
    matches!(part.operation, Operation::CheckOrder(OrderCheck::Column(_)) | Operation::Range)
}

fn unless_it_fails(evaluate: impl FnOnce(&mut Faults) -> Column) -> Option<Column> {
    let mut faults = Faults::new();
    let column = evaluate(&mut faults);
    if faults.is_empty() { Some(column) } else { None }
}
