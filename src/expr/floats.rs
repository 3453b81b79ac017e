//! The fast loops for floats. NaN stands for null: like null, it makes the result of any arithmetic NaN.

use std::sync::Arc;

use crate::data::{Column, Value};
use crate::syntax::tree::Operator;

fn floats(column: &Column, rows: usize) -> Option<Arc<Vec<f64>>> {
    match column {
        Column::Float(floats) => Some(floats.clone()),
        Column::Constant(Value::Float(float)) => Some(Arc::new(vec![*float; rows])),
        _ => None,
    }
}

/// Returns `None` on overflow and on division by zero. The general path reports those.
pub(super) fn calculate(operator: Operator, left: &Column, right: &Column, rows: usize) -> Option<Column> {
    let left = floats(left, rows)?;
    let right = floats(right, rows)?;
    let pairs = left.iter().zip(right.iter());
    // Adding zero turns -0.0 into 0.0, as `Value::float` does.
    let results: Vec<_> = match operator {
        Operator::Add => pairs.map(|(left, right)| left + right + 0.0).collect(),
        Operator::Subtract => pairs.map(|(left, right)| left - right + 0.0).collect(),
        Operator::Multiply => pairs.map(|(left, right)| left * right + 0.0).collect(),
        Operator::Divide if !right.contains(&0.0) => pairs.map(|(left, right)| left / right + 0.0).collect(),
        _ => return None,
    };
    let overflows = results.iter().any(|result| result.is_infinite());
    if overflows { None } else { Some(Column::Float(Arc::new(results))) }
}

/// Computes `<`, or `<=` if `or_equal` is set.
pub(super) fn less_than(left: &Column, right: &Column, or_equal: bool, rows: usize) -> Option<Vec<bool>> {
    let left = floats(left, rows)?;
    let right = floats(right, rows)?;
    let pairs = left.iter().zip(right.iter());
    Some(pairs.map(|(left, right)| (left < right) | or_equal & (left == right)).collect())
}
