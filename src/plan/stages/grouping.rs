//! The stages that aggregate: `reduce` and its shorthands, `set … per` and `distinct`.

use super::expanding::{EACH, ItemList};
use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::functions::{self, COLLECT};
use crate::plan::binder::{BindResult, Binder};
use crate::plan::expressions::{AggregateCollector, Mode};
use crate::plan::names::name_expr;
use crate::plan::rows::{DefaultKey, NamedExpr, PartialPlan, fields_of, values_of};
use crate::plan::{Action, Aggregation, Call, Field, Join, Role};
use crate::syntax::name_as_written;
use crate::syntax::tree::{self, ExprKind, Grouping, Item, JoinKind, Name, Selector};

impl Binder<'_> {
    /// Binds a stage such as `count` or `sum price`, which is short for a `reduce` with one aggregate.
    pub fn shorthand(
        &mut self,
        rows: PartialPlan,
        function: &Name,
        argument: Option<&tree::Expr>,
        grouping: &Grouping,
    ) -> BindResult<PartialPlan> {
        if let Some(text @ tree::Expr { kind: ExprKind::Literal(Value::Text(..)), .. }) = argument {
            rows.refuse_quoted_name(text)?;
            let message = format!("`{}` is given a constant text, not a field", function.text);
            let help = rows.advise_field_name("double quotes");
            return Err(Error::new(message).at(text.span).with_help(help).into());
        }
        let mut arguments: Vec<_> = argument.into_iter().cloned().collect();
        // `sum /^wk/` is short for `sum each(/^wk/)`.
        if let Some(&tree::Expr { span, .. }) =
            argument.and_then(|argument| self.names.written_regex(argument))
        {
            let name = Name::new(EACH, span);
            arguments = vec![tree::Expr { kind: ExprKind::Call { name, arguments }, span }];
        }
        // Only an aggregate such as `count` accepts an empty list of arguments.
        let needs_argument = match functions::aggregate(&function.text) {
            Some(aggregate) => aggregate.check(&[]).is_err(),
            None => true,
        };
        if arguments.is_empty() && needs_argument {
            let mut value = Name::new("value", function.span);
            // The script does not write this name, so a parameter must not hide it.
            value.is_field = self.names.is_argument(&value);
            self.field(&rows, &value).map_err(|_| {
                Error::new(format!(
                    "`{}` needs a field, and there is no field `value` to use by default",
                    function.text
                ))
                .with_help(format!(
                    "write `{} FIELD` with one of: {}",
                    function.text,
                    rows.field_list()
                ))
            })?;
            arguments.push(name_expr(&value));
        }
        let value =
            tree::Expr { kind: ExprKind::Call { name: function.clone(), arguments }, span: self.span };
        self.reduce(rows, &[Item { name: None, value }], grouping)
    }

    pub fn reduce(
        &mut self,
        rows: PartialPlan,
        items: &[Item],
        grouping: &Grouping,
    ) -> BindResult<PartialPlan> {
        let (keys, default_key) = self.group_keys(&rows, grouping)?;
        let items = self.expand_items(&rows, items, ItemList::Results(&self.key_items(&keys)))?;
        self.aggregate_by(rows, keys, default_key, &items)
    }

    /// The keys of an aggregate. If the script names none, this also gives the column of the default key.
    pub fn group_keys(
        &mut self,
        rows: &PartialPlan,
        grouping: &Grouping,
    ) -> BindResult<(Vec<NamedExpr>, Option<usize>)> {
        let mut default_key = None;
        if let Grouping::Unstated = grouping {
            match &rows.key {
                DefaultKey::Unclear(reason) => return Err(unclear_key(reason, "FIELD").into()),
                DefaultKey::Field(name) => default_key = rows.find_exact(name),
                DefaultKey::None => {}
            }
        }
        let keys = match grouping {
            Grouping::By(items) => {
                let items = self.expand_items(rows, items, ItemList::Whole)?;
                self.expr_binder(rows).named_keys(&items, Some("key"))?
            }
            _ => default_key.iter().map(|&index| rows.keep_field(index, self.span)).collect(),
        };
        Ok((keys, default_key))
    }

    /// An item for each key, which has its name.
    pub fn key_items(&self, keys: &[NamedExpr]) -> Vec<Item> {
        let item =
            |key: &NamedExpr| Item { name: None, value: name_expr(&Name::new(key.name.clone(), self.span)) };
        keys.iter().map(item).collect()
    }

    pub fn aggregate_by(
        &mut self,
        mut rows: PartialPlan,
        mut keys: Vec<NamedExpr>,
        default_key: Option<usize>,
        items: &[Item],
    ) -> BindResult<PartialPlan> {
        rows.forget_streaming_parts();
        keys.extend(self.labels_as_keys(&mut rows, &keys)?);
        let (results, group) =
            self.bind_in_group(&rows, AggregateCollector::new(Mode::Reduce, keys), items)?;
        let Some(group) = group else {
            return Err(Error::new("this `reduce` has no aggregate")
                .with_help("use one, as in `reduce total = sum(n)`; for the keys alone, use `distinct`")
                .into());
        };
        let mut arguments = group.calls.iter().flat_map(|call| &call.arguments);
        if let Some(key) = default_key
            && arguments.any(|argument| argument.fields().contains(&key))
        {
            let name = name_as_written(&rows.fields()[key].name);
            return Err(unclear_key("it aggregates the key itself", &name).into());
        }
        Ok(self.add_aggregate(rows, group.keys, group.calls, results)?)
    }

    /// Binds expressions that may have aggregates in them. Also returns the group, if they have any.
    pub fn bind_in_group(
        &mut self,
        rows: &PartialPlan,
        group: AggregateCollector,
        items: &[Item],
    ) -> BindResult<(Vec<NamedExpr>, Option<AggregateCollector>)> {
        let fallback_name = if group.mode == Mode::Reduce { Some("value") } else { None };
        let mut binder = self.expr_binder(rows);
        binder.group = Some(group);
        let outputs = binder.outputs(items, fallback_name)?;
        Ok((outputs, binder.group.filter(|group| !group.calls.is_empty())))
    }

    pub fn distinct(&mut self, mut rows: PartialPlan, selectors: &[Selector]) -> BindResult<PartialPlan> {
        rows.forget_streaming_parts();
        let item = |selector: &Selector| match selector {
            Selector::Name(name) => Item { name: None, value: name_expr(name) },
            Selector::Pattern(regex) => Item { name: None, value: regex.clone() },
        };
        let items: Vec<_> = selectors.iter().map(item).collect();
        let items = self.expand_items(&rows, &items, ItemList::Whole)?;
        let mut keys = self.expr_binder(&rows).outputs(&items, None)?;
        if keys.is_empty() {
            self.require_all_fields(&rows);
            keys = rows.keep_visible_fields(self.span);
        }
        keys.extend(self.labels_as_keys(&mut rows, &keys)?);
        let key_alias = rows.key_alias.clone();
        let value_alias = rows.value_alias.clone();
        Ok(PartialPlan { key_alias, value_alias, ..self.add_aggregate(rows, keys, Vec::new(), Vec::new())? })
    }

    /// Aggregates all rows into one, which holds the list of `value` in each of them.
    pub fn collect_into_list(&self, rows: PartialPlan, value: Expr) -> Result<PartialPlan> {
        let call = Call::new(&COLLECT, vec![value], self.span)?;
        let result = NamedExpr::new("value", call.column_expr(0));
        self.add_aggregate(rows, Vec::new(), vec![call], vec![result])
    }

    /// The labels of partitioned rows, as further keys of an aggregate. A label must depend only on the key,
    /// so grouping by it as well changes no group. That is how the label gets through the shuffle.
    pub fn labels_as_keys(&self, rows: &mut PartialPlan, keys: &[NamedExpr]) -> Result<Vec<NamedExpr>> {
        let Some(partition) = &rows.partition else { return Ok(Vec::new()) };
        let is_key = |source: &Option<usize>| {
            source.is_some() && keys.iter().any(|key| key.value.as_field() == *source)
        };
        if keys.is_empty() || !partition.source_columns.iter().all(is_key) {
            rows.end_earlier_partition();
            let Some(partition) = &rows.partition else { return Ok(Vec::new()) };
            return Err(Error::new("this partition does not depend on the aggregate's key alone, so one key would reach two reducers")
                .at(partition.span)
                .with_help("partition by the key, or move the `partition` after the aggregate"));
        }
        rows.mark_partition_used();
        Ok(rows.columns_with(Role::PartLabel).map(|index| rows.keep_field(index, self.span)).collect())
    }

    /// Adds an aggregate node. Its columns are the keys, and then the results.
    pub fn add_aggregate(
        &self,
        mut rows: PartialPlan,
        keys: Vec<NamedExpr>,
        calls: Vec<Call>,
        results: Vec<NamedExpr>,
    ) -> Result<PartialPlan> {
        if let Some(partition) = &mut rows.partition {
            for source in &mut partition.source_columns {
                *source = keys.iter().position(|key| key.value.as_field() == *source);
            }
        }
        let key_alias = only_name(&keys);
        let value_alias = only_name(&results);
        let read_key = |(index, key): (usize, &NamedExpr)| NamedExpr {
            value: Expr::column(index, &key.name, key.value.ty.clone(), key.value.span),
            name: key.name.clone(),
            role: key.role,
        };
        let outputs: Vec<_> = keys.iter().enumerate().map(read_key).chain(results).collect();
        let repeats_key = |result: &NamedExpr| {
            result
                .value
                .as_field()
                .and_then(|column| keys.get(column))
                .is_some_and(|key| key.name == result.name)
        };
        let mut fields = fields_of(&outputs);
        if outputs[keys.len()..].iter().any(repeats_key) {
            fields = fields.map_err(|error| {
                error.with_help("remove the key here; each row of `reduce` already starts with its key")
            });
        }
        let fields = fields?;
        let aggregation = Aggregation::new(values_of(keys), calls, values_of(outputs));
        let rows = self.add_node(rows, Action::Aggregate(aggregation), fields);
        Ok(PartialPlan { key_alias, value_alias, ..rows.after_replacing_job() })
    }

    /// For `set … per`: appends to each row the keys and results of its group. The rows are held, because
    /// they are read twice: by the aggregate, and by the join with its results.
    pub fn join_group_results(
        &mut self,
        mut rows: PartialPlan,
        group: AggregateCollector,
    ) -> Result<PartialPlan> {
        if self.has_try {
            rows = self.without_failing_rows(rows, &group);
        }
        let number = self.planner.next_number();
        let held = PartialPlan::new(Action::ReadHeldRows(number), rows.fields().to_vec(), self.span);
        let left_keys: Vec<_> = group.keys.iter().map(|key| key.value.clone()).collect();
        let mut results = Vec::new();
        for value in group.results {
            results.push(NamedExpr { name: value.to_string(), value, role: Role::GroupResult });
        }
        let groups = self.add_aggregate(held.clone(), group.keys, group.calls, results)?;
        let right_keys = (0..left_keys.len()).map(|index| groups.column_expr(index, self.span)).collect();
        let fields: Vec<Field> =
            rows.pass_through_job().into_iter().chain(groups.fields().iter().cloned()).collect();
        let join = Join::new(JoinKind::Inner, left_keys, right_keys, true);
        let joined = self.add_node(held, Action::Join(join), fields.clone()).add_input(groups);
        Ok(self.add_node(rows, Action::HoldRows(number), fields).add_input(joined))
    }

    /// For `try set … per`: drops the rows on which a key or an aggregate's argument fails. The aggregate
    /// skips such a row, so the join must not give it the results of its group.
    fn without_failing_rows(&self, mut rows: PartialPlan, group: &AggregateCollector) -> PartialPlan {
        let keys = group.keys.iter().map(|key| &key.value);
        let arguments = group.calls.iter().flat_map(|call| &call.arguments);
        for value in keys.chain(arguments).filter(|value| value.can_fail()) {
            let (_, failure) = value.clone().catch_failure();
            let test = Expr::constant(Value::Bool(true), Type::Bool, self.span).unless(failure);
            rows = self.add_filter(rows, test);
        }
        rows
    }
}

/// The name of the one column, if there is exactly one apart from labels.
fn only_name(columns: &[NamedExpr]) -> Option<String> {
    let columns: Vec<_> = columns.iter().filter(|column| column.role != Role::PartLabel).collect();
    if let [only] = columns[..] { Some(only.name.clone()) } else { None }
}

fn unclear_key(reason: &str, key: &str) -> Error {
    Error::new(format!("it is unclear what to group by: {reason}"))
        .with_help(format!("add `by {key}` for a row per value, or `overall` for a single row"))
}
