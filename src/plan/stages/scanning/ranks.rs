//! A scan can rank only rows that are sorted. If the script has not sorted them, the binder does: it numbers the rows,
//! sorts and ranks them, and then sorts them back by their numbers.

use super::known_order::{KnownOrder, known_order};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::functions::ranking::Purpose;
use crate::plan::binder::Binder;
use crate::plan::rows::{NamedExpr, PartialPlan};
use crate::plan::{Action, Aggregation, Call, CallKind, Field, Role, Sort, SortKey};

impl Binder<'_> {
    /// Takes the ranks that need a sort out of a scan, and adds them to the rows as hidden columns.
    pub(super) fn prepare_ranks(
        &mut self,
        mut rows: PartialPlan,
        scan: &mut Aggregation,
        changes: &mut [NamedExpr],
    ) -> Result<PartialPlan> {
        let is_rank = |call: &Call| matches!(call.kind, CallKind::Rank { .. });
        if !scan.calls.iter().any(is_rank) {
            return Ok(rows);
        }
        let width = rows.fields().len();
        let order = self.order_in_groups(&rows, &scan.keys);
        // For each call, the hidden column that has its result, if there is one.
        let mut rank_columns = Vec::new();
        for mut call in std::mem::take(&mut scan.calls) {
            let keys = if is_rank(&call) { rank_keys(&call, &order)? } else { Vec::new() };
            if call.arguments.is_empty() {
                call.arguments = keys.iter().map(|key| key.value.clone()).collect();
            }
            if starts_with(&order, &keys) {
                rank_columns.push(None);
                scan.calls.push(call);
                continue;
            }
            if rows.fields().len() == width {
                // The scan's own expressions may have asked for numbers too, and will be bound again.
                let needs_row_numbers = self.needs_row_numbers;
                rows = self.number_rows(rows);
                self.needs_row_numbers = needs_row_numbers;
            }
            rank_columns.push(Some(rows.fields().len()));
            rows = self.sort_and_rank(rows, keys, &scan.keys, call);
        }
        if rows.fields().len() == width {
            return Ok(rows);
        }
        let keys = vec![SortKey { value: rows.column_expr(width, self.span), descending: false }];
        let rows = self.add_job_node(rows, Action::Sort(Sort { keys, limit: None }));

        // The results of the other calls come after the new columns.
        let mut call_columns = rows.fields().len()..;
        let results = rank_columns.into_iter().filter_map(|column| column.or_else(|| call_columns.next()));
        let new_columns: Vec<_> = (0..width).chain(results).collect();
        for change in changes {
            change.value = change.value.with_columns(|column| new_columns[column]);
        }
        Ok(rows)
    }

    /// A sort key that is also a key of the groups is the same in all rows of a group, so it is left out.
    fn order_in_groups(&self, rows: &PartialPlan, group_keys: &[Expr]) -> KnownOrder {
        let mut order = known_order(&rows.node, &self.planner.subplans);
        order.retain(|key| key.as_ref().is_none_or(|key| !group_keys.contains(&key.value)));
        order
    }

    /// Appends a hidden column with the result of the call.
    fn sort_and_rank(
        &mut self,
        mut rows: PartialPlan,
        mut keys: Vec<SortKey>,
        group_keys: &[Expr],
        call: Call,
    ) -> PartialPlan {
        if !starts_with(&self.order_in_groups(&rows, group_keys), &keys) {
            for key in &mut keys {
                key.value = self.check_ranked_column(key.value.clone(), Purpose::Comparison);
            }
            rows = self.add_job_node(rows, Action::Sort(Sort { keys, limit: None }));
        }
        let mut fields = rows.fields().to_vec();
        let mut results: Vec<_> =
            (0..fields.len()).map(|column| rows.column_expr(column, self.span)).collect();
        results.push(call.column_expr(fields.len()));
        fields.push(Field::new(&call.to_string(), call.ty.clone(), Role::Hidden));
        self.add_node(rows, Action::Scan(Aggregation::new(group_keys.to_vec(), vec![call], results)), fields)
    }
}

fn starts_with(order: &KnownOrder, keys: &[SortKey]) -> bool {
    keys.len() <= order.len() && keys.iter().zip(order).all(|(key, known)| known.as_ref() == Some(key))
}

/// The order in which a call ranks. An argument ascends, unless the last sort has it as a key that descends.
fn rank_keys(call: &Call, order: &KnownOrder) -> Result<Vec<SortKey>> {
    if !call.arguments.is_empty() {
        let key_of = |value: &Expr| {
            let known = order.iter().flatten().find(|key| key.value == *value);
            SortKey { value: value.clone(), descending: known.is_some_and(|key| key.descending) }
        };
        return Ok(call.arguments.iter().map(key_of).collect());
    }
    let problem = match order.iter().cloned().collect::<Option<Vec<_>>>() {
        Some(keys) if !keys.is_empty() => return Ok(keys),
        Some(_) => "no `sort` before it gives the rows of a group an order",
        None => "a field that they were sorted by is changed or dropped",
    };
    let name = call.to_string().replace("()", "");
    Err(Error::new(format!("it is unclear what `{name}()` ranks the rows by: {problem}")).at(call.span).with_help(format!(
        "write `{name}(x)` to give rank 1 to the smallest x, or put `sort by x desc` directly before the `scan`"
    )))
}
