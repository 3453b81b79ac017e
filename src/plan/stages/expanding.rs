//! Writes out the items that stand for several fields: `/regex/`, `each(/regex/)` and `...record`.
//!
//! This changes only the syntax tree, so the stages themselves see nothing but ordinary items.

use hashbrown::HashSet;

use super::naming::{Candidate, item_name, own_name, with_distinct_names};
use crate::data::{Type, Value};
use crate::error::{Error, Span};
use crate::expr::Expr;
use crate::expr::build::member;
use crate::functions::{MIN, NEW_KEYS};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{AggregateCollector, Mode, function_call};
use crate::plan::names::name_expr;
use crate::plan::rows::{NamedExpr, PartialPlan};
use crate::plan::{Action, Call, Sort, SortKey};
use crate::syntax::tree::{self, ExprKind, Item, Name, Selector};

pub const EACH: &str = "each";

/// The kind of list that items stand in.
#[derive(Clone, Copy)]
pub enum ItemList<'a> {
    /// The items are all the fields, as in `map`, or all the keys.
    Whole,
    /// The items of `reduce`, which come after these keys.
    Results(&'a [Item]),
    /// The items of `set` or `scan`, which replace or add fields. These are the keys after `per`.
    Changes(&'a [Item]),
}

impl Binder<'_> {
    /// The items with one for each field, and with a different name for each.
    pub fn expand_items(
        &mut self,
        rows: &PartialPlan,
        items: &[Item],
        list: ItemList,
    ) -> BindResult<Vec<Item>> {
        Ok(self.expand_items_with_sources(rows, items, list)?.0)
    }

    /// As [`Binder::expand_items`]. It also gives, for each new item, the position of the item that it came from.
    pub fn expand_items_with_sources(
        &mut self,
        rows: &PartialPlan,
        items: &[Item],
        list: ItemList,
    ) -> BindResult<(Vec<Item>, Vec<usize>)> {
        let keys = match list {
            ItemList::Whole => &[],
            ItemList::Results(keys) | ItemList::Changes(keys) => keys,
        };
        let key_columns = columns_named_by(rows, keys);
        let keys_and_named = &columns_named_by(rows, items) | &key_columns;
        // A bare regex leaves out the fields that are listed anyway, so `map id, /./` moves `id` to the front.
        let mut listed = keys_and_named.clone();
        // In `set each(/./) ?? 0, n = 1`, only the second item replaces `n`.
        let left_out = |item: &Item| match list {
            ItemList::Changes(_) if item.name.is_none() => &keys_and_named,
            _ => &key_columns,
        };
        let mut candidates = Vec::new();
        let mut sources = Vec::new();
        for (position, item) in items.iter().enumerate() {
            match &item.value.kind {
                _ if item.name.is_none() && self.names.written_regex(&item.value).is_some() => {
                    let matches = self.select_fields(rows, &[Selector::Pattern(item.value.clone())])?;
                    for column in matches.into_iter().filter(|&column| listed.insert(column)) {
                        let value = chosen_field(&field_name(rows, column, item.value.span));
                        candidates.push(Candidate::new(Item { name: None, value }));
                    }
                }
                ExprKind::Spread(record) => candidates.extend(self.spread(rows, record, list)?),
                _ => match self.for_each_field(rows, &item.value, left_out(item), chosen_field)? {
                    None => candidates.push(Candidate::new(item.clone())),
                    Some(values) => candidates.extend(values.into_iter().map(|(field, value)| {
                        let short_name = match &item.name {
                            Some(prefix) => format!("{}_{}", prefix.text, field.text),
                            None => field.text,
                        };
                        Candidate { item: Item { name: None, value }, short_name: Some(short_name) }
                    })),
                },
            }
            sources.resize(candidates.len(), position);
            self.budget.count_work(candidates.len() / items.len(), item.value.span)?;
        }
        let taken = if let ItemList::Results(keys) = list { keys } else { &[] };
        let taken: Vec<_> = taken.iter().filter_map(item_name).map(String::from).collect();
        // A longer name is not one that the script asks for, so it must not replace a field.
        let kept = rows.node.visible().filter(|_| matches!(list, ItemList::Changes(_)));
        let kept = kept.map(|(_, field)| field.name.clone());
        Ok((with_distinct_names(candidates, &taken, kept), sources))
    }

    /// If an expression has `each(…)`, gives a copy of it for each chosen field, in which `replacement` stands for the
    /// `each`. A regex does not choose the columns in `left_out`.
    pub fn for_each_field(
        &mut self,
        rows: &PartialPlan,
        value: &tree::Expr,
        left_out: &HashSet<usize>,
        replacement: fn(&Name) -> tree::Expr,
    ) -> BindResult<Option<Vec<(Name, tree::Expr)>>> {
        if self.names.find_function(EACH).is_some() {
            return Ok(None);
        }
        let mut calls = Vec::new();
        visit_each(&mut value.clone(), &mut |call| calls.push(call.clone()));
        let mut chosen = None;
        for call in &calls {
            let selectors = self.selectors_of(rows, call)?;
            let mut columns = self.select_fields(rows, &selectors)?;
            if selectors.iter().any(|selector| matches!(selector, Selector::Pattern(_))) {
                columns.retain(|column| !left_out.contains(column));
            }
            if columns.is_empty() {
                let error = Error::new("this chooses only fields that the stage groups by, or sets by name");
                return Err(error.at(call.span).with_help("choose other fields").into());
            }
            if *chosen.get_or_insert_with(|| columns.clone()) != columns {
                return Err(Error::new("every `each` in one expression must choose the same fields")
                    .at(call.span)
                    .with_help("the expression is computed once for each field; write a separate item for other fields")
                    .into());
            }
        }
        let copy_for = |column| {
            let mut copy = value.clone();
            visit_each(&mut copy, &mut |call| *call = replacement(&field_name(rows, column, call.span)));
            (field_name(rows, column, value.span), copy)
        };
        Ok(chosen.map(|columns| columns.into_iter().map(copy_for).collect()))
    }

    /// The arguments of an `each`. One that is not the name of a field must be a regex.
    fn selectors_of(&self, rows: &PartialPlan, call: &tree::Expr) -> BindResult<Vec<Selector>> {
        let ExprKind::Call { arguments, .. } = &call.kind else { return Ok(Vec::new()) };
        if arguments.is_empty() {
            let help = "write `each(/regex/)` or `each(a, b)`; `each(/./)` chooses all fields";
            return Err(Error::new("`each` does not say which fields").at(call.span).with_help(help).into());
        }
        let selector = |argument: &tree::Expr| match &argument.kind {
            ExprKind::Name(name)
                if rows.find_exact(&name.text).is_some()
                    || self.names.meaning(name).is_none()
                    || self.names.is_row_argument(name) =>
            {
                Selector::Name(name.clone())
            }
            _ => Selector::Pattern(argument.clone()),
        };
        Ok(arguments.iter().map(selector).collect())
    }

    /// The columns that the selectors choose, each once, in the order of the selectors and then of the fields.
    pub fn select_fields(&mut self, rows: &PartialPlan, selectors: &[Selector]) -> BindResult<Vec<usize>> {
        let mut columns = Vec::new();
        for selector in selectors {
            let pattern = match selector {
                Selector::Name(name) if self.names.written_regex(&name_expr(name)).is_some() => {
                    &name_expr(name)
                }
                Selector::Name(name) => {
                    columns.push(self.field(rows, &self.field_meant_by(rows, name)?)?);
                    continue;
                }
                Selector::Pattern(pattern) => pattern,
            };
            let Value::Regex(regex) = self.constant_value(pattern, "a regex that chooses fields")? else {
                let error = Error::new("fields are chosen by their names or by a regex").at(pattern.span);
                return Err(error.with_help(rows.advise_field_name("quotes")).into());
            };
            self.require_all_fields(rows);
            let count = columns.len();
            columns.extend(
                rows.node.visible().filter(|(_, field)| regex.is_match(&field.name)).map(|(at, _)| at),
            );
            if columns.len() == count {
                return Err(Error::new(format!("no field has a name that matches /{}/", regex.as_str()))
                    .at(pattern.span)
                    .with_help(format!("the fields here are: {}", rows.field_list()))
                    .into());
            }
        }
        let mut seen = HashSet::new();
        columns.retain(|&column| seen.insert(column));
        Ok(columns)
    }

    /// An item for each key of a record.
    fn spread(
        &mut self,
        rows: &PartialPlan,
        record: &tree::Expr,
        list: ItemList,
    ) -> BindResult<Vec<Candidate>> {
        let mut binder = self.expr_binder(rows);
        binder.group = if let ItemList::Whole = list {
            None
        } else {
            Some(AggregateCollector::new(Mode::Scan, Vec::new()))
        };
        let value = binder.bind(record)?;
        let has_aggregate = binder.group.is_some_and(|group| !group.calls.is_empty());
        let keys = match &value.ty {
            Type::Record(members) => members.iter().map(|(key, _)| key.clone()).collect(),
            Type::Auto if has_aggregate => {
                return Err(Error::new("`...` cannot find the keys of this aggregate's result here")
                    .at(record.span)
                    .with_help(
                        "give the result a name, such as `r = …`, and write `set ...r` in the next stage",
                    )
                    .into());
            }
            Type::Auto => self.find_keys(rows.clone(), value)?,
            other => {
                return Err(Error::new(format!("`...` needs a record, not {other}"))
                    .at(record.span)
                    .with_help("for text that holds JSON, write `...json(x)`; for a list, use `explode`")
                    .into());
            }
        };
        if keys.is_empty() && !matches!(list, ItemList::Changes(_)) {
            let error = Error::new("no row has a record with a key here, so `...` makes no field");
            return Err(error
                .at(record.span)
                .with_help("check the name of the field, or remove this item")
                .into());
        }
        // In `set`, a key must not silently replace the field of the same name.
        let mut existing = HashSet::new();
        if let ItemList::Changes(_) = list {
            self.require_all_fields(rows);
            existing.extend(rows.node.visible().map(|(_, field)| field.name.as_str()));
        }
        let candidate = |key: String| {
            let mut short_name = key.clone();
            while existing.contains(short_name.as_str()) {
                short_name = format!("{}_{short_name}", own_name(record).unwrap_or("record"));
            }
            // The script does not spell the key, so it cannot be misspelt.
            let key = Name::unspelled(key, record.span);
            let value =
                tree::Expr { kind: ExprKind::Member(Box::new(record.clone()), key), span: record.span };
            Candidate { item: Item { name: None, value }, short_name: Some(short_name) }
        };
        Ok(keys.into_iter().map(candidate).collect())
    }

    /// Reads the data to find the keys of some records. They are ordered by the earliest position that they have in
    /// a record, and then by name.
    fn find_keys(&mut self, mut rows: PartialPlan, records: Expr) -> BindResult<Vec<String>> {
        let span = records.span;
        rows.partition = None;
        let keys = function_call(&NEW_KEYS, vec![records], span)?;
        let rows = self.explode_into_hidden(rows, keys, "entry");
        let entry = rows.column_expr(rows.fields().len() - 1, span);
        let key = NamedExpr::new("key", member(entry.clone(), "key", &Type::Text));
        let position = Call::new(&MIN, vec![member(entry, "position", &Type::Number)], span)?;
        let result = NamedExpr::new("position", position.column_expr(1));
        let rows = self.add_aggregate(rows, vec![key], vec![position], vec![result])?;
        let by_position = SortKey { value: rows.column_expr(1, span), descending: false };
        let rows = self.add_job_node(rows, Action::Sort(Sort { keys: vec![by_position], limit: None }));
        let remedy = "name the keys that you need, as in `map r.a, r.b`; for a row per key, write `explode entries(r) as entry`";
        Ok(self.find_fields(rows, "`...`", remedy)?.iter().map(Value::to_string).collect())
    }
}

