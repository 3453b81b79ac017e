//! `sort`, `take` and `top`. With `per`, the last two are sorts that keep the start of each group.

use super::grouping::values_of;
use crate::data::{Type, Value};
use crate::error::Result;
use crate::expr::{Expr, Operation};
use crate::functions::ranking::Purpose;
use crate::plan::binder::Binder;
use crate::plan::rows::Rows;
use crate::plan::{Action, Limit, Sort, SortKey, Step};
use crate::syntax::tree::{self, Item, Operator};

impl Binder<'_> {
    pub(super) fn sort(&mut self, rows: Rows, keys: &[tree::SortKey]) -> Result<Rows> {
        let key = |key: &tree::SortKey| {
            let value = self.on(&rows, None).key(&key.value)?;
            let purpose = if key.descending { Purpose::Comparison } else { Purpose::AscendingSort };
            Ok(SortKey { value: self.ranked(value, purpose), descending: key.descending })
        };
        let keys = keys.iter().map(key).collect::<Result<_>>()?;
        Ok(self.across(rows, Action::Sort(Sort { keys, limit: None })))
    }

    pub(super) fn take(&mut self, rows: Rows, count: &tree::Expr, per: &[Item]) -> Result<Rows> {
        let (limit, keys) = self.limit(&rows, count, per)?;
        Ok(self.across(
            rows,
            if keys.is_empty() {
                Action::Take(limit.rows)
            } else {
                Action::Sort(Sort { keys, limit: Some(limit) })
            },
        ))
    }

    pub(super) fn top(
        &mut self,
        rows: Rows,
        count: &tree::Expr,
        by: &tree::Expr,
        per: &[Item],
    ) -> Result<Rows> {
        let (limit, mut keys) = self.limit(&rows, count, per)?;
        let value = self.on(&rows, None).key(by)?;
        let null = Expr::constant(Value::Null, value.ty.clone(), by.span);
        let is_known =
            Expr::new(Operation::Compare(Operator::NotEqual), vec![value.clone(), null], Type::Bool, by.span);
        let fields = rows.fields().to_vec();
        let rows = self.then(rows, Action::Step(Step::Filter(is_known)), fields);
        keys.push(SortKey { value: self.ranked(value, Purpose::Comparison), descending: true });
        Ok(self.across(rows, Action::Sort(Sort { keys, limit: Some(limit) })))
    }

    fn limit(&mut self, rows: &Rows, count: &tree::Expr, per: &[Item]) -> Result<(Limit, Vec<SortKey>)> {
        let limit =
            Limit { rows: self.count(count, "the number of rows")?, group_keys: per.len(), combines: false };
        let keys = values_of(self.on(rows, None).keys(per)?);
        Ok((limit, keys.into_iter().map(|value| SortKey { value, descending: false }).collect()))
    }

    /// Adds a stage across rows that keeps their columns.
    pub(super) fn across(&self, mut rows: Rows, action: Action) -> Rows {
        let fields = rows.fields_after_shuffle();
        self.then(rows, action, fields)
    }
}
