//! Binds `describe`. Its three jobs are explained in [`crate::functions::profile`].

use crate::data::{Type, Value};
use crate::error::Result;
use crate::expr::Expr;
use crate::functions::profile::{CELLS, DESCRIPTION, PLACE_OF_CELL};
use crate::functions::{COLLECT, COUNT, PROFILE};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::function_call;
use crate::plan::rows::{NamedExpr, PartialPlan};
use crate::plan::{Call, Step};

impl Binder<'_> {
    pub fn describe(&mut self, mut rows: PartialPlan) -> BindResult<PartialPlan> {
        rows.refuse_partition("describe")?;
        self.require_all_fields(&rows);
        let names = Value::list(rows.node.visible().map(|(_, field)| Value::text(&field.name)));
        let counted_cells = self.count_cells(rows)?;
        let profiles = self.profile_each_place(counted_cells)?;

        let span = self.span;
        let collect = |column| Call::new(&COLLECT, vec![profiles.column_expr(column, span)], span);
        let calls = (0..2).map(collect).collect::<Result<Vec<_>>>()?;
        let mut arguments = vec![Expr::constant(names, Type::list_of(Type::Text), span)];
        arguments.extend(calls.iter().enumerate().map(|(column, call)| call.column_expr(column)));
        let description = NamedExpr::hidden("description", function_call(&DESCRIPTION, arguments, span)?);
        let rows = self.add_aggregate(profiles, Vec::new(), calls, vec![description])?;
        let list = rows.column_expr(0, span);
        let rows = self.explode_into_hidden(rows, list, "row");
        let outputs = self.fields_of_last_column(&rows);
        Ok(self.project(rows, outputs)?)
    }

    /// Gives `cell` and `count`.
    fn count_cells(&self, rows: PartialPlan) -> Result<PartialPlan> {
        let span = self.span;
        let fields =
            rows.visible_columns().into_iter().map(|column| rows.column_expr(column, span)).collect();
        let rows = self.explode_into_hidden(rows, function_call(&CELLS, fields, span)?, "cell");
        let cell = rows.column_expr(rows.fields().len() - 1, span);
        let keys = [NamedExpr::new("cell", cell)];
        let count = Call::new(&COUNT, Vec::new(), span)?;
        let result = NamedExpr::new("count", count.column_expr(keys.len()));
        self.add_aggregate(rows, keys.into(), vec![count], vec![result])
    }

    /// Gives `place` and `profile`.
    fn profile_each_place(&self, cells: PartialPlan) -> Result<PartialPlan> {
        let span = self.span;
        let [cell, count] = [0, 1].map(|column| cells.column_expr(column, span));
        let keys = vec![NamedExpr::new("place", function_call(&PLACE_OF_CELL, vec![cell.clone()], span)?)];
        let profile = Call::new(&PROFILE, vec![cell, count], span)?;
        let result = NamedExpr::new("profile", profile.column_expr(keys.len()));
        self.add_aggregate(cells, keys, vec![profile], vec![result])
    }

    /// Gives a row for each item of the list, with the item as its last, hidden column.
    pub fn explode_into_hidden(&self, rows: PartialPlan, list: Expr, name: &str) -> PartialPlan {
        let item = list.ty.item().unwrap_or(Type::Null);
        self.add_hidden_columns(rows, Step::Explode(list.clone()), &list, [(name, item)])
    }
}