/// Calls `visit` on each `each(…)` in an expression. An inner pipeline has its own.
fn visit_each(value: &mut tree::Expr, visit: &mut impl FnMut(&mut tree::Expr)) {
    match &mut value.kind {
        ExprKind::Call { name, .. } if name.text == EACH => visit(value),
        ExprKind::Lambda { body, .. } => visit_each(body, visit),
        _ => value.operands_mut().into_iter().for_each(|operand| visit_each(operand, visit)),
    }
}

/// The fields that these items copy or replace.
fn columns_named_by(rows: &PartialPlan, items: &[Item]) -> HashSet<usize> {
    let column = |item: &Item| match (&item.name, &item.value.kind) {
        (Some(name), _) => rows.find_exact(&name.text),
        (None, ExprKind::Name(name)) => rows.find_field(&name.text),
        _ => None,
    };
    items.iter().filter_map(column).collect()
}

/// Reads a field that the script has chosen without spelling its name.
pub fn chosen_field(name: &Name) -> tree::Expr {
    tree::Expr { kind: ExprKind::Name(Name::unspelled(name.text.clone(), name.span)), span: name.span }
}

fn field_name(rows: &PartialPlan, column: usize, span: Span) -> Name {
    Name::new(rows.fields()[column].name.clone(), span)
}
