//! Binds `describe`. Its three jobs are explained in [`crate::functions::profile`].

use crate::data::{Type, Value};
use crate::error::Result;
use crate::expr::Expr;
use crate::expr::build::member;
use crate::functions::profile::{CELLS, DESCRIPTION, SLOTS_PER_FIELD};
use crate::functions::{COLLECT, COUNT, PROFILE};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{binary, function_call};
use crate::plan::rows::{NamedExpr, PartialPlan};
use crate::plan::{Call, Step};
use crate::syntax::tree::Operator;

impl Binder<'_> {
    pub fn describe(&mut self, mut rows: PartialPlan) -> BindResult<PartialPlan> {
        rows.refuse_partition("describe")?;
        self.require_all_fields(&rows);
        let names = Value::list(rows.node.visible().map(|(_, field)| Value::text(&field.name)));
        let counted_cells = self.count_cells(rows)?;
        let profiles = self.profile_each_path(counted_cells)?;

        let span = self.span;
        let collect = |column| Call::new(&COLLECT, vec![profiles.column_expr(column, span)], span);
        let calls = (0..3).map(collect).collect::<Result<Vec<_>>>()?;
        let mut arguments = vec![Expr::constant(names, Type::list_of(Type::Text), span)];
        arguments.extend(calls.iter().enumerate().map(|(column, call)| call.column_expr(column)));
        let description = NamedExpr::hidden("description", function_call(&DESCRIPTION, arguments, span)?);
        let rows = self.add_aggregate(profiles, Vec::new(), calls, vec![description])?;
        let list = rows.column_expr(0, span);
        let rows = self.explode_into_hidden(rows, list);
        let outputs = self.fields_of_last_column(&rows);
        Ok(self.project(rows, outputs)?)
    }

    /// Gives `slot`, `path`, `cell` and `count`.
    fn count_cells(&self, rows: PartialPlan) -> Result<PartialPlan> {
        let span = self.span;
        let fields =
            rows.visible_columns().into_iter().map(|column| rows.column_expr(column, span)).collect();
        let rows = self.explode_into_hidden(rows, function_call(&CELLS, fields, span)?);
        let cell = rows.column_expr(rows.fields().len() - 1, span);
        let members = [("slot", Type::Number), ("path", Type::Text), ("cell", Type::Text)];
        let keys = members.map(|(name, ty)| NamedExpr::new(name, member(cell.clone(), name, &ty)));
        let count = Call::new(&COUNT, Vec::new(), span)?;
        let result = NamedExpr::new("count", count.column_expr(keys.len()));
        self.add_aggregate(rows, keys.into(), vec![count], vec![result])
    }

    /// Gives `position`, `path` and `profile`.
    fn profile_each_path(&self, cells: PartialPlan) -> Result<PartialPlan> {
        let span = self.span;
        let [slot, path, cell, count] = [0, 1, 2, 3].map(|column| cells.column_expr(column, span));
        let position =
            binary(Operator::FloorDivide, slot.clone(), Expr::integer(SLOTS_PER_FIELD, span), span)?;
        let keys = vec![NamedExpr::new("position", position), NamedExpr::new("path", path)];
        let profile = Call::new(&PROFILE, vec![slot, cell, count], span)?;
        let result = NamedExpr::new("profile", profile.column_expr(keys.len()));
        self.add_aggregate(cells, keys, vec![profile], vec![result])
    }

    /// Gives a row for each item of the list, with the item as its last, hidden column.
    pub fn explode_into_hidden(&self, rows: PartialPlan, list: Expr) -> PartialPlan {
        let item = list.ty.item().unwrap_or(Type::Null);
        self.add_hidden_columns(rows, Step::Explode(list.clone()), &list, [("row", item)])
    }
}
