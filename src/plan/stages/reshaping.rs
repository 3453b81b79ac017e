//! `pivot`, which turns values into fields, and `unpivot`, which turns fields into values.

use hashbrown::HashSet;

use super::expanding::ItemList;
use super::naming::{own_name, unused_name};
use crate::data::keys::KeyTable;
use crate::data::{Column, Type, Value};
use crate::error::{Error, Result};
use crate::expr::{Expr, Operation};
use crate::functions::{AggregateProperty, COLLECT, COUNT, COUNT_IF, PIVOT_ROW};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{common_type, function_call, list};
use crate::plan::rows::{DefaultKey, NamedExpr, PartialPlan};
use crate::plan::{Action, Call, Node, Role};
use crate::syntax::tree::{self, ExprKind, Grouping, Item, Name, Operator, Selector};

impl Binder<'_> {
    /// A pivot is two jobs. The first aggregates by the keys and the label, and so computes the cells of the table. The
    /// second puts the cells with the same keys into one row.
    pub fn pivot(
        &mut self,
        rows: PartialPlan,
        items: &[Item],
        on: &tree::Expr,
        grouping: &Grouping,
    ) -> BindResult<PartialPlan> {
        let (on, listed) = match &on.kind {
            ExprKind::Binary(Operator::In, on, listed) => {
                (&**on, Some(self.constant(listed, "the list of the columns of `pivot`")?))
            }
            _ => (on, None),
        };
        let mut label = self.expr_binder(&rows).key(on)?;
        let listed = listed.map(|listed| listed_labels(&mut label, listed)).transpose()?;
        let (mut keys, default_key) = self.group_keys(&rows, grouping)?;
        let key_count = keys.len();
        let mut grouped_by = self.key_items(&keys);
        grouped_by.push(Item { name: None, value: on.clone() });
        let items = self.expand_items(&rows, items, ItemList::Results(&grouped_by))?;
        keys.push(NamedExpr::hidden(own_name(on).unwrap_or("label"), label.clone()));
        let cells = self.aggregate_by(rows.clone(), keys, default_key, &items)?;

        let is_listed = listed.is_some();
        let labels = match listed {
            Some(labels) => labels,
            // Under `try`, a label counts only if one of its rows does not fail.
            None if self.has_try => self.find_labels(cells.clone(), cells.column_expr(key_count, on.span))?,
            None => self.find_labels(rows, label)?,
        };
        // The cells have failed or not by now.
        self.has_try = false;
        self.cells_to_rows(cells, key_count, &labels, is_listed)
    }

    fn find_labels(&mut self, mut rows: PartialPlan, label: Expr) -> BindResult<Vec<Value>> {
        rows.partition = None;
        let labels =
            self.add_aggregate(rows, vec![NamedExpr::new("label", label)], Vec::new(), Vec::new())?;
        self.find_fields(labels, "`pivot`", "list the columns that you want: `on FIELD in [\"a\", \"b\"]`")
    }

    fn cells_to_rows(
        &mut self,
        mut cells: PartialPlan,
        key_count: usize,
        labels: &[Value],
        is_listed: bool,
    ) -> BindResult<PartialPlan> {
        let span = self.span;
        let results = cells.visible_columns().split_off(key_count);
        let mut keys: Vec<_> = (0..key_count).map(|key| cells.keep_field(key, span)).collect();
        keys.extend(self.labels_as_keys(&mut cells, &keys)?);
        let label = cells.column_expr(key_count, span);
        let columns =
            Expr::constant(Value::list(labels.iter().cloned()), Type::list_of(label.ty.clone()), span);
        let lists = [label].into_iter().chain(results.iter().map(|&result| cells.column_expr(result, span)));
        let calls = lists.map(|value| Call::new(&COLLECT, vec![value], span)).collect::<Result<Vec<_>>>()?;
        let mut lists_of_cells = Vec::new();
        for (call, &result) in (1..).zip(&results) {
            let arguments = vec![
                columns.clone(),
                calls[0].column_expr(keys.len()),
                calls[call].column_expr(keys.len() + call),
                Expr::constant(Value::Bool(is_listed), Type::Bool, span),
            ];
            let value = function_call(&PIVOT_ROW, arguments, span)?;
            lists_of_cells.push(NamedExpr::hidden(&cells.fields()[result].name, value));
        }
        let first_list = keys.len();
        let are_counts: Vec<_> = results.iter().map(|&result| is_count(&cells.node, result)).collect();
        let rows = self.add_aggregate(cells, keys, calls, lists_of_cells)?;

        let mut outputs = rows.keep_visible_fields(span);
        let mut names: HashSet<_> = outputs.iter().map(|output| output.name.clone()).collect();
        for (position, label) in (0..).zip(labels) {
            for (column, &is_count) in (first_list..).zip(&are_counts) {
                let field = &rows.fields()[column];
                let mut cell = item_at(rows.column_expr(column, span), Expr::integer(position, span));
                if is_count {
                    cell = Expr::new(
                        Operation::Coalesce,
                        vec![cell, Expr::integer(0, span)],
                        Type::Number,
                        span,
                    );
                }
                let mut name = name_of_label(label);
                if results.len() > 1 {
                    name = format!("{name}_{}", field.name);
                }
                // The names come from the data, as those of a header do, so a script may spell them loosely.
                let name = unused_name(name, &mut names);
                outputs.push(NamedExpr { name, value: cell, role: Role::VisibleFromHeader });
            }
        }
        if outputs.is_empty() {
            let error = Error::new("this `pivot` has no rows and no `by`, so it would have no fields");
            return Err(error.with_help("list the columns: `on FIELD in [\"a\", \"b\"]`").into());
        }
        Ok(PartialPlan { value_alias: None, ..self.project(rows, outputs)? })
    }

    /// Gives a row for each of the chosen fields, with the name of that field and its value.
    pub fn unpivot(
        &mut self,
        rows: PartialPlan,
        selectors: &[Selector],
        names: Option<&(Name, Name)>,
    ) -> BindResult<PartialPlan> {
        let span = self.span;
        let chosen = self.select_fields(&rows, selectors)?;
        let is_chosen: HashSet<_> = chosen.iter().collect();
        let kept: Vec<_> =
            rows.visible_columns().into_iter().filter(|column| !is_chosen.contains(column)).collect();
        let field_names = Value::list(chosen.iter().map(|&column| Value::text(&rows.fields()[column].name)));
        let field_names = Expr::constant(field_names, Type::list_of(Type::Text), span);
        let values = list(chosen.iter().map(|&column| rows.column_expr(column, span)).collect(), span);

        // The list is made before the rows are repeated, so that it is made only once for each row.
        let list_column = rows.fields().len();
        let rows = self.append_columns(rows, vec![NamedExpr::hidden("values", values)]);
        let positions = Value::list((0..chosen.len() as i64).map(Value::integer));
        let positions = Expr::constant(positions, Type::list_of(Type::Number), span);
        let rows = self.explode_into_hidden(rows, positions, "position");
        let position = rows.column_expr(list_column + 1, span);

        let mut outputs: Vec<_> = kept.into_iter().map(|column| rows.keep_field(column, span)).collect();
        let (name, value) = names.map_or(("field", "value"), |(name, value)| (&name.text, &value.text));
        if let Some(clash) = outputs.iter().find(|output| output.name == name || output.name == value) {
            return Err(Error::new(format!("two fields would be named `{}`", clash.name))
                .with_help("choose other names for the two new fields, as in `unpivot … as week, rank`")
                .into());
        }
        outputs.push(NamedExpr::new(name, item_at(field_names, position.clone())));
        outputs.push(NamedExpr::new(value, item_at(rows.column_expr(list_column, span), position)));
        let key = DefaultKey::Unclear("`unpivot` gives rows no key".into());
        Ok(PartialPlan { key, ..self.project(rows, outputs)? })
    }
}

