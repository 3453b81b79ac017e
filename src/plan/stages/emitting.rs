//! The forms of the textbooks: a mapper that emits any number of pairs, and a reducer that gives any number of rows.

use std::sync::Arc;

use super::expanding::ItemList;
use super::naming;
use crate::data::{Type, Value};
use crate::error::{Error, Span};
use crate::expr::Expr;
use crate::expr::build::member;
use crate::plan::Role;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::names::name_expr;
use crate::plan::rows::{DefaultKey, NamedExpr, PartialPlan};
use crate::syntax::parts::{NameRole, Part, is_local};
use crate::syntax::tree::{self, Clause, ExprKind, Grouping, Item, KeyValue, Name, Operator};

impl Binder<'_> {
    pub fn emit(
        &mut self,
        mut rows: PartialPlan,
        pairs: &[KeyValue],
        clauses: &[Clause],
    ) -> BindResult<PartialPlan> {
        let (mut pairs, mut clauses) = (pairs.to_vec(), clauses.to_vec());
        self.rename_items(&rows, &mut pairs, &mut clauses);
        for clause in &clauses {
            rows = self.bind_stage(rows, |binder, rows| match clause {
                Clause::For { name, list } => binder.for_each_item(rows, list, name),
                Clause::If(test) => binder.filter(rows, test),
            })?;
        }
        let position = Name::new("position of the pair", self.span);
        if pairs.len() > 1 {
            let positions = (0..pairs.len()).map(|position| integer(position, self.span)).collect();
            rows = self.for_each_item(rows, &at(self.span, ExprKind::List(positions)), &position)?;
        }
        let one = integer(1, self.span);
        let key = self.value(&rows, &choose(&position, pairs.iter().map(|pair| &pair.key)))?;
        let values = pairs.iter().map(|pair| pair.value.as_ref().unwrap_or(&one));
        let value = self.value(&rows, &choose(&position, values))?;
        let rows = self.project(rows, vec![NamedExpr::new("key", key), NamedExpr::new("value", value)])?;
        Ok(as_pairs(rows))
    }

    /// The item of a `for` becomes a field, which hides one of the same name. But an argument must still read the
    /// field that its caller means. So in a `fn`, the item may get another name.
    fn rename_items(&self, rows: &PartialPlan, pairs: &mut [KeyValue], clauses: &mut [Clause]) {
        for position in 0..clauses.len() {
            let (earlier, later) = clauses.split_at_mut(position + 1);
            let Clause::For { name, .. } = &mut earlier[position] else { continue };
            let may_clash = self.names.is_argument(name)
                || rows.has_sampled_fields
                || rows.find_field(&name.text).is_some();
            if !may_clash || !self.names.has_arguments() {
                continue;
            }
            let new = format!("{}'", name.text);
            let in_clauses = later.iter_mut().map(|clause| match clause {
                Clause::For { name: inner, list } => {
                    if inner.text == name.text {
                        inner.text = new.clone();
                    }
                    list
                }
                Clause::If(test) => test,
            });
            let in_pairs =
                pairs.iter_mut().flat_map(|pair| [&mut pair.key].into_iter().chain(&mut pair.value));
            in_clauses.chain(in_pairs).for_each(|expr| rename(expr, &name.text, &new));
            name.text = new;
        }
    }

    /// The reducer makes a list of records for each group, and each record becomes a row.
    pub fn reduce_to_rows(
        &mut self,
        rows: PartialPlan,
        items: &[Item],
        grouping: &Grouping,
        clauses: &[Clause],
    ) -> BindResult<PartialPlan> {
        let (keys, _) = self.group_keys(&rows, grouping)?;
        let items = &self.expand_items(&rows, items, ItemList::Results(&self.key_items(&keys)))?;
        let entries = items.iter().map(|item| Ok((item_name(item, items.len())?, item.value.clone())));
        let record = at(self.span, ExprKind::Record(entries.collect::<BindResult<_>>()?));
        let clauses = with_results_by_name(&rows, items, clauses);
        let rows = self.reduce_to_list(rows, record, grouping, &clauses)?;
        let mut outputs = rows.keep_visible_fields(self.span);
        outputs.extend(self.fields_of_last_column(&rows));
        let value_alias = if let [only] = &items[..] { Some(item_name(only, 1)?.text) } else { None };
        Ok(PartialPlan { value_alias, ..self.project(rows, outputs)? })
    }

    /// `reduce emit (KEY, VALUE)`. Its pairs do not keep the key of their group.
    pub fn reduce_to_pairs(
        &mut self,
        rows: PartialPlan,
        pair: &KeyValue,
        grouping: &Grouping,
        clauses: &[Clause],
    ) -> BindResult<PartialPlan> {
        let value = pair.value.clone().unwrap_or_else(|| integer(1, self.span));
        let entry = |name: &str, value| (Name::new(name, self.span), value);
        let record = ExprKind::Record(vec![entry("key", pair.key.clone()), entry("value", value)]);
        let rows = self.reduce_to_list(rows, at(self.span, record), grouping, clauses)?;
        let mut outputs = self.fields_of_last_column(&rows);
        // If the key stays, a `partition` by it can still be seen to follow from the key of the group.
        if let ExprKind::Name(name) = &pair.key.kind
            && !is_loop_variable(name, clauses)
            && (!self.names.is_argument(name) || self.names.is_row_argument(name))
            && let Some(column) = rows.find_field(&name.text)
        {
            outputs[0].value = rows.column_expr(column, pair.key.span);
        }
        Ok(as_pairs(self.project(rows, outputs)?))
    }

    /// Gives a row for each record. It has the keys, and the record as its last, hidden column.
    fn reduce_to_list(
        &mut self,
        rows: PartialPlan,
        record: tree::Expr,
        grouping: &Grouping,
        clauses: &[Clause],
    ) -> BindResult<PartialPlan> {
        let name = Name::new("rows of the reducer", self.span);
        let list = [Item { name: Some(name), value: list_of_records(record, clauses) }];
        let mut rows = self.bind_stage(rows, |binder, rows| {
            let (keys, default_key) = binder.group_keys(&rows, grouping)?;
            binder.aggregate_by(rows, keys, default_key, &list)
        })?;
        let column = rows.fields().len() - 1;
        Arc::make_mut(&mut rows.node).fields[column].role = Role::ReducerRows;
        let list = rows.column_expr(column, self.span);
        Ok(self.explode_into_hidden(rows, list, "row"))
    }

    pub fn fields_of_last_column(&self, rows: &PartialPlan) -> Vec<NamedExpr> {
        let record = rows.column_expr(rows.fields().len() - 1, self.span);
        let Type::Record(fields) = &record.ty else { return Vec::new() };
        let read = |(name, ty): &(String, Type)| -> NamedExpr {
            NamedExpr::new(name, Expr { span: self.span, ..member(record.clone(), name, ty) })
        };
        fields.iter().map(read).collect()
    }
}

