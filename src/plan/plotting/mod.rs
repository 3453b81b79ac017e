//! Binds `plot`. It chooses what to draw (`choice`), and adds ordinary stages that reduce any number of rows to
//! the few that a picture needs (`reduction`).

mod choice;
mod reduction;

use std::sync::Arc;

use self::choice::Choice;
use super::binder::{BindResult, Binder};
use super::rows::{NamedExpr, PartialPlan};
use super::{End, Plan};
use crate::data::{Type, Value};
use crate::error::{Error, Span};
use crate::formats::chart::Plot;
use crate::functions;
use crate::storage::{Access, STANDARD_OUTPUT};
use crate::syntax::tree::{self, ExprKind, Grouping, Item};

impl Binder<'_> {
    pub(super) fn plot(
        &mut self,
        mut rows: PartialPlan,
        written: &tree::Plot,
        span: Span,
    ) -> BindResult<Plan> {
        rows.end_earlier_partition();
        if let Some(partition) = &rows.partition {
            let error =
                Error::new("a plot is one picture, so its rows cannot be partitioned").at(partition.span);
            return Err(error
                .with_help("remove the `partition`; `plot … per FIELD` draws several series")
                .into());
        }
        let has_aggregate = written.values.iter().any(|item| self.has_aggregate(&mut item.value.clone()));
        if has_aggregate {
            let keys: Vec<_> = written.by.iter().chain(&written.per).cloned().collect();
            let grouping = if keys.is_empty() { Grouping::Overall } else { Grouping::By(keys) };
            rows = self.bind_stage(rows, |binder, rows| binder.reduce(rows, &written.values, &grouping))?;
        }
        let outer_scalars = std::mem::take(&mut self.scalars);
        let mut choice = if has_aggregate {
            let mut fields = rows.keep_visible_fields(self.span).into_iter();
            let x = written.by.as_ref().and_then(|_| fields.next());
            let series = fields.by_ref().take(written.per.len()).collect();
            Choice { kind: written.kind, x, series, values: fields.collect() }
        } else {
            let mut bind_all = |items: &[Item]| -> BindResult<Vec<_>> {
                items.iter().map(|item| self.plotted_value(&rows, item)).collect()
            };
            let x = bind_all(written.by.as_slice())?.pop();
            Choice {
                kind: written.kind,
                x,
                series: bind_all(&written.per)?,
                values: bind_all(&written.values)?,
            }
        };
        if std::mem::take(&mut self.needs_row_numbers) {
            let error = Error::new("`plot` cannot call `random` on these rows");
            return Err(error.with_help("compute the value first, with `set`").into());
        }
        let scalars = std::mem::replace(&mut self.scalars, outer_scalars);
        let kind = self.complete_choice(&rows, &mut choice)?;

        let mut plot = Plot::new(kind);
        plot.is_kind_guessed = written.kind.is_none();
        plot.x_name = choice.x.as_ref().map_or("row", |x| &x.name).into();
        plot.value_names = choice.values.iter().map(|value| value.name.clone()).collect();
        if let Some(written) = &written.path {
            let path = self.constant_value(written, "a path")?;
            if let Some(path) = path.as_text().filter(|path| *path != STANDARD_OUTPUT) {
                self.planner
                    .catalog
                    .check_access(path, Access::Store)
                    .map_err(|error| error.at(written.span))?;
            }
            plot.set_file(&path, written.span)?;
        }
        plot.set_options(&self.format_options(&written.options)?)?;
        let rows = self.reduce_for_plot(rows, choice, scalars, &plot)?;
        Ok(self.finish_plan(rows, None, End::Plot(Arc::new(plot), self.span), span)?)
    }

    fn has_aggregate(&self, expr: &mut tree::Expr) -> bool {
        let is_aggregate =
            |name: &str| functions::aggregate(name).is_some() && self.names.find_function(name).is_none();
        matches!(&expr.kind, ExprKind::Call { name, .. } if is_aggregate(&name.text))
            || expr.operands_mut().into_iter().any(|operand| self.has_aggregate(operand))
    }

    /// A value with no name is named by its expression, for the axis or the legend.
    fn plotted_value(&mut self, rows: &PartialPlan, item: &Item) -> BindResult<NamedExpr> {
        rows.refuse_quoted_name(&item.value)?;
        let value = self.value(rows, &item.value)?;
        let name = match (&item.name, value.as_field()) {
            (Some(name), _) => name.text.clone(),
            (None, Some(column)) => rows.fields()[column].name.clone(),
            (None, None) => value.as_written().to_string(),
        };
        Ok(NamedExpr::new(&name, value))
    }

    fn plotted_constant(&self, name: &str, value: Value, ty: Type) -> NamedExpr {
        NamedExpr::new(name, crate::expr::Expr::constant(value, ty, self.span))
    }
}