/// The values after `on … in`. Both they and `label` get the type in which `in` would compare them.
fn listed_labels(label: &mut Expr, listed: Expr) -> Result<Vec<Value>> {
    let Type::List(item) = &listed.ty else {
        let help = "write the values that get a column, as in `on sex in [\"female\", \"male\"]`";
        return Err(Error::new("`in` needs a list on its right").at(listed.span).with_help(help));
    };
    let ty = match (&label.ty, &**item) {
        (time, Type::Text) if time.time_kind().is_some() => time.clone(),
        (label, item) => common_type(label, item, "the field after `on` and the listed values")?,
    };
    *label = label.clone().convert_to(&ty);
    let span = listed.span;
    let labels = listed.convert_to(&Type::list_of(ty)).value()?.as_list().unwrap_or_default().to_vec();
    let groups =
        KeyTable::default().find_or_add(&[Column::from_values(labels.iter().cloned())], labels.len());
    match (0..).zip(groups.group_of_row).find(|(position, group)| position != group) {
        Some((position, _)) => {
            let twice = &labels[position as usize];
            Err(Error::new(format!("{} is listed twice", twice.to_json())).at(span).with_help("remove one"))
        }
        None => Ok(labels),
    }
}

fn name_of_label(label: &Value) -> String {
    match label.to_string() {
        _ if label.is_null() => "null".into(),
        text if text.is_empty() => "empty".into(),
        text => text,
    }
}

/// Whether this column of an aggregate counts, so that a cell with no rows is 0 and not null.
fn is_count(node: &Node, column: usize) -> bool {
    let Action::Aggregate(aggregation) = &node.action else { return false };
    let call =
        aggregation.results[column].as_field().and_then(|field| field.checked_sub(aggregation.keys.len()));
    call.and_then(|call| aggregation.calls[call].aggregate()).is_some_and(|aggregate| {
        [&COUNT, &COUNT_IF].contains(&aggregate) || aggregate.has(AggregateProperty::CountsDistinct)
    })
}

fn item_at(list: Expr, position: Expr) -> Expr {
    let (ty, span) = (list.ty.item().unwrap_or(Type::Null), list.span);
    Expr::new(Operation::Index, vec![list, position], ty, span)
}
