//! The stages that choose rows and fields: `where`, `map`, `set`, `drop` and `rename`.

use hashbrown::{HashMap, HashSet};

use super::expanding::{ItemList, chosen_field};
use crate::data::Value;
use crate::error::{Error, Result};
use crate::expr::Operation;
use crate::plan::Role;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{AggregateCollector, Mode, balanced, condition};
use crate::plan::rows::{DefaultKey, NamedExpr, PartialPlan, fields_of};
use crate::syntax::tree::{self, ExprKind, Item, Name, Selector};

impl Binder<'_> {
    pub fn filter(&mut self, rows: PartialPlan, test: &tree::Expr) -> BindResult<PartialPlan> {
        if let Some(tests) = self.for_each_field(&rows, test, &HashSet::new(), chosen_field)? {
            let tests = tests.iter().map(|(_, test)| Ok(condition(self.value(&rows, test)?)?));
            let tests = tests.collect::<BindResult<_>>()?;
            let test = balanced(Operation::And, tests, test.span);
            return Ok(test.into_iter().fold(rows, |rows, test| self.add_filter(rows, test)));
        }
        rows.refuse_quoted_name(test)?;
        let bound = condition(self.value(&rows, test)?)?;
        rows.check_condition(test)?;
        Ok(self.add_filter(rows, bound))
    }

    pub fn map(&mut self, rows: PartialPlan, items: &[Item]) -> BindResult<PartialPlan> {
        let items = self.expand_items(&rows, items, ItemList::Whole)?;
        let outputs = self.expr_binder(&rows).outputs(&items, Some("value"))?;
        Ok(self.project(PartialPlan { has_sampled_fields: false, ..rows }, outputs)?)
    }

    pub fn set(&mut self, rows: PartialPlan, items: &[Item], per: &[Item]) -> BindResult<PartialPlan> {
        let per = &self.expand_items(&rows, per, ItemList::Whole)?;
        let items = &self.expand_items(&rows, items, ItemList::Changes(per))?;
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
        let dropped: HashSet<_> = self.select_fields(&rows, selectors)?.into_iter().map(Some).collect();
        let mut outputs = rows.keep_visible_fields(self.span);
        outputs.retain(|output| !dropped.contains(&output.value.as_field()));
        if outputs.is_empty() {
            self.require_all_fields(&rows);
            return Err(Error::new("this drops every field")
                .with_help("keep at least one, or name the fields to keep with `map`")
                .into());
        }
        Ok(self.project(rows, outputs)?)
    }

    /// Gives fields other names. Each keeps its place, and stays the key if it was the key.
    pub fn rename(&mut self, mut rows: PartialPlan, items: &[Item]) -> BindResult<PartialPlan> {
        // A JSON key that is not in the sample could have one of the new names.
        self.require_all_fields(&rows);
        let mut new_names = HashMap::new();
        for item in items {
            for (old, new) in self.renamings(&rows, item)? {
                let column = self.field(&rows, &old)?;
                if !rows.fields()[column].is_visible() {
                    let help = format!("add it with `set {new} = {}`", old.text);
                    let error = Error::new(format!("`{}` is not among the fields that are output", old.text));
                    return Err(error.at(old.span).with_help(help).into());
                }
                if new_names.insert(rows.fields()[column].name.clone(), new).is_some() {
                    let error = Error::new(format!("`{}` is renamed twice", old.text)).at(old.span);
                    return Err(error.with_help("to copy a field, use `set`").into());
                }
            }
        }
        let mut outputs = rows.keep_visible_fields(self.span);
        for output in &mut outputs {
            if let Some(new) = new_names.get(&output.name) {
                output.name = new.clone();
                output.role = Role::Visible;
            }
        }
        let key = if let DefaultKey::Field(name) = &mut rows.key { Some(name) } else { None };
        for name in key.into_iter().chain(&mut rows.key_alias).chain(&mut rows.value_alias) {
            *name = new_names.get(name).unwrap_or(name).clone();
        }
        Ok(self.project(rows, outputs)?)
    }

    /// Each old name with its new name. In `rename lower(each(/./))`, the `each` stands for the old name as a text.
    fn renamings(&mut self, rows: &PartialPlan, item: &Item) -> BindResult<Vec<(Name, String)>> {
        let as_text =
            |name: &Name| tree::Expr { kind: ExprKind::Literal(Value::text(&name.text)), span: name.span };
        rows.refuse_quoted_name(&item.value)?;
        match (&item.name, &item.value.kind) {
            (Some(new), ExprKind::Name(old)) => Ok(vec![(self.field_meant_by(rows, old)?, new.text.clone())]),
            (None, _) if let Some(values) = self.for_each_field(rows, &item.value, &HashSet::new(), as_text)? => {
                let new_name = |(old, value): (Name, tree::Expr)| match self.constant_value(&value, "a name")? {
                    Value::Text(new, _) if !new.is_empty() => Ok((old, new.to_string())),
                    _ => Err(Error::new(format!("this gives no name for `{}`", old.text))
                        .at(value.span)
                        .with_help("a name must be text that is not empty")
                        .into()),
                };
                values.into_iter().map(new_name).collect()
            }
            _ => Err(Error::new("`rename` takes a new name and the name of a field")
                .at(item.value.span)
                .with_help("write `rename new = old`, or `rename lower(each(/./))` for many fields; to compute a value, use `set`")
                .into()),
        }
    }
}