/// Changes the name of a field of this row. An inner pipeline has other rows, so its names stay.
fn rename(expr: &mut tree::Expr, old: &str, new: &str) {
    let mut end_of_pipeline = 0;
    expr.visit_parts(&mut |part, locals| match part {
        Part::Expr(tree::Expr { kind: ExprKind::Pipeline { .. }, span }) => {
            end_of_pipeline = end_of_pipeline.max(span.end);
        }
        Part::Name(name, NameRole::Value)
            if name.text == old
                && !name.is_field
                && !is_local(name, locals)
                && name.span.start >= end_of_pipeline =>
        {
            name.text = new.into();
        }
        _ => {}
    });
}

fn as_pairs(rows: PartialPlan) -> PartialPlan {
    let key = DefaultKey::Field("key".into());
    PartialPlan { key, key_alias: None, value_alias: None, has_sampled_fields: false, ..rows }
}

/// In `reduce total = sum(n) if total > 9`, the test names a result. A field or a `for` of that name comes first.
fn with_results_by_name(rows: &PartialPlan, items: &[Item], clauses: &[Clause]) -> Vec<Clause> {
    fn fill(test: &mut tree::Expr, results: &[&Item]) {
        match &test.kind {
            ExprKind::Name(name) => {
                let is_named = |item: &&&Item| item.name.as_ref().is_some_and(|own| own.text == name.text);
                if let Some(result) = results.iter().find(is_named) {
                    *test = result.value.clone();
                }
            }
            _ => test.operands_mut().into_iter().for_each(|operand| fill(operand, results)),
        }
    }
    let is_new = |name: &Name| rows.find_loose(&name.text).is_none() && !is_loop_variable(name, clauses);
    let results: Vec<_> = items.iter().filter(|item| item.name.as_ref().is_some_and(is_new)).collect();
    let mut clauses = clauses.to_vec();
    for clause in &mut clauses {
        if let Clause::If(test) = clause {
            fill(test, &results);
        }
    }
    clauses
}

