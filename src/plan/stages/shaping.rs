//! The stages that choose rows and fields: `where`, `map`, `set`, `drop` and `emit`.

use crate::error::{Error, Result};
use crate::expr::{Expr, Operation};
use crate::plan::binder::Binder;
use crate::plan::rows::{Key, Output, Rows, fields_of};
use crate::plan::values::{Group, Mode, condition};
use crate::plan::{Action, Step};
use crate::syntax::tree::{self, Item, Name};

impl Binder<'_> {
    pub(super) fn filter(&mut self, rows: Rows, test: &tree::Expr) -> Result<Rows> {
        rows.refuse_quoted_name(test)?;
        let (bound, fields) = (condition(self.value(&rows, test)?)?, rows.fields().to_vec());
        rows.check_condition(test)?;
        Ok(self.then(rows, Action::Step(Step::Filter(bound)), fields))
    }

    pub(super) fn map(&mut self, rows: Rows, items: &[Item]) -> Result<Rows> {
        let outputs = self.on(&rows, None).outputs(items, Some("value"))?;
        self.project(Rows { sampled: false, ..rows }, outputs)
    }

    pub(super) fn set(&mut self, rows: Rows, items: &[Item], per: &[Item]) -> Result<Rows> {
        let keys = self.on(&rows, None).keys(per)?;
        let mut values = self.on(&rows, Some(Group::new(Mode::Set, keys)));
        let changes = values.outputs(items, None)?;
        let group = values.group.filter(|group| !group.calls.is_empty());
        let outputs = self.changed(&rows, changes)?;
        let rows = match (group, per.first()) {
            (Some(group), _) => self.join_group_results(rows, group)?,
            (None, None) => rows,
            (None, Some(per)) => {
                return Err(Error::new("`per` groups rows for an aggregate, and this `set` has none")
                    .at(per.value.span)
                    .with_help("remove the `per`, or aggregate, as in `set total = sum(n) per k`"));
            }
        };
        self.project(rows, outputs)
    }

    /// The visible fields, with these replaced or added.
    pub(super) fn changed(&self, rows: &Rows, changes: Vec<Output>) -> Result<Vec<Output>> {
        fields_of(&changes)?;
        let mut outputs = rows.copies(self.span);
        let known = outputs.len();
        for change in changes {
            // `set amount = amount * 2` replaces the header's `Amount`, since it was read by that name.
            let reads_itself = change.value.any(
                &mut |part| matches!(&part.operation, Operation::Field { name, .. } if **name == change.name),
            );
            let replaced =
                rows.exactly(&change.name).or_else(|| rows.loosely(&change.name).filter(|_| reads_itself));
            match replaced.and_then(|index| rows.node.visible().position(|(other, _)| other == index)) {
                Some(position) if position < known => outputs[position] = change,
                _ => outputs.push(change),
            }
        }
        Ok(outputs)
    }

    pub(super) fn drop_fields(&mut self, rows: Rows, names: &[Name]) -> Result<Rows> {
        let mut outputs = rows.copies(self.span);
        for name in names {
            let index = self.field(&rows, name)?;
            outputs.retain(|output| output.value.as_field() != Some(index));
        }
        if outputs.is_empty() {
            self.use_whole(&rows);
            return Err(Error::new("this drops every field")
                .with_help("keep at least one, or name the fields to keep with `map`"));
        }
        self.project(rows, outputs)
    }

    pub(super) fn emit(&mut self, rows: Rows, key: &tree::Expr, value: Option<&tree::Expr>) -> Result<Rows> {
        let key = self.value(&rows, key)?;
        let value = value.map_or(Ok(Expr::integer(1, self.span)), |value| self.value(&rows, value))?;
        let rows = self.project(rows, vec![Output::new("key", key), Output::new("value", value)])?;
        Ok(Rows { key: Key::Field("key".into()), key_alias: None, value_alias: None, sampled: false, ..rows })
    }
}
