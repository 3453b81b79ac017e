//! The stages that choose rows and fields: `where`, `map`, `set` and `drop`.

use crate::error::{Error, Result};
use crate::expr::Operation;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{AggregateCollector, Mode, condition};
use crate::plan::rows::{NamedExpr, PartialPlan, fields_of};

use crate::syntax::tree::{self, Item, Selector};

impl Binder<'_> {
    pub fn filter(&mut self, rows: PartialPlan, test: &tree::Expr) -> BindResult<PartialPlan> {
        rows.refuse_quoted_name(test)?;
        let bound = condition(self.value(&rows, test)?)?;
        rows.check_condition(test)?;
        Ok(self.add_filter(rows, bound))
    }

    pub fn map(&mut self, rows: PartialPlan, items: &[Item]) -> BindResult<PartialPlan> {
        let outputs = self.expr_binder(&rows).outputs(items, Some("value"))?;
        Ok(self.project(PartialPlan { has_sampled_fields: false, ..rows }, outputs)?)
    }

    pub fn set(&mut self, rows: PartialPlan, items: &[Item], per: &[Item]) -> BindResult<PartialPlan> {
        let keys = self.expr_binder(&rows).keys(per)?;
        let (changes, group) = self.bind_in_group(&rows, AggregateCollector::new(Mode::Set, keys), items)?;
        let outputs = self.apply_changes(&rows, changes)?;
        let rows = match (group, per.first()) {
            (Some(group), _) => self.join_group_results(rows, group)?,
            (None, None) => rows,
            (None, Some(per)) => {
                return Err(Error::new("`per` groups rows for an aggregate, and this `set` has none")
                    .at(per.value.span)
                    .with_help("remove the `per`, or aggregate, as in `set total = sum(n) per k`")
                    .into());
            }
        };
        Ok(self.project(rows, outputs)?)
    }

    /// The visible fields after `set`. Each change replaces the field of its name, or is added at the end.
    pub fn apply_changes(&self, rows: &PartialPlan, changes: Vec<NamedExpr>) -> Result<Vec<NamedExpr>> {
        fields_of(&changes)?;
        let mut outputs = rows.keep_visible_fields(self.span);
        for change in changes {
            // `set amount = amount * 2` replaces the header's `Amount`, since it was read by that name.
            let reads_itself = change.value.any(
                &mut |part| matches!(&part.operation, Operation::Field { name, .. } if **name == change.name),
            );
            let mut replaced = rows.find_exact(&change.name);
            if replaced.is_none() && reads_itself {
                replaced = rows.find_loose(&change.name);
            }
            match rows.node.visible().position(|(index, _)| Some(index) == replaced) {
                Some(position) => outputs[position] = change,
                None => outputs.push(change),
            }
        }
        Ok(outputs)
    }

    pub fn drop_fields(&mut self, rows: PartialPlan, selectors: &[Selector]) -> BindResult<PartialPlan> {
        let mut outputs = rows.keep_visible_fields(self.span);
        for selector in selectors {
            let Selector::Name(name) = selector else { continue };
            let index = self.field(&rows, name)?;
            outputs.retain(|output| output.value.as_field() != Some(index));
        }
        if outputs.is_empty() {
            self.require_all_fields(&rows);
            return Err(Error::new("this drops every field")
                .with_help("keep at least one, or name the fields to keep with `map`")
                .into());
        }
        Ok(self.project(rows, outputs)?)
    }
}