fn is_loop_variable(name: &Name, clauses: &[Clause]) -> bool {
    clauses.iter().any(|clause| matches!(clause, Clause::For { name: own, .. } if own.text == name.text))
}

/// `R for x in xs if c` is `xs.map(x => if c then [R] else []).flatten()`.
fn list_of_records(record: tree::Expr, clauses: &[Clause]) -> tree::Expr {
    let span = record.span;
    let method = |subject, name: &str, arguments| {
        let name = Name::new(name, span);
        at(span, ExprKind::Method { subject: Box::new(subject), name, arguments })
    };
    let map = |list: &tree::Expr, name: &Name, body| {
        let lambda = ExprKind::Lambda { parameters: vec![name.clone()], body: Box::new(body) };
        method(list.clone(), "map", vec![at(span, lambda)])
    };
    match clauses {
        [] => at(span, ExprKind::List(vec![record])),
        [Clause::For { name, list }] => map(list, name, record),
        [Clause::For { name, list }, inner @ ..] => {
            method(map(list, name, list_of_records(record, inner)), "flatten", Vec::new())
        }
        [Clause::If(test), inner @ ..] => {
            if_else(test.clone(), list_of_records(record, inner), at(span, ExprKind::List(Vec::new())))
        }
    }
}

fn item_name(item: &Item, item_count: usize) -> BindResult<Name> {
    match naming::item_name(item) {
        Some(name) => Ok(Name::new(name, item.name.as_ref().map_or(item.value.span, |name| name.span))),
        _ if item_count == 1 => Ok(Name::new("value", item.value.span)),
        _ => Err(Error::new("this field needs a name")
            .at(item.value.span)
            .with_help("write `name = …`")
            .into()),
    }
}

/// The option whose number is in the field `position`. There is at least one option.
fn choose<'a>(position: &Name, options: impl Iterator<Item = &'a tree::Expr>) -> tree::Expr {
    let mut options: Vec<_> = options.cloned().collect();
    let mut chosen = options.pop().unwrap_or_else(|| at(position.span, ExprKind::Literal(Value::Null)));
    while let Some(option) = options.pop() {
        let number = integer(options.len(), option.span);
        let test = ExprKind::Binary(Operator::Equal, Box::new(name_expr(position)), Box::new(number));
        chosen = if_else(at(option.span, test), option, chosen);
    }
    chosen
}

fn if_else(condition: tree::Expr, then: tree::Expr, otherwise: tree::Expr) -> tree::Expr {
    let span = then.span.to(otherwise.span);
    let [condition, then, otherwise] = [condition, then, otherwise].map(Box::new);
    at(span, ExprKind::If { condition, then, otherwise })
}

fn integer(number: usize, span: Span) -> tree::Expr {
    at(span, ExprKind::Literal(Value::integer(number as i64)))
}

fn at(span: Span, kind: ExprKind) -> tree::Expr {
    tree::Expr { kind, span }
}
