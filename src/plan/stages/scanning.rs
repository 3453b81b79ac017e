//! Binds `scan`, which gives each row the result of an aggregate or a window function over its neighbours.

mod known_order;
mod ranks;

use crate::error::{Error, Result};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{AggregateCollector, Mode};
use crate::plan::rows::{NamedExpr, PartialPlan, hide_metadata, values_of};
use crate::plan::{Action, Aggregation, CallKind, Step};
use crate::syntax::tree::{self, Item};

impl Binder<'_> {
    pub fn scan(
        &mut self,
        rows: PartialPlan,
        items: &[Item],
        frames: &[Option<tree::Expr>],
        per: &[Item],
    ) -> BindResult<PartialPlan> {
        let (mut changes, group) = self.bind_scan_items(&rows, items, frames, per)?;
        let mut aggregation = Aggregation::new(values_of(group.keys), group.calls, Vec::new());
        let mut rows = self.prepare_ranks(rows, &mut aggregation, &mut changes)?;
        let fields;
        (fields, aggregation.results) =
            rows.fields_and_values(self.apply_changes(&rows, changes)?, self.span)?;
        let action = if aggregation.calls.is_empty() {
            Action::Step(Step::Project(aggregation.results))
        } else {
            Action::Scan(aggregation)
        };
        let rows = PartialPlan { is_after_job: true, is_row_per_record: false, ..rows };
        Ok(self.add_node(rows, action, hide_metadata(fields)))
    }

    fn bind_scan_items(
        &mut self,
        rows: &PartialPlan,
        mut items: &[Item],
        frames: &[Option<tree::Expr>],
        per: &[Item],
    ) -> BindResult<(Vec<NamedExpr>, AggregateCollector)> {
        let keys = self.expr_binder(rows).keys(per);
        let keys =
            keys.map_err(|error| AggregateCollector::item_among_keys(per).map_or(error, Into::into))?;
        let mut group = AggregateCollector::new(Mode::Scan, keys);
        let mut changes = Vec::new();
        let mut made_fields = Vec::new();
        // The items without a frame are bound together, so that they can get different names.
        for frames in frames.chunk_by(|first, second| first.is_none() && second.is_none()) {
            let own_items;
            (own_items, items) = items.split_at(frames.len());
            group.set_frame(frames[0].as_ref().map(|frame| self.frame_rows(frame)).transpose()?);
            let first_call = group.calls.len();
            let mut binder = self.expr_binder(rows);
            (binder.group, binder.made_fields) = (Some(group), made_fields);
            changes.extend(binder.outputs(own_items, None)?);
            (group, made_fields) = (binder.group.expect("it was set above"), binder.made_fields);
            let is_moving =
                group.calls[first_call..].iter().any(|call| matches!(call.kind, CallKind::Moving(..)));
            if let (Some(frame), false) = (&frames[0], is_moving) {
                let help = "write `sum(n) over 20`; `lag`, `lead`, `fill` and the ranks have no frame";
                return Err(Error::new("there is no aggregate before this `over`")
                    .at(frame.span)
                    .with_help(help)
                    .into());
            }
        }
        if group.calls.is_empty() {
            return Err(Error::new("this `scan` has no aggregate and no window function")
                .with_help("use one, as in `scan so_far = sum(n)`, or write `set`")
                .into());
        }
        Ok((changes, group))
    }

    fn frame_rows(&mut self, frame: &tree::Expr) -> BindResult<usize> {
        let rows = self.constant_value(frame, "the size of a frame")?.as_count();
        let rows: Result<_> = rows.filter(|&rows| rows > 0).ok_or_else(|| {
            Error::new("the size of a frame must be a whole number of rows, 1 or more")
                .at(frame.span)
                .with_help(
                    "`over 3` covers this row and the 2 rows before it; for a span of time, use a range join",
                )
        });
        Ok(rows?)
    }
}
