//! Keeps the rows that fail, for `try … else store`. Such a row goes on, with its failure in a column.

use super::fields::Selection;
use crate::data::{Batch, Column, Faults, Value, rows_where};
use crate::error::Error;
use crate::expr::interleave;
use crate::plan::{FAILURE_MEMBERS, Field, Role};

/// The column for failures, if rows with these fields have one.
pub(super) fn failure_column(fields: &[Field]) -> Option<usize> {
    fields.iter().rposition(|field| field.role == Role::Failure)
}

/// Notes each fault in its row, unless the row has failed before. Gives the selection with all rows that have failed.
/// If the step `explodes`, the last column has its lists, and a row that has failed must give exactly one row.
pub(super) fn keep_failed_rows(
    batch: &mut Batch,
    column: usize,
    selection: Selection,
    faults: Faults,
    explodes: bool,
) -> Selection {
    let rows = batch.row_count;
    let all_rows = || (0..rows as u32).collect::<Vec<_>>();
    let earlier = &batch.columns[column];
    let (new_rows, failures): (Vec<_>, Vec<_>) = faults
        .into_iter()
        .filter(|fault| earlier.is_null(fault.row))
        .map(|fault| (fault.row as u32, failure(&fault.error, fault.origin)))
        .unzip();
    if !new_rows.is_empty() {
        let columns = [(all_rows(), earlier.clone()), (new_rows, Column::from_values(failures))];
        batch.columns[column] = interleave(&columns, rows);
    }
    let mut stays: Vec<_> = batch.columns[column].nulls(rows).iter().map(|is_null| !is_null).collect();
    let failed_rows = rows_where(&stays);
    if failed_rows.is_empty() {
        return selection;
    }
    if explodes && let Some(lists) = batch.columns.pop() {
        let one_item = Column::Constant(Value::list([Value::Null]));
        batch.columns.push(interleave(&[(all_rows(), lists), (failed_rows, one_item)], rows));
    }
    for row in selection? {
        stays[row as usize] = true;
    }
    Some(rows_where(&stays))
}

/// The row for a record that cannot be read. All its other columns are null.
pub(super) fn unreadable_row(column: usize, error: &Error) -> Batch {
    let mut columns = vec![Column::NULL; column];
    columns.push(Column::Constant(failure(error, None)));
    Batch::new(columns, 1)
}

fn failure(error: &Error, origin: Option<i64>) -> Value {
    let place = error.place.as_ref();
    let values = [
        Some(Value::text(&error.message)),
        origin.map(Value::integer),
        place.map(|place| Value::text(&place.file)),
        place.map(|place| Value::integer(place.line as i64)),
        error.record.as_deref().map(Value::text),
    ];
    let names = FAILURE_MEMBERS.iter().map(|(name, _)| (*name).into());
    Value::Record(names.zip(values.map(Option::unwrap_or_default)).collect())
}
