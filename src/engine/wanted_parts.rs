//! Finds which parts of nested values the steps after a `load` read, such as only `id` of `actor`.

use crate::data::{Type, Value};
use crate::expr::{Expr, Operation};
use crate::formats::WantedParts;
use crate::jobs::RowStep;
use crate::plan::{Field, Step};

/// The wanted parts of each of the `fields`, which are the columns before the first step.
pub(super) fn wanted_parts(fields: &[Field], steps: &[RowStep]) -> Vec<WantedParts> {
    let fields_before = |step: usize| step.checked_sub(1).map_or(fields, |before| &steps[before].fields);
    // The columns that leave the last step are read whole. `None` stands for a column that nothing reads.
    let last_fields = fields_before(steps.len()).iter();
    let mut columns: Vec<_> = last_fields.map(|field| field.used.then_some(WantedParts::All)).collect();
    for (number, step) in steps.iter().enumerate().rev() {
        let width = fields_before(number).len();
        let mut outputs = std::mem::take(&mut columns);
        if let Step::Project(values) = &step.step {
            columns.resize(width, None);
            outputs.resize(values.len(), None);
            for (value, parts) in values.iter().zip(outputs) {
                add_reads(value, parts.unwrap_or(WantedParts::Fields(Vec::new())), &mut columns);
            }
            continue;
        }
        let parts = match (&step.step, outputs.get(width)) {
            (Step::Explode(_), Some(Some(item))) => WantedParts::Items(Box::new(item.clone())),
            _ => WantedParts::All,
        };
        columns = outputs;
        columns.resize(width, None);
        for value in step.step.expressions() {
            add_reads(value, parts.clone(), &mut columns);
        }
    }
    columns.into_iter().map(|parts| parts.unwrap_or(WantedParts::All)).collect()
}

/// Adds the parts of the columns that are needed to compute these `parts` of the expression's value.
fn add_reads(expr: &Expr, parts: WantedParts, columns: &mut [Option<WantedParts>]) {
    match (&expr.operation, &expr.operands[..]) {
        (Operation::Field { index, .. }, _) => match &mut columns[*index] {
            Some(known) => known.add(parts),
            unknown => *unknown = Some(parts),
        },
        (Operation::Index, [record, Expr { operation: Operation::Constant(Value::Text(name, _)), .. }]) => {
            add_reads(record, WantedParts::Fields(vec![(name.to_string(), parts)]), columns)
        }
        (Operation::Convert, [list]) if expr.ty == Type::list_of(Type::Auto) => {
            add_reads(list, parts, columns)
        }
        (_, operands) => {
            for operand in operands {
                add_reads(operand, WantedParts::All, columns);
            }
        }
    }
}
