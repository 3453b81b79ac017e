//! Binds `scan`, which gives each row the result of an aggregate or a window function over its neighbours.

use crate::error::Error;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{AggregateCollector, Mode};
use crate::plan::rows::{PartialPlan, hide_metadata, values_of};
use crate::plan::{Action, Aggregation};
use crate::syntax::tree::{self, Item};

impl Binder<'_> {
    pub fn scan(
        &mut self,
        mut rows: PartialPlan,
        items: &[Item],
        _frames: &[Option<tree::Expr>],
        per: &[Item],
    ) -> BindResult<PartialPlan> {
        let keys = self.expr_binder(&rows).keys(per)?;
        let (changes, group) = self.bind_in_group(&rows, AggregateCollector::new(Mode::Scan, keys), items)?;
        let Some(group) = group else {
            return Err(Error::new("this `scan` has no aggregate and no `lag`")
                .with_help("use one, as in `scan so_far = sum(n)`, or write `set`")
                .into());
        };
        let (fields, results) = rows.fields_and_values(self.apply_changes(&rows, changes)?, self.span)?;
        let aggregation = Aggregation::new(values_of(group.keys), group.calls, results);
        let rows = PartialPlan { is_after_job: true, is_row_per_record: false, ..rows };
        Ok(self.add_node(rows, Action::Scan(aggregation), hide_metadata(fields)))
    }
}
