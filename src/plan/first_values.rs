//! Looks at the first values of a field without running a job. A bare `plot` and completion make guesses from them.

use std::ops::ControlFlow;

use super::lineage::{Columns, Lineage};
use super::{Catalog, Node, Plan, Subplans};
use crate::data::Value;
use crate::error::Result;
use crate::expr::Expr;

const MAX_VALUES: usize = 100;
/// The search must stay quick, even if the field is null in every row.
const MAX_BYTES_READ: u64 = 4 << 20;

/// If `value` is a copy of a loaded field, these are the first values of that field that are not null.
pub(super) fn first_values(
    value: &Expr,
    input: &Node,
    subplans: &Subplans,
    catalog: &dyn Catalog,
) -> Result<Vec<Value>> {
    let mut values = Vec::new();
    let ancestors = Lineage::new(subplans).copied_ancestors(value, Columns::Of(input));
    if let Some(ancestor) = ancestors.unwrap_or_default().first() {
        ancestor.scan(catalog, MAX_BYTES_READ, &mut |value| {
            values.push(value.clone());
            if values.len() < MAX_VALUES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
    }
    Ok(values)
}

impl Plan {
    /// If the output field of this name is a copy of a loaded field, these are the first values in its file.
    pub fn first_loaded_values(&self, name: &str, catalog: &dyn Catalog) -> Result<Vec<Value>> {
        match self.root.visible().find(|(_, field)| field.name == name) {
            Some((column, field)) => {
                first_values(&field.column_expr(column, self.span), &self.root, &self.subplans, catalog)
            }
            None => Ok(Vec::new()),
        }
    }
}
